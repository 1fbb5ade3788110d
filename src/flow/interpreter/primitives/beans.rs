//! Primitives for Java: untyped data, method references, functional interfaces and Spring settings.

use super::Primitive;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::{Settings, Sym};

pub const ALL: &[Primitive] = &[
    Primitive("infer_class_from_methods", |it, a| {
        it.infer_class_from_methods(&a.at(0), a.positional.iter().skip(1).filter_map(Value::string))
    }),
    Primitive("method_reference", |it, a| {
        a.at(1)
            .string()
            .map_or(Value::UNKNOWN, |name| it.method_reference(&a.at(0), name, &a.at(2)))
    }),
    // Calls a function with the first argument tuple whose length it accepts.
    Primitive("call_by_arity", |it, a| {
        let function = it.functional_method(&a.at(0));
        let lists: Vec<Vec<_>> = a
            .positional
            .iter()
            .skip(1)
            .map(|list| it.elements(list).into_iter().map(|(one, _)| one).collect())
            .collect();
        let fitting = lists
            .iter()
            .find(|list| it.accepts_argument_count(&function, list.len()))
            .or(lists.last());
        it.call(&function, Arguments::of(fitting.cloned().unwrap_or_default())).or_unknown()
    }),
    // Fills in Spring's `${key:default}`. The result is unknown if a key has no value.
    Primitive("interpolate_settings", |it, a| {
        let settings = it.current_file().and_then(|file| it.program.projects.get(&file.package));
        let settings = settings.map(|project| &project.settings);
        let filled = |atom: &Atom| {
            let Atom::Str(text, at) = *atom else { return atom.clone().into() };
            let made = settings.unwrap_or(&Settings::default()).interpolate(&text);
            made.map_or(Value::UNKNOWN, |text| Atom::Str(Sym::new(&text), at).into())
        };
        a.at(0).atoms().iter().map(filled).collect()
    }),
    Primitive("may_be_unknown", |_, a| a.at(0).has_unknown().into()),
];
