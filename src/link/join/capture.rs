//! Source connectors: which tables they publish, and in which topics.

use std::rc::Rc;

use regex::Regex;

use super::carry::Carrier;
use super::chain::{self, Patterns, Plan};
use super::databases::{self, Access, Asked, Databases, Fitting, Tied};
use super::graph::{Graph, Node};
use super::named::Naming;
use super::route::{self, Part};
use super::row::Row;
use super::rule::{Reach, Rule};
use crate::ledger::names::is_like;
use crate::ledger::{
    Action, Added, Capture, Class, Connector, ConstraintKind, Dataset, Evidence, Gap, GapCode,
    Kind, Level, List, Listing, Text,
};

/// What a change event holds besides the row.
const ENVELOPE: [&str; 4] = ["value.op", "value.ts_ms", "value.source", "value.transaction"];

/// A table as the connector names it.
struct Captured {
    schema: Option<String>,
    name: String,
    tied: Tied,
}

struct Lists(Vec<(List, Regex)>);

impl Lists {
    fn of(rule: &Capture, patterns: &Patterns) -> Self {
        let compiled = |list: &List| {
            Some((list.clone(), patterns.get(&list.patterns.join("|").into(), true)?))
        };
        Self(rule.lists.iter().filter_map(compiled).collect())
    }

    fn includes(&self, level: Level) -> Option<&List> {
        self.0
            .iter()
            .map(|(list, _)| list)
            .find(|list| (list.of, list.does) == (level, Listing::Include))
    }

    fn admit(&self, schema: Option<&str>, table: &str) -> bool {
        self.0.iter().all(|(list, pattern)| {
            let is_listed = match list.of {
                Level::Schema => pattern.is_match(schema.unwrap_or_default()),
                Level::Table => pattern.is_match(&qualified(schema, table)),
                Level::Column => return true,
            };
            is_listed == (list.does == Listing::Include)
        })
    }

    /// The entries of a list that are plain names.
    fn names(&self, level: Level) -> impl Iterator<Item = String> {
        let patterns = self.includes(level).into_iter().flat_map(|list| &list.patterns);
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
    propagator: &mut Carrier,
    connector: &Connector,
    rule: &Capture,
) {
    let lists = Lists::of(rule, &propagator.patterns);
    let listed = lists.includes(Level::Table).or(lists.includes(Level::Schema));
    let cited = listed.map_or(Evidence::of(&connector.at, &connector.name), |list| {
        Evidence::of(&list.at, &list.setting)
    });
    let request = Asked { database: &rule.database, access: Access::Reads, at: &cited.position() };
    let mut job = Job { graph, propagator, connector, rule, lists: &lists };
    let tables = match rule.query.as_ref().and_then(|id| job.graph.node(id)) {
        Some(node) => {
            vec![Captured { schema: None, name: String::new(), tied: Tied::stand_in(node) }]
        }
        None => job.tables(databases, &request),
    };
    if tables.is_empty() {
        job.graph.add_doubts(connector, None);
        let message = format!(
            "nothing here lists the tables of {} that the connector {} publishes",
            rule.database.address(),
            connector.name
        );
        let next = "scan the repository that defines them together with this one";
        job.graph.add_gap(
            Gap::new(GapCode::Boundary, cited.position(), message, next)
                .because("a connector's tables are not in the repository"),
        );
    }
    let is_alone = tables.len() == 1;
    for table in tables {
        databases.read.insert(table.tied.node, rule.database.clone());
        if let Some(gap) = databases::unconfirmed(job.graph, &table.tied, request.at) {
            job.graph.add_gap(gap);
        }
        job.publish(&table, &cited, is_alone);
    }
}

struct Job<'j, 'l> {
    graph: &'j mut Graph<'l>,
    propagator: &'j mut Carrier,
    connector: &'j Connector,
    rule: &'j Capture,
    lists: &'j Lists,
}

impl Job<'_, '_> {
    fn tables(&mut self, databases: &Databases, request: &Asked) -> Vec<Captured> {
        let named: Vec<_> = self.lists.names(Level::Table).collect();
        // A table that is defined without a schema may be in any that the lists name.
        let listed = named
            .iter()
            .filter_map(|name| databases::parts(name).1.map(String::from))
            .chain(self.lists.names(Level::Schema));
        let schemas: Vec<_> = self
            .rule
            .schema
            .iter()
            .map(|own| own.to_string())
            .chain(listed)
            .map(Some)
            .chain([None])
            .collect();
        let mut candidates = Vec::new();
        let mut schema_of = rustc_hash::FxHashMap::default();
        let is_stored =
            |table: &Dataset| table.kind == Kind::Table || !self.rule.envelope && !named.is_empty();
        for (node, table) in self
            .graph
            .of_kind(Kind::is_table)
            .filter(|(_, table)| table.added_by.is_none() && table.at.is_some() && is_stored(table))
        {
            let own = databases::schema_for(&self.rule.database, &table.name);
            let name = table.last_name();
            let own = own.map(|own| [Some(own.to_owned())]);
            let Some(schema) = own
                .as_ref()
                .map_or(&schemas[..], |own| own)
                .iter()
                .find(|schema| self.lists.admit(schema.as_deref(), name))
            else {
                continue;
            };
            let is_guess = own.is_none()
                && self
                    .rule
                    .schema
                    .as_deref()
                    .is_some_and(|usual| Some(usual) != schema.as_deref());
            let is_listed = self.lists.includes(Level::Schema).is_some()
                || named.iter().any(|name| name.contains('.'));
            candidates.push(Fitting { node, has_schema: own.is_some() && is_listed, is_guess });
            schema_of.insert(node, schema.clone());
        }
        let chosen = databases.choose(self.graph, request, &candidates);
        let mut all = chosen.as_ref().cloned().unwrap_or_default();
        // Without a table list, keep only the best matches: other scripts may be for another database.
        if self.lists.includes(Level::Table).is_none()
            && let Some(best) = all.first().map(|tied| tied.class)
        {
            all.retain(|tied| tied.class == best);
        }
        let captured = |tied: Tied| Captured {
            schema: schema_of[&tied.node].clone(),
            name: self.graph.datasets[tied.node].last_name().into(),
            tied,
        };
        let mut tables: Vec<_> = all.into_iter().map(captured).collect();
        let is_listed = self
            .lists
            .includes(Level::Table)
            .is_some_and(|list| list.patterns.len() == named.len());
        let read = if is_listed { Vec::new() } else { self.tables_of_topics() };
        let mut found = rustc_hash::FxHashMap::<_, Vec<_>>::default();
        for one in &tables {
            found.entry(one.name.to_lowercase()).or_default().push(one.schema.clone());
        }
        for name in named.iter().chain(&read) {
            let (_, schema, table) = databases::parts(name);
            let is_same = |own: &Option<String>| {
                schema.zip(own.as_ref()).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
            };
            let schemas = found.entry(table.to_lowercase()).or_default();
            if !schemas.iter().any(is_same) && self.lists.admit(schema, table) {
                schemas.push(schema.map(String::from));
                let node = self.graph.stand_in(&self.rule.database, name, Added::Join);
                tables.push(Captured {
                    schema: schema.map(String::from),
                    name: table.into(),
                    tied: Tied::stand_in(node),
                });
            }
        }
        if let Err(gap) = chosen {
            let dataset = tables.first().map(|table| self.graph.id(table.tied.node).clone());
            self.graph.add_gap(Gap { dataset, ..*gap });
        }
        tables
    }

