//! Operators, and whether a value is true.

use std::rc::Rc;

use super::arguments::Arguments;
use super::bind::{three_valued_and, unanimous};
use super::heap::CellKey;
use super::lists::constant_position;
use super::text::{ends_with, starts_with};
use super::value::{Atom, Value};
use super::{EvalResult, Interpreter};
use crate::flow::ir::{ClassKind, Expr, Operator, Span};
use crate::flow::sym::sym;
use crate::ledger::{Class, Transform};

impl Interpreter {
    /// `None` if it may be either.
    pub fn truthiness(&self, value: &Value) -> Option<bool> {
        match value {
            Value::One(atom) => self.atom_truthiness(atom),
            _ => unanimous(value.atoms().iter().map(|atom| self.atom_truthiness(atom))),
        }
    }

    fn atom_truthiness(&self, atom: &Atom) -> Option<bool> {
        match atom {
            Atom::Null => Some(false),
            Atom::Bool(truth) => Some(*truth),
            Atom::Int(number) => Some(*number != 0),
            Atom::Str(text, _) => Some(!text.is_empty()),
            Atom::Object(object) if self.is_in_model() => Some(
                !self.is_collection(object)
                    || object.peek().iter().any(|(_, cell)| !cell.if_set().is_nothing()),
            ),
            Atom::Object(object) if self.recording.is_some() => self.recorded_truthiness(object),
            Atom::Object(object) if !object.get(sym!("__is_true__")).is_nothing() => Some(true),
            // A list that is sure to hold a constant.
            Atom::Object(list)
                if self.is_list(list)
                    && matches!(list.cell(CellKey::Index(0)), Value::One(Atom::Str(..))) =>
            {
                Some(true)
            }
            Atom::Tracked(_) | Atom::Concat(_) if self.is_in_model() => Some(true),
            Atom::Class(class) if !class.is_known && !self.is_in_model() => None,
            // An entry of a library's list or map, such as `sys.argv[1]`, looks like a generic type.
            Atom::Generic(_) if !self.is_in_model() => None,
            Atom::Function(_)
            | Atom::BoundMethod(_)
            | Atom::Class(_)
            | Atom::Generic(_)
            | Atom::Module(_)
            | Atom::Primitive(_) => Some(true),
            // A row may not have been found, and a list may be empty.
            _ => None,
        }
    }

