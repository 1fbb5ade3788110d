//! SARIF 2.1.0, with all that GitHub's code scanning asks for.

use serde_json::{Value, json};

use crate::analysis::check::{CheckResult, Finding};
use crate::analysis::select::shown_label;
use crate::ledger::policy::Rule;
use crate::ledger::{Edge, Position};

/// GitHub's limits on a SARIF upload.
const MAX_RESULTS: usize = 25_000;
const MAX_STEPS: usize = 1000;

fn describe_rule(rule: Rule) -> (&'static str, &'static str) {
    match rule {
        Rule::BrokenReference => (
            "Something names a field or a dataset that is not there.",
            "Correct the name, or bring the dataset's definition up to date.",
        ),
        Rule::InvalidQuery => (
            "A statement repeats a column, has too many or too few, or has an ambiguous name.",
            "List the columns, and qualify them with their tables.",
        ),
        Rule::UnreadableFile => (
            "A change keeps a file from being parsed or rendered.",
            "Correct the file. If it is right, add an exception.",
        ),
        Rule::UnmatchedForbid => {
            ("A [[forbid]] entry can match nothing.", "Correct its tag or its destinations.")
        }
        Rule::BreakingChange => (
            "A change may break what depends on a field.",
            "Update the consumers in the same change, or make it in a new version.",
        ),
        Rule::IncompatibleSchema => (
            "A schema changes in a way that its compatibility mode forbids.",
            "Add defaults or aliases, or use a new subject.",
        ),
        Rule::ContractDrift => {
            ("What is produced differs from its contract.", "Change the producer or the contract.")
        }
        Rule::ForbiddenFlow => (
            "A tagged field reaches a place that is closed to it.",
            "Leave the field out, change its form, or add an exception.",
        ),
        Rule::ExpiredException => {
            ("An exception is past its date.", "Take it out, or have a later date approved.")
        }
        Rule::StaleSource => {
            ("A dataset is older than it is promised to be.", "Look at the job that loads it.")
        }
        Rule::FailedQuality => {
            ("A run reports a failed quality rule.", "Correct the data, or the rule.")
        }
        Rule::SemanticDrift => (
            "A plain copy changes a value's unit or time zone.",
            "Convert the value, or correct the name or the type.",
        ),
        Rule::DeprecatedUse => {
            ("Something reads a deprecated field or dataset.", "Read what replaces it.")
        }
        Rule::MissingOwner => {
            ("A dataset has no owner.", "Name one in CODEOWNERS or fieldtrace.toml.")
        }
        Rule::UnconfirmedPii => (
            "A field looks personal, and nobody has said whether it is.",
            "Give it tags in fieldtrace.toml.",
        ),
        Rule::MissingRetention => (
            "A store of personal data has no retention.",
            "State one in its contract or in fieldtrace.toml.",
        ),
    }
}

fn location(at: &Position, prefix: &str, length: usize) -> Value {
    let byte = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    let uri: String = prefix.bytes().chain(at.file.bytes()).map(byte).collect();
    let region = json!({"startLine": at.line, "startColumn": at.column, "endLine": at.line, "endColumn": at.column as usize + length.max(1)});
    json!({"artifactLocation": {"uri": uri}, "region": region})
}

/// `prefix` leads from the top of the repository to its root here.
pub fn sarif(verdict: &CheckResult, prefix: &str) -> Value {
    let mut rules: Vec<_> = verdict.findings.iter().map(|finding| finding.rule).collect();
    rules.sort();
    rules.dedup();
    let rule = |&rule: &Rule| {
        let (what, help) = describe_rule(rule);
        json!({"id": rule, "shortDescription": {"text": what}, "fullDescription": {"text": what}, "help": {"text": help}})
    };
    let step = |edge: &&Edge| {
        let text = format!(
            "{} → {} ({})",
            shown_label(verdict.ledger, &edge.from),
            shown_label(verdict.ledger, &edge.to),
            edge.transform
        );
        Some(
            json!({"location": {"physicalLocation": location(&edge.position()?, prefix, 1), "message": {"text": text}}}),
        )
    };
    let result = |one: &Finding| {
        let length = one
            .end
            .field
            .as_ref()
            .filter(|_| one.rule == Rule::BrokenReference)
            .map_or(1, |name| name.chars().count());
        let identity = format!(
            "{} {} {:?} {:?} {:?}",
            one.rule,
            one.dataset_name,
            one.end.field,
            one.sink.as_ref().map(|sink| &sink.dataset),
            one.job
        );
        // Brackets would be read as a link.
        let text =
            format!("{}. Fix: {}", one.message, one.fix).replace('[', "\\[").replace(']', "\\]");
        let mut result = json!({
            "ruleId": one.rule, "ruleIndex": rules.binary_search(&one.rule).ok(), "level": one.level, "message": {"text": text},
            "locations": [{"physicalLocation": location(&one.at, prefix, length)}],
            "partialFingerprints": {"fieldtrace/v1": format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()))},
        });
        let steps: Vec<_> = one.path.iter().filter_map(step).take(MAX_STEPS).collect();
        if !steps.is_empty() {
            result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
        }
        result
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "fieldtrace", "version": env!("CARGO_PKG_VERSION"), "rules": rules.iter().map(rule).collect::<Vec<_>>()}},
            "columnKind": "unicodeCodePoints",
            "results": verdict.findings.iter().take(MAX_RESULTS).map(result).collect::<Vec<_>>(),
        }],
    })
}
