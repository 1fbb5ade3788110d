//! The columns that a flow in code starts from.

use super::keys;
use super::{CodeBinder, VALUE_FIELD};
use crate::catalog::{Flow, Hop, Name, NestedPaths, PendingGap, Table, TableRef};
use crate::flow::findings::{self, Source, parse_position};
use crate::flow::{Span, Sym};
use crate::ledger::{Class, Gap, GapCode, Kind, MESSAGE_METADATA, Role};

/// The flows of one value. `to` is unset, and `within.to` is the whole path inside the value.
#[derive(Default)]
pub struct Origins {
    pub flows: Vec<Flow>,
    /// Indirect flows, which only select the value's row.
    pub row_dependencies: Vec<Flow>,
    pub gaps: Vec<PendingGap>,
}

pub fn path_names(path: &[Sym]) -> Vec<Name> {
    path.iter()
        .filter(|name| parse_position(**name).is_none())
        .map(|name| Name::new(name.text()))
        .collect()
}

/// Removes the type and nullability overrides that sqlx allows in a column's name.
pub fn strip_sqlx_suffix(name: &Name) -> &str {
    name.text().split(['!', '?', ':']).next().unwrap_or_default().trim()
}

impl CodeBinder<'_> {
    pub(super) fn collect_origins(&self, flow: &findings::Flow, at: Span, all: &mut Origins) {
        let (start, mut hop) = (all.flows.len(), self.hop(flow, at));
        if let Some(&name) = flow.from.path.first().filter(|_| !flow.candidate_sources.is_empty()) {
            let others = flow.candidate_sources.iter().filter(|&&other| other != flow.from.source);
            let answers: Vec<_> = others.map(|&other| self.has_column(other, name)).collect();
            match self.has_column(flow.from.source, name) {
                Some(true) => {}
                Some(false) => return,
                None if answers.contains(&Some(true)) => return,
                None if answers.contains(&None) => {
                    hop.class = Class::Unknown;
                    let message = format!(
                        "`{name}` may come from any of several joined frames of unknown shape"
                    );
                    let gap = Gap::new(
                        GapCode::Ambiguous,
                        self.first_position(&hop),
                        message,
                        "select each frame's columns before the join",
                    );
                    all.gaps.push(
                        Gap { field: Some(name.text().into()), ..gap }
                            .with_cause("frames of unknown shape are joined")
                            .into(),
                    );
                }
                None => {}
            }
        }
        match flow.from.source {
            Source::Place(place) => self.origins_in_place(place, &flow.from.path, hop, all),
            Source::Query(query) => self.origins_in_result(query, &flow.from.path, &hop, all),
        }
        if all.flows.extract_if(start.., |made| self.reads_inside_key(made)).count() > 0 {
            all.gaps.push(keys::gap(self.analysis.position(at)));
        }
        for made in &mut all.flows[start..] {
            made.nested.to.splice(..0, path_names(&flow.to));
        }
    }

    /// Where joined frames both give a column, it does not keep its name. Doubts the origins from `start` on, which
    /// are those of one of the write's flows.
    pub(super) fn doubt_clashing_columns(
        &self,
        write: &findings::Write,
        flow: &findings::Flow,
        start: usize,
        all: &mut Origins,
    ) {
        if flow.candidate_sources.is_empty() || !flow.from.path.is_empty() {
            return;
        }
        let is_joined = |other: &&findings::Flow| {
            other.from.path.is_empty()
                && other.from.source != flow.from.source
                && flow.candidate_sources.contains(&other.from.source)
        };
        let others: Vec<_> = write.flows.iter().filter(is_joined).collect();
        for made in &mut all.flows[start..] {
            let Some(name) = made.nested.to.last().map(|name| Sym::new(name.text())) else {
                continue;
            };
            let has_it = |other: &&findings::Flow| {
                !other.except.contains(&name)
                    && self.has_column(other.from.source, name) == Some(true)
            };
            if others.iter().any(has_it) {
                made.hop.class = made.hop.class.min(Class::Inferred);
                let message = format!(
                    "joined frames both have `{name}`, and what it is then called is not known"
                );
                let next = "select each frame's columns before the join";
                let gap =
                    Gap::new(GapCode::Ambiguous, self.analysis.position(write.at), message, next);
                all.gaps.push(gap.with_cause("frames of unknown shape are joined").into());
            }
        }
    }

    fn first_position(&self, hop: &Hop) -> crate::ledger::Position {
        hop.evidence
            .first()
            .map_or_else(|| self.analysis.position(Span::NOWHERE), |step| step.position())
    }

    /// `None` if its shape is not known.
    fn has_column(&self, source: Source, name: Sym) -> Option<bool> {
        let name = Name::new(name.text());
        let in_table = |table: &TableRef| {
            let table = self.tables.definition(table)?;
            let is_listed = table.listed_columns().any(|column| column.name.eq_ignore_case(&name));
            (is_listed || table.unlisted.is_none()).then_some(is_listed)
        };
        match source {
            Source::Place(place) => in_table(&self.table(place).0),
            Source::Query(query) => {
                let output = &self.bound_query(query).output;
                let is_listed = output.columns.iter().any(|column| {
                    strip_sqlx_suffix(&column.name).eq_ignore_ascii_case(name.text())
                });
                (is_listed || output.unlisted.is_none()).then_some(is_listed)
            }
        }
    }

    fn origins_in_place(&self, index: usize, path: &[Sym], mut hop: Hop, all: &mut Origins) {
        let (place, (table, class)) = (self.place(index), self.table(index));
        hop.class = hop.class.min(class);
        let definition = self.tables.definition(&table);
        let flow = |from: Option<Name>, within: NestedPaths, hop: Hop| Flow {
            table: table.clone(),
            from,
            to: None,
            nested: within,
            hop,
        };
        let Some((&first, rest)) = path.split_first() else {
            for column in definition
                .into_iter()
                .flat_map(Table::listed_columns)
                .filter(|column| !hop.except.iter().any(|name| name.eq_ignore_case(&column.name)))
            {
                let to = Vec::from_iter(hop.whole.then(|| column.name.clone()));
                all.flows.push(flow(
                    Some(column.name.clone()),
                    NestedPaths { from: Vec::new(), to },
                    Hop { except: Vec::new(), ..hop.clone() },
                ));
            }
            let (messages, key) = (&self.analysis.messages, (place.kind, place.name.clone()));
            let is_message = !matches!(place.kind, Kind::Table | Kind::Endpoint)
                && definition.is_none_or(|known| known.unlisted.is_some());
            let may_be_scalar = place.kind != Kind::File || !hop.whole;
            if is_message
                && (messages.with_value.contains(&key)
                    || may_be_scalar && !messages.with_fields.contains(&key))
            {
                all.flows.push(flow(
                    Some(Name::new(VALUE_FIELD)),
                    NestedPaths::default(),
                    hop.clone(),
                ));
                hop.except.push(Name::new(VALUE_FIELD));
            }
            if matches!(place.kind, Kind::Topic | Kind::Cache) {
                hop.except.extend(MESSAGE_METADATA.map(Name::new));
            }
            if definition.is_none_or(|known| known.unlisted.is_some()) {
                all.flows.push(flow(None, NestedPaths::default(), hop));
            }
            return;
        };
        let name = match parse_position(first) {
            Some(nth) => match definition.and_then(|known| known.listed_columns().nth(nth)) {
                Some(column) => column.name.clone(),
                None => return all.gaps.push(self.positional_column_gap(&table, &hop)),
            },
            None => Name::new(first.text()),
        };
        if let Some(known) = definition
            .filter(|known| known.unlisted.is_none() && known.find_column(&name).is_none())
        {
            // Deserializers probe for every field that they know, so only a verified read is an error.
            if hop.class == Class::Verified {
                all.gaps.push(missing_column_gap(&table, known, &name, self.first_position(&hop)));
            }
            return;
        }
        let within = if definition.is_some_and(|known| is_scalar(known, &name)) {
            Vec::new()
        } else {
            path_names(rest)
        };
        all.flows.push(flow(Some(name), NestedPaths { from: within, to: Vec::new() }, hop));
    }

    pub(super) fn positional_column_gap(&self, table: &TableRef, hop: &Hop) -> PendingGap {
        let message = "a column is taken by its position from rows whose columns nothing lists";
        PendingGap {
            gap: Gap::new(
                GapCode::UnknownShape,
                self.first_position(hop),
                message,
                "name the columns",
            ),
            reads: vec![table.clone()],
        }
    }

    fn origins_in_result(&self, query: usize, path: &[Sym], hop: &Hop, all: &mut Origins) {
        let result = self.bound_query(query);
        let (output, rest) = (&result.output, path_names(path.get(1..).unwrap_or_default()));
        let row_dependencies = output.write.flows.iter().filter(|flow| flow.to.is_none());
        all.row_dependencies.extend(row_dependencies.cloned().map(|mut flow| {
            flow.hop.class = flow.hop.class.min(hop.class);
            flow
        }));
        if path.is_empty() && hop.transform.role() == Role::Indirect {
            return;
        }
        let wanted = |(index, column): &(usize, &crate::catalog::Column)| match path.first() {
            Some(&name) => parse_position(name).map_or_else(
                || strip_sqlx_suffix(&column.name).eq_ignore_ascii_case(&name),
                |nth| nth == *index && output.write.stars.is_empty(),
            ),
            None => !hop
                .except
                .iter()
                .any(|name| name.text().eq_ignore_ascii_case(strip_sqlx_suffix(&column.name))),
        };
        let columns: Vec<_> = output
            .columns
            .iter()
            .enumerate()
            .filter(wanted)
            .map(|(_, column)| &column.name)
            .collect();
        let concerns = |pending: &&PendingGap| {
            (pending.gap.affects.is_empty()
                || columns.iter().any(|name| pending.gap.affects.contains(name.text())))
                && (pending.gap.code != GapCode::UnknownShape || path.is_empty())
        };
        all.gaps.extend(output.gaps.iter().filter(concerns).cloned().map(|mut pending| {
            pending.gap.affects.clear();
            pending
        }));
        let later = Hop {
            except: if path.is_empty() { Vec::new() } else { hop.except.clone() },
            ..hop.clone()
        };
        for flow in output
            .write
            .flows
            .iter()
            .filter(|flow| flow.to.as_ref().is_some_and(|to| columns.contains(&to)))
        {
            let Some(mut within) = select_member(&flow.nested, &rest, flow.hop.whole) else {
                continue;
            };
            if let Some(column) = flow.to.as_ref().filter(|_| path.is_empty() && hop.whole) {
                within.to.insert(0, Name::new(strip_sqlx_suffix(column)));
            }
            if !hop.whole {
                within.to.clear();
            }
            // If either hop is indirect, the combined hop is too.
            let mut hop = flow.hop.then(&later);
            hop.transform = hop.transform.max(flow.hop.transform);
            all.flows.push(Flow { to: None, nested: within, hop, ..flow.clone() });
        }
        let is_one = output.write.stars.len() == 1;
        for flow in output
            .write
            .stars
            .iter()
            .flat_map(|opening| &opening.flows)
            .filter(|_| columns.is_empty() || path.is_empty())
        {
            let mut made = Flow { hop: flow.hop.then(hop), ..flow.clone() };
            match path.first() {
                Some(&name) if parse_position(name).is_some() => {
                    all.gaps.push(self.positional_column_gap(&flow.table, hop));
                    continue;
                }
                Some(name) if made.from.is_none() => {
                    (made.from, made.nested.from) = (Some(Name::new(name.text())), rest.clone())
                }
                Some(_) => made.nested.from.extend(path_names(path)),
                None => {}
            }
            if !is_one && !path.is_empty() {
                made.hop.class = Class::Unknown;
                all.gaps.extend(output.gaps.iter().cloned());
            }
            all.flows.push(made);
        }
    }
}

