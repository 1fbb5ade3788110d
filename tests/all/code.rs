//! Generated Python and Rust: what holds for any program, and for any size of one.

use fastrand::Rng;
use fieldtrace::ledger::{Class, GapCode, Ledger};

use crate::support::{label, run, scan_in, tree};

/// One language's ways to pass on `{}` unchanged, beside a decoy, and the program that uses them.
struct Language {
    file: &'static str,
    wrappings: &'static [&'static str],
    program: &'static str,
}

const PYTHON: Language = Language {
    file: "app.py",
    wrappings: &[
        "same({})",
        "first({}, decoy)",
        "({}, decoy)[0]",
        "[decoy, {}][-1]",
        "dict(a={}, b=decoy)['a']",
        "Pair({}, decoy).left",
        "Pair(decoy, {}).swapped().left",
        "(lambda a, b=decoy: a)({})",
        "[one for one in [{}]][0]",
        "({} if True else decoy)",
    ],
    program: "from flask import Flask, request
app = Flask(__name__)
def same(a): return a
def first(a, b): return same(b) and same(a)
class Pair:
    def __init__(self, left, right): self.left, self.right = left, right
    def swapped(self): return Pair(self.right, self.left)
@app.post('/a')
def a():
    kept, decoy = request.json['kept'], request.json['decoy']
    return {'out': VALUE}
",
};

const RUST: Language = Language {
    file: "src/main.rs",
    wrappings: &[
        "same({})",
        "first({}, decoy.clone())",
        "({}, decoy.clone()).0",
        "Some({}).map(|one| same(one)).unwrap()",
        "(Pair { left: {}, right: decoy.clone() }).left",
        "(Pair { left: decoy.clone(), right: {} }).swapped().left",
        "vec![{}].into_iter().next().unwrap()",
        "(match (decoy.clone(), {}) { (_, one) => one })",
    ],
    program: "use axum::{Json, Router, routing::post};
#[derive(serde::Deserialize)] struct In { kept: String, decoy: String }
#[derive(serde::Serialize)] struct Out { out: String }
struct Pair { left: String, right: String }
impl Pair { fn swapped(self) -> Self { Self { left: self.right, right: self.left } } }
fn same<T>(a: T) -> T { a }
fn first(a: String, b: String) -> String { same(b); same(a) }
async fn a(Json(In { kept, decoy }): Json<In>) -> Json<Out> { Json(Out { out: VALUE }) }
fn main() { Router::new().route(\"/a\", post(a)); }
",
};

impl Language {
    fn scan(&self, value: &str, more: &str) -> Ledger {
        let program = self.program.replace("VALUE", value) + more;
        let sql = "create view v as select a from t;".to_owned();
        scan_in(tree(&[(self.file, program), ("v.sql", sql)]).path(), None)
    }
}

fn sources_of_response(ledger: &Ledger) -> Vec<(String, Class)> {
    let sent = ledger.edges.iter().filter(|edge| edge.to.field.as_deref() == Some("response.out"));
    sent.map(|edge| (label(ledger, &edge.from), edge.class)).collect()
}

#[test]
fn a_value_that_is_only_passed_on_arrives_alone_and_proven() {
    for (language, seed) in
        [PYTHON, RUST].iter().flat_map(|one| (0..25).map(move |seed| (one, seed)))
    {
        let mut random = Rng::with_seed(seed);
        let wrap =
            |inner: String, _| random.choice(language.wrappings).unwrap().replace("{}", &inner);
        let value = (0..6).fold("kept".to_owned(), wrap);
        let ledger = language.scan(&value, "");
        assert_eq!(
            sources_of_response(&ledger),
            [("POST /a.body.kept".into(), Class::Verified)],
            "{value}"
        );
        assert_eq!(ledger.gaps, [], "{value}");
    }
}

#[test]
fn sixty_functions_that_each_call_the_last_twice_are_understood() {
    let python = (1..=60).map(|n| format!("def f{n}(a): return f{0}(a) or f{0}(a)\n", n - 1));
    let rust = (1..=60)
        .map(|n| format!("fn f{n}(a: String) -> String {{ f{0}(a.clone()); f{0}(a) }}\n", n - 1));
    for ledger in [
        PYTHON.scan("f60(kept)", &(python.collect::<String>() + "def f0(a): return a\n")),
        RUST.scan("f60(kept)", &(rust.collect::<String>() + "fn f0(a: String) -> String { a }\n")),
    ] {
        assert_eq!(sources_of_response(&ledger), [("POST /a.body.kept".into(), Class::Verified)]);
    }
}

#[test]
fn code_past_a_limit_is_a_gap_that_spares_the_rest() {
    let nested =
        |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
    let doubling = (1..=60).map(|n| format!("def f{n}(a): return [f{0}(a), f{0}(a)]\n", n - 1));
    for ledger in [
        PYTHON.scan("kept", &format!("def deep(): return {}\n", nested("[", "]", 5_000))),
        PYTHON.scan("kept", &(doubling.collect::<String>() + "def f0(a): return [a]\n")),
        RUST.scan("kept", &format!("fn deep() {{ {}; }}\n", nested("(", ")", 5_000))),
        RUST.scan("kept", &format!("fn deep() {{ {}; }}\n", nested("vec![", "]", 200))),
    ] {
        assert!(ledger.gaps.iter().any(|gap| gap.code == GapCode::Limit), "{:?}", ledger.gaps);
        assert_eq!(sources_of_response(&ledger).len(), 1);
        assert!(ledger.datasets.iter().any(|dataset| &*dataset.name == "v"));
    }
}

#[test]
fn a_model_that_cannot_be_used_is_an_error_with_its_line() {
    for (row, reason) in [
        (r#""crm.save(a)" = "write(""#, "syntax error"),
        (r#""crm.save(a)" = "store(a)""#, "`store`"),
        (r#""save(a)" = "a""#, "whole path"),
    ] {
        let root = tree(&[("fieldtrace.toml", format!("[models.python.calls]\n{row}\n"))]);
        let run = run(root.path(), &["scan"]);
        assert_eq!(run.code, Some(2));
        assert!(run.err.contains(reason) && run.err.contains("fieldtrace.toml:2"), "{}", run.err);
    }
}
