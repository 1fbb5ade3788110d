//! UPDATE, DELETE and MERGE: statements that change the rows which a table has.

use super::Binder;
use super::graph::Way;
use super::join::Joining;
use super::relation::{Column, Item, Outer, Relation, Rows, Scope, Slot, Sources, columns, opens};
use super::write::item;
use crate::catalog::Manner;
use crate::ledger::Transform;
use crate::sql::excerpt::Literals;
use sqlparser::ast::{
    self, Expr, FromTable, MergeAction, MergeClauseKind, MergeInsertKind, MergeUpdateKind,
    TableFactor, UpdateTableFromKind,
};

impl<'a> Binder<'a> {
    /// Records a write for each target that is a table.
    pub fn write_to(
        &mut self,
        targets: &[Item],
        assigned: Vec<(usize, Column)>,
        rows: Rows,
        mode: Manner,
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
                    .or_else(|| opens(&target.slots).find_map(|open| open.origin))?;
                self.push_write(table, Relation { slots, rows }, mode);
            }
        }
        Some(())
    }

    pub fn filtered(
        &mut self,
        sources: &Sources,
        condition: Option<&'a Expr>,
        scope: &Scope<'_, 'a>,
    ) -> Rows {
        let rows = self.rows_of(sources);
        let Some(filter) =
            condition.map(|condition| self.condition(condition, scope, Transform::Filter))
        else {
            return rows;
        };
        Rows {
            node: self.merge([rows.node, filter.node], Way::COPY),
            digest: rows.digest.and(filter.digest),
        }
    }

    pub fn update(&mut self, update: &'a ast::Update, outer: Outer<'_, 'a>) -> Option<Relation> {
        let from =
            update.from.as_ref().map(
                |(UpdateTableFromKind::BeforeSet(from) | UpdateTableFromKind::AfterSet(from))| {
                    &from[..]
                },
            );
        let (sources, targets) = self.joined_target(&update.table, from.unwrap_or_default(), outer);
        if targets.is_empty() {
            return None;
        }
        let scope = Scope::new(&sources, outer);
        let assigned = self.assign(&update.assignments, &targets, &scope);
        let rows = self.filtered(&sources, update.selection.as_ref(), &scope);
        let is_total = update.selection.is_none()
            && update.limit.is_none()
            && sources.items.len() == 1
            && !self.keeps_members;
        self.write_to(
            &targets,
            assigned,
            rows,
            if is_total { Manner::Overwrites } else { Manner::Adds },
        )?;
        Some(self.returning(
            (update.returning.as_deref(), update.output.as_ref()),
            &targets[0].slots,
            &scope,
            rows,
        ))
    }

    pub fn delete(&mut self, delete: &'a ast::Delete, outer: Outer<'_, 'a>) -> Option<Relation> {
        let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
        self.literals = Literals::Hidden;
        let mut sources = Sources::default();
        for tree in from.iter().take(1) {
            self.written_tree(tree, &mut sources, outer);
        }
        for tree in from.iter().skip(1).chain(delete.using.iter().flatten()) {
            self.join_tree(tree, &mut sources, outer, &mut Joining::at_once());
        }
        let scope = Scope::new(&sources, outer);
        let named =
            delete.tables.first().and_then(|name| scope.item(self.table_name(name)?.0.parts()));
        let target = named.or(sources.items.first())?;
        let rows = self.filtered(&sources, delete.selection.as_ref(), &scope);
        let is_total =
            delete.selection.is_none() && delete.limit.is_none() && sources.items.len() == 1;
        self.write_to(
            std::slice::from_ref(target),
            Vec::new(),
            rows,
            if is_total { Manner::Empties } else { Manner::Adds },
        )?;
        self.writes.last_mut()?.deletes = true;
        Some(self.returning(
            (delete.returning.as_deref(), delete.output.as_ref()),
            &target.slots,
            &scope,
            rows,
        ))
    }

    pub fn merge_into(&mut self, merge: &'a ast::Merge, outer: Outer<'_, 'a>) -> Option<Relation> {
        let TableFactor::Table { name, alias, .. } = &merge.table else {
            return None;
        };
        let target = self.target(name)?;
        let mut incoming = Sources::default();
        let mut both = Sources::default();
        self.factor(&merge.source, &mut incoming, outer, &mut Joining::at_once(), false);
        let own = alias.as_ref().map_or_else(
            || self.read(target.read).name.parts().to_vec(),
            |alias| vec![self.name(&alias.name)],
        );
        both.items = [vec![item(own, target.slots.clone())], incoming.items.clone()].concat();
        both.slots = [&target.slots[..], &incoming.slots].concat();
        let on = self.condition(&merge.on, &Scope::new(&both, outer), Transform::Join);
        let mut slots = Vec::new();
        let mut row_deps = vec![on];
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
                        MergeUpdateKind::Wildcard => self.fill_by_name(&target, &incoming.slots),
                        MergeUpdateKind::Set(set) => self
                            .assign(set, &both.items[..1], &scope)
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
                        MergeInsertKind::Wildcard => self.fill_by_name(&target, &incoming.slots),
                        MergeInsertKind::Row => self.fill(&target, &listed, &[], &incoming.slots),
                        MergeInsertKind::Values(values) => {
                            let given = self.values(values, Some(&scope));
                            self.fill(&target, &listed, &[], &given.slots)
                        }
                    });
                }
                MergeAction::Delete { .. } | MergeAction::DoNothing { .. } => {}
            }
            row_deps.extend(
                conditions
                    .into_iter()
                    .flatten()
                    .map(|c| self.condition(c, &scope, Transform::Filter)),
            );
        }
        for rows in row_deps {
            incoming.steer(rows);
        }
        let rows = self.rows_of(&incoming);
        self.push_write(target.read, Relation { slots, rows }, Manner::Adds);
        self.writes.last_mut()?.deletes =
            merge.clauses.iter().any(|clause| matches!(clause.action, MergeAction::Delete { .. }));
        Some(self.returning(
            (None, merge.output.as_ref()),
            &target.slots,
            &Scope::new(&both, outer),
            rows,
        ))
    }
}
