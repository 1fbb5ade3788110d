//! Schema Registry's strict rules for JSON Schema: the reader must take all that the writer may write.

mod combined;
mod fault;
mod forms;
mod keywords;
mod objects;

use std::cmp::Reverse;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Certainty, Incompatibility};
use crate::ledger::Text;
use crate::ledger::schema::JsonType;
use crate::limits;
use fault::{Fault, Problem, is_refused, narrower};
pub use forms::is_older;
use forms::{Form, Forms, Keywords};

/// The most pairs of forms that are compared, and the most faults that are kept for one.
const MAX_STEPS: usize = 500_000;
const MAX_FAULTS: usize = 50;

pub fn incompatibilities(reader: &[JsonType], writer: &[JsonType]) -> Vec<Incompatibility> {
    let forms = Forms::new(reader, writer);
    let mut faults = Comparison::new(&forms).run();
    if forms::has_merged_parts(reader) || forms::has_merged_parts(writer) {
        faults = faults.into_iter().map(|fault| fault.at_most(Certainty::Doubt)).collect();
    }
    // The keywords that an older ledger lacks would only make a reader stricter.
    if faults.is_empty() && is_older(reader) {
        faults.push(Fault::new(Problem::OlderLedger));
    }
    faults.into_iter().map(Fault::explain).collect()
}

/// The forms of a reader and a writer.
type Pair = (usize, usize);

struct Comparison<'s> {
    forms: &'s Forms<'s>,
    memo: FxHashMap<Pair, Vec<Fault>>,
    in_progress: FxHashSet<Pair>,
    /// Pairs that were met again while in progress, and taken to be compatible to end the recursion.
    assumed: FxHashSet<Pair>,
    patterns: FxHashMap<Text, Option<Regex>>,
    steps: usize,
}

impl<'s> Comparison<'s> {
    fn new(forms: &'s Forms<'s>) -> Self {
        Self {
            forms,
            memo: FxHashMap::default(),
            in_progress: FxHashSet::default(),
            assumed: FxHashSet::default(),
            patterns: FxHashMap::default(),
            steps: 0,
        }
    }

    /// Starts again, keeping what was refused, for as long as a pass rests on a wrong assumption.
    fn run(mut self) -> Vec<Fault> {
        let [reader, writer] = self.forms.roots;
        loop {
            let faults = self.compare(reader, writer);
            self.memo.retain(|_, faults| is_refused(faults));
            if is_refused(&faults)
                || !self.assumed.drain().any(|pair| self.memo.contains_key(&pair))
            {
                return faults;
            }
        }
    }

    fn compare(&mut self, reader: usize, writer: usize) -> Vec<Fault> {
        let pair = (reader, writer);
        self.steps += 1;
        if let Some(faults) = self.memo.get(&pair) {
            return faults.clone();
        }
        if self.steps > MAX_STEPS || self.in_progress.len() > limits::NESTING {
            return vec![Fault::new(Problem::TooLarge)];
        }
        if !self.in_progress.insert(pair) {
            self.assumed.insert(pair);
            return Vec::new();
        }
        let mut faults = self.compare_forms(reader, writer);
        faults.sort_by_key(|fault| Reverse(fault.certainty));
        faults.dedup();
        faults.truncate(MAX_FAULTS);
        self.in_progress.remove(&pair);
        self.memo.insert(pair, faults.clone());
        faults
    }

    fn compare_forms(&mut self, reader: usize, writer: usize) -> Vec<Fault> {
        let forms = self.forms;
        match (forms.get(reader), forms.get(writer)) {
            (Form::Any, _) | (_, Form::Nothing) => Vec::new(),
            (Form::Newer(read), Form::Typed(written))
            | (Form::Typed(read), Form::Newer(written)) => {
                let mut faults = self.compare_shared_properties(*read, *written);
                faults.push(Fault::new(Problem::OlderLedger));
                faults
            }
            (Form::Newer(_), _) | (_, Form::Newer(_)) => vec![Fault::new(Problem::OlderLedger)],
            (Form::All(parts), _) => self.compare_all(parts, writer),
            (Form::Choice { branches, is_exclusive }, _) => {
                self.compare_choice(reader, (branches, *is_exclusive), writer)
            }
            (_, Form::All(parts)) => self.closest(parts.iter().map(|&part| (reader, part))),
            (_, Form::Choice { branches, .. }) => self.compare_single(reader, branches),
            (Form::Unread(read), Form::Unread(written)) if read == written && *read != 0 => {
                Vec::new()
            }
            (Form::Unread(_), _) | (_, Form::Unread(_)) => vec![Fault::new(Problem::Unread)],
            (Form::Nothing, _) => vec![narrower("takes no value")],
            (Form::Values(read), Form::Values(written)) if holds_all(read, written) => Vec::new(),
            (Form::Values(_), _) => vec![narrower("takes fewer values")],
            // What the reader rules out, the writer must rule out too, so the sides change places.
            (Form::Not(read), Form::Not(written)) => {
                let worst = self.compare(*written, *read).first().map(|fault| fault.certainty);
                Vec::from_iter(worst.map(|worst| narrower("rules out more values").at_most(worst)))
            }
            (Form::Not(_), _) => vec![narrower("rules out more values")],
            (Form::Typed(read), Form::Typed(written)) => self.compare_keywords(*read, *written),
            (Form::Typed(read), _) => self.compare_keywords(*read, Keywords::none()),
        }
    }
}

fn holds_all(all: &[u64], some: &[u64]) -> bool {
    let all: FxHashSet<_> = all.iter().collect();
    some.iter().all(|one| all.contains(one))
}
