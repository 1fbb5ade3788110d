//! Reads and sets the members of a value, and finds its methods.

use std::rc::Rc;

use super::Machine;
use super::arguments::Arguments;
use super::class::{Class, Member};
use super::copier::doubt_key;
use super::heap::{Key, Obj};
use super::trace::doubted;
use super::value::{Atom, Form, Value};
use crate::flow::ir::Binding;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{self, Transform};
use crate::limits;

/// The cell that points to an object's owner. Digests skip it.
pub fn owner_key() -> Key {
    Key::Name(sym!("__owner__"))
}

fn is_callable(atom: &Atom) -> bool {
    matches!(atom, Atom::Function(_) | Atom::Primitive(_))
}

impl Machine {
    pub(super) fn member(&mut self, value: &Value, name: Sym) -> Value {
        match value {
            Value::One(atom) => self.member_of(atom, name),
            _ => {
                let found = value.atoms().iter().map(|atom| self.member_of(atom, name)).collect();
                if !self.rules.has_traits && is_of_many_classes(value) {
                    doubted(&found)
                } else {
                    found
                }
            }
        }
    }

    fn member_of(&mut self, atom: &Atom, name: Sym) -> Value {
        match atom {
            Atom::Object(object) => {
                self.attribute(object, name).unwrap_or_else(|| self.missing(object, name))
            }
            Atom::Module(module) => self.module_member(module, name),
            Atom::Class(class) if class.defined.is_none() => self.longer_name(class, name),
            Atom::Class(class) => self.class_member(class, name),
            Atom::Applied(applied) => match &applied.form {
                Form::Of(head) => self.member(head, name),
                _ => self
                    .classes_of(&atom.clone().into())
                    .iter()
                    .map(|class| self.member_of(&Atom::Class(class.clone()), name))
                    .collect(),
            },
            Atom::Trace(_) if name.starts_with(|c: char| c.is_ascii_digit()) => self.index(
                &atom.clone().into(),
                &name.parse().map_or(Value::UNKNOWN, |at| Atom::Int(at).into()),
            ),
            Atom::Trace(trace) if self.rules.is_typed() || self.spots.depth(trace.spot) == 0 => {
                self.take(trace, name)
            }
            // Plain data has no attributes, so this extracts a part, such as the year of a date.
            Atom::Trace(trace) if name == sym!("value") => Atom::Trace(trace.clone()).into(),
            Atom::Trace(trace) => {
                let is_known = self.models.lists("parts-of-values", &name);
                let class =
                    if is_known { ledger::Class::Verified } else { ledger::Class::Inferred };
                self.transformed(trace, Transform::Extract, class).into()
            }
            Atom::Super(parts) => match self.method(atom, name) {
                Some((member, _)) => self.bound(member, &parts.0, true),
                None => Value::UNKNOWN,
            },
            Atom::Function(closure) if name == sym!("__name__") => {
                closure.function.name.map_or(Value::UNKNOWN, Value::from)
            }
            Atom::Unknown(_) | Atom::Overflow => atom.clone().into(),
            Atom::Str(..) | Atom::Text(_) if name == sym!("value") || &*name == "0" => {
                atom.clone().into()
            }
            Atom::Function(_) if self.rules.has_traits => Value::Nothing,
            Atom::Null | Atom::Bool(_) | Atom::Failed(_) => Value::Nothing,
            _ => Value::UNKNOWN,
        }
    }

    fn class_member(&mut self, class: &Rc<Class>, name: Sym) -> Value {
        if name == sym!("__name__") {
            return class.name.into();
        } else if let Some(provided) = self.provided_member(class, name) {
            return self
                .hook(&provided, sym!("__on_class__"), vec![class.clone().into()])
                .unwrap_or(provided);
        }
        let any = self.libraries.any.clone();
        match self
            .find(class, name)
            .or_else(|| self.rules.has_traits.then(|| self.find(&any, name))?)
        {
            Some(member) => self.bound(member, &class.clone().into(), false),
            None => Atom::Unknown(class.unknown_base()).into(),
        }
    }

    fn provided_member(&mut self, class: &Rc<Class>, name: Sym) -> Option<Value> {
        Some(self.provided(class)?.get(name)).filter(|value| !value.is_nothing())
    }

