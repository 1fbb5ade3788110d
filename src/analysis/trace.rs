//! Where a field comes from and goes to, and what may be missing from that answer.

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{Direction, Index, Standing};
use super::leads::{self, Lead};
use super::search::{Search, TraceNode, TraceSide};
use super::select::{self, SelectError};
use crate::ledger::{Class, Dataset, Edge, End, Field, Gap, GapCode, Ledger, Position, Text};

/// What to follow. The default is everything, in both directions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TraceOptions {
    /// Follow the subject back to its origins.
    pub up: bool,
    /// Follow it on to its sinks.
    pub down: bool,
    /// Keep only the paths that reach this field, dataset, or kind of dataset.
    pub to: Option<String>,
    /// Follow at most this many hops.
    pub depth: Option<usize>,
    /// Follow no hop that is weaker than this.
    pub min_class: Class,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self { up: true, down: true, to: None, depth: None, min_class: Class::Unknown }
    }
}

/// The lineage of one field or dataset.
pub struct Trace<'l> {
    pub(crate) ledger: &'l Ledger,
    pub(super) index: Index<'l>,
    pub(crate) options: TraceOptions,
    pub(crate) subject: End,
    pub(crate) dataset: &'l Dataset,
    pub(crate) field: Option<&'l Field>,
    pub(crate) standing: Standing,
    /// How the subject was chosen, if its name was ambiguous or out of date.
    pub(crate) note: Option<String>,
    pub(crate) up: Option<TraceSide<'l>>,
    pub(crate) down: Option<TraceSide<'l>>,
    pub(crate) gaps: Vec<&'l Gap>,
    /// Gaps that hide logic but name no dataset, and so could concern any.
    pub(crate) unscoped_gaps: Vec<&'l Gap>,
    /// Places that name the field, though its value goes nowhere from them.
    pub(crate) sites: Vec<&'l Position>,
    pub(crate) leads: Vec<Lead>,
}

/// Traces `field`, which is written as on the command line: `users.email`, or `users`.
pub fn trace<'l>(
    ledger: &'l Ledger,
    field: &str,
    options: &TraceOptions,
) -> Result<Trace<'l>, SelectError> {
    let index = Index::new(ledger);
    let select::Selected { end: subject, note } = select::select(&index, field)?;
    let goals = options.to.as_deref().map(|to| resolve_goals(ledger, to)).transpose()?;
    let side = |direction| {
        let depth = options.depth.unwrap_or(usize::MAX);
        let min_class = options.min_class;
        Search {
            index: &index,
            subject: &subject,
            direction,
            depth,
            min_class,
            goals: goals.as_deref(),
        }
        .run()
    };
    let (up, down) =
        (options.up.then(|| side(Direction::Up)), options.down.then(|| side(Direction::Down)));
    let missing = || SelectError::NoMatch { query: field.into(), nearest: Vec::new() };
    let dataset = ledger.dataset(&subject.dataset).ok_or_else(missing)?;
    let field = subject.field.as_ref().and_then(|name| dataset.field(name));
    let touching = [Direction::Up, Direction::Down].map(|direction| {
        subject
            .field
            .as_ref()
            .map(|field| index.value_edges(&dataset.id, field, direction))
            .unwrap_or_default()
    });
    let cited: FxHashSet<_> = touching
        .into_iter()
        .flatten()
        .flat_map(|edge| &edge.evidence)
        .map(|step| (&step.file, step.line))
        .collect();
    let mut sites: Vec<_> = field
        .iter()
        .flat_map(|field| &field.sites)
        .filter(|at| !cited.contains(&(&at.file, at.line)))
        .collect();
    sites.dedup_by_key(|at| (&at.file, at.line));
    Ok(Trace {
        gaps: gaps(ledger, up.as_ref(), down.as_ref()),
        unscoped_gaps: ledger.gaps.iter().filter(|gap| super::gaps::is_unscoped(gap)).collect(),
        leads: leads::find(ledger, dataset, field),
        standing: index.standing(&subject),
        options: options.clone(),
        index,
        ledger,
        subject,
        dataset,
        field,
        note,
        up,
        down,
        sites,
    })
}

impl<'l> Trace<'l> {
    /// The field or dataset that was traced.
    pub fn subject(&self) -> &End {
        &self.subject
    }

