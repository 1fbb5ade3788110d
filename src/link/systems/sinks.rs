//! Sink connectors: which topics they read, and into which tables, indexes or files.

use super::databases::{self, Access, Databases, TableMatch, TableRequest};
use super::deletes::Deletes;
use super::graph::{DatasetIndex, Graph};
use super::plan;
use super::propagate::Propagator;
use super::route;
use super::rule::Rule;
use crate::ledger::{
    Added, Class, Connector, Dataset, Evidence, Gap, GapCode, Kind, Removal, RemovalKind, Sink,
    TargetNaming,
};

pub fn add_topics(graph: &mut Graph, sink: &Sink) {
    for name in sink.topics.iter().filter(|name| !name.contains('*')) {
        graph.find_or_add(Dataset::shared(Kind::Topic, name), Added::Join);
    }
}

pub fn add(
    graph: &mut Graph,
    databases: &Databases,
    propagator: &mut Propagator,
    connector: &Connector,
    sink: &Sink,
) {
    let is_read = |topic: &Dataset| {
        let is_named = |name: &crate::ledger::Text| {
            &**name != "*" && crate::ledger::names::matches_wildcard(&topic.name, name)
        };
        let matches = |pattern| propagator.patterns.matches(pattern, &topic.name.replace('*', "x"));
        !topic.properties.contains_key("pattern")
            && (sink.topics.iter().any(is_named) || sink.pattern.as_ref().is_some_and(matches))
    };
    let topics: Vec<_> =
        graph.topics().filter(|(_, topic)| is_read(topic)).map(|(node, _)| node).collect();
    if topics.is_empty() {
        graph.add_connector_gaps(connector, None);
        let message = format!(
            "no topic that is known here is one that the connector {} reads",
            connector.name
        );
        let gap = Gap::new(
            GapCode::Boundary,
            sink.at.clone(),
            message,
            "scan the repository that writes them together with this one",
        );
        graph.add_gap(gap.with_cause("a connector's topics are not in the repository"));
    }
    for topic in topics {
        let name = graph.datasets[topic].name.clone();
        let published = propagator.topics.get(&topic);
        let has_envelope = graph.has_members(topic, "after");
        let is_enveloped =
            published.map(|known| known.is_enveloped).or(has_envelope.then_some(true));
        let table = published.and_then(|known| known.table.clone());
        let sent = published.map_or(&[][..], |known| &known.deletes);
        // Where no delete is published, the edge still says what the sink would do with one.
        let is_idle = !sent.is_empty() && sent.iter().all(|one| *one == Deletes::NONE);
        let arriving =
            sent.iter().copied().filter(|_| !is_idle).fold(Deletes::BOTH, Deletes::shared_with);
        for plan in plan::plans(connector, &name, is_enveloped, arriving, &propagator.patterns) {
            let deletes = connector.deletes.clone().filter(|_| plan.deletes.tombstone);
            let target = target_name(sink, &plan.topic, table.as_deref(), &propagator.patterns);
            let tied = resolve_target(graph, databases, connector, sink, &target);
            let is_guess = sink.name.contains("{table}") && table.is_none() || name.contains('*');
            let mut rule = Rule::from_plan(
                topic,
                tied.node,
                connector,
                &plan,
                Evidence::with_expression(&sink.at, &connector.name),
                deletes.is_some(),
            );
            rule.edge_template.class = plan.class.min(tied.class).min(if is_guess {
                Class::Inferred
            } else {
                Class::Verified
            });
            rule.edge_template.tie.clone_from(&tied.tie);
            for path in route::inserted_paths(&plan.steps) {
                if let Some(field) = route::dataset_field(&path, false) {
                    graph.find_or_add_field(tied.node, field, Added::Join);
                }
            }
            propagator.add_rule(rule);
            graph.add_connector_gaps(connector, Some((topic, tied.node)));
            if let Some(at) = deletes.filter(|_| !is_idle) {
                record_removal(
                    graph,
                    tied.node,
                    Removal {
                        by: Some(connector.name.clone()),
                        ..Removal::new(RemovalKind::Delete, at)
                    },
                );
            }
        }
    }
}

fn record_removal(graph: &mut Graph, target: DatasetIndex, removal: Removal) {
    let lifecycle = &mut graph.datasets[target].lifecycle;
    if let Err(place) = lifecycle.binary_search(&removal) {
        lifecycle.insert(place, removal);
    }
}

fn resolve_target(
    graph: &mut Graph,
    databases: &Databases,
    connector: &Connector,
    sink: &Sink,
    name: &str,
) -> TableMatch {
    let tied = if sink.kind == Kind::Table {
        let request =
            TableRequest { database: &sink.database, access: Access::Writes, at: &sink.at };
        databases.choose_or_placeholder(
            graph,
            &request,
            name,
            &databases::candidates_named(graph, &sink.database, name),
        )
    } else {
        TableMatch::direct(graph.find_or_add(Dataset::shared(sink.kind, name), Added::Join))
    };
    if let Some(gap) = databases::unconfirmed_tie_gap(graph, &tied, &sink.at) {
        graph.add_gap(gap);
    }
    let target = &mut graph.datasets[tied.node];
    if target.added_by.is_some() {
        target.at.get_or_insert(connector.at.clone());
    }
    tied
}

fn target_name(
    sink: &Sink,
    topic: &str,
    table: Option<&str>,
    patterns: &plan::RegexCache,
) -> String {
    let matching = || sink.names.iter().find(|(pattern, _)| patterns.matches(pattern, topic));
    if let Some(name) = sink.names.get(topic).or_else(|| Some(matching()?.1)) {
        return name.to_string();
    }
    let plain = topic.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '*', "_");
    let spelled = match sink.spelling {
        TargetNaming::Same => topic.into(),
        TargetNaming::Lower => topic.to_lowercase(),
        TargetNaming::Undotted => topic.replace('.', "_"),
        TargetNaming::Hashed if plain != topic => {
            format!("{plain}_{}", java_hash(topic).unsigned_abs())
        }
        TargetNaming::Plain | TargetNaming::Hashed => plain,
    };
    let table = table.or(topic.rsplit('.').next()).unwrap_or_default();
    sink.name.replace("{topic}", &spelled).replace("{table}", table)
}

fn java_hash(text: &str) -> i32 {
    text.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}
