//! Emits the facts of a program's statements, adjusted for code that may not run or is only partly
//! known.

use std::sync::Arc;

use super::run::{Environment, Frame, ProgramRun, RunMode};
use super::strings::DYNAMIC_PLACEHOLDER;
use crate::catalog::{Change, Fact, Name, Origin, PendingGap, TableRef, WriteMode};
use crate::ledger::Gap;
use crate::sql::variables::Variable;

impl ProgramRun {
    /// Adjusts and queues the facts of the statement at this offset.
    pub(super) fn emit_facts(&mut self, env: Environment, mut facts: Vec<Fact>, offset: usize) {
        self.describe_deletes(&mut facts);
        let frame = self.frame();
        let is_conditional = frame.may_not_run();
        let may_repeat = self.mode == RunMode::History
            && self.frames.iter().any(|frame| frame.control_flow.is_in_loop());
        for fact in &mut facts {
            fact.set_context(None, frame.routine_name.as_ref());
            match fact {
                // The condition may ask whether the table is there.
                Fact::Uses(_) if is_conditional => fact.mark_uncertain(),
                Fact::Change(_, Change::AddColumn(column, _), _) if is_conditional => {
                    column.may_be_absent = true
                }
                Fact::Write(_, write) if may_repeat => {
                    write.flows_mut().for_each(|flow| flow.hop.may_repeat = true)
                }
                Fact::Sites(sites) => {
                    sites.retain(|site| !is_system_table(&site.table, env, frame))
                }
                _ => {}
            }
        }
        facts.retain(|fact| !(matches!(fact, Fact::Unread(..)) && frame.program.is_from_string));
        if let Some((gap, is_placed)) = &mut self.frame_mut().placeholder_gap {
            *is_placed |= remove_placeholder_facts(&mut facts, gap);
        }
        if self.mode == RunMode::History && is_conditional {
            self.assume_first_branch(env, &mut facts, offset);
        } else if self.mode != RunMode::History {
            self.preserve_tables(env, &mut facts, is_conditional);
        }
        // The statement would fail, so nothing flows. The linker reports the use.
        if self.mode == RunMode::RoutineAfterHistory && uses_dropped_table(&facts, env) {
            facts.retain(|fact| matches!(fact, Fact::Uses(_)));
        }
        if self.mode == RunMode::Summary {
            retain_temp_table_facts(&mut facts, env);
        }
        if self.mode != RunMode::History {
            self.track_temporary_tables(env, &mut facts);
        }
        let own =
            self.routine.as_ref().and_then(|(_, parameters)| *parameters).map(TableRef::Known);
        for fact in &mut facts {
            match fact {
                Fact::Define(_) | Fact::Change(..) => self.must_pause = true,
                Fact::Write(_, write) => {
                    self.has_effects |=
                        write.all_flows().any(|flow| Some(&flow.table) == own.as_ref());
                    if is_conditional && write.mode != WriteMode::Generated {
                        write.mode = WriteMode::Append
                    }
                }
                _ => {}
            }
        }
        if !facts.is_empty() {
            self.facts.push(Fact::NextStatement);
            self.facts.append(&mut facts);
        }
    }

    /// Code that may not run drops no tables, and a table that two paths both create is one table.
    fn preserve_tables(&self, env: Environment, facts: &mut Vec<Fact>, is_conditional: bool) {
        let (frame, catalog) = (self.frame(), env.tables.catalog());
        let is_own = |table: &TableRef| {
            env.tables
                .definition(table)
                .is_none_or(|known| known.script == Some(frame.namespace.script))
                && !matches!(table, TableRef::Assumed(_))
        };
        facts.retain(|fact| match fact {
            Fact::Change(_, Change::Drop { .. }, _) | Fact::DropUnknown(..) => !is_conditional,
            Fact::Change(_, Change::AddColumn(..), _) => true,
            Fact::Change(table, ..) => self.mode == RunMode::Script || is_own(table),
            _ => true,
        });
        let Some(index) = facts.iter().position(|fact| matches!(fact, Fact::Define(_))) else {
            return;
        };
        let Fact::Define(new) = &facts[index] else { return };
        let TableRef::Known(old) = catalog.find(&frame.namespace, &new.address.name).table else {
            return;
        };
        let is_redefinition = self
            .frames
            .iter()
            .any(|frame| frame.control_flow.created_on_earlier_path(old.0 as usize));
        if is_redefinition
            && catalog[old].script == new.script
            && let Some(at) = new.at.clone()
        {
            let missing = new
                .listed_columns()
                .filter(|column| catalog[old].find_column(&column.name).is_none());
            let added = missing.map(|column| {
                Fact::Change(
                    TableRef::New,
                    Change::AddColumn(Box::new(column.clone()), None),
                    at.clone(),
                )
            });
            let replacement: Vec<_> = [Fact::Reuse(old)].into_iter().chain(added).collect();
            facts.splice(index..=index, replacement);
        }
    }

    /// A migration's guard usually asks whether its work is still to do, so the first branch is
    /// taken to run. Where that decides a table's columns, there is a gap.
    fn assume_first_branch(&self, env: Environment, facts: &mut Vec<Fact>, offset: usize) {
        let is_assumed = self.frames.iter().all(|frame| frame.control_flow.is_on_first_arms());
        let at = self.frame().program.source.code().locator.position(offset);
        super::assume_outcome(facts, env.tables, is_assumed, at);
    }

