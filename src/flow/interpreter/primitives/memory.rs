//! Primitives for state that models keep between calls.

use super::Primitive;
use super::data::or_null;
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::copier::Copier;
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::ir::Span;
use crate::flow::sym::{Sym, sym};

pub const ALL: &[Primitive] = &[
    Primitive("remember", |it, mut a| {
        it.memo.mark_uncacheable();
        let value = a.positional.pop().unwrap_or_default();
        it.keep_alive(a.all());
        let key = memo_key(&a.positional);
        let known = it.model_memory.entry(key.clone()).or_default();
        let before = known.atoms().len();
        known.join(&value);
        if known.atoms().len() != before {
            it.memo.forget_if_recalled(&key);
        }
        value
    }),
    Primitive("recall", |it, a| {
        let key = memo_key(&a.positional);
        let known = it.model_memory.get(&key).cloned().unwrap_or_default();
        it.memo.note_recalled(key);
        or_null(known)
    }),
    Primitive("template_call", |it, mut a| {
        let key = memo_key(&[sym!("template function").into(), a.at(0)]);
        let Some(function) = it.model_memory.get(&key).cloned() else { return Value::NULL };
        if it.is_over_budget() {
            it.resources.has_skipped_calls = true;
            it.memo.mark_uncacheable();
            return Value::NULL;
        }
        a.positional.drain(..a.positional.len().min(1));
        or_null(it.call(&function, a))
    }),
    Primitive("replayable", |it, a| {
        let Value::One(Atom::Function(work)) = a.at(0) else { return Value::UNKNOWN };
        let replayed = it.replay_call(&work, &None, &Arguments::default());
        replayed.unwrap_or_else(|| it.run_and_remember(&work, None, Arguments::default()))
    }),
    Primitive("memoize", once),
    Primitive("memoize_copy", |it, a| {
        // The shared result must not cite the first caller, or that span would appear in every
        // caller's evidence.
        let at = std::mem::replace(&mut it.at, Span::NOWHERE);
        let first = once(it, a);
        it.at = at;
        let mut copier = Copier::including_globals();
        copier.extra_step = Some(at).filter(|at| at.is_in_source());
        let copy = copier.copy_value(&first, &mut it.heap);
        it.spend_fuel(copier.work / 4);
        copy
    }),
];

impl Interpreter {
    /// What a model has stored with `remember(function, "attribute", name, value)`.
    pub fn function_attribute(&self, function: &Atom, name: Sym) -> Option<Value> {
        let key = memo_key(&[function.clone().into(), "attribute".into(), name.into()]);
        self.model_memory.get(&key).cloned()
    }
}

fn once(it: &mut Interpreter, mut arguments: Arguments) -> Value {
    let work = arguments.positional.pop().unwrap_or_default();
    let key = memo_key(&arguments.positional);
    if let Some(known) = it.entry_points.memoized.get(&key) {
        return known.clone();
    }
    it.keep_alive(arguments.all());
    it.entry_points.memoized.insert(key.clone(), Value::NULL);
    let stack = std::mem::take(&mut it.call_stack);
    let value = it.in_global_heap(|it| it.call(&work, Arguments::default()));
    it.call_stack = stack;
    it.entry_points.memoized.insert(key, value.clone());
    value
}

fn memo_key(values: &[Value]) -> Vec<usize> {
    let of = |atom: &Atom| {
        if let Atom::Str(text, _) = atom {
            text.as_ptr() as usize
        } else {
            atom.identity().unwrap_or(0)
        }
    };
    values.iter().flat_map(Value::atoms).map(of).collect()
}
