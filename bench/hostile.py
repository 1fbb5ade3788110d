"""Scans each of many outsized inputs under a cap of 4 GB and 10 seconds: python3 bench/hostile.py [NAME]...

Beside each stands a small file, which must still be read.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from generate import Files, write
from measure import Targets, built, once

DEEP = 100_000
BESIDE = {"beside.sql": "create table t (a int, b int);\ncreate view beside as select b from t;"}


def many(count: int, between: str, form: str) -> str:
    return between.join(form.format(n=n, next=n + 1) for n in range(count))


def nested(opening: str, inner: str, closing: str, depth: int = DEEP) -> str:
    return opening * depth + inner + closing * depth


def view(query: str) -> Files:
    return {"big.sql": f"create view big as {query};"}


def chain(count: int, body: str) -> Files:
    return view(
        f"with c0 as (select * from t), {many(count, ', ', 'c{next} as (' + body + ')')} select * from c{count}"
    )


def dbt(name: str, text: str) -> Files:
    return {"project/dbt_project.yml": "name: p", "project/models/m.sql": "select 1 as a", f"project/{name}": text}


def python(expression: str) -> Files:
    return {
        "app.py": f"from flask import Flask, request\napp = Flask(__name__)\n@app.route('/')\ndef f():\n    a = request.args['a']\n    return {expression}\n"
    }


def rust(expression: str) -> Files:
    body = f'async fn f(a: String) -> String {{ {expression} }}\nfn main() {{ axum::Router::new().route("/", axum::routing::get(f)); }}'
    return {"Cargo.toml": '[package]\nname = "p"\n[dependencies]\naxum = "0.8"', "src/main.rs": body}


def java(expression: str) -> Files:
    body = f'new StreamsBuilder().stream("a").mapValues(a -> {expression}).to("b");'
    return {
        "App.java": f"import org.apache.kafka.streams.*;\nclass App {{ public static void main(String[] args) {{ {body} }} }}"
    }


def function(body: str) -> Files:
    return {"big.sql": f"create function f() returns void language plpgsql as $$ {body} $$;"}


TERMS = "+".join("a" * 300_000)
BRACKETS = nested("(", "a", ")")
LISTS = nested("[", "", "]")
ROWS = 60_000_000 // 30
UNDERSTOOD: dict[str, Callable[[], Files]] = {
    "union": lambda: view(many(5000, " union ", "select a + {n} as a from t")),
    "or": lambda: view(f"select a from t where {many(10_000, ' or ', 'b = {n}')}"),
    "case": lambda: view(f"select case {many(5000, ' ', 'when b = {n} then a')} end as a from t"),
    "cte-chain": lambda: chain(2000, "select a + 1 as a, b from c{n}"),
    "cte-self-joins": lambda: chain(60, "select x.a + y.a as a from c{n} x join c{n} y on x.a = y.a"),
    "calls": lambda: view(f"select {nested('coalesce(', 'a', ', 0)', 60)} as a from t"),
    "dump-copy": lambda: {
        "big.sql": "copy t (a, b) from stdin;\n"
        + "12345678901234\t12345678901234\n" * ROWS
        + "\\.\n"
        + view("select a from t")["big.sql"]
    },
    "dump-rows": lambda: {
        "big.sql": "insert into t values "
        + "(123456789012, 123456789012),\n" * ROWS
        + "(1, 2);\n"
        + view("select a from t")["big.sql"]
    },
    "dump-inserts": lambda: {"big.sql": "insert into t values (12, 3);\n" * ROWS + view("select a from t")["big.sql"]},
    "view-cycle": lambda: (
        {
            "cycle.sql": many(1000, "", "create view v{n} as select x from v{next};")
            + "create view v1000 as select x from v0;"
        }
        | view("select a from t")
    ),
    "links-and-pipes": lambda: view("select a from t"),
}
REFUSED: dict[str, Callable[[], Files]] = {
    "sql-brackets": lambda: view(f"select {BRACKETS} from t"),
    "sql-unclosed": lambda: view("select " + "(" * DEEP),
    "sql-subqueries": lambda: view(nested("select * from (", "select a from t", ") x")),
    "sql-arrays": lambda: view(f"select array{LISTS}"),
    "sql-type": lambda: {"big.sql": f"create table big (a {nested('array<', 'int', '>')});"},
    "sql-default": lambda: {"big.sql": f"create table big (a int check {BRACKETS});"},
    "sql-terms": lambda: view(f"select {TERMS} from t"),
    "sql-backtracking": lambda: view("select * from " + "(" * 300 + "t a b c"),
    "sql-backtracking-calls": lambda: view("select " + "position(cast(not (case " * 60 + "from"),
    "sql-stars": lambda: chain(60, "select * from c{n} x, c{n} y"),
    "sql-star-views": lambda: {
        "big.sql": "create view v0 as select * from t;"
        + many(60, "", "create view v{next} as select * from v{n} x, v{n} y;")
    },
    "sql-binary": lambda: {"big.sql": "".join(map(chr, range(256))) * 4000},
    "plpgsql-blocks": lambda: function(nested("begin ", "insert into t select 1;", " end;")),
    "plpgsql-brackets": lambda: function(f"begin insert into t select {BRACKETS} from t; end"),
    "jinja-brackets": lambda: dbt("models/big.sql", f"select {{{{ {BRACKETS} }}}}"),
    "jinja-blocks": lambda: dbt("models/big.sql", nested("{% if x %}", "select 1", "{% endif %}")),
    "jinja-terms": lambda: dbt("models/big.sql", f"select {{{{ {TERMS} }}}}"),
    "dbt-yaml": lambda: dbt("models/big.yml", f"models: {LISTS}"),
    "python-brackets": lambda: python(BRACKETS),
    "python-unclosed": lambda: python("[(" * DEEP),
    "python-terms": lambda: python(TERMS),
    "python-loops": lambda: python(
        "g(a)\ndef g(a):\n"
        + "".join(" " * n + "for x in a:\n" for n in range(1, 17))
        + " " * 17
        + "a = [a, x]\n return a"
    ),
    "python-doubling": lambda: python("g(a)\ndef g(a):\n" + " a = {'x': a, 'y': a}\n" * 60 + " return a"),
    "cargo-manifest": lambda: rust("a") | {"Cargo.toml": f"x = {LISTS}"},
    "alembic-brackets": lambda: {
        "versions/a.py": f"from alembic import op\nrevision = 'a'\ndown_revision = None\ndef upgrade():\n    op.execute({BRACKETS})\n"
    },
    "django-terms": lambda: {
        "app/migrations/0001_a.py": f"from django.db import migrations\nclass Migration(migrations.Migration):\n    operations = [{TERMS}]\n"
    },
    "rust-brackets": lambda: rust(BRACKETS),
    "rust-blocks": lambda: rust(nested("{", "a", "}")),
    "rust-macros": lambda: rust(nested("vec![", "a", "]")),
    "rust-terms": lambda: rust(TERMS),
    "java-brackets": lambda: java(BRACKETS),
    "java-terms": lambda: java(TERMS),
    "avro": lambda: {"big.avsc": f'{{"type": "record", "name": "r", "fields": [{{"name": "a", "type": {LISTS}}}]}}'},
    "protobuf": lambda: {"big.proto": 'syntax = "proto3";' + nested("message M {", "", "}")},
    "protobuf-option": lambda: {
        "big.proto": 'syntax = "proto3"; message M {} option (a) = ' + nested("{a:", "1", "}") + ";"
    },
    "openapi": lambda: {"openapi.yaml": f"openapi: 3.0.0\ninfo: {{}}\npaths: {LISTS}"},
    "connector": lambda: {
        "big.json": f'{{"name": "c", "config": {{"connector.class": "io.debezium.connector.mysql.MySqlConnector", "a": {LISTS}}}}}'
    },
    "compose": lambda: {"compose.yaml": f"services: {{db: {{image: postgres, a: {LISTS}}}}}"},
    "liquibase": lambda: {
        "changelog.xml": f"<databaseChangeLog>{nested('<changeSet>', '<createTable/>', '</changeSet>')}</databaseChangeLog>"
    },
    "notebook": lambda: {"big.ipynb": f'{{"nbformat": 4, "cells": {LISTS}}}'},
}


def scan(binary: Path, name: str, root: Path) -> tuple[bool, str]:
    write(root, BESIDE | (UNDERSTOOD | REFUSED)[name]())
    if name == "links-and-pipes":
        os.mkfifo(root / "pipe.sql")
        (root / "loop").symlink_to(root)
        (root / "self.sql").symlink_to("self.sql")
    try:
        cost = once([binary, "scan", root, "--format", "json", "-o", root / "ledger"], 10, 4 << 30)
    except subprocess.CalledProcessError as error:
        return False, f"ended with {error.returncode}"
    ledger = json.loads((root / "ledger").read_text())
    written = {edge["to"]["dataset"].rsplit(".", 1)[-1] for edge in ledger["edges"]}
    gaps = sorted({gap["code"] for gap in ledger["gaps"] if gap["code"] != "boundary"})
    is_right = "beside" in written and ("big" in written and "limit" not in gaps if name in UNDERSTOOD else bool(gaps))
    return is_right and cost.wall < 10, f"{cost.cpu:.2f} s, {cost.megabytes:.0f} MB, gaps: {', '.join(gaps) or 'none'}"


def main() -> None:
    targets, binary = Targets(), built()
    for name in sys.argv[1:] or UNDERSTOOD | REFUSED:
        with tempfile.TemporaryDirectory() as root:
            is_right, figure = scan(binary, name, Path(root))
        targets.hold(is_right, f"{name}: {figure}")
    targets.finish()


main()
