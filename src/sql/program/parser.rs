//! Parses procedural code into operations, one statement at a time. A statement that is not
//! understood does not affect the others.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::control::OpenConstruct;
use super::{AssignTarget, Assignment, Op, Program, RETURNED, statement_end};
use crate::catalog::Name;
use crate::ledger::{GapCode, Transform};
use crate::limits;
use crate::sql::dialect::with_lower;
use crate::sql::lex::{Kind, Lexeme};
use crate::sql::routine::Routine;
use crate::sql::snippet::Snippet;
use crate::sql::statement::{Cursor, Opaque};
use crate::sql::variables::variable_key;
use crate::sql::{Code, Problem, Script, Statement, StatementKind};

pub struct ProgramParser {
    pub source: Arc<dyn Script>,
    pub is_from_string: bool,
    /// Where the outermost statement starts.
    pub start: usize,
    pub ops: Vec<Op>,
    pub open: Vec<OpenConstruct>,
    /// Handlers to emit at the end of their block, each with that block's depth.
    pub handlers: Vec<(usize, Vec<Op>)>,
    /// The routines that the code defines.
    pub routines: Vec<Routine>,
    pub prologue_len: usize,
    pub has_goto: bool,
    /// Another script of the session may have set variables.
    pub shares_variables: bool,
    pub scope: Symbols,
    /// The number of enclosing routines and strings.
    pub depth: usize,
}

/// The names that the code has declared so far.
#[derive(Clone, Default)]
pub struct Symbols {
    pub variables: FxHashSet<String>,
    /// Variables that hold a row, or rows.
    pub records: FxHashSet<String>,
    /// The fields of each record type.
    pub types: FxHashMap<String, Vec<Name>>,
    /// Variables that are used as tables.
    pub tables: FxHashSet<String>,
    /// Each cursor's parameters and query.
    pub cursors: FxHashMap<String, (Vec<Name>, Snippet)>,
    /// The query that gives a function's OUT parameters as its result.
    pub outputs: Option<String>,
    /// The name of the enclosing package.
    pub package: Vec<Name>,
    /// The qualifiers of the enclosing routine or package.
    pub schema: Vec<Name>,
    /// Declarations that a nested routine sees.
    pub outer: Vec<Range<usize>>,
}

/// The lexemes of procedural code, which may be far longer than one statement.
pub fn lexemes(code: &Code, range: Range<usize>) -> Result<Vec<Lexeme>, Problem> {
    let lexemes: Vec<_> = code.lex(range.clone()).take(limits::PROGRAM_TOKENS + 1).collect();
    if lexemes.len() > limits::PROGRAM_TOKENS {
        let message = format!("the code has more than {} tokens", limits::PROGRAM_TOKENS);
        return Err(Problem::new(GapCode::Limit, range.start, message));
    }
    Ok(lexemes)
}

impl ProgramParser {
    pub fn new(source: Arc<dyn Script>) -> Self {
        Self {
            source,
            is_from_string: false,
            start: 0,
            prologue_len: 0,
            has_goto: false,
            shares_variables: false,
            ops: Vec::new(),
            open: Vec::new(),
            handlers: Vec::new(),
            routines: Vec::new(),
            scope: Symbols::default(),
            depth: 0,
        }
    }

    /// A parser for a routine or a string within this code.
    pub fn nested_parser(&self) -> Self {
        Self {
            is_from_string: self.is_from_string,
            depth: self.depth + 1,
            ..Self::new(self.source.clone())
        }
    }

    /// Parses all the text in the range.
    pub fn read(&mut self, range: Range<usize>) {
        let source = self.source.clone();
        let code = source.code();
        match lexemes(&code, range.clone()) {
            Ok(all) => {
                let mut cursor = Cursor::new(&code, &all);
                self.note_records(cursor);
                while !cursor.is_done() {
                    self.parse_next(&mut cursor);
                }
            }
            Err(problem) => self.emit_opaque(&code, range, problem),
        }
    }

    /// Closes whatever is open, and takes the operations so far.
    pub fn finish(&mut self) -> Program {
        while !self.open.is_empty() {
            self.close_construct();
        }
        let has_goto = std::mem::take(&mut self.has_goto);
        if has_goto {
            self.ops.insert(self.prologue_len.min(self.ops.len()), Op::Loop);
            self.ops.push(Op::End);
        } else {
            super::rollback::remove_undone(&mut self.ops, &self.source.code());
        }
        Program {
            prologue_len: self.prologue_len,
            has_goto,
            source: self.source.clone(),
            is_from_string: self.is_from_string,
            ops: std::mem::take(&mut self.ops),
        }
    }

