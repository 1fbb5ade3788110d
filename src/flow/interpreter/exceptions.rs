//! Exceptions, and the code that runs however a block is left: `finally`, and the end of a `with`.

use std::sync::Arc;

use super::arguments::Arguments;
use super::control::Exit;
use super::heap::{self, CellKey, Heap, HeapDelta, ObjectRef};
use super::value::{Atom, Value};
use super::{Diverged, EvalResult, Interpreter};
use crate::flow::ir::{Expr, Pattern, Try, Using};
use crate::flow::sym::sym;

/// A running block whose exceptions something handles.
pub struct Attempt {
    scope: ObjectRef,
    checkpoint: usize,
    start: u64,
    /// Models catch only to read the error, so they need no more than their own variables.
    is_in_model: bool,
    /// What cells have held on the way, since the block may be left at any point.
    midway: HeapDelta,
}

impl Attempt {
    fn hold(&mut self, changes: HeapDelta) {
        let is_data =
            |atom: &Atom| matches!(atom, Atom::Tracked(_) | Atom::Concat(_) | Atom::Object(_));
        for (object, key, value) in changes {
            if !self.is_in_model && Heap::is_older(&object, self.start) && value.any(is_data) {
                self.midway.push((object, key, value.if_set()));
            }
        }
    }
}

impl Interpreter {
    pub fn raise(&mut self, error: &Value) -> Diverged {
        let error = self.filter_tracked(error);
        self.add_raised(&error);
        self.note_raise();
        Diverged
    }

    /// The same error from several rounds or calls counts once, so that it leaves room for others.
    pub fn add_raised(&mut self, errors: &Value) {
        for atom in errors.atoms() {
            if !matches!(atom, Atom::Object(new) if self.raised.objects().any(|old| old.is_twin_of(new)))
            {
                self.raised.add(atom);
            }
        }
    }

    /// Keeps the current state for the nearest handler, since this path is about to be rolled back.
    fn note_raise(&mut self) {
        if let Some(open) = self.control.attempts.iter_mut().rfind(|open| !open.is_in_model) {
            let changes = self.heap.changes_since(open.checkpoint);
            self.fuel = self.fuel.saturating_sub(changes.len() / 4);
            open.hold(changes);
        }
    }

    /// Sets a variable of the running function.
    pub fn set_local(&mut self, key: CellKey, value: Value) {
        if !self.control.attempts.is_empty() && value.tracked().next().is_some() {
            for open in &mut self.control.attempts {
                if open.scope.id() == self.scope.id() {
                    open.midway.push((open.scope.clone(), key, value.clone()));
                }
            }
        }
        self.heap.set(&self.scope, key, value);
    }

    /// Runs a block, and puts in `midway` what an exception may find. Its changes must be journaled.
    fn attempt(
        &mut self,
        midway: &mut HeapDelta,
        is_in_model: bool,
        body: impl FnOnce(&mut Self) -> EvalResult,
    ) -> EvalResult {
        let checkpoint = self.heap.checkpoint();
        self.control.attempts.push(Attempt {
            scope: self.scope.clone(),
            checkpoint,
            start: self.heap.now(),
            is_in_model,
            midway: Vec::new(),
        });
        let end = body(self);
        if let Some(mut open) = self.control.attempts.pop() {
            if !open.is_in_model {
                open.hold(self.heap.overwritten_since(checkpoint));
            }
            *midway = open.midway;
        }
        end
    }

    pub fn is_in_attempt(&self) -> bool {
        self.control.attempts.iter().any(|open| !open.is_in_model)
    }

    /// Runs a call, and also returns what an exception in it may find in older cells, if some handler is waiting.
    pub fn with_midway(&mut self, call: impl FnOnce(&mut Self) -> Value) -> (Value, HeapDelta) {
        if !self.is_in_attempt() {
            return (call(self), Vec::new());
        }
        let mut midway = Vec::new();
        let result = self.attempt(&mut midway, false, |it| Ok(call(it))).unwrap_or_default();
        let midway = heap::united(midway);
        self.pass_on_midway(midway.clone());
        (result, midway)
    }

    /// Runs a call. Afterwards each global cell may also hold whatever it held on the way. If that was several
    /// things, each is a guess.
    pub fn keeping_globals(&mut self, call: impl FnOnce(&mut Self) -> Value) -> Value {
        let mut midway = Vec::new();
        let result = self.attempt(&mut midway, false, |it| Ok(call(it))).unwrap_or_default();
        midway.retain(|(object, ..)| object.is_global);
        for (object, key, value) in heap::united(midway) {
            let all = value.union(object.held(key));
            let all = if all.tracked().count() > 1 { self.guessed(&all) } else { all };
            self.heap.set(&object, key, all);
        }
        result
    }

    pub fn pass_on_midway(&mut self, midway: HeapDelta) {
        if let Some(open) = self.control.attempts.iter_mut().rfind(|open| !open.is_in_model) {
            open.hold(midway);
        }
    }

