//! Primitives for state that models keep between calls.

use super::Primitive;
use super::data::or_null;
use crate::flow::ir::At;
use crate::flow::machine::Machine;
use crate::flow::machine::arguments::Arguments;
use crate::flow::machine::copier::Copier;
use crate::flow::machine::value::{Atom, Value};

pub const ALL: &[Primitive] = &[
    Primitive("remember", |it, mut a| {
        it.summaries.forbid();
        let value = a.positional.pop().unwrap_or_default();
        it.hold(a.all());
        it.notes.entry(key(&a.positional)).or_default().join(&value);
        value
    }),
    Primitive("recall", |it, a| {
        or_null(it.notes.get(&key(&a.positional)).cloned().unwrap_or_default())
    }),
    Primitive("memoize", once),
    Primitive("memoize_copy", |it, a| {
        // The shared result must not cite the first caller, or that span would appear in every
        // caller's evidence.
        let at = std::mem::replace(&mut it.at, At::NOWHERE);
        let first = once(it, a);
        it.at = at;
        let mut copier = Copier::of_data();
        copier.via = Some(at).filter(|at| at.is_real());
        let copy = copier.value(&first, &mut it.heap);
        it.spend(copier.work / 4);
        copy
    }),
];

fn once(it: &mut Machine, mut arguments: Arguments) -> Value {
    let work = arguments.positional.pop().unwrap_or_default();
    let key = key(&arguments.positional);
    if let Some(known) = it.entries.once.get(&key) {
        return known.clone();
    }
    it.hold(arguments.all());
    it.entries.once.insert(key.clone(), Value::NULL);
    let stack = std::mem::take(&mut it.stack);
    let value = it.lastingly(|it| it.call(&work, Arguments::default()));
    it.stack = stack;
    it.entries.once.insert(key, value.clone());
    value
}

fn key(values: &[Value]) -> Vec<usize> {
    let of = |atom: &Atom| {
        if let Atom::Str(text, _) = atom {
            text.as_ptr() as usize
        } else {
            atom.identity().unwrap_or(0)
        }
    };
    values.iter().flat_map(Value::atoms).map(of).collect()
}
