"""Puts markers in all that a case may read, and sees where they arrive."""

import ast
import contextlib
import csv
import io
import json
import logging
import re
import sqlite3
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

# A marker is a number, so that it fits a column of any type and outlasts a change of case.
FIRST_MARKER = 7730000
MARKER = re.compile(r"773\d{4}")
CONNECT = sqlite3.connect


class Field(NamedTuple):
    kind: str
    dataset: str
    name: str

    def __str__(self) -> str:
        return f"{self.dataset}.{self.name}"


@dataclass
class Action:
    """One request, or one run of a script."""

    lines: set[tuple[str, int]] = field(default_factory=set)
    sources: set[Field] = field(default_factory=set)
    # Each field that was written, with the fields whose markers it holds.
    arrivals: dict[Field, set[Field]] = field(default_factory=lambda: defaultdict(set))


def leaves(value: Any, path: str) -> Iterator[tuple[str, str]]:
    """The texts in a value by their fields. Arrays add no level, and JSON in a text is opened."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            if MARKER.search(key):
                yield path, key
            yield from leaves(inner, path if MARKER.search(key) else f"{path}.{key}".lstrip("."))
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, path)
    else:
        yield path, str(value)


class World:
    def __init__(self, folder: Path, trees: dict[str, ast.Module]) -> None:
        self.folder, self.trees = folder, trees
        self.database = str(folder / "judge.sqlite")
        self.markers: dict[Field, int] = {}
        self.actions: list[Action] = []
        self.action = Action()
        # What makes the workers of queues finish.
        self.settlers: list[Callable[[], object]] = []
        self.headers = {path: path.read_text().splitlines()[0] for path in sorted(folder.rglob("*.csv"))}
        with contextlib.closing(CONNECT(self.database)) as connection:
            for path in sorted(folder.rglob("*.sql")):
                connection.executescript(path.read_text())

    def marker(self, source: Field) -> int:
        self.action.sources.add(source)
        return self.markers.setdefault(source, FIRST_MARKER + len(self.markers))

    def see(self, kind: str, dataset: str, value: Any, path: str = "") -> None:
        sources = {str(marker): source for source, marker in self.markers.items()}
        for name, text in leaves(value, path):
            found = {sources[marker] for marker in MARKER.findall(text) if marker in sources}
            self.action.arrivals[Field(kind, dataset, name or "value")] |= found

    def rows(self) -> dict[str, list[dict[str, Any]]]:
        with contextlib.closing(CONNECT(self.database)) as connection:
            connection.row_factory = sqlite3.Row
            tables = connection.execute(
                "select name from sqlite_master where type = 'table' and name not like 'sqlite%'"
            )
            return {name: [dict(row) for row in connection.execute(f'select * from "{name}"')] for (name,) in tables}

    def fill(self) -> None:
        """Gives each table and file one row. Every key is 1, so that all rows are related."""
        with contextlib.closing(CONNECT(self.database)) as connection, connection:
            for table in self.rows():
                foreign = {key[3] for key in connection.execute(f'pragma foreign_key_list("{table}")')}
                row = [
                    1 if is_key or name in foreign else self.cell(Field("table", table, name), kind.lower())
                    for _, name, kind, _, _, is_key in connection.execute(f'pragma table_info("{table}")').fetchall()
                ]
                connection.execute(f'delete from "{table}"')
                connection.execute(f'insert into "{table}" values ({", ".join("?" for _ in row)})', row)
        for path, header in self.headers.items():
            row = [self.cell(Field("file", self.name_of(path), name), "text") for name in header.split(",")]
            path.write_text(f"{header}\n{','.join(map(str, row))}\n")

    def cell(self, column: Field, kind: str) -> Any:
        if column.name == "id" or column.name.endswith("_id") or "bool" in kind:
            return 1
        if "date" in kind or "time" in kind:
            return "2020-01-02 03:04:05" if "time" in kind else "2020-01-02"
        if "json" in kind:
            return json.dumps(f"m{self.marker(column)}")
        is_number = any(word in kind for word in ("int", "real", "num", "dec", "float"))
        return self.marker(column) if is_number else f"m{self.marker(column)}"

    def name_of(self, path: Path) -> str:
        return str(path.relative_to(self.folder))

    def files(self) -> dict[Path, bytes]:
        paths = (path for path in self.folder.rglob("*") if path.suffix in (".csv", ".json", ".txt"))
        return {path: path.read_bytes() for path in sorted(paths)}

    def trace(self, frame: FrameType, event: str, _: Any) -> Any:
        prefix = f"{self.folder}/"
        if not frame.f_code.co_filename.startswith(prefix):
            return None
        self.action.lines.add((frame.f_code.co_filename.removeprefix(prefix), frame.f_lineno))
        return self.trace

    @contextlib.contextmanager
    def acting(self) -> Iterator[None]:
        """Runs one action on fresh rows. It counts only if it does not fail."""
        self.action = Action()
        self.fill()
        rows, files, log = self.rows(), self.files(), io.StringIO()
        logging.basicConfig(stream=log, level=logging.INFO, force=True)
        logging.root.handlers[0].addFilter(lambda record: record.pathname.startswith(str(self.folder)))
        threading.settrace(self.trace)
        sys.settrace(self.trace)
        try:
            with contextlib.redirect_stdout(log), contextlib.redirect_stderr(io.StringIO()):
                yield
                for settle in self.settlers:
                    settle()
        finally:
            sys.settrace(None)
        for table, after in self.rows().items():
            for row in after:
                if row not in rows.get(table, []):
                    self.see("table", table, row)
        for path, content in self.files().items():
            if content != files.get(path):
                text = content.decode(errors="replace")
                value = list(csv.DictReader(text.splitlines(), restkey="value")) if path.suffix == ".csv" else text
                self.see("file", self.name_of(path), value or text)
        if log.getvalue():
            self.see("log", "log", f" {log.getvalue()}", "message")
        self.actions.append(self.action)

    def has_run(self, action: Action, file: str, line: int) -> bool:
        """Whether the innermost statement at a line ran. A definition, and SQL in a file, count as having run."""
        around = [
            range(node.lineno, (node.end_lineno or node.lineno) + 1)
            for node in (ast.walk(self.trees[file]) if file in self.trees else [])
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
        ]
        ran = action.lines | self.actions[0].lines
        return not around or any((file, number) in ran for number in min(around, key=len))
