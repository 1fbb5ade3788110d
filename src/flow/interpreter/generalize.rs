//! Reduces the arguments of a call to their shape: the classes of their objects, and slots for their data. Calls of one
//! shape share a summary.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHasher;

use super::Interpreter;
use super::arguments::Arguments;
use super::call::function_id;
use super::class::RuntimeClass;
use super::copier::summary_marker_key;
use super::heap::{CellKey, ObjectRef};
use super::member::owner_key;
use super::value::{Atom, Value};
use crate::flow::sym::Sym;

/// The further objects of a call are data in its slots.
const MAX_OBJECTS: usize = 24;

/// How closely a shape follows the arguments.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Detail {
    /// Objects two deep, and the constant strings that are passed directly.
    #[default]
    Fine,
    /// Only the objects that are passed directly, and of an instance only the members that hold tracked values.
    Coarse,
}

/// What a value may be. Its data, if it has any, is the next slot.
#[derive(Default)]
struct ValueShape {
    /// Classes, functions, global objects and the like, which are the same for every caller.
    constants: Value,
    has_data: bool,
    objects: Vec<ObjectShape>,
}

struct ObjectShape {
    class: Rc<RuntimeClass>,
    cells: Vec<(CellKey, ValueShape)>,
}

#[derive(Default)]
pub struct CallShape {
    positional: Vec<ValueShape>,
    named: Vec<(Sym, ValueShape)>,
    /// The receiver if there is one, then the further positional arguments, then the further named ones.
    others: Vec<ValueShape>,
    /// What the entry point has left in its context and in global cells, which any function can read.
    context: ValueShape,
    global_cells: Vec<(ObjectRef, CellKey, ValueShape)>,
}

/// What one call puts into its shape, in the order of the shape's parts.
#[derive(Default)]
pub struct CallData {
    pub slots: Vec<Value>,
    /// For each object of the shape, the objects that it stands for.
    pub objects: Vec<Vec<ObjectRef>>,
    /// The repository's functions that are passed along with their local variables. No summary can call them.
    pub callbacks: Value,
    /// The class of the receiver or else of the first object, for which a function has summaries of its own.
    pub main_class: usize,
    pub detail: Detail,
    hasher: FxHasher,
}

impl CallData {
    pub fn shape_digest(&self) -> u64 {
        self.hasher.finish()
    }
}

impl Interpreter {
    pub fn generalize(
        &mut self,
        receiver: &Option<Value>,
        arguments: &Arguments,
        detail: Detail,
    ) -> (CallShape, CallData) {
        let (mut shape, mut data) = (CallShape::default(), CallData::default());
        let first =
            receiver.iter().chain(&arguments.positional).flat_map(Value::atoms).find_map(|atom| {
                match atom {
                    Atom::Object(object) => Some(object.class.id()),
                    Atom::Class(class) => Some(class.id()),
                    _ => None,
                }
            });
        (data.main_class, data.detail) = (first.unwrap_or(0), detail);
        let depth = if detail == Detail::Fine { 2 } else { 1 };
        (detail, receiver.is_some(), arguments.positional.len()).hash(&mut data.hasher);
        for value in &arguments.positional {
            shape.positional.push(self.shape_of(value, depth, detail == Detail::Fine, &mut data));
        }
        for (name, value) in &arguments.named {
            name.text().hash(&mut data.hasher);
            shape
                .named
                .push((*name, self.shape_of(value, depth, detail == Detail::Fine, &mut data)));
        }
        for value in receiver.iter().chain([&arguments.extra_positional, &arguments.extra_named]) {
            shape.others.push(self.shape_of(value, depth, false, &mut data));
        }
        let context = match detail {
            Detail::Fine => self.entry_context().into(),
            Detail::Coarse => Value::Nothing,
        };
        shape.context = self.shape_of(&context, depth, false, &mut data);
        for (object, key, _) in self.changed_globals.with_data() {
            (object.id(), key).hash(&mut data.hasher);
            let held = self.shape_of(&object.cell(key), 1, false, &mut data);
            shape.global_cells.push((object, key, held));
        }
        self.spend_fuel(data.slots.len() + data.objects.len());
        (shape, data)
    }

