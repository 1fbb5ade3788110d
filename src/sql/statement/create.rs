//! Parses CREATE TABLE, CREATE VIEW and similar statements.

use std::ops::Range;

use super::column::{self, Element};
use super::cursor::Cursor;
use super::{StatementKind, alter, opaque, streams};
use crate::catalog::{Name, Setting, TableName};
use crate::ledger::{GapCode, Kind, Text};
use crate::sql::Problem;
use crate::sql::lex::Kind as Lex;

pub struct Create {
    pub name: TableName,
    /// Where the name stands.
    pub offset: usize,
    pub kind: Kind,
    pub temporary: bool,
    pub if_not_exists: bool,
    pub replaces: bool,
    /// The query's rows are stored, and refreshed from it.
    pub materialized: bool,
    pub elements: Vec<Element>,
    /// Tables whose columns it takes, now and after they change.
    pub parents: Vec<TableName>,
    pub partition: bool,
    /// A table whose columns and rows it copies.
    pub clone: Option<(TableName, usize)>,
    /// A table whose rows it holds, by the names of its own columns, and whether writes go there too.
    pub source: Option<(TableName, bool)>,
    /// The format of its files, and the columns that it is partitioned by.
    pub format: Option<String>,
    pub partition_columns: Vec<Name>,
    pub query: Option<Range<usize>>,
    /// The files that hold its rows, and where they are named.
    pub location: Option<(String, usize)>,
    /// A stream job's `WITH (…)` options.
    pub options: Vec<Setting>,
    /// A table that takes every row of the view.
    pub feeds: Option<TableName>,
    /// The query may read the view itself.
    pub recursive: bool,
    pub description: Option<Text>,
    /// Set if part of the definition is not understood.
    pub problem: Option<Problem>,
}

impl Create {
    pub(super) fn new(name: TableName, offset: usize, kind: Kind, cursor: &Cursor) -> Self {
        let prefix = cursor.code.dialect.temporary_prefix.as_deref();
        let in_temporary_schema =
            name.qualifiers().iter().any(|schema| &**schema.text() == "pg_temp");
        Self {
            temporary: in_temporary_schema
                || prefix.is_some_and(|p| name.last().text().starts_with(p)),
            name,
            offset,
            kind,
            if_not_exists: false,
            replaces: false,
            materialized: false,
            elements: Vec::new(),
            parents: Vec::new(),
            partition: false,
            clone: None,
            source: None,
            format: cursor.code.dialect.default_format.clone(),
            partition_columns: Vec::new(),
            query: None,
            location: None,
            options: Vec::new(),
            feeds: None,
            recursive: false,
            description: None,
            problem: None,
        }
    }
}

/// The cursor stands after CREATE.
pub fn read(mut cursor: Cursor) -> Result<StatementKind, Problem> {
    let statements = &cursor.code.dialect.statements;
    let modifiers = modifiers(&mut cursor);
    if cursor.at("table function") {
        cursor.advance();
    }
    if statements.routines.has(cursor.word()) {
        return opaque::routine(cursor, "a routine");
    }
    if cursor.eat("schema") {
        cursor.eat("if not exists");
        cursor.eat("authorization");
        return Ok(cursor
            .table_name()
            .map_or(StatementKind::NoOp, |name| StatementKind::CreateSchema(name.last().clone())));
    }
    if cursor.eat("unique") {
        return Ok(alter::unique_index(cursor).unwrap_or(StatementKind::NoOp));
    }
    cursor.eat("public");
    if statements.aliases.has(cursor.word()) {
        return Ok(alter::alias(cursor.after()).unwrap_or(StatementKind::NoOp));
    }
    if cursor.at("view log") && modifiers.contains_any(&["materialized"]) {
        return Ok(StatementKind::NoOp);
    }
    let kind = if cursor.eat("view") {
        Kind::View
    } else if cursor.eat("table") {
        Kind::Table
    } else if statements.tables.has(cursor.word()) {
        cursor.advance();
        Kind::Table
    } else if cursor.at_any(&["policy", "security policy", "database", "server", "role", "user"]) {
        return Ok(StatementKind::NoOp);
    } else if cursor.contains_any(&["select"]) && !cursor.contains_any(&["policy"]) {
        // A misspelt VIEW must not pass for an object without lineage.
        return Err(cursor.unexpected());
    } else {
        return Ok(opaque::other_object(cursor));
    };
    let if_not_exists = cursor.eat("if not exists");
    let offset = cursor.offset();
    let name = cursor.table_name().ok_or_else(|| cursor.unexpected())?;
    let mut create = Create { if_not_exists, ..Create::new(name, offset, kind, &cursor) };
    // A global temporary table keeps its definition, so other scripts use it.
    create.temporary |= modifiers.contains_any(&["temp", "temporary", "volatile"])
        && !modifiers.contains_any(&["global"]);
    create.replaces = modifiers.contains_any(&["replace"]);
    create.materialized = modifiers.contains_any(&["materialized", "dynamic"]);
    create.recursive = modifiers.contains_any(&["recursive"]);
    // Teradata's options come before the columns.
    if cursor.at_symbol(b',') {
        cursor.until(|at| at.at_symbol(b'(') && is_last_group(*at) || at.at("as"));
    }
    create.problem = body(cursor, &mut create).err();
    if cursor.code.dialect.streams.is_some() {
        // One session runs many files.
        create.temporary = false;
    } else if create.query.is_none() && kind == Kind::Table {
        cursor.group();
        create.location =
            super::transfer::setting(cursor, &["location", "external_location", "uris", "path"]);
    }
    Ok(StatementKind::Create(Box::new(create)))
}

