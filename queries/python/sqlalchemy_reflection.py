"""The longer models of sqlalchemy_reflection.toml."""

from prelude import (
    _rows,
    call_model,
    class_of,
    constant,
    either,
    is_instance,
    is_subclass,
    memoize,
    model_members,
    new,
    possible_values,
    recall,
    sqlalchemy,
    text,
    unknown,
    value_model,
    without_null_or_err,
)


# A column as code sees it. `key` is its name in the collection that holds it.
@call_model("sqlalchemy._seen")
def sqlalchemy_seen(column, key):
    return new(
        sqlalchemy.TableColumn,
        __place__=column.__place__,
        __label__=column.__label__,
        __key__=column.__label__,
        __column__=column,
        name=column.name,
        key=key,
        primary_key=column.key is True,
    )


@call_model("sqlalchemy._table")
def sqlalchemy_table(place, name, schema, columns):
    seen = {key: sqlalchemy._seen(item, key) for key, item in columns.items()}
    named = sqlalchemy._named(seen, place)
    return new(
        sqlalchemy.Table,
        __place__=place,
        __columns__=columns,
        c=named,
        columns=named,
        name=name,
        schema=schema,
        fullname=text(schema, ".", name) if schema else name,
        primary_key=sqlalchemy._named({key: item for key, item in seen.items() if item.primary_key}),
    )


@call_model("sqlalchemy._table_of")
def sqlalchemy_table_of(classes):
    def make(cls):
        place, members = _rows.place(cls), model_members(cls)
        if place is None:
            return unknown()
        columns = {item.name: item for item in _rows.columns(cls).values() if item.__place__ is place}
        return sqlalchemy._table(place, members.get("__tablename__"), members.get("__schema__"), columns)

    once = lambda cls: memoize(cls, "table", lambda: make(cls))
    return either(*[once(cls) for cls in possible_values(classes)])


@call_model("sqlalchemy._table_named")
def sqlalchemy_table_named(name):
    if recall("sqlalchemy.table", name):
        return recall("sqlalchemy.table", name)
    for item in sqlalchemy._mapped():
        if model_members(item).get("__tablename__") == name:
            return sqlalchemy._table_of(item)


@call_model("sqlalchemy.Named.{__getattr__,__getitem__,get}")
def named_get(self, name):
    if constant(name) is None:
        return unknown()
    if self.__entries__:
        return self.__entries__[constant(name)]
    # A table that is reflected from the database may have any column.
    if self.__place__ is not None:
        return sqlalchemy._seen(_rows.column(self.__place__, name), name)
    return unknown()


@call_model("sqlalchemy.inspect")
def sqlalchemy_inspect(subject):
    def inspect(one):
        if is_subclass(one, sqlalchemy.Model):
            return sqlalchemy._inspected(one)
        if is_instance(one, sqlalchemy.Model):
            return new(sqlalchemy.Inspected, class_=class_of(one), entity=class_of(one), __row__=one)
        return one if is_instance(one, (sqlalchemy.Inspected, sqlalchemy.Table)) else unknown()

    return either(*[inspect(one) for one in possible_values(without_null_or_err(subject))])


@call_model("sqlalchemy._members")
def sqlalchemy_members(cls, which):
    def collect():
        found = {}
        for name, item in model_members(cls).items():
            if is_instance(item, _rows.Column) and which != "relationships":
                found[name] = sqlalchemy._seen(item, item.name if which == "columns" else name)
            elif is_instance(item, sqlalchemy.Related) and which in ["relationships", "all"]:
                found[name] = item
        return sqlalchemy._named(found)

    return memoize(cls, "members", which, collect)


@value_model("sqlalchemy.Inspected.{attrs,iterate_properties}")
def inspected_attrs(self):
    named = sqlalchemy._members(self.class_, "all")
    if self.__row__ is None:
        return named
    return sqlalchemy._named({name: new(sqlalchemy.State, __row__=self.__row__, key=name) for name in named.keys()})
