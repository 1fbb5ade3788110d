"""sqllineage-rs, a Rust analyzer with a catalog hook. It gives no row-level influence.

Its module has the same name as sqllineage's, so the two cannot share an environment.
"""

from typing import Any

import common
import sqllineage

DIALECTS = {"bigquery", "databricks", "hive", "mysql", "snowflake"}


class Provider:
    def __init__(self, schema: common.Schema) -> None:
        self.schema = schema

    def list_columns(self, table: Any) -> list[str] | None:
        return self.schema.get(str(table).lower())

    def resolve_column(self, column: str, candidates: Any) -> Any:
        return next((t for t in candidates if column.lower() in (self.list_columns(t) or [])), None)


def sources(origins: Any) -> common.Sources:
    found = {(str(o.table), o.column) for o in origins if o.kind == "concrete"}
    return found.union(*(sources(o.base_sources) for o in origins if o.kind == "recursive"))


def trace(sql: str, schema: common.Schema, dialect: str) -> common.Traced:
    dialect = dialect if dialect in DIALECTS else {"postgres": "postgresql"}.get(dialect, "generic")
    (result,) = common.timed(sqllineage.analyze, sql, dialect, Provider(schema))
    return [(c.target.column, sources(c.sources)) for c in result.columns if c.target.column != "*"], set()


if __name__ == "__main__":
    common.main(trace, change=trace)
