"""sqlglot (compiled build): one lineage call per query. It gives no row-level influence.

sqlglot parses ALTER TABLE but keeps no catalog: the replay below is this adapter's.
"""

import logging
from typing import Any

import common
import sqlglot
from sqlglot import exp
from sqlglot.lineage import lineage

DEFAULT = "_"  # sqlglot's schema needs every table at the same depth


def name_of(table: Any) -> str:
    return ".".join(part.name for part in table.parts if part.name != DEFAULT).lower()


def is_table(source: Any) -> bool:
    return isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)  # not a function


def leaves(root: Any) -> common.Sources:
    found, seen, stack = set(), set(), [root]
    while stack:
        node = stack.pop()
        if id(node) not in seen:
            seen.add(id(node))
            stack += node.downstream
            if is_table(node.source) and node.name != "*":
                found.add((name_of(node.source), node.name.rsplit(".", 1)[-1]))
    return found


def trace(sql: str, schema: common.Schema, dialect: str) -> common.Traced:
    nested: dict[str, Any] = {}
    for name, columns in schema.items():
        catalog, db, table = [DEFAULT, DEFAULT, *name.split(".")][-3:]
        nested.setdefault(catalog, {}).setdefault(db, {})[table] = dict.fromkeys(columns, "unknown")
    query = common.timed(sqlglot.parse_one, sql, dialect=dialect).unnest()
    for identifier in query.find_all(exp.Identifier):
        if identifier.quoted:  # the catalog's names are folded, so fold the query's too
            identifier.set("this", identifier.name.lower())
            identifier.set("quoted", False)
    for branch in query.find_all(exp.Select):  # results are keyed by name, so tell twins apart
        if branch.parent_select is None:
            seen = set()
            for index, item in enumerate(list(branch.selects)):
                name = item.alias_or_name.lower()
                if name in seen and name not in ("", "*"):
                    item.replace(exp.alias_(item.unalias().copy(), f"{name}_{index}"))
                seen.add(name)
    nodes = common.timed(
        lineage,
        None,
        query,
        nested,
        dialect=dialect,
        catalog=DEFAULT,
        db=DEFAULT,
        trim_selects=False,
        copy=False,
        allow_partial_qualification=True,
    )
    return [(name, leaves(node)) for name, node in nodes.items()], set()


def add(table: common.Dataset, item: Any) -> None:
    if isinstance(item, exp.ColumnDef):
        kinds = [constraint.args.get("kind") for constraint in item.constraints]
        required = any(
            isinstance(kind, (exp.PrimaryKeyColumnConstraint, exp.GeneratedAsIdentityColumnConstraint))
            and not kind.args.get("expression")
            or isinstance(kind, exp.NotNullColumnConstraint)
            and not kind.args.get("allow_null")
            for kind in kinds
        )
        serial = item.kind is not None and "SERIAL" in item.kind.this.name
        table.nullable.setdefault(item.name.lower(), not (required or serial))
    elif key := item.find(exp.PrimaryKey):
        for column in key.expressions:
            table.nullable[column.name.lower()] = False


def alter(catalog: common.Catalog, name: str, action: Any) -> None:
    table = catalog.find(name)
    if table is None:
        return
    if isinstance(action, exp.AlterRename):
        catalog.rename(name, name_of(action.this))
    elif isinstance(action, exp.RenameColumn):
        catalog.rename_column(table, action.this.name.lower(), action.args["to"].name.lower())
    elif isinstance(action, exp.Drop):
        if action.kind == "COLUMN":
            for column in action.args.get("tables") or [action.this]:
                table.nullable.pop(column.name.lower(), None)
    elif isinstance(action, exp.AlterColumn):
        if action.args.get("allow_null") is not None:
            table.nullable[action.name.lower()] = action.args["allow_null"]
    else:
        add(table, action)


def define(sql: str, catalog: common.Catalog, dialect: str) -> None:
    if common.DROP.match(sql):
        return common.define_plainly(sql, catalog, dialect)
    statement = common.timed(sqlglot.parse_one, sql, dialect=dialect)
    if isinstance(statement, exp.Command):
        raise ValueError(f"unsupported syntax: {sql}")
    if isinstance(statement, exp.Create) and isinstance(statement.this, exp.Schema):
        table = catalog.setdefault(name_of(statement.this.this), common.Dataset())
        for item in statement.this.expressions:
            add(table, item)
    elif isinstance(statement, exp.Alter):
        for action in statement.actions:
            alter(catalog, name_of(statement.this), action)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    common.main(trace, define)
