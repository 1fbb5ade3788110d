//! Parses the definition of a function, a procedure or a package: its header and its body.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::control::OpenConstruct;
use super::parser::{self, ProgramParser, Symbols};
use super::{AssignTarget, Op};
use crate::catalog::{Name, TableName};
use crate::ledger::GapCode;
use crate::sql::lex::Kind;
use crate::sql::routine::{DroppedRoutine, Parameter, ReturnSpec, Routine, RoutineKind};
use crate::sql::snippet::Snippet;
use crate::sql::statement::{
    Cursor, Opaque, SessionChange, modifiers, read_type, search_path, table_variable,
};
use crate::sql::variables::variable_key;
use crate::sql::{Problem, Statement, StatementKind};

/// Words that start a body with no AS before it.
const BODY_KEYWORDS: &[&str] = &[
    "begin", "return", "declare", "select", "insert", "update", "delete", "replace", "call", "if",
    "with", "set", "truncate",
];
/// Words that start a body which is more than one expression.
const STATEMENT_KEYWORDS: &[&str] = &[
    "begin", "declare", "return", "select", "with", "from", "values", "table", "insert", "update",
    "delete", "merge", "create", "alter", "drop", "truncate", "call", "set", "refresh", "notify",
];

/// A routine's header, apart from its name and parameters.
#[derive(Default)]
struct Header<'a> {
    return_spec: ReturnSpec,
    returns_trigger: bool,
    is_foreign: bool,
    /// Bare names are those of the caller's session.
    runs_as_caller: bool,
    search_path: Option<Vec<Name>>,
    /// A body that is written as a string.
    quoted_body: Option<Cursor<'a>>,
    /// T-SQL's `returns @t table (…)`.
    table_variable: Option<(Cursor<'a>, Cursor<'a>)>,
}

impl ProgramParser {
    /// False if no routine is defined here.
    pub fn definition(&mut self, cursor: &mut Cursor) -> bool {
        let start = *cursor;
        let is_nested = self.open.last() == Some(&OpenConstruct::Declarations) && {
            while cursor.eat_any(&[
                "member",
                "static",
                "map",
                "order",
                "overriding",
                "final",
                "constructor",
            ]) {}
            cursor.at_any(&["procedure", "function"])
        };
        if !is_nested && !cursor.eat_any(&["create", "alter"]) {
            *cursor = start;
            return false;
        }
        if cursor.code.dialect.scripting.bare_statements && self.table_type(cursor).is_some() {
            return true;
        }
        let words = modifiers(cursor);
        if cursor.at("table function") {
            cursor.advance();
        }
        let is_aggregate = words.contains_any(&["aggregate"]) && !cursor.at("function");
        if !is_aggregate
            && !cursor.at("type body")
            && !cursor.code.dialect.statements.routines.has(cursor.word())
        {
            *cursor = start;
            return false;
        }
        let kind = if is_aggregate { words } else { cursor.take(1) };
        let redefines = !start.at("alter") || cursor.code.dialect.scripting.bare_statements;
        let routine = if !redefines {
            None
        } else if kind.at_any(&["trigger", "rule"]) {
            self.trigger(cursor)
        } else {
            self.routine(kind, cursor)
        };
        let Some(mut routine) = routine else {
            self.take_statement(cursor);
            return true;
        };
        let whole = start.up_to(cursor);
        let named = Opaque::of(start.code, whole.range(), whole.unexpected());
        routine.tables = [named.reads, named.writes].concat();
        let is_session = |word: &str| {
            word.starts_with('@')
                && !word.starts_with("@@")
                && !start.code.dialect.scripting.bare_statements
                && !start.code.dialect.lexis.stages
        };
        let is_outer = |word: &String| {
            (is_session(word) || is_nested && self.scope.variables.contains(word))
                && routine.parameter(0, Some(word)).is_none()
        };
        let named = whole
            .rest
            .iter()
            .filter(|lexeme| lexeme.kind == Kind::Word)
            .map(|word| variable_key(word.text(start.code.sql)));
        let outer: BTreeSet<_> = named
            .filter(is_outer)
            .filter(|word| !routine.body.as_ref().is_some_and(|body| body.declares(word)))
            .collect();
        routine.outer_variables = outer.into_iter().map(Name::new).collect();
        routine.is_temporary = words.contains_any(&["temp", "temporary"]);
        self.routines.push(routine);
        true
    }