    /// Every edge of the trace, once: those that carry or choose the value, then those that steer rows.
    pub fn edges(&self) -> impl Iterator<Item = &'l Edge> {
        let hops = self.sides().flat_map(|side| &side.edges);
        let rows = self.sides().flat_map(|side| &side.row_dependencies);
        distinct(hops.chain(rows).copied())
    }

    /// The gaps that may hide part of the answer.
    pub fn gaps(&self) -> impl Iterator<Item = &'l Gap> {
        self.gaps.iter().chain(&self.unscoped_gaps).copied()
    }

    /// The files that the trace cites, with duplicates.
    pub(crate) fn cited_files(&self) -> impl Iterator<Item = &Text> {
        let own = self
            .field
            .into_iter()
            .flat_map(|field| field.at.iter().chain(field.history.iter().map(|line| &line.at)));
        let places = own
            .chain(&self.dataset.at)
            .chain(self.sites.iter().copied())
            .chain(self.gaps().map(|gap| &gap.at));
        let steps = self.edges().flat_map(|edge| &edge.evidence).map(|step| &step.file);
        steps.chain(
            places.chain(self.dataset.lifecycle.iter().map(|one| &one.at)).map(|at| &at.file),
        )
    }

    pub(crate) fn sides(&self) -> impl Iterator<Item = &TraceSide<'l>> {
        self.up.iter().chain(&self.down)
    }

    /// The edges between nodes, nearest first.
    pub(crate) fn hops(&self) -> Vec<&'l Edge> {
        distinct(self.sides().flat_map(|side| &side.edges).copied()).collect()
    }

    pub(crate) fn standing_of(&self, end: &End) -> Standing {
        self.index.standing(end)
    }

    pub(crate) fn label(&self, end: &End) -> String {
        select::shown_label(self.ledger, end)
    }
}

fn distinct<'l>(edges: impl Iterator<Item = &'l Edge>) -> impl Iterator<Item = &'l Edge> {
    let mut seen = FxHashSet::default();
    edges.filter(move |&edge| seen.insert(std::ptr::from_ref(edge)))
}

fn resolve_goals(ledger: &Ledger, to: &str) -> Result<Vec<End>, SelectError> {
    let of_kind =
        ledger.datasets.iter().filter(|dataset| dataset.kind.as_str().eq_ignore_ascii_case(to));
    let mut ends: Vec<_> = of_kind.map(|dataset| End::of_dataset(&dataset.id)).collect();
    match select::best_matches(ledger, to) {
        Ok((_, named)) => ends.extend(named),
        Err(error) if ends.is_empty() => return Err(error),
        Err(_) => {}
    }
    Ok(ends)
}

type NodesByDataset<'s, 'l> = FxHashMap<&'s str, Vec<&'s TraceNode<'l>>>;

fn by_dataset<'s, 'l>(side: Option<&'s TraceSide<'l>>) -> NodesByDataset<'s, 'l> {
    let mut nodes = NodesByDataset::default();
    for node in side.into_iter().flat_map(|side| &side.nodes) {
        nodes.entry(&node.end.dataset).or_default().push(node);
    }
    nodes
}

fn gaps<'l>(ledger: &'l Ledger, up: Option<&TraceSide>, down: Option<&TraceSide>) -> Vec<&'l Gap> {
    let uncertain: FxHashSet<_> = up
        .iter()
        .chain(&down)
        .flat_map(|side| &side.edges)
        .filter(|edge| edge.class < Class::Verified)
        .map(|edge| &edge.to)
        .collect();
    let (up, down) = (by_dataset(up), by_dataset(down));
    let concerns = |gap: &Gap, node: &TraceNode| match &node.end.field {
        None => true,
        Some(field) if !gap.affects.is_empty() => {
            gap.affects.iter().any(|column| is_within(field, column))
        }
        // A star over an unknown shape hides nothing about a field that was traced through it.
        Some(_) => gap.code != GapCode::UnknownShape || uncertain.contains(&node.end),
    };
    let hides_source = |gap: &Gap, nodes: &NodesByDataset| {
        gap.dataset
            .as_deref()
            .and_then(|id| nodes.get(id))
            .is_some_and(|nodes| nodes.iter().any(|node| concerns(gap, node)))
    };
    let may_read = |gap: &Gap, node: &TraceNode| match (&node.end.field, &gap.field) {
        (None, _) => true,
        (Some(field), Some(named)) => is_within(field, named),
        (Some(_), None) => gap.code != GapCode::UnknownShape || !gap.affects.is_empty(),
    };
    let hides_sink = |gap: &Gap| {
        gap.reads.iter().filter_map(|id| down.get(&**id)).flatten().any(|node| may_read(gap, node))
    };
    ledger
        .gaps
        .iter()
        .filter(|gap| hides_source(gap, &up) || hides_source(gap, &down) || hides_sink(gap))
        .collect()
}

/// Whether a field is this column, or nested in it.
pub(super) fn is_within(field: &str, column: &str) -> bool {
    field.split_at_checked(column.len()).is_some_and(|(start, rest)| {
        start.eq_ignore_ascii_case(column) && (rest.is_empty() || rest.starts_with('.'))
    })
}
