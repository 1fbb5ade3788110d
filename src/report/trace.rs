//! The text of `trace`.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::ends;
use super::labels::Labels;
use super::phrases::{self, count, join_limited, shorten, thousands};
use super::text::{BOLD, DIM, PLAIN, Page, WARN, class_style};
pub use super::tree::Detail;
use super::tree::{Tree, write_steps};
use crate::analysis::Standing;
use crate::analysis::ends::{Part, Stop, stops};
use crate::analysis::likely_gaps::likely_gaps;
use crate::analysis::metadata::{self, Metadata, PII};
use crate::analysis::trace::Trace;
use crate::analysis::{Direction, TraceSide, audit};
use crate::ledger::{Edge, Event, History, Outcome, Transform};

/// The lines for the trees of both sides together, for each list of what steers, and for each closing list.
const VALUE_LINES: usize = 28;
const STEERING_LINES: usize = 6;
const LIST_LINES: usize = 3;
/// The lines for each list of what steers, beside a long answer.
const FEW_STEERING_LINES: usize = 2;
/// More endpoints than this would bury the rest of a tree.
const MAX_ENDPOINTS: usize = 8;

pub fn write(page: &mut Page, trace: &Trace, detail: Detail) {
    page.fit_unless(detail.all || detail.steps);
    let labels = &match detail.all {
        true => Labels::whole(trace.ledger),
        false => Labels::new(
            trace.ledger,
            trace.sides().flat_map(|side| &side.nodes).map(|node| &node.end),
        ),
    };
    let trees: Vec<_> =
        trace.sides().map(|side| (side, Tree::new(labels, side, false, detail))).collect();
    let lengths: Vec<_> = trees.iter().map(|(_, tree)| tree.lines()).collect();
    let total: usize = lengths.iter().sum();
    // The smaller side takes a third of the lines at most.
    let smaller = if lengths.len() > 1 { lengths.iter().min().copied().unwrap_or(0) } else { 0 };
    let lines_for = |index: usize| match lengths.get(1 - index) {
        Some(&other) if total > VALUE_LINES && (lengths[index], index) < (other, 1 - index) => {
            VALUE_LINES / 3
        }
        _ => VALUE_LINES - smaller.min(VALUE_LINES / 3) * usize::from(total > VALUE_LINES),
    };
    // Paths are what these flags ask for.
    let wants_paths = detail.all || detail.steps || trace.options.to.is_some();
    let stops: Vec<_> = trace.sides().map(|side| stops(trace.ledger, side)).collect();
    let is_crowded = |index: usize| {
        stops[index].iter().filter(|stop| stop.part == Part::Endpoint).count() > MAX_ENDPOINTS
    };
    let is_tree =
        |index: usize| wants_paths || lengths[index] <= lines_for(index) && !is_crowded(index);
    let mut writer = Writer { page, trace, labels, detail, is_partial: false };
    writer.heading();
    for (index, (side, tree)) in trees.iter().enumerate() {
        // A tree with many levels buries its leaves, so they come first.
        if is_tree(index) && !tree.is_flat() && tree.len() >= 6 {
            writer.overview(side, &stops[index]);
        }
    }
    for (index, (side, mut tree)) in trees.into_iter().enumerate() {
        writer.side_heading(side, tree.len());
        if is_tree(index) {
            tree.write(writer.page, lines_for(index));
        } else {
            ends::write(writer.page, labels, side, &stops[index], lines_for(index));
        }
        writer.is_partial |= tree.is_partial || !is_tree(index);
    }
    let lines =
        if total > VALUE_LINES - 2 * STEERING_LINES { FEW_STEERING_LINES } else { STEERING_LINES };
    for side in trace.sides() {
        writer.indirect_tree(side, lines);
        writer.row_dependencies(side, lines);
    }
    writer.gaps_and_leads();
}

