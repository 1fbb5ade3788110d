//! SQL that application code runs: its bind parameters, its dynamic text, and its result rows.

use std::ops::Range;

use super::bind::{self, Output, QueryTarget};
use super::dialect::Dialect;
use super::lex::{Kind, Lexeme, Lexer};
use super::program::{DYNAMIC_PLACEHOLDER, is_placeholder_table, remove_placeholder_facts};
use super::{Context, Statement, StatementKind, parse, statement_facts};
use crate::catalog::{Fact, Flow};
use crate::ledger::Gap;

/// What a `?` in prepared text stands for.
pub enum Parameter {
    Position(usize),
    Name(String),
    /// Text that the code interpolates, as the numbers of its placeholders.
    Placeholders(Vec<usize>),
}

/// The text of the dynamic placeholder with this number.
pub fn dynamic_placeholder(number: usize) -> String {
    format!("{DYNAMIC_PLACEHOLDER}{number}}}")
}

fn placeholder_numbers(text: &str) -> Vec<usize> {
    text.split(DYNAMIC_PLACEHOLDER)
        .skip(1)
        .filter_map(|rest| rest.split('}').next()?.parse().ok())
        .collect()
}

/// Replaces each parameter, in any driver's style, with `?`. All offsets are preserved.
pub fn prepare(
    sql: &str,
    dialect: &Dialect,
    is_named: impl Fn(&str) -> bool,
) -> (String, Vec<(usize, Parameter)>) {
    let lexemes: Vec<_> = Lexer::new(sql, 0..sql.len(), &dialect.lexis).collect();
    let mut found = Vec::<(Range<usize>, Parameter)>::new();
    let mut marks = Vec::new();
    let mut blanks = Vec::new();
    let mut count = 0;
    for (index, lexeme) in lexemes.iter().enumerate() {
        let (start, text) = (lexeme.start as usize, lexeme.text(sql));
        let rest = &sql[start..];
        let before = sql[..start].chars().next_back();
        let length = |from: usize| {
            from + rest[from..]
                .find(|c: char| !c.is_alphanumeric() && c != '_')
                .unwrap_or(rest.len() - from)
        };
        let is_attached = before.is_some_and(|c| c.is_alphanumeric() || ":_)]\"".contains(c));
        let (length, parameter) = match rest.as_bytes() {
            _ if found.last().is_some_and(|(range, _)| range.end > start)
                || blanks.contains(&(start..start + 1)) =>
            {
                continue;
            }
            _ if text.contains(DYNAMIC_PLACEHOLDER) => {
                match placeholder_use(sql, &lexemes, index) {
                    PlaceholderUse::Value => {
                        (text.len(), Parameter::Placeholders(placeholder_numbers(text)))
                    }
                    PlaceholderUse::Schema => {
                        blanks.push(start..lexeme.end as usize + 1);
                        continue;
                    }
                    PlaceholderUse::Name => continue,
                }
            }
            _ if matches!(lexeme.kind, Kind::String | Kind::Quoted | Kind::Template) => continue,
            [b'%', b'%', ..] => {
                blanks.push(start + 1..start + 2);
                continue;
            }
            [b'%', b's' | b'd' | b'b' | b't', ..] if length(1) == 2 => {
                count += 1;
                (2, Parameter::Position(count - 1))
            }
            [b'%', b'(', ..] if rest[length(2)..].starts_with(")s") => {
                (length(2) + 2, Parameter::Name(rest[2..length(2)].into()))
            }
            [b'$' | b'?' | b':', b'1'..=b'9', ..]
                if !is_attached && let Ok(number) = rest[1..length(1)].parse::<usize>() =>
            {
                (length(1), Parameter::Position(number - 1))
            }
            [b'?', ..] => {
                marks.push(start);
                continue;
            }
            [sign @ (b':' | b'@' | b'$'), first, ..]
                if !is_attached
                    && (first.is_ascii_alphabetic() || *first == b'_')
                    && (*sign == b':' || is_named(&rest[1..length(1)])) =>
            {
                (length(1), Parameter::Name(rest[1..length(1)].into()))
            }
            _ => continue,
        };
        found.push((start..start + length, parameter));
    }
    // Beside parameters of another style, `?` is an operator.
    if found.iter().all(|(_, parameter)| matches!(parameter, Parameter::Placeholders(_))) {
        found.extend(
            marks
                .into_iter()
                .zip(0..)
                .map(|(start, index)| (start..start + 1, Parameter::Position(index))),
        );
    }
    let mut text = sql.to_owned();
    for (range, sign) in found
        .iter()
        .map(|(range, _)| (range.clone(), "?"))
        .chain(blanks.into_iter().map(|range| (range, "")))
    {
        text.replace_range(
            range.clone(),
            &format!("{sign}{}", " ".repeat(range.len() - sign.len())),
        );
    }
    (text, found.into_iter().map(|(range, parameter)| (range.start, parameter)).collect())
}

