//! Propagates fields along rules to a fixed point: forward from each field that a dataset has, and
//! backward from each that is read but has no known source. The stars and whole copies of the ledger
//! are rules too, so a field that arrives from another system goes on through them.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::chain::{Patterns, both};
use super::graph::{Graph, Node};
use super::route::{self, Part};
use super::rule::{Reach, Rule};
use crate::ledger::{Action, Added, Class, Dataset, Edge, End, Evidence, Gap, GapCode, Kind, Text};
use crate::limits;

/// What is known of a topic's records.
#[derive(Default)]
pub struct Published {
    pub is_enveloped: bool,
    /// The captured table whose rows the records are.
    pub table: Option<String>,
    /// Some writer may add fields that are not known.
    pub is_open: bool,
    /// The fields that no other field is the source of.
    pub constants: Vec<String>,
}

#[derive(Default)]
pub struct Carrier {
    pub patterns: Patterns,
    pub published: FxHashMap<Node, Published>,
    /// Datasets whose fields a contract lists.
    pub declared: FxHashSet<Node>,
    rules: Vec<Rule>,
    out_of: FxHashMap<Node, Vec<usize>>,
    into: FxHashMap<Node, Vec<usize>>,
    onward: VecDeque<(Node, Text)>,
    back: VecDeque<(Node, Text)>,
    seen: FxHashSet<(Node, Text)>,
    /// Fields that something writes, and the pairs that have an edge.
    written: FxHashSet<(Node, Text)>,
    linked: FxHashSet<[(Node, Text); 2]>,
    /// Fields that are only thought to exist because a target has a matching field.
    guessed: FxHashSet<(Node, Text)>,
    made: usize,
}

impl Carrier {
    pub fn add(&mut self, rule: Rule) {
        self.out_of.entry(rule.from).or_default().push(self.rules.len());
        self.into.entry(rule.to).or_default().push(self.rules.len());
        self.rules.push(rule);
    }

    pub fn run(&mut self, graph: &mut Graph, copies: &[Edge]) {
        self.add_topic_rules(graph);
        let shared =
            graph.of_kind(|kind| matches!(kind, Kind::Topic | Kind::Index)).map(|(node, _)| node);
        let remote = graph
            .edges
            .iter()
            .filter(|edge| edge.added_by.is_some())
            .filter_map(|edge| graph.node(&edge.from.dataset));
        let mut starts: Vec<_> = shared
            .chain(remote)
            .chain(self.rules.iter().flat_map(|rule| [rule.from, rule.to]))
            .collect();
        if starts.is_empty() {
            return;
        }
        starts.sort_unstable();
        starts.dedup();
        self.take_edges(graph, copies);
        for node in starts {
            for field in graph.datasets[node].fields.iter().map(|field| (node, field.name.clone()))
            {
                self.back.push_back(field.clone());
                if self.is_supplied(&field) {
                    self.visit(field);
                }
            }
        }
        while self.made <= limits::MEMBER_EDGES {
            if let Some((node, field)) = self.onward.pop_front() {
                for rule in self.out_of.get(&node).cloned().into_iter().flatten() {
                    self.pass_on(graph, rule, &field);
                }
            } else if let Some((node, field)) = self.back.pop_front() {
                for rule in self.into.get(&node).cloned().into_iter().flatten() {
                    self.trace_back(graph, rule, &field);
                }
            } else {
                self.join_shapeless(graph);
                return self.report_unsupplied(graph);
            }
        }
        let message = format!(
            "joining systems takes more than {} edges, so further fields are not carried",
            limits::MEMBER_EDGES
        );
        let at = graph.edges.last().and_then(|edge| edge.evidence.first()).map(Evidence::position);
        if let Some(at) = at {
            graph.add_gap(Gap::new(
                GapCode::Limit,
                at,
                &*message,
                "scan fewer repositories at once",
            ));
        }
    }

    /// Adds rules from each topic to the patterns that match it, and from a message's key to its key columns.
    fn add_topic_rules(&mut self, graph: &Graph) {
        for (node, topic) in graph.topics() {
            if let Some((pattern, at)) = topic.properties.get("pattern").zip(topic.at.as_ref()) {
                let matching = graph.topics().filter(|(other, one)| {
                    *other != node && self.patterns.matches(pattern, &one.name)
                });
                for other in matching.map(|(other, _)| other).collect::<Vec<_>>() {
                    self.add(Rule::new(
                        other,
                        node,
                        Class::Verified,
                        vec![Evidence::of(at, pattern)],
                        Reach::Known,
                    ));
                }
            }
            let keys: Vec<_> = topic
                .fields
                .iter()
                .filter(|field| field.properties.get("part").is_some_and(|part| &**part == "key"))
                .collect();
            for (name, at) in keys.iter().filter_map(|key| Some((&key.name, key.at.as_ref()?))) {
                let member = format!("key.{name}").into();
                let column = Text::from(route::path_of(name, true));
                let is_only = keys.iter().all(|other| {
                    other.name == *name
                        || other.at.as_ref().is_none_or(|other| other.line.abs_diff(at.line) > 1)
                });
                let mut actions = vec![
                    Action::Drop(vec!["value".into(), "headers".into()]),
                    Action::Move(vec![(member, column.clone())]),
                ];
                if is_only {
                    actions.push(Action::Label { from: "key".into(), to: column });
                }
                actions.push(Action::Drop(vec!["key".into()]));
                let evidence = vec![Evidence::of(at, &format!("{name} KEY").into())];
                self.add(
                    Rule::new(node, node, Class::Verified, evidence, Reach::Known).then(actions),
                );
            }
        }
    }

