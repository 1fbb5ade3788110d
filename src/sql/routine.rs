//! The functions, procedures and triggers that a repository defines, and which one a call means.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Dialect;
use super::program::Program;
use crate::catalog::{
    Lookup, Name, Namespace, RoutineSummary, TableId, TableName, TableRef, Type, ValueLineage,
};
use crate::ledger::Position;

pub struct Routine {
    pub name: TableName,
    /// The qualifiers of the schema in which its bare names may be looked for.
    pub schema: Vec<Name>,
    pub kind: RoutineKind,
    pub at: Position,
    /// The routine can only be called from its own file.
    pub is_temporary: bool,
    pub parameters: Vec<Parameter>,
    pub return_spec: ReturnSpec,
    /// `None` unless it is written in SQL.
    pub body: Option<Arc<Program>>,
    /// The package, block or session variables that the routine uses.
    pub outer_variables: Vec<Name>,
    /// The tables named in the routine's text.
    pub tables: Vec<TableName>,
}

#[derive(PartialEq)]
pub enum RoutineKind {
    Function,
    Aggregate,
    /// Tasks and events too.
    Procedure,
    /// Its NEW and OLD are those of whichever trigger calls it.
    TriggerFunction,
    Trigger(Trigger),
    /// Its body creates a table of the type, for each variable that is declared with it.
    TableType,
}

#[derive(PartialEq)]
pub struct Trigger {
    pub table: TableName,
    /// In capitals, as `TG_OP` gives them.
    pub events: Vec<String>,
    pub is_before: bool,
    /// The trigger runs instead of the statement that fires it.
    pub is_instead: bool,
    pub rows: Vec<Name>,
    pub tables: Vec<Name>,
}

impl Trigger {
    pub fn fires_on_delete(&self) -> bool {
        self.events.iter().any(|event| event == "DELETE")
    }

    pub fn replaces_writes(&self) -> bool {
        self.is_instead && self.events.iter().any(|event| event == "INSERT" || event == "UPDATE")
    }
}

pub struct Parameter {
    pub name: Name,
    pub data_type: Option<Type>,
    pub table_type: Option<TableName>,
    pub is_in: bool,
    pub is_out: bool,
    /// The parameter takes all remaining arguments.
    pub is_variadic: bool,
}

/// A routine's declared return type.
#[derive(Default)]
pub struct ReturnSpec {
    pub is_table: bool,
    pub columns: Vec<Name>,
    /// A type, which may be a table's.
    pub like: Option<TableName>,
    pub data_type: Option<Type>,
}

/// What a DROP names.
pub struct DroppedRoutine {
    pub name: TableName,
    pub is_trigger: bool,
    pub cascade: bool,
    /// A trigger's table.
    pub table: Option<TableName>,
    /// How many parameters are listed.
    pub count: Option<usize>,
}

impl Routine {
    /// The parameter that an argument is for, by its label or else by its position.
    pub fn parameter(&self, index: usize, label: Option<&str>) -> Option<&Parameter> {
        match label {
            Some(label) => {
                self.parameters.iter().find(|own| own.name.text().eq_ignore_ascii_case(label))
            }
            None => {
                self.positional().nth(index).or(self.parameters.iter().find(|own| own.is_variadic))
            }
        }
    }

    fn positional(&self) -> impl Iterator<Item = &Parameter> {
        // A function's OUT parameters are its result.
        let is_procedure = self.kind == RoutineKind::Procedure;
        self.parameters.iter().filter(move |own| own.is_in || is_procedure)
    }

    /// The `n` of the `$n` that stands for a parameter.
    pub fn parameter_number(&self, name: &Name) -> Option<usize> {
        self.positional().position(|own| own.name == *name).map(|index| index + 1)
    }

    pub fn data_type(&self, returned: &ValueLineage) -> Option<Type> {
        let mut stated = [&self.return_spec.data_type, &returned.data_type].into_iter().flatten();
        stated.clone().find(|known| known.members.is_some()).or(stated.next()).cloned()
    }

    pub fn is_type(&self) -> bool {
        self.kind == RoutineKind::TableType
    }

    pub fn trigger(&self) -> Option<&Trigger> {
        if let RoutineKind::Trigger(trigger) = &self.kind { Some(trigger) } else { None }
    }

    /// The function that a trigger calls.
    pub fn trigger_function(&self) -> Option<&TableName> {
        self.trigger().and(self.body.as_ref())?.calls().next()
    }

