//! Which database each package of code uses.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::catalog::ClaimKind;
use crate::flow::Sym;
use crate::flow::findings::Findings;
use crate::ledger::{Class, Kind, Text};
use crate::readers::Discovery;
use crate::readers::shared::DEFAULT_SYSTEM;
use crate::readers::shared::code_analysis::{Package, PreparedQuery};
use crate::readers::shared::dialects::Dialects;
use crate::sql::{Dialect, DialectVotes};
use crate::text::path;

/// The databases that migrations and scripts build.
pub struct KnownDatabases(BTreeMap<Text, Database>);

#[derive(Clone)]
struct Database {
    /// `None` for the database of standalone scripts, which belongs to no package.
    folder: Option<String>,
    dialect: Option<&'static Dialect>,
    /// Table names, in lower case.
    tables: FxHashSet<String>,
}

/// The tables and SQL drivers that a package's code uses.
#[derive(Default)]
struct Usage {
    referenced: FxHashSet<String>,
    declared: FxHashSet<String>,
    drivers: Vec<Option<Sym>>,
    votes: DialectVotes,
}

impl Usage {
    /// The dialect that most of its queries are sent in.
    fn driver_dialect(&self) -> Option<&'static Dialect> {
        let first = self.drivers.iter().find(|one| one.is_some())?;
        let is_usual =
            self.drivers.iter().filter(|one| *one == first).count() * 2 > self.drivers.len();
        Dialect::named(&first.filter(|_| is_usual)?).ok()
    }
}

fn unqualified(name: &str) -> String {
    name.rsplit('.').next().unwrap_or_default().to_lowercase()
}

impl KnownDatabases {
    pub fn new(earlier: &Discovery) -> Self {
        let is_of_tables = |dialect: &&Dialect| dialect.streams.is_none();
        let plain = Database {
            folder: None,
            dialect: earlier.dialects.iter().map(|choice| choice.dialect).rfind(is_of_tables),
            tables: FxHashSet::default(),
        };
        let mut all = BTreeMap::from([(Text::from(DEFAULT_SYSTEM), plain.clone())]);
        for history in earlier.databases.iter().filter(|one| is_of_tables(&one.dialect)) {
            all.insert(
                history.system.clone(),
                Database {
                    folder: Some(history.folder.clone()),
                    dialect: Some(history.dialect),
                    ..plain.clone()
                },
            );
        }
        for claim in earlier.scripts.iter().flatten().flat_map(|unit| unit.claims()) {
            if let (Some(database), ClaimKind::Defines(_)) =
                (all.get_mut(&claim.address.system), claim.kind)
            {
                database.tables.insert(claim.address.name.last().text().to_lowercase());
            }
        }
        all.retain(|_, database| database.folder.is_some() || !database.tables.is_empty());
        Self(all)
    }

    pub fn defines(&self, system: &str, table: &str) -> bool {
        self.0.get(system).is_some_and(|database| database.tables.contains(&unqualified(table)))
    }

