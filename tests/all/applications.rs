//! What is said of an application depends neither on unrelated ones nor on the number of threads, and a budget that
//! runs out loses no edge.

use std::collections::BTreeSet;

use fieldtrace::ledger::{Class, GapCode, Ledger};

use crate::support::{output, scan_in, tree};

type Files = Vec<(String, String)>;

/// A Django project whose views all save through one shared method.
fn project(folder: &str, views: usize) -> Files {
    let columns: String = (0..views).map(|n| format!("    c{n} = models.TextField()\n")).collect();
    let models = format!(
        "from django.db import models\nclass Card(models.Model):\n{columns}    class Meta:\n        db_table = '{folder}_cards'\n    \
         def save(self):\n        for field in self._meta.fields:\n            pass\n        super().save()\n"
    );
    let routes: String =
        (0..views).map(|n| format!("path('{folder}/v{n}', import_{n}), ")).collect();
    let imports: String =
        (0..views).map(|n| format!("from club.v{n} import view as import_{n}\n")).collect();
    let view = |n| {
        let text = format!(
            "from django.apps import apps\nfrom django.http import JsonResponse\ndef view(request):\n    \
             card = apps.get_model('club', 'Card').objects.first()\n    card.c{n} = request.GET['text']\n    card.save()\n    \
             return JsonResponse({{'first': card.c0}})\n"
        );
        (format!("club/v{n}.py"), text)
    };
    let fixed = [
        ("manage.py".into(), String::new()),
        ("club/__init__.py".into(), String::new()),
        ("club/models.py".into(), models),
        (
            "club/urls.py".into(),
            format!("from django.urls import path\n{imports}urlpatterns = [{routes}]\n"),
        ),
    ];
    fixed
        .into_iter()
        .chain((0..views).map(view))
        .map(|(name, text)| (format!("{folder}/{name}"), text))
        .collect()
}

fn write(files: &Files) -> tempfile::TempDir {
    tree(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, text))))
}

/// The edges that a folder's code gives, by the names of their ends.
fn edges_in(ledger: &Ledger, folder: &str) -> BTreeSet<String> {
    let name = |id: &str| &ledger.dataset(id).unwrap().name;
    let own = ledger
        .edges
        .iter()
        .filter(|edge| edge.evidence.iter().any(|step| step.file.starts_with(folder)));
    own.map(|edge| {
        let (from, to) = (&edge.from, &edge.to);
        format!(
            "{} {:?} {} {:?} {}",
            name(&from.dataset),
            from.field,
            name(&to.dataset),
            to.field,
            edge.class
        )
    })
    .collect()
}

#[test]
fn an_unrelated_application_changes_no_edge() {
    let alone = edges_in(&scan_in(write(&project("mill", 4)).path(), None), "mill");
    assert!(alone.len() >= 8, "{alone:?}");
    for other in ["aviary", "zoo"] {
        let both = write(&[project("mill", 4), project(other, 6)].concat());
        assert_eq!(edges_in(&scan_in(both.path(), None), "mill"), alone, "beside {other}");
    }
}

#[test]
fn a_large_application_gives_the_same_bytes_on_any_threads() {
    let root = write(&project("mill", 110));
    let scan = |threads| output(root.path(), &["scan", "--format", "json", "--threads", threads]);
    let json = scan("1");
    assert_eq!(scan("3"), json);
    let ledger = Ledger::from_json(&json).unwrap();
    let written = ledger
        .edges
        .iter()
        .filter(|edge| edge.to.dataset.contains("mill_cards") && edge.class == Class::Verified);
    assert_eq!(
        written.filter_map(|edge| edge.to.field.as_ref()).collect::<BTreeSet<_>>().len(),
        110
    );
}

