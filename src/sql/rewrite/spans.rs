//! Finds where names, values and items end among tokens.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{Tokens, budget, group_length, is, starts_with};

/// The words that end a clause's list.
const CLAUSES: &[&str] = &[
    "from",
    "where",
    "prewhere",
    "group",
    "having",
    "qualify",
    "window",
    "order",
    "limit",
    "union",
    "except",
    "intersect",
    "minus",
    "join",
    "left",
    "right",
    "inner",
    "full",
    "cross",
    "settings",
    "format",
    "into",
    "on",
    "returning",
    "select",
];

/// Every scan asks this of each token, and so pays here.
fn opens(token: &TokenWithSpan) -> bool {
    budget::spend(1);
    matches!(token.token, Token::LParen | Token::LBracket | Token::LBrace)
}

fn closes(token: &TokenWithSpan) -> bool {
    matches!(token.token, Token::RParen | Token::RBracket | Token::RBrace)
}

/// The length of the next token, or of the brackets that it opens. `None` where the enclosing brackets close.
pub fn step(tokens: &Tokens) -> Option<usize> {
    let mut depth = 0;
    let end = tokens.iter().position(|token| {
        depth += i32::from(opens(token)) - i32::from(closes(token));
        depth <= 0
    })?;
    (depth == 0).then_some(end + 1)
}

/// Where the tokens' clause ends, or with `at_comma` their first item.
pub fn item_end(tokens: &Tokens, at_comma: bool) -> usize {
    let mut end = 0;
    while let Some(length) = step(&tokens[end..]) {
        let rest = &tokens[end..];
        let is_clause = CLAUSES.iter().any(|word| is(&rest[0], word))
            && !(starts_with(&rest[1..], &["("])
                && ["left", "right", "format"].iter().any(|word| is(&rest[0], word)));
        if is_clause || at_comma && is(&rest[0], ",") {
            break;
        }
        end += length;
    }
    end
}

/// How many of the processed tokens belong to the item that they end in. It starts after a comma, an opening
/// bracket or one of `words`.
pub fn item_so_far(done: &Tokens, words: &[&str]) -> usize {
    let mut depth = 0;
    let is_inside = |token: &&TokenWithSpan| {
        depth += i32::from(closes(token) || is(token, "end"))
            - i32::from(opens(token) || is(token, "case"));
        let is_boundary = is(token, ",")
            || token.token == Token::Arrow
            || words.iter().any(|word| is(token, word));
        depth > 0 || depth == 0 && !is_boundary
    };
    done.iter().rev().take_while(is_inside).count()
}

/// The processed tokens before the bracket that is open, and those since.
pub fn around_open_bracket(done: &Tokens) -> Option<(&Tokens, &Tokens)> {
    let mut depth = 0;
    let open = done.iter().rposition(|token| {
        depth += i32::from(closes(token)) - i32::from(opens(token));
        depth < 0
    })?;
    Some((&done[..open], &done[open + 1..]))
}

/// The parts between commas.
pub fn items(mut tokens: &Tokens) -> Vec<&Tokens> {
    let (mut all, mut end) = (Vec::new(), 0);
    while let Some(length) = step(&tokens[end..]) {
        if is(&tokens[end], ",") {
            all.push(&tokens[..end]);
            (tokens, end) = (&tokens[end + 1..], 0);
        } else {
            end += length;
        }
    }
    all.extend(Some(tokens).filter(|last| !last.is_empty()));
    all
}

/// The first place outside brackets that is wanted.
pub fn find(tokens: &Tokens, is_wanted: impl Fn(&Tokens) -> bool) -> Option<usize> {
    let mut at = 0;
    while !is_wanted(Some(&tokens[at..]).filter(|rest| !rest.is_empty())?) {
        at += step(&tokens[at..])?;
    }
    Some(at)
}

/// The processed tokens at the current bracket level, last first.
pub fn same_level(done: &Tokens) -> impl Iterator<Item = &TokenWithSpan> {
    let mut depth = 0;
    let levels = done.iter().rev().map_while(move |token| {
        budget::spend(1);
        depth += i32::from(token.token == Token::RParen) - i32::from(token.token == Token::LParen);
        (depth >= 0).then_some((depth, token))
    });
    levels.filter(|(depth, _)| *depth == 0).map(|(_, token)| token)
}

/// The length of the dotted name that the tokens start with.
pub fn name_length(tokens: &Tokens) -> usize {
    let dots =
        tokens.iter().skip(1).step_by(2).take_while(|token| token.token == Token::Period).count();
    (1 + 2 * dots).min(tokens.len())
}

/// The length of a value that is made of literals, names, calls, sums and casts.
pub fn value_length(tokens: &Tokens) -> usize {
    let mut length = 0;
    loop {
        let rest = &tokens[length..];
        let is_typed =
            ["timestamp", "date", "interval"].iter().any(|kind| starts_with(rest, &[kind]))
                && !starts_with(&rest[1..], &["("]);
        length += group_length(rest).unwrap_or_else(|| {
            let name = name_length(rest)
                + usize::from(is_typed)
                + usize::from(starts_with(rest, &["interval"]));
            name + rest.get(name..).and_then(group_length).unwrap_or(0)
        });
        match tokens.get(length).map(|next| &next.token) {
            Some(Token::Plus | Token::Minus | Token::Mul | Token::Div | Token::DoubleColon) => {
                length += 1
            }
            _ => return length.min(tokens.len()),
        }
    }
}
