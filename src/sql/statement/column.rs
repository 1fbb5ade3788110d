//! Definitions of columns and of keys. What is not known is stepped over.

use std::ops::Range;

use super::cursor::Cursor;
use super::data_type;
use crate::catalog::{Column, ColumnPosition, Name, TableConstraint, TableName, Type};
use crate::ledger::{ConstraintKind, Text};
use crate::sql::Problem;
use crate::sql::lex::Kind;

pub enum Element {
    Column(Box<ColumnDef>),
    Key(Box<TableConstraint<TableName>>),
    /// The columns of another table.
    Like(TableName),
}

pub struct ColumnDef {
    pub column: Column,
    /// The expression of a generated column.
    pub computed: Option<Range<usize>>,
    /// The expression of its default, where that may read other columns.
    pub default: Option<Range<usize>>,
    pub keys: Vec<TableConstraint<TableName>>,
    pub place: Option<ColumnPosition>,
}

pub fn elements(list: Cursor, out: &mut Vec<Element>) -> Result<(), Problem> {
    for item in list.items() {
        out.extend(element(item)?);
    }
    Ok(())
}

/// `None` for an element that does not affect lineage, such as an index.
pub fn element(mut cursor: Cursor) -> Result<Option<Element>, Problem> {
    let start = cursor;
    if cursor.eat("like") {
        return Ok(cursor.table_name().map(Element::Like));
    }
    if is_index(cursor) {
        return Ok(None);
    }
    let named = cursor.eat("constraint");
    let is_key = |at: &Cursor| at.at_any(&["primary key", "foreign key", "unique", "check"]);
    if named || is_key(&cursor) {
        let name = if is_key(&cursor) { None } else { cursor.name() };
        let key = key(&mut cursor, None, &start).map(|key| TableConstraint { name, ..key });
        return Ok(key.map(|key| Element::Key(Box::new(key))));
    }
    definition(cursor).map(|column| Some(Element::Column(Box::new(column))))
}

/// `KEY by_name (name)` is an index, and `key varchar(20)` a column.
fn is_index(mut cursor: Cursor) -> bool {
    if cursor.at_any(&[
        "period for",
        "watermark for",
        "exclude using",
        "not null",
        "supplemental log",
    ]) {
        return true;
    }
    let sure = cursor.eat_any(&["fulltext", "spatial"]) && cursor.at_any(&["key", "index"]);
    let start = cursor;
    if !cursor.eat_any(&["key", "index", "exclude", "projection"]) && !sure {
        return start.at_symbol(b'(');
    }
    let name = if cursor.at_symbol(b'(') { "" } else { cursor.word() };
    let is_type = [
        "varchar",
        "nvarchar",
        "char",
        "text",
        "nullable",
        "array",
        "map",
        "row",
        "struct",
        "lowcardinality",
        "enum",
    ];
    if is_type.iter().any(|word| word.eq_ignore_ascii_case(name)) {
        return false;
    }
    cursor.name();
    let clause = cursor.at_any(&["using", "clustered", "nonclustered", "unique"])
        || cursor.contains_any(&["granularity"]);
    sure || clause
        || cursor.group().is_some_and(|list| {
            matches!(list.kind(), Some(Kind::Word | Kind::Quoted | Kind::Symbol(b'(')))
        })
}

/// Reads a key or a check, of the table or of the column `own`.
fn key(
    cursor: &mut Cursor,
    own: Option<&Name>,
    start: &Cursor,
) -> Option<TableConstraint<TableName>> {
    let kind = if cursor.eat("primary key") {
        ConstraintKind::PrimaryKey
    } else if cursor.eat("unique") {
        ConstraintKind::Unique
    } else if cursor.eat("check") {
        ConstraintKind::Check
    } else if cursor.eat("foreign key") || cursor.at("references") {
        ConstraintKind::ForeignKey
    } else {
        return None;
    };
    let mut key = TableConstraint::new(kind, own.into_iter().cloned().collect(), start.position());
    if own.is_none() || kind == ConstraintKind::Check {
        cursor.until(|at| at.at_symbol(b'('));
    }
    if kind == ConstraintKind::Check {
        key.expression = Some(cursor.group()?.excerpt());
    } else if own.is_none() {
        key.columns = cursor.names();
    }
    if kind == ConstraintKind::ForeignKey && cursor.eat("references") {
        key.target = Some((cursor.table_name()?, cursor.names()));
        cursor.eat_any(&["match full", "match simple", "match partial"]);
        while cursor.at_any(&["on delete", "on update"]) {
            let on_delete = cursor.at("on delete");
            cursor.eat_any(&["on delete", "on update"]);
            let actions = ["cascade", "restrict", "set null", "set default", "no action"];
            let action = actions.into_iter().find(|action| cursor.eat(action));
            key.on_delete = action.filter(|_| on_delete).map(Text::from).or(key.on_delete);
        }
    }
    Some(key)
}

