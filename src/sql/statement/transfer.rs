//! Parses COPY, LOAD, UNLOAD and EXPORT, which move rows from or to a file.

use super::StatementKind;
use super::cursor::Cursor;
use crate::catalog::{Name, TableName};
use crate::sql::Problem;
use crate::sql::lex::{Kind, Lexeme, dollar_tag_length};
use crate::sql::snippet::Snippet;

/// A file whose columns are those of the table that it fills.
pub struct Load {
    pub file: String,
    pub table: TableName,
    /// The listed columns with their offsets. Empty means all columns.
    pub columns: Vec<(Name, usize)>,
    /// Where the file is named.
    pub offset: usize,
}

pub struct Unload {
    pub file: String,
    pub query: Snippet,
}

pub fn read(whole: Cursor) -> Result<StatementKind, Problem> {
    let mut cursor = whole;
    let body = if cursor.eat("copy into") {
        copy_into(cursor)
    } else if cursor.eat_any(&["copy", "bulk insert"]) {
        copy(cursor)
    } else if cursor.eat("load data") || cursor.eat("load xml") {
        load_data(cursor)
    } else if cursor.at("load") {
        // Extensions and libraries.
        Some(StatementKind::NoOp)
    } else if cursor.eat("unload") {
        unload(cursor)
    } else if cursor.eat("export data") {
        export(cursor)
    } else if cursor.eat("export table") {
        copy(cursor)
    } else {
        None
    };
    body.ok_or_else(|| Problem::unsupported(whole.offset(), "this way to or from a file"))
}

/// A path in quotes, a stage, or a placeholder.
pub fn path(cursor: &mut Cursor) -> Option<String> {
    let is_bare = cursor.word().starts_with('@') || cursor.kind() == Some(Kind::Template);
    match cursor.string() {
        None if is_bare => Some(cursor.take(1).rest[0].text(cursor.code.sql).into()),
        None if cursor.eat_symbol(b':') => cursor.name().map(|name| format!(":{name}")),
        text => text,
    }
}

/// The first path that one of these settings has, at any depth: `uris = ['…']`, `location '…'`.
pub fn setting(mut cursor: Cursor, names: &[&str]) -> Option<(String, usize)> {
    while !cursor.is_done() {
        let is_named = cursor.at_any(names)
            || cursor.kind() == Some(Kind::String) && { cursor }
                .string()
                .is_some_and(|text| names.contains(&&*text));
        cursor.advance();
        let mut value = cursor;
        while is_named
            && (value.eat_symbol(b'=') || value.eat_symbol(b'[') || value.eat_symbol(b'('))
        {
        }
        let offset = value.offset();
        if is_named && let Some(path) = path(&mut value) {
            return Some((path, offset));
        }
    }
    None
}

fn load(table: TableName, mut list: Cursor, (file, offset): (String, usize)) -> StatementKind {
    StatementKind::Load(Box::new(Load {
        file,
        table,
        columns: super::column_list(&mut list),
        offset,
    }))
}

fn unload_statement(file: String, query: Snippet) -> StatementKind {
    StatementKind::Unload(Box::new(Unload { file, query }))
}

/// `t (a, b)` or `(select …)`, as a query.
fn source(cursor: &mut Cursor) -> Option<Snippet> {
    if let Some(query) = cursor.group() {
        return Some(query.range().into());
    }
    let start = *cursor;
    cursor.table_name()?;
    let table = start.up_to(cursor).range();
    let select = Snippet::at(table.start).words("select");
    Some(
        cursor
            .group()
            .map_or(select.clone().words("*"), |list| select.source(list.range()))
            .words("from")
            .source(table),
    )
}

/// PostgreSQL, Redshift and DuckDB: `t (a) from '…'`, `t to '…'` and `(select …) to '…'`.
fn copy(mut cursor: Cursor) -> Option<StatementKind> {
    let mut start = cursor;
    let query = source(&mut cursor)?;
    let (table, list) = (start.table_name(), start);
    // Redshift lists its options between the two.
    cursor.until(|at| at.at_any(&["from", "to"]));
    let is_load = cursor.at("from");
    cursor.advance();
    let offset = cursor.offset();
    let is_program = cursor.eat("program");
    // A command line may hold anything, and is never shown.
    let file = path(&mut cursor).filter(|_| !is_program);
    Some(match (is_load, file) {
        (true, Some(file)) => load(table?, list, (file, offset)),
        (true, None) => super::rows(table?, list),
        (false, file) => unload_statement(
            file.unwrap_or_else(|| if is_program { "a program" } else { "stdout" }.into()),
            query,
        ),
    })
}

/// Snowflake and Databricks: `t (a) from @stage`, `t from (select $1 from @stage)` and `@stage from t`.
fn copy_into(mut cursor: Cursor) -> Option<StatementKind> {
    if cursor.word().starts_with('@') || cursor.kind() == Some(Kind::String) {
        let file = path(&mut cursor)?;
        if !cursor.eat("from") {
            return None;
        }
        return Some(unload_statement(file, source(&mut cursor)?));
    }
    let target = cursor.until(|at| at.at("from"));
    cursor.advance();
    if let Some(query) = cursor.group() {
        let insert = Snippet::at(target.offset()).words("insert into").source(target.range());
        return Some(StatementKind::Write(vec![insert.source(query.range())]));
    }
    let mut list = target;
    let offset = cursor.offset();
    let table = list.table_name()?;
    // Without FROM, the table's own stage is meant.
    let file = path(&mut cursor).unwrap_or_else(|| format!("@%{table}"));
    Some(load(table, list, (file, offset)))
}

