//! Lists, tuples and maps: their literals, their elements, and indexing.

use std::rc::Rc;

use super::class::Class;
use super::heap::{Key, Obj};
use super::trace::{Trace, doubted, map_traces};
use super::value::{Atom, Value};
use super::{Machine, Stop};
use crate::flow::findings::positional;
use crate::flow::ir::Item;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{self, Kind};
use crate::limits;

/// A loop over a longer list of tracked values runs once, on their union.
const UNROLLED: usize = 12;

/// The cell in which a map keeps its non-constant keys.
pub fn keys_key() -> Key {
    Key::Name(sym!("__keys__"))
}

impl Machine {
    pub(super) fn is_collection(&self, object: &Obj) -> bool {
        object.class.is(&self.libraries.list) || Rc::ptr_eq(&object.class, &self.libraries.dict)
    }

    pub(super) fn literal(&mut self, class: Rc<Class>, items: &[Item]) -> Result<Obj, Stop> {
        let object = self.new_object(class);
        for item in items {
            self.add_item(&object, item)?;
        }
        Ok(object)
    }

    pub(super) fn add_item(&mut self, object: &Obj, item: &Item) -> Result<(), Stop> {
        match item {
            Item::Plain(value) => {
                let value = self.eval(value)?;
                self.append(object, value)
            }
            Item::Named(name, value) => {
                let value = self.eval(value)?;
                self.heap.set(object, Key::Name(*name), value)
            }
            Item::Keyed(key, value) => {
                let key = self.eval(key)?;
                let value = self.eval(value)?;
                self.set_entry(object, &key, value, true)
            }
            Item::Spread(all) => {
                let all = self.eval(all)?;
                self.extend_list(object, &all)
            }
            Item::Merge(all) => {
                let all = self.eval(all)?;
                self.merge_into(object, &all)
            }
        }
        Ok(())
    }

    pub(super) fn sequence(
        &mut self,
        class: Rc<Class>,
        values: impl IntoIterator<Item = Value>,
    ) -> Value {
        let list = self.new_object(class);
        for (value, index) in values.into_iter().zip(0..) {
            list.put(Key::Index(index), value);
        }
        list.into()
    }

    pub(super) fn list(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        self.sequence(self.libraries.list.clone(), values)
    }

    pub(super) fn tuple(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        self.sequence(self.libraries.tuple.clone(), values)
    }

    /// A list of unknown length whose elements are `element`.
    pub(super) fn many(&mut self, element: Value) -> Value {
        let list = self.new_object(self.libraries.list.clone());
        list.put(Key::Any, element.or_unknown());
        list.into()
    }

    pub(super) fn new_record(&mut self, members: impl IntoIterator<Item = (Sym, Value)>) -> Value {
        let record = self.new_object(self.libraries.record.clone());
        for (name, value) in members {
            record.put(Key::Name(name), value);
        }
        record.into()
    }

    pub(super) fn append(&mut self, list: &Obj, value: Value) {
        let length = list.length();
        let is_placed =
            list.cell(Key::Any).held().is_nothing() && (length as usize) < limits::LIST_ELEMENTS;
        self.store(list, if is_placed { Key::Index(length) } else { Key::Any }, value, is_placed);
    }

    pub(super) fn extend_list(&mut self, list: &Obj, all: &Value) {
        for (element, is_sure) in self.each_element(all) {
            // Constant strings keep their own positions, even if some may be absent.
            if is_sure || element.string().is_some() {
                self.append(list, if is_sure { element } else { element.or(Value::UNSET) })
            } else {
                self.store(list, Key::Any, element, false)
            }
        }
    }

