//! Macros that nothing in the project calls, and that run SQL: they are there for `dbt run-operation`.

use rustc_hash::FxHashSet;

use super::manifest::Manifest;
use crate::jinja::Macro;
use crate::repo::yaml::Yaml;

/// For each operation of a project's own, its name and a template that calls it.
pub fn calls(manifest: &Manifest, index: usize) -> Vec<(&str, Yaml)> {
    let project = &manifest.projects[index];
    let running = project.callers_of(&["run_query", "statement"]);
    let macros = project.packages.iter().flat_map(|package| package.macros.values());
    let called: FxHashSet<_> =
        macros.flat_map(|one| &one.summary.calls).map(|name| &**name).collect();
    let runs = |name: &str| {
        running.contains(name) || running.contains(format!("default__{name}").as_str())
    };
    let mut unused: Vec<&Macro> = (project.packages[0].macros.values().map(|one| &**one))
        .filter(|one| runs(&one.name) && !one.name.contains("__") && !called.contains(&*one.name))
        .collect();
    let mut rule_out = |text: &str| unused.retain(|one| !is_named_in(text, &one.name));
    for package in &project.packages {
        for key in ["on-run-start", "on-run-end"] {
            package.settings.list(key).iter().filter_map(hook_text).for_each(&mut rule_out);
        }
        package.materializations.iter().for_each(|one| rule_out(one.text()));
    }
    for (id, node) in manifest.nodes.iter().enumerate().filter(|(_, node)| node.project == index) {
        node.templates().iter().for_each(|part| rule_out(part.origin.text()));
        let config = manifest.settings(id).map(|settings| &settings.config);
        let hooks = ["pre_hook", "post_hook"].into_iter().filter_map(|key| config?.get(key));
        hooks.flat_map(Yaml::items).filter_map(hook_text).for_each(&mut rule_out);
    }
    unused.sort_by_key(|one| &one.name);
    unused.into_iter().filter_map(|one| Some((&*one.name, call(one)?))).collect()
}

pub fn hook_text(hook: &Yaml) -> Option<&str> {
    hook.get("sql").unwrap_or(hook).as_text().map(|text| &**text)
}

fn is_named_in(text: &str, name: &str) -> bool {
    let is_call = |at: usize| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let last = |marks: [&str; 2]| marks.into_iter().filter_map(|mark| before.rfind(mark)).max();
        after.trim_start().starts_with('(')
            && !before.ends_with(|c: char| c.is_alphanumeric() || c == '_')
            && last(["{{", "{%"]) > last(["}}", "%}"])
    };
    memchr::memmem::find_iter(text.as_bytes(), name).any(is_call)
}

/// An argument that has no default is unknown.
fn call(operation: &Macro) -> Option<Yaml> {
    let required = operation.parameters.iter().filter(|(_, default)| default.is_none());
    let arguments: Vec<_> =
        required.map(|(name, _)| format!("fieldtrace.data('{name}')")).collect();
    let text = format!("{{% do {}({}) %}}", operation.name, arguments.join(", "));
    Some(Yaml::text_at(&text, &operation.origin.position(operation.at)?))
}
