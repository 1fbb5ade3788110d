//! What a database would refuse although every name in it exists.

use rustc_hash::FxHashMap;

use super::relation::{Column, Relation, Scope, Slot, columns, open_columns};
use super::{Binder, ReadId, ResultUse};
use crate::catalog::{Name, Origin, PendingGap};
use crate::ledger::{Class, FaultKind, Gap, GapCode, Position};
use crate::sql::dialect::AliasVisibility;

pub fn duplicate_column_gap(name: &Name, at: Position, is_certain: bool) -> Gap {
    let message = format!("two columns are called `{name}`");
    let gap = Gap::new(GapCode::Ambiguous, at, message, "take one out, or give it another name");
    Gap { field: Some(name.text().clone()), ..gap }
        .with_cause("a dataset has two columns of one name")
        .with_fault(FaultKind::DuplicateColumn, Some(name.text().clone()), is_certain)
}

impl Binder<'_> {
    /// Whether these columns are surely there when the statement runs.
    fn are_certain<'c>(&self, mut all: impl Iterator<Item = &'c Column>) -> bool {
        // Each path through a procedure may give a temporary table other columns.
        let varies = |table| {
            self.cx.variables.in_program
                && self.cx.tables.definition(table).is_some_and(|t| t.origin == Origin::Temporary)
        };
        let is_written = |at: u32| self.cx.code.locator.class(at as usize) == Class::Verified;
        self.reads.iter().all(|read| read.class == Class::Verified && !varies(&read.table))
            && all.all(|column| !column.may_be_absent && column.at.is_none_or(is_written))
    }

    /// Gives the result's columns distinct names. A query that is only read may repeat one.
    pub(super) fn with_unique_names(&mut self, mut relation: Relation) -> Relation {
        if self.dialect.case_sensitive_columns {
            let listed = relation.slots.iter_mut().filter_map(|slot| match slot {
                Slot::Column(column) => Some(&mut std::rc::Rc::make_mut(column).name),
                Slot::Open(_) => None,
            });
            crate::catalog::keep_twins_apart(listed);
        }
        let is_refused = self.result == ResultUse::Stored && !self.dialect.allows_duplicate_columns;
        let mut taken = FxHashMap::<Name, (usize, std::rc::Rc<Column>)>::default();
        let mut slots = Vec::with_capacity(relation.slots.len());
        for slot in relation.slots {
            let Slot::Column(column) = &slot else {
                slots.push(slot);
                continue;
            };
            if let Some((_, first)) = taken.get(&column.name).filter(|_| is_refused)
                && self.dialect.unnamed.as_deref() != Some(column.name.text())
            {
                self.report_duplicate(first, column);
                if first.info.digest == column.info.digest {
                    continue;
                }
            }
            let mut name = column.name.clone();
            while let Some((count, _)) = taken.get_mut(&name) {
                *count += 1;
                name = Name::new(format!("{}_{count}", column.name));
            }
            taken.insert(name.clone(), (1, column.clone()));
            slots.push(if name == column.name { slot } else { column.renamed(name).into() });
        }
        relation.slots = slots;
        relation
    }

    fn report_duplicate(&mut self, first: &Column, second: &Column) {
        let at = self.cx.code.locator.position(second.at.unwrap_or(self.start) as usize);
        let is_certain = self.are_certain([first, second].into_iter());
        let gap = duplicate_column_gap(&second.name, at, is_certain);
        self.add_gap(gap, first.origin.into_iter().chain(second.origin));
    }

    /// Reports a column that an INSERT lists twice.
    pub fn check_insert_list(&mut self, listed: &[&sqlparser::ast::Ident]) {
        if self.dialect.allows_duplicate_columns {
            return;
        }
        let mut seen = rustc_hash::FxHashSet::default();
        for ident in listed {
            let name = self.name(ident);
            if !seen.insert(name.clone()) {
                let at = self.cx.code.locator.position(self.offset_of(ident) as usize);
                self.gaps.push(duplicate_column_gap(&name, at, true).into());
            }
        }
    }

    /// Marks the latest gap, which says that several of these listed columns have a bare name.
    pub fn mark_ambiguous(&mut self, candidates: &[Slot], name: &Name, scope: &Scope) {
        // Databases differ in whether an output column or a table of that name settles it.
        let may_be_settled = scope.item(std::slice::from_ref(name)).is_some()
            || scope.alias_visibility != AliasVisibility::Never
                && columns(scope.aliases).any(|column| column.name.eq_ignore_case(name));
        if may_be_settled || self.dialect.allows_ambiguous_columns || self.in_unknown_macro {
            return;
        }
        let is_certain = self.are_certain(columns(candidates).map(|column| &**column));
        if let Some(PendingGap { gap, reads }) = self.gaps.pop() {
            let gap =
                gap.with_fault(FaultKind::AmbiguousColumn, Some(name.text().clone()), is_certain);
            self.gaps.push(PendingGap { gap, reads });
        }
    }

    /// A gap for `given` columns where as many as `wanted` are needed, and the tables behind it.
    pub fn column_count_gap(
        &self,
        (wanted, given): (&[Slot], &[Slot]),
        at: u32,
        what: &str,
    ) -> (Gap, impl Iterator<Item = ReadId> + use<>) {
        let counts = [given, wanted].map(|slots| columns(slots).count());
        let noun = if counts[0] == 1 { "column" } else { "columns" };
        let message = format!("{what} has {} {noun} but needs {}", counts[0], counts[1]);
        let next = "correct the query, or bring the table's definition up to date";
        let mut gap = self.gap(GapCode::Unresolved, at, message, next);
        if counts[0] != counts[1]
            && open_columns(wanted).chain(open_columns(given)).next().is_none()
        {
            let all = columns(wanted).chain(columns(given)).map(|column| &**column);
            gap = gap.with_fault(FaultKind::ColumnCount, None, self.are_certain(all));
        }
        (gap, (0..self.reads.len() as u32).map(ReadId))
    }
}
