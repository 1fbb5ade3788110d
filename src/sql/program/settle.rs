//! Emits the facts of a program's statements, adjusted for code that may not run or is only partly
//! known.

use std::sync::Arc;

use super::run::{Frame, Mode, Run, World};
use super::text::HOLE;
use crate::catalog::{Change, Doubt, Fact, Manner, Name, Origin, Table, TableName, TableRef};
use crate::ledger::{Class, Gap, GapCode};
use crate::sql::variables::Variable;

impl Run {
    /// Adjusts and queues the facts of the statement at this offset.
    pub(super) fn settle(&mut self, env: World, mut facts: Vec<Fact>, offset: usize) {
        let frame = self.frame();
        let is_conditional = frame.may_not_run();
        for fact in &mut facts {
            fact.attribute(None, frame.by.as_ref());
            match fact {
                Fact::Sites(sites) => sites.retain(|site| !is_system(&site.table, env, frame)),
                Fact::Write(_, write) if is_conditional && write.manner != Manner::Generates => {
                    write.manner = Manner::Adds
                }
                _ => {}
            }
        }
        facts.retain(|fact| !(matches!(fact, Fact::Unread(..)) && frame.program.is_built));
        if let Some((gap, is_placed)) = &mut self.frame_mut().partial {
            *is_placed |= without_holes(&mut facts, gap);
        }
        if self.mode == Mode::History && is_conditional {
            self.guess(env, &mut facts, offset);
        } else if self.mode != Mode::History {
            self.spare_tables(env, &mut facts, is_conditional);
        }
        if self.mode == Mode::Leftover
            && let Some(gone) = dropped_table(&facts, env)
        {
            let at = self.frame().program.source.code().locator.position(offset);
            let message = format!("this would fail, since the history has dropped {gone}");
            facts = vec![Fact::Doubt(
                None,
                Gap::new(GapCode::Unresolved, at, message, "drop or correct the routine").into(),
            )];
        }
        if self.mode == Mode::Summary {
            keep_steps(&mut facts, env);
        }
        let own =
            self.routine.as_ref().and_then(|(_, parameters)| *parameters).map(TableRef::Known);
        for fact in &facts {
            match fact {
                Fact::Define(_) | Fact::Change(..) => self.must_pause = true,
                Fact::Write(table, write) => {
                    self.has_effects |=
                        write.all_flows().any(|flow| Some(&flow.table) == own.as_ref());
                    if env.tables.definition(table).is_some_and(Table::is_step) {
                        self.course().note_step();
                    }
                }
                _ => {}
            }
        }
        if !facts.is_empty() {
            self.facts.push(Fact::Next);
            self.facts.append(&mut facts);
        }
    }