/// Whether no other option follows the brackets at the cursor.
fn is_last_group(mut cursor: Cursor) -> bool {
    cursor.skip();
    !cursor.at_symbol(b',') && !cursor.at_symbol(b'(')
}

/// `CACHE TABLE t AS SELECT …` makes a temporary view. The cursor stands after CACHE.
pub fn cached(mut cursor: Cursor) -> Option<StatementKind> {
    cursor.eat("lazy");
    let offset = cursor.after().offset();
    let name = cursor.eat("table").then(|| cursor.table_name())??;
    let mut create = Create { temporary: true, ..Create::new(name, offset, Kind::View, &cursor) };
    body(cursor, &mut create).ok()?;
    Some(StatementKind::Create(Box::new(create)))
}

/// Takes the words between CREATE or ALTER and the kind of object.
pub fn modifiers<'a>(cursor: &mut Cursor<'a>) -> Cursor<'a> {
    let statements = &cursor.code.dialect.statements;
    let mut setting = false;
    cursor.until(|at| {
        setting |= at.at_any(&["algorithm", "definer", "sql security"]);
        let is_object = at.at_any(&["view", "table"]) || statements.routines.has(at.word());
        is_object || !(setting || statements.modifiers.has(at.word()))
    })
}

fn starts_query(at: &Cursor) -> bool {
    let mut inner = *at;
    while inner.eat_symbol(b'(') {}
    let is_cte = |mut with: Cursor| {
        with.eat("with")
            && (with.eat("recursive") || {
                with.name().is_some() && {
                    with.group();
                    with.at("as") && !with.at("as select")
                }
            })
    };
    inner.at_any(&["select", "sel"]) || is_cte(inner)
}

fn body(mut cursor: Cursor, create: &mut Create) -> Result<(), Problem> {
    let mut listed = false;
    let mut options = false;
    let is_job = cursor.code.dialect.streams.is_some();
    while !cursor.is_done() {
        let before = cursor;
        if !listed && let Some(model) = model_table(&mut cursor) {
            if cursor.at("with data") {
                create.clone = Some((model, before.offset()));
            } else {
                create.elements.push(Element::Like(model));
            }
            options = true;
        } else if let Some(source) = rows_source(&mut cursor) {
            create.source = Some(source);
            options = true;
        } else if starts_query(&cursor)
            || (cursor.eat("as") && !cursor.at_any(&["node", "edge", "filetable"]))
        {
            return query(cursor, create);
        } else if cursor.at_symbol(b'(') && !listed && !options {
            let list = cursor.group().ok_or_else(|| unclosed(&before))?;
            column::elements(list, &mut create.elements)?;
            listed = true;
        } else if is_job && cursor.eat("with") {
            create.options = streams::options(cursor.group().ok_or_else(|| unclosed(&before))?);
            options = true;
        } else if is_job && cursor.eat("like") {
            create.elements.splice(..0, cursor.table_name().map(Element::Like));
        } else if cursor.eat("partition of") {
            create.partition = true;
            create.parents.extend(cursor.table_name());
            (listed, options) = (true, true);
        } else if cursor.eat("inherits") {
            let items = cursor.group().map(Cursor::items).unwrap_or_default();
            create.parents.extend(items.into_iter().filter_map(|mut item| item.table_name()));
        } else if !listed && cursor.eat("like") {
            create.elements.extend(cursor.table_name().map(Element::Like));
        } else if !listed && !cursor.at("copy grants") && cursor.eat_any(&["clone", "copy"]) {
            let offset = cursor.offset();
            create.clone = cursor.table_name().map(|name| (name, offset));
        } else if cursor.eat_any(&["for system_time as of", "version as of", "timestamp as of"]) {
            options = true;
        } else if cursor.eat("partitioned by") {
            // Hive declares further columns here. Others name columns that are there already.
            let items = cursor.group().map(Cursor::items).unwrap_or_default();
            let typed = |item: &Cursor| item.rest.get(1).is_some_and(|next| next.kind == Lex::Word);
            for mut item in items {
                if typed(&item) {
                    column::elements(item, &mut create.elements)?;
                } else if item.rest.len() == 1 {
                    create.partition_columns.extend(item.name());
                }
            }
        } else if cursor.eat("comment") || cursor.eat("description") {
            cursor.eat_symbol(b'=');
            create.description = cursor.string().map(Into::into).or(create.description.take());
        } else if cursor.eat("options") {
            create.description =
                cursor.group().and_then(column::description_option).or(create.description.take());
        } else if cursor.eat("on cluster") || cursor.eat("uuid") {
            cursor.advance();
        } else if cursor.eat_any(&["copy grants", "stored as", "execute as"]) || cursor.eat("using")
        {
            // A module's or a format's own arguments are not a list of columns.
            options |= before.at("using");
            if before.at("using") {
                create.format = Some(cursor.word().into());
            }
        } else if !listed && cursor.at("to") && create.kind == Kind::View {
            cursor.advance();
            create.feeds = cursor.table_name();
        } else {
            options = true;
            cursor.skip();
        }
    }
    if create.kind == Kind::View { Err(cursor.unexpected()) } else { Ok(()) }
}

