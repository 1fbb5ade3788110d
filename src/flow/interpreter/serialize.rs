//! Serialization and deserialization between plain data and classes, using the field names that a
//! library's model gives.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Interpreter;
use super::arguments::Arguments;
use super::call::function_id;
use super::class::RuntimeClass;
use super::collections::dynamic_keys_cell;
use super::heap::{CellKey, ObjectRef};
use super::request_log::RequestFinding;
use super::tracked::AccessPathId;
use super::types::type_arguments_of;
use super::value::{Atom, GenericKind, Value};
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, GapCode, Transform};
use crate::limits;

/// The state of one serialization or deserialization.
#[derive(Default)]
pub struct SerdeContext {
    /// The model that lists the fields of a class.
    fields_model: Value,
    visiting: Vec<usize>,
    /// What each class has made of a row that nothing has changed, by both classes and the depth.
    shaped_rows: FxHashMap<(usize, usize, usize), (Value, usize)>,
    /// The plain form of each instance, by its id and the depth. The instance is kept so that its id is.
    plain_forms: FxHashMap<(usize, usize), (ObjectRef, Value)>,
    /// How many records the result has so far, when each that is shared is counted at every place.
    records: usize,
    /// How often a class was not opened again. What lies above such a place cannot be shared.
    cuts: usize,
    /// The nested instances that were opened although nothing but their class is known.
    blanks: usize,
}

impl SerdeContext {
    pub fn new(naming: Value) -> Self {
        Self { fields_model: naming, ..Self::default() }
    }

    /// Returns false if the nesting is too deep, or a recursive class is already open twice.
    fn enter(&mut self, id: usize) -> bool {
        // A list takes a place here, but adds no level to the path of a field.
        let fits = self.visiting.len() < 2 * limits::MEMBER_DEPTH
            && self.visiting.iter().filter(|&&open| open == id).count() < 2;
        if fits {
            self.visiting.push(id);
        } else {
            self.cuts += 1;
        }
        fits
    }
}

impl Interpreter {
    /// One descriptor for each field. `None` if the library does not serialize the class by field.
    fn field_plan(&mut self, class: &Rc<RuntimeClass>, naming: &Value) -> Option<Rc<[ObjectRef]>> {
        class.definition.as_ref()?;
        let Value::One(Atom::Function(closure)) = naming else { return None };
        let key = (class.id(), function_id(&closure.function));
        if let Some(known) = self.entry_points.field_plans.get(&key) {
            return known.clone();
        }
        self.keep_alive(class.clone().into());
        let plan = self.in_global_heap(|it| {
            let list =
                it.call(naming, Arguments::of(vec![class.clone().into()])).without_null_or_err();
            let fields = it
                .elements(&list)
                .into_iter()
                .filter_map(|(field, _)| field.objects().next().cloned());
            (!list.is_nothing()).then(|| fields.collect())
        });
        self.entry_points.field_plans.insert(key, plan.clone());
        plan
    }

    /// An entry of a map, or else a member of an object. `Value::Nothing` if there is neither.
    pub fn entry_or_member(&mut self, value: &Value, key: &Value) -> Value {
        let one = |atom: &Atom| match (atom, key.string()) {
            (Atom::Object(object), Some(name))
                if object.class.definition.is_some()
                    || self.model_members(&object.class).is_some() =>
            {
                let base = object.held(CellKey::Base);
                self.attribute(object, name).unwrap_or_else(|| self.index(&base, key))
            }
            (Atom::Object(object), Some(name))
                if Rc::ptr_eq(&object.class, &self.libraries.record) =>
            {
                object.get(name)
            }
            _ => self.index(&atom.clone().into(), key),
        };
        value.atoms().iter().map(one).collect()
    }

