//! Mutation of values that are not heap objects, such as strings and tracked values. The new value
//! is written back to each variable that holds the old one.

use super::arguments::Arguments;
use super::heap::CellKey;
use super::invoke::Frame;
use super::member::member_key;
use super::tracked::TrackedValue;
use super::value::{Atom, Closure, Value};
use super::{Diverged, Interpreter};
use crate::flow::ir::{Call, Expr, Item, Pattern};
use crate::flow::sym::{Sym, sym};

/// How the latest call changed its `&mut` arguments.
#[derive(Default)]
pub enum MutArgumentUpdates {
    #[default]
    Nothing,
    /// The new values, indexed from the last argument because a receiver may come first.
    Values(Vec<(usize, Value)>),
    /// The call could not be analyzed, and may have added this value to any of the arguments.
    Inferred(Value),
}

pub fn is_immutable(atom: &Atom) -> bool {
    matches!(atom, Atom::Str(..) | Atom::Concat(_) | Atom::Unknown(_) | Atom::Tracked(_))
}

/// Marks a map that stands for a tracked record which was changed in place.
fn opened_marker_key() -> CellKey {
    CellKey::Name(sym!("__is_opened__"))
}

impl Interpreter {
    pub fn set_variable(&mut self, name: Sym, value: Value) {
        let scopes = std::iter::successors(Some(&self.scope), |scope| scope.parent_scope.as_ref());
        let mut scopes = scopes.filter(|scope| !scope.get(name).is_nothing());
        let scope = scopes.next().unwrap_or(&self.scope).clone();
        self.store(&scope, CellKey::Name(name), value, true);
    }