    /// Records which fields the ledger's own edges write, and makes rules of stars and whole copies.
    fn take_edges(&mut self, graph: &Graph, copies: &[Edge]) {
        for edge in graph.edges.iter().chain(copies) {
            let Some((from, to)) = graph.node(&edge.from.dataset).zip(graph.node(&edge.to.dataset))
            else {
                continue;
            };
            if edge.role == crate::ledger::Role::Direct {
                self.published.entry(to).and_modify(|known| known.is_open = true);
                self.written.extend(edge.to.field.clone().map(|field| (to, field)));
            }
            let is_message = |node: Node| graph.datasets[node].kind == Kind::Topic;
            let path = |node, end: &End| {
                end.field.as_ref().map_or("value".into(), |field| {
                    Text::from(route::path_of(field, is_message(node)))
                })
            };
            let (source, target) = (path(from, &edge.from), path(to, &edge.to));
            let except = edge
                .star
                .iter()
                .flat_map(|star| &star.except)
                .filter(|name| !is_message(from) || !route::is_beside_value(name));
            let mut actions =
                vec![Action::Drop(except.map(|name| format!("value.{name}").into()).collect())];
            let is_whole = edge.whole || edge.transform.is_plain();
            match (&edge.from.field, &edge.to.field) {
                (Some(old), Some(new)) => {
                    self.linked.insert([(from, old.clone()), (to, new.clone())]);
                    if !is_whole || from == to || edge.class == Class::Unknown {
                        continue;
                    }
                }
                _ if edge.star.is_none() => continue,
                _ => {}
            }
            // Move the source to a temporary name, drop everything else, then move it to the target.
            actions.push(Action::Move(vec![(source, "taken".into())]));
            actions.push(Action::Drop(["value", "key", "headers"].map(Text::from).into()));
            actions.push(if is_whole {
                Action::Move(vec![("taken".into(), target)])
            } else {
                Action::Collapse { from: "taken".into(), to: target }
            });
            let hop = Edge { star: None, observed: None, ..edge.clone() };
            self.add(
                Rule { from, to, row: None, steps: Vec::new(), hop, reach: Reach::New }
                    .then(actions),
            );
        }
    }

    /// Whether every field that is written to the topic is known.
    fn is_closed(&self, node: Node) -> bool {
        self.published.get(&node).is_some_and(|known| !known.is_open)
    }

    /// False for a field that is only read, from a topic that is known not to have it.
    fn is_supplied(&self, (node, field): &(Node, Text)) -> bool {
        let is_constant = |known: &Published| {
            known.constants.iter().any(|name| route::inside(field, name).is_some())
        };
        let is_written = self.written.contains(&(*node, field.clone()));
        // `value` is how code names a whole message, and not a real field.
        is_written
            || (&**field != "value" || !self.published.contains_key(node))
                && (!self.is_closed(*node) || self.published.get(node).is_some_and(is_constant))
    }

    fn visit(&mut self, field: (Node, Text)) {
        if self.seen.insert(field.clone()) {
            self.onward.push_back(field);
        }
    }

    /// The target fields that a rule maps this source field to.
    fn ends(&self, graph: &mut Graph, rule: &Rule, field: &str) -> Vec<(String, Part)> {
        let [is_read, is_sent] =
            [rule.from, rule.to].map(|node| graph.datasets[node].kind == Kind::Topic);
        let start = match &rule.row {
            Some(row) => row.parts(graph, rule.from, field),
            None if is_read && rule.reach == Reach::All => {
                parts_of(&graph.datasets[rule.from], field)
            }
            None if rule.reach == Reach::New
                && rule.hop.from.field.is_none()
                && rule.hop.to.field.is_some()
                && part_of(&graph.datasets[rule.from], field) == Some("key") =>
            {
                Vec::new()
            }
            None => vec![Part::at(route::path_of(field, is_read))],
        };
        let parts = route::forward(&rule.steps, start, graph.has_members(rule.from, field));
        let is_kept = |part: &Part| rule.reach != Reach::New || !part.path.starts_with('@');
        parts
            .into_iter()
            .filter(is_kept)
            .filter_map(|part| Some((route::field_of(&part.path, is_sent)?.into(), part)))
            .collect()
    }

