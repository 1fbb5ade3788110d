//! Reads and sets the members of a value, and finds its methods.

use std::rc::Rc;

use super::Interpreter;
use super::arguments::Arguments;
use super::class::{Member, RuntimeClass};
use super::copier::inferred_marker_key;
use super::heap::{CellKey, ObjectRef};
use super::tracked::cap_at_inferred;
use super::value::{Atom, GenericKind, Value};
use crate::flow::ir::{Binding, class_side_name};
use crate::flow::sym::{Sym, sym};
use crate::ledger::{self, Transform};
use crate::limits;

/// The cell that points to an object's owner. Shapes leave it out.
pub fn owner_key() -> CellKey {
    CellKey::Name(sym!("__owner__"))
}

/// The cell of a member. A tuple keeps its members by position.
pub fn member_key(object: &ObjectRef, name: Sym) -> CellKey {
    let is_position = name.starts_with(|c: char| c.is_ascii_digit());
    let position = || name.parse().ok().filter(|_| object.class.definition.is_none());
    is_position.then(position).flatten().map_or(CellKey::Name(name), CellKey::Index)
}

fn is_callable(atom: &Atom) -> bool {
    matches!(atom, Atom::Function(_) | Atom::Primitive(_))
}

impl Interpreter {
    pub fn member(&mut self, value: &Value, name: Sym) -> Value {
        match value {
            Value::One(atom) => self.member_of(atom, name),
            _ => {
                let found = value.atoms().iter().map(|atom| self.member_of(atom, name)).collect();
                if self.frontend.has_inheritance() && has_too_many_classes(value) {
                    cap_at_inferred(&found)
                } else {
                    found
                }
            }
        }
    }

    pub fn member_of(&mut self, atom: &Atom, name: Sym) -> Value {
        match atom {
            Atom::Object(object) => {
                self.attribute(object, name).unwrap_or_else(|| self.missing_attribute(object, name))
            }
            Atom::Module(module) => self.module_member(module, name),
            Atom::Class(class) if class.definition.is_none() => self.member_or_subpath(class, name),
            Atom::Class(class) => self.class_member(class, name),
            Atom::Generic(applied) => {
                let member = match &applied.kind {
                    GenericKind::Other(head) => self.member(head, name),
                    _ => self
                        .classes_of(&atom.clone().into())
                        .iter()
                        .map(|class| self.member_of(&Atom::Class(class.clone()), name))
                        .collect(),
                };
                self.frontend.bind_generic_type(member, atom)
            }
            Atom::Tracked(_) if name.starts_with(|c: char| c.is_ascii_digit()) => self.index(
                &atom.clone().into(),
                &name.parse().map_or(Value::UNKNOWN, |at| Atom::Int(at).into()),
            ),
            Atom::Tracked(tracked)
                if self.frontend.declares_members()
                    || self.access_paths.depth(tracked.access_path) == 0 =>
            {
                self.tracked_member(tracked, name)
            }
            // Plain data has no attributes, so this extracts a part, such as the year of a date.
            Atom::Tracked(tracked) if name == sym!("value") => {
                Atom::Tracked(tracked.clone()).into()
            }
            Atom::Tracked(tracked) => {
                let is_known = self.models.list_contains("parts-of-values", &name);
                let class =
                    if is_known { ledger::Class::Verified } else { ledger::Class::Inferred };
                self.with_transform(tracked, Transform::Extract, class).into()
            }
            Atom::Super(parts) => match self.find_method(atom, name) {
                Some((member, _)) => self.bind_member(member, &parts.0, true),
                None => Value::UNKNOWN,
            },
            Atom::Function(closure) if name == sym!("__name__") => {
                closure.function.name.map_or(Value::UNKNOWN, Value::from)
            }
            Atom::Unknown(_) | Atom::Overflow => atom.clone().into(),
            Atom::Str(..) | Atom::Concat(_) if name == sym!("value") || &*name == "0" => {
                atom.clone().into()
            }
            Atom::Function(_) => {
                self.function_attribute(atom, name).unwrap_or(self.frontend.member_of_function())
            }
            // A model that takes every name for a method has met an attribute.
            Atom::BoundMethod(parts)
                if !name.is_dunder()
                    && !self.is_in_model()
                    && matches!(&parts.0, Value::One(Atom::Function(one)) if one.model_name.is_some()) =>
            {
                Atom::Unknown(Some(name)).into()
            }
            Atom::Null | Atom::Bool(_) | Atom::Err(_) => Value::Nothing,
            _ => Value::UNKNOWN,
        }
    }

