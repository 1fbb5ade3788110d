//! Mutation of values that are not heap objects, such as strings and tracked values. The new value
//! is written back to each variable that holds the old one.

use super::heap::Key;
use super::invoke::Frame;
use super::trace::Trace;
use super::value::{Atom, Closure, Value};
use super::{Machine, Stop};
use crate::flow::ir::{Call, Expr, Item, Pattern};
use crate::flow::sym::Sym;

/// How the latest call changed its `&mut` arguments.
#[derive(Default)]
pub enum Returned {
    #[default]
    Nothing,
    /// The new values, indexed from the last argument because a receiver may come first.
    Values(Vec<(usize, Value)>),
    /// The call could not be analyzed, and may have added this value to any of the arguments.
    Guess(Value),
}

pub fn is_plain(atom: &Atom) -> bool {
    matches!(atom, Atom::Str(..) | Atom::Text(_) | Atom::Unknown(_) | Atom::Trace(_))
}

impl Machine {
    pub(super) fn set_variable(&mut self, name: Sym, value: Value) {
        let scopes = std::iter::successors(Some(&self.scope), |scope| scope.outer.as_ref());
        let mut scopes = scopes.filter(|scope| !scope.get(name).is_nothing());
        let scope = scopes.next().unwrap_or(&self.scope).clone();
        self.store(&scope, Key::Name(name), value, true);
    }

    /// Stores a mutated value back in the variable or member that it was read from.
    pub(super) fn write_back(&mut self, place: &Expr, value: Value) -> Result<(), Stop> {
        match place {
            Expr::Name(name) => self.set_variable(*name, value),
            Expr::Member(object, name, _) if is_place(object) => {
                let object = self.eval(object)?;
                let objects: Vec<_> = object.objects().collect();
                for one in &objects {
                    self.store(one, Key::Name(*name), value.clone(), objects.len() == 1);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Wraps the tracked and unknown atoms in a map, so that an entry can be set. `None` if there
    /// are none.
    pub(super) fn opened(&mut self, value: &Value) -> Option<Value> {
        let is_closed = |atom: &Atom| matches!(atom, Atom::Trace(_) | Atom::Unknown(_));
        value.has(is_closed).then(|| {
            let map = self.new_object(self.libraries.dict.clone());
            map.put(Key::Base, value.only(is_closed));
            value.only(|atom| !is_closed(atom)).or(map.into())
        })
    }

    /// Applies `to_mutable_map` to `place`, and to each variable of a running function that holds
    /// the same record.
    pub(super) fn open_in_place(&mut self, place: &Expr, value: Value) -> Result<Value, Stop> {
        let Some(opened) = self.opened(&value) else { return Ok(value) };
        self.write_back(place, opened.clone())?;
        let Value::One(Atom::Trace(own)) = &value else { return Ok(opened) };
        let is_alias = |other: &Trace| own.way.whole && own.same(other) && own.copy == other.copy;
        for Frame { scope, .. } in self.frames.clone() {
            for (key, held) in scope.cells() {
                if matches!(&held, Value::One(Atom::Trace(other)) if is_alias(other)) {
                    self.heap.set(&scope, key, opened.clone());
                    if self.frames.last().is_some_and(|own| own.scope.id() != scope.id()) {
                        self.summaries.forbid();
                    }
                }
            }
        }
        Ok(opened)
    }

    /// Runs a function's body, and records the final values of its `&mut` parameters.
    pub(super) fn lending(
        &mut self,
        closure: &Closure,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if !closure.function.parameters.iter().any(|one| one.is_lent) {
            let result = run(self);
            self.returned = Returned::Nothing;
            return result;
        }
        let parameters = closure.function.parameters.iter().rev().enumerate();
        let lent = parameters.filter_map(|(place, one)| match one.pattern {
            Pattern::Name(name) if one.is_lent => Some((place, name, self.scope.get(name))),
            _ => None,
        });
        let (before, result): (Vec<_>, _) = (lent.collect(), run(self));
        let mut changed = Vec::new();
        for (place, name, old) in before {
            let new = self.scope.get(name);
            if !new.same(&old) && (self.holds_traces(&new) || self.holds_traces(&old)) {
                self.summaries.forbid();
                changed.push((place, new));
            }
        }
        self.returned = Returned::Values(changed);
        result
    }

    /// Writes a call's changes back to the variables that were passed as `&mut`.
    pub(super) fn take_back(&mut self, call: &Call) -> Result<(), Stop> {
        let place = |index: usize| match call.arguments.get(index) {
            Some(Item::Plain(place)) if is_place(place) => Some(place),
            _ => None,
        };
        match std::mem::take(&mut self.returned) {
            Returned::Nothing => {}
            Returned::Values(values) => {
                for (from_end, value) in values {
                    if let Some(place) =
                        call.arguments.len().checked_sub(from_end + 1).and_then(place)
                    {
                        self.write_back(place, value)?;
                    }
                }
            }
            Returned::Guess(more) => {
                for place in call.lent.iter().filter_map(|&index| place(index)) {
                    let old = self.eval(place)?;
                    for buffer in old
                        .objects()
                        .filter(|one| one.class.is(&self.libraries.list))
                        .cloned()
                        .collect::<Vec<_>>()
                    {
                        self.store(&buffer, Key::Any, more.clone(), false);
                    }
                    if !old.has_unknown() && old.has(is_plain) {
                        self.write_back(place, old.or(more.clone()))?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// A variable or a member of one, which can be read again without effect.
fn is_place(expr: &Expr) -> bool {
    match expr {
        Expr::Member(holder, ..) => is_place(holder),
        other => matches!(other, Expr::Name(_)),
    }
}
