//! The comments by which goose, dbmate, sql-migrate and Liquibase split one file into sections.

use std::ops::Range;

/// Each marker, and whether what follows it runs forward.
const MARKERS: &[(&str, bool)] = &[
    ("+goose up", true),
    ("+goose down", false),
    ("+migrate up", true),
    ("+migrate down", false),
    ("migrate:up", true),
    ("migrate:down", false),
    ("liquibase formatted sql", true),
    ("changeset ", true),
];

fn marker(line: &str) -> Option<bool> {
    let words = line.trim_start().strip_prefix("--")?.trim_start();
    let opens = |marker: &str| {
        words.get(..marker.len()).is_some_and(|start| start.eq_ignore_ascii_case(marker))
    };
    // A changeset is `author:id`, and prose that starts with the word is not.
    let (_, is_forward) = MARKERS
        .iter()
        .find(|(marker, _)| opens(marker) && (!marker.ends_with(' ') || words.contains(':')))?;
    Some(*is_forward && !words.contains(" ignore:true"))
}

pub fn has_markers(text: &str) -> bool {
    text.lines().take(50).any(|line| marker(line).is_some())
}

/// The byte ranges that run forward. A marker also ends the statement before it.
pub fn forward_ranges(text: &str) -> Vec<Range<usize>> {
    let (mut sections, mut start, mut at) = (Vec::new(), Some(0), 0);
    for line in text.split_inclusive('\n') {
        if let Some(is_forward) = marker(line) {
            sections.extend(start.map(|start| start..at));
            start = is_forward.then_some(at);
        }
        at += line.len();
    }
    sections.extend(start.map(|start| start..at));
    sections
}
