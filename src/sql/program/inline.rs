//! Lifts the assignments inside a statement out of it, as queries that run before it: `@a := …` in
//! any expression, and T-SQL's `update t set @a = …`.

use super::parser::{ProgramParser, may_find_no_row};
use super::{AssignTarget, Op};
use crate::catalog::Name;
use crate::limits;
use crate::sql::Problem;
use crate::sql::snippet::Snippet;
use crate::sql::statement::Cursor;

/// Words that end the FROM and WHERE of a query.
const LATER_CLAUSES: &[&str] = &[
    "group by",
    "having",
    "window",
    "order by",
    "limit",
    "into",
    "for update",
    "for share",
    "lock in",
    "union",
    "except",
    "intersect",
    "on duplicate",
    "option",
    "output",
];
/// Other words that end an expression, unless they are within its CASE.
const EXPRESSION_ENDS: &[&str] = &[
    "from",
    "where",
    "as",
    "asc",
    "desc",
    "when",
    "then",
    "else",
    "end",
    "set",
    "join",
    "inner join",
    "left join",
    "right join",
    "cross join",
    "left outer",
    "right outer",
    "separator",
];

struct Lifted<'a> {
    variable: &'a str,
    value: Cursor<'a>,
    /// The FROM and WHERE over which the value is computed.
    rows: Option<Snippet>,
    is_optional: bool,
    /// It stands in a derived table of no table, and so runs before any row is read.
    is_initial: bool,
}

impl ProgramParser {
    pub fn lift_assignments(&mut self, whole: Cursor) {
        let dialect = whole.code.dialect;
        let mut statement = whole;
        let ctes = whole
            .at("with")
            .then(|| statement.until(|at| at.at_any(&["select", "update", "delete", "merge"])));
        let mut all = Vec::new();
        if dialect.session.inline_assignments && whole.code.sql[whole.range()].contains(":=") {
            collect(whole, None, false, 0, &mut all);
        } else if dialect.scripting.bare_statements && statement.at_any(&["update", "merge"]) {
            collect_from_update(statement, &mut all);
        }
        if all.len() > limits::INLINE_ASSIGNMENTS {
            let problem =
                Problem::unsupported(whole.offset(), "so many assignments in one statement");
            return self.emit_opaque(whole.code, whole.range(), problem);
        }
        let uses = |text: Cursor, variable: &str| {
            text.rest
                .iter()
                .filter(|word| word.text(text.code.sql).eq_ignore_ascii_case(variable))
                .count()
        };
        let (initial, rest): (Vec<_>, Vec<_>) = all.iter().partition(|one| one.is_initial);
        // One row may read what the row before it has assigned.
        let repeats = rest.len() > 1
            && rest.iter().any(|one| {
                one.rows.is_some() && rest.iter().any(|other| uses(one.value, other.variable) > 0)
            });
        for (index, one) in initial.iter().chain(&rest).enumerate() {
            if repeats && index == initial.len() {
                self.ops.push(Op::Loop);
            }
            let mut query = Snippet::at(one.value.offset());
            if let Some(ctes) = ctes {
                query = query.source(ctes.range());
            }
            query = query.words("select").source(one.value.range());
            if let Some(rows) = &one.rows {
                query = query.then(rows);
            }
            self.assign(vec![AssignTarget::Variable(vec![Name::new(one.variable)])], query, false);
            self.set_optional(
                !one.is_initial && (one.is_optional || uses(whole, one.variable) > 1),
            );
        }
        if repeats {
            self.ops.push(Op::End);
        }
    }
}

