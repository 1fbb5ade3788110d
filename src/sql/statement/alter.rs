//! ALTER TABLE, and the other statements that change a table in place.

use super::column::{self, ColumnDef, Element};
use super::cursor::Cursor;
use super::{SessionChange, StatementKind, create, data_type, opaque};
use crate::catalog::{Change, Name, TableConstraint, TableName};
use crate::ledger::ConstraintKind;
use crate::sql::Problem;
use crate::sql::snippet::Snippet;

pub struct Alter {
    pub table: TableName,
    /// Nothing happens unless the table is known.
    pub if_exists: bool,
    /// Each with its offset.
    pub actions: Vec<(Action, usize)>,
}

pub enum Action {
    /// Needs no other table to be looked up.
    Change(Change),
    Add(Element),
    Redefine(Box<ColumnDef>),
    Rename(TableName),
    SetSchema(Name),
    /// Makes that table a partition of this one.
    Attach(TableName),
    Detach(TableName),
    Inherit(TableName),
    /// Another name for the table.
    Alias(TableName),
    /// Rows move to `other` (`gives`), from it (`takes`), or both.
    Move {
        other: TableName,
        gives: bool,
        takes: bool,
    },
    /// Every value of the column is replaced by this expression.
    Convert(Name, std::ops::Range<usize>),
    Unknown(Problem),
}

impl Alter {
    pub fn aliases(&self) -> impl Iterator<Item = &TableName> {
        self.actions.iter().filter_map(|(action, _)| {
            if let Action::Alias(name) = action { Some(name) } else { None }
        })
    }

    /// The names that the table is given.
    pub fn new_names(&self) -> impl Iterator<Item = TableName> {
        self.actions.iter().filter_map(|(action, _)| action.new_name(&self.table))
    }
}

impl Action {
    /// The name that a table called `old` has afterwards, if this renames or moves it.
    pub fn new_name(&self, old: &TableName) -> Option<TableName> {
        match self {
            Self::Rename(new) if new.qualifiers().is_empty() => {
                Some(TableName::qualified(old.qualifiers(), new.last().clone()))
            }
            Self::Rename(new) => Some(new.clone()),
            Self::SetSchema(schema) => {
                Some(TableName::qualified(std::slice::from_ref(schema), old.last().clone()))
            }
            _ => None,
        }
    }
}

/// The cursor stands after ALTER.
pub fn read(mut cursor: Cursor) -> Result<StatementKind, Problem> {
    let start = cursor;
    if cursor.eat("session set") {
        return Ok(super::search_path(cursor)
            .map_or(StatementKind::NoOp, |path| StatementKind::Use(SessionChange::Schemas(path))));
    }
    if cursor.eat("schema") {
        return schema(cursor);
    } else if cursor.at("database") && renames_database(cursor) {
        return Err(Problem::unsupported(cursor.offset(), "a database that changes its name"));
    }
    create::modifiers(&mut cursor);
    if cursor.code.dialect.statements.routines.has(cursor.word()) && cursor.contains_any(&["as"]) {
        return opaque::routine(cursor, "a routine");
    }
    let is_view = cursor.at("view");
    let whole = cursor;
    if !cursor.eat_any(&["table", "view"]) {
        return Ok(opaque::other_object(cursor));
    }
    if is_view && cursor.contains_any(&["select"]) {
        return create::read(start);
    }
    let if_exists = cursor.eat("if exists");
    let only = cursor.eat("only");
    let named = cursor;
    let table = cursor.table_name().ok_or_else(|| cursor.unexpected())?;
    let named = named.up_to(&cursor).range();
    cursor.eat_symbol(b'*');
    cursor.eat_any(&["with check", "with nocheck"]);
    if cursor.eat("on cluster") {
        cursor.advance();
    }
    // ClickHouse's mutations.
    let write = Snippet::at(start.offset());
    if cursor.at("delete where") {
        return Ok(StatementKind::Write(vec![
            write.words("delete from").source(named).source(cursor.after().range()),
        ]));
    } else if cursor.at("update") && cursor.contains_any(&["where"]) {
        return Ok(StatementKind::Write(vec![
            write.words("update").source(named).words("set").source(cursor.after().range()),
        ]));
    }
    let mut actions = Vec::new();
    let mut verb = "";
    for mut item in cursor.items() {
        let offset = item.offset();
        let mut found = Vec::new();
        // In `ADD a int, b int` the verb carries over.
        let verbs = ["add", "drop", "alter", "modify", "change", "rename"];
        let own = verbs.into_iter().find(|verb| item.eat(verb));
        verb = own.unwrap_or(if is_other_action(&item) { "" } else { verb });
        if let Err(problem) = action(verb, item, &mut found) {
            found.push(Action::Unknown(problem));
        }
        actions.extend(found.into_iter().map(|action| match action {
            Action::Change(Change::DropColumn { name, cascade: false }) if only => {
                (Action::Change(Change::DropOwnColumn(name)), offset)
            }
            action => (action, offset),
        }));
    }
    Ok(if actions.is_empty() {
        opaque::doubtful(whole)
    } else {
        StatementKind::Alter(vec![Alter { table, if_exists, actions }])
    })
}

