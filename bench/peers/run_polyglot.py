"""polyglot-sql: one analyze_query call per query, which also gives row-level influence.

It runs in a worker under a memory limit: a CTE named like a table alias inside it can make it
recurse until memory runs out.

polyglot parses ALTER TABLE but keeps no catalog: the replay below is this adapter's.
"""

from typing import Any

import common
import polyglot_sql

ROW_CONTEXTS = {"join", "filter", "group", "having", "qualify", "order", "set_operation_filter"}


def spelled(dialect: str) -> str:
    return {"postgres": "postgresql"}.get(dialect, dialect)


def sources(references: Any) -> common.Sources:
    return {(r["table"], r["column"]) for r in references if r["table"] and r["column"] != "*"}


def trace(sql: str, schema: common.Schema, dialect: str) -> common.Traced:
    tables = []
    for name, known in schema.items():
        db, _, table = name.rpartition(".")
        tables.append({"name": table, "schema": db or None, "columns": [{"name": c} for c in known]})
    options = {"dialect": spelled(dialect), "schema": {"tables": tables}}
    facts = common.timed(polyglot_sql.analyze_query, sql, options)
    columns = [(p["name"] or f"_col_{p['index']}", sources(p["upstream"])) for p in facts["projections"]]
    uses = [use for use in facts["columnUses"] if use["context"] in ROW_CONTEXTS]
    return columns, {source for use in uses for source in sources(use["references"])}


def word(identifier: Any) -> str:
    return identifier["name"].lower()


def name_of(table: Any) -> str:
    return ".".join(word(table[part]) for part in ("catalog", "schema", "name") if table.get(part))


def add_column(table: common.Dataset, column: Any) -> None:
    serial = "serial" in str(column["data_type"]).lower()
    required = column.get("nullable") is False or column.get("primary_key") or serial
    table.nullable.setdefault(word(column["name"]), not required)


def add_constraint(table: common.Dataset, constraint: Any) -> None:
    if isinstance(constraint, dict) and "PrimaryKey" in constraint:
        for column in constraint["PrimaryKey"]["columns"]:
            table.nullable[word(column)] = False


def alter(catalog: common.Catalog, name: str, action: Any) -> None:
    table = catalog.find(name)
    if table is None or not isinstance(action, dict):
        return
    ((kind, body),) = action.items()
    if kind == "AddColumn":
        add_column(table, body["column"])
    elif kind == "AddColumns":
        for column in body["columns"]:
            add_column(table, column)
    elif kind == "AddConstraint":
        add_constraint(table, body)
    elif kind == "DropColumn":
        table.nullable.pop(word(body["name"]), None)
    elif kind == "RenameColumn":
        catalog.rename_column(table, word(body["old_name"]), word(body["new_name"]))
    elif kind == "RenameTable":
        catalog.rename(name, name_of(body))
    elif kind == "AlterColumn" and body["action"] in ("SetNotNull", "DropNotNull"):
        table.nullable[word(body["name"])] = body["action"] == "DropNotNull"
    elif kind == "Raw":
        raise ValueError(f"unsupported syntax: {body}")


def define(sql: str, catalog: common.Catalog, dialect: str) -> None:
    if common.DROP.match(sql):
        return common.define_plainly(sql, catalog, dialect)
    ((kind, body),) = common.timed(polyglot_sql.parse_one, sql, dialect=spelled(dialect)).to_dict().items()
    if kind == "create_table":
        table = catalog.setdefault(name_of(body["name"]), common.Dataset())
        for column in body["columns"]:
            add_column(table, column)
        for constraint in body["constraints"]:
            add_constraint(table, constraint)
    elif kind == "alter_table":
        for action in body["actions"]:
            alter(catalog, name_of(body["name"]), action)
    elif kind in ("command", "raw"):
        raise ValueError(f"unsupported syntax: {sql}")


if __name__ == "__main__":
    common.main(common.Isolated(trace), define)