    pub fn deserialize(
        &mut self,
        declared: &Value,
        data: &Value,
        shaping: &mut SerdeContext,
    ) -> Value {
        let mut made = data.filter(|atom| matches!(atom, Atom::Null));
        let source = data.without_null_or_err();
        if source.is_nothing() || !self.spend_fuel(1) {
            return data.clone();
        }
        for atom in self.unwrap_transparent_type(declared).atoms() {
            let whole = Value::from(atom.clone());
            let arguments = type_arguments_of(&whole);
            let first = arguments.first().cloned().unwrap_or_default();
            made.join(&match atom {
                Atom::Null if declared.atoms().len() > 1 => Value::NULL,
                Atom::Generic(applied) if matches!(applied.kind, GenericKind::Annotated) => {
                    self.deserialize(&first, &source, shaping)
                }
                Atom::Generic(applied) if matches!(applied.kind, GenericKind::List) => {
                    let elements =
                        self.elements(&source).into_iter().map(|(element, _)| element).collect();
                    let element = self.deserialize(&first, &elements, shaping);
                    self.new_list_of(element)
                }
                Atom::Generic(applied)
                    if matches!(applied.kind, GenericKind::Map)
                        && source.objects().next().is_none()
                        && let [_, entry] = &arguments[..]
                        && self.holds_records(entry, shaping) =>
                {
                    // The keys of a map add no level to a path, as the positions of a list do not.
                    let map = self.new_object(self.libraries.dict.clone());
                    map.put(CellKey::Any, self.deserialize(entry, &source, shaping));
                    let keys = self.derive(&source, Transform::Extract, Class::Inferred);
                    map.put(dynamic_keys_cell(), keys);
                    map.into()
                }
                Atom::Generic(applied) if matches!(applied.kind, GenericKind::Tuple) => {
                    let nth = |(one, index)| {
                        let element = self.index(&source, &Atom::Int(index).into());
                        self.deserialize(one, &element.or_unknown(), shaping)
                    };
                    let elements: Vec<_> = arguments.iter().zip(0..).map(nth).collect();
                    self.new_tuple(elements)
                }
                _ => match self
                    .classes_of(&whole)
                    .pop()
                    .filter(|class| self.field_plan(class, &shaping.fields_model).is_some())
                {
                    Some(class)
                        if has_many_opaque_sources(&source)
                            && source.objects().next().is_none() =>
                    {
                        self.symbolic_instance(&class, &whole, &source)
                    }
                    // Types that name each other would make empty records without end.
                    Some(class)
                        if shaping.records >= limits::RECORDS
                            && source.tracked().next().is_none()
                            && source.objects().all(|one| {
                                is_blank(one)
                                    || one.class.definition.is_none()
                                        && one.is_global
                                        && !self.is_collection(one)
                            }) =>
                    {
                        self.symbolic_instance(&class, &whole, &Value::UNKNOWN)
                    }
                    Some(_)
                        if shaping.visiting.len() >= limits::RECORD_DEPTH
                            && shaping.records >= limits::RECORDS
                            && source.objects().any(|one| one.class.definition.is_some()) =>
                    {
                        let message = "related records nest too deeply to follow them all";
                        let rows = self.sources(&source);
                        self.record_gap(
                            GapCode::Limit,
                            message.into(),
                            message.into(),
                            "check the deeper records by hand",
                            rows,
                        );
                        Value::UNKNOWN
                    }
                    Some(class) => self.deserialize_record(class, &arguments, &source, shaping),
                    None => self.frontend.deserialize_as_foreign(self, source.clone(), &whole),
                },
            });
        }
        if declared.is_nothing() { data.clone() } else { made }
    }

    /// Whether a type is a class with fields, or a list of them.
    fn holds_records(&mut self, declared: &Value, shaping: &SerdeContext) -> bool {
        let mut element = self.unwrap_transparent_type(declared).without_null_or_err();
        if matches!(&element, Value::One(Atom::Generic(of)) if matches!(of.kind, GenericKind::List))
        {
            element = type_arguments_of(&element).first().cloned().unwrap_or_default();
        }
        let class = self.classes_of(&element).pop();
        class.is_some_and(|class| self.field_plan(&class, &shaping.fields_model).is_some())
    }

