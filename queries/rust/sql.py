"""The longer models of sql.toml."""

from prelude import (
    append,
    call_as_inferred,
    call_model,
    called,
    class_options,
    compute,
    constant,
    convert_case,
    either,
    element,
    fields,
    gap,
    get_member,
    is_instance,
    is_sql,
    known,
    possible_values,
    record,
    size,
    sql,
    sqlx,
    text,
    traces,
    unknown,
)


@call_model("sqlx._fields")
def sqlx_fields(cls):
    style = class_options(cls).get("sqlx", {}).get("rename_all")
    result = []
    for item in fields(cls):
        options = item.options.get("sqlx", {})
        given = options.get("rename") or item.options.get("diesel", {}).get("column_name")
        name = constant(given) or (convert_case(item.name, style) if style else item.name)
        result.append(
            record(
                name=item.name,
                read=None if options.get("skip") is True else name,
                flat=options.get("flatten") is True or item.name == "0",
            )
        )
    return result or None


# A value is a numbered parameter as long as the text is the same on every path.
@call_model("sqlx.QueryBuilder.push_bind")
def query_builder_push_bind(self, value):
    if known(size(self._given)) is None or size(possible_values(self._text)) != 1:
        return self.push(either(traces(compute(value)), unknown()))
    append(self._given, value)
    return self.push(text("$", size(self._given)))


@call_model("sqlx.QueryBuilder.push_values")
def query_builder_push_values(self, rows, work):
    work(self.push(" values (").separated(", "), element(rows))
    return self.push(")")


@call_model("builtins.unknown.{execute,fetch_one,fetch_optional,fetch_all,fetch}")
def unknown_execute(query=None):
    if is_instance(query, sqlx.Query):
        return get_member(query, called)()
    return (
        sqlx._row(call_as_inferred(lambda: sql(query)))
        if is_sql(query)
        else gap(
            "a traced value is handed to a receiver of unknown type, which may store it",
            query,
            next="declare the type of the receiver",
        )
    )
