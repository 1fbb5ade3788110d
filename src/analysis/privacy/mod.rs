//! Where personal data goes, in what form, and whether deleting it at its origin reaches each copy.

mod deletes;
mod erasure;
pub mod holders;
mod names;
mod row_keys;
pub mod spread;
mod upstream;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

pub use erasure::{Erasure, ErasureOutcome};
use spread::Reached;

use super::gaps;
use super::index::Index;
use super::metadata::{self, Metadata, PII};
use super::select::{self, SelectError};
use crate::ledger::policy::Form;
use crate::ledger::{Class, ConstraintKind, Dataset, Edge, End, Gap, Kind, Ledger, Role, Text};

/// A tagged field that is not a copy of another tagged field.
pub struct Origin<'l> {
    /// The tag is explicit. Otherwise only the field's name suggests it.
    pub is_confirmed: bool,
    /// The field downstream whose name suggests it, if its own does not.
    pub suggested_by: Option<End>,
    /// The places that the value reaches, starting with the origin itself.
    pub places: Vec<Reached<'l>>,
}

impl Origin<'_> {
    pub fn end(&self) -> &End {
        &self.places[0].end
    }
}

pub struct DataCopy<'l> {
    pub end: End,
    pub dataset: &'l Dataset,
    pub origin: End,
    pub is_confirmed: bool,
    pub suggested_by: Option<End>,
    pub form: Form,
    pub class: Class,
    pub outcome: ErasureOutcome,
    /// The fields of its dataset by which a person's rows are found.
    pub keys: Vec<Text>,
    pub path: Vec<&'l Edge>,
    /// Every edge that carries the value here.
    pub incoming: Vec<&'l Edge>,
}

pub struct Privacy<'l> {
    pub ledger: &'l Ledger,
    /// Grouped by origin. Each group starts with the origin itself.
    pub copies: Vec<DataCopy<'l>>,
    /// The gaps that could hide more copies.
    pub gaps: Vec<&'l Gap>,
    /// No field was named, so this is about all personal data.
    pub is_survey: bool,
}

impl Privacy<'_> {
    /// The origins whose rows nothing deletes, so that no deletion ever starts.
    pub fn never_deleted(&self) -> Vec<&DataCopy<'_>> {
        let origins = self.copies.iter().filter(|copy| copy.end == copy.origin);
        origins.filter(|copy| deletes::is_never_deleted(self.ledger, copy.dataset)).collect()
    }

    /// The jobs that handle the data, each with its first edge. An unnamed job is listed by its file.
    pub fn jobs(&self) -> BTreeMap<&Text, &Edge> {
        let edges = self.copies.iter().rev().flat_map(|copy| &copy.incoming);
        edges
            .filter_map(|edge| {
                Some((edge.by.as_ref().or(edge.evidence.last().map(|step| &step.file))?, *edge))
            })
            .collect()
    }
}

/// Analyses the given fields, or if there are none, all that are tagged or look personal.
pub fn privacy<'l>(ledger: &'l Ledger, fields: &[String]) -> Result<Privacy<'l>, SelectError> {
    let index = Index::new(ledger);
    let mut all = if fields.is_empty() { origins(&index, PII) } else { Vec::new() };
    for field in fields {
        let end = select::select(&index, field)?.end;
        let ends = match ledger.dataset(&end.dataset) {
            Some(dataset) if end.field.is_none() => {
                let mut ends = candidates(dataset, PII);
                if ends.is_empty() {
                    for one in &dataset.fields {
                        ends.push((End::of_field(&end.dataset, &one.name), true));
                    }
                }
                ends
            }
            _ => vec![(end, true)],
        };
        all.extend(ends.iter().map(|(end, is_confirmed)| Origin {
            is_confirmed: *is_confirmed,
            suggested_by: None,
            places: spread::propagate(&index, end, &|end| !is_marked_not_personal(ledger, end)),
        }));
    }
    let copies = copies(&index, &all);
    let holding = copies.iter().filter(|copy| copy.form != Form::Aggregated).map(|copy| &copy.end);
    Ok(Privacy {
        ledger,
        gaps: gaps::hiding_consumers(ledger, holding),
        copies,
        is_survey: fields.is_empty(),
    })
}

