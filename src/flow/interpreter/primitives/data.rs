//! Primitives for values, lists and maps.

use std::rc::Rc;

use super::Primitive;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::bind::error_payloads;
use crate::flow::interpreter::collections::shadowed_names;
use crate::flow::interpreter::copier::Copier;
use crate::flow::interpreter::heap::{CellKey, ObjectRef};
use crate::flow::interpreter::lists::has_several_sources;
use crate::flow::interpreter::serialize::SerdeContext;
use crate::flow::interpreter::tracked::{TrackedValue, map_tracked};
use crate::flow::interpreter::value::{Atom, Value};

pub const ALL: &[Primitive] = &[
    Primitive("either", |_, a| a.all()),
    Primitive("unknown", |_, a| Atom::Unknown(a.at(0).string()).into()),
    Primitive("unset_marker", |_, _| Atom::Unset.into()),
    Primitive("possible_values", |it, a| {
        it.new_list(a.at(0).atoms().iter().cloned().map(Value::from))
    }),
    Primitive("without_null_or_err", |_, a| or_null(a.at(0).without_null_or_err())),
    Primitive("has_value", |_, a| (!a.at(0).without_null_or_err().if_set().is_nothing()).into()),
    Primitive("known", |_, a| {
        or_null(
            a.at(0)
                .filter(|atom| !matches!(atom, Atom::Unknown(_) | Atom::Tracked(_) | Atom::Null)),
        )
    }),
    Primitive("traces", |_, a| or_null(a.at(0).filter(|atom| matches!(atom, Atom::Tracked(_))))),
    Primitive("contains_tracked", |it, a| it.contains_tracked(&a.all()).into()),
    Primitive("make_err", |_, a| Atom::Err(Rc::new(a.at(0))).into()),
    Primitive("error_payloads", |_, a| or_null(error_payloads(&a.at(0)))),
    Primitive("many", |it, a| it.new_list_of(a.all().if_set())),
    Primitive("element", |it, a| {
        or_null(it.elements(&a.at(0)).into_iter().map(|(one, _)| one).collect())
    }),
    Primitive("size", |it, a| {
        let all = it.elements(&a.at(0));
        if all.iter().all(|(_, is_sure)| *is_sure) {
            Atom::Int(all.len() as i64).into()
        } else {
            Value::UNKNOWN
        }
    }),
    Primitive("copy_to_list", |it, a| {
        let class = it.classes_of(&a.at(1)).pop().unwrap_or(it.libraries.list.clone());
        let list = it.new_object(class);
        it.extend_list(&list, &a.at(0));
        list.into()
    }),
    Primitive("zipped", zipped),
    Primitive("enumerated", |it, a| {
        let all = it.elements(&a.at(0));
        let mut next = if let Value::One(Atom::Int(start)) = a.at(1) { Some(start) } else { None };
        let list = it.new_object(it.libraries.list.clone());
        for (element, is_sure) in all {
            if !is_sure {
                next = None;
            }
            let pair = it.new_tuple([
                next.map_or(Value::UNKNOWN, |number| Atom::Int(number).into()),
                element,
            ]);
            if is_sure {
                it.append(&list, pair)
            } else {
                it.append(&list, pair.union(Value::UNSET))
            }
            next = next.map(|number| number.wrapping_add(1));
        }
        list.into()
    }),
    Primitive("reverse", |it, a| {
        let all = it.elements(&a.at(0));
        it.list_of_slots(None, all.into_iter().rev().collect())
    }),
    Primitive("append", |it, a| mutate_each_object(it, &a, |it, list| it.append(list, a.at(1)))),
    Primitive("extend", |it, a| {
        mutate_each_object(it, &a, |it, list| it.extend_list(list, &a.at(1)))
    }),
    Primitive("update", |it, a| mutate_each_object(it, &a, |it, map| it.merge_into(map, &a.at(1)))),
    Primitive("lookup", |it, a| {
        let (holder, key) = (a.at(0), a.at(1));
        let found = it.index(&holder, &key);
        let is_sure = |map: &ObjectRef| {
            key.string().is_some_and(|name| {
                !map.cell(CellKey::Name(name))
                    .any(|atom| matches!(atom, Atom::Unset | Atom::Deleted))
            })
        };
        if !found.is_nothing()
            && holder.atoms().iter().all(|atom| matches!(atom, Atom::Object(map) if is_sure(map)))
        {
            return found;
        }
        let is_open =
            !it.is_in_model() && holder.objects().any(|map| map.is_global && map.peek().is_empty());
        let default = a.named(crate::flow::sym::sym!("default")).unwrap_or(or_null(a.at(2)));
        let found = found.union(default);
        if is_open { found.union(Value::UNKNOWN) } else { found }
    }),
    Primitive("entry_or_member", |it, a| or_null(it.entry_or_member(&a.at(0), &a.at(1)))),
    Primitive("items", |it, a| {
        list_entries(it, &a.at(0), |it, key, value| it.new_tuple([key, value]))
    }),
    Primitive("keys", |it, a| list_entries(it, &a.at(0), |_, key, _| key)),
    Primitive("values", |it, a| list_entries(it, &a.at(0), |_, _, value| value)),
    Primitive("named_entries", |it, a| {
        let map = it.new_object(it.libraries.dict.clone());
        let is_one = a.at(0).objects().count() == 1;
        for object in a.at(0).objects() {
            let cells = object.peek();
            map.reserve(cells.len());
            for (key, value) in cells.iter() {
                let held = value.if_set();
                if matches!(key, CellKey::Name(name) if !name.is_dunder()) && !held.is_nothing() {
                    let value = if is_one && a.at(1).is_nothing() { value.clone() } else { held };
                    map.put(*key, map.held(*key).union(value));
                }
            }
        }
        map.into()
    }),
    Primitive("unnamed_entries", |_, a| {
        let is_unnamed =
            |(key, _): &(CellKey, Value)| matches!(key, CellKey::Any | CellKey::Constant(_));
        let maps = a.at(0);
        let cells = maps.objects().flat_map(ObjectRef::cells).filter(is_unnamed);
        or_null(cells.map(|(_, value)| value.if_set()).collect())
    }),
    Primitive("unlisted_entries", |_, a| {
        let rest = |atom: &Atom| match atom {
            Atom::Object(map) => map_tracked(&map.held(CellKey::Base), |trace| {
                trace.without(&shadowed_names(&map.cells()))
            }),
            Atom::Tracked(_) | Atom::Unknown(_) => atom.clone().into(),
            _ => Value::Nothing,
        };
        or_null(a.at(0).atoms().iter().map(rest).collect())
    }),
    Primitive("shallow_copy", |it, a| {
        let copy = |atom: &Atom| {
            let object = match atom {
                Atom::Object(object) => object,
                Atom::Tracked(trace) => {
                    return Atom::Tracked(
                        TrackedValue { copy_id: it.heap.tick(), ..TrackedValue::clone(trace) }
                            .into(),
                    );
                }
                _ => return atom.clone(),
            };
            let copy = it.new_object(object.class.clone());
            copy.fill_from(object, Value::clone);
            Atom::Object(copy)
        };
        a.at(0).atoms().iter().map(copy).collect()
    }),
    Primitive("owned_copy", |it, a| it.owned_copy(&a.at(0))),
    Primitive("deep_copy", |it, a| Copier::including_globals().copy_value(&a.at(0), &mut it.heap)),
    Primitive("clear_entries", |it, a| {
        mutate_each_object(it, &a, |it, all| {
            let factory = CellKey::Name(crate::flow::sym::sym!("__factory__"));
            for (key, _) in all.cells().into_iter().filter(|(key, _)| *key != factory) {
                it.heap.set(all, key, Value::UNSET);
            }
        })
    }),
    Primitive("deserialize_as", |it, a| {
        it.deserialize(&a.at(0), &a.at(1), &mut SerdeContext::new(a.at(2)))
    }),
    Primitive("deserialize_into", |it, a| {
        mutate_each_object(it, &a, |it, object| {
            it.fill_fields(object, &[], &a.at(1), &mut SerdeContext::new(a.at(2)))
        })
    }),
    Primitive("serialize_value", |it, a| it.serialize(&a.at(0), &mut SerdeContext::new(a.at(1)))),
    Primitive("call_if_defined", |it, a| {
        let Some(name) = a.at(1).string() else { return a.at(0) };
        let one = |atom: &Atom| {
            let own = Value::from(atom.clone());
            it.call_hook(&own, name, a.positional.get(2..).unwrap_or_default()).unwrap_or(own)
        };
        a.at(0).atoms().iter().map(one).collect()
    }),
];

