//! Interprets calls of procedures.

use std::sync::Arc;

use super::routine_run::bind_parameter;
use super::run::{Environment, Frame, ProgramRun, RunMode, column_write_facts};
use super::{Argument, AssignTarget, Call, Program};
use crate::catalog::{Fact, Namespace, PendingGap, ValueLineage};
use crate::ledger::{Class, Gap, GapCode};
use crate::limits;
use crate::sql::Variables;
use crate::sql::bind::TargetLayout;
use crate::sql::routine::{Callee, RoutineKind};
use crate::sql::variables::Variable;

impl ProgramRun {
    pub(super) fn evaluate_arguments(
        &self,
        env: Environment,
        arguments: &[Argument],
    ) -> Option<(Vec<Variable>, Vec<Fact>)> {
        let mut values = Vec::new();
        let mut facts = Vec::new();
        for argument in arguments {
            let rows = self.table_argument(env, argument);
            let layout = TargetLayout { as_row: rows.is_some(), ..TargetLayout::ONE };
            let (value, more) =
                self.evaluate(env, rows.as_ref().unwrap_or(&argument.value), layout)?;
            values.extend(value);
            facts.extend(more);
        }
        Some((values, facts))
    }

    pub(super) fn is_within_limits(&self) -> bool {
        self.frames.len() < limits::CALL_DEPTH && self.steps < limits::PROGRAM_STEPS
    }

    /// The caller's variables that called or dynamic code can still see.
    pub(super) fn inherited_variables(&self) -> Variables {
        let caller = &self.frame().control_flow.variables;
        let mut variables = Variables::default();
        let dialect = self.frame().program.source.code().dialect;
        let is_shared = |name: &str| {
            name.starts_with("tg_")
                || (name.starts_with('@') && !dialect.scripting.bare_statements)
                || dialect
                    .scripting
                    .set_declares
                    .as_ref()
                    .is_some_and(|prefix| name.starts_with(prefix))
        };
        for (name, variable) in caller.iter().filter(|(name, _)| is_shared(name)) {
            variables.set(name, variable.clone());
        }
        (variables.trigger, variables.guards) = (caller.trigger.clone(), caller.guards.clone());
        variables.temporary = caller.temporary.clone();
        variables
    }

    /// Each callee is analysed on its own, so most calls only record their arguments. A callee
    /// whose effect depends on its caller is interpreted again here.
    pub(super) fn call(&mut self, env: Environment, call: &Call) -> Option<()> {
        let callees = env.routines.callees(
            env.tables,
            &self.frame().namespace,
            &call.name,
            call.arguments.len(),
        );
        let (values, facts) = self.evaluate_arguments(env, &call.arguments)?;
        let entered =
            callees.first().filter(|callee| self.depends_on_caller(env, callee, call, &values));
        let is_running =
            |body: &Arc<Program>| self.frames.iter().any(|frame| Arc::ptr_eq(&frame.program, body));
        let body =
            entered.and_then(|callee| Some((callee, callee.definition.routine.body.clone()?)));
        let frame = body
            .filter(|(_, body)| self.is_within_limits() && !is_running(body))
            .map(|(callee, body)| self.callee_frame(env, callee, body, call, &values));
        env.is_ready()?;
        self.emit_facts(env, facts, call.offset);
        if let Some(frame) = frame {
            self.frames.push(frame);
            return Some(());
        }
        for callee in &callees {
            let routine = &callee.definition.routine;
            for (index, (argument, variable)) in call.arguments.iter().zip(&values).enumerate() {
                let parameter =
                    routine.parameter(index, argument.label.as_deref()).filter(|own| own.is_in);
                let facts = parameter.map(|own| {
                    column_write_facts(callee.parameters.clone(), &own.name, &[], &variable.value)
                });
                let mut facts = facts.unwrap_or_default();
                // The types of the arguments decide between overloads.
                if callees.len() > 1 {
                    for fact in &mut facts {
                        fact.cap_class(Class::Inferred);
                    }
                }
                self.emit_facts(env, facts, call.offset);
            }
        }
        if callees.is_empty() || entered.is_some() {
            self.record_opaque_call(env, call, &values, entered.is_some());
        }
        Some(())
    }

    fn depends_on_caller(
        &self,
        env: Environment,
        callee: &Callee,
        call: &Call,
        values: &[Variable],
    ) -> bool {
        let routine = &callee.definition.routine;
        let is_filled = |(index, argument): (usize, &Argument)| {
            argument.target.is_some()
                && routine.parameter(index, argument.label.as_deref()).is_some_and(|own| own.is_out)
        };
        let gives_text = values.iter().any(|value| !value.strings.all().is_empty());
        call.is_result_used
            || routine.kind == RoutineKind::TriggerFunction
            // A migration may change the schema through a procedure of its own.
            || self.mode == RunMode::History
            || env.routines.shares_tables(routine) || !routine.outer_variables.is_empty()
            || call.arguments.iter().enumerate().any(is_filled)
            || (gives_text && routine.body.as_ref().is_some_and(|body| body.is_dynamic()))
    }

