//! Positions in lists. A list is a row of slots, and a slot that is not sure stands for any number of elements.

use std::ops::Range;
use std::rc::Rc;

use super::Interpreter;
use super::arguments::Arguments;
use super::heap::{CellKey, ObjectRef};
use super::value::{Atom, Value};
use crate::ledger::Class;

/// A value, and whether it is there exactly once.
pub type Slot = (Value, bool);

/// A loop that takes from a longer list may take any of its elements in any round.
const MAX_TAKEN_IN_TURN: usize = 4;
/// The length up to which a repeated list keeps its positions.
const MAX_REPEATED: usize = 12;

/// A slot for each position, even an empty one.
pub fn placed_slots(list: &ObjectRef) -> Vec<Slot> {
    let cells = list.peek();
    let mut all = Vec::with_capacity(cells.length() as usize + 1);
    for index in 0..cells.length() {
        let cell = cells.get(CellKey::Index(index));
        all.push(cell.map_or((Value::Nothing, false), |cell| (cell.if_set(), cell.is_set())));
    }
    all
}

pub fn slots(list: &ObjectRef) -> Vec<Slot> {
    let mut all = placed_slots(list);
    all.push((list.held(CellKey::Any), false));
    all.retain(|(value, _)| !value.is_nothing());
    all
}

pub fn is_exact(slots: &[Slot]) -> bool {
    slots.iter().all(|(_, is_sure)| *is_sure)
}

/// The slots that may lie on either side of the cut that is `count` elements from one end.
fn cut(slots: &[Slot], count: usize, is_from_end: bool) -> Range<usize> {
    let mut sure: Vec<_> = slots.iter().map(|(_, is_sure)| *is_sure).collect();
    if is_from_end {
        sure.reverse();
    }
    let start = sure.iter().take(count).take_while(|&&is_sure| is_sure).count();
    let mut ends = (1..=sure.len()).filter(|&end| sure[end - 1]);
    let end = count.checked_sub(1).map_or(0, |last| ends.nth(last).unwrap_or(sure.len()));
    if is_from_end { sure.len() - end..sure.len() - start } else { start..end }
}

fn cut_at(slots: &[Slot], position: i64) -> Range<usize> {
    cut(slots, position.unsigned_abs() as usize, position < 0)
}

/// The slots that may hold the element at a position. `None` is any position.
fn reach(slots: &[Slot], position: Option<i64>) -> Range<usize> {
    let Some(position) = position else { return 0..slots.len() };
    let count = position.unsigned_abs() as usize;
    let next =
        if position < 0 { cut(slots, count - 1, true) } else { cut(slots, count + 1, false) };
    cut_at(slots, position).start..next.end
}

/// Whether the value holds more than one field, so that choosing it for one of them is a guess.
pub fn has_several_sources(value: &Value) -> bool {
    let mut paths = value.tracked().map(|tracked| tracked.access_path);
    let texts = value.atoms().iter().filter(|atom| matches!(atom, Atom::Concat(_))).count();
    match paths.next() {
        Some(first) => texts > 0 || paths.any(|other| other != first),
        None => texts > 1,
    }
}

pub fn constant_position(value: &Value) -> Option<i64> {
    if let Value::One(Atom::Int(position)) = value { Some(*position) } else { None }
}

fn loosen(slots: &mut [Slot]) {
    for slot in slots {
        slot.1 = false;
    }
}

impl Interpreter {
    pub fn is_list(&self, object: &ObjectRef) -> bool {
        object.class.is_subclass_of(&self.libraries.list)
    }

    /// Caps a value at `inferred`. Objects stay the same ones, so that a change to them is not lost.
    pub fn guessed(&mut self, value: &Value) -> Value {
        let is_object = |atom: &Atom| matches!(atom, Atom::Object(_));
        let plain = self.capped_copy(&value.filter(|atom| !is_object(atom)), Class::Inferred);
        plain.union(value.filter(is_object))
    }

    /// One of the values that `*` has spread over an unknown number of positions. A row may be spread by its columns.
    pub fn one_of_spread(&mut self, all: &Value) -> Value {
        let is_row = all.tracked().any(|tracked| self.access_paths.depth(tracked.access_path) == 0);
        if !self.is_in_model() && (is_row || has_several_sources(all)) {
            self.guessed(all)
        } else {
            all.clone()
        }
    }

