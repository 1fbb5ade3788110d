//! The findings of `check`, in each format.

mod sarif;
mod snippet;

use std::fmt::Write;

use serde_json::{Value, json};

pub use sarif::sarif;

use super::json::end;
use super::markup::{code, mention, sentence, table};
use super::phrases::{count, join_limited, shorten};
use super::text::{BAD, BOLD, DIM, PLAIN, Page, WARN, sanitize};
use crate::analysis::check::{CheckResult, Finding, Unjudged};
use crate::analysis::select::label;
use crate::ledger::Position;
use crate::ledger::policy::Severity;

/// How many findings are shown: for each rule in text, and in total in Markdown.
const MAX_SHOWN: usize = 25;

/// Makes a name from the repository safe in one format.
type Quote = fn(&str) -> String;

fn plain(name: &str) -> String {
    sanitize(name).to_string()
}

fn summary(verdict: &CheckResult, quote: Quote) -> String {
    let (errors, warnings) = (verdict.count(Severity::Error), verdict.count(Severity::Warning));
    let found = if errors + warnings == 0 {
        "No findings".into()
    } else {
        format!("{}, {}", count(errors, "error"), count(warnings, "warning"))
    };
    let left =
        [(verdict.in_base, "that the base has too"), (verdict.excepted, "under an exception")];
    let left: Vec<_> = left
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, why)| format!("{number} {why}"))
        .collect();
    let shown = if left.is_empty() {
        format!("{found}.")
    } else {
        format!("{found}; not shown: {}.", left.join(", "))
    };
    match unjudged(&verdict.unjudged, quote) {
        parts if parts.is_empty() => shown,
        parts => format!("{shown} Could not judge: {}.", parts.join("; ")),
    }
}

fn unjudged(Unjudged { files, references, tables }: &Unjudged, quote: Quote) -> Vec<String> {
    let kinds: [(Vec<_>, _, _); 3] = [
        (files.iter().map(|file| quote(file)).collect(), "file", "not followed in full"),
        (
            references.iter().map(|at| quote(&at.to_string())).collect(),
            "reference",
            "to what is not here",
        ),
        (tables.iter().map(|name| quote(name)).collect(), "table", "of unknown columns"),
    ];
    let mut parts = Vec::new();
    for (names, noun, why) in kinds.iter().filter(|(names, ..)| !names.is_empty()) {
        parts.push(format!("{} {why} ({})", count(names.len(), noun), join_limited(names, 3)));
    }
    parts
}

/// The labelled notes that follow a finding's message.
fn notes(verdict: &CheckResult, finding: &Finding) -> Vec<(&'static str, String)> {
    let ends =
        finding.path.iter().map(|edge| &edge.from).chain(finding.path.last().map(|edge| &edge.to));
    let path = ends
        .filter(|_| finding.path.len() > 1)
        .map(|end| label(verdict.ledger, end))
        .collect::<Vec<_>>()
        .join(" → ");
    let all = [
        ("path", path),
        ("downstream", join_limited(&finding.downstream, 8)),
        ("fix", finding.fix.clone()),
    ];
    all.into_iter().filter(|(_, text)| !text.is_empty()).collect()
}

