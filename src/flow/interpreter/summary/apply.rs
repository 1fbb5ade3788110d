//! Applies a summary to the data of one call.

use super::{Key, Summary};
use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::copier::{Copier, inferred_marker_key};
use crate::flow::interpreter::generalize::CallData;
use crate::flow::interpreter::heap::CellKey;
use crate::flow::interpreter::leaves::UseKind;
use crate::flow::interpreter::tracked::{AccessPathId, TrackedValue, cap_at_inferred};
use crate::flow::interpreter::value::{Atom, Value};
use crate::ledger::{Class, Transform};

/// On the call stack while a callback runs, so that one which is passed on again is not called without end.
const CALLBACK: usize = 1;

impl Interpreter {
    /// A recursive call takes its data whole, or the paths of its members would grow without end.
    pub(super) fn apply_summary(
        &mut self,
        key: Key,
        summary: &Summary,
        mut data: CallData,
    ) -> Value {
        let open = self.summaries.open.iter_mut().find(|(open, _)| *open == key);
        let is_recursive = open.map(|(_, is_used)| *is_used = true).is_some();
        let request = self.entry_points.request.as_ref();
        data.slots.push(request.map_or(Value::UNKNOWN, |request| request.endpoint.clone().into()));
        for (variable, value) in summary.variables.iter().zip(&data.slots) {
            let source = self.access_paths.source(variable.access_path);
            if is_recursive || self.summaries.consumed.contains(&source) {
                let how = if is_recursive { UseKind::Contents } else { UseKind::Passed };
                self.record_write(&variable.clone().into(), value, how);
            }
        }
        let mut copier = Copier::new(Class::Inferred);
        copier.is_from_summary = true;
        for &(path, slot) in &summary.used {
            let whole = &data.slots[slot];
            let given = if is_recursive {
                self.derive(whole, Transform::Compute, Class::Inferred)
            } else {
                self.slot_field(whole, path)
            };
            copier.substitutes.insert(path, given);
        }
        for (object, group) in summary.objects.iter().zip(&data.objects) {
            copier.objects.insert(object.id(), group[0].clone());
            // Under which key a summary puts a row is a guess too.
            if object.class.definition.is_some() && self.model_members(&object.class).is_some() {
                let row = self.new_object(object.class.clone());
                row.fill_from(&group[0], cap_at_inferred);
                row.put(inferred_marker_key(), true.into());
                copier.in_maps.insert(object.id(), row);
            }
        }
        for (object, key, value) in &summary.changes {
            let value = copier.copy_value(&value.if_set(), &mut self.heap);
            if object.is_global {
                self.store(object, *key, value, false);
                continue;
            }
            let position = summary.objects.iter().position(|one| one.id() == object.id());
            for target in position.and_then(|at| data.objects.get(at)).into_iter().flatten() {
                // The shape has merged the elements of a list.
                let key = if let CellKey::Index(_) = key { CellKey::Any } else { *key };
                self.heap.weak_update(target, key, &value);
            }
        }
        let mut result = copier.copy_value(&summary.result, &mut self.heap);
        let raised = copier.copy_value(&summary.raised, &mut self.heap);
        self.add_raised(&raised);
        for (path, value) in &summary.writes {
            let is_its = |one: &TrackedValue| {
                self.access_paths.source(one.access_path) == self.access_paths.source(*path)
            };
            let Some(slot) = summary.variables.iter().position(is_its) else { continue };
            let mut target = data.slots[slot].filter(|atom| matches!(atom, Atom::Tracked(_)));
            for name in self.access_paths.field_ref(*path).path {
                target = self.index(&target, &name.into());
            }
            let value = copier.copy_value(value, &mut self.heap);
            if target.tracked().next().is_some() {
                self.write_or_keep(&cap_at_inferred(&target), &value);
            }
        }
        self.add_notes(&summary.notes);
        self.spend_fuel(copier.work / 2);
        // A callback may be given anything that the function was.
        if !data.callbacks.is_nothing() && !self.call_stack.contains(&CALLBACK) {
            data.slots.pop();
            let given =
                self.derive(&data.slots.into_iter().collect(), Transform::Compute, Class::Inferred);
            let each =
                Arguments { extra_positional: given.union(Value::UNKNOWN), ..Arguments::default() };
            self.call_stack.push(CALLBACK);
            let given = self.maybe_run(|it| Ok(it.call(&data.callbacks, each.clone())));
            self.call_stack.pop();
            if self.contains_tracked(&given) {
                self.record_limit_gap("what a summarised function does with the result of its callback is not followed");
            }
            result.join(&self.capped_copy(&given, Class::Inferred));
        }
        self.mut_argument_updates = Default::default();
        result.or_unknown()
    }

    /// The tracked values in one field of a slot's data.
    fn slot_field(&mut self, data: &Value, field: AccessPathId) -> Value {
        let mut value = data.clone();
        for name in self.access_paths.field_ref(field).path {
            value = self.index(&value, &name.into());
        }
        let is_tracked = |atom: &Atom| matches!(atom, Atom::Tracked(_));
        let inside =
            self.derive(&value.filter(|atom| !is_tracked(atom)), Transform::Copy, Class::Inferred);
        value.filter(is_tracked).union(inside)
    }
}
