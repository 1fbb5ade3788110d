//! A copy of all that one call has done, and its replay with other objects and for another request.

use std::ops::Range;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Interpreter;
use super::changed_globals::ChangedCell;
use super::control::Guard;
use super::copier::Copier;
use super::deletes::Delete;
use super::digest::{CallInputs, MAX_PARTS};
use super::heap::{Heap, HeapDelta, ObjectRef};
use super::notes::Notes;
use super::read_log;
use super::request_log::{self, RequestFinding};
use super::tracked::{AccessPathId, TrackedValue};
use super::value::Value;
use crate::ledger::Class;

/// How things stood when a call began.
pub struct Before {
    pub mark: usize,
    pub time: u64,
    changed_globals: usize,
    deletes: usize,
    findings: usize,
}

/// What running a call gives, besides its changes to the interpreter.
pub struct Outcome {
    pub result: Value,
    pub midway: HeapDelta,
    pub notes: Notes,
}

pub struct RememberedCall {
    /// For each object that was given, its id and the empty one that stands for it here.
    objects: Vec<(usize, ObjectRef)>,
    tracked: Vec<Rc<TrackedValue>>,
    time: Range<u64>,
    pub outcome: Outcome,
    raised: Value,
    changes: HeapDelta,
    changed_globals: Vec<ChangedCell>,
    deletes: Vec<Delete>,
    /// The conditions under which the call was made, if it deletes.
    guards: Vec<Guard>,
    /// What it has found of its request, and the fields of that request which it holds.
    findings: Vec<RequestFinding>,
    request_paths: Vec<AccessPathId>,
    /// It was given a tracked value, or gives one.
    pub has_data: bool,
}

impl RememberedCall {
    pub fn reads_method(&self) -> bool {
        self.findings.iter().any(|finding| matches!(finding, RequestFinding::Method(_)))
    }
}

impl Interpreter {
    pub fn before_call(&mut self) -> Before {
        Before {
            mark: self.heap.checkpoint(),
            time: self.heap.tick(),
            changed_globals: self.changed_globals.news.len(),
            deletes: self.deletes.all.len(),
            findings: self.request_log.len(),
        }
    }

    /// Copies what a call has just done. `None` if that is too much, or is part of setting up.
    pub fn copy_call(
        &mut self,
        before: &Before,
        given: CallInputs,
        outcome: Outcome,
    ) -> Option<RememberedCall> {
        let time = before.time..self.heap.now();
        let (mut copier, objects) = self.copier_without(&given.objects);
        copier.copied = Some(Vec::new());
        let Outcome { result, mut midway, notes } = outcome;
        let mut changes = self.heap.changes_since(before.mark);
        for delta in [&mut changes, &mut midway] {
            delta.retain(|(object, ..)| {
                Heap::is_older(object, before.time)
                    && (object.is_global || copier.objects.contains_key(&object.id()))
            });
        }
        if self.heap.is_global && (!changes.is_empty() || result.objects().next().is_some()) {
            return None;
        }
        let result = copier.copy_value(&result, &mut self.heap);
        let raised = copier.copy_value(&self.raised, &mut self.heap);
        let changes = copier.copy_changes(&changes, &mut self.heap);
        let midway = copier.copy_changes(&midway, &mut self.heap);
        self.spend_fuel(copier.work / 4);
        let findings = request_log::distinct(&self.request_log[before.findings..]);
        let copied = copier.copied?;
        let written = findings.iter().flat_map(RequestFinding::written_paths);
        let held = copied.iter().copied().chain(written).filter(|&path| self.is_of_request(path));
        let request_paths: IndexSet<_, FxBuildHasher> = held.collect();
        let deletes = self.deletes.all.get(before.deletes..).unwrap_or_default();
        (copier.work + findings.len() < MAX_PARTS).then(|| RememberedCall {
            objects,
            has_data: !given.tracked.is_empty() || !copied.is_empty(),
            tracked: given.tracked,
            time,
            outcome: Outcome { result, midway, notes },
            raised,
            changes,
            changed_globals: self.changed_globals.news[before.changed_globals..].to_vec(),
            guards: if deletes.is_empty() { Vec::new() } else { self.control.guards() },
            deletes: deletes.to_vec(),
            request_paths: request_paths.into_iter().collect(),
            findings,
        })
    }

