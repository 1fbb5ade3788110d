//! Classifies statements and parses DDL, because sqlparser rejects too many clauses that do not
//! affect lineage. Queries and expressions stay byte ranges here, and are parsed when they are
//! bound.

mod alter;
mod column;
mod create;
mod cursor;
mod data_type;
mod enums;
mod grant;
mod multi;
mod opaque;
mod reads;
mod streams;
mod transfer;

use std::ops::Range;
use std::sync::Arc;

pub(super) use alter::sp_rename;
pub use alter::{Action, Alter};
pub use column::{ColumnDef, Element};
pub use create::Create;
pub(super) use create::{modifiers, table_variable};
pub(super) use cursor::Cursor;
pub(super) use data_type::read as read_type;
pub use data_type::type_from_text;
pub use opaque::Opaque;
pub use transfer::{Load, Unload};

use super::lex::{Kind, Lexeme};
use super::program::Program;
use super::routine::{DroppedRoutine, Routine};
use super::snippet::Snippet;
use super::{Code, Problem, parse};
use crate::catalog::{Change, ConnectorConfig, EnumChange, Name, Namespace, TableName};
use crate::ledger::GapCode;

pub struct Statement {
    pub range: Range<usize>,
    pub kind: StatementKind,
    /// A guess at the tables that its query reads.
    pub likely_reads: Vec<TableName>,
}

pub enum StatementKind {
    Create(Box<Create>),
    Alter(Vec<Alter>),
    Drop {
        names: Vec<TableName>,
        cascade: bool,
    },
    /// Changes to every table of these schemas.
    InSchemas(Vec<Name>, Vec<Change>),
    Truncate(Vec<TableName>),
    Enum(Name, EnumChange),
    /// The statements that follow it without a terminator belong to the schema.
    CreateSchema(Name),
    Use(SessionChange),
    /// A query that stores its result nowhere.
    Query,
    /// INSERT, UPDATE, DELETE or MERGE.
    Write(Vec<Snippet>),
    /// Literal rows for these columns. The rows themselves are never read.
    LiteralRows(TableName, Vec<(Name, usize)>),
    Load(Box<Load>),
    Unload(Box<Unload>),
    Opaque(Box<Opaque>),
    Connector(Box<ConnectorConfig>),
    /// Top-level procedural code.
    Program(Arc<Program>),
    Routine(Arc<Routine>),
    DropRoutine(Vec<DroppedRoutine>),
    /// A statement that is not understood, and that moves no data unless two of these names are tables.
    Doubtful(Vec<TableName>),
    /// A statement that does not affect lineage.
    NoOp,
}

/// A change to where unqualified names are looked for.
pub enum SessionChange {
    Database(Name, Option<Name>),
    Schemas(Vec<Name>),
    /// Until the transaction ends.
    LocalSchemas(Vec<Name>),
    EndTransaction,
}

impl SessionChange {
    /// `outside` holds the search path that comes back when the transaction ends.
    pub fn apply(&self, namespace: &mut Arc<Namespace>, outside: &mut Option<Vec<Name>>) {
        let schemas = match self {
            Self::Database(database, schema) => {
                Arc::make_mut(namespace).database = Some(database.clone());
                Some(schema.iter().cloned().collect())
            }
            Self::Schemas(schemas) => {
                *outside = None;
                Some(schemas.clone())
            }
            Self::LocalSchemas(schemas) => {
                outside.get_or_insert_with(|| namespace.schemas.clone());
                Some(schemas.clone())
            }
            Self::EndTransaction => outside.take(),
        };
        if let Some(schemas) = schemas {
            Arc::make_mut(namespace).schemas = schemas;
        }
    }
}

impl Statement {
    pub fn read(code: &Code, range: Range<usize>) -> Self {
        let mut range = after_templates(code, range);
        if code.dialect.streams.is_some() {
            range.start = streams::statement_start(code, range.clone());
        }
        let mut likely_reads = Vec::new();
        let body = literal_rows(code, range.clone()).unwrap_or_else(|| {
            let body = parse::lexemes(code, range.clone()).and_then(|all| {
                let body = classify(Cursor::new(code, &all))?;
                if matches!(&body, StatementKind::Query | StatementKind::Write(_))
                    || matches!(&body, StatementKind::Create(create) if create.query.is_some())
                {
                    likely_reads = reads::likely_reads(Cursor::new(code, &all));
                }
                Ok(body)
            });
            body.unwrap_or_else(|mut problem| {
                if code
                    .lex(problem.offset..range.end)
                    .next()
                    .is_some_and(|first| first.is(code.sql, "identifier"))
                {
                    problem = Problem::new(
                        GapCode::Dynamic,
                        problem.offset,
                        "a table's name is computed",
                    );
                }
                StatementKind::Opaque(Box::new(Opaque::of(code, range.clone(), problem)))
            })
        });
        Self { range, kind: body, likely_reads }
    }