    /// Related rows lead to the same few tables by many paths, so what is made of one is made once.
    fn deserialize_record(
        &mut self,
        class: Rc<RuntimeClass>,
        arguments: &[Value],
        source: &Value,
        shaping: &mut SerdeContext,
    ) -> Value {
        let key = match source {
            Value::One(Atom::Object(row)) if arguments.is_empty() && row.peek().is_empty() => {
                Some((class.id(), row.class.id(), shaping.visiting.len()))
            }
            _ => None,
        };
        if let Some((made, records)) = key.and_then(|key| shaping.shaped_rows.get(&key)) {
            shaping.records += records;
            return made.clone();
        }
        if !shaping.enter(class.id()) {
            return source.filter(|atom| !matches!(atom, Atom::Object(_)));
        }
        let (records, cuts) = (shaping.records, shaping.cuts);
        shaping.records += 1;
        let object = self.new_object(class);
        self.fill_fields(&object, arguments, source, shaping);
        shaping.visiting.pop();
        if let Some(key) = key.filter(|_| shaping.cuts == cuts) {
            shaping.shaped_rows.insert(key, (object.clone().into(), shaping.records - records));
        }
        object.into()
    }

    pub fn fill_fields(
        &mut self,
        object: &ObjectRef,
        arguments: &[Value],
        data: &Value,
        shaping: &mut SerdeContext,
    ) {
        let fields = self.fields(&object.class);
        let at = self.at;
        let is_outside = data.tracked().next().is_some();
        let data = self
            .call_hook(&object.clone().into(), sym!("__before__"), std::slice::from_ref(data))
            .unwrap_or(data.clone());
        for entry in self
            .field_plan(&object.class, &shaping.fields_model)
            .iter()
            .flat_map(|plan| plan.iter())
        {
            let Some(name) = entry.get(sym!("name")).string() else { continue };
            if !entry.get(sym!("is_output")).is_nothing() {
                continue;
            }
            let field = fields.iter().find(|field| field.name == name);
            // When reading from a row or an instance, cite the field's declaration in the target
            // class.
            let names_it = is_outside || data.objects().any(|one| one.class.definition.is_some());
            self.set_location(field.filter(|_| names_it).map_or(at, |field| field.at));
            let keys = entry.get(sym!("read")).without_null_or_err();
            let is_flat = self.truthiness(&entry.get(sym!("flat"))) == Some(true);
            let given = if is_flat {
                data.clone()
            } else {
                keys.atoms()
                    .iter()
                    .map(|key| match key {
                        Atom::Function(_) => self
                            .call(&key.clone().into(), Arguments::of(vec![data.clone()]))
                            .without_null_or_err(),
                        _ => self.entry_or_member(&data, &key.clone().into()),
                    })
                    .collect()
            };
            self.record_validations(&given, &entry.get(sym!("checks")));
            let given = self.run_checks(&entry.get(sym!("before")), given, object);
            let mut value = match field {
                Some(field) if !given.is_nothing() => {
                    let declared = self.type_of_field(field, &object.class, arguments);
                    self.deserialize(&declared, &given, shaping)
                }
                _ => given,
            };
            value = self.run_checks(&entry.get(sym!("after")), value, object);
            if value.is_nothing() {
                value = entry.get(sym!("default")).or_unknown();
                if entry.get(sym!("is_left_unset")).any(|atom| matches!(atom, Atom::Bool(true))) {
                    continue;
                }
            }
            self.heap.set(object, CellKey::Name(name), value);
        }
        self.at = at;
        self.call_hook(&object.clone().into(), sym!("__built__"), &[data]);
    }

    /// Passes the value of one of `object`'s fields through each function in a list.
    fn run_checks(&mut self, checks: &Value, mut value: Value, object: &ObjectRef) -> Value {
        for (check, _) in self.elements(checks) {
            if !value.is_nothing() {
                let arguments = Arguments::of(vec![value, object.clone().into()]);
                value = self.call(&check, arguments).or_unknown();
            }
        }
        value
    }