    fn class_member(&mut self, class: &Rc<RuntimeClass>, name: Sym) -> Value {
        if name == sym!("__name__") {
            return class.name.into();
        } else if let Some(provided) = self.model_member(class, name) {
            return self
                .call_hook(&provided, sym!("__on_class__"), &[class.clone().into()])
                .unwrap_or(provided);
        }
        match self
            .find_member(class, name)
            .or_else(|| self.frontend.universal_class_member(self, name))
        {
            Some(Member { binding: Binding::Property | Binding::Hybrid, .. })
                if let Some(other) = self.find_member(class, class_side_name(&name)) =>
            {
                self.call_with_receiver(
                    &other.value,
                    Some(class.clone().into()),
                    Arguments::default(),
                )
            }
            Some(Member { value, binding: Binding::Hybrid })
                if let Some(model) = self.find_member(class, sym!("__hybrid__")) =>
            {
                let arguments = Arguments::of(vec![value, name.into()]);
                self.call_with_receiver(&model.value, Some(class.clone().into()), arguments)
            }
            Some(member) => self.bind_member(member, &class.clone().into(), false),
            None => Atom::Unknown(class.unknown_base()).into(),
        }
    }

    fn model_member(&mut self, class: &Rc<RuntimeClass>, name: Sym) -> Option<Value> {
        Some(self.model_members(class)?.get(name)).filter(|value| !value.is_nothing())
    }

    /// Binds a class member to its receiver, which is an instance or the class.
    pub fn bind_member(
        &mut self,
        Member { value, binding }: Member,
        receiver: &Value,
        is_instance: bool,
    ) -> Value {
        let is_model = value
            .any(|atom| matches!(atom, Atom::Function(closure) if closure.model_name.is_some()));
        let receiver = match binding {
            Binding::Property | Binding::Hybrid if is_instance || is_model => {
                return self.call_with_receiver(
                    &value,
                    Some(receiver.clone()),
                    Arguments::default(),
                );
            }
            Binding::Class => self.types_of(receiver),
            Binding::Instance if (is_instance || is_model) && value.any(is_callable) => {
                receiver.clone()
            }
            // The class is passed as the receiver so that `Self` can be bound.
            _ if self.frontend.binds_class_to_functions()
                && !is_instance
                && value.any(is_callable) =>
            {
                receiver.clone()
            }
            _ => return value,
        };
        Atom::BoundMethod(Rc::new((value, receiver))).into()
    }

    pub fn types_of(&self, value: &Value) -> Value {
        let of = |atom: &Atom| match atom {
            Atom::Class(_) => atom.clone(),
            Atom::Object(_) | Atom::Str(..) => Atom::Class(self.class_of(atom)),
            _ => Atom::Unknown(None),
        };
        value.atoms().iter().map(of).collect()
    }

    /// `None` if neither the object nor its class has the member.
    pub fn attribute(&mut self, object: &ObjectRef, name: Sym) -> Option<Value> {
        let is_dict = Rc::ptr_eq(&object.class, &self.libraries.dict);
        let key = member_key(object, name);
        let cell = if is_dict { None } else { object.with_cell(key, Value::clone) };
        if !self.is_in_model() {
            self.note_read(object);
        }
        let value = match cell {
            Some(cell) if cell.is_set() => cell,
            Some(cell) if !cell.may_be_unset() => cell.if_set(),
            Some(cell) if !cell.if_set().is_nothing() => {
                cell.if_set().union(self.inherited_attribute(object, name).unwrap_or_default())
            }
            _ => self.inherited_attribute(object, name)?,
        };
        let may_change = !self.is_in_model()
            && (object.is_global || object.cell(CellKey::Base).has_unknown())
            && self.reassigned.contains(&name);
        Some(if may_change { self.reassigned_member(object, name, value) } else { value })
    }

