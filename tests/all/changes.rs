//! What must hold of `impact` and `check` for any change, and of how they use git.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use fastrand::Rng;
use fieldtrace::ledger::{End, Ledger};
use serde_json::{Value, json as value};

use crate::queries::{Generator, SCHEMA};
use crate::support::{commit, git, json, label, output, run, scan_sql, tree};

fn views(count: u64) -> String {
    (0..count).map(|seed| format!("create view v{seed} as {};\n", Generator::query(seed))).collect()
}

#[test]
fn reformatting_is_never_a_change() {
    let sql = SCHEMA.to_owned() + &views(150);
    let base = scan_sql(&sql);
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let gaps = [" ", "  ", "\n\t", " /* why */ ", " -- and\n"];
        // Quoted text keeps its case and its spaces.
        let mut restyle = |(place, part): (usize, &str)| {
            match place % 2 {
            0 => part.split(' ').map(|word| if rng.bool() { word.to_uppercase() } else { word.into() } + rng.choice(gaps).unwrap()).collect(),
            _ => part.to_owned(),
        }
        };
        let head = scan_sql(
            sql.split('\'').enumerate().map(&mut restyle).collect::<Vec<String>>().join("'"),
        );
        let impact = fieldtrace::impact(&base, &head);
        assert_eq!(head.edges.len(), base.edges.len());
        assert_eq!(
            impact.changed().chain(impact.affected()).collect::<Vec<_>>(),
            [] as [&End; 0],
            "seed {seed}"
        );
    }
}

/// Views in layers, each with the columns that its fields and its filter are made from.
struct Layers {
    sql: String,
    /// Each column, or a view's rows, with what it reads.
    reads: Vec<(String, Vec<String>)>,
}

fn layers(rng: &mut Rng) -> Layers {
    let (mut sql, mut reads) = (String::new(), Vec::new());
    for view in 0..8 {
        let from =
            rng.usize(..=view).checked_sub(1).map_or("t".into(), |other| format!("v{other}"));
        let pick = |rng: &mut Rng| format!("c{}", rng.usize(..4));
        let mut items = Vec::new();
        for column in 0..4 {
            let sources: Vec<_> = (0..rng.usize(1..3)).map(|_| pick(rng)).collect();
            items.push(format!("{} as c{column}", sources.join(" + ")));
            reads.push((
                format!("v{view}.c{column}"),
                sources.iter().map(|name| format!("{from}.{name}")).collect(),
            ));
        }
        let filter = (rng.u8(..4) == 0).then(|| pick(rng));
        reads.push((
            format!("v{view}"),
            [from.clone()]
                .into_iter()
                .chain(filter.iter().map(|name| format!("{from}.{name}")))
                .collect(),
        ));
        let filter = filter.map(|name| format!(" where {name} > 0")).unwrap_or_default();
        sql +=
            &format!("create view v{view} as select {} from {from}{filter};\n", items.join(", "));
    }
    Layers { sql, reads }
}

#[test]
fn a_dropped_column_affects_exactly_what_depends_on_it() {
    for seed in 0..40 {
        let Layers { sql, reads } = layers(&mut Rng::with_seed(seed));
        let mut expected = BTreeSet::from(["t.c0".to_owned()]);
        for (place, sources) in &reads {
            if sources.iter().any(|source| expected.contains(source)) {
                expected.insert(place.clone());
            }
        }
        // A view that names it can no longer be built.
        let naming = reads.iter().filter(|(_, sources)| sources.contains(&"t.c0".to_owned()));
        expected.extend(naming.map(|(place, _)| place.split('.').next().unwrap().to_owned()));
        expected.remove("t.c0");
        let scan = |columns: &str| {
            scan_sql(format!("create table t ({columns}c1 int, c2 int, c3 int);\n{sql}"))
        };
        let (base, head): (Ledger, Ledger) = (scan("c0 int, "), scan(""));
        let impact = fieldtrace::impact(&base, &head);
        assert_eq!(
            impact.changed().map(|end| label(&base, end)).collect::<Vec<_>>(),
            ["t.c0"],
            "{sql}"
        );
        assert_eq!(
            impact.affected().map(|end| label(&head, end)).collect::<BTreeSet<_>>(),
            expected,
            "{sql}"
        );
    }
}

const TABLE: &str = "create table t (a int, b int);";

