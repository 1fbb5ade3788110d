//! Kafka as files configure it: connectors, topics, and the described topologies of Kafka Streams.
//! The SQL of ksqlDB and Flink is read as scripts are, and Java as code is.

mod capture;
mod connector;
mod files;
mod query;
mod registry;
mod settings;
mod sink;
mod topics;
mod topology;
mod transforms;

use super::shared::documents::{Document, Marker, is_yaml};
use super::{Discovery, Input, LinkResult, Reader, Use};
use crate::Error;
use crate::catalog::ConnectorConfig;
use crate::ledger::{Gap, GapCode, Ledger};
use crate::repo::File;

/// Connectors are often kept in two folders, `source` and `target`.
static CONNECTOR: Marker = Marker {
    in_target: true,
    ..Marker::new(
        may_hold_settings,
        &["connector.class", "KafkaConnector", "platform.confluent.io"],
    )
};
static TOPICS: Marker = Marker::new(
    may_hold_settings,
    &["KafkaTopic", "retention.ms", "cleanup.policy", "KAFKA_CREATE_TOPICS", "kafka-topics"],
);
static TOPOLOGY: Marker =
    Marker::new(|file| file.has_extension(&["txt", "topology"]), &["Sub-topology:"]);
static FLINK_JOB: Marker = Marker::new(is_yaml, &["flink.apache.org"]);

fn may_hold_settings(file: &File) -> bool {
    file.has_extension(&[
        "json",
        "yaml",
        "yml",
        "properties",
        "config",
        "conf",
        "sh",
        "bash",
        "http",
        "template",
        "tmpl",
        "tpl",
        "j2",
    ])
}

/// Keeps what the files say until the SQL and the code are linked: SQL creates connectors too, and a
/// described topology only fills in what no code explains.
#[derive(Default)]
pub struct Streams {
    connectors: Vec<ConnectorConfig>,
    described: Ledger,
}

impl Reader for Streams {
    fn markers(&self) -> Vec<&'static Marker> {
        vec![&CONNECTOR, &TOPICS, &TOPOLOGY, &FLINK_JOB]
    }

    fn discover(&mut self, input: &Input, earlier: &Discovery) -> Result<Discovery, Error> {
        let mut found = Discovery::default();
        for document in input.documents(earlier) {
            let before = self.count();
            if document.has_marker(&CONNECTOR) {
                files::read(document, &mut self.connectors, &mut self.described.gaps);
            }
            if document.has_marker(&TOPICS) {
                self.described.datasets.extend(topics::read(document));
            }
            if document.has_marker(&TOPOLOGY) {
                topology::read(&document.source, &mut self.described);
            }
            if self.count() > before {
                found.files.insert(document.file.path.clone(), Use::Shared);
            }
            if document.has_marker(&FLINK_JOB) {
                found.gaps.extend(unread_sql_gap(document));
            }
        }
        Ok(found)
    }

    fn after_link(&mut self, input: &Input, linked: &LinkResult) -> Discovery {
        let mut found =
            Discovery { ledger: std::mem::take(&mut self.described), ..Discovery::default() };
        topology::keep_unexplained(&mut found.ledger, linked.ledger);
        let mut connectors: Vec<_> = self.connectors.iter().chain(linked.connectors).collect();
        connectors.sort_by(|a, b| a.at.cmp(&b.at));
        for settings in connectors {
            connector::read(settings, input.options.vars, &mut found);
        }
        found
    }
}

impl Streams {
    fn count(&self) -> usize {
        self.connectors.len() + self.described.datasets.len() + self.described.gaps.len()
    }
}

fn unread_sql_gap(document: &Document) -> Option<Gap> {
    let offset = document.source.text.to_ascii_lowercase().find("insert into")?;
    let message = "the SQL in a Flink resource is not read";
    Some(Gap::new(
        GapCode::Unsupported,
        document.source.position(offset),
        message,
        "keep it in a .sql file",
    ))
}
