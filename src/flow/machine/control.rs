//! Control flow: branches, loops, jumps and exceptions.

use super::heap::{Key, Obj, State};
use super::value::{Atom, Value};
use super::{Eval, Machine, Stop};
use crate::flow::ir::{Expr, Loop, Pattern, Try};

#[derive(Default)]
pub struct Paths {
    /// The number of enclosing branches whose condition is unknown.
    branches: usize,
    exits: Vec<Exit>,
    /// The number of enclosing loops whose iteration count is unknown.
    pub open_loops: usize,
    /// For each enclosing `try`: its scope, and the tracked values assigned there since it began.
    tries: Vec<(Obj, State)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Return,
    Break,
    Continue,
}

/// The end of a function, a loop or an iteration, where the paths that jumped out are merged.
struct Exit {
    way: Way,
    mark: usize,
    branches: usize,
    /// The heap time of the latest jump here. Changes to older objects must stay journaled.
    floor: u64,
    states: Vec<State>,
    /// The only live path jumped here, so the heap already has its state.
    is_reached: bool,
    value: Value,
}

impl Machine {
    /// Runs `body`, and merges the paths that leave it by this kind of jump.
    pub(super) fn until(&mut self, way: Way, body: impl FnOnce(&mut Self) -> Eval) -> Eval {
        let mark = self.heap.mark();
        let watermark = self.heap.watermark;
        let branches = self.paths.branches;
        self.paths.exits.push(Exit {
            way,
            mark,
            branches,
            floor: 0,
            states: Vec::new(),
            is_reached: false,
            value: Value::Nothing,
        });
        let end = body(self);
        let Some(mut exit) = self.paths.exits.pop() else { return end };
        let is_alive = end.is_ok() || exit.is_reached;
        let has_others = !exit.states.is_empty();
        if has_others {
            if is_alive {
                exit.states.push(self.heap.capture(mark));
            }
            self.heap.undo(mark);
        }
        self.lower_watermark(watermark);
        if has_others {
            self.heap.merge(exit.states);
        }
        self.heap.settle(mark);
        if is_alive || has_others { Ok(exit.value.or(end.unwrap_or_default())) } else { Err(Stop) }
    }

    fn lower_watermark(&mut self, to: u64) {
        let mut floor = to;
        for exit in self.paths.exits.iter().rev() {
            floor = floor.max(exit.floor);
            if exit.way == Way::Return {
                break;
            }
        }
        self.heap.watermark = floor;
    }

    pub(super) fn leave(&mut self, way: Way, value: &Value) -> Stop {
        let Some(index) = self.paths.exits.iter().rposition(|exit| exit.way == way) else {
            return Stop;
        };
        let is_only = self.paths.exits[index].branches == self.paths.branches
            && self.paths.exits[index + 1..].iter().all(|inner| inner.states.is_empty());
        let exit = &mut self.paths.exits[index];
        exit.value.join(value);
        exit.is_reached = is_only;
        if !is_only {
            let state = self.heap.capture(exit.mark);
            self.fuel = self.fuel.saturating_sub(state.len() / 4);
            exit.states.push(state);
            exit.floor = self.heap.now();
            self.heap.watermark = exit.floor;
        }
        Stop
    }

    /// Adds a possible return value without ending the current path.
    pub(super) fn may_return(&mut self, value: &Value) {
        if let Some(exit) = self.paths.exits.iter_mut().rfind(|exit| exit.way == Way::Return) {
            exit.value.join(value);
        }
    }

    /// Runs one branch, rolls it back, and returns its result and its changes.
    fn attempt(&mut self, path: impl FnOnce(&mut Self) -> Eval) -> (Eval, State) {
        let mark = self.heap.mark();
        let watermark = self.heap.watermark;
        self.heap.watermark = self.heap.now();
        self.paths.branches += 1;
        let end = path(self);
        self.paths.branches -= 1;
        let state = self.heap.capture(mark);
        self.heap.undo(mark);
        self.lower_watermark(watermark);
        (end, state)
    }

    /// Runs `count` branches from the same state, and merges those that do not diverge.
    pub(super) fn either(
        &mut self,
        count: usize,
        mut path: impl FnMut(&mut Self, usize) -> Eval,
    ) -> Eval {
        if count == 1 {
            return path(self, 0);
        }
        let ends = (0..count).map(|index| self.attempt(|it| path(it, index))).collect();
        self.meet(ends)
    }

