//! Applies records of runs to the ledger: marks observed edges, adds edges that only a run shows,
//! and records the results of checks.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::databases::{self, Access, Databases, TableMatch, TableRequest};
use super::graph::{DatasetIndex, Graph};
use crate::ledger::{
    Added, Check, Class, Dataset, DatasetRef, Edge, Evidence, Gap, GapCode, Kind, Observation,
    ObservedHop, Position, Role, Run, RunRecord, Text, Transform,
};

struct Observer<'o, 'l> {
    graph: &'o mut Graph<'l>,
    databases: &'o Databases<'o>,
    matches: FxHashMap<&'o DatasetRef, TableMatch>,
    /// The edges between each two datasets.
    edges: FxHashMap<(DatasetIndex, DatasetIndex), Vec<usize>>,
    /// By their dbt ids.
    by_dbt_id: FxHashMap<Text, DatasetIndex>,
}

pub fn add(graph: &mut Graph, databases: &Databases, records: &[RunRecord]) {
    if records.is_empty() {
        return;
    }
    let mut edges = FxHashMap::<_, Vec<_>>::default();
    for (index, edge) in graph.edges.iter().enumerate() {
        let ends = graph.index_of(&edge.from.dataset).zip(graph.index_of(&edge.to.dataset));
        if let Some(ends) = ends {
            edges.entry(ends).or_default().push(index);
        }
    }
    let aliases = graph
        .datasets
        .iter()
        .enumerate()
        .flat_map(|(node, one)| one.aliases.iter().map(move |alias| (alias.clone(), node)));
    let mut observer = Observer {
        by_dbt_id: aliases.collect(),
        graph,
        databases,
        matches: FxHashMap::default(),
        edges,
    };
    for record in records {
        match record {
            RunRecord::Hops { run, class, from, to, fields } => {
                observer.observe_hops(run, *class, [from, to], fields)
            }
            RunRecord::Check { of, check } => observer.record_check(of, check.clone()),
        }
    }
}

impl<'o> Observer<'o, '_> {
    fn find(&mut self, named: &'o DatasetRef, at: &Position) -> Option<TableMatch> {
        if let Some(known) = self.matches.get(named) {
            return Some(known.clone());
        }
        let tied = match named {
            DatasetRef::Dataset { kind: Kind::Table, database, name } => {
                let request = TableRequest { database, access: Access::Observes, at };
                let candidates = databases::candidates_named(self.graph, database, name);
                // A placeholder that a connector added has the database's address as its system.
                let (_, schema, table) = databases::split_name(name);
                let is_placeholder = |(_, one): &(DatasetIndex, &Dataset)| {
                    let schemas = databases::split_name(&one.name).1.zip(schema);
                    one.added_by == Some(Added::Join)
                        && one.system == database.address()
                        && schemas.is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
                };
                let placeholder = self
                    .graph
                    .by_name(Kind::Table, table)
                    .find(is_placeholder)
                    .map(|(node, _)| node);
                placeholder.map_or_else(
                    || {
                        self.databases.choose_or_placeholder(
                            self.graph,
                            &request,
                            name,
                            &candidates,
                        )
                    },
                    TableMatch::direct,
                )
            }
            DatasetRef::Dataset { kind, name, .. } => {
                TableMatch::direct(self.graph.find_or_add(Dataset::shared(*kind, name), Added::Run))
            }
            DatasetRef::Own { id, kind, system, name } => {
                let dataset = Dataset {
                    id: id.clone(),
                    ..Dataset::with_unknown_fields(*kind, system, "", name.clone())
                };
                TableMatch::direct(self.graph.find_or_add(dataset, Added::Run))
            }
            DatasetRef::Node(id) => TableMatch::direct(*self.by_dbt_id.get(id)?),
            DatasetRef::Test(_) => return None,
        };
        self.matches.insert(named, tied.clone());
        Some(tied)
    }

    fn observe_hops(
        &mut self,
        run: &Run,
        class: Class,
        ends: [&'o DatasetRef; 2],
        fields: &[ObservedHop],
    ) {
        let [Some(mut from), Some(mut to)] = ends.map(|end| self.find(end, &run.at)) else {
            return;
        };
        // A copy of a table under the same name is not that table.
        if from.node == to.node && ends[0] != ends[1] {
            let (end, tied) =
                if from.class < to.class { (ends[0], &mut from) } else { (ends[1], &mut to) };
            if let DatasetRef::Dataset { database, name, .. } = end {
                *tied =
                    TableMatch::direct(self.graph.placeholder_table(database, name, Added::Run));
            }
        }
        let gaps = [&from, &to].map(|end| databases::unconfirmed_tie_gap(self.graph, end, &run.at));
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
                    mark_observed(edge, run, class);
                }
            }
            if is_known {
                continue;
            }
            let [old, new] = [(from.node, &seen.from), (to.node, &seen.to)].map(|(node, name)| {
                // A run may know of a column that the source does not.
                let was_complete =
                    std::mem::replace(&mut self.graph.datasets[node].complete, false);
                let name = name
                    .as_ref()
                    .and_then(|name| self.graph.find_or_add_field(node, name, Added::Run));
                self.graph.datasets[node].complete = was_complete;
                name
            });
            let transform = seen.transform.unwrap_or(Transform::Compute);
            let kind = |node: DatasetIndex| self.graph.datasets[node].kind;
            let names = old.as_ref().zip(new.as_ref()).filter(|_| transform.role() == Role::Direct);
            let transform = names.map_or(transform, |(old, new)| {
                transform.copy_or_rename((kind(from.node), old), (kind(to.node), new))
            });
            let evidence = vec![Evidence::with_expression(&run.at, &run.job)];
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
    fn test_target(&self, test: &str) -> Option<(DatasetIndex, Option<Text>)> {
        let (package, name) = test.split_once('.')?;
        let name = format!("{name}_");
        let found = self.by_dbt_id.iter().filter_map(|(id, &node)| {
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

    fn record_check(&mut self, of: &'o DatasetRef, mut check: Check) {
        let node = match of {
            DatasetRef::Test(test) => self.test_target(test).map(|(node, field)| {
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
                    .with_cause("a record's results are for datasets that are not here"),
            );
        };
        check.field = check.field.map(|name| self.graph.field_name(node, &name).unwrap_or(name));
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
fn mark_observed(edge: &mut Edge, run: &Run, class: Class) {
    if class == Class::Observed && edge.observed.as_ref().is_none_or(|old| old.run.time <= run.time)
    {
        let own = Some(edge.class).filter(|_| edge.added_by != Some(Added::Run));
        let source_class = edge.observed.as_ref().map_or(own, |old| old.source_class);
        edge.class = class;
        edge.observed = Some(Arc::new(Observation { run: run.clone(), source_class }));
    }
}
