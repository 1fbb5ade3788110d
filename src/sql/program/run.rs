//! Follows a program, operation by operation. It stops whenever the catalog must first take in
//! what it has said, or has yet to learn of a table that it needs, and goes on from there.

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
    /// Code that runs where it stands in a script.
    Script,
    /// The same in a migration, where the schema so far can answer a test.
    History,
    /// The body of a routine, for whoever may call it.
    Routine,
    /// The same, at the end of a history that may have dropped its tables.
    Leftover,
    /// The same, only to learn what it returns.
    Summary,
}

pub struct Run {
    pub(super) mode: Mode,
    pub(super) frames: Vec<Frame>,
    /// What it has found, and not yet handed over.
    pub(super) facts: Vec<Fact>,
    /// The catalog must take those in before the next operation.
    pub(super) must_pause: bool,
    /// The routine whose body it is, and its parameters once the catalog has them.
    pub(super) routine: Option<(Arc<Known>, Option<TableId>)>,
    pub(super) has_effects: bool,
    /// How many operations it has followed in calls and in further rounds.
    pub(super) steps: usize,
    pub(super) is_done: bool,
}

/// A program that is being followed: the outermost, or one that it calls or executes.
pub(super) struct Frame {
    pub program: Arc<Program>,
    pub next: usize,
    pub namespace: Arc<Namespace>,
    pub course: Course,
    pub by: Option<Text>,
    /// What it has returned so far. `None` if nobody reads that.
    pub result: Option<Value>,
    /// The names of its result's columns, and whether one column makes a row too.
    pub columns: (Vec<Name>, bool),
    /// Its variables that go back to the caller's.
    pub outputs: Vec<(Name, Target)>,
    /// It may not run at all.
    pub is_undecided: bool,
    /// For SQL with holes: the gap, and whether a table has been given it.
    pub partial: Option<(Gap, bool)>,
    /// It is text that its caller runs, in the caller's own session.
    pub is_dynamic: bool,
}

/// What a run may ask.
#[derive(Clone, Copy)]
pub(super) struct World<'a> {
    pub tables: &'a dyn Lookup,
    pub routines: &'a Routines,
}

impl Frame {
    pub fn new(program: Arc<Program>, namespace: Arc<Namespace>, mut variables: Variables) -> Self {
        variables.in_program = true;
        let (next, by, result, columns, outputs, is_undecided, partial, is_dynamic) =
            Default::default();
        Self {
            program,
            next,
            namespace,
            course: Course::new(variables),
            by,
            result,
            columns,
            outputs,
            is_undecided,
            partial,
            is_dynamic,
        }
    }

    /// Whether only the database knows if its next statement runs.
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
        let (frames, facts, must_pause, routine, has_effects, steps, is_done) = Default::default();
        Self { mode, frames, facts, must_pause, routine, has_effects, steps, is_done }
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

    /// Goes on as far as it can. While it waits for a table it keeps its facts.
    pub fn advance(&mut self, tables: &dyn Lookup, routines: &Routines) -> Vec<Fact> {
        let world = World { tables, routines };
        while !self.is_done && !std::mem::take(&mut self.must_pause) {
            if self.step(world).is_none() {
                return Vec::new();
            }
        }
        std::mem::take(&mut self.facts)
    }

