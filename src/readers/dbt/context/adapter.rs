//! `adapter` and `api`: the questions that dbt asks a warehouse, answered from the catalog.

use regex::RegexBuilder;

use super::{Engine, Relation, RenderGap};
use crate::catalog::{Name, Table, TableName};
use crate::jinja::{Arguments, EvalResult, MarkedStr, UnknownKind, Value};
use crate::ledger::{GapCode, Text};
use crate::readers::dbt::node::{Place, Resource, is_known};

pub struct ColumnInfo {
    pub name: MarkedStr,
    data_type: Option<Text>,
    /// Whether this is the placeholder for all of a table's unlisted columns.
    is_unlisted: bool,
    is_case_sensitive: bool,
}

pub fn call(engine: &mut Engine, name: &str, arguments: &Arguments) -> EvalResult {
    let first = arguments.all().next().cloned().unwrap_or_default();
    Ok(match name {
        "dispatch" => {
            let (wanted, namespace) = (
                arguments.text(0, "macro_name").unwrap_or_default(),
                arguments.text(1, "macro_namespace"),
            );
            engine
                .host
                .dispatch(wanted, namespace)
                .map_or_else(|| Value::Undefined(wanted.into()), Value::from)
        }
        "quote" | "quote_as_configured" => {
            let name = engine.stringify(&first)?;
            engine.host.quoted(&name).into()
        }
        "type" => engine.host.adapter().into(),
        "get_columns_in_relation" => get_columns_in_relation(engine, &first)?,
        "get_relation" => {
            let place = place_from_arguments(engine, arguments)?;
            get_relation(engine, place)
        }
        "Relation.create" => {
            let place = place_from_arguments(engine, arguments)?;
            let node = engine
                .host
                .manifest
                .nodes_at(&place)
                .min_by_key(|&id| !engine.host.manifest.nodes[id].resource.is_built());
            engine.host.add_relation(Relation { node, ..Relation::new(place) })
        }
        "Column.translate_type"
            if first.as_str().is_some_and(|name| name.eq_ignore_ascii_case("string")) =>
        {
            engine
                .host
                .dialect()
                .result_type("text")
                .and_then(|text| text.name)
                .map_or(first, |name| (*name).into())
        }
        "Column.translate_type" | "Column.numeric_type" => first,
        "Column.string_type" => "varchar".into(),
        "Column" | "Column.create" | "Column.from_description" => {
            let (name, data_type) = (
                MarkedStr::clone(&*engine.stringify(&first)?),
                arguments.text(1, "dtype").map(Text::from),
            );
            add_column(
                engine,
                ColumnInfo { name, data_type, is_unlisted: false, is_case_sensitive: false },
            )
        }
        "check_schema_exists" => true.into(),
        "commit" | "drop_relation" | "create_schema" | "drop_schema" | "rename_relation" => {
            "".into()
        }
        _ => engine.unknown(UnknownKind::QueryResult, format!("adapter.{name}")),
    })
}

fn place_from_arguments(engine: &mut Engine, arguments: &Arguments) -> EvalResult<Place> {
    let mut part = |index, key| -> EvalResult<_> {
        let given = arguments.get(index, key).filter(|value| !value.is_absent());
        Ok(given
            .map(|value| engine.stringify(value))
            .transpose()?
            .map(|text| text.as_str().trim().to_owned()))
    };
    Ok(Place {
        database: part(0, "database")?,
        schema: part(1, "schema")?,
        identifier: part(2, "identifier")?.unwrap_or_default(),
    })
}

/// A table exists if the project declares or builds it.
fn get_relation(engine: &mut Engine, place: Place) -> Value {
    let (mark, host) = (engine.mark(), &mut engine.host);
    let manifest = host.manifest;
    if manifest.settings(host.node).is_some_and(|own| own.place == place) {
        // A full build starts without its own table.
        return if host.runs_incrementally() || host.this_table.is_none() {
            host.relation_to(host.node, None)
        } else {
            Value::None
        };
    }
    let asked = |id: &usize| host.relations.iter().any(|relation| relation.node == Some(*id));
    let project = manifest.nodes[host.node].project;
    match manifest.nodes_at(&place).min_by_key(|id| {
        (
            !asked(id),
            manifest.nodes[*id].project != project,
            manifest.nodes[*id].resource != Resource::Source,
        )
    }) {
        Some(id) if manifest.settings(id).is_some_and(|settings| settings.is_missing) => {
            Value::None
        }
        Some(id) => host.relation_to(id, Some(mark)),
        None if host.tables.is_none() => Value::None,
        None => {
            let message = format!(
                "only the warehouse knows whether {} exists; it is taken to",
                place.identifier
            );
            host.gaps.push(RenderGap {
                code: GapCode::Dynamic,
                mark,
                message,
                next: "declare the table as a source".into(),
                fault: None,
            });
            host.add_relation(Relation::new(place))
        }
    }
}

fn add_column(engine: &mut Engine, column: ColumnInfo) -> Value {
    engine.host.columns.push(column);
    Value::object("column", engine.host.columns.len() - 1)
}

