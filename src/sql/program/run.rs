//! Interprets a program, one operation at a time. It pauses when the catalog must first apply its
//! facts, or does not yet have a table that it needs, and resumes later.

use std::sync::Arc;

use super::course::{Course, Shape};
use super::test::Test;
use super::{Assignment, Op, Program, Record, Target, Texts};
use crate::catalog::{Doubt, Fact, Lookup, Name, Namespace, TableId, TableRef, Type, Value, Write};
use crate::ledger::{Gap, Text};
use crate::limits;
use crate::sql::bind::{self, Layout};
use crate::sql::routine::Known;
use crate::sql::snippet::Snippet;
use crate::sql::statement::Opaque;
use crate::sql::variables::Variable;
use crate::sql::{Body, Context, Routines, Statement, Variables, parse, statement_facts};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Top-level code in a script.
    Script,
    /// Top-level code in a migration, where the schema so far can decide a condition.
    History,
    /// The body of a routine, analysed independently of its callers.
    Routine,
    /// A routine's body at the end of a migration history, which may have dropped its tables.
    Leftover,
    /// A routine's body, analysed only for its return value.
    Summary,
}

pub struct Run {
    pub(super) mode: Mode,
    pub(super) frames: Vec<Frame>,
    /// The facts not yet returned by `advance`.
    pub(super) facts: Vec<Fact>,
    /// The catalog must apply `facts` before the next operation.
    pub(super) must_pause: bool,
    /// The routine being interpreted, and its parameter table once the catalog has one.
    pub(super) routine: Option<(Arc<Known>, Option<TableId>)>,
    pub(super) has_effects: bool,
    /// The work spent in calls and repeated loop passes, counted against a limit.
    pub(super) steps: usize,
    pub(super) is_done: bool,
}

/// A stack frame: the outermost program, or one that it calls or executes.
pub(super) struct Frame {
    pub program: Arc<Program>,
    pub next: usize,
    pub namespace: Arc<Namespace>,
    pub course: Course,
    pub by: Option<Text>,
    /// The value returned so far. `None` if the caller does not use it.
    pub result: Option<Value>,
    /// The names of the result's columns, and whether a single column also counts as a row.
    pub columns: (Vec<Name>, bool),
    /// The variables to copy back to the caller, each with its target.
    pub outputs: Vec<(Name, Target)>,
    /// The frame was entered under an undecided condition.
    pub is_undecided: bool,
    /// For SQL with placeholders: the gap, and whether it has been reported.
    pub partial: Option<(Gap, bool)>,
    /// The frame is dynamic SQL, which runs in its caller's session.
    pub is_dynamic: bool,
}

/// The tables and routines that the interpreter can look up.
#[derive(Clone, Copy)]
pub(super) struct World<'a> {
    pub tables: &'a dyn Lookup,
    pub routines: &'a Routines,
}

impl Frame {
    pub fn new(program: Arc<Program>, namespace: Arc<Namespace>, mut variables: Variables) -> Self {
        variables.in_program = true;
        Self {
            program,
            next: 0,
            namespace,
            course: Course::new(variables),
            by: None,
            result: None,
            columns: (Vec::new(), false),
            outputs: Vec::new(),
            is_undecided: false,
            partial: None,
            is_dynamic: false,
        }
    }

    /// Whether the next statement depends on a condition that is only known at run time.
    pub fn may_not_run(&self) -> bool {
        self.is_undecided || self.course.runs().is_none()
    }

    pub fn context<'a>(&'a self, World { tables, routines }: World<'a>) -> Context<'a> {
        Context {
            code: self.program.source.code(),
            namespace: &self.namespace,
            tables,
            routines,
            variables: &self.course.variables,
        }
    }
}

impl Run {
    pub(super) fn blank(mode: Mode) -> Self {
        Self {
            mode,
            frames: Vec::new(),
            facts: Vec::new(),
            must_pause: false,
            routine: None,
            has_effects: false,
            steps: 0,
            is_done: false,
        }
    }

