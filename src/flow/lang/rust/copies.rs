//! Copies and clones, which share nothing that they own with their originals.

use rustc_hash::FxHashMap;

use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::heap::ObjectRef;
use crate::flow::interpreter::value::{Atom, Value};
use crate::flow::sym::sym;
use crate::limits;

type Copies = FxHashMap<usize, ObjectRef>;

impl Interpreter {
    /// What is left where a value is passed on: a copy if its type is `Copy`, and otherwise the value itself.
    pub fn copy_or_move(&mut self, value: &Value) -> Value {
        self.copy_parts(value, Self::is_copy_type, &mut Copies::default(), 0)
    }

    /// A copy of the structs and collections in a value. A library's objects, such as cells and pools, stay shared.
    pub fn owned_copy(&mut self, value: &Value) -> Value {
        let is_owned = |it: &Self, object: &ObjectRef| {
            object.class.definition.is_some() || it.is_collection(object)
        };
        self.copy_parts(value, is_owned, &mut Copies::default(), 0)
    }

    fn is_copy_type(&self, object: &ObjectRef) -> bool {
        match object.class.definition {
            Some(_) => object.class.ancestors().any(|class| class.name == sym!("builtins.Copy")),
            None => {
                object.class.is_subclass_of(&self.libraries.tuple)
                    || !object.get(sym!("__array__")).is_nothing()
            }
        }
    }

    fn copy_parts(
        &mut self,
        value: &Value,
        is_copied: fn(&Self, &ObjectRef) -> bool,
        copies: &mut Copies,
        depth: usize,
    ) -> Value {
        if depth > limits::MEMBER_DEPTH || !value.objects().any(|one| is_copied(self, one)) {
            return value.clone();
        }
        let mut made = Value::Nothing;
        for atom in value.atoms() {
            match atom {
                Atom::Object(object) if let Some(copy) = copies.get(&object.id()) => {
                    made.add(&Atom::Object(copy.clone()))
                }
                Atom::Object(object) if is_copied(self, object) => {
                    let copy = self.heap.allocate(object.class.clone(), object.at, None);
                    copies.insert(object.id(), copy.clone());
                    let cells = object.cells();
                    self.spend_fuel(1 + cells.len() / 8);
                    for (key, held) in cells {
                        copy.put(key, self.copy_parts(&held, is_copied, copies, depth + 1));
                    }
                    made.add(&Atom::Object(copy));
                }
                other => made.add(other),
            }
        }
        made
    }
}
