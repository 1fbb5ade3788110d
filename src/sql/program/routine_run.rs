//! Starts and finishes the analysis of a routine's body, independently of its callers.

use std::sync::Arc;

use super::PossibleStrings;
use super::run::{Environment, Frame, ProgramRun, RunMode};
use super::table_type::row_type;
use crate::catalog::{
    Column, Fact, Flow, Hop, Name, Namespace, Origin, PendingGap, RoutineSummary, Table, TableId,
    TableName, TableRef, UnlistedReason, ValueLineage,
};
use crate::ledger::{Class, Gap, GapCode, Kind, Transform};
use crate::sql::Variables;
use crate::sql::routine::{Routine, RoutineDef, RoutineKind, Trigger};
use crate::sql::variables::{TriggerRows, Variable};

impl ProgramRun {
    pub fn for_routine(known: Arc<RoutineDef>, mode: RunMode) -> Self {
        Self { routine: Some((known, None)), ..Self::empty(mode) }
    }

    pub(super) fn start(&mut self, env: Environment) -> Option<()> {
        let known = self.routine.as_ref()?.0.clone();
        let (routine, namespace) = (&known.routine, &known.namespace);
        if routine.is_type() {
            self.is_done = true;
            return Some(());
        }
        let TableRef::Known(parameters) = env.tables.catalog().find(namespace, &known.key()).table
        else {
            let mut table = intermediate_table(namespace, &known.key(), Origin::Parameters);
            for own in &routine.parameters {
                table.add_column(Column::new(own.name.clone()));
            }
            self.facts.push(Fact::Define(Box::new(table)));
            self.must_pause = true;
            return Some(());
        };
        let mut variables = Variables::default();
        let is_attached = attach_trigger(&known, env, &mut variables);
        let is_missing = |name: &&TableName| match env.tables.find(namespace, name).table {
            TableRef::Known(id) => env.tables.catalog()[id].origin == Origin::Assumed,
            _ => true,
        };
        let borrowed: Vec<_> = env.routines.borrowed_tables(routine).filter(is_missing).collect();
        let mut frame = routine
            .body
            .clone()
            .map(|body| Frame::new(body, namespace.clone(), Variables::default()));
        if let Some(frame) = &mut frame {
            frame.set_routine(routine, env);
        }
        env.is_ready()?;
        let is_unused = !env.routines.is_called(routine) && self.mode == RunMode::Routine;
        let Some(mut frame) =
            frame.filter(|_| is_attached && routine.kind != RoutineKind::TriggerFunction)
        else {
            if routine.kind == RoutineKind::TriggerFunction
                && is_unused
                && !routine.tables.is_empty()
            {
                self.report_missing_caller(
                    &known,
                    env,
                    "no trigger says which table this function is for",
                    "add its CREATE TRIGGER to the repository",
                );
            }
            self.is_done = true;
            return Some(());
        };
        if is_unused && !borrowed.is_empty() {
            self.report_missing_caller(&known, env, "it uses a temporary table that its caller makes, and no call of it is in the repository", "add the caller to the repository");
        }
        // Each call is followed with the caller's own tables.
        for name in borrowed {
            let mut table = intermediate_table(namespace, name, Origin::Temporary);
            table.unlisted = Some(UnlistedReason::undefined(&table.address));
            self.facts.push(Fact::Define(Box::new(table)));
            self.must_pause = true;
        }
        for (index, parameter) in routine.parameters.iter().enumerate() {
            let value = parameter_value(parameters, &parameter.name, index);
            let row = parameter.table_type.as_ref().and_then(|name| row_type(env, namespace, name));
            let value = ValueLineage {
                data_type: row.or(parameter.data_type.clone()),
                ..if parameter.is_in { value } else { ValueLineage::default() }
            };
            bind_parameter(&mut variables, routine, &parameter.name, Variable::of(value));
        }
        if let (Some(rows), Some(by)) = (&variables.trigger, &frame.routine_name)
            && routine.trigger().is_some_and(Trigger::replaces_writes)
        {
            self.facts.push(Fact::InsteadOfTrigger(rows.table.clone(), by.clone()));
        }
        if let (Some(rows), Some(by)) = (&variables.trigger, &frame.routine_name)
            && routine.trigger().is_some_and(|own| own.is_instead && own.fires_on_delete())
        {
            self.facts.push(Fact::InsteadOfDelete(rows.table.clone(), by.clone()));
        }
        variables.in_program = true;
        frame.control_flow.variables = variables;
        frame.result = (routine.kind == RoutineKind::Function).then(ValueLineage::default);
        self.frames.push(frame);
        self.routine = Some((known, Some(parameters)));
        Some(())
    }

    fn report_missing_caller(
        &mut self,
        known: &RoutineDef,
        env: Environment,
        message: &str,
        next: &str,
    ) {
        let catalog = env.tables.catalog();
        let reads = known
            .routine
            .tables
            .iter()
            .map(|name| catalog.find(&known.namespace, name).table)
            .collect();
        let gap = Gap::new(GapCode::Dynamic, known.routine.at.clone(), message, next);
        self.facts.push(Fact::Gap(None, PendingGap { gap, reads }));
    }

