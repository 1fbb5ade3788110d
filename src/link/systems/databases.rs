//! Matches a database's address to a scanned system. Names alone give an inferred tie, and
//! configuration gives a verified or declared one.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::{DatasetIndex, Graph};
use crate::address;
use crate::ledger::{Class, Database, Dataset, Gap, GapCode, Host, Pending, Position, Text, Tie};
use crate::text::path;

pub struct Databases<'p> {
    pub pending: &'p Pending,
    /// The tables that are read through some address.
    pub read: FxHashMap<DatasetIndex, Database>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Reads,
    Writes,
    /// A record of a run names it.
    Observes,
}

/// Which database a client accesses, how, and where it says so.
pub struct TableRequest<'a> {
    pub database: &'a Database,
    pub access: Access,
    pub at: &'a Position,
}

/// A table whose name matches the requested one.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub node: DatasetIndex,
    /// Its own name has the schema that is asked for.
    pub has_schema: bool,
    /// Its schema had to be guessed.
    pub is_schema_guessed: bool,
}

#[derive(Clone)]
pub struct TableMatch {
    pub node: DatasetIndex,
    pub class: Class,
    /// `None` if no matching was needed, as for a placeholder.
    pub tie: Option<Arc<Tie>>,
}

impl TableMatch {
    pub fn direct(node: DatasetIndex) -> Self {
        Self { node, class: Class::Verified, tie: None }
    }
}

/// The database, the schema and the table, as far as a name has them.
pub fn split_name(name: &str) -> (Option<&str>, Option<&str>, &str) {
    let mut parts = name.rsplit('.');
    let table = parts.next().unwrap_or_default();
    let schema = parts.next();
    (parts.next(), schema, table)
}

/// A table's schema, as a client of this database sees it. In engines where a database is only a
/// schema, that is the name that `USE` gave.
pub fn schema_for<'n>(database: &Database, table: &'n str) -> Option<&'n str> {
    let (own, schema, _) = split_name(table);
    let is_flat = database
        .engine
        .as_deref()
        .and_then(address::find_engine)
        .is_some_and(|(_, engine)| engine.flat);
    own.filter(|_| is_flat && schema.is_some_and(address::is_common_name)).or(schema)
}

/// With several repositories, a system's name starts with its root's.
fn is_in_system(dataset: &Dataset, system: &str) -> bool {
    dataset.system.strip_suffix(system).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

/// A gap for each `[[database]]` whose system is not here.
pub fn report_unknown_systems(graph: &mut Graph, pending: &Pending) {
    for declared in &pending.addresses {
        if !graph.datasets.iter().any(|dataset| is_in_system(dataset, &declared.system)) {
            let message = format!("no system here is called `{}`", declared.system);
            let next = "give a name that `fieldtrace list --format json` shows, or scan the repository that has it together with this one";
            graph.add_gap(Gap::new(GapCode::Boundary, declared.at.clone(), message, next));
        }
    }
}

fn is_dbt_model(dataset: &Dataset) -> bool {
    let is_node =
        |alias: &Text| ["model.", "seed.", "snapshot."].iter().any(|kind| alias.starts_with(kind));
    dataset.aliases.iter().any(is_node)
}

fn differ<T: AsRef<str>>(a: &Option<T>, b: &Option<T>) -> bool {
    a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| !a.as_ref().eq_ignore_ascii_case(b.as_ref()))
}

/// The tables that the repositories define, and that a client's name for a table may mean.
pub fn candidates_named(graph: &Graph, database: &Database, name: &str) -> Vec<Candidate> {
    let (_, schema, table) = split_name(name);
    let usual = database
        .engine
        .as_deref()
        .and_then(address::find_engine)
        .and_then(|(_, engine)| engine.schema.as_deref());
    let candidates = |(node, dataset): (DatasetIndex, &Dataset)| {
        let own = schema_for(database, &dataset.name);
        (dataset.added_by.is_none() && !differ(&own, &schema)).then(|| Candidate {
            node,
            has_schema: own.is_some() && schema.is_some(),
            is_schema_guessed: usual.is_some()
                && own.is_some() != schema.is_some()
                && differ(&own.or(schema), &usual),
        })
    };
    graph.by_name(crate::ledger::Kind::Table, table).filter_map(candidates).collect()
}

impl<'p> Databases<'p> {
    pub fn new(pending: &'p Pending) -> Self {
        Self { pending, read: FxHashMap::default() }
    }

