"""Scans pinned public projects with two binaries, and prints the edges and gaps that differ.

    python3 bench/projects.py --clones FOLDER OLD_BINARY NEW_BINARY [PROJECT...]

FOLDER has a clone of each repository of projects.toml, named OWNER+NAME. PROJECT may be a glob.
Each project's files are kept in target/projects for the next run. That folder can be deleted at any time.
The exit code is 1 if anything differs, and 2 if a project could not be compared.
"""

import argparse
import fnmatch
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from measure import ROOT, Cost, once

WORK = ROOT / "target/projects"
Record = dict[str, Any]
# What tells one edge or gap from another, and then its class and position.
Records = dict[str, list[tuple[str, str]]]


class Project(NamedTuple):
    name: str
    repo: str
    commit: str
    path: str = ""
    args: tuple[str, ...] = ()


class Unavailable(Exception):
    pass


def read_projects(path: Path) -> dict[str, Project]:
    """Raises ValueError if the list is not of the form of projects.toml."""
    projects = {}
    for name, pin in tomllib.loads(path.read_text(encoding="utf-8")).items():
        if not isinstance(pin, dict):
            raise ValueError(f"{name} is not a table")  # noqa: TRY004, as the fault is in the file
        for key, value in pin.items():
            if key not in Project._fields[1:]:
                raise ValueError(f"[{name}] has the unknown key {key}; there are: {', '.join(Project._fields[1:])}")
            if key == "args":
                if not isinstance(value, list) or not all(isinstance(arg, str) for arg in value):
                    raise ValueError(f"args of [{name}] is not a list of strings")
            elif not isinstance(value, str):
                raise ValueError(f"{key} of [{name}] is not a string")
        for key in ("repo", "commit"):
            if key not in pin:
                raise ValueError(f"[{name}] has no {key}")
        projects[name] = Project(name, **pin)
    return projects


def git_folder(clones: Path, repo: str) -> Path:
    name = repo.replace("/", "+")
    for clone in clones.iterdir():
        if clone.name.lower() == name.lower():
            for folder in [clone, clone / ".git", *sorted(clone.iterdir())]:
                if (folder / "HEAD").is_file() and (folder / "objects").is_dir():
                    return folder
    raise Unavailable(f"no clone; run: git clone --bare https://github.com/{repo} {clones / name}")


def tree(clones: Path, project: Project) -> Path:
    """The project's files at its commit. The clone itself is not changed."""
    folder = WORK / f"{project.name}-{hashlib.sha256(repr(project[1:4]).encode()).hexdigest()[:8]}"
    if not folder.exists():
        draft, index = folder.with_suffix(".draft"), folder.with_suffix(".index")
        shutil.rmtree(draft, ignore_errors=True)
        git = ["git", "--git-dir", str(git_folder(clones, project.repo).resolve()), "--work-tree", "."]
        draft.mkdir(parents=True)
        environment = os.environ | {"GIT_INDEX_FILE": str(index), "GIT_NO_LAZY_FETCH": "1"}

        def run(*args: str) -> int:
            return subprocess.run(
                [*git, *args], cwd=draft, env=environment, capture_output=True, check=False
            ).returncode

        if run("read-tree", f"{project.commit}:{project.path}"):
            lacks_commit = run("cat-file", "-e", f"{project.commit}^{{tree}}")
            draft.rmdir()
            if lacks_commit:
                raise Unavailable(f"the clone of {project.repo} lacks {project.commit}")
            raise Unavailable(f"{project.repo} has no folder {project.path} at {project.commit}")
        # A clone may be without its largest files, which both binaries then go without.
        run("checkout-index", "--all")
        index.unlink()
        draft.rename(folder)
    return folder


def scan(binary: Path, folder: Path, project: Project, output: Path) -> Cost:
    try:
        return once([binary, "scan", folder, "--format", "json", "--output", output, *project.args], seconds=300)
    except subprocess.CalledProcessError as error:
        raise Unavailable(f"{binary} ended with {error.returncode}\n{error.stderr}".rstrip()) from error
    except OSError as error:
        raise Unavailable(f"cannot run {binary}: {error.strerror}") from error