    /// Sets the heap to any state in which an exception may have left a block.
    fn resume(&mut self, last: &HeapDelta, midway: &HeapDelta) {
        self.heap.merge(vec![last.clone(), Vec::new()]);
        for (object, key, value) in midway {
            self.heap.weak_update(object, *key, value);
        }
    }

    pub fn eval_try(&mut self, attempt: &Try) -> EvalResult {
        if matches!(attempt.finally, Expr::Null) {
            return self.eval_with_handlers(attempt);
        }
        self.with_cleanup(
            |it| it.eval_with_handlers(attempt),
            |it| it.eval(&attempt.finally).map(|_| Value::NULL),
        )
    }

    fn eval_with_handlers(&mut self, attempt: &Try) -> EvalResult {
        if attempt.handlers.is_empty() {
            return self.eval(&attempt.body);
        }
        let earlier = std::mem::take(&mut self.raised);
        let (mut midway, mut last, mut raised) = (Vec::new(), Vec::new(), Value::Nothing);
        let mut ends = vec![self.run_branch(|it| {
            let mark = it.heap.checkpoint();
            let end = it.attempt(&mut midway, it.is_in_model(), |it| it.eval(&attempt.body));
            last = it.heap.changes_since(mark);
            raised = std::mem::replace(&mut it.raised, earlier);
            if matches!(attempt.otherwise, Expr::Null) {
                return end;
            }
            end.and_then(|_| it.eval(&attempt.otherwise))
        })];
        for (class, name, handler) in &attempt.handlers {
            let class = self.eval(class).unwrap_or_default();
            let error = self.take_caught(&mut raised, &class, name);
            ends.push(self.run_branch(|it| {
                it.resume(&last, &midway);
                it.assign(name, error)?;
                it.eval(handler)
            }));
        }
        self.add_raised(&raised);
        // An error that no handler here catches goes on to the next.
        if let Some(open) = self.control.attempts.last_mut() {
            open.hold(midway);
        }
        self.merge_branches(ends)
    }

    /// Runs `cleanup` on each way out of `body`. If it may give `True`, an exception may end there.
    fn with_cleanup(
        &mut self,
        body: impl FnOnce(&mut Self) -> EvalResult,
        cleanup: impl Fn(&mut Self) -> EvalResult,
    ) -> EvalResult {
        let mut midway = Vec::new();
        let (exits, last) = self.catch_exits(|it| it.attempt(&mut midway, it.is_in_model(), body));
        let fail = |it: &mut Self| {
            it.resume(&last, &midway);
            if cleanup(it)?.any(|atom| matches!(atom, Atom::Bool(true))) {
                return Ok(Value::NULL);
            }
            it.note_raise();
            Err(Diverged)
        };
        if exits.is_empty() {
            return fail(self);
        }
        let succeed = |it: &mut Self| {
            it.fork(exits.len(), |it, index| {
                let Exit { way, value, states } = &exits[index];
                it.heap.merge(states.clone());
                cleanup(it)?;
                it.leave_by(*way, value)
            })
        };
        let failed = self.run_branch(fail);
        if failed.0.is_err() {
            return succeed(self);
        }
        let succeeded = self.run_branch(succeed);
        self.merge_branches(vec![succeeded, failed])
    }

    pub fn eval_using(&mut self, using: &Arc<Using>) -> EvalResult {
        let manager = self.eval(&using.manager)?;
        self.set_location(using.at);
        let mut has =
            |name| manager.objects().any(|one| self.find_member(&one.class, name).is_some());
        let (is_generator, has_exit) =
            (has(sym!("__around__")), has(sym!("__exit__")) || has(sym!("__aexit__")));
        if is_generator {
            return self.run_inside_generator(&manager, using);
        }
        let call = |it: &mut Self, name| {
            it.set_location(using.at);
            let model = it.look_up_external(name);
            it.call(&model, Arguments::of(vec![manager.clone()])).or_unknown()
        };
        let entered = call(self, sym!("__with__"));
        self.assign(&using.pattern, entered)?;
        if !has_exit {
            return self.eval(&using.body);
        }
        self.with_cleanup(|it| it.eval(&using.body), |it| Ok(call(it, sym!("__leave__"))))
    }

    /// Removes the errors that a handler catches from `raised`, and returns them.
    fn take_caught(&mut self, raised: &mut Value, class: &Value, name: &Pattern) -> Value {
        let mut caught = Value::UNKNOWN;
        let mut rest = Value::Nothing;
        for atom in raised.atoms() {
            let fits = self.is_instance(atom, class);
            // A handler with no name may raise the same error again.
            if fits != Some(true) || matches!(name, Pattern::Wildcard) {
                rest.add(atom);
            }
            if fits != Some(false) && matches!(atom, Atom::Object(_) | Atom::Overflow) {
                caught.add(atom);
            }
        }
        *raised = rest;
        caught
    }
}
