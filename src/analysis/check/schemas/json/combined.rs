//! `allOf`, `anyOf` and `oneOf`. Schema Registry matches their parts one to one, so it refuses some changes that
//! lose no value.

use std::mem::discriminant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::Certainty;
use super::fault::{Fault, Problem, is_refused, narrower};
use super::forms::Form;
use super::{Comparison, MAX_STEPS, Pair};

const NO_CHOICE: &str = "has no choice for all that is written";

impl Comparison<'_> {
    /// No faults if any of the pairs has none, and otherwise those of the pair that is most alike.
    pub(super) fn closest(&mut self, pairs: impl Iterator<Item = Pair>) -> Vec<Fault> {
        let mut best = None;
        for (reader, writer) in pairs {
            let faults = self.compare(reader, writer);
            if faults.is_empty() || self.steps > MAX_STEPS {
                return faults;
            }
            let is_unlike = match (self.forms.get(reader), self.forms.get(writer)) {
                (Form::Typed(read), Form::Typed(written)) => {
                    read.kind.zip(written.kind).is_some_and(|(a, b)| a != b)
                }
                (Form::All(_), _) | (_, Form::All(_)) => false,
                (read, written) => discriminant(read) != discriminant(written),
            };
            let strays = faults.iter().filter(|one| one.problem == Problem::AddedToOpen).count();
            let rank = (is_refused(&faults), is_unlike, faults.len(), strays);
            if best.as_ref().is_none_or(|(best, _)| rank < *best) {
                best = Some((rank, faults));
            }
        }
        best.map(|(_, faults)| faults).unwrap_or_default()
    }

    /// Each part of the reader must take what is written.
    pub(super) fn compare_all(&mut self, parts: &[usize], writer: usize) -> Vec<Fault> {
        let mut faults: Vec<_> =
            parts.iter().flat_map(|&part| self.compare(part, writer)).collect();
        let written = match self.forms.get(writer) {
            Form::All(parts) => parts.len(),
            _ => 1,
        };
        // A lone part may itself have several.
        if faults.is_empty() && parts.len() > written && !self.is_wrapper(writer) {
            faults.push(Fault::new(Problem::Rebuilt("combines more schemas")));
        }
        faults
    }

    fn is_wrapper(&self, form: usize) -> bool {
        matches!(self.forms.get(form), Form::All(parts) if parts.len() == 1)
    }

    /// The reader has no choices, and the writer has.
    pub(super) fn compare_single(&mut self, reader: usize, written: &[usize]) -> Vec<Fault> {
        let mut faults: Vec<_> =
            written.iter().flat_map(|&one| self.compare(reader, one)).collect();
        if faults.is_empty() && !self.forms.is_older {
            faults.push(Fault::new(Problem::Rebuilt("has one schema in place of a choice")));
        }
        faults
    }

    pub(super) fn compare_choice(
        &mut self,
        reader: usize,
        (read, is_exclusive): (&[usize], bool),
        writer: usize,
    ) -> Vec<Fault> {
        let branches = read.iter().map(|&branch| (branch, writer));
        let (written, was_exclusive) = match self.forms.get(writer) {
            Form::Choice { branches, is_exclusive } => (branches, *is_exclusive),
            Form::All(parts) => {
                return self.closest(parts.iter().map(|&part| (reader, part)).chain(branches));
            }
            _ => return self.closest(branches),
        };
        let mut faults = Vec::new();
        for (place, &one) in written.iter().enumerate() {
            faults.extend(self.closest(starting_at(read, place).map(|branch| (branch, one))));
        }
        if is_refused(&faults) && read.len() < written.len() {
            return vec![narrower(NO_CHOICE)];
        }
        if is_refused(&faults) || self.forms.is_older {
            return faults;
        }
        if is_exclusive && !was_exclusive {
            faults.push(Fault::new(Problem::Rebuilt(
                "has oneOf in place of anyOf or a list of types",
            )));
        } else if !self.match_one_to_one(read, written) {
            let is_sure = self.steps <= MAX_STEPS;
            let fault = Fault::new(Problem::Rebuilt("has one choice in place of several"));
            faults.push(if is_sure { fault } else { fault.at_most(Certainty::Doubt) });
        }
        faults
    }

    /// Whether each of the writer's branches can be given a branch of the reader to itself.
    fn match_one_to_one(&mut self, read: &[usize], written: &[usize]) -> bool {
        let mut taken = FxHashMap::default();
        (0..written.len())
            .all(|place| self.assign(place, (read, written), &mut taken, &mut FxHashSet::default()))
    }

    /// Finds a reader's branch for the writer's at `place`, moving those that were given one before if need be.
    fn assign(
        &mut self,
        place: usize,
        (read, written): (&[usize], &[usize]),
        taken: &mut FxHashMap<usize, usize>,
        tried: &mut FxHashSet<usize>,
    ) -> bool {
        for branch in starting_at(read, place) {
            if self.steps > MAX_STEPS || tried.len() > crate::limits::NESTING {
                self.steps = MAX_STEPS + 1;
                return false;
            }
            if tried.contains(&branch) || is_refused(&self.compare(branch, written[place])) {
                continue;
            }
            tried.insert(branch);
            let holder = taken.get(&branch).copied();
            if holder.is_none_or(|holder| self.assign(holder, (read, written), taken, tried)) {
                taken.insert(branch, place);
                return true;
            }
        }
        false
    }
}

/// A branch has most often kept its place, so the search starts there.
fn starting_at(branches: &[usize], place: usize) -> impl Iterator<Item = usize> {
    let (before, after) = branches.split_at(place.min(branches.len()));
    after.iter().chain(before).copied()
}
