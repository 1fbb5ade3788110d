//! The text of `privacy`.

use std::collections::BTreeSet;

use anstyle::Style;

use super::{
    NO_PERSONAL_DATA, copy_position, never_deleted, nothing_deletes, summary, survives_deletion,
};
use crate::analysis::metadata;
use crate::analysis::privacy::holders::{Holder, holders, keeps_data};
use crate::analysis::privacy::{DataCopy, Erasure, Privacy};
use crate::ledger::Kind;
use crate::ledger::policy::Form;
use crate::report::gaps;
use crate::report::labels::Labels;
use crate::report::phrases::{count, join_limited};
use crate::report::text::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN, class_style};

const MAX_HOLDERS: usize = 50;
const KINDS_WIDTH: usize = 30;

pub fn write(page: &mut Page, privacy: &Privacy, all: bool) {
    page.fit_unless(all);
    if privacy.copies.is_empty() {
        return page.line(PLAIN, NO_PERSONAL_DATA);
    }
    let labels = &match all {
        true => Labels::whole(privacy.ledger),
        false => Labels::new(privacy.ledger, privacy.copies.iter().map(|copy| &copy.end)),
    };
    let holders = if privacy.is_survey { holders(privacy) } else { Vec::new() };
    page.line(
        BOLD,
        &match privacy.is_survey {
            true => {
                // A view that may outlive a deletion has no line of its own, and must not pass for safe.
                let shown = privacy
                    .copies
                    .iter()
                    .filter(|copy| copy.dataset.kind == Kind::View && !keeps_data(copy.dataset));
                let has_doubt =
                    holders.iter().any(|holder| holder.worst.outcome.erasure >= Erasure::Unknown);
                let worst = holders.iter().map(|holder| holder.worst);
                summary(
                    privacy,
                    &Vec::from_iter(worst.chain(
                        shown.filter(|copy| !has_doubt && copy.outcome.erasure >= Erasure::Unknown),
                    )),
                    "place",
                )
            }
            false => summary(privacy, &Vec::from_iter(&privacy.copies), "dataset"),
        },
    );
    let kept = never_deleted(privacy);
    if !kept.is_empty() {
        let names = join_limited(kept, if all { usize::MAX } else { 3 });
        page.line(WARN, &format!("warning: {}", nothing_deletes(&names)));
    }
    if privacy.is_survey {
        write_holders(page, privacy, &holders, labels, all);
    }
    if all || !privacy.is_survey {
        write_copies(page, privacy, labels, all);
        let jobs = privacy.jobs();
        if !jobs.is_empty() {
            page.blank_line();
            page.spans(&[
                (BOLD, "handled by "),
                (PLAIN, &join_limited(jobs.keys(), if all { usize::MAX } else { 4 })),
            ]);
        }
    }
    gaps::write_brief(page, privacy.ledger, &privacy.gaps, "may hide more copies", all);
    if privacy.is_survey && !all {
        page.blank_line();
        page.line(
            DIM,
            "--all shows every copy and why, and `fieldtrace privacy FIELD` those of one field.",
        );
    }
}

fn erasure_style(copy: &DataCopy) -> Style {
    match copy.outcome.erasure {
        _ if survives_deletion(copy) => BAD,
        Erasure::Unknown => WARN,
        _ => GOOD,
    }
}

/// One line for each store, log and third party.
fn write_holders(
    page: &mut Page,
    privacy: &Privacy,
    holders: &[Holder],
    labels: &Labels,
    all: bool,
) {
    page.blank_line();
    page.row(
        ["  place", "holds", "form", "erasure", "class", if all { "why" } else { "" }]
            .map(|title| (DIM, title.into()))
            .into(),
    );
    page.list(holders, (MAX_HOLDERS, all), |page, Holder { worst, kinds, form }| {
        let kind = match worst.dataset.kind {
            kind @ (Kind::File | Kind::Exposure) => format!("{kind} "),
            _ => String::new(),
        };
        let mut width = 0;
        let fits = |kind: &&String| {
            width += kind.len() + 2;
            all || width <= KINDS_WIDTH
        };
        let most = kinds.iter().take_while(fits).count().max(1);
        let more =
            if kinds.len() > most { format!(" +{}", kinds.len() - most) } else { String::new() };
        page.row(vec![
            (PLAIN, format!("  {kind}{}", labels.dataset(&worst.end))),
            (PLAIN, Vec::from_iter(kinds.iter().take(most).cloned()).join(", ") + &more),
            (PLAIN, form.to_string()),
            (erasure_style(worst), worst.outcome.erasure.to_string()),
            (class_style(worst.class), worst.class.to_string()),
            (DIM, if all { worst.outcome.reason.clone() } else { String::new() }),
        ]);
    });
    let passing: BTreeSet<_> = privacy
        .copies
        .iter()
        .filter(|copy| !keeps_data(copy.dataset))
        .map(|copy| (copy.dataset.kind, &copy.end.dataset))
        .collect();
    let passing = Vec::from_iter(passing);
    let counts: Vec<_> = passing
        .chunk_by(|a, b| a.0 == b.0)
        .map(|like| count(like.len(), like[0].0.as_str()))
        .collect();
    if !counts.is_empty() {
        page.line(
            DIM,
            &format!("  It also passes through {}, where nothing is kept.", counts.join(" and ")),
        );
    }
}

/// Each origin, with its copies.
fn write_copies(page: &mut Page, privacy: &Privacy, labels: &Labels, all: bool) {
    let mut groups: Vec<_> = privacy.copies.chunk_by(|a, b| a.origin == b.origin).collect();
    groups.sort_by_key(|group| {
        std::cmp::Reverse((group[0].is_confirmed, group.iter().any(survives_deletion), group.len()))
    });
    let most = (40 / groups.len()).max(4);
    page.list(&groups, (8, all), |page, group| {
        let origin = &group[0];
        let mut copies = Vec::from_iter(&group[1..]);
        copies.sort_by_key(|copy| {
            (
                copy.form == Form::Aggregated,
                !keeps_data(copy.dataset),
                std::cmp::Reverse(copy.outcome.erasure),
            )
        });
        let facts = [
            (!origin.is_confirmed).then(|| match &origin.suggested_by {
                Some(named) => {
                    format!("personal by the name of {}, unconfirmed", labels.label(named))
                }
                None => "personal by its name, unconfirmed".into(),
            }),
            Some(join_limited(metadata::owners(privacy.ledger, &origin.end), 3)),
            metadata::retention(origin.dataset).map(|time| format!("retention: {time}")),
            copy_position(privacy, origin).map(|at| at.to_string()),
        ];
        let facts: Vec<String> =
            facts.into_iter().flatten().filter(|fact| !fact.is_empty()).collect();
        page.blank_line();
        page.spans(&[
            (BOLD, &labels.label(&origin.end)),
            (DIM, &format!("   {}", facts.join(" · "))),
        ]);
        page.list(&copies, (most, all), |page, copy| {
            page.row(vec![
                (PLAIN, format!("  {}", labels.label(&copy.end))),
                (PLAIN, copy.form.to_string()),
                (erasure_style(copy), format!("erasure: {}", copy.outcome.erasure)),
                (class_style(copy.class), copy.class.to_string()),
                (DIM, copy.outcome.reason.clone()),
            ]);
        });
    });
}
