"""The longer models of sea_orm.toml."""

from prelude import (
    add_row_dependency,
    call_model,
    class_of,
    class_options,
    constant,
    deserialize_as,
    either,
    fields,
    filter_key,
    get_member,
    inferred,
    is_instance,
    is_optional,
    joined,
    many,
    memoize,
    named_entries,
    new,
    possible_values,
    remove,
    sea_orm,
    serde,
    set_location,
    set_raw_member,
    size,
    table,
    update,
    values,
    without_null_or_err,
)


@call_model("sea_orm._columns")
def sea_orm_columns(model):
    def make():
        place = table(
            joined(
                ".",
                [
                    item
                    for item in [
                        class_options(model)["sea_orm"].get("schema_name"),
                        class_options(model)["sea_orm"].get("table_name"),
                    ]
                    if item
                ],
            )
        )
        result = {"__place__": place}
        for item in fields(model):
            options = set_location(item).options.get("sea_orm", {})
            if options.get("ignore") is not True:
                result[item.name] = new(
                    sea_orm.Column,
                    __place__=place,
                    name=constant(options.get("column_name")) or item.name,
                    __label__=item.name,
                    __is_coded__=serde._is_coded(item.type),
                    key=options.get("primary_key") is True,
                    nullable=is_optional(item.type),
                )
        return result

    return memoize(set_location(model), "sea_orm", make)


@call_model("sea_orm.Active.__from__")
def active_from(self, value):
    if is_instance(value, sea_orm.Active):
        return value
    if is_instance(value, sea_orm.DeriveEntityModel):
        return value.into_active_model()
    # A macro has written this conversion, and most likely goes by the names of the fields.
    names = [item.name for item in fields(self)]
    given = {item.name: get_member(value, item.name) for item in fields(class_of(value))} or named_entries(value)
    if not given:
        given = {name: value[name] for name in names}
    return new(self, **{name: inferred(member) for name, member in given.items() if name in names})


# An update writes only what has been set since the row was loaded.
@call_model("sea_orm._save")
def sea_orm_save(model, rows, how):
    columns = sea_orm._columns(model)
    for row in possible_values(without_null_or_err(rows)):
        row = sea_orm._active(model).__from__(row)
        for name, value in named_entries(row.reset_all() if "insert" in how else row, True).items():
            if name in columns:
                columns[name].write(serde._stored(value))
    return sea_orm._row(model)


@call_model("sea_orm.Select.{filter,having,order_by,order_by_asc,order_by_desc,group_by}")
def select_filter(self, test):
    keys = filter_key(test)
    add_row_dependency(keys)
    set_raw_member(self, "__keys__", either(self.__keys__, keys))
    return self


@call_model("sea_orm.Select.{one,exec_with_returning}")
def select_one(self):
    if self.__kind__ is None:
        row = sea_orm._row(self.__model__)
        other = sea_orm._row(self.__other__) if self.__other__ else None
        return row if other is None else (row, many(other) if self.__many__ else other)
    row = {} if self.__is_picked__ else named_entries(sea_orm._row(self.__model__))
    update(row, self.__picked__)
    if self.__kind__ is tuple:
        return values(row)[0] if size(values(row)) == 1 else tuple(values(row))
    return row if self.__kind__ is dict else deserialize_as(self.__kind__, row, sea_orm._partial)


@call_model("sea_orm.Select.exec")
def select_exec(self):
    if self.__deletes__:
        remove(sea_orm._columns(self.__model__)["__place__"], self.__keys__)
    return self.one()