    pub fn empty_routine(&self, cursor: &mut Cursor, kind: RoutineKind) -> Option<Routine> {
        cursor.eat("if not exists");
        let (at, name) = (cursor.position(), cursor.table_name()?);
        let schema =
            if name.qualifiers().is_empty() { &self.scope.schema } else { name.qualifiers() }
                .to_vec();
        let name = TableName::new([&self.scope.package, name.parts()].concat())?;
        Some(Routine {
            schema,
            name,
            kind,
            at,
            is_temporary: false,
            parameters: Vec::new(),
            return_spec: ReturnSpec::default(),
            body: None,
            outer_variables: Vec::new(),
            tables: Vec::new(),
        })
    }

    fn routine(&mut self, word: Cursor, cursor: &mut Cursor) -> Option<Routine> {
        let dialect = cursor.code.dialect;
        let is_package = word.at_any(&["package", "type"]);
        if is_package && !cursor.eat("body") {
            // A specification holds no statements.
            cursor.take(usize::MAX);
            return None;
        }
        let kind = if word.contains_any(&["aggregate"]) {
            RoutineKind::Aggregate
        } else if word.at_any(&["function", "macro"]) {
            RoutineKind::Function
        } else {
            RoutineKind::Procedure
        };
        // PostgreSQL's event triggers watch DDL.
        if cursor.at("trigger") && word.at("event") {
            return None;
        }
        let mut routine = self.empty_routine(cursor, kind)?;
        let mut list = cursor.group();
        if dialect.scripting.bare_statements && list.is_none() {
            // `@a as int` is a parameter, and no start of the body.
            let mut is_named = false;
            list = Some(cursor.until(|at| {
                !std::mem::replace(&mut is_named, at.word().starts_with('@'))
                    && at.at_any(&["as", "with", "for"])
            }));
        }
        routine.parameters = list
            .map(Cursor::items)
            .unwrap_or_default()
            .into_iter()
            .enumerate()
            .filter_map(parameter)
            .collect();
        let is_job = word.at_any(&["task", "event", "pipe", "alert"]);
        let mut head = if is_job { read_job_header(cursor) } else { read_header(cursor) };
        if routine.parameters.is_empty()
            && let Some(names) = lambda(cursor)
        {
            routine.parameters =
                names.items().into_iter().enumerate().filter_map(parameter).collect();
        }
        if head.runs_as_caller {
            routine.schema.clear();
        }
        if head.returns_trigger {
            routine.kind = RoutineKind::TriggerFunction;
        }
        let is_inline = head.quoted_body.is_none() && !cursor.is_done() && !cursor.at_symbol(b';');
        if !is_inline
            && head.quoted_body.is_none()
            && self.open.last() == Some(&OpenConstruct::Declarations)
        {
            return None;
        }
        let outputs = routine
            .parameters
            .iter()
            .filter(|own| own.is_out && routine.kind == RoutineKind::Function);
        head.return_spec.columns.extend(outputs.map(|own| own.name.clone()).collect::<Vec<_>>());
        let mut inner = match head.quoted_body {
            _ if head.is_foreign
                || routine.kind == RoutineKind::Aggregate
                || !(is_inline || head.quoted_body.is_some()) =>
            {
                routine.return_spec.data_type = head.return_spec.data_type;
                self.take_statement(cursor);
                self.report_foreign_body(&routine, head.quoted_body.unwrap_or(word));
                return Some(routine);
            }
            Some(string) => {
                self.parse_quoted(string, |inner, range| inner.quoted_body(range, &routine, &head))
            }
            None => {
                let mut inner = self.nested_parser();
                inner.scope = Symbols { schema: routine.schema.clone(), ..self.scope.clone() };
                inner.scope.package = if is_package {
                    routine.name.parts().to_vec()
                } else {
                    self.scope.package.clone()
                };
                inner.body(cursor, &routine, &head, false);
                inner
            }
        };
        self.routines.append(&mut inner.routines);
        routine.body = Some(Arc::new(inner.finish()));
        routine.return_spec = head.return_spec;
        Some(routine)
    }