    /// Finds record and table variables from how they are used.
    pub fn note_records(&mut self, cursor: Cursor) {
        let sql = cursor.code.sql;
        let is_filled = |run: &&[Lexeme]| {
            run[2].text(sql).starts_with('@')
                && (run[1].is(sql, "insert") || run[0].is(sql, "insert") && run[1].is(sql, "into"))
        };
        self.scope.tables.extend(
            cursor.rest.windows(3).filter(is_filled).map(|run| variable_key(run[2].text(sql))),
        );
        let is_member = |name: &Lexeme| {
            !cursor.code.dialect.words.collection_methods.has(name.text(cursor.code.sql))
        };
        let dotted = cursor.rest.windows(3).filter(|run| {
            (run[0].kind, run[1].kind) == (Kind::Word, Kind::Symbol(b'.')) && is_member(&run[2])
        });
        self.scope.records.extend(dotted.map(|run| variable_key(run[0].text(cursor.code.sql))));
    }

    pub fn emit_opaque(&mut self, code: &Code, range: Range<usize>, problem: Problem) {
        let body = StatementKind::Opaque(Box::new(Opaque::of(code, range.clone(), problem)));
        self.ops.push(Op::Statement(Statement::new(range, body)));
    }

    /// Parses one statement, or one part of a control statement. Always advances the cursor.
    pub fn parse_next(&mut self, cursor: &mut Cursor) {
        let start = *cursor;
        if cursor.eat_symbol(b';') {
            return;
        }
        self.close_finished(cursor.at("else"));
        if self.open.len() > limits::NESTING || self.depth > limits::CALL_DEPTH {
            let rest = cursor.take(usize::MAX);
            return self.emit_opaque(cursor.code, rest.range(), Problem::too_deep(rest.offset()));
        }
        if self.control_statement(cursor) {
            return;
        }
        *cursor = start;
        if !self.definition(cursor) {
            *cursor = start;
            let statement = self.take_statement(cursor);
            if self.simple_statement(statement).is_none() {
                self.emit_opaque(cursor.code, statement.range(), statement.unexpected());
            }
        }
        if cursor.rest.len() == start.rest.len() {
            cursor.advance();
        }
        self.mark_statement_done();
    }

