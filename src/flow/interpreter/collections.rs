//! Lists, tuples and maps: their literals, their elements, and indexing.

use std::rc::Rc;

use super::arguments::Arguments;
use super::class::RuntimeClass;
use super::heap::{CellKey, ObjectRef};
use super::lists::{Slot, constant_position, has_several_sources, is_exact, placed_slots, slots};
use super::tracked::{TrackedValue, cap_at_inferred, map_tracked};
use super::value::{Atom, Value};
use super::{Diverged, Interpreter};
use crate::flow::findings::positional_name;
use crate::flow::ir::Item;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{self, Kind};
use crate::limits;

/// A loop over a longer list of tracked values runs once, on their union.
const MAX_UNROLLED: usize = 12;

/// The pairs in one slot, or the letters of a constant, that a loop takes one by one.
const MAX_SPLIT: usize = 64;

/// The cell in which a map keeps its non-constant keys.
pub fn dynamic_keys_cell() -> CellKey {
    CellKey::Name(sym!("__keys__"))
}

impl Interpreter {
    pub fn is_collection(&self, object: &ObjectRef) -> bool {
        object.class.is_subclass_of(&self.libraries.list)
            || Rc::ptr_eq(&object.class, &self.libraries.dict)
    }

    pub fn eval_collection(
        &mut self,
        class: Rc<RuntimeClass>,
        items: &[Item],
    ) -> Result<ObjectRef, Diverged> {
        let object = self.new_object(class);
        object.reserve(items.len());
        for item in items {
            self.add_item(&object, item)?;
        }
        Ok(object)
    }

