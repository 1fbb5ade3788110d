//! Which table a name means: search paths, default schemas, and names that only partly agree.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{Catalog, Name, Origin, ScriptId, Table, TableId, TableName, TableRef};
use crate::ledger::Dataset;
use crate::ledger::{Class, Kind, Text};
use crate::text::{path, url};

/// A table's system and name.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub system: Text,
    /// As qualified as the sources make it.
    pub name: TableName,
    /// With the default schema filled in, so that `users` and `public.users` are equal.
    pub path: TableName,
}

impl Address {
    /// A data file, or a folder of them. Possible credentials are removed from the path.
    pub fn of_file(path: &str) -> Self {
        Self::shared(Kind::File, url::without_credentials(path).trim_end_matches('/'))
    }

    /// A topic, an index or the like, whose name means the same in every system.
    pub fn shared(kind: Kind, name: &str) -> Self {
        Self::exact(kind.shared_system().into(), name)
    }

    pub fn exact(system: Text, name: &str) -> Self {
        let name = TableName::from(Name::exact(name));
        Self { system, path: name.clone(), name }
    }

    /// Two ids differ exactly when the database's names do.
    pub fn dataset_id(&self, kind: Kind) -> Text {
        let spelling = |name: &Name| {
            if name.is_exact() { format!("\"{name}\"") } else { name.text().to_ascii_lowercase() }
        };
        let parts: Vec<_> = self.path.parts().iter().map(spelling).collect();
        Dataset::make_id(kind, &self.system, &parts.join("."))
    }

    pub fn is_file(&self) -> bool {
        &*self.system == Kind::File.shared_system() && self.name.last().is_exact()
    }

    pub fn same_place(&self, other: &Self) -> bool {
        self.path == other.path && self.system == other.system
    }
}

/// The session in which a statement's names are read.
#[derive(Clone, Debug)]
pub struct Namespace {
    pub system: Text,
    pub script: ScriptId,
    /// Of two definitions of one name, the nearer to this file is meant.
    pub file: Text,
    pub database: Option<Name>,
    /// The search path, if the script has set one.
    pub schemas: Vec<Name>,
    pub default_schema: Option<Name>,
    /// The schema of the enclosing view or routine, where that is searched first.
    pub own_schema: Option<Name>,
}

/// The answer to a look-up.
pub struct LookupResult {
    pub table: TableRef,
    /// `Verified` unless the name only partly agrees with the table's.
    pub class: Class,
    /// Tables that match equally well, so that none was chosen.
    pub ambiguous: Vec<TableId>,
}

/// A read-only catalog, as one unit of work sees it.
pub trait Lookup {
    fn catalog(&self) -> &Catalog;

    fn find(&self, namespace: &Namespace, name: &TableName) -> LookupResult;

    /// The definition of a table that a look-up returned, if there is one.
    fn definition(&self, table: &TableRef) -> Option<&Table> {
        match table {
            TableRef::Known(id) => Some(&self.catalog()[*id]),
            TableRef::Assumed(address) => self.catalog().find_listing(&address.name, None),
            TableRef::New => None,
        }
    }

    /// Whether a look-up met a table that is still to be defined. The unit will then be run again,
    /// so whatever it does from here on is wasted.
    fn is_waiting(&self) -> bool;
}

/// How well a table matches a name, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MatchRank {
    Temporary,
    /// In this entry of the search path.
    Exact(usize),
    /// A file of that name holds a bare query.
    BareQuery,
    /// Something else has used the very same name, and nothing defines it.
    Assumed,
    /// One name has qualifiers that the other lacks, or they differ in case.
    Partial,
    /// A bare query's file has the name, without its qualifiers.
    PartialBareQuery,
    /// The table had the name before it was renamed.
    FormerName,
}

impl Namespace {
    /// Where a table of this name would be created.
    pub fn address(&self, name: &TableName) -> Address {
        self.address_in(self.schemas.first(), name)
    }

    fn address_in(&self, schema: Option<&Name>, name: &TableName) -> Address {
        let qualify = |schema: Option<&Name>| {
            let mut qualifiers = name.qualifiers().to_vec();
            if qualifiers.is_empty() {
                qualifiers.extend(schema.cloned());
            }
            if let (Some(database), [_]) = (&self.database, &qualifiers[..]) {
                qualifiers.insert(0, database.clone());
            }
            TableName::qualified(&qualifiers, name.last().clone())
        };
        let path = qualify(schema.or(self.default_schema.as_ref()));
        let name = if self.database.is_some() { path.clone() } else { qualify(schema) };
        Address { system: self.system.clone(), name, path }
    }

