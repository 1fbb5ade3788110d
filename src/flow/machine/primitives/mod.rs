//! The functions from which models are made. `docs/models.md` lists those that are promised to stay.

mod beans;
mod data;
mod memory;
mod places;
mod reflect;
mod strings;

use super::Machine;
use super::arguments::Arguments;
use super::value::Value;

pub struct Primitive(pub &'static str, pub(super) fn(&mut Machine, Arguments) -> Value);

pub fn all() -> impl Iterator<Item = &'static Primitive> {
    [places::ALL, beans::ALL, data::ALL, memory::ALL, reflect::ALL, strings::ALL]
        .into_iter()
        .flatten()
}

pub fn is_primitive(name: &str) -> bool {
    all().any(|primitive| primitive.0 == name)
}
