//! Joins: their conditions, the columns that USING merges, and the nulls of outer joins.

use sqlparser::ast::{Expr, Join, JoinConstraint, JoinOperator, TableWithJoins};

use super::Binder;
use super::graph::{NodeId, Way};
use super::relation::{Column, Item, Outer, Rows, Scope, Slot, Sources, columns, opens, without};
use super::traits::{self, Digest, Traits};
use crate::catalog::Name;
use crate::ledger::Transform;
use crate::sql::dialect::Sight;

/// Join conditions to bind after the select list, in dialects where they may use its aliases.
pub struct Joining<'a> {
    late: Option<Vec<&'a Expr>>,
}

impl Joining<'_> {
    pub fn at_once() -> Self {
        Self { late: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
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
struct Mark {
    items: usize,
    slots: usize,
}

impl Mark {
    fn of(sources: &Sources) -> Self {
        Self { items: sources.items.len(), slots: sources.slots.len() }
    }
}

impl<'a> Binder<'a> {
    /// Binds a FROM clause. Also returns the deferred join conditions.
    pub fn from(
        &mut self,
        trees: impl IntoIterator<Item = &'a TableWithJoins>,
        outer: Outer<'_, 'a>,
    ) -> (Sources, Vec<&'a Expr>) {
        let mut deferred =
            Joining { late: (self.dialect.aliases.join != Sight::Never).then(Vec::new) };
        let mut sources = Sources::default();
        for tree in trees {
            self.join_tree(tree, &mut sources, outer, &mut deferred);
        }
        (sources, deferred.late.unwrap_or_default())
    }

    pub fn join_tree(
        &mut self,
        tree: &'a TableWithJoins,
        sources: &mut Sources,
        outer: Outer<'_, 'a>,
        deferred: &mut Joining<'a>,
    ) {
        let start = Mark::of(sources);
        self.factor(&tree.relation, sources, outer, deferred, false);
        for join in &tree.joins {
            self.join(join, start, sources, outer, deferred);
        }
    }

    /// Joins one more item to all the earlier items.
    pub fn join_onto(
        &mut self,
        join: &'a Join,
        sources: &mut Sources,
        outer: Outer<'_, 'a>,
        deferred: &mut Joining<'a>,
    ) {
        self.join(join, Mark { items: 0, slots: 0 }, sources, outer, deferred);
    }

    fn join(
        &mut self,
        join: &'a Join,
        start: Mark,
        sources: &mut Sources,
        outer: Outer<'_, 'a>,
        deferred: &mut Joining<'a>,
    ) {
        use JoinOperator as Op;
        let (side, constraint) = match &join.join_operator {
            Op::Join(on) | Op::Inner(on) | Op::CrossJoin(on) | Op::StraightJoin(on) => {
                (Side::Inner, Some(on))
            }
            Op::Left(on) | Op::LeftOuter(on) | Op::AsOf { constraint: on, .. } => {
                (Side::Left, Some(on))
            }
            Op::Right(on) | Op::RightOuter(on) => (Side::Right, Some(on)),
            Op::FullOuter(on) => (Side::Full, Some(on)),
            Op::Semi(on) | Op::LeftSemi(on) | Op::Anti(on) | Op::LeftAnti(on) => {
                (Side::LeftOnly, Some(on))
            }
            Op::RightSemi(on) | Op::RightAnti(on) => (Side::RightOnly, Some(on)),
            Op::CrossApply => (Side::Inner, None),
            Op::OuterApply => (Side::Left, None),
            Op::ArrayJoin | Op::LeftArrayJoin | Op::InnerArrayJoin => {
                let relation = self.opaque_relation(self.start, "ARRAY JOIN");
                return self.add_item(relation.into(), None, sources);
            }
        };
        let middle = Mark::of(sources);
        self.factor(&join.relation, sources, outer, deferred, constraint.is_none());
        if self.failure.is_some() {
            return;
        }
        let is_anti =
            matches!(join.join_operator, Op::Anti(_) | Op::LeftAnti(_) | Op::RightAnti(_));
        sources.digest = sources.digest.and(Digest(side as u64 * 2 + u64::from(is_anti)));
        let matching = if let Op::AsOf { match_condition, .. } = &join.join_operator {
            Some(match_condition)
        } else {
            None
        };
        let on = if let Some(JoinConstraint::On(on)) = constraint { Some(on) } else { None };
        for condition in on.into_iter().chain(matching) {
            let seen =
                if self.dialect.on_skips_comma_items { start } else { Mark { items: 0, slots: 0 } };
            let scope = Scope {
                items: &sources.items[seen.items..],
                slots: &sources.slots[seen.slots..],
                ..Scope::empty(outer)
            };
            match &mut deferred.late {
                Some(late) if self.names_no_column(condition, &scope) => late.push(condition),
                _ => {
                    let rows = self.condition(condition, &scope, Transform::Join);
                    sources.steer(rows);
                }
            }
        }
        let mut right = sources.slots.split_off(middle.slots);
        let mut left = sources.slots.split_off(start.slots);
        let (keys, rows) = self.shared_columns(constraint, side, &mut left, &mut right);
        for rows in rows {
            sources.steer(rows);
        }
        if let Some(JoinConstraint::UsingAlias(_, alias)) = constraint {
            sources.items.push(Item::alias(self.name(alias), keys.clone(), Digest::default()));
        }
        let (left_items, right_items) =
            sources.items[start.items..].split_at_mut(middle.items - start.items);
        for (slots, items, optional) in
            [(&mut left, left_items, Side::Right), (&mut right, right_items, Side::Left)]
        {
            if side == optional || side == Side::Full {
                self.spend(slots.len());
                for slot in
                    slots.iter_mut().chain(items.iter_mut().flat_map(|item| &mut item.slots))
                {
                    slot.make_nullable();
                }
            }
        }
        sources.slots.extend(keys);
        if side != Side::RightOnly {
            sources.slots.extend(left);
        }
        if side != Side::LeftOnly {
            sources.slots.extend(right);
        }
    }

    /// Whether a condition holds a bare name that no item lists, and so may be a select alias.
    fn names_no_column(&self, condition: &Expr, scope: &Scope) -> bool {
        use std::ops::ControlFlow::{Break, Continue};
        let is_listed =
            |name: Name| columns(scope.slots).any(|column| column.name.resembles(&name));
        super::visit::expressions(condition, |expr| match expr {
            Expr::Identifier(ident) if !is_listed(self.name(ident)) => Break(()),
            _ => Continue(()),
        })
        .is_break()
    }

    /// Takes the keys of USING or NATURAL out of both sides, and gives one column for each.
    fn shared_columns(
        &mut self,
        constraint: Option<&JoinConstraint>,
        side: Side,
        left: &mut Vec<Slot>,
        right: &mut Vec<Slot>,
    ) -> (Vec<Slot>, Vec<Rows>) {
        let mut row_deps = Vec::new();
        let (clause, names): (_, Vec<_>) = match constraint {
            Some(JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _)) => {
                let idents = names.iter().filter_map(|name| name.0.last()?.as_ident());
                ("USING", idents.map(|ident| (self.name(ident), Some(self.at(ident)))).collect())
            }
            Some(JoinConstraint::Natural) => {
                if let Some(open) = opens(left).chain(opens(right)).find(|open| !open.weak) {
                    let node = self.unknown_shape(open, self.start, "NATURAL JOIN matches");
                    row_deps.push(Rows { node, digest: open.digest });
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
                let found = self.among(slots, &name);
                let column = self.take(found, &name, at, slots);
                if let Some(at) = written {
                    self.site(&column, at);
                }
                without(slots, &name);
                column
            });
            row_deps.push(self.clause(
                clause,
                &[(&ours, Some(at)), (&theirs, Some(at))],
                Transform::Join,
            ));
            let key = match side {
                Side::Inner | Side::Left | Side::LeftOnly => Column::clone(&ours),
                Side::Right | Side::RightOnly => Column::clone(&theirs),
                Side::Full => {
                    let both = [ours.traits.clone(), theirs.traits.clone()];
                    let info = Traits::either(&both, "using", self.dialect)
                        .nullable(traits::any_null(&both));
                    let node: NodeId =
                        self.merge([ours.node, theirs.node], Way::COPY.keeping(Transform::Default));
                    Column::new(ours.name.clone(), node, info)
                }
            };
            keys.push(Column { placed: true, ..key }.into());
        }
        (keys, row_deps)
    }
}