    /// The candidates in the best-ranked system, or a gap if several systems rank equally.
    pub fn choose(
        &self,
        graph: &Graph,
        request: &TableRequest,
        candidates: &[Candidate],
    ) -> Result<Vec<TableMatch>, Box<Gap>> {
        let rank = |one: &Candidate| {
            let dataset = &graph.datasets[one.node];
            let (class, why) = self.justify_match(dataset, one, request)?;
            let class = if one.is_schema_guessed && class != Class::Declared {
                Class::Inferred
            } else {
                class
            };
            let file = dataset.at.as_ref().map_or("", |at| &at.file);
            let near = path::shared_depth(file, &request.at.file);
            let speaks = self.dialect_matches(dataset, request.database) != Some(false);
            let rank = (
                class == Class::Declared,
                class,
                speaks,
                one.has_schema,
                !one.is_schema_guessed,
                dataset.at.is_some(),
                near,
            );
            Some((Reverse(rank), &dataset.system, one.node, class, why))
        };
        let mut ranked: Vec<_> = candidates.iter().filter_map(rank).collect();
        ranked.sort();
        let Some(&(best, system, ..)) = ranked.first() else { return Ok(Vec::new()) };
        let top_ranked: Vec<_> = ranked.iter().take_while(|one| one.0 == best).collect();
        let systems: BTreeSet<_> = top_ranked.iter().map(|one| &**one.1).collect();
        let address = request.database.address();
        let lines = |system: &str| {
            format!(
                "[[database]]\naddress = {}\nsystem = {}",
                toml_string(&address),
                toml_string(system)
            )
        };
        if systems.len() > 1 {
            let names = Vec::from_iter(systems).join(" or ");
            let message = format!("the database {address} may be the system {names}");
            let next = format!("say which in fieldtrace.toml:\n{}", lines(system));
            let reads = top_ranked.iter().map(|one| graph.id(one.2).clone()).collect();
            return Err(Gap {
                reads,
                ..Gap::new(GapCode::Ambiguous, request.at.clone(), message, next)
            }
            .into());
        }
        let tied = |(_, _, node, class, why): (_, _, DatasetIndex, Class, String)| {
            let next = (class == Class::Inferred).then(|| lines(system).into());
            TableMatch { node, class, tie: Some(Arc::new(Tie { why: why.into(), next })) }
        };
        Ok(ranked.into_iter().filter(|one| one.1 == system).map(tied).collect())
    }

    /// The one table that a name means, or else a placeholder for it.
    pub fn choose_or_placeholder(
        &self,
        graph: &mut Graph,
        request: &TableRequest,
        name: &str,
        candidates: &[Candidate],
    ) -> TableMatch {
        let by = if request.access == Access::Observes {
            crate::ledger::Added::Run
        } else {
            crate::ledger::Added::Join
        };
        let chosen = self.choose(graph, request, candidates);
        if let Some(tied) = chosen.as_ref().ok().and_then(|all| all.first()) {
            return tied.clone();
        }
        let node = graph.placeholder_table(request.database, name, by);
        if let Err(gap) = chosen {
            graph.add_gap(gap.with_dataset(graph.id(node)));
        }
        TableMatch::direct(node)
    }

    /// `None` if nothing is known of its system's dialect, or of the database's.
    fn dialect_matches(&self, dataset: &Dataset, database: &Database) -> Option<bool> {
        Some(self.pending.dialects.get(&dataset.system)?.contains(database.engine.as_ref()?))
    }

    fn is_same_repository(&self, a: &Position, b: &Position) -> bool {
        let root = |at: &Position| {
            let holds = |root: &&Text| {
                at.file.strip_prefix(&***root).is_some_and(|rest| rest.starts_with('/'))
            };
            self.pending.roots.iter().filter(holds).max_by_key(|root| root.len())
        };
        root(a) == root(b)
    }

    /// The database servers that are configured to load the table's defining file.
    fn hosts(&self, dataset: &Dataset) -> Vec<(&Host, usize)> {
        let holds =
            |host: &'p Host| Some((host, host.matching_path_len(&dataset.at.as_ref()?.file)?));
        let mut hosts: Vec<_> = self.pending.hosts.iter().filter_map(holds).collect();
        let nearest = hosts.iter().map(|(_, length)| *length).max();
        hosts.retain(|(_, length)| Some(*length) == nearest);
        hosts
    }

