//! Every rule of `check` has examples.

use crate::support::cases;

#[test]
fn every_rule_fires_and_stays_quiet_in_some_scenario() {
    let all = cases::all_in("tests/scenarios");
    let schema: serde_json::Value =
        serde_json::from_str(include_str!("../../docs/config.schema.json")).unwrap();
    for rule in schema["definitions"]["Rule"]["enum"].as_array().unwrap() {
        let rule = rule.as_str().unwrap();
        let own = all.iter().filter(|scenario| scenario.input.starts_with(rule));
        let runs: Vec<_> = own.flat_map(|one| one.expected.split("$ check").skip(1)).collect();
        let fired = runs.iter().filter(|run| run.contains(&format!("| {rule} |"))).count();
        assert!(fired > 0 && fired < runs.len(), "{rule} fires in {fired} of {}", runs.len());
    }
}
