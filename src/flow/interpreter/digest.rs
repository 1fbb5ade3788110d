//! Hashes everything that a function can observe of its arguments, as the key of its summary.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::call::function_id;
use super::heap::ObjectRef;
use super::member::owner_key;
use super::tracked::StepNode;
use super::value::{Atom, Closure, GenericKind, TextPart, Value};

/// The objects and last evidence steps in a call's arguments, in traversal order.
#[derive(Default)]
pub struct CallInputs {
    pub objects: Vec<ObjectRef>,
    pub steps: Vec<Option<Rc<StepNode>>>,
}

pub struct Digest {
    bytes: Bytes,
    inputs: CallInputs,
    /// The index in `inputs` of each visited object.
    object_indexes: FxHashMap<usize, usize>,
    /// Global objects are still being initialized, so an id does not determine their contents.
    is_setting_up: bool,
    /// The parts that may still be visited.
    pub budget: usize,
}

#[derive(Default)]
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_64(&self.0)
    }
}

impl Digest {
    pub fn new(is_setting_up: bool, left: usize, setting: impl Hash) -> Self {
        let mut bytes = Bytes(Vec::with_capacity(4096));
        (is_setting_up, setting).hash(&mut bytes);
        Self {
            bytes,
            inputs: CallInputs::default(),
            object_indexes: FxHashMap::default(),
            is_setting_up,
            budget: left,
        }
    }

    /// `None` if the parameters in `scope` have too many parts, or one that cannot be hashed.
    pub fn of_call(&mut self, closure: &Closure, scope: &ObjectRef) -> Option<(u128, CallInputs)> {
        self.hash_closure(closure)?;
        self.hash_cells(scope)?;
        Some((xxh3_128(&self.bytes.0), std::mem::take(&mut self.inputs)))
    }

    fn hash_cells(&mut self, object: &ObjectRef) -> Option<()> {
        for (key, value) in object.peek().iter().filter(|(key, _)| *key != owner_key()) {
            key.hash(&mut self.bytes);
            self.hash_value(value)?;
        }
        self.bytes.write_u8(u8::MAX);
        Some(())
    }

    fn hash_object(&mut self, object: &ObjectRef) -> Option<()> {
        if object.is_global {
            self.bytes.write_usize(object.id());
            let is_module =
                || object.parent_scope.is_none() && object.class.name.ends_with(".scope");
            return (!self.is_setting_up || is_module()).then_some(());
        }
        let next = self.inputs.objects.len();
        let place = *self.object_indexes.entry(object.id()).or_insert(next);
        (place, object.class.id()).hash(&mut self.bytes);
        if place == next {
            self.inputs.objects.push(object.clone());
            self.hash_cells(object)?;
            if let Some(outer) = &object.parent_scope {
                self.hash_object(outer)?;
            }
        }
        Some(())
    }

    fn hash_closure(&mut self, closure: &Closure) -> Option<()> {
        (function_id(&closure.function), closure.model_name).hash(&mut self.bytes);
        self.hash_object(&closure.scope)
    }

    fn hash_value(&mut self, value: &Value) -> Option<()> {
        self.budget = self.budget.checked_sub(value.atoms().len())?;
        self.bytes.write_u16(value.atoms().len() as u16);
        for atom in value.atoms() {
            std::mem::discriminant(atom).hash(&mut self.bytes);
            match atom {
                Atom::Bool(truth) => truth.hash(&mut self.bytes),
                Atom::Int(number) => number.hash(&mut self.bytes),
                Atom::Unknown(origin) => origin.hash(&mut self.bytes),
                Atom::Str(text, _) | Atom::TypeParameter(text) => text.hash(&mut self.bytes),
                Atom::Concat(parts) => {
                    for part in parts.iter() {
                        match part {
                            TextPart::Literal(text, _) => text.hash(&mut self.bytes),
                            TextPart::Placeholder(value) => self.hash_value(value)?,
                        }
                    }
                }
                Atom::Tracked(tracked) => {
                    (
                        tracked.access_path,
                        tracked.kind,
                        &tracked.except,
                        &tracked.candidate_sources,
                    )
                        .hash(&mut self.bytes);
                    self.inputs.steps.push(tracked.last_step.clone());
                }
                Atom::Object(object) => self.hash_object(object)?,
                Atom::Err(error) => self.hash_value(error)?,
                Atom::Function(closure) => self.hash_closure(closure)?,
                Atom::BoundMethod(parts) => {
                    self.hash_value(&parts.0)?;
                    self.hash_value(&parts.1)?;
                }
                Atom::Generic(applied) => {
                    std::mem::discriminant(&applied.kind).hash(&mut self.bytes);
                    for argument in &applied.arguments {
                        self.hash_value(argument)?;
                    }
                    if let GenericKind::Other(head) = &applied.kind {
                        self.hash_value(head)?;
                    }
                }
                Atom::Super(_) => return None,
                other => other.identity().hash(&mut self.bytes),
            }
        }
        Some(())
    }
}
