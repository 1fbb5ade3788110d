//! Binds writes: INSERT, SET assignments, and the matching of values to target columns.

use std::rc::Rc;

use sqlparser::ast::{
    self, Assignment, AssignmentTarget, ConflictTarget, Expr, Ident, ObjectName, OnConflict,
    OnConflictAction, OnInsert, Statement, TableFactor, TableObject, TableWithJoins,
};

use super::expr::implicit_name;
use super::graph::{Derivation, NodeId};
use super::join::DeferredJoins;
use super::relation::{
    Column, FromClause, FromItem, OpenColumns, OuterScope, Relation, Scope, Slot, columns,
    open_columns,
};
use super::resolve::Binding;
use super::value_info::{Digest, ValueInfo};
use super::{Binder, ReadId, TableRead, modifiers};
use crate::catalog::{self, Name, Table, TableRef, WriteMode};
use crate::ledger::{Class, ConstraintKind, Kind, Transform};
use crate::sql::dialect::AliasVisibility;
use crate::sql::excerpt::Literals;
use crate::sql::lex::Lexeme;
use crate::sql::rewrite::marker;

/// What an upsert calls the row that it would have inserted.
pub const UPSERT_ROW: &str = "excluded";

/// A write to one table, not yet exported as facts.
pub struct PendingWrite {
    pub table: ReadId,
    pub relation: Relation,
    pub mode: WriteMode,
    pub deletes: bool,
    /// Set for an overwrite: the partition columns, or an empty list for the whole table.
    pub replaces: Option<Vec<crate::ledger::Text>>,
}

/// The table that a statement writes.
pub struct WriteTarget<'a> {
    pub read: ReadId,
    definition: Option<&'a Table>,
    pub slots: Vec<Slot>,
    pub at: u32,
}

impl<'a> Binder<'a> {
    /// Binds a statement and returns its result rows.
    pub fn bind_statement(
        &mut self,
        statement: &'a Statement,
        outer: OuterScope<'_, 'a>,
    ) -> Relation {
        let (literals, target) = (self.literals, self.target.take());
        let returned = match statement {
            Statement::Query(query) => Some(self.bind_query(query, outer)),
            Statement::Insert(insert) => self.bind_insert(insert, outer),
            Statement::Update(update) => self.bind_update(update, outer),
            Statement::Delete(delete) => self.bind_delete(delete, outer),
            Statement::Merge(merge) => self.bind_merge(merge, outer),
            _ => None,
        };
        (self.literals, self.target) = (literals, target);
        let is_computed = || {
            super::visit::relations(statement, |name| match self.table_name(name) {
                Some(_) => std::ops::ControlFlow::Continue(()),
                None => std::ops::ControlFlow::Break(()),
            })
            .is_break()
        };
        match returned {
            Some(relation) => relation,
            None if is_computed() => self.dynamic_table(),
            None => self.opaque_relation(self.start, "this form of the statement"),
        }
    }

    pub fn bind_generated_column(
        &mut self,
        table: TableRef,
        definition: &Table,
        column: &Name,
        expr: &'a Expr,
        mode: WriteMode,
    ) {
        let name = definition.address.name.clone();
        let unlisted = definition.unlisted.clone();
        let read = self.record_read(TableRead { table, name, class: Class::Verified, unlisted });
        let relation = self.relation_of(read, Some(definition), self.start);
        let scope = Scope { slots: &relation.slots, ..Scope::empty(None) };
        let (node, info) = self.bind_step(expr, &scope, Derivation::COPY);
        let relation = Relation::of(vec![Column::new(column.clone(), node, info).into()]);
        self.push_write(read, relation, mode);
    }