    /// The paths that a name may stand for, in the order in which they are tried.
    pub fn candidate_paths(&self, name: &TableName) -> Vec<TableName> {
        if let (Some(own), []) = (&self.own_schema, name.qualifiers()) {
            let usual = Self { own_schema: None, ..self.clone() }.candidate_paths(name);
            return [vec![self.address_in(Some(own), name).path], usual].concat();
        }
        if self.schemas.len() < 2 || !name.qualifiers().is_empty() {
            return vec![self.address(name).path];
        }
        self.schemas.iter().map(|schema| self.address_in(Some(schema), name).path).collect()
    }

    /// How well a table at `address` matches `name`, whose `paths` are given.
    pub fn match_rank(
        &self,
        name: &TableName,
        paths: &[TableName],
        address: &Address,
        origin: Origin,
    ) -> Option<MatchRank> {
        if address.system != self.system || !address.path.last().eq_ignore_case(name.last()) {
            return None;
        }
        let bare = name.qualifiers().is_empty();
        let exact = paths.iter().position(|path| *path == address.path);
        match origin {
            Origin::Temporary => (bare || address.name == *name).then_some(MatchRank::Temporary),
            Origin::Parameters => Some(MatchRank::Exact(0)),
            Origin::BareQuery => {
                Some(if bare { MatchRank::BareQuery } else { MatchRank::PartialBareQuery })
            }
            Origin::Assumed => (exact == Some(0)).then_some(MatchRank::Assumed),
            Origin::Defined if exact.is_some() => exact.map(MatchRank::Exact),
            Origin::Defined => {
                // `raw.users` is not a bare `users`, but `lake.raw.users` may be `raw.users`.
                let agrees = |path: &TableName| {
                    let (ours, theirs) = (path.parts(), address.path.parts());
                    (theirs.len() > 1 || ours.len() == 1)
                        && ours
                            .iter()
                            .rev()
                            .zip(theirs.iter().rev())
                            .all(|(a, b)| a.eq_ignore_case(b))
                };
                let any_schema = bare && self.schemas.is_empty();
                (any_schema || paths.iter().any(agrees)).then_some(MatchRank::Partial)
            }
        }
    }

    pub fn assumed_table(&self, name: &TableName) -> TableRef {
        // With several schemas on the path, nothing says which one holds it.
        let schema = self.schemas.first().filter(|_| self.schemas.len() == 1);
        TableRef::Assumed(Arc::new(self.address_in(schema, name)))
    }
}

impl Catalog {
    pub fn find(&self, namespace: &Namespace, name: &TableName) -> LookupResult {
        let paths = namespace.candidate_paths(name);
        let mut matches = Vec::new();
        for id in self.tables_named(name.last()) {
            let table = &self[id];
            let own = table.script == Some(namespace.script);
            if table.origin == Origin::Temporary && !own {
                continue;
            }
            let had_name = || {
                !own && table
                    .former_addresses
                    .iter()
                    .any(|old| old.system == namespace.system && paths.contains(&old.path))
            };
            let synonyms = table
                .synonyms
                .iter()
                .filter_map(|address| namespace.match_rank(name, &paths, address, Origin::Defined));
            let fit = namespace
                .match_rank(name, &paths, &table.address, table.origin)
                .into_iter()
                .chain(synonyms)
                .min();
            if let Some(fit) = fit.or_else(|| had_name().then_some(MatchRank::FormerName)) {
                let file = table.at.as_ref().map_or("", |at| &at.file);
                let in_path = name.qualifiers().iter().filter(|q| has_folder(file, q)).count();
                let near = path::shared_depth(file, &namespace.file);
                matches.push(((fit, Reverse((own, in_path, near))), file, id));
            }
        }
        matches.sort_unstable();
        let assumed = |candidates| LookupResult {
            table: namespace.assumed_table(name),
            class: Class::Verified,
            ambiguous: candidates,
        };
        let Some(&(rank, _, best)) = matches.first() else { return assumed(Vec::new()) };
        // Two definitions of one name are one dataset, but two files' queries are not.
        let differs = |id: TableId| {
            (self[id].origin == Origin::BareQuery && self[id].file() != self[best].file())
                || !self[id].address.same_place(&self[best].address)
                || self[id]
                    .external
                    .as_ref()
                    .zip(self[best].external.as_ref())
                    .is_some_and(|(a, b)| !a.has_same_backings(b))
        };
        let tied = matches[1..].iter().take_while(|(other, ..)| *other == rank);
        let candidates: Vec<_> = tied.map(|&(.., id)| id).filter(|&id| differs(id)).collect();
        if !candidates.is_empty() {
            return assumed([vec![best], candidates].concat());
        }
        let class = if rank.0 < MatchRank::Partial { Class::Verified } else { Class::Inferred };
        LookupResult { table: TableRef::Known(best), class, ambiguous: candidates }
    }
}

fn has_folder(file: &str, name: &Name) -> bool {
    file.split('/').any(|folder| folder.eq_ignore_ascii_case(name.text()))
}
