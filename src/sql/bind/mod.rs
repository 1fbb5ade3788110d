//! Binds the names of a query as a database would, and works out what flows where.
//!
//! Clauses are bound in the order in which SQL evaluates them. Each column becomes one node of a
//! [`graph`], shared by all that use it, and [`export`] follows that graph from the results.

mod account;
mod aliases;
mod assign;
mod call;
mod columns;
mod digest;
mod export;
mod expr;
mod faults;
mod forms;
mod from;
mod generators;
mod graph;
mod inline;
mod join;
mod match_recognize;
mod modifiers;
mod naming;
mod nested;
mod operation;
mod outline;
mod pipe;
mod pivot;
mod placeholder;
mod query;
mod relation;
mod remote;
mod resolve;
mod returning;
mod rows;
mod select;
mod set;
mod star;
mod table_function;
mod tables;
mod update;
mod value_info;
mod variables;
mod visit;
mod walk;
mod write;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use sqlparser::ast::{self, Ident, ObjectName};

pub use assign::{TargetLayout, assigned_values};
pub use call::{argument_expr, arguments, function_name};
pub use export::Output;
pub use faults::duplicate_column_gap;
use graph::{Derivation, Graph, GraphNode, Input, NodeId};
use relation::{Relation, Scope};

use super::excerpt::Literals;
use super::parse::Parsed;
use super::{Context, Dialect, Problem, tokens};
use crate::catalog::{
    self, Fact, Name, PendingGap, Table, TableName, TableRef, UnlistedReason, WriteMode,
};
use crate::ledger::{Class, Gap, GapCode};
use crate::limits;

/// A bound query: its result, and the facts about the other tables that it touches.
pub struct Bound {
    pub output: Output,
    pub facts: Vec<Fact>,
}

/// The dataset that a query defines.
#[derive(Default)]
pub struct QueryTarget<'a> {
    /// Explicit names and positions for the first columns.
    pub names: &'a [catalog::Column],
    /// The dataset's name, if the query may read it recursively.
    pub recursive: Option<&'a Name>,
    pub result: ResultUse,
}

/// What becomes of a query's rows.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ResultUse {
    #[default]
    Read,
    /// They are a table or a view, whose columns must have distinct names.
    Stored,
}

pub fn query(
    cx: Context,
    query: &Parsed<Box<ast::Query>>,
    target: QueryTarget,
    start: usize,
) -> Result<Bound, Problem> {
    let names: Vec<_> = target.names.iter().map(|column| column.name.clone()).collect();
    bind(cx, query, start, &|binder| {
        binder.result = target.result;
        let relation = binder.with_trigger_scope(|binder, outer| match target.recursive {
            Some(name) => binder.bind_recursive(name, &names, query, outer),
            None => binder.bind_query(query, outer),
        });
        if !binder.dialect.declared_columns_match_by_name
            || !target.names.iter().any(|column| column.data_type.is_some())
        {
            return Some(binder.rename_columns(relation, &names, binder.start));
        }
        let is_given =
            |name: &Name| relation::columns(&relation.slots).any(|own| own.name == *name);
        let unset = names.iter().filter(|name| !is_given(name)).map(|name| {
            relation::Column::new(name.clone(), NodeId::CONSTANT, Default::default()).into()
        });
        Some(Relation { slots: unset.chain(relation.slots.iter().cloned()).collect(), ..relation })
    })
}

/// Binds an INSERT, UPDATE, DELETE or MERGE.
pub fn write(
    cx: Context,
    statement: &Parsed<Box<ast::Statement>>,
    start: usize,
) -> Result<Vec<Fact>, Problem> {
    let bound = bind(cx, statement, start, &|binder| {
        binder.with_trigger_scope(|binder, outer| binder.bind_statement(statement, outer));
        None
    });
    Ok(bound?.facts)
}

/// Like `write`, but also returns the rows of the statement's RETURNING or OUTPUT clause.
pub fn returning(
    cx: Context,
    statement: &Parsed<Box<ast::Statement>>,
    start: usize,
) -> Result<Bound, Problem> {
    bind(cx, statement, start, &|binder| Some(binder.bind_statement(statement, None)))
}

