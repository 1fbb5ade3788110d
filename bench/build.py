"""Times what a newcomer waits for: a fresh install, and one test after editing one file.

    python3 bench/build.py [install] [edit]

Run it on a quiet machine. Both work on a copy of the tracked files, and neither counts downloads.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from measure import ROOT, Targets, once

INSTALL_SECONDS = 240
EDIT_SECONDS = 20
# A new function that moves every line below it, and a constant that much depends on.
ADDED = "\n\n#[allow(dead_code)]\nfn edited() {}\n\n"
EDITS = [
    ("src/sql/bind/expr.rs", "\n\n", ADDED),
    ("src/flow/interpreter/call.rs", "\n\n", ADDED),
    ("src/limits.rs", "NESTING: usize = ", "NESTING: usize = 1 + "),
]


def copy(folder: Path) -> None:
    tracked = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True, check=True)
    for name in tracked.stdout.split("\0")[:-1]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)


def install(folder: Path, targets: Targets) -> None:
    cost = once(["cargo", "install", "--locked", "--path", folder, "--root", ROOT / "target/installed", "--force"])
    targets.hold(
        cost.wall <= INSTALL_SECONDS, f"install {cost.wall:.0f} s, of {INSTALL_SECONDS} ({cost.cpu:.0f} s of CPU)"
    )


def edit(folder: Path, targets: Targets) -> None:
    test: list[str | Path] = [
        "cargo",
        "test",
        "--manifest-path",
        folder / "Cargo.toml",
        "insert-without-a-list-goes-by-position",
    ]
    once(test)
    for name, old, new in EDITS:
        text = (folder / name).read_text(encoding="utf-8")
        assert old in text, f"{name} has changed"
        (folder / name).write_text(text.replace(old, new, 1), encoding="utf-8")
        seconds = once(test).wall
        targets.hold(seconds < EDIT_SECONDS, f"edit {name} and run one test: {seconds:.1f} s, of {EDIT_SECONDS}")


def main() -> None:
    jobs = {"install": install, "edit": edit}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    chosen = parser.parse_args().jobs
    if unknown := set(chosen) - set(jobs):
        parser.error(f"there is no job {unknown.pop()}")
    subprocess.run(["cargo", "fetch", "-q", "--locked"], cwd=ROOT, check=True)
    targets = Targets()
    with tempfile.TemporaryDirectory() as work:
        copy(Path(work))
        for name in chosen:
            jobs[name](Path(work), targets)
    targets.finish()


main()
