"""sqllineage with a metadata provider and its faster graph backend. No row-level influence."""

import os
import warnings

os.environ.setdefault("SQLLINEAGE_GRAPH_OPERATOR_CLASS", "sqllineage.core.graph.rustworkx.RustworkXGraphOperator")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("SQLLINEAGE_DEFAULT_SCHEMA", "public")

import common
from sqllineage.core.metadata.dummy import DummyMetaDataProvider
from sqllineage.core.models import Table
from sqllineage.runner import LineageRunner

TARGET = "peer_output"


def change(sql: str, schema: common.Schema, dialect: str) -> common.Traced:
    metadata = {name if "." in name else f"public.{name}": columns for name, columns in schema.items()}
    runner = LineageRunner(sql, {"spark": "sparksql"}.get(dialect, dialect), DummyMetaDataProvider(metadata))
    paths = common.timed(runner.get_column_lineage)
    # The public API has no ordered list of output columns, and none of those without a source.
    columns: dict[str, common.Sources] = {column.raw_name: set() for column in runner._stmt_holders[0].write_columns}
    for source, *_, target in (path for path in paths if len(path) > 1):
        if isinstance(source.parent, Table) and target.parent in runner.target_tables and source.raw_name != "*":
            columns.setdefault(target.raw_name, set()).add((str(source.parent), source.raw_name))
    return [(name, sources) for name, sources in columns.items() if name != "*"], set()


def trace(sql: str, schema: common.Schema, dialect: str) -> common.Traced:
    return change(f"CREATE VIEW {TARGET} AS {sql}", schema, dialect)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    common.main(trace, change=change)
