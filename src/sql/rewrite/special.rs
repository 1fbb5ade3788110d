//! The token rewrites that only some dialects need. A grammar lists its own under `rewrites`.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::spans::{around_open_bracket, find, items};
use super::{
    Edit, NamedRule, Tokens, delete_tokens, follows, group_length, is, marker, name_length,
    same_level, starts_with, token_at, word, words,
};
use crate::sql::dialect::Dialect;

pub const RULES: &[NamedRule] = &[
    ("hints", "with ( top option", hints),
    ("bare_delete", "delete", bare_delete),
    ("compound_assignment", "$word", compound_assignment),
    ("assigned_variable", "$word", super::variables::assigned_variable),
    ("typed_literal", "array struct map", typed_literal),
    ("piped_from", "from", piped_from),
    ("array_join", "array left inner", array_join),
    ("qualified_except", "except", qualified_except),
    ("named_by_string", "identifier", named_by_string),
    ("pattern", "final running pattern", pattern),
    ("prefix_alias", "$word", prefix_alias),
    ("xml", "for with xmlnamespaces", xml),
    ("scalar_with", "with", scalar_with),
    ("pivot_statement", "pivot unpivot", pivot_statement),
];

/// `with (nolock)`, `option (recompile)`, and the `top (9)` of a write.
fn hints(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    let is_hint = |token: &TokenWithSpan| matches!(&token.token, Token::Word(hint) if dialect.words.hints.has(&hint.value));
    let start = usize::from(!is(&rest[0], "("));
    let is_meant = if is(&rest[0], "with") {
        is_hint(rest.get(2)?) && !matches!(rest.get(3)?.token, Token::Word(_))
    } else if is(&rest[0], "(") {
        is(rest.get(1)?, "nolock")
    } else if is(&rest[0], "top") {
        follows(done, &["insert", "update", "delete", "merge"])
    } else {
        is(&rest[0], "option")
    };
    if is_meant { delete_tokens(start + group_length(&rest[start..])?) } else { None }
}

/// `delete t where …` is `delete from t where …`.
fn bare_delete(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "delete")
        || follows(done, &["then"])
        || same_level(done).any(|token| is(token, "merge"))
    {
        return None;
    }
    let top = if starts_with(&rest[1..], &["top"]) { 1 + group_length(&rest[2..])? } else { 0 };
    let after = &rest[1 + top..];
    let name = if starts_with(after, &["from"]) {
        1 + name_length(&after[1..])
    } else {
        name_length(after)
    };
    let mut depth = 0;
    let mut clauses = after[name..].iter();
    let next = clauses.find(|token| {
        depth += i32::from(is(token, "(")) - i32::from(is(token, ")"));
        depth == 0 && (is(token, "from") || is(token, "where"))
    });
    // With a second FROM, the first name only says which of those tables is meant.
    match (starts_with(after, &["from"]), next.is_some_and(|token| is(token, "from"))) {
        (false, false) => Some(Edit::new(1 + top, words(&rest[0], "delete from"))),
        (true, true) => Some(Edit::new(2 + top, words(&rest[0], "delete"))),
        _ => None,
    }
}

/// `set a += 1` is `set a = a + 1`.
fn compound_assignment(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    use Token::{Ampersand, Caret, Div, Minus, Mod, Mul, Pipe, Plus};
    if !follows(done, &["set", ","]) {
        return None;
    }
    let name = name_length(rest);
    let [sign, equals] = rest.get(name..name + 2)? else { return None };
    (matches!(sign.token, Plus | Minus | Mul | Div | Mod | Ampersand | Pipe | Caret)
        && is(equals, "="))
    .then(|| {
        Edit::new(name + 2, [&rest[..name], std::slice::from_ref(equals), &rest[..=name]].concat())
    })
}

/// `array<struct<a int>>[…]` and `struct<a int>(…)` are casts to a type that we read ourselves.
fn typed_literal(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    if !["array", "struct", "map"].iter().any(|kind| is(&rest[0], kind))
        || rest.get(1)?.token != Token::Lt
        || !matches!(rest.get(2)?.token, Token::Word(_))
    {
        return None;
    }
    let mut depth = 0;
    let length = 2 + rest[1..].iter().position(|token| {
        depth += match token.token {
            Token::Lt => 1,
            Token::Gt => -1,
            Token::ShiftRight => -2,
            _ => 0,
        };
        depth <= 0
    })?;
    let spelled: Vec<_> =
        rest[..length].iter().map(|token| token.token.to_string().replace('`', "\"")).collect();
    let kind = token_at(&rest[0], Token::make_word(&spelled.join(" "), Some('`')));
    let (open, close) = match rest.get(length)?.token {
        Token::LBracket => (Token::LBracket, Token::RBracket),
        Token::LParen => (Token::LParen, Token::RParen),
        _ => {
            return follows(done, &["as"]).then(|| Edit::new(length, vec![kind]));
        }
    };
    let mut depth = 0;
    let end = length
        + rest[length..].iter().position(|token| {
            depth += i32::from(token.token == open) - i32::from(token.token == close);
            depth == 0
        })?;
    let start = words(&rest[0], if open == Token::LParen { "cast ( row" } else { "cast (" });
    let value = super::rewrite(rest[length..=end].to_vec(), dialect);
    Some(Edit::new(
        end + 1,
        [start, value, words(&rest[end], "as"), vec![kind], words(&rest[end], ")")].concat(),
    ))
}

