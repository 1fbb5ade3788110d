//! The last stage: records the state of the tree, so that no question to the ledger needs a file.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Options;
use super::link::Skipped;
use crate::ledger::{Coverage, DialectUse, Ledger, Stamp, Text};
use crate::readers::{DialectChoice, Discovery, Use};
use crate::repo::{File, Repo, Unread, UnreadParts, find_mentions};

pub fn run(
    ledger: &mut Ledger,
    repo: &Repo,
    found: Discovery,
    skipped: Skipped,
    options: &Options,
) {
    let claimed: FxHashSet<_> =
        found.files.iter().filter(|(_, use_)| **use_ != Use::Lead).map(|(path, _)| path).collect();
    let unread = unread_text(repo, &claimed, skipped, found.sections);
    let (mentions, our_output) = find_mentions(&unread, ledger, &options.former_names);
    ledger.mentions = mentions;

    let digest = |file: &Text| Some((file.clone(), repo.digest(file)?));
    ledger.digests =
        Vec::from_iter(ledger.cited_files()).into_par_iter().filter_map(digest).collect();
    let is_read = |file: &Text| claimed.contains(file) || ledger.digests.contains_key(file);
    let stamp = if options.names_commit { repo.stamp(&is_read) } else { None };
    ledger.stamps = vec![stamp.unwrap_or_else(Stamp::unversioned)];

    // A ledger or a page that is saved in the tree, or is about to be, must not change the next one.
    let counts = |file: &&File| {
        file.size > 0
            && !our_output.contains(&file.path)
            && found.files.get(&file.path) != Some(&Use::Hidden)
    };
    let (read, not_read) =
        repo.files.iter().filter(counts).partition(|file| claimed.contains(&file.path));
    ledger.coverage = Coverage {
        dialects: count_dialects(&found.dialects),
        read: count_extensions(read),
        not_read: count_extensions(not_read),
    };
}

/// The text that is searched for leads: unclaimed files, skipped parts, and the functions of code.
fn unread_text<'a>(
    repo: &'a Repo,
    claimed: &FxHashSet<&Text>,
    skipped: Skipped,
    mut sections: FxHashMap<Text, Vec<u32>>,
) -> Vec<Unread<'a>> {
    let mut by_file = FxHashMap::<_, Vec<Range<usize>>>::default();
    for (file, part) in skipped {
        by_file.entry(file).or_default().push(part);
    }
    let mut unread = Vec::new();
    for file in &repo.files {
        if let Some(mut parts) = by_file.remove(&file.path) {
            parts.sort_by_key(|part| (part.start, part.end));
            parts.dedup();
            unread.push(Unread { file, parts: UnreadParts::Bytes(parts) });
        } else if !claimed.contains(&file.path) {
            unread.push(Unread { file, parts: UnreadParts::All });
        }
        if let Some(starts) = sections.remove(&file.path) {
            unread.push(Unread { file, parts: UnreadParts::Sections(starts) });
        }
    }
    unread
}

fn count_extensions(files: Vec<&File>) -> BTreeMap<Text, usize> {
    let mut counts = BTreeMap::new();
    for extension in files.into_iter().map(File::extension) {
        let kind = if extension.is_empty() { "other".into() } else { extension.into() };
        *counts.entry(kind).or_default() += 1;
    }
    counts
}

fn count_dialects(choices: &[DialectChoice]) -> Vec<DialectUse> {
    let mut counts = BTreeMap::<_, usize>::new();
    for choice in choices {
        *counts.entry((choice.dialect.name, choice.chosen_by)).or_default() += 1;
    }
    let mut uses = Vec::new();
    for ((name, chosen_by), files) in counts {
        uses.push(DialectUse { name: name.into(), chosen_by: chosen_by.into(), files });
    }
    uses.sort_by_key(|used| std::cmp::Reverse(used.files));
    uses
}
