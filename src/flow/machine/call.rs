//! Function definitions, and the resolution of calls to their targets.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::aliases::{Returned, is_plain};
use super::arguments::{Arguments, default_key};
use super::class::Member;
use super::heap::Obj;
use super::value::{Atom, Closure, Form, Value};
use super::{Eval, Machine};
use crate::flow::ir::{Binding, Call, Expr, Function};
use crate::flow::sym::{Sym, sym};
use crate::limits;

pub fn function_id(function: &Arc<Function>) -> usize {
    Arc::as_ptr(function) as usize
}

impl Machine {
    pub(super) fn define_function(&mut self, function: &Arc<Function>) -> Eval {
        let mut scope = self.scope_for_closures();
        let module = self.module.clone();
        // A default that names a variable captures its current value.
        if !scope.is_lasting {
            for parameter in &function.parameters {
                if let Some(Expr::Name(name)) = parameter.default {
                    let value = self.look_up(name);
                    scope = self.new_scope(&scope);
                    scope.put(default_key(parameter), value);
                }
            }
        }
        let closure = Rc::new(Closure {
            function: function.clone(),
            scope,
            module,
            wraps: RefCell::default(),
            called: None,
        });
        if function.at.is_real() && function.name.is_some() {
            self.entries.note_function(&closure);
            self.cite(function.at);
        }
        self.decorate(Atom::Function(closure).into(), &function.decorators)
    }

    /// Applies decorators. One that cannot be analyzed is assumed to return its argument.
    pub(super) fn decorate(&mut self, mut value: Value, decorators: &[Expr]) -> Eval {
        let at = self.at;
        for decorator in decorators.iter().rev() {
            let decorator = self.eval(decorator)?.only(|atom| match atom {
                Atom::Class(class) => class.is_known,
                other => matches!(
                    other,
                    Atom::Function(_) | Atom::Bound(_) | Atom::Object(_) | Atom::Primitive(_)
                ),
            });
            let is_class = value.has(|atom| matches!(atom, Atom::Class(_)));
            let made =
                self.call(&decorator, Arguments::of(vec![value.clone()])).only(|atom| match atom {
                    Atom::Function(_) | Atom::Object(_) | Atom::Bound(_) => !is_class,
                    other => matches!(other, Atom::Class(_)),
                });
            if !made.is_nothing() {
                value = made;
            }
        }
        self.at = at;
        Ok(value)
    }

    pub(super) fn eval_call(&mut self, call: &Call) -> Eval {
        let (callee, generics) = match &call.callee {
            Expr::Applied(inner, generics) => (&**inner, self.eval_all(generics)?),
            other => (other, Vec::new()),
        };
        let (object, name) = match callee {
            Expr::Member(object, name, _) => (&**object, Some(*name)),
            Expr::Name(name) if *name == sym!("super") && !self.rules.has_traits => {
                return Ok(self.parent_view());
            }
            other => (other, None),
        };
        let mut value = self.eval(object)?;
        let arguments = Arguments {
            generics,
            is_discarded: call.is_discarded,
            ..self.arguments(&call.arguments)?
        };
        self.cite(call.at);
        self.returned = Returned::Nothing;
        let Some(name) = name else {
            if let (Expr::Name(name), Value::One(Atom::Unknown(None))) = (callee, value.present())
                && !name.starts_with('#')
            {
                value = Atom::Unknown(Some(*name)).into();
            }
            let result = self.call(&value, arguments).or_unknown();
            return self.take_back(call).map(|()| result);
        };
        if value.traces().next().is_some() && self.models.lists("opening-methods", &name) {
            value = self.open_in_place(object, value)?;
        }
        let result = self.call_method(&value, name, arguments).or_unknown();
        self.take_back(call)?;
        // A string or an unknown value is not a heap object, so a mutating method updates its
        // variable.
        if (call.is_discarded || self.rules.has_traits)
            && call.at.is_real()
            && value.has(is_plain)
            && self.models.lists("changing-methods", &name)
        {
            self.write_back(object, value.only(|atom| !is_plain(atom)).or(result.only(is_plain)))?;
        }
        Ok(result)
    }

    fn parent_view(&mut self) -> Value {
        let class = self.own_class();
        let scopes = std::iter::successors(Some(&self.scope), |scope| scope.outer.as_ref());
        let method = scopes.take_while(|scope| scope.get(sym!("__class__")).is_nothing()).last();
        let receiver = method.and_then(|scope| scope.cells().into_iter().next());
        match self.classes_of(&class).pop().zip(receiver) {
            Some((class, (_, receiver))) => Atom::Super(Rc::new((receiver.held(), class))).into(),
            None => Value::UNKNOWN,
        }
    }