/// From `f0(form, '')` on, each function calls the next with two new arguments, so following all would take 2^30 steps.
fn doubling_calls(last_body: &str) -> String {
    let level = |n: usize| {
        let next = n + 1;
        format!(
            "def f{n}(form, way):\n    f{next}(form, way + 'a')\n    return f{next}(form, way + 'b')\n"
        )
    };
    (0..30).map(level).collect::<String>() + &format!("def f30(form, way):\n    {last_body}\n")
}

#[test]
fn past_its_budget_an_endpoint_keeps_its_edges_as_inferred() {
    let mut code = String::from("import logging\nfrom fastapi import FastAPI\napp = FastAPI()\n");
    code += &doubling_calls("logging.info(form['mark'])\n    return {'held': form['clay']}");
    code += "@app.get('/kiln')\ndef kiln(clay: str, mark: str):\n    return f0({'clay': clay, 'mark': mark}, '')\n";
    let ledger = scan_in(tree(&[("app.py", code)]).path(), None);
    let ends = |edge: &fieldtrace::ledger::Edge| {
        (edge.from.field.clone().unwrap(), edge.to.field.clone().unwrap(), edge.class)
    };
    let edges: Vec<_> = ledger.edges.iter().map(ends).collect();
    assert_eq!(
        edges,
        [
            ("query.clay".into(), "response.held".into(), Class::Inferred),
            ("query.mark".into(), "message".into(), Class::Verified)
        ]
    );
    let gap = ledger.gaps.iter().find(|gap| gap.code == GapCode::Limit).unwrap();
    assert!(gap.dataset.as_ref().unwrap().contains("GET /kiln"));
}

#[test]
fn a_thorough_scan_closes_the_gaps_of_a_reduced_budget() {
    let mut code = String::from("from flask import Flask, request\napp = Flask(__name__)\n");
    for n in 0..2_400 {
        code += &format!("@app.get('/idle{n}')\ndef idle{n}(): pass\n");
    }
    for n in 0..500 {
        code += &format!(
            "def step{n}(text):\n    for way in 'abcdefghijklmnopqrst':\n        way = way + way\n    return text\n"
        );
    }
    code += "@app.get('/far')\ndef far():\n    text = request.args['text']\n";
    code.extend((0..500).map(|n| format!("    text = step{n}(text)\n")));
    let root = tree(&[("app.py", code + "    return {'text': text}\n")]);
    let scan = |more: &[&str]| {
        let json = output(root.path(), &[&["scan", "--format", "json"], more].concat());
        Ledger::from_json(&json).unwrap()
    };
    let (quick, thorough) = (scan(&[]), scan(&["--thorough"]));
    assert!(!quick.gaps.is_empty());
    assert!(quick.gaps.iter().all(|gap| &*gap.next == "scan with --thorough"));
    assert!(quick.edges.iter().all(|edge| edge.class == Class::Inferred));
    assert!(thorough.gaps.is_empty());
    assert_eq!(Vec::from_iter(thorough.edges.iter().map(|edge| edge.class)), [Class::Verified]);
}

#[test]
fn the_fields_that_a_summary_picks_are_not_verified() {
    let code = "
from flask import Flask, request
app = Flask(__name__)
class Field:
    def __init__(self, name):
        self.name = name
def fields(is_brief):
    shown = {'name': Field('name'), 'secret': Field('secret')}
    if is_brief:
        del shown['secret']
    return shown
@app.post('/show')
def show():
    for way in 'xyz':
        f0(None, way)
    body, result = request.get_json(), {}
    for name, field in fields(True).items():
        result[name] = body[field.name]
    return result
";
    let ledger = scan_in(tree(&[("app.py", doubling_calls("return form") + code)]).path(), None);
    let classes = |field: &str| {
        let own = ledger.edges.iter().filter(|edge| edge.from.field.as_deref() == Some(field));
        Vec::from_iter(own.map(|edge| edge.class))
    };
    assert_eq!(classes("body.name"), [Class::Inferred]);
    assert!(!classes("body.secret").contains(&Class::Verified));
}
