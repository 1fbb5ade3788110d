"""Holds a ledger against what an engine did."""

import json
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engines import Rows

# A table and a field of it, which may be nested. The field is None for the table's rows.
Field = tuple[str, str | None]


def by_column(result: Rows) -> list[list[str]]:
    names, rows = result
    return [sorted(repr(row[place]) for row in rows) for place in range(len(names))]


def scalars(values: Sequence[Any]) -> set[str]:
    return {str(value) for value in values if isinstance(value, int | str)}


@dataclass
class Observed:
    """What one table held after a run, and which of its columns changed with each input."""

    table: str
    result: Rows
    changed: dict[Field, set[str]] = field(default_factory=dict)

    def compare(self, source: Field, other: Rows) -> None:
        pairs = zip(self.result[0], by_column(self.result), by_column(other))
        self.changed.setdefault(source, set()).update(name.lower() for name, old, new in pairs if old != new)


def covers(edge: Field, source: Field) -> bool:
    ours, theirs = f"{edge[1]}.", f"{source[1]}."
    return edge[0] == source[0] and (theirs.startswith(ours) or ours.startswith(theirs))


class Ledger:
    def __init__(self, binary: str, dialect: str, script: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model.sql").write_text(script)
            command = [binary, "scan", folder, "--dialect", dialect, "--format", "json"]
            ledger = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        names = {one["id"]: one["name"].lower() for one in ledger["datasets"]}
        self.datasets = {one["name"].lower(): one for one in ledger["datasets"]}
        self.gaps: dict[str | None, list[str]] = defaultdict(list)
        for gap in ledger["gaps"]:
            self.gaps[names.get(gap.get("dataset"))].append(gap["message"])
        self.into: dict[Field, list[tuple[Field, dict[str, Any]]]] = defaultdict(list)
        for edge in ledger["edges"]:
            start, end = ((names[one["dataset"]], one["field"] and one["field"].lower()) for one in (edge["from"], edge["to"]))
            self.into[end[0], end[1] and end[1].split(".")[0]].append((start, edge))

    def upstream(self, table: str, column: str) -> set[Field]:
        """All that a column, or the rows of its table, depend on."""
        seen: set[Field] = set()
        todo: list[Field] = [(table, column)]
        while todo:
            name, own = todo.pop()
            for start, _ in self.into[name, own and own.split(".")[0]] + self.into[name, None]:
                if start not in seen:
                    seen.add(start)
                    todo.append(start)
        return seen

    def omissions(self, seen: Observed, is_distinct: bool = False) -> Iterator[str]:
        """A wrong shape, and each input that changed a column and has no path to it."""
        dataset = self.datasets.get(seen.table, {"fields": []})
        ours = [one["name"].lower() for one in dataset["fields"] if "." not in one["name"]]
        theirs = [name.lower() for name in seen.result[0]]
        # A star leaves hidden and computed columns out, and engines differ in what they call unnamed ones.
        named = [name for name in theirs if name.isidentifier()]
        is_stored = dataset.get("kind") == "table" and len(ours) > len(theirs)
        if [name for name in ours if name in named] != named or len(ours) != len(theirs) and not is_stored:
            yield f"{seen.table} has the columns {theirs}, and not {ours}"
            return
        for source, columns in seen.changed.items():
            for column in sorted(columns & set(named)):
                # Under DISTINCT each column decides the rows, which its own edges are taken to say.
                ends = [(seen.table, name) for name in (named if is_distinct else [column])]
                if not any(covers(start, source) for end in ends for start in self.upstream(*end) | {end}):
                    yield f"{source[0]}.{source[1]} changes {seen.table}.{column}, and has no edge"

    def inventions(self, seen: Observed, values: dict[Field, set[str]], hides: bool) -> Iterator[str]:
        """Each `verified` edge from an input that the run does not bear out."""
        names, rows = seen.result
        for place, name in enumerate(map(str.lower, names)):
            direct = [(start, edge) for start, edge in self.into[seen.table, name] if edge["role"] == "direct"]
            arrived = scalars([row[place] for row in rows])
            for start, edge in direct if rows and not hides else []:
                inputs = [source for source in values if covers(start, source)]
                if edge["class"] != "verified" or not inputs or start[0] == seen.table:
                    continue
                is_copy = edge["transform"] in ["copy", "rename"] and edge["to"]["field"].lower() == name
                if is_copy and arrived and start in values and not arrived & values[start]:
                    yield f"no value of {start[0]}.{start[1]} arrives in {seen.table}.{name}"
                # Rows that are joined on a key keep their values of it.
                elif start[1] != "id" and not any(name in seen.changed.get(source, ()) for source in inputs):
                    yield f"{start[0]}.{start[1]} does not change {seen.table}.{name}"
