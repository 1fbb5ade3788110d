//! Parses annotations in descriptions and SQL comments: `unit: cents`, `@owner data-team`, `[PII]`.

/// Splits text into trimmed clauses at punctuation.
fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let parts =
        text.split([';', '\n', '|', ',', '[', ']', '(', ')']).flat_map(|part| part.split(". "));
    parts.map(|part| part.trim().trim_end_matches('.'))
}

fn strip_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    (start.eq_ignore_ascii_case(word)
        && !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
    .then_some(rest)
}

/// What follows `key:`, `key=` or `@key`.
pub fn find_value<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let value_in = |clause: &'t str| {
        let stated = || strip_word(clause, key)?.trim_start().strip_prefix([':', '=']);
        let marked = clause.match_indices('@').find_map(|(at, _)| {
            strip_word(&clause[at + 1..], key)
                .filter(|_| !clause[..at].ends_with(char::is_alphanumeric))
        });
        let rest =
            marked.map(|rest| rest.trim_start_matches([':', '=', ' '])).or_else(stated)?.trim();
        Some(rest.split(" @").next().unwrap_or(rest)).filter(|rest| !rest.is_empty())
    };
    clauses(text).find_map(value_in)
}

/// Whether a clause is that word, opens with it before a colon or a dash, or has it as `@word` or `#word`.
/// A sentence that only mentions it, as "holds no PII" does, is none of these.
pub fn has_flag(text: &str, word: &str) -> bool {
    let has_word = |clause: &str| {
        let opens = strip_word(clause, word).map(str::trim_start).is_some_and(|rest| {
            let value = rest.trim_start_matches([':', '=', ' ']).to_lowercase();
            (rest.is_empty() || rest.starts_with([':', '=']) || rest.starts_with("- "))
                && !["false", "no", "none"].contains(&&*value)
        });
        let is_marked = |own: &str| {
            own.strip_prefix(['@', '#']).and_then(|own| strip_word(own, word)).is_some()
        };
        opens || clause.split(' ').any(is_marked)
    };
    clauses(text).any(has_word)
        || find_value(text, "tags")
            .is_some_and(|tags| tags.split(' ').any(|tag| tag.eq_ignore_ascii_case(word)))
}