pub fn describe_history(line: &History) -> String {
    let (from, to) = (line.from.as_deref().unwrap_or("?"), line.to.as_deref());
    match line.event {
        Event::Added => to.map_or("added".into(), |to| format!("added as {to}")),
        Event::Filled => format!("filled from {from}, which is gone"),
        event => format!("{event} from {from} to {}", to.unwrap_or("?")),
    }
}

struct Writer<'p, 't, 'l> {
    page: &'p mut Page,
    trace: &'t Trace<'l>,
    labels: &'t Labels<'l>,
    detail: Detail,
    /// Something was folded or left out.
    is_partial: bool,
}

impl Writer<'_, '_, '_> {
    /// How many of a list to show.
    fn limit(&mut self, length: usize, lines: usize) -> usize {
        let most = if self.detail.all || length <= lines + 1 { length } else { lines };
        self.is_partial |= most < length;
        most
    }

    fn write_remainder(&mut self, length: usize, shown: usize) {
        if length > shown {
            self.page.line(DIM, &format!("  … {} more", thousands(length - shown)));
        }
    }

    fn heading(&mut self) {
        let Trace { dataset, field, standing, .. } = self.trace;
        let shape = format!(
            "{}, {}{}",
            dataset.kind,
            count(dataset.fields.len(), "field"),
            if dataset.complete { "" } else { " known" }
        );
        let at = field.and_then(|field| field.at.as_ref()).or(dataset.at.as_ref());
        let facts = [
            field.map_or(shape, phrases::field_type),
            join_limited(
                audit::tags(self.trace)
                    .into_iter()
                    .map(|tag| if tag == PII { "personal data" } else { tag }),
                4,
            ),
            field
                .and_then(metadata::unit)
                .map(|unit| format!("in {}", unit.name))
                .unwrap_or_default(),
            field
                .map_or(Metadata::from(*dataset), Metadata::from)
                .deprecation()
                .map(|_| "deprecated".into())
                .unwrap_or_default(),
            metadata::retention(dataset)
                .map(|time| format!("retention: {time}"))
                .unwrap_or_default(),
            standing.as_str().into(),
            dataset.owners.join(" "),
            at.map(ToString::to_string).unwrap_or_default(),
        ];
        let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
        self.page.spans(&[
            (BOLD, &self.trace.label(&self.trace.subject)),
            (PLAIN, "   "),
            (PLAIN, &facts.join(" · ")),
        ]);
        if let Some(description) = field.map_or(&dataset.description, |field| &field.description) {
            self.page.line(DIM, &shorten(description.trim(), 160));
        }
        for line in field.iter().flat_map(|field| &field.history) {
            self.page.row(vec![(PLAIN, describe_history(line)), (DIM, line.at.to_string())]);
        }
        for contract in audit::contracts(self.trace) {
            self.page.row(vec![
                (PLAIN, format!("{} contract {}", contract.format, contract.name)),
                (DIM, contract.at.to_string()),
            ]);
        }
        let checks = audit::checks(dataset, self.trace.subject.field.as_deref());
        let shown = self.limit(checks.len(), LIST_LINES);
        for check in &checks[..shown] {
            let style = if check.outcome >= Outcome::Warn { WARN } else { PLAIN };
            self.page.row(vec![(style, phrases::check(check)), (DIM, phrases::run(&check.run))]);
        }
        self.write_remainder(checks.len(), shown);
    }

    fn overview(&mut self, side: &TraceSide, stops: &[Stop]) {
        let terminals = stops.iter().flat_map(|stop| &stop.nodes).filter(|node| node.is_terminal);
        let ends: Vec<_> = terminals.map(|node| self.labels.label(&node.end)).collect();
        if !ends.is_empty() {
            let noun = if side.direction == Direction::Up { "origin" } else { "sink" };
            let shown = self.limit(ends.len(), 3);
            self.page.spans(&[
                (BOLD, &format!("{}: ", count(ends.len(), noun))),
                (PLAIN, &join_limited(ends, shown)),
            ]);
        }
    }

    fn side_heading(&mut self, side: &TraceSide, length: usize) {
        let is_up = side.direction == Direction::Up;
        let datasets: BTreeSet<_> = side.nodes[1..]
            .iter()
            .filter(|node| !node.is_indirect)
            .map(|node| &node.end.dataset)
            .collect();
        let size = match length {
            0..10 => String::new(),
            _ if self.trace.field.is_none() => format!("  {}", count(datasets.len(), "dataset")),
            fields => {
                format!("  {} in {}", count(fields, "field"), count(datasets.len(), "dataset"))
            }
        };
        self.page.blank_line();
        self.page.spans(&[(BOLD, if is_up { "comes from" } else { "goes to" }), (DIM, &size)]);
        if length == 0 {
            let reason = match &self.trace.options.to {
                Some(goal) => format!("no path carries the value to {goal}"),
                None if side.is_truncated => "nothing within these options".into(),
                None if is_up && let Some(reason) = self.computed_from(side) => reason.into(),
                None => "no other field, in the files that were read".into(),
            };
            self.page.line(DIM, &format!("  {reason}"));
        }
    }

    /// What a computed field that takes no value from another depends on all the same.
    fn computed_from(&self, side: &TraceSide) -> Option<&'static str> {
        if self.trace.field.is_none() || self.trace.standing != Standing::Derived {
            None
        } else if side.nodes.len() > 1 {
            Some("no field's value: the fields that steer it decide what it is")
        } else {
            let reason =
                "no field's value: it counts the rows that are chosen below, or needs no input";
            (!side.row_dependencies.is_empty()).then_some(reason)
        }
    }

    fn indirect_tree(&mut self, side: &TraceSide, lines: usize) {
        let mut tree = Tree::new(self.labels, side, true, self.detail);
        if tree.len() > 0 {
            self.page.blank_line();
            self.page.spans(&match side.direction {
                Direction::Up => [
                    (BOLD, "steered by"),
                    (DIM, "  these decide it, and their values do not travel here"),
                ],
                Direction::Down => [
                    (BOLD, "steers"),
                    (DIM, "  it decides these, and its value does not travel there"),
                ],
            });
            tree.write(self.page, lines);
            self.is_partial |= tree.is_partial;
        }
    }

    fn row_dependencies(&mut self, side: &TraceSide, lines: usize) {
        let groups = row_groups(&side.row_dependencies);
        if groups.is_empty() {
            return;
        }
        self.page.blank_line();
        self.page.line(
            BOLD,
            if side.direction == Direction::Up {
                "its rows depend on"
            } else {
                "decides the rows of"
            },
        );
        let shown = self.limit(groups.len(), lines);
        for group in &groups[..shown] {
            let first = group[0];
            let class = group.iter().map(|edge| edge.class).min().unwrap_or(group[0].class);
            let sources: BTreeSet<_> =
                group.iter().map(|edge| self.labels.label(&edge.from)).collect();
            let target = self.labels.label(&first.to);
            let sources = join_limited(sources, 2);
            let (name, note) = match side.direction {
                Direction::Up if first.to.dataset == self.trace.subject.dataset => {
                    (sources, String::new())
                }
                Direction::Up => (sources, format!("in {target}")),
                Direction::Down if first.from == self.trace.subject => (target, String::new()),
                Direction::Down => (target, format!("by {sources}")),
            };
            let when =
                first.when.as_ref().filter(|_| group.iter().all(|edge| edge.when == first.when));
            let notes = when.map(|when| format!("when {when}")).into_iter().chain([note]);
            let note = notes.filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; ");
            let operation = match phrases::expression(first).unwrap_or_default() {
                clause if clause.ends_with(" BY") => clause.to_lowercase(),
                expression => format!("{} {expression}", phrases::transform(first)),
            };
            let cells = [
                (PLAIN, format!("  {}", shorten(&name, 60))),
                (PLAIN, shorten(operation.trim(), 48)),
                (class_style(class), class.to_string()),
            ];
            self.page.row(
                cells
                    .into_iter()
                    .chain([(DIM, phrases::edge_location(first)), (DIM, note)])
                    .collect(),
            );
            if self.detail.steps {
                write_steps(self.page, first, "    ");
            }
        }
        self.write_remainder(groups.len(), shown);
    }

    /// The gaps that could alter the answer, by cause, the likeliest first.
    fn gaps(&mut self) {
        let mut gaps = likely_gaps(self.trace);
        if self.detail.all {
            let shown: FxHashSet<_> = gaps.iter().map(|&gap| std::ptr::from_ref(gap)).collect();
            gaps.extend(self.trace.gaps().filter(|&gap| !shown.contains(&std::ptr::from_ref(gap))));
        }
        let mut causes = IndexMap::<_, Vec<_>>::new();
        for gap in &gaps {
            causes.entry(gap.root_cause()).or_default().push(*gap);
        }
        if gaps.is_empty() {
            return;
        }
        let order = if causes.len() > 1 { " could alter this, the likeliest first" } else { "" };
        self.page.spans(&[(WARN.bold(), &count(gaps.len(), "gap")), (WARN, order), (WARN, ":")]);
        let shown = self.limit(causes.len(), LIST_LINES);
        for like in causes.values().take(shown) {
            super::gaps::write_line(self.page, like[0], like.len());
        }
        if causes.len() > shown {
            let more = causes.values().skip(shown).map(Vec::len).sum();
            self.page.line(
                DIM,
                &format!("  … {} more; `fieldtrace gaps` says how to close each", thousands(more)),
            );
        }
    }

    fn gaps_and_leads(&mut self) {
        let Trace { sites, leads, .. } = self.trace;
        self.page.blank_line();
        if !sites.is_empty() {
            let shown = self.limit(sites.len(), 2);
            self.page.spans(&[
                (BOLD, "also named at "),
                (PLAIN, &join_limited(sites.iter().map(ToString::to_string), shown)),
            ]);
        }
        self.gaps();
        if !leads.is_empty() {
            self.page.spans(&[
                (BOLD, &format!("{}:", count(leads.len(), "lead"))),
                (DIM, " no edge explains these"),
            ]);
            let shown = self.limit(leads.len(), LIST_LINES - 1);
            for lead in &leads[..shown] {
                let dataset = if lead.names_dataset { " and its dataset" } else { "" };
                self.page.spans(&[
                    (DIM, &format!("  {}  ", lead.at)),
                    (PLAIN, &format!("mentions `{}`{dataset}", lead.name)),
                ]);
            }
            self.write_remainder(leads.len(), shown);
        }
        if self.trace.sides().any(|side| side.is_truncated) {
            self.page.line(DIM, "--depth or --min-class left out further hops.");
        }
        if self.is_partial {
            self.page
                .line(DIM, "--all shows everything, and --to NAME only the paths to one place.");
        }
    }
}

/// Row edges by the clause that makes them: each dataset's filters first, as they say most.
pub fn row_groups<'l>(rows: &[&'l Edge]) -> Vec<Vec<&'l Edge>> {
    let mut order = rustc_hash::FxHashMap::default();
    let mut keyed: Vec<_> = (rows.iter())
        .map(|&edge| {
            let next = order.len();
            let step = edge.principal_step().map(|step| (&step.file, step.line, &step.expression));
            (
                (
                    *order.entry(&edge.to).or_insert(next),
                    edge.transform != Transform::Filter,
                    edge.transform,
                    step,
                ),
                edge,
            )
        })
        .collect();
    keyed.sort_by_key(|(key, _)| *key);
    keyed
        .chunk_by(|a, b| a.0 == b.0)
        .map(|group| group.iter().map(|(_, edge)| *edge).collect())
        .collect()
}
