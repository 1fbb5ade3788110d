//! The source line of a finding, with literals and possible secrets redacted.

use unicode_width::UnicodeWidthStr;

use crate::ledger::{Ledger, Position};
use crate::text::secrets::{Side, redact_line, without_values};
use crate::text::url;

/// Only these files are quoted: a line of data or settings is never shown.
const CODE_EXTENSIONS: [&str; 9] =
    [".sql", ".ksql", ".hql", ".ddl", ".psql", ".pgsql", ".py", ".rs", ".java"];
/// Characters that are shown on each side of the place.
const CONTEXT_CHARS: usize = 70;

/// The line, and the marks that go under it.
pub fn render(
    ledger: &Ledger,
    at: &Position,
    line: &dyn Fn(&Position) -> Option<String>,
) -> Option<(String, String)> {
    if !CODE_EXTENSIONS.iter().any(|ending| at.file.to_lowercase().ends_with(ending)) {
        return None;
    }
    let is_name = |word: &str| {
        ledger
            .datasets
            .iter()
            .any(|one| one.unqualified_name() == word || one.field(word).is_some())
    };
    mark_line(&line(at)?, at.column as usize, !at.file.to_lowercase().ends_with('l'), &is_name)
}

fn mark_line(
    line: &str,
    column: usize,
    is_code: bool,
    is_name: &dyn Fn(&str) -> bool,
) -> Option<(String, String)> {
    let (place, _) = line.char_indices().nth(column.checked_sub(1)?)?;
    let (before, after) = line.split_at(place);
    // In application code, the position may be inside a SQL string, whose rest is then treated as code.
    let (before, open) = redact_line(before.trim_start(), Side::Before, is_code, is_name);
    let (after, _) = redact_line(after, Side::After(open), is_code, is_name);
    // The line may lie inside a string or a comment that began above it.
    let [before, after] = [before, after].map(|text| without_values(&text).into_owned());
    let skipped = before.chars().count().saturating_sub(CONTEXT_CHARS);
    let before: String =
        (skipped > 0).then_some('…').into_iter().chain(before.chars().skip(skipped)).collect();
    let word = after.chars().take_while(|&c| c.is_alphanumeric() || c == '_').count().max(1);
    let marks = " ".repeat(before.width()) + &"^".repeat(word.min(CONTEXT_CHARS));
    Some((before + &crate::report::phrases::shorten(after.trim_end(), CONTEXT_CHARS), marks))
        .filter(|(text, _)| !url::is_url(text))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_is_shown_without_its_values() {
        for (line, is_code, shown) in [
            (
                "select ^gone from {{ ref('users') }} where pin = 'hunter2' -- or 4242",
                false,
                "select gone from {{ ref('users') }} where pin = '…'",
            ),
            (
                "run(\"select ^gone from t where a = 'x' and b = 1234567\", key=\"hunter2\")  # x",
                true,
                "run(\"select gone from t where a = '…' and b = …\", key=\"…\")",
            ),
            (
                "Ann Lee' as a, ^gone from t where b = $$Bo Ek$$",
                false,
                "… as a, gone from t where b = …",
            ),
            ("Ann Lee */ select ^gone where a = ''Bo Ek''", false, "… select gone where a = '…"),
            ("select ^gone where a = 'it\\' Ann Lee'", false, "select gone where a = '…"),
            ("log.info('hunter2 %s', ^email, 'hunter2", true, "log.info('…', email, '…"),
        ] {
            let column = line.find('^').unwrap() + 1;
            let (text, marks) =
                super::mark_line(&line.replace('^', ""), column, is_code, &|word| word == "users")
                    .unwrap();
            assert_eq!(text, shown);
            assert!(
                text.chars()
                    .skip(marks.find('^').unwrap())
                    .collect::<String>()
                    .starts_with(&line[column..column + 4])
            );
        }
    }
}