    /// Stores a mutated value back in the variable or member that it was read from.
    pub fn write_back(&mut self, place: &Expr, value: Value) -> Result<(), Diverged> {
        match place {
            Expr::Name(name) => self.set_variable(*name, value),
            Expr::Member(object, name, _) if is_lvalue(object) => {
                let object = self.eval(object)?;
                let objects: Vec<_> = object.objects().collect();
                for one in &objects {
                    self.store(one, member_key(one, *name), value.clone(), objects.len() == 1);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Tells an object that the list or map in one of its members has been changed.
    pub fn announce_change_in_place(&mut self, place: &Expr) -> Result<(), Diverged> {
        if let Expr::Member(holder, name, at) = place
            && at.is_in_source()
            && let Expr::Name(_) = **holder
        {
            let holder = self.eval(holder)?;
            self.call_hook(&holder, sym!("__changed_in_place__"), &[(*name).into()]);
        }
        Ok(())
    }

    /// Wraps the tracked and unknown atoms in a map, so that an entry can be set. `None` if there
    /// are none.
    pub fn make_mutable_map(&mut self, value: &Value) -> Option<Value> {
        let is_closed = |atom: &Atom| matches!(atom, Atom::Tracked(_) | Atom::Unknown(_));
        value.any(is_closed).then(|| {
            let map = self.new_object(self.libraries.dict.clone());
            map.put(CellKey::Base, value.filter(is_closed));
            value.filter(|atom| !is_closed(atom)).union(map.into())
        })
    }

    /// Applies `make_mutable_map` to `place`, and to each variable of a running function that holds
    /// the same record.
    pub fn make_mutable_in_place(&mut self, place: &Expr, value: Value) -> Result<Value, Diverged> {
        let Some(opened) = self.make_mutable_map(&value) else { return Ok(value) };
        if let Some(map) = opened.objects().last() {
            map.put(opened_marker_key(), true.into());
        }
        self.write_back(place, opened.clone())?;
        let Value::One(Atom::Tracked(own)) = &value else { return Ok(opened) };
        let is_alias = |other: &TrackedValue| {
            own.kind.keeps_members && own.same_as(other) && own.copy_id == other.copy_id
        };
        if own.kind.keeps_members {
            self.memo.note_opened_record(own.copy_id);
        }
        for Frame { scope, .. } in &self.frames {
            let holds_alias = |(key, held): &(CellKey, Value)| {
                matches!(held, Value::One(Atom::Tracked(other)) if is_alias(other)).then_some(*key)
            };
            let aliases: Vec<_> = scope.inspect().iter().filter_map(holds_alias).collect();
            for key in aliases {
                self.heap.set(scope, key, opened.clone());
            }
        }
        Ok(opened)
    }

    /// After a loop over a tracked list, puts the elements that its rounds have changed back in that list.
    pub fn write_back_elements(
        &mut self,
        element: &Pattern,
        list: &Expr,
        listed: &Value,
    ) -> Result<(), Diverged> {
        let Pattern::Name(name) = *element else { return Ok(()) };
        // The variable may have been given a copy, or something else.
        let is_element = |own: &TrackedValue| {
            listed
                .tracked()
                .any(|one| one.access_path == own.access_path && one.copy_id == own.copy_id)
        };
        let is_opened = |atom: &Atom| {
            matches!(atom, Atom::Object(one) if !one.held(opened_marker_key()).is_nothing()
                && one.held(CellKey::Base).tracked().any(|own| is_element(own)))
        };
        let changed = self.scope.get(name).filter(is_opened);
        if changed.is_nothing() || !is_lvalue(list) {
            return Ok(());
        }
        let all = self.eval(list)?.union(self.new_list_of(changed));
        self.write_back(list, all)?;
        self.announce_change_in_place(list)
    }

    /// Runs a function's body, and records the final values of its `&mut` parameters.
    pub fn with_mut_parameters(
        &mut self,
        closure: &Closure,
        run: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if !closure.function.parameters.iter().any(|one| one.is_mut_ref) {
            let result = run(self);
            self.mut_argument_updates = MutArgumentUpdates::Nothing;
            return result;
        }
        let parameters = closure.function.parameters.iter().rev().enumerate();
        let lent = parameters.filter_map(|(place, one)| match one.pattern {
            Pattern::Name(name) if one.is_mut_ref => Some((place, name, self.scope.get(name))),
            _ => None,
        });
        let (before, result): (Vec<_>, _) = (lent.collect(), run(self));
        let mut changed = Vec::new();
        for (place, name, old) in before {
            let new = self.scope.get(name);
            if !new.same_as(&old) && (self.contains_tracked(&new) || self.contains_tracked(&old)) {
                self.memo.mark_uncacheable();
                changed.push((place, new));
            }
        }
        self.mut_argument_updates = MutArgumentUpdates::Values(changed);
        result
    }

    /// Writes a call's changes back to the variables that were passed as `&mut`.
    #[inline]
    pub fn write_back_arguments(&mut self, call: &Call) -> Result<(), Diverged> {
        match self.mut_argument_updates {
            MutArgumentUpdates::Nothing => Ok(()),
            _ => self.write_back_updates(call),
        }
    }

    fn write_back_updates(&mut self, call: &Call) -> Result<(), Diverged> {
        let place = |index: usize| match call.arguments.get(index) {
            Some(Item::Positional(place)) if is_lvalue(place) => Some(place),
            _ => None,
        };
        match std::mem::take(&mut self.mut_argument_updates) {
            MutArgumentUpdates::Nothing => {}
            MutArgumentUpdates::Values(values) => {
                for (from_end, value) in values {
                    let place = match (call.arguments.len().checked_sub(from_end + 1), &call.callee)
                    {
                        (Some(index), _) => place(index),
                        (None, Expr::Member(receiver, ..)) => Some(&**receiver),
                        _ => None,
                    };
                    match place {
                        Some(place) => self.write_back(place, value)?,
                        // A model has lent something that it cannot put back.
                        None if self.is_in_model() => {
                            let report = self.look_up_in_model(sym!("__lost__"));
                            self.call(&report, Arguments::of(vec![value]));
                        }
                        None => {}
                    }
                }
            }
            MutArgumentUpdates::Inferred(more) => {
                for place in call.mut_arguments.iter().filter_map(|&index| place(index)) {
                    let old = self.eval(place)?;
                    for buffer in old
                        .objects()
                        .filter(|one| one.class.is_subclass_of(&self.libraries.list))
                        .cloned()
                        .collect::<Vec<_>>()
                    {
                        self.store(&buffer, CellKey::Any, more.clone(), false);
                    }
                    if !old.has_unknown() && old.any(is_immutable) {
                        self.write_back(place, old.union(more.clone()))?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// A variable or a member of one, which can be read again without effect.
pub fn is_lvalue(expr: &Expr) -> bool {
    match expr {
        Expr::Member(holder, ..) => is_lvalue(holder),
        other => matches!(other, Expr::Name(_)),
    }
}