    /// Table names derived from the known topics that fit this connector's naming scheme.
    fn tables_of_topics(&self) -> Vec<String> {
        let start = self.topic(Some("{}"), "{}");
        let Some((start, _)) =
            start.split_once("{}").filter(|(start, _)| !start.is_empty() && !start.contains('*'))
        else {
            return Vec::new();
        };
        let dots = usize::from(self.rule.topic.contains("{schema}"));
        let table = |topic: &Dataset| {
            let rest =
                topic.name.strip_prefix(start).filter(|rest| rest.matches('.').count() == dots)?;
            let (_, schema, table) = databases::parts(rest);
            self.plans(schema, table)
                .iter()
                .any(|plan| *plan.topic == *topic.name)
                .then(|| rest.to_owned())
        };
        self.graph.topics().filter_map(|(_, topic)| table(topic)).collect()
    }

    fn topic(&self, schema: Option<&str>, table: &str) -> String {
        let stored =
            |name: &str| if self.rule.is_upper { name.to_uppercase() } else { name.into() };
        let database = self.rule.database.name.as_deref().unwrap_or("*");
        self.rule
            .topic
            .replace("{database}", database)
            .replace("{schema}", &stored(schema.unwrap_or("*")))
            .replace("{table}", &stored(table))
    }

    fn plans(&self, schema: Option<&str>, table: &str) -> Vec<Plan> {
        chain::plans(
            self.connector,
            &self.topic(schema, table),
            Some(self.rule.envelope),
            &self.propagator.patterns,
        )
    }

    fn row(&self, table: &Captured) -> Row {
        let name = qualified(table.schema.as_deref(), &table.name);
        let matches_table = |pattern: &Text| {
            self.propagator
                .patterns
                .get(pattern, true)
                .is_some_and(|pattern| pattern.is_match(&name))
        };
        let chosen = self
            .rule
            .keys
            .iter()
            .find(|(pattern, _)| matches_table(pattern))
            .map(|(_, columns)| columns);
        let constraints =
            self.graph.datasets[table.tied.node].constraints.iter().filter(|_| self.rule.is_keyed);
        let primary = constraints
            .filter(|key| key.kind == ConstraintKind::PrimaryKey)
            .map(|key| &key.fields)
            .next();
        Row {
            keys: chosen.or(primary).cloned().unwrap_or_default(),
            lists: self
                .lists
                .0
                .iter()
                .filter(|(list, _)| list.of == Level::Column)
                .cloned()
                .collect(),
            is_enveloped: self.rule.envelope,
            keeps_case: !self.rule.is_upper,
            full_before: self.rule.full_before.clone(),
            name,
        }
    }

