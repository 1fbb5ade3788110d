//! Ties each contract to its topics, tables and endpoints, which take on what it declares.

use std::sync::Arc;

use super::databases;
use super::graph::{DatasetIndex, Graph};
use super::propagate::Propagator;
use crate::ledger::{
    Added, Bound, Class, Contract, Database, Dataset, Edge, Evidence, Field, Gap, GapCode, Kind,
    Subject, Text, Tie, Transform, names,
};
use crate::text::path;

/// A topic exists if a contract says so, and connectors may then read it.
pub fn add_topics(graph: &mut Graph, contracts: &[Contract]) {
    for contract in contracts {
        for subject in contract
            .subjects
            .iter()
            .filter(|one| one.kind == Some(Kind::Topic) && one.class == Class::Declared)
        {
            add_declared_dataset(graph, contract, subject);
        }
    }
}

fn add_declared_dataset(
    graph: &mut Graph,
    contract: &Contract,
    subject: &Subject,
) -> Option<DatasetIndex> {
    let name = subject.names.first()?;
    let folder = match path::folder(&contract.at.file) {
        "" => "contracts",
        folder => folder,
    };
    let dataset = match subject.kind.unwrap_or(Kind::Table) {
        Kind::Table => Dataset::with_unknown_fields(
            Kind::Table,
            &folder.replace('/', "-"),
            &name.to_lowercase(),
            name.clone(),
        ),
        Kind::Endpoint => Dataset::with_unknown_fields(
            Kind::Endpoint,
            &folder.replace('/', "-"),
            &format!("\"{name}\""),
            name.clone(),
        ),
        kind => Dataset::shared(kind, name),
    };
    Some(graph.find_or_add(Dataset { at: Some(contract.at.clone()), ..dataset }, Added::Contract))
}

/// Removes the names of path parameters: `GET /users/{id}` becomes `GET /users/{}`.
fn normalize_route(name: &str) -> String {
    let parts = name
        .trim_end_matches('/')
        .split('/')
        .map(|part| if part.starts_with('{') { "{}" } else { part });
    parts.collect::<Vec<_>>().join("/")
}

pub fn tie(graph: &mut Graph, propagator: &mut Propagator, contracts: &mut [Contract]) {
    contracts.sort_by(|a, b| (&a.at, &a.name).cmp(&(&b.at, &b.name)));
    let mut endpoints = rustc_hash::FxHashMap::<_, Vec<_>>::default();
    for (node, endpoint) in graph.of_kind(|kind| kind == Kind::Endpoint) {
        endpoints.entry(normalize_route(&endpoint.name)).or_default().push(node);
    }
    let typed: Vec<_> = graph
        .topics()
        .filter(|(_, topic)| topic.properties.contains_key("schema"))
        .map(|(node, _)| node)
        .collect();
    let handlers = |subject: &Subject| {
        subject.names.iter().find_map(|name| endpoints.get(&normalize_route(name)))
    };
    let is_served = |contract: &&Contract| {
        contract
            .subjects
            .iter()
            .any(|one| one.kind == Some(Kind::Endpoint) && handlers(one).is_some())
    };
    let served_files: Vec<_> =
        contracts.iter().filter(is_served).map(|one| one.at.file.clone()).collect();
    for index in 0..contracts.len() {
        let contract = &contracts[index];
        let mut all = Vec::new();
        for &node in &typed {
            let topic = &graph.datasets[node];
            let schemas = || topic.properties["schema"].split(", ");
            let is_topic_schema = |other: &&Contract| {
                other.name == contract.name && schemas().any(|name| *name == *other.name)
            };
            // Code that sends several types to several topics may not send each to each.
            let class = if schemas().count() == 1 { Class::Verified } else { Class::Inferred };
            // Several versions or copies of a schema have the same name.
            let near = |other: &&Contract| nearness(&other.at.file, topic);
            if is_topic_schema(&contract)
                && contracts
                    .iter()
                    .filter(is_topic_schema)
                    .max_by_key(near)
                    .is_some_and(|best| best.at == contract.at)
            {
                all.push((
                    node,
                    None,
                    class,
                    Tie::with_reason("its type is what is read from the topic or written to it"),
                ));
            }
        }
        for subject in &contract.subjects {
            let is_taken =
                |node: &DatasetIndex| subject.class < Class::Declared && typed.contains(node);
            let named = match subject.kind {
                Some(Kind::Endpoint) => handlers(subject).cloned().unwrap_or_default(),
                _ => datasets_named(graph, subject),
            };
            let node = match nearest(graph, contract, named) {
                Ok(None) if subject.class == Class::Declared => {
                    let node = add_declared_dataset(graph, contract, subject);
                    if let Some(node) = node.filter(|_| subject.kind == Some(Kind::Endpoint)) {
                        let gap = unhandled_gap(
                            contract,
                            &graph.datasets[node],
                            served_files.contains(&contract.at.file),
                        );
                        graph.add_gap(gap);
                    }
                    node
                }
                Ok(node) => node,
                Err(gap) => {
                    graph.add_gap(*gap);
                    None
                }
            };
            let tie: Arc<Tie> = Tie::with_reason(subject.why.clone());
            if let Some(node) = node
                && !is_taken(&node)
            {
                all.push((node, subject.field.clone(), subject.class, tie));
            }
        }
        for (node, field, class, tie) in all {
            let bound = Bound { dataset: graph.id(node).clone(), field, class, tie };
            let contract = &mut contracts[index];
            if !contract
                .datasets
                .iter()
                .any(|known| (&known.dataset, &known.field) == (&bound.dataset, &bound.field))
            {
                if bound.field.is_none() {
                    propagator.declared.insert(node);
                }
                add_fields(graph, node, contract, &bound);
                contract.datasets.push(bound);
            }
        }
    }
}

