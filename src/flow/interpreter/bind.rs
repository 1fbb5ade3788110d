//! Pattern matching and assignment, and narrowing of types by conditions.

use std::rc::Rc;

use super::aliases::is_lvalue;
use super::heap::{CellKey, HeapDelta, ObjectRef};
use super::lists::{is_exact, slots};
use super::tracked::map_tracked;
use super::value::{Atom, Value};
use super::{Diverged, Interpreter};
use crate::flow::ir::{ClassKind, Expr, Item, Operator, Pattern};
use crate::flow::sym::sym;

/// `a && b`, where `None` means unknown.
pub fn three_valued_and(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    match (a, b) {
        (Some(false), _) | (_, Some(false)) => Some(false),
        (Some(true), Some(true)) => Some(true),
        _ => None,
    }
}

/// The common answer, or `None` if the answers differ or there are none.
pub fn unanimous(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let first = answers.next()?;
    answers.all(|other| other == first).then_some(first)?
}

impl Interpreter {
    /// Binds the pattern's variables, and returns whether the value matches. `None` if that is
    /// unknown.
    #[inline]
    pub fn assign(&mut self, pattern: &Pattern, value: Value) -> Result<Option<bool>, Diverged> {
        let Pattern::Name(name) = pattern else { return self.match_pattern(pattern, value) };
        self.set_local(CellKey::Name(*name), value);
        Ok(Some(true))
    }

    fn match_pattern(&mut self, pattern: &Pattern, value: Value) -> Result<Option<bool>, Diverged> {
        match pattern {
            Pattern::Wildcard => {}
            Pattern::Name(name) => self.set_local(CellKey::Name(*name), value),
            Pattern::IfUnbound(name) if self.scope.get(*name).is_nothing() => {
                self.set_local(CellKey::Name(*name), value)
            }
            Pattern::IfUnbound(_) => {}
            Pattern::Overload(name) => {
                let key = CellKey::Name(*name);
                self.heap.set(&self.scope, key, self.scope.held(key).union(value))
            }
            Pattern::Nonlocal(name) => self.set_variable(*name, value),
            Pattern::Global(name) => {
                self.store(&self.module.scope.clone(), CellKey::Name(*name), value, true)
            }
            Pattern::Member(object, name, at) => {
                let object = self.eval(object)?;
                self.set_location(*at);
                self.set_member(&object, *name, value);
            }
            Pattern::Index(object, key, at) => {
                let mut target = self.eval(object)?;
                let key = self.eval(key)?;
                self.set_location(*at);
                target = self.make_mutable_in_place(object, target)?;
                self.set_index(&target, &key, value);
                self.announce_change_in_place(object)?;
            }
            Pattern::Sequence(patterns, rest) => {
                return self.unpack_sequence(patterns, *rest, &value);
            }
            Pattern::Instance(class, members) => {
                return self.destructure_instance(class, members, &value);
            }
            Pattern::SomeOrOk(inner) => {
                let present = value.without_null_or_err();
                let fits = self.assign(inner, present.clone().or_unknown())?;
                // `Ok(None)` and `Ok(())` are null too.
                let is_failure =
                    !value.is_nothing() && !value.any(|atom| !matches!(atom, Atom::Err(_)));
                return Ok(three_valued_and(fits, is_failure.then_some(false)));
            }
            Pattern::Err(inner) => {
                _ = self.assign(inner, error_payloads(&value).union(Value::UNKNOWN))?
            }
            Pattern::Equals(other) => {
                let other = self.eval(other)?;
                return Ok(self
                    .equal(&value, &other)
                    .filter(|_| !matches!(other, Value::One(Atom::Null))));
            }
            Pattern::Or(patterns) => {
                let mut fits = Some(false);
                self.fork(patterns.len(), |it, index| {
                    let one = it.assign(&patterns[index], value.clone())?;
                    fits = three_valued_and(fits.map(|truth| !truth), one.map(|truth| !truth))
                        .map(|truth| !truth);
                    Ok(Value::Nothing)
                })?;
                return Ok(fits);
            }
            Pattern::All(patterns) => {
                return patterns.iter().try_fold(Some(true), |fits, one| {
                    Ok(three_valued_and(fits, self.assign(one, value.clone())?))
                });
            }
        }
        Ok((!matches!(pattern, Pattern::Err(_))).then_some(true))
    }

