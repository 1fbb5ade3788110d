//! What dbt gives a template: its globals, and the objects behind them.

mod adapter;
mod functions;
mod graph;
mod macros;
mod modules;
mod relation;
mod semantic_layer;
mod values;

use rustc_hash::FxHashMap;

pub use relation::Relation;
pub use values::{render_yaml, rendered_setting};

use super::config::Config;
use super::manifest::{Manifest, Project};
use super::node::NodeId;
use crate::catalog::{Lookup, Table, TableRef};
use crate::jinja::{
    Arguments, EvalResult, Evaluator, Host, Mark, MarkedStr, Object, UnknownKind, Value,
};
use crate::ledger::GapCode;
use crate::repo::yaml::Yaml;
use crate::sql::Dialect;

pub type Engine<'w> = Evaluator<Context<'w>>;

/// Globals that are host objects, which [`Host::call`] and [`Host::attribute`] know by name.
const OBJECT_GLOBALS: &[&str] = &[
    "adapter",
    "api",
    "builtins",
    "config",
    "context",
    "doc",
    "env_var",
    "exceptions",
    "fieldtrace",
    "flags",
    "fromjson",
    "fromyaml",
    "function",
    "graph",
    "is_incremental",
    "load_result",
    "local_md5",
    "log",
    "metric",
    "modules",
    "print",
    "ref",
    "render",
    "return",
    "run_query",
    "should_full_refresh",
    "source",
    "statement",
    "target",
    "tojson",
    "toyaml",
    "var",
    "Dimension",
    "TimeDimension",
    "Entity",
    "Metric",
];
/// Values that differ from run to run.
const RUN_TIME_GLOBALS: &[&str] = &[
    "run_started_at",
    "invocation_id",
    "thread_id",
    "invocation_args_dict",
    "dbt_metadata_envs",
    "selected_resources",
    "results",
    "schemas",
];

pub struct Context<'w> {
    pub manifest: &'w Manifest,
    pub node: NodeId,
    /// `None` while node settings are being resolved, when dbt's `execute` is false too.
    pub tables: Option<&'w dyn Lookup>,
    /// The node's configuration, while `config()` may still change it.
    pub config: Option<Config>,
    /// Whether this is an incremental run, and whether the template has checked that.
    pub is_incremental: bool,
    pub checked_incremental: bool,
    /// The table that `this` refers to. It has columns once the full build is bound.
    pub this_table: Option<&'w Table>,
    pub relations: Vec<Relation>,
    columns: Vec<adapter::ColumnInfo>,
    /// SQL that was handed to `run_query` or `statement`.
    pub executed_sql: Vec<MarkedStr>,
    pub gaps: Vec<RenderGap>,
    /// Whether the template has read a var, the target or the environment.
    pub reads_setting: bool,
    /// An index into its project's targets, and whether the template has read what differs between them.
    pub target: usize,
    pub reads_target: bool,
    /// The vars that it has read, with their values in the project.
    pub vars: Vec<(String, &'w Yaml)>,
    /// A var keeps its value, so that a list which one macro changes stays changed.
    cache: FxHashMap<String, Value>,
}

/// A gap found while rendering.
pub struct RenderGap {
    pub code: GapCode,
    pub mark: Mark,
    pub message: String,
    pub next: String,
    pub fault: Option<crate::ledger::Fault>,
}

impl<'w> Context<'w> {
    pub fn new(manifest: &'w Manifest, node: NodeId, tables: Option<&'w dyn Lookup>) -> Self {
        Self {
            manifest,
            node,
            tables,
            config: None,
            is_incremental: false,
            checked_incremental: false,
            this_table: None,
            relations: Vec::new(),
            columns: Vec::new(),
            executed_sql: Vec::new(),
            gaps: Vec::new(),
            reads_setting: false,
            target: manifest.settings(node).map_or(0, |settings| settings.target),
            reads_target: false,
            vars: Vec::new(),
            cache: FxHashMap::default(),
        }
    }

