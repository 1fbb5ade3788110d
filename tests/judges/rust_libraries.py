"""Runs our Rust cases with the real serde and axum, and holds their ledgers against what arrived.

    python3 tests/judges/rust_libraries.py FIELDTRACE BUILD_FOLDER

A case takes part if it has a file `requests.txt`, and its `src/lib.rs` a function `routes`. Each line of that file is a
request: the method, the path with its query, any `header:NAME`, and any JSON body. Each `$` there becomes a marker of its
own, and so does each `{parameter}` of the path. A marker that arrives in the response or the log needs an edge or a gap,
and a `verified` edge needs its marker to arrive.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

MANIFEST = """
[package]
name = "cases"
edition = "2021"

[workspace]

[dependencies]
axum = { version = "0.8", default-features = false, features = ["json", "query", "macros"] }
serde = { version = "1", features = ["derive", "rc"] }
serde_json = "1"
tower = { version = "0.5", default-features = false, features = ["util"] }

[profile.dev]
debug = false
"""
# No socket is opened: each request is handed to the router, whose futures are ready at once.
DRIVER = """
use std::{future::Future, task::{Context, Poll, Waker}};
use axum::{body::{to_bytes, Body}, http::Request, Router};
use tower::ServiceExt;

fn wait<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(done) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) { return done; }
    }
}

fn send(router: Router, method: &str, uri: &str, headers: &[(&str, &str)], body: &str) {
    let mut request = Request::builder().method(method).uri(uri).header("content-type", "application/json");
    for (name, value) in headers { request = request.header(*name, *value); }
    let (parts, body) = wait(router.oneshot(request.body(Body::from(body.to_owned())).unwrap())).unwrap().into_parts();
    let body = String::from_utf8(wait(to_bytes(body, usize::MAX)).unwrap().to_vec()).unwrap();
    let headers: Vec<_> = parts.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
    println!("\\x01{}\\x02", serde_json::json!([parts.status.as_u16(), headers, body]));
}
"""
MARKER = re.compile(r"zq\d+qz", re.IGNORECASE)
PATH_PARAMETER = re.compile(r"\{(\w+)\}")
QUERY_PARAMETER = re.compile(r"(\w+)=\$")

# The endpoint, the field that a value comes from, and the one that it goes to.
Hop = tuple[str, str, str]


def cases() -> Iterator[tuple[str, dict[str, str]]]:
    for path in sorted((Path(__file__).parent.parent / "cases").glob("rust*.txt")):
        for case in re.split(r"(?m)^=== ", path.read_text())[1:]:
            head, *parts = re.split(r"(?m)^--- (.*)\n", case)
            files = dict(zip(parts[::2], parts[1::2]))
            if "requests.txt" in files:
                yield head.split()[0], files


def leaves(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path)
    else:
        yield path, str(value)


class Request:
    def __init__(self, case: int, line: str) -> None:
        self.case = case
        self.fields: dict[str, str] = {}
        self.method, target, *rest = line.split(" ")
        path, _, query = target.partition("?")
        self.endpoint = f"{self.method} {path}"
        self.uri = PATH_PARAMETER.sub(lambda found: self.mark("path." + found[1]), path)
        self.uri += "?" + QUERY_PARAMETER.sub(lambda found: found[1] + "=" + self.mark("query." + found[1]), query)
        names = [word.removeprefix("header:") for word in rest if word.startswith("header:")]
        self.headers = [(name, self.mark(f"header.{name}")) for name in names]
        self.body = " ".join(rest[len(names) :])
        for field, value in leaves(json.loads(self.body or "null"), "body"):
            if "$" in value:
                self.body = self.body.replace("$", self.mark(field), 1)

    def mark(self, field: str) -> str:
        marker = f"zq{len(self.fields)}qz"
        self.fields[marker] = field
        return marker

    def call(self) -> str:
        headers = ", ".join(f'("{name}", "{value}")' for name, value in self.headers)
        return f'send(case{self.case}::routes(), "{self.method}", "{self.uri}", &[{headers}], r#"{self.body}"#);'

    def arrivals(self, printed: str) -> Iterator[Hop]:
        log, reply = printed.split("\x01")
        status, headers, body = json.loads(reply)
        if status in (404, 405, 415, 422):
            raise SystemExit(f"{self.endpoint} was refused with {status}: {body}")
        places = [("message", log), *((f"response_header.{name}", value) for name, value in headers)]
        places += leaves(json.loads(body) if ["content-type", "application/json"] in headers else body, "response")
        for place, text in places:
            for marker in MARKER.findall(text):
                yield self.endpoint, self.fields[marker.lower()], place


def run(folder: Path, sources: list[str], requests: list[Request]) -> list[str]:
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "Cargo.toml").write_text(MANIFEST)
    modules = "".join(f"mod case{number} {{\n{source}\n}}\n" for number, source in enumerate(sources))
    calls = "\n".join(request.call() for request in requests)
    (folder / "src/main.rs").write_text(f"#![allow(warnings)]\n{modules}{DRIVER}fn main() {{\n{calls}\n}}\n")
    command = ["cargo", "run", "--quiet", "--target-dir", "target"]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout.split("\x02")


def scan(binary: str, source: str) -> tuple[dict[Hop, set[str]], bool]:
    """The classes of each hop, and whether there is a gap."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "lib.rs").write_text(source)
        done = subprocess.run([binary, "scan", "-C", folder, "--format", "json"], check=True, capture_output=True)
    ledger = json.loads(done.stdout)
    names = {dataset["id"]: dataset["name"] for dataset in ledger["datasets"]}
    hops: dict[Hop, set[str]] = {}
    for edge in ledger["edges"]:
        if edge["role"] == "direct":
            hop = (names[edge["from"]["dataset"]], edge["from"]["field"], edge["to"]["field"])
            hops.setdefault(hop, set()).add(edge["class"])
    return hops, bool(ledger["gaps"])


def is_within(field: str, holder: str) -> bool:
    return f"{field}.".startswith(f"{holder}.")


def covers(edge: Hop, arrival: Hop) -> bool:
    """An edge of a whole record stands for its members too."""
    return edge[0] == arrival[0] and is_within(arrival[1], edge[1]) and is_within(arrival[2], edge[2])


def main(binary: str, build_folder: str) -> None:
    found = list(cases())
    requests = [
        Request(number, line)
        for number, (_, files) in enumerate(found)
        for line in files["requests.txt"].strip().splitlines()
    ]
    printed = run(Path(build_folder), [files["src/lib.rs"] for _, files in found], requests)
    faults, total = [], 0
    for number, (name, files) in enumerate(found):
        own = [(request, text) for request, text in zip(requests, printed) if request.case == number]
        real = {hop for request, text in own for hop in request.arrivals(text)}
        hops, has_gap = scan(binary, files["src/lib.rs"])
        total += len(real)
        for hop in sorted(real):
            if not has_gap and not any(covers(edge, hop) for edge in hops):
                faults.append(f"{name}: {hop} arrives with no edge or gap")
        for edge, classes in sorted(hops.items()):
            is_marked = not edge[1].startswith("response")
            if "verified" in classes and is_marked and not any(covers(edge, hop) for hop in real):
                faults.append(f"{name}: {edge} is verified and never arrives")
    print(*faults, f"{len(found)} cases, {len(requests)} requests, {total} hops, {len(faults)} faults", sep="\n")
    sys.exit(bool(faults) or not total)


if __name__ == "__main__":
    main(*sys.argv[1:])