def load(path: Path) -> tuple[Records, Records, dict[str, str]]:
    """A ledger's edges, its gaps, and a digest of each of its parts."""
    ledger = json.loads(path.read_text(encoding="utf-8"))
    edges: Records = defaultdict(list)
    gaps: Records = defaultdict(list)

    def end(record: Record) -> str:
        return record["dataset"] + (f".{record['field']}" if record["field"] else "")

    def position(record: Record) -> str:
        return f"{record['file']}:{record['line']}"

    for edge in ledger["edges"]:
        details = "".join(f" {key} {edge[key]}" for key in ("when", "by") if key in edge)
        name = f"{end(edge['from'])} -> {end(edge['to'])} {'*' if 'star' in edge else edge['transform']}{details}"
        edges[name].append((edge["class"], position(edge["evidence"][0]) if edge["evidence"] else ""))
    for gap in ledger["gaps"]:
        on = f" on {gap['dataset']}" if gap["dataset"] else ""
        gaps[f"{position(gap['at'])}{on}: {gap['message']}"].append((gap["code"], ""))
    digests = {key: hashlib.sha256(json.dumps(part).encode()).hexdigest() for key, part in ledger.items()}
    return edges, gaps, digests


def changes(what: str, old: Records, new: Records) -> dict[str, list[str]]:
    """The lines to show, by headings such as `edges lost, verified`."""
    found: dict[str, list[str]] = defaultdict(list)
    for name in sorted(old.keys() | new.keys()):
        before, after = old.get(name, []), new.get(name, [])
        if before == after:
            continue
        was, now = (Counter(kind for kind, _ in records) for records in (before, after))
        lost, gained = sorted((was - now).elements()), sorted((now - was).elements())
        line = f"{name}  {(after or before)[0][1]}".rstrip()
        for first, second in zip(lost, gained):
            found[f"{what} changed from {first} to {second}"].append(line)
        for kind in lost[len(gained) :]:
            found[f"{what} lost, {kind}"].append(line)
        for kind in gained[len(lost) :]:
            found[f"{what} gained, {kind}"].append(line)
    return found


def compare(options: argparse.Namespace, project: Project, scratch: Path) -> bool:
    """Prints what differs, and tells whether anything does."""
    folder, old, new = tree(options.clones, project), scratch / "old.json", scratch / "new.json"
    before, after = scan(options.old, folder, project, old), scan(options.new, folder, project, new)
    cost = f"{before.cpu:.2f} s, then {after.cpu:.2f} s"
    if old.read_bytes() == new.read_bytes():
        print(f"{project.name}: the same bytes ({cost})", flush=True)
        return False
    (old_edges, old_gaps, old_parts), (new_edges, new_gaps, new_parts) = load(old), load(new)
    parts = [key for key in old_parts | new_parts if old_parts.get(key) != new_parts.get(key)]
    print(f"{project.name}: differs in {', '.join(parts) or 'layout'} ({cost})")
    for heading, lines in sorted(
        (changes("edges", old_edges, new_edges) | changes("gaps", old_gaps, new_gaps)).items()
    ):
        print(f"  {len(lines)} {heading}")
        # Spread over the whole list, since neighbours are much alike.
        count = min(options.show, len(lines))
        for place in range(count):
            print(f"    {lines[place * len(lines) // count]}")
    sys.stdout.flush()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clones", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--show", type=int, default=5, metavar="N", help="lines under each heading (default: 5)")
    parser.add_argument("--list", type=Path, default=ROOT / "bench/projects.toml", help="another list of projects")
    parser.add_argument("old", type=lambda path: Path(path).resolve())
    parser.add_argument("new", type=lambda path: Path(path).resolve())
    parser.add_argument("projects", nargs="*", default=["*"])
    options = parser.parse_args()
    for path in (options.clones, options.list, options.old, options.new):
        if not path.exists():
            parser.error(f"{path} does not exist")
    try:
        pinned = read_projects(options.list)
    except (OSError, ValueError) as error:
        parser.error(f"{options.list}: {error}")
    for pattern in options.projects:
        if not fnmatch.filter(pinned, pattern):
            parser.error(f"no project is called {pattern}; there are: {', '.join(pinned)}")
    code = 0
    for name, project in pinned.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.projects):
            try:
                with tempfile.TemporaryDirectory() as scratch:
                    code = max(code, int(compare(options, project, Path(scratch))))
            except Unavailable as reason:
                print(f"{name}: not compared: {reason}", flush=True)
                code = 2
    return code


if __name__ == "__main__":
    sys.exit(main())
