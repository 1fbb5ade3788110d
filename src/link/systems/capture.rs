//! Source connectors: which tables they publish, and in which topics.

use std::rc::Rc;

use regex::Regex;

use super::column_checks::ColumnChecker;
use super::databases::{self, Access, Candidate, Databases, TableMatch, TableRequest};
use super::deletes::Deletes;
use super::escaping;
use super::graph::{DatasetIndex, Graph};
use super::plan::{self, Plan, RegexCache};
use super::propagate::Propagator;
use super::route::{self, RoutedField};
use super::row::RowMapping;
use super::rule::{FieldScope, Rule};
use crate::ledger::names::matches_wildcard;
use crate::ledger::{
    Action, Added, Capture, Class, Connector, ConstraintKind, Dataset, Evidence, FilterAction,
    FilterLevel, Gap, GapCode, Kind, NameFilter, Text,
};

/// What a change event holds besides the row.
const ENVELOPE: [&str; 4] = ["value.op", "value.ts_ms", "value.source", "value.transaction"];

/// A table as the connector names it.
struct CapturedTable {
    schema: Option<String>,
    name: String,
    matched: TableMatch,
}

struct Filters(Vec<(NameFilter, Regex)>);

impl Filters {
    fn new(rule: &Capture, patterns: &RegexCache) -> Self {
        let compiled = |list: &NameFilter| {
            Some((list.clone(), patterns.get(&list.patterns.join("|").into(), true)?))
        };
        Self(rule.lists.iter().filter_map(compiled).collect())
    }

    fn include_list(&self, level: FilterLevel) -> Option<&NameFilter> {
        self.0
            .iter()
            .map(|(list, _)| list)
            .find(|list| (list.of, list.does) == (level, FilterAction::Include))
    }

    fn allows(&self, schema: Option<&str>, table: &str) -> bool {
        self.0.iter().all(|(list, pattern)| {
            let is_listed = match list.of {
                FilterLevel::Schema => pattern.is_match(schema.unwrap_or_default()),
                FilterLevel::Table => pattern.is_match(&qualified(schema, table)),
                FilterLevel::Column => return true,
            };
            is_listed == (list.does == FilterAction::Include)
        })
    }

    /// The entries of a list that are plain names.
    fn literal_names(&self, level: FilterLevel) -> impl Iterator<Item = String> {
        let patterns = self.include_list(level).into_iter().flat_map(|list| &list.patterns);
        let names = patterns.map(|pattern| {
            pattern.trim_start_matches(Capture::ANY_SCHEMA).replace("\\.", ".").replace("\\-", "-")
        });
        names.filter(|name| !name.contains(['*', '+', '?', '[', '(', '|', '\\']))
    }
}

fn qualified(schema: Option<&str>, table: &str) -> String {
    schema.map_or(table.into(), |schema| format!("{schema}.{table}"))
}

pub fn add(
    graph: &mut Graph,
    databases: &mut Databases,
    propagator: &mut Propagator,
    connector: &Connector,
    rule: &Capture,
) {
    let lists = Filters::new(rule, &propagator.patterns);
    let listed = lists.include_list(FilterLevel::Table).or(lists.include_list(FilterLevel::Schema));
    let cited = listed.map_or(Evidence::with_expression(&connector.at, &connector.name), |list| {
        Evidence::with_expression(&list.at, &list.setting)
    });
    let request =
        TableRequest { database: &rule.database, access: Access::Reads, at: &cited.position() };
    let mut job = CaptureJob { graph, propagator, connector, capture: rule, filters: &lists };
    let tables = match rule.query.as_ref().and_then(|id| job.graph.index_of(id)) {
        Some(node) => {
            vec![CapturedTable {
                schema: None,
                name: String::new(),
                matched: TableMatch::direct(node),
            }]
        }
        None => job.captured_tables(databases, &request),
    };
    if tables.is_empty() {
        job.graph.add_connector_gaps(connector, None);
        let message = format!(
            "nothing here lists the tables of {} that the connector {} publishes",
            rule.database.address(),
            connector.name
        );
        let next = "scan the repository that defines them together with this one";
        job.graph.add_gap(
            Gap::new(GapCode::Boundary, cited.position(), message, next)
                .with_cause("a connector's tables are not in the repository"),
        );
    }
    let is_alone = tables.len() == 1;
    for table in tables {
        databases.read.insert(table.matched.node, rule.database.clone());
        if let Some(gap) = databases::unconfirmed_tie_gap(job.graph, &table.matched, request.at) {
            job.graph.add_gap(gap);
        }
        job.publish(&table, &cited, is_alone);
    }
}

