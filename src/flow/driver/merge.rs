//! Unites the findings of several interpreters, each of which numbers its own places and queries.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::Span;
use crate::flow::findings::{Findings, Flow, Place, Query, Source, SqlPart, Write, digest};
use crate::ledger::Kind;

#[derive(Default)]
struct Merged {
    all: Findings,
    places: FxHashMap<(Kind, String, Option<usize>), usize>,
    queries: FxHashMap<u64, usize>,
    gaps: FxHashMap<(Span, String), usize>,
    /// The digest of each other finding, with the part that had it first.
    seen: FxHashMap<u64, usize>,
    part: usize,
}

/// The merged numbers of one part's places and queries.
#[derive(Default)]
struct Numbers {
    places: Vec<usize>,
    queries: Vec<usize>,
}

impl Numbers {
    fn renumber(&self, source: &mut Source) {
        match source {
            Source::Place(place) => *place = self.places[*place],
            Source::Query(query) => *query = self.queries[*query],
        }
    }

    fn renumber_flows(&self, flows: &mut [Flow]) {
        for flow in flows {
            for source in flow.candidate_sources.iter_mut().chain([&mut flow.from.source]) {
                self.renumber(source);
            }
        }
    }
}

pub fn merge(mut parts: Vec<Findings>) -> Findings {
    if let [_] = &parts[..] {
        return parts.swap_remove(0);
    }
    let mut merged = Merged::default();
    for part in parts {
        merged.add(part);
        merged.part += 1;
    }
    let mut all = merged.all;
    all.files.sort_unstable();
    all.files.dedup();
    all.definitions.sort_unstable();
    all.definitions.dedup();
    all
}

impl Merged {
    /// Whether no earlier part had a finding with this key.
    fn is_new(&mut self, key: impl Hash) -> bool {
        *self.seen.entry(digest(key)).or_insert(self.part) == self.part
    }

    fn add(&mut self, part: Findings) {
        let mut numbers = Numbers::default();
        for place in part.places {
            numbers.places.push(self.add_place(place));
        }
        for query in part.queries {
            let number = self.add_query(query, &numbers);
            numbers.queries.push(number);
        }
        for write in part.writes {
            self.add_write(write, &numbers);
        }
        for mut declaration in part.declarations {
            declaration.place = numbers.places[declaration.place];
            for (target, _) in declaration.columns.iter_mut().flat_map(|one| &mut one.references) {
                *target = numbers.places[*target];
            }
            if self.is_new(("declaration", declaration.place, declaration.at)) {
                self.all.declarations.push(declaration);
            }
        }
        for (mut field, at) in part.field_mentions {
            numbers.renumber(&mut field.source);
            if self.is_new(("mention", &field, at)) {
                self.all.field_mentions.push((field, at));
            }
        }
        for (mut field, check) in part.validations {
            numbers.renumber(&mut field.source);
            if self.is_new(("validation", &field, &check)) {
                self.all.validations.push((field, check));
            }
        }
        for (from, to, at) in part.dataset_flows {
            let flow = (numbers.places[from], numbers.places[to], at);
            if self.is_new(("dataset flow", flow)) {
                self.all.dataset_flows.push(flow);
            }
        }
        for mut removal in part.removals {
            removal.place = numbers.places[removal.place];
            if self.is_new(("removal", removal.place, removal.at)) {
                self.all.removals.push(removal);
            }
        }
        let earlier = self.all.deletions.len();
        for mut deletion in part.deletions {
            numbers.renumber(&mut deletion.target);
            for (other, _) in &mut deletion.along_with {
                *other += earlier;
            }
            self.all.deletions.push(deletion);
        }
        let marks = part.deletion_marks.into_iter();
        self.all
            .deletion_marks
            .extend(marks.map(|(place, column)| (numbers.places[place], column)));
        for mut gap in part.gaps {
            for source in &mut gap.reads {
                numbers.renumber(source);
            }
            for endpoint in &mut gap.endpoints {
                *endpoint = numbers.places[*endpoint];
            }
            match self.gaps.entry((gap.at, gap.message.clone())) {
                Entry::Occupied(known) => {
                    let known = &mut self.all.gaps[*known.get()];
                    extend_distinct(&mut known.reads, gap.reads);
                    extend_distinct(&mut known.endpoints, gap.endpoints);
                }
                Entry::Vacant(new) => {
                    new.insert(self.all.gaps.len());
                    self.all.gaps.push(gap);
                }
            }
        }
        self.all.files.extend(part.files);
        self.all.definitions.extend(part.definitions);
    }

    fn add_place(&mut self, place: Place) -> usize {
        let next = self.all.places.len();
        let number =
            *self.places.entry((place.kind, place.name.clone(), place.package)).or_insert(next);
        if number == next {
            self.all.places.push(place);
            return number;
        }
        let known = &mut self.all.places[number].properties;
        for (key, text) in place.properties {
            if known.iter().all(|(other, _)| *other != key) {
                known.push((key, text));
            }
        }
        number
    }

    fn add_query(&mut self, mut query: Query, numbers: &Numbers) -> usize {
        let mut flows = Vec::new();
        for list in query.flows_mut() {
            numbers.renumber_flows(list);
            flows.push(Vec::from_iter(list.iter().map(Flow::digest)));
        }
        for (_, view) in &mut query.views {
            *view = numbers.places[*view];
        }
        let literal =
            |part: &SqlPart| if let SqlPart::Literal(text, _) = part { Some(*text) } else { None };
        let text = Vec::from_iter(query.text.iter().map(literal));
        let key = digest((query.at, query.class, text, flows, &query.views));
        let next = self.all.queries.len();
        let number = *self.queries.entry(key).or_insert(next);
        if number == next {
            self.all.queries.push(query);
        }
        number
    }

    fn add_write(&mut self, mut write: Write, numbers: &Numbers) {
        write.place = numbers.places[write.place];
        numbers.renumber_flows(&mut write.flows);
        let is_new = if write.defined_columns.is_some() {
            let flows = Vec::from_iter(write.flows.iter().map(Flow::digest));
            self.is_new(("definition", write.place, write.at, flows))
        } else {
            write.flows.retain(|flow| self.is_new(("flow", write.place, write.job, flow.digest())));
            !write.flows.is_empty()
        };
        if is_new {
            self.all.writes.push(write);
        }
    }
}

pub fn extend_distinct<T: Copy + Eq + Hash>(list: &mut Vec<T>, more: Vec<T>) {
    let mut known: FxHashSet<_> = list.iter().copied().collect();
    list.extend(more.into_iter().filter(|one| known.insert(*one)));
}
