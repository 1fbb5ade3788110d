//! Cuts an answer into pages that fit an agent's context.

use std::num::NonZeroUsize;

use super::answer::Answer;
use crate::report::text::sanitize;

/// Some four thousand tokens, and twice what a default answer should need.
const PAGE_BYTES: usize = 16_000;
const ERROR_BYTES: usize = 4_000;
const MOST_NOTES: usize = 5;

pub struct Pages {
    text: String,
    /// Where each page ends.
    ends: Vec<usize>,
    reminder: String,
}

impl Pages {
    pub fn new(answer: Answer, mut notes: Vec<String>) -> Self {
        let Answer { mut text, note, reminder } = answer;
        // Many warnings must not push the answer off its first page.
        let later = notes.split_off(notes.len().min(MOST_NOTES));
        notes.extend(note.map(|note| format!("note: {}", sanitize(&note))));
        text.insert_str(0, &notes.iter().flat_map(|note| [note, "\n"]).collect::<String>());
        text.extend(later.iter().flat_map(|note| [note, "\n"]));
        let (mut ends, mut end) = (Vec::new(), 0);
        while ends.is_empty() || end < text.len() {
            end += start_of(&text[end..], PAGE_BYTES).len();
            ends.push(end);
        }
        Self { text, ends, reminder }
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn page(&self, number: NonZeroUsize) -> Result<String, String> {
        let (number, last) = (number.get(), self.ends.len());
        let Some(&end) = self.ends.get(number - 1) else {
            return Err(format!(
                "there is no page {number}: the last page of this answer is {last}"
            ));
        };
        let start = self.ends[..number - 1].last().copied().unwrap_or(0);
        let (text, reminder) = (&self.text[start..end], &self.reminder);
        Ok(match last - number {
            0 if last == 1 => text.into(),
            0 => format!("{text}\nPage {last} of {last}.\n"),
            _ => format!(
                "{text}\nPage {number} of {last}. For the next, repeat the call with `page`: {}. {reminder}\n",
                number + 1
            ),
        })
    }
}

/// An error, which may quote its request or the repository, as plain text of bounded length.
pub fn short(error: &str) -> String {
    let kept = start_of(error, ERROR_BYTES);
    let lines: Vec<_> = kept.lines().map(sanitize).collect();
    lines.join("\n") + if kept.len() < error.len() { "\n…" } else { "" }
}

/// At most this many bytes: whole lines, unless the first is longer.
fn start_of(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes {
        return text;
    }
    let most = &text[..text.floor_char_boundary(bytes)];
    most.rfind('\n').map_or(most, |at| &most[..=at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_longer_than_a_page_is_cut_between_characters() {
        let text = format!("a\nb{}\n", "é".repeat(PAGE_BYTES));
        let pages = Pages::new(Answer { text, note: None, reminder: String::new() }, Vec::new());
        assert_eq!(pages.ends, [2, PAGE_BYTES + 1, 2 * PAGE_BYTES + 1, 2 * PAGE_BYTES + 4]);
    }
}