fn renames_database(mut cursor: Cursor) -> bool {
    cursor.until(|at| at.at_any(&["rename to", "swap with", "modify name"]));
    !cursor.is_done()
}

/// The cursor stands after ALTER SCHEMA.
fn schema(mut cursor: Cursor) -> Result<StatementKind, Problem> {
    cursor.eat("if exists");
    let Some(old) = cursor.table_name() else { return Ok(StatementKind::NoOp) };
    if cursor.at("swap") {
        return Err(Problem::unsupported(cursor.offset(), "a swap of two schemas"));
    } else if !cursor.eat("rename to") {
        return Ok(StatementKind::NoOp);
    }
    let new = cursor.table_name().ok_or_else(|| cursor.unexpected())?;
    Ok(StatementKind::InSchemas(
        vec![old.last().clone()],
        vec![Change::SetSchema(new.last().clone())],
    ))
}

fn is_other_action(item: &Cursor) -> bool {
    item.code.dialect.words.idle_actions.has(item.word())
        || item.at_any(&["attach", "inherit", "swap", "exchange", "switch", "append"])
}

fn action(verb: &str, mut cursor: Cursor, out: &mut Vec<Action>) -> Result<(), Problem> {
    let start = cursor;
    let unknown = || Problem::unsupported(start.offset(), "this ALTER TABLE action");
    match verb {
        "add" => return add(cursor, out),
        "drop" => drop(cursor, out),
        "rename" => out.extend(rename(cursor)),
        "alter" | "modify"
            if cursor.at_any(&[
                "constraint",
                "index",
                "check",
                "partition",
                "order by",
                "ttl",
                "setting",
                "distkey",
                "sortkey",
                "diststyle",
            ]) => {}
        "alter" | "modify" => {
            cursor.eat("column");
            cursor.eat("if exists");
            for item in cursor.group().map_or(vec![cursor], Cursor::items) {
                alter_column(item, out)?;
            }
        }
        "change" => {
            cursor.eat("column");
            let old = cursor.name().ok_or_else(unknown)?;
            let def = column::definition(cursor)?;
            out.push(Action::Change(Change::RenameColumn(old, def.column.name.clone())));
            out.push(Action::Redefine(Box::new(def)));
        }
        _ if cursor.eat("set schema") => out.extend(cursor.name().map(Action::SetSchema)),
        _ if cursor.at_any(&["move partition", "attach partition", "attach part"])
            && let mut other = cursor
            && let _ = other.until(|at| at.at_any(&["to table", "from"]))
            && !other.is_done()
            && !cursor.contains_any(&["values"]) =>
        {
            let gives = other.eat("to table");
            other.eat("from");
            out.push(Action::Move {
                other: other.table_name().ok_or_else(unknown)?,
                gives,
                takes: !gives,
            });
        }
        _ if cursor.eat("attach partition") => out.extend(cursor.table_name().map(Action::Attach)),
        _ if cursor.eat("detach partition") => out.extend(cursor.table_name().map(Action::Detach)),
        _ if cursor.at_any(&[
            "swap with",
            "exchange",
            "switch",
            "append from",
            "replace partition",
        ]) =>
        {
            let gives = cursor.at_any(&["swap", "exchange", "switch"]);
            let takes = !cursor.at("switch");
            cursor.until(|at| at.at_any(&["with", "to", "from"]));
            cursor.advance();
            cursor.eat("table");
            out.push(Action::Move {
                other: cursor.table_name().ok_or_else(unknown)?,
                gives,
                takes,
            });
        }
        _ if cursor.eat("inherit") => out.extend(cursor.table_name().map(Action::Inherit)),
        _ if cursor.eat_any(&["comment", "set comment"]) => {
            cursor.eat_symbol(b'=');
            out.push(Action::Change(Change::SetDescription(None, cursor.string().map(Into::into))));
        }
        _ if is_other_action(&cursor) => {}
        _ => return Err(unknown()),
    }
    Ok(())
}

