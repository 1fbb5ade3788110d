//! A file's text, and the line and column of each byte in it.

use std::sync::OnceLock;

use super::{Position, Text};

/// Characters are counted ahead for blocks of this many bytes, so long lines stay cheap.
const BLOCK: usize = 256;

pub struct Source {
    pub path: Text,
    pub text: String,
    index: OnceLock<Index>,
}

struct Index {
    line_starts: Vec<u32>,
    /// Characters before each block. Empty for ASCII, where bytes are characters.
    chars_before: Vec<u32>,
}

impl Source {
    pub fn new(path: Text, text: String) -> Self {
        Self { path, text, index: OnceLock::new() }
    }

    pub fn position(&self, offset: usize) -> Position {
        let index = self.index.get_or_init(|| Index::of(self.text.as_bytes()));
        let offset = offset.min(self.text.len());
        let line = index.line_starts.partition_point(|&start| start as usize <= offset);
        let chars = |at: usize| match index.chars_before.get(at / BLOCK) {
            Some(before) => before + count_chars(&self.text.as_bytes()[at - at % BLOCK..at]),
            None => at as u32,
        };
        let column = chars(offset) - chars(index.line_starts[line - 1] as usize) + 1;
        Position { file: self.path.clone(), line: line as u32, column }
    }
}

impl Index {
    fn of(bytes: &[u8]) -> Self {
        let breaks = memchr::memchr_iter(b'\n', bytes).map(|at| at as u32 + 1);
        let mut chars_before = Vec::new();
        if !bytes.is_ascii() {
            let mut total = 0;
            chars_before.push(0);
            for block in bytes.chunks(BLOCK) {
                total += count_chars(block);
                chars_before.push(total);
            }
        }
        Self { line_starts: std::iter::once(0).chain(breaks).collect(), chars_before }
    }
}

fn count_chars(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u32
}