    fn unpack_sequence(
        &mut self,
        patterns: &[Pattern],
        rest: Option<usize>,
        value: &Value,
    ) -> Result<Option<bool>, Diverged> {
        if let Value::One(Atom::Object(tuple)) = value
            && Rc::ptr_eq(&tuple.class, &self.libraries.tuple)
            && rest.is_none()
            && let all = slots(tuple)
            && all.len() == patterns.len()
            && all.len() == tuple.length() as usize
            && is_exact(&all)
        {
            self.note_read(tuple);
            let mut fits = (!all.is_empty()).then_some(true);
            for (pattern, (element, _)) in patterns.iter().zip(all) {
                fits = three_valued_and(fits, self.assign(pattern, element)?);
            }
            return Ok(fits);
        }
        // An instance or a map gives what a loop over it would.
        let mut is_iterated = |one: &ObjectRef| {
            one.class.is_subclass_of(&self.libraries.dict)
                && one.cell(CellKey::Base).may_be_unset()
                && one.has_named_cell()
                || one.class.definition.is_some()
                    && self.find_member(&one.class, sym!("__iter__")).is_some()
        };
        let mut value = value.clone();
        if let Value::One(Atom::Object(one)) = &value
            && is_iterated(one)
        {
            let all = self.elements(&value);
            value = self.list_of_slots(None, all);
        }
        let value = &value;
        let has_right_length = |one: &ObjectRef| {
            let length = one.length() as usize;
            let is_known = self.is_list(one) && length > 0 && is_exact(&slots(one));
            is_known.then_some(
                length == patterns.len() || rest.is_some() && length + 1 >= patterns.len(),
            )
        };
        let mut fits = unanimous(value.objects().map(has_right_length))
            .filter(|&fits| fits || value.objects().count() == value.atoms().len());
        for (index, pattern) in patterns.iter().enumerate() {
            let element = match rest {
                _ if matches!(value, Value::One(Atom::Deleted)) => value.clone(),
                Some(rest) if index == rest => self.slice(
                    value,
                    Some(rest as i64),
                    Some(index as i64 + 1 - patterns.len() as i64).filter(|&end| end < 0),
                ),
                Some(rest) if index > rest => {
                    self.index(value, &Atom::Int(index as i64 - patterns.len() as i64).into())
                }
                _ => self.index(value, &Atom::Int(index as i64).into()),
            };
            fits = three_valued_and(fits, self.assign(pattern, element.or_unknown())?);
        }
        Ok(fits)
    }

    fn destructure_instance(
        &mut self,
        class: &Expr,
        members: &[(Expr, Pattern)],
        value: &Value,
    ) -> Result<Option<bool>, Diverged> {
        let is_any = matches!(class, Expr::Null);
        let class = self.eval(class)?;
        let own = self.classes_of(&class).into_iter().find(|class| class.definition.is_some());
        let answers: Vec<_> = value
            .atoms()
            .iter()
            .map(|atom| own.as_ref().and_then(|_| self.is_instance(atom, &class)))
            .collect();
        let fitting =
            value.atoms().iter().zip(&answers).filter(|(_, answer)| **answer != Some(false));
        let mut fitting: Value = fitting.map(|(atom, _)| atom.clone()).collect();
        if own.as_ref().is_some_and(|own| own.kind() == Some(ClassKind::Variant)) {
            // A symbolic instance of an enum may be any of its variants.
            let is_blank = |atom: &Atom| matches!(atom, Atom::Object(one) if one.class.kind() != Some(ClassKind::Variant));
            let bases: Value = fitting
                .filter(is_blank)
                .objects()
                .map(|one| {
                    self.call_hook(
                        &one.clone().into(),
                        sym!("__variant__"),
                        std::slice::from_ref(&class),
                    )
                    .unwrap_or_else(|| one.held(CellKey::Base))
                })
                .collect();
            fitting = fitting.filter(|atom| !is_blank(atom)).union(bases);
        }
        if own.is_some() {
            fitting = self.coerce(fitting, &class);
        }
        let mut fits = if is_any { Some(true) } else { unanimous(answers.into_iter()) };
        for (key, pattern) in members {
            let member = match (self.eval(key)?, &own) {
                (Value::One(Atom::Int(index)), Some(own)) => {
                    match self.fields(own).get(index as usize) {
                        Some(field) => self.member(&fitting, field.name),
                        None => {
                            let names = self.member(&class, sym!("__match_args__"));
                            let name = self.index(&names, &Atom::Int(index).into()).string();
                            name.map_or(Value::UNKNOWN, |name| self.member(&fitting, name))
                        }
                    }
                }
                // A library's wrapper type is treated as the value inside it.
                (Value::One(Atom::Int(_)), None) => fitting.clone(),
                (key, _) => self.entry_or_member(&fitting, &key),
            };
            fits = three_valued_and(fits, self.assign(pattern, member.or_unknown())?);
        }
        Ok(fits)
    }