    /// `None` while it waits, and then nothing has changed.
    fn step(&mut self, world: World) -> Option<()> {
        let Some(frame) = self.frames.last() else { return self.start(world) };
        let (program, index, depth) = (frame.program.clone(), frame.next, self.frames.len() - 1);
        let Some(op) = program.ops.get(index) else {
            if depth == 0 {
                self.finish(world)
            } else {
                self.leave_frame(world)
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
        let (is_history, tables) = (self.mode == Mode::History, world.tables.catalog().ids().len());
        match op {
            Op::Block => self.course().open(Shape::Block, Some(true), None, tables),
            Op::Loop => self.course().open(Shape::Loop(index + 1), None, None, tables),
            Op::If(test) => {
                let (runs, guard) = self.test(world, test.as_ref().filter(|_| !is_skipped))?;
                self.course().open(Shape::If, runs, guard, tables);
            }
            Op::Else => self.course().otherwise(),
            Op::Provided(test) => {
                let (runs, guard) = self.test(world, test.as_ref().filter(|_| !is_skipped))?;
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
            Op::Declare(name, record) => self.declare(world, name, record.as_ref())?,
            Op::Run(statement) => self.statement(world, statement)?,
            Op::Assign(assignment) => self.assignment(world, assignment)?,
            Op::Call(call) => self.call(world, call)?,
            Op::Execute(execution) => self.execute(world, execution)?,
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

    fn declare(&mut self, world: World, name: &Name, record: Option<&Record>) -> Option<()> {
        let fields: Option<Arc<[Name]>> = match record {
            Some(Record::Table(table)) => {
                let table = world.tables.find(&self.frame().namespace, table).table;
                let known =
                    world.tables.definition(&table).filter(|table| table.unlisted.is_none());
                known.map(|table| table.listed().map(|column| column.name.clone()).collect())
            }
            Some(Record::Fields(names)) => Some(names[..].into()),
            None => None,
        };
        world.is_ready()?;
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

    fn statement(&mut self, world: World, statement: &Statement) -> Option<()> {
        let frame = self.frame();
        let cx = frame.context(world);
        let returns = || {
            cx.code.lex(statement.range.clone()).any(|lexeme| lexeme.is(cx.code.sql, "returning"))
        };
        match &statement.body {
            Body::Use(setting) => setting.apply(&mut self.frame_mut().namespace, &mut None),
            Body::Query | Body::Write(_)
                if frame.result.is_some()
                    && (matches!(statement.body, Body::Query) || returns()) =>
            {
                let (targets, query) = (vec![Target::Result], statement.range.clone().into());
                self.assignment(world, &Assignment { targets, query, as_row: false })?;
            }
            _ => {
                let facts = statement_facts(cx, statement);
                world.is_ready()?;
                self.settle(world, facts, statement.range.start);
            }
        }
        Some(())
    }

    /// What a query gives to so many variables, and what else it says.
    pub(super) fn evaluate(
        &self,
        world: World,
        query: &Snippet,
        layout: Layout,
    ) -> Option<(Vec<Variable>, Vec<Fact>)> {
        let cx = self.frame().context(world);
        let schema = (self.mode == Mode::History).then(|| (world.tables.catalog(), cx.namespace));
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
                names.iter().map(|name| world.tables.find(cx.namespace, name).table).collect();
            let doubt = Doubt { gap, reads };
            let facts = vec![
                Fact::Unread(doubt.gap.at.file.clone(), query.range()),
                Fact::Doubt(None, doubt.clone()),
            ];
            (
                vec![Variable::of(Value { doubts: vec![doubt], ..Value::default() }); layout.count],
                facts,
            )
        });
        world.is_ready()?;
        variables.resize_with(layout.count, Variable::default);
        Some((variables, facts))
    }

    /// Whether a condition holds, and what it reads.
    fn test(
        &mut self,
        world: World,
        test: Option<&Snippet>,
    ) -> Option<(Option<bool>, Option<Value>)> {
        let Some(test) = test else { return Some((None, None)) };
        let (mut values, facts) = self.evaluate(world, test, Layout::ONE)?;
        let Variable { value, truth, .. } = values.pop()?;
        if self.mode == Mode::History {
            return Some((truth, None));
        }
        let mut guard = Arc::unwrap_or_clone(value);
        guard.flows.retain(|flow| !super::settle::is_system(&flow.table, world, self.frame()));
        guard.doubts.clear();
        self.settle(world, facts, test.start);
        Some((truth, Some(guard).filter(|guard| !guard.flows.is_empty())))
    }

    fn assignment(
        &mut self,
        world: World,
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
            self.evaluate(world, query, Layout { count: targets.len(), as_row, names: &names })?;
        self.settle(world, facts, query.start);
        for (target, variable) in targets.iter().zip(values) {
            self.put(world, target, variable, query.start);
        }
        Some(())
    }

    pub(super) fn put(&mut self, world: World, target: &Target, mut new: Variable, offset: usize) {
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
            return self.settle(world, facts.unwrap_or_default(), offset);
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
        (!self.tables.is_waiting()).then_some(())
    }
}

/// The facts for a value that is put into a column.
pub(super) fn write(table: TableRef, column: &Name, within: &[Name], value: &Value) -> Vec<Fact> {
    let mut flows = value.flows.clone();
    for flow in flows.iter_mut().filter(|flow| flow.to.is_some()) {
        flow.to = Some(column.clone());
        flow.within.to.splice(..0, within.iter().cloned());
    }
    let doubts = value.doubts.iter().map(|doubt| Fact::Doubt(Some(table.clone()), doubt.clone()));
    let write =
        Write { flows, logic: vec![(Some(column.clone()), value.digest)], ..Write::default() };
    [Fact::Write(table.clone(), write)].into_iter().chain(doubts).collect()
}
