"""Counts the statements of sqlglot's dialect tests that fieldtrace reads with no syntax gap.

    python3 bench/syntax.py BINARY CLONE [-v]

CLONE is a checkout of tobymao/sqlglot. Its tests are parsed, and never run.
"""

import argparse
import ast
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Our name for each dialect, and sqlglot's test files of it.
DIALECTS = {
    **{name: [name] for name in ["bigquery", "clickhouse", "databricks", "duckdb", "hive", "mysql", "oracle", "postgres"]},
    **{name: [name] for name in ["redshift", "snowflake", "spark", "sqlite", "teradata", "tsql"]},
    "trino": ["trino", "presto", "athena"],
}
# The tests also hold bare expressions.
STATEMENT = re.compile(r"[\s(]*(select|with|from|insert|update|delete|merge|create|alter|drop|copy|truncate)\s", re.IGNORECASE)
OVERALL, EACH = 0.97, 0.93


def statements(path: Path) -> Iterator[str]:
    """The SQL that a test file holds to be valid in its own dialect."""
    for node in ast.walk(ast.parse(path.read_text())):
        match node:
            case ast.Call(ast.Attribute(attr="validate_identity" | "validate_all"), [ast.Constant(str(sql)), *_]):
                if STATEMENT.match(sql):
                    yield sql


def unread(binary: str, dialect: str, all_sql: list[str]) -> dict[int, str]:
    """For each statement that has a syntax gap, the text from where reading stopped."""
    with tempfile.TemporaryDirectory() as folder:
        for number, sql in enumerate(all_sql):
            Path(folder, f"{number}.sql").write_text(sql + "\n")
        command = [binary, "scan", folder, "--dialect", dialect, "--format", "json"]
        gaps = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["gaps"]
    found = {}
    for at in [gap["at"] for gap in gaps if gap["code"] == "parse"]:
        number = int(Path(at["file"]).stem)
        lines = all_sql[number].split("\n")
        offset = sum(len(line) + 1 for line in lines[: at["line"] - 1]) + at["column"] - 1
        found[number] = " ".join(f"{all_sql[number][:offset][-70:]}▶{all_sql[number][offset:][:60]}".split())
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("clone", type=Path)
    parser.add_argument("dialects", nargs="*", default=sorted(DIALECTS))
    parser.add_argument("-v", "--verbose", action="store_true", help="show each statement that is not read")
    options = parser.parse_args()
    read, total, is_short = 0, 0, False
    for dialect in options.dialects:
        paths = [options.clone / "tests" / "dialects" / f"test_{name}.py" for name in DIALECTS[dialect]]
        all_sql = sorted({sql for path in paths for sql in statements(path)})
        failed = unread(options.binary, dialect, all_sql)
        share = 1 - len(failed) / len(all_sql)
        print(f"{dialect}: {share:.1%} of {len(all_sql)}")
        for text in failed.values() if options.verbose else []:
            print(f"  {text}")
        read, total, is_short = read + len(all_sql) - len(failed), total + len(all_sql), is_short or share < EACH
    print(f"all: {read / total:.1%} of {total}")
    sys.exit(is_short or read / total < OVERALL)


if __name__ == "__main__":
    main()
