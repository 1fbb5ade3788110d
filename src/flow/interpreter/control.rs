//! Control flow: branches and jumps.

use std::rc::Rc;

use super::exceptions::Attempt;
use super::generators::{Consumer, Running};
use super::heap::HeapDelta;
use super::value::Value;
use super::{Diverged, EvalResult, Interpreter};
use crate::flow::ir::Expr;

#[derive(Default)]
pub struct ControlState {
    /// The ids of the enclosing branches whose condition is unknown.
    open_branches: Vec<usize>,
    last_id: usize,
    jump_targets: Vec<JumpTarget>,
    /// The number of enclosing loops whose iteration count is unknown.
    pub unbounded_loops: usize,
    /// The number of those that are past their first round.
    pub repeated_rounds: usize,
    pub attempts: Vec<Attempt>,
    catchers: Vec<Catcher>,
    pub generators: Vec<Running>,
    /// The `with` block whose manager is about to call its generator.
    pub offered: Option<Rc<Consumer>>,
}

/// A running block that must be left in order, whatever jumps out of it.
struct Catcher {
    id: usize,
    /// The number of jump targets outside it.
    targets: usize,
    checkpoint: usize,
    exits: Vec<Exit>,
}

/// The paths that leave a block in one way: by a jump, or else at its end.
pub struct Exit {
    pub way: Option<Jump>,
    pub value: Value,
    pub states: Vec<HeapDelta>,
}

/// The numbers of jump targets, catchers and generators at some point.
#[derive(Clone, Copy)]
pub struct Depths([usize; 3]);

/// Those that were opened after such a point.
pub struct Hidden(Vec<JumpTarget>, Vec<Catcher>, Vec<Running>);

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
    pub fn depths(&self) -> Depths {
        Depths([self.jump_targets.len(), self.catchers.len(), self.generators.len()])
    }

    pub fn hide_since(&mut self, Depths([targets, catchers, generators]): Depths) -> Hidden {
        Hidden(
            self.jump_targets.split_off(targets.min(self.jump_targets.len())),
            self.catchers.split_off(catchers.min(self.catchers.len())),
            self.generators.split_off(generators.min(self.generators.len())),
        )
    }

    pub fn reveal(&mut self, Hidden(targets, catchers, generators): Hidden) {
        self.jump_targets.extend(targets);
        self.catchers.extend(catchers);
        self.generators.extend(generators);
    }

    /// Whether some path has jumped to the nearest target.
    pub fn has_left_innermost(&self) -> bool {
        self.jump_targets.last().is_some_and(|target| !target.states.is_empty())
    }

    pub fn new_id(&mut self) -> usize {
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
        let caught = self.catchers.iter().map(|own| Guard {
            id: own.id,
            exits: own.exits.iter().map(|exit| exit.states.len()).sum(),
        });
        branches
            .chain(left.map(|target| Guard { id: target.id, exits: target.states.len() }))
            .chain(caught.filter(|guard| guard.exits > 0))
            .collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Jump {
    Return,
    Break,
    Continue,
    Label(crate::flow::sym::Sym),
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
    /// The value that goes with each state.
    results: Vec<Value>,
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
        let start = self.heap.now();
        let branches = self.control.open_branches.len();
        let id = self.control.new_id();
        self.control.jump_targets.push(JumpTarget {
            id,
            jump: way,
            checkpoint: mark,
            open_branches: branches,
            min_watermark: 0,
            states: Vec::new(),
            results: Vec::new(),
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
            if way == Jump::Return {
                exit.results.extend(end.as_ref().ok().cloned());
                self.forget_abandoned(&mut exit.states, &exit.results, start);
            }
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
            // A consumer may jump out of its own function while a generator is running.
            if exit.jump == Jump::Return && self.control.generators.is_empty() {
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
        if self.catch_jump(index, way, value) {
            return Diverged;
        }
        let is_only = self.control.jump_targets[index].open_branches
            == self.control.open_branches.len()
            && self.control.jump_targets[index + 1..].iter().all(|inner| inner.states.is_empty());
        let exit = &mut self.control.jump_targets[index];
        exit.value.join(value);
        if way == Jump::Return && !Rc::ptr_eq(&self.module, &self.modules.model_module) {
            exit.results.push(value.clone());
        }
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
    pub fn run_branch(
        &mut self,
        path: impl FnOnce(&mut Self) -> EvalResult,
    ) -> (EvalResult, HeapDelta) {
        let id = self.control.new_id();
        self.control.open_branches.push(id);
        let done = self.run_aside(path);
        self.control.open_branches.pop();
        done
    }

    fn run_aside(&mut self, path: impl FnOnce(&mut Self) -> EvalResult) -> (EvalResult, HeapDelta) {
        let mark = self.heap.checkpoint();
        let watermark = self.heap.watermark;
        self.heap.watermark = self.heap.now();
        let end = path(self);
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

    pub fn merge_branches(&mut self, ends: Vec<(EvalResult, HeapDelta)>) -> EvalResult {
        let (mut values, mut states) =
            (Vec::with_capacity(ends.len()), Vec::with_capacity(ends.len()));
        for (end, state) in ends {
            if let Ok(value) = end {
                values.push(value);
                states.push(state);
            }
        }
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
        let end = self.run_branch(|it| {
            if let [(condition, _)] = arms {
                it.narrow(condition, false);
                it.forget_absent_key(condition, &ends[0].1);
            }
            it.eval(last)
        });
        ends.push(end);
        self.merge_branches(ends)
    }

    /// Runs `body` and rolls it back. Returns the ways in which it is left, and the changes of its last path.
    pub fn catch_exits(
        &mut self,
        body: impl FnOnce(&mut Self) -> EvalResult,
    ) -> (Vec<Exit>, HeapDelta) {
        let id = self.control.new_id();
        self.control.catchers.push(Catcher {
            id,
            targets: self.control.jump_targets.len(),
            checkpoint: self.heap.checkpoint(),
            exits: Vec::new(),
        });
        let (end, last) = self.run_aside(body);
        let mut exits = self.control.catchers.pop().map(|own| own.exits).unwrap_or_default();
        if let Ok(value) = end {
            exits.push(Exit { way: None, value, states: vec![last.clone()] });
        }
        (exits, last)
    }

    /// Holds back a jump to the target at `index`, if it leaves a block that has something to do first.
    fn catch_jump(&mut self, index: usize, way: Jump, value: &Value) -> bool {
        let Some(catcher) = self.control.catchers.last_mut().filter(|own| own.targets > index)
        else {
            return false;
        };
        let state = self.heap.changes_since(catcher.checkpoint);
        self.fuel = self.fuel.saturating_sub(state.len() / 4);
        match catcher.exits.iter_mut().find(|exit| exit.way == Some(way)) {
            Some(exit) => {
                exit.value.join(value);
                exit.states.push(state);
            }
            None => catcher.exits.push(Exit {
                way: Some(way),
                value: value.clone(),
                states: vec![state],
            }),
        }
        self.heap.watermark = self.heap.now();
        self.control.jump_targets[catcher.targets - 1].min_watermark = self.heap.watermark;
        true
    }

    pub fn leave_by(&mut self, way: Option<Jump>, value: &Value) -> EvalResult {
        match way {
            Some(way) => Err(self.jump(way, value)),
            None => Ok(value.clone()),
        }
    }
}
