//! Interprets dynamic SQL: statements that are executed from a string.

use std::sync::Arc;

use super::read::Reader;
use super::run::{Frame, Run, World};
use super::start::fire;
use super::text::{HOLE, Pieces};
use super::{Execution, Program, Target};
use crate::catalog::{Doubt, Fact, Name, Value};
use crate::ledger::{Class, GapCode};
use crate::limits;
use crate::sql::bind::Layout;
use crate::sql::lex::Kind;
use crate::sql::routine::{Routine, RoutineKind};
use crate::sql::variables::{Variable, placeholder};
use crate::sql::{Problem, Variables};

impl Run {
    pub(super) fn execute(&mut self, env: World, execution: &Execution) -> Option<()> {
        let program = self.frame().program.clone();
        let offset = execution.text.start;
        let code = program.source.code();
        let (values, mut facts) = self.arguments(env, &execution.arguments)?;
        let mut frames = Vec::new();
        if let Some(known) = &execution.program {
            frames.push(self.executed(known.clone(), execution, self.inherited()));
        } else if self.has_room() {
            let (text, more) = self.evaluate(env, &execution.text, Layout::ONE)?;
            facts.extend(more.into_iter().filter(|fact| matches!(fact, Fact::Sites(_))));
            let texts = text.iter().flat_map(|text| text.texts.all()).rev();
            frames.extend(texts.flat_map(|text| self.built(env, text.clone(), execution, &values)));
            env.is_ready()?;
            let size = |frame: &Frame| frame.program.source.code().sql.len();
            self.steps +=
                frames.iter().map(|frame| 16 + size(frame) / limits::STEP_BYTES).sum::<usize>();
        }
        let is_known = !frames.is_empty();
        let pending_gap = Doubt::from(
            Problem::new(GapCode::Dynamic, offset, "the SQL is built at run time").gap(&code),
        );
        if !is_known {
            facts.push(Fact::Doubt(None, pending_gap.clone()));
        }
        self.settle(env, facts, offset);
        let pending_gaps = if is_known { Vec::new() } else { vec![pending_gap] };
        self.put(
            env,
            &Target::returned(),
            Variable::of(Value { doubts: pending_gaps, ..Value::default() }),
            offset,
        );
        let is_choice = frames.len() > 1;
        self.frames.extend(
            frames
                .into_iter()
                .map(|frame| Frame { is_undecided: frame.is_undecided || is_choice, ..frame }),
        );
        Some(())
    }

    fn executed(
        &self,
        program: Arc<Program>,
        execution: &Execution,
        variables: Variables,
    ) -> Frame {
        let caller = self.frame();
        Frame {
            by: caller.by.clone(),
            result: execution.is_read.then(Value::default),
            columns: (Vec::new(), true),
            is_undecided: caller.may_not_run(),
            partial: caller.partial.clone(),
            is_dynamic: true,
            ..Frame::new(program, caller.namespace.clone(), variables)
        }
    }

    /// The frames for one string: its statements, and those of any routine that it defines.
    fn built(
        &self,
        env: World,
        mut text: Pieces,
        execution: &Execution,
        values: &[Variable],
    ) -> Vec<Frame> {
        let caller = self.frame();
        let code = caller.program.source.code();
        let is_partial = text.is_partial();
        let mut variables = self.inherited();
        for name in text.mend(&code) {
            let known = caller.course.variables.get(&name);
            if let Some(variable) = known {
                variables.set(&Pieces::spliced_name(&name), variable.clone());
            }
        }
        let source = text.into_guess(
            caller.program.source.clone(),
            if is_partial { Class::Inferred } else { Class::Verified },
        );
        let inner = source.code();
        // A block takes one argument for each distinct name, and a plain statement one for each
        // occurrence.
        let is_block = inner
            .lex(0..inner.sql.len())
            .next()
            .is_some_and(|first| first.is_any(inner.sql, &["begin", "declare"]));
        let mut marks = Vec::new();
        if !values.is_empty() {
            for lexeme in inner.lex(0..inner.sql.len()) {
                let is_named = lexeme.kind == Kind::Word && lexeme.text(inner.sql).starts_with(':');
                let name = placeholder(
                    if is_named && is_block { lexeme.text(inner.sql) } else { "?" },
                    lexeme.start,
                );
                if (is_named || lexeme.kind == Kind::Symbol(b'?'))
                    && marks.len() < values.len()
                    && !marks.contains(&name)
                {
                    marks.push(name);
                }
            }
        }
        let mut outputs = Vec::new();
        for (index, (argument, value)) in execution.arguments.iter().zip(values).enumerate() {
            let name = argument
                .label
                .clone()
                .or_else(|| marks.get(index).cloned())
                .unwrap_or_else(|| format!("${}", index + 1));
            variables.set(&name, value.clone());
            if argument.is_output
                && let Some(target) = &argument.target
            {
                outputs.push((Name::new(name), target.clone()));
            }
        }
        let mut reader = Reader { is_built: true, depth: 1, ..Reader::new(source.clone()) };
        reader.read(0..inner.sql.len());
        let problem = Problem::new(
            GapCode::Dynamic,
            execution.text.start,
            "part of the SQL is built at run time",
        );
        let partial = is_partial.then(|| (problem.gap(&code), false));
        let own = Frame {
            outputs,
            partial: partial.clone(),
            ..self.executed(Arc::new(reader.program()), execution, variables)
        };
        let defined = reader
            .routines
            .iter()
            .filter_map(|routine| self.defined(env, routine, &reader.routines, execution));
        let defined = defined.map(|frame| Frame { partial: partial.clone(), ..frame });
        defined.chain([own]).collect()
    }

    /// The frame for a procedure or trigger that a string defines. `all` is every routine in that
    /// string.
    fn defined(
        &self,
        env: World,
        routine: &Routine,
        all: &[Routine],
        execution: &Execution,
    ) -> Option<Frame> {
        let mut variables = Variables::default();
        let mut runs = routine;
        match &routine.kind {
            RoutineKind::Trigger(trigger)
                if trigger.is_before && trigger.table.to_string().contains(HOLE) =>
            {
                return None;
            }
            RoutineKind::Trigger(trigger) => {
                let table = env.tables.find(&self.frame().namespace, &trigger.table).table;
                fire(trigger, table, env, &mut variables);
                runs = all
                    .iter()
                    .find(|other| Some(&other.name) == routine.trigger_function())
                    .unwrap_or(routine);
            }
            RoutineKind::Procedure => {}
            _ => return None,
        }
        for own in &runs.parameters {
            variables.set(own.name.text(), Variable::of(Value { digest: 1, ..Value::default() }));
        }
        let frame = self.executed(runs.body.clone()?, execution, variables);
        let by = Some(runs.name.to_string())
            .filter(|name| !name.contains(HOLE))
            .map(Into::into)
            .or(frame.by.clone());
        Some(Frame { by, is_undecided: true, result: None, ..frame })
    }
}
