//! The items of FROM: tables, CTEs and subqueries.

use std::rc::Rc;

use sqlparser::ast::{Ident, ObjectName, TableAlias, TableFactor};

use super::graph::{Derivation, NodeId, StepLabel};
use super::join::DeferredJoins;
use super::relation::{
    Column, FromClause, FromItem, OpenColumns, OuterScope, Relation, Scope, Slot,
};
use super::value_info::{Digest, ValueInfo};
use super::{Binder, ReadId, modifiers};
use crate::catalog::{Address, Name, TableName, TableRef};
use crate::ledger::{GapCode, Transform};
use crate::limits;

/// An item of FROM before it has its alias.
pub struct BoundFactor {
    pub name: Vec<Name>,
    pub relation: Relation,
    /// The value that the alias refers to, if that is not the row (an array element, for example).
    pub value: Option<Column>,
}

impl From<Relation> for BoundFactor {
    fn from(relation: Relation) -> Self {
        Self { name: Vec::new(), relation, value: None }
    }
}

impl<'a> Binder<'a> {
    /// Binds one FROM item and adds it to `sources`. A `lateral` item can see the earlier ones.
    pub fn bind_factor(
        &mut self,
        factor: &'a TableFactor,
        sources: &mut FromClause,
        outer: OuterScope<'_, 'a>,
        deferred: &mut DeferredJoins<'a>,
        lateral: bool,
    ) {
        let lateral_scope = Scope::new(sources, outer);
        let (bound, alias): (BoundFactor, _) = match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                (self.bind_table(name, alias.as_ref(), &lateral_scope), alias)
            }
            TableFactor::Derived { lateral: marked, subquery, alias, .. } => {
                let sees = lateral || *marked || self.dialect.implicit_lateral;
                (
                    self.bind_query(subquery, if sees { Some(&lateral_scope) } else { outer })
                        .into(),
                    alias,
                )
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.with_depth_limit(
                    |_| (),
                    |binder| binder.bind_join_tree(table_with_joins, sources, outer, deferred),
                );
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let mut inner = FromClause::default();
                self.with_depth_limit(
                    |_| (),
                    |binder| {
                        binder.bind_join_tree(
                            table_with_joins,
                            &mut inner,
                            outer,
                            &mut DeferredJoins::disabled(),
                        )
                    },
                );
                (
                    Relation { rows: self.row_dependencies_of(&inner), slots: inner.slots }.into(),
                    alias,
                )
            }
            TableFactor::Pivot { alias, .. } | TableFactor::Unpivot { alias, .. } => (
                self.with_depth_limit(
                    |_| Relation::of(Vec::new()),
                    |binder| binder.bind_pivot(factor, outer),
                )
                .into(),
                alias,
            ),
            TableFactor::MatchRecognize { alias, .. } => (
                self.with_depth_limit(
                    |_| Relation::of(Vec::new()),
                    |binder| binder.bind_match_recognize(factor, outer),
                )
                .into(),
                alias,
            ),
            _ => self.bind_table_function(factor, &lateral_scope),
        };
        self.add_from_item(bound, alias.as_ref(), sources);
        sources
            .rows
            .extend(modifiers::of_factor(factor).map(|text| self.bind_option(&text, self.start)));
    }

    pub fn add_from_item(
        &mut self,
        factor: BoundFactor,
        alias: Option<&TableAlias>,
        sources: &mut FromClause,
    ) {
        let BoundFactor { mut name, mut relation, value } = factor;
        if let Some(alias) = alias {
            let names: Vec<_> =
                alias.columns.iter().map(|column| self.name(&column.name)).collect();
            relation = self.rename_columns(relation, &names, self.offset_of(&alias.name));
            name = vec![self.name(&alias.name)];
        }
        let source = match self.driving_table(relation.rows.digest) {
            Digest(0) => relation.slots.first().map(Slot::digest).unwrap_or_default(),
            table => table,
        };
        // The sides of a self-join hold different rows, so their columns get different digests.
        let earlier_copies =
            sources.items.iter().filter(|item| item.source == source).count() as u64;
        let earlier_slots = sources.items.last().into_iter().flat_map(|item| &item.slots);
        sources.column_digests.extend(earlier_slots.map(|slot| slot.digest().0));
        for slot in relation.slots.iter_mut().filter(|_| !sources.items.is_empty()) {
            let digest = if earlier_copies > 0 {
                slot.digest().and(Digest(earlier_copies))
            } else if sources.column_digests.contains(&slot.digest().0) {
                // So do two subqueries that each have a `count(*)`, or that reach one table by two ways.
                slot.digest().and(source)
            } else {
                continue;
            };
            self.alias_part(slot.digest(), digest);
            match slot {
                Slot::Column(column) => Rc::make_mut(column).info.digest = digest,
                Slot::Open(open) => Rc::make_mut(open).digest = digest,
            }
        }
        sources.add_row_dependency(relation.rows);
        if sources.slots.len() > limits::COLUMNS {
            self.fail_on_limit(format!("a query reads more than {} columns", limits::COLUMNS));
        }
        if self.charge_work(relation.slots.len() + sources.items.len() / 16) {
            sources.slots.extend(relation.slots.iter().cloned());
            let (aliased, value) = (alias.is_some(), value.map(Rc::new));
            sources.items.push(FromItem { name, aliased, slots: relation.slots, source, value });
        }
    }

    fn bind_table(
        &mut self,
        written: &ObjectName,
        alias: Option<&TableAlias>,
        lateral_scope: &Scope<'_, 'a>,
    ) -> BoundFactor {
        if let Some(path) = self.file_path(written) {
            return self.bind_file(&path, self.name_offset(written));
        }
        let Some((name, at)) = self.table_name(written) else {
            return self.dynamic_table().into();
        };
        let parts = name.parts();
        if self.dialect.paths_in_from
            && parts.len() > 1
            && lateral_scope.levels().any(|level| starts_path(level, &parts[0], &name))
        {
            let idents: Vec<Ident> =
                written.0.iter().filter_map(|part| part.as_ident().cloned()).collect();
            let mut inputs = Vec::new();
            let info = self.bind_reference(
                &idents,
                lateral_scope,
                Derivation::COPY.through_whole(Transform::Extract),
                &mut inputs,
            );
            let array = (self.graph.add_step(StepLabel::Clause("UNNEST"), inputs), info);
            return self.unnest_array(
                array,
                Some(alias.map_or_else(|| name.last().clone(), |alias| self.name(&alias.name))),
            );
        }
        BoundFactor { relation: self.named_relation(&name, at), name: parts.to_vec(), value: None }
    }

    /// A table whose name is only known at run time.
    pub fn dynamic_table(&mut self) -> Relation {
        let problem = crate::sql::Problem::new(
            GapCode::Dynamic,
            self.start as usize,
            "a table's name is computed",
        );
        let node =
            self.add_gap(problem.gap(&self.cx.code), (0..self.reads.len() as u32).map(ReadId));
        Relation::of(vec![OpenColumns::new(node, None, Digest::of("computed")).into()])
    }

    /// `@stage/path`, `'a.csv'`, or a path after its format.
    pub fn file_path(&self, written: &ObjectName) -> Option<String> {
        let idents: Vec<_> = written.0.iter().map(|part| part.as_ident()).collect::<Option<_>>()?;
        let readers = &self.dialect.words.file_readers;
        match idents[..] {
            [only]
                if only.quote_style == Some('\'')
                    && !self.dialect.unknown_quoted_names_are_strings =>
            {
                Some(&only.value)
            }
            [only] if only.value.starts_with('@') && self.dialect.lexis.stages => Some(&only.value),
            [format, path] if readers.has(&format.value) && path.value.contains('/') => {
                Some(&path.value)
            }
            _ => None,
        }
        .cloned()
    }

    pub fn bind_file(&mut self, path: &str, at: u32) -> BoundFactor {
        match self.read_of(&TableRef::Assumed(Address::of_file(path).into())) {
            Some(read) => self.relation_of(read, None, at).into(),
            None => Relation::of(Vec::new()).into(),
        }
    }

    /// Resolves a name to a CTE in scope, or else to a table.
    pub fn named_relation(&mut self, name: &TableName, at: u32) -> Relation {
        if let [only] = name.parts() {
            self.charge_work(self.ctes.len() / 64);
            let ctes = || self.ctes.iter().rev();
            if let Some((_, cte)) = ctes().find(|(cte, _)| cte == only) {
                return Relation::clone(cte);
            }
            // A table-valued parameter is a variable that holds rows.
            let is_passed = only.text().starts_with('@')
                && self
                    .cx
                    .variables
                    .get(only.text())
                    .is_some_and(|own| !own.value.flows.is_empty());
            if is_passed && let Some(rows) = self.variable_column(only.text()) {
                return Relation::of(self.struct_columns_with_transform(
                    (rows.node, rows.info.clone()),
                    Transform::Copy,
                ));
            }
            let trigger = self.cx.variables.trigger.as_ref();
            if trigger.is_some_and(|trigger| trigger.tables.contains(only))
                && let Some(rows) = self.trigger_relation(at)
            {
                return rows;
            }
            if self.dialect.words.empty_tables.has(only.text()) {
                return Relation::of(vec![
                    Column::new(Name::new("dummy"), NodeId::CONSTANT, ValueInfo::default()).into(),
                ]);
            }
        }
        let (read, definition) = self.look_up_table(name, at);
        self.relation_of(read, definition, at)
    }
}

/// Whether a dotted name in FROM starts at an item before it, and not at a schema.
fn starts_path(scope: &Scope, first: &Name, whole: &TableName) -> bool {
    scope.item(std::slice::from_ref(first)).is_some_and(|item| {
        let column = &whole.parts()[1];
        let is_schema_too =
            item.name.len() > 1 && item.name[item.name.len() - 2].eq_ignore_case(first);
        !is_schema_too
            && (item.value.is_some()
                || item
                    .slots
                    .iter()
                    .any(|slot| slot.column().is_none_or(|c| c.name.eq_ignore_case(column))))
    })
}