    /// Binds a class member to its receiver, which is an instance or the class.
    pub(super) fn bound(
        &mut self,
        Member { value, binding }: Member,
        receiver: &Value,
        is_instance: bool,
    ) -> Value {
        let is_model =
            value.has(|atom| matches!(atom, Atom::Function(closure) if closure.called.is_some()));
        let receiver = match binding {
            Binding::Property if is_instance || is_model => {
                return self.call_on(&value, Some(receiver.clone()), Arguments::default());
            }
            Binding::Class => self.types_of(receiver),
            Binding::Instance if (is_instance || is_model) && value.has(is_callable) => {
                receiver.clone()
            }
            // The class is passed as the receiver so that `Self` can be bound.
            _ if self.rules.has_traits && !is_instance && value.has(is_callable) => {
                receiver.clone()
            }
            _ => return value,
        };
        Atom::Bound(Rc::new((value, receiver))).into()
    }

    pub(super) fn types_of(&self, value: &Value) -> Value {
        let of = |atom: &Atom| match atom {
            Atom::Class(_) => atom.clone(),
            Atom::Object(_) | Atom::Str(..) => Atom::Class(self.class_of(atom)),
            _ => Atom::Unknown(None),
        };
        value.atoms().iter().map(of).collect()
    }

    /// `None` if neither the object nor its class has the member.
    pub(super) fn attribute(&mut self, object: &Obj, name: Sym) -> Option<Value> {
        let is_dict = Rc::ptr_eq(&object.class, &self.libraries.dict);
        let position = || name.parse().ok().filter(|_| object.class.defined.is_none());
        let key = name
            .starts_with(|c: char| c.is_ascii_digit())
            .then(position)
            .flatten()
            .map_or(Key::Name(name), Key::Index);
        let cell = if is_dict { Value::UNSET } else { object.cell(key) };
        let own = cell.held();
        let value = match (cell.may_be_unset(), own.is_nothing()) {
            (false, _) => own,
            (true, true) => self.inherited(object, name)?,
            (true, false) => own.or(self.inherited(object, name).unwrap_or_default()),
        };
        let may_change = !self.is_in_model()
            && (object.is_lasting || object.cell(Key::Base).has_unknown())
            && self.reassigned.contains(&name);
        Some(if may_change { self.changing_member(object, name, value) } else { value })
    }

    fn inherited(&mut self, object: &Obj, name: Sym) -> Option<Value> {
        let receiver = Value::from(object.clone());
        if name == sym!("__class__") {
            return Some(object.class.clone().into());
        } else if let Some(provided) = self.provided_member(&object.class, name) {
            let found = self.hook(&provided, sym!("__get__"), vec![receiver]).unwrap_or(provided);
            let is_sure = object.cell(doubt_key()).may_be_unset();
            return Some(if is_sure {
                found
            } else {
                self.weakened(&found, ledger::Class::Inferred)
            });
        }
        let member = self.find(&object.class, name);
        let base = object.cell(Key::Base).held();
        let declared = (!base.is_nothing()).then(|| self.field_type(object, name)).flatten();
        let Some(declared) = declared else {
            let member = member.filter(|member| {
                !self.rules.has_traits || self.is_in_model() || member.binding == Binding::Property
            })?;
            let described = self.hook(
                &member.value,
                sym!("__get__"),
                vec![receiver.clone(), object.class.clone().into()],
            );
            return Some(described.unwrap_or_else(|| self.bound(member, &receiver, true)));
        };
        let usual = member
            .map(|member| member.value.only(|atom| matches!(atom, Atom::Str(..))))
            .unwrap_or_default();
        let held = self.member(&base, name).or_unknown();
        Some(self.conform(held, &declared).or(usual))
    }

    fn missing(&mut self, object: &Obj, name: Sym) -> Value {
        let receiver = Value::from(object.clone());
        if name.is_hidden() {
            return Value::NULL;
        } else if let Some(found) = self.hook(&receiver, sym!("__getattr__"), vec![name.into()]) {
            return found;
        } else if self.field_type(object, name).is_none()
            && let Some(inner) = self.dereferenced(object)
        {
            return self.member(&inner, name);
        } else if self.rules.has_traits && &*name == "0" {
            // A library's wrapper type is treated as the value inside it.
            return receiver;
        }
        let base = object.cell(Key::Base).held();
        let found = self.member(&base, name).or(object.cell(Key::Any).held());
        if !found.is_nothing() && !found.has_unknown()
            || self.is_in_model() && object.class.defined.is_none()
        {
            return if found.is_nothing() { Value::NULL } else { found };
        }
        let origin = object.class.unknown_base().or(object
            .class
            .defined
            .is_none()
            .then_some(object.class.name));
        let value = self.changing_member(object, name, Atom::Unknown(origin).into()).or(found);
        match self.field_type(object, name) {
            Some(declared) => self.conform(value, &declared),
            None => value,
        }
    }