fn is_marked_not_personal(ledger: &Ledger, end: &End) -> bool {
    metadata::field(ledger, end).is_some_and(|field| Metadata::from(field).is_marked_not_personal())
}

/// The fields that may have the tag, each with whether that is confirmed. A tag on the dataset
/// confirms a personal-looking name.
fn candidates(dataset: &Dataset, tag: &str) -> Vec<(End, bool)> {
    let is_pii = tag.eq_ignore_ascii_case(PII);
    let dataset_tag = Metadata::from(dataset).is_tagged(tag);
    let is_open = !Metadata::from(dataset).is_marked_not_personal() && dataset.kind != Kind::Log;
    let candidate = |field: &crate::ledger::Field| {
        let is_confirmed = match Metadata::from(field).is_tagged(tag) {
            Some(is_tagged) => is_tagged.then_some(true)?,
            None if is_pii => (is_open && names::looks_personal(dataset, field))
                .then_some(dataset_tag == Some(true))?,
            None => dataset_tag.filter(|is_tagged| *is_tagged)?,
        };
        Some((End::of_field(&dataset.id, &field.name), is_confirmed))
    };
    dataset.fields.iter().filter_map(candidate).collect()
}

/// A request, a cache and a third party's reply are origins only for values that do not pass through a store.
fn only_passes(kind: Kind) -> bool {
    matches!(kind, Kind::Endpoint | Kind::Cache | Kind::External)
}

pub(super) fn origins<'l>(index: &Index<'l>, tag: &str) -> Vec<Origin<'l>> {
    let ledger = index.ledger;
    let rank = |(end, is_confirmed): &(End, bool)| {
        (!is_confirmed, index.kind(end).is_some_and(only_passes))
    };
    let mut all: Vec<_> =
        ledger.datasets.iter().flat_map(|dataset| candidates(dataset, tag)).collect();
    let is_pii = tag.eq_ignore_ascii_case(PII);
    let upstream = if is_pii { personal_sources(index, &all) } else { FxHashMap::default() };
    let mut sources = Vec::from_iter(upstream.keys().map(|end| (end.clone(), false)));
    sources.sort();
    all.append(&mut sources);
    all.sort_by_key(rank);
    let mut found = Vec::new();
    let mut covered = FxHashSet::default();
    let mut starts = FxHashSet::<End>::default();
    for peers in all.chunk_by(|a, b| rank(a) == rank(b)) {
        let (is_proposed, is_passing) = rank(&peers[0]);
        let fed = raw_copies_of(index, peers);
        // Fields fed by a peer come last. In a cycle, the first field becomes the origin of the rest.
        let (first, last): (Vec<_>, Vec<_>) = peers.iter().partition(|(end, _)| !fed.contains(end));
        for (end, _) in first.into_iter().chain(last) {
            if covered.contains(end) {
                continue;
            }
            let may_enter = |next: &End| {
                !(is_passing && starts.contains(next)
                    || is_pii && is_marked_not_personal(ledger, next))
            };
            let places = spread::propagate(index, end, &may_enter);
            covered.extend(
                places
                    .iter()
                    .filter(|place| place.form == Form::Raw)
                    .map(|place| place.end.clone()),
            );
            starts.insert(end.clone());
            let is_kept = !is_passing || index.kind(end) == Some(Kind::Cache);
            if is_kept || !is_proposed || places.len() > 1 {
                let suggested_by = upstream.get(end).cloned();
                found.push(Origin { is_confirmed: !is_proposed, suggested_by, places });
            }
        }
    }
    found
}

/// The untagged fields from which a candidate with a personal name is copied.
fn personal_sources(index: &Index, candidates: &[(End, bool)]) -> FxHashMap<End, End> {
    let has_personal_name = |end: &&End| {
        let found = index.ledger.dataset(&end.dataset).zip(metadata::field(index.ledger, end));
        found.is_some_and(|(dataset, field)| names::looks_personal(dataset, field))
    };
    let named = candidates.iter().map(|(end, _)| end).filter(has_personal_name);
    upstream::sources(index, &Vec::from_iter(named.cloned()))
}

