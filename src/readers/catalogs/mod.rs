//! `--catalog`: the columns that a warehouse really has, from dbt's `catalog.json` or from a CSV of
//! `information_schema.columns`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::{Discovery, Input, Reader};
use crate::Error;
use crate::catalog::{Address, Column, Name, Origin, Table, TableName, Type};
use crate::ledger::Kind;
use crate::text::decode;

pub struct Catalogs;

impl Reader for Catalogs {
    fn discover(&mut self, input: &Input, _: &Discovery) -> Result<Discovery, Error> {
        let mut found = Discovery::default();
        for path in input.options.catalogs {
            found.listings.extend(read(path)?);
        }
        Ok(found)
    }
}

#[derive(Deserialize)]
struct DbtCatalog {
    nodes: BTreeMap<String, DbtTable>,
    #[serde(default)]
    sources: BTreeMap<String, DbtTable>,
}

#[derive(Deserialize)]
struct DbtTable {
    metadata: DbtName,
    columns: BTreeMap<String, ListedColumn>,
}

#[derive(Deserialize)]
struct DbtName {
    database: Option<String>,
    schema: Option<String>,
    name: String,
}

#[derive(Deserialize)]
struct ListedColumn {
    name: String,
    #[serde(rename = "type")]
    data_type: Option<String>,
    #[serde(default)]
    index: u64,
    #[serde(skip)]
    nullable: Option<bool>,
}

fn read(path: &Path) -> Result<Vec<Table>, Error> {
    let bytes = std::fs::read(path).map_err(|source| Error::Path { path: path.into(), source })?;
    let text = decode(&bytes).unwrap_or_default();
    let tables =
        if text.trim_start().starts_with('{') { from_json(&text) } else { from_csv(&text) };
    tables.map_err(|(line, message)| Error::Config {
        file: path.display().to_string(),
        line: line as u32,
        message,
    })
}

type ParseError = (usize, String);

fn from_json(text: &str) -> Result<Vec<Table>, ParseError> {
    let catalog: DbtCatalog = serde_json::from_str(text).map_err(|error| {
        (
            error.line(),
            "this is not a whole catalog.json; `dbt docs generate` writes one".to_owned(),
        )
    })?;
    let listed = |(uid, DbtTable { metadata, columns }): (String, DbtTable)| {
        let path = [metadata.database, metadata.schema, Some(metadata.name)];
        let mut table = build_table(path.iter().flatten(), columns.into_values().collect())?;
        table.aliases.push(uid.into());
        Some(table)
    };
    Ok(catalog.nodes.into_iter().chain(catalog.sources).filter_map(listed).collect())
}

fn from_csv(text: &str) -> Result<Vec<Table>, ParseError> {
    // Tools and spreadsheets put titles above the header, and choose their own separators.
    let skipped =
        text.lines().position(|line| line.to_lowercase().replace(' ', "_").contains("column_name"));
    let missing = |name: &str| {
        (
            skipped.unwrap_or(0) + 1,
            format!(
                "a catalog in CSV needs a header with table_name and column_name, and has no {name}"
            ),
        )
    };
    let skipped = skipped.ok_or_else(|| missing("column_name"))?;
    let text = &text[text.split_inclusive('\n').take(skipped).map(str::len).sum::<usize>()..];
    let delimiter = text.bytes().find(|byte| b",;\t|".contains(byte)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let header = reader.headers().cloned().unwrap_or_default();
    let find = |name: &str| {
        header.iter().position(|title| title.replace(' ', "_").eq_ignore_ascii_case(name))
    };
    let path = [
        find("table_catalog"),
        find("table_schema"),
        Some(find("table_name").ok_or_else(|| missing("table_name"))?),
    ];
    let [name, data_type, index, nullable] =
        ["column_name", "data_type", "ordinal_position", "is_nullable"].map(find);
    let mut tables = BTreeMap::<Vec<String>, Vec<ListedColumn>>::new();
    for row in reader.records().map_while(Result::ok).filter(|row| *row != header) {
        let cell = |at: Option<usize>| row.get(at?).filter(|cell| !cell.is_empty());
        let (Some(name), Some(_)) = (cell(name), cell(path[2])) else { continue };
        tables
            .entry(path.into_iter().filter_map(cell).map(String::from).collect())
            .or_default()
            .push(ListedColumn {
                name: name.into(),
                data_type: cell(data_type).map(String::from),
                index: cell(index)
                    .and_then(|index| index.split(['.', ',']).next()?.parse().ok())
                    .unwrap_or(0),
                nullable: cell(nullable).map(|flag| flag.starts_with(['y', 'Y', 't', 'T', '1'])),
            });
    }
    Ok(tables.into_iter().filter_map(|(path, columns)| build_table(path.iter(), columns)).collect())
}

fn build_table<'a>(
    path: impl Iterator<Item = &'a String>,
    mut columns: Vec<ListedColumn>,
) -> Option<Table> {
    let path = TableName::new(path.map(|part| Name::new(part.as_str())).collect())?;
    let mut table = Table::new(
        Address { system: "".into(), name: path.clone(), path },
        Kind::Table,
        Origin::Assumed,
    );
    columns.sort_by_key(|column| column.index);
    // BigQuery also lists the members of structs, as `a.b`.
    for ListedColumn { name, data_type, nullable, .. } in
        columns.into_iter().filter(|column| !column.name.contains('.'))
    {
        // An all-upper-case name comes from the warehouse's case folding.
        let name = if name == name.to_uppercase() { name.to_lowercase() } else { name };
        let data_type = data_type.map(|name| Type::named(name.to_lowercase()));
        table.add_column(Column { data_type, nullable, ..Column::new(Name::new(name)) });
    }
    Some(table)
}
