//! Hides the literals of an expression that a ledger quotes. It works on the quoted text, whatever its
//! dialect, so that it also serves for ledgers that were saved long ago.

use std::borrow::Cow;

use super::literal::{is_harmless_number, is_harmless_string};
use super::{SHOWN_DIGITS, WORDS, suggests_secret, without_values};

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether a text is no more than names and operators. Most are, and cost nothing further.
pub fn may_hold_literal(text: &str) -> bool {
    let bytes = text.as_bytes();
    let starts_number = |pair: &[u8]| {
        pair[1].is_ascii_digit() && !pair[0].is_ascii_alphanumeric() && pair[0] != b'_'
    };
    memchr::memchr3(b'\'', b'"', b'$', bytes).is_some()
        || bytes.first().is_some_and(u8::is_ascii_digit)
        || bytes.windows(2).any(starts_number)
}

enum Piece<'t> {
    /// With its content, unless nothing says where it ends.
    String(Option<&'t str>),
    Number,
    /// A name, in quotes or not.
    Name,
    Other,
}

/// The first piece of a text, and its length.
fn next_piece(text: &str) -> (Piece<'_>, usize) {
    let length_of = |is_part: fn(char) -> bool| text.find(|c| !is_part(c)).unwrap_or(text.len());
    let first = text.chars().next().unwrap_or_default();
    if first == '\'' {
        let mut end = 1;
        while let Some(quote) = text[end..].find('\'') {
            end += quote + 1;
            if text[end..].starts_with('\'') {
                end += 1;
            } else if text[1..end - 1].ends_with('\\') && text[end..].contains('\'') {
                // Dialects differ on whether a backslash escapes the quote.
                break;
            } else {
                return (Piece::String(Some(&text[1..end - 1])), end);
            }
        }
        (Piece::String(None), text.len())
    } else if first == '$'
        && let Some((tag, rest)) = text[1..].split_once('$')
        && tag.chars().all(char::is_alphabetic)
    {
        let fence = &text[..tag.len() + 2];
        match rest.split_once(fence) {
            Some((content, _)) => (Piece::String(Some(content)), content.len() + 2 * fence.len()),
            None => (Piece::String(None), text.len()),
        }
    } else if matches!(first, '"' | '`') {
        (Piece::Name, text[1..].find(first).map_or(text.len(), |end| end + 2))
    } else if first.is_ascii_digit() {
        (Piece::Number, length_of(|c| is_name_part(c) || c == '.'))
    } else if is_name_part(first) {
        (Piece::Name, length_of(is_name_part))
    } else {
        (Piece::Other, first.len_utf8())
    }
}

fn pieces(mut text: &str) -> impl Iterator<Item = (Piece<'_>, &str)> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (piece, length) = next_piece(text);
        let written;
        (written, text) = text.split_at(length);
        Some((piece, written))
    })
}

/// With `…` for each literal that is not known to be harmless. Near a secret none is: that is, if `is_near_secret`
/// says so, or if the expression names one.
pub fn redact_expression(text: &str, is_near_secret: impl FnOnce() -> bool) -> Cow<'_, str> {
    hide_literals(text, is_near_secret, &|_| true, &mut |_| {})
}

/// The same, where text in double quotes is a string unless it `is_name`. Each literal that is hidden goes to `note`.
pub fn hide_literals<'t>(
    text: &'t str,
    is_near_secret: impl FnOnce() -> bool,
    is_name: &dyn Fn(&str) -> bool,
    note: &mut dyn FnMut(&str),
) -> Cow<'t, str> {
    if !may_hold_literal(text) {
        return text.into();
    }
    let names_secret = |(piece, name): (Piece, &str)| {
        matches!(piece, Piece::Name) && suggests_secret(&name.to_ascii_lowercase())
    };
    let is_near_secret = is_near_secret() || pieces(text).any(names_secret);
    let mut shown = String::with_capacity(text.len());
    let mut subject = Subject::Other;
    let mut at = 0;
    for (piece, written) in pieces(text) {
        at += written.len();
        let is_harmless = |content: &str| {
            let is_personal =
                subject == Subject::Compared && content.contains(char::is_alphanumeric);
            !is_near_secret && !is_personal && is_harmless_string(content)
        };
        let instead = match piece {
            Piece::String(Some(content))
                if content.is_empty() || is_key(&shown, content) || is_harmless(content) =>
            {
                None
            }
            Piece::String(_) => Some("'…'"),
            Piece::Number if is_near_secret => (written.len() > SHOWN_DIGITS).then_some("…"),
            Piece::Number => (!is_harmless_number(written)).then_some("…"),
            Piece::Name if written.starts_with('"') => {
                let content = written.trim_matches('"');
                let is_qualified = shown.ends_with('.') || text[at..].starts_with('.');
                let is_shown = content.is_empty()
                    || is_key(&shown, content)
                    || is_harmless(content)
                    || (is_qualified || is_name(content)) && without_values(content) == content;
                (!is_shown).then_some("\"…\"")
            }
            Piece::Name | Piece::Other => None,
        };
        if instead.is_some() {
            note(written);
        }
        shown += instead.unwrap_or(written);
        subject = subject.after(&piece, &shown, written);
    }
    if shown == text { text.into() } else { shown.into() }
}