    /// The elements of several lists of data that have one length, by position.
    pub fn aligned_slots(&self, lists: &Value) -> Option<Vec<Slot>> {
        let Value::Many(atoms) = lists else { return None };
        let mut all: Vec<Slot> = Vec::new();
        for atom in atoms.iter() {
            let Atom::Object(list) = atom else { return None };
            let is_plain = [&self.libraries.list, &self.libraries.tuple]
                .iter()
                .any(|class| Rc::ptr_eq(class, &list.class));
            let own =
                is_plain.then(|| slots(list)).filter(|own| !own.is_empty() && is_exact(own))?;
            if own.iter().any(|(value, _)| value.tracked().next().is_none()) {
                return None;
            } else if all.is_empty() {
                all = own;
            } else if all.len() == own.len() {
                for (slot, (value, _)) in all.iter_mut().zip(&own) {
                    slot.0.join(value);
                }
            } else {
                return None;
            }
        }
        Some(all)
    }

    /// Gives the next `count` parameters their columns of a query's row that `*` has spread.
    pub fn spread_row(&mut self, arguments: &mut Arguments, count: usize) {
        if arguments.is_row_spread {
            let row = std::mem::take(&mut arguments.extra_positional);
            for position in 0..count.saturating_sub(arguments.positional.len()) {
                arguments.positional.push(self.index(&row, &Atom::Int(position as i64).into()));
            }
        }
    }

    pub fn set_slots(&mut self, list: &ObjectRef, slots: Vec<Slot>) {
        let length = (list.length() as usize).max(slots.len());
        let cells = slots.into_iter().map(|(value, is_sure)| match is_sure {
            true => value,
            false => value.union(Value::UNSET),
        });
        let cells = cells.chain(std::iter::repeat(Value::UNSET)).take(length);
        let keyed = (0..).map(CellKey::Index).zip(cells).chain([(CellKey::Any, Value::UNSET)]);
        for (key, cell) in keyed {
            if !list.cell(key).same_as(&cell) || cell.tracked().next().is_some() {
                self.store(list, key, cell, true);
            }
        }
        self.spend_fuel(length / 4);
    }

    pub fn list_of_slots(&mut self, like: Option<&ObjectRef>, slots: Vec<Slot>) -> Value {
        let class = like.map_or(&self.libraries.list, |list| &list.class).clone();
        let list = self.new_object(class);
        self.set_slots(&list, slots);
        list.into()
    }

    /// The element at a position, which is `inferred` if it may be one of several.
    pub fn element_at(&mut self, slots: &[Slot], position: Option<i64>) -> Value {
        let found = &slots[reach(slots, position)];
        let all: Value = found.iter().map(|(value, _)| value.clone()).collect();
        let is_mixed = position != Some(0) && found.iter().any(|(value, _)| !value.same_as(&all));
        let is_one = matches!(found, [(_, true)]);
        if !is_one && (is_mixed || has_several_sources(&all)) { self.guessed(&all) } else { all }
    }

    pub fn set_element(&mut self, list: &ObjectRef, position: Option<i64>, value: &Value) {
        let mut all = slots(list);
        let range = reach(&all, position);
        match &mut all[range] {
            [] => return self.store(list, CellKey::Any, value.clone(), false),
            [(only, true)] => *only = value.clone(),
            [(only, false)] => only.join(value),
            several => {
                let value = self.guessed(value);
                for (held, _) in several {
                    held.join(&value);
                }
            }
        }
        self.set_slots(list, all);
    }

    pub fn take_element(&mut self, list: &ObjectRef, position: Option<i64>) -> Value {
        self.note_read(list);
        let mut all = slots(list);
        let is_in_turn = self.control.unbounded_loops == 0 || all.len() <= MAX_TAKEN_IN_TURN;
        let position = position.filter(|_| is_in_turn);
        let taken = self.element_at(&all, position);
        let range = reach(&all, position);
        if matches!(all[range.clone()], [(_, true)]) {
            all.remove(range.start);
        } else {
            loosen(&mut all[range]);
        }
        self.set_slots(list, all);
        taken
    }