    /// The topics that a name may mean, and how sure that is.
    fn topics(&mut self, name: &str) -> Vec<(Node, Class)> {
        let candidates = |accepts: &dyn Fn(&str) -> bool| {
            let topics = self.graph.topics().filter(|(_, topic)| {
                accepts(&topic.name) && !topic.properties.contains_key("pattern")
            });
            topics.map(|(node, _)| (node, Class::Inferred)).collect::<Vec<_>>()
        };
        let (is_open, is_blank) = (name.contains('*'), name.trim_matches(['*', '.']).is_empty());
        let name = if is_blank { format!("* (from {})", self.connector.name) } else { name.into() };
        let topic = Dataset::shared(Kind::Topic, &name);
        let known = match self.graph.node(&topic.id) {
            _ if is_open && !is_blank => candidates(&|other| is_like(other, &name)),
            // How a database spells a name is not always plain from the SQL that made it.
            None => self
                .graph
                .called(Kind::Topic, &name)
                .map(|(node, _)| (node, Class::Inferred))
                .collect(),
            Some(_) => Vec::new(),
        };
        if known.is_empty() {
            vec![(self.graph.ensure(topic, Added::Join), Class::Verified)]
        } else {
            known
        }
    }

    fn publish(&mut self, table: &Captured, cited: &Evidence, is_alone: bool) {
        let row = Rc::new(self.row(table));
        let from = table.tied.node;
        let checker = Naming { connector: self.connector, table: from, row: &row };
        checker.lists(self.graph);
        for plan in self.plans(table.schema.as_deref(), &table.name) {
            checker.steps(self.graph, &plan, is_alone);
            for (to, class) in self.topics(&plan.topic) {
                if plan.topic.contains('*') {
                    let message = format!(
                        "the topic of {} is only known at run time, as {}",
                        self.graph.datasets[from].name, plan.topic
                    );
                    let at = plan.cited.last().unwrap_or(cited).position();
                    let gap =
                        Gap::new(GapCode::Dynamic, at, message, "check which topics it writes");
                    self.graph.add_gap(
                        gap.because("a connector's topic depends on data or on a placeholder")
                            .on(self.graph.id(to)),
                    );
                }
                self.describe(to, table, &plan);
                self.graph.add_doubts(self.connector, Some((from, to)));
                let rule = || {
                    let mut rule = Rule {
                        row: Some(row.clone()),
                        ..Rule::of_plan(from, to, self.connector, &plan, cited.clone())
                    };
                    rule.hop.class = plan.class.min(class).min(table.tied.class);
                    rule.hop.tie = table.tied.tie.clone();
                    rule
                };
                self.propagator.add(rule());
                // By default the JSON converter writes the schema too, and puts the value under `payload`.
                if self.graph.has_members(to, "payload")
                    && self.graph.field(from, "payload").is_none()
                {
                    let wrapped =
                        vec![Action::Move(vec![("value".into(), "value.payload".into())])];
                    self.propagator.add(Rule { reach: Reach::Known, ..rule() }.then(wrapped));
                }
            }
        }
    }

    fn describe(&mut self, topic: Node, table: &Captured, plan: &Plan) {
        let envelope =
            ENVELOPE.iter().filter(|_| self.rule.envelope).map(|path| Part::at(path.to_string()));
        let envelope = route::forward(&plan.steps, envelope.collect(), false)
            .into_iter()
            .map(|part| part.path);
        let paths: Vec<_> = envelope.chain(route::inserted(&plan.steps)).collect();
        let is_whole =
            self.graph.datasets[table.tied.node].complete && plan.class == Class::Verified;
        let published = self.propagator.published.entry(topic).or_default();
        published.is_enveloped |= plan.is_enveloped == Some(true);
        published.is_open |= !is_whole;
        published.table = Some(table.name.clone());
        for field in paths.iter().filter_map(|path| route::field_of(path, true)) {
            self.graph.note(topic, field, Added::Join);
            published.constants.extend([field.into(), format!("payload.{field}")]);
        }
        let topic = &mut self.graph.datasets[topic];
        if topic.added_by.is_some() {
            topic.at.get_or_insert(self.connector.at.clone());
        }
        for (key, value) in &self.rule.properties {
            topic.properties.entry(key.clone()).or_insert(value.clone());
        }
    }
}
