//! The schema and metadata files that are kept beside a query, as BigQuery projects keep them.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{DEFAULT_SYSTEM, naming};
use crate::catalog::{
    Address, Column, Fact, Flow, Lookup, Name, Origin, Table, TableRef, Type, UnlistedReason, Write,
};
use crate::catalog::{Claim, ClaimKind, Script, Unit};
use crate::ledger::{Gap, GapCode, Kind, Position, Text};
use crate::limits;
use crate::readers::shared::statement::StatementUnit;
use crate::readers::{Discovery, Use};
use crate::repo::yaml::Yaml;
use crate::repo::{File, Repo};
use crate::sql::StatementKind;
use crate::text::path;

const SCHEMA_FILES: &[&str] = &["schema.yaml", "schema.yml", "schema.json"];
const METADATA_FILES: &[&str] = &["metadata.yaml", "metadata.yml", "metadata.json"];
/// Suffixes that turn a query's file stem into the name of its schema file.
const SCHEMA_SUFFIXES: &[&str] = &[".schema.json", "_schema.json", ".schema.yaml", ".json"];

pub fn exists_in(repo: &Repo, folder: &str) -> bool {
    SCHEMA_FILES
        .iter()
        .chain(METADATA_FILES)
        .any(|name| path::join(folder, name).is_some_and(|path| repo.listed_file(&path).is_some()))
}

/// The parsed schema and metadata files beside a query.
#[derive(Default)]
struct Sidecar {
    schema: Option<Yaml>,
    metadata: Option<Yaml>,
    gaps: Vec<Gap>,
}

impl Sidecar {
    fn read(repo: &Repo, folder: &str, stem: &str) -> Self {
        let mut gaps = Vec::new();
        let mut first = |names: Vec<String>| {
            let file =
                names.iter().find_map(|name| repo.listed_file(&path::join(folder, name)?))?;
            let yaml = file.read().and_then(|source| Yaml::parse(&source));
            yaml.map_err(|gap| {
                if !file.name().ends_with(".json") || file.name().contains("schema") {
                    gaps.push(*gap);
                }
            })
            .ok()
        };
        let own = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        let (schema, metadata) = match naming::is_generic_stem(stem) {
            true => (first(own(SCHEMA_FILES)), first(own(METADATA_FILES))),
            false => {
                (first(SCHEMA_SUFFIXES.iter().map(|end| format!("{stem}{end}")).collect()), None)
            }
        };
        let is_schema = |yaml: &Yaml| {
            fields(yaml)
                .iter()
                .any(|field| field.text("name").is_some() && field.get("type").is_some())
        };
        Self { schema: schema.filter(is_schema), metadata, gaps }
    }

    fn lists_all_columns(&self) -> bool {
        self.schema.as_ref().is_some_and(|schema| are_all_inline(fields(schema)))
    }

    fn files(&self) -> impl Iterator<Item = (Text, Use)> {
        self.schema.iter().chain(&self.metadata).map(|yaml| (yaml.at.file.clone(), Use::Read))
    }

    fn columns(&self) -> impl Iterator<Item = (Column, &Yaml)> {
        self.schema.iter().flat_map(fields).filter_map(|field| {
            let (name, data_type) = name_and_type(field, 0)?;
            let nullable =
                Some(field.text("mode").is_none_or(|mode| mode.eq_ignore_ascii_case("nullable")));
            Some((
                Column {
                    data_type: Some(data_type).filter(|known| known.name.is_some()),
                    nullable,
                    at: Some(field.at.clone()),
                    ..Column::new(name)
                },
                field,
            ))
        })
    }

    /// With `is_whole`, the schema lists all the columns that a star may bring.
    fn apply_to(&self, table: &mut Table, is_whole: bool) {
        for (column, field) in self.columns() {
            let id = match table.find_column(&column.name) {
                None if is_whole => table.add_column(column.clone()),
                None if table.unlisted.is_none() => continue,
                _ => table.find_or_add_column(&column.name),
            };
            let own = table.column_mut(id);
            own.data_type = column.data_type.or(own.data_type.take());
            own.nullable = own.nullable.or(column.nullable);
            own.at = own.at.take().or(column.at);
            let mut todo = vec![(id, field)];
            while let Some((id, field)) = todo.pop() {
                let own = table.column_mut(id);
                own.description = field
                    .text("description")
                    .map(|text| text.trim().into())
                    .or(own.description.take());
                let tags = field.get("policyTags").into_iter().flat_map(|tags| tags.list("names"));
                own.tags.extend(tags.filter_map(Yaml::as_text).cloned());
                if table.self_and_parents(id).count() > limits::MEMBER_DEPTH {
                    continue;
                }
                for inner in field.list("fields") {
                    if let Some(name) = inner.text("name") {
                        todo.push((table.find_or_add_member(id, &[Name::new(name)]), inner));
                    }
                }
            }
        }
        if let Some(metadata) = &self.metadata {
            apply_metadata(table, metadata);
        }
    }

