//! Turns the findings of code analysis into units: first those that define datasets, then the rest.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::databases::KnownDatabases;
use crate::catalog::{
    Address, Change, Column, Fact, Lookup, Name, Origin, Table, TableConstraint, TableRef, Type,
    UnlistedReason,
};
use crate::catalog::{Claim, ClaimKind, Script, Unit};
use crate::flow::Span;
use crate::flow::findings::{Source, TableDeclaration};
use crate::ledger::{Class, ConstraintKind, Kind, Position};
use crate::readers::shared::code_analysis::{CodeAnalysis, CodeBinder};

struct CodeUnit {
    analysis: Arc<CodeAnalysis>,
    task: Task,
    claims: Vec<(Address, ClaimKind)>,
}

enum Task {
    /// Defines the datasets other than tables and files, and the tables that only these ORM models declare.
    Declare(Vec<usize>),
    Query(usize),
    Write(usize),
    Remaining {
        queries: Vec<usize>,
        writes: Vec<usize>,
    },
}

pub fn build_script(analysis: Arc<CodeAnalysis>, known: &KnownDatabases) -> Script {
    let (findings, mut units) = (&analysis.findings, Vec::new());
    let address = |place: usize| analysis.address(&findings.places[place]);
    let mut made = FxHashSet::default();
    let (mut queries, mut writes) = (Vec::new(), Vec::new());
    for index in 0..findings.queries.len() {
        let claims: Vec<_> =
            analysis.claims(index).into_iter().map(|claim| (claim.address, claim.kind)).collect();
        if claims.is_empty() {
            queries.push(index);
        } else {
            made.extend(
                claims
                    .iter()
                    .filter(|(_, effect)| *effect != ClaimKind::Alters)
                    .map(|(address, _)| (address.system.clone(), address.path.clone())),
            );
            units.push((Task::Query(index), claims));
        }
    }
    let mut is_new = |place: usize| {
        let address = address(place);
        !known.defines(&address.system, address.name.last().text())
            && made.insert((address.system, address.path))
    };
    let shapes: Vec<_> = (0..findings.declarations.len())
        .filter(|&shape| is_new(findings.declarations[shape].place))
        .collect();
    let claims = shapes
        .iter()
        .map(|&shape| {
            (address(findings.declarations[shape].place), ClaimKind::Defines(Origin::Defined))
        })
        .collect();
    units.insert(0, (Task::Declare(shapes), claims));
    for (index, write) in findings.writes.iter().enumerate() {
        let address = address(write.place);
        let is_made = known.defines(&address.system, address.name.last().text())
            || made.contains(&(address.system.clone(), address.path.clone()));
        match write.defined_columns.as_ref().filter(|_| !is_made) {
            Some(_) => units.push((
                Task::Write(index),
                vec![(address, ClaimKind::Defines(origin(write.is_temporary)))],
            )),
            None => writes.push(index),
        }
    }
    units.push((Task::Remaining { queries, writes }, Vec::new()));
    units
        .into_iter()
        .map(|(job, claims)| {
            Box::new(CodeUnit { analysis: analysis.clone(), task: job, claims }) as Box<dyn Unit>
        })
        .collect()
}

fn origin(is_temporary: bool) -> Origin {
    if is_temporary { Origin::Temporary } else { Origin::Defined }
}

impl Unit for CodeUnit {
    fn claims(&self) -> Vec<Claim> {
        self.claims
            .iter()
            .map(|(address, effect)| Claim { address: address.clone(), kind: *effect })
            .collect()
    }

    fn resolve(&self, tables: &dyn Lookup) -> Vec<Fact> {
        let (binder, findings) = (CodeBinder::new(&self.analysis, tables), &self.analysis.findings);
        match &self.task {
            Task::Declare(shapes) => self
                .define_boundaries()
                .into_iter()
                .chain(
                    shapes
                        .iter()
                        .flat_map(|&shape| self.declare_table(&findings.declarations[shape])),
                )
                .collect(),
            Task::Query(index) => binder.query_facts(*index),
            Task::Write(index) => self.define_from_write(&binder, *index),
            Task::Remaining { queries, writes } => {
                let mut facts: Vec<_> =
                    queries.iter().flat_map(|&index| binder.query_facts(index)).collect();
                for place in 0..findings.places.len() {
                    binder.table(place);
                }
                // The lookups above have registered every dependency.
                if !tables.is_waiting() {
                    facts.extend(
                        writes
                            .iter()
                            .flat_map(|&index| binder.write_facts(&findings.writes[index])),
                    );
                    facts.extend(binder.other_facts());
                    facts.extend([Fact::NextStatement, binder.table_uses()]);
                }
                facts
            }
        }
    }

