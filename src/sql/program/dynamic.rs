//! Follows SQL that is run from a string.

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
    pub(super) fn execute(&mut self, world: World, execution: &Execution) -> Option<()> {
        let (program, offset) = (self.frame().program.clone(), execution.text.start);
        let code = program.source.code();
        let (values, mut facts) = self.arguments(world, &execution.arguments)?;
        let mut frames = Vec::new();
        if let Some(known) = &execution.program {
            frames.push(self.executed(known.clone(), execution, self.inherited()));
        } else if self.has_room() {
            let (text, more) = self.evaluate(world, &execution.text, Layout::ONE)?;
            facts.extend(more.into_iter().filter(|fact| matches!(fact, Fact::Sites(_))));
            let texts = text.iter().flat_map(|text| text.texts.all()).rev();
            frames
                .extend(texts.flat_map(|text| self.built(world, text.clone(), execution, &values)));
            world.is_ready()?;
            let size = |frame: &Frame| frame.program.source.code().sql.len();
            self.steps +=
                frames.iter().map(|frame| 16 + size(frame) / limits::STEP_BYTES).sum::<usize>();
        }
        let is_known = !frames.is_empty();
        let doubt = Doubt::from(
            Problem::new(GapCode::Dynamic, offset, "the SQL is built at run time").gap(&code),
        );
        facts.extend((!is_known).then(|| Fact::Doubt(None, doubt.clone())));
        self.settle(world, facts, offset);
        let doubts = Vec::from_iter((!is_known).then_some(doubt));
        self.put(
            world,
            &Target::returned(),
            Variable::of(Value { doubts, ..Value::default() }),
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
        world: World,
        mut text: Pieces,
        execution: &Execution,
        values: &[Variable],
    ) -> Vec<Frame> {
        let caller = self.frame();
        let (code, is_partial, mut variables) =
            (caller.program.source.code(), text.is_partial(), self.inherited());
        for name in text.mend(&code) {
            let known = caller.course.variables.get(&name);
            if let Some(variable) = known {
                _ = variables.set(&Pieces::spliced_name(&name), variable.clone());
            }
        }
        let source = text.into_guess(
            caller.program.source.clone(),
            if is_partial { Class::Inferred } else { Class::Verified },
        );
        let inner = source.code();
        // A block takes one value for each name, and a plain statement one for each place.
        let is_block = inner
            .lex(0..inner.sql.len())
            .next()
            .is_some_and(|first| first.is_any(inner.sql, &["begin", "declare"]));
        let mut marks = Vec::new();
        for lexeme in inner.lex(0..inner.sql.len()).filter(|_| !values.is_empty()) {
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
        let mut outputs = Vec::new();
        for (index, (argument, value)) in execution.arguments.iter().zip(values).enumerate() {
            let name = argument
                .label
                .clone()
                .or_else(|| marks.get(index).cloned())
                .unwrap_or_else(|| format!("${}", index + 1));
            variables.set(&name, value.clone());
            outputs.extend(
                argument
                    .target
                    .clone()
                    .filter(|_| argument.is_output)
                    .map(|target| (Name::new(name), target)),
            );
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
            .filter_map(|routine| self.defined(world, routine, &reader.routines, execution));
        let defined = defined.map(|frame| Frame { partial: partial.clone(), ..frame });
        defined.chain([own]).collect()
    }

    /// The body of a procedure or a trigger that a string defines, among `all` that it defines.
    fn defined(
        &self,
        world: World,
        routine: &Routine,
        all: &[Routine],
        execution: &Execution,
    ) -> Option<Frame> {
        let (mut variables, mut runs) = (Variables::default(), routine);
        match &routine.kind {
            RoutineKind::Trigger(trigger)
                if trigger.is_before && trigger.table.to_string().contains(HOLE) =>
            {
                return None;
            }
            RoutineKind::Trigger(trigger) => {
                let table = world.tables.find(&self.frame().namespace, &trigger.table).table;
                fire(trigger, table, world, &mut variables);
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