    fn pass_on(&mut self, graph: &mut Graph, index: usize, field: &Text) {
        let (from, to, reach) =
            (self.rules[index].from, self.rules[index].to, self.rules[index].reach);
        if graph.datasets[from].kind == Kind::Topic
            && &**field == "value"
            && !self.written.contains(&(from, field.clone()))
        {
            return;
        }
        for (path, part) in self.ends(graph, &self.rules[index], field) {
            let rule = &self.rules[index];
            let known =
                graph.field(to, &path).map(|known| (known.name.clone(), known.logic.is_some()));
            let name = match (reach, known) {
                (Reach::New, Some((name, _)))
                    if self.linked.contains(&[(from, field.clone()), (to, name.clone())]) =>
                {
                    continue;
                }
                // A query names that column beside its star.
                (Reach::New, Some((_, true)))
                    if rule.hop.to.field.is_none() && graph.datasets[to].kind.is_table() =>
                {
                    continue;
                }
                (Reach::Known, None) => continue,
                _ => graph.note(to, &path, Added::Join),
            };
            let Some(name) = name else {
                if reach == Reach::All && !self.guessed.contains(&(from, field.clone())) {
                    graph.add_gap(no_column(graph, rule, &path));
                }
                continue;
            };
            let edge = self.edge(graph, rule, (field, &name), part);
            if edge.from != edge.to {
                graph.add_edge(edge, Added::Join);
                self.made += 1;
            }
            self.linked.insert([(from, field.clone()), (to, name.clone())]);
            let parents = name.match_indices('.').map(|(dot, _)| Text::from(&name[..dot]));
            for name in parents.chain([name.clone()]).collect::<Vec<_>>() {
                self.written.insert((to, name.clone()));
                self.visit((to, name));
            }
        }
    }

    fn edge(&self, graph: &mut Graph, rule: &Rule, (old, new): (&Text, &Text), part: Part) -> Edge {
        let kinds = [rule.from, rule.to].map(|node| graph.datasets[node].kind);
        let source = graph.field(rule.from, old).map(|field| (field.at.clone(), field.added_by));
        let (at, added_by) = source.unwrap_or_default();
        let is_written = self.written.contains(&(rule.from, old.clone()));
        let exists = if self.guessed.contains(&(rule.from, old.clone())) {
            Class::Inferred
        } else if added_by == Some(Added::Contract) && !is_written {
            Class::Declared
        } else {
            Class::Verified
        };
        let is_connector = rule.hop.deletes.is_some();
        let defined = at.filter(|_| rule.row.is_some()).map(Evidence::at);
        let stored = graph.field(rule.to, new).and_then(|field| field.at.clone());
        let stored = stored.filter(|_| is_connector && kinds[1].is_table()).map(Evidence::at);
        let steps = part.evidence.into_iter().filter(|step| !step.file.is_empty());
        let transform =
            rule.hop.transform.after(part.transform).between((kinds[0], old), (kinds[1], new));
        Edge {
            from: graph.end(rule.from, Some(old.clone())),
            to: graph.end(rule.to, Some(new.clone())),
            role: transform.role(),
            transform,
            class: rule.hop.class.min(part.class).min(exists),
            when: both(&rule.hop.when, &part.when),
            evidence: defined
                .into_iter()
                .chain(rule.hop.evidence.iter().cloned())
                .chain(steps)
                .chain(stored)
                .collect(),
            ..rule.hop.clone()
        }
    }

