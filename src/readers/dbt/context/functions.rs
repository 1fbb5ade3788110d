//! dbt's global functions.

use super::values::{from_value, render_text, render_yaml, to_value};
use super::{Context, Engine, Relation, RenderGap, semantic_layer};
use crate::jinja::{
    Arguments, Certainty, EvalResult, FailureKind, Interrupt, MarkedStr, UnknownKind, Value,
};
use crate::ledger::GapCode;
use crate::readers::dbt::missing::{self, Verdict};
use crate::readers::dbt::node::{Place, is_known, static_references};
use crate::repo::yaml::Yaml;
use crate::text::Source;
use crate::text::secrets;

pub fn call(engine: &mut Engine, name: &str, arguments: Arguments) -> EvalResult {
    let first = arguments.positional.first().cloned().unwrap_or_default();
    engine.host.reads_setting |= matches!(name, "var" | "var.has_var" | "env_var");
    Ok(match name {
        "ref" | "source" | "metric" | "function" => resolve_reference(engine, name, &arguments)?,
        "var" => var(engine, &arguments)?,
        "var.has_var" => {
            find_var(&engine.host, first.as_str().unwrap_or_default()).is_some().into()
        }
        "env_var" => {
            match (arguments.text(0, "var").unwrap_or_default(), arguments.get(1, "default")) {
                (name, Some(default)) if !engine.host.dialect().is_sensitive(name) => {
                    default.clone()
                }
                (name, _) => engine.unknown(UnknownKind::Setting, format!("env.{name}")),
            }
        }
        "config" | "config.set" => apply_config_call(engine, name, &arguments)?,
        "config.get" | "config.require" | "config.meta_get" | "config.meta_require" => {
            let (key, config) = (
                arguments.text(0, "name").unwrap_or_default(),
                engine.host.config_of(engine.host.node),
            );
            let written = config
                .and_then(|config| {
                    config
                        .get(key)
                        .filter(|_| !name.contains("meta"))
                        .or(config.get("meta")?.get(key))
                })
                .cloned();
            written
                .map_or(Ok(arguments.get(1, "default").cloned().unwrap_or_default()), |written| {
                    to_value(engine, &written)
                })?
        }
        "config.persist_relation_docs" | "config.persist_column_docs" => false.into(),
        "should_full_refresh" => full_refresh(engine),
        "fieldtrace.invalid" => return engine.fail(first.dict_key()),
        "is_incremental" => engine.host.runs_incrementally().into(),
        "return" => return Err(Interrupt::Return(first)),
        "log" | "print" | "exceptions.warn" | "exceptions.warn_or_error" => "".into(),
        _ if name.starts_with("exceptions.") => {
            return engine
                .fail_with(FailureKind::Raised, format!("the template stops with `{name}`"));
        }
        "run_query" | "statement" => {
            let sql = match arguments.named("caller") {
                Some(body) => engine.call(body, Arguments::default())?,
                None => arguments.get(0, "sql").cloned().unwrap_or_default(),
            };
            let sql = MarkedStr::clone(&*engine.stringify(&sql)?);
            engine.host.executed_sql.push(sql);
            if name == "statement" {
                "".into()
            } else {
                engine.unknown(UnknownKind::QueryResult, name)
            }
        }
        "load_result" => engine.unknown(UnknownKind::QueryResult, "statement"),
        "fieldtrace.data" => engine.unknown(UnknownKind::QueryResult, first.dict_key()),
        "fieldtrace.name" => {
            let name = engine.stringify(&first)?;
            engine.host.quote_if_needed(&name).into()
        }
        "fieldtrace.relations_like" => super::adapter::relations_like(engine, &arguments)?,
        "fieldtrace.holder" | "fieldtrace.measure" | "Dimension" | "TimeDimension" | "Entity"
        | "Metric" => semantic_layer::member(engine, name, first.as_str().unwrap_or_default())?,
        "fieldtrace.metric_time" => {
            semantic_layer::metric_time(engine, first.as_str().unwrap_or_default())?
        }
        "doc" => {
            let (packages, block) = (
                &engine.host.project().packages,
                arguments.positional.last().map(Value::dict_key).unwrap_or_default(),
            );
            let own = &packages[engine.host.manifest.nodes[engine.host.node].package];
            [own]
                .into_iter()
                .chain(packages)
                .find_map(|package| package.docs.get(block.as_str()))
                .map_or("", |text| text)
                .into()
        }
        "tojson" | "toyaml" => engine.json(&first)?,
        "fromjson" | "fromyaml" | "render" | "local_md5" if let Some(id) = first.unknown_id() => {
            Value::Unknown(id, true)
        }
        "fromjson" | "fromyaml" => {
            let source = Source::new("".into(), first.as_str().unwrap_or_default().into());
            engine.charge_steps(source.text.len() / 4)?;
            Yaml::parse(&source)
                .map_or(Ok(arguments.get(1, "default").cloned().unwrap_or_default()), |yaml| {
                    to_value(engine, &yaml)
                })?
        }
        "render" => render_text(
            engine,
            first.as_str().unwrap_or_default(),
            &engine.host.manifest.nodes[engine.host.node].at,
        )?,
        "local_md5" => engine.unknown(UnknownKind::Setting, name),
        _ => engine.unknown(UnknownKind::MissingMacro, name),
    })
}