/// Binds a column that is computed from other columns of the same table.
pub fn computed_column(
    cx: Context,
    (table, definition): (TableRef, &Table),
    (column, mode): (&Name, WriteMode),
    expr: &Parsed<ast::Expr>,
    start: usize,
) -> Result<Vec<Fact>, Problem> {
    let bound = bind(cx, expr, start, &|binder| {
        binder.bind_generated_column(table.clone(), definition, column, expr, mode);
        None
    });
    Ok(bound?.facts)
}

fn bind<'a>(
    cx: Context<'a>,
    parsed: &Parsed<impl ast::Visit>,
    start: usize,
    run: &dyn Fn(&mut Binder<'a>) -> Option<Relation>,
) -> Result<Bound, Problem> {
    let mut binder = Binder::new(cx, start);
    let mut result = run(&mut binder);
    if binder.has_wrong_guess() {
        binder = Binder { guessed_tables: None, ..Binder::new(cx, start) };
        result = run(&mut binder);
    }
    binder.account_for_names(parsed);
    binder.finish(result)
}

/// An index into [`Binder::reads`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ReadId(u32);

/// A table that the statement reads or writes.
struct TableRead {
    table: TableRef,
    name: TableName,
    /// The confidence that the name refers to this table.
    class: Class,
    unlisted: Option<Arc<UnlistedReason>>,
}

struct Binder<'a> {
    cx: Context<'a>,
    dialect: &'a Dialect,
    /// Where the statement starts.
    start: u32,
    graph: Graph<'a>,
    reads: Vec<TableRead>,
    writes: Vec<write::PendingWrite>,
    gaps: Vec<PendingGap>,
    sites: Vec<(ReadId, Name, u32)>,
    uses: Vec<catalog::TableUse>,
    /// The offsets of the names that have been taken as something.
    taken: RefCell<Vec<u32>>,
    /// The tables that were found by leaving out the schema of these names. `None` if that is not to be tried.
    guessed_tables: Option<Vec<(TableRef, TableName)>>,
    /// The aliases that parts of the current select's expressions have been given.
    inner_aliases: Vec<Rc<relation::Column>>,
    result: ResultUse,
    /// The CTEs in scope, innermost last.
    ctes: Vec<(Name, Rc<Relation>)>,
    /// Columns that a table of unknown shape must have, since the statement has used them.
    proven_columns: FxHashSet<(relation::OpenColumnsId, Name)>,
    /// The variables that the statement has read, cached as columns.
    variable_columns: FxHashMap<String, Rc<relation::Column>>,
    /// Row dependencies of the whole statement, such as those of the variables that it reads.
    row_dependencies: Vec<NodeId>,
    /// The FROM of the last select that was bound, for the clauses after it that may name its items.
    last_input: relation::FromClause,
    /// The arrays that calls in the current select list turn into rows.
    row_makers: Vec<NodeId>,
    /// The column that `COLUMNS(…)` currently stands for, during expansion.
    expanding_column: Option<Rc<relation::Column>>,
    /// The table being written. A name that matches it only partly is taken to be another table.
    target: Option<TableRef>,
    /// The statement sets some members of a struct column and keeps the others.
    is_partial_struct_update: bool,
    literals: Literals,
    /// Set while binding the arguments of a missing macro, which need not be columns.
    in_unknown_macro: bool,
    /// Set if a DELETE has a limit, or a condition that names no column of its tables.
    is_guarded_delete: bool,
    recorder: Option<outline::Recorder>,
    /// For the digest of each select's rows, that of the first table under them.
    driving_tables: FxHashMap<u64, digest::Digest>,
    /// How many window functions have been bound, and a digest of the rows that they see.
    windows: (usize, digest::Digest),
    depth: usize,
    work: usize,
    /// Set once a limit is passed. Binding then unwinds, and the statement is a gap.
    failure: Option<Problem>,
}

