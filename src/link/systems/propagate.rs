//! Propagates fields along rules to a fixed point: forward from each field that a dataset has, and
//! backward from each that is read but has no known source. The stars and whole copies of the ledger
//! are rules too, so a field that arrives from another system goes on through them.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::deletes::Deletes;
use super::graph::{DatasetIndex, Graph};
use super::plan::{RegexCache, and_conditions};
use super::route::{self, RoutedField};
use super::rule::{FieldScope, Rule};
use crate::ledger::{Action, Added, Class, Dataset, Edge, End, Evidence, Gap, GapCode, Kind, Text};
use crate::limits;

/// What is known of a topic's records.
#[derive(Default)]
pub struct TopicInfo {
    pub is_enveloped: bool,
    /// The captured table whose rows the records are.
    pub table: Option<String>,
    /// What each connector that writes it publishes of a deleted row.
    pub deletes: Vec<Deletes>,
    /// Some writer may add fields that are not known.
    pub is_open: bool,
    /// The fields that no other field is the source of.
    pub constants: Vec<String>,
}

#[derive(Default)]
pub struct Propagator {
    pub patterns: RegexCache,
    pub topics: FxHashMap<DatasetIndex, TopicInfo>,
    /// Datasets whose fields a contract lists.
    pub declared: FxHashSet<DatasetIndex>,
    rules: Vec<Rule>,
    outgoing: FxHashMap<DatasetIndex, Vec<usize>>,
    incoming: FxHashMap<DatasetIndex, Vec<usize>>,
    forward_queue: VecDeque<(DatasetIndex, Text)>,
    backward_queue: VecDeque<(DatasetIndex, Text)>,
    seen: FxHashSet<(DatasetIndex, Text)>,
    /// Fields that something writes, and the pairs that have an edge.
    written: FxHashSet<(DatasetIndex, Text)>,
    linked: FxHashSet<[(DatasetIndex, Text); 2]>,
    /// Fields that are only thought to exist because a target has a matching field.
    guessed: FxHashSet<(DatasetIndex, Text)>,
    edge_count: usize,
}

