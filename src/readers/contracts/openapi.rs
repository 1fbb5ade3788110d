//! OpenAPI 3 and Swagger 2: a contract for each operation.

use super::Collected;
use super::builder::ContractBuilder;
use super::json_schema::{Resolver, SchemaNode};
use super::metadata::{self, Metadata};
use crate::ledger::{Class, Contract, Kind, Subject, Text};
use crate::text::url;

const METHODS: [&str; 7] = ["get", "post", "put", "patch", "delete", "head", "options"];

pub fn read(resolver: &Resolver, root: SchemaNode, found: &mut Collected) {
    let server = root.node.list("servers").first().and_then(|server| server.text("url"));
    let in_url =
        server.map(|text| if text.contains("//") { url::split_origin(text).1 } else { text });
    let base = in_url
        .or(root.node.text("basePath"))
        .filter(|base| base.starts_with('/') && !base.contains(['{', '?', '@']));
    let base = base.unwrap_or_default().trim_end_matches('/');
    for (path, item) in root.entries("paths").filter(|(path, _)| path.starts_with('/')) {
        let Some(item) = resolver.resolve(&item) else { continue };
        for (method, operation) in
            METHODS.iter().filter_map(|method| Some((method.to_uppercase(), item.get(method)?)))
        {
            let names: Vec<Text> =
                [base, ""].iter().map(|base| format!("{method} {base}{path}").into()).collect();
            let mut shape = ContractBuilder::new(Contract::new(
                "openapi",
                names[0].clone(),
                operation.node.at.clone(),
            ));
            metadata::apply_api_info(&root.node, &mut shape.contract);
            // An operation's tags only group it in a manual.
            let metadata = Metadata::from_node(&operation.node);
            let description =
                operation.node.text("summary").map(Text::from).or(metadata.description);
            Metadata { tags: Vec::new(), description, ..metadata }.apply_to(&mut shape.contract);
            let why = "it describes that method and path".into();
            shape.contract.subjects.push(Subject {
                kind: Some(Kind::Endpoint),
                names,
                field: None,
                class: Class::Declared,
                why,
            });
            for one in operation.list("parameters").chain(item.list("parameters")) {
                add_parameter(resolver, &one, &mut shape);
            }
            if let Some(body) = operation.get("requestBody") {
                add_content(resolver, &body, "body", &mut shape);
            }
            for (_, response) in
                operation.entries("responses").filter(|(status, _)| status.starts_with('2'))
            {
                add_content(resolver, &response, "response", &mut shape);
            }
            shape.finish(found);
        }
    }
}

fn add_parameter(resolver: &Resolver, written: &SchemaNode, shape: &mut ContractBuilder) {
    let Some(one) = resolver.resolve_or_report(written, shape) else { return };
    let path = match (one.node.text("in"), one.node.text("name").unwrap_or_default()) {
        (Some("body"), _) => return add_content(resolver, &one, "body", shape),
        (Some("formData"), name) => format!("body.{name}"),
        (Some("header"), name) => format!("header.{}", name.to_lowercase()),
        (Some(place), name) => format!("{place}.{name}"),
        (None, _) => return,
    };
    let count = shape.contract.fields.len();
    resolver.add_field(
        &one.get("schema").unwrap_or(one.clone()),
        &path,
        one.node.is_true("required"),
        shape,
    );
    if let Some(field) = shape.contract.fields.get_mut(count) {
        let (metadata, _) = Metadata::from_node(&one.node).into_field(&path, &one.node.at);
        field.description = metadata.description.or(field.description.take());
        field.tags.extend(
            metadata.tags.into_iter().filter(|tag| !field.tags.contains(tag)).collect::<Vec<_>>(),
        );
        field.properties.extend(metadata.properties);
    }
}

fn add_content(
    resolver: &Resolver,
    written: &SchemaNode,
    holder: &str,
    shape: &mut ContractBuilder,
) {
    let Some(one) = resolver.resolve_or_report(written, shape) else { return };
    let schemas = one
        .entries("content")
        .filter_map(|(_, media)| media.get("schema"))
        .chain(one.get("schema"));
    for schema in schemas {
        resolver.expand(&schema, holder, shape);
    }
}
