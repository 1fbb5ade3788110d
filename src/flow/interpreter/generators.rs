//! Generators. The loop or the `with` block that calls one runs at each of its yields, so that each side sees what the
//! other has done by then. Any other generator runs to its end at once, and gives a list.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::control::{Depths, Exit};
use super::heap::{CellChange, HeapDelta, ObjectRef};
use super::modules::RuntimeModule;
use super::value::{Closure, Value};
use super::{Diverged, EvalResult, Interpreter};
use crate::flow::ir::{Expr, ForEach, Item, Using};
use crate::flow::sym::{Sym, sym};
use crate::ledger::Class;

/// How often a consumer runs inside its generator. Later values are collected in a list.
const MAX_RUNS: usize = 8;

pub enum Work {
    Loop(Arc<ForEach>),
    Block(Arc<Using>),
    Function(Value),
}

/// What is done with each yielded value, and the place in the program where that is written.
pub struct Consumer {
    work: Work,
    scope: ObjectRef,
    module: Rc<RuntimeModule>,
    function: (usize, Option<Sym>),
    yielded: Option<ObjectRef>,
    calls: usize,
    frames: usize,
    depths: Depths,
    runs: Cell<usize>,
    result: RefCell<Value>,
    /// The ways in which a block was left, which are taken once the generator has ended.
    exits: RefCell<Vec<Exit>>,
    /// The state with which the generator went on: that of all those ways together.
    merged: RefCell<HeapDelta>,
}

/// A generator that is running.
pub struct Running {
    /// The depth of the call stack in its body.
    calls: usize,
    pub consumer: Option<Rc<Consumer>>,
    /// What the collections that it has yielded held at the time.
    snapshots: Vec<CellChange>,
}

impl Interpreter {
    pub fn new_consumer(&self, work: Work) -> Rc<Consumer> {
        Rc::new(Consumer {
            work,
            scope: self.scope.clone(),
            module: self.module.clone(),
            function: (self.function, self.function_name),
            yielded: self.yielded.clone(),
            calls: self.call_stack.len(),
            frames: self.frames.len(),
            depths: self.control.depths(),
            runs: Cell::new(0),
            result: RefCell::default(),
            exits: RefCell::default(),
            merged: RefCell::default(),
        })
    }

    pub fn call_generator(
        &mut self,
        closure: &Rc<Closure>,
        receiver: Option<Value>,
        mut arguments: Arguments,
    ) -> Value {
        let (calls, consumer) = (self.call_stack.len() + 1, arguments.consumer.take());
        self.control.generators.push(Running { calls, consumer, snapshots: Vec::new() });
        let result = self.invoke(closure, receiver, arguments);
        let snapshots = self.control.generators.pop().map(|ended| ended.snapshots);
        // Whether a value is read before the generator changes it is not known.
        for (object, key, old) in snapshots.unwrap_or_default() {
            if object.held(key).union(old.clone()).same_as(&object.held(key)) {
                continue;
            }
            let old = self.capped_copy(&old, Class::Inferred);
            self.heap.weak_update(&object, key, &old);
        }
        result
    }

    /// The consumer of the function that is running, whose effects no summary can replay.
    pub fn own_consumer(&self) -> Option<&Rc<Consumer>> {
        let running = self.control.generators.last()?;
        running.consumer.as_ref().filter(|_| running.calls == self.call_stack.len())
    }

    pub fn eval_yield(&mut self, item: &Item) -> EvalResult {
        let consumer = self.own_consumer().cloned();
        let (Item::Spread(inner) | Item::Positional(inner)) = item else {
            return Ok(Value::UNKNOWN);
        };
        if matches!(item, Item::Positional(_)) {
            let value = self.eval(inner)?;
            self.hand_out(consumer.as_deref(), value)?;
            return Ok(Value::UNKNOWN);
        }
        let all = match inner {
            Expr::Call(call) if consumer.is_some() => {
                self.eval_call_yielding_to(call, consumer.clone())?
            }
            other => self.eval(other)?,
        };
        match (consumer, self.yielded.clone()) {
            (Some(consumer), _) if !matches!(consumer.work, Work::Loop(_)) => {
                self.hand_out_each(&consumer, &all)
            }
            (Some(consumer), _) => {
                for (element, is_sure) in self.elements(&all) {
                    if is_sure {
                        self.hand_out(Some(&consumer), element)?;
                    } else {
                        self.maybe_run(|it| it.hand_out(Some(&consumer), element.clone()));
                    }
                }
            }
            (None, Some(list)) => self.extend_list(&list, &all),
            (None, None) => {}
        }
        Ok(all.objects().map(|list| list.get(sym!("__result__"))).collect::<Value>().or_unknown())
    }

    fn hand_out_each(&mut self, consumer: &Consumer, all: &Value) {
        let value: Value = self.elements(all).into_iter().map(|(element, _)| element).collect();
        if !value.is_nothing() {
            _ = self.hand_out(Some(consumer), value);
        }
    }

