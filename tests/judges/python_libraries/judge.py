"""Runs the Python cases of tests/cases with the real libraries, and holds each ledger against what arrived.

python3 tests/judges/python_libraries/judge.py BINARY [--all] [NAME...]

Every column, file and request field gets a marker of its own. A marker that arrives somewhere needs edges or a gap, and
a `verified` copy on lines that ran needs its marker. The cases of tests/cases/judged-*.txt must run. `--all` also judges
every other case that happens to. The libraries are those of requirements.txt, and nothing leaves the process.
"""

import argparse
import ast
import contextlib
import importlib
import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import applications
import fakes
from verdict import Ledger
from world import World

CASES = Path(__file__).resolve().parents[2] / "cases"
SECONDS = 60


@dataclass
class Case:
    name: str
    files: dict[str, str]

    @property
    def must_run(self) -> bool:
        return self.name.startswith("judged-")

    def trees(self) -> dict[str, ast.Module]:
        return {path: ast.parse(text) for path, text in self.files.items() if path.endswith(".py")}

    def imports(self) -> set[str]:
        """The modules that it imports and does not hold."""
        found = set()
        for tree in self.trees().values():
            for node in ast.walk(tree):
                if isinstance(node, ast.Import):
                    found |= {alias.name for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    found.add(node.module)
        own = {path.split("/")[0].removesuffix(".py") for path in self.files}
        return {name for name in found if name.split(".")[0] not in own}

    def can_run(self) -> bool:
        try:
            packages = {name.split(".")[0] for name in self.imports()}
        except (SyntaxError, RecursionError, MemoryError):
            return False
        return bool(self.trees()) and all(importlib.util.find_spec(name) for name in packages)


def read_cases() -> list[Case]:
    cases = []
    for path in sorted(CASES.glob("*.txt")):
        for text in path.read_text().split("\n=== ")[1:]:
            heading, *sections = text.split("\n--- expect\n")[0].split("\n--- ")
            files = {name: content + "\n" for name, _, content in (one.partition("\n") for one in sections)}
            cases.append(Case(f"{path.stem}::{heading.split()[0]}", files))
    return cases


def run(case: Case, folder: Path, ledger: Ledger) -> dict[str, Any]:
    """Runs in a process of its own, since it changes the libraries."""
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    world = World(folder, case.trees())
    fakes.install(world, {name.split(".")[0] for name in case.imports()})
    failures = applications.drive(world, ledger)
    faults, checks = ledger.judge(world)
    return {"failures": failures, "faults": faults, "checks": checks}


def judge(case: Case, binary: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, report = Path(scratch).resolve() / "case", Path(scratch) / "report.json"
        for path, text in case.files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        scan = subprocess.run([binary, "scan", folder, "--format", "json"], capture_output=True, check=True)
        ledger = Ledger(json.loads(scan.stdout))
        sys.stdout.flush()
        with report.open("w") as out:
            if (child := os.fork()) == 0:
                signal.alarm(SECONDS)
                try:
                    result = run(case, folder, ledger)
                except BaseException:  # noqa: BLE001  A case may raise anything, and the child must never return.
                    result = {"failures": [traceback.format_exc(limit=-4)], "faults": [], "checks": 0}
                json.dump(result, out)
                out.flush()
                os._exit(0)
        os.waitpid(child, 0)
        return json.loads(report.read_text() or '{"failures": ["it did not end"], "faults": [], "checks": 0}')


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("names", nargs="*", help="only the cases whose name holds one of these")
    parser.add_argument("--all", action="store_true", help="also judge the other cases that can run")
    options = parser.parse_intermixed_args()
    os.environ["DO_NOT_TRACK"] = "1"
    cases = [case for case in read_cases() if case.must_run or options.all and case.can_run()]
    cases = [case for case in cases if not options.names or any(name in case.name for name in options.names)]
    # Each child then starts with the slow libraries loaded.
    for name in sorted(fakes.PRELOADED & {name.split(".")[0] for case in cases for name in case.imports()}):
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    judged = checks = failed = 0
    for case in cases:
        result = judge(case, str(Path(options.binary).resolve()))
        lines = result["faults"]
        if case.must_run:
            lines += result["failures"] or ([] if result["checks"] else ["no marker arrived anywhere"])
        judged, checks, failed = judged + bool(result["checks"]), checks + result["checks"], failed + bool(lines)
        for line in lines:
            print(f"{case.name}: {line}")
    print(f"{judged} of {len(cases)} cases judged, in {checks} checks; {failed} failed")
    return int(failed > 0 or judged == 0)


if __name__ == "__main__":
    sys.exit(main())