    /// Gives a value from SQL with placeholders its gap, and removes its flows from placeholder
    /// names.
    pub(super) fn remove_placeholder_flows(&self, variable: &mut Variable) {
        if let Some((gap, _)) = &self.frame().placeholder_gap {
            let value = Arc::make_mut(&mut variable.value);
            value.flows.retain(|flow| {
                !is_placeholder_table(&flow.table)
                    && !flow.from.as_ref().is_some_and(has_placeholder)
            });
            value.gaps = vec![gap.clone().into()];
        }
    }
}

pub(super) fn is_system_table(table: &TableRef, env: Environment, frame: &Frame) -> bool {
    let name = match table {
        TableRef::Assumed(address) => Some(&address.name),
        _ => env
            .tables
            .definition(table)
            .filter(|known| known.origin == Origin::Assumed)
            .map(|known| &known.address.name),
    };
    name.is_some_and(|name| frame.program.source.code().dialect.is_system(name))
}

fn uses_dropped_table(facts: &[Fact], env: Environment) -> bool {
    let mut tables = facts.iter().flat_map(|fact| match fact {
        Fact::Write(table, write) => {
            write.all_flows().map(|flow| &flow.table).chain([table]).collect()
        }
        Fact::Sites(sites) => sites.iter().map(|site| &site.table).collect(),
        _ => Vec::new(),
    });
    tables.any(|table| {
        matches!(table, TableRef::Assumed(address) if env.tables.catalog().has_dropped(address))
    })
}

fn has_placeholder(name: &Name) -> bool {
    name.text().contains(DYNAMIC_PLACEHOLDER)
}

pub fn is_placeholder_table(table: &TableRef) -> bool {
    matches!(table, TableRef::Assumed(address) if address.name.parts().iter().any(has_placeholder))
}

/// Removes the facts about placeholder names, and replaces the statement's gaps with `gap`. Returns
/// whether `gap` was added.
pub fn remove_placeholder_facts(facts: &mut Vec<Fact>, gap: &Gap) -> bool {
    let is_nameless = facts.iter().any(|fact| matches!(fact, Fact::Define(table) if table.address.name.parts().iter().any(has_placeholder)));
    let is_lost =
        |table: &TableRef| is_placeholder_table(table) || (is_nameless && *table == TableRef::New);
    let mut written = Vec::new();
    let mut reads = Vec::new();
    facts.retain_mut(|fact| match fact {
        Fact::Define(_) => !is_nameless,
        Fact::Write(table, write) => {
            let is_known = |flow: &crate::catalog::Flow| {
                !is_placeholder_table(&flow.table)
                    && !flow.from.iter().chain(&flow.to).any(has_placeholder)
            };
            write.flows.retain(is_known);
            for opening in &mut write.stars {
                opening.flows.retain(is_known);
            }
            write.logic.retain(|(column, _)| !column.as_ref().is_some_and(has_placeholder));
            reads.extend(write.all_flows().map(|flow| flow.table.clone()));
            if is_lost(table) {
                return false;
            }
            written.push(table.clone());
            true
        }
        Fact::Sites(sites) => {
            sites.retain(|site| !is_lost(&site.table) && !has_placeholder(&site.column));
            true
        }
        Fact::Gap(table, pending_gap) => {
            written.extend(table.take().filter(|table| !is_lost(table)));
            reads.append(&mut pending_gap.reads);
            false
        }
        Fact::Change(table, change, _) => {
            if is_lost(table) {
                return false;
            }
            written.push(table.clone());
            matches!(change, Change::AddColumn(column, _) if !has_placeholder(&column.name))
        }
        Fact::Removes(table, _)
        | Fact::InsteadOfTrigger(table, _)
        | Fact::InsteadOfDelete(table, _) => !is_lost(table),
        _ => true,
    });
    written.dedup();
    reads.retain(|table| !is_placeholder_table(table));
    reads.dedup();
    let pending_gap = PendingGap { gap: gap.clone(), reads };
    let places: Vec<_> = if written.is_empty() && !pending_gap.reads.is_empty() {
        vec![None]
    } else {
        written.into_iter().map(Some).collect()
    };
    let is_placed = !places.is_empty();
    facts.extend(places.into_iter().map(|table| Fact::Gap(table, pending_gap.clone())));
    is_placed
}

/// Keeps only what happens to temporary tables, which a result may pass through.
fn retain_temp_table_facts(facts: &mut Vec<Fact>, env: Environment) {
    let defines_step =
        facts.iter().any(|fact| matches!(fact, Fact::Define(table) if table.is_intermediate()));
    let is_step = |table: &TableRef| {
        if *table == TableRef::New {
            defines_step
        } else {
            env.tables.definition(table).is_some_and(|known| known.origin == Origin::Temporary)
        }
    };
    facts.retain(|fact| match fact {
        Fact::Define(_) => defines_step,
        Fact::Write(table, _) | Fact::Change(table, ..) => is_step(table),
        _ => false,
    });
}
