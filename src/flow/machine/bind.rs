//! Pattern matching and assignment, and narrowing of types by conditions.

use super::heap::Key;
use super::value::{Atom, Value};
use super::{Machine, Stop};
use crate::flow::ir::{Expr, Item, Operator, Pattern, Sort};
use crate::flow::sym::sym;

/// `a && b`, where `None` means unknown.
pub fn all_of(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    match (a, b) {
        (Some(false), _) | (_, Some(false)) => Some(false),
        (Some(true), Some(true)) => Some(true),
        _ => None,
    }
}

/// The common answer, or `None` if the answers differ or there are none.
pub fn agreed(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let first = answers.next()?;
    answers.all(|other| other == first).then_some(first)?
}

impl Machine {
    /// Binds the pattern's variables, and returns whether the value matches. `None` if that is
    /// unknown.
    pub(super) fn assign(&mut self, pattern: &Pattern, value: Value) -> Result<Option<bool>, Stop> {
        match pattern {
            Pattern::Any => {}
            Pattern::Name(name) => self.set_local(Key::Name(*name), value),
            Pattern::Also(name) => {
                let key = Key::Name(*name);
                self.heap.set(&self.scope, key, self.scope.cell(key).held().or(value))
            }
            Pattern::Outer(name) => self.set_variable(*name, value),
            Pattern::Global(name) => {
                self.store(&self.module.scope.clone(), Key::Name(*name), value, true)
            }
            Pattern::Member(object, name, at) => {
                let object = self.eval(object)?;
                self.cite(*at);
                self.set_member(&object, *name, value);
            }
            Pattern::Index(object, key, at) => {
                let mut target = self.eval(object)?;
                let key = self.eval(key)?;
                self.cite(*at);
                target = self.open_in_place(object, target)?;
                self.set_index(&target, &key, value);
            }
            Pattern::Sequence(patterns, rest) => return self.unpack(patterns, *rest, &value),
            Pattern::Instance(class, members) => return self.take_apart(class, members, &value),
            Pattern::Present(inner) => {
                let present = value.present();
                let fits = self.assign(inner, present.clone().or_unknown())?;
                // `Ok(None)` and `Ok(())` are null too.
                let is_failure =
                    !value.is_nothing() && !value.has(|atom| !matches!(atom, Atom::Failed(_)));
                return Ok(all_of(fits, is_failure.then_some(false)));
            }
            Pattern::Failed(inner) => {
                _ = self.assign(inner, failures(&value).or(Value::UNKNOWN))?
            }
            Pattern::Equals(other) => {
                let other = self.eval(other)?;
                return Ok(self
                    .equal(&value, &other)
                    .filter(|_| !matches!(other, Value::One(Atom::Null))));
            }
            Pattern::Either(patterns) => {
                let mut fits = Some(false);
                self.either(patterns.len(), |it, index| {
                    let one = it.assign(&patterns[index], value.clone())?;
                    fits = all_of(fits.map(|truth| !truth), one.map(|truth| !truth))
                        .map(|truth| !truth);
                    Ok(Value::Nothing)
                })?;
                return Ok(fits);
            }
            Pattern::All(patterns) => {
                return patterns.iter().try_fold(Some(true), |fits, one| {
                    Ok(all_of(fits, self.assign(one, value.clone())?))
                });
            }
        }
        Ok((!matches!(pattern, Pattern::Failed(_))).then_some(true))
    }

    fn unpack(
        &mut self,
        patterns: &[Pattern],
        rest: Option<usize>,
        value: &Value,
    ) -> Result<Option<bool>, Stop> {
        let has_same_length = value.objects().any(|one| one.length() as usize == patterns.len());
        let mut fits = has_same_length.then_some(true);
        for (index, pattern) in patterns.iter().enumerate() {
            let element = match rest {
                _ if matches!(value, Value::One(Atom::Gone)) => value.clone(),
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
            fits = all_of(fits, self.assign(pattern, element.or_unknown())?);
        }
        Ok(fits)
    }

    fn take_apart(
        &mut self,
        class: &Expr,
        members: &[(Expr, Pattern)],
        value: &Value,
    ) -> Result<Option<bool>, Stop> {
        let class = self.eval(class)?;
        let own = self.classes_of(&class).into_iter().find(|class| class.defined.is_some());
        let answers: Vec<_> = value
            .atoms()
            .iter()
            .map(|atom| own.as_ref().and_then(|_| self.is_instance(atom, &class)))
            .collect();
        let fitting =
            value.atoms().iter().zip(&answers).filter(|(_, answer)| **answer != Some(false));
        let mut fitting: Value = fitting.map(|(atom, _)| atom.clone()).collect();
        if own.as_ref().is_some_and(|own| own.sort() == Some(Sort::Variant)) {
            // A symbolic instance of an enum may be any of its variants.
            let is_blank = |atom: &Atom| matches!(atom, Atom::Object(one) if one.class.sort() != Some(Sort::Variant));
            let bases: Value =
                fitting.only(is_blank).objects().map(|one| one.cell(Key::Base).held()).collect();
            fitting = fitting.only(|atom| !is_blank(atom)).or(bases);
        }
        if own.is_some() {
            fitting = self.conform(fitting, &class);
        }
        let mut fits = agreed(answers.into_iter());
        for (key, pattern) in members {
            let member = match (self.eval(key)?, &own) {
                (Value::One(Atom::Int(index)), Some(own)) => {
                    match self.fields(own).get(index as usize) {
                        Some(field) => self.member(&fitting, field.name),
                        None => Value::UNKNOWN,
                    }
                }
                // A library's wrapper type is treated as the value inside it.
                (Value::One(Atom::Int(_)), None) => fitting.clone(),
                (key, _) => self.pick(&fitting, &key),
            };
            fits = all_of(fits, self.assign(pattern, member.or_unknown())?);
        }
        Ok(fits)
    }

    /// Given that `isinstance(a, b)` is `truth`, drops the atoms of `a` that contradict it.
    pub(super) fn narrow(&mut self, condition: &Expr, truth: bool) {
        match condition {
            Expr::Operate(Operator::Not, operands, _) => {
                for one in operands {
                    self.narrow(one, !truth);
                }
            }
            Expr::Operate(Operator::And, operands, _) if truth => {
                for one in operands {
                    self.narrow(one, truth);
                }
            }
            Expr::Call(call) if matches!(call.callee, Expr::Name(name) if name == sym!("isinstance")) =>
            {
                let [Item::Plain(Expr::Name(name)), Item::Plain(class)] = &call.arguments[..]
                else {
                    return;
                };
                let (value, Ok(class)) = (self.scope.get(*name), self.eval(class)) else { return };
                let agrees = |atom: &&Atom| self.is_instance(atom, &class) != Some(!truth);
                let mut kept: Value = value.atoms().iter().filter(agrees).cloned().collect();
                if truth
                    && kept.has_unknown()
                    && self.classes_of(&class).iter().any(|class| class.defined.is_some())
                {
                    kept = self.conform(kept, &class);
                }
                if !kept.is_nothing() {
                    self.heap.set(&self.scope, Key::Name(*name), kept);
                }
            }
            _ => {}
        }
    }
}

pub fn failures(value: &Value) -> Value {
    let failure =
        |atom: &Atom| if let Atom::Failed(error) = atom { Some(Value::clone(error)) } else { None };
    value.atoms().iter().filter_map(failure).collect()
}
