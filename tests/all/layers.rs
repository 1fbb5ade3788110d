//! Imports between the top-level modules point one way, and readers do not import each other.

use tree_sitter::{Node, Parser};

use crate::support::files_in;

/// Each module with those that it may import, which all stand above it.
const LAYERS: &[(&str, &str)] = &[
    ("error", ""),
    ("limits", ""),
    ("text", ""),
    ("ledger", "text"),
    ("address", "text ledger"),
    ("repo", "error limits text ledger"),
    ("catalog", "limits text ledger"),
    ("sql", "error limits text ledger address catalog"),
    ("jinja", "limits text ledger"),
    ("flow", "limits text ledger"),
    ("readers", "error limits text ledger address repo catalog sql jinja flow"),
    ("link", "limits text ledger address catalog"),
    ("scan", "error limits text ledger repo readers link"),
    ("analysis", "limits text ledger"),
    ("report", "text ledger address analysis"),
    ("mcp", "ledger repo analysis report"),
    ("cli", "error limits text ledger repo sql link scan analysis report mcp"),
    ("fuzzing", "sql flow"),
];

/// What `lib.rs` exports under a name of its own, with the module that has it.
const EXPORTS: &[(&str, &str)] = &[
    ("Error", "error"),
    ("Options", "scan"),
    ("TraceOptions", "analysis"),
    ("impact", "analysis"),
    ("trace", "analysis"),
];

type Path = Vec<String>;

/// The paths that a `use` tree or a qualified name stands for.
fn paths(node: Node, text: &str) -> Vec<Path> {
    let inner =
        |name| node.child_by_field_name(name).map_or(vec![Path::new()], |child| paths(child, text));
    match node.kind() {
        "use_list" | "use_wildcard" => {
            node.named_children(&mut node.walk()).flat_map(|child| paths(child, text)).collect()
        }
        "use_as_clause" => inner("path"),
        "scoped_use_list" | "scoped_identifier" | "scoped_type_identifier" => {
            let start = inner("path").remove(0);
            let ends = inner(if node.kind() == "scoped_use_list" { "list" } else { "name" });
            ends.into_iter().map(|end| [start.clone(), end].concat()).collect()
        }
        _ => vec![vec![text[node.byte_range()].into()]],
    }
}

/// Adds each path below `node` that starts at `crate` or `super`, made absolute.
fn collect(node: Node, text: &str, module: &[String], found: &mut Vec<Path>) {
    let mut module = module.to_vec();
    let written = match node.kind() {
        "scoped_use_list" | "scoped_identifier" | "scoped_type_identifier" => paths(node, text),
        // The arguments of a macro are flat tokens.
        "crate" | "super" if node.parent().is_some_and(|parent| parent.kind() == "token_tree") => {
            let rest = &text[node.start_byte()..];
            let path =
                rest.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).next().unwrap();
            if text[..node.start_byte()].ends_with("::") {
                return;
            }
            vec![path.split("::").map(String::from).collect()]
        }
        kind => {
            if kind == "mod_item" {
                module.push(text[node.child_by_field_name("name").unwrap().byte_range()].into());
            }
            for child in node.named_children(&mut node.walk()) {
                collect(child, text, &module, found);
            }
            return;
        }
    };
    for path in written {
        let ups = path.iter().take_while(|part| *part == "super").count();
        if path[0] == "crate" {
            found.push(path[1..].to_vec());
        } else if ups > 0 {
            found.push([&module[..module.len() - ups], &path[ups..]].concat());
        }
    }
}

/// A line for each import of these files, by path below `src`, that points the wrong way.
fn violations(files: &[(String, String)]) -> Vec<String> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_rust::LANGUAGE.into()).unwrap();
    let is_reader = |name: &str| {
        name != "shared"
            && files.iter().any(|(file, _)| file.starts_with(&format!("readers/{name}/")))
    };
    let mut wrong = Vec::new();
    for (file, text) in files.iter().filter(|(file, _)| file != "lib.rs" && file != "main.rs") {
        let module: Path = file
            .trim_end_matches(".rs")
            .trim_end_matches("/mod")
            .split('/')
            .map(String::from)
            .collect();
        let Some((_, allowed)) = LAYERS.iter().find(|(name, _)| *name == module[0]) else {
            wrong.push(format!("{file} is in no layer"));
            continue;
        };
        let mut imports = Vec::new();
        collect(parser.parse(text, None).unwrap().root_node(), text, &module, &mut imports);
        for path in imports.iter().filter(|path| !path.is_empty()) {
            let target = EXPORTS
                .iter()
                .find(|(name, _)| *name == path[0])
                .map_or(&*path[0], |export| export.1);
            let is_allowed = match (&module[..], &path[..]) {
                ([top, own, ..], [other_top, other, ..])
                    if top == "readers" && other_top == top =>
                {
                    own == other || !is_reader(other)
                }
                _ => target == module[0] || allowed.split(' ').any(|name| name == target),
            };
            if !is_allowed {
                wrong.push(format!("{file} imports {}", path.join("::")));
            }
        }
    }
    wrong
}

#[test]
fn imports_point_one_way() {
    for (place, (name, allowed)) in LAYERS.iter().enumerate() {
        for other in allowed.split_whitespace() {
            assert!(
                LAYERS[..place].iter().any(|layer| layer.0 == other),
                "{name} may import {other}, which is not above it"
            );
        }
    }
    let mut files = Vec::from_iter(files_in(concat!(env!("CARGO_MANIFEST_DIR"), "/src")));
    files.retain(|(file, _)| file.ends_with(".rs"));
    assert_eq!(violations(&files), [""; 0]);
}

#[test]
fn a_wrong_import_is_seen_however_it_is_written() {
    let files = [
        ("flow/a.rs", "use crate::{limits, repo::{File as F}}; // crate::cli"),
        ("jinja/mod.rs", "fn f() { super::repo::g(); vec![crate::link::h()]; }"),
        ("readers/a/mod.rs", "use super::{b::*, shared, Reader};"),
        ("readers/b/mod.rs", "mod tests { use super::super::b; }"),
        ("readers/shared/mod.rs", "type T = crate::readers::a::T;"),
    ];
    assert_eq!(
        violations(&files.map(|(file, text)| (file.into(), text.into()))),
        [
            "flow/a.rs imports repo::File",
            "jinja/mod.rs imports repo::g",
            "jinja/mod.rs imports link::h",
            "readers/a/mod.rs imports readers::b",
            "readers/shared/mod.rs imports readers::a::T",
        ]
    );
}
