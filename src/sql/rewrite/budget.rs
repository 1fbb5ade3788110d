//! The work left for rewriting the current statement. Rules look far around them, so a long list may cost its square.

use std::cell::Cell;

use crate::limits;

/// What it costs to copy a token, in looks at one.
pub const COPY: usize = 16;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(0) };
}

pub fn renew() {
    LEFT.set(limits::REWRITE_WORK);
}

pub fn spend(tokens: usize) {
    LEFT.set(LEFT.get().saturating_sub(tokens));
}

pub fn is_left() -> bool {
    LEFT.get() > 0
}
