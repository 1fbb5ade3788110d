"""The longer models of dbt.toml."""

from prelude import (
    _frames,
    call_model,
    dbt,
    define_table,
    is_instance,
    new,
    opaque,
    possible_values,
    pyspark,
    set_location,
    table,
    unknown,
)


@call_model("dbt._run")
def dbt_run(module):
    for frame in possible_values(set_location(module.model)(new(dbt.Context), new(pyspark.SparkSession))):
        set_location(module.model)
        if is_instance(frame, _frames.Frame):
            define_table(table("this"), frame._columns, frame.__keys__)
        else:
            define_table(table("this"), {**unknown()}, opaque(frame))
