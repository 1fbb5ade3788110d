//! `incompatible-schema`: Schema Registry's rules, for Avro, Protobuf and JSON Schema.

mod avro;
mod json;
mod protobuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Finding;
use crate::analysis::diff::pairs;
use crate::analysis::impact::Impact;
use crate::ledger::policy::{Mode, Rule};
use crate::ledger::schema::Schema;
use crate::ledger::{Contract, End, Ledger, Position, Text, names};
use crate::text::path;

/// By a schema's file, the contracts of its earlier versions, each with its commit.
pub type History = FxHashMap<Text, Vec<(Text, Vec<Contract>)>>;

/// Why one schema cannot read what another has written.
pub struct Incompatibility {
    /// The field's dotted path, or empty for the whole schema.
    path: String,
    reason: String,
    fix: &'static str,
    at: Option<Position>,
    certainty: Certainty,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Certainty {
    /// It could not be judged, or may lose values although a registry lets it pass.
    Doubt,
    /// Only a registry's strict rules reject it.
    RegistryOnly,
    Sure,
}

impl Incompatibility {
    fn new(path: &str, why: impl Into<String>, fix: &'static str) -> Self {
        Self { path: path.into(), reason: why.into(), fix, at: None, certainty: Certainty::Sure }
    }

    fn cannot(&self) -> &'static str {
        if self.certainty == Certainty::Doubt { "may fail to" } else { "cannot" }
    }
}

fn field_path(holder: &str, name: &str) -> String {
    if holder.is_empty() { name.into() } else { format!("{holder}.{name}") }
}

/// Whether a pattern matches the schema's record name, or its file's stem, which is usually its subject.
pub fn matches_pattern(contract: &Contract, pattern: &str) -> bool {
    let pattern = names::normalize(pattern);
    let file = path::name(&contract.at.file);
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    contract.schema.is_some()
        && [&*contract.name, stem]
            .iter()
            .any(|name| names::matches_wildcard(&name.to_lowercase(), &pattern))
}

/// `None` if nothing is configured.
fn compatibility_mode(ledger: &Ledger, contract: &Contract) -> Option<Mode> {
    let policy = &ledger.pending.policy;
    let noted = policy
        .notes
        .iter()
        .rev()
        .filter(|note| matches_pattern(contract, &note.pattern))
        .find_map(|note| note.properties.get("compatibility"));
    let tied = || {
        contract
            .datasets
            .iter()
            .find_map(|bound| ledger.dataset(&bound.dataset)?.properties.get("compatibility"))
    };
    noted
        .or_else(tied)
        .or(contract.properties.get("compatibility"))
        .and_then(|name| Mode::from_name(name))
        .or(policy.compatibility)
}

/// The base paths of changed schemas whose mode is transitive, so that earlier versions are checked too.
pub fn files_needing_history(base: &Ledger, head: &Ledger) -> Vec<Text> {
    let changed = pairs::contracts(&base.contracts, &head.contracts)
        .pairs
        .into_iter()
        .filter(|(old, new)| old.schema != new.schema);
    let mut files: Vec<_> = changed
        .filter(|(_, new)| compatibility_mode(head, new).is_some_and(Mode::is_transitive))
        .map(|(old, _)| old.at.file.clone())
        .collect();
    files.sort();
    files.dedup();
    files
}

/// A schema, with all the contracts of its revision.
type Version<'l> = (&'l Schema, &'l [Contract]);

fn incompatibilities((reader, read): Version, (writer, written): Version) -> Vec<Incompatibility> {
    match (reader, writer) {
        (Schema::Avro(reader), Schema::Avro(writer)) => avro::incompatibilities(reader, writer),
        (Schema::Protobuf(reader), Schema::Protobuf(writer)) => {
            let mut faults = protobuf::incompatibilities(reader, writer);
            faults.extend(protobuf::incompatible_imports((reader, read), (writer, written)));
            faults
        }
        (Schema::Json(reader), Schema::Json(writer)) => json::incompatibilities(reader, writer),
        _ => vec![Incompatibility::new("", "they are of different formats", "use a new subject")],
    }
}

/// Whether the schemas differ only because an older release saved the base: their files are the same.
fn is_only_saved_differently(base: &Ledger, head: &Ledger, old: &Contract) -> bool {
    let is_same = |at: &Position| {
        base.digests.get(&at.file).is_some_and(|digest| head.digests.get(&at.file) == Some(digest))
    };
    matches!(&old.schema, Some(Schema::Json(types)) if json::is_older(types))
        && is_same(&old.at)
        && old.fields.iter().filter_map(|field| field.at.as_ref()).all(is_same)
}