fn add(mut cursor: Cursor, out: &mut Vec<Action>) -> Result<(), Problem> {
    let sure = cursor.eat_any(&["column", "columns"]);
    cursor.eat("if not exists");
    if !sure
        && cursor.at_any(&[
            "partition",
            "row access",
            "search optimization",
            "default",
            "data metric",
            "system versioning",
        ])
    {
        return Ok(());
    }
    for item in cursor.group().map_or(vec![cursor], Cursor::items) {
        let element = if sure {
            Some(Element::Column(Box::new(column::definition(item)?)))
        } else {
            column::element(item)?
        };
        out.extend(element.map(Action::Add));
    }
    Ok(())
}

fn drop(mut cursor: Cursor, out: &mut Vec<Action>) {
    if cursor.eat("primary key") {
        return out.push(Action::Change(Change::DropPrimaryKey));
    }
    let is_key = cursor.eat_any(&["constraint", "foreign key", "index", "key", "check"]);
    let is_column = !is_key && cursor.eat_any(&["column", "columns"]);
    cursor.eat("if exists");
    let others = [
        "partition",
        "row access",
        "all row",
        "clustering key",
        "search optimization",
        "period",
        "unique",
        "projection",
        "unused",
        "system versioning",
    ];
    if !is_key && !is_column && cursor.at_any(&others) {
        return;
    }
    let cascade = cursor.contains_any(&["cascade"]);
    let names =
        if cursor.at_symbol(b'(') { cursor.names() } else { cursor.name().into_iter().collect() };
    let change =
        |name| if is_key { Change::DropKey(name) } else { Change::DropColumn { name, cascade } };
    out.extend(names.into_iter().map(change).map(Action::Change));
}

fn rename(mut cursor: Cursor) -> Option<Action> {
    if cursor.eat_any(&["to", "as"]) {
        return cursor.table_name().map(Action::Rename);
    }
    if !cursor.eat("column")
        && cursor.at_any(&["constraint", "index", "key", "partition"])
        && !cursor.at("key to")
    {
        return None;
    }
    cursor.eat("if exists");
    let old = cursor.table_name()?;
    Some(if cursor.eat("to") {
        Action::Change(Change::RenameColumn(old.last().clone(), cursor.name()?))
    } else {
        Action::Rename(old)
    })
}

fn alter_column(mut cursor: Cursor, out: &mut Vec<Action>) -> Result<(), Problem> {
    let start = cursor;
    let name = cursor.name().ok_or_else(|| cursor.unexpected())?;
    let change = if cursor.eat_any(&["set not null", "not null"]) {
        Change::SetNullable(name, false)
    } else if cursor.eat_any(&["drop not null", "null"]) {
        Change::SetNullable(name, true)
    } else if cursor.eat_any(&["set default", "default"]) {
        let default = column::default(&mut cursor);
        Change::SetDefault(name, default)
    } else if cursor.eat("drop default") {
        Change::SetDefault(name, None)
    } else if cursor.eat("comment") {
        Change::SetDescription(Some(name), cursor.string().map(Into::into))
    } else if cursor.eat_any(&["type", "set data type", "set type"]) {
        let data_type = data_type::read(cursor.until_past_type(column::at_option))
            .ok_or_else(|| cursor.unexpected())?;
        cursor.until(|at| at.at("using"));
        if cursor.eat("using") && !cursor.is_done() {
            out.push(Action::Convert(name.clone(), cursor.range()));
        }
        Change::SetType(name, data_type)
    } else if cursor.at_any(&[
        "set", "unset", "drop", "add", "reset", "restart", "options", "encode", "first", "after",
    ]) {
        return Ok(());
    } else {
        out.push(Action::Redefine(Box::new(column::definition(start)?)));
        return Ok(());
    };
    out.push(Action::Change(change));
    Ok(())
}