    /// Reports a gap for a routine in another language that may run SQL.
    fn report_foreign_body(&mut self, routine: &Routine, body: Cursor) {
        let text = body
            .rest
            .first()
            .map(|string| string.text(body.code.sql).to_ascii_lowercase())
            .unwrap_or_default();
        if routine.kind == RoutineKind::Procedure
            || (text.contains("select ") && text.contains("from "))
            || text.contains("insert into")
        {
            let problem = Problem::new(
                GapCode::Dynamic,
                body.offset(),
                "this routine is not written in SQL, and may run some",
            );
            self.emit_opaque(body.code, body.range(), problem);
        }
    }

    fn quoted_body(&mut self, range: std::ops::Range<usize>, routine: &Routine, head: &Header) {
        let source = self.source.clone();
        let code = source.code();
        match parser::lexemes(&code, range.clone()) {
            Ok(all) => self.body(&mut Cursor::new(&code, &all), routine, head, true),
            Err(problem) => self.emit_opaque(&code, range, problem),
        }
    }

    /// Reads all that is left, or else as far as the body's first statement goes.
    fn body(&mut self, cursor: &mut Cursor, routine: &Routine, head: &Header, takes_all: bool) {
        let (code, start) = (cursor.code, cursor.offset());
        let scripting = &code.dialect.scripting;
        // PL/pgSQL's `#variable_conflict`.
        if cursor.eat_symbol(b'#') {
            cursor.take(2);
        }
        for range in self.scope.outer.clone() {
            let all = parser::lexemes(code, range).unwrap_or_default();
            self.declarations(Cursor::new(code, &all));
        }
        self.prologue_len = self.ops.len();
        if let Some(path) = &head.search_path {
            self.ops.push(Op::Statement(Statement::new(
                start..start,
                StatementKind::Use(SessionChange::Schemas(path.clone())),
            )));
        }
        let named = routine.parameters.iter().map(|own| &own.name).chain(&head.return_spec.columns);
        self.scope.variables.extend(named.map(|name| variable_key(name.text())));
        let is_block = cursor.at_any(&["begin", "declare"]) || cursor.at_symbol(b'<');
        if is_block && !head.return_spec.columns.is_empty() && scripting.declare_sections {
            let names: Vec<_> = head
                .return_spec
                .columns
                .iter()
                .map(|name| format!("{0}{name}{0}", code.dialect.quote()))
                .collect();
            self.scope.outputs = Some(format!("select {}", names.join(", ")));
            let unnamed = head
                .return_spec
                .columns
                .iter()
                .filter(|name| routine.parameter(0, Some(name.text())).is_none());
            for name in unnamed {
                self.declare(name.clone(), None);
            }
        }
        if let Some((name, columns)) = head.table_variable
            && let Some(body) = table_variable(name, columns)
        {
            self.scope.outputs = Some(format!("select * from {}", name.word()));
            self.ops.push(Op::Statement(Statement::new(name.range(), body)));
        }
        let is_table = cursor.at("table") && cursor.after().at_any(&["select", "with", "from"])
            || cursor.at("table") && cursor.after().at_symbol(b'(');
        if code.dialect.lexis.anonymous_blocks && !cursor.at("declare") {
            self.begin_declarations();
        } else if routine.kind == RoutineKind::Function
            && !is_block
            && (is_table
                || !cursor.at_any(STATEMENT_KEYWORDS)
                || cursor.after().at_symbol(b'(') && cursor.at_any(&["truncate", "insert"]))
        {
            cursor.eat("table");
            let value = self.take_statement(cursor);
            let query = if is_table || head.return_spec.is_table {
                value.range().into()
            } else {
                Snippet::select(value.range())
            };
            return self.assign(vec![AssignTarget::Result], query, is_table);
        }
        self.statements(cursor, takes_all || scripting.bare_statements);
        if let Some(outputs) = self
            .scope
            .outputs
            .clone()
            .filter(|_| !head.return_spec.is_table || head.table_variable.is_some())
        {
            self.assign(vec![AssignTarget::Result], Snippet::at(start).words(outputs), false);
        }
    }