    fn shape_of(
        &mut self,
        value: &Value,
        depth: usize,
        keeps_strings: bool,
        data: &mut CallData,
    ) -> ValueShape {
        let (mut shape, mut rest) = (ValueShape::default(), Value::Nothing);
        let is_large = data.objects.len() >= MAX_OBJECTS;
        let mut groups = Vec::<Vec<ObjectRef>>::new();
        for atom in value.atoms() {
            match atom {
                Atom::Str(text, _) if keeps_strings && value.atoms().len() == 1 => {
                    text.text().hash(&mut data.hasher);
                    shape.constants.add(atom);
                }
                Atom::Function(closure) if closure.scope.is_global => {
                    (function_id(&closure.function), closure.scope.id()).hash(&mut data.hasher);
                    shape.constants.add(atom);
                }
                Atom::Function(_) | Atom::BoundMethod(_) => {
                    if !matches!(atom, Atom::Function(closure) if !closure.function.at.is_in_source())
                    {
                        data.callbacks.add(atom);
                    }
                    rest.add(&Atom::Unknown(None));
                }
                Atom::Object(object)
                    if !object.is_global
                        && !is_large
                        && (depth > 0 || !self.is_collection(object)) =>
                {
                    match groups.iter_mut().find(|group| Rc::ptr_eq(&group[0].class, &object.class))
                    {
                        Some(group) => group.push(object.clone()),
                        None => groups.push(vec![object.clone()]),
                    }
                }
                Atom::Class(_) | Atom::Module(_) | Atom::Primitive(_) => {
                    atom.identity().hash(&mut data.hasher);
                    shape.constants.add(atom);
                }
                Atom::Object(object) if object.is_global => {
                    object.id().hash(&mut data.hasher);
                    shape.constants.add(atom);
                }
                Atom::Unset | Atom::Deleted => {}
                _ => rest.add(atom),
            }
        }
        shape.has_data = !rest.is_nothing();
        (shape.has_data, groups.len()).hash(&mut data.hasher);
        if shape.has_data {
            data.slots.push(rest);
        }
        for group in groups {
            shape.objects.push(self.object_shape(group, depth, data));
        }
        shape
    }

    fn object_shape(
        &mut self,
        group: Vec<ObjectRef>,
        depth: usize,
        data: &mut CallData,
    ) -> ObjectShape {
        let class = group[0].class.clone();
        class.id().hash(&mut data.hasher);
        let is_tuple = class.is_subclass_of(&self.libraries.tuple);
        let is_map = class.is_subclass_of(&self.libraries.dict);
        let mut cells = Vec::<(CellKey, Value)>::new();
        let is_alone = group.len() == 1;
        for (key, value) in group.iter().flat_map(ObjectRef::cells) {
            let key = match key {
                _ if key == owner_key() || key == summary_marker_key() => continue,
                _ if data.detail == Detail::Coarse
                    && class.definition.is_some()
                    && !is_set_by_model(key)
                    && !may_matter(&value) =>
                {
                    continue;
                }
                CellKey::Index(_) if !is_tuple => CellKey::Any,
                key => key,
            };
            let may_be_known = !is_alone || key == CellKey::Any;
            match may_be_known.then(|| cells.iter_mut().find(|(known, _)| *known == key)).flatten()
            {
                Some((_, all)) => all.join(&value),
                None => cells.push((key, value)),
            }
        }
        // The members of a map, and those of an instance that is deep inside an argument, are one record of data.
        if is_map || depth == 0 && class.definition.is_some() {
            let record = self.new_object(self.libraries.dict.clone());
            record.fill(cells);
            data.objects.push(group);
            data.slots.push(record.into());
            return ObjectShape {
                class,
                cells: vec![(
                    CellKey::Base,
                    ValueShape { has_data: true, ..ValueShape::default() },
                )],
            };
        }
        let order = |key: &CellKey| match *key {
            CellKey::Name(name) | CellKey::Constant(name) => (0, name.text()),
            CellKey::Index(index) => (index + 3, ""),
            CellKey::Any => (1, ""),
            CellKey::Base => (2, ""),
        };
        cells.sort_by_key(|(key, _)| order(key));
        data.objects.push(group);
        let mut shapes = Vec::new();
        for (key, value) in cells {
            order(&key).hash(&mut data.hasher);
            let value = if depth == 0 { self.flatten_objects(&value) } else { value };
            // A library's object keeps the names that it was made with, such as a table's.
            let keeps_strings = is_set_by_model(key)
                || class.definition.is_none() && matches!(key, CellKey::Name(_));
            shapes.push((key, self.shape_of(&value, depth.saturating_sub(1), keeps_strings, data)));
        }
        ObjectShape { class, cells: shapes }
    }

