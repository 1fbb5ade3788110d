//! Binds what the code engine has found to the catalog, for every reader of code.

mod cite;
mod deletes;
mod keys;
mod notebook;
mod origin;
mod query;
mod run;
mod uses;
mod write;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use cite::CodeFile;
pub use query::PreparedQuery;
pub use run::CodeInput;

use crate::catalog::{
    Address, Lookup, LookupResult, Name, Namespace, ScriptId, TableName, TableRef,
};
use crate::flow::findings::{Findings, Place};
use crate::ledger::{Class, Kind, MESSAGE_METADATA, Text};
use crate::sql::Dialect;

/// The field that holds a value which has no name of its own.
const VALUE_FIELD: &str = "value";

/// The code of one language, and what was found in it.
pub struct CodeAnalysis {
    pub findings: Findings,
    pub files: Vec<CodeFile>,
    pub packages: Vec<Package>,
    /// Keyed by the query's index.
    pub prepared: Vec<PreparedQuery>,
    pub script: ScriptId,
    pub messages: Arc<MessageShapes>,
}

/// One application, and the database that it uses.
#[derive(Clone)]
pub struct Package {
    pub name: Text,
    pub system: Text,
    pub dialect: &'static Dialect,
    /// How certain it is that the package's tables belong to that database.
    pub class: Class,
}

/// The topics and caches to which any code writes records, and those to which it writes scalars.
#[derive(Default)]
pub struct MessageShapes {
    with_fields: FxHashSet<(Kind, String)>,
    with_value: FxHashSet<(Kind, String)>,
}

impl MessageShapes {
    pub fn add(&mut self, findings: &Findings) {
        for write in &findings.writes {
            let Place { kind, name, .. } = &findings.places[write.place];
            for flow in &write.flows {
                if flow.to.first().is_some_and(|name| MESSAGE_METADATA.contains(&name.text())) {
                    continue;
                }
                let is_record =
                    !flow.to.is_empty() || flow.kind.keeps_members && flow.from.path.is_empty();
                let places = if is_record { &mut self.with_fields } else { &mut self.with_value };
                places.insert((*kind, name.clone()));
            }
        }
    }
}

impl CodeAnalysis {
    pub fn namespace(&self, package: usize, file: Text) -> Namespace {
        let Package { system, dialect, .. } = &self.packages[package];
        let default_schema = dialect.default_schema();
        Namespace {
            own_schema: None,
            system: system.clone(),
            script: self.script,
            file,
            database: None,
            schemas: Vec::new(),
            default_schema,
        }
    }

    /// The name of a table or a file, and the namespace in which to resolve it.
    pub fn table_name(&self, place: &Place) -> (Namespace, TableName) {
        let (package, file) = (place.package.unwrap_or(0), self.position(place.at).file);
        let namespace = self.namespace(package, file);
        if place.kind == Kind::File {
            let Address { system, name, .. } = self.address(place);
            return (Namespace { system, default_schema: None, ..namespace }, name);
        }
        let dialect = self.packages[package].dialect;
        // Libraries quote a name only where they must, which keeps a mixed case.
        let part = |text: &str| {
            dialect.identifier(text.trim_matches(['"', '`']), text.contains(char::is_uppercase))
        };
        let parts = place.name.split('.').map(part).collect();
        (namespace, TableName::new(parts).unwrap_or_else(|| Name::new("").into()))
    }

    pub fn address(&self, place: &Place) -> Address {
        let own = || self.packages[place.package.unwrap_or(0)].name.clone();
        let system = match place.kind {
            Kind::Table => {
                let (namespace, name) = self.table_name(place);
                return namespace.address(&name);
            }
            Kind::File => {
                let mut path = place.name.trim_start_matches("./").trim_end_matches('/');
                while let Some(folder) = path
                    .strip_suffix("/*")
                    .filter(|folder| !folder.is_empty() && !folder.ends_with(":/"))
                {
                    path = folder.trim_end_matches('/');
                }
                return Address::of_file(path);
            }
            Kind::Endpoint | Kind::Log => own(),
            other => other.shared_system().into(),
        };
        let name = if place.name.is_empty() { own() } else { place.name.as_str().into() };
        Address::exact(system, &name)
    }
}

/// Binds findings to one state of the catalog, and caches the lookups.
pub struct CodeBinder<'a> {
    analysis: &'a CodeAnalysis,
    tables: &'a dyn Lookup,
    /// Keyed by the place's index.
    resolved: RefCell<FxHashMap<usize, (TableRef, Class)>>,
    /// Keyed by the query's index.
    results: RefCell<FxHashMap<usize, Rc<query::BoundQuery>>>,
    excerpts: RefCell<FxHashMap<crate::flow::Span, Option<Text>>>,
}

impl<'a> CodeBinder<'a> {
    pub fn new(analysis: &'a CodeAnalysis, tables: &'a dyn Lookup) -> Self {
        Self {
            analysis,
            tables,
            resolved: RefCell::default(),
            results: RefCell::default(),
            excerpts: RefCell::default(),
        }
    }

    /// Binds a place to a table directly, when its name is not enough to find it.
    pub fn set_table(&self, place: usize, table: TableRef) {
        self.resolved.borrow_mut().insert(place, (table, Class::Verified));
    }

    fn place(&self, index: usize) -> &'a Place {
        &self.analysis.findings.places[index]
    }

    pub fn table(&self, index: usize) -> (TableRef, Class) {
        let place = self.place(index);
        let find = || {
            if !matches!(place.kind, Kind::Table | Kind::File) {
                return (TableRef::Assumed(self.analysis.address(place).into()), Class::Verified);
            }
            let (namespace, name) = self.analysis.table_name(place);
            let LookupResult { table, class, .. } = self.tables.find(&namespace, &name);
            (
                table,
                place
                    .package
                    .map_or(class, |package| class.min(self.analysis.packages[package].class)),
            )
        };
        self.resolved.borrow_mut().entry(index).or_insert_with(find).clone()
    }
}