enum PlaceholderUse {
    Value,
    /// The placeholder qualifies a name that is written out.
    Schema,
    Name,
}

fn placeholder_use(sql: &str, lexemes: &[Lexeme], index: usize) -> PlaceholderUse {
    const BEFORE_NAMES: &[&str] = &[
        "from", "join", "into", "update", "table", "exists", "view", "as", "set", "select", "by",
        ".",
    ];
    let own = lexemes[index];
    let is_alone = own.text(sql).starts_with(DYNAMIC_PLACEHOLDER)
        && own.text(sql).find('}') == Some(own.text(sql).len() - 1);
    let follows_name_word = index > 0
        && BEFORE_NAMES.iter().any(|word| lexemes[index - 1].text(sql).eq_ignore_ascii_case(word));
    match own.kind {
        Kind::String => PlaceholderUse::Value,
        _ if is_alone
            && sql[own.end as usize..].starts_with('.')
            && !sql[own.end as usize + 1..].starts_with(DYNAMIC_PLACEHOLDER) =>
        {
            PlaceholderUse::Schema
        }
        _ if !is_alone || follows_name_word => PlaceholderUse::Name,
        _ => PlaceholderUse::Value,
    }
}

/// The name under which [`Variables`](super::Variables) holds what the `?` at this offset is given.
pub fn parameter_name(offset: usize) -> String {
    super::variables::parameter_key("?", offset as u32)
}

/// Returns a statement's result and its facts. `dynamic` is the gap to report if the text has
/// placeholders.
pub fn run(cx: Context, statement: &Statement, dynamic: Option<&Gap>) -> (Output, Vec<Fact>) {
    let range = statement.range.clone();
    let start = statement.range.start;
    let returning = |snippet| {
        parse::statement(&cx.code, snippet).and_then(|tree| bind::returning(cx, &tree, start)).ok()
    };
    let bound = match &statement.kind {
        StatementKind::Query => parse::query(&cx.code, &range.into())
            .and_then(|query| bind::query(cx, &query, QueryTarget::default(), start))
            .ok(),
        StatementKind::LiteralRows(..)
            if cx.variables.iter().next().is_some() || has_word(cx, range.clone(), "returning") =>
        {
            returning(&range.into())
        }
        StatementKind::Write(parts) if let [only] = &parts[..] => returning(only),
        _ => None,
    };
    let (mut output, mut facts) = match bound {
        Some(bind::Bound { output, facts }) => (output, facts),
        None if matches!(statement.kind, StatementKind::LiteralRows(..))
            && cx.variables.iter().next().is_some() =>
        {
            let as_write = Statement::new(
                statement.range.clone(),
                StatementKind::Write(vec![statement.range.clone().into()]),
            );
            (Output::default(), statement_facts(cx, &as_write))
        }
        None => (Output::default(), statement_facts(cx, statement)),
    };
    if let Some(gap) = dynamic {
        let is_known = |flow: &Flow| {
            !is_placeholder_table(&flow.table)
                && !flow
                    .from
                    .iter()
                    .chain(&flow.to)
                    .any(|name| name.text().contains(DYNAMIC_PLACEHOLDER))
        };
        output.write.flows.retain(is_known);
        for opening in &mut output.write.stars {
            opening.flows.retain(is_known);
        }
        let reads = output.write.all_flows().map(|flow| flow.table.clone()).collect();
        output.gaps = vec![crate::catalog::PendingGap { gap: gap.clone(), reads }];
        if !remove_placeholder_facts(&mut facts, gap) {
            facts.push(Fact::Gap(None, output.gaps[0].clone()));
        }
    }
    (output, facts)
}

fn has_word(cx: Context, range: Range<usize>, word: &str) -> bool {
    cx.code.lex(range).any(|lexeme| lexeme.is(cx.code.sql, word))
}