/// `RENAME TABLE a TO b, c TO d`. The cursor stands after RENAME.
pub fn renames(mut cursor: Cursor) -> Result<StatementKind, Problem> {
    if cursor.at_any(&["user", "database", "object"]) {
        return Ok(StatementKind::NoOp);
    }
    cursor.eat_any(&["table", "tables"]);
    let rename = |mut item: Cursor| {
        let (offset, table) = (item.offset(), item.table_name()?);
        if !item.eat("to") {
            return None;
        }
        let new = item.table_name()?;
        Some(Alter { table, if_exists: false, actions: vec![(Action::Rename(new), offset)] })
    };
    let alters =
        cursor.items().into_iter().map(|item| rename(item).ok_or_else(|| item.unexpected()));
    alters.collect::<Result<_, _>>().map(StatementKind::Alter)
}

/// A unique index over plain columns, and all rows, is a key. The cursor stands after UNIQUE.
pub fn unique_index(mut cursor: Cursor) -> Option<StatementKind> {
    let (offset, at) = (cursor.offset(), cursor.position());
    while cursor.eat_any(&["clustered", "nonclustered", "index", "concurrently", "if not exists"]) {
    }
    let name = if cursor.at("on") { None } else { cursor.table_name() };
    if !cursor.eat("on") {
        return None;
    }
    cursor.eat("only");
    let table = cursor.table_name()?;
    cursor.until(|at| at.at_symbol(b'('));
    let mut list = cursor;
    let computed = list.group()?.rest.iter().any(|l| l.kind == crate::sql::lex::Kind::Symbol(b'('));
    if computed || cursor.contains_any(&["where"]) {
        return None;
    }
    let name = name.map(|name| name.last().clone());
    let key = TableConstraint {
        name,
        ..TableConstraint::new(ConstraintKind::Unique, cursor.names(), at)
    };
    let actions = vec![(Action::Add(Element::Key(Box::new(key))), offset)];
    Some(StatementKind::Alter(vec![Alter { table, if_exists: true, actions }]))
}

/// The arguments of T-SQL's `sp_rename`.
pub fn sp_rename(list: Cursor) -> Option<StatementKind> {
    let texts = list
        .items()
        .into_iter()
        .map(|item| item.rest.last().filter(|last| last.kind == crate::sql::lex::Kind::String));
    let Some(texts) =
        texts.map(|text| Some(text?.content(list.code.sql))).collect::<Option<Vec<_>>>()
    else {
        let problem = Problem::new(
            crate::ledger::GapCode::Dynamic,
            list.offset(),
            "what is renamed is only known at run time",
        );
        return Some(StatementKind::Opaque(Box::new(opaque::Opaque::of(
            list.code,
            list.range(),
            problem,
        ))));
    };
    let name = |sql: &String| super::table_name(&crate::sql::Code { sql, ..*list.code });
    let old = name(texts.first()?)?;
    let new = name(texts.get(1)?)?.last().clone();
    let (table, action) = match texts.get(2).map(|kind| kind.to_ascii_lowercase()).as_deref() {
        Some("column") => (
            TableName::new(old.qualifiers().to_vec())?,
            Action::Change(Change::RenameColumn(old.last().clone(), new)),
        ),
        Some("object") | None => (old, Action::Rename(new.into())),
        Some(_) => return Some(StatementKind::NoOp),
    };
    Some(StatementKind::Alter(vec![Alter {
        table,
        if_exists: true,
        actions: vec![(action, list.offset())],
    }]))
}

/// `s for t`, or a stream's `s on table t`.
pub fn alias(mut cursor: Cursor) -> Option<StatementKind> {
    cursor.eat("if not exists");
    let (offset, name) = (cursor.offset(), cursor.table_name()?);
    cursor.until(|at| at.at_any(&["for", "on"]));
    cursor.advance();
    if cursor.at_any(&["stage", "directory"]) {
        return None;
    }
    cursor.eat_any(&["table", "view", "external table", "dynamic table"]);
    let actions = vec![(Action::Alias(name), offset)];
    Some(StatementKind::Alter(vec![Alter {
        table: cursor.table_name()?,
        if_exists: false,
        actions,
    }]))
}

/// `EXCHANGE TABLES a AND b`. The cursor stands after EXCHANGE.
pub fn exchange(mut cursor: Cursor) -> Option<StatementKind> {
    let offset = cursor.offset();
    if !cursor.eat("tables") {
        return None;
    }
    let table = cursor.table_name()?;
    if !cursor.eat("and") {
        return None;
    }
    let other = cursor.table_name()?;
    let actions = vec![(Action::Move { other, gives: true, takes: true }, offset)];
    Some(StatementKind::Alter(vec![Alter { table, if_exists: false, actions }]))
}