/// A query may start with its FROM.
fn piped_from(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "from") {
        return None;
    }
    let is_taken = |token: &TokenWithSpan| {
        ["select", "delete", "update", "distinct"].iter().any(|word| is(token, word))
    };
    let starts_query =
        same_level(done).last().is_none_or(|first| is(first, "with") || is(first, "insert"));
    (starts_query && !same_level(done).any(is_taken))
        .then(|| Edit::new(1, words(&rest[0], "select * from")))
}

/// The value with what each alias of the select list stands for, unless that is made of `own`, the value's alias.
fn with_select_aliases(
    value: Vec<TokenWithSpan>,
    done: &Tokens,
    own: &TokenWithSpan,
) -> Vec<TokenWithSpan> {
    let query = around_open_bracket(done).map_or(done, |(_, inside)| inside);
    let select = same_level(query).find(|token| is(token, "select"));
    let start =
        query.iter().rposition(|token| select.is_some_and(|select| std::ptr::eq(token, select)));
    let list = &query[start.map_or(query.len(), |start| start + 1)..];
    let list =
        &list[usize::from(starts_with(list, &["distinct"]))
            ..find(list, |at| is(&at[0], "from")).unwrap_or(list.len())];
    let aliases = items(list);
    let meaning = |name: &TokenWithSpan| {
        aliases.iter().find_map(|item| match item {
            [value @ .., r#as, alias] if is(r#as, "as") && alias.token == name.token => {
                value.iter().all(|token| token.token != own.token).then_some(value)
            }
            _ => None,
        })
    };
    let (mut all, mut subquery_end) = (Vec::new(), 0);
    for (index, token) in value.iter().enumerate() {
        if index >= subquery_end && starts_with(&value[index..], &["(", "select"]) {
            subquery_end = index + group_length(&value[index..]).unwrap_or(0);
        }
        let is_bare = index >= subquery_end
            && !follows(&value[..index], &[".", "as"])
            && !follows(&value[..value.len().min(index + 2)], &[".", "("]);
        match meaning(token).filter(|_| is_bare && super::budget::is_left()) {
            Some(meant) => {
                super::budget::spend(super::budget::COPY * meant.len());
                all.extend([&words(token, "("), meant, &words(token, ")")].concat())
            }
            None => all.push(token.clone()),
        }
    }
    all
}