    pub fn eval_operation(
        &mut self,
        operator: Operator,
        operands: &[Expr],
        at: Span,
    ) -> EvalResult {
        if matches!(operator, Operator::And | Operator::Or) {
            return self.eval_logical(operator == Operator::And, operands);
        }
        let mut values = self.eval_all(operands)?;
        self.set_location(at);
        let decided = match (operator, &values[..]) {
            (Operator::Not, [only]) => self.truthiness(only).map(|truth| !truth),
            (Operator::Is, [a, b]) => self.equal(a, b),
            (Operator::Equal, [a, b]) if !self.has_operator_overload(&values) => self.equal(a, b),
            (Operator::In, [a, b]) => self.contains(b, a),
            (Operator::Compare, [..]) => None,
            (Operator::UnitStruct, [Value::One(Atom::Class(class))])
                if class.kind() == Some(ClassKind::Plain) && self.fields(class).is_empty() =>
            {
                return Ok(self.new_object(class.clone()).into());
            }
            (Operator::UnitStruct, [only]) => return Ok(only.clone()),
            (Operator::CopyOrMove, [only]) => return Ok(self.copy_or_move(only)),
            (Operator::Differs, [a, b]) => Some(!a.same_as(b)),
            (Operator::AddAssign, [Value::One(Atom::Object(all)), more])
                if self.is_collection(all) && !all.class.is_subclass_of(&self.libraries.tuple) =>
            {
                if all.class.is_subclass_of(&self.libraries.list) {
                    self.extend_list(all, more)
                } else {
                    self.merge_into(all, more)
                }
                return Ok(all.clone().into());
            }
            (Operator::AddAssign, [left, right]) => {
                let is_map =
                    left.objects().any(|one| one.class.is_subclass_of(&self.libraries.dict));
                return Ok(self.eval_binary(
                    if is_map { Operator::Union } else { Operator::Add },
                    left.clone(),
                    right.clone(),
                ));
            }
            (Operator::Slice, [value, bounds @ ..]) => {
                let bound = |index| match bounds.get(index) {
                    Some(Value::One(Atom::Int(at))) => Some(Some(*at)),
                    Some(Value::One(Atom::Null)) => Some(None),
                    _ => None,
                };
                let step = if bounds.len() > 2 { bound(2) } else { Some(None) };
                if let (Some(start), Some(end), Some(None | Some(1))) = (bound(0), bound(1), step) {
                    return Ok(self.slice(value, start, end));
                }
                let mut part = Value::Nothing;
                for atom in self.without_constants(value).atoms() {
                    part.join(&match atom {
                        // Any of them may be among the first few.
                        Atom::Object(list)
                            if self.is_list(list)
                                && (bound(0), step) == (Some(None), Some(None)) =>
                        {
                            let all = self.elements(&atom.clone().into());
                            self.list_of_slots(
                                Some(list),
                                all.into_iter().map(|(one, _)| (one, false)).collect(),
                            )
                        }
                        Atom::Object(list) if self.is_list(list) => {
                            self.stepped_slice(list, [bound(0), bound(1), step])
                        }
                        _ => self.slice(&atom.clone().into(), None, None),
                    });
                }
                return Ok(part);
            }
            // A cast leaves a modelled library object unchanged.
            (Operator::Cast, [only])
                if only.objects().any(|one| one.class.definition.is_none()) =>
            {
                return Ok(only.clone());
            }
            (Operator::Cast, [only]) => {
                return Ok(self.derive(only, Transform::Cast, Class::Verified));
            }
            (
                Operator::Add
                | Operator::Subtract
                | Operator::Multiply
                | Operator::Intersect
                | Operator::Divide
                | Operator::Modulo
                | Operator::Union,
                [_, _, ..],
            ) => {
                let first = values.remove(0);
                return Ok(values
                    .into_iter()
                    .fold(first, |left, right| self.eval_binary(operator, left, right)));
            }
            _ => None,
        };
        if let Some(truth) = decided {
            return Ok(truth.into());
        }
        if !matches!(operator, Operator::Is | Operator::In)
            && let Some(given) = self.call_operator_overload(&values)
        {
            return Ok(given);
        }
        let is_test = matches!(
            operator,
            Operator::Not | Operator::Is | Operator::Equal | Operator::In | Operator::Compare
        );
        if is_test && self.is_in_model() {
            return Ok(Value::UNKNOWN);
        }
        let all: Value = values
            .iter()
            .map(|value| value.filter(|atom| !is_test || matches!(atom, Atom::Tracked(_))))
            .collect();
        Ok(self.derive(
            &all,
            if is_test { Transform::Condition } else { Transform::Compute },
            Class::Verified,
        ))
    }

    fn without_constants(&self, value: &Value) -> Value {
        let one =
            |atom: &Atom| if let Atom::Str(..) = atom { Atom::Unknown(None) } else { atom.clone() };
        value.atoms().iter().map(one).collect()
    }

    fn eval_logical(&mut self, is_and: bool, operands: &[Expr]) -> EvalResult {
        let mut result = Value::Nothing;
        let mut is_open = false;
        for (index, operand) in operands.iter().enumerate() {
            let value =
                if is_open { self.maybe_run(|it| it.eval(operand)) } else { self.eval(operand)? };
            let truth = self.truthiness(&value);
            if index + 1 == operands.len() || truth == Some(!is_and) {
                // A deciding operand fixes the result, whatever the earlier operands were.
                let is_decisive = truth == Some(false) && is_and
                    || truth == Some(true) && !is_and && matches!(value, Value::One(Atom::Bool(_)));
                return Ok(if is_decisive { value } else { result.union(value) });
            } else if truth.is_none() {
                is_open = true;
                // `a and b` evaluates to `a` only when `a` is falsy.
                result.join(&if is_and {
                    Value::from(false)
                } else {
                    value.filter(|atom| self.atom_truthiness(atom) != Some(false))
                });
            }
        }
        Ok(result)
    }

    fn has_operator_overload(&mut self, values: &[Value]) -> bool {
        !self.is_in_model()
            && values
                .iter()
                .flat_map(Value::objects)
                .any(|one| self.find_member(&one.class, sym!("__operate__")).is_some())
    }

