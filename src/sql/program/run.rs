//! Interprets a program, one operation at a time. It pauses when the catalog must first apply its
//! facts, or does not yet have a table that it needs, and resumes later.

use std::sync::Arc;

use super::condition::Condition;
use super::control_flow::{BranchKind, ControlFlowState};
use super::{AssignTarget, Assignment, Op, PossibleStrings, Program, RecordType};
use crate::catalog::{
    Fact, Lookup, Name, Namespace, PendingGap, TableId, TableRef, Turns, Type, ValueLineage, Write,
};
use crate::ledger::{Gap, GapCode, Text};
use crate::limits;
use crate::sql::bind::{self, TargetLayout};
use crate::sql::routine::RoutineDef;
use crate::sql::snippet::Snippet;
use crate::sql::statement::Opaque;
use crate::sql::variables::Variable;
use crate::sql::{Context, Routines, Statement, StatementKind, Variables, parse, statement_facts};

#[derive(Clone, Copy, PartialEq)]
pub enum RunMode {
    /// Top-level code in a script.
    Script,
    /// Top-level code in a migration, where the schema so far can decide a condition.
    History,
    /// The body of a routine, analysed independently of its callers.
    Routine,
    /// A routine's body at the end of a migration history, which may have dropped its tables.
    RoutineAfterHistory,
    /// A routine's body, analysed only for its return value.
    Summary,
}

pub struct ProgramRun {
    pub(super) mode: RunMode,
    pub(super) frames: Vec<Frame>,
    /// The facts not yet returned by `advance`.
    pub(super) facts: Vec<Fact>,
    /// The catalog must apply `facts` before the next operation.
    pub(super) must_pause: bool,
    /// The routine being interpreted, and its parameter table once the catalog has one.
    pub(super) routine: Option<(Arc<RoutineDef>, Option<TableId>)>,
    pub(super) has_effects: bool,
    /// The work spent in calls and repeated loop passes, counted against a limit.
    pub(super) steps: usize,
    pub(super) is_done: bool,
    /// These three mark the run's writes to temporary tables.
    pub(super) identity: Arc<()>,
    pub(super) turn: usize,
    pub(super) is_turn_used: bool,
}

/// A stack frame: the outermost program, or one that it calls or executes.
pub(super) struct Frame {
    pub program: Arc<Program>,
    pub next: usize,
    pub namespace: Arc<Namespace>,
    pub control_flow: ControlFlowState,
    pub routine_name: Option<Text>,
    /// Tells apart the routines of one name.
    pub routine_line: Option<u32>,
    /// The value returned so far. `None` if the caller does not use it.
    pub result: Option<ValueLineage>,
    /// The names of the result's columns, and whether a single column also counts as a row.
    pub result_columns: (Vec<Name>, bool),
    /// The variables to copy back to the caller, each with its target.
    pub outputs: Vec<(Name, AssignTarget)>,
    /// The frame was entered under an undecided condition.
    pub is_conditional: bool,
    /// For SQL with placeholders: the gap, and whether it has been reported.
    pub placeholder_gap: Option<(Gap, bool)>,
    /// The frame is dynamic SQL, which runs in its caller's session.
    pub is_dynamic: bool,
    /// The frame is one of several, of which only one may run.
    pub is_choice: bool,
}

/// The tables and routines that the interpreter can look up.
#[derive(Clone, Copy)]
pub(super) struct Environment<'a> {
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
            control_flow: ControlFlowState::new(variables),
            routine_name: None,
            routine_line: None,
            result: None,
            result_columns: (Vec::new(), false),
            outputs: Vec::new(),
            is_conditional: false,
            placeholder_gap: None,
            is_dynamic: false,
            is_choice: false,
        }
    }

    /// Whether the next statement depends on a condition that is only known at run time.
    pub fn may_not_run(&self) -> bool {
        self.is_conditional || self.control_flow.runs().is_none()
    }

    pub fn context<'a>(&'a self, Environment { tables, routines }: Environment<'a>) -> Context<'a> {
        Context {
            code: self.program.source.code(),
            namespace: &self.namespace,
            tables,
            routines,
            variables: &self.control_flow.variables,
        }
    }
}

