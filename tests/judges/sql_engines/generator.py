"""Makes seeded statements from the forms of a dialect. `forms/common.toml` explains the forms."""

import random
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HOLE = re.compile(r"«([\w:]+)»")
NAMES = ["size", "note", "code", "cost", "town", "mark", "tier", "heat", "glaze", "batch"]

Columns = list[tuple[str, str]]


def forms_of(dialect: str) -> dict[str, Any]:
    forms: dict[str, Any] = {}
    for name in ["common", dialect]:
        for key, value in tomllib.loads((Path(__file__).parent / "forms" / f"{name}.toml").read_text()).items():
            if isinstance(value, dict):
                value = forms.get(key, {}) | value
            elif isinstance(value, list):
                value = forms.get(key, []) + value
            forms[key] = value
    return forms


def tables_of(forms: dict[str, Any]) -> dict[str, Columns]:
    """The input tables, with those columns whose types the dialect has."""
    pairs = {name: typed(columns) for name, columns in forms["tables"].items()}
    return {name: [one for one in columns if one[1] in forms["types"]] for name, columns in pairs.items()}


def typed(text: str) -> Columns:
    return [(name, kind) for name, _, kind in (one.rpartition(":") for one in text.split())]


@dataclass
class Statement:
    # An input table is written `‹name›`, and the table that the statement writes `‹out›`.
    sql: str
    # Some input may reach a result without changing it on our rows.
    hides: bool


@dataclass
class Scope:
    # What an expression may name, and what `*` gives.
    columns: Columns = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    gives: Columns = field(default_factory=list)


class Generator:
    def __init__(self, forms: dict[str, Any], seed: int) -> None:
        self.forms, self.random, self.tables = forms, random.Random(seed), tables_of(forms)
        self.hides, self.count = False, 0

    def statement(self, kind: str) -> Statement:
        sql = self.query(2)[0] if kind == "queries" else self.filled(self.pick(kind), Scope(), 1)
        return Statement(sql, self.hides)

    def pick(self, kind: str) -> str:
        # The first form of each kind is the plain one.
        forms = self.forms[kind]
        form: str = forms[0] if kind in ["queries", "froms"] and self.random.random() < 0.3 else self.random.choice(forms)
        self.hides |= form.startswith("?") or "«bool»" in form
        return form.lstrip("? ")

    def query(self, depth: int) -> tuple[str, Columns]:
        form, _, gives = self.pick("queries").partition(" ⇒ ")
        scope = Scope()
        sql = self.filled(form, scope, depth)
        return sql, scope.gives + typed(gives)

    def filled(self, form: str, scope: Scope, depth: int) -> str:
        """Holes that bring columns into scope are filled first, wherever they stand."""
        parts = HOLE.split(form)
        holes = sorted(range(1, len(parts), 2), key=lambda at: parts[at] not in ["from", "source", "table"])
        for at in holes:
            parts[at] = self.hole(parts[at], scope, depth)
        return "".join(parts)

    def hole(self, name: str, scope: Scope, depth: int) -> str:
        kind, _, detail = name.partition(":")
        if kind == "from":
            self.count += 1
            form, _, adds = self.pick("froms").replace("§", str(self.count)).partition(" ⇒ ")
            sql = self.filled(form, scope, depth)
            scope.columns += typed(adds)
            return sql
        if kind in ["source", "table"]:
            return self.source(scope, depth if kind == "source" else 0)
        if kind == "alias":
            return scope.aliases[int(detail) - 1]
        if kind == "name":
            return self.output(scope, detail)
        if kind == "items":
            return ", ".join(self.item(scope) for _ in range(self.random.randint(1, 3)))
        if kind == "star":
            own = [one for one in scope.columns if one[0].startswith(scope.aliases[0] + ".")]
            scope.gives += [(name.partition(".")[2], kind) for name, kind in own]
            return scope.aliases[0] + ".*"
        if kind == "other":
            return self.filled(self.forms["others"][detail], Scope(), depth - 1)
        if kind == "column":
            return self.column(scope, detail)
        return self.expression(kind, scope, 2)

    def source(self, scope: Scope, depth: int) -> str:
        self.count += 1
        alias = f"x{self.count}"
        if depth > 0 and self.random.random() < 0.45:
            sql, columns = self.query(depth - 1)
            sql = f"({sql})"
        else:
            name = self.random.choice(sorted(self.tables))
            sql, columns = f"‹{name}›", self.tables[name]
        scope.aliases.append(alias)
        scope.columns += [(f"{alias}.{name}", kind) for name, kind in columns]
        return f"{sql} {alias}"

    def output(self, scope: Scope, kind: str) -> str:
        """Results take names that inputs have too, so that each must be told from the other."""
        taken = [name for name, _ in scope.gives]
        name = self.random.choice([name for name in NAMES if name not in taken])
        scope.gives.append((name, kind))
        return name

    def item(self, scope: Scope) -> str:
        kinds = sorted({kind for _, kind in scope.columns} | {"int", "text"})
        kind = self.random.choice(kinds + ["int", "text"])
        return f"{self.expression(kind, scope, 2)} as {self.output(scope, kind)}"

    def column(self, scope: Scope, kind: str) -> str:
        fitting = [name for name, own in scope.columns if own == kind]
        if not fitting:
            return str(self.forms["constants"][kind])
        name = self.random.choice(fitting)
        bare = name.rpartition(".")[2]
        is_only = sum(other.rpartition(".")[2] == bare for other, _ in scope.columns) == 1
        return bare if is_only and self.random.random() < 0.5 else name

    def expression(self, kind: str, scope: Scope, depth: int) -> str:
        has_column = any(own == kind for _, own in scope.columns)
        if kind != "bool" and (depth <= 0 or has_column and self.random.random() < 0.45 or kind not in self.forms):
            return self.column(scope, kind)
        self.count += 1
        form = self.pick(kind).replace("§", str(self.count))
        fill = lambda hole: self.part(hole[1], scope, depth - 1)
        return HOLE.sub(fill, form)

    def part(self, name: str, scope: Scope, depth: int) -> str:
        return self.hole(name, scope, 1) if ":" in name else self.expression(name, scope, depth)
