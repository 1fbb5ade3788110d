//! Set operations, VALUES, and whatever else matches columns by their position.

use std::rc::Rc;

use sqlparser::ast::{Ident, SelectItem, SetExpr, SetOperator, SetQuantifier, Values};

use super::Binder;
use super::call::marked;
use super::expr::implicit_name;
use super::graph::{Derivation, Input, NodeId, StepLabel};
use super::outline::Label;
use super::relation::{
    Column, OpenColumns, OuterScope, Relation, RowDeps, Scope, Slot, columns, open_columns,
};
use super::resolve::Binding;
use super::value_info::{Digest, ValueInfo};
use crate::catalog::Name;
use crate::ledger::outline::PartKind;
use crate::ledger::{Class, Transform};
use crate::sql::excerpt::Literals;
use crate::sql::rewrite::marker;

pub type SetBranch<'a> = (&'a SetOperator, &'a SetQuantifier, &'a SetExpr);

/// The first branch of a chain and the others, found without recursion: chains run to thousands.
pub fn branches(mut body: &SetExpr) -> (&SetExpr, Vec<SetBranch<'_>>) {
    let mut rest = Vec::new();
    while let SetExpr::SetOperation { left, op, set_quantifier, right } = body {
        rest.push((op, set_quantifier, &**right));
        body = left;
    }
    rest.reverse();
    (body, rest)
}

/// The columns that a union by name keeps, where that is not all of them.
enum Kept<'a> {
    Listed(Vec<&'a Ident>),
    Left,
    Shared,
}

fn kept_columns(branch: &SetExpr) -> Option<Kept<'_>> {
    let SetExpr::Select(select) = branch else { return None };
    let [SelectItem::UnnamedExpr(expr)] = &select.projection[..] else { return None };
    let listed = marked(expr, marker::ONLY)
        .map(|names| Kept::Listed(names.filter_map(implicit_name).collect()));
    listed
        .or(marked(expr, marker::LEFT).map(|_| Kept::Left))
        .or(marked(expr, marker::INNER).map(|_| Kept::Shared))
}

/// One output slot of a union, with its inputs from every branch so far.
struct UnionSlot {
    first: Slot,
    inputs: Vec<Input>,
    infos: Vec<ValueInfo>,
}

impl UnionSlot {
    fn new(first: Slot) -> Self {
        let info = first.column().map(|column| column.info.clone()).into_iter().collect();
        Self { inputs: vec![Input::new(first.node(), Derivation::COPY)], first, infos: info }
    }

    fn add(&mut self, column: &Column) {
        self.inputs.push(Input::new(column.node, Derivation::COPY));
        self.infos.push(column.info.clone());
    }
}

