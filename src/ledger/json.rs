//! The ledger's JSON: one record to a line, so that it diffs and greps well.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Ledger, VERSION};

/// Why a saved ledger cannot be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LedgerError {
    /// A later release wrote it.
    #[error(
        "it has format version {0}, and this fieldtrace reads up to {VERSION}; upgrade fieldtrace, or scan again"
    )]
    Newer(u64),
    /// It is not a whole ledger.
    #[error(
        "it is damaged, or not a ledger ({0}); write it again with `fieldtrace scan --format json`"
    )]
    Damaged(String),
}

impl Ledger {
    /// How every ledger that we write begins.
    pub(crate) const JSON_PREFIX: &str = "{\"generator\":\"fieldtrace\",";

    /// Writes the ledger as JSON.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{}\"version\":{VERSION},\n\"stamps\":", Self::JSON_PREFIX)?;
        serde_json::to_writer(&mut *out, &self.stamps)?;
        out.write_all(b",\n\"coverage\":")?;
        serde_json::to_writer(&mut *out, &self.coverage)?;
        write_list(out, "datasets", &self.datasets)?;
        write_list(out, "edges", &self.edges)?;
        write_list(out, "gaps", &self.gaps)?;
        write_list(out, "mentions", &self.mentions)?;
        write_list(out, "contracts", &self.contracts)?;
        out.write_all(b",\n\"digests\":")?;
        serde_json::to_writer(&mut *out, &self.digests)?;
        out.write_all(b",\n\"pending\":")?;
        serde_json::to_writer(&mut *out, &self.pending)?;
        out.write_all(b"}\n")
    }

    /// Opens a ledger that this or an earlier release wrote.
    pub fn from_json(json: &str) -> Result<Self, LedgerError> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        // Recognising our own prefix avoids parsing the file twice.
        let is_current = json
            .strip_prefix(Self::JSON_PREFIX)
            .is_some_and(|rest| rest.starts_with(&format!("\"version\":{VERSION},")));
        let version = if is_current {
            VERSION.into()
        } else {
            serde_json::from_str::<Header>(json).map_err(damaged_error)?.version
        };
        match version {
            0 => return Err(LedgerError::Damaged("there is no version 0".into())),
            version if version > VERSION.into() => return Err(LedgerError::Newer(version)),
            _ => {}
        }
        let mut ledger: Self = serde_json::from_str(json).map_err(damaged_error)?;
        ledger.datasets.sort_by(|a, b| a.id.cmp(&b.id));
        let ends = || ledger.edges.iter().flat_map(|edge| [&edge.from, &edge.to]);
        if let Some(end) = ends().find(|end| ledger.dataset(&end.dataset).is_none()) {
            let problem = format!("an edge names the dataset {}, which is not listed", end.dataset);
            return Err(LedgerError::Damaged(problem));
        }
        // An earlier release hid less.
        ledger.redact();
        Ok(ledger)
    }
}

/// Serde's own message may quote a value, and the file may be anything.
fn damaged_error(error: serde_json::Error) -> LedgerError {
    let message = error.to_string();
    LedgerError::Damaged(if error.is_data() && !message.starts_with("missing field") {
        format!("unexpected value at line {} column {}", error.line(), error.column())
    } else {
        message
    })
}

/// Records are turned into text this many at a time.
const BATCH_SIZE: usize = 64;
/// A shorter list is not worth waking other threads for.
const PARALLEL_THRESHOLD: usize = 128 * BATCH_SIZE;

fn write_list<T: Serialize + Sync>(out: &mut dyn Write, key: &str, items: &[T]) -> io::Result<()> {
    write!(out, ",\n\"{key}\":[")?;
    let fill = |(text, batch): (&mut Vec<u8>, &[T])| {
        text.clear();
        batch.iter().try_for_each(|item| {
            text.extend_from_slice(if std::ptr::eq(item, &items[0]) { b"\n" } else { b",\n" });
            serde_json::to_writer(&mut *text, item)
        })
    };
    let mut texts = vec![Vec::new(); if items.len() > PARALLEL_THRESHOLD { 128 } else { 1 }];
    for round in items.chunks(texts.len() * BATCH_SIZE) {
        texts.truncate(round.len().div_ceil(BATCH_SIZE));
        match &mut texts[..] {
            [text] => fill((text, round)),
            texts => texts.par_iter_mut().zip(round.par_chunks(BATCH_SIZE)).try_for_each(fill),
        }?;
        texts.iter().try_for_each(|text| out.write_all(text))?;
    }
    out.write_all(if items.is_empty() { b"]" } else { b"\n]" })
}
