//! The CI gate. Only what is certain is an error, unless `fieldtrace.toml` asks for more.

mod breaking;
mod contract_drift;
mod faults;
mod flows;
mod forbids;
mod governance;
mod health;
mod references;
pub mod schemas;
mod semantic_drift;
mod uncertain;
mod unjudged;
mod unreadable;

use std::cmp::Reverse;

use jiff::civil::Date;
use rustc_hash::FxHashMap;

pub use unjudged::Unjudged;

use super::impact::Impact;
use super::index::Index;
use super::metadata;
use crate::ledger::policy::{Exception, Rule, Severity};
use crate::ledger::{Dataset, Edge, End, Kind, Ledger, Position, Text, names};

pub struct Finding<'l> {
    pub rule: Rule,
    pub level: Severity,
    /// The field or dataset that the finding is about.
    pub end: End,
    pub dataset_name: Text,
    pub message: String,
    pub fix: String,
    pub at: Position,
    pub owners: Vec<Text>,
    /// The dataset in which the problem occurs, if that is not the one in `end`.
    pub sink: Option<End>,
    /// The job in which the problem occurs, or any other text that distinguishes similar findings.
    pub job: Option<Text>,
    /// The hops that lead to the problem.
    pub path: Vec<&'l Edge>,
    /// The names of the datasets downstream of `end`.
    pub downstream: Vec<Text>,
    /// The finding depends on the date or on a run, so it is reported even if the base has it too.
    pub is_time_dependent: bool,
}

impl Finding<'_> {
    fn new(
        rule: Rule,
        ledger: &Ledger,
        end: End,
        at: Position,
        message: String,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            level: Severity::Error,
            dataset_name: ledger.name_of(&end.dataset).into(),
            owners: metadata::owners(ledger, &end),
            end,
            message,
            fix: fix.into(),
            at,
            sink: None,
            job: None,
            path: Vec::new(),
            downstream: Vec::new(),
            is_time_dependent: false,
        }
    }

    fn error_if(self, is_certain: bool) -> Self {
        Self { level: if is_certain { Severity::Error } else { Severity::Warning }, ..self }
    }

    /// Sets the sink and the job, and adds the sink's owners.
    fn with_context(mut self, ledger: &Ledger, sink: Option<End>, job: Option<Text>) -> Self {
        let more = sink.iter().flat_map(|sink| metadata::owners(ledger, sink));
        self.owners.extend(more.filter(|owner| !self.owners.contains(owner)).collect::<Vec<_>>());
        Self { sink, job, ..self }
    }
}

/// The base revision that a change is compared with.
pub struct Baseline<'a, 'l> {
    pub impact: &'a Impact<'l>,
    /// The base's ledger, with the tags and rules of the head.
    pub with_head_policy: &'a Ledger,
    pub history: &'a schemas::History,
    /// Whether the base has a file. Its ledger knows only those that it cites.
    pub had_file: &'a dyn Fn(&str) -> bool,
}

pub struct CheckResult<'l> {
    pub ledger: &'l Ledger,
    /// Errors first.
    pub findings: Vec<Finding<'l>>,
    /// How many findings were left out because an exception covers them, or because the base has them too.
    pub excepted: usize,
    pub in_base: usize,
    pub unjudged: Unjudged<'l>,
}

impl CheckResult<'_> {
    pub fn count(&self, level: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }
}

pub fn check<'l>(
    ledger: &'l Ledger,
    base: Option<Baseline<'_, 'l>>,
    today: Date,
) -> CheckResult<'l> {
    let mut findings = single_ledger_findings(ledger, today);
    // The base is judged by the head's rules, so it would hide a new one that matches nothing.
    if !ledger.pending.policy.forbids.is_empty() {
        findings.extend(forbids::find(&Index::new(ledger)));
    }
    let unjudged = Unjudged::of(ledger, base.as_ref().map(|base| base.impact));
    if let Some(base) = &base {
        findings.extend(unreadable::find(base));
        findings.extend(
            breaking::find(base.impact)
                .into_iter()
                .chain(contract_drift::removed_contract_fields(base.impact)),
        );
        findings.extend(schemas::find(base.impact, base.history));
    }
    let (mut findings, excepted) = apply_policy(ledger, findings, today);
    let all = findings.len();
    if let Some(Baseline { impact, with_head_policy: judged, .. }) = base {
        let mut known = FxHashMap::<_, usize>::default();
        for old in apply_policy(judged, single_ledger_findings(judged, today), today).0 {
            let moves = &impact.diff.renames;
            *known
                .entry((
                    old.rule,
                    moves.end(&old.end),
                    old.sink.map(|sink| moves.dataset(&sink.dataset).clone()),
                    old.job,
                ))
                .or_default() += 1;
        }
        findings.retain(|new| {
            let key = (
                new.rule,
                new.end.clone(),
                new.sink.as_ref().map(|sink| sink.dataset.clone()),
                new.job.clone(),
            );
            match known.get_mut(&key) {
                Some(count) if *count > 0 => {
                    *count -= 1;
                    new.is_time_dependent
                }
                _ => true,
            }
        });
        // A broken reference that only moved to another file is not new.
        let mut moved = FxHashMap::<_, usize>::default();
        for ((rule, end, ..), count) in known {
            *moved.entry((rule, end)).or_default() += count;
        }
        findings.retain(|new| match moved.get_mut(&(new.rule, new.end.clone())) {
            Some(count) if new.rule == Rule::BrokenReference && *count > 0 => {
                *count -= 1;
                false
            }
            _ => true,
        });
    }
    findings.sort_by(|a, b| {
        (Reverse(a.level), a.rule, &a.at, &a.end, &a.message).cmp(&(
            Reverse(b.level),
            b.rule,
            &b.at,
            &b.end,
            &b.message,
        ))
    });
    CheckResult { ledger, in_base: all - findings.len(), excepted, findings, unjudged }
}