impl Propagator {
    pub fn add_rule(&mut self, rule: Rule) {
        self.outgoing.entry(rule.from).or_default().push(self.rules.len());
        self.incoming.entry(rule.to).or_default().push(self.rules.len());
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
            .filter_map(|edge| graph.index_of(&edge.from.dataset));
        let mut starts: Vec<_> = shared
            .chain(remote)
            .chain(self.rules.iter().flat_map(|rule| [rule.from, rule.to]))
            .collect();
        if starts.is_empty() {
            return;
        }
        starts.sort_unstable();
        starts.dedup();
        self.add_edge_rules(graph, copies);
        for node in starts {
            for field in graph.datasets[node].fields.iter().map(|field| (node, field.name.clone()))
            {
                self.backward_queue.push_back(field.clone());
                if self.may_exist(&field) {
                    self.enqueue(field);
                }
            }
        }
        while self.edge_count <= limits::MEMBER_EDGES {
            if let Some((node, field)) = self.forward_queue.pop_front() {
                for rule in self.outgoing.get(&node).cloned().into_iter().flatten() {
                    self.propagate_forward(graph, rule, &field);
                }
            } else if let Some((node, field)) = self.backward_queue.pop_front() {
                for rule in self.incoming.get(&node).cloned().into_iter().flatten() {
                    self.propagate_backward(graph, rule, &field);
                }
            } else {
                self.connect_fieldless_datasets(graph);
                return self.report_unwritten_fields(graph);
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
                    self.add_rule(Rule::new(
                        other,
                        node,
                        Class::Verified,
                        vec![Evidence::with_expression(at, pattern)],
                        FieldScope::Known,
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
                let column = Text::from(route::record_path(name, true));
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
                let evidence = vec![Evidence::with_expression(at, &format!("{name} KEY").into())];
                self.add_rule(
                    Rule::new(node, node, Class::Verified, evidence, FieldScope::Known)
                        .with_final_step(actions),
                );
            }
        }
    }

    /// Records which fields the ledger's own edges write, and makes rules of stars and whole copies.
    fn add_edge_rules(&mut self, graph: &Graph, copies: &[Edge]) {
        for edge in graph.edges.iter().chain(copies) {
            let Some((from, to)) =
                graph.index_of(&edge.from.dataset).zip(graph.index_of(&edge.to.dataset))
            else {
                continue;
            };
            if edge.role == crate::ledger::Role::Direct {
                self.topics.entry(to).and_modify(|known| known.is_open = true);
                self.written.extend(edge.to.field.clone().map(|field| (to, field)));
            }
            let is_message = |node: DatasetIndex| graph.datasets[node].kind == Kind::Topic;
            let path = |node, end: &End| {
                end.field.as_ref().map_or("value".into(), |field| {
                    Text::from(route::record_path(field, is_message(node)))
                })
            };
            let (source, target) = (path(from, &edge.from), path(to, &edge.to));
            let except = edge
                .star
                .iter()
                .flat_map(|star| &star.except)
                .filter(|name| !is_message(from) || !route::is_outside_value(name));
            let mut actions =
                vec![Action::Drop(except.map(|name| format!("value.{name}").into()).collect())];
            let is_whole = edge.whole || edge.transform.is_identity();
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
            self.add_rule(
                Rule {
                    from,
                    to,
                    row: None,
                    steps: Vec::new(),
                    edge_template: hop,
                    scope: FieldScope::Unlinked,
                }
                .with_final_step(actions),
            );
        }
    }

    /// Whether every field that is written to the topic is known.
    fn is_closed(&self, node: DatasetIndex) -> bool {
        self.topics.get(&node).is_some_and(|known| !known.is_open)
    }

    /// False for a field that is only read, from a topic that is known not to have it.
    fn may_exist(&self, (node, field): &(DatasetIndex, Text)) -> bool {
        let is_constant = |known: &TopicInfo| {
            known.constants.iter().any(|name| route::strip_parent(field, name).is_some())
        };
        let is_written = self.written.contains(&(*node, field.clone()));
        // `value` is how code names a whole message, and not a real field.
        is_written
            || (&**field != "value" || !self.topics.contains_key(node))
                && (!self.is_closed(*node) || self.topics.get(node).is_some_and(is_constant))
    }

    fn enqueue(&mut self, field: (DatasetIndex, Text)) {
        if self.seen.insert(field.clone()) {
            self.forward_queue.push_back(field);
        }
    }

    /// The target fields that a rule maps this source field to.
    fn target_fields(
        &self,
        graph: &mut Graph,
        rule: &Rule,
        field: &str,
    ) -> Vec<(String, RoutedField)> {
        let [is_read, is_sent] =
            [rule.from, rule.to].map(|node| graph.datasets[node].kind == Kind::Topic);
        let start = match &rule.row {
            Some(row) => row.record_fields(graph, rule.from, field),
            None if is_read && rule.scope == FieldScope::All => {
                record_fields(&graph.datasets[rule.from], field)
            }
            None if rule.scope == FieldScope::Unlinked
                && rule.edge_template.from.field.is_none()
                && rule.edge_template.to.field.is_some()
                && message_part(&graph.datasets[rule.from], field) == Some("key") =>
            {
                Vec::new()
            }
            None => vec![RoutedField::new(route::record_path(field, is_read))],
        };
        let parts = route::forward(&rule.steps, start, graph.has_members(rule.from, field));
        let is_kept =
            |part: &RoutedField| rule.scope != FieldScope::Unlinked || !part.path.starts_with('@');
        parts
            .into_iter()
            .filter(is_kept)
            .filter_map(|part| Some((route::dataset_field(&part.path, is_sent)?.into(), part)))
            .collect()
    }

    fn propagate_forward(&mut self, graph: &mut Graph, index: usize, field: &Text) {
        let (from, to, reach) =
            (self.rules[index].from, self.rules[index].to, self.rules[index].scope);
        if graph.datasets[from].kind == Kind::Topic
            && &**field == "value"
            && !self.written.contains(&(from, field.clone()))
        {
            return;
        }
        for (path, part) in self.target_fields(graph, &self.rules[index], field) {
            let rule = &self.rules[index];
            let known =
                graph.field(to, &path).map(|known| (known.name.clone(), known.logic.is_some()));
            let name = match (reach, known) {
                (FieldScope::Unlinked, Some((name, _)))
                    if self.linked.contains(&[(from, field.clone()), (to, name.clone())]) =>
                {
                    continue;
                }
                // A query names that column beside its star.
                (FieldScope::Unlinked, Some((_, true)))
                    if rule.edge_template.to.field.is_none()
                        && graph.datasets[to].kind.is_table() =>
                {
                    continue;
                }
                (FieldScope::Known, None) => continue,
                _ => graph.find_or_add_field(to, &path, Added::Join),
            };
            let Some(name) = name else {
                if reach == FieldScope::All && !self.guessed.contains(&(from, field.clone())) {
                    graph.add_gap(missing_column_gap(graph, rule, &path));
                }
                continue;
            };
            let edge = self.make_edge(graph, rule, (field, &name), part);
            if edge.from != edge.to {
                graph.add_edge(edge, Added::Join);
                self.edge_count += 1;
            }
            self.linked.insert([(from, field.clone()), (to, name.clone())]);
            let parents = name.match_indices('.').map(|(dot, _)| Text::from(&name[..dot]));
            for name in parents.chain([name.clone()]).collect::<Vec<_>>() {
                self.written.insert((to, name.clone()));
                self.enqueue((to, name));
            }
        }
    }

    fn make_edge(
        &self,
        graph: &mut Graph,
        rule: &Rule,
        (old, new): (&Text, &Text),
        part: RoutedField,
    ) -> Edge {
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
        let is_connector = rule.edge_template.deletes.is_some();
        let defined = at.filter(|_| rule.row.is_some()).map(Evidence::at);
        let stored = graph.field(rule.to, new).and_then(|field| field.at.clone());
        let stored = stored.filter(|_| is_connector && kinds[1].is_table()).map(Evidence::at);
        let steps = part.evidence.into_iter().filter(|step| !step.file.is_empty());
        let transform = rule
            .edge_template
            .transform
            .after(part.transform)
            .copy_or_rename((kinds[0], old), (kinds[1], new));
        Edge {
            from: graph.end(rule.from, Some(old.clone())),
            to: graph.end(rule.to, Some(new.clone())),
            role: transform.role(),
            transform,
            class: rule.edge_template.class.min(part.class).min(exists),
            when: and_conditions(&rule.edge_template.when, &part.when),
            evidence: defined
                .into_iter()
                .chain(rule.edge_template.evidence.iter().cloned())
                .chain(steps)
                .chain(stored)
                .collect(),
            ..rule.edge_template.clone()
        }
    }

    /// Adds to a rule's source the field that would explain this one of its target.
    fn propagate_backward(&mut self, graph: &mut Graph, index: usize, field: &Text) {
        let rule = &self.rules[index];
        let (from, to) = (rule.from, rule.to);
        let is_whole_message = &**field == "value" || graph.has_members(to, field);
        let is_listed = self.is_closed(from) || self.declared.contains(&from);
        if self.written.contains(&(to, field.clone())) || is_whole_message || from == to {
            return;
        }
        let [is_read, is_sent] = [from, to].map(|node| graph.datasets[node].kind == Kind::Topic);
        for path in route::backward(&rule.steps, route::record_path(field, is_sent)) {
            let source = match &rule.row {
                Some(row) => row.source_field(&path),
                None => route::dataset_field(&path, is_read).map(String::from),
            };
            let Some(source) =
                source.as_deref().filter(|source| graph.field(from, source).is_none())
            else {
                continue;
            };
            // A written field with no known members may have any member.
            let parent = source.rsplit_once('.').map(|(parent, _)| parent);
            let is_opaque = parent.is_some_and(|parent| {
                self.written.contains(&(from, parent.into())) && !graph.has_members(from, parent)
            });
            if is_listed && !is_opaque
                || !self
                    .target_fields(graph, rule, source)
                    .iter()
                    .any(|(end, _)| end.eq_ignore_ascii_case(field))
            {
                continue;
            }
            let Some(name) = graph.find_or_add_field(from, source, Added::Join) else { continue };
            // A table may have columns that its writer does not fill, and several stars may be meant.
            let has_several_stars = rule.scope == FieldScope::Unlinked
                && rule.edge_template.to.field.is_none()
                && self.incoming[&to]
                    .iter()
                    .filter(|&&other| self.rules[other].edge_template.to.field.is_none())
                    .count()
                    > 1;
            let is_guess = has_several_stars
                || rule.scope == FieldScope::All && !is_sent
                || self.guessed.contains(&(to, field.clone()));
            if is_guess {
                self.guessed.insert((from, name.clone()));
            }
            self.backward_queue.push_back((from, name.clone()));
            return self.enqueue((from, name));
        }
    }

    /// A connector moves a topic's messages even if nothing says which fields they have.
    fn connect_fieldless_datasets(&self, graph: &mut Graph) {
        let pairs = graph.connected_pairs();
        for rule in self
            .rules
            .iter()
            .filter(|rule| rule.scope == FieldScope::All && rule.edge_template.deletes.is_some())
        {
            let [from, to] = [rule.from, rule.to].map(|node| graph.end(node, None));
            if !pairs.contains(&(from.dataset.clone(), to.dataset.clone()))
                && graph.datasets[rule.from].fields.is_empty()
            {
                graph.add_edge(
                    Edge { from, to, star: Some(Default::default()), ..rule.edge_template.clone() },
                    Added::Join,
                );
            }
        }
    }

    /// A gap for each field that is read from a topic whose every writer is known, and that none writes.
    fn report_unwritten_fields(&self, graph: &mut Graph) {
        let mut gaps = Vec::new();
        for edge in graph.edges.iter() {
            let Some(((node, name), step)) = graph
                .index_of(&edge.from.dataset)
                .zip(edge.from.field.as_ref())
                .zip(edge.evidence.first())
            else {
                continue;
            };
            if self.is_closed(node)
                && &**name != "value"
                && !route::is_outside_value(name)
                && !self.may_exist(&(node, name.clone()))
            {
                let topic = &graph.datasets[node];
                let is_wrapped = self.topics[&node].is_enveloped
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
                    .with_cause("a topic is read for fields that are not written to it");
                gaps.push(Gap {
                    affects: vec![name.clone()],
                    ..gap.with_missing_field(&topic.id, name).with_dataset(&topic.id)
                });
            }
        }
        for gap in gaps {
            graph.add_gap(gap);
        }
    }
}

/// Whether a stream's column is in the `key` of a message, or in its `key and value`.
fn message_part<'d>(topic: &'d Dataset, field: &str) -> Option<&'d str> {
    topic
        .field(field)
        .filter(|_| topic.kind == Kind::Topic)?
        .properties
        .get("part")
        .map(|part| &**part)
}