    /// Calls the `__operate__` model, by which any operator on a query or data frame column gives
    /// another column.
    fn call_operator_overload(&mut self, values: &[Value]) -> Option<Value> {
        if !self.has_operator_overload(values) {
            return None;
        }
        (0..values.len()).find_map(|index| {
            let others = values.iter().enumerate().filter(|(other, _)| *other != index);
            self.call_hook(
                &values[index],
                sym!("__operate__"),
                &others.map(|(_, value)| value.clone()).collect::<Vec<_>>(),
            )
        })
    }

    fn eval_binary(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        let is_text = |atom: &Atom| matches!(atom, Atom::Str(..) | Atom::Concat(_));
        let is_type = |atom: &Atom| {
            matches!(atom, Atom::Class(_) | Atom::Generic(_) | Atom::TypeParameter(_))
        };
        let both = [left, right];
        let [left, right] = &both;
        let has = |it: &Self, class| {
            both.iter().flat_map(Value::objects).any(|one| {
                one.class.is_subclass_of(if class {
                    &it.libraries.list
                } else {
                    &it.libraries.dict
                })
            })
        };
        match (operator, left, right) {
            // One iteration stands for many, so a counter may have any value.
            (_, Value::One(Atom::Int(_)), Value::One(Atom::Int(_)))
                if self.control.unbounded_loops > 0 && !self.is_in_model() =>
            {
                Value::UNKNOWN
            }
            (Operator::Add, Value::One(Atom::Int(a)), Value::One(Atom::Int(b))) => {
                Atom::Int(a.wrapping_add(*b)).into()
            }
            (Operator::Subtract, Value::One(Atom::Int(a)), Value::One(Atom::Int(b))) => {
                Atom::Int(a.wrapping_sub(*b)).into()
            }
            (Operator::Multiply, Value::One(Atom::Int(a)), Value::One(Atom::Int(b))) => {
                Atom::Int(a.wrapping_mul(*b)).into()
            }
            _ if let Some(given) = self.call_operator_overload(&both) => given,
            _ if let Some(given) = self.frontend.operate(self, operator, left, right) => given,
            (Operator::Union, ..) if left.any(is_type) || right.any(is_type) => {
                left.clone().union(right.clone())
            }
            (Operator::Union, ..) if has(self, false) => {
                let map = self.new_object(self.libraries.dict.clone());
                for one in &both {
                    self.merge_into(&map, one);
                }
                map.into()
            }
            (Operator::Add | Operator::Union, ..) if has(self, true) => {
                let is_tuple =
                    left.objects().any(|one| one.class.is_subclass_of(&self.libraries.tuple));
                let class = if is_tuple && !self.is_in_model() {
                    &self.libraries.tuple
                } else {
                    &self.libraries.list
                };
                let list = self.new_object(class.clone());
                for one in &both {
                    self.extend_list(&list, one);
                }
                list.into()
            }
            (Operator::Subtract | Operator::Intersect, ..) if has(self, true) => {
                let name = if operator == Operator::Subtract {
                    sym!("_difference")
                } else {
                    sym!("_intersection")
                };
                let model = self.modelled_member(&self.libraries.builtins.clone(), name);
                let made = self.call(&model, Arguments::of(both.to_vec()));
                if made.is_nothing() { left.clone() } else { made }
            }
            (Operator::Multiply, ..) if has(self, true) => {
                let times = constant_position(left).or(constant_position(right));
                let lists: Vec<_> =
                    both.iter().flat_map(Value::objects).filter(|one| self.is_list(one)).collect();
                lists.into_iter().map(|list| self.repeat_list(list, times)).collect()
            }
            (Operator::Add, ..) if left.any(is_text) || right.any(is_text) => {
                self.concatenate(&both)
            }
            (Operator::Divide, ..) if right.any(is_text) => {
                self.concatenate(&[left.clone(), "/".into(), right.clone()])
            }
            (Operator::Modulo, ..) if left.any(is_text) => self.format_percent(left, right),
            _ => {
                self.derive(&left.clone().union(right.clone()), Transform::Compute, Class::Verified)
            }
        }
    }

    pub fn slice(&mut self, value: &Value, start: Option<i64>, end: Option<i64>) -> Value {
        let range = |length: usize| {
            let place = |at: i64| {
                (if at < 0 { length as i64 + at } else { at }).clamp(0, length as i64) as usize
            };
            let start = start.map_or(0, place);
            start..end.map_or(length, place).max(start)
        };
        let one = |atom: &Atom| match atom {
            Atom::Str(text, _) => text.get(range(text.len())).map_or(Value::UNKNOWN, Value::from),
            Atom::Object(list) if list.class.is_subclass_of(&self.libraries.list) => {
                self.slice_list(list, start, end)
            }
            Atom::Object(_) => atom.clone().into(),
            _ => self.derive(&atom.clone().into(), Transform::Extract, Class::Verified),
        };
        value.atoms().iter().map(one).collect()
    }