    /// Why the table may be in that database. `None` if something says that it is not.
    fn justify_match(
        &self,
        dataset: &Dataset,
        one: &Candidate,
        request: &TableRequest,
    ) -> Option<(Class, String)> {
        let database = request.database;
        let address = database.address();
        let mut declared = self
            .pending
            .addresses
            .iter()
            .filter(|declared| declared.address.eq_ignore_ascii_case(&address))
            .peekable();
        if declared.peek().is_some() {
            let declared = declared.find(|declared| is_in_system(dataset, &declared.system))?;
            return Some((
                Class::Declared,
                format!("{} says that {address} is this system", declared.at),
            ));
        }
        let own_database = split_name(&dataset.name).0;
        let schema = schema_for(database, &dataset.name);
        let is_other = |other: &Database| {
            differ(&other.engine, &database.engine) || other.address() != address
        };
        let is_written = request.access == Access::Writes;
        if differ(&own_database, &database.name.as_deref())
            || request.access == Access::Observes
                && self.read.get(&one.node).is_some_and(|read| differ(&read.name, &database.name))
            || is_written
                && (is_dbt_model(dataset) || self.read.get(&one.node).is_some_and(is_other))
        {
            return None;
        }
        let is_near = |host: &Host| self.is_same_repository(&host.at, request.at);
        let is_named = |host: &Host| {
            database.host.as_ref().is_some_and(|name| {
                // A repository that runs a server of that name means its own.
                let is_own = |own: &Host| own.names.contains(name) && is_near(own);
                host.names.contains(name)
                    && (is_near(host)
                        || !address::is_common_name(name) && !self.pending.hosts.iter().any(is_own))
            })
        };
        let hosts = self.hosts(dataset);
        let has_database =
            |host: &Host| database.name.as_ref().is_some_and(|name| host.databases.contains(name));
        let is_warehouse = dataset.is_dbt_source() || is_dbt_model(dataset);
        if let Some((host, _)) = hosts.iter().find(|(host, _)| is_named(host) && !is_warehouse) {
            let is_sure =
                (database.name.is_none() || host.databases.is_empty() || has_database(host))
                    && self.dialect_matches(dataset, database) != Some(false);
            let class = if is_sure { Class::Verified } else { Class::Inferred };
            return Some((
                class,
                format!("{} gives this table's files to the server {}", host.at, host.names[0]),
            ));
        }
        let is_beside = |(host, length): &(&Host, usize)| {
            *length > 0
                && self
                    .pending
                    .hosts
                    .iter()
                    .any(|other| other.at.file == host.at.file && is_named(other))
        };
        if hosts.iter().any(is_beside) && !is_warehouse
            || request.access != Access::Reads
                && self.dialect_matches(dataset, database) == Some(false)
        {
            return None;
        }
        let is_rare = |name: &&str| !address::is_common_name(name);
        let is_flat =
            database.name.is_none() && self.dialect_matches(dataset, database) != Some(false);
        let agreed = match database.name.as_deref().filter(is_rare) {
            Some(name)
                if own_database.is_some() || hosts.iter().any(|(host, _)| has_database(host)) =>
            {
                Some(name)
            }
            _ => schema.filter(is_rare).filter(|_| {
                one.has_schema
                    && if is_warehouse {
                        request.access != Access::Reads
                    } else {
                        is_flat && !is_written
                    }
            }),
        };
        match agreed {
            Some(name) => {
                Some((Class::Verified, format!("both name the database or schema {name}")))
            }
            None if is_warehouse && request.access == Access::Reads => None,
            None => {
                Some((Class::Inferred, format!("only its name ties it to the database {address}")))
            }
        }
    }
}

pub fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// The gap that asks for an inferred tie to be confirmed.
pub fn unconfirmed_tie_gap(graph: &Graph, tied: &TableMatch, at: &Position) -> Option<Gap> {
    let tie = tied.tie.as_ref()?;
    let table = &graph.datasets[tied.node];
    let message =
        format!("{} of the system {} is taken to be meant: {}", table.name, table.system, tie.why);
    let next = format!("if that is right, add to fieldtrace.toml:\n{}", tie.next.as_ref()?);
    let cause = format!("a database is tied to the system {} by the names of tables", table.system);
    Some(
        Gap::new(GapCode::Boundary, at.clone(), message, next)
            .with_cause(cause)
            .with_dataset(&table.id),
    )
}