/// The listed columns, and for an incomplete table one more that stands for the rest.
fn get_columns_in_relation(engine: &mut Engine, relation: &Value) -> EvalResult {
    let Some(tables) = engine.host.tables else { return Ok(Value::from_iter::<[Value; 0]>([])) };
    let written = engine.stringify(relation)?;
    let host = &engine.host;
    let node = match relation {
        Value::Object(object) if &*object.path == "relation" => host.relations[object.id].node,
        _ => (0..host.relations.len())
            .find(|&id| host.relation_text(id) == written.as_str().trim())
            .and_then(|id| host.relations[id].node),
    };
    let listing = || {
        let name = TableName::new(
            written
                .as_str()
                .split('.')
                .map(|part| Name::new(part.trim_matches(['"', '`', ' '])))
                .collect(),
        )?;
        tables.catalog().find_listing(&name, None)
    };
    let table: Option<&Table> = node.map_or_else(listing, |node| host.table(node));
    let dialect = host.dialect();
    let mut columns = Vec::new();
    for column in table.into_iter().flat_map(Table::listed_columns) {
        engine.charge_bytes(256)?;
        let data_type = column.data_type.as_ref().and_then(|data_type| data_type.name.clone());
        let (name, is_exact) = (dialect.stored_name(&column.name).into(), column.name.is_exact());
        columns.push(add_column(
            engine,
            ColumnInfo { name, data_type, is_unlisted: false, is_case_sensitive: is_exact },
        ));
    }
    if table.is_none_or(|table| table.unlisted.is_some()) {
        // Each call gets its own placeholder, because each may exclude different names.
        let rest =
            engine.unknown(UnknownKind::UnlistedColumn, engine.host.columns.len().to_string());
        let name = MarkedStr::clone(&*engine.stringify(&rest)?);
        columns.push(add_column(
            engine,
            ColumnInfo { name, data_type: None, is_unlisted: true, is_case_sensitive: false },
        ));
    }
    Ok(columns.into_iter().collect())
}

pub fn column_attribute(engine: &mut Engine, id: usize, name: &str) -> EvalResult<Option<Value>> {
    let (host, column) = (&engine.host, &engine.host.columns[id]);
    Ok(Some(match (name, &column.data_type) {
        ("name" | "column", _) => column.name.clone().into(),
        ("quoted", _) if column.is_case_sensitive => host.quoted(&column.name).into(),
        ("quoted", _) => host.quote_if_needed(&column.name).into(),
        ("is_unlisted", _) => column.is_unlisted.into(),
        ("dtype" | "data_type", Some(known)) => {
            host.dialect().stored_name(&Name::new(known.clone())).into()
        }
        ("dtype" | "data_type", None) => engine.unknown(UnknownKind::Setting, "column.type"),
        _ if name.starts_with("is_") || name == "string_size" => return Ok(None),
        _ => Value::None,
    }))
}

pub fn column_method(engine: &mut Engine, id: usize, name: &str) -> EvalResult {
    let parts: &[&str] = match name {
        "is_string" => &["char", "text", "string"],
        "is_integer" => &["int"],
        "is_float" => &["float", "double", "real"],
        "is_numeric" => &["numeric", "decimal", "number"],
        "is_number" => &["int", "float", "double", "real", "numeric", "decimal", "number"],
        _ => &[],
    };
    Ok(match engine.host.columns[id].data_type.clone().filter(|_| !parts.is_empty()) {
        Some(known) => {
            parts.iter().any(|part| known.contains(part) && !known.contains("interval")).into()
        }
        None => engine.unknown(UnknownKind::Setting, "column.type"),
    })
}

/// The project's tables whose names fit SQL patterns. The warehouse may hold more.
pub fn relations_like(engine: &mut Engine, arguments: &Arguments) -> EvalResult {
    let mut patterns = Vec::new();
    for index in 0..3 {
        let text = engine.stringify(&arguments.get(index, "").cloned().unwrap_or("".into()))?;
        let pattern =
            format!("^{}$", regex::escape(text.as_str()).replace('%', ".*").replace('_', "."));
        patterns.push(RegexBuilder::new(&pattern).case_insensitive(true).build().ok());
    }
    let fits = |index: usize, name: &str| {
        patterns[index].as_ref().is_some_and(|pattern| pattern.is_match(name))
    };
    let (manifest, own, mark) = (engine.host.manifest, engine.host.node, engine.mark());
    engine.charge_steps(manifest.nodes.len())?;
    let matching = (0..manifest.nodes.len())
        .filter(|&id| id != own && manifest.is_dataset(id))
        .filter(|&id| {
            manifest.settings(id).is_some_and(|settings| {
                let Place { schema, identifier, .. } = &settings.place;
                settings.built_by.is_none()
                    && schema.as_deref().is_some_and(|schema| fits(0, schema))
                    && is_known(identifier)
                    && fits(1, identifier)
                    && !fits(2, identifier)
            })
        });
    let relations: Vec<_> = matching.map(|id| engine.host.relation_to(id, Some(mark))).collect();
    if relations.is_empty() {
        return Ok(engine.unknown(UnknownKind::QueryResult, "get_relations_by_pattern"));
    }
    let message = "the warehouse is asked for tables by a pattern; only those that the project declares are known".into();
    engine.host.gaps.push(RenderGap {
        code: GapCode::Dynamic,
        mark,
        message,
        next: "declare every matching table as a source".into(),
        fault: None,
    });
    Ok(relations.into_iter().collect())
}