struct CaptureJob<'j, 'l> {
    graph: &'j mut Graph<'l>,
    propagator: &'j mut Propagator,
    connector: &'j Connector,
    capture: &'j Capture,
    filters: &'j Filters,
}

impl CaptureJob<'_, '_> {
    fn captured_tables(
        &mut self,
        databases: &Databases,
        request: &TableRequest,
    ) -> Vec<CapturedTable> {
        let named: Vec<_> = self.filters.literal_names(FilterLevel::Table).collect();
        // A table that is defined without a schema may be in any that the lists name.
        let listed = named
            .iter()
            .filter_map(|name| databases::split_name(name).1.map(String::from))
            .chain(self.filters.literal_names(FilterLevel::Schema));
        let schemas: Vec<_> = self
            .capture
            .schema
            .iter()
            .map(|own| own.to_string())
            .chain(listed)
            .map(Some)
            .chain([None])
            .collect();
        let mut candidates = Vec::new();
        let mut schema_of = rustc_hash::FxHashMap::default();
        let is_stored = |table: &Dataset| {
            table.kind == Kind::Table || !self.capture.envelope && !named.is_empty()
        };
        for (node, table) in self
            .graph
            .of_kind(Kind::is_table)
            .filter(|(_, table)| table.added_by.is_none() && table.at.is_some() && is_stored(table))
        {
            let own = databases::schema_for(&self.capture.database, &table.name);
            let name = table.unqualified_name();
            let own = own.map(|own| [Some(own.to_owned())]);
            let Some(schema) = own
                .as_ref()
                .map_or(&schemas[..], |own| own)
                .iter()
                .find(|schema| self.filters.allows(schema.as_deref(), name))
            else {
                continue;
            };
            let is_guess = own.is_none()
                && self
                    .capture
                    .schema
                    .as_deref()
                    .is_some_and(|usual| Some(usual) != schema.as_deref());
            let is_listed = self.filters.include_list(FilterLevel::Schema).is_some()
                || named.iter().any(|name| name.contains('.'));
            candidates.push(Candidate {
                node,
                has_schema: own.is_some() && is_listed,
                is_schema_guessed: is_guess,
            });
            schema_of.insert(node, schema.clone());
        }
        let chosen = databases.choose(self.graph, request, &candidates);
        let mut all = chosen.as_ref().cloned().unwrap_or_default();
        // Without a table list, keep only the best matches: other scripts may be for another database.
        if self.filters.include_list(FilterLevel::Table).is_none()
            && let Some(best) = all.first().map(|tied| tied.class)
        {
            all.retain(|tied| tied.class == best);
        }
        let captured = |tied: TableMatch| CapturedTable {
            schema: schema_of[&tied.node].clone(),
            name: self.graph.datasets[tied.node].unqualified_name().into(),
            matched: tied,
        };
        let mut tables: Vec<_> = all.into_iter().map(captured).collect();
        let is_listed = self
            .filters
            .include_list(FilterLevel::Table)
            .is_some_and(|list| list.patterns.len() == named.len());
        let read = if is_listed { Vec::new() } else { self.tables_of_topics(&tables) };
        let mut found = rustc_hash::FxHashMap::<_, Vec<_>>::default();
        for one in &tables {
            found.entry(one.name.to_lowercase()).or_default().push(one.schema.clone());
        }
        for name in named.iter().chain(&read) {
            let (_, schema, table) = databases::split_name(name);
            let is_same = |own: &Option<String>| {
                schema.zip(own.as_ref()).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
            };
            let schemas = found.entry(table.to_lowercase()).or_default();
            if !schemas.iter().any(is_same) && self.filters.allows(schema, table) {
                schemas.push(schema.map(String::from));
                let node = self.graph.placeholder_table(&self.capture.database, name, Added::Join);
                tables.push(CapturedTable {
                    schema: schema.map(String::from),
                    name: table.into(),
                    matched: TableMatch::direct(node),
                });
            }
        }
        if let Err(gap) = chosen {
            let dataset = tables.first().map(|table| self.graph.id(table.matched.node).clone());
            self.graph.add_gap(Gap { dataset, ..*gap });
        }
        tables
    }

