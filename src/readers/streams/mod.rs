//! Kafka as files configure it: connectors, topics, and the described topologies of Kafka Streams.
//! The SQL of ksqlDB and Flink is read as scripts are, and Java as code is.

mod capture;
mod connector;
mod files;
mod known;
mod query;
mod settings;
mod sink;
mod topics;
mod topology;
mod transforms;

use super::documents::{Document, Mark};
use super::{Discovery, Use};
use crate::catalog::Settings;
use crate::ledger::{Gap, GapCode, Ledger};

/// Gives the connectors' settings, and what the other files say.
pub fn discover(documents: &[Document], found: &mut Discovery) -> (Vec<Settings>, Ledger) {
    let (mut connectors, mut ledger) = (Vec::new(), Ledger::default());
    for document in documents {
        let size = |connectors: &Vec<_>, ledger: &Ledger| {
            connectors.len() + ledger.datasets.len() + ledger.gaps.len()
        };
        let before = size(&connectors, &ledger);
        if document.has(Mark::Connector) {
            files::read(document, &mut connectors, &mut ledger.gaps);
        }
        if document.has(Mark::Topics) {
            ledger.datasets.extend(topics::read(document));
        }
        if document.has(Mark::Topology) {
            topology::read(&document.source, &mut ledger);
        }
        if size(&connectors, &ledger) > before {
            found.files.insert(document.file.path.clone(), Use::Read);
        }
        let holds_sql = || document.source.text.to_ascii_lowercase().find("insert into");
        if let Some(offset) = document.has(Mark::FlinkJob).then(holds_sql).flatten() {
            let (at, message) =
                (document.source.position(offset), "the SQL in a Flink resource is not read");
            ledger.gaps.push(Gap::new(GapCode::Unsupported, at, message, "keep it in a .sql file"));
        }
    }
    (connectors, ledger)
}

/// Adds to a ledger that is not joined yet.
pub fn add(
    ledger: &mut Ledger,
    mut found: Ledger,
    mut connectors: Vec<Settings>,
    vars: &[(String, String)],
) {
    topology::keep_unexplained(&mut found, ledger);
    ledger.add(found);
    connectors.sort_by(|a, b| a.at.cmp(&b.at));
    let mut all = Ledger::default();
    for settings in connectors.iter() {
        connector::read(settings, vars, &mut all);
    }
    ledger.add(all);
}
