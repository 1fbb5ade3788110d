"""The longer models of databases.toml."""

from prelude import (
    _db,
    _rows,
    call_as_inferred,
    call_model,
    element,
    gap,
    get_member,
    has_member,
    is_instance,
    is_sql,
    is_subclass,
    joined,
    new,
    opaque,
    sql,
    sqlalchemy,
    text,
)


# One `%s` stands for all the rows.
@call_model("psycopg.execute_values")
def psycopg_execute_values(cur, query, rows, template=None):
    row = element(rows)
    places = template or text("(", joined(", ", ["%s" for item in row]), ")")
    return cur.execute(query.replace("%s", places), row)


@call_model("_db.GuessedCursor.execute")
def guessed_cursor_execute(self, query, given=None):
    self._row = call_as_inferred(lambda: sql(query, given))
    return self


@call_model("_db.guessed")
def db_guessed(method, first, rest, more):
    if has_member(first, "__run__") or is_subclass(first, sqlalchemy.Model) or is_instance(first, _rows.Expression):
        return call_as_inferred(lambda: get_member(new(sqlalchemy.Session), method)(first, *rest, **more))
    if is_sql(first):
        return get_member(new(_db.GuessedCursor), "executemany" if method == "executemany" else "execute")(first, *rest)
    gap(
        text("a traced value is handed to `", method, "`, which cannot be followed and may store it"),
        [first, rest, more],
        cause="the type of a receiver is not known",
        next="declare the type of the receiver",
    )
    return opaque(first, rest, more)