impl ProgramRun {
    pub(super) fn empty(mode: RunMode) -> Self {
        Self {
            mode,
            frames: Vec::new(),
            facts: Vec::new(),
            must_pause: false,
            routine: None,
            has_effects: false,
            steps: 0,
            is_done: false,
            identity: Arc::default(),
            turn: Turns::FIRST,
            is_turn_used: false,
        }
    }

    /// Code that starts with its session's variables.
    pub fn for_program(
        program: Arc<Program>,
        namespace: Arc<Namespace>,
        variables: Variables,
        mode: RunMode,
    ) -> Self {
        Self { frames: vec![Frame::new(program, namespace, variables)], ..Self::empty(mode) }
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// The variables that a finished program leaves to its session.
    pub fn take_variables(&mut self) -> Option<Variables> {
        let mut variables = self.frames.pop()?.control_flow.into_variables();
        variables.in_program = false;
        variables.temporary = Default::default();
        Some(variables)
    }

    /// Runs until done or paused, and returns the new facts. While waiting for a table it returns
    /// none, and keeps them.
    pub fn advance(&mut self, tables: &dyn Lookup, routines: &Routines) -> Vec<Fact> {
        let env = Environment { tables, routines };
        while !self.is_done && !std::mem::take(&mut self.must_pause) {
            if self.step(env).is_none() {
                return Vec::new();
            }
        }
        std::mem::take(&mut self.facts)
    }

    /// Runs one operation. Returns `None`, with no state changed, while waiting for a table.
    fn step(&mut self, env: Environment) -> Option<()> {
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
        let is_skipped = frame.control_flow.runs() == Some(false);
        if frame.control_flow.is_repeating() || (depth > 0 && !frame.is_dynamic) {
            let text = match op {
                Op::Statement(statement) => statement.range.clone(),
                Op::Assign(assignment) => assignment.query.range(),
                _ => 0..0,
            };
            self.steps += 1 + text.len().saturating_sub(limits::USUAL_STATEMENT_BYTES)
                / limits::BYTES_PER_STEP;
        }
        let is_history = self.mode == RunMode::History;
        let tables = env.tables.catalog().ids().len();
        if !matches!(op, Op::Statement(_) | Op::Assign(_) | Op::Declare(..)) {
            self.next_turn();
        }
        match op {
            Op::Block => self.control_flow().open(BranchKind::Block, Some(true), None, tables),
            Op::Loop => self.control_flow().open(BranchKind::Loop(index + 1), None, None, tables),
            Op::If(test) => {
                let (runs, guard) =
                    self.evaluate_condition(env, test.as_ref().filter(|_| !is_skipped))?;
                self.control_flow().open(BranchKind::If, runs, guard, tables);
            }
            Op::Else => self.control_flow().begin_else(),
            Op::ElseCondition(test) => {
                let (runs, guard) =
                    self.evaluate_condition(env, test.as_ref().filter(|_| !is_skipped))?;
                self.control_flow().set_else_condition(runs, guard);
            }
            // A migration that fails is not applied.
            Op::Handler => self.control_flow().begin_handler(is_history.then_some(false)),
            Op::End => {
                let may_repeat = !is_history && self.steps < limits::PROGRAM_STEPS;
                match self.control_flow().close(may_repeat) {
                    Some((start, true)) => {
                        self.frames[depth].next = start;
                        return Some(());
                    }
                    Some((start, false)) if !is_history => {
                        self.report_unsettled_loop(env, &program.ops[start..index])
                    }
                    _ => {}
                }
            }
            _ if is_skipped => {}
            Op::Leave { is_labelled } => self.control_flow().leave(*is_labelled),
            Op::Return => self.control_flow().return_(is_history),
            Op::Declare(name, record) => self.declare(env, name, record.as_ref())?,
            Op::DeclareTable(name, data_type, offset) => {
                let is_table = self.declare_table(env, name, data_type, *offset)?;
                self.frames[depth].next += usize::from(is_table);
            }
            Op::Statement(statement) => self.statement(env, statement)?,
            Op::Assign(assignment) => self.assignment(env, assignment)?,
            Op::Call(call) => self.call(env, call)?,
            Op::Execute(execution) => self.execute(env, execution)?,
        }
        self.frames[depth].next += 1;
        Some(())
    }

    fn report_unsettled_loop(&mut self, env: Environment, body: &[Op]) {
        let start = body.iter().find_map(|op| match op {
            Op::Statement(statement) => Some(statement.range.start),
            Op::Assign(assignment) => Some(assignment.query.start),
            Op::Call(call) => Some(call.offset),
            Op::Execute(execution) => Some(execution.text.start),
            _ => None,
        });
        let Some(offset) = start else { return };
        let at = self.frame().program.source.code().locator.position(offset);
        let message = "this loop still moves values further after as many passes as are followed";
        let gap = Gap::new(GapCode::Limit, at, message, "read the loop by hand");
        self.emit_facts(env, vec![Fact::Gap(None, gap.into())], offset);
    }

    pub(super) fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    pub(super) fn control_flow(&mut self) -> &mut ControlFlowState {
        &mut self.frame_mut().control_flow
    }

    fn declare(
        &mut self,
        env: Environment,
        name: &Name,
        record: Option<&RecordType>,
    ) -> Option<()> {
        let fields: Option<Arc<[Name]>> = match record {
            Some(RecordType::Table(table)) => {
                let table = env.tables.find(&self.frame().namespace, table).table;
                let known = env.tables.definition(&table).filter(|table| table.unlisted.is_none());
                known
                    .map(|table| table.listed_columns().map(|column| column.name.clone()).collect())
            }
            Some(RecordType::Fields(names)) => Some(names[..].into()),
            None => None,
        };
        env.is_ready()?;
        let members = fields
            .as_ref()
            .map(|names| names.iter().map(|name| (name.clone(), Type::default())).collect());
        let value = ValueLineage {
            data_type: members.map(|members| Type { name: None, members: Some(members) }),
            ..ValueLineage::default()
        };
        let texts = PossibleStrings::constants([String::new()]);
        self.control_flow()
            .declare(name.text(), Variable { strings: texts, fields, ..Variable::of(value) });
        Some(())
    }

    fn statement(&mut self, env: Environment, statement: &Statement) -> Option<()> {
        let frame = self.frame();
        let cx = frame.context(env);
        let returns = || {
            cx.code.lex(statement.range.clone()).any(|lexeme| lexeme.is(cx.code.sql, "returning"))
        };
        match &statement.kind {
            StatementKind::Use(setting) => {
                setting.apply(&mut self.frame_mut().namespace, &mut None)
            }
            StatementKind::Query | StatementKind::Write(_)
                if frame.result.is_some()
                    && (matches!(statement.kind, StatementKind::Query) || returns()) =>
            {
                let targets = vec![AssignTarget::Result];
                let query = statement.range.clone().into();
                self.assignment(
                    env,
                    &Assignment { targets, query, as_row: false, is_optional: false },
                )?;
            }
            _ => {
                let facts = statement_facts(cx, statement);
                env.is_ready()?;
                self.emit_facts(env, facts, statement.range.start);
            }
        }
        Some(())
    }

    /// Evaluates a query into `layout.count` variables. Also returns its facts.
    pub(super) fn evaluate(
        &self,
        env: Environment,
        query: &Snippet,
        layout: TargetLayout,
    ) -> Option<(Vec<Variable>, Vec<Fact>)> {
        let cx = self.frame().context(env);
        let schema = (self.mode == RunMode::History).then(|| (env.tables.catalog(), cx.namespace));
        let bound = parse::query(&cx.code, query).and_then(|tree| {
            let (values, facts) = bind::assigned_values(cx, &tree, layout, query.start)?;
            let truth = Condition::of_value(&tree).evaluate(cx.variables, schema);
            let variable = |(index, value)| Variable {
                strings: PossibleStrings::of_column(cx, &tree, index),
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
            let pending_gap = PendingGap { gap, reads };
            let facts = vec![
                Fact::Unread(pending_gap.gap.at.file.clone(), query.range()),
                Fact::Gap(None, pending_gap.clone()),
            ];
            (
                vec![
                    Variable::of(ValueLineage {
                        gaps: vec![pending_gap],
                        ..ValueLineage::default()
                    });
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
    fn evaluate_condition(
        &mut self,
        env: Environment,
        test: Option<&Snippet>,
    ) -> Option<(Option<bool>, Option<ValueLineage>)> {
        let Some(test) = test else { return Some((None, None)) };
        let (mut values, facts) = self.evaluate(env, test, TargetLayout::ONE)?;
        let Variable { value, truth, .. } = values.pop()?;
        if self.mode == RunMode::History {
            return Some((truth, None));
        }
        let mut guard = Arc::unwrap_or_clone(value);
        guard.flows.retain(|flow| !super::emit::is_system_table(&flow.table, env, self.frame()));
        guard.gaps.clear();
        self.emit_facts(env, facts, test.start);
        Some((truth, Some(guard).filter(|guard| !guard.flows.is_empty())))
    }

    fn assignment(
        &mut self,
        env: Environment,
        Assignment { targets, query, as_row, is_optional }: &Assignment,
    ) -> Option<()> {
        let frame = self.frame();
        let declared = |path: &[Name]| {
            Some(frame.control_flow.variables.get(path[0].text())?.fields.as_ref()?.to_vec())
        };
        let is_query = !matches!(query.fragments.first(), Some(crate::sql::snippet::Fragment::Words(first)) if first == "select");
        let (names, as_row): (Vec<_>, _) = match &targets[..] {
            [AssignTarget::Result] if is_query => {
                (frame.result_columns.0.clone(), *as_row || frame.result_columns.1)
            }
            [AssignTarget::Variable(path)] if path.len() == 1 => {
                (declared(path).unwrap_or_default(), *as_row)
            }
            _ => (Vec::new(), *as_row),
        };
        let (values, facts) = self.evaluate(
            env,
            query,
            TargetLayout { count: targets.len(), as_row, names: &names },
        )?;
        self.emit_facts(env, facts, query.start);
        for (target, mut variable) in targets.iter().zip(values) {
            if let (true, AssignTarget::Variable(path)) = (is_optional, target)
                && let [name] = &path[..]
                && let Some(old) = self.frame().control_flow.variables.get(name.text())
            {
                let strings = variable.strings.or_earlier(&old.strings);
                variable.join(old);
                variable.strings = strings;
            }
            self.store(env, target, variable, query.start);
        }
        Some(())
    }

    pub(super) fn store(
        &mut self,
        env: Environment,
        target: &AssignTarget,
        mut new: Variable,
        offset: usize,
    ) {
        self.remove_placeholder_flows(&mut new);
        self.note_temporary_reads(env, &new.value, offset);
        let frame = self.frame_mut();
        let (AssignTarget::Variable(path) | AssignTarget::Element(path)) = target else {
            if let Some(result) = &mut frame.result {
                result.merge(&new.value);
            }
            return;
        };
        let variables = &frame.control_flow.variables;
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
            let facts = trigger
                .is_before
                .then(|| column_write_facts(trigger.table.clone(), column, within, &new.value));
            return self.emit_facts(env, facts.unwrap_or_default(), offset);
        }
        let mut variable = variables.get(name).cloned().unwrap_or_default();
        match (target, &path[1..]) {
            (AssignTarget::Variable(_), []) if frame.program.has_goto => _ = variable.join(&new),
            (AssignTarget::Variable(_), []) => {
                variable = Variable { fields: variable.fields, shadows: variable.shadows, ..new }
            }
            (AssignTarget::Variable(_), member) => Arc::make_mut(&mut variable.value)
                .set_member(member, Arc::unwrap_or_clone(new.value)),
            (_, member) => {
                let mut element = ValueLineage::default();
                element.set_member(member, Arc::unwrap_or_clone(new.value));
                variable.join(&Variable::of(element));
            }
        }
        frame.control_flow.assign(name, variable);
    }
}

impl Environment<'_> {
    pub fn is_ready(self) -> Option<()> {
        if self.tables.is_waiting() { None } else { Some(()) }
    }
}

/// The facts for a value that is put into a column.
pub(super) fn column_write_facts(
    table: TableRef,
    column: &Name,
    within: &[Name],
    value: &ValueLineage,
) -> Vec<Fact> {
    let mut flows = value.flows.clone();
    for flow in flows.iter_mut().filter(|flow| flow.to.is_some()) {
        flow.to = Some(column.clone());
        flow.nested.to.splice(..0, within.iter().cloned());
    }
    let pending_gaps =
        value.gaps.iter().map(|pending_gap| Fact::Gap(Some(table.clone()), pending_gap.clone()));
    let write =
        Write { flows, logic: vec![(Some(column.clone()), value.digest)], ..Write::default() };
    [Fact::Write(table.clone(), write)].into_iter().chain(pending_gaps).collect()
}
