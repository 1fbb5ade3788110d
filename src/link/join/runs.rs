//! Applies records of runs to the ledger: marks observed edges, adds edges that only a run shows,
//! and records the results of checks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::databases::{self, Access, Asked, Databases, Tied};
use super::graph::{Graph, Node};
use crate::ledger::{
    Added, Check, Class, Dataset, Edge, Evidence, Gap, GapCode, Kind, Named, Observation, Position,
    Record, Role, Run, Seen, Text, Transform,
};

struct Observer<'o, 'l> {
    graph: &'o mut Graph<'l>,
    databases: &'o Databases<'o>,
    found: FxHashMap<&'o Named, Tied>,
    /// The edges between each two datasets.
    edges: FxHashMap<(Node, Node), Vec<usize>>,
    /// By their dbt ids.
    nodes: FxHashMap<Text, Node>,
}

pub fn add(graph: &mut Graph, databases: &Databases, records: &[Record]) {
    if records.is_empty() {
        return;
    }
    let mut edges = FxHashMap::<_, Vec<_>>::default();
    for (index, edge) in graph.edges.iter().enumerate() {
        let ends = graph.node(&edge.from.dataset).zip(graph.node(&edge.to.dataset));
        if let Some(ends) = ends {
            edges.entry(ends).or_default().push(index);
        }
    }
    let aliases = graph
        .datasets
        .iter()
        .enumerate()
        .flat_map(|(node, one)| one.aliases.iter().map(move |alias| (alias.clone(), node)));
    let mut observer =
        Observer { nodes: aliases.collect(), graph, databases, found: FxHashMap::default(), edges };
    for record in records {
        match record {
            Record::Hops { run, class, from, to, fields } => {
                observer.hops(run, *class, [from, to], fields)
            }
            Record::Check { of, check } => observer.check(of, check.clone()),
        }
    }
}