/// `array join a as x, b` is `cross join unnest(a) as x (x)`: without an alias, `b` keeps its lineage.
fn array_join(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    const ENDS: &[&str] = &[
        "where",
        "prewhere",
        "group",
        "order",
        "limit",
        "having",
        "join",
        "left",
        "inner",
        "array",
        "union",
        "except",
        "intersect",
        "window",
        "qualify",
        "cross",
        "right",
        "full",
        "settings",
        "format",
    ];
    let side = usize::from(is(&rest[0], "left") || is(&rest[0], "inner"));
    if !starts_with(&rest[side..], &["array", "join"]) {
        return None;
    }
    let mut used = side + 2;
    let mut start = side + 2;
    let mut with = Vec::new();
    loop {
        let next = rest.get(used);
        let is_end = next.is_none_or(|token| {
            is(token, ")") || (used > start && ENDS.iter().any(|end| is(token, end)))
        });
        if is_end || is(&rest[used], ",") {
            if let [value @ .., r#as, alias] = &rest[start..used]
                && is(r#as, "as")
            {
                let named = [
                    words(alias, ") as"),
                    vec![alias.clone()],
                    words(alias, "("),
                    vec![alias.clone()],
                    words(alias, ")"),
                ];
                with.extend(
                    [
                        words(&rest[0], "cross join unnest ("),
                        with_select_aliases(super::rewrite(value.to_vec(), dialect), done, alias),
                        named.concat(),
                    ]
                    .concat(),
                );
            }
            if is_end {
                return Some(Edit::new(used, with));
            }
            start = used + 1;
        }
        used += super::spans::step(&rest[used..])?;
    }
}

/// `* except (t.a)` is `* exclude (t.a)`.
fn qualified_except(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "except") || !follows(done, &["*"]) || starts_with(rest.get(2..)?, &["select"])
    {
        return None;
    }
    rest[1..=group_length(&rest[1..])?]
        .iter()
        .any(|token| is(token, "."))
        .then(|| Edit::new(1, words(&rest[0], "exclude")))
}

/// `identifier('s.t')` is `s.t`.
fn named_by_string(_: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    let [function, open, name, close, ..] = rest else { return None };
    let Token::SingleQuotedString(text) = &name.token else { return None };
    if !is(function, "identifier") || !is(open, "(") || !is(close, ")") {
        return None;
    }
    let part = |part: &str| {
        token_at(
            name,
            Token::make_word(part.trim_matches('"'), part.starts_with('"').then_some('"')),
        )
    };
    let with = text
        .split('.')
        .flat_map(|text| [token_at(name, Token::Period), part(text)])
        .skip(1)
        .collect();
    Some(Edit::new(4, with))
}

/// The pattern of a MATCH_RECOGNIZE names no column.
fn pattern(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    if (is(&rest[0], "final") || is(&rest[0], "running"))
        && follows(done, &["measures", ",", "("])
        && is(rest.get(2)?, "(")
    {
        return dialect
            .function(&rest[1].token.to_string().to_ascii_lowercase())
            .and(delete_tokens(1));
    }
    if !starts_with(rest, &["pattern", "("]) {
        return None;
    }
    let used = rest.iter().position(|token| is(token, "define"))?;
    Some(Edit::new(used, words(&rest[0], "pattern ( #pattern )")))
}

/// `select a: b + 1` is `select b + 1 as a`.
fn prefix_alias(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    const ENDS: &[&str] =
        &[",", ")", "from", "where", "group", "order", "limit", "having", "qualify", "union"];
    if rest.get(1)?.token != Token::Colon
        || !matches!(rest[0].token, Token::Word(_))
        || !follows(done, &["select", ",", "distinct"])
    {
        return None;
    }
    let is_opener = |token: &&TokenWithSpan| {
        matches!(token.token, Token::LBrace | Token::RBrace)
            || is(token, "select")
            || is(token, "from")
    };
    let mut braces = 0;
    let opener = same_level(done).filter(is_opener).find(|token| {
        braces += i32::from(token.token == Token::RBrace) - i32::from(token.token == Token::LBrace);
        braces < 0 || matches!(token.token, Token::Word(_))
    })?;
    if !is(opener, "select") {
        return None;
    }
    let mut depth = 0;
    let length = rest[2..].iter().take_while(|token| {
        let is_end = depth == 0 && ENDS.iter().any(|end| is(token, end));
        depth += i32::from(matches!(token.token, Token::LParen | Token::LBracket | Token::LBrace));
        depth -= i32::from(matches!(token.token, Token::RParen | Token::RBracket | Token::RBrace));
        !is_end
    });
    let used = 2 + length.count();
    Some(Edit::new(
        used,
        [
            super::rewrite(rest[2..used].to_vec(), dialect),
            words(&rest[0], "as"),
            rest[..1].to_vec(),
        ]
        .concat(),
    ))
}

/// `pivot t on a using f(b)` and `unpivot t on a, b into name n value v`, as the standard writes them.
fn pivot_statement(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    let (at, is_pivot) = (&rest[0], is(&rest[0], "pivot"));
    let starts_query = done.is_empty()
        || follows(done, &["(", "as"])
        || !starts_with(&rest[1..], &["("]) && follows(done, &[")"]);
    if !is_pivot && !is(at, "unpivot") || !starts_query {
        return None;
    }
    let mut used = 1;
    let mut marks = Vec::new();
    while rest
        .get(used)
        .is_some_and(|token| !is(token, ")") && !is(token, "order") && !is(token, "limit"))
    {
        marks.push(used);
        used += group_length(&rest[used..]).unwrap_or(1);
    }
    let mark = |word| marks.iter().copied().find(|&index| is(&rest[index], word));
    let part =
        |from: usize, to: usize| Some(super::rewrite(rest.get(from + 1..to)?.to_vec(), dialect));
    let (on, end) = (mark("on")?, mark("group").unwrap_or(used));
    let start = words(at, "select * from");
    let (value, key, list) = if is_pivot {
        let using = mark("using").unwrap_or(end);
        let list = mark("in");
        let values = list.map_or_else(|| Some(words(at, "( any )")), |list| part(list, using))?;
        let mut value = part(using, end).unwrap_or_else(|| words(at, "count ( * )"));
        if let Some(kept) = part(end + 1, used) {
            value.extend(
                [words(at, &format!(", {} (", marker::ONLY)), kept, words(at, ")")].concat(),
            );
        }
        (value, part(on, list.unwrap_or(using))?, values)
    } else {
        let into = mark("into").unwrap_or(used);
        let named = |offset: usize, usual| {
            rest[..used]
                .get(into + offset)
                .map_or_else(|| words(at, usual), |name| vec![name.clone()])
        };
        (
            named(4, "value"),
            named(2, "name"),
            [words(at, "("), part(on, into)?, words(at, ")")].concat(),
        )
    };
    let with = [
        start,
        part(0, on)?,
        vec![at.clone()],
        words(at, "("),
        value,
        words(at, "for"),
        key,
        words(at, "in"),
        list,
        words(at, ")"),
    ];
    Some(Edit::new(used, with.concat()))
}

/// `with xmlnamespaces (…)` names no column, and FOR XML needs a clause before it.
fn xml(done: &Tokens, rest: &Tokens, _: &Dialect) -> Option<Edit> {
    if starts_with(rest, &["for", "xml"]) || starts_with(rest, &["for", "json"]) {
        let clause = same_level(done)
            .find(|token| is(token, "select") || is(token, "from") || is(token, "where"))?;
        return is(clause, "select").then(|| Edit::new(1, words(&rest[0], "where true for")));
    }
    let start = usize::from(is(&rest[0], "with"));
    if !starts_with(&rest[start..], &["xmlnamespaces"]) {
        return None;
    }
    let used = start + 1 + group_length(&rest[start + 1..])?;
    let goes_on = starts_with(&rest[used..], &[","]);
    Some(Edit::new(used + usize::from(goes_on), rest[..start * usize::from(goes_on)].to_vec()))
}

/// In `with a + 1 as n select n`, each use of the name stands for the value.
fn scalar_with(done: &Tokens, rest: &Tokens, dialect: &Dialect) -> Option<Edit> {
    if !is(&rest[0], "with")
        || !done.is_empty() && !follows(done, &["(", "as", "all"]) && !is(&done[0], "insert")
    {
        return None;
    }
    let mut used = 1;
    let mut items = vec![Vec::new()];
    let mut depth = 0;
    let mut values: Vec<(Token, Vec<TokenWithSpan>)> = Vec::new();
    let mut body: Option<Vec<TokenWithSpan>> = None;
    let (mut size, mut hidden) = (0, (0, Vec::new()));
    while let Some(token) = rest.get(used).filter(|token| depth > 0 || !is(token, ")")) {
        let (before, after) = (&rest[used - 1], rest.get(used + 1));
        used += 1;
        if depth == 0 && body.is_none() && (is(token, ",") || is(token, "select")) {
            if let Some([value @ .., r#as, name]) = items.last().map(Vec::as_slice)
                && is(r#as, "as")
            {
                values.push((
                    name.token.clone(),
                    [words(name, "("), value.to_vec(), words(name, ")")].concat(),
                ));
                items.pop();
            }
            if is(token, ",") {
                items.push(Vec::new())
            } else {
                body = Some(vec![token.clone()])
            }
            continue;
        }
        depth += i32::from(matches!(token.token, Token::LParen | Token::LBracket))
            - i32::from(matches!(token.token, Token::RParen | Token::RBracket));
        let is_value = !is(before, ".")
            && !is(before, "as")
            && !after.is_some_and(|next| is(next, "(") || is(next, "."));
        let out = body.as_mut().or(items.last_mut())?;
        if depth < hidden.0 {
            hidden = (0, Vec::new());
        }
        // A subquery's own alias hides the outer one.
        if is(before, "(") && (is(token, "select") || is(token, "with")) && hidden.1.is_empty() {
            let subquery = &rest[used - 2..][..group_length(&rest[used - 2..])?];
            let aliases =
                subquery.windows(2).filter(|pair| is(&pair[0], "as")).map(|pair| &pair[1].token);
            hidden = (
                depth,
                aliases.filter(|alias| values.iter().any(|(name, _)| name == *alias)).collect(),
            );
        }
        let is_value = is_value && !hidden.1.contains(&&token.token);
        let Some((_, value)) = values.iter().rfind(|(name, _)| is_value && *name == token.token)
        else {
            out.push(token.clone());
            continue;
        };
        size += value.len();
        if size >= crate::limits::STATEMENT_TOKENS {
            return None;
        }
        let is_item = (is(before, "select") || is(before, ","))
            && depth == 0
            && !out.iter().any(|earlier| is(earlier, "from"))
            && after.is_none_or(|next| is(next, ",") || is(next, "from"));
        out.extend_from_slice(value);
        if is_item {
            out.extend([word(token, "as"), token.clone()]);
        }
    }
    let ctes = items.iter().enumerate().flat_map(|(index, item)| {
        [if index == 0 { rest[0].clone() } else { token_at(&rest[0], Token::Comma) }]
            .into_iter()
            .chain(item.iter().cloned())
    });
    if values.is_empty() {
        return None;
    }
    Some(Edit::new(used, super::rewrite(ctes.chain(body?).collect(), dialect)))
}