impl Context<'_> {
    pub fn runs_incrementally(&mut self) -> bool {
        let node = &self.manifest.nodes[self.node];
        self.checked_incremental = self
            .config_of(self.node)
            .is_some_and(|config| config.materialized(node).contains("incremental"));
        self.is_incremental
    }
}

/// `flags.FULL_REFRESH`: unknown in a full build, and false in an incremental run.
pub fn full_refresh(engine: &mut Engine) -> Value {
    if engine.host.tables.is_none() || engine.host.is_incremental {
        return false.into();
    }
    match engine.unknown(UnknownKind::Setting, "flags.FULL_REFRESH") {
        Value::Unknown(id, _) => Value::Unknown(id, false),
        known => known,
    }
}

fn resolve_reference(engine: &mut Engine, function: &str, arguments: &Arguments) -> EvalResult {
    let mut names = Vec::new();
    let named = ["package", "model_name", "source_name", "table_name"]
        .into_iter()
        .filter_map(|key| arguments.named(key));
    for value in arguments.positional.iter().chain(named) {
        names.push(engine.stringify(value)?.as_str().trim().to_owned());
    }
    let version =
        arguments.named("v").or(arguments.named("version")).filter(|version| !version.is_absent());
    let version = version.map(|version| engine.stringify(version)).transpose()?;
    let host = &engine.host;
    let mark = engine.mark();
    let node = &host.manifest.nodes[host.node];
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    if let Some(id) = host.manifest.resolve(
        (node.project, node.package),
        function,
        &names,
        version.as_ref().map(|version| version.as_str()),
    ) {
        return Ok(engine.host.reference_to(id, mark));
    }
    // Judging looks at every node.
    let cost = host.manifest.nodes.len() / 4;
    let is_dynamic = !names.iter().all(|name| is_known(name));
    let gap = match is_dynamic {
        true => RenderGap {
            code: GapCode::Dynamic,
            mark,
            message: format!("what this `{function}` names is only known at run time"),
            next: "give the value with --var, or write the name out".into(),
            fault: None,
        },
        false => {
            // A name that is computed after a guess may follow from that guess.
            let is_written =
                || static_references(node.templates()).iter().any(|call| call.arguments == names);
            let is_reached = mark.certainty == Certainty::Certain
                && (engine.unknown_conditions.is_empty() || is_written());
            let Verdict { fault, message, next } =
                missing::judge(host.manifest, host.node, (function, &names), is_reached);
            RenderGap { code: GapCode::Unresolved, mark, message, next, fault }
        }
    };
    engine.host.gaps.push(gap);
    engine.charge_steps(cost)?;
    let (identifier, schema) = (
        names.last().map_or("unknown".into(), |name| name.replace(['"', '`'], "")),
        names.len().checked_sub(2).map(|at| names[at].to_owned()),
    );
    Ok(engine.host.add_relation(Relation::new(Place {
        database: None,
        schema: schema.or(Some("${package}".into())),
        identifier,
    })))
}