impl<'o> Observer<'o, '_> {
    fn find(&mut self, named: &'o Named, at: &Position) -> Option<Tied> {
        if let Some(known) = self.found.get(named) {
            return Some(known.clone());
        }
        let tied = match named {
            Named::Dataset { kind: Kind::Table, database, name } => {
                let request = Asked { database, access: Access::Shows, at };
                let candidates = databases::named(self.graph, database, name);
                // A placeholder that a connector added has the database's address as its system.
                let (_, schema, table) = databases::parts(name);
                let is_placeholder = |(_, one): &(Node, &Dataset)| {
                    let schemas = databases::parts(&one.name).1.zip(schema);
                    one.added_by == Some(Added::Join)
                        && one.system == database.address()
                        && schemas.is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
                };
                let placeholder = self
                    .graph
                    .called(Kind::Table, table)
                    .find(is_placeholder)
                    .map(|(node, _)| node);
                placeholder.map_or_else(
                    || self.databases.one(self.graph, &request, name, &candidates),
                    Tied::stand_in,
                )
            }
            Named::Dataset { kind, name, .. } => {
                Tied::stand_in(self.graph.ensure(Dataset::shared(*kind, name), Added::Run))
            }
            Named::Own { id, kind, system, name } => {
                let dataset =
                    Dataset { id: id.clone(), ..Dataset::open(*kind, system, "", name.clone()) };
                Tied::stand_in(self.graph.ensure(dataset, Added::Run))
            }
            Named::Node(id) => Tied::stand_in(*self.nodes.get(id)?),
            Named::Test(_) => return None,
        };
        self.found.insert(named, tied.clone());
        Some(tied)
    }

    fn hops(&mut self, run: &Run, class: Class, ends: [&'o Named; 2], fields: &[Seen]) {
        let [Some(mut from), Some(mut to)] = ends.map(|end| self.find(end, &run.at)) else {
            return;
        };
        // A copy of a table under the same name is not that table.
        if from.node == to.node && ends[0] != ends[1] {
            let (end, tied) =
                if from.class < to.class { (ends[0], &mut from) } else { (ends[1], &mut to) };
            if let Named::Dataset { database, name, .. } = end {
                *tied = Tied::stand_in(self.graph.stand_in(database, name, Added::Run));
            }
        }
        let gaps = [&from, &to].map(|end| databases::unconfirmed(self.graph, end, &run.at));
        for gap in gaps.into_iter().flatten() {
            self.graph.add_gap(gap);
        }
        let tie = [&from, &to]
            .into_iter()
            .filter(|end| end.class == Class::Inferred)
            .find_map(|end| end.tie.clone());
        for seen in fields {
            let known = self.edges.entry((from.node, to.node)).or_default();
            let is_same = |a: &Option<Text>, b: &Option<Text>| {
                a.as_ref().map(|a| a.to_lowercase()) == b.as_ref().map(|b| b.to_lowercase())
            };
            let role = seen.transform.map(Transform::role);
            let mut is_known = seen.from.is_none() && seen.to.is_none() && !known.is_empty();
            for &index in known.iter() {
                let edge = &mut self.graph.edges[index];
                if is_same(&edge.from.field, &seen.from)
                    && is_same(&edge.to.field, &seen.to)
                    && role.is_none_or(|role| role == edge.role)
                    && (edge.added_by != Some(Added::Run)
                        || seen.transform.is_none_or(|own| {
                            own.max(Transform::Rename) == edge.transform.max(Transform::Rename)
                        }))
                {
                    is_known = true;
                    show(edge, run, class);
                }
            }
            if is_known {
                continue;
            }
            let [old, new] = [(from.node, &seen.from), (to.node, &seen.to)].map(|(node, name)| {
                // A run may know of a column that the source does not.
                let was_complete =
                    std::mem::replace(&mut self.graph.datasets[node].complete, false);
                let name = name.as_ref().and_then(|name| self.graph.note(node, name, Added::Run));
                self.graph.datasets[node].complete = was_complete;
                name
            });
            let transform = seen.transform.unwrap_or(Transform::Compute);
            let kind = |node: Node| self.graph.datasets[node].kind;
            let names = old.as_ref().zip(new.as_ref()).filter(|_| transform.role() == Role::Direct);
            let transform = names.map_or(transform, |(old, new)| {
                transform.between((kind(from.node), old), (kind(to.node), new))
            });
            let evidence = vec![Evidence::of(&run.at, &run.job)];
            let edge = Edge::new(
                self.graph.end(from.node, old),
                self.graph.end(to.node, new),
                transform,
                class,
                evidence,
            );
            let observed = (class == Class::Observed)
                .then(|| Arc::new(Observation { run: run.clone(), source_class: None }));
            known.push(self.graph.edges.len());
            self.graph.add_edge(
                Edge { by: Some(run.job.clone()), tie: tie.clone(), observed, ..edge },
                Added::Run,
            );
        }
    }

    /// The dataset and column that a dbt test checks. dbt names a test after its kind, node and column.
    fn tested(&self, test: &str) -> Option<(Node, Option<Text>)> {
        let (package, name) = test.split_once('.')?;
        let name = format!("{name}_");
        let found = self.nodes.iter().filter_map(|(id, &node)| {
            let (kind, own) = id.split_once('.')?;
            let own = own.strip_prefix(package)?.strip_prefix('.')?.replace('.', "_");
            let start = name
                .find(&format!("_{own}_"))
                .filter(|_| (kind == "source") == name.starts_with("source_"))?;
            let rest = &name[start + own.len() + 2..];
            let is_named = |field: &&Text| {
                rest.to_lowercase().starts_with(&format!("{}_", field.to_lowercase()))
            };
            let field = self.graph.datasets[node]
                .fields
                .iter()
                .map(|field| &field.name)
                .filter(is_named)
                .max_by_key(|field| field.len());
            // A relationships test also names the referenced model, later in its name.
            Some(((field.is_some(), std::cmp::Reverse(start), own.len()), node, field.cloned()))
        });
        found.max().map(|(_, node, field)| (node, field))
    }

    fn check(&mut self, of: &'o Named, mut check: Check) {
        let node = match of {
            Named::Test(test) => self.tested(test).map(|(node, field)| {
                check.field = field;
                node
            }),
            _ => self.find(of, &check.run.at).map(|tied| tied.node),
        };
        let Some(node) = node else {
            let message =
                format!("the result of {} is for no dataset that is known here", check.name);
            let next = "scan the repository that has it; for a dbt test, keep manifest.json beside the results";
            return self.graph.add_gap(
                Gap::new(GapCode::Boundary, check.run.at, message, next)
                    .because("a record's results are for datasets that are not here"),
            );
        };
        check.field = check.field.map(|name| self.graph.spelling(node, &name).unwrap_or(name));
        let health = &mut self.graph.datasets[node].health;
        match health.binary_search_by(|old| {
            (old.kind, &old.name, &old.field).cmp(&(check.kind, &check.name, &check.field))
        }) {
            Ok(place)
                if (&health[place].run.time, health[place].outcome)
                    <= (&check.run.time, check.outcome) =>
            {
                health[place] = check
            }
            Ok(_) => {}
            Err(place) => health.insert(place, check),
        }
    }
}

/// Marks an edge as observed by its latest run. The edge keeps its evidence.
fn show(edge: &mut Edge, run: &Run, class: Class) {
    if class == Class::Observed && edge.observed.as_ref().is_none_or(|old| old.run.time <= run.time)
    {
        let own = Some(edge.class).filter(|_| edge.added_by != Some(Added::Run));
        let source_class = edge.observed.as_ref().map_or(own, |old| old.source_class);
        edge.class = class;
        edge.observed = Some(Arc::new(Observation { run: run.clone(), source_class }));
    }
}
