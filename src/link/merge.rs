//! Merges the ledgers of several repositories, and connects their systems again.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ledger::{
    ConnectorKind, Dataset, DatasetRef, Edge, Gap, Kind, Ledger, Position, RunRecord, Text,
};
use crate::text::url;

/// Paths and systems are prefixed with their repository's name. Only datasets with global names
/// are shared: topics, indexes, third parties, and files that have a URL.
pub fn merge(mut parts: Vec<(String, Ledger)>) -> Ledger {
    if parts.len() == 1 {
        return parts.remove(0).1;
    }
    parts.sort_by(|a, b| a.0.cmp(&b.0));
    let mut all = Ledger::default();
    for (root, mut ledger) in parts {
        super::disconnect_systems(&mut ledger);
        RootPrefix(&root).prefix_ledger(&mut ledger);
        all.absorb(ledger);
    }
    all.coverage.dialects.sort_by_key(|used| std::cmp::Reverse(used.files));
    super::connect_systems(&mut all);
    all
}

/// Whether this id is global. A name with a space is a placeholder for an unknown name, so it is not.
fn is_shared(id: &str) -> bool {
    let is = |kind: Kind| {
        id.strip_prefix(kind.as_str()).is_some_and(|rest| {
            rest.strip_prefix(':').is_some_and(|rest| rest.starts_with(kind.shared_system()))
        })
    };
    ([Kind::Topic, Kind::Index, Kind::External].into_iter().any(is)
        || is(Kind::File) && url::is_url(id))
        && !id.contains(' ')
}

struct RootPrefix<'a>(&'a str);

impl RootPrefix<'_> {
    fn prefix_path(&self, path: &mut Text) {
        *path = format!("{}/{path}", self.0).trim_end_matches('/').into();
    }

    fn prefix_id(&self, id: &mut Text) {
        if let Some((kind, rest)) = id.split_once(':').filter(|_| !is_shared(id)) {
            *id = format!("{kind}:{}/{rest}", self.0).into();
        }
    }

    fn prefix_positions<'a>(&self, positions: impl IntoIterator<Item = &'a mut Position>) {
        for at in positions {
            self.prefix_path(&mut at.file);
        }
    }

    /// Prefixes every position inside `part`. It goes through JSON, so use it only for small values.
    fn prefix_nested_positions<T: Serialize + DeserializeOwned>(&self, part: &mut T) {
        let Ok(mut tree) = serde_json::to_value(&*part) else { return };
        let mut todo = vec![&mut tree];
        while let Some(value) = todo.pop() {
            match value {
                Value::Array(items) => todo.extend(items),
                Value::Object(entries) => {
                    if entries.get("line").is_some_and(Value::is_number)
                        && let Some(Value::String(file)) = entries.get_mut("file")
                    {
                        *file = format!("{}/{file}", self.0);
                    }
                    todo.extend(entries.values_mut());
                }
                _ => {}
            }
        }
        if let Ok(moved) = serde_json::from_value(tree) {
            *part = moved;
        }
    }

    fn prefix_dataset(&self, dataset: &mut Dataset) {
        if !is_shared(&dataset.id) {
            self.prefix_id(&mut dataset.id);
            self.prefix_path(&mut dataset.system);
        }
        self.prefix_positions(dataset.at.iter_mut().chain(dataset.dropped.values_mut()));
        self.prefix_positions(dataset.grants.iter_mut().map(|grant| &mut grant.at));
        self.prefix_positions(dataset.lifecycle.iter_mut().map(|removal| &mut removal.at));
        self.prefix_positions(dataset.fingerprints.iter_mut().flat_map(|one| &mut one.at));
        // Outlines are shared, so their positions cannot be changed.
        dataset.detail = Default::default();
        for constraint in &mut dataset.constraints {
            self.prefix_positions([&mut constraint.at]);
            if let Some(far) = &mut constraint.references {
                self.prefix_id(&mut far.dataset);
            }
        }
        for field in dataset.fields.iter_mut().chain(&mut dataset.strays) {
            self.prefix_positions(field.at.iter_mut().chain(&mut field.sites));
            self.prefix_positions(field.history.iter_mut().map(|line| &mut line.at));
        }
    }

    fn prefix_edge(&self, edge: &mut Edge) {
        self.prefix_id(&mut edge.from.dataset);
        self.prefix_id(&mut edge.to.dataset);
        for step in &mut edge.evidence {
            self.prefix_path(&mut step.file);
        }
    }

    fn prefix_gap(&self, gap: &mut Gap) {
        self.prefix_positions([&mut gap.at]);
        for id in gap.dataset.iter_mut().chain(&mut gap.reads).chain(&mut gap.lacking) {
            self.prefix_id(id);
        }
    }

    fn prefix_ledger(&self, ledger: &mut Ledger) {
        let Ledger { datasets, edges, gaps, mentions, contracts, digests, stamps, pending, .. } =
            ledger;
        for stamp in stamps.iter_mut() {
            self.prefix_path(&mut stamp.root);
        }
        *digests = std::mem::take(digests)
            .into_iter()
            .map(|(mut file, digest)| {
                self.prefix_path(&mut file);
                (file, digest)
            })
            .collect();
        let remotes = pending.remotes.iter_mut().map(|remote| {
            self.prefix_positions([&mut remote.at]);
            &mut remote.dataset
        });
        for dataset in datasets.iter_mut().chain(remotes) {
            self.prefix_dataset(dataset);
        }
        for edge in edges.iter_mut().chain(&mut pending.edges).chain(&mut pending.copies) {
            self.prefix_edge(edge);
        }
        for gap in gaps.iter_mut().chain(&mut pending.gaps) {
            self.prefix_gap(gap);
        }
        for mentions in mentions.iter_mut() {
            self.prefix_path(&mut mentions.file);
        }
        for contract in contracts {
            self.prefix_nested_positions(contract);
            for bound in &mut contract.datasets {
                self.prefix_id(&mut bound.dataset);
            }
        }
        for connector in &mut pending.connectors {
            self.prefix_nested_positions(connector);
            if let ConnectorKind::Capture(capture) = &mut connector.job
                && let Some(id) = &mut capture.query
            {
                self.prefix_id(id);
            }
        }
        for record in &mut pending.records {
            let RunRecord::Hops { from, to, .. } = record else { continue };
            for named in [from, to] {
                if let DatasetRef::Own { id, system, .. } = named
                    && !is_shared(id)
                {
                    self.prefix_id(id);
                    self.prefix_path(system);
                }
            }
        }
        for host in &mut pending.hosts {
            self.prefix_positions([&mut host.at]);
            for path in &mut host.paths {
                self.prefix_path(path);
            }
        }
        self.prefix_positions(pending.links.iter_mut().map(|link| &mut link.at));
        self.prefix_positions(pending.addresses.iter_mut().map(|address| &mut address.at));
        self.prefix_nested_positions(&mut pending.policy);
        if pending.roots.is_empty() {
            pending.roots.push("".into());
        }
        for root in &mut pending.roots {
            self.prefix_path(root);
        }
        let prefixed = |(mut system, dialects)| {
            self.prefix_path(&mut system);
            (system, dialects)
        };
        pending.dialects =
            std::mem::take(&mut pending.dialects).into_iter().map(prefixed).collect();
    }
}
