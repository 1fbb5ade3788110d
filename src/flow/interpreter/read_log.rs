//! Logs which cells of older objects a call reads, since its outcome can depend on no others.

use std::cell::{Cell, RefCell};

use super::cells::KeyFilter;
use super::heap::ObjectRef;

// They are thread-local because an object has no access to the interpreter.
thread_local! {
    /// The heap's time when the innermost logged call began, or 0.
    static CALL_START: Cell<u64> = const { Cell::new(0) };
    /// Each object that a running call has read, with what was known of it before.
    static EARLIER: RefCell<Vec<(ObjectRef, ReadKeys)>> = const { RefCell::new(Vec::new()) };
}

/// What has been read of one object since some time.
#[derive(Clone, Copy)]
pub struct ReadKeys {
    since: u64,
    keys: KeyFilter,
}

impl ReadKeys {
    /// For an object that is the same for every call.
    pub const UNLOGGED: Self = Self::since(u64::MAX);

    pub const fn since(time: u64) -> Self {
        Self { since: time, keys: 0 }
    }
}

#[inline(always)]
pub fn note(object: &ObjectRef, keys: KeyFilter) {
    let own = object.read_keys.get();
    if own.since >= CALL_START.get() {
        object.read_keys.set(ReadKeys { keys: own.keys | keys, ..own });
    } else {
        note_first(object, keys);
    }
}

#[cold]
fn note_first(object: &ObjectRef, keys: KeyFilter) {
    let earlier = object.read_keys.replace(ReadKeys { since: CALL_START.get(), keys });
    EARLIER.with_borrow_mut(|all| all.push((object.clone(), earlier)));
}

/// Logs a global object from now on, since an entry point has changed it.
pub fn include(object: &ObjectRef) {
    if object.read_keys.get().since == ReadKeys::UNLOGGED.since {
        object.read_keys.set(ReadKeys::since(0));
    }
}

/// The log of one call. When it is dropped, its reads count for the call around it.
pub struct ReadLog {
    start: u64,
    outer_start: u64,
    first: usize,
}

impl ReadLog {
    /// `start` is later than that of every other call, and than the making of every object so far.
    pub fn begin(start: u64) -> Self {
        Self { start, outer_start: CALL_START.replace(start), first: EARLIER.with_borrow(Vec::len) }
    }

    pub fn keys_read(&self, object: &ObjectRef) -> KeyFilter {
        let own = object.read_keys.get();
        if own.since >= self.start { own.keys } else { 0 }
    }
}

impl Drop for ReadLog {
    fn drop(&mut self) {
        CALL_START.set(self.outer_start);
        let is_known_outside = |(object, earlier): &mut (ObjectRef, ReadKeys)| {
            let keys = object.read_keys.get().keys;
            let is_known = earlier.since >= self.outer_start;
            object.read_keys.set(match is_known {
                true => ReadKeys { keys: earlier.keys | keys, ..*earlier },
                false => ReadKeys { since: self.outer_start, keys },
            });
            is_known
        };
        EARLIER.with_borrow_mut(|all| all.extract_if(self.first.., is_known_outside).count());
    }
}
