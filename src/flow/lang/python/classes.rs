//! The special methods by which a class takes part in its own definition, in assignments and in operators.

use std::rc::Rc;

use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::class::RuntimeClass;
use crate::flow::interpreter::heap::{CellKey, ObjectRef};
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::ir::Operator;
use crate::flow::sym::{Sym, sym};

fn is_written_here(method: &Value) -> bool {
    method.any(|atom| matches!(atom, Atom::Function(closure) if closure.function.at.is_in_source()))
}

/// Tells the descriptors of a new class their names, and its bases that it exists.
pub fn announce(it: &mut Interpreter, class: &Rc<RuntimeClass>) {
    let Some(defined) = &class.definition else { return };
    let own = Value::from(class.clone());
    for (key, member) in defined.members.cells() {
        if let (CellKey::Name(name), Some(_)) = (key, member.objects().next()) {
            it.call_hook(&member, sym!("__set_name__"), &[own.clone(), name.into()]);
        }
    }
    let inherited = it.find_member_in(class.ancestors().skip(1), sym!("__init_subclass__"));
    if let Some(hook) = inherited.filter(|hook| is_written_here(&hook.value)) {
        let mut options = Arguments::default();
        for (key, value) in defined.options.cells() {
            if let CellKey::Name(name) = key {
                options.named.push((name, value));
            }
        }
        it.call_with_receiver(&hook.value, Some(own), options);
    }
}

pub fn intercept_assignment(
    it: &mut Interpreter,
    object: &ObjectRef,
    name: Sym,
    value: &Value,
) -> bool {
    if object.class.definition.is_none() || matches!(value, Value::One(Atom::Deleted)) {
        return false;
    }
    let own = Value::from(object.clone());
    // The model of `object.__setattr__` assigns too, and must not come back here.
    if !it.is_in_model()
        && it
            .find_member(&object.class, sym!("__setattr__"))
            .is_some_and(|hook| is_written_here(&hook.value))
    {
        return it.call_hook(&own, sym!("__setattr__"), &[name.into(), value.clone()]).is_some();
    }
    let descriptor =
        it.find_member(&object.class, name).map(|member| member.value).unwrap_or_default();
    let is_descriptor =
        |one: &ObjectRef| one.class.definition.is_some() || &*one.class.name == "builtins.property";
    let descriptor =
        descriptor.filter(|atom| matches!(atom, Atom::Object(one) if is_descriptor(one)));
    it.call_hook(&descriptor, sym!("__set__"), &[own, value.clone()]).is_some()
}

pub fn operate(
    it: &mut Interpreter,
    operator: Operator,
    left: &Value,
    right: &Value,
) -> Option<Value> {
    let is_instance =
        |atom: &Atom| matches!(atom, Atom::Object(one) if one.class.definition.is_some());
    if !left.any(is_instance) && !right.any(is_instance) {
        return None;
    }
    let (plain, reflected) = match operator {
        Operator::Add => (sym!("__add__"), sym!("__radd__")),
        Operator::Subtract => (sym!("__sub__"), sym!("__rsub__")),
        Operator::Multiply => (sym!("__mul__"), sym!("__rmul__")),
        Operator::Divide => (sym!("__truediv__"), sym!("__rtruediv__")),
        Operator::Modulo => (sym!("__mod__"), sym!("__rmod__")),
        Operator::Union => (sym!("__or__"), sym!("__ror__")),
        Operator::Intersect => (sym!("__and__"), sym!("__rand__")),
        _ => return None,
    };
    it.call_hook(left, plain, std::slice::from_ref(right))
        .or_else(|| it.call_hook(right, reflected, std::slice::from_ref(left)))
}