    pub fn new(range: Range<usize>, body: StatementKind) -> Self {
        Self { range, kind: body, likely_reads: Vec::new() }
    }
}

/// `{{ header }}` may stand before a statement with no semicolon between them.
fn after_templates(code: &Code, range: Range<usize>) -> Range<usize> {
    let first = code.lex(range.clone()).find(|lexeme| lexeme.kind != Kind::Template);
    let is_statement = |first: &Lexeme| {
        first.is_any(code.sql, &["select", "with", "create", "insert", "merge", "update", "delete"])
    };
    first.filter(is_statement).map_or(range.start, |first| first.start as usize)..range.end
}

/// Whether a statement seems to read a table of this name, and has no CTE of that name.
pub fn reads_table(code: &Code, range: Range<usize>, name: &Name) -> bool {
    let lexemes = parse::lexemes(code, range).unwrap_or_default();
    let is_named = |lexeme: &Lexeme| {
        lexeme.text(code.sql).trim_matches(['"', '`']).eq_ignore_ascii_case(name.text())
    };
    let is_read = |run: &[Lexeme]| run[0].is_any(code.sql, &["from", "join"]) && is_named(&run[1]);
    let is_cte = |run: &[Lexeme]| {
        is_named(&run[0]) && run[1].is(code.sql, "as") && run[2].kind == Kind::Symbol(b'(')
    };
    lexemes.windows(2).any(is_read) && !lexemes.windows(3).any(is_cte)
}

/// The name that some text starts with.
pub fn table_name(code: &Code) -> Option<TableName> {
    Cursor::new(code, &parse::lexemes(code, 0..code.sql.len()).ok()?).table_name()
}

fn classify(mut cursor: Cursor) -> Result<StatementKind, Problem> {
    let whole = cursor;
    let statements = &cursor.code.dialect.statements;
    let first = cursor.code.dialect.verb(cursor.word());
    cursor.advance();
    let is_job = cursor.code.dialect.streams.is_some();
    match first.as_str() {
        "create" if is_job && let Some(body) = streams::connector(cursor) => Ok(body),
        // Dropping a stream does not delete the data that it has written.
        "drop" if is_job => Ok(StatementKind::NoOp),
        "select" if let Some(schemas) = set_config_search_path(cursor) => {
            Ok(StatementKind::Use(SessionChange::Schemas(schemas)))
        }
        "with" if let Some(body) = transfer::into_directory_after_ctes(whole) => Ok(body),
        "with" | "from" if let Some(body) = multi::from_first(whole) => Ok(body),
        "insert"
            if let Some(body) =
                multi::insert_all(cursor).or_else(|| transfer::into_directory(cursor)) =>
        {
            Ok(body)
        }
        "exchange" if let Some(body) = alter::exchange(cursor) => Ok(body),
        "cache" if let Some(body) = create::cached(cursor) => Ok(body),
        "locking" | "lock" if let Some(rest) = after_lock(cursor) => classify(rest),
        word if statements.replacing.has(word) => create::read(whole),
        "pivot" | "unpivot" => Ok(StatementKind::Query),
        "" if whole.kind() == Some(Kind::Template) => Err(Problem::new(
            GapCode::UnknownMacro,
            whole.offset(),
            "a template stands for this statement",
        )),
        "select" | "with" | "from" | "values" | "table" => Ok(query(whole)),
        "" if whole.at_symbol(b'(') => Ok(query(whole)),
        "update" if cursor.at("statistics") => Ok(StatementKind::NoOp),
        "insert" | "update" | "delete" | "merge" | "replace" => {
            Ok(StatementKind::Write(vec![whole.range().into()]))
        }
        "create" | "alter" if let Some(body) = enums::read(cursor) => Ok(body),
        "grant" | "revoke" => {
            Ok(grant::read(cursor, first == "revoke").unwrap_or(StatementKind::NoOp))
        }
        "create" => create::read(cursor),
        "alter" => alter::read(cursor),
        "rename" => alter::renames(cursor),
        "drop" => Ok(drop(cursor)),
        "truncate" => Ok(truncate(cursor)),
        "commit" | "rollback" | "end" => Ok(StatementKind::Use(SessionChange::EndTransaction)),
        "explain"
            if cursor.contains_any(&["analyze"])
                && cursor.contains_any(&["insert", "update", "merge", "create"]) =>
        {
            Err(Problem::unsupported(whole.offset(), "a write under EXPLAIN ANALYZE"))
        }
        "set"
            if cursor.at("local")
                && let Some(schemas) = search_path(cursor) =>
        {
            Ok(StatementKind::Use(SessionChange::LocalSchemas(schemas)))
        }
        "comment" => Ok(comment(cursor).unwrap_or(StatementKind::NoOp)),
        "use" => Ok(use_(cursor).map_or(StatementKind::NoOp, StatementKind::Use)),
        "set" if let Some(schemas) = search_path(cursor) => {
            Ok(StatementKind::Use(SessionChange::Schemas(schemas)))
        }
        "reset" if cursor.at("search_path") => {
            Ok(StatementKind::Use(SessionChange::Schemas(Vec::new())))
        }
        "do" => opaque::routine(whole, "a DO block"),
        "begin" | "declare" if cursor.code.dialect.lexis.anonymous_blocks => {
            opaque::routine(whole, "a block")
        }
        word if statements.transfers.has(word) => transfer::read(whole),
        word if statements.dynamic.has(word) => opaque::execution(cursor),
        word if statements.control.has(word) || word == "begin" => opaque::control(whole),
        word if statements.doubtful.has(word) => Ok(opaque::doubtful(whole)),
        word if statements.skipped.has(word) => Ok(StatementKind::NoOp),
        _ => Err(Problem::new(GapCode::Parse, whole.offset(), "no statement starts like this")),
    }
}