/// `rows` is those of the enclosing query, with whether it may have none.
fn collect<'a>(
    mut cursor: Cursor<'a>,
    mut rows: Option<(Snippet, bool)>,
    is_derived: bool,
    depth: usize,
    all: &mut Vec<Lifted<'a>>,
) {
    let is_set = depth == 0 && cursor.at("set");
    let (mut is_in_from, mut is_initial, mut starts_item) = (false, false, false);
    while !cursor.is_done() && depth < limits::NESTING && all.len() <= limits::INLINE_ASSIGNMENTS {
        if cursor.at("select")
            || (depth == 0 && rows.is_none() && cursor.at_any(&["update", "delete"]))
        {
            let own =
                rows_of(cursor).map(|own| (own, !cursor.at("select") || may_find_no_row(cursor)));
            is_initial = own.is_none() && is_derived;
            rows = own.or(rows.filter(|_| !is_derived));
        }
        if cursor.at_any(&["from", "update"]) {
            is_in_from = true;
        } else if cursor.at_any(&["select", "where", "set"]) || cursor.at_any(LATER_CLAUSES) {
            is_in_from = false;
        }
        let mut value = cursor.after();
        // SET assigns its own items.
        if cursor.word().starts_with('@') && value.eat_operator(":=") && !(is_set && starts_item) {
            let (rows, is_optional) = rows.clone().unzip();
            let (variable, value) = (cursor.word(), expression(value));
            all.push(Lifted {
                variable,
                value,
                rows,
                is_optional: is_optional == Some(true),
                is_initial,
            });
        }
        let follows_start = starts_item;
        starts_item = cursor.at_symbol(b',') || cursor.at_any(&["set", "from", "join"]);
        match cursor.group() {
            Some(inside) => {
                collect(inside, rows.clone(), is_in_from && follows_start, depth + 1, all)
            }
            None => cursor.advance(),
        }
    }
}

fn expression<'a>(mut cursor: Cursor<'a>) -> Cursor<'a> {
    let mut cases = 0;
    cursor.until(|at| {
        cases += i32::from(at.at("case"));
        let ends = cases == 0
            && (at.at_symbol(b',') || at.at_any(EXPRESSION_ENDS) || at.at_any(LATER_CLAUSES));
        cases -= i32::from(at.at("end"));
        ends
    })
}

/// The FROM and WHERE of a SELECT, an UPDATE or a DELETE.
fn rows_of(mut cursor: Cursor) -> Option<Snippet> {
    let start = Snippet::at(cursor.offset());
    let updated = cursor.eat("update").then(|| cursor.until(|at| at.at("set")));
    cursor.until(|at| at.at_any(&["from", "where", "union", "except", "intersect"]));
    let rest = cursor.until(|at| at.at_any(LATER_CLAUSES));
    let start = match updated {
        Some(tables) if !rest.at("from") => start.words("from").source(tables.range()),
        _ if rest.at("from") => start,
        _ => return None,
    };
    Some(if rest.is_done() { start } else { start.source(rest.range()) })
}

/// The two tables of a MERGE, and the condition that joins them.
fn merged_rows(mut cursor: Cursor) -> Snippet {
    let start = Snippet::at(cursor.offset());
    cursor.eat_any(&["merge into", "merge"]);
    let target = cursor.until(|at| at.at("using"));
    let source = cursor.after().until(|at| at.at_any(&["when matched", "when not matched"]));
    start.words("from").source(target.range()).words("join").source(source.range())
}

fn collect_from_update<'a>(whole: Cursor<'a>, all: &mut Vec<Lifted<'a>>) {
    let mut cursor = whole;
    cursor.until(|at| at.at("set"));
    let mut items = Vec::new();
    while cursor.eat("set") {
        let ends = ["from", "where", "output", "option", "when matched", "when not matched"];
        items.extend(cursor.until(|at| at.at_any(&ends)).items());
        cursor.until(|at| at.at("set"));
    }
    for mut item in items {
        let variable = item.take(1).word();
        if !variable.starts_with('@') || !item.eat_operator("=") {
            continue;
        }
        // `@a = b = …` assigns both.
        let mut value = item;
        let value =
            if value.table_name().is_some() && value.eat_operator("=") { value } else { item };
        all.push(Lifted {
            variable,
            value,
            rows: if whole.at("merge") { Some(merged_rows(whole)) } else { rows_of(whole) },
            is_optional: true,
            is_initial: false,
        });
    }
}