    fn position(&self) -> Position {
        self.analysis.position(Span::NOWHERE)
    }
}

impl CodeUnit {
    /// Endpoints, and those topics, caches, indexes, logs and third parties that anything reaches.
    fn define_boundaries(&self) -> Vec<Fact> {
        let findings = &self.analysis.findings;
        let holes =
            findings.queries.iter().flat_map(|query| &query.text).flat_map(|piece| piece.flows());
        let flows = findings
            .writes
            .iter()
            .flat_map(|write| &write.flows)
            .chain(findings.queries.iter().flat_map(|query| &query.arguments))
            .chain(holes);
        let mut used: FxHashSet<_> = flows
            .map(|flow| flow.from.source)
            .chain(findings.validations.iter().map(|(end, _)| end.source))
            .collect();
        used.extend(
            findings
                .writes
                .iter()
                .map(|write| write.place)
                .chain(findings.removals.iter().map(|removal| removal.place))
                .map(Source::Place),
        );
        let mut facts = Vec::new();
        for (index, place) in findings
            .places
            .iter()
            .enumerate()
            .filter(|(_, place)| !matches!(place.kind, Kind::Table | Kind::File))
        {
            if matches!(place.kind, Kind::Endpoint | Kind::Topic)
                || used.contains(&Source::Place(index))
            {
                let mut table =
                    Table::new(self.analysis.address(place), place.kind, Origin::Defined);
                let cause = format!(
                    "nothing declares all the fields of the {} {}",
                    place.kind, table.address.name
                )
                .into();
                table.unlisted = Some(
                    UnlistedReason {
                        cause,
                        next: "name the fields where they are written or read".into(),
                    }
                    .into(),
                );
                table.script = Some(self.analysis.script.child(index));
                table.at = (place.kind == Kind::Endpoint).then(|| self.analysis.position(place.at));
                table.properties = place
                    .properties
                    .iter()
                    .map(|(key, value)| (key.text().into(), value.as_str().into()))
                    .collect();
                facts.push(Fact::Define(table.into()));
            }
        }
        facts
    }

    fn declare_table(&self, shape: &TableDeclaration) -> Vec<Fact> {
        let address = |place: usize| self.analysis.address(&self.analysis.findings.places[place]);
        let mut table = Table::new(address(shape.place), Kind::Table, Origin::Defined);
        let (at, mut keys) = (self.analysis.position(shape.at), Vec::new());
        table.script = Some(self.analysis.script);
        table.at = Some(at.clone());
        table.unlisted = (!shape.is_complete).then(|| UnlistedReason::undefined(&table.address));
        for column in &shape.columns {
            let (name, at) = (Name::new(column.name.text()), self.analysis.position(column.at));
            if let Some((target, on_delete)) = column.references {
                let target = Some((TableRef::Assumed(address(target).into()), Vec::new()));
                keys.push(TableConstraint {
                    target,
                    on_delete: on_delete.map(|action| action.text().into()),
                    ..TableConstraint::new(
                        ConstraintKind::ForeignKey,
                        vec![name.clone()],
                        at.clone(),
                    )
                });
            }
            let data_type = column.data_type.map(|name| Type::named(name.text()));
            table.add_column(Column {
                data_type,
                nullable: column.nullable,
                at: Some(at),
                ..Column::new(name)
            });
        }
        let primary: Vec<_> = shape
            .columns
            .iter()
            .filter(|column| column.is_key)
            .map(|column| Name::new(column.name.text()))
            .collect();
        if !primary.is_empty() {
            keys.push(TableConstraint::new(ConstraintKind::PrimaryKey, primary, at.clone()));
        }
        let keys = keys
            .into_iter()
            .map(|key| Fact::Change(TableRef::New, Change::AddKey(key.into()), at.clone()));
        [Fact::Define(table.into())].into_iter().chain(keys).collect()
    }

    fn define_from_write(&self, binder: &CodeBinder, index: usize) -> Vec<Fact> {
        let write = &self.analysis.findings.writes[index];
        let place = &self.analysis.findings.places[write.place];
        let mut table =
            Table::new(self.analysis.address(place), place.kind, origin(write.is_temporary));
        let script = if write.is_temporary {
            self.analysis.script
        } else {
            self.analysis.script.child(usize::MAX - index)
        };
        table.script = Some(script);
        table.at = Some(self.analysis.position(write.at));
        let (made, gaps) = binder.bind_write(write, Class::Verified);
        binder.add_written_columns(&mut table, write, &made);
        let gaps = gaps.into_iter().map(|pending| Fact::Gap(Some(TableRef::New), pending));
        [Fact::Define(table.into()), Fact::Write(TableRef::New, made)]
            .into_iter()
            .chain(gaps)
            .collect()
    }
}
