//! Control flow: branches, loops, jumps and exceptions.

use super::heap::{CellKey, HeapDelta, ObjectRef};
use super::value::{Atom, Value};
use super::{Diverged, EvalResult, Interpreter};
use crate::flow::ir::{Expr, Loop, Pattern, Try};

#[derive(Default)]
pub struct ControlState {
    /// The ids of the enclosing branches whose condition is unknown.
    open_branches: Vec<usize>,
    last_id: usize,
    jump_targets: Vec<JumpTarget>,
    /// The number of enclosing loops whose iteration count is unknown.
    pub unbounded_loops: usize,
    /// For each enclosing `try`: its scope, and the tracked values assigned there since it began.
    tries: Vec<(ObjectRef, HeapDelta)>,
}

/// A condition for reaching some code: that a branch is taken, or that the first `exits` ways out
/// of a function or a loop are not.
#[derive(Clone, Copy, PartialEq)]
pub struct Guard {
    id: usize,
    exits: usize,
}

impl Guard {
    pub fn implies(self, other: Self) -> bool {
        self.id == other.id && self.exits >= other.exits
    }
}

impl ControlState {
    fn new_id(&mut self) -> usize {
        self.last_id += 1;
        self.last_id
    }

    /// Whether the current code may be skipped. An early return is taken for a guard that is passed.
    pub fn is_conditional(&self) -> bool {
        let may_be_left =
            |target: &JumpTarget| target.jump != Jump::Return && !target.states.is_empty();
        !self.open_branches.is_empty() || self.jump_targets.iter().any(may_be_left)
    }

    /// The conditions for reaching the current code.
    pub fn guards(&self) -> Vec<Guard> {
        let branches = self.open_branches.iter().map(|&id| Guard { id, exits: 0 });
        let left = self.jump_targets.iter().filter(|target| !target.states.is_empty());
        branches
            .chain(left.map(|target| Guard { id: target.id, exits: target.states.len() }))
            .collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Return,
    Break,
    Continue,
}

/// The end of a function, a loop or an iteration, where the paths that jumped out are merged.
struct JumpTarget {
    id: usize,
    jump: Jump,
    checkpoint: usize,
    open_branches: usize,
    /// The heap time of the latest jump here. Changes to older objects must stay journaled.
    min_watermark: u64,
    states: Vec<HeapDelta>,
    /// The only live path jumped here, so the heap already has its state.
    is_reached: bool,
    value: Value,
}

impl Interpreter {
    /// Runs `body`, and merges the paths that leave it by this kind of jump.
    pub fn with_jump_target(
        &mut self,
        way: Jump,
        body: impl FnOnce(&mut Self) -> EvalResult,
    ) -> EvalResult {
        let mark = self.heap.checkpoint();
        let watermark = self.heap.watermark;
        let branches = self.control.open_branches.len();
        let id = self.control.new_id();
        self.control.jump_targets.push(JumpTarget {
            id,
            jump: way,
            checkpoint: mark,
            open_branches: branches,
            min_watermark: 0,
            states: Vec::new(),
            is_reached: false,
            value: Value::Nothing,
        });
        let end = body(self);
        let Some(mut exit) = self.control.jump_targets.pop() else { return end };
        let is_alive = end.is_ok() || exit.is_reached;
        let has_others = !exit.states.is_empty();
        if has_others {
            if is_alive {
                exit.states.push(self.heap.changes_since(mark));
            }
            self.heap.roll_back(mark);
        }
        self.lower_watermark(watermark);
        if has_others {
            self.heap.merge(exit.states);
        }
        self.heap.prune_journal(mark);
        if is_alive || has_others {
            Ok(exit.value.union(end.unwrap_or_default()))
        } else {
            Err(Diverged)
        }
    }

    fn lower_watermark(&mut self, to: u64) {
        let mut floor = to;
        for exit in self.control.jump_targets.iter().rev() {
            floor = floor.max(exit.min_watermark);
            if exit.jump == Jump::Return {
                break;
            }
        }
        self.heap.watermark = floor;
    }

    pub fn jump(&mut self, way: Jump, value: &Value) -> Diverged {
        let Some(index) = self.control.jump_targets.iter().rposition(|exit| exit.jump == way)
        else {
            return Diverged;
        };
        let is_only = self.control.jump_targets[index].open_branches
            == self.control.open_branches.len()
            && self.control.jump_targets[index + 1..].iter().all(|inner| inner.states.is_empty());
        let exit = &mut self.control.jump_targets[index];
        exit.value.join(value);
        exit.is_reached = is_only;
        if !is_only {
            let state = self.heap.changes_since(exit.checkpoint);
            self.fuel = self.fuel.saturating_sub(state.len() / 4);
            exit.states.push(state);
            exit.min_watermark = self.heap.now();
            self.heap.watermark = exit.min_watermark;
        }
        Diverged
    }

    /// Adds a possible return value without ending the current path.
    pub fn may_return(&mut self, value: &Value) {
        if let Some(exit) =
            self.control.jump_targets.iter_mut().rfind(|exit| exit.jump == Jump::Return)
        {
            exit.value.join(value);
        }
    }

    /// Runs one branch, rolls it back, and returns its result and its changes.
    fn run_branch(
        &mut self,
        path: impl FnOnce(&mut Self) -> EvalResult,
    ) -> (EvalResult, HeapDelta) {
        let mark = self.heap.checkpoint();
        let watermark = self.heap.watermark;
        self.heap.watermark = self.heap.now();
        let id = self.control.new_id();
        self.control.open_branches.push(id);
        let end = path(self);
        self.control.open_branches.pop();
        let state = self.heap.changes_since(mark);
        self.heap.roll_back(mark);
        self.lower_watermark(watermark);
        (end, state)
    }