    fn meet(&mut self, ends: Vec<(Eval, State)>) -> Eval {
        let (values, states): (Vec<_>, Vec<_>) =
            ends.into_iter().filter_map(|(end, state)| Some((end.ok()?, state))).unzip();
        if states.is_empty() {
            return Err(Stop);
        } else if states.iter().any(|state| !state.is_empty()) {
            self.heap.merge(states);
        }
        Ok(values.into_iter().collect())
    }

    pub(super) fn perhaps(&mut self, mut path: impl FnMut(&mut Self) -> Eval) -> Value {
        let end =
            self.either(2, |it, index| if index == 0 { Ok(Value::Nothing) } else { path(it) });
        end.unwrap_or_default()
    }

    pub(super) fn choose(&mut self, arms: &[(Expr, Expr)], otherwise: &Expr) -> Eval {
        let mut ends = Vec::new();
        let mut last = otherwise;
        for (condition, then) in arms {
            let value = self.eval(condition);
            match value.map(|value| self.truth(&value)) {
                Ok(Some(false)) => {}
                Ok(Some(true)) => {
                    last = then;
                    break;
                }
                Ok(None) => ends.push(self.attempt(|it| {
                    it.narrow(condition, true);
                    it.eval(then)
                })),
                Err(Stop) => return self.meet(ends),
            }
        }
        if ends.is_empty() {
            return self.eval(last);
        }
        ends.push(self.attempt(|it| {
            if let [(condition, _)] = arms {
                it.narrow(condition, false);
            }
            it.eval(last)
        }));
        self.meet(ends)
    }

    pub(super) fn repeat(&mut self, Loop { over, body, carries }: &Loop) -> Eval {
        let elements = match over {
            Some((_, over)) => {
                let over = self.eval(over)?;
                self.elements(&over)
            }
            // The condition is part of the body, so the first iteration always starts.
            None if *carries => vec![(Value::Nothing, true), (Value::Nothing, false)],
            None => vec![(Value::Nothing, true)],
        };
        let round = |it: &mut Self, element: &Value| {
            it.until(Way::Continue, |it| {
                if let Some((pattern, _)) = over {
                    it.assign(pattern, element.clone())?;
                }
                it.eval(body).map(|_| Value::Nothing)
            })
        };
        let end = self.until(Way::Break, |it| {
            for (element, is_sure) in &elements {
                let is_open = usize::from(!is_sure || over.is_none());
                it.paths.open_loops += is_open;
                let mut end = Ok(Value::Nothing);
                if *is_sure {
                    end = round(it, element);
                } else {
                    for _ in 0..=usize::from(*carries && over.is_some()) {
                        it.perhaps(|it| round(it, element));
                    }
                }
                it.paths.open_loops -= is_open;
                end?;
            }
            Ok(Value::Nothing)
        })?;
        Ok(if end.is_nothing() { Value::NULL } else { end })
    }

    pub(super) fn catch(&mut self, Try { body, handlers, finally }: &Try) -> Eval {
        let earlier = std::mem::take(&mut self.raised);
        self.paths.tries.push((self.scope.clone(), Vec::new()));
        let (end, state) = self.attempt(|it| it.eval(body));
        // The body may be left at any point.
        let midway = self.paths.tries.pop().map(|open| open.1).unwrap_or_default();
        let resume = |it: &mut Self| {
            it.heap.merge(vec![state.clone(), Vec::new()]);
            for (scope, key, value) in &midway {
                it.heap.widen(scope, *key, value);
            }
        };
        if !matches!(finally, Expr::Null) {
            _ = self.attempt(|it| {
                resume(it);
                it.eval(finally)
            });
        }
        let mut raised = std::mem::replace(&mut self.raised, earlier);
        let mut ends = Vec::new();
        for (class, name, handler) in handlers {
            let class = self.eval(class).unwrap_or_default();
            let error = self.caught(&mut raised, &class, name);
            ends.push(self.attempt(|it| {
                resume(it);
                it.assign(name, error)?;
                it.eval(handler)
            }));
        }
        self.raised.join(&raised);
        ends.insert(0, (end, state));
        let end = self.meet(ends);
        self.eval(finally)?;
        end
    }

    /// Sets a variable of the running function.
    pub(super) fn set_local(&mut self, key: Key, value: Value) {
        if value.traces().next().is_some() {
            let open = self
                .paths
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
    fn caught(&mut self, raised: &mut Value, class: &Value, name: &Pattern) -> Value {
        let mut caught = Value::UNKNOWN;
        let mut rest = Value::Nothing;
        for atom in raised.atoms() {
            let fits = self.is_instance(atom, class);
            // A handler with no name may raise the same error again.
            if fits != Some(true) || matches!(name, Pattern::Any) {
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