/// The statement that follows `LOCKING ROW FOR ACCESS`.
fn after_lock(mut cursor: Cursor) -> Option<Cursor> {
    let verbs = ["select", "with", "insert", "update", "delete", "merge"];
    cursor.until(|at| verbs.contains(&at.code.dialect.verb(at.word()).as_str()));
    (!cursor.is_done()).then_some(cursor)
}

/// A query may turn out to be a write under a WITH, or to make a table with INTO.
fn query(whole: Cursor) -> StatementKind {
    let mut cursor = whole;
    cursor.until(|at| at.at_any(&["select", "sel", "insert", "update", "delete", "merge"]));
    if !cursor.is_done() && !cursor.at_any(&["select", "sel"]) {
        return StatementKind::Write(vec![whole.range().into()]);
    }
    let mut outfile = cursor;
    outfile.until(|at| at.at_any(&["into outfile", "into dumpfile"]));
    if outfile.eat_any(&["into outfile", "into dumpfile"])
        && let Some(body) = transfer::into_outfile(whole, outfile)
    {
        return body;
    }
    cursor.until(|at| at.at_any(&["into", "from"]));
    if cursor.eat("into") {
        return create::select_into(whole, cursor);
    }
    StatementKind::Query
}

/// `INSERT … VALUES` with nothing but literals is skimmed: dumps hold millions of such rows.
fn literal_rows(code: &Code, range: Range<usize>) -> Option<StatementKind> {
    let mut lexer = code.lex(range);
    lexer.next().filter(|first| first.is_any(code.sql, &["insert", "replace"]))?;
    let is_values = |lexeme: &Lexeme| lexeme.is_any(code.sql, &["values", "value", "select"]);
    let mut head = Vec::new();
    let mut depth = 0;
    loop {
        let lexeme = lexer.next().filter(|_| head.len() < crate::limits::COLUMNS)?;
        depth += i32::from(lexeme.kind == Kind::Symbol(b'('))
            - i32::from(lexeme.kind == Kind::Symbol(b')'));
        if lexeme.is_any(code.sql, &["select", "output"]) {
            return None;
        } else if depth == 0 && is_values(&lexeme) {
            break;
        }
        head.push(lexeme);
    }
    let reads =
        |l: Lexeme| l.kind == Kind::Unclosed || l.is_any(code.sql, &["select", "sel", "update"]);
    if lexer.any(reads) {
        return None;
    }
    let mut cursor = Cursor::new(code, &head);
    while cursor.eat_any(&[
        "or",
        "replace",
        "ignore",
        "abort",
        "delayed",
        "low_priority",
        "into",
        "overwrite",
        "table",
    ]) {}
    Some(rows(cursor.table_name()?, cursor))
}

/// The cursor stands at the column list, if there is one.
fn rows(table: TableName, mut cursor: Cursor) -> StatementKind {
    StatementKind::LiteralRows(table, column_list(&mut cursor))
}