    pub(super) fn call_method(&mut self, value: &Value, name: Sym, arguments: Arguments) -> Value {
        // Each function runs once, for all the receivers that share it.
        let mut targets = Vec::<(Value, Option<Value>)>::new();
        let mut unknown = Value::Nothing;
        let (mut seen_through, mut result) = (Value::Nothing, Value::Nothing);
        for atom in value.atoms() {
            match self.target(atom, name) {
                Some((function, receiver)) => {
                    match targets.iter_mut().find(|(known, _)| known.same(&function)) {
                        Some((_, Some(all))) => all.join(&receiver.unwrap_or_default()),
                        _ => targets.push((function, receiver)),
                    }
                }
                None if matches!(atom, Atom::Null | Atom::Failed(_)) => {}
                None if let Atom::Object(one) = atom
                    && let Some(inner) = self.dereferenced(one) =>
                {
                    seen_through.join(&inner)
                }
                None if self.rules.has_beans
                    && let Some(given) = self.call_on_data(atom, name, &arguments) =>
                {
                    result.join(&given)
                }
                None => unknown.add(atom),
            }
        }
        // An unknown atom beside an object is usually that same object, reached by another path.
        if !targets.is_empty() {
            unknown = unknown
                .only(|atom| !matches!(atom, Atom::Unknown(_) | Atom::Bool(_) | Atom::Function(_)));
        }
        if !unknown.is_nothing() {
            result.join(&self.unknown_method(&unknown, name, &arguments));
        }
        if !seen_through.is_nothing() {
            result.join(&self.call_method(&seen_through, name, arguments.clone()));
        }
        if let [(function, receiver)] = &mut targets[..] {
            return result.or(self.call_on(function, receiver.take(), arguments));
        }
        let each = self.either(targets.len(), |it, index| {
            let (function, receiver) = &targets[index];
            Ok(it.call_on(function, receiver.clone(), arguments.clone()))
        });
        result.or(each.unwrap_or_default())
    }

    fn target(&mut self, atom: &Atom, name: Sym) -> Option<(Value, Option<Value>)> {
        let is_dict = |it: &Self, object: &Obj| Rc::ptr_eq(&object.class, &it.libraries.dict);
        match atom {
            Atom::Module(_) | Atom::Class(_) | Atom::Applied(_) => {
                return Some((self.member(&atom.clone().into(), name).or_unknown(), None));
            }
            Atom::Function(_) | Atom::Bound(_) if self.rules.has_beans => {
                return Some((atom.clone().into(), None));
            }
            Atom::Null | Atom::Failed(_) if !self.rules.has_traits => return None,
            Atom::Object(object)
                if !is_dict(self, object) && (!self.rules.is_typed() || self.is_in_model()) =>
            {
                let own =
                    object.get(name).only(|atom| !matches!(atom, Atom::Trace(_) | Atom::Null));
                if !own.is_nothing()
                    && (object.class.defined.is_some() || self.find(&object.class, name).is_none())
                {
                    return Some((own, None));
                }
            }
            _ => {}
        }
        let Some((Member { value, binding }, receiver)) = self.method(atom, name) else {
            let class = self.class_of(atom);
            let Atom::Object(object) = atom else {
                return Some((self.any_method(&class, name)?, Some(atom.clone().into())));
            };
            if let Some(held) = self.attribute(object, name).filter(|_| !self.rules.is_typed()) {
                return Some((held, None));
            }
            return Some((self.any_method(&class, name)?, Some(atom.clone().into())));
        };
        let is_function = value.has(|atom| matches!(atom, Atom::Function(_) | Atom::Primitive(_)));
        Some(match binding {
            Binding::Instance if is_function => (value, Some(receiver)),
            _ => (self.bound(Member { value, binding }, &receiver, true), None),
        })
    }

    pub(super) fn call(&mut self, callee: &Value, arguments: Arguments) -> Value {
        self.call_on(callee, None, arguments)
    }

    pub(super) fn call_on(
        &mut self,
        callee: &Value,
        receiver: Option<Value>,
        arguments: Arguments,
    ) -> Value {
        if let Value::One(atom) = callee {
            return self.call_atom(atom, receiver, arguments);
        }
        let callee = callee.only(|atom| !matches!(atom, Atom::Null | Atom::Module(_)));
        let known = callee.only(|atom| !matches!(atom, Atom::Unknown(_)));
        let mut callee = if known.is_nothing() { callee } else { known };
        let mut arguments = arguments;
        if self.rules.has_traits && callee.atoms().len() > 1 {
            callee = self.overloads_for(&callee, &mut arguments);
        }
        if self.rules.has_beans {
            callee = self.overloads_by_parameters(&callee, receiver.is_some(), &mut arguments);
        }
        let atoms = callee.atoms();
        self.either(atoms.len(), |it, index| {
            Ok(it.call_atom(&atoms[index], receiver.clone(), arguments.clone()))
        })
        .unwrap_or_default()
    }

    fn call_atom(
        &mut self,
        atom: &Atom,
        receiver: Option<Value>,
        mut arguments: Arguments,
    ) -> Value {
        match atom {
            Atom::Function(closure) => self.invoke(closure, receiver, arguments),
            Atom::Primitive(primitive) => {
                arguments.positional.splice(..0, receiver);
                primitive.1(self, arguments)
            }
            Atom::Bound(parts) => self.call_on(&parts.0, Some(parts.1.clone()), arguments),
            Atom::Class(class) => self.instantiate(class, arguments),
            Atom::Applied(applied) => match &applied.form {
                Form::Of(head) => self.call_on(
                    head,
                    receiver,
                    Arguments { generics: applied.arguments.clone(), ..arguments },
                ),
                _ => Value::UNKNOWN,
            },
            Atom::Object(_) if self.stack.len() < limits::FUNCTION_DEPTH => {
                arguments.positional.splice(..0, receiver);
                self.stack.push(0);
                let result = self.call_method(&atom.clone().into(), sym!("__call__"), arguments);
                self.stack.pop();
                result
            }
            Atom::Unknown(origin) => self.unknown_call(*origin, &Value::Nothing, &arguments),
            Atom::Trace(_) => self.unknown_call(None, &atom.clone().into(), &arguments),
            Atom::Overflow => {
                self.limit("a call may reach too many functions to follow them all");
                Value::UNKNOWN
            }
            _ => Value::Nothing,
        }
    }
}