    /// The `Deref` target of a wrapper that the repository defines.
    pub(super) fn dereferenced(&mut self, object: &Obj) -> Option<Value> {
        if !self.rules.has_traits || object.class.defined.is_none() {
            return None;
        }
        let inner = self.hook(&object.clone().into(), sym!("deref"), Vec::new())?;
        // Follow only one `deref`, which is usually enough and cannot loop.
        let is_wrapper = inner.objects().any(|one| self.find(&one.class, sym!("deref")).is_some());
        if is_wrapper { None } else { Some(inner) }
    }

    /// Calls the method on each object whose class has it. `None` if none does.
    pub(super) fn hook(
        &mut self,
        value: &Value,
        name: Sym,
        arguments: Vec<Value>,
    ) -> Option<Value> {
        let mut result = None;
        for object in value.objects() {
            if let Some(member) = self.find(&object.class, name) {
                let given = self.call_on(
                    &member.value,
                    Some(object.clone().into()),
                    Arguments::of(arguments.clone()),
                );
                result = Some(result.unwrap_or(Value::Nothing).or(given));
            }
        }
        result
    }

    /// The method that a call on this atom runs, and its receiver. `None` if no class has one.
    pub(super) fn method(&mut self, atom: &Atom, name: Sym) -> Option<(Member, Value)> {
        if let Atom::Super(parts) = atom {
            let own =
                self.classes_of(&self.types_of(&parts.0)).pop().filter(|own| own.is(&parts.1));
            let after = own
                .unwrap_or(parts.1.clone())
                .lineage()
                .skip_while(|class| !Rc::ptr_eq(class, &parts.1));
            return Some((self.find_in(after.skip(1), name)?, parts.0.clone()));
        }
        let class = self.class_of(atom);
        let own = self.find(&class, name);
        let member = own.or_else(|| {
            if !self.rules.has_traits {
                return None;
            }
            let loose = self
                .classes
                .loose
                .get(&name)
                .map(|value| Member { value: value.clone(), binding: Binding::Instance });
            self.find(&self.libraries.any.clone(), name).or(loose)
        });
        Some((member?, atom.clone().into()))
    }

    /// The `Class.*` model, which covers every method that has no model of its own.
    pub(super) fn any_method(&mut self, class: &Rc<Class>, name: Sym) -> Option<Value> {
        let owner = class.lineage().find(|owner| {
            owner.defined.is_none() && self.library_member(owner, sym!("*")).is_some()
        })?;
        let path = self.models.usual(format!("{}.*", owner.name));
        Some(self.model(&*self.models.row(&path)?, Sym::new(&path), name))
    }

    pub(super) fn set_member(&mut self, target: &Value, name: Sym, value: Value) {
        let objects: Vec<_> = target.objects().collect();
        for &object in &objects {
            let receiver = Value::from(object.clone());
            let key = Key::Name(name);
            let provided = self.provided_member(&object.class, name).unwrap_or_default();
            if self
                .hook(&provided, sym!("__set__"), vec![receiver.clone(), value.clone()])
                .is_some()
                || self
                    .find(&object.class, name)
                    .is_some_and(|member| member.binding == Binding::Property)
                    && self
                        .hook(&receiver, Sym::new(&format!("{name}=")), vec![value.clone()])
                        .is_some()
                || object.class.defined.is_none()
                    && !self.is_in_model()
                    && self
                        .hook(&receiver, sym!("__setattr__"), vec![name.into(), value.clone()])
                        .is_some()
            {
                continue;
            }
            let value = self.as_field(object, name, value.clone());
            self.store(object, key, value, objects.len() == 1);
        }
        for class in self.classes_of(target) {
            if let Some(defined) = &class.defined {
                self.store(&defined.members, Key::Name(name), value.clone(), true);
            }
        }
    }

    /// Overwrites the cell if `is_sure`, meaning that this is the only possible target. Otherwise
    /// adds to it.
    pub(super) fn store(&mut self, object: &Obj, key: Key, value: Value, is_sure: bool) {
        if object.is_lasting && !self.heap.is_lasting {
            self.share(object, key, &value);
        }
        if is_sure {
            self.heap.set(object, key, value)
        } else {
            self.heap.widen(object, key, &value)
        }
    }
}

/// Whether the value may be of so many repository classes that its members are only `inferred`.
fn is_of_many_classes(value: &Value) -> bool {
    if value.atoms().len() <= limits::SURE_TABLES {
        return false;
    }
    let own = value.objects().filter(|one| one.class.defined.is_some());
    let mut classes: Vec<_> = own.map(|one| one.class.id()).collect();
    classes.sort_unstable();
    classes.dedup();
    classes.len() > limits::SURE_TABLES
}