/// If no operation of a file is served here, its service is probably somewhere else.
fn unhandled_gap(contract: &Contract, endpoint: &Dataset, are_others_served: bool) -> Gap {
    let (code, next) = match are_others_served {
        true => (
            GapCode::Unsupported,
            "add a model of what routes it to fieldtrace.toml, or take it out of the contract",
        ),
        false => {
            (GapCode::Boundary, "scan the service that serves it together with this repository")
        }
    };
    let message = format!(
        "no handler was found for {}, so what it takes and sends is not followed",
        endpoint.name
    );
    let gap = Gap::new(code, contract.at.clone(), message, next);
    gap.with_cause("operations of a contract have no handler").with_dataset(&endpoint.id)
}

fn nearness(file: &str, dataset: &Dataset) -> usize {
    let at =
        dataset.at.as_ref().or_else(|| dataset.fields.iter().find_map(|field| field.sites.first()));
    at.map_or(0, |at| path::shared_depth(file, &at.file))
}

fn datasets_named(graph: &Graph, subject: &Subject) -> Vec<DatasetIndex> {
    let of = |name: &Text| {
        let candidates = match subject.kind {
            Some(Kind::Table) | None => {
                databases::candidates_named(graph, &Database::default(), name)
            }
            _ => Vec::new(),
        };
        let has_schema = candidates.iter().any(|one| one.has_schema);
        let mut all: Vec<_> = candidates
            .iter()
            .filter(|one| one.has_schema == has_schema)
            .map(|one| one.node)
            .collect();
        let is_placeholder = |table: &Dataset| {
            table.added_by == Some(Added::Join)
                && table.kind.is_table()
                && subject.kind.is_none_or(Kind::is_table)
                && table.name.eq_ignore_ascii_case(name)
        };
        if all.is_empty() {
            all.extend(graph.datasets.iter().position(is_placeholder));
            all.extend(
                graph.index_of(&Dataset::shared(subject.kind.unwrap_or(Kind::Topic), name).id),
            );
        }
        Some(all).filter(|all| !all.is_empty())
    };
    subject.names.iter().find_map(of).unwrap_or_default()
}

/// Of several datasets, the one whose file is nearest to the contract's.
fn nearest(
    graph: &Graph,
    contract: &Contract,
    mut all: Vec<DatasetIndex>,
) -> Result<Option<DatasetIndex>, Box<Gap>> {
    let near = |node: DatasetIndex| nearness(&contract.at.file, &graph.datasets[node]);
    let best = all.iter().map(|&node| near(node)).max();
    all.retain(|&node| Some(near(node)) == best);
    if all.len() < 2 {
        return Ok(all.pop());
    }
    let message =
        format!("the contract of {} fits {} datasets of that name", contract.name, all.len());
    let gap = Gap::new(
        GapCode::Ambiguous,
        contract.at.clone(),
        message,
        "qualify its name, or keep it beside the one that it is for",
    );
    Err(gap.with_cause("a contract fits several datasets").into())
}

