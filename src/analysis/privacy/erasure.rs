//! What happens to each copy when the row of its origin is deleted.

use serde::Serialize;

use super::deletes::{self, StoredCopy};
use super::row_keys::{self, RowKeys};
use super::spread::Reached;
use crate::analysis::index::Index;
use crate::analysis::metadata;
use crate::ledger::{Added, Dataset, Edge, Kind, Position, Removal, RemovalKind};

/// Best first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Erasure {
    Origin,
    Follows,
    Expires,
    Unknown,
    None,
}

impl Erasure {
    /// The word that stands for it in JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone)]
pub struct ErasureOutcome {
    pub erasure: Erasure,
    /// The explanation, with any condition that it depends on.
    pub reason: String,
    /// The evidence.
    pub at: Option<Position>,
    /// Whether the delete event reaches this copy, so that a connector can pass it on. `None` if unknown.
    receives_delete: Option<bool>,
    keys: RowKeys,
}

impl ErasureOutcome {
    pub(super) fn new(erasure: Erasure, reason: impl Into<String>, at: Option<Position>) -> Self {
        Self {
            erasure,
            reason: reason.into(),
            at,
            receives_delete: (erasure <= Erasure::Follows).then_some(true),
            keys: RowKeys::new(),
        }
    }

    /// The outcome for a copy that is rebuilt from this one.
    fn inherited(&self, how: &str, source: &Dataset, at: Option<Position>) -> Self {
        match self.erasure {
            Erasure::Origin | Erasure::Follows => Self::new(Erasure::Follows, how, at),
            other => Self::new(
                other,
                format!("as in {}, from which it is made", source.name),
                self.at.clone(),
            ),
        }
    }
}

/// The outcome for each place: the worst over all paths to it.
pub fn outcomes(index: &Index, all: &[Reached]) -> Vec<ErasureOutcome> {
    let ledger = index.ledger;
    let Some(origin) = ledger.dataset(&all[0].end.dataset) else { return Vec::new() };
    let deleted =
        origin.lifecycle.iter().find(|one| one.kind == RemovalKind::Delete && one.when.is_none());
    let origin_keys = &row_keys::of_origin(origin, &all[0].end);
    let start = ErasureOutcome::new(Erasure::Origin, "", deleted.map(|one| one.at.clone()));
    let mut fates = vec![ErasureOutcome { keys: origin_keys.clone(), ..start }];
    let of = |fates: &[ErasureOutcome], &(before, edge): &(usize, &Edge)| {
        let (source, target) =
            ledger.dataset(&edge.from.dataset).zip(ledger.dataset(&edge.to.dataset))?;
        let source_outcome = fates.get(before)?;
        let is_erased = source_outcome.erasure <= Erasure::Follows;
        let mut keys = row_keys::after(index, edge, &source_outcome.keys, is_erased);
        let copy = StoredCopy { index, origin, origin_keys, target, keys: &keys };
        let outcome = Hop { copy, source, target, edge, source_outcome }.outcome();
        if outcome.erasure == Erasure::Follows {
            for name in row_keys::primary_key(target) {
                keys.entry(name.clone()).or_insert_with(|| row_keys::dependent_key(target, name));
            }
        }
        Some(ErasureOutcome { keys, ..outcome })
    };
    for place in &all[1..] {
        let first = place.incoming.iter().find_map(|arrival| of(&fates, arrival));
        fates.push(first.unwrap_or(ErasureOutcome::new(Erasure::Unknown, "", None)));
    }
    // Iterate to a fixed point. An outcome only gets worse and loses keys, so this terminates.
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for (number, place) in all.iter().enumerate() {
            for arrival in &place.incoming {
                let Some(other) = of(&fates, arrival) else { continue };
                let fate = &mut fates[number];
                let count = fate.keys.len();
                fate.keys.retain(|field, held| other.keys.get(field) == Some(held));
                has_changed |= fate.keys.len() < count || other.erasure > fate.erasure;
                if other.erasure > fate.erasure {
                    *fate = ErasureOutcome { keys: std::mem::take(&mut fate.keys), ..other };
                }
            }
        }
    }
    if let Some(marker) = deletes::soft_delete_marker(ledger, origin) {
        let reason =
            format!("{} only marks the row as deleted, and nothing removes it", marker.name);
        for fate in fates.iter_mut().filter(|fate| fate.erasure == Erasure::Follows) {
            *fate = ErasureOutcome::new(Erasure::Unknown, &reason, marker.at.clone());
        }
    }
    fates
}

struct Hop<'a> {
    copy: StoredCopy<'a>,
    source: &'a Dataset,
    target: &'a Dataset,
    edge: &'a Edge,
    source_outcome: &'a ErasureOutcome,
}

