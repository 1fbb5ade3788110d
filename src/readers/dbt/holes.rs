//! Fills the places of unknown values with SQL that parses and keeps what is known, and says what
//! each of them hides.

use super::context::Engine;
use crate::jinja::{Mark, Str, Unknown, Value, Why};
use crate::sql::{self, Dialect, Position as Due};

/// An unknown value that stands in the code, and not in a string or a comment.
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
    for ((id, range), due) in sql.holes().zip(sql::positions(sql.as_str(), &starts, dialect)) {
        let (unknown, mark) = (&engine.unknowns[id as usize], sql.mark_at(range.start));
        let name = &sql.as_str()[range.clone()];
        filled.append_part(&sql, done..range.start, None);
        done = range.end;
        let mark = mark.map(|mark| Mark { verbatim: false, ..mark });
        let mut write = |text: &str| filled.push(text, mark, None);
        match (unknown.why, due) {
            (Why::Column, _) => write(&sql::unlisted_columns(&unknown.denied)),
            (Why::Setting, Due::Relation) | (_, Due::Text | Due::Qualifier | Due::Name) => {
                write(name)
            }
            (Why::Macro, Due::MoreColumns) => write(&format!(", {name}()")),
            (_, Due::Nothing | Due::MoreColumns) => write(" "),
            (_, Due::Relation) => write(&format!("{name}()")),
            (_, Due::Query) => write(&format!("select * from {name}()")),
            (_, Due::With) => write(&format!("with {name} as (select 1)")),
            (Why::Macro, Due::Value) => {
                write(&format!("{name}("));
                for (index, argument) in expressions(unknown, dialect).iter().enumerate() {
                    filled.push(if index > 0 { ", " } else { "" }, mark, None);
                    filled.append_part(argument, 0..argument.as_str().len(), mark);
                }
                filled.push(")", mark, None);
            }
            (_, Due::Value) => write(name),
        }
        let hides_lineage = match unknown.why {
            Why::Column => false,
            Why::Setting => {
                !matches!(due, Due::Text | Due::Qualifier)
                    && ["var.", "env.", "choice."]
                        .iter()
                        .any(|kind| unknown.label.starts_with(kind))
            }
            Why::Data | Why::Macro => due != Due::Text,
        };
        holes.extend(hides_lineage.then_some(Hole { id, mark }));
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