/// MySQL, Hive and BigQuery.
fn load_data(mut cursor: Cursor) -> Option<StatementKind> {
    let file = setting(cursor, &["infile", "inpath", "uris", "s3"])?;
    cursor.until(|at| at.at_any(&["into", "overwrite"]));
    while cursor.eat_any(&["overwrite", "into", "temp", "table"]) {}
    let start = cursor;
    let table = cursor.table_name()?;
    let written = start.up_to(&cursor).range();
    if cursor.eat("partition") {
        cursor.group();
    }
    let mut list =
        cursor.until(|at| at.at("from") || at.at("set") && at.after().after().at_symbol(b'='));
    list.until(|at| at.at_symbol(b'('));
    let is_variable = |lexeme: &Lexeme| lexeme.text(start.code.sql).starts_with('@');
    if !cursor.eat("set") && !list.rest.iter().any(is_variable) {
        return Some(load(table, list, file));
    }
    // A variable is a field of the file, and SET makes columns of such fields.
    let listed = list.group().map(Cursor::items).unwrap_or_default();
    let kept =
        listed.into_iter().filter(|item| !is_variable(&item.rest[0])).map(|item| (item, item));
    let pairs: Vec<_> = kept
        .chain(cursor.items().into_iter().map(|mut item| (item.take(1), item.after())))
        .collect();
    let mut insert = Snippet::at(file.1).words("insert into").source(written);
    let mut select = Snippet::at(file.1);
    for (index, (column, value)) in pairs.into_iter().enumerate() {
        insert = insert.words(if index == 0 { "(" } else { "," }).source(column.range());
        let mut done = value.offset();
        let end = value.range().end;
        select = select.words(if index == 0 { ") select" } else { "," });
        for variable in value.rest.iter().filter(|lexeme| is_variable(lexeme)) {
            select = select.source(done..variable.start as usize);
            done = variable.start as usize + 1;
        }
        select = select.source(done..end);
    }
    Some(StatementKind::Write(vec![
        insert.then(&select).words(format!("from '{}'", file.0.replace(['\'', '\\'], "/"))),
    ]))
}

/// Redshift's `('select …') to '…'`, and Athena's without the quotes.
fn unload(mut cursor: Cursor) -> Option<StatementKind> {
    let inside = cursor.group()?;
    if !cursor.eat("to") {
        return None;
    }
    let file = path(&mut cursor)?;
    let [only] = inside.rest else { return Some(unload_statement(file, inside.range().into())) };
    let text = only.text(inside.code.sql);
    let fence = dollar_tag_length(text).unwrap_or(1);
    let mut at = only.start as usize + fence;
    let end = (only.end as usize).checked_sub(fence)?;
    // A nested string is between doubled quotes. Its content is not needed.
    let mut query = Snippet::at(at);
    let inner = inside.code.sql.get(at..end)?;
    let mark = if inner.contains("\\'") { "\\'" } else { "''" };
    for (index, part) in inner.split(mark).enumerate() {
        query =
            if index % 2 == 0 { query.source(at..at + part.len()) } else { query.words("'…'") };
        at += part.len() + mark.len();
    }
    Some(unload_statement(file, query))
}

/// BigQuery's `options (uri = '…') as select …`.
fn export(mut cursor: Cursor) -> Option<StatementKind> {
    let options = cursor.until(|at| at.at("as"));
    let file = setting(options, &["uri"]).map_or_else(|| "a file".into(), |(file, _)| file);
    cursor.eat("as").then(|| unload_statement(file, cursor.range().into()))
}

/// Hive's `insert overwrite [local] directory '…' select …`. The cursor stands after INSERT.
pub fn into_directory(mut cursor: Cursor) -> Option<StatementKind> {
    if !cursor.eat_any(&["overwrite local directory", "overwrite directory"]) {
        return None;
    }
    let options =
        cursor.until(|at| at.at("select") || at.at("with") && !at.after().at("serdeproperties"));
    let file = path(&mut { options }).or_else(|| Some(setting(options, &["path"])?.0))?;
    Some(unload_statement(file, cursor.range().into()))
}

pub fn into_directory_after_ctes(mut cursor: Cursor) -> Option<StatementKind> {
    let ctes = cursor.until(|at| at.at_any(&["insert", "select"])).range();
    let StatementKind::Unload(unload) = into_directory(cursor.eat("insert").then_some(cursor)?)?
    else {
        return None;
    };
    Some(unload_statement(unload.file, Snippet::from(ctes).then(&unload.query)))
}

/// MySQL's `select … into outfile '…' … from …`. `target` stands after OUTFILE.
pub fn into_outfile(whole: Cursor, mut target: Cursor) -> Option<StatementKind> {
    let before = { whole }.take(whole.rest.len() - target.rest.len() - 2);
    let file = path(&mut target)?;
    target.until(|at| at.at("from"));
    Some(unload_statement(file, Snippet::from(before.range()).source(target.range())))
}
