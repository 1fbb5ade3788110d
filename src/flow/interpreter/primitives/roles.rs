//! Primitives by which models recognise and stand in for what they do not know.

use super::Primitive;
use super::data::or_null;
use crate::flow::interpreter::tracked::TrackedValue;
use crate::flow::interpreter::value::Atom;
use crate::ledger::Class;

pub const ALL: &[Primitive] = &[
    Primitive("add_base", |it, a| {
        let bases = it.classes_of(&a.at(1));
        for class in it.classes_of(&a.at(0)) {
            if class.definition.is_some() {
                class.inherit(&bases);
                it.classes.forget_owners();
            }
        }
        a.at(0)
    }),
    Primitive("unknown_origin", |_, a| {
        let origin = |atom: &Atom| match atom {
            Atom::Unknown(origin) => *origin,
            Atom::Class(class) if !class.is_known => Some(class.name),
            _ => None,
        };
        or_null(a.at(0).atoms().iter().find_map(origin).into_iter().collect())
    }),
    Primitive("listed_models", |it, a| {
        let all = a.at(0).string().map(|list| it.listed_models(&list)).unwrap_or_default();
        it.new_list(all)
    }),
    Primitive("is_listed", |it, a| {
        let both = a.at(0).string().zip(a.at(1).string());
        both.is_some_and(|(list, word)| it.models.list_contains(&list, &word)).into()
    }),
    Primitive("is_loading", |it, _| it.modules.is_loading().into()),
    Primitive("tables_in_hand", |it, _| {
        let roots = it.sources_in_hand().into_iter().map(|source| it.access_paths.root(source));
        or_null(roots.map(|root| TrackedValue::new(root, Class::Inferred)).collect())
    }),
];
