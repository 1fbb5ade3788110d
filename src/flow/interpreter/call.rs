//! Function definitions, and the resolution of calls to their targets.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::aliases::{MutArgumentUpdates, is_immutable};
use super::arguments::{Arguments, default_key};
use super::class::Member;
use super::generators::Consumer;
use super::heap::ObjectRef;
use super::value::{Atom, Closure, GenericKind, Value};
use super::{EvalResult, Interpreter};
use crate::flow::ir::{Binding, Call, Expr, Function};
use crate::flow::sym::{Sym, sym};
use crate::limits;

pub fn function_id(function: &Arc<Function>) -> usize {
    Arc::as_ptr(function) as usize
}

impl Interpreter {
    pub fn define_function(&mut self, function: &Arc<Function>) -> EvalResult {
        let mut scope = self.scope_for_closures();
        let module = self.module.clone();
        // A default that names a variable captures its current value.
        if !scope.is_global {
            for parameter in &function.parameters {
                if let Some(default @ (Expr::Name(_) | Expr::Member(..) | Expr::Index(..))) =
                    &parameter.default
                {
                    let value = self.eval(default)?;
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
            model_name: None,
        });
        if function.at.is_in_source() && function.name.is_some() {
            self.entry_points.register_function(&closure);
            self.set_location(function.at);
        }
        self.decorate(Atom::Function(closure).into(), &function.decorators)
    }

    /// Applies decorators. One that cannot be analyzed is assumed to return its argument.
    pub fn decorate(&mut self, mut value: Value, decorators: &[Expr]) -> EvalResult {
        let at = self.at;
        for written in decorators.iter().rev() {
            let decorator = self.eval(written)?;
            self.note_unknown_decorator(written, &decorator, &value);
            let decorator = decorator.filter(|atom| match atom {
                Atom::Class(class) => class.is_known,
                other => matches!(
                    other,
                    Atom::Function(_) | Atom::BoundMethod(_) | Atom::Object(_) | Atom::Primitive(_)
                ),
            });
            let is_class = value.any(|atom| matches!(atom, Atom::Class(_)));
            let made =
                self.call(&decorator, Arguments::of(vec![value.clone()])).filter(
                    |atom| match atom {
                        Atom::Function(_) | Atom::Object(_) | Atom::BoundMethod(_) => !is_class,
                        other => matches!(other, Atom::Class(_)),
                    },
                );
            if !made.is_nothing() {
                value = made;
            }
        }
        self.at = at;
        Ok(value)
    }

    pub fn eval_call(&mut self, call: &Call) -> EvalResult {
        self.eval_call_yielding_to(call, None)
    }

    pub fn eval_call_yielding_to(
        &mut self,
        call: &Call,
        consumer: Option<Rc<Consumer>>,
    ) -> EvalResult {
        if self.recording.is_some()
            && let Some(result) = self.eval_recorded_call(call)
        {
            return result;
        }
        let (callee, generics) = match &call.callee {
            Expr::Generic(inner, generics) => (&**inner, self.eval_all(generics)?.into()),
            other => (other, Box::default()),
        };
        let (object, name) = match callee {
            Expr::Member(object, name, _) => (&**object, Some(*name)),
            Expr::Name(name) if *name == sym!("super") => {
                return Ok(self.super_proxy());
            }
            other => (other, None),
        };
        let called = if let Expr::Name(own) = callee { Some(*own) } else { name };
        let mut value = self.eval(object)?;
        let mut arguments = self.eval_arguments_of(called, &call.arguments)?;
        (arguments.generics, arguments.consumer) = (generics, consumer);
        arguments.is_discarded = call.is_discarded;
        self.set_location(call.at);
        self.mut_argument_updates = MutArgumentUpdates::Nothing;
        let Some(name) = name else {
            if let Expr::Name(name) = callee
                && value.has_unknown()
                && matches!(value.without_null_or_err(), Value::One(Atom::Unknown(None)))
                && !name.starts_with('#')
            {
                value = Atom::Unknown(Some(*name)).into();
            }
            let result = self.call(&value, arguments).or_unknown();
            return self.write_back_arguments(call).map(|()| result);
        };
        if value.tracked().next().is_some() && self.models.list_contains("opening-methods", &name) {
            value = self.make_mutable_in_place(object, value)?;
        }
        let result = self.call_method(&value, name, arguments).or_unknown();
        self.write_back_arguments(call)?;
        // A string or an unknown value is not a heap object, so a mutating method updates its
        // variable.
        if (call.is_discarded || self.frontend.mutates_values())
            && call.at.is_in_source()
            && value.any(is_immutable)
            && self.models.list_contains("changing-methods", &name)
        {
            self.write_back(
                object,
                value
                    .filter(|atom| !is_immutable(atom) || matches!(atom, Atom::Unknown(_)))
                    .union(result.filter(is_immutable)),
            )?;
        }
        if call.is_discarded
            && matches!(object, Expr::Member(_, _, at) if at.is_in_source())
            && self.models.list_contains("changing-methods", &name)
        {
            self.announce_change_in_place(object)?;
        }
        Ok(result)
    }

    fn super_proxy(&mut self) -> Value {
        let class = self.enclosing_class();
        let scopes = std::iter::successors(Some(&self.scope), |scope| scope.parent_scope.as_ref());
        let method = scopes.take_while(|scope| scope.get(sym!("__class__")).is_nothing()).last();
        let receiver = method.and_then(|scope| scope.peek().iter().next().cloned());
        match self.classes_of(&class).pop().zip(receiver) {
            Some((class, (_, receiver))) => Atom::Super(Rc::new((receiver.if_set(), class))).into(),
            None => Value::UNKNOWN,
        }
    }

    pub fn call_method(&mut self, value: &Value, name: Sym, arguments: Arguments) -> Value {
        // Each function runs once, for all the receivers that share it.
        let mut targets = Vec::<(Value, Option<Value>)>::new();
        let mut unknown = Value::Nothing;
        let (mut seen_through, mut result) = (Value::Nothing, Value::Nothing);
        for atom in value.atoms() {
            if let Some(inner) = self.frontend.forwarding_target(self, atom, name) {
                seen_through.join(&inner);
                continue;
            }
            match self.resolve_call_target(atom, name) {
                Some((function, receiver)) if value.atoms().len() == 1 => {
                    return self.call_with_receiver(&function, receiver, arguments);
                }
                Some((function, receiver)) => {
                    match targets.iter_mut().find(|(known, _)| known.same_as(&function)) {
                        Some((_, Some(all))) => all.join(&receiver.unwrap_or_default()),
                        _ => targets.push((function, receiver)),
                    }
                }
                None if matches!(atom, Atom::Null | Atom::Err(_)) => {}
                None if let Atom::Object(one) = atom
                    && let Some(inner) = self.frontend.delegate(self, one) =>
                {
                    seen_through.join(&inner)
                }
                None if let Some(given) =
                    self.frontend.call_on_data(self, atom, name, &arguments) =>
                {
                    result.join(&given)
                }
                None => unknown.add(atom),
            }
        }
        // An unknown atom beside an object is usually that same object, reached by another path.
        if !targets.is_empty() {
            unknown = unknown.filter(|atom| {
                !matches!(atom, Atom::Unknown(_) | Atom::Bool(_) | Atom::Function(_))
            });
        }
        if !unknown.is_nothing() {
            result.join(&self.unknown_method(&unknown, name, &arguments));
        }
        if !seen_through.is_nothing() {
            result.join(&self.call_method(&seen_through, name, arguments.clone()));
        }
        if let [(function, receiver)] = &mut targets[..] {
            return result.union(self.call_with_receiver(function, receiver.take(), arguments));
        }
        let call_each = |it: &mut Self| {
            let each = it.fork(targets.len(), |it, index| {
                let (function, receiver) = &targets[index];
                Ok(it.call_with_receiver(function, receiver.clone(), arguments.clone()))
            });
            each.unwrap_or_default()
        };
        // Which of several arguments goes with which of several methods is not known.
        let is_own = |atom: &Atom| matches!(atom, Atom::Function(closure) if closure.function.at.is_in_source());
        let own = targets
            .iter()
            .filter(|(function, receiver)| receiver.is_some() && function.any(is_own));
        let is_guess = own.count() > 1
            && arguments.positional.iter().any(|given| self.is_one_of_several(given));
        result.union(if is_guess { self.as_inferred(call_each) } else { call_each(self) })
    }

    /// Whether a value may be data from either of two places, or either of two lists or maps.
    fn is_one_of_several(&self, value: &Value) -> bool {
        let mut sources =
            value.tracked().map(|tracked| self.access_paths.source(tracked.access_path));
        sources.next().is_some_and(|first| sources.any(|other| other != first))
            || value.objects().filter(|one| self.is_collection(one)).count() > 1
    }

    fn resolve_call_target(&mut self, atom: &Atom, name: Sym) -> Option<(Value, Option<Value>)> {
        let is_dict = |it: &Self, object: &ObjectRef| Rc::ptr_eq(&object.class, &it.libraries.dict);
        match atom {
            Atom::Module(_) | Atom::Class(_) | Atom::Generic(_) => {
                return Some((self.member_of(atom, name).or_unknown(), None));
            }
            Atom::Function(_) | Atom::BoundMethod(_)
                if let Some(function) = self.frontend.method_of_function(atom) =>
            {
                return Some((function, None));
            }
            Atom::Null | Atom::Err(_) if !self.frontend.has_optional_type() => return None,
            Atom::Object(object)
                if !is_dict(self, object)
                    && (!self.frontend.declares_members() || self.is_in_model()) =>
            {
                let own =
                    object.get(name).filter(|atom| !matches!(atom, Atom::Tracked(_) | Atom::Null));
                if !own.is_nothing()
                    && (object.class.definition.is_some()
                        || self.find_member(&object.class, name).is_none())
                {
                    return Some((own, None));
                }
            }
            _ => {}
        }
        let Some((Member { value, binding }, receiver)) = self.find_method(atom, name) else {
            let class = self.class_of(atom);
            let Atom::Object(object) = atom else {
                return Some((self.wildcard_method(&class, name)?, Some(atom.clone().into())));
            };
            if let Some(held) =
                self.attribute(object, name).filter(|_| !self.frontend.declares_members())
            {
                return Some((held, None));
            }
            return Some((self.wildcard_method(&class, name)?, Some(atom.clone().into())));
        };
        let is_function = value.any(|atom| matches!(atom, Atom::Function(_) | Atom::Primitive(_)));
        Some(match binding {
            Binding::Instance if is_function => (value, Some(receiver)),
            _ => (self.bind_member(Member { value, binding }, &receiver, true), None),
        })
    }

    #[inline]
    pub fn call(&mut self, callee: &Value, arguments: Arguments) -> Value {
        self.call_with_receiver(callee, None, arguments)
    }

    #[inline]
    pub fn call_with_receiver(
        &mut self,
        callee: &Value,
        receiver: Option<Value>,
        mut arguments: Arguments,
    ) -> Value {
        match callee {
            Value::One(Atom::Primitive(primitive)) => {
                arguments.prepend(receiver);
                primitive.1(self, arguments)
            }
            Value::One(atom) => self.call_atom(atom, receiver, arguments),
            _ => self.call_each(callee, receiver, arguments),
        }
    }

    fn call_each(
        &mut self,
        callee: &Value,
        receiver: Option<Value>,
        mut arguments: Arguments,
    ) -> Value {
        let callee = callee.filter(|atom| !matches!(atom, Atom::Null | Atom::Module(_)));
        let known = callee.filter(|atom| !matches!(atom, Atom::Unknown(_)));
        let callee = if known.is_nothing() { callee } else { known };
        let callee =
            self.frontend.choose_overloads(self, callee, receiver.is_some(), &mut arguments);
        let atoms = callee.atoms();
        self.fork(atoms.len(), |it, index| {
            Ok(it.call_atom(&atoms[index], receiver.clone(), arguments.clone()))
        })
        .unwrap_or_default()
    }

    /// Whether a model is called through a base class, as in `Form.__init__(self)`.
    fn is_given_its_instance(&self, method: &(Value, Value), arguments: &Arguments) -> bool {
        let (Value::One(Atom::Function(closure)), Value::One(Atom::Class(class))) = method else {
            return false;
        };
        let is_own =
            |one: &ObjectRef| one.class.definition.is_some() && one.class.is_subclass_of(class);
        !self.frontend.declares_members()
            && closure
                .model_name
                .is_some_and(|name| name == sym!("__init__") || class.definition.is_none())
            && arguments.positional.first().is_some_and(|first| first.objects().any(is_own))
    }

    fn call_atom(
        &mut self,
        atom: &Atom,
        receiver: Option<Value>,
        mut arguments: Arguments,
    ) -> Value {
        match atom {
            Atom::Function(closure) if closure.function.is_generator => {
                self.call_generator(closure, receiver, arguments)
            }
            Atom::Function(closure) => self.invoke(closure, receiver, arguments),
            Atom::Primitive(primitive) => {
                arguments.prepend(receiver);
                primitive.1(self, arguments)
            }
            Atom::BoundMethod(parts) if self.is_given_its_instance(parts, &arguments) => {
                let instance = arguments.positional.remove(0);
                self.call_with_receiver(&parts.0, Some(instance), arguments)
            }
            Atom::BoundMethod(parts) => {
                self.call_with_receiver(&parts.0, Some(parts.1.clone()), arguments)
            }
            Atom::Class(class) => self.instantiate(class, arguments),
            Atom::Generic(applied) => match &applied.kind {
                GenericKind::Other(head) => self.call_with_receiver(
                    head,
                    receiver,
                    Arguments { generics: applied.arguments[..].into(), ..arguments },
                ),
                _ => Value::UNKNOWN,
            },
            Atom::Object(_) if self.call_stack.len() < limits::FUNCTION_DEPTH => {
                arguments.prepend(receiver);
                self.call_stack.push(0);
                let result = self.call_method(&atom.clone().into(), sym!("__call__"), arguments);
                self.call_stack.pop();
                result
            }
            Atom::Unknown(origin) => self.unknown_call(*origin, &Value::Nothing, &arguments),
            Atom::Tracked(_) => self.unknown_call(None, &atom.clone().into(), &arguments),
            Atom::Overflow => {
                self.record_limit_gap("a call may reach too many functions to follow them all");
                Value::UNKNOWN
            }
            _ => Value::Nothing,
        }
    }
}
