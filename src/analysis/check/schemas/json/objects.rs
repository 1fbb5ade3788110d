//! Properties: those that are named, those that match a pattern, the rest, and what each requires.

use regex::RegexBuilder;

use super::super::Certainty;
use super::Comparison;
use super::fault::{Fault, Problem, is_refused, narrower};
use super::forms::{ANY, Form, Keywords};
use crate::ledger::Text;

/// What an object says of a property that it does not name.
enum Cover {
    Pattern(usize),
    Rest(usize),
    /// One of its patterns cannot be evaluated.
    Unknown,
}

fn rest(object: Keywords) -> usize {
    object.form_or_any(object.node.additional.or(object.details.unevaluated))
}

fn uncompared_pattern() -> Fault {
    Fault::new(Problem::Uncompared("patternProperties".into()))
}

impl<'s> Comparison<'s> {
    pub(super) fn compare_objects(
        &mut self,
        read: Keywords<'s>,
        written: Keywords<'s>,
    ) -> Vec<Fault> {
        let mut faults = Vec::new();
        let mut missing = Vec::new();
        for name in read.node.required.iter().filter(|name| !written.node.required.contains(name)) {
            match read.node.properties.get(name) {
                Some(&own) if self.forms.has_default(read.form(own)) => {}
                Some(_) => {
                    missing.push(name);
                    faults.push(Fault::new(Problem::Required).under(name));
                }
                None => faults.push(Fault::new(Problem::RequiredOnly).under(name)),
            }
        }
        faults.extend(self.compare_shared_properties(read, written));
        for (name, &own) in &read.node.properties {
            if !written.node.properties.contains_key(name) && !missing.contains(&name) {
                let found = self.compare_added(read.form(own), written, name);
                faults.extend(found.into_iter().map(|fault| fault.under(name)));
            }
        }
        for (name, &other) in &written.node.properties {
            if !read.node.properties.contains_key(name) {
                let found = self.compare_removed(read, written.form(other), name);
                faults.extend(found.into_iter().map(|fault| fault.under(name)));
            }
        }
        let of_rest = self.compare(rest(read), rest(written));
        if is_refused(&of_rest) {
            faults
                .push(narrower("takes fewer additional properties").at_most(of_rest[0].certainty));
        } else {
            faults.extend(of_rest);
        }
        if !self.takes_patterns(read, written) {
            faults.push(uncompared_pattern());
        }
        faults.extend(self.compare_dependencies(read, written));
        faults
    }

    pub(super) fn compare_shared_properties(
        &mut self,
        read: Keywords,
        written: Keywords,
    ) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (name, &own) in &read.node.properties {
            if let Some(&other) = written.node.properties.get(name) {
                let found = self.compare(read.form(own), written.form(other));
                faults.extend(found.into_iter().map(|fault| fault.under(name)));
            }
        }
        faults
    }

    /// `None` if the pattern cannot be evaluated.
    fn matches(&mut self, pattern: &Text, name: &str) -> Option<bool> {
        self.steps += 1;
        let build = || RegexBuilder::new(pattern).size_limit(1 << 20).build().ok();
        let regex = self.patterns.entry(pattern.clone()).or_insert_with(build);
        Some(regex.as_ref()?.is_match(name))
    }

    fn cover(&mut self, object: Keywords, name: &str) -> Cover {
        let mut cover = Cover::Rest(rest(object));
        for (pattern, &part) in &object.details.pattern_properties {
            match self.matches(pattern, name) {
                Some(true) => return Cover::Pattern(object.form(part)),
                Some(false) => {}
                None => cover = Cover::Unknown,
            }
        }
        cover
    }

    fn is_any(&self, form: usize) -> bool {
        matches!(self.forms.get(form), Form::Any)
    }

    fn compare_added(&mut self, added: usize, written: Keywords, name: &str) -> Vec<Fault> {
        match self.cover(written, name) {
            Cover::Unknown => vec![uncompared_pattern()],
            Cover::Rest(rest) if self.is_any(rest) => {
                let fault = Fault::new(Problem::AddedToOpen);
                if self.compare(added, ANY).is_empty() {
                    Vec::new()
                } else if written.details.pattern_properties.is_empty() {
                    vec![fault]
                } else {
                    // Schema Registry does not count an object that has patterns as open.
                    vec![fault.at_most(Certainty::Doubt)]
                }
            }
            Cover::Pattern(other) | Cover::Rest(other) => self.compare(added, other),
        }
    }

    fn compare_removed(&mut self, read: Keywords, removed: usize, name: &str) -> Vec<Fault> {
        let is_never_written = matches!(self.forms.get(removed), Form::Nothing);
        match self.cover(read, name) {
            _ if is_never_written => Vec::new(),
            Cover::Unknown => vec![uncompared_pattern()],
            Cover::Rest(rest) if matches!(self.forms.get(rest), Form::Nothing) => {
                vec![Fault::new(Problem::RemovedFromClosed)]
            }
            Cover::Rest(rest)
                if self.is_any(rest) && !read.details.pattern_properties.is_empty() =>
            {
                vec![Fault::new(Problem::Rebuilt(
                    "is gone from an object whose patterns do not match it",
                ))]
            }
            Cover::Pattern(own) | Cover::Rest(own) => self.compare(own, removed),
        }
    }

    /// Whether the patterns are sure to refuse nothing more. Schema Registry does not look at this.
    fn takes_patterns(&mut self, read: Keywords, written: Keywords) -> bool {
        let (own, others) = (&read.details.pattern_properties, &written.details.pattern_properties);
        let mut pairs = Vec::new();
        for (pattern, &part) in own {
            let part = read.form(part);
            if let Some(&other) = others.get(pattern) {
                pairs.push((part, written.form(other)));
                continue;
            }
            pairs.push((part, rest(written)));
            for (name, &other) in &written.node.properties {
                if self.matches(pattern, name) != Some(false) {
                    pairs.push((part, written.form(other)));
                }
            }
        }
        for (_, &other) in others.iter().filter(|(pattern, _)| !own.contains_key(*pattern)) {
            pairs.push((rest(read), written.form(other)));
        }
        pairs.into_iter().all(|(reader, writer)| self.compare(reader, writer).is_empty())
    }

    fn compare_dependencies(&mut self, read: Keywords, written: Keywords) -> Vec<Fault> {
        let mut faults = Vec::new();
        for (name, needed) in &read.details.dependent_names {
            let before = written.details.dependent_names.get(name);
            if let Some(new) = needed.iter().find(|one| before.is_none_or(|all| !all.contains(one)))
            {
                faults.push(narrower(format!("needs `{new}` beside it")).under(name));
            }
        }
        for (name, &own) in &read.details.dependent_schemas {
            let other = written.form_or_any(written.details.dependent_schemas.get(name).copied());
            let found = self.compare(read.form(own), other);
            // A schema that is new is refused, whatever it asks for.
            if let Some(worst) = found.first() {
                let certainty = if other == ANY { Certainty::Sure } else { worst.certainty };
                let fault = narrower("asks more of the object that has it");
                faults.push(fault.at_most(certainty).under(name));
            }
        }
        faults
    }
}