    pub fn target(&mut self, name: &ObjectName) -> Option<WriteTarget<'a>> {
        let (name, at) = self.table_name(name)?;
        let (read, definition) = self.look_up_table(&name, at);
        self.target = Some(self.read(read).table.clone());
        Some(WriteTarget {
            read,
            definition,
            slots: self.relation_of(read, definition, at).slots,
            at,
        })
    }

    /// The target's column that a statement names.
    pub fn target_column(&mut self, slots: &[Slot], ident: &Ident) -> Rc<Column> {
        let (name, at) = (self.name(ident), self.offset_of(ident));
        let found = self.find_in_slots(slots, &name);
        let column = self.column_for_binding(found, &name, at, slots);
        self.record_site(&column, at);
        column
    }

    /// Matches the given values to the listed columns, or without a list to all insertable columns.
    pub fn match_insert_columns(
        &mut self,
        target: &WriteTarget,
        listed: &[&Ident],
        fixed: &[Name],
        given: &[Slot],
    ) -> Vec<Slot> {
        let is_automatic = |name: &Name| {
            target
                .definition
                .is_some_and(|t| t.listed_columns().any(|c| c.is_auto_filled && c.name == *name))
        };
        let mut wanted: Vec<Slot> = match listed {
            [] => (target.slots.iter())
                .filter(|slot| {
                    slot.column().is_none_or(|c| {
                        !c.is_hidden && !is_automatic(&c.name) && !fixed.contains(&c.name)
                    })
                })
                .cloned()
                .collect(),
            _ => listed
                .iter()
                .map(|ident| {
                    Column {
                        has_position: true,
                        ..Column::clone(&self.target_column(&target.slots, ident))
                    }
                    .into()
                })
                .collect(),
        };
        if let Some(open) = open_columns(&wanted).next().cloned() {
            // The column order is unknown, so columns are matched by name.
            let gap_node = self.unknown_shape_gap(
                &open,
                target.at,
                "an INSERT without a column list goes by the order of",
            );
            let named = columns(given).filter(|column| column.at.is_some());
            let unnamed = columns(given)
                .filter(|column| column.at.is_none() && column.node != NodeId::CONSTANT);
            // Such a value goes to a column that has no name here.
            if unnamed.count() > 0 {
                let reads =
                    (0..self.reads.len() as u32).map(ReadId).filter(|&read| read != target.read);
                let reads: Vec<_> = reads.map(|read| self.read(read).table.clone()).collect();
                if let Some(gap) = self.gaps.last_mut().filter(|_| gap_node != NodeId::CONSTANT) {
                    gap.reads.extend(reads);
                }
                self.row_dependencies.push(gap_node);
            }
            let guess = |column: &Rc<Column>| {
                let node =
                    self.merge([column.node, gap_node], Derivation::COPY.at_most(Class::Inferred));
                Slot::from(Column { node, ..Column::clone(column) })
            };
            let mut slots: Vec<_> = named.map(guess).collect();
            for open in open_columns(given) {
                let node = self.merge([open.node], Derivation::COPY.at_most(Class::Inferred));
                slots.push(OpenColumns { node, ..OpenColumns::clone(open) }.into());
            }
            return slots;
        }
        // Columns that get no value take their defaults.
        if listed.is_empty() && open_columns(given).next().is_none() {
            if !self.dialect.pads_short_inserts && (1..wanted.len()).contains(&given.len()) {
                let at = columns(given).find_map(|column| column.at).unwrap_or(target.at);
                let (mut gap, reads) = self.column_count_gap((&wanted, given), at, "this INSERT");
                // The database may fill these without being asked.
                let is_filled = |column: &catalog::Column| {
                    let type_name = column.data_type.as_ref().and_then(|known| known.name.as_ref());
                    // A table that is made from a query may have inherited an identity column.
                    self.dialect.inserts_skip_identity && column.logic.is_some()
                        || type_name.is_some_and(|name| self.dialect.words.filled_types.has(name))
                };
                if target.definition.is_some_and(|table| table.listed_columns().any(is_filled)) {
                    gap.mark_uncertain();
                }
                self.add_gap(gap, reads);
            }
            wanted.truncate(given.len());
        }
        let matched = self.align_by_position(&wanted, given, Class::Inferred, "this INSERT");
        let pairs = columns(&wanted).zip(matched).filter(|(column, _)| column.origin.is_some());
        pairs
            .filter_map(|(column, value)| {
                let value = value?.renamed(column.name.clone());
                Some(
                    Column {
                        node: self.conform_struct(&column.info, value.node, &value.info),
                        ..value
                    }
                    .into(),
                )
            })
            .collect()
    }

    /// `INSERT … BY NAME`, and `INSERT *` in a MERGE.
    pub fn match_insert_by_name(&mut self, target: &WriteTarget, given: &[Slot]) -> Vec<Slot> {
        if open_columns(&target.slots).next().is_some() {
            return given.to_vec();
        }
        let value = |column: &Rc<Column>| match self.find_in_slots(given, &column.name) {
            Binding::Missing => None,
            found => Some(
                self.column_for_binding(found, &column.name, target.at, given)
                    .renamed(column.name.clone())
                    .into(),
            ),
        };
        columns(&target.slots).filter_map(value).collect()
    }

    fn bind_insert(
        &mut self,
        insert: &'a ast::Insert,
        outer: OuterScope<'_, 'a>,
    ) -> Option<Relation> {
        let (TableObject::TableName(name), None) = (&insert.table, &insert.multi_table_insert_type)
        else {
            return None;
        };
        let target = self.target(name)?;
        let source = insert
            .source
            .as_ref()
            .map_or_else(|| Relation::of(Vec::new()), |query| self.bind_query(query, outer));
        // ON DUPLICATE KEY UPDATE may name what a plain select reads.
        let is_plain = |query: &ast::Query| matches!(*query.body, ast::SetExpr::Select(_));
        let input = match (&insert.on, &insert.source) {
            (Some(OnInsert::DuplicateKeyUpdate(_)), Some(query)) if is_plain(query) => {
                std::mem::take(&mut self.last_input)
            }
            _ => FromClause::default(),
        };
        let mut listed: Vec<_> = insert
            .columns
            .iter()
            .filter_map(|c| c.0.last()?.as_ident())
            .chain(&insert.after_columns)
            .collect();
        if insert.columns.iter().all(|column| column.0.len() == 1) {
            self.check_insert_list(&listed);
        }
        let mut fixed = Vec::new();
        if listed.first().is_some_and(|first| first.value == marker::EXCEPT) {
            fixed.extend(listed.drain(..).skip(1).map(|ident| self.name(ident)));
        }
        for partition in insert.partitioned.iter().flatten() {
            match partition {
                Expr::BinaryOp { left, .. } => {
                    fixed.extend(implicit_name(left).map(|ident| self.name(ident)))
                }
                dynamic if listed.is_empty() => self.take_all(dynamic),
                dynamic => {
                    self.take_all(dynamic);
                    listed.extend(implicit_name(dynamic).filter(|ident| !listed.contains(ident)))
                }
            }
        }
        let mut slots = if insert.by_name {
            self.match_insert_by_name(&target, &source.slots)
        } else {
            self.match_insert_columns(&target, &listed, &fixed, &source.slots)
        };
        self.literals = Literals::Hidden;
        let alias = insert.table_alias.as_ref().map(|alias| &alias.alias);
        let name = alias.map_or_else(
            || self.read(target.read).name.parts().to_vec(),
            |alias| vec![self.name(alias)],
        );
        let row_alias =
            insert.insert_alias.as_ref().and_then(|alias| alias.row_alias.0.last()?.as_ident());
        let unset = columns(&target.slots)
            .filter(|column| !columns(&slots).any(|set| set.name == column.name));
        let unset = unset.map(|column| {
            Column::new(column.name.clone(), NodeId::CONSTANT, ValueInfo::default()).into()
        });
        let inserted = slots.iter().cloned().chain(unset).collect();
        let items = [
            unaliased_item(name, target.slots.clone()),
            unaliased_item(
                vec![row_alias.map_or_else(|| Name::new(UPSERT_ROW), |alias| self.name(alias))],
                inserted,
            ),
        ];
        let input = Scope::new(&input, outer);
        let scope = Scope { items: &items, slots: &target.slots, ..Scope::empty(Some(&input)) };
        let mut sources = FromClause::default();
        sources.add_row_dependency(source.rows);
        let mut assignments = &insert.assignments[..];
        let mut condition = None;
        let mut keys = Vec::new();
        if let Some(OnInsert::OnConflict(OnConflict { conflict_target: Some(key), .. })) =
            &insert.on
        {
            match key {
                ConflictTarget::OnConstraint(name) => _ = self.table_name(name),
                ConflictTarget::Columns { columns, predicate } => {
                    keys.extend(columns.iter().map(|name| self.name(name)));
                    predicate.iter().for_each(|index| self.take_all(index));
                }
            }
        }
        match &insert.on {
            Some(OnInsert::DuplicateKeyUpdate(updates)) => assignments = updates,
            Some(OnInsert::OnConflict(conflict))
                if let OnConflictAction::DoUpdate(update) = &conflict.action =>
            {
                (assignments, condition) = (&update.assignments, update.selection.as_ref());
            }
            _ => {}
        }
        if !assignments.is_empty() {
            let unique = target.definition.iter().flat_map(|table| &table.keys).filter(|key| {
                matches!(key.kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique)
            });
            if keys.is_empty() {
                keys.extend(unique.flat_map(|key| key.columns.iter().cloned()));
            }
            // The key of the new row picks the row that is updated.
            let given = columns(&slots).filter(|column| keys.contains(&column.name));
            let given: Vec<_> = given.map(|column| (&**column, column.at)).collect();
            let node = self.implicit_clause("the upsert's key", &given, Transform::Join).node;
            self.row_dependencies.push(node);
        }
        slots.extend(
            self.bind_assignments(assignments, &items[..1], &scope)
                .into_iter()
                .map(|(_, column)| Slot::from(column)),
        );
        if let Some(condition) = condition {
            sources.rows.extend(self.bind_condition(condition, &scope, Transform::Filter));
        }
        sources
            .rows
            .extend(modifiers::of_insert(insert).map(|text| self.bind_option(&text, target.at)));
        let rows = self.row_dependencies_of(&sources);
        self.push_write(target.read, Relation { slots, rows }, WriteMode::Append);
        let partitions =
            insert.partitioned.iter().flatten().filter_map(|partition| match partition {
                Expr::BinaryOp { left, .. } => implicit_name(left),
                other => implicit_name(other),
            });
        self.writes.last_mut()?.replaces =
            insert.overwrite.then(|| partitions.map(|name| name.value.as_str().into()).collect());
        Some(self.bind_returning(
            (insert.returning.as_deref(), insert.output.as_ref()),
            &target.slots,
            &scope,
            rows,
        ))
    }

    /// Each assigned column, with the index of the target that it belongs to.
    pub fn bind_assignments(
        &mut self,
        assignments: &'a [Assignment],
        targets: &[FromItem],
        scope: &Scope<'_, 'a>,
    ) -> Vec<(usize, Column)> {
        let mut assigned = Vec::new();
        let mut earlier = Vec::new();
        let visibility = if self.dialect.sequential_assignments {
            AliasVisibility::First
        } else {
            AliasVisibility::Never
        };
        for Assignment { target, value } in assignments {
            let scope = scope.with_aliases(&earlier, visibility);
            let names = match target {
                AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                AssignmentTarget::Tuple(names) => names,
            };
            let values: Vec<_> = match value {
                _ if let (AssignmentTarget::Tuple(_), Some(values)) =
                    (target, super::call::row_values(value)) =>
                {
                    values
                        .into_iter()
                        .map(|value| self.bind_step(value, &scope, Derivation::COPY))
                        .collect()
                }
                Expr::Subquery(query) if names.len() > 1 => {
                    let relation = self.bind_query(query, Some(&scope));
                    let row_deps =
                        self.merge([relation.rows.node], Derivation::of(Transform::Condition));
                    (0..names.len())
                        .map(|index| {
                            let column = self.nth_column(
                                &relation.slots,
                                index,
                                self.name_offset(&names[index]),
                            );
                            (
                                self.merge([column.node, row_deps], Derivation::COPY),
                                column.info.clone(),
                            )
                        })
                        .collect()
                }
                _ => vec![self.bind_step(value, &scope, Derivation::COPY); names.len()],
            };
            let start = assigned.len();
            for (name, (node, info)) in names.iter().zip(values) {
                let Some((index, ident)) = self.resolve_assignee(name, targets) else { continue };
                // `program/inline.rs` has made a query of this assignment.
                if ident.quote_style.is_none() && ident.value.starts_with('@') {
                    continue;
                }
                let column = self.target_column(&targets[index].slots, ident);
                let parts = name.0.iter().filter_map(|part| part.as_ident());
                let members: Vec<_> = parts
                    .skip_while(|part| !std::ptr::eq(*part, ident))
                    .skip(1)
                    .map(|part| self.name(part))
                    .collect();
                let node = match &members[..] {
                    [] => self.conform_struct(&column.info, node, &info),
                    _ => {
                        self.is_partial_struct_update = true;
                        self.wrap_in_struct(node, &members)
                    }
                };
                if column.origin.is_some() {
                    assigned.push((index, Column::new(column.name.clone(), node, info)));
                }
            }
            earlier.splice(
                ..0,
                assigned[start..].iter().map(|(_, column)| Slot::from(column.clone())),
            );
        }
        assigned
    }

    /// Which of the targets `a`, `t.a` or `a.member` is a column of.
    fn resolve_assignee<'n>(
        &self,
        name: &'n ObjectName,
        targets: &[FromItem],
    ) -> Option<(usize, &'n Ident)> {
        let idents: Vec<_> = name.0.iter().filter_map(|part| part.as_ident()).collect();
        let names: Vec<_> = idents.iter().map(|ident| self.name(ident)).collect();
        let qualified = (1..names.len()).find_map(|split| {
            let index = targets.iter().position(|item| {
                item.name.last().is_some_and(|own| own.eq_ignore_case(&names[split - 1]))
            })?;
            Some((index, idents[split]))
        });
        let holder = || {
            targets.iter().position(|item| {
                columns(&item.slots).any(|column| column.name.eq_ignore_case(&names[0]))
            })
        };
        // Where both readings fit, only dialects that join their targets mean the table.
        let qualifies =
            self.dialect.targets_repeat_in_from || targets.len() > 1 || holder().is_none();
        qualified
            .filter(|_| qualifies)
            .or_else(|| idents.first().map(|&first| (holder().unwrap_or(0), first)))
    }

    /// The FROM of an UPDATE or DELETE, and the items in it that may be written. T-SQL names the
    /// target a second time in FROM, and may call it by the alias that it has there.
    pub fn bind_target_and_from(
        &mut self,
        target: &'a TableWithJoins,
        from: &'a [TableWithJoins],
        outer: OuterScope<'_, 'a>,
    ) -> (FromClause, Vec<FromItem>) {
        self.literals = Literals::Hidden;
        let factors = from.iter().flat_map(|tree| {
            [&tree.relation].into_iter().chain(tree.joins.iter().map(|join| &join.relation))
        });
        let named_again = match &target.relation {
            TableFactor::Table { name, alias: None, .. } if self.dialect.targets_repeat_in_from => {
                let again = |factor: &'a TableFactor| match factor {
                    TableFactor::Table { alias: Some(alias), .. }
                        if name.to_string().eq_ignore_ascii_case(&alias.name.to_string()) =>
                    {
                        self.table_name(name)?;
                        Some(self.name(&alias.name))
                    }
                    TableFactor::Table { name: other, alias, .. }
                        if self.table_name(other)?.0.last() == self.table_name(name)?.0.last() =>
                    {
                        Some(
                            alias
                                .as_ref()
                                .map_or(self.table_name(other)?.0.last().clone(), |alias| {
                                    self.name(&alias.name)
                                }),
                        )
                    }
                    _ => None,
                };
                factors.filter_map(again).next()
            }
            _ => None,
        };
        let mut sources = FromClause::default();
        if named_again.is_none() {
            self.bind_target_tree(target, &mut sources, outer);
        }
        let mut targets = sources.items.clone();
        for tree in from.iter() {
            self.bind_join_tree(tree, &mut sources, outer, &mut DeferredJoins::disabled());
        }
        targets
            .extend(named_again.and_then(|name| Scope::new(&sources, None).item(&[name]).cloned()));
        (sources, targets)
    }

    /// A table that is written is never a CTE, unless the dialect can write through one.
    pub fn bind_target_tree(
        &mut self,
        tree: &'a TableWithJoins,
        sources: &mut FromClause,
        outer: OuterScope<'_, 'a>,
    ) {
        let is_plain = tree.joins.is_empty() && !self.dialect.targets_repeat_in_from;
        let hidden = if is_plain { std::mem::take(&mut self.ctes) } else { Vec::new() };
        self.bind_join_tree(tree, sources, outer, &mut DeferredJoins::disabled());
        self.ctes.extend(hidden);
    }

    /// Whether triggers replace some writes to a view, and not this statement's.
    fn passes_trigger(&self, view: &Table) -> bool {
        let code = &self.cx.code;
        let verb = code
            .lex(self.start as usize..code.sql.len())
            .find(|word| word.is_any(code.sql, &["insert", "update", "delete", "merge"]));
        let replacing = || {
            self.cx
                .routines
                .replacing_triggers()
                .filter(|own| own.table.last() == view.address.name.last())
        };
        let is_replaced = |verb: Lexeme| {
            replacing()
                .flat_map(|own| &own.events)
                .any(|event| event.eq_ignore_ascii_case(verb.text(code.sql)))
        };
        replacing().next().is_some()
            && !verb.is_some_and(|verb| verb.is(code.sql, "delete") || is_replaced(verb))
    }

    /// Records a write. One through a view that is not simple gets a gap, since it is not followed to the tables
    /// under it.
    pub fn push_write(&mut self, table: ReadId, mut relation: Relation, mode: WriteMode) {
        if let TableRef::Known(id) = self.read(table).table
            && let view = &self.cx.tables.catalog()[id]
            && view.kind == Kind::View
            && (view.base.is_none() || self.passes_trigger(view))
        {
            let gap_node =
                self.unsupported(self.start, "a write through a view to the tables under it");
            relation.rows.node = self.merge([relation.rows.node, gap_node], Derivation::COPY);
        }
        self.writes.push(PendingWrite { table, relation, mode, deletes: false, replaces: None });
    }
}

pub fn unaliased_item(name: Vec<Name>, slots: Vec<Slot>) -> FromItem {
    FromItem { aliased: false, name, slots, source: Digest::default(), value: None }
}
