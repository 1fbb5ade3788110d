"""The longer models of sea_orm.toml."""

from prelude import (
    _rows,
    add_row_dependency,
    call_model,
    called,
    class_options,
    constant,
    convert_case,
    declare_table,
    define_in_module_of,
    deserialize_as,
    either,
    element,
    fields,
    filter_key,
    is_optional,
    joined,
    many,
    memoize,
    named_entries,
    new,
    record,
    remove,
    sea_orm,
    serde,
    set_location,
    set_raw_member,
    sqlx,
    table,
    values,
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
                result[item.name] = _rows.column(
                    place,
                    constant(options.get("column_name")) or item.name,
                    item.name,
                    key=options.get("primary_key") is True,
                    nullable=is_optional(item.type),
                )
        return result

    return memoize(set_location(model), "sea_orm", make)


@call_model("sea_orm.DeriveEntityModel.__defined__")
def derive_entity_model_defined(self):
    columns = sea_orm._columns(self)
    declare_table(columns["__place__"], values(columns))
    define_in_module_of(self, "Entity", new(sea_orm.Entity, __model__=self))
    define_in_module_of(
        self, "Column", record(**{convert_case(name, "PascalCase"): item for name, item in columns.items()})
    )
    return define_in_module_of(self, "ActiveModel", new(sea_orm.ActiveType, __model__=self))


@call_model("sea_orm.Active.{insert,update,save}")
def active_insert(self):
    columns = sea_orm._columns(self.__model__)
    for name, value in named_entries(self, True).items():
        if name in columns:
            columns[name].write(serde._dump(value))
    return sea_orm._row(self.__model__)


@call_model("sea_orm.Entity.{insert,update,insert_many}")
def entity_insert(self, rows):
    (element(rows) if called == "insert_many" else rows).save()
    return new(sea_orm.Select, __model__=self.__model__)


@call_model("sea_orm.Select.{filter,order_by,order_by_asc,order_by_desc,group_by}")
def select_filter(self, test):
    keys = filter_key(test)
    add_row_dependency(keys)
    set_raw_member(self, "__keys__", either(self.__keys__, keys))
    return self


@call_model("sea_orm.Select.{one,exec_with_returning}")
def select_one(self):
    row = sea_orm._row(self.__model__)
    if self.__kind__ is tuple:
        return tuple(values(self.__picked__))
    if self.__kind__ is not None:
        return deserialize_as(self.__kind__, {**named_entries(row), **self.__picked__}, sqlx._by_name)
    other = sea_orm._row(self.__other__) if self.__other__ else None
    return row if other is None else (row, many(other) if self.__many__ else other)


@call_model("sea_orm.Select.exec")
def select_exec(self):
    if self.__deletes__:
        remove(sea_orm._columns(self.__model__)["__place__"], self.__keys__)
    return self.one()
