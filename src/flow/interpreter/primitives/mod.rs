//! Primitives: the built-in functions that models call. `docs/models.md` lists the stable ones.

mod beans;
mod data;
mod folding;
mod memory;
mod places;
mod reflect;
mod roles;
mod select_list;
mod sequences;
mod strings;

use super::Interpreter;
use super::arguments::Arguments;
use super::value::Value;

pub struct Primitive(pub &'static str, pub fn(&mut Interpreter, Arguments) -> Value);

pub fn all() -> impl Iterator<Item = &'static Primitive> {
    [
        beans::ALL,
        data::ALL,
        folding::ALL,
        memory::ALL,
        places::ALL,
        reflect::ALL,
        roles::ALL,
        select_list::ALL,
        sequences::ALL,
        strings::ALL,
    ]
    .into_iter()
    .flatten()
}

pub fn is_primitive(name: &str) -> bool {
    all().any(|primitive| primitive.0 == name)
}
