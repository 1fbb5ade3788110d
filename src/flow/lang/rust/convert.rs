//! Rust's conversions to declared types, and its overload resolution.

use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::bind::{three_valued_and, unanimous};
use crate::flow::interpreter::heap::{CellKey, ObjectRef};
use crate::flow::interpreter::leaves::UseKind;
use crate::flow::interpreter::types::type_arguments_of;
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::ir::ClassKind;
use crate::flow::sym::sym;
use crate::ledger::{self, Transform};

impl Interpreter {
    pub fn convert(&mut self, object: &ObjectRef, declared: &Value) -> Value {
        let own = Value::from(object.clone());
        if let Some(made) = self.call_hook(&own, sym!("__as__"), std::slice::from_ref(declared)) {
            return made;
        }
        let Some(class) = self.classes_of(declared).pop() else { return own };
        let is_list = object.class.is_subclass_of(&self.libraries.list);
        if is_list && class.is_subclass_of(&self.libraries.list) {
            return self.convert_elements(
                object,
                &type_arguments_of(declared),
                class.is_subclass_of(&self.libraries.tuple),
            );
        } else if is_list && class.is_subclass_of(&self.libraries.dict) {
            let map = self.new_object(class);
            self.merge_into(&map, &own);
            return map.into();
        } else if object.class.is_subclass_of(&class) || class.kind() == Some(ClassKind::Interface)
        {
            return own;
        } else if class.is_subclass_of(&self.libraries.str) {
            let leaves = self.leaves(&own, UseKind::Contents);
            return match &leaves[..] {
                [(path, only)] if path.is_empty() => Atom::Tracked(only.clone()).into(),
                _ => self.derive(
                    &own,
                    Transform::Compute,
                    if is_list { ledger::Class::Verified } else { ledger::Class::Inferred },
                ),
            };
        } else if class.definition.is_none() {
            return own;
        }
        for name in [sym!("from"), sym!("try_from")] {
            let Some(member) = self.find_member(&class, name) else { continue };
            let arguments = Arguments::of(vec![own.clone()]);
            let fitting: Value = member
                .value
                .atoms()
                .iter()
                .filter(|atom| matches!(atom, Atom::Function(own) if own.model_name.is_none()))
                .filter(|atom| self.accepts_arguments(atom, &arguments) == Some(true))
                .cloned()
                .collect();
            if !fitting.is_nothing() {
                return self.call(&fitting, arguments);
            }
        }
        // A derive may have written the conversion.
        if let Some(hook) = self.find_member(&class, sym!("__from__")) {
            return self.call_with_receiver(
                &hook.value,
                Some(class.into()),
                Arguments::of(vec![own]),
            );
        }
        // A library's object is converted to the declared type in an unknown way.
        if object.class.definition.is_none()
            && !is_list
            && !object.class.is_subclass_of(&self.libraries.dict)
        {
            let base = self.derive(&own, Transform::Compute, ledger::Class::Inferred);
            return self.symbolic_value(declared, &base);
        }
        own
    }

    fn convert_elements(&mut self, list: &ObjectRef, types: &[Value], is_tuple: bool) -> Value {
        let old = list.cells();
        let mut new = Vec::new();
        for (key, value) in &old {
            let index = if let (CellKey::Index(index), true) = (key, is_tuple) {
                *index as usize
            } else {
                0
            };
            new.push(match types.get(index) {
                Some(declared) if self.may_change_type(value) => {
                    self.coerce(value.clone(), declared)
                }
                _ => value.clone(),
            });
        }
        if old.iter().zip(&new).all(|((_, old), new)| old.same_as(new)) {
            return list.clone().into();
        }
        let made = self.new_object(list.class.clone());
        for ((key, _), value) in old.into_iter().zip(new) {
            made.put(key, value);
        }
        made.into()
    }

    /// Selects the overloads whose parameter types match the arguments.
    pub fn resolve_rust_overloads(
        &mut self,
        functions: &Value,
        arguments: &mut Arguments,
    ) -> Value {
        let answers: Vec<_> =
            functions.atoms().iter().map(|atom| self.accepts_arguments(atom, arguments)).collect();
        let with = |wanted| -> Value {
            functions
                .atoms()
                .iter()
                .zip(&answers)
                .filter(|(_, answer)| **answer == wanted)
                .map(|(atom, _)| atom.clone())
                .collect()
        };
        let fitting =
            Some(with(Some(true))).filter(|sure| !sure.is_nothing()).unwrap_or_else(|| with(None));
        let mut names = fitting.atoms().iter().map(|atom| {
            if let Atom::Function(closure) = atom { closure.function.name } else { None }
        });
        if names.next().flatten().is_some_and(|name| name.ends_with("from"))
            && names.next().is_some()
        {
            arguments.positional = arguments
                .positional
                .iter()
                .map(|one| self.capped_copy(one, ledger::Class::Inferred))
                .collect();
        }
        fitting.or_unknown()
    }

    fn accepts_arguments(&mut self, function: &Atom, arguments: &Arguments) -> Option<bool> {
        let Atom::Function(closure) = function else { return None };
        let typed = closure
            .function
            .parameters
            .iter()
            .filter_map(|parameter| parameter.declared_type.as_ref());
        let mut fits = Some(true);
        for (declared, value) in typed.rev().zip(arguments.positional.iter().rev()) {
            let declared = self.declared_type(closure, declared);
            fits = three_valued_and(
                fits,
                self.matches_type(&value.without_null_or_err(), &declared, 0),
            );
        }
        fits
    }

    fn matches_type(&mut self, value: &Value, declared: &Value, depth: usize) -> Option<bool> {
        let class = self.classes_of(declared).pop().filter(|_| depth < 8)?;
        let types = type_arguments_of(declared);
        let mut answers = Vec::new();
        for atom in value.atoms() {
            answers.push(match atom {
                Atom::Object(list)
                    if list.class.is_subclass_of(&self.libraries.list)
                        && class.is_subclass_of(&self.libraries.list) =>
                {
                    let is_tuple = class.is_subclass_of(&self.libraries.tuple);
                    let mut fits = list.class.is_subclass_of(&self.libraries.tuple) == is_tuple
                        && (!is_tuple || list.length() as usize == types.len());
                    for (index, (element, _)) in
                        self.elements(&atom.clone().into()).into_iter().enumerate()
                    {
                        let declared = types
                            .get(if is_tuple { index } else { 0 })
                            .cloned()
                            .unwrap_or_default();
                        fits &=
                            self.matches_type(&element.without_null_or_err(), &declared, depth + 1)
                                != Some(false);
                    }
                    Some(fits)
                }
                Atom::Object(object) if object.class.definition.is_some() => {
                    Some(object.class.is_subclass_of(&class))
                }
                Atom::Str(..) | Atom::Concat(_) => Some(class.is_subclass_of(&self.libraries.str)),
                _ => None,
            });
        }
        unanimous(answers.into_iter())
    }
}