impl Hop<'_> {
    fn outcome(&self) -> ErasureOutcome {
        let target = self.target;
        if self.source.id == target.id && target.kind != Kind::Topic {
            let at = self.edge.position();
            if self.source_outcome.erasure <= Erasure::Follows
                && !row_keys::stays_in_row(self.copy.index, self.edge)
            {
                let reason =
                    "it stands in the same table, and nothing shows that it is in the same row";
                return ErasureOutcome::new(Erasure::Unknown, reason, at);
            }
            let how = "it stands in the same table, and goes if that is in the same row";
            return self.source_outcome.inherited(how, self.source, at);
        } else if self.source.kind == Kind::Endpoint && target.kind == Kind::Table {
            return ErasureOutcome::new(
                Erasure::Origin,
                "the request's value first rests here",
                None,
            );
        }
        let source = Some((self.source, &self.source_outcome.keys))
            .filter(|_| self.source_outcome.erasure == Erasure::Follows);
        let deleted =
            [self.copy.by_cascade(source), self.copy.by_trigger(), self.copy.by_second_delete()];
        let deleted = deleted.into_iter().flatten().min_by_key(|fate| fate.erasure);
        let own = match (deleted, self.rebuild_reason()) {
            (Some(fate), _) if fate.erasure == Erasure::Follows => return fate,
            (_, Some((how, at))) => {
                let at = at.or(target.at.clone()).or(self.edge.position());
                return self.source_outcome.inherited(how, self.source, at);
            }
            (Some(doubt), None) => doubt,
            _ if target.kind == Kind::Topic => self.topic_outcome(),
            _ => self.store_outcome(),
        };
        match metadata::retention(target).filter(|_| own.erasure > Erasure::Expires) {
            Some(time) => ErasureOutcome {
                erasure: Erasure::Expires,
                reason: format!("its retention is {time}"),
                at: target.at.clone().or(own.at.clone()),
                ..own
            },
            None => own,
        }
    }

    /// When and where the target is rebuilt from its source, if it is.
    fn rebuild_reason(&self) -> Option<(&'static str, Option<Position>)> {
        let is_its_own = |one: &&Removal| {
            let is_here = self.edge.evidence.iter().any(|step| step.file == one.at.file);
            one.fields.is_empty()
                && one.when.is_none()
                && one.by == self.edge.by
                && (is_here || one.by.is_some())
        };
        let emptied = if self.edge.deletes.is_none() {
            self.target.lifecycle.iter().find(is_its_own)
        } else {
            None
        };
        let how = match (self.target.kind, self.target.property("materialized")) {
            _ if self.edge.is_backfill() => return None,
            (_, Some("query" | "incremental")) => return None,
            (_, Some("materialized_view" | "dynamic_table")) => "once it is refreshed",
            (Kind::Table, Some("table")) => "at its next run, which rebuilds it",
            (Kind::View | Kind::Metric | Kind::Endpoint, _) => "it is computed when it is read",
            (Kind::Exposure, _) => "unless it keeps an extract of its own",
            (Kind::Table, _) if emptied.is_some() => "at the next load that replaces all its rows",
            _ => return None,
        };
        Some((how, emptied.map(|one| one.at.clone())))
    }

    fn receives_delete(&self) -> Option<bool> {
        match self.edge.deletes {
            Some(true) => self.source_outcome.receives_delete,
            Some(false) => Some(false),
            // A stream job may or may not pass on a record that has no value.
            None => (self.source.kind != Kind::Topic).then_some(false),
        }
    }

    fn topic_outcome(&self) -> ErasureOutcome {
        let delete_arrives = self.receives_delete();
        let at = self.target.at.clone().or(self.edge.position());
        let policy = self.target.property("cleanup.policy").unwrap_or_default();
        let is_endless = policy == "compact" || self.target.property("retention.ms") == Some("-1");
        let (erasure, reason) = if policy.contains("compact") && delete_arrives == Some(true) {
            (Erasure::Follows, "once the topic is compacted, as the connector publishes deletes")
        } else if policy.contains("compact") && delete_arrives.is_none() {
            (Erasure::Unknown, "it is compacted, and nothing shows that a delete reaches it")
        } else if is_endless {
            (Erasure::None, "its records never expire")
        } else {
            (Erasure::Unknown, "nothing here declares its retention")
        };
        ErasureOutcome {
            receives_delete: delete_arrives,
            ..ErasureOutcome::new(erasure, reason, at)
        }
    }

    fn store_outcome(&self) -> ErasureOutcome {
        let target = self.target;
        let edge = self.edge;
        let removal =
            target.lifecycle.iter().find(|one| one.when.as_deref() != Some(Edge::BACKFILL));
        let (erasure, reason) = match (target.kind, edge.deletes) {
            (_, Some(true)) if self.receives_delete() == Some(true) => {
                (Erasure::Follows, "the sink applies deletes, by the message's key")
            }
            (_, Some(true)) if self.receives_delete().is_none() => (
                Erasure::Unknown,
                "the sink applies deletes, and nothing shows that one reaches it",
            ),
            (_, Some(true)) => {
                (Erasure::None, "the sink applies deletes, and none is published to it")
            }
            (_, Some(false)) => (Erasure::None, "the sink does not apply deletes"),
            (Kind::Log, _) => (Erasure::None, "a log keeps what it is given"),
            (Kind::External, _) => (Erasure::None, "a third party keeps what it is sent"),
            (Kind::File, _) => (Erasure::None, "a file keeps what was written to it"),
            _ if target.property("resource") == Some("snapshot") => {
                (Erasure::None, "a snapshot keeps every version of a row")
            }
            _ if target.property("materialized") == Some("incremental") => {
                (Erasure::None, "an incremental model keeps its old rows")
            }
            _ if edge.is_backfill() => (Erasure::None, "a migration has copied it once"),
            _ if target.property("materialized").is_some()
                || edge.added_by >= Some(Added::Join) =>
            {
                (Erasure::Unknown, "nothing here shows how it is refreshed")
            }
            _ if let Some(removal) = removal => {
                return ErasureOutcome::new(
                    Erasure::Unknown,
                    "some of its rows are deleted or replaced, and nothing shows that these are",
                    Some(removal.at.clone()),
                );
            }
            _ => (Erasure::None, "nothing here deletes from it"),
        };
        ErasureOutcome::new(erasure, reason, edge.position())
    }
}