pub fn or_null(value: Value) -> Value {
    if value.is_nothing() { Value::NULL } else { value }
}

/// Applies `change` to each object that the first argument may be.
fn mutate_each_object(
    it: &mut Interpreter,
    arguments: &Arguments,
    mut change: impl FnMut(&mut Interpreter, &ObjectRef),
) -> Value {
    if let Value::One(Atom::Object(only)) = arguments.at(0) {
        change(it, &only);
        return Value::NULL;
    }
    let objects: Vec<_> = arguments.at(0).objects().cloned().collect();
    _ = it.fork(objects.len(), |it, index| {
        change(it, &objects[index]);
        Ok(Value::Nothing)
    });
    Value::NULL
}

fn list_entries(
    it: &mut Interpreter,
    maps: &Value,
    mut shown: impl FnMut(&mut Interpreter, Value, Value) -> Value,
) -> Value {
    let maps = it.make_mutable_map(maps).unwrap_or(maps.clone());
    let list = it.new_object(it.libraries.list.clone());
    let is_one = maps.objects().count() == 1;
    let mut cells = Vec::new();
    for map in maps.objects() {
        let entries = it.map_entries(map);
        cells.reserve(entries.len());
        for (key, value, is_sure) in entries {
            let element = shown(it, key, value);
            let element = if is_sure && is_one { element } else { element.union(Value::UNSET) };
            cells.push((CellKey::Index(cells.len() as u32), element));
        }
    }
    list.fill(cells);
    list.into()
}