    pub fn project(&self) -> &'w Project {
        &self.manifest.projects[self.manifest.nodes[self.node].project]
    }

    pub fn dialect(&self) -> &'static Dialect {
        self.project().dialect.dialect
    }

    fn config_of(&self, node: NodeId) -> Option<&Config> {
        self.manifest
            .settings(node)
            .map(|settings| &settings.config)
            .or(self.config.as_ref().filter(|_| node == self.node))
    }

    /// A node's table in the catalog. The lookup makes this unit wait for that node.
    fn table(&self, node: NodeId) -> Option<&'w Table> {
        if self.manifest.canonical(node) == self.node && self.this_table.is_some() {
            return self.this_table;
        }
        let ((namespace, key), tables) = (self.manifest.catalog_key(node), self.tables?);
        let found = tables.find(namespace, &key).table;
        tables.definition(&found).filter(|_| matches!(found, TableRef::Known(_)))
    }

    /// The name of dbt's adapter, which macros dispatch on.
    fn adapter(&self) -> &'w str {
        let (project, dialect) = (self.project(), self.dialect().name);
        let own = project.targets[0].adapter.as_deref().filter(|_| {
            project.targets[0]
                .dialect()
                .and_then(|name| Dialect::named(name).ok())
                .is_some_and(|d| d.name == dialect)
        });
        own.unwrap_or(if dialect == "tsql" { "sqlserver" } else { dialect })
    }

    pub fn target(engine: &mut Engine, key: &str) -> EvalResult {
        engine.host.reads_setting = true;
        engine.host.reads_target |= key != "type";
        let target = &engine.host.project().targets[engine.host.target];
        let (key, written) = match key {
            "type" => return Ok(engine.host.adapter().into()),
            "name" | "target_name" => ("name", &target.name),
            "schema" | "dataset" => ("schema", &target.schema),
            "database" | "dbname" | "project" | "catalog" => ("database", &target.database),
            other => (other, &None),
        };
        match written {
            Some(written) => render_yaml(engine, written),
            None => Ok(engine.unknown(UnknownKind::Setting, format!("target.{key}"))),
        }
    }
}

impl Host for Context<'_> {
    fn global(engine: &mut Evaluator<Self>, name: &str) -> EvalResult<Option<Value>> {
        let host = &engine.host;
        if let Some(own) = host.project_macro(name) {
            return Ok(Some(own.into()));
        }
        Ok(Some(match name {
            _ if OBJECT_GLOBALS.contains(&name) => Value::object(name, 0),
            _ if RUN_TIME_GLOBALS.contains(&name) => engine.unknown(UnknownKind::Setting, name),
            "execute" => host.tables.is_some().into(),
            "this" => engine.host.relation_to(engine.host.node, None),
            "model" => Value::object("node", host.node),
            "project_name" => (*host.project().packages[0].name).into(),
            "dbt_version" => "1.11.0".into(),
            "schema" | "database" => Self::target(engine, name)?,
            _ if host.has_package(name) => Value::object(&format!("package {name}"), 0),
            _ => return Ok(host.find_macro(name).map(Value::from)),
        }))
    }

    fn attribute(engine: &mut Evaluator<Self>, object: &Object, name: &str) -> EvalResult {
        let inner = || Value::object(&format!("{}.{name}", object.path), object.id);
        Ok(match &*object.path {
            "relation" => engine.host.relation_attribute(object.id, name).unwrap_or_else(inner),
            "column" => adapter::column_attribute(engine, object.id, name)?.unwrap_or_else(inner),
            "node" => graph::node_attribute(engine, object.id, name)?.unwrap_or_else(|| {
                if matches!(name, "get" | "copy") { inner() } else { Value::undefined() }
            }),
            "graph" => graph::graph(engine, name)?.unwrap_or_else(inner),
            "target" if name != "get" => Self::target(engine, name)?,
            "context" if name != "get" => {
                Self::global(engine, name)?.unwrap_or_else(Value::undefined)
            }
            "builtins" | "package dbt" if OBJECT_GLOBALS.contains(&name) => Value::object(name, 0),
            "flags" => match name {
                "WHICH" => "run".into(),
                "FULL_REFRESH" => functions::full_refresh(engine),
                _ => false.into(),
            },
            "modules.re" if let Some(flag) = modules::regex_flag(name) => flag,
            "modules" if !matches!(name, "re" | "itertools") => {
                engine.unknown(UnknownKind::Setting, name)
            }
            path if let Some(package) = path.strip_prefix("package ") => engine
                .host
                .package_macro(package, name)
                .map_or_else(|| Value::Undefined(format!("{package}.{name}").into()), Value::from),
            _ => inner(),
        })
    }

    fn call(engine: &mut Evaluator<Self>, object: &Object, arguments: Arguments) -> EvalResult {
        let (owner, name) = object.path.split_once('.').unwrap_or(("", &object.path));
        match owner {
            "relation" => relation::method(engine, object.id, name, &arguments),
            "column" => adapter::column_method(engine, object.id, name),
            "adapter" | "api" => adapter::call(engine, name, &arguments),
            "node" if name == "copy" => Ok(Value::object("node", object.id)),
            "modules" => modules::call(engine, name, &arguments),
            "target" | "context" | "node" | "graph" if name == "get" => {
                let found = Self::attribute(
                    engine,
                    &Object { path: owner.into(), id: object.id },
                    arguments.text(0, "").unwrap_or_default(),
                )?;
                Ok(if found.is_absent() {
                    arguments.get(1, "default").cloned().unwrap_or_default()
                } else {
                    found
                })
            }
            _ => functions::call(engine, &object.path, arguments),
        }
    }

    fn stringify(engine: &mut Evaluator<Self>, object: &Object) -> EvalResult<MarkedStr> {
        Ok(match &*object.path {
            "relation" => engine.host.relation_sql(object.id).into(),
            "column" => engine.host.columns[object.id].name.clone(),
            "node" => (*engine.host.manifest.nodes[object.id].uid).into(),
            _ => MarkedStr::default(),
        })
    }
}