    pub(super) fn merge_into(&mut self, map: &Obj, from: &Value) {
        let is_sure = from.present().atoms().len() == 1;
        for atom in from.atoms() {
            let plain = self
                .hook(&atom.clone().into(), sym!("__mapping__"), Vec::new())
                .unwrap_or(atom.clone().into());
            self.heap.widen(
                map,
                Key::Base,
                &plain.only(|atom| matches!(atom, Atom::Trace(_) | Atom::Unknown(_))),
            );
            for (key, value) in plain.objects().flat_map(Obj::cells) {
                match key {
                    // Pairs, as `zip` gives them.
                    Key::Index(_) | Key::Any
                        if plain.objects().all(|list| list.class.is(&self.libraries.list)) =>
                    {
                        let name = self.index(&value.held(), &Atom::Int(0).into());
                        let entry = self.index(&value.held(), &Atom::Int(1).into());
                        self.set_entry(map, &name.or_unknown(), entry, is_sure && key != Key::Any)
                    }
                    // A key that was deleted from the merged map must not remove an entry that
                    // `map` already has.
                    Key::Name(_)
                        if value.held().is_nothing() && !map.cell(key).held().is_nothing() => {}
                    Key::Name(name) if name.is_hidden() && key != keys_key() => {}
                    Key::Name(_) | Key::Index(_) => {
                        self.store(map, key, value.clone(), is_sure && !value.may_be_unset())
                    }
                    Key::Any | Key::Base => self.store(map, key, value, false),
                }
            }
        }
    }

    /// The elements for a loop, each with whether it is certainly present. A long list collapses
    /// into one.
    pub(super) fn elements(&mut self, value: &Value) -> Vec<(Value, bool)> {
        let all = self.each_element(value);
        let is_data = |(element, _): &(Value, bool)| element.traces().next().is_some();
        if all.len() > UNROLLED && !self.is_in_model() && all.iter().any(is_data) {
            return vec![(all.into_iter().map(|(element, _)| element).collect(), false)];
        }
        all
    }

    pub(super) fn each_element(&mut self, value: &Value) -> Vec<(Value, bool)> {
        let mut all = Vec::new();
        let mut rest = Value::Nothing;
        let is_one = value.present().atoms().len() == 1;
        let is_only_list = value.objects().count() == 1;
        for atom in value.atoms() {
            let object = match atom {
                Atom::Object(object) => object,
                Atom::Null | Atom::Failed(_) => continue,
                Atom::Trace(_) | Atom::Unknown(_) | Atom::Overflow => {
                    rest.add(atom);
                    continue;
                }
                _ => {
                    rest.blur(atom);
                    continue;
                }
            };
            let own = Value::from(object.clone());
            let listed = self.hook(&own, sym!("__iter__"), Vec::new());
            let found = match listed.map(|list| list.only(|other| !other.same(atom))) {
                Some(list) if self.stack.len() < limits::FUNCTION_DEPTH => {
                    self.stack.push(0);
                    let found = self.each_element(&list);
                    self.stack.pop();
                    found
                }
                // An `Option` is a list of at most one.
                _ if self.rules.has_traits && object.class.defined.is_some() => vec![(own, false)],
                _ => self.positions(object),
            };
            for (element, is_sure) in found {
                // Keep names and field descriptors separate, since their union is useless.
                let is_named = || {
                    element.string().is_some()
                        || element
                            .objects()
                            .any(|one| one.is_lasting || one.cell(Key::Index(0)).string().is_some())
                };
                if is_only_list || is_named() {
                    all.push((element, is_sure && is_one))
                } else {
                    rest.join(&element)
                }
            }
        }
        if !rest.is_nothing() {
            all.push((rest, false));
        }
        self.spend(all.len() / 4);
        all
    }

    fn positions(&mut self, object: &Obj) -> Vec<(Value, bool)> {
        let cells = (0..object.length()).map(|index| object.cell(Key::Index(index)));
        let mut all: Vec<_> = cells
            .map(|cell| (cell.held(), cell.held().atoms().len() == cell.atoms().len()))
            .collect();
        let mut rest = object.cell(Key::Any).held().or(object.cell(Key::Base).held());
        // Another request may have filled it.
        let is_open =
            object.is_lasting && !self.heap.is_lasting || !object.class.is(&self.libraries.list);
        if all.is_empty() && is_open && !self.is_in_model() {
            rest = rest.or_unknown();
        }
        all.push((rest, false));
        all.retain(|(element, _)| !element.is_nothing());
        all
    }