/// Looks in `--var`, then the root project, then the node's package. In a project file, a var
/// scoped to the package wins.
fn find_var<'w>(host: &Context<'w>, name: &str) -> Option<&'w Yaml> {
    let (packages, own) = (&host.project().packages, host.manifest.nodes[host.node].package);
    let entry = |map: &'w Yaml| {
        map.entries().iter().rev().find(|(key, _)| **key == *name).map(|(_, value)| value)
    };
    let of = |package: usize| {
        let vars = packages[package].settings.get("vars")?;
        vars.get(&packages[own].name).and_then(entry).or_else(|| entry(vars))
    };
    host.manifest
        .vars
        .iter()
        .rev()
        .find(|(key, _)| key == name)
        .map(|(_, value)| value)
        .or_else(|| of(0))
        .or_else(|| of(own))
}

fn var(engine: &mut Engine, arguments: &Arguments) -> EvalResult {
    let name = arguments.get(0, "var_name").map(Value::dict_key).unwrap_or_default();
    if let Some(known) = engine.host.cache.get(&name) {
        return Ok(known.clone());
    }
    let value = match (find_var(&engine.host, &name), arguments.get(1, "default")) {
        (Some(written), _) => {
            engine.host.vars.push((name.clone(), written));
            render_yaml(engine, written)?
        }
        (None, Some(default)) => return Ok(mask_secrets(engine, &name, default.clone())),
        (None, None) => return Ok(engine.unknown(UnknownKind::Setting, format!("var.{name}"))),
    };
    let value = mask_secrets(engine, &name, value);
    engine.host.cache.insert(name, value.clone());
    Ok(value)
}

/// A credential becomes an unknown value, so that no expression quotes it.
fn mask_secrets(engine: &mut Engine, name: &str, value: Value) -> Value {
    let mut mask = |name: &str, value: &Value| {
        let is_scalar =
            value.as_str().is_some_and(|text| !text.is_empty()) || matches!(value, Value::Int(_));
        (is_scalar && secrets::is_credential(name))
            .then(|| engine.unknown(UnknownKind::Setting, format!("secret.{name}")))
    };
    let (mut todo, mut budget) = (vec![value.clone()], 10_000);
    while let Some(inner) = todo.pop().filter(|_| budget > 0) {
        budget -= 1;
        if let Value::Dict(entries) = &inner {
            for (key, (_, entry)) in entries.borrow_mut().iter_mut() {
                match mask(key, entry) {
                    Some(masked) => *entry = masked,
                    None => todo.push(entry.clone()),
                }
            }
        } else {
            todo.extend(inner.elements().into_iter().flatten().take(budget));
        }
    }
    mask(name, &value).unwrap_or(value)
}

fn apply_config_call(engine: &mut Engine, function: &str, arguments: &Arguments) -> EvalResult {
    if engine.host.config.is_some() {
        let at = engine
            .locate(engine.mark())
            .0
            .unwrap_or_else(|| engine.host.manifest.nodes[engine.host.node].at.clone());
        let given = match (function, &arguments.positional[..]) {
            ("config.set", [key, value]) => vec![(key.clone(), value.clone())],
            (_, positional) => positional.iter().flat_map(Value::entries).collect(),
        };
        for (key, value) in given
            .into_iter()
            .map(|(key, value)| (key.dict_key(), value))
            .chain(arguments.named.iter().cloned())
        {
            let value = from_value(engine, &value, &at);
            if let Some(config) = &mut engine.host.config {
                config.set(&key, value.clone());
            }
            // Merging copies the lists and mappings, so their size counts against the step limit.
            let size = engine.host.config.as_ref().map_or(0, |config| {
                config.0.len()
                    + config
                        .get(&key)
                        .map_or(0, |merged| merged.items().len() + merged.entries().len())
            });
            engine.charge_steps(size)?;
        }
    }
    Ok("".into())
}
