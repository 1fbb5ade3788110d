"""Generates small Python programs, runs them with marked values, and holds fieldtrace's ledger against what arrived.

A marker that arrives needs an edge or a gap. A `verified` edge needs its marker to arrive under some values of the flags.
"""

import argparse
import itertools
import json
import logging
import random
import re
import subprocess
import sys
import tempfile
import tomllib
import types
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "python_rules"
FORMS: dict[str, list[str]] = tomllib.loads((DATA / "forms.toml").read_text())
VARIABLES = {"S": ["x", "y"], "L": ["l1", "l2"], "D": ["d1", "d2"], "O": ["o1", "o2"]}
START = """x, y, l1, l2 = $m, $m, [$m, $m, $m], [$m, $m]
d1, d2, o1, o2 = {"k": $m, "n": $m}, {"k": $m, "n": $m}, Box($m, $m), Box($m, $m)"""
END = """return {"x": x, "y": y, "l1": l1, "l2": l2, "a": l1[0], "b": l1[-1], "c": l2[1], "d1": d1, "d2": d2,
        "o1": {"u": o1.u, "v": o1.v}, "o2": {"u": o2.u, "v": o2.v}}"""
MAX_RUNS = 200
LOG = "log"

Flow = tuple[str, str]


@dataclass
class Handler:
    """One generated function, the parameters that it reads, and what running it has shown."""

    name: str
    lines: list[str] = field(default_factory=list)
    markers: list[str] = field(default_factory=list)
    choices: dict[str, list[str]] = field(default_factory=dict)
    arrived: set[Flow] = field(default_factory=set)

    def source(self) -> str:
        body = "".join(f"    {line}\n" for line in self.lines)
        return f'\n@app.get("/{self.name}")\ndef {self.name}():\n    q = request.args\n{body}'

    def fill(self, form: str, dice: random.Random, depth: int) -> str:
        variables = {kind: dice.choice(names) for kind, names in VARIABLES.items()}

        def part(found: re.Match[str]) -> str:
            kind = found[1]
            if kind in variables:
                return variables[kind]
            if kind == "m" or (kind == "s" and dice.random() < 0.3):
                self.markers.append(f"m{len(self.markers)}")
                return f"q['{self.markers[-1]}']"
            if kind in "fn":
                name = f"{kind}{len(self.choices)}"
                self.choices[name] = ["", "yes"] if kind == "f" else ["- " * count for count in range(5)]
                return f"q['{name}']" if kind == "f" else f"q['{name}'].split()"
            if kind != "B" and (depth == 0 or dice.random() < 0.2):
                return dice.choice(VARIABLES[kind.upper()])
            return self.fill(dice.choice(FORMS[kind]), dice, max(depth - 1, 0))

        return re.sub(r"\$(\w)", part, form)

    def requests(self) -> list[dict[str, str]]:
        is_compared = any(word in line for line in self.lines for word in FORMS["comparing"])
        count = len(self.markers)
        orders = [
            {name: f"{(place + turn) % count:03}<{name}>" for place, name in enumerate(self.markers)}
            for turn in range(count if is_compared else 1)
        ]
        settings = itertools.product(*self.choices.values())
        return [{**order, **dict(zip(self.choices, values))} for values in settings for order in orders]


def markers_in(value: object, path: str) -> Iterator[Flow]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from markers_in(member, f"{path}.{key}")
    else:
        yield from ((marker, path) for marker in re.findall(r"<(m\d+)>", str(value)))