    /// Removes the first element that equals `value`.
    pub fn remove_element(&mut self, list: &ObjectRef, value: &Value) {
        let mut all = slots(list);
        let is_same =
            |held: &Value| value.atoms().len() == 1 && !value.has_unknown() && held.same_as(value);
        match all.iter().position(|(held, _)| is_same(held)) {
            Some(index) if all[index].1 || value.string().is_some() => _ = all.remove(index),
            _ => {
                for (held, is_sure) in &mut all {
                    *is_sure &= self.equal(held, value) == Some(false);
                }
            }
        }
        self.set_slots(list, all);
    }

    /// Replaces the elements between two cuts. A bound that is `None` is not known.
    pub fn splice(&mut self, list: &ObjectRef, bounds: [Option<i64>; 2], new: Vec<Slot>) {
        let mut all = slots(list);
        match bounds.map(|bound| bound.map(|bound| bound_cut(&all, bound))) {
            [Some(start), Some(end)] if start.is_empty() && end.is_empty() => {
                all.splice(start.start..end.start.max(start.start), new);
            }
            _ => {
                all.extend(new);
                loosen(&mut all);
            }
        }
        self.set_slots(list, all);
    }

    pub fn slice_list(&mut self, list: &ObjectRef, start: Option<i64>, end: Option<i64>) -> Value {
        let mut all = slots(list);
        let first = bound_cut(&all, start.unwrap_or(0));
        let last = bound_cut(&all, end.unwrap_or(i64::MAX));
        for doubtful in [first.clone(), last.clone()] {
            let doubtful = &mut all[doubtful];
            let is_mixed = doubtful.iter().any(|(value, _)| !value.same_as(&doubtful[0].0));
            for slot in doubtful {
                *slot = (if is_mixed { self.guessed(&slot.0) } else { slot.0.clone() }, false);
            }
        }
        let part = all[first.start..last.end.max(first.start)].to_vec();
        self.list_of_slots(Some(list), part)
    }

    /// `list[start:end:step]`, for any bounds: `None` is one that is not known, and `Some(None)` one that is left out.
    pub fn stepped_slice(&mut self, list: &ObjectRef, bounds: [Option<Option<i64>>; 3]) -> Value {
        let mut all = slots(list);
        let length = all.len() as i64;
        match bounds {
            [Some(None), Some(None), Some(Some(-1))] => all.reverse(),
            [Some(start), Some(end), Some(Some(step))] if step != 0 && is_exact(&all) => {
                let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
                let place = |at: i64| (if at < 0 { at + length } else { at }).clamp(low, high);
                let (first, last) = if step > 0 { (low, high) } else { (high, low) };
                let (start, end) = (start.map_or(first, place), end.map_or(last, place));
                let places = std::iter::successors(Some(start), |at| at.checked_add(step));
                let inside = places.take_while(|&at| if step > 0 { at < end } else { at > end });
                all = inside.map(|at| all[at as usize].clone()).collect();
            }
            _ => {
                let is_mixed = all.iter().any(|(value, _)| !value.same_as(&all[0].0));
                for slot in &mut all {
                    *slot = (if is_mixed { self.guessed(&slot.0) } else { slot.0.clone() }, false);
                }
            }
        }
        self.list_of_slots(Some(list), all)
    }

    /// `list * times`.
    pub fn repeat_list(&mut self, list: &ObjectRef, times: Option<i64>) -> Value {
        let mut all = slots(list);
        let length = times.map(|times| all.len().saturating_mul(times.max(0) as usize));
        match length.filter(|&length| length <= MAX_REPEATED) {
            Some(length) => all = all.iter().cycle().take(length).cloned().collect(),
            None => loosen(&mut all),
        }
        self.list_of_slots(Some(list), all)
    }
}

/// Like `cut_at`, but the largest number is the end of any list.
fn bound_cut(slots: &[Slot], bound: i64) -> Range<usize> {
    if bound == i64::MAX { slots.len()..slots.len() } else { cut_at(slots, bound) }
}
