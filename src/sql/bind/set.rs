//! Set operations, VALUES, and whatever else matches columns by their position.

use std::rc::Rc;

use sqlparser::ast::{SetExpr, SetOperator, SetQuantifier, Values};

use super::Binder;
use super::graph::{Input, Label, NodeId, Way};
use super::relation::{Column, Open, Outer, Relation, Rows, Scope, Slot, columns, opens};
use super::resolve::Binding;
use super::traits::{Digest, Traits};
use crate::catalog::Name;
use crate::ledger::{Class, GapCode, Transform};
use crate::sql::excerpt::Literals;

pub type Branch<'a> = (&'a SetOperator, &'a SetQuantifier, &'a SetExpr);

/// The first branch of a chain and the others, found without recursion: chains run to thousands.
pub fn branches(mut body: &SetExpr) -> (&SetExpr, Vec<Branch<'_>>) {
    let mut rest = Vec::new();
    while let SetExpr::SetOperation { left, op, set_quantifier, right } = body {
        rest.push((op, set_quantifier, &**right));
        body = left;
    }
    rest.reverse();
    (body, rest)
}

/// One output slot of a union, with its inputs from every branch so far.
struct Gathered {
    first: Slot,
    inputs: Vec<Input>,
    traits: Vec<Traits>,
}

impl Gathered {
    fn new(first: Slot) -> Self {
        let info = first.column().map(|column| column.traits.clone()).into_iter().collect();
        Self { inputs: vec![Input::new(first.node(), Way::COPY)], first, traits: info }
    }

    fn add(&mut self, column: &Column) {
        self.inputs.push(Input::new(column.node, Way::COPY));
        self.traits.push(column.traits.clone());
    }
}

