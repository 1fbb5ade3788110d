//! Where personal data goes, in what form, and whether deleting it at its origin reaches each copy.

mod erasure;
mod names;
pub mod spread;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

pub use erasure::{Erasure, Fate};
use spread::Reached;

use super::gaps;
use super::index::Index;
use super::select::{self, SelectError};
use super::stated::{self, PII, Said};
use crate::ledger::policy::Form;
use crate::ledger::{Class, ConstraintKind, Dataset, Edge, End, Gap, Kind, Ledger, Role, Text};

/// A field that holds data of some tag, and that is no copy of another such.
pub struct Origin<'l> {
    /// Someone has said so. Otherwise only its name suggests it.
    pub is_confirmed: bool,
    /// Itself first.
    pub places: Vec<Reached<'l>>,
}

impl Origin<'_> {
    pub fn end(&self) -> &End {
        &self.places[0].end
    }
}

pub struct Copy<'l> {
    pub end: End,
    pub dataset: &'l Dataset,
    pub origin: End,
    pub is_confirmed: bool,
    pub form: Form,
    pub class: Class,
    pub fate: Fate,
    /// The fields of its dataset by which a person's rows are found.
    pub keys: Vec<Text>,
    pub path: Vec<&'l Edge>,
    /// Each edge that brings it.
    pub arrivals: Vec<&'l Edge>,
}

pub struct Privacy<'l> {
    pub ledger: &'l Ledger,
    /// By origin, each origin first.
    pub copies: Vec<Copy<'l>>,
    /// Those that could hide more copies.
    pub gaps: Vec<&'l Gap>,
}

impl Privacy<'_> {
    /// The jobs that handle the data, each with the first edge that shows it. One with no name goes by its file.
    pub fn jobs(&self) -> BTreeMap<&Text, &Edge> {
        let edges = self.copies.iter().rev().flat_map(|copy| &copy.arrivals);
        edges
            .filter_map(|edge| {
                Some((edge.by.as_ref().or(edge.evidence.last().map(|step| &step.file))?, *edge))
            })
            .collect()
    }
}

/// Of these fields, or with none of all that are tagged or look personal.
pub fn privacy<'l>(ledger: &'l Ledger, fields: &[String]) -> Result<Privacy<'l>, SelectError> {
    let index = Index::new(ledger);
    let mut all = if fields.is_empty() { origins(&index, PII) } else { Vec::new() };
    for field in fields {
        let end = select::select(&index, field)?.end;
        let own = ledger.dataset(&end.dataset).filter(|_| end.field.is_none());
        let mut ends: Vec<_> =
            own.into_iter().flat_map(|dataset| candidates(dataset, PII)).collect();
        ends.extend(
            own.iter()
                .filter(|_| ends.is_empty())
                .flat_map(|own| &own.fields)
                .map(|one| (End::of(&end.dataset, &one.name), true))
                .collect::<Vec<_>>(),
        );
        ends.extend(own.is_none().then_some((end, true)));
        all.extend(ends.iter().map(|(end, is_confirmed)| Origin {
            is_confirmed: *is_confirmed,
            places: spread::from(&index, end, &|end| !is_cleared(ledger, end)),
        }));
    }
    let copies = copies(&index, &all);
    let holding = copies.iter().filter(|copy| copy.form != Form::Aggregated).map(|copy| &copy.end);
    Ok(Privacy { ledger, gaps: gaps::hiding_consumers(ledger, holding), copies })
}

fn is_cleared(ledger: &Ledger, end: &End) -> bool {
    stated::field(ledger, end).is_some_and(|field| Said::from(field).is_cleared())
}

/// Each with whether it is confirmed. In a dataset that has the tag, a name is enough.
fn candidates(dataset: &Dataset, tag: &str) -> Vec<(End, bool)> {
    let (is_pii, said) = (tag.eq_ignore_ascii_case(PII), Said::from(dataset).is_tagged(tag));
    let is_open = !Said::from(dataset).is_cleared() && dataset.kind != Kind::Log;
    let candidate = |field: &crate::ledger::Field| {
        let is_confirmed = match Said::from(field).is_tagged(tag) {
            Some(is_tagged) => is_tagged.then_some(true)?,
            None if is_pii => {
                (is_open && names::looks_personal(dataset, field)).then_some(said == Some(true))?
            }
            None => said.filter(|is_tagged| *is_tagged)?,
        };
        Some((End::of(&dataset.id, &field.name), is_confirmed))
    };
    dataset.fields.iter().filter_map(candidate).collect()
}