    /// The table as its schema alone gives it.
    fn table(&self, address: Address) -> Table {
        let mut table = Table::new(address, Kind::Table, Origin::Defined);
        table.at = self.schema.iter().chain(&self.metadata).next().map(|yaml| yaml.at.clone());
        table.unlisted =
            (!self.lists_all_columns()).then(|| UnlistedReason::undefined(&table.address));
        self.apply_to(&mut table, true);
        table
    }
}

fn fields(schema: &Yaml) -> &[Yaml] {
    schema.get("schema").unwrap_or(schema).get("fields").unwrap_or(schema).items()
}

/// Whether every field is defined inline, and none is included by a custom YAML tag.
fn are_all_inline(fields: &[Yaml]) -> bool {
    !fields.is_empty() && fields.iter().all(|field| field.text("name").is_some())
}

fn name_and_type(field: &Yaml, depth: usize) -> Option<(Name, Type)> {
    let own = field.text("type").unwrap_or("string").to_ascii_lowercase();
    let is_repeated = field.text("mode").is_some_and(|mode| mode.eq_ignore_ascii_case("repeated"));
    let name = if is_repeated { format!("array<{own}>") } else { own };
    let inner = field.list("fields").iter().filter_map(|inner| name_and_type(inner, depth + 1));
    let members = (are_all_inline(field.list("fields")) && depth < limits::MEMBER_DEPTH)
        .then(|| inner.collect());
    // A record whose members are not all known must not pass for a plain value.
    let is_known = members.is_some() || !(name.contains("record") || name.contains("struct"));
    Some((Name::new(field.text("name")?), Type { name: is_known.then(|| name.into()), members }))
}

