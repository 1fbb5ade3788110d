//! Generated SQL is understood, and what is past a limit is a gap that spares the rest.

use fieldtrace::ledger::{GapCode, Ledger};

use crate::support::{label, scan_in, scan_sql, tree};

fn repeat(count: usize, between: &str, each: impl Fn(usize) -> String) -> String {
    (0..count).map(each).collect::<Vec<_>>().join(between)
}

fn scan_view(query: &str) -> Ledger {
    scan_sql(format!(
        "create table t (a int, b int);\ncreate view v as {query};\ncreate view after as select b from t;"
    ))
}

fn has(ledger: &Ledger, from: &str, to: &str) -> bool {
    ledger
        .edges
        .iter()
        .any(|edge| label(ledger, &edge.from) == from && label(ledger, &edge.to) == to)
}

#[test]
fn long_generated_queries_are_understood() {
    let chain = |count, body: fn(usize) -> String| {
        format!(
            "with c0 as (select a from t), {} select a from c{count}",
            repeat(count, ", ", |n| format!("c{} as ({})", n + 1, body(n)))
        )
    };
    let queries = [
        repeat(5000, " union all ", |_| "select a from t".into()),
        format!("select a from t where {}", repeat(10_000, " or ", |n| format!("b = {n}"))),
        format!(
            "select case {} end as a from t",
            repeat(5000, " ", |n| format!("when b = {n} then a"))
        ),
        chain(2000, |n| format!("select a from c{n}")),
        chain(60, |n| format!("select x.a + y.a as a from c{n} x join c{n} y on x.a = y.a")),
        format!("select {}a{} as a from t", "abs(".repeat(60), ")".repeat(60)),
    ];
    for query in queries {
        let ledger = scan_view(&query);
        assert!(
            ledger.gaps.is_empty() && has(&ledger, "t.a", "v.a"),
            "{}: {:?}",
            &query[..60],
            ledger.gaps
        );
    }
}

#[test]
fn input_past_a_limit_costs_only_its_statement() {
    let doubling = repeat(40, ", ", |n| format!("c{} as (select * from c{n} x, c{n} y)", n + 1));
    let queries = [
        format!("select {}a{} from t", "(".repeat(100_000), ")".repeat(100_000)),
        format!("select {} from t", repeat(300_000, "+", |_| "a".into())),
        format!("select {}a from t", "not ".repeat(100_000)),
        format!("select a{} from t", "::int".repeat(50_000)),
        format!("with c0 as (select * from t), {doubling} select * from c40"),
    ];
    for query in queries {
        let ledger = scan_view(&query);
        let codes: Vec<_> = ledger.gaps.iter().map(|gap| gap.code).collect();
        assert_eq!(codes, [GapCode::Limit], "{}", &query[..60]);
        assert!(has(&ledger, "t.b", "after.b"));
    }
}

#[test]
fn views_in_reverse_order_resolve() {
    let ledger = scan_sql(
        repeat(2000, "\n", |n| format!("create view v{n} as select * from v{};", n + 1))
            + "create table v2000 (a int);",
    );
    assert!(ledger.gaps.is_empty() && has(&ledger, "v1.a", "v0.a"));
}

#[test]
fn a_template_past_a_limit_costs_only_its_model() {
    let aliases = repeat(30, "\n", |n| format!("a{}: &a{0} [*a{n}, *a{n}, *a{n}, *a{n}]", n + 1));
    let inputs = [
        ("bad.sql", "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}".into()),
        ("bad.sql", "{% set l = [1] %}{% for a in range(99) %}{% do l.extend(l) %}{% endfor %}".into()),
        ("bad.sql", "{{ again() }}".into()),
("bad.sql", "{% set s = 'x' * 400000 %}{% for a in range(90000) %}{% do run_query(s) %}{% endfor %}".into()),
        ("bad.sql", "{{ 'x' * 999999999999 }}".into()),
        ("bad.sql", "{% set n = namespace(s='x') %}{% for a in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}".into()),
        ("bad.sql", format!("{{{{ {}1{} }}}}", "(".repeat(100_000), ")".repeat(100_000))),
        ("bad.sql", format!("{{{{ {} }}}}", repeat(300_000, "+", |_| "a".into()))),
        ("bad.yml", format!("a0: &a0 [x]\n{aliases}")),
    ];
    for (name, text) in inputs {
        let project = tree(&[
            ("dbt_project.yml", "name: inn"),
            ("macros/again.sql", "{% macro again() %}{{ again() }}{% endmacro %}"),
            (&format!("models/{name}"), &text),
            ("models/first.sql", "select 1 as a"),
            ("models/second.sql", "select a from {{ ref('first') }}"),
        ]);
        let ledger = scan_in(project.path(), None);
        let codes: Vec<_> = ledger.gaps.iter().map(|gap| gap.code).collect();
        assert_eq!(codes, [GapCode::Limit], "{text:.80}");
        assert!(has(&ledger, "first.a", "second.a"));
    }
}

#[test]
fn code_and_types_past_a_limit_cost_only_their_file() {
    let terms = repeat(110_000, "+", |_| "a".into());
    let macros = format!("{}a{}", "vec![".repeat(5000), "]".repeat(5000));
    for (name, text) in [
        ("app.py", format!("import logging\ndef f(a):\n    logging.info({terms})\n")),
        (
            "App.java",
            format!(
                "import org.apache.kafka.streams.*;\nclass App {{ int f(int a) {{ return {terms}; }} }}"
            ),
        ),
        ("src/main.rs", format!("fn main() {{ {macros}; }}")),
        (
            "big.sql",
            format!("create table big (a {}int{});", "array<".repeat(5000), ">".repeat(5000)),
        ),
    ] {
        let root = tree(&[
            (name, &*text),
            ("Cargo.toml", "[package]\nname = \"p\""),
            ("v.sql", "create view v as select a from t;"),
        ]);
        let ledger = scan_in(root.path(), Some("postgres"));
        assert!(
            ledger.gaps.iter().any(|gap| gap.code == GapCode::Limit && *gap.at.file == *name),
            "{name}: {:?}",
            ledger.gaps
        );
        assert!(has(&ledger, "t.a", "v.a"));
    }
}