impl<'a> Binder<'a> {
    pub fn bind_set_operation(
        &mut self,
        first: Relation,
        rest: &[SetBranch<'a>],
        outer: OuterScope<'_, 'a>,
    ) -> Relation {
        if let Some(place) = rest.iter().position(|(_, _, branch)| kept_columns(branch).is_some()) {
            return self.bind_narrowed_unions(first, rest, place, outer);
        }
        let others: Vec<_> = rest
            .iter()
            .map(|&(op, quantifier, branch)| (op, quantifier, self.bind_query_body(branch, outer)))
            .collect();
        self.combine_branches(first, others)
    }

    /// Unions by name, the first at `place`, of which some keep only certain columns.
    fn bind_narrowed_unions(
        &mut self,
        first: Relation,
        all: &[SetBranch<'a>],
        place: usize,
        outer: OuterScope<'_, 'a>,
    ) -> Relation {
        let mut left = self.bind_set_operation(first, &all[..place], outer);
        let mut rest = all[place..].iter();
        while let Some(mut branch) = rest.next() {
            let kept = kept_columns(branch.2);
            if kept.is_some() {
                branch = rest.next().unwrap_or(branch);
            }
            let mut right = self.bind_query_body(branch.2, outer);
            let names_of = |side: &Relation| {
                (!side.is_open())
                    .then(|| Vec::from_iter(columns(&side.slots).map(|column| column.name.clone())))
            };
            let names = match kept {
                Some(Kept::Listed(listed)) => {
                    Some(listed.into_iter().map(|ident| self.name(ident)).collect())
                }
                Some(Kept::Left) => names_of(&left),
                Some(Kept::Shared) => {
                    names_of(&left).zip(names_of(&right)).map(|(mut ours, theirs)| {
                        ours.retain(|name| theirs.contains(name));
                        ours
                    })
                }
                None => None,
            };
            for side in [&mut left, &mut right] {
                let Some(names) = &names else { break };
                let column = |name| {
                    self.match_by_name(&side.slots, name, Class::Verified, self.start)
                        .map(Slot::Column)
                };
                side.slots = names.iter().filter_map(column).collect();
            }
            left = self.combine_branches(left, vec![(branch.0, branch.1, right)]);
        }
        left
    }

    pub fn combine_branches(
        &mut self,
        first: Relation,
        others: Vec<(&SetOperator, &SetQuantifier, Relation)>,
    ) -> Relation {
        let mut union_slots: Vec<_> = first.slots.into_iter().map(UnionSlot::new).collect();
        let mut rows = vec![Input::new(first.rows.node, Derivation::COPY)];
        let mut digest = first.rows.digest;
        let mut parts = vec![digest];
        for (op, quantifier, branch) in others {
            rows.push(Input::new(branch.rows.node, Derivation::COPY));
            let keyword = match quantifier {
                SetQuantifier::None | SetQuantifier::Distinct => op.to_string(),
                _ => format!("{op} {quantifier}"),
            };
            let own = branch.rows.digest.text(&keyword);
            let label = Label::new(PartKind::Clause, &keyword, &keyword);
            self.combine_parts(own, label, [branch.rows.digest]);
            parts.push(own);
            digest = digest.and(own);
            if *op != SetOperator::Union {
                // The other side gives no value. Both sides' columns decide which rows stay.
                let ours = union_slots.iter().flat_map(|slot| &slot.inputs).map(|input| input.node);
                let compared: Vec<_> =
                    ours.chain(columns(&branch.slots).map(|column| column.node)).collect();
                self.charge_work(compared.len());
                rows.extend(
                    compared
                        .into_iter()
                        .map(|node| Input::new(node, Derivation::of(Transform::Filter))),
                );
                digest = branch.slots.iter().fold(digest, |digest, slot| digest.and(slot.digest()));
            } else {
                use SetQuantifier::{AllByName, ByName, DistinctByName};
                self.add_union_branch(
                    &mut union_slots,
                    &branch,
                    matches!(quantifier, ByName | AllByName | DistinctByName),
                );
            }
        }
        let slots = union_slots.into_iter().map(|UnionSlot { first, inputs, infos: info }| {
            let alone = inputs.len() == 1;
            let node = self.graph.merge(inputs);
            match first {
                Slot::Column(column) => {
                    let branches = info;
                    let info = ValueInfo::one_of(&branches, "union", self.dialect);
                    let label = Label::new(PartKind::Union, "union", &"");
                    self.combine_parts(info.digest, label, branches.iter().map(|one| one.digest));
                    Column { node, info, ..Column::clone(&column) }.into()
                }
                Slot::Open(open) => OpenColumns {
                    node,
                    is_outer_joined: open.is_outer_joined && alone,
                    ..OpenColumns::clone(&open)
                }
                .into(),
            }
        });
        let slots = slots.collect();
        self.combine_parts(digest, Label::new(PartKind::Rows, "union", &""), parts);
        Relation { slots, rows: RowDeps { node: self.graph.merge(rows), digest } }
    }

    fn add_union_branch(
        &mut self,
        union_slots: &mut Vec<UnionSlot>,
        branch: &Relation,
        by_name: bool,
    ) {
        self.charge_work(union_slots.len());
        let wanted: Vec<_> = union_slots.iter().map(|slot| slot.first.clone()).collect();
        let mut theirs = open_columns(&branch.slots).filter(|open| !open.may_be_empty);
        let layout = |slots: &[Slot]| -> Vec<_> {
            let shape = |slot: &Slot| slot.open().map(|open| (open.id(), open.except.clone()));
            slots.iter().map(shape).collect()
        };
        // By name, a branch of unknown shape may well lack the column.
        let is_sure =
            if branch.is_open() { layout(&wanted) == layout(&branch.slots) } else { by_name };
        let class = if is_sure { Class::Verified } else { Class::Inferred };
        let matched = if by_name {
            (wanted.iter().map(|slot| slot.column().map(|column| &column.name)))
                .map(|name| {
                    let is_listed = columns(&branch.slots).any(|column| Some(&column.name) == name);
                    self.match_by_name(
                        &branch.slots,
                        name?,
                        if is_listed { Class::Verified } else { class },
                        self.start,
                    )
                })
                .collect()
        } else {
            self.align_by_position(&wanted, &branch.slots, class, "a branch of this union")
        };
        for (slot, column) in union_slots.iter_mut().zip(&matched) {
            match column {
                Some(column) => {
                    let first =
                        slot.infos.first().filter(|_| !by_name).cloned().unwrap_or_default();
                    let node = self.conform_struct(&first, column.node, &column.info);
                    slot.add(&Column { node, ..Column::clone(column) })
                }
                None => slot.infos.push(ValueInfo::default().nullable(by_name.then_some(true))),
            }
        }
        let own_open = open_columns(&wanted).find(|open| !open.may_be_empty).cloned();
        if own_open.is_none() && !by_name {
            return;
        }
        // Unmatched columns go into the open slot, or into a new column for a union by name.
        let is_matched = |column: &Column| {
            matched.iter().flatten().any(|taken| taken.node == column.node)
                || columns(&wanted).any(|ours| ours.name.eq_ignore_case(&column.name))
        };
        for column in columns(&branch.slots).filter(|column| !is_matched(column)) {
            let node = self.merge(
                [column.node],
                Derivation::COPY.at_most(if by_name { Class::Verified } else { class }),
            );
            let theirs = Column {
                node,
                origin: None,
                has_position: own_open.is_none(),
                ..Column::clone(column)
            };
            let ours =
                own_open.as_ref().map(|open| self.column_from_open(open, &column.name, class));
            let mut slot = UnionSlot::new(theirs.into());
            slot.add(&ours.unwrap_or_else(|| {
                Column::new(column.name.clone(), NodeId::CONSTANT, ValueInfo::default())
            }));
            union_slots.push(slot);
        }
        let class = if theirs.clone().count() > 1 { Class::Unknown } else { class };
        match union_slots
            .iter_mut()
            .find(|slot| slot.first.open().is_some_and(|open| !open.may_be_empty))
        {
            Some(slot) => slot
                .inputs
                .extend(theirs.map(|open| Input::new(open.node, Derivation::COPY.at_most(class)))),
            None => union_slots
                .extend(theirs.next().map(|open| UnionSlot::new(Slot::Open(open.clone())))),
        }
    }

    fn match_by_name(
        &mut self,
        slots: &[Slot],
        name: &Name,
        class: Class,
        at: u32,
    ) -> Option<Rc<Column>> {
        let column = match self.find_in_slots(slots, name) {
            Binding::Missing => return None,
            Binding::Open(open, sure) => {
                return Some(self.column_from_open(&open, name, sure.min(class)).into());
            }
            found => self.column_for_binding(found, name, at, slots),
        };
        let node = self.merge([column.node], Derivation::COPY.at_most(class));
        Some(Column { node, ..Column::clone(&column) }.into())
    }

    /// For each wanted slot, the given column in its position. Positions are counted from both
    /// ends as far as they are known. In between, names are all there is to go by.
    pub fn align_by_position(
        &mut self,
        wanted: &[Slot],
        given: &[Slot],
        guess: Class,
        what: &str,
    ) -> Vec<Option<Rc<Column>>> {
        let is_firm = |slot: &&Slot| !slot.open().is_some_and(|open| open.may_be_empty);
        let all_given = given;
        let given: Vec<_> = given.iter().filter(is_firm).cloned().collect();
        let places: Vec<_> = (0..wanted.len()).filter(|&index| is_firm(&&wanted[index])).collect();
        let is_placed = |slot: &Slot| slot.column().is_some_and(|column| column.has_position);
        let sure = |&(&index, slot): &(&usize, &Slot)| is_placed(&wanted[index]) && is_placed(slot);
        let mut matched = vec![None; wanted.len()];
        let front = places.iter().zip(&given).take_while(sure).count();
        let open_places = &places[front..];
        let open_given = &given[front..];
        let open = open_columns(open_given)
            .chain(open_places.iter().filter_map(|&i| wanted[i].open()))
            .next();
        let back = open.map_or(0, |_| {
            open_places.iter().rev().zip(open_given.iter().rev()).take_while(sure).count()
        });
        let from_back = places.iter().rev().zip(given.iter().rev()).take(back);
        for (&index, slot) in places.iter().zip(&given).take(front).chain(from_back) {
            matched[index] = slot.column().cloned();
        }
        let middle = &open_places[..open_places.len() - back];
        let among = &open_given[..open_given.len() - back];
        let at =
            among.iter().find_map(|slot| slot.column().map_or_else(|| slot.open()?.at, |c| c.at));
        let at = at.or(columns(&given).find_map(|column| column.at)).unwrap_or(self.start);
        let gap_node = match open {
            _ if guess == Class::Verified && open.is_some() => NodeId::CONSTANT,
            Some(open) => self.unknown_shape_gap(open, at, &format!("{what} goes by the order of")),
            None if middle.is_empty() && among.is_empty() => return matched,
            None => {
                let (gap, reads) = self.column_count_gap((wanted, all_given), at, what);
                self.add_gap(gap, reads)
            }
        };
        for &index in middle {
            let Some(name) = wanted[index].column().map(|column| &column.name) else { continue };
            let column = self.match_by_name(among, name, guess, at);
            let column = column.map_or_else(
                || Column::new(name.clone(), NodeId::CONSTANT, ValueInfo::default()),
                Rc::unwrap_or_clone,
            );
            matched[index] = Some(
                Column { node: self.merge([column.node, gap_node], Derivation::COPY), ..column }
                    .into(),
            );
        }
        matched
    }

    /// Gives the first columns new names, as `t (a, b)` does.
    pub fn rename_columns(&mut self, mut relation: Relation, names: &[Name], at: u32) -> Relation {
        let placed = |slot: &&Slot| slot.column().is_some_and(|column| column.has_position);
        let known = relation.slots.iter().take(names.len()).take_while(placed).count();
        for (slot, name) in relation.slots.iter_mut().zip(names).take(known) {
            *slot = slot
                .column()
                .map_or_else(|| slot.clone(), |column| column.renamed(name.clone()).into());
        }
        if known < names.len() {
            let rest = relation.slots.split_off(known);
            let named = |name: &Name| {
                Slot::from(Column::new(name.clone(), NodeId::CONSTANT, ValueInfo::default()))
            };
            let wanted: Vec<_> = names[known..].iter().map(named).collect();
            let known_gaps = self.gaps.len();
            let matched =
                self.align_by_position(&wanted, &rest, Class::Unknown, "a list of column names");
            // A function in FROM may have more columns than we know of.
            for pending in &mut self.gaps[known_gaps..] {
                pending.gap.mark_uncertain();
            }
            let renamed = matched
                .into_iter()
                .zip(&names[known..])
                .filter_map(|(column, name)| Some(column?.renamed(name.clone())));
            relation.slots.extend(
                renamed.map(|column| Slot::from(Column { origin: None, at: Some(at), ..column })),
            );
            // The list may be shorter than the query.
            relation.slots.extend(open_columns(&rest).cloned().map(Slot::Open));
        }
        relation
    }

    pub fn bind_values(&mut self, values: &'a Values, outer: OuterScope<'_, 'a>) -> Relation {
        let width = values.rows.iter().map(|row| row.content.len()).max().unwrap_or(0);
        let literals = std::mem::replace(&mut self.literals, Literals::Hidden);
        let scope = Scope::empty(outer);
        let slots = (0..width).map(|index| {
            let cells = values.rows.iter().filter_map(|row| row.content.get(index));
            let (nodes, info): (Vec<_>, Vec<_>) =
                cells.map(|cell| self.bind_step(cell, &scope, Derivation::COPY)).unzip();
            let pattern = self.dialect.values_column.as_deref().unwrap_or("column{}");
            let name = Name::new(pattern.replace("{}", &(index + 1).to_string()));
            let cells = info.iter().map(|cell| cell.digest);
            let whole = ValueInfo::one_of(&info, "values", self.dialect);
            self.combine_parts(
                whole.digest,
                Label::new(PartKind::List, "values", &"VALUES (…)"),
                cells,
            );
            Column::new(name, self.merge(nodes, Derivation::COPY), whole).into()
        });
        let slots = slots.collect();
        self.literals = literals;
        Relation::of(slots)
    }

    /// The row dependencies of a clause that has key columns and no expression, such as USING.
    pub fn implicit_clause(
        &mut self,
        clause: &'static str,
        keys: &[(&Column, Option<u32>)],
        transform: Transform,
    ) -> RowDeps {
        let input = |(column, at): &(&Column, Option<u32>)| Input {
            at: *at,
            ..Input::new(column.node, Derivation::of(transform))
        };
        let digest =
            keys.iter().fold(Digest::of(clause), |digest, (key, _)| digest.and(key.info.digest));
        let label = Label::new(PartKind::List, clause, &clause);
        self.combine_parts(digest, label, keys.iter().map(|(key, _)| key.info.digest));
        RowDeps {
            node: self.graph.add_step(StepLabel::Clause(clause), keys.iter().map(input).collect()),
            digest,
        }
    }
}