    /// Table names derived from the known topics that fit this connector's naming scheme.
    fn tables_of_topics(&self, known: &[CapturedTable]) -> Vec<String> {
        let taken: rustc_hash::FxHashSet<_> =
            known.iter().map(|one| self.topic_name(one.schema.as_deref(), &one.name)).collect();
        let start = self.unescaped_topic_name(Some("{}"), "{}");
        let Some((start, _)) =
            start.split_once("{}").filter(|(start, _)| !start.is_empty() && !start.contains('*'))
        else {
            return Vec::new();
        };
        let start = escaping::topic(start, self.capture.topic_escaping);
        let dots = usize::from(self.capture.topic.contains("{schema}"));
        let table = |topic: &Dataset| {
            let rest =
                topic.name.strip_prefix(&start).filter(|rest| rest.matches('.').count() == dots)?;
            let rest = escaping::original(rest, self.capture.topic_escaping);
            let (_, schema, table) = databases::split_name(&rest);
            self.plans(schema, table)
                .iter()
                .any(|plan| *plan.topic == *topic.name)
                .then(|| rest.clone())
        };
        self.graph
            .topics()
            .filter(|(_, topic)| !taken.contains(&*topic.name))
            .filter_map(|(_, topic)| table(topic))
            .collect()
    }

    fn topic_name(&self, schema: Option<&str>, table: &str) -> String {
        escaping::topic(&self.unescaped_topic_name(schema, table), self.capture.topic_escaping)
    }

    fn unescaped_topic_name(&self, schema: Option<&str>, table: &str) -> String {
        let stored =
            |name: &str| if self.capture.is_upper { name.to_uppercase() } else { name.into() };
        let database = self.capture.database.name.as_deref().unwrap_or("*");
        self.capture
            .topic
            .replace("{database}", database)
            .replace("{schema}", &stored(schema.unwrap_or("*")))
            .replace("{table}", &stored(table))
    }

    fn plans(&self, schema: Option<&str>, table: &str) -> Vec<Plan> {
        let event = self.connector.deletes.is_some();
        plan::plans(
            self.connector,
            &self.topic_name(schema, table),
            Some(self.capture.envelope),
            Deletes { event, tombstone: event && !self.capture.omits_tombstones },
            &self.propagator.patterns,
        )
    }

    fn row_mapping(&self, table: &CapturedTable) -> RowMapping {
        let name = qualified(table.schema.as_deref(), &table.name);
        let matches_table = |pattern: &Text| {
            self.propagator
                .patterns
                .get(pattern, true)
                .is_some_and(|pattern| pattern.is_match(&name))
        };
        let chosen = self
            .capture
            .keys
            .iter()
            .find(|(pattern, _)| matches_table(pattern))
            .map(|(_, columns)| columns);
        let constraints = self.graph.datasets[table.matched.node]
            .constraints
            .iter()
            .filter(|_| self.capture.is_keyed);
        let primary = constraints
            .filter(|key| key.kind == ConstraintKind::PrimaryKey)
            .map(|key| &key.fields)
            .next();
        RowMapping {
            keys: chosen.or(primary).cloned().unwrap_or_default(),
            lists: self
                .filters
                .0
                .iter()
                .filter(|(list, _)| list.of == FilterLevel::Column)
                .cloned()
                .collect(),
            catalogs: self.capture.catalogs.clone(),
            is_enveloped: self.capture.envelope,
            is_case_sensitive: !self.capture.is_upper,
            escaping: self.capture.field_escaping,
            full_before: self.capture.full_before.clone(),
            name,
        }
    }

    /// The topics that a name may mean, and how sure that is.
    fn resolve_topics(&mut self, name: &str) -> Vec<(DatasetIndex, Class)> {
        let candidates = |accepts: &dyn Fn(&str) -> bool| {
            let topics = self.graph.topics().filter(|(_, topic)| {
                accepts(&topic.name) && !topic.properties.contains_key("pattern")
            });
            topics.map(|(node, _)| (node, Class::Inferred)).collect::<Vec<_>>()
        };
        let (is_open, is_blank) = (name.contains('*'), name.trim_matches(['*', '.']).is_empty());
        let name = if is_blank { format!("* (from {})", self.connector.name) } else { name.into() };
        let topic = Dataset::shared(Kind::Topic, &name);
        let known = match self.graph.index_of(&topic.id) {
            _ if is_open && !is_blank => candidates(&|other| matches_wildcard(other, &name)),
            // How a database spells a name is not always plain from the SQL that made it.
            None => self
                .graph
                .by_name(Kind::Topic, &name)
                .map(|(node, _)| (node, Class::Inferred))
                .collect(),
            Some(_) => Vec::new(),
        };
        if known.is_empty() {
            vec![(self.graph.find_or_add(topic, Added::Join), Class::Verified)]
        } else {
            known
        }
    }

