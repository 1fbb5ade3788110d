//! Hashes everything that a function can observe of its arguments, as the key of its summary.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::call::function_id;
use super::heap::Obj;
use super::member::owner_key;
use super::trace::Step;
use super::value::{Atom, Closure, Form, Part, Value};

/// The depth to which a loose digest distinguishes parts that hold no tracked value.
const LOOSE_DEPTH: usize = 1;

/// The objects and last evidence steps in a call's arguments, in traversal order.
#[derive(Default)]
pub struct Given {
    pub objects: Vec<Obj>,
    pub steps: Vec<Option<Rc<Step>>>,
    /// Some parts were skipped, so different arguments may have the same digest.
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Manner {
    Exact,
    /// Global objects are still being initialized, so an address does not determine their contents.
    Early,
    /// Deeply nested parts that hold no tracked value are left out.
    Loose,
    /// Instances and deeply nested objects are hashed only by class, even if they hold tracked
    /// values.
    Shallow,
}

pub struct Digest {
    bytes: Bytes,
    given: Given,
    /// The index in `inputs` of each visited object, or `usize::MAX` if it was left out.
    places: FxHashMap<usize, usize>,
    manner: Manner,
    depth: usize,
    /// The parts that may still be visited.
    pub left: usize,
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
    pub fn new(manner: Manner, left: usize, setting: impl Hash) -> Self {
        let mut bytes = Bytes::default();
        (manner, setting).hash(&mut bytes);
        Self {
            bytes,
            given: Given::default(),
            places: FxHashMap::default(),
            manner,
            depth: 0,
            left,
        }
    }

    /// `None` if the parameters in `scope` have too many parts, or one that cannot be hashed.
    pub fn of_call(&mut self, closure: &Closure, scope: &Obj) -> Option<(u128, Given)> {
        self.closure(closure)?;
        self.cells(scope)?;
        self.given.is_partial |= self.manner == Manner::Shallow;
        Some((xxh3_128(&self.bytes.0), std::mem::take(&mut self.given)))
    }

    fn cells(&mut self, object: &Obj) -> Option<()> {
        for (key, value) in object.cells().into_iter().filter(|(key, _)| *key != owner_key()) {
            let length = self.bytes.0.len();
            let traces = self.given.steps.len();
            let objects = self.given.objects.len();
            key.hash(&mut self.bytes);
            self.value(&value)?;
            if self.is_deep() && self.given.steps.len() == traces {
                self.given.is_partial |= value.string().is_some();
                self.bytes.0.truncate(length);
                self.places
                    .extend(self.given.objects.drain(objects..).map(|one| (one.id(), usize::MAX)));
            }
        }
        self.bytes.write_u8(u8::MAX);
        Some(())
    }

    fn is_deep(&self) -> bool {
        self.manner == Manner::Loose && self.depth > LOOSE_DEPTH
    }

    fn object(&mut self, object: &Obj) -> Option<()> {
        if object.is_lasting {
            self.bytes.write_usize(object.id());
            let is_module = || object.outer.is_none() && object.class.name.ends_with(".scope");
            return (self.manner != Manner::Early || is_module()).then_some(());
        }
        let next = self.given.objects.len();
        let place = *self.places.entry(object.id()).or_insert(next);
        (place, object.class.id()).hash(&mut self.bytes);
        if place == next {
            self.given.objects.push(object.clone());
            if self.manner == Manner::Shallow
                && (object.class.defined.is_some() || self.depth > LOOSE_DEPTH)
            {
                return Some(());
            }
            self.depth += 1;
            self.cells(object)?;
            self.depth -= 1;
            if let Some(outer) = &object.outer {
                self.object(outer)?;
            }
        }
        Some(())
    }

    fn closure(&mut self, closure: &Closure) -> Option<()> {
        (function_id(&closure.function), closure.called).hash(&mut self.bytes);
        self.object(&closure.scope)
    }

    fn value(&mut self, value: &Value) -> Option<()> {
        self.left = self.left.checked_sub(value.atoms().len())?;
        self.bytes.write_u16(value.atoms().len() as u16);
        for atom in value.atoms() {
            std::mem::discriminant(atom).hash(&mut self.bytes);
            match atom {
                Atom::Bool(truth) => truth.hash(&mut self.bytes),
                Atom::Int(number) => number.hash(&mut self.bytes),
                Atom::Unknown(origin) => origin.hash(&mut self.bytes),
                Atom::Str(text, _) | Atom::TypeParameter(text) => text.hash(&mut self.bytes),
                Atom::Text(parts) => {
                    for part in parts.iter() {
                        match part {
                            Part::Known(text, _) => text.hash(&mut self.bytes),
                            Part::Hole(value) => self.value(value)?,
                        }
                    }
                }
                Atom::Trace(trace) => {
                    (trace.spot, trace.way, &trace.except, &trace.rivals).hash(&mut self.bytes);
                    self.given.steps.push(trace.last.clone());
                }
                Atom::Object(object) => self.object(object)?,
                Atom::Failed(error) => self.value(error)?,
                Atom::Function(closure) => self.closure(closure)?,
                Atom::Bound(parts) => {
                    self.value(&parts.0)?;
                    self.value(&parts.1)?;
                }
                Atom::Applied(applied) => {
                    std::mem::discriminant(&applied.form).hash(&mut self.bytes);
                    for argument in &applied.arguments {
                        self.value(argument)?;
                    }
                    if let Form::Of(head) = &applied.form {
                        self.value(head)?;
                    }
                }
                Atom::Super(_) => return None,
                other => other.identity().hash(&mut self.bytes),
            }
        }
        Some(())
    }
}
