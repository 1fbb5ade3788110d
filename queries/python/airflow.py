"""The longer models of airflow.toml."""

from prelude import (
    airflow,
    call_model,
    constant,
    define_table,
    element,
    is_instance,
    joined,
    new,
    register_job,
    remember,
    sql,
    table,
    text,
)


@call_model("airflow._dialect")
def airflow_dialect(name):
    known_ones = {
        "Postgres": "postgres",
        "MySql": "mysql",
        "Sqlite": "sqlite",
        "MsSql": "tsql",
        "Oracle": "oracle",
        "Snowflake": "snowflake",
        "Redshift": "redshift",
        "Trino": "trino",
        "BigQuery": "bigquery",
    }
    return ([dialect for start, dialect in known_ones.items() if name.startswith(start)] + [None])[0]


@call_model("airflow._run")
def airflow_run(all, parameters=None, dialect=None):
    for item in all if is_instance(all, list) else [all]:
        if not (constant(item) and item.endswith(".sql")):
            sql(item, parameters, dialect)


@call_model("airflow.BigQueryInsertJobOperator.__init__")
def big_query_insert_job_operator_init(configuration=None):
    query = configuration["query"]
    target = query.get("destinationTable")
    if target is None:
        return airflow._run(query["query"], None, "bigquery")
    return define_table(
        table(text(target["datasetId"], ".", target["tableId"])), {**sql(query["query"], None, "bigquery")}
    )


@call_model("airflow.PythonOperator.__init__")
def python_operator_init(python_callable=None, op_args=[], op_kwargs=None, task_id=None):
    instance = new(airflow.TaskInstance)

    def run():
        result = python_callable(*op_args, **{"ti": instance, "task_instance": instance, **op_kwargs})
        remember("airflow.xcom", task_id, result)

    return register_job(run, python_callable)


@call_model("airflow.DbApiHook.insert_rows")
def db_api_hook_insert_rows(self, table, rows, target_fields=None):
    row = element(rows)
    places = joined(", ", ["%s" for item in target_fields or row])
    return self.run(
        text(
            "insert into ",
            table,
            text(" (", joined(", ", target_fields), ")") if target_fields else "",
            " values (",
            places,
            ")",
        ),
        parameters=row,
    )