/// The rules that need no base.
fn single_ledger_findings(ledger: &Ledger, today: Date) -> Vec<Finding<'_>> {
    let index = Index::new(ledger);
    let is_on =
        |rule| ledger.pending.policy.rules.get(&rule).is_some_and(|level| *level != Severity::Off);
    let uncertain = uncertain::Uncertain::of(ledger);
    let mut all = references::find(&index, &uncertain);
    all.extend(faults::find(ledger, &uncertain));
    all.extend(contract_drift::find(&index));
    all.extend(semantic_drift::find(&index));
    all.extend(flows::find(&index));
    all.extend(health::find(&index));
    all.extend(governance::deprecated_uses(&index, today));
    all.extend(governance::expired_exceptions(ledger, today));
    if is_on(Rule::MissingOwner) {
        all.extend(governance::missing_owners(ledger));
    }
    if is_on(Rule::UnconfirmedPii) || is_on(Rule::MissingRetention) {
        all.extend(governance::pii_findings(&index).into_iter().filter(|one| is_on(one.rule)));
    }
    all
}

/// Applies the configured levels and exceptions. Also returns how many findings were excepted.
fn apply_policy<'l>(
    ledger: &Ledger,
    mut findings: Vec<Finding<'l>>,
    today: Date,
) -> (Vec<Finding<'l>>, usize) {
    let policy = &ledger.pending.policy;
    for finding in &mut findings {
        finding.level = policy.rules.get(&finding.rule).copied().unwrap_or(finding.level);
    }
    findings.retain(|finding| finding.level != Severity::Off);
    let all = findings.len();
    let live = policy.exceptions.iter().filter(|one| !governance::is_expired(one, today));
    findings.retain(|finding| {
        !live.clone().any(|exception| exception_covers(ledger, exception, finding))
    });
    let excepted = all - findings.len();
    (findings, excepted)
}

fn exception_covers(ledger: &Ledger, exception: &Exception, finding: &Finding) -> bool {
    let names = |pattern: &str, end: &End| match ledger.dataset(&end.dataset) {
        Some(dataset) => names::covers(pattern, dataset, end.field.as_deref()),
        None => names::covers(
            pattern,
            &Dataset::shared(Kind::Table, &finding.dataset_name),
            end.field.as_deref(),
        ),
    };
    let is_there = |pattern: &Text| {
        finding.sink.as_ref().is_some_and(|sink| names(pattern, sink))
            || finding.job.as_ref() == Some(pattern)
    };
    let mut subjects = [&finding.end].into_iter().chain(finding.path.iter().map(|edge| &edge.from));
    exception.rule == finding.rule
        && subjects.any(|end| names(&exception.pattern, end))
        && (exception.to.is_empty() || exception.to.iter().any(is_there))
}

/// A line for each `match`, `from` and `to` that names nothing.
pub fn unmatched_patterns(ledger: &Ledger) -> Vec<String> {
    let policy = &ledger.pending.policy;
    let fits = |pattern: &Text| !names::matching(ledger.datasets.iter(), pattern).is_empty();
    let is_of_schema = |pattern: &Text| {
        ledger.contracts.iter().any(|contract| schemas::matches_pattern(contract, pattern))
    };
    let notes = policy
        .notes
        .iter()
        .filter(|note| note.targets(&ledger.datasets).is_empty() && !is_of_schema(&note.pattern));
    let places =
        policy.forbids.iter().flat_map(|rule| rule.to.iter().map(|pattern| (&rule.at, pattern)));
    // Exceptions to these rules may name something that no longer exists.
    let is_of_present = |one: &&Exception| {
        ![
            Rule::BrokenReference,
            Rule::InvalidQuery,
            Rule::UnreadableFile,
            Rule::UnmatchedForbid,
            Rule::BreakingChange,
            Rule::ContractDrift,
            Rule::IncompatibleSchema,
        ]
        .contains(&one.rule)
    };
    let excepted =
        policy.exceptions.iter().filter(is_of_present).map(|one| (&one.at, &one.pattern));
    let linked =
        ledger.pending.links.iter().flat_map(|link| [(&link.at, &link.from), (&link.at, &link.to)]);
    let others = places.chain(excepted).chain(linked).filter(|(_, pattern)| !fits(pattern));
    let line = |(at, pattern)| format!("{at}: `{pattern}` matches nothing");
    notes.map(|note| (&note.at, &note.pattern)).chain(others).map(line).collect()
}
