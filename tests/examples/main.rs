//! Runs each example as a test of its own: the cases, the scenarios, and the commands in the manual.
//!
//! `cargo test NAME` runs those whose name holds NAME. `BLESS=1` rewrites the answers of cases and
//! scenarios; read the diff.

mod manual;
mod scenario;
#[path = "../support/mod.rs"]
mod support;

use std::process::ExitCode;

use fieldtrace::ledger::Ledger;
use libtest_mimic::{Arguments, Trial};

use support::cases::{self, Case};
use support::{describe, is_blessing, output, tree};

fn main() -> ExitCode {
    let mut trials = examples("cases", scan);
    trials.extend(examples("scenarios", scenario::play));
    trials.extend(manual::pages());
    let mut names: Vec<_> = trials.iter().map(Trial::name).collect();
    names.sort_unstable();
    let repeated = names.windows(2).find(|pair| pair[0] == pair[1]);
    assert_eq!(repeated, None, "two examples have one name");
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn examples(folder: &str, answer: fn(&Case) -> String) -> Vec<Trial> {
    let trial = |case: Case| {
        Trial::test(format!("{folder}::{}", case.name()), move || {
            let actual = answer(&case);
            if actual.trim_end() == case.expected.trim_end() {
                Ok(())
            } else if is_blessing() {
                case.bless(&actual);
                Ok(())
            } else {
                Err(format!("expected:\n{}\nactual:\n{actual}", case.expected).into())
            }
        })
    };
    cases::all_in(&format!("tests/{folder}")).into_iter().map(trial).collect()
}

fn scan(case: &Case) -> String {
    let json = output(tree(&case.files()).path(), &case.scan_args());
    describe(&Ledger::from_json(&json).unwrap(), case.shows_details())
}
