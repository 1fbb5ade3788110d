//! Runs a template's statements, within limits.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::call::Arguments;
use super::text::{Footing, Mark, Str};
use super::tree::{Expr, Loop, Node, Origin, Statement};
use super::value::{Closure, Object, Value};
use crate::ledger::Position;
use crate::limits;

/// What a template runs in: its globals, and what its objects do.
pub trait Host: Sized {
    fn global(evaluator: &mut Machine<Self>, name: &str) -> Outcome<Option<Value>>;
    fn attribute(evaluator: &mut Machine<Self>, object: &Object, name: &str) -> Outcome;
    fn call(evaluator: &mut Machine<Self>, object: &Object, arguments: Arguments) -> Outcome;
    fn text(evaluator: &mut Machine<Self>, object: &Object) -> Outcome<Str>;
}

pub type Outcome<T = Value> = Result<T, Stop>;

/// Non-local control flow, or a failure.
pub enum Stop {
    Return(Value),
    Break,
    Continue,
    Fail(Box<Failure>),
}

#[derive(Clone)]
pub struct Failure {
    pub cause: Cause,
    /// In the outermost template, and in the macro that it had called.
    pub at: Option<Position>,
    pub within: Option<Position>,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Error,
    /// The template raised an error itself.
    Raised,
    Limit,
}

/// Why a value is unknown.
#[derive(Clone, Copy, PartialEq)]
pub enum Why {
    /// It differs between environments or runs, and names no column.
    Setting,
    /// It comes from a query.
    Data,
    /// It is the result of a macro whose definition is missing.
    Macro,
    /// It is the name of any of a table's unlisted columns.
    Column,
}

pub struct Unknown {
    pub why: Why,
    pub label: String,
    pub mark: Mark,
    /// The arguments of the missing macro.
    pub arguments: Vec<Value>,
    /// The strings that it was compared with, and assumed to differ from.
    pub denied: Vec<String>,
    /// If set, this unknown is the boolean `<labelled value> == <this string>`.
    pub(super) equals: Option<String>,
}

impl Unknown {
    /// Identifies a condition across renderings. Conditions with the same key go the same way.
    fn question(&self) -> String {
        format!("{}={}", self.label, self.equals.as_deref().unwrap_or_default())
    }
}

/// The undecided conditions that go against their guess, to see what else a template can give.
#[derive(Clone)]
pub enum Flips {
    Only(BTreeSet<String>),
    All,
}

impl Flips {
    pub const NONE: Self = Self::Only(BTreeSet::new());

    fn has(&self, unknown: &Unknown) -> bool {
        match self {
            Self::Only(keys) => !keys.is_empty() && keys.contains(&unknown.question()),
            Self::All => true,
        }
    }
}

pub struct Machine<H> {
    pub host: H,
    pub flips: Flips,
    pub unknowns: Vec<Unknown>,
    /// The unknown values that conditions and loops depended on.
    pub conditions: Vec<u32>,
    pub loops: Vec<u32>,

    origins: Vec<Arc<Origin>>,
    pub(super) here: Mark,
    pub(super) variables: Vec<(Rc<str>, Value)>,
    /// Where the running macro's variables start, and the innermost block's.
    pub(super) frame: usize,
    scope: usize,
    /// How many macros are running.
    pub(super) depth: usize,
    pub(super) nesting: usize,
    pub(super) captured: Value,
    steps: usize,
    bytes: usize,
}

impl<H: Host> Machine<H> {
    pub fn new(host: H) -> Self {
        Self {
            host,
            flips: Flips::NONE,
            unknowns: Vec::new(),
            conditions: Vec::new(),
            loops: Vec::new(),

            origins: Vec::new(),
            here: Mark::default(),
            variables: Vec::new(),
            frame: 0,
            scope: 0,
            depth: 0,
            nesting: 0,
            captured: Value::None,
            steps: 0,
            bytes: 0,
        }
    }

    /// Renders nodes with variables of their own. A lone expression keeps its value.
    pub fn evaluate(&mut self, origin: &Arc<Origin>, nodes: &[Node]) -> Outcome {
        let is_outermost = self.nesting == 0;
        self.enter(origin, !is_outermost, Vec::new(), |evaluator| match nodes {
            [Node { at, kind: Statement::Emit(expr) }] => {
                evaluator.at(*at).and_then(|()| evaluator.expr(expr))
            }
            _ => evaluator.capture(nodes).map(Value::from),
        })
    }

