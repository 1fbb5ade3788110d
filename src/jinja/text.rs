//! Strings with a source map: each segment remembers where it was written.

use std::ops::Range;

/// How certain it is that a segment is rendered at all.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    #[default]
    Certain,
    /// Under a condition that could not be decided.
    UnknownBranch,
    /// In a loop over something unknown.
    UnknownLoop,
}

/// A place in a template.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Mark {
    /// An index into the evaluator's origins, and an offset there.
    pub origin: u32,
    pub offset: u32,
    /// The origin and offset of the tag that was running in the outermost template.
    pub call_site: (u32, u32),
    pub certainty: Certainty,
    /// The segment is the template's own text, so each of its bytes has its own offset.
    pub verbatim: bool,
}

#[derive(Clone, Copy)]
pub struct Segment {
    pub end: u32,
    /// `None` for text that no template wrote. It gets the mark of the tag that emits it.
    pub mark: Option<Mark>,
    /// The segment is a placeholder for this unknown value.
    pub placeholder: Option<u32>,
}

#[derive(Clone, Default)]
pub struct MarkedStr {
    text: String,
    /// Either empty, or covering the whole text.
    segments: Vec<Segment>,
}

impl<T: Into<String>> From<T> for MarkedStr {
    fn from(text: T) -> Self {
        Self { text: text.into(), segments: Vec::new() }
    }
}

impl MarkedStr {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn marked(text: &str, mark: Mark) -> Self {
        let mut marked = Self::default();
        marked.push(text, Some(mark), None);
        marked
    }

    pub fn push(&mut self, text: &str, mark: Option<Mark>, hole: Option<u32>) {
        if text.is_empty() {
            return;
        }
        if self.segments.is_empty() && !self.text.is_empty() {
            self.segments.push(Segment {
                end: self.text.len() as u32,
                mark: None,
                placeholder: None,
            });
        }
        self.text.push_str(text);
        self.segments.push(Segment { end: self.text.len() as u32, mark, placeholder: hole });
    }

    pub fn append(&mut self, other: &Self) {
        self.append_part(other, 0..other.text.len(), None);
    }

    /// Segments that have no mark get `here`.
    pub fn append_part(&mut self, other: &Self, part: Range<usize>, here: Option<Mark>) {
        if other.segments.is_empty() {
            return self.push(&other.text[part], here, None);
        }
        let first = other.segments.partition_point(|segment| segment.end as usize <= part.start);
        let mut start =
            first.checked_sub(1).map_or(0, |before| other.segments[before].end as usize);
        for segment in other.segments[first..].iter() {
            if start >= part.end {
                break;
            }
            let (from, to) = (start.max(part.start), (segment.end as usize).min(part.end));
            let mark = segment.mark.map(|mark| mark.advanced(from - start)).or(here);
            let footing = here.map(|here| here.certainty).unwrap_or_default();
            let mark = mark.map(|mark| Mark { certainty: mark.certainty.max(footing), ..mark });
            self.push(&other.text[from..to], mark, segment.placeholder);
            start = segment.end as usize;
        }
    }

    /// `part` must be a slice of this string's own text.
    pub fn substring(&self, part: &str) -> Self {
        let start = part.as_ptr() as usize - self.text.as_ptr() as usize;
        let mut sub = Self::default();
        sub.append_part(self, start..start + part.len(), None);
        sub
    }

    /// A copy with other text, such as its upper case. The segments are kept if the length allows.
    pub fn with_text(&self, text: String) -> Self {
        if text.len() == self.text.len()
            && self.segments.iter().all(|segment| text.is_char_boundary(segment.end as usize))
        {
            return Self { text, segments: self.segments.clone() };
        }
        let mut respelled = Self::default();
        respelled.push(&text, self.mark_at(0).map(|mark| Mark { verbatim: false, ..mark }), None);
        respelled
    }

    pub fn mark_at(&self, offset: usize) -> Option<Mark> {
        let index = self
            .segments
            .partition_point(|segment| segment.end as usize <= offset)
            .min(self.segments.len().checked_sub(1)?);
        let start = index.checked_sub(1).map_or(0, |before| self.segments[before].end as usize);
        Some(self.segments[index].mark?.advanced(offset.min(self.text.len()) - start))
    }

    /// The mark of the segment that follows the one at this offset.
    pub fn mark_after(&self, offset: usize) -> Option<Mark> {
        self.segments
            .get(self.segments.partition_point(|segment| segment.end as usize <= offset) + 1)?
            .mark
    }

    /// The id and the byte range of each placeholder.
    pub fn placeholders(&self) -> impl Iterator<Item = (u32, Range<usize>)> {
        let starts =
            [0].into_iter().chain(self.segments.iter().map(|segment| segment.end as usize));
        starts.zip(&self.segments).filter_map(|(start, segment)| {
            Some((segment.placeholder?, start..segment.end as usize))
        })
    }

    pub fn has_certainty(&self, footing: Certainty) -> bool {
        self.segments
            .iter()
            .any(|segment| segment.mark.is_some_and(|mark| mark.certainty == footing))
    }

    /// About how much memory it takes.
    pub fn memory_size(&self) -> usize {
        self.text.len() + self.segments.len() * size_of::<Segment>()
    }
}

impl Mark {
    fn advanced(self, by: usize) -> Self {
        Self { offset: self.offset + if self.verbatim { by as u32 } else { 0 }, ..self }
    }
}