    /// Given that `key in map` is false, removes the entry if the other branch has changed it. Its old value would
    /// otherwise seem to survive.
    pub fn forget_absent_key(&mut self, condition: &Expr, other_branch: &HeapDelta) {
        let Expr::Operation(Operator::In, operands, _) = condition else { return };
        let [key @ (Expr::Str(..) | Expr::Name(_)), map] = &operands[..] else { return };
        if self.is_in_model() || other_branch.is_empty() || !is_lvalue(map) {
            return;
        }
        let (Ok(Value::One(Atom::Str(name, _))), Ok(value)) = (self.eval(key), self.eval(map))
        else {
            return;
        };
        let changed = |object: &ObjectRef, name| {
            other_branch.iter().find(|(own, key, _)| own.is(object) && *key == CellKey::Name(name))
        };
        let is_map = |object: &ObjectRef| object.class.is_subclass_of(&self.libraries.dict);
        if let Value::One(Atom::Object(only)) = value.without_null_or_err()
            && is_map(&only)
            && changed(&only, name).is_some()
        {
            self.heap.set(&only, CellKey::Name(name), Atom::Deleted.into());
        } else if let Expr::Name(variable) = *map
            && value.tracked().next().is_some()
            // A record becomes a map when it is changed.
            && changed(&self.scope, variable).is_some_and(|(.., new)| new.objects().any(is_map))
        {
            let rest = map_tracked(&value, |record| record.without(&[name]));
            self.heap.set(&self.scope, CellKey::Name(variable), rest);
        }
    }

    /// Given that `isinstance(a, b)` is `truth`, drops the atoms of `a` that contradict it.
    pub fn narrow(&mut self, condition: &Expr, truth: bool) {
        match condition {
            Expr::Operation(Operator::Not, operands, _) => {
                for one in operands {
                    self.narrow(one, !truth);
                }
            }
            Expr::Operation(Operator::And, operands, _) if truth => {
                for one in operands {
                    self.narrow(one, truth);
                }
            }
            Expr::Call(call) if matches!(call.callee, Expr::Name(name) if name == sym!("isinstance")) =>
            {
                let [Item::Positional(Expr::Name(name)), Item::Positional(class)] =
                    &call.arguments[..]
                else {
                    return;
                };
                let (value, Ok(class)) = (self.scope.get(*name), self.eval(class)) else { return };
                let agrees = |atom: &&Atom| self.is_instance(atom, &class) != Some(!truth);
                let mut kept: Value = value.atoms().iter().filter(agrees).cloned().collect();
                if truth
                    && kept.has_unknown()
                    && self.classes_of(&class).iter().any(|class| class.definition.is_some())
                {
                    kept = self.coerce(kept, &class);
                }
                if !kept.is_nothing() {
                    self.heap.set(&self.scope, CellKey::Name(*name), kept);
                }
            }
            _ => {}
        }
    }
}

pub fn error_payloads(value: &Value) -> Value {
    let failure =
        |atom: &Atom| if let Atom::Err(error) = atom { Some(Value::clone(error)) } else { None };
    value.atoms().iter().filter_map(failure).collect()
}
