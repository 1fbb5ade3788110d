//! Ranks the gaps around a trace by how likely each is to alter its answer.

use rustc_hash::{FxHashMap, FxHashSet};

use super::trace::{Trace, is_within};
use super::{Direction, TraceNode};
use crate::ledger::{Class, Gap, GapCode, Mentions, Text};

/// What makes a gap less likely to matter, counted in hops from the subject.
const NAMES_NO_FIELD: usize = 2;
const FILE_NAMES_NO_FIELD: usize = 2;
const ONLY_STEERS: usize = 6;
const NAMES_NO_DATASET: usize = 4;

/// The gaps that could alter the answer, the likeliest first.
pub fn likely_gaps<'l>(trace: &Trace<'l>) -> Vec<&'l Gap> {
    let mut nodes = FxHashMap::<_, Vec<_>>::default();
    for side in trace.sides() {
        for node in &side.nodes {
            nodes.entry(&node.end.dataset).or_default().push((side.direction, node));
        }
    }
    let naming = files_that_name(trace);
    let distance = |gap: &Gap, node: &TraceNode| {
        let named = || gap.affects.iter().chain(&gap.field);
        let names_field =
            node.end.field.as_ref().is_some_and(|own| named().any(|name| is_within(own, name)));
        node.depth
            + NAMES_NO_FIELD * usize::from(!names_field)
            + ONLY_STEERS * usize::from(node.is_indirect)
    };
    let on = |id: &Text| nodes.get(id).into_iter().flatten().copied();
    let rank = |gap: &'l Gap| {
        // What else fills a place downstream changes nothing, unless it is why a hop is in doubt.
        let is_doubted =
            |node: &TraceNode| node.edges.first().is_some_and(|edge| edge.class < Class::Verified);
        let is_end = |node: &TraceNode| gap.code == GapCode::Boundary && node.is_terminal;
        let filled = gap
            .dataset
            .iter()
            .flat_map(on)
            .filter(|(side, node)| *side == Direction::Up || is_doubted(node) || is_end(node));
        let read = gap.reads.iter().flat_map(on).filter(|(side, _)| *side == Direction::Down);
        let is_named = naming.contains(&gap.at.file);
        let nearest = match filled.chain(read).map(|(_, node)| distance(gap, node)).min() {
            Some(nearest) => nearest,
            // What is only known at run time need not be named in its file.
            None if super::gaps::is_unscoped(gap)
                && (is_named || matches!(gap.code, GapCode::Unreadable | GapCode::Dynamic)) =>
            {
                NAMES_NO_DATASET
            }
            None => return None,
        };
        Some((
            (gap.code == GapCode::Boundary, nearest + FILE_NAMES_NO_FIELD * usize::from(!is_named)),
            gap,
        ))
    };
    let mut ranked: Vec<_> = trace.gaps().filter_map(rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, gap)| gap).collect()
}

/// The files that the subject's own hops cite, or that name it or any dataset on its path.
fn files_that_name<'t>(trace: &'t Trace) -> FxHashSet<&'t Text> {
    let last_name = |node: &TraceNode| {
        let name = trace.ledger.name_of(&node.end.dataset);
        Mentions::normalize(name.rsplit('.').next().unwrap_or(name))
    };
    let datasets: FxHashSet<_> =
        trace.sides().flat_map(|side| &side.nodes).map(last_name).collect();
    let mentions = trace
        .ledger
        .mentions
        .iter()
        .filter(|one| one.names.keys().any(|name| datasets.contains(&**name)));
    let first_hops = trace
        .sides()
        .flat_map(|side| &side.nodes)
        .filter(|node| node.depth == 1)
        .flat_map(|node| &node.edges);
    (first_hops.flat_map(|edge| &edge.evidence).map(|step| &step.file))
        .chain(trace.sites.iter().map(|at| &at.file))
        .chain(trace.leads.iter().map(|lead| &lead.at.file))
        .chain(mentions.map(|one| &one.file))
        .collect()
}