    /// Adds to a rule's source the field that would explain this one of its target.
    fn trace_back(&mut self, graph: &mut Graph, index: usize, field: &Text) {
        let rule = &self.rules[index];
        let (from, to) = (rule.from, rule.to);
        let is_whole_message = &**field == "value" || graph.has_members(to, field);
        let is_listed = self.is_closed(from) || self.declared.contains(&from);
        if self.written.contains(&(to, field.clone())) || is_whole_message || from == to {
            return;
        }
        let [is_read, is_sent] = [from, to].map(|node| graph.datasets[node].kind == Kind::Topic);
        for path in route::backward(&rule.steps, route::path_of(field, is_sent)) {
            let source = match &rule.row {
                Some(row) => row.column(&path),
                None => route::field_of(&path, is_read),
            };
            let Some(source) = source.filter(|source| graph.field(from, source).is_none()) else {
                continue;
            };
            // A written field with no known members may have any member.
            let parent = source.rsplit_once('.').map(|(parent, _)| parent);
            let is_opaque = parent.is_some_and(|parent| {
                self.written.contains(&(from, parent.into())) && !graph.has_members(from, parent)
            });
            if is_listed && !is_opaque
                || !self
                    .ends(graph, rule, source)
                    .iter()
                    .any(|(end, _)| end.eq_ignore_ascii_case(field))
            {
                continue;
            }
            let Some(name) = graph.note(from, source, Added::Join) else { continue };
            // A table may have columns that its writer does not fill, and several stars may be meant.
            let has_several_stars = rule.reach == Reach::New
                && rule.hop.to.field.is_none()
                && self.into[&to]
                    .iter()
                    .filter(|&&other| self.rules[other].hop.to.field.is_none())
                    .count()
                    > 1;
            let is_guess = has_several_stars
                || rule.reach == Reach::All && !is_sent
                || self.guessed.contains(&(to, field.clone()));
            if is_guess {
                self.guessed.insert((from, name.clone()));
            }
            self.back.push_back((from, name.clone()));
            return self.visit((from, name));
        }
    }

    /// A connector moves a topic's messages even if nothing says which fields they have.
    fn join_shapeless(&self, graph: &mut Graph) {
        let pairs = graph.pairs();
        for rule in
            self.rules.iter().filter(|rule| rule.reach == Reach::All && rule.hop.deletes.is_some())
        {
            let [from, to] = [rule.from, rule.to].map(|node| graph.end(node, None));
            if !pairs.contains(&(from.dataset.clone(), to.dataset.clone()))
                && graph.datasets[rule.from].fields.is_empty()
            {
                graph.add_edge(
                    Edge { from, to, star: Some(Default::default()), ..rule.hop.clone() },
                    Added::Join,
                );
            }
        }
    }

    /// A gap for each field that is read from a topic whose every writer is known, and that none writes.
    fn report_unsupplied(&self, graph: &mut Graph) {
        let mut gaps = Vec::new();
        for edge in graph.edges.iter() {
            let Some(((node, name), step)) = graph
                .node(&edge.from.dataset)
                .zip(edge.from.field.as_ref())
                .zip(edge.evidence.first())
            else {
                continue;
            };
            if self.is_closed(node)
                && &**name != "value"
                && !route::is_beside_value(name)
                && !self.is_supplied(&(node, name.clone()))
            {
                let topic = &graph.datasets[node];
                let is_wrapped = self.published[&node].is_enveloped
                    && topic.field(&format!("after.{name}")).is_some();
                let message = format!(
                    "`{name}` is read from the topic {}, and its connector writes no such field",
                    topic.name
                );
                let next = if is_wrapped {
                    "read it under `after`, or unwrap the change events"
                } else {
                    "correct the name, or the connector"
                };
                let gap = Gap::new(GapCode::Unresolved, step.position(), message, next)
                    .because("a topic is read for fields that are not written to it");
                gaps.push(Gap {
                    affects: vec![name.clone()],
                    ..gap.lacked_by(&topic.id, name).on(&topic.id)
                });
            }
        }
        for gap in gaps {
            graph.add_gap(gap);
        }
    }
}

/// Whether a stream's column is in the `key` of a message, or in its `key and value`.
fn part_of<'d>(topic: &'d Dataset, field: &str) -> Option<&'d str> {
    topic
        .field(field)
        .filter(|_| topic.kind == Kind::Topic)?
        .properties
        .get("part")
        .map(|part| &**part)
}

/// The paths of a topic's field in the record that a connector reads.
fn parts_of(topic: &Dataset, field: &str) -> Vec<Part> {
    let mut value = Part::at(route::path_of(field, true));
    let Some(part) = part_of(topic, field) else { return vec![value] };
    if part == "key" {
        value.class = Class::Inferred;
        value.when = Some("written by ksqlDB before 0.10".into());
    }
    let is_only =
        topic.fields.iter().filter(|one| one.properties.contains_key("part")).count() == 1;
    vec![value, Part::at(if is_only { "key".into() } else { format!("key.{field}") })]
}

fn no_column(graph: &Graph, rule: &Rule, path: &str) -> Gap {
    let (table, column) = (&graph.datasets[rule.to], path.split('.').next().unwrap_or_default());
    let at = rule.hop.evidence[0].position();
    let message = format!("the connector writes `{column}`, and {} has no such column", table.name);
    let gap = Gap::new(
        GapCode::Unresolved,
        at,
        message,
        "add the column, or drop the field in the connector",
    );
    let gap = gap.because("a connector writes columns that its table does not have").on(&table.id);
    Gap {
        affects: vec![column.into()],
        reads: vec![graph.id(rule.from).clone()],
        ..gap.lacked_by(&table.id, column)
    }
}