    /// Reads all that is left, or else one statement with all that it holds.
    pub fn statements(&mut self, cursor: &mut Cursor, takes_all: bool) {
        let (start, before) = (*cursor, self.ops.len());
        // A package is scanned for records once, not once for each routine.
        if self.scope.package.is_empty() || self.scope.records.is_empty() {
            self.note_records(start);
        }
        while !cursor.is_done()
            && (takes_all
                || !self.open.is_empty()
                || self.ops.len() == before
                    && cursor.rest.len() + 2 >= start.rest.len()
                    && !cursor.at_symbol(b';'))
        {
            self.parse_next(cursor);
        }
    }
}

fn parameter((index, mut item): (usize, Cursor)) -> Option<Parameter> {
    let dialect = item.code.dialect;
    let mut modes = vec![];
    let mut take_modes = |item: &mut Cursor| {
        while item.rest.len() > 1
            && item.at_any(&["in", "out", "inout", "variadic", "nocopy", "as"])
        {
            modes.push(item.take(1).word().to_ascii_lowercase());
        }
    };
    take_modes(&mut item);
    let is_default = |at: &Cursor| {
        at.at_any(&["default", "output", "out", "readonly"])
            || at.at_symbol(b'=')
            || at.at_symbol(b':')
    };
    // Where `$1` names a parameter, it may have a type alone.
    let next = item.after();
    let is_unnamed = dialect.lexis.backslash_commands
        && (next.kind() != Some(Kind::Word) && next.kind() != Some(Kind::Quoted)
            || next.at_any(&["default", "precision", "varying", "with", "without"]));
    let name = if is_unnamed { Name::new(format!("${}", index + 1)) } else { item.name()? };
    take_modes(&mut item);
    let table_type = item.contains_any(&["readonly"]).then(|| { item }.table_name()).flatten();
    let data_type =
        read_type(item.until(is_default)).filter(|known| known.name.as_deref() != Some("any type"));
    let has = |mode: &str| modes.iter().any(|own| own == mode);
    let is_out = has("out") || has("inout") || item.contains_any(&["output", "out"]);
    Some(Parameter {
        name,
        data_type,
        table_type,
        is_in: !has("out") || has("in"),
        is_out,
        is_variadic: has("variadic"),
    })
}

/// ClickHouse's `(a, b) ->`.
fn lambda<'a>(cursor: &mut Cursor<'a>) -> Option<Cursor<'a>> {
    let mut ahead = *cursor;
    let names = ahead.group().filter(|_| ahead.eat_operator("->"))?;
    *cursor = ahead;
    Some(names)
}