    pub fn render(&mut self, origin: &Arc<Origin>, nodes: &[Node]) -> Outcome<Str> {
        let value = self.evaluate(origin, nodes)?;
        let mut text = Str::default();
        // The frame is gone, and with it the place of a lone expression.
        let first = Mark {
            origin: self.origin_id(origin),
            offset: nodes.first().map_or(0, |node| node.at),
            ..self.here
        };
        let here = if self.nesting == 0 {
            Mark { site: (first.origin, first.offset), ..first }
        } else {
            first
        };
        let value = self.text(&value)?;
        text.append_part(&value, 0..value.as_str().len(), Some(here));
        Ok(text)
    }

    /// Runs `body` in a frame of its own, and takes its `return` for its value.
    pub(super) fn enter(
        &mut self,
        origin: &Arc<Origin>,
        is_inner: bool,
        variables: Vec<(Rc<str>, Value)>,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if self.depth >= limits::MACRO_DEPTH {
            return self
                .exceed(format!("macros call each other more than {} deep", limits::MACRO_DEPTH));
        }
        let saved = (self.here, self.frame, self.scope, self.depth);
        let base = self.variables.len();
        self.frame = base;
        self.scope = base;
        self.here.origin = self.origin_id(origin);
        self.variables.extend(variables);
        self.depth += usize::from(is_inner);
        self.nesting += 1;
        let outcome = body(self);
        self.nesting -= 1;
        self.variables.truncate(base);
        (self.here, self.frame, self.scope, self.depth) = saved;
        match outcome {
            Err(Stop::Return(value)) => Ok(value),
            Err(Stop::Break | Stop::Continue) => Ok(Value::None),
            outcome => outcome,
        }
    }

    fn origin_id(&mut self, origin: &Arc<Origin>) -> u32 {
        let known = self.origins.iter().rposition(|other| Arc::ptr_eq(other, origin));
        known.unwrap_or_else(|| {
            self.steps += self.origins.len() / 16;
            self.origins.push(origin.clone());
            self.origins.len() - 1
        }) as u32
    }

    /// The position in the outermost template, and if that is a macro call, the position in the macro.
    pub fn locate(&self, mark: Mark) -> (Option<Position>, Option<Position>) {
        let position = |origin: u32, offset| self.origins.get(origin as usize)?.position(offset);
        let own = position(mark.origin, mark.offset);
        if mark.origin == mark.site.0 {
            (own, None)
        } else {
            (position(mark.site.0, mark.site.1), own)
        }
    }

    pub fn mark(&self) -> Mark {
        self.here
    }

    pub fn stop<T>(&self, cause: Cause, message: impl Into<String>) -> Outcome<T> {
        let (at, within) = self.locate(self.here);
        Err(Stop::Fail(Box::new(Failure { cause, at, within, message: message.into() })))
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> Outcome<T> {
        self.stop(Cause::Error, message)
    }

    pub(super) fn exceed<T>(&self, message: String) -> Outcome<T> {
        self.stop(Cause::Limit, message)
    }

    pub fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > limits::TEMPLATE_STEPS {
            return self
                .exceed(format!("rendering takes more than {} steps", limits::TEMPLATE_STEPS));
        }
        Ok(())
    }

