//! AsyncAPI 2 and 3: a contract for each channel.

use super::Collected;
use super::builder::ContractBuilder;
use super::json_schema::{Resolver, SchemaNode};
use super::metadata::{self, Metadata};
use crate::ledger::{Class, Contract, Kind, Subject};

pub fn read(resolver: &Resolver, root: SchemaNode, found: &mut Collected) {
    for (key, channel) in root.entries("channels") {
        let Some(channel) = resolver.resolve(&channel) else { continue };
        let kafka = channel.node.get_path(&["bindings", "kafka"]);
        let name = kafka
            .and_then(|kafka| kafka.text("topic"))
            .or(channel.node.text("address"))
            .unwrap_or(key);
        // `{region}` stands for any text.
        let name = crate::text::placeholders::as_wildcards(&name.replace('{', "${")).0;
        let mut shape =
            ContractBuilder::new(Contract::new("asyncapi", &*name, channel.node.at.clone()));
        let contract = &mut shape.contract;
        metadata::apply_api_info(&root.node, contract);
        Metadata::from_node(&channel.node).apply_to(contract);
        for key in ["retention.ms", "retention.bytes", "cleanup.policy"] {
            let values: Vec<_> = kafka
                .and_then(|kafka| kafka.get("topicConfiguration"))
                .into_iter()
                .flat_map(|all| all.texts(key))
                .map(|text| &**text)
                .collect();
            if !values.is_empty() {
                contract.properties.insert(key.into(), values.join(",").into());
            }
        }
        let why = "it describes the channel of that name".into();
        contract.subjects.push(Subject {
            kind: Some(Kind::Topic),
            names: vec![name.into()],
            field: None,
            class: Class::Declared,
            why,
        });
        let old = ["publish", "subscribe"]
            .into_iter()
            .filter_map(|key| resolver.resolve(&channel.get(key)?)?.get("message"));
        for written in old.chain(channel.entries("messages").map(|(_, message)| message)) {
            let Some(one) = resolver.resolve_or_report(&written, &mut shape) else { continue };
            for one in one.list("oneOf").chain([one.clone()]) {
                read_message(resolver, &one, &mut shape);
            }
        }
        shape.finish(found);
    }
}

fn read_message(resolver: &Resolver, written: &SchemaNode, shape: &mut ContractBuilder) {
    let Some(message) = resolver.resolve_or_report(written, shape) else { return };
    let metadata = Metadata::from_node(&message.node);
    Metadata {
        description: shape.contract.description.clone().or(metadata.description),
        ..metadata
    }
    .apply_to(&mut shape.contract);
    let Some(payload) =
        message.get("payload").and_then(|payload| resolver.resolve_or_report(&payload, shape))
    else {
        return;
    };
    let inner = payload.get("schema").filter(|_| payload.node.get("schemaFormat").is_some());
    resolver.expand(&inner.unwrap_or(payload), "", shape);
}