    /// The value with its local objects in one list, which a shape treats as data.
    fn flatten_objects(&mut self, value: &Value) -> Value {
        let is_local = |atom: &Atom| matches!(atom, Atom::Object(object) if !object.is_global);
        if !value.any(is_local) {
            return value.clone();
        }
        value.filter(|atom| !is_local(atom)).union(self.new_list_of(value.filter(is_local)))
    }

    /// Arguments of this shape, with the context and the global cells set to match. `slot` gives the data of each slot, and `objects` collects the objects that are made.
    pub fn arguments_of(
        &mut self,
        shape: &CallShape,
        slot: &mut dyn FnMut(&mut Self) -> Value,
        objects: &mut Vec<ObjectRef>,
    ) -> (Option<Value>, Arguments) {
        let mut arguments = Arguments::default();
        for one in &shape.positional {
            arguments.positional.push(self.value_of(one, slot, objects));
        }
        for (name, one) in &shape.named {
            arguments.named.push((*name, self.value_of(one, slot, objects).or_unknown()));
        }
        let mut others: Vec<_> =
            shape.others.iter().map(|one| self.value_of(one, slot, objects)).collect();
        self.entry_points.context =
            self.value_of(&shape.context, slot, objects).objects().next().cloned();
        for (object, key, one) in &shape.global_cells {
            let value = self.value_of(one, slot, objects);
            self.store(object, *key, value, true);
        }
        arguments.extra_named = others.pop().unwrap_or_default();
        arguments.extra_positional = others.pop().unwrap_or_default();
        (others.pop(), arguments)
    }

    fn value_of(
        &mut self,
        shape: &ValueShape,
        slot: &mut dyn FnMut(&mut Self) -> Value,
        objects: &mut Vec<ObjectRef>,
    ) -> Value {
        let mut value = shape.constants.clone();
        if shape.has_data {
            value.join(&slot(self));
        }
        for one in &shape.objects {
            let object = self.new_object(one.class.clone());
            objects.push(object.clone());
            for (key, cell) in &one.cells {
                let held = self.value_of(cell, slot, objects);
                if !held.is_nothing() {
                    object.put(*key, held);
                }
            }
            value.join(&object.into());
        }
        value
    }
}

/// Models steer by such members, as a view does by the name of its action.
fn is_set_by_model(key: CellKey) -> bool {
    matches!(key, CellKey::Name(name) if name.is_dunder())
}

/// Whether a member is a class, or holds a tracked value near its surface.
fn may_matter(member: &Value) -> bool {
    let is_data = |atom: &Atom| matches!(atom, Atom::Tracked(_) | Atom::Concat(_));
    let holds_data = |object: &ObjectRef| {
        !object.is_global && object.peek().iter().any(|(_, held)| held.any(is_data))
    };
    member.any(|atom| is_data(atom) || matches!(atom, Atom::Class(_)))
        || member.objects().any(holds_data)
}