fn bound_path(bound: &Bound, field: &str) -> String {
    bound.field.as_ref().map_or(field.into(), |holder| format!("{holder}.{field}"))
}

/// A field that is only declared has the declared type. One that is produced keeps its own.
fn add_fields(graph: &mut Graph, node: DatasetIndex, contract: &Contract, bound: &Bound) {
    let is_message = graph.datasets[node].kind == Kind::Topic && bound.field.is_none();
    // A path's parameters may have other names in the code.
    let is_served =
        graph.datasets[node].kind == Kind::Endpoint && graph.datasets[node].added_by.is_none();
    for declared in
        contract.fields.iter().filter(|declared| !(is_served && declared.name.starts_with("path.")))
    {
        let is_hidden = is_message && super::route::is_outside_value(&declared.name);
        let path = if is_hidden {
            format!("value.{}", declared.name)
        } else {
            bound_path(bound, &declared.name)
        };
        if graph.field(node, &path).is_none()
            && let Some(name) = graph.find_or_add_field(node, &path, Added::Contract)
            && let Some(field) = graph.field(node, &path)
        {
            *field = Field { name, added_by: Some(Added::Contract), ..declared.clone() };
        }
    }
}

/// Copies owners, tags and descriptions from contracts to datasets, and adds edges from declared sources.
pub fn annotate(graph: &mut Graph, contracts: &[Contract]) {
    let unite = |own: &mut Vec<Text>, declared: &[Text]| {
        own.retain(|name| !declared.contains(name));
        own.splice(..0, declared.iter().cloned());
    };
    let has_sources = contracts.iter().any(|contract| !contract.sources.is_empty());
    let pairs = if has_sources { graph.connected_pairs() } else { Default::default() };
    for contract in contracts.iter().filter(|contract| &*contract.format != "dbt") {
        for bound in &contract.datasets {
            let Some(node) = graph.index_of(&bound.dataset) else { continue };
            graph.save_original(node);
            for declared in &contract.fields {
                let Some(field) = graph.field(node, &bound_path(bound, &declared.name)) else {
                    continue;
                };
                unite(&mut field.tags, &declared.tags);
                field.description = field.description.take().or(declared.description.clone());
                for (key, value) in &declared.properties {
                    _ = field.properties.entry(key.clone()).or_insert(value.clone());
                }
            }
            let dataset = &mut graph.datasets[node];
            unite(&mut dataset.owners, &contract.owners);
            if dataset.owners.is_empty() {
                dataset.owners.clone_from(&contract.maintainers);
            }
            unite(&mut dataset.tags, &contract.tags);
            dataset.description = dataset.description.take().or(contract.description.clone());
            for (key, value) in &contract.properties {
                _ = dataset.properties.entry(key.clone()).or_insert(value.clone());
            }
            for mapping in &contract.sources {
                let others = graph.datasets.iter().filter(|other| other.id != bound.dataset);
                let [from] = &names::matching(others, &mapping.from)[..] else {
                    let message = format!(
                        "the contract says that `{}` comes from `{}`, which is not one thing here",
                        mapping.field, mapping.from
                    );
                    let gap = Gap::new(
                        GapCode::Boundary,
                        mapping.at.clone(),
                        message,
                        "qualify the name, or scan the repository that has it together with this one",
                    );
                    graph.add_gap(Gap {
                        affects: vec![bound_path(bound, &mapping.field).into()],
                        ..gap
                            .with_cause("a contract names sources that are not here")
                            .with_dataset(&bound.dataset)
                    });
                    continue;
                };
                // A source that is a whole dataset says nothing of a field.
                let field = graph
                    .field_name(node, &bound_path(bound, &mapping.field))
                    .filter(|_| from.field.is_some());
                let to = graph.end(node, field);
                let is_known = match &from.field {
                    Some(_) => {
                        to.field.is_none()
                            || graph.edges.iter().any(|edge| edge.from == *from && edge.to == to)
                    }
                    None => pairs.contains(&(from.dataset.clone(), to.dataset.clone())),
                };
                if !is_known {
                    let evidence = vec![Evidence::with_expression(&mapping.at, &mapping.from)];
                    graph.add_edge(
                        Edge::new(
                            from.clone(),
                            to,
                            Transform::Compute,
                            bound.class.min(Class::Declared),
                            evidence,
                        ),
                        Added::Contract,
                    );
                }
            }
        }
    }
}