impl<'a> Binder<'a> {
    fn new(cx: Context<'a>, start: usize) -> Self {
        Self {
            cx,
            dialect: cx.code.dialect,
            start: start as u32,
            graph: Graph::default(),
            reads: Vec::new(),
            writes: Vec::new(),
            gaps: Vec::new(),
            sites: Vec::new(),
            uses: Vec::new(),
            taken: RefCell::default(),
            guessed_tables: Some(Vec::new()),
            inner_aliases: Vec::new(),
            result: ResultUse::Read,
            ctes: Vec::new(),
            proven_columns: FxHashSet::default(),
            variable_columns: FxHashMap::default(),
            row_dependencies: Vec::new(),
            last_input: Default::default(),
            row_makers: Vec::new(),
            expanding_column: None,
            target: None,
            is_partial_struct_update: false,
            literals: Literals::Shown,
            in_unknown_macro: false,
            is_guarded_delete: false,
            recorder: cx.tables.catalog().keeps_outlines.then(outline::Recorder::default),
            driving_tables: FxHashMap::default(),
            windows: Default::default(),
            depth: 0,
            work: 0,
            failure: None,
        }
    }

    /// Runs `bind` one level down, or gives `instead` once a limit is passed.
    fn with_depth_limit<T>(
        &mut self,
        instead: impl FnOnce(&mut Self) -> T,
        bind: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if self.depth > limits::NESTING * 4 {
            self.failure.get_or_insert(Problem::too_deep(self.start as usize));
        }
        if self.failure.is_some() {
            return instead(self);
        }
        self.depth += 1;
        let bound = bind(self);
        self.depth -= 1;
        bound
    }

    /// Adds to the work done. Returns false once any limit has been exceeded.
    fn charge_work(&mut self, work: usize) -> bool {
        self.work += work;
        if self.work > limits::STATEMENT_WORK {
            self.fail_on_limit("the statement is too large to follow".into());
        }
        self.failure.is_none()
    }

    fn fail_on_limit(&mut self, message: String) {
        self.failure.get_or_insert(Problem::new(GapCode::Limit, self.start as usize, message));
    }

    fn name(&self, ident: &Ident) -> Name {
        self.take(ident);
        self.dialect.identifier(&ident.value, ident.quote_style.is_some())
    }

    fn offset_of(&self, ident: &Ident) -> u32 {
        tokens::offset(ident.span).unwrap_or(self.start)
    }

    /// `None` if a part is computed, as in `identifier('t')`.
    fn table_name(&self, name: &ObjectName) -> Option<(TableName, u32)> {
        let mut parts = Vec::with_capacity(name.0.len());
        for part in &name.0 {
            match part.as_ident()? {
                skipped if skipped.value.is_empty() => parts.extend(self.dialect.default_schema()),
                ident => self.dialect.push_path(&mut parts, self.name(ident)),
            }
        }
        Some((TableName::new(parts)?, self.name_offset(name)))
    }

    fn name_offset(&self, name: &ObjectName) -> u32 {
        name.0
            .last()
            .and_then(|part| part.as_ident())
            .map_or(self.start, |ident| self.offset_of(ident))
    }

    fn gap(
        &self,
        code: GapCode,
        at: u32,
        message: String,
        next: impl Into<crate::ledger::Text>,
    ) -> Gap {
        Gap::new(code, self.cx.code.locator.position(at as usize), message, next)
    }

    /// Records a gap and returns its node. The gap affects every result that depends on the node.
    fn add_gap(&mut self, gap: Gap, reads: impl IntoIterator<Item = ReadId>) -> NodeId {
        let reads = reads.into_iter().map(|read| self.read(read).table.clone()).collect();
        self.gaps.push(PendingGap { gap, reads });
        self.graph.add(GraphNode::Gap(self.gaps.len() - 1))
    }

    fn unsupported(&mut self, at: u32, what: &str) -> NodeId {
        let gap = Problem::unsupported(at as usize, what).gap(&self.cx.code);
        self.add_gap(gap, (0..self.reads.len() as u32).map(ReadId))
    }

    fn read(&self, id: ReadId) -> &TableRead {
        &self.reads[id.0 as usize]
    }

    /// Binds an expression as one step of evidence.
    fn bind_step(
        &mut self,
        expr: &'a ast::Expr,
        scope: &Scope<'_, 'a>,
        derivation: Derivation,
    ) -> (NodeId, value_info::ValueInfo) {
        let mut inputs = Vec::new();
        let info = self.bind_expr(expr, scope, derivation, &mut inputs);
        (self.graph.add_expr_step(expr, self.literals, inputs), info)
    }

    fn merge(&mut self, nodes: impl IntoIterator<Item = NodeId>, derivation: Derivation) -> NodeId {
        self.graph.merge(nodes.into_iter().map(|node| Input::new(node, derivation)).collect())
    }
}