    fn inherited_attribute(&mut self, object: &ObjectRef, name: Sym) -> Option<Value> {
        let receiver = Value::from(object.clone());
        if name == sym!("__class__") {
            return Some(object.class.clone().into());
        } else if let Some(provided) = self.model_member(&object.class, name) {
            let found = self.call_hook(&provided, sym!("__get__"), &[receiver]).unwrap_or(provided);
            self.note_row_read(object, &found);
            let is_sure = object.cell(inferred_marker_key()).may_be_unset();
            return Some(if is_sure {
                found
            } else {
                self.capped_copy(&found, ledger::Class::Inferred)
            });
        }
        let member = self.find_member(&object.class, name);
        let base = object.held(CellKey::Base);
        let declared = (!base.is_nothing()).then(|| self.field_type(object, name)).flatten();
        let Some(declared) = declared else {
            let member = member.filter(|member| {
                self.frontend.has_inheritance()
                    || self.is_in_model()
                    || member.binding.is_property()
            })?;
            let described = self.call_hook(
                &member.value,
                sym!("__get__"),
                &[receiver.clone(), object.class.clone().into()],
            );
            return Some(described.unwrap_or_else(|| self.bind_member(member, &receiver, true)));
        };
        let usual = member
            .map(|member| member.value.filter(|atom| matches!(atom, Atom::Str(..))))
            .unwrap_or_default();
        let held = self.member(&base, name).or_unknown();
        Some(self.coerce(held, &declared).union(usual))
    }

    fn missing_attribute(&mut self, object: &ObjectRef, name: Sym) -> Value {
        if name.is_dunder() {
            return Value::NULL;
        } else if let Some(found) = self.call_hook_of(object, sym!("__getattr__"), &[name.into()]) {
            return found;
        } else if self.field_type(object, name).is_none()
            && let Some(inner) = self.frontend.delegate(self, object)
        {
            return self.member(&inner, name);
        } else if let Some(found) = self.frontend.missing_member(object, name) {
            return found;
        }
        let base = object.held(CellKey::Base);
        let found = self.member(&base, name).union(object.held(CellKey::Any));
        if !found.is_nothing() && !found.has_unknown()
            || self.is_in_model() && object.class.definition.is_none()
        {
            return if found.is_nothing() { Value::NULL } else { found };
        }
        let inherits = self.frontend.has_inheritance();
        let origin = object.class.unknown_base().filter(|_| inherits).or(object
            .class
            .definition
            .is_none()
            .then_some(object.class.name));
        let origin =
            origin.or((inherits && !self.is_in_model() && !base.has_unknown()).then_some(name));
        let value = self.reassigned_member(object, name, Atom::Unknown(origin).into()).union(found);
        match self.field_type(object, name) {
            Some(declared) => self.coerce(value, &declared),
            None => value,
        }
    }

    /// Calls the method on each object whose class has it. `None` if none does.
    pub fn call_hook(&mut self, value: &Value, name: Sym, arguments: &[Value]) -> Option<Value> {
        let mut result = None;
        for object in value.objects() {
            if let Some(given) = self.call_hook_of(object, name, arguments) {
                result = Some(result.unwrap_or(Value::Nothing).union(given));
            }
        }
        result
    }

    pub fn call_hook_of(
        &mut self,
        object: &ObjectRef,
        name: Sym,
        arguments: &[Value],
    ) -> Option<Value> {
        let hook = self.find_member(&object.class, name)?.value;
        let arguments = Arguments::of(arguments.to_vec());
        Some(self.call_with_receiver(&hook, Some(object.clone().into()), arguments))
    }