/// The places that the values of `starts` reach in raw form.
fn raw_copies_of(index: &Index, starts: &[(End, bool)]) -> FxHashSet<End> {
    let mut seen = FxHashSet::default();
    let mut todo = Vec::from_iter(starts.iter().map(|(end, _)| end.clone()));
    while let Some(end) = todo.pop() {
        let edges = index.outgoing(&end).filter(|edge| {
            edge.role == Role::Direct && spread::form_after(Form::Raw, edge) == Form::Raw
        });
        let onward = edges.map(|edge| super::Direction::Down.follow(edge, end.field.as_deref()));
        todo.extend(onward.filter(|next| *next != end && seen.insert(next.clone())));
    }
    seen
}

/// The copies of one field, whatever it holds.
pub(super) fn copies_of<'l>(index: &Index<'l>, end: &End) -> Vec<DataCopy<'l>> {
    copies(
        index,
        &[Origin {
            is_confirmed: true,
            suggested_by: None,
            places: spread::propagate(index, end, &|_| true),
        }],
    )
}

/// A place that the value reaches in several forms is listed once, in the least protected form.
pub(super) fn copies<'l>(index: &Index<'l>, origins: &[Origin<'l>]) -> Vec<DataCopy<'l>> {
    let mut all = Vec::new();
    let mut known_keys = FxHashMap::default();
    for origin in origins {
        let places = &origin.places;
        let start = origin.end();
        let keys =
            known_keys.entry(&start.dataset).or_insert_with(|| key_fields(index, &start.dataset));
        let mut least_protected = FxHashMap::<_, Form>::default();
        for place in places {
            least_protected
                .entry(&place.end)
                .and_modify(|form| *form = place.form.min(*form))
                .or_insert(place.form);
        }
        for ((number, place), fate) in
            places.iter().enumerate().zip(erasure::outcomes(index, places))
        {
            let Some(dataset) = index
                .ledger
                .dataset(&place.end.dataset)
                .filter(|_| least_protected[&place.end] == place.form)
            else {
                continue;
            };
            let itself = place.end.field.iter().filter(|_| {
                place.form == Form::Raw
                    && (dataset.kind.is_table()
                        || matches!(
                            dataset.kind,
                            Kind::Index | Kind::File | Kind::Topic | Kind::External
                        ))
            });
            all.push(DataCopy {
                end: place.end.clone(),
                dataset,
                origin: start.clone(),
                is_confirmed: origin.is_confirmed,
                suggested_by: origin.suggested_by.clone(),
                form: place.form,
                class: place.class,
                outcome: fate,
                keys: keys.get(&dataset.id).cloned().unwrap_or_else(|| itself.cloned().collect()),
                path: spread::best_path(places, number),
                incoming: place.incoming.iter().map(|(_, edge)| *edge).collect(),
            });
        }
    }
    all
}

/// By dataset, the fields that hold a table's key: its own, the foreign keys to it, and their copies.
fn key_fields(index: &Index, table: &Text) -> FxHashMap<Text, Vec<Text>> {
    let mut todo = Vec::new();
    for dataset in &index.ledger.datasets {
        let is_key = |key: &&crate::ledger::Constraint| match &key.references {
            Some(far) => far.dataset == *table && dataset.id != *table,
            None => key.kind == ConstraintKind::PrimaryKey && dataset.id == *table,
        };
        todo.extend(
            dataset
                .constraints
                .iter()
                .filter(is_key)
                .flat_map(|key| &key.fields)
                .map(|name| End::of_field(&dataset.id, name)),
        );
    }
    let mut keys = FxHashMap::<_, Vec<_>>::default();
    let mut next = 0;
    while let Some(end) = todo.get(next).cloned() {
        next += 1;
        let own = keys.entry(end.dataset.clone()).or_default();
        if let Some(name) = end.field.as_ref().filter(|name| !own.contains(*name)) {
            own.push(name.clone());
            let copies = index.outgoing(&end).filter(|edge| {
                edge.to.field.is_some() && (edge.transform <= crate::ledger::Transform::Extract)
            });
            todo.extend(copies.map(|edge| edge.to.clone()));
        }
    }
    keys
}
