//! UPDATE, DELETE and MERGE: statements that change the rows which a table has.

use super::Binder;
use super::join::DeferredJoins;
use super::relation::{
    Column, FromClause, FromItem, OuterScope, Relation, RowDeps, Scope, Slot, columns, open_columns,
};
use super::rows::conjuncts;
use super::write::unaliased_item;
use crate::catalog::WriteMode;
use crate::ledger::Transform;
use crate::sql::excerpt::Literals;
use sqlparser::ast::{
    self, Expr, FromTable, MergeAction, MergeClauseKind, MergeInsertKind, MergeUpdateKind,
    TableFactor, UpdateTableFromKind,
};

impl<'a> Binder<'a> {
    /// Records a write for each target that is a table.
    pub fn write_targets(
        &mut self,
        targets: &[FromItem],
        assigned: Vec<(usize, Column)>,
        rows: RowDeps,
        mode: WriteMode,
    ) -> Option<()> {
        for (index, target) in targets.iter().enumerate() {
            let slots: Vec<Slot> = assigned
                .iter()
                .filter(|(to, _)| *to == index)
                .map(|(_, column)| column.clone().into())
                .collect();
            if !slots.is_empty() || (assigned.is_empty() && index == 0) {
                let table = columns(&target.slots)
                    .find_map(|c| c.origin)
                    .or_else(|| open_columns(&target.slots).find_map(|open| open.origin))?;
                self.push_write(table, Relation { slots, rows }, mode);
            }
        }
        Some(())
    }