impl<'a> Binder<'a> {
    pub fn set_operation(
        &mut self,
        first: Relation,
        rest: &[Branch<'a>],
        outer: Outer<'_, 'a>,
    ) -> Relation {
        let others: Vec<_> = rest
            .iter()
            .map(|&(op, quantifier, branch)| (op, quantifier, self.body(branch, outer)))
            .collect();
        self.combined(first, others)
    }

    pub fn combined(
        &mut self,
        first: Relation,
        others: Vec<(&SetOperator, &SetQuantifier, Relation)>,
    ) -> Relation {
        let mut union_slots: Vec<_> = first.slots.into_iter().map(Gathered::new).collect();
        let mut rows = vec![Input::new(first.rows.node, Way::COPY)];
        let mut digest = first.rows.digest;
        for (op, quantifier, branch) in others {
            rows.push(Input::new(branch.rows.node, Way::COPY));
            digest = digest.text(&format!("{op} {quantifier}")).and(branch.rows.digest);
            if *op != SetOperator::Union {
                // The other side gives no value. Both sides' columns decide which rows stay.
                let ours = union_slots.iter().flat_map(|slot| &slot.inputs).map(|input| input.node);
                let compared: Vec<_> =
                    ours.chain(columns(&branch.slots).map(|column| column.node)).collect();
                self.spend(compared.len());
                rows.extend(
                    compared.into_iter().map(|node| Input::new(node, Way::of(Transform::Filter))),
                );
                digest = branch.slots.iter().fold(digest, |digest, slot| digest.and(slot.digest()));
            } else {
                use SetQuantifier::{AllByName, ByName, DistinctByName};
                self.pour(
                    &mut union_slots,
                    &branch,
                    matches!(quantifier, ByName | AllByName | DistinctByName),
                );
            }
        }
        let slots = union_slots.into_iter().map(|Gathered { first, inputs, traits: info }| {
            let alone = inputs.len() == 1;
            let node = self.graph.merge(inputs);
            match first {
                Slot::Column(column) => {
                    let info = Traits::either(&info, "union", self.dialect);
                    Column { node, traits: info, ..Column::clone(&column) }.into()
                }
                Slot::Open(open) => {
                    Open { node, outer: open.outer && alone, ..Open::clone(&open) }.into()
                }
            }
        });
        Relation { slots: slots.collect(), rows: Rows { node: self.graph.merge(rows), digest } }
    }

    fn pour(&mut self, union_slots: &mut Vec<Gathered>, branch: &Relation, by_name: bool) {
        self.spend(union_slots.len());
        let wanted: Vec<_> = union_slots.iter().map(|slot| slot.first.clone()).collect();
        let mut theirs = opens(&branch.slots).filter(|open| !open.weak);
        let layout = |slots: &[Slot]| -> Vec<_> {
            let shape = |slot: &Slot| slot.open().map(|open| (open.shape(), open.except.clone()));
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
                    self.by_name(
                        &branch.slots,
                        name?,
                        if is_listed { Class::Verified } else { class },
                        self.start,
                    )
                })
                .collect()
        } else {
            self.align(&wanted, &branch.slots, class, "a branch of this union")
        };
        for (slot, column) in union_slots.iter_mut().zip(&matched) {
            match column {
                Some(column) => slot.add(column),
                None => slot.traits.push(Traits::default().nullable(by_name.then_some(true))),
            }
        }
        let own_open = opens(&wanted).find(|open| !open.weak).cloned();
        if own_open.is_none() && !by_name {
            return;
        }
        // Unmatched columns go into the open slot, or into a new column for a union by name.
        let is_matched = |column: &Column| {
            matched.iter().flatten().any(|taken| taken.node == column.node)
                || columns(&wanted).any(|ours| ours.name.resembles(&column.name))
        };
        for column in columns(&branch.slots).filter(|column| !is_matched(column)) {
            let node = self.merge(
                [column.node],
                Way::COPY.at_most(if by_name { Class::Verified } else { class }),
            );
            let theirs =
                Column { node, origin: None, placed: own_open.is_none(), ..Column::clone(column) };
            let ours = own_open.as_ref().map(|open| self.through(open, &column.name, class));
            let mut slot = Gathered::new(theirs.into());
            slot.add(&ours.unwrap_or_else(|| {
                Column::new(column.name.clone(), NodeId::NOTHING, Traits::default())
            }));
            union_slots.push(slot);
        }
        let class = if theirs.clone().count() > 1 { Class::Unknown } else { class };
        match union_slots.iter_mut().find(|slot| slot.first.open().is_some_and(|open| !open.weak)) {
            Some(slot) => slot
                .inputs
                .extend(theirs.map(|open| Input::new(open.node, Way::COPY.at_most(class)))),
            None => union_slots
                .extend(theirs.next().map(|open| Gathered::new(Slot::Open(open.clone())))),
        }
    }

    fn by_name(
        &mut self,
        slots: &[Slot],
        name: &Name,
        class: Class,
        at: u32,
    ) -> Option<Rc<Column>> {
        let column = match self.among(slots, name) {
            Binding::Missing => return None,
            Binding::Through(open, sure) => {
                return Some(self.through(&open, name, sure.min(class)).into());
            }
            found => self.take(found, name, at, slots),
        };
        let node = self.merge([column.node], Way::COPY.at_most(class));
        Some(Column { node, ..Column::clone(&column) }.into())
    }

    /// For each wanted slot, the given column in its position. Positions are counted from both
    /// ends as far as they are known. In between, names are all there is to go by.
    pub fn align(
        &mut self,
        wanted: &[Slot],
        given: &[Slot],
        guess: Class,
        what: &str,
    ) -> Vec<Option<Rc<Column>>> {
        let is_firm = |slot: &&Slot| !slot.open().is_some_and(|open| open.weak);
        let given: Vec<_> = given.iter().filter(is_firm).cloned().collect();
        let places: Vec<_> = (0..wanted.len()).filter(|&index| is_firm(&&wanted[index])).collect();
        let is_placed = |slot: &Slot| slot.column().is_some_and(|column| column.placed);
        let sure = |&(&index, slot): &(&usize, &Slot)| is_placed(&wanted[index]) && is_placed(slot);
        let mut matched = vec![None; wanted.len()];
        let front = places.iter().zip(&given).take_while(sure).count();
        let open_places = &places[front..];
        let open_given = &given[front..];
        let open =
            opens(open_given).chain(open_places.iter().filter_map(|&i| wanted[i].open())).next();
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
            _ if guess == Class::Verified && open.is_some() => NodeId::NOTHING,
            Some(open) => self.unknown_shape(open, at, &format!("{what} goes by the order of")),
            None if middle.is_empty() && among.is_empty() => return matched,
            None => {
                let message =
                    format!("{what} has {} columns where {} are due", given.len(), places.len());
                let next = "correct the query, or bring the table's definition up to date";
                self.doubt(self.gap(GapCode::Unresolved, at, message, next), [])
            }
        };
        for &index in middle {
            let Some(name) = wanted[index].column().map(|column| &column.name) else { continue };
            let column = self.by_name(among, name, guess, at);
            let column = column.map_or_else(
                || Column::new(name.clone(), NodeId::NOTHING, Traits::default()),
                Rc::unwrap_or_clone,
            );
            matched[index] = Some(
                Column { node: self.merge([column.node, gap_node], Way::COPY), ..column }.into(),
            );
        }
        matched
    }

    /// Gives the first columns new names, as `t (a, b)` does.
    pub fn rename(&mut self, mut relation: Relation, names: &[Name], at: u32) -> Relation {
        let placed = |slot: &&Slot| slot.column().is_some_and(|column| column.placed);
        let known = relation.slots.iter().take(names.len()).take_while(placed).count();
        for (slot, name) in relation.slots.iter_mut().zip(names).take(known) {
            *slot = slot
                .column()
                .map_or_else(|| slot.clone(), |column| column.renamed(name.clone()).into());
        }
        if known < names.len() {
            let rest = relation.slots.split_off(known);
            let named = |name: &Name| {
                Slot::from(Column::new(name.clone(), NodeId::NOTHING, Traits::default()))
            };
            let wanted: Vec<_> = names[known..].iter().map(named).collect();
            let matched = self.align(&wanted, &rest, Class::Unknown, "a list of column names");
            let renamed = matched
                .into_iter()
                .zip(&names[known..])
                .filter_map(|(column, name)| Some(column?.renamed(name.clone())));
            relation.slots.extend(
                renamed.map(|column| Slot::from(Column { origin: None, at: Some(at), ..column })),
            );
            // The list may be shorter than the query.
            relation.slots.extend(opens(&rest).cloned().map(Slot::Open));
        }
        relation
    }

    pub fn values(&mut self, values: &'a Values, outer: Outer<'_, 'a>) -> Relation {
        let width = values.rows.iter().map(|row| row.content.len()).max().unwrap_or(0);
        let literals = std::mem::replace(&mut self.literals, Literals::Hidden);
        let scope = Scope::empty(outer);
        let slots = (0..width).map(|index| {
            let cells = values.rows.iter().filter_map(|row| row.content.get(index));
            let (nodes, info): (Vec<_>, Vec<_>) =
                cells.map(|cell| self.step(cell, &scope, Way::COPY)).unzip();
            let pattern = self.dialect.values_column.as_deref().unwrap_or("column{}");
            let name = Name::new(pattern.replace("{}", &(index + 1).to_string()));
            Column::new(
                name,
                self.merge(nodes, Way::COPY),
                Traits::either(&info, "values", self.dialect),
            )
            .into()
        });
        let slots = slots.collect();
        self.literals = literals;
        Relation::of(slots)
    }

    /// The row dependencies of a clause that has key columns and no expression, such as USING.
    pub fn clause(
        &mut self,
        clause: &'static str,
        keys: &[(&Column, Option<u32>)],
        transform: Transform,
    ) -> Rows {
        let input = |(column, at): &(&Column, Option<u32>)| Input {
            at: *at,
            ..Input::new(column.node, Way::of(transform))
        };
        let digest =
            keys.iter().fold(Digest::of(clause), |digest, (key, _)| digest.and(key.traits.digest));
        Rows {
            node: self.graph.labelled(Label::Clause(clause), keys.iter().map(input).collect()),
            digest,
        }
    }
}
