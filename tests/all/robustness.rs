//! Seeded tests of every command: on damaged files, and on files full of secrets.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use tempfile::TempDir;

use crate::support::cases;
use crate::support::{HOSTILE, SHOP, commit, files_in, json, run, tree};

/// All that the commands write or say of a tree, by command. `flags` are those of its scan.
fn every_output(root: &Path, flags: &[&str]) -> BTreeMap<String, String> {
    let (scratch, mut all) = (TempDir::new().unwrap(), BTreeMap::new());
    let place = |name: &str| scratch.path().join(name).to_str().unwrap().to_owned();
    let (ledger, site) = (place("ledger.json"), place("site"));
    let mut take = |args: &[&str]| {
        let done = run(root, args);
        assert!(matches!(done.code, Some(0 | 1)), "{args:?}: {}", done.err);
        all.insert(args.join(" "), done.out + &done.err);
    };
    take(&[&["scan", "--format", "json", "--output", &ledger], flags].concat());
    for format in ["text", "openlineage", "prov", "archimate", "csv"] {
        take(&[&["scan", "--format", format], flags].concat());
    }
    take(&["verify", &ledger, "--all"]);
    take(&[&["check", "--all"], flags].concat());
    let mut commands = vec![vec!["list"], vec!["gaps", "--all"], vec!["docs", "--output", &site]];
    commands.push(vec!["docs", "--format", "markdown", "--output", &site]);
    commands.extend(
        ["json", "markdown", "sarif", "github"].map(|format| vec!["check", "--format", format]),
    );
    commands.extend(["text", "json", "markdown"].map(|format| vec!["privacy", "--format", format]));
    let datasets = json(root, &["list", "--ledger", &ledger])["datasets"].take();
    for id in
        datasets.as_array().unwrap().iter().map(|dataset| dataset["dataset"].as_str().unwrap())
    {
        commands.extend([
            vec!["trace", id, "--all", "--steps"],
            vec!["trace", id, "--format", "html"],
            vec!["impact", id, "--format", "markdown"],
        ]);
    }
    for args in commands {
        take(&[&args[..], &["--ledger", &ledger]].concat());
    }
    all.extend(files_in(scratch.path()));
    all
}

#[test]
fn no_command_fails_on_mangled_fixtures() {
    for (seed, fixture) in [SHOP, SHOP, SHOP, HOSTILE, HOSTILE].into_iter().enumerate() {
        let mut rng = Rng::with_seed(seed as u64);
        let whole = files_in(fixture);
        let root = tree(&whole.iter().map(|(name, text)| (&**name, text)).collect::<Vec<_>>());
        commit(root.path());
        for (name, text) in whole.into_iter().filter(|(name, _)| name != "fieldtrace.toml") {
            let mut bytes = text.into_bytes();
            let [a, b] = [(); 2].map(|()| rng.usize(..=bytes.len()));
            match rng.u32(..6) {
                0 => bytes.truncate(a),
                1 => drop(bytes.drain(a.min(b)..a.max(b))),
                2 => bytes[a.min(b)..a.max(b)].reverse(),
                3 => bytes.insert(a, rng.choice(*b"'\"`()[]{}:\0\xff").unwrap()),
                _ => {}
            }
            fs::write(root.path().join(name), bytes).unwrap();
        }
        for (command, text) in every_output(root.path(), &[]) {
            assert!(!text.contains("a bug in fieldtrace"), "seed {seed}, {command}: {text}");
        }
        assert!(json(root.path(), &["impact", "--base", "HEAD"])["changes"].is_array());
    }
}

/// The placeholders of `secrets.txt`. In a form, `a` is a random letter, `9` a random digit, and the part in brackets is
/// what outputs are searched for.
const PLANTED: [(&str, &str); 11] = [
    ("SECRET", "[zqaaaaaa]9Kaa"),
    ("<PERSON>", "Ivy [Zqaaaaaa]"),
    ("<EMAIL>", "[zqaaaaaa]@post.test"),
    ("<PHONE>", "+44 7700 [9999999]"),
    ("<CARD>", "4111[999999999]111"),
    ("<SPACED_CARD>", "4111 [9999 9999] 1111"),
    ("<SSN>", "[999-99-9999]"),
    ("<IP>", "10.[99.99.99]"),
    ("<TOKEN>", "[zqaaaaaa]9Ka9Ra9Wa9Ta9Xa9"),
    ("<PASSWORD>", "[Zqaaaaaa]99"),
    ("<WORD>", "[zqaaaaaa]"),
];

/// A value of that form, and the part of it to search for.
fn plant(form: &str, rng: &mut Rng) -> (String, String) {
    let random = |c| match c {
        'a' => rng.lowercase(),
        '9' => rng.char('1'..='9'),
        _ => c,
    };
    let value: String = form.chars().map(random).collect();
    (value.replace(['[', ']'], ""), value.split(['[', ']']).nth(1).unwrap().to_owned())
}

#[test]
fn no_secret_or_row_of_any_kind_of_input_reaches_any_output() {
    let (mut rng, mut planted) = (Rng::with_seed(0), Vec::new());
    let mut text = include_str!("../secrets.txt").to_owned();
    for (placeholder, form) in PLANTED {
        while text.contains(placeholder) {
            let (value, telltale) = plant(form, &mut rng);
            text = text.replacen(placeholder, &value, 1);
            planted.push(telltale);
        }
    }
    let root = tree(&cases::files(&text));
    let outputs = every_output(
        root.path(),
        &["--observed", "runs/events.jsonl", "--observed", "runs/expectations.json"],
    );
    for read in [
        "sealed",
        "shop.public.users",
        "stg_users",
        "POST /users",
        "GET /me",
        "orders-out",
        "legacy",
        "notes",
        "quality",
    ] {
        assert!(outputs["ledger.json"].contains(read), "{read} was not read");
    }
    for (command, output) in outputs {
        let output = output.to_lowercase();
        let leak = planted.iter().find(|secret| output.contains(&secret.to_lowercase()));
        assert_eq!(
            leak.and_then(|leak| text.lines().find(|line| line.contains(leak))),
            None,
            "{command}"
        );
    }
}

#[test]
fn a_name_in_a_description_is_no_mention() {
    let root = tree(&[("s.sql", "create table t (a int); comment on table t is 'Ask @ann';")]);
    assert_eq!(
        run(root.path(), &["docs", "--format", "markdown", "--output", "site"]).code,
        Some(0)
    );
    let pages: String = files_in(root.path().join("site")).into_values().collect();
    assert!(pages.contains("Ask &#64;&#8288;ann") && !pages.contains("@ann"), "{pages}");
}