    /// The keys and values of a map, and whether each pair is sure to be there.
    pub(super) fn entries_of(&mut self, map: &Obj) -> Vec<(Value, Value, bool)> {
        let cells = map.cells();
        let mut all = Vec::new();
        for (key, cell) in &cells {
            let value = cell.held();
            let is_sure = cell.held().atoms().len() == cell.atoms().len();
            match *key {
                _ if value.is_nothing() => {}
                Key::Name(name) if name.is_hidden() => {}
                Key::Name(name) => all.push((name.into(), value, is_sure)),
                Key::Index(index) => all.push((Atom::Int(index.into()).into(), value, is_sure)),
                Key::Any => all.push((map.cell(keys_key()).held().or_unknown(), value, false)),
                Key::Base => {
                    let rest = map_traces(&value, |trace| trace.without(&hidden_by(&cells)));
                    all.push((
                        Atom::EachKey.into(),
                        self.index(&rest, &Atom::EachKey.into()),
                        false,
                    ))
                }
            }
        }
        all
    }

    pub(super) fn index(&mut self, value: &Value, key: &Value) -> Value {
        let mut found = Value::Nothing;
        for atom in value.atoms() {
            found.join(&match atom {
                Atom::Object(object) => {
                    match self.hook(&atom.clone().into(), sym!("__getitem__"), vec![key.clone()]) {
                        Some(given) => given,
                        None => self.entry(object, key),
                    }
                }
                Atom::Trace(trace) => key.atoms().iter().map(|key| self.part(trace, key)).collect(),
                Atom::Class(_) | Atom::Applied(_) => {
                    let is_tuple = key
                        .objects()
                        .any(|object| Rc::ptr_eq(&object.class, &self.libraries.tuple));
                    let arguments = if is_tuple {
                        self.each_element(key).into_iter().map(|one| one.0).collect()
                    } else {
                        vec![key.clone()]
                    };
                    self.apply(&atom.clone().into(), arguments)
                }
                Atom::Null | Atom::Failed(_) => Value::Nothing,
                Atom::Unknown(_) | Atom::Overflow => atom.clone().into(),
                _ => {
                    let mut part = Value::Nothing;
                    part.blur(atom);
                    part
                }
            });
        }
        found
    }

    fn part(&mut self, trace: &Trace, key: &Atom) -> Value {
        let is_row = trace.way.whole
            && self.spots.depth(trace.spot) == 0
            && matches!(self.kind_of(trace.spot), None | Some(Kind::Table));
        match *key {
            Atom::Str(name, _) => self.take(trace, name),
            Atom::Int(index) if is_row && index >= 0 => {
                self.take(trace, positional(index as usize))
            }
            // Array indexes are not part of a field's path.
            Atom::Int(_) => trace.clone().into(),
            Atom::Null => Value::Nothing,
            Atom::EachKey => {
                let each = self.take(trace, sym!("*"));
                map_traces(&each, |each| Trace { except: trace.except.clone(), ..each.clone() })
            }
            _ => {
                self.transformed(trace, ledger::Transform::Extract, ledger::Class::Inferred).into()
            }
        }
    }

    pub(super) fn entry(&mut self, object: &Obj, keys: &Value) -> Value {
        let mut found = Value::Nothing;
        for atom in keys.atoms() {
            let length = object.length();
            let is_list = object.class.is(&self.libraries.list);
            let key = match *atom {
                Atom::Str(name, _) => Some(Key::Name(name)),
                Atom::Int(index) => {
                    u32::try_from(if index < 0 { i64::from(length) + index } else { index })
                        .ok()
                        .map(Key::Index)
                }
                Atom::Null => continue,
                _ => None,
            };
            // After an element that may be absent, positions are uncertain.
            let is_ragged = |index| {
                is_list && (0..index).any(|earlier| object.cell(Key::Index(earlier)).may_be_unset())
            };
            let Some(key) =
                key.filter(|key| !matches!(*key, Key::Index(index) if is_ragged(index)))
            else {
                let is_record = object
                    .cells()
                    .iter()
                    .filter(|(key, _)| matches!(key, Key::Name(_) | Key::Index(_)))
                    .count()
                    > 1;
                let all: Value =
                    self.entries_of(object).into_iter().map(|(_, value, _)| value).collect();
                let mut sorts = all.atoms().iter().map(|atom| self.class_of(atom).id());
                let is_mixed = sorts.next().is_some_and(|first| sorts.any(|other| other != first));
                if is_mixed && (is_record || all.objects().count() > limits::SURE_TABLES) {
                    found.join(&self.weakened(&all, ledger::Class::Inferred));
                } else if is_record && !matches!(atom, Atom::EachKey) {
                    found.join(&doubted(&all));
                } else {
                    found.join(&all);
                }
                continue;
            };
            let cell = object.cell(key);
            found.join(&cell.held());
            if cell.may_be_unset() {
                found.join(&if is_list { object.cell(Key::Any).held() } else { strays(object) });
                found.join(&self.index(&object.cell(Key::Base).held(), &atom.clone().into()));
            }
        }
        found
    }