    pub fn equal(&self, a: &Value, b: &Value) -> Option<bool> {
        if let (Value::One(a), Value::One(b)) = (a, b) {
            return self.atoms_equal(a, b);
        }
        unanimous(
            a.atoms().iter().flat_map(|a| b.atoms().iter().map(move |b| self.atoms_equal(a, b))),
        )
    }

    fn atoms_equal(&self, a: &Atom, b: &Atom) -> Option<bool> {
        let is_constant = |atom: &Atom| match atom {
            Atom::Null | Atom::Bool(_) | Atom::Int(_) | Atom::Str(..) | Atom::Function(_) => true,
            Atom::Class(class) => class.is_known || self.is_in_model(),
            _ => false,
        };
        match (a, b) {
            _ if is_constant(a) && is_constant(b) => Some(a.same_as(b)),
            (Atom::Object(a), Atom::Object(b))
                if a.class.kind() == Some(ClassKind::Variant)
                    && b.class.kind() == Some(ClassKind::Variant) =>
            {
                Some(Rc::ptr_eq(&a.class, &b.class)).filter(|&same| !same || a.peek().is_empty())
            }
            (Atom::Object(one), Atom::Null)
                if !self.frontend.has_optional_type() && self.is_collection(one) =>
            {
                Some(false)
            }
            (text @ Atom::Concat(_), Atom::Str(constant, _))
            | (Atom::Str(constant, _), text @ Atom::Concat(_))
                if [starts_with(text, constant), ends_with(text, constant)]
                    .contains(&Some(false)) =>
            {
                Some(false)
            }
            (Atom::Object(_), Atom::Class(class)) if class.is_known => Some(false),
            (Atom::Unknown(_), _) | (_, Atom::Unknown(_)) => None,
            _ if self.is_in_model() => Some(a.same_as(b)),
            _ => None,
        }
    }

    fn contains(&mut self, holder: &Value, member: &Value) -> Option<bool> {
        let mut answers = Vec::new();
        for (holder, member) in
            holder.atoms().iter().flat_map(|a| member.atoms().iter().map(move |b| (a, b)))
        {
            answers.push(match (holder, member) {
                (Atom::Str(text, _), Atom::Str(part, _)) => Some(text.contains(&**part)),
                (Atom::Object(_), _)
                    if let Some(answer) = self.call_hook(
                        &holder.clone().into(),
                        sym!("__contains__"),
                        &[member.clone().into()],
                    ) =>
                {
                    self.truthiness(&answer)
                }
                (Atom::Object(object), _) => {
                    let is_closed = object.held(CellKey::Any).is_nothing()
                        && object.held(CellKey::Base).is_nothing()
                        && (self.is_in_model() || !object.is_global || !object.peek().is_empty());
                    let is_dict = Rc::ptr_eq(&object.class, &self.libraries.dict);
                    match member {
                        Atom::Str(name, _) if is_dict => match object.cell(CellKey::Name(*name)) {
                            cell if cell.if_set().is_nothing() => is_closed.then_some(false),
                            // A request may omit any of its fields.
                            cell => (self.is_in_model()
                                || cell.atoms().iter().all(|atom| {
                                    !matches!(atom, Atom::Unset | Atom::Deleted | Atom::Tracked(_))
                                }))
                            .then_some(true),
                        },
                        _ if object.class.is_subclass_of(&self.libraries.list) => {
                            let (cells, member) = (object.peek(), member.clone().into());
                            let differs = |index| {
                                let cell = cells.get(CellKey::Index(index))?;
                                let same = self.equal(&cell.if_set(), &member)?;
                                (!same || !cell.may_be_unset()).then_some(!same)
                            };
                            let all = (0..cells.length()).map(differs);
                            all.fold(is_closed.then_some(true), three_valued_and)
                                .map(|lacks| !lacks)
                        }
                        _ => None,
                    }
                }
                _ => None,
            });
        }
        unanimous(answers.into_iter())
    }
}