    fn hand_out(&mut self, consumer: Option<&Consumer>, value: Value) -> EvalResult {
        if let Some(consumer) = consumer.filter(|consumer| consumer.runs.get() < MAX_RUNS) {
            consumer.runs.set(consumer.runs.get() + 1);
            return self.as_consumer(consumer, |it| it.consume(consumer, value));
        }
        let mut snapshots = Vec::new();
        for object in value.objects().filter(|one| !one.is_global) {
            for (key, held) in object.cells() {
                if self.contains_tracked(&held) {
                    snapshots.push((object.clone(), key, held.if_set()));
                }
            }
        }
        let calls = self.call_stack.len();
        if let Some(running) = self.control.generators.last_mut().filter(|own| own.calls == calls) {
            running.snapshots.append(&mut snapshots);
        }
        if let Some(list) = self.yielded.clone() {
            self.append(&list, value);
        }
        Ok(Value::Nothing)
    }

    /// Runs `work` as if the calls between the consumer and the yield were not running.
    fn as_consumer(
        &mut self,
        consumer: &Consumer,
        work: impl FnOnce(&mut Self) -> EvalResult,
    ) -> EvalResult {
        let mut calls = self.call_stack.split_off(consumer.calls.min(self.call_stack.len()));
        let mut frames = self.frames.split_off(consumer.frames.min(self.frames.len()));
        let hidden = self.control.hide_since(consumer.depths);
        let yielded = std::mem::replace(&mut self.yielded, consumer.yielded.clone());
        let outer = (self.at, self.function, self.function_name);
        (self.function, self.function_name) = consumer.function;
        let end = self.with_scope(&consumer.scope, &consumer.module, work);
        (self.at, self.function, self.function_name) = outer;
        self.yielded = yielded;
        self.control.reveal(hidden);
        self.frames.append(&mut frames);
        self.call_stack.append(&mut calls);
        end
    }

    fn consume(&mut self, consumer: &Consumer, value: Value) -> EvalResult {
        match &consumer.work {
            Work::Function(function) => {
                let result = self.call(function, Arguments::of(vec![value]));
                consumer.result.borrow_mut().join(&result);
                Ok(Value::Nothing)
            }
            // As a branch, so that a jump out of the loop takes its state along.
            Work::Loop(each) => {
                let round = self.run_branch(|it| it.run_round(&each.repeated, &value));
                self.merge_branches(vec![round])
            }
            Work::Block(using) => {
                let (exits, last) = self.catch_exits(|it| {
                    it.assign(&using.pattern, value)?;
                    it.eval(&using.body)
                });
                if exits.is_empty() {
                    self.heap.merge(vec![last]);
                    return Err(Diverged);
                }
                self.merge_exits(consumer, exits);
                Ok(Value::Nothing)
            }
        }
    }

    /// Goes on with the state of all exits, and keeps for each what it has in every cell that any of them changed.
    fn merge_exits(&mut self, consumer: &Consumer, mut exits: Vec<Exit>) {
        let states: Vec<_> = exits.iter().flat_map(|exit| exit.states.clone()).collect();
        let cells = states.concat();
        let now = |(object, key, _): &CellChange| (object.clone(), *key, object.cell(*key));
        let is_mixed = exits.len() > 1;
        for exit in &mut exits {
            let (own, mut whole) = (std::mem::take(&mut exit.states), Vec::new());
            if is_mixed {
                _ = self.run_branch(|it| {
                    it.heap.merge(own);
                    whole = cells.iter().map(now).collect();
                    Ok(Value::Nothing)
                });
            }
            exit.states = vec![whole];
        }
        self.heap.merge(states);
        if is_mixed {
            consumer.merged.replace(cells.iter().map(now).collect());
        }
        consumer.exits.borrow_mut().append(&mut exits);
    }

    /// Runs a `with` block at the yield of the generator that its manager stands for.
    pub fn run_inside_generator(&mut self, manager: &Value, using: &Arc<Using>) -> EvalResult {
        let consumer = self.new_consumer(Work::Block(using.clone()));
        self.control.offered = Some(consumer.clone());
        self.call_hook(manager, sym!("__around__"), &[]);
        self.control.offered = None;
        if consumer.runs.get() == 0 {
            self.assign(&using.pattern, Value::UNKNOWN)?;
            return self.eval(&using.body);
        }
        let (exits, merged) = (consumer.exits.take(), consumer.merged.take());
        // The generator may have caught what the block raised.
        if exits.is_empty() {
            return Ok(Value::NULL);
        }
        self.fork(exits.len(), |it, index| {
            let own = exits[index].states.iter().flatten().filter(|_| consumer.runs.get() == 1);
            for ((object, key, value), (.., all)) in own.zip(&merged) {
                if object.cell(*key).same_as(all) {
                    it.heap.set(object, *key, value.clone());
                }
            }
            it.leave_by(exits[index].way, &exits[index].value)
        })
    }

    /// Calls a generator for a consumer: a function, or else the block that is waiting for its manager.
    pub fn call_yielding_to(
        &mut self,
        consumer: Value,
        function: &Value,
        given: Arguments,
    ) -> Value {
        let offered =
            self.control.offered.take().filter(|_| consumer.without_null_or_err().is_nothing());
        let consumer = offered.unwrap_or_else(|| self.new_consumer(Work::Function(consumer)));
        let rest = self.call(function, Arguments { consumer: Some(consumer.clone()), ..given });
        // A wrapper has made a list of it.
        if consumer.runs.get() == 0 {
            self.hand_out_each(&consumer, &rest);
        }
        consumer.result.take()
    }
}
