//! What happens to each copy when the row of its origin is deleted.

use super::spread::Reached;
use serde::Serialize;

use crate::analysis::metadata;
use crate::ledger::{
    Added, Constraint, Dataset, Edge, Kind, Ledger, Position, Removal, RemovalKind,
};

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
}

impl ErasureOutcome {
    fn new(erasure: Erasure, reason: impl Into<String>, at: Option<Position>) -> Self {
        Self {
            erasure,
            reason: reason.into(),
            at,
            receives_delete: (erasure <= Erasure::Follows).then_some(true),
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
pub fn outcomes(ledger: &Ledger, all: &[Reached]) -> Vec<ErasureOutcome> {
    let Some(origin) = ledger.dataset(&all[0].end.dataset) else { return Vec::new() };
    let deleted =
        origin.lifecycle.iter().find(|one| one.kind == RemovalKind::Delete && one.when.is_none());
    let mut fates =
        vec![ErasureOutcome::new(Erasure::Origin, "", deleted.map(|one| one.at.clone()))];
    let of = |fates: &[ErasureOutcome], &(before, edge): &(usize, &Edge)| {
        let (source, target) =
            ledger.dataset(&edge.from.dataset).zip(ledger.dataset(&edge.to.dataset))?;
        Some(
            Hop { ledger, origin, source, target, edge, source_outcome: fates.get(before)? }
                .outcome(),
        )
    };
    for place in &all[1..] {
        let first = place.incoming.iter().find_map(|arrival| of(&fates, arrival));
        fates.push(first.unwrap_or(ErasureOutcome::new(Erasure::Unknown, "", None)));
    }
    // Iterate to a fixed point. An outcome only gets worse, so this terminates.
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for (index, place) in all.iter().enumerate() {
            let worst = place
                .incoming
                .iter()
                .filter_map(|arrival| of(&fates, arrival))
                .max_by_key(|fate| fate.erasure);
            if let Some(worse) = worst.filter(|fate| fate.erasure > fates[index].erasure) {
                fates[index] = worse;
                has_changed = true;
            }
        }
    }
    fates
}

struct Hop<'a> {
    ledger: &'a Ledger,
    origin: &'a Dataset,
    source: &'a Dataset,
    target: &'a Dataset,
    edge: &'a Edge,
    source_outcome: &'a ErasureOutcome,
}

impl Hop<'_> {
    fn outcome(&self) -> ErasureOutcome {
        let target = self.target;
        if self.source.id == target.id && target.kind != Kind::Topic {
            return self.source_outcome.inherited(
                "it stands in the same table, and goes if that is in the same row",
                self.source,
                self.edge.position(),
            );
        } else if self.source.kind == Kind::Endpoint && target.kind == Kind::Table {
            return ErasureOutcome::new(
                Erasure::Origin,
                "the request's value first rests here",
                None,
            );
        } else if let Some(fate) = self.by_cascade().or_else(|| self.by_same_job()) {
            return fate;
        } else if let Some((how, at)) = self.rebuild_reason() {
            return self.source_outcome.inherited(
                how,
                self.source,
                at.or(target.at.clone()).or(self.edge.position()),
            );
        }
        let own =
            if target.kind == Kind::Topic { self.topic_outcome() } else { self.store_outcome() };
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

    /// The outcome if cascading foreign keys link the target to the origin's row.
    fn by_cascade(&self) -> Option<ErasureOutcome> {
        let mut todo = vec![(self.target, None::<&Constraint>, None)];
        let mut seen = vec![&self.target.id];
        let mut uncertain = None;
        while let Some((table, first, nullable)) = todo.pop() {
            for key in &table.constraints {
                let is_cascade =
                    |far: &&crate::ledger::Reference| far.on_delete.as_deref() == Some("cascade");
                let Some(far) = key.references.as_ref().filter(is_cascade) else { continue };
                let may_be_null = |name: &&crate::ledger::Text| {
                    table.field(name).is_none_or(|field| field.nullable != Some(false))
                };
                let first = first.unwrap_or(key);
                let nullable = nullable.or(key.fields.iter().find(may_be_null));
                if far.dataset == self.origin.id && !self.job_copies_key(first) {
                    let reason = format!(
                        "a delete cascades by {}, and nothing shows that this is the same person",
                        first.fields.join(", ")
                    );
                    uncertain =
                        Some(ErasureOutcome::new(Erasure::Unknown, reason, Some(first.at.clone())));
                } else if far.dataset == self.origin.id {
                    let unless =
                        nullable.map(|name| format!(", unless {name} is null")).unwrap_or_default();
                    let reason =
                        format!("the delete cascades by {}{unless}", first.fields.join(", "));
                    return Some(ErasureOutcome::new(
                        Erasure::Follows,
                        reason,
                        Some(first.at.clone()),
                    ));
                } else if !seen.contains(&&far.dataset) {
                    seen.push(&far.dataset);
                    if let Some(next) = self.ledger.dataset(&far.dataset) {
                        todo.push((next, Some(first), nullable));
                    }
                }
            }
        }
        uncertain
    }

    /// Whether the job that makes the copy takes this key from the same row, or from the row that it names.
    fn job_copies_key(&self, key: &Constraint) -> bool {
        let file = |edge: &'_ Edge| edge.evidence.last().map(|step| step.file.clone());
        let far = key.references.as_ref().map(|far| &far.dataset);
        self.ledger.edges.iter().any(|other| {
            other.to.dataset == self.target.id
                && other.to.field.as_ref().is_some_and(|name| key.fields.contains(name))
                && (other.from.dataset == self.source.id || Some(&other.from.dataset) == far)
                && other.by == self.edge.by
                && file(other) == file(self.edge)
        })
    }

    /// The outcome if the job that deletes the origin's row also deletes from the target.
    fn by_same_job(&self) -> Option<ErasureOutcome> {
        let is_keyed = |one: &&Removal| {
            one.kind == RemovalKind::Delete && one.when.is_none() && one.by.is_some()
        };
        let is_along = |own: &&Removal| {
            self.origin.lifecycle.iter().filter(is_keyed).any(|other| other.by == own.by)
        };
        let own = self
            .target
            .lifecycle
            .iter()
            .filter(is_keyed)
            .find(is_along)
            .filter(|_| self.target.id != self.origin.id)?;
        let by = if own.fields.is_empty() {
            String::new()
        } else {
            format!(", by {},", own.fields.join(", "))
        };
        let reason = format!(
            "if the row is deleted by {}, and its delete here{by} finds the same person",
            own.by.as_ref()?
        );
        Some(ErasureOutcome::new(Erasure::Follows, reason, Some(own.at.clone())))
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