    /// The method that a call on this atom runs, and its receiver. `None` if no class has one.
    pub fn find_method(&mut self, atom: &Atom, name: Sym) -> Option<(Member, Value)> {
        if let Atom::Super(parts) = atom {
            let own = self
                .classes_of(&self.types_of(&parts.0))
                .pop()
                .filter(|own| own.is_subclass_of(&parts.1));
            let after = own
                .unwrap_or(parts.1.clone())
                .ancestors()
                .skip_while(|class| !Rc::ptr_eq(class, &parts.1));
            let inherited = self.find_member_in(after.skip(1), name);
            let member = inherited.or_else(|| self.frontend.extension_method(self, name));
            return Some((member?, parts.0.clone()));
        }
        let class = self.class_of(atom);
        let own = self.find_member(&class, name);
        let member = own.or_else(|| self.frontend.extension_method(self, name));
        Some((member?, atom.clone().into()))
    }

    /// The `Class.*` model, which covers every method that has no model of its own.
    pub fn wildcard_method(&mut self, class: &Rc<RuntimeClass>, name: Sym) -> Option<Value> {
        let owner = class.ancestors().find(|owner| {
            owner.definition.is_none() && self.library_member(owner, sym!("*")).is_some()
        })?;
        let path = self.models.canonical_name(format!("{}.*", owner.name));
        Some(self.model_closure(&*self.models.get(&path)?, Sym::new(&path), name))
    }

    pub fn set_member(&mut self, target: &Value, name: Sym, value: Value) {
        let is_sure = target.objects().count() == 1;
        for object in target.objects() {
            let receiver = Value::from(object.clone());
            let key = member_key(object, name);
            let provided = self.model_member(&object.class, name).unwrap_or_default();
            if self
                .call_hook(&provided, sym!("__set__"), &[receiver.clone(), value.clone()])
                .is_some()
                || self
                    .find_member(&object.class, name)
                    .is_some_and(|member| member.binding.is_property())
                    && self
                        .call_hook(
                            &receiver,
                            Sym::new(&format!("{name}=")),
                            std::slice::from_ref(&value),
                        )
                        .is_some()
                || object.class.definition.is_none()
                    && !self.is_in_model()
                    && self
                        .call_hook(&receiver, sym!("__setattr__"), &[name.into(), value.clone()])
                        .is_some()
                || self.frontend.intercept_assignment(self, object, name, &value)
            {
                continue;
            }
            let value = self.coerce_to_field(object, name, value.clone());
            self.store(object, key, value, is_sure);
        }
        for class in self.classes_of(target) {
            if let Some(defined) = &class.definition {
                if !defined.members.inspect().has_key(CellKey::Name(name)) {
                    self.classes.forget_owners();
                }
                self.store(&defined.members, CellKey::Name(name), value.clone(), true);
            }
        }
    }

    /// Overwrites the cell if `is_sure`, meaning that this is the only possible target. Otherwise
    /// adds to it.
    pub fn store(&mut self, object: &ObjectRef, key: CellKey, value: Value, is_sure: bool) {
        if object.is_global && !self.heap.is_global {
            self.record_global_write(object, key, &value);
        }
        if is_sure {
            self.heap.set(object, key, value)
        } else {
            self.heap.weak_update(object, key, &value)
        }
    }
}

/// Whether the value may be of so many repository classes that its members are only `inferred`.
fn has_too_many_classes(value: &Value) -> bool {
    if value.atoms().len() <= limits::VERIFIED_TABLES {
        return false;
    }
    let own = value.objects().filter(|one| one.class.definition.is_some());
    let mut classes: Vec<_> = own.map(|one| one.class.id()).collect();
    classes.sort_unstable();
    classes.dedup();
    classes.len() > limits::VERIFIED_TABLES
}
