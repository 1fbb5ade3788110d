//! Primitives that move the elements of lists, and that run generators.

use super::Primitive;
use super::data::or_null;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::heap::{CellKey, ObjectRef};
use crate::flow::interpreter::lists::{Slot, constant_position};
use crate::flow::interpreter::value::{Atom, Value};

pub const ALL: &[Primitive] = &[
    Primitive("take_at", |it, a| {
        let position = constant_position(&a.at(1));
        change_each_list(it, &a, |it, list| it.take_element(list, position))
    }),
    Primitive("remove_equal", |it, a| {
        change_each_list(it, &a, |it, list| {
            it.remove_element(list, &a.at(1));
            Value::NULL
        })
    }),
    Primitive("splice", |it, a| {
        let bound = |index, missing| match a.at(index) {
            Value::One(Atom::Null) => Some(missing),
            other => constant_position(&other),
        };
        let new = it.elements(&a.at(3));
        change_each_list(it, &a, |it, list| {
            it.splice(list, [bound(1, 0), bound(2, i64::MAX)], new.clone());
            Value::NULL
        })
    }),
    Primitive("in_any_order", |it, a| {
        let all = it.elements(&a.at(0));
        it.list_of_slots(None, all.into_iter().map(|(value, _)| (value, false)).collect())
    }),
    Primitive("sorted_by_name", |it, a| {
        let mut all = it.elements(&a.at(0));
        if all.iter().any(|slot| name_of(slot).is_none()) {
            return Value::NULL;
        }
        all.sort_by_key(name_of);
        it.list_of_slots(None, all)
    }),
    Primitive("iterated_keys", |it, a| {
        let mut all = Vec::new();
        let is_one = a.at(0).objects().count() == 1;
        for map in a.at(0).objects() {
            it.note_read(map);
            for (key, _, is_sure) in it.map_entries(map) {
                // A record of unknown shape that was changed may as well be a list.
                let is_each = matches!(key, Value::One(Atom::EachKey));
                let key = if is_each { map.held(CellKey::Base) } else { key };
                all.push((key, is_sure && is_one));
            }
        }
        // Other code may have filled it.
        if all.is_empty() && a.at(0).objects().any(|map| map.is_global) && !it.heap.is_global {
            all.push((Value::UNKNOWN, false));
        }
        it.list_of_slots(None, all)
    }),
    Primitive("call_yielding_to", |it, mut a| {
        let (consumer, function) = (a.at(0), a.at(1));
        a.positional.drain(..a.positional.len().min(2));
        or_null(it.call_yielding_to(consumer, &function, a))
    }),
];

/// The constant string that an element is, or that it starts with.
fn name_of((value, _): &Slot) -> Option<&'static str> {
    let first = match value {
        Value::One(Atom::Object(pair)) => pair.cell(CellKey::Index(0)),
        other => other.clone(),
    };
    if let Value::One(Atom::Str(text, _)) = first { Some(text.text()) } else { None }
}

fn change_each_list(
    it: &mut Interpreter,
    arguments: &Arguments,
    change: impl Fn(&mut Interpreter, &ObjectRef) -> Value,
) -> Value {
    let lists: Vec<_> = arguments.at(0).objects().filter(|one| it.is_list(one)).cloned().collect();
    or_null(it.fork(lists.len(), |it, index| Ok(change(it, &lists[index]))).unwrap_or_default())
}