pub fn at_option(at: &Cursor) -> bool {
    at.code.dialect.words.column_options.has(at.word())
        || at.at_any(&["character set", "with options", "with masking", "with tag", "with default"])
}

/// Takes the expression after DEFAULT.
pub fn default(cursor: &mut Cursor) -> Option<Text> {
    let start = cursor.offset();
    let mut in_case = false;
    let value = cursor.until(|at| {
        in_case = (in_case || at.at("case")) && !at.at("end");
        at.offset() > start && !in_case && at_option(at)
    });
    (!value.is_done() && !value.at("null")).then(|| value.excerpt())
}

/// The `description` among BigQuery's options.
pub fn description_option(options: Cursor) -> Option<Text> {
    let mut items = options.items().into_iter();
    let text = items.find_map(|mut item| {
        if item.eat("description") && item.eat_symbol(b'=') { item.string() } else { None }
    });
    text.map(|text| text.trim_matches('"').into())
}

pub fn definition(mut cursor: Cursor) -> Result<ColumnDef, Problem> {
    let dialect = cursor.code.dialect;
    let at = Some(cursor.position());
    let name = cursor.name().ok_or_else(|| cursor.unexpected())?;
    let mut column = Column { at, nullable: Some(true), ..Column::new(name.clone()) };
    let written = cursor.until_past_type(at_option);
    let symbols = written
        .rest
        .iter()
        .filter_map(|lexeme| if let Kind::Symbol(byte) = lexeme.kind { Some(byte) } else { None });
    if crate::limits::nests_too_deeply(symbols) {
        return Err(Problem::too_deep(written.rest[0].start as usize));
    }
    column.data_type = data_type::read(written);
    let written = column.data_type.as_ref().and_then(|data_type| data_type.name.as_deref());
    if let Some(plain) = written.and_then(|name| dialect.serials.get(name)) {
        (column.data_type, column.nullable) = (Some(Type::named(plain.clone())), Some(false));
        column.is_identity = true;
    }
    let mut def =
        ColumnDef { column, computed: None, default: None, keys: Vec::new(), place: None };
    let mut constraint = None;
    while !cursor.is_done() {
        let (start, column) = (cursor, &mut def.column);
        if cursor.eat("constraint") {
            constraint = cursor.name();
        } else if dialect.streams.is_some() && super::streams::message_part(&mut cursor, column) {
        } else if let Some(key) = key(&mut cursor, Some(&name), &start) {
            def.keys.push(TableConstraint { name: constraint.take(), ..key });
        } else if cursor.eat("not null") {
            (column.nullable, constraint) = (Some(false), None);
        } else if cursor.eat("default") {
            let value = cursor;
            (column.default, constraint) = (default(&mut cursor), None);
            def.default =
                Some(value.up_to(&cursor).range()).filter(|_| dialect.defaults_read_columns);
        } else if cursor.eat_any(&["as identity", "identity", "auto_increment"]) {
            (column.nullable, column.is_auto_filled) = (Some(false), dialect.inserts_skip_identity);
            column.is_identity = true;
        } else if cursor.eat_any(&["by default", "as row", "on update", "on null", "collate"]) {
        } else if cursor.eat_any(&["as", "materialized", "alias"]) {
            let is_end = |at: &Cursor| {
                at.at_any(&[
                    "stored",
                    "virtual",
                    "persisted",
                    "not null",
                    "comment",
                    "constraint",
                    "codec",
                    "primary",
                    "unique",
                    "null",
                    "after",
                    "options",
                ])
            };
            let mut cases = 0;
            let mut is_test = false;
            let formula = cursor.until(|at| {
                cases += i32::from(at.at("case")) - i32::from(at.at("end"));
                let ends = cases == 0 && !is_test && is_end(at);
                is_test = at.at("is") || (is_test && at.at("not"));
                ends
            });
            def.computed = Some(formula.range());
            column.is_auto_filled = dialect.inserts_skip_identity || dialect.inserts_skip_generated;
            column.is_hidden |= dialect.hides_generated;
        } else if cursor.eat_any(&["invisible", "hidden", "ephemeral"]) {
            column.is_hidden = true;
        } else if cursor.eat("comment") {
            column.description = cursor.string().map(Into::into);
        } else if cursor.eat("options") {
            column.description = cursor.group().and_then(description_option);
        } else if cursor.eat("first") {
            def.place = Some(ColumnPosition::First);
        } else if cursor.eat("after") {
            def.place = cursor.name().map(ColumnPosition::After);
        } else if cursor.offset() == start.offset() {
            cursor.skip();
        }
    }
    Ok(def)
}