    /// Chooses a database and a dialect for each package folder.
    pub fn assign_to_packages(
        &self,
        folders: &[String],
        findings: &[&Findings],
        dialects: &Dialects,
    ) -> Vec<Package> {
        let mut uses: Vec<Usage> = folders.iter().map(|_| Usage::default()).collect();
        for findings in findings.iter() {
            collect_usage(findings, &mut uses);
        }
        let owner = |database: &Database| {
            folders.iter().rposition(|folder| {
                database.folder.as_ref().is_some_and(|own| path::is_within(own, folder))
            })
        };
        let mut all: Vec<_> = self
            .0
            .iter()
            .map(|(system, database)| (system.clone(), database.clone(), owner(database)))
            .collect();
        // Without migrations, a package's ORM models define its database.
        let is_alone = uses.iter().filter(|usage| !usage.declared.is_empty()).count() == 1;
        for (index, usage) in
            uses.iter().enumerate().filter(|(_, usage)| !usage.declared.is_empty())
        {
            let is_built = |(_, database, owner): &(Text, Database, Option<usize>)| {
                *owner == Some(index)
                    || owner.is_none_or(|other| uses[other].declared.is_empty())
                        && !database.tables.is_disjoint(&usage.declared)
            };
            if !all.iter().any(is_built) {
                let is_plain = (is_alone || folders[index].is_empty())
                    && self.0.get(DEFAULT_SYSTEM).is_none_or(|plain| plain.folder.is_none());
                let system = if is_plain {
                    DEFAULT_SYSTEM.into()
                } else {
                    format!("{}-models", package_name(&folders[index])).into()
                };
                all.push((
                    system,
                    Database {
                        folder: None,
                        dialect: usage.driver_dialect(),
                        tables: usage.declared.clone(),
                    },
                    Some(index),
                ));
            }
        }
        let package = |(index, (folder, usage)): (usize, (&String, &Usage))| {
            let ranked = all.iter().map(|(system, database, owner)| {
                let shared = database.tables.intersection(&usage.referenced).count();
                let is_others =
                    owner.is_some_and(|other| !path::is_within(folder, &folders[other]));
                let near =
                    path::shared_depth(database.folder.as_deref().unwrap_or_default(), folder);
                (
                    (*owner == Some(index), shared > 0 && !is_others, shared, near),
                    system,
                    database,
                    is_others,
                )
            });
            let best = ranked
                .filter(|((is_own, _, shared, _), ..)| *is_own || *shared > 0)
                .max_by_key(|(rank, ..)| *rank);
            let stated = dialects.configured(&format!("{folder}/x")).map(|choice| choice.dialect);
            let dialect = stated
                .or(best.and_then(|(_, _, database, _)| database.dialect))
                .or(usage.driver_dialect());
            let is_taken = self.0.get(DEFAULT_SYSTEM).is_some_and(|plain| plain.folder.is_some())
                && !folder.is_empty();
            let fallback = || {
                if is_taken {
                    format!("{}-models", package_name(folder)).into()
                } else {
                    DEFAULT_SYSTEM.into()
                }
            };
            Package {
                name: package_name(folder).into(),
                system: best.map_or_else(fallback, |(_, system, ..)| system.clone()),
                dialect: dialect.unwrap_or_else(|| usage.votes.winner()),
                class: if best.is_some_and(|(.., is_others)| is_others) {
                    Class::Inferred
                } else {
                    Class::Verified
                },
            }
        };
        folders.iter().zip(&uses).enumerate().map(package).collect()
    }
}

fn package_name(folder: &str) -> String {
    if folder.is_empty() { "app".into() } else { folder.replace('/', "-") }
}

fn collect_usage(findings: &Findings, uses: &mut [Usage]) {
    for place in findings.places.iter().filter(|place| place.kind == Kind::Table) {
        uses[place.package.unwrap_or(0)].referenced.insert(unqualified(&place.name));
    }
    for place in findings.declarations.iter().map(|shape| &findings.places[shape.place]) {
        uses[place.package.unwrap_or(0)].declared.insert(unqualified(&place.name));
    }
    for query in &findings.queries {
        let (usage, sql) = (&mut uses[query.package], PreparedQuery::text(query).0.to_lowercase());
        let words: Vec<_> = sql
            .split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.')
            .filter(|word| !word.is_empty())
            .collect();
        let tables = words.windows(2).filter(|pair| {
            matches!(pair[0], "from" | "join" | "into" | "update" | "table" | "exists")
        });
        usage.referenced.extend(tables.map(|pair| unqualified(pair[1])));
        if sql.trim_start().starts_with("create table") {
            usage.declared.extend(
                words
                    .iter()
                    .find(|word| !matches!(**word, "create" | "table" | "if" | "not" | "exists"))
                    .map(|word| unqualified(word)),
            );
        }
        usage.drivers.push(query.dialect);
        usage.votes.add(&DialectVotes::of("", &sql));
    }
}
