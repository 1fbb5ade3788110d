//! Finds the placeholders of a script that `--var` gives a value.

use super::Dialect;
use crate::text::secrets;

/// The placeholders that have a value, in order, each with that value. A credential is left unfilled.
pub fn var_substitutions(
    sql: &str,
    dialect: &Dialect,
    vars: &[(String, String)],
) -> Vec<(std::ops::Range<usize>, String)> {
    const FENCES: [(&str, &str); 4] = [("${", "}"), ("{{", "}}"), ("$(", ")"), ("{", "}")];
    let value = |name: &str| {
        let name = name.trim().trim_start_matches("hivevar:").trim_start_matches("hiveconf:");
        let fits =
            |key: &str| key.eq_ignore_ascii_case(name) || name.strip_prefix("params.") == Some(key);
        vars.iter()
            .rfind(|(key, _)| fits(key) && !secrets::is_credential(key))
            .map(|(_, value)| value.clone())
    };
    if vars.is_empty() {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut last = "";
    for lexeme in super::lex::Lexer::new(sql, 0..sql.len(), &dialect.lexis) {
        let (text, start) = (lexeme.text(sql), lexeme.start as usize);
        let is_assigned = ["declare", "set"].iter().any(|word| last.eq_ignore_ascii_case(word));
        let after_colon = last == ":"
            && sql[..start].ends_with(':')
            && sql[..start - 1].ends_with([' ', '(', '=', ',', '\n']);
        last = text;
        if after_colon && let Some(value) = value(text.trim_matches(['\'', '"'])) {
            let quote = text.strip_suffix(|c| c != '\'' && c != '"').map_or(&text[..1], |_| "");
            found.push((start - 1..lexeme.end as usize, format!("{quote}{value}{quote}")));
        } else if !is_assigned && let Some(value) = text.strip_prefix([':', '@']).and_then(value) {
            found.push((lexeme.range(), value));
        } else {
            let mut done = 0;
            for (at, _) in text.match_indices(['$', '{', '&']) {
                let fenced = FENCES.iter().find_map(|(open, close)| {
                    let inside = text[at..].strip_prefix(open)?;
                    let length =
                        inside.bytes().take(200).position(|byte| byte == close.as_bytes()[0])?;
                    inside[length..]
                        .starts_with(close)
                        .then(|| (&inside[..length], open.len() + length + close.len()))
                });
                let marked = || {
                    let rest = text[at..]
                        .strip_prefix('&')
                        .filter(|_| dialect.lexis.ampersand_variables)?;
                    let name = rest
                        .trim_start_matches('&')
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .next()?;
                    let length = text.len() - at - rest.trim_start_matches('&').len() + name.len();
                    Some((name, length + usize::from(text[at + length..].starts_with('.'))))
                };
                if at >= done
                    && let Some((name, length)) = fenced.or_else(marked)
                    && let Some(value) = value(name)
                {
                    done = at + length;
                    found.push((start + at..start + done, value));
                }
            }
        }
    }
    found
}
