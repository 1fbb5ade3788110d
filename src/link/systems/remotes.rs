//! Tables that jobs name by a database's address. Their edges wait until it is known which system that is.

use regex::RegexBuilder;
use rustc_hash::FxHashMap;

use super::databases::{self, Access, Candidate, Databases, TableRequest};
use super::graph::Graph;
use crate::ledger::{
    Added, Class, Database, Dataset, Edge, End, Gap, GapCode, Kind, Ledger, Pending, RemoteTable,
    Text,
};

/// Moves these datasets, with their edges and gaps, to `ledger.pending`.
pub fn defer_remote_tables(ledger: &mut Ledger, remotes: &FxHashMap<Text, Database>) {
    if remotes.is_empty() {
        return;
    }
    let pending = &mut ledger.pending;
    let is_remote = |id: &Text| remotes.contains_key(id);
    for dataset in ledger.datasets.extract_if(.., |dataset| is_remote(&dataset.id)) {
        let named = || dataset.fields.iter().flat_map(|field| &field.sites).min().cloned();
        let at = dataset
            .at
            .clone()
            .or_else(named)
            .unwrap_or_else(|| crate::ledger::Position::start_of(&dataset.name));
        pending.remotes.push(RemoteTable { database: remotes[&dataset.id].clone(), dataset, at });
    }
    let touches = |edge: &mut Edge| is_remote(&edge.from.dataset) || is_remote(&edge.to.dataset);
    pending.edges.extend(ledger.edges.extract_if(.., touches));
    let names = |gap: &mut Gap| gap.dataset.iter().chain(&gap.reads).any(is_remote);
    pending.gaps.extend(ledger.gaps.extract_if(.., names));
}

/// The tables that each remote table was matched to, by its id.
#[derive(Default)]
pub struct RemoteMatches(FxHashMap<Text, Vec<databases::TableMatch>>);

impl RemoteMatches {
    /// Matches the remote tables that are written, or if `written` is false those that are only read.
    pub fn tie(&mut self, graph: &mut Graph, databases: &mut Databases, written: bool) {
        let pending = databases.pending;
        let targets: rustc_hash::FxHashSet<_> =
            pending.edges.iter().map(|edge| &edge.to.dataset).collect();
        for RemoteTable { database, dataset, at } in &pending.remotes {
            if targets.contains(&dataset.id) != written {
                continue;
            }
            let request = TableRequest {
                database,
                access: if written { Access::Writes } else { Access::Reads },
                at,
            };
            let all = choose(graph, databases, &request, dataset);
            for tied in &all {
                copy_metadata(graph, tied, dataset);
                if let Some(gap) = databases::unconfirmed_tie_gap(graph, tied, at) {
                    graph.add_gap(gap);
                }
                if !written {
                    databases.read.insert(tied.node, database.clone());
                }
            }
            self.0.insert(dataset.id.clone(), all);
        }
    }

    pub fn add_edges(&self, graph: &mut Graph, pending: &Pending) {
        for edge in &pending.edges {
            let [sources, targets] =
                [&edge.from, &edge.to].map(|end| self.resolve_end(graph, end, edge));
            for ((from, read), (to, written)) in
                sources.iter().flat_map(|from| targets.iter().map(move |to| (from, to)))
            {
                let tied = [*read, *written]
                    .into_iter()
                    .flatten()
                    .min_by_key(|tied| (tied.class, tied.tie.is_none()));
                let class = tied.map_or(edge.class, |tied| tied.class.min(edge.class));
                let tie = tied.and_then(|tied| tied.tie.clone());
                graph.add_edge(
                    Edge { from: from.clone(), to: to.clone(), class, tie, ..edge.clone() },
                    Added::Join,
                );
            }
        }
        for gap in &pending.gaps {
            let id = |id: &Text| self.0.get(id).map_or(id, |all| graph.id(all[0].node)).clone();
            let (dataset, reads) =
                (gap.dataset.as_ref().map(id), gap.reads.iter().map(id).collect());
            graph.add_gap(Gap { dataset, reads, ..gap.clone() });
        }
    }

