//! One side of a trace that is too large for a tree: where the value starts or ends up, with the like grouped.

use std::collections::BTreeSet;

use super::groups::{Group, by_folder};
use super::labels::Labels;
use super::phrases::{self, count, join_limited};
use super::text::{Cell, DIM, PLAIN, Page, class_style};
use crate::analysis::ends::{Part, Stop};
use crate::analysis::{Direction, TraceSide};
use crate::ledger::{Dataset, Kind};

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
            let more = share(part[0].part).min(part.len() - *given).min(spare);
            (*given, spare) = (*given + more, spare - more);
        }
    }
    for (part, lines) in parts.into_iter().zip(given) {
        for group in
            by_folder(part.iter().map(|stop| (folders(stop.dataset), stop)).collect(), lines)
        {
            page.row(match &group.items[..] {
                [(_, only)] => single(labels, side, only),
                _ => several(labels, side.direction, &group),
            });
        }
    }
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

fn single(labels: &Labels, side: &TraceSide, stop: &Stop) -> Vec<Cell> {
    let node = stop.nodes[0];
    let more = match stop.nodes.len() - 1 {
        0 => String::new(),
        more => format!(" +{more}"),
    };
    let parent = &side.nodes[node.parent].end;
    let via = (node.parent != 0).then(|| format!("via {}", labels.dataset(parent)));
    let how = || Some(phrases::expression(node.edges.first()?)?.to_owned());
    let start = if stop.part == Part::OnTheWay { "through " } else { "" };
    vec![
        (PLAIN, format!("  {start}{}{more}", labels.label(&node.end))),
        (class_style(node.class), node.class.to_string()),
        (DIM, node.edges.first().map(|edge| phrases::edge_location(edge)).unwrap_or_default()),
        (DIM, via.or_else(how).unwrap_or_default()),
    ]
}

fn several(labels: &Labels, direction: Direction, group: &Group<&Stop>) -> Vec<Cell> {
    let stops = || group.items.iter().map(|(_, stop)| *stop);
    let first = group.items[0].1;
    let kinds: BTreeSet<_> = stops().map(|stop| stop.dataset.kind).collect();
    let noun = match first.dataset.kind {
        _ if first.part == Part::Mart => "mart",
        _ if stops().all(|stop| stop.dataset.property("resource") == Some("model")) => "model",
        _ if kinds.len() > 1 => "dataset",
        Kind::External => "external service",
        kind => kind.as_str(),
    };
    let start = match first.part {
        Part::Endpoint if direction == Direction::Up => "sent to ",
        Part::Endpoint => "returned by ",
        Part::OnTheWay => "through ",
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
    let class = stops().map(|stop| stop.nodes[0].class).min().unwrap_or(first.nodes[0].class);
    let mut nearest: Vec<_> = stops().collect();
    nearest.sort_by_key(|stop| stop.dataset.name.len());
    let names = nearest.iter().map(|stop| labels.dataset(&stop.nodes[0].end));
    vec![
        (PLAIN, format!("  {start}{counted}{place}")),
        (class_style(class), class.to_string()),
        (DIM, join_limited(names, 4)),
    ]
}