#[test]
fn the_base_is_the_merge_base_and_nothing_is_touched() {
    let root = tree(&[
        ("db/s.sql", TABLE),
        (".gitignore", "build/"),
        ("db/build/x.sql", "create table x (a int);"),
    ]);
    let (path, write) =
        (root.path(), |name: &str, text: &str| fs::write(root.path().join(name), text).unwrap());
    commit(path);
    git(path, &["add", "-f", "db/build/x.sql"]);
    commit(path);
    git(path, &["branch", "work"]);
    write("db/later.sql", "create table later (a int);");
    commit(path);
    git(path, &["checkout", "-q", "work"]);
    write("db/s.sql", "create table t (a int);");
    let index = fs::read(path.join(".git/index")).unwrap();
    let changes = json(path, &["impact", "--base", "main"])["changes"].take();
    assert_eq!(
        (changes.as_array().unwrap().len(), &changes[0]["field"]),
        (1, &value!("b")),
        "{changes}"
    );
    assert_eq!(fs::read(path.join(".git/index")).unwrap(), index);
    assert_eq!(
        output(path, &["list", "--rev", "main", "later"]),
        output(path, &["list", "--rev", "main", "-C", ".", "later"])
    );
    let sarif: Value = serde_json::from_str(&output(
        path,
        &["check", "-C", "db", "--base", "main", "--format", "sarif"],
    ))
    .unwrap();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "db/s.sql"
    );
}

#[test]
fn installed_packages_count_for_the_base_too() {
    let root = tree(&[
        ("dbt_project.yml", "name: shop"),
        (".gitignore", "dbt_packages/"),
        ("dbt_packages/tools/dbt_project.yml", "name: tools"),
        ("dbt_packages/tools/macros/m.sql", "{% macro twice(x) %}{{ x }} * 2{% endmacro %}"),
        ("models/m.sql", "select {{ tools.twice('a') }} as b from t"),
    ]);
    commit(root.path());
    assert_eq!(json(root.path(), &["impact", "--base", "HEAD"])["changes"], value!([]));
}

#[test]
fn a_base_that_is_not_there_says_what_to_do() {
    let (root, clones) = (tree(&[("s.sql", TABLE)]), tree(&[("outside/s.sql", TABLE)]));
    commit(root.path());
    commit(root.path());
    git(
        clones.path(),
        &["clone", "-q", "--depth", "1", &format!("file://{}", root.path().display()), "shallow"],
    );
    for (folder, base, advice) in [
        (root.path().into(), "nope", "git fetch"),
        (root.path().into(), "--output=x", "git fetch"),
        (root.path().into(), "base.json", "cannot read base.json"),
        (clones.path().join("shallow"), "HEAD~1", "--unshallow"),
        (clones.path().join("outside"), "HEAD", "not in a git repository"),
    ] {
        for command in ["impact", "check"] {
            let done = run(&folder, &[command, &format!("--base={base}")]);
            assert!(done.code == Some(2) && done.err.contains(advice), "{base}: {}", done.err);
        }
    }
}

fn avro_type(rng: &mut Rng, depth: u8, names: &mut u32) -> Value {
    *names += 1;
    let name = format!("N{names}");
    match rng.u8(..if depth == 0 { 6 } else { 11 }) {
        0..4 => (*rng
            .choice(&["int", "long", "float", "double", "string", "bytes", "boolean"])
            .unwrap())
        .into(),
        4 => value!({"type": "enum", "name": name, "symbols": ["A", "B"]}),
        5 => value!({"type": "fixed", "name": name, "size": 4}),
        6 => value!({"type": "array", "items": avro_type(rng, depth - 1, names)}),
        7 => value!({"type": "map", "values": avro_type(rng, depth - 1, names)}),
        8 => value!(["null", avro_type(rng, 0, names)]),
        _ => avro_record(rng, depth - 1, names),
    }
}

fn avro_record(rng: &mut Rng, depth: u8, names: &mut u32) -> Value {
    *names += 1;
    let name = format!("R{names}");
    let fields: Vec<_> = (0..3)
        .map(|place| value!({"name": format!("f{place}"), "type": avro_type(rng, depth, names)}))
        .collect();
    value!({"type": "record", "name": name, "fields": fields})
}

/// One edit, somewhere in a record.
fn evolve(rng: &mut Rng, record: &mut Value, names: &mut u32) {
    let fields = record["fields"].as_array_mut().unwrap();
    let place = rng.usize(..fields.len());
    let (field, pick) = (&mut fields[place], rng.u8(..8));
    let (kind, old) = (field["type"]["type"].as_str().map(String::from), field["type"].clone());
    match (pick, kind.as_deref()) {
        (0..4, Some("record")) => evolve(rng, &mut field["type"], names),
        (0, Some("enum")) => field["type"]["symbols"] = value!(["A"]),
        (1, Some("enum")) => {
            field["type"] =
                value!({"type": "enum", "name": old["name"], "symbols": ["A", "C"], "default": "A"})
        }
        (0, Some("fixed")) => field["type"]["size"] = 8.into(),
        (2, Some("enum" | "fixed")) => field["type"]["name"] = "Other".into(),
        (0..4, Some("array")) => field["type"]["items"] = avro_type(rng, 0, names),
        (0..3, _) => field["type"] = avro_type(rng, 1, names),
        (3, _) => {
            field["type"] = if old.is_array() { old[1].clone() } else { value!(["null", old]) }
        }
        (4, _) => *field = value!({"name": "renamed", "type": old, "aliases": [field["name"]]}),
        (5, _) => drop(fields.remove(place)),
        (6, _) => fields.push(value!({"name": "added", "type": ["null", "int"]})),
        _ => fields.push(value!({"name": "added", "type": "int", "default": 0})),
    }
}