    pub(super) fn set_index(&mut self, target: &Value, key: &Value, value: Value) {
        let is_sure = target.objects().count() == 1;
        for object in target.objects() {
            let hook = if matches!(value, Value::One(Atom::Gone)) {
                sym!("__delitem__")
            } else {
                sym!("__setitem__")
            };
            if self
                .hook(&object.clone().into(), hook, vec![key.clone(), value.held().or_unknown()])
                .is_none()
            {
                self.set_entry(object, key, value.clone(), is_sure);
            }
        }
    }

    pub(super) fn set_entry(&mut self, object: &Obj, keys: &Value, value: Value, is_sure: bool) {
        let is_sure = is_sure && keys.atoms().len() == 1;
        for atom in keys.atoms() {
            match *atom {
                Atom::Str(name, _) => self.store(object, Key::Name(name), value.clone(), is_sure),
                Atom::Int(index) if (0..=i64::from(object.length())).contains(&index) => {
                    self.store(object, Key::Index(index as u32), value.clone(), is_sure)
                }
                Atom::EachKey => {
                    let (records, others) = self.records_of(&value);
                    self.store(object, Key::Base, records, false);
                    self.store(object, Key::Any, others, false);
                }
                _ => {
                    self.store(object, Key::Any, value.held(), false);
                    self.store(object, keys_key(), atom.clone().into(), false);
                }
            }
        }
    }

    /// Splits a value into the records whose `*` member it holds, and the rest. The records are
    /// `inferred`, because a filter may have dropped some members.
    pub(super) fn records_of(&self, value: &Value) -> (Value, Value) {
        let (mut records, mut others) = (Value::Nothing, Value::Nothing);
        for atom in value.atoms() {
            match atom {
                Atom::Trace(trace)
                    if let Some((spot, name)) = self.spots.within(trace.spot)
                        && name == sym!("*") =>
                {
                    let way = crate::flow::findings::Way { whole: true, ..trace.way };
                    records.join(
                        &Trace { spot, way, ..Trace::clone(trace) }
                            .at_most(ledger::Class::Inferred)
                            .into(),
                    )
                }
                Atom::Unknown(_) => records.add(atom),
                Atom::Null | Atom::Gone => {}
                _ => others.add(atom),
            }
        }
        (records, others)
    }
}

/// The members of an object's base record that its own cells shadow.
pub fn hidden_by(cells: &[(Key, Value)]) -> Vec<Sym> {
    let hides = |(key, value): &(Key, Value)| match key {
        Key::Name(name) if !name.is_hidden() && !value.may_be_unset() => Some(*name),
        _ => None,
    };
    cells.iter().filter_map(hides).collect()
}

/// The values under unknown keys that a lookup by a constant key may return. A map that also has
/// constant keys is used as a record, so objects under unknown keys are left out.
fn strays(map: &Obj) -> Value {
    let any = doubted(&map.cell(Key::Any).held());

    if any.objects().next().is_some() && map.has_named_cell() {
        return any.only(|atom| !matches!(atom, Atom::Object(_))).or(Value::UNKNOWN);
    }
    any
}
