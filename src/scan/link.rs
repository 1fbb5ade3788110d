//! The second stage: the linker runs the readers' units, and all that they found becomes one ledger.

use std::mem::take;
use std::ops::Range;

use super::Options;
use crate::ledger::{Ledger, Text};
use crate::link;
use crate::readers::{Discovery, Input, LinkResult, Reader};
use crate::text::path;

/// The byte ranges of files that their reader stepped over.
pub type Skipped = Vec<(Text, Range<usize>)>;

/// Leaves in `found` only what it says about files.
pub fn run(
    readers: &mut [Box<dyn Reader>],
    input: &Input,
    found: &mut Discovery,
    options: &Options,
) -> (Ledger, Skipped) {
    let progress = |done, all| {
        if let Some(report) = &options.progress {
            report(done, all);
        }
    };
    let link::Linked { mut ledger, unread, connectors } = link::link(
        take(&mut found.scripts),
        take(&mut found.listings),
        options.keeps_outlines,
        &progress,
    );
    for reader in readers {
        found.add(
            reader.after_link(input, &LinkResult { ledger: &ledger, connectors: &connectors }),
        );
    }
    debug_assert!(found.scripts.is_empty() && found.listings.is_empty(), "too late to be linked");
    for query in take(&mut found.remote_queries) {
        found.ledger.absorb(link::remote_query(query));
    }
    ledger.absorb(take(&mut found.ledger));
    ledger.gaps.append(&mut found.gaps);
    // A reader may go into a folder that was not listed, as for a package that was installed by cloning it.
    let was_read = |folder: &str| found.files.keys().any(|file| path::is_within(file, folder));
    ledger.gaps.extend(input.repo.gaps.iter().filter(|gap| !was_read(&gap.at.file)).cloned());
    for (system, dialect) in take(&mut found.system_dialects) {
        ledger.pending.dialects.entry(system).or_default().insert(dialect.name.into());
    }
    (ledger, unread)
}