    pub fn add_item(&mut self, object: &ObjectRef, item: &Item) -> Result<(), Diverged> {
        match item {
            Item::Positional(value) => {
                let value = self.eval(value)?;
                self.append(object, value)
            }
            Item::Named(name, value) => {
                let value = self.eval(value)?;
                self.heap.set(object, CellKey::Name(*name), value)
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
            Item::SpreadMap(all) => {
                let all = self.eval(all)?;
                self.merge_into(object, &all)
            }
        }
        Ok(())
    }

    pub fn new_sequence(
        &mut self,
        class: Rc<RuntimeClass>,
        values: impl IntoIterator<Item = Value>,
    ) -> Value {
        let list = self.new_object(class);
        list.fill((0..).map(CellKey::Index).zip(values));
        list.into()
    }

    pub fn new_list(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        self.new_sequence(self.libraries.list.clone(), values)
    }

    pub fn new_tuple(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        self.new_sequence(self.libraries.tuple.clone(), values)
    }

    /// A list of unknown length whose elements are `element`.
    pub fn new_list_of(&mut self, element: Value) -> Value {
        let list = self.new_object(self.libraries.list.clone());
        list.put(CellKey::Any, element.or_unknown());
        list.into()
    }

    pub fn new_record(&mut self, members: impl IntoIterator<Item = (Sym, Value)>) -> Value {
        let record = self.new_object(self.libraries.record.clone());
        for (name, value) in members {
            record.put(CellKey::Name(name), value);
        }
        record.into()
    }

    pub fn append(&mut self, list: &ObjectRef, value: Value) {
        let length = list.length();
        // A slot that is not sure already stands for any number of this element.
        if let Some(last) = length.checked_sub(1).filter(|_| self.control.unbounded_loops > 0)
            && let held = list.cell(CellKey::Index(last))
            && held.may_be_unset()
            && (self.control.repeated_rounds > 0 || held.if_set().same_as(&value))
            && is_made_again(&held.if_set(), &value)
        {
            return self.store(list, CellKey::Index(last), value, false);
        }
        let is_placed =
            list.held(CellKey::Any).is_nothing() && (length as usize) < limits::LIST_ELEMENTS;
        self.store(
            list,
            if is_placed { CellKey::Index(length) } else { CellKey::Any },
            value,
            is_placed,
        );
    }

    pub fn extend_list(&mut self, list: &ObjectRef, all: &Value) {
        let elements = self.elements(all);
        let keeps_apart =
            elements.len() <= MAX_UNROLLED && (elements.len() > 1 || !self.is_in_model());
        for (element, is_sure) in elements {
            // Constant strings and the elements of a short list keep their own slots, even if some may be absent.
            if is_sure || keeps_apart || element.string().is_some() {
                self.append(list, if is_sure { element } else { element.union(Value::UNSET) })
            } else {
                self.store(list, CellKey::Any, element, false)
            }
        }
    }

    pub fn merge_into(&mut self, map: &ObjectRef, from: &Value) {
        let is_sure = from.without_null_or_err().atoms().len() == 1;
        for atom in from.atoms() {
            let plain = self
                .call_hook(&atom.clone().into(), sym!("__mapping__"), &[])
                .unwrap_or(atom.clone().into());
            self.heap.weak_update(
                map,
                CellKey::Base,
                &plain.filter(|atom| matches!(atom, Atom::Tracked(_) | Atom::Unknown(_))),
            );
            for (key, value) in plain.objects().flat_map(ObjectRef::cells) {
                match key {
                    // Pairs, as `zip` gives them.
                    CellKey::Index(_) | CellKey::Any
                        if plain
                            .objects()
                            .all(|list| list.class.is_subclass_of(&self.libraries.list)) =>
                    {
                        for pair in value.if_set().atoms() {
                            let name = self.index(&pair.clone().into(), &Atom::Int(0).into());
                            let entry = self.index(&pair.clone().into(), &Atom::Int(1).into());
                            let is_only = key != CellKey::Any && value.atoms().len() == 1;
                            self.set_entry(map, &name.or_unknown(), entry, is_sure && is_only)
                        }
                    }
                    // A key that was deleted from the merged map must not remove an entry that
                    // `map` already has.
                    CellKey::Name(_)
                        if value.if_set().is_nothing() && !map.held(key).is_nothing() => {}
                    CellKey::Name(name) if name.is_dunder() && key != dynamic_keys_cell() => {}
                    CellKey::Name(_) | CellKey::Index(_) | CellKey::Constant(_) => {
                        self.store(map, key, value.clone(), is_sure && !value.may_be_unset())
                    }
                    CellKey::Any | CellKey::Base => self.store(map, key, value, false),
                }
            }
        }
    }

    /// The elements for a loop, each with whether it is certainly present. A long list collapses
    /// into one.
    pub fn loop_elements(&mut self, value: &Value) -> Vec<(Value, bool)> {
        if let Value::One(Atom::Str(text, _)) = value
            && text.len() <= MAX_SPLIT
            && !self.is_in_model()
        {
            return text.chars().map(|letter| (letter.to_string().as_str().into(), true)).collect();
        }
        let all = self.elements(value);
        let is_data = |(element, _): &(Value, bool)| element.tracked().next().is_some();
        if all.len() > MAX_UNROLLED && !self.is_in_model() && all.iter().any(is_data) {
            return vec![(all.into_iter().map(|(element, _)| element).collect(), false)];
        }
        // In a union of pairs, each name would go with every value.
        let is_pair = |atom: &Atom| {
            matches!(atom, Atom::Object(pair) if pair.class.is_subclass_of(&self.libraries.tuple)
                && pair.cell(CellKey::Index(0)).string().is_some())
        };
        let mut apart = Vec::new();
        for (element, is_sure) in all {
            if (2..=MAX_SPLIT).contains(&element.atoms().len())
                && element.atoms().iter().all(is_pair)
            {
                apart.extend(element.atoms().iter().map(|pair| (pair.clone().into(), false)));
            } else {
                apart.push((element, is_sure));
            }
        }
        apart
    }

    pub fn elements(&mut self, value: &Value) -> Vec<(Value, bool)> {
        if let Some(all) = self.aligned_slots(value) {
            return all;
        }
        let mut all = Vec::new();
        let mut rest = Value::Nothing;
        let is_one = value.without_null_or_err().atoms().len() == 1;
        let is_only_list = value.objects().count() == 1;
        let common =
            if is_one || self.is_in_model() { Vec::new() } else { self.common_start(value) };
        all.extend(common.iter().map(|text| (text.clone(), true)));
        for atom in value.atoms() {
            let object = match atom {
                Atom::Object(object) => object,
                Atom::Null | Atom::Err(_) => continue,
                Atom::Tracked(_) | Atom::Unknown(_) | Atom::Overflow => {
                    rest.add(atom);
                    continue;
                }
                _ => {
                    rest.add_text_sources(atom);
                    continue;
                }
            };
            let own = Value::from(object.clone());
            let listed = self.iterated(&own);
            let found = match listed.map(|list| list.filter(|other| !other.same_as(atom))) {
                Some(list) if self.call_stack.len() < limits::FUNCTION_DEPTH => {
                    self.call_stack.push(0);
                    let found = self.elements(&list);
                    self.call_stack.pop();
                    found
                }
                // An `Option` is a list of at most one.
                _ if self.frontend.has_optional_type() && object.class.definition.is_some() => {
                    vec![(own, false)]
                }
                _ => self.stored_elements(object),
            };
            all.reserve(found.len());
            for (element, is_sure) in found.into_iter().skip(common.len()) {
                // Keep names and field descriptors separate, since their union is useless.
                let is_named = || {
                    element.string().is_some()
                        || element.objects().any(|one| {
                            one.is_global || one.cell(CellKey::Index(0)).string().is_some()
                        })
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
        self.spend_fuel(all.len() / 4);
        all
    }

    /// The constants that each of several lists is sure to start with.
    fn common_start(&self, lists: &Value) -> Vec<Value> {
        let mut common: Option<Vec<Value>> = None;
        for atom in lists.atoms() {
            let Atom::Object(list) = atom else { return Vec::new() };
            if !self.is_list(list) || list.class.definition.is_some() {
                return Vec::new();
            }
            let is_common = |(position, (element, is_sure)): &(usize, Slot)| {
                *is_sure
                    && matches!(element, Value::One(Atom::Str(..)))
                    && common.as_ref().is_none_or(|all| {
                        all.get(*position).is_some_and(|other| other.same_as(element))
                    })
            };
            let start = placed_slots(list).into_iter().enumerate().take_while(is_common);
            common = Some(start.map(|(_, (element, _))| element).collect());
        }
        common.unwrap_or_default()
    }

    /// What the object's own methods give to a loop.
    fn iterated(&mut self, own: &Value) -> Option<Value> {
        let is_own = own.objects().any(|one| one.class.definition.is_some());
        let mut listed = self.call_hook(own, sym!("__iter__"), &[]);
        if listed.is_none()
            && own.objects().any(|one| one.class.is_subclass_of(&self.libraries.dict))
        {
            listed = self.call_hook(own, sym!("__iterated__"), &[]);
        } else if is_own && listed.is_none() {
            listed = self.call_hook(own, sym!("__aiter__"), &[]);
        }
        if !is_own || !listed.as_ref().is_some_and(|listed| listed.same_as(own)) {
            return listed;
        }
        // Which call gives which element is not known.
        self.control.unbounded_loops += 1;
        let mut next = Value::Nothing;
        for hook in [sym!("__next__"), sym!("__anext__"), sym!("__next__"), sym!("__anext__")] {
            next.join(&self.maybe_run(|it| Ok(it.call_hook(own, hook, &[]).unwrap_or_default())));
        }
        self.control.unbounded_loops -= 1;
        if next.is_nothing() { listed } else { Some(self.new_list_of(next)) }
    }

    fn stored_elements(&mut self, object: &ObjectRef) -> Vec<(Value, bool)> {
        self.note_read(object);
        let mut all = placed_slots(object);
        let mut rest = object.held(CellKey::Any).union(object.held(CellKey::Base));
        // Another request may have filled it.
        let is_open = object.is_global && !self.heap.is_global
            || !object.class.is_subclass_of(&self.libraries.list);
        if all.is_empty() && is_open && !self.is_in_model() {
            rest = rest.or_unknown();
        }
        all.push((rest, false));
        all.retain(|(element, _)| !element.is_nothing());
        all
    }

    /// The keys and values of a map, and whether each pair is sure to be there.
    pub fn map_entries(&mut self, map: &ObjectRef) -> Vec<(Value, Value, bool)> {
        let cells = map.cells();
        let mut all = Vec::with_capacity(cells.len());
        for (key, cell) in &cells {
            let (value, is_sure) = (cell.if_set(), cell.is_set());
            match *key {
                _ if value.is_nothing() => {}
                CellKey::Name(name) if name.is_dunder() => {}
                CellKey::Name(name) => all.push((name.into(), value, is_sure)),
                CellKey::Constant(text) => all.push((self.constant_key(text), value, is_sure)),
                CellKey::Index(index) => all.push((Atom::Int(index.into()).into(), value, is_sure)),
                CellKey::Any => {
                    all.push((map.held(dynamic_keys_cell()).or_unknown(), value, false))
                }
                CellKey::Base => {
                    let rest =
                        map_tracked(&value, |tracked| tracked.without(&shadowed_names(&cells)));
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

    pub fn index(&mut self, value: &Value, key: &Value) -> Value {
        let mut found = Value::Nothing;
        for atom in value.atoms() {
            found.join(&match atom {
                Atom::Object(object) => {
                    match self.call_hook_of(object, sym!("__getitem__"), std::slice::from_ref(key))
                    {
                        Some(given) => given,
                        None => self.index_object(object, key),
                    }
                }
                Atom::Tracked(tracked) => {
                    key.atoms().iter().map(|key| self.index_tracked(tracked, key)).collect()
                }
                Atom::Class(_) | Atom::Generic(_) => {
                    let is_tuple = key
                        .objects()
                        .any(|object| Rc::ptr_eq(&object.class, &self.libraries.tuple));
                    let arguments = if is_tuple {
                        self.elements(key).into_iter().map(|one| one.0).collect()
                    } else {
                        vec![key.clone()]
                    };
                    self.apply_type_arguments(&atom.clone().into(), arguments)
                }
                Atom::Null | Atom::Err(_) => Value::Nothing,
                Atom::Unknown(_) | Atom::Overflow => atom.clone().into(),
                Atom::Str(..)
                    if let Some(at) = constant_position(key)
                        && !self.is_in_model() =>
                {
                    self.slice(
                        &atom.clone().into(),
                        Some(at),
                        at.checked_add(1).filter(|&end| end != 0),
                    )
                }
                _ => {
                    let mut part = Value::Nothing;
                    part.add_text_sources(atom);
                    part
                }
            });
        }
        // The code would fail here, so the analysis has mistaken what it holds.
        if found.is_nothing()
            && !self.is_in_model()
            && value.objects().any(|one| !self.is_collection(one))
        {
            return Atom::Unknown(Some(sym!("__getitem__"))).into();
        }
        found
    }

    fn index_tracked(&mut self, tracked: &TrackedValue, key: &Atom) -> Value {
        let is_row = tracked.kind.keeps_members
            && self.access_paths.depth(tracked.access_path) == 0
            && matches!(self.place_kind(tracked.access_path), None | Some(Kind::Table));
        match *key {
            Atom::Str(name, _) => self.tracked_member(tracked, name),
            Atom::Int(index) if is_row && index >= 0 => {
                self.tracked_member(tracked, positional_name(index as usize))
            }
            // Array indexes are not part of a field's path.
            Atom::Int(_) => tracked.clone().into(),
            Atom::Null => Value::Nothing,
            Atom::EachKey => {
                let each = self.tracked_member(tracked, sym!("*"));
                map_tracked(&each, |each| TrackedValue {
                    except: tracked.except.clone(),
                    ..each.clone()
                })
            }
            _ => self
                .with_transform(tracked, ledger::Transform::Extract, ledger::Class::Inferred)
                .into(),
        }
    }

    pub fn index_object(&mut self, object: &ObjectRef, keys: &Value) -> Value {
        self.note_read(object);
        self.add_missing_entries(object, keys);
        if let Value::One(Atom::Str(name, _)) = keys
            && let Some(entry) =
                object.with_cell(CellKey::Name(*name), Value::clone).filter(Value::is_set)
        {
            return entry;
        }
        let mut found = Value::Nothing;
        for atom in keys.atoms() {
            if let Atom::Int(position) = *atom
                && !self.is_in_model()
                && self.is_list(object)
                && let all = slots(object)
                && !is_exact(&all)
            {
                found.join(&self.element_at(&all, Some(position)));
                continue;
            }
            let length = object.length();
            let is_list = object.class.is_subclass_of(&self.libraries.list);
            if !is_list
                && object.held(CellKey::Any).is_nothing()
                && object.held(CellKey::Base).is_nothing()
                && let Some(entries) = self.entries_for(object, atom)
                && let all = Value::from_iter(entries.iter().cloned())
                && !all.is_nothing()
            {
                found.join(&if entries.len() > 1 { self.guessed(&all) } else { all });
                continue;
            }
            let key = match *atom {
                // The elements of a list have no names.
                Atom::Str(name, _) if is_list && object.held(CellKey::Name(name)).is_nothing() => {
                    found.join(&self.index(&object.held(CellKey::Base), &atom.clone().into()));
                    continue;
                }
                Atom::Str(name, _) => Some(CellKey::Name(name)),
                Atom::Int(index) => {
                    u32::try_from(if index < 0 { i64::from(length) + index } else { index })
                        .ok()
                        .map(CellKey::Index)
                }
                Atom::Null => continue,
                _ => None,
            };
            // After an element that may be absent, positions are uncertain.
            let is_ragged = |index| {
                is_list
                    && (0..index).any(|earlier| object.cell(CellKey::Index(earlier)).may_be_unset())
            };
            let Some(key) =
                key.filter(|key| !matches!(*key, CellKey::Index(index) if is_ragged(index)))
            else {
                let is_constant = !is_list && self.constant_cell(atom).is_some();
                let is_record = object
                    .peek()
                    .iter()
                    .filter(|(key, _)| {
                        matches!(key, CellKey::Name(_) | CellKey::Index(_) | CellKey::Constant(_))
                    })
                    .count()
                    > 1;
                let mut entries = self.map_entries(object);
                if is_constant {
                    entries.retain(|(key, ..)| self.may_be_same_key(key, atom));
                }
                let all: Value = entries.into_iter().map(|(_, value, _)| value).collect();
                let mut sorts = all.atoms().iter().map(|atom| self.class_of(atom).id());
                let is_mixed = sorts.next().is_some_and(|first| sorts.any(|other| other != first));
                if is_mixed && (is_record || all.objects().count() > limits::VERIFIED_TABLES) {
                    found.join(&self.capped_copy(&all, ledger::Class::Inferred));
                } else if is_record && !matches!(atom, Atom::EachKey) {
                    found.join(&cap_at_inferred(&all));
                } else if !self.is_in_model() && has_several_sources(&all) {
                    found.join(&self.guessed(&all));
                } else {
                    found.join(&all);
                }
                continue;
            };
            let cell = object.cell(key);
            found.join(&cell.if_set());
            if cell.may_be_unset() {
                found.join(&if is_list {
                    object.held(CellKey::Any)
                } else {
                    dynamic_key_values(object)
                });
                found.join(&self.index(&object.held(CellKey::Base), &atom.clone().into()));
            }
        }
        found
    }

    /// Makes the entries that a map with a default would make when they are first read.
    fn add_missing_entries(&mut self, map: &ObjectRef, keys: &Value) {
        let factory = map.get(sym!("__factory__"));
        for key in keys.atoms().iter().filter(|_| !factory.is_nothing()) {
            let cell = match key {
                Atom::Str(name, _) => CellKey::Name(*name),
                _ => self.constant_cell(key).unwrap_or(CellKey::Any),
            };
            if map.held(cell).is_nothing() {
                let mut made = self.call(&factory, Arguments::default()).or_unknown();
                // An entry under an unknown key may be this one.
                if cell != CellKey::Any {
                    made.join(&self.capped_copy(&map.held(CellKey::Any), ledger::Class::Inferred));
                }
                self.store(map, cell, made, true);
            }
            if cell == CellKey::Any {
                self.store(map, dynamic_keys_cell(), key.clone().into(), false);
            }
        }
    }

    pub fn set_index(&mut self, target: &Value, key: &Value, value: Value) {
        let is_sure = target.objects().count() == 1;
        let is_deletion = matches!(value, Value::One(Atom::Deleted));
        let hook = if is_deletion { sym!("__delitem__") } else { sym!("__setitem__") };
        for object in target.objects() {
            if self.find_member(&object.class, hook).is_none() {
                self.set_entry(object, key, value.clone(), is_sure);
                continue;
            }
            let set = |it: &mut Self| {
                let arguments = [key.clone(), value.if_set().or_unknown()];
                Ok(it.call_hook_of(object, hook, &arguments).unwrap_or_default())
            };
            // Each of several possible targets may also be left as it was.
            if is_sure { _ = set(self) } else { _ = self.maybe_run(set) }
        }
    }

    pub fn set_entry(&mut self, object: &ObjectRef, keys: &Value, value: Value, is_sure: bool) {
        let is_sure = is_sure && keys.atoms().len() == 1;
        let position = constant_position(keys);
        if self.is_list(object) && keys.string().is_none() && object.length() > 0 {
            let change = |it: &mut Self| {
                match &value {
                    Value::One(Atom::Deleted) => _ = it.take_element(object, position),
                    value => it.set_element(object, position, value),
                }
                Ok(Value::Nothing)
            };
            if !self.is_in_model() || position.is_none_or(|at| at != i64::from(object.length())) {
                _ = if is_sure { change(self) } else { Ok(self.maybe_run(change)) };
                return;
            }
        }
        // Which value goes with which key is not known.
        let is_guess = keys.strings().count() > 1 && has_several_sources(&value);
        let value = if is_guess { self.guessed(&value) } else { value };
        for atom in keys.atoms() {
            match *atom {
                // A column stands for its name.
                Atom::Object(ref key) if let Some(name) = key.get(sym!("__key__")).string() => {
                    self.store(object, CellKey::Name(name), value.clone(), is_sure)
                }
                Atom::Str(name, _) => {
                    self.store(object, CellKey::Name(name), value.clone(), is_sure)
                }
                Atom::Int(index) if (0..=i64::from(object.length())).contains(&index) => {
                    self.store(object, CellKey::Index(index as u32), value.clone(), is_sure)
                }
                _ if !self.is_list(object)
                    && let Some(cell) = self.constant_cell(atom) =>
                {
                    self.store(object, cell, value.clone(), is_sure)
                }
                Atom::EachKey => {
                    let (records, others) = self.split_wildcard_records(&value);
                    self.store(object, CellKey::Base, records, false);
                    self.store(object, CellKey::Any, others, false);
                }
                _ => {
                    self.store(object, CellKey::Any, value.if_set(), false);
                    self.store(object, dynamic_keys_cell(), atom.clone().into(), false);
                }
            }
        }
    }

    /// Splits a value into the records whose `*` member it holds, and the rest. The records are
    /// `inferred`, because a filter may have dropped some members.
    pub fn split_wildcard_records(&self, value: &Value) -> (Value, Value) {
        let (mut records, mut others) = (Value::Nothing, Value::Nothing);
        for atom in value.atoms() {
            match atom {
                Atom::Tracked(tracked)
                    if let Some((access_path, name)) =
                        self.access_paths.parent(tracked.access_path)
                        && name == sym!("*") =>
                {
                    let way =
                        crate::flow::findings::FlowKind { keeps_members: true, ..tracked.kind };
                    records.join(
                        &TrackedValue { access_path, kind: way, ..TrackedValue::clone(tracked) }
                            .capped_at(ledger::Class::Inferred)
                            .into(),
                    )
                }
                Atom::Unknown(_) => records.add(atom),
                Atom::Null | Atom::Deleted => {}
                _ => others.add(atom),
            }
        }
        (records, others)
    }
}

/// Whether a value is what an earlier round of a loop has made: the same, or an object from the same code.
fn is_made_again(earlier: &Value, value: &Value) -> bool {
    let Value::One(Atom::Object(new)) = value else { return earlier.same_as(value) };
    !new.is_global
        && new.at.is_in_source()
        && earlier.objects().any(|old| old.at == new.at && Rc::ptr_eq(&old.class, &new.class))
}

/// The members of an object's base record that its own cells shadow.
pub fn shadowed_names(cells: &[(CellKey, Value)]) -> Vec<Sym> {
    let hides = |(key, value): &(CellKey, Value)| match key {
        CellKey::Name(name) if !name.is_dunder() && !value.may_be_unset() => Some(*name),
        _ => None,
    };
    cells.iter().filter_map(hides).collect()
}

/// The values under unknown keys that a lookup by a constant key may return. A map that also has
/// constant keys is used as a record, so objects under unknown keys are left out.
fn dynamic_key_values(map: &ObjectRef) -> Value {
    let any = cap_at_inferred(&map.held(CellKey::Any));

    let is_record = map.has_named_cell() || map.cell(CellKey::Base).tracked().next().is_some();
    if any.objects().next().is_some() && is_record {
        return any.filter(|atom| !matches!(atom, Atom::Object(_))).union(Value::UNKNOWN);
    }
    any
}
