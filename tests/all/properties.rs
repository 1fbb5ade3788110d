//! What must hold of any input, tried on seeded random ones.

use fastrand::Rng;
use fieldtrace::ledger::Ledger;

use crate::queries::{Generator, SCHEMA};
use crate::support::cases;
use crate::support::{describe, scan_in, scan_sql, tree};

fn views(count: u64) -> Vec<String> {
    (0..count).map(|seed| format!("create view v{seed} as {};\n", Generator::query(seed))).collect()
}

fn lineage(ledger: &Ledger) -> Vec<String> {
    describe(ledger, false)
        .lines()
        .filter(|line| !line.starts_with("gap"))
        .map(String::from)
        .collect()
}

fn digests(ledger: &Ledger) -> Vec<Option<&str>> {
    let all = ledger
        .datasets
        .iter()
        .flat_map(|d| d.fields.iter().map(|field| &field.logic).chain([&d.logic]));
    all.map(Option::as_deref).collect()
}

#[test]
fn the_order_of_files_changes_nothing() {
    let mut statements = views(40);
    statements.extend((0..40).map(|n| format!("create view w{n} as select * from v{n};\n")));
    let expected = lineage(&scan_sql(SCHEMA.to_owned() + &statements.concat()));
    statements.extend(SCHEMA.lines().map(|line| format!("{line}\n")));
    for seed in 0..5 {
        Rng::with_seed(seed).shuffle(&mut statements);
        let files: Vec<_> = statements
            .chunks(7)
            .enumerate()
            .map(|(n, chunk)| (format!("{n}.sql"), chunk.concat()))
            .collect();
        let files: Vec<_> = files.iter().map(|(name, sql)| (name.as_str(), sql)).collect();
        assert_eq!(
            lineage(&scan_in(tree(&files).path(), Some("postgres"))),
            expected,
            "seed {seed}"
        );
    }
}

#[test]
fn layout_case_and_aliases_change_neither_lineage_nor_logic() {
    let sql = SCHEMA.to_owned() + &views(100).concat();
    let restyled = sql
        .replace(" r", " alias_r")
        .replace("(r", "(alias_r")
        .replace("alias_ri", "ri")
        .replace("alias_re", "re");
    let restyled = restyled.replace("walk", "steps").to_uppercase().replace(", ", " /* ; */ ,\n\t");
    let (before, after) = (scan_sql(sql), scan_sql(restyled));
    assert_eq!(lineage(&before), lineage(&after));
    assert_eq!(digests(&before), digests(&after));
}

#[test]
fn a_change_of_logic_changes_its_digest() {
    let queries = [
        "a from t",
        "b as a from t",
        "a + 1 as a from t",
        "a + 2 as a from t",
        "a - 1 as a from t",
        "a from t where b > 0",
        "a from t where b >= 0",
        "distinct a from t",
        "a from t limit 1",
        "a from t order by a limit 1",
        "a from t order by a desc limit 1",
        "x.a from t x, t y",
        "y.a from t x, t y",
        "t.a from t join u on b = d",
        "t.a from t left join u on b = d",
        "a::text from t",
    ];
    let digest = |query| {
        format!("{:?}", digests(&scan_sql(format!("{SCHEMA}create view v as select {query}"))))
    };
    assert_eq!(
        queries.map(digest).iter().collect::<std::collections::BTreeSet<_>>().len(),
        queries.len()
    );
}

#[test]
fn a_ledger_survives_saving() {
    let ledger = scan_sql(
        SCHEMA.to_owned()
            + &views(50).concat()
            + "create view open as select * from elsewhere; oops",
    );
    let mut json = Vec::new();
    ledger.write_json(&mut json).unwrap();
    assert_eq!(Ledger::from_json(str::from_utf8(&json).unwrap()).unwrap(), ledger);
}

#[test]
fn mangled_input_gives_a_sound_ledger_and_no_failure_of_ours() {
    let mut rng = Rng::with_seed(1);
    for case in cases::all() {
        let mut files: Vec<_> =
            case.files().into_iter().map(|(name, text)| (name, text.into_bytes())).collect();
        for (_, bytes) in
            files.iter_mut().filter(|(name, bytes)| *name != "fieldtrace.toml" && bytes.len() > 1)
        {
            let [a, b] = [(); 2].map(|()| rng.usize(..bytes.len()));
            match rng.u32(..4) {
                0 => bytes.truncate(a),
                1 => drop(bytes.drain(a.min(b)..a.max(b))),
                2 => bytes.swap(a, b),
                _ => bytes.insert(a, rng.choice(*b"'\"`()[]{};,.*$\\\xff").unwrap()),
            }
        }
        let dialect = case.scan_args().into_iter().skip_while(|word| *word != "--dialect").nth(1);
        let ledger = scan_in(tree(&files).path(), dialect);
        assert!(
            !ledger.gaps.iter().any(|gap| gap.message.contains("a bug in fieldtrace")),
            "{files:?}"
        );
        for end in ledger.edges.iter().flat_map(|edge| [&edge.from, &edge.to]) {
            let dataset = ledger.dataset(&end.dataset).unwrap();
            assert!(
                end.field.as_ref().is_none_or(|field| dataset.field(field).is_some()),
                "{end:?} in {}",
                case.name()
            );
        }
    }
}