    pub fn is_dropped_by(&self, dropped: &DroppedRoutine) -> bool {
        // A function is dropped only with the triggers that call it.
        if self.trigger().is_some() && !dropped.is_trigger {
            return dropped.cascade
                && self.trigger_function().is_some_and(|own| suffixes_match(own, &dropped.name));
        }
        suffixes_match(&self.name, &dropped.name)
            && self.trigger().is_some() == dropped.is_trigger
            && dropped.count.is_none_or(|count| {
                [self.positional().count(), self.parameters.len()].contains(&count)
            })
            && self
                .trigger()
                .zip(dropped.table.as_ref())
                .is_none_or(|(own, table)| suffixes_match(&own.table, table))
    }

    pub fn is_replaced_by(&self, later: &Self) -> bool {
        fn types(routine: &Routine) -> impl Iterator<Item = Option<&str>> {
            routine.positional().map(|own| own.data_type.as_ref()?.name.as_deref())
        }
        suffixes_match(&self.name, &later.name)
            && self.is_type() == later.is_type()
            && types(self).eq(types(later))
            && match (self.trigger(), later.trigger()) {
                (Some(own), Some(other)) => suffixes_match(&own.table, &other.table),
                (own, other) => own.is_none() && other.is_none(),
            }
    }
}

/// Whether two qualified names match, comparing from the last part as far as the shorter one goes.
fn suffixes_match(a: &TableName, b: &TableName) -> bool {
    a.parts().iter().rev().zip(b.parts().iter().rev()).all(|(a, b)| a.eq_ignore_case(b))
}

/// A routine, in the session that defines it.
pub struct RoutineDef {
    pub routine: Arc<Routine>,
    /// Its name, with the schema of the defining session filled in.
    path: TableName,
    /// Has a script id of its own, which scopes the routine's temporary tables.
    pub namespace: Arc<Namespace>,
    /// A later statement drops or redefines the routine.
    pub is_replaced: bool,
    /// A trigger's table, if a migration history has resolved it.
    pub table: OnceLock<Option<TableId>>,
}

impl RoutineDef {
    /// `namespace` is that of the defining session.
    pub fn new(
        routine: Arc<Routine>,
        namespace: Namespace,
        dialect: &Dialect,
        is_replaced: bool,
    ) -> Self {
        let path = namespace.address(&routine.name).path;
        let inside = dialect.session.routine_schema.namespace(&namespace, &routine.schema);
        let namespace = Arc::new(inside.unwrap_or(namespace));
        Self { routine, path, namespace, is_replaced, table: OnceLock::new() }
    }

    /// Higher the earlier the routine comes among the paths that a name may stand for.
    fn nearness(&self, paths: &[TableName]) -> Option<Reverse<usize>> {
        paths.iter().position(|path| *path == self.path).map(Reverse)
    }

    /// The name of the catalog table that holds the routine's parameters.
    pub fn key(&self) -> TableName {
        Name::new(format!("routine {}", self.namespace.script.0)).into()
    }
}

/// A routine that a call may resolve to, with its summary if there is one yet.
pub struct Callee<'a> {
    pub definition: &'a Arc<RoutineDef>,
    pub parameters: TableRef,
    pub returns: Option<&'a RoutineSummary>,
    /// A built-in function has the same name, and the argument types decide between the two.
    pub conflicts_with_built_in: bool,
}

#[derive(Default)]
pub struct Routines {
    /// By the last part of their names, in the order of their definitions.
    by_name: FxHashMap<u32, Vec<Arc<RoutineDef>>>,
    /// The triggers that run in place of writes.
    replacing: Vec<Arc<RoutineDef>>,
    /// The temporary tables that any routine or script creates.
    temporary: FxHashSet<Name>,
    /// The routines that some code calls, by the last part of their names.
    called: FxHashSet<u32>,
    /// The routines that share temporary tables with their callers, by the last part of their
    /// names.
    sharing: FxHashSet<u32>,
}

impl Routines {
    pub fn replacing_triggers(&self) -> impl Iterator<Item = &Trigger> {
        self.replacing.iter().filter_map(|known| known.routine.trigger())
    }