    fn resolve_end(
        &self,
        graph: &mut Graph,
        end: &End,
        edge: &Edge,
    ) -> Vec<(End, Option<&databases::TableMatch>)> {
        let Some(all) = self.0.get(&end.dataset) else { return vec![(end.clone(), None)] };
        let mut ends = Vec::new();
        for tied in all {
            match end
                .field
                .as_ref()
                .map(|name| graph.find_or_add_field(tied.node, name, Added::Join).ok_or(name))
                .transpose()
            {
                Ok(field) => ends.push((graph.end(tied.node, field), Some(tied))),
                Err(name) => {
                    let Some(step) = edge.evidence.first() else { continue };
                    let message =
                        format!("{} has no column `{name}`", graph.datasets[tied.node].name);
                    let gap = Gap::new(
                        GapCode::Unresolved,
                        step.position(),
                        message,
                        "correct the name, or add the column",
                    );
                    let gap = gap.with_cause("a job names columns that their tables do not have");
                    graph.add_gap(
                        gap.with_missing_field(graph.id(tied.node), name)
                            .with_dataset(graph.id(tied.node)),
                    );
                }
            }
        }
        ends
    }
}

/// Never empty. Only a pattern means several tables.
fn choose(
    graph: &mut Graph,
    databases: &Databases,
    request: &TableRequest,
    remote: &Dataset,
) -> Vec<databases::TableMatch> {
    let pattern = remote.name.contains(['*', '[', '(', '|', '+']).then(|| {
        RegexBuilder::new(&format!("^(?:{})$", remote.name)).case_insensitive(true).build()
    });
    let candidates = match &pattern {
        Some(Ok(pattern)) => {
            let schema = remote.name.split_once('.').map_or("", |(schema, _)| schema);
            let matches = |table: &Dataset| {
                pattern.is_match(&table.name)
                    || pattern.is_match(&format!("{schema}.{}", table.name))
            };
            let tables = graph
                .of_kind(Kind::is_table)
                .filter(|(_, table)| table.added_by.is_none() && matches(table));
            tables
                .map(|(node, table)| Candidate {
                    node,
                    has_schema: table.name.contains('.'),
                    is_schema_guessed: false,
                })
                .collect()
        }
        _ => databases::candidates_named(graph, request.database, &remote.name),
    };
    let chosen = databases.choose(graph, request, &candidates);
    let mut all = chosen.as_ref().cloned().unwrap_or_default();
    // A table that matches only by name must have the columns too.
    all.retain(|tied| {
        let mut columns = remote.fields.iter().filter(|field| !field.name.contains(['.', '@']));
        tied.class > Class::Inferred
            || !graph.datasets[tied.node].complete
            || columns.all(|column| graph.field(tied.node, &column.name).is_some())
    });
    if pattern.is_none() {
        all.truncate(1);
    }
    if all.is_empty() {
        all.push(databases::TableMatch::direct(graph.placeholder_table(
            request.database,
            &remote.name,
            Added::Join,
        )));
    }
    if let Err(gap) = chosen {
        graph.add_gap(gap.with_dataset(graph.id(all[0].node)));
    }
    all
}

/// Copies the fields and aliases that the job declares to the matched table.
fn copy_metadata(graph: &mut Graph, tied: &databases::TableMatch, remote: &Dataset) {
    graph.save_original(tied.node);
    for declared in &remote.fields {
        graph.find_or_add_field(tied.node, &declared.name, Added::Join);
        let Some(field) = graph.field(tied.node, &declared.name) else { continue };
        if field.added_by.is_some() && field.at.is_none() {
            *field = crate::ledger::Field {
                name: field.name.clone(),
                added_by: field.added_by,
                ..declared.clone()
            };
        } else {
            field.sites.extend(declared.at.iter().chain(&declared.sites).cloned());
            field.sites.sort();
            field.sites.dedup();
        }
    }
    let table = &mut graph.datasets[tied.node];
    let is_new = |alias: &&Text| {
        !table.aliases.contains(alias) && !alias.eq_ignore_ascii_case(table.unqualified_name())
    };
    table.aliases.extend(remote.aliases.iter().filter(is_new).cloned().collect::<Vec<_>>());
    if tied.tie.is_none() {
        table.logic = table.logic.take().or(remote.logic.clone());
    }
}
