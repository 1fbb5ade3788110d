//! Reads the output of `Topology.describe()`, which shows which topics feed which, but no fields.

use std::collections::BTreeMap;

use petgraph::graphmap::DiGraphMap;
use petgraph::visit::Dfs;
use rustc_hash::FxHashSet;

use crate::ledger::{
    Class, Dataset, Edge, End, Evidence, Gap, GapCode, Kind, Ledger, Position, Text, Transform,
};
use crate::limits;
use crate::text::Source;

#[derive(Default)]
struct Topology<'t> {
    /// Nodes and the stores that they share.
    graph: DiGraphMap<&'t str, ()>,
    sources: Vec<(&'t str, Dataset)>,
    /// `None` where the topic depends on the record.
    sinks: BTreeMap<&'t str, (Option<&'t str>, Position)>,
}

pub fn read(source: &Source, ledger: &mut Ledger) {
    for text in source.text.split("Topologies:") {
        let (mut topology, mut node) = (Topology::default(), "");
        for line in text.lines().map(str::trim) {
            let at = source.position(line.as_ptr() as usize - source.text.as_ptr() as usize);
            node = topology.parse_line(line, node, at);
        }
        topology.add_to(source, ledger);
    }
}

fn list_items(list: &str) -> impl Iterator<Item = &str> {
    list.trim_matches(['[', ']'])
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty() && *name != "none")
}

impl<'t> Topology<'t> {
    /// Parses one line, and returns the node that the next line belongs to.
    fn parse_line(&mut self, line: &'t str, node: &'t str, at: Position) -> &'t str {
        if let Some(next) = line.strip_prefix("-->") {
            for next in list_items(next) {
                self.graph.add_edge(node, next, ());
            }
        }
        let Some((kind, (name, details))) =
            line.split_once(": ").and_then(|(kind, rest)| Some((kind, rest.split_once(" (")?)))
        else {
            return node;
        };
        let (what, value) =
            details.strip_suffix(')').unwrap_or(details).split_once(": ").unwrap_or_default();
        let topic =
            |name: &str| Dataset { at: Some(at.clone()), ..Dataset::shared(Kind::Topic, name) };
        match kind {
            "Source" if value.starts_with('[') => {
                self.sources.extend(list_items(value).map(|one| (name, topic(one))))
            }
            "Source" => self.sources.push((
                name,
                Dataset { properties: [("pattern".into(), value.into())].into(), ..topic(value) },
            )),
            "Sink" => _ = self.sinks.insert(name, ((what == "topic").then_some(value), at)),
            "Processor" => {
                for store in list_items(value) {
                    self.graph.extend([(name, store), (store, name)]);
                }
            }
            _ => return node,
        }
        self.graph.add_node(name)
    }

    fn add_to(self, source: &Source, ledger: &mut Ledger) {
        if self.sources.len().saturating_mul(self.graph.node_count()) > limits::STATEMENT_WORK {
            let message = "the topology has too many sources and nodes to follow";
            return ledger.gaps.push(Gap::new(
                GapCode::Limit,
                Position::start_of(&source.path),
                message,
                "split it up",
            ));
        }
        let end = |topic: &Dataset| End { dataset: topic.id.clone(), field: None };
        for (start, from) in &self.sources {
            let mut walk = Dfs::new(&self.graph, *start);
            for (sink, (name, at)) in std::iter::from_fn(|| walk.next(&self.graph))
                .filter_map(|node| self.sinks.get_key_value(node))
            {
                let reads = vec![from.id.clone()];
                let Some(name) = name else {
                    let gap = Gap::new(
                        GapCode::Dynamic,
                        at.clone(),
                        "the topic of this sink depends on each record",
                        "check which topics it writes",
                    );
                    ledger.gaps.push(Gap { reads, ..gap });
                    continue;
                };
                let to = Dataset { at: Some(at.clone()), ..Dataset::shared(Kind::Topic, name) };
                let steps = from
                    .at
                    .iter()
                    .map(|at| Evidence::with_expression(at, &Text::from(*start)))
                    .chain([Evidence::with_expression(at, &Text::from(*sink))]);
                ledger.edges.push(Edge::new(
                    end(from),
                    end(&to),
                    Transform::Compute,
                    Class::Declared,
                    steps.collect(),
                ));
                let message = format!(
                    "a described topology does not say which fields of {} reach {name}",
                    from.name
                );
                let gap = Gap::new(
                    GapCode::Unsupported,
                    at.clone(),
                    message,
                    "scan the source of the application too",
                );
                ledger.gaps.push(Gap {
                    reads,
                    ..gap.with_cause("a described topology has no fields").with_dataset(&to.id)
                });
                ledger.datasets.push(to);
            }
        }
        ledger.datasets.extend(self.sources.into_iter().map(|(_, topic)| topic));
    }
}

/// Drops the described edges and gaps that the application's source already explains.
pub fn keep_unexplained(described: &mut Ledger, ledger: &Ledger) {
    if described.edges.is_empty() {
        return;
    }
    let known: FxHashSet<_> =
        ledger.edges.iter().map(|edge| (&edge.from.dataset, &edge.to.dataset)).collect();
    described.edges.retain(|edge| !known.contains(&(&edge.from.dataset, &edge.to.dataset)));
    described.edges.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    described.edges.dedup_by(|a, b| a.sort_key() == b.sort_key());
    described.gaps.retain(|gap| {
        gap.reads.first().zip(gap.dataset.as_ref()).is_none_or(|pair| !known.contains(&pair))
    });
}