/// Takes `AS t`, where a table's name stands and no query.
fn model_table(cursor: &mut Cursor) -> Option<TableName> {
    let mut ahead = *cursor;
    let is_name = ahead.eat("as") && !ahead.at_any(&["table", "node", "edge", "filetable", "with"]);
    let name = is_name.then(|| ahead.table_name())??;
    (ahead.is_done() || ahead.at_any(&["engine", "with data", "with no data"])).then(|| {
        *cursor = ahead;
        name
    })
}

/// Takes `ENGINE = Distributed(cluster, db, t)`, or a dictionary's `SOURCE(clickhouse(db 'd' table 't'))`.
fn rows_source(cursor: &mut Cursor) -> Option<(TableName, bool)> {
    let mut ahead = *cursor;
    let (mut parts, is_engine) = (Vec::new(), ahead.eat("engine"));
    if is_engine {
        ahead.eat_symbol(b'=');
        let dialect = cursor.code.dialect;
        let &place = dialect.forwarding_engines.get(&ahead.word().to_ascii_lowercase())?;
        ahead.advance();
        let arguments = ahead.group()?.items();
        let names = arguments.get(place - 1..=place)?.iter().filter(|item| item.rest.len() == 1);
        parts.extend(names.filter_map(|&(mut item)| item.name()));
    } else {
        let mut kind = ahead.eat("source").then(|| ahead.group())??;
        let settings = kind.eat("clickhouse").then(|| kind.group())??;
        let setting = |key: &str| {
            let mut at = settings;
            at.until(|at| at.at(key));
            at.after().name()
        };
        parts.extend(setting("db").into_iter().chain([setting("table")?]));
    }
    parts.retain(|part| !part.text().is_empty());
    *cursor = ahead;
    Some((TableName::new(parts)?, is_engine))
}

fn unclosed(at: &Cursor) -> Problem {
    Problem::new(GapCode::Parse, at.offset(), "this bracket is never closed")
}

fn query(mut cursor: Cursor, create: &mut Create) -> Result<(), Problem> {
    const TAILS: &[&str] = &[
        "with check option",
        "with local check option",
        "with cascaded check option",
        "with read only",
        "with no schema binding",
        "distributed randomly",
        "on commit preserve rows",
    ];
    let mut tail = cursor;
    cursor = tail.until(|at| {
        at.at_any(&["with data", "with no data"])
            && !at.after().after().at("as")
            && !at.after().after().at_symbol(b'(')
    });
    while TAILS.iter().any(|tail| cursor.trim_end(tail)) {}
    if cursor.is_done() {
        return Err(cursor.unexpected());
    }
    let offset = cursor.offset();
    let mut source = cursor;
    // `AS TABLE t` copies a table.
    if source.eat("table")
        && let Some(name) = source.table_name()
        && source.is_done()
    {
        create.clone = Some((name, offset));
    } else {
        create.query = Some(cursor.range());
    }
    Ok(())
}

/// `SELECT … INTO t`. `target` stands after INTO.
pub fn select_into(whole: Cursor, mut target: Cursor) -> StatementKind {
    let temporary = target.eat_any(&["temporary", "temp"]);
    while target.eat_any(&["unlogged", "table"]) {}
    let offset = target.offset();
    let is_table =
        !target.word().starts_with('@') && !target.at_any(&["outfile", "dumpfile", "strict"]);
    let Some(name) = target.table_name().filter(|_| is_table && !target.at_symbol(b',')) else {
        let problem = Problem::unsupported(offset, "SELECT INTO a variable or a file");
        return StatementKind::Opaque(Box::new(opaque::Opaque::of(
            whole.code,
            whole.range(),
            problem,
        )));
    };
    let mut create = Create::new(name, offset, Kind::Table, &whole);
    create.temporary |= temporary;
    create.query = Some(whole.range());
    StatementKind::Create(Box::new(create))
}

/// `@name table (…)`. `columns` stands at the list.
pub fn table_variable(mut name: Cursor, columns: Cursor) -> Option<StatementKind> {
    let offset = name.offset();
    let mut create = Create::new(name.table_name()?, offset, Kind::Table, &name);
    create.temporary = true;
    create.problem = body(columns, &mut create).err();
    Some(StatementKind::Create(Box::new(create)))
}
