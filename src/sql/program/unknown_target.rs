//! Finds the writes in dynamic SQL whose table's name is not all known. It reads words, since such
//! text rarely parses.

use super::dynamic::partial_gap;
use super::run::{ProgramRun, RunMode};
use super::strings::DYNAMIC_PLACEHOLDER;
use crate::catalog::{Fact, Name, NamePattern, UnknownWrite};
use crate::limits;
use crate::sql::Code;
use crate::sql::lex::Kind;
use crate::sql::statement::Cursor;
use crate::sql::variables::Variable;

/// The words before a table that is written, longest first.
const WRITES: &[&str] = &[
    "insert overwrite table",
    "insert overwrite into",
    "insert overwrite",
    "insert into table",
    "insert ignore into",
    "insert into",
    "insert",
    "merge into",
    "merge",
    "copy into",
    "into table",
    "into",
    "replace table",
    "update",
];

impl ProgramRun {
    /// `text` holds the strings that the statement at this offset may execute.
    pub(super) fn unknown_writes(&self, text: &Variable, offset: usize) -> Vec<Fact> {
        let frame = self.frame();
        let outer = frame.program.source.code();
        let mut facts = Vec::new();
        // A migration can only write the tables of its own time.
        for string in text
            .strings
            .all()
            .iter()
            .filter(|string| string.is_partial() && self.mode != RunMode::History)
        {
            let code = Code { sql: &string.sql, ..outer };
            let lexemes: Vec<_> =
                code.lex(0..code.sql.len()).take(limits::STATEMENT_TOKENS).collect();
            let (targets, sources) = tables(Cursor::new(&code, &lexemes));
            facts.extend(targets.into_iter().map(|(target, columns)| {
                Fact::UnknownWrite(Box::new(UnknownWrite {
                    system: frame.namespace.system.clone(),
                    target,
                    columns,
                    sources: sources.clone(),
                    metadata: text.value.flows.iter().map(|flow| flow.table.clone()).collect(),
                    gap: partial_gap(&outer, offset),
                }))
            }));
        }
        facts
    }
}

/// The unknown tables that are written, each with its listed columns, and all that are read.
fn tables(mut cursor: Cursor) -> (Vec<(NamePattern, Vec<Name>)>, Vec<NamePattern>) {
    let (mut targets, mut sources) = (Vec::new(), Vec::new());
    while !cursor.is_done() && targets.len() + sources.len() < 100 {
        let (is_update, is_create) = (cursor.at("update"), cursor.at("create table"));
        if cursor.eat("delete from") {
        } else if cursor.eat_any(&["from", "join", "using"]) {
            sources.extend(pattern(&mut cursor).filter(|name| !sources.contains(name)));
        } else if cursor.eat_any(WRITES) || cursor.eat("create table") {
            let Some(name) = pattern(&mut cursor).filter(|name| !name.is_known()) else { continue };
            let mut rest = cursor;
            if is_create && !rest.at("as") {
                continue;
            }
            let items = if is_update {
                rest.until(|at| at.at("set"));
                rest.eat("set")
                    .then(|| rest.until(|at| at.at_any(&["from", "where"]) || at.at_symbol(b';')))
            } else {
                rest.group().filter(|list| !list.at_any(&["select", "with"]))
            };
            if is_update && items.is_none() {
                continue;
            }
            let column = |mut item: Cursor| {
                let name = item.table_name().filter(|_| item.is_done() || item.at_symbol(b'='))?;
                Some(name.last().clone()).filter(|name| !name.text().contains(DYNAMIC_PLACEHOLDER))
            };
            let columns =
                items.map(Cursor::items).unwrap_or_default().into_iter().filter_map(column);
            targets.push((name, columns.collect()));
        } else {
            cursor.advance();
        }
    }
    (targets, sources)
}

/// Takes a name with all that is glued to it. `None` for a temporary table, or for no name.
fn pattern(cursor: &mut Cursor) -> Option<NamePattern> {
    let is_part = |kind| {
        matches!(
            kind,
            Kind::Word | Kind::Quoted | Kind::Template | Kind::Number | Kind::Symbol(b'.')
        )
    };
    let start = cursor.offset();
    let mut end = start;
    while let Some(next) =
        cursor.rest.first().filter(|next| next.start as usize == end && is_part(next.kind))
    {
        end = next.end as usize;
        cursor.advance();
    }
    let text = cursor.code.sql.get(start..end)?.replace(['[', ']', '"', '`'], "").to_lowercase();
    let mut pieces = text.split(DYNAMIC_PLACEHOLDER);
    let first = pieces.next().filter(|_| !text.is_empty() && !text.starts_with(['#', '@']))?;
    let rest = pieces.map(|piece| piece.split_once('}').map_or("", |(_, after)| after));
    let marked = [first].into_iter().chain(rest).collect::<Vec<_>>().join("\0");
    Some(NamePattern(
        marked.split('.').map(|part| part.split('\0').map(String::from).collect()).collect(),
    ))
}