fn apply_metadata(table: &mut Table, metadata: &Yaml) {
    let text = |key| metadata.text(key).map(|text| Text::from(text.trim()));
    table.description = text("description").or(table.description.take());
    table.owners.extend(
        ["owners", "owner"]
            .iter()
            .flat_map(|key| metadata.list(key))
            .filter_map(Yaml::as_text)
            .cloned(),
    );
    table.tags.extend(metadata.list("tags").iter().filter_map(Yaml::as_text).cloned());
    let partitions = metadata.get("bigquery").and_then(|options| options.get("time_partitioning"));
    let days = partitions
        .and_then(|partitions| partitions.text("expiration_days"))
        .map(|days| format!("{} days", days.trim_end_matches(".0")).into());
    let deprecated = text("deprecated")
        .filter(|value| !value.eq_ignore_ascii_case("false"))
        .map(|value| text("deletion_date").unwrap_or(value));
    let stated = [
        ("retention", days.or_else(|| text("retention"))),
        ("deprecated", deprecated),
        ("label", text("friendly_name")),
    ];
    table
        .properties
        .extend(stated.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
    let labels = metadata.get("labels").into_iter().flat_map(Yaml::entries);
    table.properties.extend(labels.filter_map(|(key, value)| {
        Some((format!("labels.{key}").into(), value.as_text()?.clone()))
    }));
}

/// Makes units of the scripts, and pairs each query with its sidecar files. A folder that has such
/// files and no query is a table that something else fills.
pub fn attach(
    repo: &Repo,
    files: &[&File],
    scripts: Vec<Vec<StatementUnit>>,
    found: &mut Discovery,
) {
    let defines = |unit: &StatementUnit| {
        let folder = path::folder(&unit.file.source.path);
        let stem = path::stem(&unit.file.source.path);
        let own = if naming::is_generic_stem(stem) { path::name(folder) } else { stem };
        unit.defines.is_some()
            || matches!(&unit.statement.kind, StatementKind::Create(create) if create.query.is_some() && create.name.last().text().eq_ignore_ascii_case(own))
    };
    let read = |script: &Vec<StatementUnit>| {
        let index = script.iter().position(defines)?;
        let folder = path::folder(&script[index].file.source.path);
        let stem = path::stem(&script[index].file.source.path);
        Some((index, Sidecar::read(repo, folder, stem)))
    };
    let sidecars: Vec<_> = scripts.par_iter().map(read).collect();
    let mut defined = FxHashSet::default();
    for (script, mut sidecar) in scripts.into_iter().zip(sidecars) {
        let mut units = Script::new();
        for (index, unit) in script.into_iter().enumerate() {
            let claims = unit.claims();
            defined.extend(
                claims
                    .iter()
                    .filter(|claim| claim.kind == ClaimKind::Defines(Origin::Defined))
                    .map(|claim| claim.address.path.clone()),
            );
            let Some((_, mut sidecar)) = sidecar.take_if(|(at, _)| *at == index) else {
                units.push(Box::new(unit));
                continue;
            };
            found.gaps.append(&mut sidecar.gaps);
            found.files.extend(sidecar.files());
            // The query may read its own table, as an incremental one does.
            let own = claims.into_iter().filter(|_| {
                sidecar.schema.is_some()
                    && unit.defines.as_ref().is_some_and(|name| !name.qualifiers().is_empty())
            });
            found.listings.extend(own.map(|claim| sidecar.table(claim.address)));
            units.push(Box::new(SidecarQueryUnit { unit, sidecar }));
        }
        found.scripts.push(units);
    }
    let alone = files.par_iter().filter(|file| {
        SCHEMA_FILES.contains(&file.name()) && !found.files.contains_key(&file.path)
    });
    let declared = |file: &&File| {
        let name = naming::name_from_folder(file.folder(), true)
            .filter(|name| !name.qualifiers().is_empty() && !defined.contains(name))?;
        let sidecar = Some(Sidecar::read(repo, file.folder(), "query"))
            .filter(|sidecar| sidecar.schema.is_some() && sidecar.metadata.is_some())?;
        let table =
            sidecar.table(Address { system: DEFAULT_SYSTEM.into(), path: name.clone(), name });
        Some((sidecar.files().collect::<Vec<_>>(), SchemaOnlyUnit(table)))
    };
    for (files, unit) in alone.filter_map(declared).collect::<Vec<_>>() {
        found.files.extend(files);
        found.scripts.push(vec![Box::new(unit)]);
    }
}

struct SidecarQueryUnit {
    unit: StatementUnit,
    sidecar: Sidecar,
}

impl Unit for SidecarQueryUnit {
    fn predict_dependencies(&self, tables: &dyn Lookup) {
        self.unit.predict_dependencies(tables);
    }

    fn claims(&self) -> Vec<Claim> {
        self.unit.claims()
    }

    fn resolve(&self, tables: &dyn Lookup) -> Vec<Fact> {
        let mut facts = self.unit.resolve(tables);
        let [Fact::Define(table), Fact::Write(TableRef::New, write), ..] = &mut facts[..] else {
            return facts;
        };
        // A query's schema is that of the table which it fills, and a view's may be partial.
        let is_stored =
            self.unit.defines.is_some() && path::stem(&self.unit.file.source.path) != "view";
        let is_whole = is_stored
            && self.sidecar.lists_all_columns()
            && table.unlisted.is_some()
            && write.stars.len() == 1;
        if is_whole {
            expand_star(
                write,
                self.sidecar
                    .columns()
                    .map(|(column, _)| column.name)
                    .filter(|name| table.find_column(name).is_none()),
            );
            table.unlisted = None;
        }
        if is_stored && (self.sidecar.schema.is_some() || self.sidecar.metadata.is_some()) {
            table.kind = Kind::Table;
        }
        self.sidecar.apply_to(table, is_whole);
        let is_star = |gap: &Gap| {
            gap.code == GapCode::UnknownShape
                && gap.affects.is_empty()
                && gap.message.starts_with("`*`")
        };
        facts.retain(|fact| {
            !(is_whole
                && matches!(fact, Fact::Gap(Some(TableRef::New), doubt) if is_star(&doubt.gap)))
        });
        facts
    }

    fn position(&self) -> Position {
        self.unit.position()
    }
}

/// Replaces a query's only unexpanded star with flows for these columns.
fn expand_star(write: &mut Write, names: impl Iterator<Item = Name>) {
    let Some(opening) = write.stars.pop() else { return };
    for name in
        names.filter(|name| !opening.except.iter().any(|except| except.eq_ignore_case(name)))
    {
        for flow in
            opening.flows.iter().filter(|flow| !flow.hop.whole || flow.hop.carries_member(&name))
        {
            let mut flow = Flow { to: Some(name.clone()), ..flow.clone() };
            match &flow.from {
                None => flow.from = Some(name.clone()),
                Some(_) if flow.hop.whole => flow.nested.from.push(name.clone()),
                Some(_) => {}
            }
            flow.hop.except.clear();
            write.flows.push(flow);
        }
    }
}

struct SchemaOnlyUnit(Table);

impl Unit for SchemaOnlyUnit {
    fn claims(&self) -> Vec<Claim> {
        vec![Claim { address: self.0.address.clone(), kind: ClaimKind::Defines(Origin::Defined) }]
    }

    fn resolve(&self, _: &dyn Lookup) -> Vec<Fact> {
        let message = format!("no SQL in its folder fills {}", self.0.address.name);
        let gap =
            Gap::new(GapCode::Boundary, self.position(), message, "check by hand what writes it");
        let gap = gap.with_cause("a table has a schema file, and no query");
        vec![Fact::Define(Box::new(self.0.clone())), Fact::Gap(Some(TableRef::New), gap.into())]
    }

    fn position(&self) -> Position {
        self.0.at.clone().unwrap_or_else(|| Position::start_of(&Arc::from("")))
    }
}