    fn publish(&mut self, table: &CapturedTable, cited: &Evidence, is_alone: bool) {
        let row = Rc::new(self.row_mapping(table));
        let from = table.matched.node;
        let checker = ColumnChecker { connector: self.connector, table: from, row: &row };
        checker.check_lists(self.graph);
        for mut plan in self.plans(table.schema.as_deref(), &table.name) {
            if self.lacks_key(from, &row, &plan) {
                plan.deletes = Deletes::NONE;
            }
            checker.check_steps(self.graph, &plan, is_alone);
            for (to, class) in self.resolve_topics(&plan.topic) {
                if plan.topic.contains('*') {
                    let message = format!(
                        "the topic of {} is only known at run time, as {}",
                        self.graph.datasets[from].name, plan.topic
                    );
                    let at = plan.routing_evidence.last().unwrap_or(cited).position();
                    let gap =
                        Gap::new(GapCode::Dynamic, at, message, "check which topics it writes");
                    self.graph.add_gap(
                        gap.with_cause("a connector's topic depends on data or on a placeholder")
                            .with_dataset(self.graph.id(to)),
                    );
                }
                self.describe_topic(to, table, &plan);
                self.graph.add_connector_gaps(self.connector, Some((from, to)));
                // Compaction keeps the last event of a key, and that of a delete holds the old row.
                let policy = self.graph.datasets[to].property("cleanup.policy");
                let is_compacted = policy.is_some_and(|policy| policy.contains("compact"));
                let deletes = plan.deletes.tombstone || plan.deletes.event && !is_compacted;
                let rule = || {
                    let mut rule = Rule {
                        row: Some(row.clone()),
                        ..Rule::from_plan(from, to, self.connector, &plan, cited.clone(), deletes)
                    };
                    rule.edge_template.class = plan.class.min(class).min(table.matched.class);
                    rule.edge_template.tie = table.matched.tie.clone();
                    rule
                };
                self.propagator.add_rule(rule());
                // By default the JSON converter writes the schema too, and puts the value under `payload`.
                if self.graph.has_members(to, "payload")
                    && self.graph.field(from, "payload").is_none()
                {
                    let wrapped =
                        vec![Action::Move(vec![("value".into(), "value.payload".into())])];
                    self.propagator.add_rule(
                        Rule { scope: FieldScope::Known, ..rule() }.with_final_step(wrapped),
                    );
                }
            }
        }
    }

    /// Whether the records are sure to have no key, without which nothing can tell which copy to delete.
    fn lacks_key(&self, table: DatasetIndex, row: &RowMapping, plan: &Plan) -> bool {
        let table = &self.graph.datasets[table];
        // Some databases take a unique index for the key.
        let has_unique = table.constraints.iter().any(|key| key.kind == ConstraintKind::Unique);
        let gives_key = |action: &Action| matches!(action, Action::Copy(pairs) if pairs.iter().any(|(_, to)| to.starts_with("key")));
        table.complete
            && row.keys.is_empty()
            && !has_unique
            && !plan.steps.iter().flat_map(|(step, _)| &step.actions).any(gives_key)
    }

    fn describe_topic(&mut self, topic: DatasetIndex, table: &CapturedTable, plan: &Plan) {
        let envelope = ENVELOPE
            .iter()
            .filter(|_| self.capture.envelope)
            .map(|path| RoutedField::new(path.to_string()));
        let envelope = route::forward(&plan.steps, envelope.collect(), false)
            .into_iter()
            .map(|part| part.path);
        let paths: Vec<_> = envelope.chain(route::inserted_paths(&plan.steps)).collect();
        let is_whole =
            self.graph.datasets[table.matched.node].complete && plan.class == Class::Verified;
        let published = self.propagator.topics.entry(topic).or_default();
        published.is_enveloped |= plan.is_enveloped == Some(true);
        published.deletes.push(plan.deletes);
        published.is_open |= !is_whole;
        published.table = Some(table.name.clone());
        for field in paths.iter().filter_map(|path| route::dataset_field(path, true)) {
            self.graph.find_or_add_field(topic, field, Added::Join);
            published.constants.extend([field.into(), format!("payload.{field}")]);
        }
        let topic = &mut self.graph.datasets[topic];
        if topic.added_by.is_some() {
            topic.at.get_or_insert(self.connector.at.clone());
        }
        for (key, value) in &self.capture.properties {
            topic.properties.entry(key.clone()).or_insert(value.clone());
        }
    }
}
