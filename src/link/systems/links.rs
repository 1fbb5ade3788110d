//! The hops that `fieldtrace.toml` declares.

use super::graph::{DatasetIndex, Graph};
use super::propagate::Propagator;
use super::rule::{FieldScope, Rule};
use crate::ledger::{
    Action, Added, Class, Edge, End, Evidence, Gap, GapCode, Link, Text, Tie, Transform, names,
};

pub fn add(graph: &mut Graph, propagator: &mut Propagator, links: &[Link]) {
    for link in links {
        match resolve_ends(graph, link) {
            Ok(pairs) => {
                for (from, to) in pairs {
                    connect(graph, propagator, link, from, to);
                }
            }
            Err(gap) => graph.add_gap(*gap),
        }
    }
}

fn resolve_ends(graph: &Graph, link: &Link) -> Result<Vec<(End, End)>, Box<Gap>> {
    let targets = names::matching(graph.datasets.iter(), &link.to);
    // A name such as `users` may match both ends, so targets are excluded from the sources.
    let others = graph
        .datasets
        .iter()
        .filter(|one| !targets.iter().any(|end| end.dataset == one.id && end.field.is_none()));
    let sources = names::matching(others, &link.from);
    for (name, ends, far) in [(&link.from, &sources, &targets), (&link.to, &targets, &sources)] {
        let gap = match ends.len() {
            0 => Gap::new(
                GapCode::Boundary,
                link.at.clone(),
                format!("the link names `{name}`, and nothing here is called so"),
                "correct the name, or scan the repository that has it together with this one",
            ),
            1 => continue,
            _ if name.contains('*') => continue,
            count => Gap::new(
                GapCode::Ambiguous,
                link.at.clone(),
                format!("the link names `{name}`, which matches {count} names"),
                "qualify it as `fieldtrace list` shows it",
            ),
        };
        let reads = ends.iter().map(|end| end.dataset.clone()).collect();
        return Err(
            Gap { dataset: far.first().map(|end| end.dataset.clone()), reads, ..gap }.into()
        );
    }
    let last = |end: &End| match &end.field {
        Some(field) => field.to_lowercase(),
        None => graph
            .index_of(&end.dataset)
            .map(|node| graph.datasets[node].unqualified_name().to_lowercase())
            .unwrap_or_default(),
    };
    let is_by_name = link.from.contains('*') && link.to.contains('*');
    let all = sources.iter().flat_map(|from| targets.iter().map(move |to| (from, to)));
    Ok(all
        .filter(|(from, to)| !is_by_name || last(from) == last(to))
        .map(|(from, to)| (from.clone(), to.clone()))
        .collect())
}

fn connect(graph: &mut Graph, propagator: &mut Propagator, link: &Link, from: End, to: End) {
    let Some((source, target)) = graph.index_of(&from.dataset).zip(graph.index_of(&to.dataset))
    else {
        return;
    };
    let evidence = vec![Evidence::with_expression(&link.at, &Edge::LINK.into())];
    let tie = Some(Tie::with_reason(format!("{} declares it", link.at)));
    if let Some(name) = from.field.as_ref().or(to.field.as_ref()) {
        let mut end = |node: DatasetIndex, own: &Option<Text>| {
            own.clone().or_else(|| graph.find_or_add_field(node, name, Added::Join))
        };
        let (old, new) = (end(source, &from.field), end(target, &to.field));
        let kind = |node: DatasetIndex| graph.datasets[node].kind;
        let names = old.as_ref().zip(new.as_ref());
        let transform = names.map_or(Transform::Compute, |(old, new)| {
            Transform::Copy.copy_or_rename((kind(source), old), (kind(target), new))
        });
        let edge = Edge::new(
            graph.end(source, old),
            graph.end(target, new),
            transform,
            Class::Declared,
            evidence,
        );
        return graph.add_edge(Edge { tie, ..edge }, Added::Join);
    }
    let reach = if graph.datasets[target].fields.is_empty() {
        FieldScope::Allowed
    } else {
        FieldScope::Known
    };
    let is_enveloped = |node| propagator.topics.get(&node).is_some_and(|known| known.is_enveloped);
    let mut rule = Rule::new(source, target, Class::Declared, evidence.clone(), reach);
    if is_enveloped(source) && !is_enveloped(target) {
        let keep = Action::Keep { within: "value".into(), paths: vec!["value.after".into()] };
        rule = rule.with_final_step(vec![
            keep,
            Action::Move(vec![("value.after".into(), "value".into())]),
        ]);
    }
    rule.edge_template.tie.clone_from(&tie);
    propagator.add_rule(rule);
    // With no fields to connect, add one edge between the datasets.
    if graph.datasets[target].fields.is_empty()
        && (graph.datasets[target].complete || graph.datasets[source].fields.is_empty())
    {
        graph.add_edge(
            Edge { tie, ..Edge::new(from, to, Transform::Copy, Class::Declared, evidence) },
            Added::Join,
        );
    }
}