/// The paths of a topic's field in the record that a connector reads.
fn record_fields(topic: &Dataset, field: &str) -> Vec<RoutedField> {
    let mut value = RoutedField::new(route::record_path(field, true));
    let Some(part) = message_part(topic, field) else { return vec![value] };
    if part == "key" {
        value.class = Class::Inferred;
        value.when = Some("written by ksqlDB before 0.10".into());
    }
    let is_only =
        topic.fields.iter().filter(|one| one.properties.contains_key("part")).count() == 1;
    vec![value, RoutedField::new(if is_only { "key".into() } else { format!("key.{field}") })]
}

fn missing_column_gap(graph: &Graph, rule: &Rule, path: &str) -> Gap {
    let (table, column) = (&graph.datasets[rule.to], path.split('.').next().unwrap_or_default());
    let at = rule.edge_template.evidence[0].position();
    let message = format!("the connector writes `{column}`, and {} has no such column", table.name);
    let gap = Gap::new(
        GapCode::Unresolved,
        at,
        message,
        "add the column, or drop the field in the connector",
    );
    let gap = gap
        .with_cause("a connector writes columns that its table does not have")
        .with_dataset(&table.id);
    Gap {
        affects: vec![column.into()],
        reads: vec![graph.id(rule.from).clone()],
        ..gap.with_missing_field(&table.id, column)
    }
}