    pub fn bind_where(
        &mut self,
        sources: &FromClause,
        (condition, limit): (Option<&'a Expr>, Option<&Expr>),
        scope: &Scope<'_, 'a>,
    ) -> RowDeps {
        let mut all = FromClause { rows: sources.rows.clone(), ..FromClause::default() };
        if let Some(condition) = condition {
            all.rows.extend(self.bind_condition(condition, scope, Transform::Filter));
        }
        all.rows.extend(limit.map(|count| self.bind_option(&format!("LIMIT {count}"), self.start)));
        self.row_dependencies_of(&all)
    }

    pub fn bind_update(
        &mut self,
        update: &'a ast::Update,
        outer: OuterScope<'_, 'a>,
    ) -> Option<Relation> {
        let from =
            update.from.as_ref().map(
                |(UpdateTableFromKind::BeforeSet(from) | UpdateTableFromKind::AfterSet(from))| {
                    &from[..]
                },
            );
        let (sources, targets) =
            self.bind_target_and_from(&update.table, from.unwrap_or_default(), outer);
        if targets.is_empty() {
            return None;
        }
        let scope = Scope::new(&sources, outer);
        let assigned = self.bind_assignments(&update.assignments, &targets, &scope);
        let rows =
            self.bind_where(&sources, (update.selection.as_ref(), update.limit.as_ref()), &scope);
        let is_total = update.selection.is_none()
            && update.limit.is_none()
            && sources.items.len() == 1
            && !self.is_partial_struct_update;
        self.write_targets(
            &targets,
            assigned,
            rows,
            if is_total { WriteMode::Overwrite } else { WriteMode::Append },
        )?;
        Some(self.bind_returning(
            (update.returning.as_deref(), update.output.as_ref()),
            &targets[0].slots,
            &scope,
            rows,
        ))
    }

    pub fn bind_delete(
        &mut self,
        delete: &'a ast::Delete,
        outer: OuterScope<'_, 'a>,
    ) -> Option<Relation> {
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
        // A guess would promise that rows are erased.
        self.guessed_tables = None;
        self.literals = Literals::Hidden;
        let mut sources = FromClause::default();
        for tree in from.iter().take(1) {
            self.bind_target_tree(tree, &mut sources, outer);
        }
        for tree in from.iter().skip(1).chain(delete.using.iter().flatten()) {
            self.bind_join_tree(tree, &mut sources, outer, &mut DeferredJoins::disabled());
        }
        let scope = Scope::new(&sources, outer);
        let named =
            delete.tables.first().and_then(|name| scope.item(self.table_name(name)?.0.parts()));
        let target = named.or(sources.items.first())?;
        let own_reads = self.reads.len() as u32;
        let mut all = FromClause { rows: sources.rows.clone(), ..FromClause::default() };
        for part in delete.selection.iter().flat_map(conjuncts) {
            let known = self.sites.len();
            all.rows.extend(self.bind_condition(part, &scope, Transform::Filter));
            self.is_guarded_delete |= self.sites[known..].iter().all(|site| site.0.0 >= own_reads);
        }
        self.is_guarded_delete |= delete.limit.is_some();
        let rows = self.bind_where(&all, (None, delete.limit.as_ref()), &scope);
        let is_total =
            delete.selection.is_none() && delete.limit.is_none() && sources.items.len() == 1;
        self.write_targets(
            std::slice::from_ref(target),
            Vec::new(),
            rows,
            if is_total { WriteMode::Truncate } else { WriteMode::Append },
        )?;
        self.writes.last_mut()?.deletes = true;
        Some(self.bind_returning(
            (delete.returning.as_deref(), delete.output.as_ref()),
            &target.slots,
            &scope,
            rows,
        ))
    }

    pub fn bind_merge(
        &mut self,
        merge: &'a ast::Merge,
        outer: OuterScope<'_, 'a>,
    ) -> Option<Relation> {
        let TableFactor::Table { name, alias, .. } = &merge.table else {
            return None;
        };
        let target = self.target(name)?;
        let mut incoming = FromClause::default();
        let mut both = FromClause::default();
        self.bind_factor(
            &merge.source,
            &mut incoming,
            outer,
            &mut DeferredJoins::disabled(),
            false,
        );
        let own = alias.as_ref().map_or_else(
            || self.read(target.read).name.parts().to_vec(),
            |alias| vec![self.name(&alias.name)],
        );
        both.items =
            [vec![unaliased_item(own, target.slots.clone())], incoming.items.clone()].concat();
        both.slots = [&target.slots[..], &incoming.slots].concat();
        let on = self.bind_condition(&merge.on, &Scope::new(&both, outer), Transform::Join);
        let mut slots = Vec::new();
        let mut row_deps = on;
        for clause in &merge.clauses {
            // Where one side has no row, bare names belong to the other.
            let visible = match clause.clause_kind {
                MergeClauseKind::Matched => &both.slots,
                MergeClauseKind::NotMatched | MergeClauseKind::NotMatchedByTarget => {
                    &incoming.slots
                }
                MergeClauseKind::NotMatchedBySource => &target.slots,
            };
            let scope = Scope { slots: visible, ..Scope::new(&both, outer) };
            let mut conditions = vec![&clause.predicate];
            match &clause.action {
                MergeAction::Update(update) => {
                    conditions.extend([&update.update_predicate, &update.delete_predicate]);
                    slots.extend(match &update.kind {
                        MergeUpdateKind::Wildcard => {
                            self.match_insert_by_name(&target, &incoming.slots)
                        }
                        MergeUpdateKind::Set(set) => self
                            .bind_assignments(set, &both.items[..1], &scope)
                            .into_iter()
                            .map(|(_, c)| c.into())
                            .collect(),
                    });
                }
                MergeAction::Insert(insert) => {
                    conditions.push(&insert.insert_predicate);
                    let listed: Vec<_> =
                        insert.columns.iter().filter_map(|c| c.0.last()?.as_ident()).collect();
                    slots.extend(match &insert.kind {
                        MergeInsertKind::Wildcard => {
                            self.match_insert_by_name(&target, &incoming.slots)
                        }
                        MergeInsertKind::Row => {
                            self.match_insert_columns(&target, &listed, &[], &incoming.slots)
                        }
                        MergeInsertKind::Values(values) => {
                            let given = self.bind_values(values, Some(&scope));
                            self.match_insert_columns(&target, &listed, &[], &given.slots)
                        }
                    });
                }
                MergeAction::Delete { .. } | MergeAction::DoNothing { .. } => {}
            }
            let action = match clause.action {
                MergeAction::Update(_) => "UPDATE",
                MergeAction::Insert(_) => "INSERT",
                MergeAction::Delete { .. } => "DELETE",
                MergeAction::DoNothing { .. } => "DO NOTHING",
            };
            let text = format!("WHEN {} THEN {action}", clause.clause_kind);
            let at = crate::sql::tokens::offset(clause.when_token.0.span).unwrap_or(self.start);
            let mut parts = vec![self.bind_option(&text, at)];
            for condition in conditions.into_iter().flatten() {
                parts.extend(self.bind_condition(condition, &scope, Transform::Filter));
            }
            row_deps.push(self.clause_of(&parts, "WHEN", &text));
        }
        for rows in row_deps {
            incoming.add_row_dependency(rows);
        }
        let rows = self.row_dependencies_of(&incoming);
        self.push_write(target.read, Relation { slots, rows }, WriteMode::Append);
        self.writes.last_mut()?.deletes =
            merge.clauses.iter().any(|clause| matches!(clause.action, MergeAction::Delete { .. }));
        Some(self.bind_returning(
            (None, merge.output.as_ref()),
            &target.slots,
            &Scope::new(&both, outer),
            rows,
        ))
    }
}
