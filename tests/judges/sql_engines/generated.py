"""Runs generated statements on an engine, changing one input at a time."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from engines import Engine, Refused, Rows
from generator import Generator, Statement, forms_of, tables_of
from verdict import Field, Ledger, Observed

ROWS = 4
# The members of each type that has some.
MEMBERS = {"pair": {"n": "int", "s": "text"}, "doc": {"k": "int", "w": "text"}}
# One statement in this many writes to a table.
WRITES = 12
TABLE = re.compile(r"‹(\w+)›")


class Inputs:
    """The input tables, and for each field a copy of its table in which only that field differs."""

    def __init__(self, engine: Engine, forms: dict[str, Any]) -> None:
        self.forms, self.tables = forms, tables_of(forms)
        self.kinds: dict[Field, str] = {}
        for table, columns in self.tables.items():
            for name, kind in columns:
                members = {f"{name}.{member}": own for member, own in MEMBERS.get(kind, {}).items()}
                self.kinds |= {(table, path): own for path, own in (members or {name: kind}).items()}
        self.values = {one: {self.plain(one, row, None).strip("'") for row in range(ROWS)} for one in self.kinds}
        engine.reset()
        for table in self.tables:
            for changed in [None, *(one for one in self.kinds if one[0] == table)]:
                rows = [[self.value(table, *one, row, changed) for one in self.tables[table]] for row in range(ROWS)]
                given = {
                    "name": self.name(table, changed),
                    "names": ", ".join(name for name, _ in self.tables[table]),
                    "columns": self.columns(table),
                    "rows": ", ".join(f"({', '.join(row)})" for row in rows),
                }
                for sql in forms["load"].format(**given).split(";"):
                    engine.run(sql)

    def columns(self, table: str) -> str:
        return ", ".join(f"{name} {self.forms['types'][kind]}" for name, kind in self.tables[table])

    def name(self, table: str, changed: Field | None) -> str:
        return f"{table}__{str(changed[1]).replace('.', '_')}" if changed and changed[0] == table else table

    def plain(self, field: Field, row: int, changed: Field | None) -> str:
        """Each field has values of its own. One of them fails the usual conditions, and all but that one do once changed."""
        place = list(self.kinds).index(field)
        if field[1] == "id":
            return str(ROWS + 1 - row if field == changed else row + 1)
        number = 1000 + 100 * place + 7 * row + (5003 + 11 * row * row if field == changed else 0)
        is_odd = (row == place % ROWS) != (field == changed)
        return f"'{'w' if is_odd else 'v'}{number}'" if self.kinds[field] == "text" else str(-number if is_odd else number)

    def value(self, table: str, name: str, kind: str, row: int, changed: Field | None) -> str:
        parts = [self.plain((table, path), row, changed) for path in [f"{name}.{one}" for one in MEMBERS.get(kind, [])] or [name]]
        if kind == "doc":
            parts = [part.replace("'", '"') for part in parts]
        return str(self.forms["literals"].get(kind, "{0}").format(*parts))


def observe(engine: Engine, inputs: Inputs, statement: Statement, name: str) -> Observed:
    def run(changed: Field | None) -> Rows:
        sql = TABLE.sub(lambda table: "judged_out" if table[1] == "out" else inputs.name(table[1], changed), statement.sql)
        if "‹out›" not in statement.sql:
            return engine.run(sql)
        for one in ["drop table if exists judged_out", *sql.split(";")]:
            engine.run(one)
        return engine.run("select * from judged_out")

    seen = Observed(name, run(None))
    if len(set(seen.result[0])) < len(seen.result[0]):
        raise Refused("no view can have two columns of one name")
    # A column that is not named can only be read through a star, a whole row, a pattern or a position.
    may_read_all = re.search(r"\*(?! \d|\))|columns|natural|#|x\d+\)", statement.sql)
    for table, path in inputs.kinds:
        if f"‹{table}›" in statement.sql and (may_read_all or str(path).split(".")[0] in statement.sql):
            seen.compare((table, path), run((table, path)))
    return seen


def judge(binary: str, dialect: str, engine: Engine, first_seed: int, count: int, tally: Counter[str]) -> Iterator[str]:
    forms = forms_of(dialect)
    inputs = Inputs(engine, forms)
    script = [f"create table {table} ({inputs.columns(table)});" for table in inputs.tables]
    accepted: list[tuple[Statement, str, Observed]] = []
    for seed in itertools.islice(itertools.count(first_seed), 5 * count):
        statement = Generator(forms, seed).statement("writes" if seed % WRITES == 0 else "queries")
        name = f"v{seed}"
        try:
            seen = observe(engine, inputs, statement, name)
        except Refused:
            tally["refused by the engine"] += 1
            continue
        sql = TABLE.sub(lambda table: name if table[1] == "out" else table[1], statement.sql)  # noqa: B023
        script.append(f"{sql};" if "‹out›" in statement.sql else f"create view {name} as {sql};")
        accepted.append((statement, script[-1], seen))
        if len(accepted) == count:
            break
    if len(accepted) < count:
        yield f"the engine took only {len(accepted)} statements"
    ledger = Ledger(binary, dialect, "\n".join(script))
    yield from ledger.gaps[None]
    for statement, sql, seen in accepted:
        omissions = ledger.omissions(seen, statement.sql.startswith("select distinct"))
        faults = ledger.gaps[seen.table] or [*omissions, *ledger.inventions(seen, inputs.values, statement.hides)]
        tally["generated statements"] += 1
        if faults and any(gap in faults[0] for gap in forms["known_gaps"]):
            tally["of them with a known gap"] += 1
        elif faults:
            yield f"{faults[0]}\n    {sql}"
