//! Joins: their conditions, the columns that USING merges, and the nulls of outer joins.

use sqlparser::ast::{Expr, Join, JoinConstraint, JoinOperator, TableFactor, TableWithJoins};

use super::Binder;
use super::digest::equality;
use super::graph::{Derivation, NodeId};
use super::outline::Label;
use super::relation::{
    Column, FromClause, FromItem, OuterScope, RowDeps, Scope, Slot, columns, open_columns,
    remove_column,
};
use super::rows::condition_digest;
use super::value_info::{self, Digest, ValueInfo};
use crate::catalog::Name;
use crate::ledger::Transform;
use crate::ledger::outline::PartKind;
use crate::sql::dialect::AliasVisibility;

const INNER_JOIN: &str = "INNER JOIN";

/// Join conditions to bind after the select list, in dialects where they may use its aliases.
pub struct DeferredJoins<'a> {
    conditions: Option<Vec<&'a Expr>>,
}

impl DeferredJoins<'_> {
    pub fn disabled() -> Self {
        Self { conditions: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    /// Only this side's columns are left afterwards.
    LeftOnly,
    RightOnly,
}

/// Where a join's left and right sides start in the items and slots.
#[derive(Clone, Copy)]
struct JoinOffset {
    items: usize,
    slots: usize,
}

impl JoinOffset {
    fn of(sources: &FromClause) -> Self {
        Self { items: sources.items.len(), slots: sources.slots.len() }
    }
}

impl<'a> Binder<'a> {
    /// Binds a FROM clause. Also returns the deferred join conditions.
    pub fn bind_from(
        &mut self,
        trees: impl IntoIterator<Item = &'a TableWithJoins>,
        outer: OuterScope<'_, 'a>,
    ) -> (FromClause, Vec<&'a Expr>) {
        let mut deferred = DeferredJoins {
            conditions: (self.dialect.aliases.join != AliasVisibility::Never).then(Vec::new),
        };
        let mut sources = FromClause::default();
        for tree in trees {
            self.bind_join_tree(tree, &mut sources, outer, &mut deferred);
        }
        (sources, deferred.conditions.unwrap_or_default())
    }

    pub fn bind_join_tree(
        &mut self,
        tree: &'a TableWithJoins,
        sources: &mut FromClause,
        outer: OuterScope<'_, 'a>,
        deferred: &mut DeferredJoins<'a>,
    ) {
        let start = JoinOffset::of(sources);
        self.bind_factor(&tree.relation, sources, outer, deferred, false);
        for join in &tree.joins {
            self.bind_join(join, start, sources, outer, deferred);
        }
    }

    /// Joins one more item to all the earlier items.
    pub fn bind_join_to_all(
        &mut self,
        join: &'a Join,
        sources: &mut FromClause,
        outer: OuterScope<'_, 'a>,
        deferred: &mut DeferredJoins<'a>,
    ) {
        self.bind_join(join, JoinOffset { items: 0, slots: 0 }, sources, outer, deferred);
    }

    fn bind_join(
        &mut self,
        join: &'a Join,
        start: JoinOffset,
        sources: &mut FromClause,
        outer: OuterScope<'_, 'a>,
        deferred: &mut DeferredJoins<'a>,
    ) {
        use JoinOperator as Op;
        let (side, constraint) = match &join.join_operator {
            Op::Join(on) | Op::Inner(on) | Op::CrossJoin(on) | Op::StraightJoin(on) => {
                (JoinKind::Inner, Some(on))
            }
            Op::Left(on) | Op::LeftOuter(on) | Op::AsOf { constraint: on, .. } => {
                (JoinKind::Left, Some(on))
            }
            Op::Right(on) | Op::RightOuter(on) => (JoinKind::Right, Some(on)),
            Op::FullOuter(on) => (JoinKind::Full, Some(on)),
            Op::Semi(on) | Op::LeftSemi(on) | Op::Anti(on) | Op::LeftAnti(on) => {
                (JoinKind::LeftOnly, Some(on))
            }
            Op::RightSemi(on) | Op::RightAnti(on) => (JoinKind::RightOnly, Some(on)),
            Op::CrossApply => (JoinKind::Inner, None),
            Op::OuterApply => (JoinKind::Left, None),
            Op::ArrayJoin | Op::LeftArrayJoin | Op::InnerArrayJoin => {
                let relation = self.opaque_relation(self.start, "ARRAY JOIN");
                return self.add_from_item(relation.into(), None, sources);
            }
        };
        let (middle, earlier_rows) = (JoinOffset::of(sources), sources.rows.len());
        self.bind_factor(&join.relation, sources, outer, deferred, constraint.is_none());
        if self.failure.is_some() {
            return;
        }
        let is_anti =
            matches!(join.join_operator, Op::Anti(_) | Op::LeftAnti(_) | Op::RightAnti(_));
        let matching = if let Op::AsOf { match_condition, .. } = &join.join_operator {
            Some(match_condition)
        } else {
            None
        };
        let on = if let Some(JoinConstraint::On(on)) = constraint { Some(on) } else { None };
        for condition in on.into_iter().chain(matching) {
            let seen = if self.dialect.on_skips_comma_items {
                start
            } else {
                JoinOffset { items: 0, slots: 0 }
            };
            let scope = Scope {
                items: &sources.items[seen.items..],
                slots: &sources.slots[seen.slots..],
                ..Scope::empty(outer)
            };
            match &mut deferred.conditions {
                Some(late) if self.may_use_select_alias(condition, &scope) => late.push(condition),
                _ => {
                    let rows = self.bind_condition(condition, &scope, Transform::Join);
                    sources.rows.extend(rows);
                }
            }
        }
        let mut right = sources.slots.split_off(middle.slots);
        let mut left = sources.slots.split_off(start.slots);
        let (keys, rows) = self.merge_join_keys(constraint, side, &mut left, &mut right);
        sources.rows.extend(rows);
        let keyword = match side {
            _ if matching.is_some() => "ASOF JOIN",
            JoinKind::Inner => INNER_JOIN,
            JoinKind::Left => "LEFT JOIN",
            JoinKind::Right => "RIGHT JOIN",
            JoinKind::Full => "FULL JOIN",
            JoinKind::LeftOnly if is_anti => "ANTI JOIN",
            JoinKind::LeftOnly => "SEMI JOIN",
            JoinKind::RightOnly if is_anti => "RIGHT ANTI JOIN",
            JoinKind::RightOnly => "RIGHT SEMI JOIN",
        };
        self.gather_join(join, keyword, earlier_rows, sources);
        if let Some(JoinConstraint::UsingAlias(_, alias)) = constraint {
            sources.items.push(FromItem::alias(self.name(alias), keys.clone(), Digest::default()));
        }
        let (left_items, right_items) =
            sources.items[start.items..].split_at_mut(middle.items - start.items);
        for (slots, items, optional) in
            [(&mut left, left_items, JoinKind::Right), (&mut right, right_items, JoinKind::Left)]
        {
            if side == optional || side == JoinKind::Full {
                self.charge_work(slots.len());
                for slot in
                    slots.iter_mut().chain(items.iter_mut().flat_map(|item| &mut item.slots))
                {
                    slot.make_nullable();
                }
            }
        }
        sources.slots.extend(keys);
        if side != JoinKind::RightOnly {
            sources.slots.extend(left);
        }
        if side != JoinKind::LeftOnly {
            sources.slots.extend(right);
        }
    }

    /// Makes one clause of a join's table and conditions, which are the row dependencies from `first` on.
    fn gather_join(&mut self, join: &Join, keyword: &str, first: usize, sources: &mut FromClause) {
        let parts = sources.rows.split_off(first);
        let sum = parts.iter().map(|part| part.digest).sum::<Digest>();
        // An inner join is the same as a table in FROM and its conditions in WHERE.
        let digest = if keyword == INNER_JOIN { sum } else { sum.text(keyword) };
        if self.recorder.is_some() {
            let (name, at) = match &join.relation {
                TableFactor::Table { name, .. } => {
                    (name.0.last().map(ToString::to_string), Some(self.name_offset(name)))
                }
                TableFactor::Derived { alias: Some(alias), .. } => {
                    (Some(alias.name.to_string()), Some(self.offset_of(&alias.name)))
                }
                _ => (None, None),
            };
            let text = format!("{keyword} {}", name.unwrap_or_default().trim_matches(['"', '`']));
            let kind = Digest::of(keyword);
            self.combine_parts(kind, Label { at, ..Label::new(PartKind::Leaf, "kind", &text) }, []);
            let operands = [kind].into_iter().chain(parts.iter().map(|part| part.digest));
            self.combine_parts(digest, Label::new(PartKind::Clause, "join", &""), operands);
        }
        let node = self.merge(parts.iter().map(|part| part.node), Derivation::COPY);
        sources.rows.push(RowDeps { node, digest });
        // Rows that the right side keeps depend on all that came before.
        if keyword.starts_with("RIGHT") || keyword.starts_with("FULL") {
            sources.rows = vec![self.row_dependencies_of(sources)];
        }
    }

    /// Whether a condition holds a bare name that no item lists, and so may be a select alias.
    fn may_use_select_alias(&self, condition: &Expr, scope: &Scope) -> bool {
        use std::ops::ControlFlow::{Break, Continue};
        let is_listed =
            |name: Name| columns(scope.slots).any(|column| column.name.eq_ignore_case(&name));
        super::visit::expressions(condition, |expr| match expr {
            Expr::Identifier(ident) if !is_listed(self.name(ident)) => Break(()),
            _ => Continue(()),
        })
        .is_break()
    }

    /// Takes the keys of USING or NATURAL out of both sides, and gives one column for each.
    fn merge_join_keys(
        &mut self,
        constraint: Option<&JoinConstraint>,
        side: JoinKind,
        left: &mut Vec<Slot>,
        right: &mut Vec<Slot>,
    ) -> (Vec<Slot>, Vec<RowDeps>) {
        let mut row_deps = Vec::new();
        let (clause, names): (_, Vec<_>) = match constraint {
            Some(JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _)) => {
                let idents = names.iter().filter_map(|name| name.0.last()?.as_ident());
                (
                    "USING",
                    idents.map(|ident| (self.name(ident), Some(self.offset_of(ident)))).collect(),
                )
            }
            Some(JoinConstraint::Natural) => {
                if let Some(open) =
                    open_columns(left).chain(open_columns(right)).find(|open| !open.may_be_empty)
                {
                    let node = self.unknown_shape_gap(open, self.start, "NATURAL JOIN matches");
                    row_deps.push(RowDeps { node, digest: open.digest });
                }
                let shared = columns(left)
                    .filter(|ours| columns(right).any(|theirs| theirs.name == ours.name));
                ("NATURAL JOIN", shared.map(|column| (column.name.clone(), None)).collect())
            }
            Some(JoinConstraint::On(_) | JoinConstraint::None) | None => {
                return (Vec::new(), row_deps);
            }
        };
        let mut keys = Vec::new();
        for (name, written) in names {
            let at = written.unwrap_or(self.start);
            let [ours, theirs] = [&mut *left, &mut *right].map(|slots| {
                let found = self.find_in_slots(slots, &name);
                let column = self.column_for_binding(found, &name, at, slots);
                if let Some(at) = written {
                    self.record_site(&column, at);
                }
                remove_column(slots, &name);
                column
            });
            let sides = [(&*ours, Some(at)), (&*theirs, Some(at))];
            let node = self.implicit_clause(clause, &sides, Transform::Join).node;
            let digest = condition_digest(equality(ours.info.digest, theirs.info.digest));
            let text = format_args!("{clause} ({name})");
            self.combine_parts(digest, Label::new(PartKind::Leaf, clause, &text).at(at), []);
            row_deps.push(RowDeps { node, digest });
            let key = match side {
                JoinKind::Inner | JoinKind::Left | JoinKind::LeftOnly => Column::clone(&ours),
                JoinKind::Right | JoinKind::RightOnly => Column::clone(&theirs),
                JoinKind::Full => {
                    let both = [ours.info.clone(), theirs.info.clone()];
                    let info = ValueInfo::one_of(&both, "using", self.dialect)
                        .nullable(value_info::any_null(&both));
                    let node: NodeId = self.merge(
                        [ours.node, theirs.node],
                        Derivation::COPY.through_whole(Transform::Default),
                    );
                    Column::new(ours.name.clone(), node, info)
                }
            };
            keys.push(Column { has_position: true, ..key }.into());
        }
        (keys, row_deps)
    }
}
