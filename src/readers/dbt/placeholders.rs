//! Replaces the unknown values in rendered SQL with text that parses, and reports those that
//! may hide lineage.

use super::context::Engine;
use crate::jinja::{Mark, MarkedStr, Unknown, UnknownKind, Value};
use crate::sql::{self, Dialect, SyntaxPosition};

/// An unknown value in the rendered SQL that may hide lineage.
pub struct Placeholder {
    pub id: u32,
    pub mark: Option<Mark>,
}

pub fn fill(engine: &Engine, sql: MarkedStr) -> (MarkedStr, Vec<Placeholder>) {
    if sql.placeholders().next().is_none() {
        return (sql, Vec::new());
    }
    let dialect = engine.host.dialect();
    let starts: Vec<_> = sql.placeholders().map(|(_, range)| range.start).collect();
    let (mut filled, mut holes, mut done) = (MarkedStr::default(), Vec::new(), 0);
    for ((id, range), position) in
        sql.placeholders().zip(sql::placeholder_positions(sql.as_str(), &starts, dialect))
    {
        let (unknown, mark) = (&engine.unknowns[id as usize], sql.mark_at(range.start));
        let name = &sql.as_str()[range.clone()];
        filled.append_part(&sql, done..range.start, None);
        done = range.end;
        let mark = mark.map(|mark| Mark { verbatim: false, ..mark });
        let mut write = |text: &str| filled.push(text, mark, None);
        match (unknown.kind, position) {
            (UnknownKind::UnlistedColumn, _) => write(&sql::unlisted_columns(&unknown.excluded)),
            (UnknownKind::Setting, SyntaxPosition::Relation)
            | (_, SyntaxPosition::Text | SyntaxPosition::Qualifier | SyntaxPosition::Name) => {
                write(name)
            }
            (UnknownKind::MissingMacro, SyntaxPosition::MoreColumns) => {
                write(&format!(", {name}()"))
            }
            (_, SyntaxPosition::Clause | SyntaxPosition::MoreColumns) => write(" "),
            (_, SyntaxPosition::Relation) => write(&format!("{name}()")),
            (_, SyntaxPosition::Query) => write(&format!("select * from {name}()")),
            (_, SyntaxPosition::With) => write(&format!("with {name} as (select 1)")),
            (UnknownKind::MissingMacro, SyntaxPosition::Value) => {
                write(&format!("{name}("));
                for (index, argument) in sql_arguments(unknown, dialect).iter().enumerate() {
                    filled.push(if index > 0 { ", " } else { "" }, mark, None);
                    filled.append_part(argument, 0..argument.as_str().len(), mark);
                }
                filled.push(")", mark, None);
            }
            (_, SyntaxPosition::Value) => write(name),
        }
        let hides_lineage = match unknown.kind {
            UnknownKind::UnlistedColumn => false,
            UnknownKind::Setting => {
                !matches!(position, SyntaxPosition::Text | SyntaxPosition::Qualifier)
                    && ["var.", "env.", "choice."]
                        .iter()
                        .any(|kind| unknown.label.starts_with(kind))
            }
            UnknownKind::QueryResult | UnknownKind::MissingMacro => {
                position != SyntaxPosition::Text
            }
        };
        if hides_lineage {
            holes.push(Placeholder { id, mark });
        }
    }
    filled.append_part(&sql, done..sql.as_str().len(), None);
    (filled, holes)
}

/// The arguments of a missing macro that may be SQL: strings that read as one expression.
fn sql_arguments(unknown: &Unknown, dialect: &Dialect) -> Vec<MarkedStr> {
    let items = unknown
        .arguments
        .iter()
        .flat_map(|argument| argument.elements().unwrap_or_else(|| vec![argument.clone()]));
    let texts = items.filter_map(|item| {
        if let Value::Str(text) = item { Some(MarkedStr::clone(&text)) } else { None }
    });
    texts.filter(|text| sql::is_expression(text.as_str(), dialect)).collect()
}
