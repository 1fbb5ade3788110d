//! Which writes to a temporary table a read can see, where procedural code has several paths.

use std::sync::Arc;

const WORDS: usize = 8;

/// A set of turns. A turn is a stretch of one run that every path takes whole or not at all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Turns([u64; WORDS]);

impl Turns {
    /// Turn 0, which stands for all that the run has not written itself.
    pub const EARLIER: Self = Self([1, 0, 0, 0, 0, 0, 0, 0]);
    pub const FIRST: usize = 1;

    /// The last turn goes on to the end of the run, so that a read sees too much and not too little.
    pub fn after(turn: usize) -> usize {
        (turn + 1).min(WORDS * 64 - 1)
    }

    pub fn insert(&mut self, turn: usize) {
        self.0[turn / 64] |= 1 << (turn % 64);
    }

    pub fn join(&mut self, other: Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            *ours |= theirs;
        }
    }

    fn contains(&self, turn: usize) -> bool {
        self.0[turn / 64] >> (turn % 64) & 1 == 1
    }
}

/// How a flow of procedural code reads or writes a temporary table.
#[derive(Debug)]
pub struct Access {
    /// Tells one run from another, by its address.
    pub run: Arc<()>,
    /// The turn in which it writes, if it does.
    pub turn: Option<usize>,
    pub sees: Turns,
}

impl Access {
    pub fn can_see(&self, write: Option<&Self>) -> bool {
        let own = write.filter(|write| Arc::ptr_eq(&write.run, &self.run));
        self.sees.contains(own.and_then(|write| write.turn).unwrap_or(0))
    }

    /// Whether every read sees both writes or neither.
    pub fn is_same_turn(a: Option<&Self>, b: Option<&Self>) -> bool {
        let key =
            |write: Option<&Self>| write.and_then(|own| Some((Arc::as_ptr(&own.run), own.turn?)));
        key(a) == key(b)
    }
}
