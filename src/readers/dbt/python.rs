//! A Python model: its `dbt.ref`, `dbt.source` and `dbt.config` calls, and
//! the columns of the frame that it returns.

use tree_sitter::{Node, Parser};

use super::manifest::Project;
use super::node::Reference;
use crate::catalog::{Fact, Lookup, Table, TableRef, UnlistedReason};
use crate::flow::Language;
use crate::ledger::{Class, Gap, GapCode, Kind, Position};
use crate::readers::shared::code_analysis::{
    CodeAnalysis, CodeBinder, CodeInput, Package, PreparedQuery,
};
use crate::repo::File;
use crate::repo::yaml::{Yaml, YamlKind};
use crate::sql::DerivedTable;
use crate::text::Source;

#[derive(Default)]
pub struct DbtCalls {
    pub references: Vec<Reference>,
    pub config: Vec<(String, Yaml)>,
}

pub fn read(file: &File) -> Option<DbtCalls> {
    let source = file.read().ok()?;
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    let tree = parser.parse(&source.text, None)?;
    let (mut model, mut todo) = (DbtCalls::default(), vec![tree.root_node()]);
    while let Some(node) = todo.pop() {
        todo.extend(node.named_children(&mut node.walk()));
        record_call(node, &source, &mut model);
    }
    model.references.sort_by(|a, b| a.at.cmp(&b.at));
    Some(model)
}

fn record_call(call: Node, source: &Source, model: &mut DbtCalls) -> Option<()> {
    let text = |node: Node| &source.text[node.byte_range()];
    let function = text(call.child_by_field_name("function")?).strip_prefix("dbt.")?;
    let list = call.child_by_field_name("arguments")?;
    let arguments: Vec<_> = list.named_children(&mut list.walk()).collect();
    let string = |node: Node| {
        node.named_child(1).filter(|inside| inside.kind() == "string_content").map(text)
    };
    let at = source.position(call.start_byte());
    if function == "config" {
        for argument in arguments {
            let (name, value) =
                (argument.child_by_field_name("name")?, argument.child_by_field_name("value")?);
            let data = string(value).map_or_else(
                || YamlKind::Plain(text(value).into()),
                |text| YamlKind::Quoted(text.into()),
            );
            if matches!(value.kind(), "string" | "true" | "false") {
                model.config.push((text(name).into(), Yaml { at: at.clone(), kind: data }));
            }
        }
    } else if function == "ref" || function == "source" {
        let version = arguments.iter().find_map(|argument| {
            if !matches!(text(argument.child_by_field_name("name")?), "v" | "version") {
                return None;
            }
            let value = argument.child_by_field_name("value")?;
            Some(string(value).unwrap_or(text(value)).to_owned())
        });
        let arguments = arguments
            .into_iter()
            .filter(|argument| argument.kind() == "string")
            .filter_map(string)
            .map(String::from)
            .collect();
        model.references.push(Reference { function: function.into(), arguments, version, at });
    }
    Some(())
}

/// Fills `table` with what the model returns. `parent` gives the table that a reference means.
pub fn derive(
    file: &File,
    project: &Project,
    catalog: &dyn Lookup,
    table: Table,
    references: &[Reference],
    parent: impl Fn(&Reference) -> Option<TableRef>,
) -> (DerivedTable, Vec<Gap>) {
    let code = CodeInput {
        language: Language::Python,
        files: vec![(file, 0)],
        resources: &[],
        generated_classes: &[],
        projects: Default::default(),
        library_roots: Default::default(),
        user_models: None,
        entry_model: Some("dbt._run"),
        is_thorough: false,
        with_tests: false,
    };
    let (files, findings, mut gaps) = code.analyze();
    let (namespace, dialect) = (&project.namespace, project.dialect.dialect);
    let followed = CodeAnalysis {
        prepared: findings.queries.iter().map(|query| PreparedQuery::new(query, dialect)).collect(),
        packages: vec![Package {
            name: table.address.name.last().text().clone(),
            system: namespace.system.clone(),
            dialect,
            class: Class::Verified,
        }],
        script: namespace.script,
        messages: Default::default(),
        findings,
        files,
    };
    let (binder, findings) = (CodeBinder::new(&followed, catalog), &followed.findings);
    // The library model for `dbt` names each place after the `ref` or `source` call.
    for reference in references {
        let name = format!("{} {}", reference.function, reference.arguments.join(" "));
        let place = findings.places.iter().position(|place| place.name == name);
        if let Some((place, table)) = place.zip(parent(reference)) {
            binder.set_table(place, table);
        }
    }
    let mut derived = DerivedTable::of(table);
    let (own, others): (Vec<_>, Vec<_>) =
        findings.writes.iter().partition(|write| findings.places[write.place].name == "this");
    for write in &own {
        let (mut made, mut pending_gaps) = binder.bind_write(write, Class::Verified);
        binder.add_written_columns(&mut derived.table, write, &made);
        derived.write.flows.append(&mut made.flows);
        derived.write.stars.append(&mut made.stars);
        derived.gaps.append(&mut pending_gaps);
    }
    let is_kept = others.iter().any(|write| findings.places[write.place].kind != Kind::Log);
    if own.is_empty()
        || is_kept
        || derived.table.unlisted.is_some() && derived.write.stars.is_empty()
    {
        let message = "fieldtrace does not follow all that this Python model returns or writes";
        let gap = Gap::new(
            GapCode::Unsupported,
            Position::start_of(&file.path),
            message,
            "read the model by hand",
        );
        derived.table.unlisted =
            derived.table.unlisted.or(own.is_empty().then(|| UnlistedReason::from_gap(&gap)));
        gaps.push(gap);
    }
    for fact in binder.other_facts() {
        match fact {
            Fact::Gap(_, pending) => derived.gaps.push(pending),
            Fact::Sites(_) => derived.facts.push(fact),
            _ => {}
        }
    }
    (derived, gaps)
}
