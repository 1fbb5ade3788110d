//! Calls: their arguments, what they reach, and running a function's body.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::class::Member;
use super::control::Way;
use super::heap::{Key, Obj};
use super::value::{Atom, Closure, Form, Value};
use super::{Eval, Machine, Stop};
use crate::flow::ir::{Binding, Call, Expr, Function, Item, Parameter, Sort, Takes};
use crate::flow::sym::{Sym, sym};
use crate::limits;

/// How often a function may be running at once. A model stands for many of a library's.
const RECURSION: usize = 2;
const MODEL_RECURSION: usize = 10;

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Sym, Value)>,
    /// What any further position may hold.
    pub more: Value,
    /// Records whose members are further named arguments.
    pub merged: Value,
    pub generics: Vec<Value>,
    pub is_discarded: bool,
}

impl Arguments {
    pub fn of(positional: Vec<Value>) -> Self {
        Self { positional, ..Self::default() }
    }

    pub fn at(&self, index: usize) -> Value {
        self.positional.get(index).unwrap_or(&self.more).clone()
    }

    pub fn named(&self, name: Sym) -> Option<Value> {
        self.named.iter().find(|(own, _)| *own == name).map(|(_, value)| value.held())
    }

    pub fn all(&self) -> Value {
        let named = self.named.iter().map(|(_, value)| value.held());
        self.positional.iter().chain([&self.more, &self.merged]).cloned().chain(named).collect()
    }
}

pub fn function_id(function: &Arc<Function>) -> usize {
    Arc::as_ptr(function) as usize
}

