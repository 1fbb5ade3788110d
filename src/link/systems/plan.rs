//! Decides which of a connector's steps run for one topic, and where its records go.

use std::cell::RefCell;

use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use super::deletes::Deletes;
use crate::ledger::{Action, Class, Connector, ConnectorStep, Evidence, StepCondition, Text};

/// Routes that depend on the record are told apart up to this many.
const MAX_PLANS: usize = 16;

/// Regular expressions that match a whole name. The reader has checked that each compiles.
#[derive(Default)]
pub struct RegexCache(RefCell<FxHashMap<(Text, bool), Option<Regex>>>);

impl RegexCache {
    pub fn get(&self, pattern: &Text, any_case: bool) -> Option<Regex> {
        let build = || {
            RegexBuilder::new(&format!("^(?:{pattern})$")).case_insensitive(any_case).build().ok()
        };
        self.0.borrow_mut().entry((pattern.clone(), any_case)).or_insert_with(build).clone()
    }

    pub fn matches(&self, pattern: &Text, name: &str) -> bool {
        self.get(pattern, false).is_some_and(|pattern| pattern.is_match(name))
    }
}

/// One path that records can take through a connector's steps.
#[derive(Clone)]
pub struct Plan {
    pub topic: String,
    pub when: Option<Text>,
    /// The steps that change fields, each with whether it only runs for some records.
    pub steps: Vec<(ConnectorStep, bool)>,
    /// The steps that change the topic.
    pub routing_evidence: Vec<Evidence>,
    /// Whether the records are change events. `None` if that is not known.
    pub is_enveloped: Option<bool>,
    /// What the records tell of a deleted row.
    pub deletes: Deletes,
    pub class: Class,
}

/// The text of a step's predicate, negated if `runs` is false.
pub fn condition(step: &ConnectorStep, runs: bool) -> Option<Text> {
    let Some(StepCondition::Predicate { name, holds }) = &step.guard else { return None };
    Some(if *holds == runs { name.clone() } else { format!("not {name}").into() })
}

pub fn and_conditions(a: &Option<Text>, b: &Option<Text>) -> Option<Text> {
    match (a, b) {
        (Some(a), Some(b)) if !a.contains(&**b) => Some(format!("{a} and {b}").into()),
        _ => a.clone().or(b.clone()),
    }
}

/// Empty if no record gets through.
pub fn plans(
    connector: &Connector,
    topic: &str,
    is_enveloped: Option<bool>,
    deletes: Deletes,
    patterns: &RegexCache,
) -> Vec<Plan> {
    let mut plans = vec![Plan {
        topic: topic.into(),
        when: None,
        steps: Vec::new(),
        routing_evidence: Vec::new(),
        is_enveloped,
        deletes,
        class: connector.class,
    }];
    for step in &connector.steps {
        let may_fork = plans.len() < MAX_PLANS;
        plans =
            plans.into_iter().flat_map(|plan| plan.apply_step(step, patterns, may_fork)).collect();
    }
    plans
}

impl Plan {
    fn apply_step(
        mut self,
        step: &ConnectorStep,
        patterns: &RegexCache,
        may_fork: bool,
    ) -> Vec<Self> {
        let runs = match &step.guard {
            None => Some(true),
            Some(StepCondition::Topic { pattern, matches }) => {
                Some(patterns.matches(pattern, &self.topic) == *matches)
            }
            Some(StepCondition::Envelope { assumed }) => {
                Some(self.is_enveloped.unwrap_or(*assumed))
            }
            Some(StepCondition::Predicate { .. }) => None,
        };
        if runs == Some(false) {
            // A transform that unwraps drops tombstones even among records that are no change events.
            if matches!(step.guard, Some(StepCondition::Envelope { .. }))
                && step.actions.contains(&Action::DropTombstones)
            {
                self.deletes.tombstone = false;
            }
            return vec![self];
        }
        let mut skipped = None;
        for action in &step.actions {
            self.deletes = self.deletes.after(action, runs.is_none());
            match action {
                Action::Route { pattern, replacement } => {
                    let Some(pattern) =
                        patterns.get(pattern, false).filter(|one| one.is_match(&self.topic))
                    else {
                        continue;
                    };
                    if runs.is_none() && may_fork {
                        skipped = Some(Self {
                            when: and_conditions(&self.when, &condition(step, false)),
                            ..self.clone()
                        });
                    }
                    self.topic = pattern.replace(&self.topic, &**replacement).into();
                    // Kafka allows 249 characters, and a chain of routes could double a name without end.
                    self.topic.truncate(self.topic.floor_char_boundary(512));
                    self.when = and_conditions(&self.when, &condition(step, true));
                    self.routing_evidence.push(Evidence::with_expression(&step.at, &step.label));
                }
                Action::DropRecords if runs == Some(true) => return Vec::new(),
                Action::Unwrap => self.is_enveloped = Some(false),
                Action::Unknown => self.class = self.class.min(Class::Inferred),
                _ => {}
            }
        }
        self.steps.push((step.clone(), runs.is_none()));
        [self].into_iter().chain(skipped).collect()
    }
}
