//! One side of a trace that is too large for a tree: where the value starts or ends up, with the like grouped.

use std::collections::BTreeSet;

use super::groups::{Group, by_folder};
use super::labels::Labels;
use super::phrases::{self, count, join_limited};
use super::text::{Cell, DIM, PLAIN, Page, WARN, class_style};
use crate::analysis::ends::{Part, Stop};
use crate::analysis::{Direction, TraceSide};
use crate::ledger::{Dataset, Kind};

/// The lines for a part that matters less, however many are spare.
const MAX_LESSER_LINES: usize = 6;

/// How many of the spare lines a part takes in each round.
fn share(part: Part) -> usize {
    match part {
        Part::Origin
        | Part::ThirdParty
        | Part::Log
        | Part::Dashboard
        | Part::Mart
        | Part::Store => 3,
        Part::Endpoint | Part::Topic | Part::Cache | Part::OnTheWay => 1,
    }
}

pub fn write(page: &mut Page, labels: &Labels, side: &TraceSide, stops: &[Stop], lines: usize) {
    let parts: Vec<_> = stops.chunk_by(|a, b| a.part == b.part).collect();
    let mut given = vec![1; parts.len()];
    let mut spare = lines.saturating_sub(parts.len());
    for _ in 0..lines {
        for (part, given) in parts.iter().zip(&mut given) {
            let share = share(part[0].part);
            let most = if share > 1 { part.len() } else { part.len().min(MAX_LESSER_LINES) };
            let more = share.min(most - *given).min(spare);
            (*given, spare) = (*given + more, spare - more);
        }
    }
    // A folder that all the models are in says nothing.
    let models =
        stops.iter().filter(|stop| is_model(stop.dataset)).map(|stop| folders(stop.dataset));
    let tops: BTreeSet<_> = models.map(|path| path.first().copied()).collect();
    let path = |dataset| {
        let mut path = folders(dataset);
        if tops.len() == 1 && is_model(dataset) && !path.is_empty() {
            path.remove(0);
        }
        path
    };
    for (part, lines) in parts.into_iter().zip(given) {
        let items = part.iter().map(|stop| (path(stop.dataset), stop)).collect();
        for group in by_folder(items, lines, share(part[0].part) > 1) {
            page.row(match &group.items[..] {
                [(_, only)] => single(labels, only),
                _ => several(labels, side.direction, &group),
            });
        }
    }
}

fn is_model(dataset: &Dataset) -> bool {
    dataset.property("resource") == Some("model")
}

fn folders(dataset: &Dataset) -> Vec<&str> {
    let (path, mark) = match dataset.kind {
        Kind::Endpoint => {
            return dataset
                .name
                .split(' ')
                .nth(1)
                .unwrap_or_default()
                .split('/')
                .skip(1)
                .take_while(|step| !step.is_empty())
                .collect();
        }
        Kind::Topic => (&*dataset.name, '.'),
        // A migration says nothing of what its table is for.
        _ if dataset.kind == Kind::Table && dataset.property("resource").is_none() => {
            (&*dataset.name, '.')
        }
        _ => (dataset.at.as_ref().map_or("", |at| &at.file), '/'),
    };
    path.rsplit_once(mark).map_or(Vec::new(), |(folder, _)| folder.split(mark).collect())
}

fn single(labels: &Labels, stop: &Stop) -> Vec<Cell> {
    let node = stop.nodes[0];
    let more = match stop.nodes.len() - 1 {
        0 => String::new(),
        more => format!(" +{more}"),
    };
    let start = match stop.dataset.kind {
        _ if stop.part == Part::OnTheWay => "through ".into(),
        kind @ (Kind::Exposure | Kind::Metric | Kind::File) => format!("{kind} "),
        _ => String::new(),
    };
    vec![
        (PLAIN, format!("  {start}{}{more}", labels.label(&node.end))),
        (class_style(node.class), node.class.to_string()),
        (DIM, node.edges.first().map(|edge| phrases::edge_location(edge)).unwrap_or_default()),
    ]
}

fn several(labels: &Labels, direction: Direction, group: &Group<&Stop>) -> Vec<Cell> {
    let stops = || group.items.iter().map(|(_, stop)| *stop);
    let first = group.items[0].1;
    let kinds: BTreeSet<_> = stops().map(|stop| stop.dataset.kind).collect();
    let noun = match first.dataset.kind {
        _ if first.part == Part::Mart => "mart",
        _ if stops().all(|stop| is_model(stop.dataset)) => "model",
        _ if kinds.len() > 1 => "dataset",
        Kind::External => "external service",
        kind => kind.as_str(),
    };
    let start = match first.part {
        Part::Endpoint if direction == Direction::Up => "sent to ",
        Part::Endpoint => "returned by ",
        Part::OnTheWay => "through ",
        Part::Store if is_model(first.dataset) => "ends in ",
        _ => "",
    };
    let counted =
        count(group.items.len(), &format!("{}{noun}", if group.is_rest { "more " } else { "" }));
    let place = match (group.folder(), first.dataset.kind) {
        ([], _) => String::new(),
        (steps, Kind::Endpoint) => format!(" under /{}", steps.join("/")),
        (steps, Kind::Topic) => format!(" in {}", steps.join(".")),
        (steps, _) => format!(" in {}", steps.join("/")),
    };
    let classes: BTreeSet<_> = stops().map(|stop| stop.nodes[0].class).collect();
    let class = match Vec::from_iter(classes)[..] {
        [only] => (class_style(only), only.to_string()),
        _ => (WARN, "mixed".into()),
    };
    let mut nearest: Vec<_> = stops().collect();
    nearest.sort_by_key(|stop| stop.dataset.name.len());
    let names = nearest.iter().map(|stop| labels.name(&stop.nodes[0].end));
    vec![(PLAIN, format!("  {start}{counted}{place}")), class, (DIM, join_limited(names, 8))]
}
