//! The commands by which a script has its client run another file.

use crate::sql::Dialect;
use crate::sql::split::{SpanKind, split_script};

pub struct Include {
    /// As it is written, but with forward slashes.
    pub path: String,
    pub offset: usize,
    /// It stands under a condition.
    pub may_not_run: bool,
}

impl Include {
    /// The path in a line that starts with one of the dialect's commands.
    pub fn path_in(line: &str, dialect: &Dialect) -> Option<String> {
        let rest = dialect.session.includes.iter().find_map(|command| {
            let (start, rest) = line.split_at_checked(command.len())?;
            let is_whole = !command.ends_with(char::is_alphabetic) || rest.starts_with([' ', '\t']);
            (is_whole && start.eq_ignore_ascii_case(command)).then(|| rest.trim())
        })?;
        let path = match rest.chars().next()? {
            quote @ ('"' | '\'') => rest[1..].split(quote).next()?,
            _ => rest.split([' ', '\t', ';']).next()?,
        };
        Some(path.replace('\\', "/").replace(['"', '\''], ""))
    }
}

/// The paths that a script includes.
pub fn includes(sql: &str, dialect: &Dialect) -> Vec<String> {
    // Few files have any, and splitting costs more than looking.
    let has_command = |line: &str| Include::path_in(line.trim_start(), dialect).is_some();
    if dialect.session.includes.is_empty() || !sql.lines().any(has_command) {
        return Vec::new();
    }
    let commands =
        split_script(sql, dialect).into_iter().filter(|span| span.kind == SpanKind::Include);
    commands.filter_map(|span| Include::path_in(&sql[span.range], dialect)).collect()
}