pub(super) fn origins<'l>(index: &Index<'l>, tag: &str) -> Vec<Origin<'l>> {
    let ledger = index.ledger;
    // A request keeps nothing, so it is only the origin of what does not pass through a store.
    let rank = |(end, is_confirmed): &(End, bool)| {
        (!is_confirmed, index.kind(end) == Some(Kind::Endpoint))
    };
    let mut all: Vec<_> =
        ledger.datasets.iter().flat_map(|dataset| candidates(dataset, tag)).collect();
    all.sort_by_key(rank);
    let (mut found, mut covered, mut starts) =
        (Vec::new(), FxHashSet::default(), FxHashSet::<End>::default());
    for peers in all.chunk_by(|a, b| rank(a) == rank(b)) {
        let ((is_proposed, is_request), fed) = (rank(&peers[0]), fed_by(index, peers));
        // Those that feed each other in a ring come last, and the first of them stands for the rest.
        let (first, last): (Vec<_>, Vec<_>) = peers.iter().partition(|(end, _)| !fed.contains(end));
        for (end, _) in first.into_iter().chain(last) {
            if covered.contains(end) {
                continue;
            }
            let may_enter = |next: &End| {
                !(is_request && starts.contains(next)
                    || tag.eq_ignore_ascii_case(PII) && is_cleared(ledger, next))
            };
            let places = spread::from(index, end, &may_enter);
            covered.extend(
                places
                    .iter()
                    .filter(|place| place.form == Form::Raw)
                    .map(|place| place.end.clone()),
            );
            starts.insert(end.clone());
            found.extend(
                (!(is_request && is_proposed) || places.len() > 1)
                    .then_some(Origin { is_confirmed: !is_proposed, places }),
            );
        }
    }
    found
}

/// All that the values of these reach as they are.
fn fed_by(index: &Index, starts: &[(End, bool)]) -> FxHashSet<End> {
    let (mut seen, mut todo) =
        (FxHashSet::default(), Vec::from_iter(starts.iter().map(|(end, _)| end.clone())));
    while let Some(end) = todo.pop() {
        let edges = index.onward(&end).filter(|edge| {
            edge.role == Role::Direct && spread::after(Form::Raw, edge) == Form::Raw
        });
        let onward = edges.map(|edge| super::Direction::Down.follow(edge, end.field.as_deref()));
        todo.extend(onward.filter(|next| *next != end && seen.insert(next.clone())));
    }
    seen
}

/// The copies of one field, whatever it holds.
pub(super) fn copies_of<'l>(index: &Index<'l>, end: &End) -> Vec<Copy<'l>> {
    copies(index, &[Origin { is_confirmed: true, places: spread::from(index, end, &|_| true) }])
}

/// A place that the value reaches in several forms is listed in the most telling.
pub(super) fn copies<'l>(index: &Index<'l>, origins: &[Origin<'l>]) -> Vec<Copy<'l>> {
    let (mut all, mut known_keys) = (Vec::new(), FxHashMap::default());
    for origin in origins {
        let (places, start) = (&origin.places, origin.end());
        let keys = known_keys.entry(&start.dataset).or_insert_with(|| keys(index, &start.dataset));
        let mut plainest = FxHashMap::<_, Form>::default();
        for place in places.iter() {
            _ = plainest
                .entry(&place.end)
                .and_modify(|form| *form = place.form.min(*form))
                .or_insert(place.form);
        }
        for ((number, place), fate) in
            places.iter().enumerate().zip(erasure::fates(index.ledger, places))
        {
            let Some(dataset) = index
                .ledger
                .dataset(&place.end.dataset)
                .filter(|_| plainest[&place.end] == place.form)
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
            all.push(Copy {
                end: place.end.clone(),
                dataset,
                origin: start.clone(),
                is_confirmed: origin.is_confirmed,
                form: place.form,
                class: place.class,
                fate,
                keys: keys.get(&dataset.id).cloned().unwrap_or_else(|| itself.cloned().collect()),
                path: spread::path(places, number),
                arrivals: place.arrivals.iter().map(|(_, edge)| *edge).collect(),
            });
        }
    }
    all
}

/// By dataset, the fields that hold a table's key: its own, the foreign keys to it, and their copies.
fn keys(index: &Index, table: &Text) -> FxHashMap<Text, Vec<Text>> {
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
                .map(|name| End::of(&dataset.id, name)),
        );
    }
    let (mut keys, mut next) = (FxHashMap::<_, Vec<_>>::default(), 0);
    while let Some(end) = todo.get(next).cloned() {
        next += 1;
        let own = keys.entry(end.dataset.clone()).or_default();
        if let Some(name) = end.field.as_ref().filter(|name| !own.contains(*name)) {
            own.push(name.clone());
            let copies = index.onward(&end).filter(|edge| {
                edge.to.field.is_some() && (edge.transform <= crate::ledger::Transform::Extract)
            });
            todo.extend(copies.map(|edge| edge.to.clone()));
        }
    }
    keys
}