    /// Takes the rest of a statement.
    pub fn take_statement<'a>(&self, cursor: &mut Cursor<'a>) -> Cursor<'a> {
        if cursor.code.dialect.scripting.bare_statements {
            return statement_end::take_statement(cursor, false);
        }
        let end = cursor.rest.iter().position(|lexeme| lexeme.kind == Kind::Symbol(b';'));
        cursor.take(end.unwrap_or(usize::MAX))
    }

    /// Parses a statement that contains no others. `None` if it is not understood.
    pub fn simple_statement(&mut self, mut whole: Cursor) -> Option<()> {
        // Templates may write statements of their own before it.
        let mut after = whole;
        after.until(|at| at.kind() != Some(Kind::Template));
        if after.at_any(&["select", "with", "assert"]) {
            whole = after;
        }
        let (dialect, rest) = (whole.code.dialect, whole.after());
        if self.assignment(whole).is_some() {
            return Some(());
        }
        self.lift_assignments(whole);
        match with_lower(whole.word(), str::to_owned).as_str() {
            "declare" | "let" => self.declarations(rest)?,
            "set" if self.set(rest).is_some() => {}
            "return" => self.return_(rest),
            "pipe" if rest.at("row") => self.assign(
                vec![AssignTarget::Result],
                Snippet::select(rest.after().range()),
                false,
            ),
            "open" => self.open_cursor(rest).unwrap_or_default(),
            "fetch" => self.fetch(rest).unwrap_or_default(),
            "goto" => self.has_goto = true,
            "get" if rest.contains_any(&["diagnostics"]) => self.diagnostics(rest),
            "perform" => self.perform(rest),
            "do" if self.do_block(rest).is_some() => {}
            "do" if dialect.session.inline_assignments => {}
            "call" => drop(self.call(rest, false)?),
            "exec" | "execute" => drop(self.execute(rest, false)?),
            "prepare" => self.prepare(rest).unwrap_or_default(),
            "drop" if let Some(dropped) = super::header::read_dropped_routines(rest) => {
                self.ops.push(Op::Statement(Statement::new(
                    whole.range(),
                    StatementKind::DropRoutine(dropped),
                )))
            }
            word if dialect.words.idle_in_programs.has(word) => {}
            _ if self.select_into(whole).is_some() => {}
            _ => self.plain_statement(whole),
        }
        Some(())
    }

    pub fn assign(&mut self, targets: Vec<AssignTarget>, query: Snippet, as_row: bool) {
        for target in targets.iter() {
            self.note_variable(target);
        }
        self.ops.push(Op::Assign(Assignment { targets, query, as_row, is_optional: false }));
    }

    /// Says whether the assignment just read may leave its targets as they were.
    pub fn set_optional(&mut self, is_optional: bool) {
        if let Some(Op::Assign(assignment)) = self.ops.last_mut() {
            assignment.is_optional = is_optional;
        }
    }

    /// A session's variables need no declaration.
    pub fn note_variable(&mut self, target: &AssignTarget) {
        if let AssignTarget::Variable(path) = target
            && path[0].text().starts_with(['@', '$'])
        {
            self.scope.variables.insert(variable_key(path[0].text()));
        }
    }

    /// Gives a query's columns to variables, or its row to one record.
    pub fn assign_columns(&mut self, targets: Vec<AssignTarget>, query: Snippet) {
        let as_row = matches!(&targets[..], [only] if self.is_record(only));
        self.assign(targets, query, as_row);
    }

    pub fn is_record(&self, target: &AssignTarget) -> bool {
        let AssignTarget::Variable(path) = target else { return false };
        path.len() == 1 && self.scope.records.contains(&variable_key(path[0].text()))
    }

    /// The rows that the latest call has returned.
    pub fn returned_rows(offset: usize) -> Snippet {
        Snippet::at(offset).words(format!("select {RETURNED}.*"))
    }

    fn plain_statement(&mut self, whole: Cursor) {
        let mut head = whole;
        let before = head.until(|at| at.at_any(&["exec", "execute", "values", "select"]));
        let is_insert = whole.at("insert");
        let mut record = head.after();
        let written = Snippet::from(before.range());
        let body = if is_insert
            && head.eat_any(&["exec", "execute"])
            && self.execute(head, true).is_some()
        {
            StatementKind::Write(vec![written.then(&Self::returned_rows(whole.offset()))])
        } else if is_insert
            && head.at("values")
            && !record.at("row")
            && let Some(name) = record.name()
            && self.is_variable(name.text())
        {
            StatementKind::Write(vec![written.words(format!("select {name}.*"))])
        } else {
            let mut statement = Statement::read(whole.code, whole.range());
            self.reclassify_literal_rows(whole.code, &mut statement);
            let is_unknown = matches!(&statement.kind, StatementKind::Opaque(opaque) if opaque.problem.offset == whole.offset());
            // PL/SQL and similar languages call a procedure by its name alone.
            let scripting = &whole.code.dialect.scripting;
            if is_unknown
                && (scripting.declare_sections && !self.open.is_empty()
                    || scripting.bare_statements && whole.word().starts_with("sp_"))
                && self.call(whole, false).is_some()
            {
                return;
            }
            return self.ops.push(Op::Statement(Statement { range: whole.range(), ..statement }));
        };
        self.ops.push(Op::Statement(Statement::new(whole.range(), body)));
    }

    pub fn is_variable(&self, name: &str) -> bool {
        name.starts_with(['@', ':']) && !name.starts_with("@@")
            || self.scope.variables.contains(&variable_key(name))
    }

    /// Treats `INSERT … VALUES` as a full write if its rows use a variable or call a function.
    pub fn reclassify_literal_rows(&self, code: &Code, statement: &mut Statement) {
        if !matches!(statement.kind, StatementKind::LiteralRows(..))
            || (self.scope.variables.is_empty() && self.depth == 0 && !self.shares_variables)
        {
            return;
        }
        let mut values = code
            .lex(statement.range.clone())
            .skip_while(|lexeme| !lexeme.is_any(code.sql, &["values", "value"]))
            .skip(1);
        let is_named = |lexeme: Lexeme| match lexeme.kind {
            Kind::Word if self.depth > 0 => {
                !lexeme.is_any(code.sql, &["null", "default", "true", "false"])
            }
            Kind::Word | Kind::Quoted => self.is_variable(lexeme.text(code.sql)),
            Kind::Template | Kind::Symbol(b'?') => self.is_from_string,
            _ => false,
        };
        if values.any(is_named) {
            statement.kind = StatementKind::Write(vec![statement.range.clone().into()]);
        }
    }

    /// `select … into a, b from …`, `update … returning … into a`, and `select @a = …`.
    fn select_into(&mut self, whole: Cursor) -> Option<()> {
        if whole.code.dialect.scripting.bare_statements {
            return self.select_assignments(whole);
        }
        if !whole.at_any(&["select", "with", "insert", "update", "delete", "merge"]) {
            return None;
        }
        let mut cursor = whole;
        let mut is_table = false;
        let before = cursor.until(|at| {
            let stops = at.at_any(&["into", "bulk collect"]) && !is_table;
            is_table = at.at_any(&["insert", "merge", "ignore", "replace", "overwrite", "errors"])
                || (is_table && at.at_any(&["low_priority", "delayed", "high_priority"]));
            stops || at.at_any(&["insert all", "insert first", "insert when"])
        });
        cursor.eat("bulk collect");
        if !cursor.eat("into") {
            return None;
        }
        if cursor.at_any(&["temp", "temporary", "table", "outfile", "dumpfile"])
            || cursor.word().starts_with('#')
        {
            return None;
        }
        if before.at("insert") && !before.contains_any(&["returning", "return"]) {
            return None;
        }
        let targets = self.targets(&mut cursor)?;
        self.assign_columns(targets, Snippet::from(before.range()).source(cursor.range()));
        self.set_optional(
            whole.code.dialect.session.no_row_keeps_variables && may_find_no_row(whole),
        );
        Some(())
    }

    fn select_assignments(&mut self, whole: Cursor) -> Option<()> {
        let mut cursor = whole;
        if !whole.at_any(&["select", "with"]) {
            return None;
        }
        cursor.until(|at| at.at_any(&["select", "insert", "update", "delete", "merge"]));
        if !cursor.eat("select") {
            return None;
        }
        cursor.eat("distinct");
        if cursor.eat("top") {
            cursor.skip();
        }
        let mut query = Snippet::from(whole.offset()..cursor.offset());
        let mut targets = Vec::new();
        for mut item in cursor.until(|at| at.at_any(&["from", "where", "option"])).items() {
            let variable = item.take(1);
            if !variable.word().starts_with('@') {
                return None;
            }
            let value = super::declare::assigned_value(variable, item)?;
            query = query.words(if targets.is_empty() { "" } else { "," }).then(&value);
            targets.push(AssignTarget::Variable(vec![Name::new(variable.word())]));
        }
        if targets.is_empty() {
            return None;
        }
        self.assign(targets, query.source(cursor.range()), false);
        self.set_optional(
            whole.code.dialect.session.no_row_keeps_variables && may_find_no_row(whole),
        );
        Some(())
    }
}

/// False for a query with neither table nor condition, and for an aggregate of all its rows.
pub fn may_find_no_row(mut query: Cursor) -> bool {
    query.until(|at| at.at("select"));
    let list = query.until(|at| at.at_any(&["from", "where"]));
    if query.is_done() || (query.at("from dual") && query.rest.len() == 2) {
        return false;
    }
    query.until(|at| at.at_any(&["group by", "having", "offset", "except", "intersect"]));
    !query.is_done() || !has_aggregate(list)
}

/// Whether a select list aggregates, outside its subqueries and windows.
fn has_aggregate(mut list: Cursor) -> bool {
    let dialect = list.code.dialect;
    while !list.is_done() {
        if list.at_symbol(b'(')
            && list.after().at_any(&["select", "with"])
            && list.group().is_some()
        {
            continue;
        }
        let function = with_lower(list.word(), |name| dialect.function(name));
        list.advance();
        if function.is_some_and(|known| known.transform == Transform::Aggregate)
            && list.group().is_some()
            && !list.at("over")
        {
            return true;
        }
    }
    false
}