    /// `scripts` is the procedural code outside routines, and `temporary` the tables made there.
    pub fn new<'p>(
        all: &'p [Arc<RoutineDef>],
        scripts: impl Iterator<Item = &'p Program>,
        temporary: FxHashSet<Name>,
    ) -> Self {
        let replaces = |known: &&Arc<RoutineDef>| {
            known.routine.trigger().is_some_and(Trigger::replaces_writes)
        };
        let replacing = all.iter().filter(replaces).cloned().collect();
        let mut routines = Self { temporary, replacing, ..Self::default() };
        let bodies = || {
            all.iter().filter_map(|known| Some((&*known.routine, &**known.routine.body.as_ref()?)))
        };
        for known in all.iter().filter(|known| known.routine.trigger().is_none()) {
            routines
                .by_name
                .entry(known.routine.name.last().folded_hash())
                .or_default()
                .push(known.clone());
        }
        for program in bodies().map(|(_, body)| body).chain(scripts) {
            routines.temporary.extend(program.temporary_tables().cloned());
            routines.called.extend(program.calls().map(|name| name.last().folded_hash()));
        }
        let shares = |(routine, body): &(&Routine, &Program)| {
            // A table with a prefix ends with the procedure that made it. Others outlive it.
            let leaves = body.source.code().dialect.temporary_prefix.is_none()
                && body.temporary_tables().next().is_some();
            leaves || routines.borrowed_tables(routine).next().is_some()
        };
        let mut more: Vec<_> = bodies().filter(shares).collect();
        while !more.is_empty() {
            routines
                .sharing
                .extend(more.iter().map(|(routine, _)| routine.name.last().folded_hash()));
            let is_sharing =
                |name: &TableName| routines.sharing.contains(&name.last().folded_hash());
            more = bodies()
                .filter(|(routine, body)| {
                    !is_sharing(&routine.name) && body.calls().any(is_sharing)
                })
                .collect();
        }
        routines
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// The temporary tables that the routine uses but does not create.
    pub fn borrowed_tables<'r>(
        &'r self,
        routine: &'r Routine,
    ) -> impl Iterator<Item = &'r TableName> {
        routine.tables.iter().filter(|table| {
            let is_own =
                |body: &Arc<Program>| body.temporary_tables().any(|own| own == table.last());
            table.qualifiers().is_empty()
                && self.temporary.contains(table.last())
                && !table.last().text().starts_with('@')
                && !routine.body.as_ref().is_some_and(is_own)
        })
    }

    pub fn shares_tables(&self, routine: &Routine) -> bool {
        self.sharing.contains(&routine.name.last().folded_hash())
    }

    pub fn is_called(&self, routine: &Routine) -> bool {
        self.called.contains(&routine.name.last().folded_hash())
    }

    pub fn table_type(&self, namespace: &Namespace, name: &TableName) -> Option<&Routine> {
        let named = self.by_name.get(&name.last().folded_hash())?.iter().filter(|known| {
            known.routine.is_type()
                && known.namespace.system == namespace.system
                && suffixes_match(&known.path, name)
        });
        let paths = namespace.candidate_paths(name);
        let best = named
            .max_by_key(|known| (known.nearness(&paths), known.namespace.file == namespace.file));
        Some(&best?.routine)
    }

    /// The routines that fit a call best. Several are overloads, or copies in several files.
    pub fn callees<'a>(
        &'a self,
        tables: &'a dyn Lookup,
        namespace: &Namespace,
        name: &TableName,
        count: usize,
    ) -> Vec<Callee<'a>> {
        let rank = |known: &RoutineDef| {
            let routine = &known.routine;
            let is_near = known.namespace.file == namespace.file;
            let takes = routine.positional().count();
            let fits = known.namespace.system == namespace.system
                && !routine.is_type()
                && suffixes_match(&routine.name, name)
                && (is_near || !routine.is_temporary)
                && (count <= takes
                    || routine.kind == RoutineKind::Aggregate
                    || routine.parameters.iter().any(|own| own.is_variadic));
            let is_spelled_out = routine.name.parts().len() == name.parts().len();
            let nearness = || known.nearness(&namespace.candidate_paths(name));
            fits.then(|| (routine.is_temporary, nearness(), is_spelled_out, count == takes))
        };
        let named = self.by_name.get(&name.last().folded_hash()).into_iter().flatten();
        let callee = |known: &'a Arc<RoutineDef>| {
            let rank = rank(known)?;
            let parameters = tables.find(namespace, &known.key()).table;
            let TableRef::Known(id) = parameters else { return None };
            Some((
                rank,
                Callee {
                    definition: known,
                    parameters,
                    conflicts_with_built_in: false,
                    returns: tables.catalog()[id].returns.as_deref(),
                },
            ))
        };
        let mut fitting: Vec<_> = named.filter_map(callee).collect();
        let best = fitting.iter().map(|(rank, _)| *rank).max();
        fitting.retain(|(rank, _)| Some(*rank) == best);
        let mut callees: Vec<_> = fitting.into_iter().map(|(_, callee)| callee).collect();
        // In a history, the definition in force may be one that is replaced later.
        if callees.iter().any(|callee| !callee.definition.is_replaced) {
            callees.retain(|callee| !callee.definition.is_replaced);
        } else {
            callees.drain(..callees.len().saturating_sub(1));
        }
        if callees.iter().any(|callee| callee.definition.namespace.file == namespace.file) {
            callees.retain(|callee| callee.definition.namespace.file == namespace.file);
        }
        callees
    }
}
