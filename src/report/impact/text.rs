//! The text of `impact`.

use super::{
    AffectedDataset, Entry, affected_datasets, dataset_label, effect_summary, grouped_changes,
    headline, path_summary, scoped_gaps, unjudged_by_reason,
};
use crate::analysis::diff::ChangeSeverity;
use crate::analysis::impact::{Effect, Impact};
use crate::report::gaps;
use crate::report::phrases::{count, join_limited, shorten};
use crate::report::text::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN, class_style};

/// `is_hypothetical` is set for removals named on the command line, as opposed to a diff.
pub fn write(page: &mut Page, impact: &Impact, is_hypothetical: bool, all: bool) {
    let hits = affected_datasets(impact);
    let changes = &impact.diff.changes;
    let most = if all { usize::MAX } else { 4 };
    if is_hypothetical {
        page.line(
            BOLD,
            &format!(
                "Without {}: {}",
                join_limited(changes.iter().map(|one| one.label()), 4),
                effect_summary(impact, &hits)
            ),
        );
    } else {
        page.line(BOLD, &headline(impact, &hits));
        page.blank_line();
        page.list(&grouped_changes(impact), (20, all), |page, group| {
            let first = group[0];
            let Entry { subject, what, at, quoted: [old, new], models } =
                Entry::of(impact, group, most, str::to_owned);
            let style = match first.severity {
                ChangeSeverity::Breaking => BAD,
                ChangeSeverity::Semantic => WARN,
                ChangeSeverity::Additive => GOOD,
            };
            page.spans(&[
                (style, &format!("{:10}", first.severity)),
                (BOLD, &subject),
                (PLAIN, &format!("  {what}  ")),
                (DIM, &at),
            ]);
            for (sign, style, texts) in [("-", BAD, &old), ("+", GOOD, &new)] {
                page.list(texts, (3, all), |page, text| {
                    page.line(style, &format!("          {sign} {text}"))
                });
            }
            if let Some(models) = models {
                page.line(PLAIN, &format!("          in {models}"));
            }
        });
    }
    for group in hits.chunk_by(|a, b| a.first.effect == b.first.effect) {
        page.blank_line();
        page.line(
            BOLD,
            if group[0].first.effect == Effect::Breaks { "breaks" } else { "may differ" },
        );
        page.list(group, (20, all), |page, hit: &AffectedDataset| {
            let one = hit.first;
            let parts = hit.describe_parts(most, str::to_owned);
            let by = path_summary(impact, one, str::to_owned);
            let cause = if by.is_empty() {
                one.at.as_ref().map(ToString::to_string).unwrap_or_default()
            } else {
                format!("from {by}")
            };
            page.row(vec![
                (PLAIN, format!("  {}", dataset_label(impact, &one.end, str::to_owned))),
                (PLAIN, if all { parts } else { shorten(&parts, 56) }),
                (class_style(one.class), one.class.to_string()),
                (PLAIN, join_limited(impact.owners(&one.end), most.min(2))),
                (DIM, cause),
            ]);
        });
    }
    if !impact.sites.is_empty() {
        page.blank_line();
        page.line(BOLD, &format!("{} to edit", count(impact.sites.len(), "place")));
        page.list(&impact.sites, (15, all), |page, site| {
            page.row(vec![
                (PLAIN, format!("  {}:{}", site.at, site.at.column)),
                (DIM, changes[site.change].label()),
            ])
        });
    }
    if !impact.leads.is_empty() {
        page.blank_line();
        let strong = impact.leads.iter().filter(|(_, lead)| lead.names_dataset).count();
        let strong = if strong == 0 || strong == impact.leads.len() {
            String::new()
        } else {
            format!(
                ", and {strong} of them {} the dataset too",
                if strong == 1 { "names" } else { "name" }
            )
        };
        page.spans(&[
            (BOLD, &format!("{}:", count(impact.leads.len(), "lead"))),
            (DIM, &format!(" no edge explains these{strong}")),
        ]);
        page.list(&impact.leads, (5, all), |page, (_, lead)| {
            let dataset = if lead.names_dataset { " and its dataset" } else { "" };
            page.spans(&[
                (DIM, &format!("  {}  ", lead.at)),
                (PLAIN, &format!("mentions `{}`{dataset}", lead.name)),
            ]);
        });
    }
    if !impact.unjudged.is_empty() {
        page.blank_line();
        page.line(
            WARN.bold(),
            &format!("{} could not be judged:", count(impact.unjudged.len(), "edit")),
        );
        page.list(
            &Vec::from_iter(unjudged_by_reason(impact)),
            (6, all),
            |page, (reason, names)| {
                page.spans(&[(PLAIN, &format!("  {reason}: ")), (DIM, &join_limited(names, most))]);
            },
        );
    }
    gaps::write_brief(
        page,
        impact.ledger(),
        &impact.changed_file_gaps,
        "in changed files may hide a change",
        all,
    );
    let (near, others) = scoped_gaps(impact, all);
    gaps::write_brief(page, impact.ledger(), &near, "may hide a consumer", all);
    if !others.is_empty() {
        page.blank_line();
        page.line(DIM, &others);
    }
}
