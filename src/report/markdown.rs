//! The report of a trace that one would hand an auditor.

use std::collections::BTreeSet;

use askama::Template;

use super::markup::{self, code, prose};
use super::phrases::{self, count, join_limited};
use crate::analysis::audit::{self, SemanticChange};
use crate::analysis::gaps::Cause;
use crate::analysis::metadata::{self, PII};
use crate::analysis::privacy::{DataCopy, Erasure};
use crate::analysis::trace::Trace;
use crate::analysis::{Standing, TraceSide};
use crate::ledger::policy::Form;
use crate::ledger::{Class, Edge, End, Kind, Role};

/// Every string is Markdown already: text from the repository has passed `code` or `prose`.
#[derive(Template)]
#[template(path = "trace.md", escape = "none")]
struct Report {
    subject: String,
    description: Option<String>,
    opening: Vec<(&'static str, String)>,
    scope: Vec<(&'static str, String)>,
    figure: Figure,
    hops: Vec<[String; 6]>,
    steering: Vec<[String; 6]>,
    ties: Vec<String>,
    digests: String,
    has_runs: bool,
    shifts: Vec<[String; 6]>,
    history: Vec<String>,
    constraints: Vec<String>,
    copies: Vec<[String; 8]>,
    risks: Vec<String>,
    leads: Vec<String>,
    next: Vec<String>,
}

/// How the lineage is pictured.
pub enum Figure {
    Mermaid(String),
    /// On one line, so that Markdown passes it through whole.
    Html(String),
}

pub fn trace(trace: &Trace, causes: &[Cause], figure: Figure) -> String {
    let writer = Writer { trace, copies: audit::copies(trace), tags: audit::tags(trace) };
    let (hops, row_dependencies): (Vec<_>, Vec<_>) =
        trace.edges().partition(|edge| edge.role == Role::Direct);
    let description = trace.field.map_or(&trace.dataset.description, |field| &field.description);
    let history = trace.field.iter().flat_map(|field| &field.history);
    let lead = |lead: &crate::analysis::leads::Lead| {
        format!("{} mentions {}", code(&lead.at.to_string()), code(&lead.name))
    };
    let mut leads: Vec<_> = trace.leads.iter().take(20).map(lead).collect();
    if trace.leads.len() > 20 {
        leads.push(format!("and {} more", trace.leads.len() - 20));
    }
    let report = Report {
        subject: writer.name(&trace.subject),
        description: description.as_deref().map(prose),
        opening: writer.overview(&hops),
        scope: writer.scope(),
        figure,
        hops: hops.into_iter().map(|edge| writer.hop_row(edge)).collect(),
        steering: row_dependencies.into_iter().map(|edge| writer.hop_row(edge)).collect(),
        ties: writer.ties(),
        digests: markup::digests(trace.ledger, trace.cited_files()),
        has_runs: trace.edges().any(|edge| edge.observed.is_some()),
        shifts: audit::semantic_changes(trace)
            .iter()
            .map(|shift| writer.semantic_change_row(shift))
            .collect(),
        history: history
            .map(|line| {
                format!(
                    "{} ({})",
                    prose(&super::trace::describe_history(line)),
                    code(&line.at.to_string())
                )
            })
            .collect(),
        constraints: writer.constraints(),
        copies: trace.down.iter().flat_map(|side| writer.copies(side)).collect(),
        risks: writer.risks(causes),
        leads,
        next: writer.next_steps(causes),
    };
    report.render().unwrap_or_default()
}

struct Writer<'t, 'l> {
    trace: &'t Trace<'l>,
    copies: Vec<DataCopy<'l>>,
    tags: Vec<&'l str>,
}

impl Writer<'_, '_> {
    fn name(&self, end: &End) -> String {
        code(&self.trace.label(end))
    }

    fn owners(&self, dataset: &str) -> String {
        let owners = self.trace.ledger.dataset(dataset).map_or(&[][..], |dataset| &dataset.owners);
        if owners.is_empty() {
            "none recorded".into()
        } else {
            join_limited(owners.iter().map(|owner| code(owner)), usize::MAX)
        }
    }

    fn datasets(&self, ids: &BTreeSet<&str>) -> String {
        join_limited(ids.iter().map(|id| code(self.trace.ledger.shown_name(id))), 10)
    }

    fn overview(&self, hops: &[&Edge]) -> Vec<(&'static str, String)> {
        let ends = |side: &Option<TraceSide>, none: String| match side {
            None => "not traced".into(),
            Some(side) if side.terminals().next().is_some() => {
                join_limited(side.terminals().map(|node| self.name(&node.end)), 10)
            }
            Some(side) if side.is_truncated => "beyond the limits of this trace".into(),
            Some(_) => none,
        };
        let subject = self.name(&self.trace.subject);
        let own_origin = match self.trace.standing {
            Standing::Authoritative => format!("{subject} itself: nothing that was read fills it"),
            Standing::External => format!("outside this repository, which only reads {subject}"),
            Standing::Derived => {
                let has_rows = self.trace.up.iter().any(|up| !up.row_dependencies.is_empty());
                let deciding = self
                    .trace
                    .edges()
                    .filter(|edge| edge.to == self.trace.subject)
                    .map(|edge| self.name(&edge.from));
                match join_limited(deciding.collect::<BTreeSet<_>>(), 10) {
                    none if none.is_empty() && has_rows => format!(
                        "{subject} itself: it counts the rows that are chosen below, or needs no input"
                    ),
                    none if none.is_empty() => {
                        format!("{subject} itself: no other field's value reaches it")
                    }
                    fields => format!("no field's value: decided by {fields}"),
                }
            }
        };
        let mut changing: Vec<_> =
            hops.iter().filter(|edge| !edge.transform.is_identity()).collect();
        changing.sort_by_key(|edge| std::cmp::Reverse(edge.transform));
        let mut seen = BTreeSet::new();
        changing.retain(|edge| seen.insert(&edge.to));
        let change = |edge: &&&Edge| format!("{} into {}", operation(edge), self.name(&edge.to));
        let changes = if changing.is_empty() {
            "none".into()
        } else {
            join_limited(changing.iter().map(change), 5)
        };
        vec![
            ("Origin", ends(&self.trace.up, own_origin)),
            ("Owner", self.owners(&self.trace.dataset.id)),
            ("Principal transformations", changes),
            ("Sinks", ends(&self.trace.down, "none found".into())),
        ]
    }

    fn scope(&self) -> Vec<(&'static str, String)> {
        let Trace { ledger, options, dataset, field, standing, .. } = self.trace;
        let typing = field
            .map(phrases::field_type)
            .filter(|typing| !typing.is_empty())
            .map(|typing| format!("; {}", prose(&typing)));
        let subject = format!(
            "{}, in the {} {} of the system {}; {}{}",
            self.name(&self.trace.subject),
            dataset.kind,
            code(&dataset.name),
            code(&dataset.system),
            standing.as_str(),
            typing.unwrap_or_default()
        );
        let mut limits = Vec::new();
        if options.up {
            limits.push("upstream".to_owned());
        }
        if options.down {
            limits.push("downstream".to_owned());
        }
        if let Some(goal) = &options.to {
            limits.push(format!("only paths to {}", code(goal)));
        }
        if let Some(depth) = options.depth {
            limits.push(format!("at most {}", count(depth, "hop")));
        }
        if options.min_class > Class::Unknown {
            limits.push(format!("no hop weaker than {}", options.min_class));
        }
        let variants: BTreeSet<_> =
            self.trace.edges().filter_map(|edge| edge.when.as_deref()).map(code).collect();
        let or = |text: String, none: &str| if text.is_empty() { none.into() } else { text };
        vec![
            ("Subject", subject),
            ("Tags", or(join_limited(self.tags.iter().map(|tag| code(tag)), usize::MAX), "none")),
            (
                "Unit",
                field.and_then(metadata::unit).map_or("not stated".into(), |unit| prose(unit.name)),
            ),
            (
                "Retention",
                metadata::retention(dataset).map_or("not stated".into(), |time| prose(&time)),
            ),
            (
                "Rows are removed at",
                or(
                    join_limited(dataset.lifecycle.iter().map(|one| code(&one.at.to_string())), 5),
                    "no place that was read",
                ),
            ),
            ("Followed", limits.join(", ")),
            ("Variants", or(join_limited(variants, usize::MAX), "none: every hop always holds")),
            ("Read from", markup::stamps(ledger)),
            (
                "Files read",
                or(prose(&phrases::file_kinds(&ledger.coverage.read, usize::MAX)), "none"),
            ),
            (
                "Files not read",
                or(prose(&phrases::file_kinds(&ledger.coverage.not_read, 30)), "none"),
            ),
            ("SQL dialect", or(prose(&phrases::dialects(&ledger.coverage)), "none")),
        ]
    }

    fn hop_row(&self, edge: &Edge) -> [String; 6] {
        let mut places: Vec<_> =
            edge.evidence.iter().map(|step| code(&step.position().to_string())).collect();
        places.dedup();
        let when =
            edge.when.as_ref().map(|when| format!(", when {}", prose(when))).unwrap_or_default();
        let seen =
            edge.observed.as_ref().map(|seen| format!(" ({})", prose(&phrases::observation(seen))));
        [
            self.name(&edge.from),
            operation(edge) + &when,
            self.name(&edge.to),
            places.join(" → "),
            edge.class.to_string() + &seen.unwrap_or_default(),
            self.owners(&edge.to.dataset),
        ]
    }

    fn ties(&self) -> Vec<String> {
        let tie = |edge: &Edge| {
            let [from, to] =
                [&edge.from, &edge.to].map(|end| code(self.trace.ledger.shown_name(&end.dataset)));
            Some(format!("{from} → {to}: {}", prose(&edge.tie.as_ref()?.why)))
        };
        self.trace.edges().filter_map(tie).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn semantic_change_row(&self, shift: &SemanticChange) -> [String; 6] {
        let null = |nullable| if nullable { "nullable" } else { "not null" };
        let unit = |unit: Option<&str>| prose(unit.unwrap_or("not stated"));
        [
            format!("{} → {}", self.name(&shift.edge.from), self.name(&shift.edge.to)),
            shift
                .data_type
                .map(|(old, new)| format!("{} → {}", code(old), code(new)))
                .unwrap_or_default(),
            shift
                .nullable
                .map(|(old, new)| format!("{} → {}", null(old), null(new)))
                .unwrap_or_default(),
            shift
                .unit
                .map(|(old, new)| format!("{} → {}", unit(old), unit(new)))
                .unwrap_or_default(),
            shift.default.map(code).unwrap_or_default(),
            shift.loss.unwrap_or_default().into(),
        ]
    }

    fn constraints(&self) -> Vec<String> {
        let Trace { ledger, dataset, field, .. } = self.trace;
        let own = dataset
            .constraints
            .iter()
            .filter(|constraint| field.is_none_or(|field| constraint.fields.contains(&field.name)));
        own.map(|constraint| {
            let far = constraint.references.iter().map(|far| {
                let action = far.on_delete.as_ref().map(|action| format!(", on delete {action}"));
                format!(
                    " to {}{}",
                    code(ledger.shown_name(&far.dataset)),
                    action.unwrap_or_default()
                )
            });
            let detail: String = far
                .chain(constraint.expression.iter().map(|check| format!(" {}", code(check))))
                .collect();
            let fields = join_limited(constraint.fields.iter().map(|name| code(name)), usize::MAX);
            let on = if fields.is_empty() { fields } else { format!(" on {fields}") };
            format!("{}{on}{detail} ({})", constraint.kind, code(&constraint.at.to_string()))
        })
        .collect()
    }

    fn copies(&self, side: &TraceSide) -> Vec<[String; 8]> {
        let reached = side.nodes.iter().skip(1).filter(|node| !node.is_indirect);
        let known: rustc_hash::FxHashMap<_, _> =
            self.copies.iter().map(|copy| (&copy.end, copy)).collect();
        let copy = |node: &crate::analysis::TraceNode| {
            let dataset = self.trace.ledger.dataset(&node.end.dataset)?;
            let keeping = match dataset.kind {
                Kind::View | Kind::Metric => "computed when read",
                Kind::Table | Kind::Topic | Kind::Cache | Kind::Index | Kind::File => "stored copy",
                Kind::Endpoint | Kind::Log | Kind::External | Kind::Exposure => "exposure",
            };
            let copy = known.get(&node.end);
            let place = format!("{}, {keeping}", dataset.kind);
            Some([
                self.name(&node.end),
                place,
                code(&dataset.system),
                copy.map(|copy| copy.form.to_string()).unwrap_or_default(),
                metadata::retention(dataset).map(|time| prose(&time)).unwrap_or_default(),
                copy.map(|copy| {
                    format!("{}: {}", copy.outcome.erasure, prose(&copy.outcome.reason))
                })
                .unwrap_or_default(),
                node.class.to_string(),
                self.owners(&dataset.id),
            ])
        };
        reached.filter_map(copy).collect()
    }

    fn risks(&self, causes: &[Cause]) -> Vec<String> {
        let places = |gaps: &[&crate::ledger::Gap]| {
            join_limited(gaps.iter().map(|gap| code(&gap.at.to_string())), 5)
        };
        let gap = |cause: &Cause| {
            format!("**Gap ({}).** {}: {}", cause.code, prose(cause.cause), places(&cause.gaps))
        };
        let mut risks: Vec<_> = causes.iter().map(gap).collect();
        if !self.trace.unscoped_gaps.is_empty() {
            risks.push(format!(
                "**Gaps that could concern any dataset.** {}",
                places(&self.trace.unscoped_gaps)
            ));
        }
        let weak = audit::weaknesses(self.trace);
        let hop = |edge: &&Edge| {
            format!("{} → {} ({})", self.name(&edge.from), self.name(&edge.to), edge.class)
        };
        for (risk, edges) in
            [("Not proven", &weak.unproven), ("Missing from the source", &weak.observed_only)]
        {
            if !edges.is_empty() {
                risks.push(format!("**{risk}.** {}", join_limited(edges.iter().map(hop), 10)));
            }
        }
        for (dataset, check) in &weak.failing {
            let name = code(self.trace.ledger.shown_name(dataset));
            let result = prose(&phrases::check(check));
            let run = prose(&phrases::run(&check.run));
            risks.push(format!("**A check did not pass.** {name}, {result} ({run})"));
        }
        let personal = self
            .copies
            .iter()
            .filter(|copy| self.tags.contains(&PII) && copy.form != Form::Aggregated);
        let with = |erasure| {
            personal
                .clone()
                .filter(|copy| copy.outcome.erasure == erasure)
                .map(|copy| &*copy.dataset.id)
                .collect()
        };
        for (risk, ids) in [
            ("A deletion does not reach this personal data", &with(Erasure::None)),
            ("A deletion is not shown to reach this personal data", &with(Erasure::Unknown)),
            ("Deprecated", &weak.deprecated),
        ] {
            if !ids.is_empty() {
                risks.push(format!("**{risk}.** {}", self.datasets(ids)));
            }
        }
        if !weak.external.is_empty() {
            risks.push(format!(
                "**Defined elsewhere.** This repository does not show what fills {}",
                self.datasets(&weak.external)
            ));
        }
        if !weak.ownerless.is_empty() {
            risks.push(format!("**No owner.** {}", self.datasets(&weak.ownerless)));
        }
        if !self.trace.sites.is_empty() {
            let sites = join_limited(self.trace.sites.iter().map(|at| code(&at.to_string())), 10);
            risks.push(format!(
                "**Also named.** Removing or renaming the field also breaks {sites}"
            ));
        }
        risks
    }

    fn next_steps(&self, causes: &[Cause]) -> Vec<String> {
        let mut next: Vec<_> = causes
            .iter()
            .map(|cause| {
                let mut lines = cause.next.lines();
                let step = prose(lines.next().unwrap_or_default());
                let more: String = lines.map(|line| format!("<br>{}", code(line))).collect();
                format!("For {}: {step}{more}", code(&cause.gaps[0].at.to_string()))
            })
            .collect();
        let weak = audit::weaknesses(self.trace);
        if !self.trace.unscoped_gaps.is_empty() {
            next.push(
                "Run `fieldtrace gaps`, and close or rule out the gaps that name no dataset".into(),
            );
        }
        if !weak.unproven.is_empty() {
            next.push(format!(
                "Confirm by hand the {} that the source does not prove",
                count(weak.unproven.len(), "hop")
            ));
        }
        if !self.trace.leads.is_empty() {
            next.push("Read each lead above, and decide whether the value travels there".into());
        }
        if !weak.external.is_empty() {
            next.push(format!(
                "Scan the repository that defines {}",
                self.datasets(&weak.external)
            ));
        }
        if !weak.ownerless.is_empty() {
            next.push("Name the missing owners in CODEOWNERS".into());
        }
        next
    }
}

fn operation(edge: &Edge) -> String {
    let expression = phrases::expression(edge).map(|text| format!(" {}", code(text)));
    format!("{}{}", prose(phrases::transform(edge)), expression.unwrap_or_default())
}