    /// Code that may not run drops no tables, and a table that two paths both create is one table.
    fn spare_tables(&self, env: World, facts: &mut Vec<Fact>, is_conditional: bool) {
        let (frame, catalog) = (self.frame(), env.tables.catalog());
        let is_own = |table: &TableRef| {
            env.tables
                .definition(table)
                .is_none_or(|known| known.script == Some(frame.namespace.script))
                && !matches!(table, TableRef::Assumed(_))
        };
        facts.retain(|fact| match fact {
            Fact::Change(_, Change::Drop { .. }, _) => !is_conditional,
            Fact::Change(_, Change::AddColumn(..), _) => true,
            Fact::Change(table, ..) => self.mode == Mode::Script || is_own(table),
            _ => true,
        });
        let Some(index) = facts.iter().position(|fact| matches!(fact, Fact::Define(_))) else {
            return;
        };
        let Fact::Define(new) = &facts[index] else { return };
        let TableRef::Known(old) = catalog.find(&frame.namespace, &new.address.name).table else {
            return;
        };
        let is_redefinition = self.frames.iter().any(|frame| frame.course.has_made(old.0 as usize));
        if is_redefinition
            && catalog[old].script == new.script
            && let Some(at) = new.at.clone()
        {
            let missing = new.listed().filter(|column| catalog[old].find(&column.name).is_none());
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
    fn guess(&self, env: World, facts: &mut Vec<Fact>, offset: usize) {
        let is_assumed = self.frames.iter().all(|frame| frame.course.is_assumed());
        let has = |table: &TableRef, name| {
            env.tables.definition(table).is_some_and(|table| table.find(name).is_some())
        };
        let reshaped = facts.iter().find_map(|fact| match fact {
            Fact::Define(table) if !table.is_step() => Some(TableRef::New),
            Fact::Change(table, Change::AddColumn(column, _), _) if !has(table, &column.name) => {
                Some(table.clone())
            }
            Fact::Change(
                table,
                Change::DropColumn { name, .. }
                | Change::DropOwnColumn(name)
                | Change::RenameColumn(name, _),
                _,
            ) if has(table, name) => Some(table.clone()),
            Fact::Change(table, Change::Drop { .. } | Change::Rename(_), _) => Some(table.clone()),
            _ => None,
        });
        facts.retain(|fact| {
            is_assumed
                || matches!(
                    fact,
                    Fact::Write(TableRef::Known(_), _)
                        | Fact::Doubt(Some(TableRef::Known(_)) | None, _)
                )
        });
        for fact in facts.iter_mut() {
            fact.weaken(Class::Inferred);
        }
        let taken = if is_assumed { "to run" } else { "not to run" };
        let message = format!("only the database knows whether this runs, and it is taken {taken}");
        let at = self.frame().program.source.code().locator.position(offset);
        let gap = Gap::new(GapCode::Dynamic, at, message, "compare the table with the database");
        facts.extend(reshaped.map(|table| Fact::Doubt(Some(table), gap.into())));
    }

    /// Gives a value from SQL with placeholders its gap, and removes its flows from placeholder
    /// names.
    pub(super) fn mind_holes(&self, variable: &mut Variable) {
        if let Some((gap, _)) = &self.frame().partial {
            let value = Arc::make_mut(&mut variable.value);
            value
                .flows
                .retain(|flow| !is_hole(&flow.table) && !flow.from.as_ref().is_some_and(has_hole));
            value.doubts = vec![gap.clone().into()];
        }
    }
}

pub(super) fn is_system(table: &TableRef, env: World, frame: &Frame) -> bool {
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

fn dropped_table(facts: &[Fact], env: World) -> Option<TableName> {
    let mut tables = facts.iter().flat_map(|fact| match fact {
        Fact::Write(table, write) => {
            write.all_flows().map(|flow| &flow.table).chain([table]).collect()
        }
        Fact::Sites(sites) => sites.iter().map(|site| &site.table).collect(),
        _ => Vec::new(),
    });
    tables.find_map(|table| match table {
        TableRef::Assumed(address) if env.tables.catalog().has_dropped(address) => {
            Some(address.name.clone())
        }
        _ => None,
    })
}

fn has_hole(name: &Name) -> bool {
    name.text().contains(HOLE)
}

pub fn is_hole(table: &TableRef) -> bool {
    matches!(table, TableRef::Assumed(address) if address.name.parts().iter().any(has_hole))
}

/// Removes the facts about placeholder names, and replaces the statement's gaps with `gap`. Returns
/// whether `gap` was added.
pub fn without_holes(facts: &mut Vec<Fact>, gap: &Gap) -> bool {
    let is_nameless = facts.iter().any(|fact| matches!(fact, Fact::Define(table) if table.address.name.parts().iter().any(has_hole)));
    let is_lost = |table: &TableRef| is_hole(table) || (is_nameless && *table == TableRef::New);
    let mut written = Vec::new();
    let mut reads = Vec::new();
    facts.retain_mut(|fact| match fact {
        Fact::Define(_) => !is_nameless,
        Fact::Write(table, write) => {
            let is_known = |flow: &crate::catalog::Flow| {
                !is_hole(&flow.table) && !flow.from.iter().chain(&flow.to).any(has_hole)
            };
            write.flows.retain(is_known);
            for opening in &mut write.openings {
                opening.flows.retain(is_known);
            }
            write.logic.retain(|(column, _)| !column.as_ref().is_some_and(has_hole));
            reads.extend(write.all_flows().map(|flow| flow.table.clone()));
            if is_lost(table) {
                return false;
            }
            written.push(table.clone());
            true
        }
        Fact::Sites(sites) => {
            sites.retain(|site| !is_lost(&site.table) && !has_hole(&site.column));
            true
        }
        Fact::Doubt(table, pending_gap) => {
            written.extend(table.take().filter(|table| !is_lost(table)));
            reads.append(&mut pending_gap.reads);
            false
        }
        Fact::Change(table, change, _) => {
            if is_lost(table) {
                return false;
            }
            written.push(table.clone());
            matches!(change, Change::AddColumn(column, _) if !has_hole(&column.name))
        }
        Fact::Removes(table, _) | Fact::Intercepts(table, _) => !is_lost(table),
        _ => true,
    });
    written.dedup();
    reads.dedup();
    let pending_gap = Doubt { gap: gap.clone(), reads };
    let places: Vec<_> = if written.is_empty() && !pending_gap.reads.is_empty() {
        vec![None]
    } else {
        written.into_iter().map(Some).collect()
    };
    let is_placed = !places.is_empty();
    facts.extend(places.into_iter().map(|table| Fact::Doubt(table, pending_gap.clone())));
    is_placed
}

/// Keeps only what happens to temporary tables, which a result may pass through.
fn keep_steps(facts: &mut Vec<Fact>, env: World) {
    let defines_step =
        facts.iter().any(|fact| matches!(fact, Fact::Define(table) if table.is_step()));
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