    /// Accounts for memory before it is taken.
    pub fn allocate(&mut self, bytes: usize) -> Outcome<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > limits::RENDERED_BYTES {
            return self.exceed(format!(
                "rendering makes more than {} MB of values",
                limits::RENDERED_BYTES >> 20
            ));
        }
        Ok(())
    }

    /// Two unknown values with one label are the same value, unless a macro made them.
    pub fn unknown(&mut self, why: Why, label: impl Into<String>) -> Value {
        Value::Unknown(self.unknown_id(why, label.into(), None), true)
    }

    /// A value that an unknown key picks from known ones.
    pub(super) fn choice(&mut self, key: u32) -> Value {
        match &self.unknowns[key as usize] {
            Unknown { why: Why::Setting, label, .. } => {
                self.unknown(Why::Setting, format!("choice.{label}"))
            }
            _ => Value::Unknown(key, true),
        }
    }

    pub(super) fn unknown_id(&mut self, why: Why, label: String, equals: Option<String>) -> u32 {
        self.steps += self.unknowns.len() / 8;
        let known = self.unknowns.iter().position(|old| {
            why != Why::Macro && old.why == why && old.label == label && old.equals == equals
        });
        let id = known.unwrap_or_else(|| {
            self.unknowns.push(Unknown {
                why,
                label,
                mark: self.here,
                arguments: Vec::new(),
                denied: Vec::new(),
                equals,
            });
            self.unknowns.len() - 1
        });
        id as u32
    }

    fn at(&mut self, offset: u32) -> Outcome<()> {
        self.here.offset = offset;
        if self.depth == 0 {
            self.here.site = (self.here.origin, offset);
        }
        self.spend(1)
    }

    pub(super) fn set(&mut self, name: &str, value: Value) {
        self.steps += (self.variables.len() - self.scope) / 32;
        match self.variables[self.scope..].iter_mut().find(|(known, _)| **known == *name) {
            Some((_, old)) => *old = value,
            None => self.variables.push((name.into(), value)),
        }
    }

    fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, self.variables.len());
        let outcome = body(self);
        self.variables.truncate(std::mem::replace(&mut self.scope, outer));
        outcome
    }

    /// Runs `body` with the truth of `test`. An unknown one is guessed, and recorded.
    pub(super) fn branch<T>(&mut self, test: &Value, body: impl FnOnce(&mut Self, bool) -> T) -> T {
        let Value::Unknown(id, guess) = *test else { return body(self, test.is_true()) };
        if !self.conditions.contains(&id) {
            self.conditions.push(id);
        }
        let truth = guess != self.flips.has(&self.unknowns[id as usize]);
        self.on(Footing::Branch, |evaluator| body(evaluator, truth))
    }

    /// The keys of the undecided conditions that were met.
    pub fn questions(&self) -> impl Iterator<Item = String> {
        self.conditions.iter().map(|&id| self.unknowns[id as usize].question())
    }

    /// The values whose conditions went against their guess.
    pub fn flipped(&self) -> impl Iterator<Item = &Unknown> {
        self.conditions
            .iter()
            .map(|&id| &self.unknowns[id as usize])
            .filter(|unknown| self.flips.has(unknown))
    }

    fn on<T>(&mut self, footing: Footing, body: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.here.footing;
        self.here.footing = before.max(footing);
        let outcome = body(self);
        self.here.footing = before;
        outcome
    }

    pub(super) fn capture(&mut self, nodes: &[Node]) -> Outcome<Str> {
        let mut out = Str::default();
        self.run(nodes, &mut out)?;
        Ok(out)
    }

    fn run(&mut self, nodes: &[Node], out: &mut Str) -> Outcome<()> {
        self.deeper(|evaluator| nodes.iter().try_for_each(|node| evaluator.statement(node, out)))
    }

    pub(super) fn deeper<T>(&mut self, body: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.nesting > limits::TEMPLATE_NESTING {
            return self.exceed(format!(
                "the template nests more than {} levels deep",
                limits::TEMPLATE_NESTING
            ));
        }
        self.nesting += 1;
        let outcome = body(self);
        self.nesting -= 1;
        outcome
    }

    fn emit(&mut self, value: &Value, out: &mut Str) -> Outcome<()> {
        let text = self.text(value)?;
        self.allocate(text.weight() + 32)?;
        out.append_part(&text, 0..text.as_str().len(), Some(self.here));
        Ok(())
    }

    fn statement(&mut self, node: &Node, out: &mut Str) -> Outcome<()> {
        self.at(node.at)?;
        match &node.kind {
            Statement::Text(range) => {
                self.allocate(range.len() + 32)?;
                let text = self.origins[self.here.origin as usize]
                    .text()
                    .get(range.start as usize..range.end as usize);
                out.push(
                    text.unwrap_or_default(),
                    Some(Mark { verbatim: true, ..self.here }),
                    None,
                );
            }
            Statement::Emit(expr) => {
                let value = self.expr(expr)?;
                self.emit(&value, out)?;
            }
            Statement::Do(expr) => drop(self.expr(expr)?),
            Statement::If(test, then, otherwise) => {
                let test = self.expr(test)?;
                self.branch(&test, |evaluator, truth| {
                    evaluator.run(if truth { then } else { otherwise }, out)
                })?;
            }
            Statement::For(each) => self.repeat(each, out)?,
            Statement::Set(target, value) => {
                let value = self.expr(value)?;
                self.assign(target, value)?;
            }
            Statement::Capture { target, filter, body } => {
                self.captured = self.scoped(|evaluator| evaluator.capture(body))?.into();
                let value = self.expr(filter.as_ref().unwrap_or(&Expr::Captured))?;
                match target {
                    Some(target) => self.assign(target, value)?,
                    None => self.emit(&value, out)?,
                }
            }
            Statement::With(assignments, body) => self.scoped(|evaluator| {
                for (target, value) in assignments {
                    let value = evaluator.expr(value)?;
                    evaluator.assign(target, value)?;
                }
                evaluator.run(body, out)
            })?,
            Statement::Macro(definition) => self.set(&definition.name, definition.clone().into()),
            Statement::Call(Expr::Call(callee, arguments), caller) => {
                let captured = self.variables[self.frame..].to_vec();
                self.spend(captured.len())?;
                let caller =
                    Value::Macro(Rc::new(Closure { definition: caller.clone(), captured }));
                let value = self.call_expr(callee, arguments, Some(caller))?;
                self.emit(&value, out)?;
            }
            Statement::Break => return Err(Stop::Break),
            Statement::Continue => return Err(Stop::Continue),
            Statement::Block(_) => {}
            Statement::Call(..) | Statement::Unsupported => {
                return self.fail("dbt has no import, include or extends");
            }
        }
        Ok(())
    }

    fn assign(&mut self, target: &Expr, value: Value) -> Outcome<()> {
        match target {
            Expr::Name(name) => self.set(name, value),
            Expr::Attribute(owner, name) if let Value::Dict(dict) = self.expr(owner)? => {
                dict.borrow_mut().insert(name.to_string(), (Value::from(&**name), value));
            }
            Expr::List(targets) | Expr::Tuple(targets) => {
                let values = if let Value::Unknown(..) = value {
                    vec![value; targets.len()]
                } else {
                    self.items(&value)?
                };
                if values.len() != targets.len() {
                    return self.fail(format!(
                        "{} values cannot be unpacked into {}",
                        values.len(),
                        targets.len()
                    ));
                }
                for (target, value) in targets.iter().zip(values) {
                    self.assign(target, value)?;
                }
            }
            _ => return self.fail("only a name or a namespace's attribute can be set"),
        }
        Ok(())
    }

    /// A loop over something unknown runs once, so that what it writes keeps its shape and its names.
    fn repeat(&mut self, each: &Loop, out: &mut Str) -> Outcome<()> {
        let source = self.expr(&each.items)?;
        let footing =
            if matches!(source, Value::Unknown(..)) { Footing::Loop } else { Footing::Sure };
        let mut items = self.items(&source)?;
        if let Some(filter) = &each.filter {
            let mut kept = Vec::new();
            for item in items {
                let test = self.scoped(|evaluator| {
                    evaluator
                        .assign(&each.target, item.clone())
                        .and_then(|()| evaluator.expr(filter))
                })?;
                // An unknown item may pass any filter.
                if footing == Footing::Loop || self.branch(&test, |_, truth| truth) {
                    kept.push(item);
                }
            }
            items = kept;
        }
        if items.is_empty() {
            return self.scoped(|evaluator| evaluator.run(&each.otherwise, out));
        }
        let items: Rc<[Value]> = items.into();
        for (index, item) in items.iter().enumerate() {
            self.spend(1)?;
            let outcome = self.on(footing, |evaluator| {
                evaluator.scoped(|evaluator| {
                    evaluator.set(
                        super::expr::LOOP,
                        Value::Tuple([index.into(), Value::Tuple(items.clone())].into()),
                    );
                    evaluator.assign(&each.target, item.clone())?;
                    evaluator.run(&each.body, out)
                })
            });
            match outcome {
                Err(Stop::Break) => break,
                Ok(()) | Err(Stop::Continue) => {}
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    /// The items that a loop over the value visits.
    pub fn items(&mut self, value: &Value) -> Outcome<Vec<Value>> {
        self.spend(value.len().unwrap_or(0) / 4)?;
        Ok(match value {
            Value::Undefined(_) => Vec::new(),
            Value::Unknown(id, _) => {
                self.loops.push(*id);
                vec![Value::Unknown(*id, true)]
            }
            Value::Dict(_) => value.entries().into_iter().map(|(key, _)| key).collect(),
            Value::Str(text) => text.as_str().chars().map(|c| c.to_string().into()).collect(),
            _ if let Some(items) = value.elements() => items,
            _ => return self.fail("a loop runs over something that is not a list"),
        })
    }
}