pub fn find<'l>(impact: &Impact<'l>, history: &History) -> Vec<Finding<'l>> {
    let (base, head) = (impact.diff.base.ledger, impact.ledger());
    let paired = pairs::contracts(&base.contracts, &head.contracts);
    let mut all = Vec::new();
    let mut seen = FxHashSet::default();
    let mut add = |contract: &Contract, sides: String, fault: Incompatibility| {
        let field = contract.fields.iter().find(|field| *field.name == *fault.path);
        let at = fault
            .at
            .filter(|at| at.file == contract.at.file)
            .or(field.and_then(|field| field.at.clone()))
            .unwrap_or(contract.at.clone());
        let bound = contract.datasets.first();
        let configured = compatibility_mode(head, contract);
        let end = End {
            dataset: bound.map_or_else(|| contract.id(), |bound| bound.dataset.clone()),
            field: (!fault.path.is_empty()).then(|| fault.path.into()),
        };
        let verdict = if fault.certainty == Certainty::Doubt { "may not be" } else { "is not" };
        let message = format!(
            "{} {verdict} {} compatible: {sides}, as {}",
            contract.name,
            configured.unwrap_or(Mode::Backward),
            fault.reason
        );
        // A type that several schemas share is reported once, at its definition.
        let is_new = seen.insert((
            at.clone(),
            end.field.as_ref().and_then(|path| path.rsplit('.').next().map(String::from)),
            fault.fix,
            fault.certainty,
        ));
        let mut finding = Finding::new(Rule::IncompatibleSchema, head, end, at, message, fault.fix);
        if bound.is_none() {
            finding.dataset_name = contract.name.clone();
            finding.owners = [&contract.owners[..], &contract.maintainers].concat();
        }
        let is_certain = match fault.certainty {
            Certainty::Doubt => false,
            Certainty::RegistryOnly => bound.is_some() || configured.is_some(),
            Certainty::Sure => true,
        };
        if is_new {
            all.push(finding.error_if(is_certain));
        }
    };
    for &(old, new) in paired.pairs.iter().filter(|(old, new)| old.schema != new.schema) {
        let mode = compatibility_mode(head, new).unwrap_or(Mode::Backward);
        let earlier = history
            .get(&old.at.file)
            .filter(|_| mode.is_transitive())
            .into_iter()
            .flatten()
            .filter_map(|(commit, contracts)| {
                let found = pairs::contracts(contracts, std::slice::from_ref(old)).pairs.first()?.0;
                Some((format!("the schema of {commit}"), found, &contracts[..]))
            });
        let is_unchanged = is_only_saved_differently(base, head, old);
        let is_news =
            |fault: &Incompatibility| !is_unchanged || fault.certainty != Certainty::Doubt;
        let latest = ("the old schema".to_owned(), old, &base.contracts[..]);
        for (name, version, contracts) in [latest].into_iter().chain(earlier) {
            let Some((before, now)) = version.schema.as_ref().zip(new.schema.as_ref()) else {
                continue;
            };
            let (before, now) = ((before, contracts), (now, &head.contracts[..]));
            if mode.is_backward() {
                for fault in incompatibilities(now, before).into_iter().filter(is_news) {
                    add(new, format!("it {} read what {name} wrote", fault.cannot()), fault);
                }
            }
            if mode.is_forward() {
                for fault in incompatibilities(before, now).into_iter().filter(is_news) {
                    add(new, format!("{name} {} read what it writes", fault.cannot()), fault);
                }
            }
        }
    }
    for &(old, new) in paired.pairs.iter().filter(|(old, new)| old.at.file != new.at.file) {
        let left = head.contracts.iter().find(|other| other.at.file == old.at.file);
        if let Some(left) = left.filter(|_| matches!(new.schema, Some(Schema::Protobuf(_))))
            && compatibility_mode(head, left).unwrap_or(Mode::Backward).is_backward()
        {
            let sides = "it cannot read what the old schema wrote";
            add(left, sides.into(), protobuf::moved_message(&old.name));
        }
    }
    // A Protobuf file is one schema, with all its messages.
    for (own, others, is_old) in
        [(&paired.unpaired_old, head, true), (&paired.unpaired_new, base, false)]
    {
        for unpaired in own.iter().filter(|one| matches!(one.schema, Some(Schema::Protobuf(_)))) {
            let Some(same_file) =
                others.contracts.iter().find(|other| other.at.file == unpaired.at.file)
            else {
                continue;
            };
            let now = if is_old { same_file } else { unpaired };
            let mode = compatibility_mode(head, now).unwrap_or(Mode::Backward);
            let is_checked = if is_old { mode.is_backward() } else { mode.is_forward() };
            if is_checked {
                let sides = if is_old {
                    "it cannot read what the old schema wrote"
                } else {
                    "the old schema cannot read what it writes"
                };
                add(now, sides.into(), protobuf::missing_message(&unpaired.name));
            }
        }
    }
    all
}