    /// A copier that puts an empty object in the place of each of these, so that a remembered call does not keep them alive.
    fn copier_without(&mut self, given: &[ObjectRef]) -> (Copier, Vec<(usize, ObjectRef)>) {
        let (mut copier, mut objects) = (Copier::new(Class::Observed), Vec::new());
        for object in given {
            let empty = match object.is_global {
                true => object.clone(),
                false => self.heap.allocate_preexisting(object.class.clone()),
            };
            copier.objects.insert(object.id(), empty.clone());
            objects.push((object.id(), empty));
        }
        (copier, objects)
    }

    pub fn replay(&mut self, call: &RememberedCall, given: CallInputs) -> Value {
        self.add_row_evidence(call, &given);
        self.add_notes(&call.outcome.notes);
        let mut copier = self.copier_for(call, given);
        self.repeat_findings(&call.findings, &mut copier);
        for delete in &call.deletes {
            let again = delete.replayed((&call.guards, &self.control.guards()), &copier.objects);
            self.deletes.all.push(again);
        }
        for cell in &call.changed_globals {
            self.changed_globals.add(cell.clone());
        }
        let changes = copier.copy_changes(&call.changes, &mut self.heap);
        self.heap.merge(vec![changes]);
        let midway = copier.copy_changes(&call.outcome.midway, &mut self.heap);
        self.pass_on_midway(midway);
        let raised = copier.copy_value(&call.raised, &mut self.heap);
        self.add_raised(&raised);
        let result = copier.copy_value(&call.outcome.result, &mut self.heap);
        self.spend_fuel(copier.work / 2 + call.deletes.len());
        result
    }

    /// A copier that puts this call's inputs in the place of the remembered one's. They count as read.
    fn copier_for(&mut self, call: &RememberedCall, given: CallInputs) -> Copier {
        let mut copier = Copier::new(Class::Observed);
        for (((id, empty), object), keys) in call.objects.iter().zip(given.objects).zip(given.keys)
        {
            if keys != 0 {
                read_log::note(&object, keys);
                self.note_read(&object);
            }
            if !call.deletes.is_empty() {
                copier.objects.insert(*id, object.clone());
            }
            copier.objects.insert(empty.id(), object);
        }
        for (old, new) in call.tracked.iter().zip(&given.tracked) {
            let step = old.last_step.as_ref().map(|step| Rc::as_ptr(step) as usize);
            copier.steps.extend(step.map(|step| (step, new.last_step.clone())));
            if old.copy_id > 0 {
                copier.copy_ids.insert(old.copy_id, new.copy_id);
            }
        }
        let start = self.heap.skip(call.time.end - call.time.start);
        copier.made_copies = (call.time.clone(), start - call.time.start);
        if let Some(request) = self.request_source() {
            for &path in &call.request_paths {
                copier.moved.insert(path, self.access_paths.moved_to(path, request));
            }
        }
        copier
    }

    /// A column that a call is given, and selects rows by, is cited where this caller has named it.
    fn add_row_evidence(&mut self, call: &RememberedCall, given: &CallInputs) {
        for (old, new) in call.tracked.iter().zip(&given.tracked) {
            if let Some(&at) = call.outcome.notes.row_dependencies.get(&old.access_path)
                && old.first_span() == Some(at)
            {
                self.entry_points
                    .row_dependencies
                    .entry(old.access_path)
                    .or_insert(new.first_span().unwrap_or(at));
            }
        }
    }
}
