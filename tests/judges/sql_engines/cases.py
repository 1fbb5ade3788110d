"""Runs our own cases on an engine: each one of its dialect that is a single script which the engine accepts."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from engines import Engine, Refused, Rows
from verdict import Field, Ledger, Observed

CASES = Path(__file__).parents[2] / "cases"
PLAIN_TABLE = re.compile(r"\s*create\s+table\s+([\w.]+)\s*\((?!.*\bas\s+\(?select)", re.IGNORECASE | re.DOTALL)
# What would reach outside the engine's own database.
OUTSIDE = re.compile(r"://|outfile|infile|\b(s3|url|file|remote|mysql|postgresql|kafka|jdbc|location|directory|attach|install)\b", re.IGNORECASE)
ROWS = 3


def scripts(dialect: str) -> Iterator[tuple[str, str]]:
    for path in sorted(CASES.glob("*.txt")):
        for case in ("\n" + path.read_text()).split("\n=== ")[1:]:
            head, *files, _ = case.split("\n--- ")
            if re.search(rf"--dialect {dialect}\b", head) and len(files) == 1 and not OUTSIDE.search(files[0]):
                yield head.split()[0], files[0].partition("\n")[2]


def literal(kind: str, place: int, row: int, is_changed: bool) -> str:
    """Numbers are small, so that keys match and constants in conditions are met."""
    number = row + 1 + (20 + place) * is_changed
    if re.search(r"[<\[]|array|map|struct|tuple|json|enum", kind):
        return "null"
    if re.search("date|time", kind):
        return f"cast('{2020 + number}-01-0{row + 1}' as date)"
    if re.search("char|text|string", kind):
        return f"'v{number}'"
    return str(bool(number % 2) != is_changed) if "bool" in kind else str(number)


def run(engine: Engine, script: str, changed: Field | None, inputs: list[Field]) -> dict[str, Rows]:
    """Each table that the script declares gets rows at once, unless the script inserts into it."""
    engine.reset()
    for sql in re.split(r";\s*(?:\n|$)|;\s*(?=create |insert )", script):
        if not sql.strip():
            continue
        engine.run(sql)
        made = PLAIN_TABLE.match(sql)
        if not made or re.search(rf"\binsert\s+(into|overwrite)\s+(table\s+)?{made[1]}\b", script, re.IGNORECASE):
            continue
        columns = engine.stored_columns(made[1])
        fields = [(made[1].lower(), name.lower()) for name, _ in columns]
        inputs += [one for one in fields if one not in inputs]
        rows = [
            [literal(kind.lower(), place, row, fields[place] == changed) for place, (_, kind) in enumerate(columns)]
            for row in range(ROWS)
        ]
        names = ", ".join(engine.quote(name) for name, _ in columns)
        engine.run(f"insert into {made[1]} ({names}) values " + ", ".join(f"({', '.join(row)})" for row in rows))
    return {table.lower(): engine.run(f"select * from {table}") for table in engine.tables()}


def judge(binary: str, dialect: str, engine: Engine, tally: Counter[str]) -> Iterator[str]:
    for name, script in scripts(dialect):
        inputs: list[Field] = []
        try:
            seen = [Observed(table, rows) for table, rows in run(engine, script, None, inputs).items()]
            for source in inputs:
                tables = run(engine, script, source, inputs)
                for one in seen:
                    one.compare(source, tables[one.table])
        except Refused:
            tally["cases that the engine refuses"] += 1
            continue
        tally["cases"] += 1
        ledger = Ledger(binary, dialect, script)
        for one in seen:
            if not ledger.gaps[one.table] and not ledger.gaps[None]:
                yield from (f"{name}: {fault}" for fault in ledger.omissions(one))
