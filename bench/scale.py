"""Measures generated trees, and how each cost grows at ten times the size: python3 bench/scale.py"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import generate
from measure import Command, Targets, built, least, once

MODELS = 10_000
MOST_GROWTH = 12


def edges_of(ledger: Path) -> tuple[set[generate.Edge], int]:
    found = json.loads(ledger.read_text())
    names = {dataset["id"]: dataset["name"].rsplit(".", 1)[-1] for dataset in found["datasets"]}
    ends = ((edge["from"], edge["to"]) for edge in found["edges"])
    return {(names[a["dataset"]], a["field"], names[b["dataset"]], b["field"]) for a, b in ends}, len(found["edges"])


def main(work: Path) -> None:
    targets, binary = Targets(), built()
    for size in (MODELS // 10, MODELS):
        files = generate.dbt(size)
        once(
            [
                binary,
                "scan",
                generate.write(work / f"dbt{size}", files),
                "--format",
                "json",
                "-o",
                work / f"{size}.json",
            ]
        )
        edited = {"models/part_0/m_0.sql": files["models/part_0/m_0.sql"].replace("deleted", "hidden")}
        generate.write(work / f"edited{size}", files | edited)
        generate.write(work / f"migrations{size}", generate.migrations(size))
        generate.write(work / f"code{size}", generate.code(size // 10))

    scan: Command = [binary, "scan", work / f"dbt{MODELS}", "--format", "json"]
    parsing = least([built("examples/parse-only"), generate.write(work / "sql", generate.rendered(MODELS))], 5)
    one, two = (least([*scan, "--threads", threads], 5) for threads in "12")
    for name, cost in (("one thread", one), ("two threads", two)):
        times = cost.cpu / parsing.cpu
        targets.hold(times <= 5, f"{MODELS} models, {name}: {cost.cpu:.2f} s, {times:.1f} times parsing, of 5")
    targets.hold(two.megabytes < 500, f"memory: {two.megabytes:.0f} MB, of 500")
    targets.hold(one.wall >= 1.6 * two.wall, f"two threads are {one.wall / two.wall:.2f} times as fast as one, of 1.6")

    jobs: dict[str, Callable[[int], Command]] = {
        "dbt": lambda size: ["scan", work / f"dbt{size}", "--format", "json"],
        "migrations": lambda size: ["scan", work / f"migrations{size}", "--format", "json"],
        "code": lambda size: ["scan", work / f"code{size}", "--format", "json"],
        "trace": lambda size: ["trace", "raw_0.amount_0", "--ledger", work / f"{size}.json", "--format", "markdown"],
        "impact": lambda size: ["impact", "-C", work / f"edited{size}", "--base", work / f"{size}.json"],
        "docs": lambda size: ["docs", "-C", work / f"dbt{size}", "-o", work / f"site{size}"],
        "pages": lambda size: ["docs", "-C", work / f"dbt{size}", "-o", work / f"pages{size}", "--format", "markdown"],
    }
    for name, job in jobs.items():
        small, large = (least([binary, *job(size)]) for size in (MODELS // 10, MODELS))
        time, memory = large.cpu / small.cpu, large.megabytes / small.megabytes
        figure = (
            f"{name}: {large.cpu:.2f} s, {large.megabytes:.0f} MB; {time:.1f} and {memory:.1f} times those of a tenth"
        )
        targets.hold(max(time, memory) <= MOST_GROWTH, figure)

    # Last, because a child's peak memory counts what this process held when it forked.
    (found, count), expected = edges_of(work / f"{MODELS}.json"), set(generate.dbt_edges(MODELS))
    targets.hold(
        found == expected and count == len(expected), f"{len(found & expected)} of {len(expected)} edges, among {count}"
    )
    targets.finish()


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder))
