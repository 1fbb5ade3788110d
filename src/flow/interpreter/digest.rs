//! Hashes what a call reads of its arguments, as the key under which it is remembered.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::arguments::Arguments;
use super::call::function_id;
use super::cells::KeyFilter;
use super::changed_globals::ChangedCell;
use super::copier::USUAL_OBJECTS;
use super::heap::ObjectRef;
use super::read_log::ReadLog;
use super::tracked::{AccessPaths, TrackedValue};
use super::value::{Atom, Closure, GenericKind, TextPart, Value};
use crate::flow::findings::Source;
use crate::flow::ir::Span;
use crate::ledger::Class;

/// Arguments or results with more parts than this are too large to remember.
pub const MAX_PARTS: usize = 5_000;

/// The state of the interpreter that a call can depend on. Whatever else a call reads of it must make the call
/// uncacheable.
#[derive(Clone, Copy, Hash)]
pub struct Setting {
    /// A model cites the place of its call.
    pub at: Option<Span>,
    pub is_setting_up: bool,
    /// Set in a request, to whether that is a real one and not a summary's.
    pub is_served: Option<bool>,
    pub is_outermost: bool,
    pub is_in_loop: bool,
    pub is_in_later_round: bool,
    pub is_in_attempt: bool,
    pub is_speculating: bool,
    pub max_class: Class,
    /// A digest of the temporary views.
    pub views: u64,
}

/// All that a call can get at, besides what setting up has made.
pub struct CallRoots<'c> {
    pub closure: &'c Closure,
    pub receiver: &'c Option<Value>,
    pub arguments: &'c Arguments,
    pub context: ObjectRef,
    pub globals: Vec<ChangedCell>,
}

/// The objects and tracked values that a call is given, in traversal order, and the keys that it reads of each
/// object.
#[derive(Default)]
pub struct CallInputs {
    pub objects: Vec<ObjectRef>,
    pub keys: Vec<KeyFilter>,
    pub tracked: Vec<Rc<TrackedValue>>,
}

/// Which cells are hashed.
#[derive(Clone, Copy)]
pub enum Reads<'r> {
    /// Those that the call has just read.
    Logged(&'r ReadLog),
    /// Those that an earlier call read, in `CallInputs::keys`.
    Expected(&'r [KeyFilter]),
}

pub struct Digest<'r> {
    bytes: Bytes,
    reads: Reads<'r>,
    paths: &'r AccessPaths,
    /// Its fields are hashed by their names alone, which are the same in other requests.
    request: Option<Source>,
    inputs: CallInputs,
    /// The index in `inputs` of each visited object.
    object_indexes: FxHashMap<usize, usize>,
    /// The first input that has each evidence step, and each id of a copy.
    shared: FxHashMap<(bool, u64), usize>,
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

impl<'r> Digest<'r> {
    pub fn new(
        reads: Reads<'r>,
        paths: &'r AccessPaths,
        request: Option<Source>,
        setting: Setting,
    ) -> Self {
        let mut bytes = Bytes(Vec::with_capacity(1024));
        setting.hash(&mut bytes);
        Self {
            bytes,
            reads,
            paths,
            request,
            inputs: CallInputs {
                objects: Vec::with_capacity(USUAL_OBJECTS),
                keys: Vec::with_capacity(USUAL_OBJECTS),
                tracked: Vec::new(),
            },
            object_indexes: FxHashMap::with_capacity_and_hasher(USUAL_OBJECTS, Default::default()),
            is_setting_up: setting.is_setting_up,
            shared: FxHashMap::default(),
            budget: MAX_PARTS,
        }
    }

    /// `None` if the call has too many parts, or one that cannot be hashed.
    pub fn of_call(&mut self, call: &CallRoots) -> Option<(u128, CallInputs)> {
        let given = call.arguments;
        self.hash_closure(call.closure)?;
        (
            call.receiver.is_some(),
            given.positional.len(),
            given.generics.len(),
            given.is_row_spread,
        )
            .hash(&mut self.bytes);
        let others = [&given.extra_positional, &given.extra_named];
        for value in
            call.receiver.iter().chain(&given.positional).chain(&given.generics).chain(others)
        {
            self.hash_value(value)?;
        }
        for (name, value) in &given.named {
            name.hash(&mut self.bytes);
            self.hash_value(value)?;
        }
        self.hash_object(&call.context)?;
        for ChangedCell { object, key, data_at } in &call.globals {
            (object.id(), key, data_at.is_some()).hash(&mut self.bytes);
            if key.may_be_in(self.add_input(object)?) {
                self.hash_value(object.inspect().get(*key).unwrap_or(&Value::UNSET))?;
            }
        }
        Some((xxh3_128(&self.bytes.0), std::mem::take(&mut self.inputs)))
    }

    /// Returns the keys that are read.
    fn add_input(&mut self, object: &ObjectRef) -> Option<KeyFilter> {
        let keys = match self.reads {
            Reads::Logged(log) => log.keys_read(object),
            Reads::Expected(all) => *all.get(self.inputs.keys.len())?,
        };
        self.inputs.objects.push(object.clone());
        self.inputs.keys.push(keys);
        self.bytes.write_u128(keys);
        Some(keys)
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
        if place < next {
            return Some(());
        }
        let keys = self.add_input(object)?;
        if keys != 0 {
            for (key, value) in object.inspect().iter().filter(|(key, _)| key.may_be_in(keys)) {
                key.hash(&mut self.bytes);
                self.hash_value(value)?;
            }
            self.bytes.write_u8(u8::MAX);
        }
        object.parent_scope.as_ref().map_or(Some(()), |outer| self.hash_object(outer))
    }

    fn hash_tracked(&mut self, tracked: &Rc<TrackedValue>) {
        let (path, next) = (tracked.access_path, self.inputs.tracked.len());
        match self.request == Some(self.paths.source(path)) {
            true => (true, self.paths.digest_of_names(path)).hash(&mut self.bytes),
            false => (false, path).hash(&mut self.bytes),
        }
        (tracked.kind, &tracked.except, &tracked.candidate_sources).hash(&mut self.bytes);
        let step = tracked.last_step.as_ref().map(|step| (true, Rc::as_ptr(step) as u64));
        let copy = (tracked.copy_id > 0).then_some((false, tracked.copy_id));
        for part in [step, copy] {
            part.map(|part| *self.shared.entry(part).or_insert(next)).hash(&mut self.bytes);
        }
        self.inputs.tracked.push(tracked.clone());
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
                Atom::Float(number) => number.to_bits().hash(&mut self.bytes),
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
                Atom::Tracked(tracked) => self.hash_tracked(tracked),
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
