//! Primitives: the built-in functions that models call. `docs/models.md` lists the stable ones.

mod beans;
mod data;
mod memory;
mod places;
mod reflect;
mod roles;
mod select_list;
mod strings;

use super::Interpreter;
use super::arguments::Arguments;
use super::value::Value;

pub struct Primitive(pub &'static str, pub fn(&mut Interpreter, Arguments) -> Value);

pub fn all() -> impl Iterator<Item = &'static Primitive> {
    [places::ALL, beans::ALL, data::ALL, memory::ALL, reflect::ALL, select_list::ALL, strings::ALL]
        .into_iter()
        .flatten()
        .chain(roles::ALL)
}

pub fn is_primitive(name: &str) -> bool {
    all().any(|primitive| primitive.0 == name)
}
