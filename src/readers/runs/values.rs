//! Iterates over the JSON objects of a file: one, an array, or a sequence. Reading resumes after
//! a malformed one.

use serde_json::{Deserializer, Value};

use crate::ledger::Position;
use crate::text::Source;

pub struct JsonValues<'s> {
    source: &'s Source,
    next: usize,
    /// The remaining events of a page of results, as Marquez returns them.
    queued: std::vec::IntoIter<(Value, Position)>,
}

impl<'s> JsonValues<'s> {
    pub fn new(source: &'s Source) -> Self {
        Self { source, next: 0, queued: Vec::new().into_iter() }
    }

    /// The next line that opens an object as far to the left as the one at `start` does.
    fn recovery_offset(&self, start: usize) -> usize {
        let text = &self.source.text;
        let indent =
            text[..start].bytes().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let opens = |at: &usize| {
            text[*at..].bytes().take(indent + 1).find(|byte| !matches!(byte, b' ' | b'\t'))
                == Some(b'{')
        };
        text[start..]
            .match_indices('\n')
            .map(|(at, _)| start + at + 1)
            .find(opens)
            .unwrap_or(text.len())
    }
}

impl Iterator for JsonValues<'_> {
    type Item = (Result<Value, ()>, Position);

    fn next(&mut self) -> Option<Self::Item> {
        if let Some((value, at)) = self.queued.next() {
            return Some((Ok(value), at));
        }
        let text = &self.source.text;
        let start = self.next
            + text[self.next..].find(|c: char| !c.is_whitespace() && !"[],".contains(c))?;
        let mut values = Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let at = self.source.position(start);
        let Some(Ok(mut value @ Value::Object(_))) = values.next() else {
            self.next = self.recovery_offset(start);
            return Some((Err(()), at));
        };
        self.next = start + values.byte_offset();
        if let Some(Value::Array(events)) =
            value.get_mut("events").filter(|events| events.get(0).is_some()).map(Value::take)
        {
            self.queued =
                events.into_iter().map(|event| (event, at.clone())).collect::<Vec<_>>().into_iter();
            return self.next();
        }
        Some((Ok(value), at))
    }
}