/// What a literal at this point would be compared with.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Other,
    /// A field that tells who somebody is has just been named.
    Personal,
    /// And a test for equality has followed, as in `surname in (`.
    Compared,
}

impl Subject {
    fn after(self, piece: &Piece, so_far: &str, written: &str) -> Self {
        let is = |word: &str| written.eq_ignore_ascii_case(word);
        let is_equality = is("=") && !so_far.ends_with(">=") && !so_far.ends_with("<=")
            || so_far.ends_with("<>")
            || is("in")
            || is("like")
            || is("ilike");
        if is_equality && self != Self::Other {
            return Self::Compared;
        }
        if !matches!(piece, Piece::Name) || is("not") {
            return self;
        }
        let name = written.trim_matches(['"', '`']).to_ascii_lowercase();
        let is_personal = WORDS.personal.iter().any(|ending| {
            name.strip_suffix(ending).is_some_and(|start| start.is_empty() || start.ends_with('_'))
        });
        if is_personal { Self::Personal } else { Self::Other }
    }
}

/// Whether a string names a member, as in `doc ->> 'line1'` and `row['line1']`.
fn is_key(before: &str, content: &str) -> bool {
    let before = before.trim_end();
    let is_index = before.strip_suffix('[').is_some_and(|holder| {
        holder.ends_with(|c: char| is_name_part(c) || "])".contains(c))
            && !holder.to_ascii_lowercase().ends_with("array")
    });
    (is_index
        || before.ends_with("->")
        || before.ends_with("->>")
        || before.ends_with(".get(")
        || before.ends_with("col("))
        && content.chars().all(|c| is_name_part(c) || c == '-')
        && without_values(content) == content
}

#[cfg(test)]
mod tests {
    use super::redact_expression;

    #[test]
    fn an_expression_keeps_its_logic_and_loses_its_values() {
        for (text, shown) in [
            ("state = 'paid' AND email <> 'ann@example.com'", "state = 'paid' AND email <> '…'"),
            (
                "phone IN (7700900123, 12) OR col_123456 > 0.5",
                "phone IN (…, 12) OR col_123456 > 0.5",
            ),
            ("doc ->> 'line1' = 'hunter2'", "doc ->> 'line1' = '…'"),
            ("x = ANY(ARRAY['hunter2'])", "x = ANY(ARRAY['…'])"),
            ("api_token = 'open' AND n > 1000", "api_token = '…' AND n > …"),
            ("name = 'O''Hara, Ann' OR $a$Ann Lee$a$ = ${x}", "name = '…' OR '…' = ${x}"),
            ("a = 'Ann\\' Lee' AND b", "a = '…'"),
            ("a = \"ann@example.com\"", "a = \"…\""),
            (
                "lower(surname) NOT IN ('lee', '') AND state = 'paid'",
                "lower(surname) NOT IN ('…', '') AND state = 'paid'",
            ),
            ("coalesce(surname, 'none') || ' '", "coalesce(surname, 'none') || ' '"),
            ("dob = '1984-02-11' OR dob >= '1900-01-01'", "dob = '…' OR dob >= '1900-01-01'"),
            ("card_pin = 4821", "card_pin = …"),
            ("a = 'cut sho…", "a = '…'"),
        ] {
            assert_eq!(redact_expression(text, || false), shown);
        }
    }

    #[test]
    fn no_text_causes_a_panic_or_keeps_a_long_number() {
        let mut rng = fastrand::Rng::with_seed(1);
        let parts = [
            "'", "''", "\"", "$", "$$", "\\", "a", "é", "…", "12345", ".", " ", "[", "->", "@",
            "%", "e",
        ];
        for _ in 0..5000 {
            let text: String = (0..rng.usize(..12)).map(|_| rng.choice(parts).unwrap()).collect();
            let text = format!("12345 = '12345' || {text}");
            assert!(redact_expression(&text, || false).starts_with("… = '…' || "), "{text}");
        }
    }
}
