//! Runs a template's statements, within limits.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::call::Arguments;
use super::coverage::Coverage;
use super::text::{Certainty, Mark, MarkedStr};
use super::tree::{Expr, Loop, Node, Origin, Statement};
use super::value::{Closure, Object, Value};
use crate::ledger::Position;
use crate::limits;

/// What a template runs in: its globals, and what its objects do.
pub trait Host: Sized {
    fn global(evaluator: &mut Evaluator<Self>, name: &str) -> EvalResult<Option<Value>>;
    fn attribute(evaluator: &mut Evaluator<Self>, object: &Object, name: &str) -> EvalResult;
    fn call(evaluator: &mut Evaluator<Self>, object: &Object, arguments: Arguments) -> EvalResult;
    fn stringify(evaluator: &mut Evaluator<Self>, object: &Object) -> EvalResult<MarkedStr>;
}

pub type EvalResult<T = Value> = Result<T, Interrupt>;

/// Non-local control flow, or a failure.
pub enum Interrupt {
    Return(Value),
    Break,
    Continue,
    Fail(Box<Failure>),
}

#[derive(Clone)]
pub struct Failure {
    pub kind: FailureKind,
    /// In the outermost template, and in the macro that it had called.
    pub at: Option<Position>,
    pub in_macro: Option<Position>,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FailureKind {
    Error,
    /// The template raised an error itself.
    Raised,
    Limit,
}

/// Why a value is unknown.
#[derive(Clone, Copy, PartialEq)]
pub enum UnknownKind {
    /// It differs between environments or runs, and names no column.
    Setting,
    /// It comes from a query.
    QueryResult,
    /// It is the result of a macro whose definition is missing.
    MissingMacro,
    /// It is the name of any of a table's unlisted columns.
    UnlistedColumn,
}

pub struct Unknown {
    pub kind: UnknownKind,
    pub label: String,
    pub mark: Mark,
    /// The arguments of the missing macro.
    pub arguments: Vec<Value>,
    /// The strings that it was compared with, and assumed to differ from.
    pub excluded: Vec<String>,
    /// If set, this unknown is the boolean `<labelled value> == <this string>`.
    pub(super) equals: Option<String>,
}

impl Unknown {
    /// Identifies a condition across renderings. Conditions with the same key go the same way.
    fn condition_key(&self) -> String {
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

    fn contains(&self, unknown: &Unknown) -> bool {
        match self {
            Self::Only(keys) => !keys.is_empty() && keys.contains(&unknown.condition_key()),
            Self::All => true,
        }
    }
}

pub struct Evaluator<H> {
    pub host: H,
    pub flips: Flips,
    pub unknowns: Vec<Unknown>,
    /// The unknown values that conditions and loops depended on.
    pub unknown_conditions: Vec<u32>,
    pub unknown_loops: Vec<u32>,
    pub coverage: Coverage,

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

impl<H: Host> Evaluator<H> {
    pub fn new(host: H) -> Self {
        Self {
            host,
            flips: Flips::NONE,
            unknowns: Vec::new(),
            unknown_conditions: Vec::new(),
            unknown_loops: Vec::new(),
            coverage: Coverage::default(),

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
    pub fn evaluate(&mut self, origin: &Arc<Origin>, nodes: &[Node]) -> EvalResult {
        let is_outermost = self.nesting == 0;
        self.with_frame(origin, !is_outermost, Vec::new(), |evaluator| match nodes {
            [Node { at, kind: Statement::Emit(expr) }] => {
                evaluator.move_to(*at).and_then(|()| evaluator.expr(expr))
            }
            _ => evaluator.capture(nodes).map(Value::from),
        })
    }

    pub fn render(&mut self, origin: &Arc<Origin>, nodes: &[Node]) -> EvalResult<MarkedStr> {
        let value = self.evaluate(origin, nodes)?;
        let mut text = MarkedStr::default();
        // The frame is gone, and with it the place of a lone expression.
        let first = Mark {
            origin: self.origin_id(origin),
            offset: nodes.first().map_or(0, |node| node.at),
            ..self.here
        };
        let here = if self.nesting == 0 {
            Mark { call_site: (first.origin, first.offset), ..first }
        } else {
            first
        };
        let value = self.stringify(&value)?;
        text.append_part(&value, 0..value.as_str().len(), Some(here));
        Ok(text)
    }

    /// Runs `body` in a frame of its own, and takes its `return` for its value.
    pub(super) fn with_frame(
        &mut self,
        origin: &Arc<Origin>,
        is_inner: bool,
        variables: Vec<(Rc<str>, Value)>,
        body: impl FnOnce(&mut Self) -> EvalResult,
    ) -> EvalResult {
        if self.depth >= limits::MACRO_DEPTH {
            return self.fail_limit(format!(
                "macros call each other more than {} deep",
                limits::MACRO_DEPTH
            ));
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
            Err(Interrupt::Return(value)) => Ok(value),
            Err(Interrupt::Break | Interrupt::Continue) => Ok(Value::None),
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
        if mark.origin == mark.call_site.0 {
            (own, None)
        } else {
            (position(mark.call_site.0, mark.call_site.1), own)
        }
    }

    pub fn mark(&self) -> Mark {
        self.here
    }

    pub fn fail_with<T>(&self, cause: FailureKind, message: impl Into<String>) -> EvalResult<T> {
        let (at, within) = self.locate(self.here);
        Err(Interrupt::Fail(Box::new(Failure {
            kind: cause,
            at,
            in_macro: within,
            message: message.into(),
        })))
    }

    pub fn fail<T>(&self, message: impl Into<String>) -> EvalResult<T> {
        self.fail_with(FailureKind::Error, message)
    }

    pub(super) fn fail_limit<T>(&self, message: String) -> EvalResult<T> {
        self.fail_with(FailureKind::Limit, message)
    }

    pub fn charge_steps(&mut self, steps: usize) -> EvalResult<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > limits::TEMPLATE_STEPS {
            return self
                .fail_limit(format!("rendering takes more than {} steps", limits::TEMPLATE_STEPS));
        }
        Ok(())
    }

    /// Accounts for memory before it is taken.
    pub fn charge_bytes(&mut self, bytes: usize) -> EvalResult<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > limits::RENDERED_BYTES {
            return self.fail_limit(format!(
                "rendering makes more than {} MB of values",
                limits::RENDERED_BYTES >> 20
            ));
        }
        Ok(())
    }

    /// Two unknown values with one label are the same value, unless a macro made them.
    pub fn unknown(&mut self, why: UnknownKind, label: impl Into<String>) -> Value {
        Value::Unknown(self.unknown_id(why, label.into(), None), true)
    }

    /// A value that an unknown key picks from known ones.
    pub(super) fn unknown_choice(&mut self, key: u32) -> Value {
        match &self.unknowns[key as usize] {
            Unknown { kind: UnknownKind::Setting, label, .. } => {
                self.unknown(UnknownKind::Setting, format!("choice.{label}"))
            }
            _ => Value::Unknown(key, true),
        }
    }

    pub(super) fn unknown_id(
        &mut self,
        why: UnknownKind,
        label: String,
        equals: Option<String>,
    ) -> u32 {
        self.steps += self.unknowns.len() / 8;
        let known = self.unknowns.iter().position(|old| {
            why != UnknownKind::MissingMacro
                && old.kind == why
                && old.label == label
                && old.equals == equals
        });
        let id = known.unwrap_or_else(|| {
            self.unknowns.push(Unknown {
                kind: why,
                label,
                mark: self.here,
                arguments: Vec::new(),
                excluded: Vec::new(),
                equals,
            });
            self.unknowns.len() - 1
        });
        id as u32
    }

    fn move_to(&mut self, offset: u32) -> EvalResult<()> {
        self.here.offset = offset;
        if self.depth == 0 {
            self.here.call_site = (self.here.origin, offset);
        }
        self.charge_steps(1)
    }

    pub(super) fn set_variable(&mut self, name: &str, value: Value) {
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
        if !self.unknown_conditions.contains(&id) {
            self.unknown_conditions.push(id);
        }
        let truth = guess != self.flips.contains(&self.unknowns[id as usize]);
        self.with_certainty(Certainty::UnknownBranch, |evaluator| body(evaluator, truth))
    }

    /// The keys of the undecided conditions that were met.
    pub fn condition_keys(&self) -> impl Iterator<Item = String> {
        self.unknown_conditions.iter().map(|&id| self.unknowns[id as usize].condition_key())
    }

    /// The values whose conditions went against their guess.
    pub fn flipped(&self) -> impl Iterator<Item = &Unknown> {
        self.unknown_conditions
            .iter()
            .map(|&id| &self.unknowns[id as usize])
            .filter(|unknown| self.flips.contains(unknown))
    }

    fn with_certainty<T>(&mut self, footing: Certainty, body: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.here.certainty;
        self.here.certainty = before.max(footing);
        let outcome = body(self);
        self.here.certainty = before;
        outcome
    }

    pub(super) fn capture(&mut self, nodes: &[Node]) -> EvalResult<MarkedStr> {
        let mut out = MarkedStr::default();
        self.run(nodes, &mut out)?;
        Ok(out)
    }

    fn run(&mut self, nodes: &[Node], out: &mut MarkedStr) -> EvalResult<()> {
        self.nested(|evaluator| nodes.iter().try_for_each(|node| evaluator.statement(node, out)))
    }

    pub(super) fn nested<T>(
        &mut self,
        body: impl FnOnce(&mut Self) -> EvalResult<T>,
    ) -> EvalResult<T> {
        if self.nesting > limits::TEMPLATE_NESTING {
            return self.fail_limit(format!(
                "the template nests more than {} levels deep",
                limits::TEMPLATE_NESTING
            ));
        }
        self.nesting += 1;
        let outcome = body(self);
        self.nesting -= 1;
        outcome
    }

    fn emit(&mut self, value: &Value, out: &mut MarkedStr) -> EvalResult<()> {
        let text = self.stringify(value)?;
        self.charge_bytes(text.memory_size() + 32)?;
        out.append_part(&text, 0..text.as_str().len(), Some(self.here));
        Ok(())
    }

    fn statement(&mut self, node: &Node, out: &mut MarkedStr) -> EvalResult<()> {
        self.move_to(node.at)?;
        match &node.kind {
            Statement::Text(range) => {
                self.charge_bytes(range.len() + 32)?;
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
            Statement::If(branches) => {
                let test = self.expr(&branches.test)?;
                self.branch(&test, |evaluator, truth| {
                    if !matches!(
                        *evaluator.origins[evaluator.here.origin as usize],
                        Origin::BuiltIn(_)
                    ) {
                        evaluator.coverage.note_branch(branches, truth);
                    }
                    evaluator.run(if truth { &branches.then } else { &branches.otherwise }, out)
                })?;
            }
            Statement::For(each) => self.run_loop(each, out)?,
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
            Statement::Macro(definition) => {
                self.set_variable(&definition.name, definition.clone().into())
            }
            Statement::Call(Expr::Call(callee, arguments), caller) => {
                let captured = self.variables[self.frame..].to_vec();
                self.charge_steps(captured.len())?;
                let caller =
                    Value::Macro(Rc::new(Closure { definition: caller.clone(), captured }));
                let value = self.call_expr(callee, arguments, Some(caller))?;
                self.emit(&value, out)?;
            }
            Statement::Break => return Err(Interrupt::Break),
            Statement::Continue => return Err(Interrupt::Continue),
            Statement::Block(_) => {}
            Statement::Call(..) | Statement::Unsupported => {
                return self.fail("dbt has no import, include or extends");
            }
        }
        Ok(())
    }

    fn assign(&mut self, target: &Expr, value: Value) -> EvalResult<()> {
        match target {
            Expr::Name(name) => self.set_variable(name, value),
            Expr::Attribute(owner, name) if let Value::Dict(dict) = self.expr(owner)? => {
                dict.borrow_mut().insert(name.to_string(), (Value::from(&**name), value));
            }
            Expr::List(targets) | Expr::Tuple(targets) => {
                let values = if let Value::Unknown(..) = value {
                    vec![value; targets.len()]
                } else {
                    self.iterate(&value)?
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
    fn run_loop(&mut self, each: &Loop, out: &mut MarkedStr) -> EvalResult<()> {
        let source = self.expr(&each.items)?;
        let footing = if matches!(source, Value::Unknown(..)) {
            Certainty::UnknownLoop
        } else {
            Certainty::Certain
        };
        let mut items = self.iterate(&source)?;
        if let Some(filter) = &each.filter {
            let mut kept = Vec::new();
            for item in items {
                let test = self.scoped(|evaluator| {
                    evaluator
                        .assign(&each.target, item.clone())
                        .and_then(|()| evaluator.expr(filter))
                })?;
                // An unknown item may pass any filter.
                if footing == Certainty::UnknownLoop || self.branch(&test, |_, truth| truth) {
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
            self.charge_steps(1)?;
            let outcome = self.with_certainty(footing, |evaluator| {
                evaluator.scoped(|evaluator| {
                    evaluator.set_variable(
                        super::expr::LOOP,
                        Value::Tuple([index.into(), Value::Tuple(items.clone())].into()),
                    );
                    evaluator.assign(&each.target, item.clone())?;
                    evaluator.run(&each.body, out)
                })
            });
            match outcome {
                Err(Interrupt::Break) => break,
                Ok(()) | Err(Interrupt::Continue) => {}
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    /// The items that a loop over the value visits.
    pub fn iterate(&mut self, value: &Value) -> EvalResult<Vec<Value>> {
        self.charge_steps(value.len().unwrap_or(0) / 4)?;
        Ok(match value {
            Value::Undefined(_) => Vec::new(),
            Value::Unknown(id, _) => {
                self.unknown_loops.push(*id);
                vec![Value::Unknown(*id, true)]
            }
            Value::Dict(_) => value.entries().into_iter().map(|(key, _)| key).collect(),
            Value::Str(text) => text.as_str().chars().map(|c| c.to_string().into()).collect(),
            _ if let Some(items) = value.elements() => items,
            _ => return self.fail("a loop runs over something that is not a list"),
        })
    }
}
