//! `unreadable-file`: a change keeps a file from being parsed or rendered.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Baseline, Finding};
use crate::ledger::policy::Rule;
use crate::ledger::{DEFAULT_SYSTEM, End, Gap, GapCode, Ledger, Text};

fn is_failure(gap: &Gap) -> bool {
    use GapCode::*;
    matches!(gap.code, Parse | Render | Unreadable | UnknownMacro)
}

/// A macro that may be in a package hides only a part of a file.
fn is_fatal(gap: &Gap) -> bool {
    gap.code != GapCode::UnknownMacro || gap.fault.as_ref().is_some_and(|fault| fault.certain)
}

/// Whether there are only loose scripts, and nothing shows which database they are written for.
fn has_unknown_database(ledger: &Ledger) -> bool {
    let mut tables = ledger.datasets.iter().filter(|one| one.kind.is_table());
    ledger.coverage.dialects.iter().all(|used| &*used.chosen_by == "default")
        && tables.all(|table| &*table.system == DEFAULT_SYSTEM)
}

/// The failures in each file, one for each place.
fn failures(ledger: &Ledger) -> FxHashMap<&Text, Vec<&Gap>> {
    let mut all = FxHashMap::<_, Vec<&Gap>>::default();
    for gap in ledger.gaps.iter().filter(|gap| is_failure(gap)) {
        let known = all.entry(&gap.at.file).or_default();
        if known.last().is_none_or(|last| (&last.at, last.code) != (&gap.at, gap.code)) {
            known.push(gap);
        }
    }
    all
}

pub fn find<'l>(baseline: &Baseline<'_, 'l>) -> Vec<Finding<'l>> {
    let diff = &baseline.impact.diff;
    let (base, head) = (diff.base.ledger, diff.head.ledger);
    let before = failures(base);
    let failed: FxHashSet<_> = before.values().flatten().flat_map(|gap| &gap.dataset).collect();
    let old_files: FxHashMap<_, _> =
        base.digests.iter().map(|(file, digest)| (digest, file)).collect();
    let old_datasets: FxHashMap<_, _> =
        base.datasets.iter().map(|old| (diff.renames.dataset(&old.id), old)).collect();
    let dialects = |ledger: &'l Ledger| -> FxHashSet<_> {
        ledger.coverage.dialects.iter().map(|used| &used.name).collect()
    };
    let is_dialect_assumed = has_unknown_database(base) && has_unknown_database(head);
    let mut all = Vec::new();
    for (file, gaps) in failures(head) {
        let digest = head.digests.get(file);
        let is_edited = digest.is_none() || digest != base.digests.get(file);
        let old_dataset = |gap: &Gap| {
            let id = gap.dataset.as_ref()?;
            let is_defined_here = head.dataset(id)?.at.as_ref()?.file == *file;
            old_datasets.get(id).copied().filter(|old| is_defined_here && old.at.is_some())
        };
        // A file that has moved is known by its text, or by a dataset that it defines.
        let old_file = (base.digests.get_key_value(file).map(|(own, _)| own))
            .or_else(|| old_files.get(digest?).copied())
            .or_else(|| gaps.iter().find_map(|gap| Some(&old_dataset(gap)?.at.as_ref()?.file)));
        let old = before.get(old_file.unwrap_or(file)).map_or(&[][..], Vec::as_slice);
        let fatal = |gaps: &[&Gap]| gaps.iter().filter(|gap| is_fatal(gap)).count();
        let was_read = |gap: &Gap| old_dataset(gap).is_some_and(|old| !failed.contains(&old.id));
        let mut new: Vec<_> =
            gaps.iter().filter(|gap| !old.iter().any(|own| own.message == gap.message)).collect();
        if new.is_empty() && fatal(&gaps) > fatal(old) {
            new.extend(gaps.iter().filter(|gap| !old.iter().any(|own| own.at == gap.at)));
        }
        new.retain(|gap| match is_fatal(gap) {
            true => fatal(&gaps) > fatal(old) || was_read(gap),
            // An edit may call a macro of dbt or of a package, but one that went away was ours.
            false => !is_edited && old.is_empty(),
        });
        let Some(gap) = new.into_iter().min_by_key(|gap| (!is_fatal(gap), !was_read(gap))) else {
            continue;
        };
        let is_old = old_file.is_some() || (baseline.had_file)(file);
        let is_regression = is_old && (fatal(old) == 0 || was_read(gap));
        let is_other_dialect = !is_edited && dialects(base) != dialects(head);
        // What is wrong in an assumed dialect may be right in the real one.
        let may_be_valid =
            is_dialect_assumed && gap.code == GapCode::Parse && file.ends_with(".sql");
        let (message, mut fix) = (format!("{file}: {}", gap.message), gap.next.to_string());
        let message = if is_regression { message + "; it was read at the base" } else { message };
        if is_regression && may_be_valid {
            fix = "correct it; with a dialect in fieldtrace.toml or --dialect, this is an error"
                .into();
        }
        let end = End::of_dataset(gap.dataset.as_ref().unwrap_or(file));
        let finding = Finding::new(Rule::UnreadableFile, head, end, gap.at.clone(), message, fix);
        let finding = finding.with_context(head, None, Some(file.clone()));
        all.push(finding.error_if(is_regression && !is_other_dialect && !may_be_valid));
    }
    all
}
