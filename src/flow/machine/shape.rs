//! Serialization and deserialization between plain data and classes, using the field names that a
//! library's model gives.

use std::rc::Rc;

use super::Machine;
use super::arguments::Arguments;
use super::call::function_id;
use super::class::Class;
use super::heap::{Key, Obj};
use super::types::arguments_of;
use super::value::{Atom, Form, Value};
use crate::flow::sym::{Sym, sym};
use crate::ledger::GapCode;
use crate::limits;

/// The state of one serialization or deserialization.
pub struct Shaping {
    /// The model that lists the fields of a class.
    naming: Value,
    open: Vec<usize>,
}

impl Shaping {
    pub fn by(naming: Value) -> Self {
        Self { naming, open: Vec::new() }
    }

    /// Returns false if the nesting is too deep, or a recursive class is already open twice.
    fn enter(&mut self, id: usize) -> bool {
        let fits = self.open.len() < limits::MEMBER_DEPTH
            && self.open.iter().filter(|&&open| open == id).count() < 2;
        if fits {
            self.open.push(id);
        }
        fits
    }
}

impl Machine {
    /// One descriptor for each field. `None` if the library does not serialize the class by field.
    fn plan(&mut self, class: &Rc<Class>, naming: &Value) -> Option<Rc<[Obj]>> {
        class.defined.as_ref()?;
        let Value::One(Atom::Function(closure)) = naming else { return None };
        let key = (class.id(), function_id(&closure.function));
        if let Some(known) = self.entries.plans.get(&key) {
            return known.clone();
        }
        self.hold(class.clone().into());
        let plan = self.lastingly(|it| {
            let list = it.call(naming, Arguments::of(vec![class.clone().into()])).present();
            let fields = it
                .each_element(&list)
                .into_iter()
                .filter_map(|(field, _)| field.objects().next().cloned());
            (!list.is_nothing()).then(|| fields.collect())
        });
        self.entries.plans.insert(key, plan.clone());
        plan
    }

