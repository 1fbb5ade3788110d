//! Branches, loops and the ways out of them.

use super::heap::{Key, Obj, State};
use super::value::{Atom, Value};
use super::{Eval, Machine, Stop};
use crate::flow::ir::{Expr, Loop, Pattern, Try};

#[derive(Default)]
pub struct Paths {
    /// The undecided branches that are open.
    branches: usize,
    exits: Vec<Exit>,
    /// The loops that are running for an unknown number of rounds.
    pub open_loops: usize,
    /// For each open `try`: its scope, and what the variables there have held since it began.
    tries: Vec<(Obj, State)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Return,
    Break,
    Continue,
}

/// The end of a function, a loop or a round, where the paths that left early meet again.
struct Exit {
    way: Way,
    mark: usize,
    branches: usize,
    /// When a path last left. Whatever was there then must be as it left it.
    floor: u64,
    states: Vec<State>,
    /// The only path has left, so the heap is as it should be.
    is_reached: bool,
    value: Value,
}

impl Machine {
    /// Runs `body` up to the place to which `way` leads.
    pub(super) fn until(&mut self, way: Way, body: impl FnOnce(&mut Self) -> Eval) -> Eval {
        let (mark, watermark, branches) =
            (self.heap.mark(), self.heap.watermark, self.paths.branches);
        let (states, value) = Default::default();
        self.paths.exits.push(Exit {
            way,
            mark,
            branches,
            floor: 0,
            states,
            is_reached: false,
            value,
        });
        let end = body(self);
        let Some(mut exit) = self.paths.exits.pop() else { return end };
        let is_alive = end.is_ok() || exit.is_reached;
        let has_others = !exit.states.is_empty();
        if has_others {
            exit.states.extend(is_alive.then(|| self.heap.capture(mark)));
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

    /// A function may return this, and may go on.
    pub(super) fn may_return(&mut self, value: &Value) {
        if let Some(exit) = self.paths.exits.iter_mut().rfind(|exit| exit.way == Way::Return) {
            exit.value.join(value);
        }
    }

    /// Runs one path, and takes back its changes.
    fn attempt(&mut self, path: impl FnOnce(&mut Self) -> Eval) -> (Eval, State) {
        let (mark, watermark) = (self.heap.mark(), self.heap.watermark);
        self.heap.watermark = self.heap.now();
        self.paths.branches += 1;
        let end = path(self);
        self.paths.branches -= 1;
        let state = self.heap.capture(mark);
        self.heap.undo(mark);
        self.lower_watermark(watermark);
        (end, state)
    }

    /// Runs each of `count` paths from the same start, and goes on from all that get through.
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
            // Its condition is inside it, so the first round is sure to start.
            None => {
                [(Value::Nothing, true), (Value::Nothing, false)][..=usize::from(*carries)].to_vec()
            }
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
            for (scope, key, value) in midway.iter() {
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

    /// Takes the errors of a class out of those that were raised.
    fn caught(&mut self, raised: &mut Value, class: &Value, name: &Pattern) -> Value {
        let (mut caught, mut rest) = (Value::UNKNOWN, Value::Nothing);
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
