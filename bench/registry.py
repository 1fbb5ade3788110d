"""Compares the verdicts of `fieldtrace check` with the examples that Schema Registry tests itself on.

    python3 bench/registry.py CLONE [BINARY]

CLONE is a clone of confluentinc/schema-registry. The exit code is 1 if fewer than 98% of the verdicts agree.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from measure import ROOT

TARGET = 0.98
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
Example = dict[str, Any]


def git(folder: Path, *args: str) -> str:
    command = ["git", "-C", str(folder), "-c", "user.name=bench", "-c", "user.email=bench@example.com", *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def examples(clone: Path, path: str) -> list[Example]:
    # Their JSON has trailing commas.
    found: list[Example] = json.loads(re.sub(r",(\s*\n\s*[}\]])", r"\1", git(clone, "show", f"HEAD:{path}")))
    return found


def files(example: Example, side: str) -> dict[str, str]:
    schema = example[f"{side}_schema"]
    if isinstance(schema, str):
        imports = {one["name"]: one["dependency"] for one in example.get(f"{side}_dependencies", [])}
        return {**imports, "events-value.proto": schema}
    # A registry is told a schema's format. In a repository, `$schema` says it.
    return {"events-value.json": json.dumps({"$schema": DRAFT_7, **schema})}


def verdict(binary: Path, example: Example) -> str:
    """`refused` for an error, `doubted` for a warning, and otherwise `passed`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        git(folder, "init", "--quiet")
        (folder / "fieldtrace.toml").write_text('compatibility = "BACKWARD"\n')
        for side in ["original", "update"]:
            for path, text in files(example, side).items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text)
            if side == "original":
                git(folder, "add", ".")
                git(folder, "commit", "--quiet", "--message", side)
        command = [str(binary), "check", "--base", "HEAD", "--format", "json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        sys.exit(done.stderr)
    levels = {one["level"] for one in json.loads(done.stdout)["findings"] if one["rule"] == "incompatible-schema"}
    return "refused" if "error" in levels else "doubted" if levels else "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    parser.add_argument("binary", type=Path, nargs="?", default=ROOT / "target/release/fieldtrace")
    args = parser.parse_args()
    counts: dict[str, Counter[str]] = {}
    for path in git(args.clone, "ls-tree", "-r", "--name-only", "HEAD").splitlines():
        if not re.search(r"/diff-[a-z-]*examples(-2020-12)?\.json$", path):
            continue
        count = counts.setdefault(path, Counter())
        for example in examples(args.clone, path):
            ours = verdict(args.binary.resolve(), example)
            agrees = example["compatible"] == (ours != "refused")
            count.update(all=1, agreed=agrees, doubted=agrees and ours == "doubted")
            if not agrees:
                print(f"{ours}, unlike Schema Registry: {example['description']}")
        print(f"{path}: {count['agreed']} of {count['all']} agree, {count['doubted']} of them with a warning")
    total = sum(counts.values(), Counter[str]())
    print(f"In all: {total['agreed']} of {total['all']}")
    return int(not total["all"] or total["agreed"] < TARGET * total["all"])


if __name__ == "__main__":
    sys.exit(main())
