//! Traits: `Self`, calls through a trait, and `Deref`.

use std::rc::Rc;

use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::class::Member;
use crate::flow::interpreter::heap::{CellKey, ObjectRef};
use crate::flow::interpreter::types::type_arguments_of;
use crate::flow::interpreter::value::{Atom, Closure, Value};
use crate::flow::ir::{Binding, ClassKind};
use crate::flow::sym::{Sym, sym};

/// `Trait::method(value)` runs the method that the value's class gives a body.
pub fn call_implementation(
    it: &mut Interpreter,
    name: Sym,
    arguments: &mut Arguments,
) -> Option<Value> {
    let is_implemented = arguments.positional.first()?.objects().any(|one| {
        it.find_member(&one.class, name).is_some_and(|own| !own.value.any(Atom::is_abstract))
    });
    if !is_implemented {
        return None;
    }
    let first = arguments.positional.remove(0);
    Some(it.call_method(&first, name, std::mem::take(arguments)))
}

/// Binds `Self` and the type parameters for this call.
pub fn bind_types(
    it: &mut Interpreter,
    closure: &Closure,
    scope: &ObjectRef,
    receiver: Option<Value>,
    arguments: &mut Arguments,
) {
    for (name, given) in closure.function.generics.iter().zip(&arguments.generics) {
        scope.put(CellKey::Name(*name), given.clone());
    }
    let Some(receiver) = receiver else { return };
    let owner = it.classes_of(&closure.scope.get(sym!("Self"))).pop();
    if receiver.any(|atom| matches!(atom, Atom::Generic(_))) {
        let target = closure.scope.get(sym!("__target__"));
        for (own, given) in type_arguments_of(&target).iter().zip(type_arguments_of(&receiver)) {
            if let Value::One(Atom::TypeParameter(name)) = own {
                scope.put(CellKey::Name(*name), given);
            }
        }
        scope.put(CellKey::Name(sym!("Self")), receiver);
        return;
    } else if owner.is_none_or(|owner| owner.kind() == Some(ClassKind::Interface)) {
        scope.put(CellKey::Name(sym!("Self")), it.types_of(&receiver));
    }
    if !receiver.any(|atom| matches!(atom, Atom::Class(_))) {
        arguments.positional.insert(0, receiver);
    }
}

/// Makes `Type<A>` the receiver of `Type::<A>::function`.
pub fn bind_generic_type(member: &Value, generic_type: &Atom) -> Value {
    let bound =
        |function: Value| Atom::BoundMethod(Rc::new((function, generic_type.clone().into())));
    let one = |atom: &Atom| match atom {
        Atom::BoundMethod(parts) => bound(parts.0.clone()),
        Atom::Function(closure) if closure.model_name.is_some() => bound(atom.clone().into()),
        other => other.clone(),
    };
    member.atoms().iter().map(one).collect()
}

/// The `Deref` target of a wrapper, if it has a method of its own that the one of every value would hide.
pub fn forwarding_target(it: &mut Interpreter, wrapper: &ObjectRef, name: Sym) -> Option<Value> {
    wrapper.class.definition.as_ref()?;
    blanket_method(it, name).filter(|_| &*name != "deref" && &*name != "clone")?;
    if it.find_member(&wrapper.class, name).is_some() {
        return None;
    }
    let inner = deref_target(it, wrapper)?;
    let has_own = inner.objects().any(|one| it.find_member(&one.class, name).is_some());
    has_own.then_some(inner)
}

/// A method of a trait that every type has.
pub fn blanket_method(it: &mut Interpreter, name: Sym) -> Option<Member> {
    it.find_member(&it.libraries.any.clone(), name)
}

/// A method that the repository adds to types that it does not define.
pub fn added_method(it: &Interpreter, name: Sym) -> Option<Member> {
    let value = it.classes.extension_methods.get(&name)?.clone();
    Some(Member { value, binding: Binding::Instance })
}

/// The `Deref` target of a wrapper that the repository defines.
pub fn deref_target(it: &mut Interpreter, object: &ObjectRef) -> Option<Value> {
    object.class.definition.as_ref()?;
    let inner = it.call_hook(&object.clone().into(), sym!("deref"), &[])?;
    // Follow only one `deref`, which is usually enough and cannot loop.
    let is_wrapper = inner.objects().any(|one| it.find_member(&one.class, sym!("deref")).is_some());
    if is_wrapper { None } else { Some(inner) }
}