#[test]
#[ignore = "needs Apache Avro's Python library"]
fn avro_is_judged_as_its_own_library_judges_it() {
    let pair = |seed| {
        let (mut rng, mut names) = (Rng::with_seed(seed), 0);
        let old = avro_record(&mut rng, 2, &mut names);
        let mut new = old.clone();
        evolve(&mut rng, &mut new, &mut names);
        [old, new]
    };
    let pairs: Vec<_> = (0..600).map(pair).collect();
    let root = tree(&[("pairs.txt", value!(pairs).to_string())]);
    for side in 0..2 {
        commit(root.path());
        for (number, pair) in pairs.iter().enumerate() {
            fs::write(root.path().join(format!("t{number}-value.avsc")), pair[side].to_string())
                .unwrap();
        }
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/avro_judge.py");
    let judged =
        Command::new("python3").arg(script).arg(root.path().join("pairs.txt")).output().unwrap();
    let judged: Vec<[bool; 2]> = serde_json::from_slice(&judged.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&judged.stderr)));
    for (side, mode) in ["BACKWARD", "FORWARD"].iter().enumerate() {
        fs::write(root.path().join("fieldtrace.toml"), format!("compatibility = '{mode}'"))
            .unwrap();
        let findings = json(root.path(), &["check", "--base", "HEAD"])["findings"].take();
        let refused: BTreeSet<_> = findings
            .as_array()
            .unwrap()
            .iter()
            .filter(|one| one["rule"] == "incompatible-schema")
            .filter_map(|one| one["name"].as_str())
            .collect();
        assert!(refused.len() > 100 && refused.len() < 500);
        for (number, [old, new]) in pairs.iter().enumerate() {
            assert_eq!(
                !refused.contains(&*format!("t{number}")),
                judged[number][side],
                "{mode}\n{old}\n{new}"
            );
        }
    }
}

#[test]
fn logic_is_compared_by_its_meaning_and_quoted_where_it_differs() {
    let lines: Vec<_> = include_str!("../logic.txt").lines().skip(2).collect();
    let is_second = |index: &usize| lines[*index].starts_with(['=', '!']);
    let pairs: Vec<_> = (0..lines.len()).filter(is_second).collect();
    // Each pair has a schema of its own, so that one comparison covers them all.
    let script = |index: usize, statement: &str| {
        let view = if statement.starts_with(['s', 'w']) { "create view v as " } else { "" };
        let tables =
            "create table t (a int, b int, c int, s text); create table u (a int, d int, s text);";
        (
            format!("p{index}.sql"),
            format!("set search_path to p{index};\n{tables}\n{view}{statement};"),
        )
    };
    let root = tree(&[("README", "")]);
    let write = |(name, sql): (String, String)| fs::write(root.path().join(name), sql).unwrap();
    for &index in &pairs {
        write(script(index, lines[index - 1]));
    }
    commit(root.path());
    for &index in &pairs {
        write(script(index, &lines[index][2..]));
    }
    let answer = json(root.path(), &["impact", "--base", "HEAD", "--dialect", "postgres"]);
    assert_eq!((&answer["gaps"], &answer["unjudged"]), (&value!([]), &value!([])));
    let mut wrong = Vec::new();
    for &index in &pairs {
        let changes = answer["changes"].as_array().unwrap().iter();
        let own = changes.filter(|one| one["at"]["file"] == format!("p{index}.sql"));
        let quote = |one: &Value, side| one[side].as_str().unwrap_or_default().replace('\n', " ; ");
        let found: Vec<_> =
            own.map(|one| format!("{} | {}", quote(one, "old"), quote(one, "new"))).collect();
        let expected = lines[index].starts_with('!').then(|| lines[index + 1].trim());
        if !found.iter().map(|text| text.trim()).eq(expected) {
            wrong.push(format!("{}\n{found:?}", lines[index]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_binary_dashboard_of_the_same_size_has_still_changed() {
    let root = tree(&[("sales.pbix", "\0\0\x01\x02"), ("stock.pbix", "\0\0\x01\x02")]);
    commit(root.path());
    fs::write(root.path().join("sales.pbix"), "\0\0\x01\x03").unwrap();
    let answer = json(root.path(), &["impact", "--base", "HEAD"]);
    let files = answer["unjudged"].as_array().unwrap().iter().map(|one| &one["at"]["file"]);
    assert_eq!(Vec::from_iter(files), ["sales.pbix"]);
}
