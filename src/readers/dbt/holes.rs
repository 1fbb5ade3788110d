//! Replaces the unknown values in rendered SQL with text that parses, and reports those that
//! may hide lineage.

use super::context::Engine;
use crate::jinja::{Mark, Str, Unknown, Value, Why};
use crate::sql::{self, Dialect, Position};

/// An unknown value in the rendered SQL that may hide lineage.
pub struct Hole {
    pub id: u32,
    pub mark: Option<Mark>,
}

pub fn fill(engine: &Engine, sql: Str) -> (Str, Vec<Hole>) {
    if sql.holes().next().is_none() {
        return (sql, Vec::new());
    }
    let dialect = engine.host.dialect();
    let starts: Vec<_> = sql.holes().map(|(_, range)| range.start).collect();
    let (mut filled, mut holes, mut done) = (Str::default(), Vec::new(), 0);
    for ((id, range), position) in sql.holes().zip(sql::positions(sql.as_str(), &starts, dialect)) {
        let (unknown, mark) = (&engine.unknowns[id as usize], sql.mark_at(range.start));
        let name = &sql.as_str()[range.clone()];
        filled.append_part(&sql, done..range.start, None);
        done = range.end;
        let mark = mark.map(|mark| Mark { verbatim: false, ..mark });
        let mut write = |text: &str| filled.push(text, mark, None);
        match (unknown.why, position) {
            (Why::Column, _) => write(&sql::unlisted_columns(&unknown.denied)),
            (Why::Setting, Position::Relation)
            | (_, Position::Text | Position::Qualifier | Position::Name) => write(name),
            (Why::Macro, Position::MoreColumns) => write(&format!(", {name}()")),
            (_, Position::Nothing | Position::MoreColumns) => write(" "),
            (_, Position::Relation) => write(&format!("{name}()")),
            (_, Position::Query) => write(&format!("select * from {name}()")),
            (_, Position::With) => write(&format!("with {name} as (select 1)")),
            (Why::Macro, Position::Value) => {
                write(&format!("{name}("));
                for (index, argument) in expressions(unknown, dialect).iter().enumerate() {
                    filled.push(if index > 0 { ", " } else { "" }, mark, None);
                    filled.append_part(argument, 0..argument.as_str().len(), mark);
                }
                filled.push(")", mark, None);
            }
            (_, Position::Value) => write(name),
        }
        let hides_lineage = match unknown.why {
            Why::Column => false,
            Why::Setting => {
                !matches!(position, Position::Text | Position::Qualifier)
                    && ["var.", "env.", "choice."]
                        .iter()
                        .any(|kind| unknown.label.starts_with(kind))
            }
            Why::Data | Why::Macro => position != Position::Text,
        };
        if hides_lineage {
            holes.push(Hole { id, mark });
        }
    }
    filled.append_part(&sql, done..sql.as_str().len(), None);
    (filled, holes)
}

/// The arguments of a missing macro that may be SQL: strings that read as one expression.
fn expressions(unknown: &Unknown, dialect: &Dialect) -> Vec<Str> {
    let items = unknown
        .arguments
        .iter()
        .flat_map(|argument| argument.elements().unwrap_or_else(|| vec![argument.clone()]));
    let texts =
        items.filter_map(
            |item| if let Value::Str(text) = item { Some(Str::clone(&text)) } else { None },
        );
    texts.filter(|text| sql::is_expression(text.as_str(), dialect)).collect()
}
