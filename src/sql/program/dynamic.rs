//! Interprets dynamic SQL: statements that are executed from a string.

use std::sync::Arc;

use super::parser::ProgramParser;
use super::routine_run::bind_trigger_variables;
use super::run::{Environment, Frame, ProgramRun};
use super::strings::{DYNAMIC_PLACEHOLDER, MappedString};
use super::{AssignTarget, DynamicSql, Program};
use crate::catalog::{Fact, Name, PendingGap, ValueLineage};
use crate::ledger::{Class, Gap, GapCode};
use crate::limits;
use crate::sql::bind::TargetLayout;
use crate::sql::lex::Kind;
use crate::sql::routine::{Routine, RoutineKind};
use crate::sql::variables::{Variable, parameter_key};
use crate::sql::{Code, Problem, Variables};

impl ProgramRun {
    pub(super) fn execute(&mut self, env: Environment, execution: &DynamicSql) -> Option<()> {
        let program = self.frame().program.clone();
        let offset = execution.text.start;
        let code = program.source.code();
        let (values, mut facts) = self.evaluate_arguments(env, &execution.arguments)?;
        let mut frames = Vec::new();
        if let Some(known) = &execution.program {
            frames.push(self.dynamic_frame(known.clone(), execution, self.inherited_variables()));
        } else if self.is_within_limits() {
            let (text, more) = self.evaluate(env, &execution.text, TargetLayout::ONE)?;
            facts.extend(more.into_iter().filter(|fact| matches!(fact, Fact::Sites(_))));
            facts.extend(text.iter().flat_map(|text| self.unknown_writes(text, offset)));
            let texts = text.iter().flat_map(|text| text.strings.all()).rev();
            frames
                .extend(texts.flat_map(|text| {
                    self.frames_for_string(env, text.clone(), execution, &values)
                }));
            env.is_ready()?;
            let size = |frame: &Frame| frame.program.source.code().sql.len();
            self.steps +=
                frames.iter().map(|frame| 16 + size(frame) / limits::BYTES_PER_STEP).sum::<usize>();
        }
        let is_known = !frames.is_empty();
        let pending_gap = PendingGap::from(
            Problem::new(GapCode::Dynamic, offset, "the SQL is built at run time").gap(&code),
        );
        if !is_known {
            facts.push(Fact::Gap(None, pending_gap.clone()));
        }
        self.emit_facts(env, facts, offset);
        let pending_gaps = if is_known { Vec::new() } else { vec![pending_gap] };
        self.store(
            env,
            &AssignTarget::returned(),
            Variable::of(ValueLineage { gaps: pending_gaps, ..ValueLineage::default() }),
            offset,
        );
        let is_choice = frames.len() > 1;
        self.frames.extend(frames.into_iter().map(|frame| Frame {
            is_conditional: frame.is_conditional || is_choice,
            is_choice,
            ..frame
        }));
        Some(())
    }

    fn dynamic_frame(
        &self,
        program: Arc<Program>,
        execution: &DynamicSql,
        mut variables: Variables,
    ) -> Frame {
        let caller = self.frame();
        variables.temporary = caller.control_flow.variables.temporary.clone();
        let mut namespace = caller.namespace.clone();
        if namespace.own_schema.is_some() {
            Arc::make_mut(&mut namespace).own_schema = None;
        }
        Frame {
            routine_name: caller.routine_name.clone(),
            result: execution.is_result_used.then(ValueLineage::default),
            result_columns: (Vec::new(), true),
            is_conditional: caller.may_not_run(),
            placeholder_gap: caller.placeholder_gap.clone(),
            is_dynamic: true,
            ..Frame::new(program, namespace, variables)
        }
    }

    /// The frames for one string: its statements, and those of any routine that it defines.
    fn frames_for_string(
        &self,
        env: Environment,
        mut text: MappedString,
        execution: &DynamicSql,
        values: &[Variable],
    ) -> Vec<Frame> {
        let caller = self.frame();
        let code = caller.program.source.code();
        let is_partial = text.is_partial();
        let mut variables = self.inherited_variables();
        for name in text.resolve_placeholders(&code) {
            let known = caller.control_flow.variables.get(&name);
            if let Some(variable) = known {
                variables.set(&MappedString::spliced_name(&name), variable.clone());
            }
        }
        let source = text.into_script_with_class(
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
                let name = parameter_key(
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
        let mut reader =
            ProgramParser { is_from_string: true, depth: 1, ..ProgramParser::new(source.clone()) };
        reader.read(0..inner.sql.len());
        let partial = is_partial.then(|| (partial_gap(&code, execution.text.start), false));
        let own = Frame {
            outputs,
            placeholder_gap: partial.clone(),
            ..self.dynamic_frame(Arc::new(reader.finish()), execution, variables)
        };
        let defined = reader.routines.iter().filter_map(|routine| {
            self.frame_for_definition(env, routine, &reader.routines, execution)
        });
        let defined = defined.map(|frame| Frame { placeholder_gap: partial.clone(), ..frame });
        defined.chain([own]).collect()
    }

    /// The frame for a procedure or trigger that a string defines. `all` is every routine in that
    /// string.
    fn frame_for_definition(
        &self,
        env: Environment,
        routine: &Routine,
        all: &[Routine],
        execution: &DynamicSql,
    ) -> Option<Frame> {
        let mut variables = Variables::default();
        let mut runs = routine;
        match &routine.kind {
            RoutineKind::Trigger(trigger)
                if trigger.is_before && trigger.table.to_string().contains(DYNAMIC_PLACEHOLDER) =>
            {
                return None;
            }
            RoutineKind::Trigger(trigger) => {
                let table = env.tables.find(&self.frame().namespace, &trigger.table).table;
                bind_trigger_variables(trigger, table, env, &mut variables);
                runs = all
                    .iter()
                    .find(|other| Some(&other.name) == routine.trigger_function())
                    .unwrap_or(routine);
            }
            RoutineKind::Procedure => {}
            _ => return None,
        }
        for own in &runs.parameters {
            variables.set(
                own.name.text(),
                Variable::of(ValueLineage { digest: 1, ..ValueLineage::default() }),
            );
        }
        let frame = self.dynamic_frame(runs.body.clone()?, execution, variables);
        let by = Some(runs.name.to_string())
            .filter(|name| !name.contains(DYNAMIC_PLACEHOLDER))
            .map(Into::into)
            .or(frame.routine_name.clone());
        Some(Frame { routine_name: by, is_conditional: true, result: None, ..frame })
    }
}

pub(super) fn partial_gap(code: &Code, offset: usize) -> Gap {
    Problem::new(GapCode::Dynamic, offset, "part of the SQL is built at run time").gap(code)
}
