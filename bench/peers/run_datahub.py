"""DataHub's SQL parser, offline. Its row-level influence is join columns alone.

It pins an older sqlglot, so it needs a virtual environment of its own.
"""

import logging
import os
from typing import Any

os.environ["DATAHUB_TELEMETRY_ENABLED"] = "false"
os.environ["DO_NOT_TRACK"] = "1"
os.environ["SQL_LINEAGE_TIMEOUT_ENABLED"] = "false"  # it counts wall time, so a busy machine loses edges

import common
from datahub.sql_parsing.schema_resolver import SchemaResolver
from datahub.sql_parsing.sqlglot_lineage import sqlglot_lineage

DEFAULT_DB, DEFAULT_SCHEMA = "peer_db", "public"


def sources(references: Any) -> common.Sources:
    """A table's URN reads urn:li:dataset:(platform,name,environment)."""
    return {(r.table.split(",")[1].removeprefix(DEFAULT_DB + "."), r.column) for r in references}


def trace(sql: str, schema: common.Schema, dialect: str) -> common.Traced:
    platform = {"tsql": "mssql"}.get(dialect, dialect)
    with SchemaResolver(platform=platform) as resolver:
        for name, known in schema.items():
            parts = [DEFAULT_DB, DEFAULT_SCHEMA][: max(0, 2 - name.count("."))] + [name]
            urn = f"urn:li:dataset:(urn:li:dataPlatform:{platform},{'.'.join(parts)},PROD)"
            resolver.add_raw_schema_info(urn, dict.fromkeys(known, "unknown"))
        result = common.timed(sqlglot_lineage, sql, resolver, DEFAULT_DB, DEFAULT_SCHEMA)
    if result.column_lineage is None:
        raise result.debug_info.error or ValueError("no column lineage")
    columns = [(item.downstream.column, sources(item.upstreams)) for item in result.column_lineage]
    return columns, {source for join in result.joins or [] for source in sources(join.columns_involved)}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    common.main(trace, change=trace)