/// Leaves the cursor at the body, or at the end if the body is a string.
fn read_header<'a>(cursor: &mut Cursor<'a>) -> Header<'a> {
    let mut head = Header::default();
    let dialect = cursor.code.dialect;
    let needs_as = dialect.lexis.anonymous_blocks;
    while !cursor.is_done() && !cursor.at_symbol(b';') {
        let is_option = cursor.at("set") && dialect.lexis.dollar_quotes
            || cursor.at("with") && !cursor.code.dialect.sequential_assignments;
        head.runs_as_caller |= cursor.at("authid current_user")
            || cursor.at("execute as caller") && !dialect.scripting.bare_statements;
        if cursor.eat_any(&["execute as", "exec as", "returns null", "character set"]) {
            cursor.advance();
        } else if cursor.eat("returns") || (needs_as && cursor.eat("return")) {
            read_return_clause(cursor, &mut head);
        } else if cursor.eat("set search_path from current") {
        } else if cursor.at("set search_path") {
            let is_next = |at: &Cursor| {
                at.at_symbol(b';')
                    || at.at_any(&[
                        "as",
                        "language",
                        "set",
                        "security",
                        "stable",
                        "immutable",
                        "volatile",
                        "strict",
                        "begin",
                        "return",
                        "parallel",
                        "cost",
                        "from",
                    ])
            };
            cursor.advance();
            head.search_path = search_path(cursor.until(is_next));
        } else if cursor.eat("language") {
            let language = cursor.name().map(|name| name.text().to_ascii_lowercase());
            head.is_foreign = !matches!(language.as_deref(), Some("sql" | "plpgsql"));
        } else if cursor.eat_any(&["external name", "remote with", "using jar"]) {
            head.is_foreign = true;
        } else if cursor.eat_any(&["as", "is"]) {
            head.is_foreign |= cursor.at_any(&["language java", "language c", "external"]);
            if cursor.kind() != Some(Kind::String)
                || !(head.is_foreign
                    || dialect.lexis.dollar_quotes && dialect.scripting.declare_sections
                    || cursor.rest[0].text(cursor.code.sql).starts_with('$'))
            {
                break;
            }
            head.quoted_body = Some(cursor.take(1));
        } else if head.quoted_body.is_none()
            && !needs_as
            && !is_option
            && (cursor.at_any(BODY_KEYWORDS) || cursor.after().at_symbol(b':'))
        {
            break;
        } else {
            cursor.skip();
        }
    }
    head
}

/// The cursor stands after RETURNS.
fn read_return_clause<'a>(cursor: &mut Cursor<'a>, head: &mut Header<'a>) {
    let name = cursor.word().starts_with('@').then(|| cursor.take(1));
    head.returns_trigger = cursor.at_any(&["trigger", "event_trigger"]);
    head.return_spec.is_table = cursor.eat("setof");
    if cursor.eat("table") {
        let (start, list) = (*cursor, cursor.names());
        head.return_spec.is_table = true;
        head.table_variable = name.map(|name| (name, start.up_to(cursor)));
        head.return_spec.columns = list;
        return;
    }
    let start = *cursor;
    if cursor.after().at_symbol(b'<') {
        head.return_spec.data_type = read_type(cursor.until(|at| {
            at.at_any(&["as", "language", "options", "return", "deterministic", "comment"])
        }));
        return;
    }
    head.return_spec.like = cursor.table_name();
    cursor.eat_any(&["precision", "varying"]);
    cursor.group();
    let is_plain = !start.at_any(&["record", "void", "struct", "array", "anyelement"])
        && !cursor.at_any(&["with", "without"]);
    head.return_spec.data_type = read_type(start.up_to(cursor)).filter(|_| is_plain);
}

/// The options of a task, an event, a pipe or an alert.
fn read_job_header<'a>(cursor: &mut Cursor<'a>) -> Header<'a> {
    while !cursor.is_done() && !cursor.at_symbol(b';') && !cursor.eat_any(&["as", "do", "then"]) {
        if !cursor.eat("execute as") {
            cursor.skip();
        }
    }
    Header::default()
}

/// The cursor stands after DROP.
pub fn read_dropped_routines(mut cursor: Cursor) -> Option<Vec<DroppedRoutine>> {
    let is_trigger = cursor.at_any(&["trigger", "rule"]);
    if !cursor.code.dialect.statements.routines.has(cursor.word()) {
        return None;
    }
    cursor.advance();
    cursor.eat("if exists");
    let one = |mut item: Cursor| {
        let name = item.table_name()?;
        let count = item.group().map(|list| list.items().len());
        let table = item.eat("on").then(|| item.table_name()).flatten();
        Some(DroppedRoutine {
            name,
            is_trigger,
            cascade: cursor.contains_any(&["cascade"]),
            table,
            count,
        })
    };
    Some(cursor.items().into_iter().filter_map(one).collect())
}