    pub(super) fn finish(&mut self, env: Environment) {
        self.is_done = true;
        let Some((known, Some(parameters))) = self.routine.clone() else { return };
        let kept = known
            .routine
            .outer_variables
            .iter()
            .filter(|name| self.frame().program.assigns(name))
            .filter_map(|name| self.frame().control_flow.variables.get(name.text()));
        let reads: Vec<_> = kept
            .flat_map(|variable| &variable.value.flows)
            .filter(|flow| flow.to.is_some() && flow.table != TableRef::Known(parameters))
            .map(|flow| flow.table.clone())
            .collect();
        if !reads.is_empty()
            && self.mode != RunMode::Summary
            && !env.routines.is_called(&known.routine)
        {
            let message =
                "it leaves a value in a variable of its package or session, for whatever runs next";
            let gap = Gap::new(
                GapCode::Dynamic,
                known.routine.at.clone(),
                message,
                "add the caller to the repository",
            );
            self.facts.push(Fact::Gap(None, PendingGap { gap, reads }));
        }
        let mut value = self.frame_mut().result.take().unwrap_or_default();
        // A value that passes through the routine's temporary table mixes the arguments of all
        // callers.
        let is_step = |flow: &&mut Flow| matches!(flow.table, TableRef::Known(id) if id != parameters && env.tables.catalog()[id].is_intermediate());
        if self.has_effects {
            for flow in value.flows.iter_mut().filter(is_step) {
                flow.hop.class = flow.hop.class.min(Class::Inferred);
            }
        }
        self.facts.push(Fact::Returns(
            parameters,
            Arc::new(RoutineSummary { value, has_effects: self.has_effects }),
        ));
    }
}

impl Frame {
    /// Sets the frame's routine name and result columns.
    pub(super) fn set_routine(&mut self, routine: &Routine, env: Environment) {
        self.routine_line = Some(routine.at.line);
        let return_spec = &routine.return_spec;
        let like =
            return_spec.like.as_ref().map(|name| env.tables.find(&self.namespace, name).table);
        let like = like
            .and_then(|table| env.tables.definition(&table))
            .filter(|table| table.origin == Origin::Defined);
        let names = like.map_or_else(
            || return_spec.columns.clone(),
            |table| table.listed_columns().map(|column| column.name.clone()).collect(),
        );
        let is_row = like.is_some()
            || names.len() > 1
            || (return_spec.is_table && return_spec.like.is_none())
            || routine.kind == RoutineKind::Procedure;
        self.result_columns = (names, is_row);
        self.routine_name = Some(routine.name.to_string().into());
    }
}

pub(super) fn bind_parameter(
    variables: &mut Variables,
    routine: &Routine,
    name: &Name,
    variable: Variable,
) {
    if let Some(number) = routine.parameter_number(name) {
        variables.set(&format!("${number}"), variable.clone());
    }
    variables.set(name.text(), variable);
}

fn intermediate_table(namespace: &Namespace, name: &TableName, origin: Origin) -> Table {
    let mut table = Table::new(namespace.address(name), Kind::Table, origin);
    table.script = Some(namespace.script);
    table
}

/// A symbolic value for the argument of any caller.
fn parameter_value(parameters: TableId, name: &Name, index: usize) -> ValueLineage {
    let hop = Hop::new(Transform::Copy, Class::Verified, Vec::new());
    let flows = vec![Flow::same_name(TableRef::Known(parameters), Some(name.clone()), hop)];
    ValueLineage { flows, digest: index as u64 + 1, ..ValueLineage::default() }
}

/// Binds a trigger's variables to its table. Returns false if the table has been dropped.
fn attach_trigger(known: &RoutineDef, env: Environment, variables: &mut Variables) -> bool {
    let Some(trigger) = known.routine.trigger() else { return true };
    let table = match known.table.get() {
        Some(Some(id)) if !env.tables.catalog()[*id].dropped => TableRef::Known(*id),
        Some(_) => return false,
        None => env.tables.find(&known.namespace, &trigger.table).table,
    };
    bind_trigger_variables(trigger, table, env, variables);
    true
}

pub(super) fn bind_trigger_variables(
    trigger: &Trigger,
    table: TableRef,
    env: Environment,
    variables: &mut Variables,
) {
    let name = env.tables.definition(&table).map_or(&trigger.table, |table| &table.address.name);
    let constant =
        |texts| Variable { strings: PossibleStrings::constants(texts), ..Variable::default() };
    variables.set("tg_op", constant(trigger.events.clone()));
    for variable in ["tg_table_name", "tg_relname"] {
        variables.set(variable, constant(vec![name.last().to_string()]));
    }
    variables.trigger = Some(Arc::new(TriggerRows {
        table,
        is_before: trigger.is_before,
        rows: trigger.rows.clone(),
        tables: trigger.tables.clone(),
    }));
}
