//! Quotes an expression of application code without its values.

use std::ops::Range;

use super::SHOWN_DIGITS;
use crate::text::Text;

/// A longer expression is cut short.
const QUOTED_CHARS: usize = 100;

/// On one line, without comments, and with no string but those that name a field. `literals` are the
/// contents of the strings that overlap `range`, in order.
pub fn quote_code(
    text: &str,
    range: Range<usize>,
    literals: impl Iterator<Item = Range<usize>>,
) -> Option<Text> {
    let mut shown = String::new();
    let mut at = range.start;
    for literal in literals {
        let from = literal.start.max(at);
        push_code(&mut shown, text.get(at..from)?);
        at = literal.end.min(range.end).max(from);
        let content = text.get(from..at)?;
        shown.push_str(if names_a_field(&text[..from], content) { content } else { "…" });
        if shown.len() > 4 * QUOTED_CHARS {
            break;
        }
    }
    push_code(&mut shown, text.get(at..range.end.max(at))?);
    let mut shown =
        shown.replace("( ", "(").replace(" .", ".").replace(", )", ")").replace(" )", ")");
    if let Some((end, _)) = shown.char_indices().nth(QUOTED_CHARS) {
        shown.replace_range(end.., "…");
    }
    (!shown.is_empty()).then(|| shown.into())
}

/// As in `row["email"]`, `row.get("email")` and `col("email")`.
fn names_a_field(before: &str, content: &str) -> bool {
    let before = before.trim_end_matches(['"', '\'']);
    let is_index = before
        .strip_suffix('[')
        .is_some_and(|holder| holder.ends_with(|c: char| c.is_alphanumeric() || "_])".contains(c)));
    (is_index || before.ends_with(".get(") || before.ends_with("col("))
        && content.len() <= 40
        && content.chars().all(|c| c.is_alphabetic() || "_-".contains(c))
}

/// Without its comments and long numbers.
fn push_code(shown: &mut String, code: &str) {
    if let Some((before, comment)) = code.split_once("/*") {
        push_code(shown, before);
        if let Some((_, after)) = comment.rsplit_once("*/") {
            push_code(shown, after.split("/*").next().unwrap_or_default());
        }
        return;
    }
    for (index, line) in code.split('\n').enumerate() {
        if shown.len() > 4 * QUOTED_CHARS {
            return;
        }
        let line =
            ["#", "//"].iter().fold(line, |code, mark| code.split(mark).next().unwrap_or_default());
        let line = if index > 0 { line.trim_start() } else { line };
        if index > 0 && !shown.ends_with(' ') {
            shown.push(' ');
        }
        for word in line
            .trim_end_matches(['\r', '\\'])
            .split_inclusive(|c: char| !c.is_alphanumeric() && c != '_')
        {
            let digits = word.trim_end_matches(|c: char| !c.is_alphanumeric());
            let is_long =
                digits.starts_with(|c: char| c.is_ascii_digit()) && digits.len() > SHOWN_DIGITS;
            shown.extend(if is_long { ["…", &word[digits.len()..]] } else { ["", word] });
        }
    }
}
