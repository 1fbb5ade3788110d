"""The real engines, behind one interface. Each runs in this process, or on a private socket."""

import json
import logging
import os
import sqlite3
import tempfile
from collections.abc import Sequence
from typing import Any

Rows = tuple[list[str], list[Sequence[Any]]]


class Refused(Exception):
    """The engine does not take a statement."""


class Engine:
    def execute(self, sql: str) -> Rows:
        raise NotImplementedError

    def reset(self) -> None:
        """Leaves an empty database."""
        raise NotImplementedError

    def tables(self) -> list[str]:
        """The tables and views that a script has left."""
        raise NotImplementedError

    def stored_columns(self, table: str) -> list[tuple[str, str]]:
        """The name and type of each column that an INSERT may give."""
        raise NotImplementedError

    def run(self, sql: str) -> Rows:
        try:
            return self.execute(sql)
        except Exception as error:
            raise Refused(str(error)[:300]) from error

    def quote(self, name: str) -> str:
        return f"`{name}`"


def fetched(cursor: Any) -> Rows:
    names = [column[0] for column in cursor.description or []]
    return names, list(cursor.fetchall()) if names else []


class SQLite(Engine):
    def reset(self) -> None:
        self.database = sqlite3.connect(":memory:", isolation_level=None)

    def execute(self, sql: str) -> Rows:
        return fetched(self.database.execute(sql))

    def tables(self) -> list[str]:
        return [row[0] for row in self.run("select name from sqlite_master where type in ('table', 'view')")[1]]

    def stored_columns(self, table: str) -> list[tuple[str, str]]:
        return [(row[1], row[2] or "text") for row in self.run(f"pragma table_info({table})")[1]]


class DuckDB(Engine):
    def reset(self) -> None:
        import duckdb

        closed = {"threads": 1, "enable_external_access": False, "autoinstall_known_extensions": False}
        self.database = duckdb.connect(config=dict(closed))

    def execute(self, sql: str) -> Rows:
        return fetched(self.database.execute(sql))

    def tables(self) -> list[str]:
        listed = "select table_schema, table_name from information_schema.tables where table_catalog = 'memory'"
        return [name if schema == "main" else f"{schema}.{name}" for schema, name in self.run(listed)[1]]

    def stored_columns(self, table: str) -> list[tuple[str, str]]:
        return [(row[0], row[1]) for row in self.run(f"describe {table}")[1]]

    def quote(self, name: str) -> str:
        return f'"{name}"'


class MySQL(Engine):
    """`.ci/with-mysql` starts a server and names its socket."""

    def __init__(self) -> None:
        import pymysql

        self.cursor = pymysql.connect(unix_socket=os.environ["MYSQL_SOCKET"], user="root", autocommit=True).cursor()

    def reset(self) -> None:
        for sql in ["set autocommit = 1", "drop database if exists judged", "create database judged", "use judged"]:
            self.run(sql)

    def execute(self, sql: str) -> Rows:
        self.cursor.execute(sql)
        return fetched(self.cursor)

    def tables(self) -> list[str]:
        return [row[0] for row in self.run("show tables")[1]]

    def stored_columns(self, table: str) -> list[tuple[str, str]]:
        return [(row[0], row[1]) for row in self.run(f"describe {table}")[1] if " GENERATED" not in row[5]]


class ClickHouse(Engine):
    def __init__(self) -> None:
        from chdb import session

        self.session = session.Session()
        self.run("set max_threads = 1, mutations_sync = 2, joined_subquery_requires_alias = 0")

    def reset(self) -> None:
        for sql in ["drop database if exists judged", "create database judged engine = Memory", "use judged"]:
            self.run(sql)

    def execute(self, sql: str) -> Rows:
        result = json.loads(self.session.query(sql, "JSONCompact").bytes() or "{}")
        return [column["name"] for column in result.get("meta", [])], result.get("data", [])

    def tables(self) -> list[str]:
        # To read a materialized view is to read the table that it fills.
        listed = "select name from system.tables where database = 'judged' and engine != 'MaterializedView'"
        return [row[0] for row in self.run(listed)[1] if not row[0].startswith(".")]

    def stored_columns(self, table: str) -> list[tuple[str, str]]:
        return [(row[0], row[1]) for row in self.run(f"describe {table}")[1] if row[2] in ["", "DEFAULT"]]


class Spark(Engine):
    def __init__(self) -> None:
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        logging.disable()
        from pyspark.sql import SparkSession

        self.folder = tempfile.TemporaryDirectory()
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.driver.host": "127.0.0.1",
            "spark.sql.warehouse.dir": self.folder.name,
            "spark.sql.shuffle.partitions": "1",
            # Compiling a plan costs far more than running it on a few rows.
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.autoBroadcastJoinThreshold": "-1",
            "spark.sql.artifact.isolation.enabled": "false",
        }
        self.session = SparkSession.builder.master("local[1]").config(map=dict(settings)).getOrCreate()

    def reset(self) -> None:
        for _, name, is_temporary in self.run("show tables")[1]:
            if is_temporary:
                self.run(f"drop view {name}")
        for sql in ["drop database if exists judged cascade", "create database judged", "use judged"]:
            self.run(sql)

    def execute(self, sql: str) -> Rows:
        frame = self.session.sql(sql)
        return frame.columns, list(frame.collect())

    def tables(self) -> list[str]:
        return [name for _, name, is_temporary in self.run("show tables")[1] if not is_temporary]

    def stored_columns(self, table: str) -> list[tuple[str, str]]:
        return list(self.session.table(table).dtypes)


ENGINES = {"duckdb": DuckDB, "sqlite": SQLite, "mysql": MySQL, "clickhouse": ClickHouse, "spark": Spark}