class Server(logging.Handler):
    """Stands in for Flask, of which the programs use only the query and the route, and collects the log."""

    def __init__(self, helpers: str) -> None:
        super().__init__()
        self.logged: list[str] = []
        self.request = types.SimpleNamespace(args={})
        flask: Any = types.ModuleType("flask")
        flask.request = self.request
        flask.Flask = lambda _: types.SimpleNamespace(get=lambda _: lambda function: function)
        sys.modules["flask"] = flask
        logging.basicConfig(level=logging.INFO, handlers=[self])
        self.names: dict[str, Any] = {"__name__": "__main__", "print": lambda value: self.logged.append(str(value))}
        exec(helpers, self.names)  # noqa: S102

    def emit(self, record: logging.LogRecord) -> None:
        self.logged.append(record.getMessage())

    def run(self, handler: Handler) -> bool:
        """Returns false if the handler is of no use: it fails, or has too many paths."""
        requests = handler.requests()
        if len(requests) > MAX_RUNS:
            return False
        exec(handler.source(), self.names)  # noqa: S102
        function: Callable[[], object] = self.names[handler.name]
        for self.request.args in requests:
            self.logged.clear()
            try:
                handler.arrived.update(markers_in(function(), "response"))
            except (LookupError, StopIteration, TypeError, ValueError):
                return False
            handler.arrived.update(markers_in(self.logged, LOG))
        return True


def generate(server: Server, seed: int, count: int, statements: int) -> list[Handler]:
    dice = random.Random(seed)
    handlers: list[Handler] = []
    while len(handlers) < count:
        handler = Handler(f"h{len(handlers)}")
        forms = [START, *dice.choices(FORMS["statements"], k=dice.randint(1, statements)), END]
        for form in forms:
            handler.lines += handler.fill(form, dice, 2).split("\n")
        if server.run(handler):
            handlers.append(handler)
    return handlers


def scan(binary: str, program: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.py").write_text(program)
        done = subprocess.run([binary, "scan", folder, "--format", "json"], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def handler_of(dataset: str) -> str:
    found = re.search(r"GET /(h\d+)", dataset)
    return found[1] if found else ""


def is_within(path: str, outer: str) -> bool:
    return f"{path}.".startswith(f"{outer}.")


def judge(handlers: list[Handler], ledger: Any, totals: Counter[str]) -> Iterator[str]:
    """Describes each handler that the ledger has wrong."""
    edges: dict[str, dict[Flow, bool]] = {handler.name: {} for handler in handlers}
    for edge in ledger["edges"]:
        target = LOG if edge["to"]["dataset"].startswith("log:") else edge["to"]["field"]
        marker = edge["from"]["field"].removeprefix("query.")
        if marker.startswith("m") and edge["transform"] != "condition":
            own = edges[handler_of(edge["from"]["dataset"])]
            own[marker, target] = own.get((marker, target), False) or edge["class"] == "verified"
    with_gaps = {handler_of(name or "") for gap in ledger["gaps"] for name in [gap["dataset"], *gap.get("reads", [])]}
    for handler in handlers:
        own = edges[handler.name]
        shown = {
            (marker, outer): {flow for flow in handler.arrived if flow[0] == marker and is_within(flow[1], outer)}
            for marker, outer in own
        }
        missed = sorted(handler.arrived.difference(*shown.values()))
        wrong = sorted(flow for flow, is_verified in own.items() if is_verified and not shown[flow])
        silent = [] if handler.name in with_gaps else missed
        totals.update(
            handlers=1,
            faulty=bool(silent or wrong),
            arrivals=len(handler.arrived),
            silent=len(silent),
            verified=sum(own.values()),
            wrong=len(wrong),
            inferred=len(own) - sum(own.values()),
            gaps=handler.name in with_gaps,
        )
        if silent or wrong:
            yield f"{handler.source()}# missed with no gap: {silent}\n# wrongly verified: {wrong}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--handlers", type=int, default=300)
    parser.add_argument("--statements", type=int, default=3, help="the most that one handler has")
    options = parser.parse_args()
    helpers = (DATA / "helpers.txt").read_text()
    handlers = generate(Server(helpers), options.seed, options.handlers, options.statements)
    ledger = scan(options.binary, helpers + "".join(handler.source() for handler in handlers))
    totals: Counter[str] = Counter()
    for fault in judge(handlers, ledger, totals):
        print(fault)
    print(
        "{faulty} of {handlers} handlers have a fault, and {gaps} a gap. {silent} of {arrivals} arrivals are missed with no "
        "gap. {wrong} of {verified} verified edges are wrong, and {inferred} more are inferred.".format_map(totals)
    )
    return 1 if totals["faulty"] else 0


if __name__ == "__main__":
    sys.exit(main())