    /// Code that starts with its session's variables.
    pub fn of_program(
        program: Arc<Program>,
        namespace: Arc<Namespace>,
        variables: Variables,
        mode: Mode,
    ) -> Self {
        Self { frames: vec![Frame::new(program, namespace, variables)], ..Self::blank(mode) }
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// The variables that a finished program leaves to its session.
    pub fn take_variables(&mut self) -> Option<Variables> {
        let mut variables = self.frames.pop()?.course.into_variables();
        variables.in_program = false;
        Some(variables)
    }

    /// Runs until done or paused, and returns the new facts. While waiting for a table it returns
    /// none, and keeps them.
    pub fn advance(&mut self, tables: &dyn Lookup, routines: &Routines) -> Vec<Fact> {
        let env = World { tables, routines };
        while !self.is_done && !std::mem::take(&mut self.must_pause) {
            if self.step(env).is_none() {
                return Vec::new();
            }
        }
        std::mem::take(&mut self.facts)
    }

    /// Runs one operation. Returns `None`, with no state changed, while waiting for a table.
    fn step(&mut self, env: World) -> Option<()> {
        let Some(frame) = self.frames.last() else { return self.start(env) };
        let program = frame.program.clone();
        let index = frame.next;
        let depth = self.frames.len() - 1;
        let Some(op) = program.ops.get(index) else {
            if depth == 0 {
                self.finish(env)
            } else {
                self.leave_frame(env)
            }
            return Some(());
        };
        let is_skipped = frame.course.runs() == Some(false);
        if frame.course.is_repeating() || (depth > 0 && !frame.is_dynamic) {
            let text = match op {
                Op::Run(statement) => statement.range.clone(),
                Op::Assign(assignment) => assignment.query.range(),
                _ => 0..0,
            };
            self.steps +=
                1 + text.len().saturating_sub(limits::USUAL_STATEMENT_BYTES) / limits::STEP_BYTES;
        }
        let is_history = self.mode == Mode::History;
        let tables = env.tables.catalog().ids().len();
        match op {
            Op::Block => self.course().open(Shape::Block, Some(true), None, tables),
            Op::Loop => self.course().open(Shape::Loop(index + 1), None, None, tables),
            Op::If(test) => {
                let (runs, guard) = self.test(env, test.as_ref().filter(|_| !is_skipped))?;
                self.course().open(Shape::If, runs, guard, tables);
            }
            Op::Else => self.course().otherwise(),
            Op::Provided(test) => {
                let (runs, guard) = self.test(env, test.as_ref().filter(|_| !is_skipped))?;
                self.course().provided(runs, guard);
            }
            // A migration that fails is not applied.
            Op::Handler => self.course().handle(is_history.then_some(false)),
            Op::End => {
                let may_repeat = !is_history && self.steps < limits::PROGRAM_STEPS;
                if let Some(start) = self.course().close(may_repeat) {
                    self.frames[depth].next = start;
                    return Some(());
                }
            }
            _ if is_skipped => {}
            Op::Leave { is_labelled } => self.course().leave(*is_labelled),
            Op::Return => self.course().return_(is_history),
            Op::Declare(name, record) => self.declare(env, name, record.as_ref())?,
            Op::Run(statement) => self.statement(env, statement)?,
            Op::Assign(assignment) => self.assignment(env, assignment)?,
            Op::Call(call) => self.call(env, call)?,
            Op::Execute(execution) => self.execute(env, execution)?,
        }
        self.frames[depth].next += 1;
        Some(())
    }

    pub(super) fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    pub(super) fn course(&mut self) -> &mut Course {
        &mut self.frame_mut().course
    }

    fn declare(&mut self, env: World, name: &Name, record: Option<&Record>) -> Option<()> {
        let fields: Option<Arc<[Name]>> = match record {
            Some(Record::Table(table)) => {
                let table = env.tables.find(&self.frame().namespace, table).table;
                let known = env.tables.definition(&table).filter(|table| table.unlisted.is_none());
                known.map(|table| table.listed().map(|column| column.name.clone()).collect())
            }
            Some(Record::Fields(names)) => Some(names[..].into()),
            None => None,
        };
        env.is_ready()?;
        let members = fields
            .as_ref()
            .map(|names| names.iter().map(|name| (name.clone(), Type::default())).collect());
        let value = Value {
            data_type: members.map(|members| Type { name: None, members: Some(members) }),
            ..Value::default()
        };
        let texts = Texts::constants([String::new()]);
        self.course().declare(name.text(), Variable { texts, fields, ..Variable::of(value) });
        Some(())
    }

    fn statement(&mut self, env: World, statement: &Statement) -> Option<()> {
        let frame = self.frame();
        let cx = frame.context(env);
        let returns = || {
            cx.code.lex(statement.range.clone()).any(|lexeme| lexeme.is(cx.code.sql, "returning"))
        };
        match &statement.body {
            Body::Use(setting) => setting.apply(&mut self.frame_mut().namespace, &mut None),
            Body::Query | Body::Write(_)
                if frame.result.is_some()
                    && (matches!(statement.body, Body::Query) || returns()) =>
            {
                let targets = vec![Target::Result];
                let query = statement.range.clone().into();
                self.assignment(env, &Assignment { targets, query, as_row: false })?;
            }
            _ => {
                let facts = statement_facts(cx, statement);
                env.is_ready()?;
                self.settle(env, facts, statement.range.start);
            }
        }
        Some(())
    }

    /// Evaluates a query into `layout.count` variables. Also returns its facts.
    pub(super) fn evaluate(
        &self,
        env: World,
        query: &Snippet,
        layout: Layout,
    ) -> Option<(Vec<Variable>, Vec<Fact>)> {
        let cx = self.frame().context(env);
        let schema = (self.mode == Mode::History).then(|| (env.tables.catalog(), cx.namespace));
        let bound = parse::query(&cx.code, query).and_then(|tree| {
            let (values, facts) = bind::values(cx, &tree, layout, query.start)?;
            let truth = Test::of_value(&tree).answer(cx.variables, schema);
            let variable = |(index, value)| Variable {
                texts: Texts::of_column(cx, &tree, index),
                truth,
                ..Variable::of(value)
            };
            Ok((values.into_iter().enumerate().map(variable).collect(), facts))
        });
        let (mut variables, facts): (Vec<_>, _) = bound.unwrap_or_else(|problem| {
            let gap = problem.gap(&cx.code);
            let names = Opaque::of(&cx.code, query.range(), problem).reads;
            let reads =
                names.iter().map(|name| env.tables.find(cx.namespace, name).table).collect();
            let pending_gap = Doubt { gap, reads };
            let facts = vec![
                Fact::Unread(pending_gap.gap.at.file.clone(), query.range()),
                Fact::Doubt(None, pending_gap.clone()),
            ];
            (
                vec![
                    Variable::of(Value { doubts: vec![pending_gap], ..Value::default() });
                    layout.count
                ],
                facts,
            )
        });
        env.is_ready()?;
        variables.resize_with(layout.count, Variable::default);
        Some((variables, facts))
    }

    /// Returns a condition's truth value, if known, and the columns that it reads.
    fn test(
        &mut self,
        env: World,
        test: Option<&Snippet>,
    ) -> Option<(Option<bool>, Option<Value>)> {
        let Some(test) = test else { return Some((None, None)) };
        let (mut values, facts) = self.evaluate(env, test, Layout::ONE)?;
        let Variable { value, truth, .. } = values.pop()?;
        if self.mode == Mode::History {
            return Some((truth, None));
        }
        let mut guard = Arc::unwrap_or_clone(value);
        guard.flows.retain(|flow| !super::settle::is_system(&flow.table, env, self.frame()));
        guard.doubts.clear();
        self.settle(env, facts, test.start);
        Some((truth, Some(guard).filter(|guard| !guard.flows.is_empty())))
    }

    fn assignment(
        &mut self,
        env: World,
        Assignment { targets, query, as_row }: &Assignment,
    ) -> Option<()> {
        let frame = self.frame();
        let declared = |path: &[Name]| {
            Some(frame.course.variables.get(path[0].text())?.fields.as_ref()?.to_vec())
        };
        let is_query = !matches!(query.bits.first(), Some(crate::sql::snippet::Bit::Words(first)) if first == "select");
        let (names, as_row): (Vec<_>, _) = match &targets[..] {
            [Target::Result] if is_query => (frame.columns.0.clone(), *as_row || frame.columns.1),
            [Target::Variable(path)] if path.len() == 1 => {
                (declared(path).unwrap_or_default(), *as_row)
            }
            _ => (Vec::new(), *as_row),
        };
        let (values, facts) =
            self.evaluate(env, query, Layout { count: targets.len(), as_row, names: &names })?;
        self.settle(env, facts, query.start);
        for (target, variable) in targets.iter().zip(values) {
            self.put(env, target, variable, query.start);
        }
        Some(())
    }

    pub(super) fn put(&mut self, env: World, target: &Target, mut new: Variable, offset: usize) {
        self.mind_holes(&mut new);
        let frame = self.frame_mut();
        let (Target::Variable(path) | Target::Element(path)) = target else {
            if let Some(result) = &mut frame.result {
                result.join(&new.value);
            }
            return;
        };
        let variables = &frame.course.variables;
        // A block's label or a routine's name may stand before a variable.
        let is_qualified = path.len() > 1
            && variables.get(path[0].text()).is_none()
            && !variables.is_trigger_row(path[0].text())
            && variables.get(path[1].text()).is_some();
        let path = &path[usize::from(is_qualified)..];
        let name = path[0].text();
        if let (Some(trigger), [_, column, within @ ..]) =
            (variables.trigger.clone().filter(|_| variables.is_trigger_row(name)), path)
        {
            let facts =
                trigger.is_before.then(|| write(trigger.table.clone(), column, within, &new.value));
            return self.settle(env, facts.unwrap_or_default(), offset);
        }
        let mut variable = variables.get(name).cloned().unwrap_or_default();
        match (target, &path[1..]) {
            (Target::Variable(_), []) if frame.program.has_jumps => _ = variable.join(&new),
            (Target::Variable(_), []) => {
                variable = Variable { fields: variable.fields, hides: variable.hides, ..new }
            }
            (Target::Variable(_), member) => {
                Arc::make_mut(&mut variable.value).put(member, Arc::unwrap_or_clone(new.value))
            }
            (_, member) => {
                let mut element = Value::default();
                element.put(member, Arc::unwrap_or_clone(new.value));
                variable.join(&Variable::of(element));
            }
        }
        frame.course.assign(name, variable);
    }
}

impl World<'_> {
    pub fn is_ready(self) -> Option<()> {
        if self.tables.is_waiting() { None } else { Some(()) }
    }
}

/// The facts for a value that is put into a column.
pub(super) fn write(table: TableRef, column: &Name, within: &[Name], value: &Value) -> Vec<Fact> {
    let mut flows = value.flows.clone();
    for flow in flows.iter_mut().filter(|flow| flow.to.is_some()) {
        flow.to = Some(column.clone());
        flow.within.to.splice(..0, within.iter().cloned());
    }
    let pending_gaps = value
        .doubts
        .iter()
        .map(|pending_gap| Fact::Doubt(Some(table.clone()), pending_gap.clone()));
    let write =
        Write { flows, logic: vec![(Some(column.clone()), value.digest)], ..Write::default() };
    [Fact::Write(table.clone(), write)].into_iter().chain(pending_gaps).collect()
}