/// Narrows a flow's nested paths to the member at `path`. `None` if the flow does not reach it.
fn select_member(within: &NestedPaths, path: &[Name], is_whole: bool) -> Option<NestedPaths> {
    let shared = within.to.len().min(path.len());
    within.to.iter().zip(path).all(|(a, b)| a.eq_ignore_case(b)).then(|| NestedPaths {
        from: [&within.from[..], if is_whole { &path[shared..] } else { &[] }].concat(),
        to: within.to[shared..].to_vec(),
    })
}

pub fn missing_column_gap(
    place: &TableRef,
    table: &Table,
    column: &Name,
    at: crate::ledger::Position,
) -> PendingGap {
    let message = format!("{} has no column `{column}`", table.address.name);
    let gap = Gap::new(
        GapCode::Unresolved,
        at,
        message,
        "correct the name, or add the migration that makes the column",
    );
    let gap = Gap { field: Some(column.text().clone()), ..gap };
    PendingGap {
        gap: gap.with_cause("code names columns that their tables do not have"),
        reads: vec![place.clone()],
    }
}

/// Whether a column's type cannot have nested members.
pub fn is_scalar(table: &Table, column: &Name) -> bool {
    const SCALARS: &[&str] = &[
        "int", "serial", "bool", "date", "time", "uuid", "numeric", "decimal", "float", "double",
        "real", "char",
    ];
    let declared = table.find_column(column).and_then(|id| table.column(id).data_type.as_ref());
    let name = declared
        .filter(|declared| declared.members.is_none())
        .and_then(|declared| declared.name.as_ref());
    name.is_some_and(|name| SCALARS.iter().any(|scalar| name.to_ascii_lowercase().contains(scalar)))
}