    /// An entry of a map, or else a member of an object. `Value::Nothing` if there is neither.
    pub(super) fn pick(&mut self, value: &Value, key: &Value) -> Value {
        let one = |atom: &Atom| match (atom, key.string()) {
            (Atom::Object(object), Some(name))
                if object.class.defined.is_some() || self.provided(&object.class).is_some() =>
            {
                let base = object.cell(Key::Base).held();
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

    pub(super) fn build(&mut self, declared: &Value, data: &Value, shaping: &mut Shaping) -> Value {
        let mut made = data.only(|atom| matches!(atom, Atom::Null));
        let source = data.present();
        if source.is_nothing() || !self.spend(1) {
            return data.clone();
        }
        for atom in self.seen_through(declared).atoms() {
            let whole = Value::from(atom.clone());
            let arguments = arguments_of(&whole);
            let first = arguments.first().cloned().unwrap_or_default();
            made.join(&match atom {
                Atom::Null if declared.atoms().len() > 1 => Value::NULL,
                Atom::Applied(applied) if matches!(applied.form, Form::Noted) => {
                    self.build(&first, &source, shaping)
                }
                Atom::Applied(applied) if matches!(applied.form, Form::List) => {
                    let elements = self
                        .each_element(&source)
                        .into_iter()
                        .map(|(element, _)| element)
                        .collect();
                    let element = self.build(&first, &elements, shaping);
                    self.many(element)
                }
                Atom::Applied(applied) if matches!(applied.form, Form::Tuple) => {
                    let nth = |(one, index)| {
                        let element = self.index(&source, &Atom::Int(index).into());
                        self.build(one, &element.or_unknown(), shaping)
                    };
                    let elements: Vec<_> = arguments.iter().zip(0..).map(nth).collect();
                    self.tuple(elements)
                }
                _ => match self
                    .classes_of(&whole)
                    .pop()
                    .filter(|class| self.plan(class, &shaping.naming).is_some())
                {
                    Some(class) if is_crowd(&source) && source.objects().next().is_none() => {
                        self.instance_of(&class, &whole, &source)
                    }
                    Some(_)
                        if shaping.open.len() >= limits::RECORD_DEPTH
                            && source.objects().any(|one| one.class.defined.is_some()) =>
                    {
                        let message = "related records nest too deeply to follow them all";
                        let rows = self.sources(&source);
                        self.doubt(
                            GapCode::Limit,
                            message.into(),
                            message.into(),
                            "check the deeper records by hand",
                            rows,
                        );
                        Value::UNKNOWN
                    }
                    Some(class) if shaping.enter(class.id()) => {
                        let object = self.new_object(class);
                        self.fill_fields(&object, &arguments, &source, shaping);
                        shaping.open.pop();
                        object.into()
                    }
                    Some(_) => source.only(|atom| !matches!(atom, Atom::Object(_))),
                    None if self.rules.has_traits => self.conform(source.clone(), &whole),
                    None => source.clone(),
                },
            });
        }
        if declared.is_nothing() { data.clone() } else { made }
    }

    pub(super) fn fill_fields(
        &mut self,
        object: &Obj,
        arguments: &[Value],
        data: &Value,
        shaping: &mut Shaping,
    ) {
        let fields = self.fields(&object.class);
        let at = self.at;
        let is_outside = data.traces().next().is_some();
        let data = self
            .hook(&object.clone().into(), sym!("__before__"), vec![data.clone()])
            .unwrap_or(data.clone());
        for entry in self.plan(&object.class, &shaping.naming).iter().flat_map(|plan| plan.iter()) {
            let Some(name) = entry.get(sym!("name")).string() else { continue };
            let field = fields.iter().find(|field| field.name == name);
            // When reading from a row or an instance, cite the field's declaration in the target
            // class.
            let names_it = is_outside || data.objects().any(|one| one.class.defined.is_some());
            self.cite(field.filter(|_| names_it).map_or(at, |field| field.at));
            let keys = entry.get(sym!("read")).present();
            let is_flat = self.truth(&entry.get(sym!("flat"))) == Some(true);
            let given = if is_flat {
                data.clone()
            } else {
                keys.atoms().iter().map(|key| self.pick(&data, &key.clone().into())).collect()
            };
            self.note_checks(&given, &entry.get(sym!("checks")));
            let mut value = match field {
                Some(field) if !given.is_nothing() => {
                    let declared = self.type_of_field(field, &object.class, arguments);
                    self.build(&declared, &given, shaping)
                }
                _ => given,
            };
            let after = entry.get(sym!("after")).present();
            for (check, _) in self.each_element(&after) {
                if !value.is_nothing() {
                    value = self.call(&check, Arguments::of(vec![value])).or_unknown();
                }
            }
            if value.is_nothing() {
                value = entry.get(sym!("default")).or_unknown();
                if entry.get(sym!("is_left_unset")).has(|atom| matches!(atom, Atom::Bool(true))) {
                    continue;
                }
            }
            self.heap.set(object, Key::Name(name), value);
        }
        self.at = at;
        self.hook(&object.clone().into(), sym!("__built__"), vec![data]);
    }

    pub(super) fn dump(&mut self, value: &Value, shaping: &mut Shaping) -> Value {
        let one = |atom: &Atom| match atom {
            Atom::Object(object)
                if self.spend(1)
                    && shaping.enter(
                        object.class.defined.as_ref().map_or(object.id(), |_| object.class.id()),
                    ) =>
            {
                let plain = self.dump_object(object, shaping);
                shaping.open.pop();
                plain
            }
            // A list or a map that is too deep to serialize keeps its values as they are.
            Atom::Object(object)
                if object.class.defined.is_none() && self.is_collection(object) =>
            {
                atom.clone().into()
            }
            Atom::Object(object) => {
                let base = object.cell(Key::Base).held();
                base.only(|atom| matches!(atom, Atom::Trace(_))).or_unknown()
            }
            Atom::Failed(_) => Value::Nothing,
            other => other.clone().into(),
        };
        value.atoms().iter().map(one).collect()
    }

    fn dump_object(&mut self, object: &Obj, shaping: &mut Shaping) -> Value {
        let own = Value::from(object.clone());
        let base = object.cell(Key::Base).held();
        if is_crowd(&base) && !object.has_named_cell() {
            return base;
        }
        let Some(plan) = self.plan(&object.class, &shaping.naming) else {
            if !self.is_collection(object) {
                return own;
            }
            let copy = self.new_object(object.class.clone());
            for (key, value) in object.cells() {
                copy.put(key, self.dump(&value, shaping));
            }
            return copy.into();
        };
        let map = self.new_object(self.libraries.dict.clone());
        let at = self.at;
        let fields = self.fields(&object.class);
        for entry in plan.iter() {
            let Some(name) = entry.get(sym!("name")).string() else { continue };
            let written = entry.get(sym!("write")).string();
            let is_flat = self.truth(&entry.get(sym!("flat"))) == Some(true);
            if written.is_none() && !is_flat {
                continue;
            }
            self.cite(fields.iter().find(|field| field.name == name).map_or(at, |field| field.at));
            let mut value = self.member(&own, name);
            if let shown @ Value::One(Atom::Function(_) | Atom::Bound(_)) = entry.get(sym!("shown"))
            {
                value = self.call(&shown, Arguments::of(vec![value, own.clone()]));
            }
            let value = self.dump(&value, shaping);
            match written.filter(|_| !is_flat) {
                Some(written) => _ = map.put(Key::Name(written), value),
                None if plan.len() == 1 => {
                    self.at = at;
                    return value;
                }
                None if name.starts_with(|c: char| c.is_ascii_digit()) => {
                    self.heap.widen(&map, Key::Any, &value)
                }
                None => self.merge_into(&map, &value),
            }
        }
        self.at = at;
        map.into()
    }

    pub(super) fn note_checks(&mut self, value: &Value, checks: &Value) {
        let checks: Vec<Sym> = self
            .each_element(&checks.present())
            .iter()
            .filter_map(|(one, _)| one.string())
            .collect();
        for trace in value.traces().filter(|trace| trace.way.whole) {
            for &check in &checks {
                if self.seen.checks.insert((trace.spot, check)) {
                    self.found.checks.push((self.spots.end(trace.spot), check.to_string()));
                }
            }
        }
    }
}

/// Whether the value is computed from many fields in an unknown way. Any of them may be in any
/// member, so they are recorded as flowing into the whole.
fn is_crowd(value: &Value) -> bool {
    value.traces().filter(|trace| !trace.way.whole).count() > limits::SPREAD_SOURCES
}