/// Pairs the elements by position if all are known, and otherwise any element with any.
fn zipped(it: &mut Interpreter, arguments: Arguments) -> Value {
    // `zip(*rows)` gives the columns.
    if !arguments.extra_positional.is_nothing() {
        let rows = arguments.all();
        let width = rows.objects().map(ObjectRef::length).max().unwrap_or(0);
        let mut columns = Vec::new();
        for position in 0..width.max(1) {
            let column = it.index(&rows, &Atom::Int(position.into()).into());
            columns.push((it.new_list_of(column), width > 0));
        }
        return it.list_of_slots(None, columns);
    }
    let lists: Vec<_> = arguments.positional.iter().map(|list| it.elements(list)).collect();
    let is_exact = |list: &Vec<(Value, bool)>| list.iter().all(|(_, is_sure)| *is_sure);
    let is_row = |list: &Value| {
        list.tracked().any(|tracked| {
            it.access_paths.depth(tracked.access_path) == 0
                && it.place_kind(tracked.access_path).is_none()
        })
    };
    let placed = lists
        .iter()
        .zip(&arguments.positional)
        .all(|(list, value)| is_exact(list) || is_row(value));
    match lists.iter().filter(|list| is_exact(list)).map(Vec::len).min().filter(|_| placed) {
        Some(length) => {
            let nth = |index: usize| {
                let one = |(list, value): (&Vec<(Value, bool)>, &Value)| {
                    if is_exact(list) {
                        list[index].0.clone()
                    } else {
                        it.index(value, &Atom::Int(index as i64).into())
                    }
                };
                let members: Vec<_> = lists.iter().zip(&arguments.positional).map(one).collect();
                it.new_tuple(members)
            };
            let pairs: Vec<_> = (0..length).map(nth).collect();
            it.new_list(pairs)
        }
        None => {
            let any = |list: Vec<(Value, bool)>| {
                let count = list.len();
                let all = list.into_iter().map(|(one, _)| one).collect::<Value>().or_unknown();
                // Which name goes with which value is not known.
                match count > 1 {
                    true if all.strings().count() == count => Value::UNKNOWN,
                    true if has_several_sources(&all) => it.guessed(&all),
                    _ => all,
                }
            };
            let members: Vec<_> = lists.into_iter().map(any).collect();
            let pair = it.new_tuple(members);
            it.new_list_of(pair)
        }
    }
}