/// `line` gives the text of a line of the repository.
pub fn write(
    page: &mut Page,
    verdict: &CheckResult,
    line: &dyn Fn(&Position) -> Option<String>,
    all: bool,
) {
    for group in verdict.findings.chunk_by(|a, b| (a.level, a.rule) == (b.level, b.rule)) {
        page.list(group, (MAX_SHOWN, all), |page, finding| {
            let style = if finding.level == Severity::Error { BAD } else { WARN };
            let at = &finding.at;
            let margin = " ".repeat(at.line.to_string().len());
            page.spans(&[
                (style.bold(), &format!("{}[{}]", finding.level, finding.rule)),
                (BOLD, &format!(": {}", finding.message)),
            ]);
            page.spans(&[(DIM, &format!("{margin}--> ")), (PLAIN, &format!("{at}:{}", at.column))]);
            if let Some((text, marks)) = snippet::render(verdict.ledger, at, line) {
                page.spans(&[(DIM, &format!("{} | ", at.line)), (PLAIN, &text)]);
                page.spans(&[(DIM, &format!("{margin} | ")), (style, &marks)]);
            }
            let owners =
                (!finding.owners.is_empty()).then(|| ("owner", join_limited(&finding.owners, 4)));
            for (name, text) in notes(verdict, finding).into_iter().chain(owners) {
                page.spans(&[
                    (DIM, &format!("{margin} = ")),
                    (BOLD, name),
                    (PLAIN, &format!(": {text}")),
                ]);
            }
            page.blank_line();
        });
        page.blank_line();
    }
    page.line(BOLD, &summary(verdict, plain));
}

pub fn json(verdict: &CheckResult) -> Value {
    let ledger = verdict.ledger;
    let finding = |one: &Finding| {
        let hop = |edge: &&crate::ledger::Edge| json!({"from": end(ledger, &edge.from), "to": end(ledger, &edge.to), "class": edge.class, "at": edge.position()});
        json!({
            "rule": one.rule, "level": one.level, "dataset": one.end.dataset, "name": one.dataset_name, "field": one.end.field,
            "message": one.message, "fix": one.fix, "at": one.at, "owners": one.owners,
            "to": one.sink.as_ref().map(|sink| end(ledger, sink)),
            "path": one.path.iter().map(hop).collect::<Vec<_>>(), "downstream": one.downstream,
        })
    };
    json!({
        "findings": verdict.findings.iter().map(finding).collect::<Vec<_>>(),
        "errors": verdict.count(Severity::Error), "warnings": verdict.count(Severity::Warning),
        "excepted": verdict.excepted, "in_base": verdict.in_base, "unjudged": verdict.unjudged,
    })
}

pub fn markdown(verdict: &CheckResult) -> String {
    let mut text = format!("### Data checks\n\n{}\n", summary(verdict, code));
    let row = |one: &Finding| {
        let level =
            if one.level == Severity::Error { "**error**".into() } else { one.level.to_string() };
        let notes: String = notes(verdict, one)
            .iter()
            .map(|(name, text)| format!("<br>{name}: {}", sentence(&shorten(text, 300))))
            .collect();
        [
            level,
            one.rule.to_string(),
            sentence(&shorten(&one.message, 400)) + &notes,
            code(&one.at.to_string()),
            join_limited(one.owners.iter().map(|owner| mention(owner)), 3),
        ]
    };
    if !verdict.findings.is_empty() {
        _ = write!(
            text,
            "\n{}",
            table(
                ["Level", "Rule", "Finding", "Where", "Owner"],
                verdict.findings.iter().take(MAX_SHOWN).map(row)
            )
        );
    }
    if verdict.findings.len() > MAX_SHOWN {
        _ = writeln!(
            text,
            "\nand {} more, which `fieldtrace check --all` shows.",
            verdict.findings.len() - MAX_SHOWN
        );
    }
    text
}

/// Workflow commands, which GitHub shows beside the lines. `prefix` leads from the top of the repository to its root here.
pub fn annotations(verdict: &CheckResult, prefix: &str) -> String {
    let data = |text: &str| sanitize(text).replace('%', "%25");
    let mut text = String::new();
    for one in &verdict.findings {
        let file =
            data(&format!("{prefix}{}", one.at.file)).replace(':', "%3A").replace(',', "%2C");
        let notes: String = notes(verdict, one)
            .iter()
            .map(|(name, text)| format!("%0A{name}: {}", data(text)))
            .collect();
        _ = writeln!(
            text,
            "::{} file={file},line={},col={},title={}::{}{notes}",
            one.level,
            one.at.line,
            one.at.column,
            one.rule,
            data(&one.message)
        );
    }
    text + &summary(verdict, plain) + "\n"
}
