"""Seeds the fuzzer from tests/cases, and runs it: python3 .fuzz/run.py [SECONDS [TARGET]...]

It needs cargo-fuzz. No unsafe code is ours, so it runs without a sanitizer, on stable Rust.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGETS = ["splitter", "binder", "templates", "lowering", "settings"]
LANGUAGES = [".py", ".rs", ".java"]


def seeds() -> Iterator[tuple[str, bytes]]:
    dialects = re.findall(
        r'"(\w+)"', (HERE.parent / "src/sql/dialect.rs").read_text().split("= grammars!(")[1].split(")")[0]
    )
    for path in sorted((HERE.parent / "tests/cases").iterdir()):
        for case in path.read_bytes().split(b"\n=== ")[1:]:
            case = case.split(b"\n--- expect\n")[0]
            words = case.split(b"\n")[0].decode().split()
            dialect = bytes([next((dialects.index(word) for word in words if word in dialects), 0)])
            parts = (part.partition(b"\n") for part in case.split(b"\n--- ")[1:])
            files = [(Path(name.decode()).suffix, text) for name, _, text in parts]
            suffixes = {suffix for suffix, _ in files}
            if b"dbt_project.yml" in case:
                yield "templates", case
            elif sql := b"\n".join(text for suffix, text in files if suffix == ".sql"):
                yield from (("splitter", dialect + sql), ("binder", dialect + sql))
            if suffixes - {".sql", *LANGUAGES}:
                yield "settings", case
            yield from (
                ("lowering", bytes([LANGUAGES.index(suffix)]) + text) for suffix, text in files if suffix in LANGUAGES
            )


for number, (target, seed) in enumerate(seeds()):
    (HERE / "corpus" / target).mkdir(parents=True, exist_ok=True)
    (HERE / "corpus" / target / f"seed-{number}").write_bytes(seed)
seconds, *chosen = sys.argv[1:] or ["600"]
for target in chosen or TARGETS:
    build = ["--fuzz-dir", str(HERE), "--sanitizer", "none", "--codegen-units", "16"]
    limits = [f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=4096", "-max_len=6000"]
    subprocess.run(["cargo", "fuzz", "run", *build, target, "--", *limits], cwd=HERE.parent, check=True)
