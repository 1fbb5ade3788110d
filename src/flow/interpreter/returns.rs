//! Keeps a function's ways out apart. What an object held on a path that neither returned nor stored it is of no account.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Interpreter;
use super::heap::{CellKey, Heap, HeapDelta, ObjectRef};
use super::value::{Atom, Value};

/// The objects that are searched for one path. Past this, any object may be in reach.
const MAX_SEARCHED: usize = 500;

impl Interpreter {
    /// Blanks the cells of the function's own objects in the states of the paths that leave them behind. The heap is as it
    /// was before all those paths, and `start` is when the function began.
    pub fn forget_abandoned(&mut self, states: &mut [HeapDelta], results: &[Value], start: u64) {
        if self.is_in_model()
            || self.heap.is_global
            || self.yielded.is_some()
            || states.len() != results.len()
        {
            return;
        }
        let holds_data = |value: &Value| {
            value.any(|atom| matches!(atom, Atom::Tracked(_) | Atom::Concat(_) | Atom::Object(_)))
        };
        let mut cells = Vec::new();
        let mut seen = FxHashSet::default();
        for (object, key, _) in states.iter().flatten() {
            if !Heap::is_older(object, start)
                && !Rc::ptr_eq(&object.class, &self.libraries.scope)
                && (holds_data(&object.cell(*key)) || holds_data(&object.cell(CellKey::Base)))
                && seen.insert((object.id(), *key))
            {
                cells.push((object.clone(), *key));
            }
        }
        if cells.is_empty() {
            return;
        }
        let reached: Vec<_> = states
            .iter()
            .zip(results)
            .map(|(state, result)| self.in_reach(state, result, start))
            .collect();
        let is_reached = |all: &Option<FxHashSet<usize>>, object: &ObjectRef| {
            all.as_ref().is_none_or(|all| all.contains(&object.id()))
        };
        cells.retain(|(object, _)| reached.iter().any(|all| is_reached(all, object)));
        for (state, all) in states.iter_mut().zip(&reached) {
            state.retain(|(object, key, _)| {
                is_reached(all, object)
                    || !cells.iter().any(|(own, at)| (own.id(), at) == (object.id(), key))
            });
            let left = cells.iter().filter(|(object, _)| !is_reached(all, object));
            state.extend(left.map(|(object, key)| (object.clone(), *key, Value::Nothing)));
        }
    }

    /// The objects that the caller can reach after one path.
    fn in_reach(
        &mut self,
        state: &HeapDelta,
        result: &Value,
        start: u64,
    ) -> Option<FxHashSet<usize>> {
        let mut todo = vec![result.clone()];
        for (_, value) in self.scope.cells() {
            todo.push(value.filter(|atom| match atom {
                Atom::Object(object) => Heap::is_older(object, start),
                Atom::Function(closure) => closure.scope.id() != self.scope.id(),
                other => matches!(other, Atom::BoundMethod(_)),
            }));
        }
        todo.extend(self.scope.parent_scope.clone().map(Value::from));
        let stored = state
            .iter()
            .filter(|(object, ..)| Heap::is_older(object, start) && object.id() != self.scope.id());
        todo.extend(stored.map(|(.., value)| value.clone()));
        let mut found = FxHashSet::default();
        while let Some(value) = todo.pop().filter(|_| found.len() < MAX_SEARCHED) {
            for atom in value.atoms() {
                match atom {
                    Atom::Object(object) if !object.is_global && found.insert(object.id()) => {
                        todo.extend(object.inspect().iter().map(|(_, held)| held.clone()));
                        todo.extend(
                            state
                                .iter()
                                .filter(|(own, ..)| own.id() == object.id())
                                .map(|(.., held)| held.clone()),
                        );
                        todo.extend(object.parent_scope.clone().map(Value::from));
                    }
                    Atom::Function(closure) => todo.push(closure.scope.clone().into()),
                    Atom::BoundMethod(parts) => todo.extend([parts.0.clone(), parts.1.clone()]),
                    Atom::Err(error) => todo.push(Value::clone(error)),
                    _ => {}
                }
            }
        }
        self.spend_fuel(found.len());
        (found.len() < MAX_SEARCHED).then_some(found)
    }
}
