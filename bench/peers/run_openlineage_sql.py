"""openlineage-sql. It takes no schema, and gives neither column order nor row-level influence."""

from typing import Any

import common
import openlineage_sql

DIALECTS = {"bigquery", "databricks", "hive", "mysql", "postgres", "redshift", "snowflake", "sqlite"}


def name_of(table: Any) -> str:
    return ".".join(part for part in (table.database, table.schema, table.name) if part)


def trace(sql: str, _schema: common.Schema, dialect: str) -> common.Traced:
    dialect = dialect if dialect in DIALECTS else {"tsql": "mssql", "spark": "hive"}.get(dialect, "generic")
    result = common.timed(openlineage_sql.parse, [sql], dialect)
    if result.errors:
        raise ValueError(result.errors[0].message)
    return [
        (item.descendant.name, {(name_of(c.origin), c.name) for c in item.lineage if c.origin})
        for item in result.column_lineage
    ], set()


if __name__ == "__main__":
    common.main(trace, change=trace)
