//! Redacts a line of source of which no syntax tree is at hand.

/// Years are still shown.
const SHOWN_DIGITS: usize = 4;

#[derive(Clone, Copy)]
pub enum Side {
    Before,
    /// Holds the quote that is open at the marked position.
    After(Option<char>),
}

/// Drops comments, and replaces long numbers and strings that are not names with `…`. Also returns
/// any unclosed quote.
pub fn redact_line(
    mut rest: &str,
    side: Side,
    is_code: bool,
    is_name: &dyn Fn(&str) -> bool,
) -> (String, Option<char>) {
    let mut shown = String::new();
    let is_before = matches!(side, Side::Before);
    let mut open = if let Side::After(open) = side { open } else { None };
    if is_before {
        let start = end_of_continuation(rest, is_code);
        shown.extend((start > 0).then_some('…'));
        rest = &rest[start..];
    }
    while let Some(next) = rest.chars().next() {
        let after = &rest[next.len_utf8()..];
        let digits = rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len());
        if ["--", "/*", "# "]
            .iter()
            .chain(["#", "//"].iter().filter(|_| is_code))
            .any(|mark| rest.starts_with(mark))
        {
            break;
        } else if starts_dollar_quote(rest) {
            shown.push('…');
            break;
        } else if digits > SHOWN_DIGITS {
            shown.push('…');
            rest = &rest[digits..];
        } else if !matches!(next, '\'' | '"') || open.take_if(|own| *own == next).is_some() {
            shown.push(if next == '\t' { ' ' } else { next });
            rest = after;
        } else if let Some((inside, later)) = after.split_once(next) {
            // The quote may be an escaped one, and then nothing says where the string ends.
            if inside.ends_with('\\')
                || later.starts_with(|c: char| c.is_alphanumeric() || c == '%')
            {
                shown.extend([next, '…']);
                break;
            }
            shown += &format!(
                "{next}{}{next}",
                if inside.is_empty() || is_name(inside) { inside } else { "…" }
            );
            rest = later;
        } else if is_before && open.is_none() && (is_code || next == '"') {
            (open, rest) = (Some(next), after);
            shown.push(next);
        } else {
            shown.extend([next, '…']);
            break;
        }
    }
    (shown, open)
}

/// Where a comment or a string of SQL that began on an earlier line ends, or else 0.
fn end_of_continuation(before: &str, is_code: bool) -> usize {
    if let Some(end) = before.find("*/").filter(|&end| !before[..end].contains("/*")) {
        return end + "*/".len();
    }
    match before.find('\'') {
        Some(quote) if !is_code && before.matches('\'').count() % 2 == 1 => quote + 1,
        _ => 0,
    }
}

fn starts_dollar_quote(text: &str) -> bool {
    text.strip_prefix('$')
        .is_some_and(|tag| tag.trim_start_matches(char::is_alphabetic).starts_with('$'))
}