    /// Runs `count` branches from the same state, and merges those that do not diverge.
    pub fn fork(
        &mut self,
        count: usize,
        mut path: impl FnMut(&mut Self, usize) -> EvalResult,
    ) -> EvalResult {
        if count == 1 {
            return path(self, 0);
        }
        let ends = (0..count).map(|index| self.run_branch(|it| path(it, index))).collect();
        self.merge_branches(ends)
    }

    fn merge_branches(&mut self, ends: Vec<(EvalResult, HeapDelta)>) -> EvalResult {
        let (values, states): (Vec<_>, Vec<_>) =
            ends.into_iter().filter_map(|(end, state)| Some((end.ok()?, state))).unzip();
        if states.is_empty() {
            return Err(Diverged);
        } else if states.iter().any(|state| !state.is_empty()) {
            self.heap.merge(states);
        }
        Ok(values.into_iter().collect())
    }

    pub fn maybe_run(&mut self, mut path: impl FnMut(&mut Self) -> EvalResult) -> Value {
        let end = self.fork(2, |it, index| if index == 0 { Ok(Value::Nothing) } else { path(it) });
        end.unwrap_or_default()
    }

    pub fn eval_if(&mut self, arms: &[(Expr, Expr)], otherwise: &Expr) -> EvalResult {
        let mut ends = Vec::new();
        let mut last = otherwise;
        for (condition, then) in arms {
            let value = self.eval(condition);
            match value.map(|value| self.truthiness(&value)) {
                Ok(Some(false)) => {}
                Ok(Some(true)) => {
                    last = then;
                    break;
                }
                Ok(None) => ends.push(self.run_branch(|it| {
                    it.narrow(condition, true);
                    it.eval(then)
                })),
                Err(Diverged) => return self.merge_branches(ends),
            }
        }
        if ends.is_empty() {
            return self.eval(last);
        }
        ends.push(self.run_branch(|it| {
            if let [(condition, _)] = arms {
                it.narrow(condition, false);
            }
            it.eval(last)
        }));
        self.merge_branches(ends)
    }

    pub fn eval_loop(
        &mut self,
        Loop { iteration: over, body, has_carried_dependency: carries }: &Loop,
    ) -> EvalResult {
        let elements = match over {
            Some((_, over)) => {
                let over = self.eval(over)?;
                self.loop_elements(&over)
            }
            // The condition is part of the body, so the first iteration always starts.
            None if *carries => vec![(Value::Nothing, true), (Value::Nothing, false)],
            None => vec![(Value::Nothing, true)],
        };
        let round = |it: &mut Self, element: &Value| {
            it.with_jump_target(Jump::Continue, |it| {
                if let Some((pattern, _)) = over {
                    it.assign(pattern, element.clone())?;
                }
                it.eval(body).map(|_| Value::Nothing)
            })
        };
        let end = self.with_jump_target(Jump::Break, |it| {
            for (element, is_sure) in &elements {
                let is_open = usize::from(!is_sure || over.is_none());
                it.control.unbounded_loops += is_open;
                let mut end = Ok(Value::Nothing);
                if *is_sure {
                    end = round(it, element);
                } else {
                    for _ in 0..=usize::from(*carries && over.is_some()) {
                        it.maybe_run(|it| round(it, element));
                    }
                }
                it.control.unbounded_loops -= is_open;
                end?;
            }
            Ok(Value::Nothing)
        })?;
        Ok(if end.is_nothing() { Value::NULL } else { end })
    }

    pub fn eval_try(&mut self, Try { body, handlers, finally }: &Try) -> EvalResult {
        let earlier = std::mem::take(&mut self.raised);
        self.control.tries.push((self.scope.clone(), Vec::new()));
        let (end, state) = self.run_branch(|it| it.eval(body));
        // The body may be left at any point.
        let midway = self.control.tries.pop().map(|open| open.1).unwrap_or_default();
        let resume = |it: &mut Self| {
            it.heap.merge(vec![state.clone(), Vec::new()]);
            for (scope, key, value) in &midway {
                it.heap.weak_update(scope, *key, value);
            }
        };
        if !matches!(finally, Expr::Null) {
            _ = self.run_branch(|it| {
                resume(it);
                it.eval(finally)
            });
        }
        let mut raised = std::mem::replace(&mut self.raised, earlier);
        let mut ends = Vec::new();
        for (class, name, handler) in handlers {
            let class = self.eval(class).unwrap_or_default();
            let error = self.take_caught(&mut raised, &class, name);
            ends.push(self.run_branch(|it| {
                resume(it);
                it.assign(name, error)?;
                it.eval(handler)
            }));
        }
        self.raised.join(&raised);
        ends.insert(0, (end, state));
        let end = self.merge_branches(ends);
        self.eval(finally)?;
        end
    }

    /// Sets a variable of the running function.
    pub fn set_local(&mut self, key: CellKey, value: Value) {
        if value.tracked().next().is_some() {
            let open = self
                .control
                .tries
                .iter_mut()
                .rev()
                .take_while(|(scope, _)| scope.id() == self.scope.id());
            for (scope, held) in open {
                held.push((scope.clone(), key, value.clone()));
            }
        }
        self.heap.set(&self.scope, key, value);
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
            if fits != Some(false) && matches!(atom, Atom::Object(_)) {
                caught.add(atom);
            }
        }
        *raised = rest;
        caught
    }
}