    fn callee_frame(
        &self,
        env: Environment,
        callee: &Callee,
        body: Arc<Program>,
        call: &Call,
        values: &[Variable],
    ) -> Frame {
        let (caller, routine) = (self.frame(), &callee.definition.routine);
        let marks_outputs = body.source.code().dialect.scripting.bare_statements;
        let shares = env.routines.shares_tables(routine) || self.mode == RunMode::History;
        let script = if shares {
            caller.namespace.script
        } else {
            // Each round of a loop gets the same temporary tables, so that the loop settles.
            caller.namespace.script.child(call.offset + 1)
        };
        let mut variables = self.inherited_variables();
        let mut outputs = Vec::new();
        let shared = routine
            .outer_variables
            .iter()
            .filter_map(|name| Some((name, caller.control_flow.variables.get(name.text())?)));
        let is_inside = shared.clone().count() == routine.outer_variables.len();
        for (name, variable) in shared {
            variables.set(name.text(), variable.clone());
        }
        outputs.extend(
            routine
                .outer_variables
                .iter()
                .map(|name| (name.clone(), AssignTarget::Variable(vec![name.clone()]))),
        );
        for own in &routine.parameters {
            bind_parameter(&mut variables, routine, &own.name, Variable::default());
        }
        for (index, (argument, value)) in call.arguments.iter().zip(values).enumerate() {
            let Some(own) = routine.parameter(index, argument.label.as_deref()) else { continue };
            if own.is_in {
                bind_parameter(&mut variables, routine, &own.name, value.clone());
            }
            if own.is_out
                && (argument.is_output || !marks_outputs)
                && let Some(target) = &argument.target
            {
                outputs.push((own.name.clone(), target.clone()));
            }
        }
        let namespace =
            Arc::new(Namespace { script, ..Namespace::clone(&callee.definition.namespace) });
        let mut frame = Frame {
            outputs,
            result: call.is_result_used.then(ValueLineage::default),
            ..Frame::new(body, namespace, variables)
        };
        frame.set_routine(routine, env);
        frame.next = if is_inside && !routine.outer_variables.is_empty() {
            frame.program.prologue_len
        } else {
            0
        };
        frame.is_conditional = caller.may_not_run();
        frame
    }

    /// A call of something outside the repository, or one that is not followed any further.
    fn record_opaque_call(
        &mut self,
        env: Environment,
        call: &Call,
        values: &[Variable],
        is_defined: bool,
    ) {
        let program = self.frame().program.clone();
        let (code, name) = (program.source.code(), &call.name);
        let (kind, message, next) = if is_defined {
            (
                GapCode::Dynamic,
                format!(
                    "`{name}` calls itself, is not written in SQL, or is past the limit on calls"
                ),
                "read the procedure by hand",
            )
        } else {
            (
                GapCode::Boundary,
                format!("`{name}` is not in the repository"),
                "add its definition to the repository",
            )
        };
        let reads = values
            .iter()
            .flat_map(|variable| &variable.value.flows)
            .filter(|flow| flow.to.is_some())
            .map(|flow| flow.table.clone());
        let mut pending_gap = PendingGap {
            gap: Gap::new(kind, code.locator.position(call.offset), message, next),
            reads: reads.collect(),
        };
        if let Some(trigger) = &self.frame().control_flow.variables.trigger
            && self.frames.len() == 1
            && call.arguments.is_empty()
        {
            pending_gap.reads.push(trigger.table.clone());
        }
        pending_gap.reads.dedup();
        let is_system = name.parts().iter().any(|part| {
            code.dialect
                .words
                .system_routines
                .iter()
                .any(|start| part.text().to_ascii_lowercase().starts_with(start))
        });
        if !is_system && (is_defined || !pending_gap.reads.is_empty()) {
            self.emit_facts(env, vec![Fact::Gap(None, pending_gap.clone())], call.offset);
        }
        let unknown =
            Variable::of(ValueLineage { gaps: vec![pending_gap], ..ValueLineage::default() });
        let outputs = call
            .arguments
            .iter()
            .filter(|argument| argument.is_output)
            .filter_map(|argument| argument.target.clone());
        for target in outputs.chain([AssignTarget::returned()]) {
            self.store(env, &target, unknown.clone(), call.offset);
        }
    }

    pub(super) fn leave_frame(&mut self, env: Environment) {
        let Some(Frame {
            program,
            control_flow,
            result,
            outputs,
            placeholder_gap: partial,
            is_choice,
            ..
        }) = self.frames.pop()
        else {
            return;
        };
        let is_idle = program.ops.iter().all(|op| matches!(op, super::Op::Statement(statement) if matches!(statement.kind, crate::sql::StatementKind::NoOp)));
        if !is_idle && let Some((gap, false)) = partial {
            self.emit_facts(env, vec![Fact::Gap(None, gap.into())], 0);
        }
        let variables = control_flow.into_variables();
        self.next_turn();
        let temporary = &mut self.control_flow().variables.temporary;
        if is_choice {
            temporary.join(&variables.temporary);
        } else {
            *temporary = variables.temporary.clone();
        }
        for (name, target) in outputs {
            self.store(env, &target, variables.get(name.text()).cloned().unwrap_or_default(), 0);
        }
        if let Some(result) = result {
            self.store(env, &AssignTarget::returned(), Variable::of(result), 0);
        }
    }
}