    pub fn serialize(&mut self, value: &Value, shaping: &mut SerdeContext) -> Value {
        let one = |atom: &Atom| match atom {
            Atom::Object(object)
                if let Some((_, plain)) =
                    shaping.plain_forms.get(&(object.id(), shaping.visiting.len())) =>
            {
                plain.clone()
            }
            Atom::Object(object)
                if self.spend_fuel(1)
                    && shaping.enter(
                        object.class.definition.as_ref().map_or(object.id(), |_| object.class.id()),
                    ) =>
            {
                let cuts = shaping.cuts;
                let plain = self.serialize_object(object, shaping);
                shaping.visiting.pop();
                if shaping.cuts == cuts && object.class.definition.is_some() {
                    let key = (object.id(), shaping.visiting.len());
                    shaping.plain_forms.insert(key, (object.clone(), plain.clone()));
                }
                plain
            }
            // A list or a map that is too deep to serialize keeps its values as they are.
            Atom::Object(object)
                if object.class.definition.is_none() && self.is_collection(object) =>
            {
                atom.clone().into()
            }
            Atom::Object(object) => {
                let base = object.held(CellKey::Base);
                base.filter(|atom| matches!(atom, Atom::Tracked(_))).or_unknown()
            }
            Atom::Err(_) => Value::Nothing,
            other => other.clone().into(),
        };
        value.atoms().iter().map(one).collect()
    }

    fn serialize_object(&mut self, object: &ObjectRef, shaping: &mut SerdeContext) -> Value {
        let own = Value::from(object.clone());
        let base = object.held(CellKey::Base);
        if has_many_opaque_sources(&base) && !object.has_named_cell() {
            return base;
        }
        // Types that name each other give blank instances without end.
        if is_blank(object) && shaping.visiting.len() > 1 {
            shaping.blanks += 1;
            if shaping.blanks > limits::BLANK_RECORDS {
                self.record_limit_gap("related records nest too deeply to follow them all");
                return base;
            }
        }
        let Some(plan) = self.field_plan(&object.class, &shaping.fields_model) else {
            if !self.is_collection(object) {
                return own;
            }
            let copy = self.new_object(object.class.clone());
            for (key, value) in object.cells() {
                copy.put(key, self.serialize(&value, shaping));
            }
            return copy.into();
        };
        let map = self.new_object(self.libraries.dict.clone());
        let at = self.at;
        let fields = self.fields(&object.class);
        for entry in plan.iter() {
            let Some(name) = entry.get(sym!("name")).string() else { continue };
            let written = entry.get(sym!("write")).string();
            let is_flat = self.truthiness(&entry.get(sym!("flat"))) == Some(true);
            if written.is_none() && !is_flat {
                continue;
            }
            self.set_location(
                fields.iter().find(|field| field.name == name).map_or(at, |field| field.at),
            );
            let mut value = self.member(&own, name);
            if let shown @ Value::One(Atom::Function(_) | Atom::BoundMethod(_)) =
                entry.get(sym!("shown"))
            {
                value = self.call(&shown, Arguments::of(vec![value, own.clone()]));
            }
            let value = self.serialize(&value, shaping);
            match written.filter(|_| !is_flat) {
                Some(written) => map.put(CellKey::Name(written), value),
                None if plan.len() == 1 || name == sym!("__class__") => {
                    self.at = at;
                    return value;
                }
                None if name.starts_with(|c: char| c.is_ascii_digit()) => {
                    self.heap.weak_update(&map, CellKey::Any, &value)
                }
                None => self.merge_into(&map, &value),
            }
        }
        self.at = at;
        map.into()
    }

    pub fn record_validations(&mut self, value: &Value, checks: &Value) {
        let checks: Vec<Sym> = self
            .elements(&checks.without_null_or_err())
            .iter()
            .filter_map(|(one, _)| one.string())
            .collect();
        for tracked in value.tracked().filter(|tracked| tracked.kind.keeps_members) {
            for &check in &checks {
                self.record_validation(tracked.access_path, check);
            }
        }
    }

    pub fn record_validation(&mut self, field: AccessPathId, check: Sym) {
        self.log_finding(field, RequestFinding::Validation(field, check));
        if self.recorded.validations.insert((field, check)) {
            self.findings.validations.push((self.access_paths.field_ref(field), check.to_string()));
        }
    }
}

/// Whether the value is computed from many fields in an unknown way. Any of them may be in any
/// member, so they are recorded as flowing into the whole.
fn has_many_opaque_sources(value: &Value) -> bool {
    value.tracked().filter(|tracked| !tracked.kind.keeps_members).count()
        > limits::PER_FIELD_SOURCES
}

/// Whether nothing but its class is known of an instance.
fn is_blank(object: &ObjectRef) -> bool {
    matches!(object.held(CellKey::Base), Value::One(Atom::Unknown(_))) && !object.has_named_cell()
}