/// The names in a column list, each with its offset.
fn column_list(cursor: &mut Cursor) -> Vec<(Name, usize)> {
    let items = cursor.group().map(Cursor::items).unwrap_or_default();
    let column = |mut item: Cursor| {
        let offset = item.offset();
        Some((item.name()?, offset))
    };
    items.into_iter().filter_map(column).collect()
}

fn drop(mut cursor: Cursor) -> StatementKind {
    while cursor.eat_any(&["temporary", "temp", "materialized", "foreign", "external", "dynamic"]) {
    }
    let is_schema =
        cursor.eat("schema") || (cursor.code.dialect.use_names_schema && cursor.eat("database"));
    if !is_schema && !cursor.eat_any(&["table", "tables", "view"]) {
        return StatementKind::NoOp;
    }
    cursor.eat("if exists");
    let cascade = cursor.contains_any(&["cascade"]) && !cursor.contains_any(&["constraints"]);
    let names = cursor.items().into_iter().filter_map(|mut item| item.table_name());
    if is_schema {
        StatementKind::InSchemas(
            names.map(|name| name.last().clone()).collect(),
            vec![Change::Drop { cascade: true }],
        )
    } else {
        StatementKind::Drop { names: names.collect(), cascade }
    }
}

fn truncate(mut cursor: Cursor) -> StatementKind {
    cursor.eat("table");
    cursor.eat("if exists");
    if cursor.contains_any(&["partition"]) {
        return StatementKind::NoOp;
    }
    let name = |mut item: Cursor| {
        item.eat("only");
        item.table_name()
    };
    StatementKind::Truncate(cursor.items().into_iter().filter_map(name).collect())
}

/// `select set_config('search_path', 'a, b', false)`, as dumps write it.
fn set_config_search_path(mut cursor: Cursor) -> Option<Vec<Name>> {
    cursor.table_name().filter(|function| &**function.last().text() == "set_config")?;
    let arguments = cursor.group()?.items();
    let mut key = *arguments.first()?;
    let path = *arguments.get(1)?;
    (key.string()? == "search_path" && path.kind() == Some(Kind::String)).then(|| schemas(path))
}

fn comment(mut cursor: Cursor) -> Option<StatementKind> {
    cursor.eat("if exists");
    let on_column = cursor.eat("on column");
    if !on_column
        && !cursor.eat_any(&["on table", "on view", "on materialized view", "on foreign table"])
    {
        return None;
    }
    let offset = cursor.offset();
    let mut table = cursor.table_name()?;
    let mut column = None;
    if on_column {
        column = Some(table.last().clone());
        table = TableName::new(table.qualifiers().to_vec())?;
    }
    cursor.eat("is");
    let change = Change::SetDescription(column, cursor.string().map(Into::into));
    let actions = vec![(Action::Change(change), offset)];
    Some(StatementKind::Alter(vec![Alter { table, if_exists: true, actions }]))
}

fn use_(mut cursor: Cursor) -> Option<SessionChange> {
    if cursor.rest.len() > 1 && cursor.at_any(&["role", "warehouse", "secondary"]) {
        return None;
    }
    let of_schema =
        cursor.eat("schema") || (!cursor.eat("catalog") && cursor.code.dialect.use_names_schema);
    cursor.eat("database");
    Some(match cursor.table_name()?.parts() {
        [schema] if of_schema => SessionChange::Schemas(vec![schema.clone()]),
        [database, rest @ ..] => SessionChange::Database(database.clone(), rest.first().cloned()),
        [] => return None,
    })
}

pub(super) fn search_path(mut cursor: Cursor) -> Option<Vec<Name>> {
    cursor.eat_any(&["session", "local"]);
    if !cursor.eat_any(&["search_path", "schema", "current_schema"]) {
        return None;
    }
    let _ = cursor.eat("to") || cursor.eat_symbol(b'=');
    Some(schemas(cursor))
}

fn schemas(cursor: Cursor) -> Vec<Name> {
    let is_schema =
        |name: &Name| !["$user", "pg_catalog", "pg_temp", "default", ""].contains(&&**name.text());
    let mut schemas = Vec::new();
    for mut item in cursor.items() {
        match item.string() {
            Some(list) => schemas.extend(
                list.split(',').map(|name| item.code.dialect.identifier(name.trim(), false)),
            ),
            // A variable names a schema that we cannot know.
            None => schemas.extend(item.name()),
        }
    }
    schemas.retain(is_schema);
    // A path of only the default schema changes nothing, and would lengthen every name.
    let default = cursor.code.dialect.default_schema();
    if schemas.iter().eq(&default) { Vec::new() } else { schemas }
}
