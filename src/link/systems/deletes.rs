//! The two records by which a stream tells of a deleted row, and what transforms do to them.

use crate::ledger::Action;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Deletes {
    /// A change event with no `after`.
    pub event: bool,
    /// A record with the row's key and no value. Only this makes a sink delete, or compaction drop a key.
    pub tombstone: bool,
}

impl Deletes {
    pub const NONE: Self = Self { event: false, tombstone: false };
    pub const BOTH: Self = Self { event: true, tombstone: true };

    pub fn shared_with(self, other: Self) -> Self {
        Self { event: self.event && other.event, tombstone: self.tombstone && other.tombstone }
    }

    /// What is sure to be left after an action. `is_optional` if it runs only for some records.
    pub fn after(self, action: &Action, is_optional: bool) -> Self {
        let left = match action {
            Action::DropDeletes | Action::DropRecords => Self::NONE,
            Action::DropDeleteEvents => Self { event: false, ..self },
            Action::DropTombstones => Self { tombstone: false, ..self },
            // An event's `after` becomes the value, and that of a delete is null.
            Action::Unwrap => Self { event: false, tombstone: self.tombstone || self.event },
            _ => self,
        };
        if is_optional { left.shared_with(self) } else { left }
    }
}
