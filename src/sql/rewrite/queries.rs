//! The token rewrites for the clauses of queries and writes.

use sqlparser::tokenizer::Token;

use super::spans::{around_open_bracket, find, items};
use super::{
    Edit, NamedRule, Tokens, delete_tokens, follows, group_length, is, marker, rewrite, same_level,
    starts_with, words,
};
use crate::sql::Dialect;

pub const RULES: &[NamedRule] = &[
    ("corresponding", "full left inner outer union except intersect", corresponding),
    ("limited_branch", "union", limited_branch),
    ("comma_update", ",", comma_update),
    ("listed_join", "(", listed_join),
    ("piped_drop", "drop", piped_drop),
    ("inline_function", "with", inline_function),
];

/// `left union all corresponding by (a, b)` is a union by name, after a branch that says which columns it keeps.
fn corresponding(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let is_any =
        |at: usize, words: &[&str]| rest.get(..=at).is_some_and(|upto| follows(upto, words));
    let operator = (0..3).find(|&at| !is_any(at, &["full", "left", "inner", "outer"]))?;
    if !is_any(operator, &["union", "except", "intersect"])
        || !is_any(operator + 1, &["all", "distinct"])
    {
        return None;
    }
    let mut used = operator + 2;
    let is_strict = is_any(used, &["strict"]);
    used += usize::from(is_strict);
    let is_corresponding = is_any(used, &["corresponding"]);
    used += if is_corresponding {
        1
    } else {
        2 * usize::from(starts_with(&rest[used..], &["by", "name"]))
    };
    let listed =
        rest.get(used + 1..).and_then(group_length).filter(|_| is_any(used, &["by", "on"]));
    if operator == 0 && !is_corresponding && listed.is_none() {
        return None;
    }
    let kept = match listed {
        Some(length) => [&words(&rest[0], marker::ONLY), &rest[used + 1..=used + length]].concat(),
        None if is(&rest[0], "left") => words(&rest[0], &format!("{} ( )", marker::LEFT)),
        None if is(&rest[0], "inner") || operator == 0 && !is_strict => {
            words(&rest[0], &format!("{} ( )", marker::INNER))
        }
        None => Vec::new(),
    };
    used += listed.map_or(0, |length| length + 1);
    let mut own = rest[operator..operator + 2].to_vec();
    if is(&own[0], "union") {
        own.extend(words(&rest[0], "by name"));
        if !kept.is_empty() {
            own = [own.clone(), words(&rest[0], "select"), kept, own].concat();
        }
    }
    Some(Edit::new(used, own))
}

/// A branch of a union may be sorted and limited without brackets.
fn limited_branch(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let mut clauses =
        same_level(done).take_while(|token| !is(token, "select") && !is(token, "union"));
    if !is(&rest[0], "union") || !clauses.any(|token| is(token, "limit") || is(token, "order")) {
        return None;
    }
    let select = same_level(done).find(|token| is(token, "select"))?;
    let start = done.iter().rposition(|token| std::ptr::eq(token, select))?;
    let branch = [&words(select, "("), &done[start..], &words(select, ")"), &rest[..1]];
    Some(Edit { taken_back: done.len() - start, ..Edit::new(1, branch.concat()) })
}

/// `update a, b set …` is `update a cross join b set …`.
fn comma_update(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let is_target = rest[0].token == Token::Comma
        && starts_with(done, &["update"])
        && find(done, |at| is(&at[0], "set") || is(&at[0], "from")).is_none()
        && around_open_bracket(done).is_none();
    is_target.then(|| Edit::new(1, words(&rest[0], "cross join")))
}

/// `|> drop a, b` is `|> select * except (a, b)`. The parser would take every later word for a name in the list.
fn piped_drop(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "drop") || done.last()?.token != Token::VerticalBarRightAngleBracket {
        return None;
    }
    let commas = rest.iter().skip(2).step_by(2).take_while(|token| is(token, ",")).count();
    let names = rest.get(1..2 * commas + 2)?;
    let select = [&words(&rest[0], "select * except ("), names, &words(&rest[0], ")")];
    Some(Edit::new(names.len() + 1, select.concat()))
}

/// `join (a, b)` is `join (a cross join b)`.
fn listed_join(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    let is_value = done.len() > 1 && is(&done[done.len() - 2], "distinct");
    if !follows(done, &["from", "join"])
        || is_value
        || !matches!(rest.get(1)?.token, Token::Word(_))
    {
        return None;
    }
    if follows(&rest[..2], &["select", "with", "values", "table"]) {
        return None;
    }
    let end = group_length(rest)? - 1;
    let tables = Some(items(&rest[1..end])).filter(|tables| tables.len() > 1)?;
    let tables: Vec<_> = tables.into_iter().map(|table| rewrite(table.to_vec(), dialect)).collect();
    let joined = tables.join(&words(&rest[0], "cross join")[..]);
    Some(Edit::new(end + 1, [&rest[..1], &joined, &rest[end..=end]].concat()))
}

/// A function that is defined before its query cannot read a table, so it is called as any unknown one is.
fn inline_function(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !starts_with(rest, &["with", "function"]) || !is(rest.get(3)?, "(") {
        return None;
    }
    let starts_query = |at: &Tokens| {
        follows(&at[..1], &["select", "values", "table"])
            || is(&at[0], "with") && !starts_with(&at[1..], &["("])
    };
    delete_tokens(3 + find(&rest[3..], starts_query)?)
}
