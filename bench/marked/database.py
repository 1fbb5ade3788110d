"""A scratch SQLite database that can be filled, marked, searched and put back."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

# Stands for a key that the data chooses, in a JSON column or a request's body.
ANY_KEY = "anykey"


@dataclass(frozen=True)
class Column:
    table: str
    name: str
    kind: str  # "text", "json" or "other"
    sample: Any = None  # as SQLite stores it
    refers: tuple[str, str] | None = None
    fragile: bool = False  # a key, a choice or a discriminator: a marker here may hide rows or fail a request
    shape: str = "{word}{row}"  # what a marked cell holds; the row's number keeps unique columns so

    @property
    def field(self) -> tuple[str, str, str]:
        return "table", self.table, self.name + "*" * (self.kind == "json")


def mark_json(value: Any, marker: str) -> Any:
    if isinstance(value, dict):
        return {key: mark_json(item, marker) for key, item in value.items()}
    if isinstance(value, list):
        return [mark_json(item, marker) for item in value]
    return marker if isinstance(value, str) else value


class Database:
    def __init__(self, path: str, columns: Iterable[Column]) -> None:
        self.connection = sqlite3.connect(path, isolation_level=None)
        self.sql("pragma synchronous = off")
        real = set(self.sql("select t.name, c.name from sqlite_master t, pragma_table_info(t.name) c"))
        self.columns = {(c.table, c.name): c for c in columns if (c.table, c.name) in real}

    def sql(self, statement: str, *values: Any) -> list[Any]:
        return self.connection.execute(statement, values).fetchall()

    def first(self, table: str, column: str) -> Any:
        rows = self.sql(f'select "{column}" from "{table}" order by rowid limit 1')
        return rows[0][0] if rows else None

    def texts(self) -> list[Column]:
        return [column for column in self.columns.values() if column.kind != "other" and not column.refers]

    def seed(self, skip: Iterable[str] = ()) -> None:
        """Give each empty table one row, which refers to the first row of the others."""
        skipped = set(skip)
        empty = {table for table, name in self.columns if not self.sql(f'select 1 from "{table}" limit 1')} - skipped

        def value(column: Column) -> Any:
            if not column.refers:
                return column.sample
            if column.refers[0] == column.table:
                return None
            return value(self.columns[column.refers]) if column.refers[0] in empty else self.first(*column.refers)

        for table, group in groupby(sorted(self.columns.values(), key=lambda c: c.table), lambda c: c.table):
            if table in empty:
                row = {f'"{column.name}"': value(column) for column in group}
                try:
                    self.sql(
                        f'insert into "{table}" ({",".join(row)}) values ({",".join("?" * len(row))})', *row.values()
                    )
                except sqlite3.IntegrityError as error:
                    print(f"no row in {table}: {error}")

    def mark(self, markers: Mapping[Column, dict[str, str]]) -> None:
        self.sql("begin")
        for column, forms in markers.items():
            update = f'update "{column.table}" set "{column.name}" = ? where rowid = ?'
            for row, old in self.sql(f'select rowid, "{column.name}" from "{column.table}"'):
                text = column.shape.format(**forms, row=row)
                if column.kind == "text":
                    self.sql(update, text, row)
                elif isinstance(old, str):
                    self.sql(update, json.dumps(mark_json(json.loads(old), text)), row)
        self.sql("commit")

    def cells(self) -> Iterator[tuple[Column, str]]:
        for column in self.columns.values():
            if column.kind != "other":
                yield column, str(self.sql(f'select "{column.name}" from "{column.table}"'))

    def save(self) -> sqlite3.Connection:
        copy = sqlite3.connect(":memory:")
        self.connection.backup(copy)
        return copy

    def restore(self, copy: sqlite3.Connection) -> None:
        copy.backup(self.connection)