impl Machine {
    pub(super) fn define_function(&mut self, function: &Arc<Function>) -> Eval {
        let (scope, module) = (self.scope_for_closures(), self.module.clone());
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

    /// A decorator that cannot be followed is taken to leave things as they are.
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

    pub(super) fn arguments(&mut self, items: &[Item]) -> Result<Arguments, Stop> {
        let mut all = Arguments::default();
        for item in items {
            match item {
                Item::Plain(value) if all.more.is_nothing() => {
                    all.positional.push(self.eval(value)?)
                }
                Item::Plain(value) | Item::Keyed(_, value) => all.more.join(&self.eval(value)?),
                Item::Named(name, value) => all.named.push((*name, self.eval(value)?)),
                Item::Spread(list) => {
                    let list = self.eval(list)?;
                    for (element, is_sure) in self.each_element(&list) {
                        let is_placed =
                            (is_sure || element.string().is_some()) && all.more.is_nothing();
                        if is_placed {
                            all.positional.push(element)
                        } else {
                            all.more.join(&element)
                        }
                    }
                }
                Item::Merge(map) => {
                    let (map, plain) =
                        (self.eval(map)?, self.new_object(self.libraries.dict.clone()));
                    self.merge_into(&plain, &map);
                    self.spread_map(&plain, &mut all);
                }
            }
        }
        Ok(all)
    }

    fn spread_map(&mut self, map: &Obj, all: &mut Arguments) {
        let cells = map.cells();
        for (key, value) in &cells {
            match key {
                Key::Name(name) if !name.is_hidden() && !value.held().is_nothing() => {
                    all.named.push((*name, value.clone()))
                }
                Key::Base => {
                    let hidden = super::collections::hidden_by(&cells);
                    all.merged.join(&super::trace::map_traces(&value.held(), |trace| {
                        trace.without(&hidden)
                    }))
                }
                Key::Any => {
                    if self.holds_traces(value) {
                        self.unplaced(value);
                    }
                    all.merged.join(&Value::UNKNOWN)
                }
                _ => {}
            }
        }
    }

    pub(super) fn eval_call(&mut self, call: &Call) -> Eval {
        let (callee, generics) = match &call.callee {
            Expr::Applied(inner, generics) => (&**inner, self.eval_all(generics)?),
            other => (other, Vec::new()),
        };
        let (object, name) = match callee {
            Expr::Member(object, name, _) => (&**object, Some(*name)),
            Expr::Name(name) if *name == sym!("super") && !self.rules.is_static => {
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
        let Some(name) = name else {
            if let (Expr::Name(name), Value::One(Atom::Unknown(None))) = (callee, value.present())
                && !name.starts_with('#')
            {
                value = Atom::Unknown(Some(*name)).into();
            }
            return Ok(self.call(&value, arguments).or_unknown());
        };
        if value.traces().next().is_some()
            && self.models.lists("opening-methods", &name)
            && let Some(opened) = self.opened(&value)
        {
            self.write_back(object, opened.clone())?;
            value = opened;
        }
        let result = self.call_method(&value, name, arguments).or_unknown();
        // A string or an unknown value has no cells, so what changes it changes its variable.
        let is_plain = |atom: &Atom| {
            matches!(atom, Atom::Str(..) | Atom::Text(_) | Atom::Unknown(_) | Atom::Trace(_))
        };
        if call.is_discarded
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
        let mut seen_through = Value::Nothing;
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
                None => unknown.add(atom),
            }
        }
        // What is unknown beside an object is usually that object, seen by another way.
        if !targets.is_empty() {
            unknown = unknown.only(|atom| !matches!(atom, Atom::Unknown(_) | Atom::Bool(_)));
        }
        let mut result = Value::Nothing;
        if !unknown.is_nothing() {
            result = self.unknown_method(&unknown, name, &arguments);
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
            Atom::Null | Atom::Failed(_) if !self.rules.is_static => return None,
            Atom::Object(object)
                if !is_dict(self, object) && (!self.rules.is_static || self.is_in_model()) =>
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
            if let Some(held) = self.attribute(object, name).filter(|_| !self.rules.is_static) {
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
        if self.rules.is_static && callee.atoms().len() > 1 {
            callee = self.overloads_for(&callee, &mut arguments);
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

    pub(super) fn invoke(
        &mut self,
        closure: &Rc<Closure>,
        receiver: Option<Value>,
        mut arguments: Arguments,
    ) -> Value {
        let (function, id) = (&closure.function, function_id(&closure.function));
        let is_own = function.at.is_real();
        if is_own && let Some(model) = self.users_model(closure) {
            self.entries.reach(id);
            return self.call_on(&model, receiver, arguments);
        }
        if function.body.is_none() && self.rules.is_static && let Some(name) = function.name
    && arguments.positional.first().into_iter().flat_map(Value::objects).any(|one| self.find(&one.class, name).is_some_and(|own| !own.value.has(|atom| matches!(atom, Atom::Function(other) if other.function.body.is_none()))))
{
    let first = arguments.positional.remove(0);
    return self.call_method(&first, name, arguments);
}
        let running = self.stack.iter().filter(|&&other| other == id).count();
        if self.stack.len() >= limits::FUNCTION_DEPTH {
            self.limit("calls nest too deeply to follow");
        }
        let Some(body) = function.body.as_ref().filter(|_| {
            running < if is_own { RECURSION } else { MODEL_RECURSION }
                && self.stack.len() < limits::FUNCTION_DEPTH
        }) else {
            return self.without_body(closure, &arguments);
        };
        let scope = self.new_scope(&closure.scope);
        if let Some(called) = closure.called {
            scope.put(Key::Name(sym!("self")), receiver.unwrap_or(Value::NULL));
            scope.put(Key::Name(sym!("called")), called.into());
            if !arguments.generics.is_empty() {
                scope.put(Key::Name(sym!("generics")), self.list(arguments.generics.clone()));
            }
        } else if self.rules.is_static && is_own {
            self.bind_types(closure, &scope, receiver, &mut arguments);
        } else {
            arguments.positional.splice(..0, receiver);
        }
        let (at, outer) = (self.at, (self.function, self.function_name));
        if is_own {
            self.entries.reach(id);
            if function.name.is_some() {
                // The call is a step of each value that it passes.
                arguments.positional =
                    arguments.positional.into_iter().map(|value| self.passed(value)).collect();
                arguments.named = arguments
                    .named
                    .into_iter()
                    .map(|(name, value)| (name, self.passed(value)))
                    .collect();
                (self.function, self.function_name) = (id, function.name);
            }
        }
        self.stack.push(id);
        let result = self.within(&scope, &closure.module, |it| {
            it.bind_parameters(closure, arguments).ok()?;
            Some(if is_own && function.name.is_some() {
                it.summarised(closure, |it| it.run_body(closure, body))
            } else {
                it.run_body(closure, body)
            })
        });
        self.stack.pop();
        (self.at, self.function, self.function_name) = (at, outer.0, outer.1);
        result.unwrap_or_default()
    }

    fn passed(&self, value: Value) -> Value {
        if value.traces().next().is_none() {
            return value;
        }
        super::trace::map_traces(&value, |trace| self.stepped(trace.clone(), None))
    }

    /// What `Self` and the type parameters are in this call.
    fn bind_types(
        &mut self,
        closure: &Closure,
        scope: &Obj,
        receiver: Option<Value>,
        arguments: &mut Arguments,
    ) {
        for (name, given) in closure.function.generics.iter().zip(&arguments.generics) {
            scope.put(Key::Name(*name), given.clone());
        }
        let Some(receiver) = receiver else { return };
        let owner = self.classes_of(&closure.scope.get(sym!("Self"))).pop();
        if owner.is_none_or(|owner| owner.sort() == Some(Sort::Interface)) {
            scope.put(Key::Name(sym!("Self")), self.types_of(&receiver));
        }
        if !receiver.has(|atom| matches!(atom, Atom::Class(_))) {
            arguments.positional.insert(0, receiver);
        }
    }

    fn run_body(&mut self, closure: &Closure, body: &Expr) -> Value {
        let function = &closure.function;
        let list = function.yields.then(|| self.new_object(self.libraries.list.clone()));
        let outer = std::mem::replace(&mut self.yields, list.clone());
        let result = self.until(Way::Return, |it| it.eval(body)).unwrap_or_default();
        self.yields = outer;
        match (list, &function.returns) {
            (Some(list), _) => list.into(),
            (None, Some(declared)) if self.may_change_type(&result) => {
                let declared = self.declared(closure, declared);
                self.cite(function.at);
                self.conform(result, &declared)
            }
            _ => result,
        }
    }

    /// A function that is only declared, or that is running already.
    fn without_body(&mut self, closure: &Closure, arguments: &Arguments) -> Value {
        let function = &closure.function;
        let made = match function.body {
            None => self.unknown_call(function.name, &Value::Nothing, arguments),
            Some(_) => self.derive(
                &arguments.all().only(|atom| !matches!(atom, Atom::Object(_))),
                crate::ledger::Transform::Compute,
                crate::ledger::Class::Inferred,
            ),
        };
        let Some(declared) = &function.returns else { return made };
        let declared = self.declared(closure, declared);
        self.conform(made, &declared)
    }

    fn bind_parameters(&mut self, closure: &Closure, mut arguments: Arguments) -> Result<(), Stop> {
        let mut positional = std::mem::take(&mut arguments.positional).into_iter();
        for parameter in &closure.function.parameters {
            let value = match parameter.takes {
                Takes::One if let Some(value) = positional.next() => value,
                Takes::One | Takes::Named => {
                    self.named_argument(closure, parameter, &mut arguments)?
                }
                Takes::Rest => {
                    let rest = self.tuple(positional.by_ref());
                    rest.objects()
                        .for_each(|rest| self.heap.widen(rest, Key::Any, &arguments.more));
                    self.assign(&parameter.pattern, rest)?;
                    continue;
                }
                Takes::NamedRest => {
                    let rest = self.new_object(self.libraries.dict.clone());
                    arguments
                        .named
                        .drain(..)
                        .for_each(|(name, value)| _ = rest.put(Key::Name(name), value));
                    self.heap.widen(&rest, Key::Base, &arguments.merged);
                    self.assign(&parameter.pattern, rest.into())?;
                    continue;
                }
            };
            let value = match &parameter.declared {
                Some(declared) if self.may_change_type(&value) => {
                    let declared = self.declared(closure, declared);
                    self.conform(value, &declared)
                }
                _ => value,
            };
            self.assign(&parameter.pattern, value)?;
        }
        Ok(())
    }

    fn named_argument(
        &mut self,
        closure: &Closure,
        parameter: &Parameter,
        arguments: &mut Arguments,
    ) -> Eval {
        let place = arguments.named.iter().position(|(name, _)| *name == parameter.name);
        let given = place.map_or(Value::UNSET, |place| arguments.named.remove(place).1);
        let mut value = given.held();
        if value.atoms().len() == given.atoms().len() {
            return Ok(value);
        }
        if parameter.takes == Takes::One {
            value.join(&arguments.more);
        }
        // A model's options are not taken from a record that is only passed through it.
        if !arguments.merged.is_nothing() && !(self.is_in_model() && parameter.default.is_some()) {
            value.join(&self.index(&arguments.merged, &parameter.name.into()));
            arguments.merged = super::trace::map_traces(&arguments.merged, |trace| {
                trace.without(&[parameter.name])
            });
        }
        Ok(match &parameter.default {
            Some(default) => {
                value.or(self.within(&closure.scope, &closure.module, |it| it.eval(default))?)
            }
            None if value.is_nothing() && self.is_in_model() => Value::NULL,
            None => value.or_unknown(),
        })
    }

    /// The user's model of one of the repository's own functions.
    fn users_model(&mut self, closure: &Closure) -> Option<Value> {
        self.program.models.as_ref()?;
        let owner = self.classes_of(&closure.scope.get(sym!("__class__"))).pop();
        let (owner, name) = (
            owner.map_or(String::new(), |owner| format!("{}.", owner.name)),
            closure.function.name?,
        );
        let path = format!("{}.{owner}{name}", closure.module.name);
        let row = self.models.row(&path).filter(|row| row.is_users)?;
        Some(self.model(&row, Sym::new(&path), name))
    }
}
