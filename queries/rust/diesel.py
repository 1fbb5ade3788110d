"""The longer models of diesel.toml."""

from prelude import (
    _rows,
    add_row_dependency,
    bases,
    call_model,
    called,
    class_attributes,
    class_of,
    class_options,
    coerce,
    constant,
    convert_case,
    copy_to_list,
    declare_table,
    diesel,
    either,
    enumerated,
    extract,
    fields,
    filter_key,
    gap,
    generics,
    get_member,
    get_raw_member,
    inferred,
    is_instance,
    is_repository_class,
    is_subclass,
    joined,
    known,
    many,
    memoize,
    memoize_copy,
    name_of,
    new,
    opaque,
    possible_values,
    recall,
    record,
    remember,
    remove,
    serde,
    set_location,
    size,
    split,
    strip,
    table,
    text,
    type_arguments,
    type_origin,
    unknown,
    unknown_instance,
    values,
    without_null_or_err,
    write,
    zipped,
)


@call_model("diesel.table!")
def diesel_table(tokens):
    words = [item for item in tokens[1:-1] if not is_instance(item, list) or item[0] == "{" or item[0] == "("]
    start = ([place + 1 for place, item in enumerated(words, 0) if item == ";"] or [0])[-1]
    names = [item for item in words[start:] if constant(item) and item not in ["#", "."]]
    key = [item for group in words[start:-1] if is_instance(group, list) for item in group[1:-1] if item != ","] or [
        "id"
    ]
    renamed = [item[3] for item in tokens if is_instance(item, list) and item[1] == "sql_name"]
    set_location(names[-1])
    place, columns, options, body = table(joined(".", [*names[:-1], *(renamed or names[-1:])])), {}, None, words[-1]
    for at, item in enumerated(body, 0):
        if is_instance(item, list) and item[1] == "sql_name":
            options = item[3]
        elif item == "->":
            name, is_null = set_location(body[at - 1]), body[at + 1] == "Nullable"
            columns[name] = new(
                diesel.Column,
                __place__=place,
                name=options or name,
                __label__=name,
                key=name in key,
                nullable=is_null,
                type=body[at + (3 if is_null else 1)].lower(),
            )
            options = None
    set_location(names[-1])
    declare_table(place, values(columns))
    whole = new(diesel.Table, __place__=place, __columns__=copy_to_list(values(columns), tuple))
    whole.__tables__ = [whole]
    # Where the module and its table have one name, the module does for both.
    module = new(diesel.Module, __tables__=[whole], table=whole, all_columns=whole.__columns__, **columns)
    module.dsl, module.columns = record(**{names[-1]: whole}, **columns), record(**columns)
    remember("diesel.table", names[-1], module)
    return record(**{names[-1]: module})


@call_model("diesel.alias!")
def diesel_alias(*tokens):
    if not is_instance(tokens[0], list):
        return tokens[0] if size(tokens) == 1 else tokens
    words, result = tokens[0], {}
    for at, item in enumerated(words, 0):
        if item == "as":
            names = [words[place + 1] for place, word in enumerated(words[:at], 0) if word == "const"]
            result[names[-1] if names else words[at + 1]] = new(diesel.Alias, __of__=words[at - 1])
    return record(**result)


@call_model("diesel._table")
def diesel_table_model(cls):
    def find():
        options = (
            class_options(cls).get("diesel", {}).get("table_name")
            or class_options(cls).get("table_name")
            or text(convert_case(name_of(cls), "snake_case"), "s")
        )
        return recall("diesel.table", strip(split(options, "::")[-1]))

    return memoize(cls, "diesel.table", find)


@call_model("diesel.Mapped.{as_select,as_returning}")
def mapped_as_select(self):
    module = diesel._table(self)

    def select(field):
        options = set_location(field).options.get("diesel", {})
        if options.get("embed") is True and "select_expression" not in options:
            return type_origin(field.type).as_select()
        if "select_expression" in options:
            return known(options["select_expression"]) or _rows.expression(opaque(options["select_expression"]))
        return get_raw_member(module, diesel._column_name(field)) or _rows.expression(unknown())

    return memoize(
        self,
        "diesel.select",
        lambda: new(diesel.Selection, __kind__=self, __all__=tuple([select(item) for item in fields(self)])),
    )


# A struct that is loaded by its type alone is taken to be a row of its table.
@call_model("diesel.Queryable.__blank__")
def queryable_blank(self):
    def load():
        table = diesel._table(self)
        return (
            inferred(diesel._shaped(table.all_columns, self))
            if table is not None and size(fields(self)) == size(table.all_columns)
            else None
        )

    return memoize_copy(self, "diesel.blank", load)


@call_model("diesel._shaped")
def diesel_shaped(selected, kind):
    if size(possible_values(selected)) != 1:
        return either(*[diesel._shaped(item, kind) for item in possible_values(selected)])
    if is_instance(selected, diesel.Column) and serde._is_coded(
        type_arguments(kind)[0] if is_subclass(kind, list) and type_arguments(kind) else kind
    ):
        return coerce(inferred(extract(selected)), kind)
    if not is_instance(selected, tuple):
        return coerce(_rows.value(selected), kind)
    if is_subclass(kind, tuple):
        return tuple([diesel._shaped(item, inner) for item, inner in zipped(selected, type_arguments(kind))])
    if not is_repository_class(kind):
        return diesel._values(selected)
    if (
        is_subclass(kind, diesel.Queryable)
        and diesel.Queryable not in bases(kind)
        and "build" in class_attributes(kind)
    ):
        return without_null_or_err(type_origin(kind).build(diesel._values(selected)))
    # It compiles, so with another count this is not what is selected.
    result = diesel._struct(selected, kind) if size(selected) == size(fields(kind)) else unknown_instance(kind)
    return result if is_subclass(kind, diesel.Queryable) else inferred(result)


@call_model("diesel._row")
def diesel_row(selected, kinds):
    if kinds and (is_repository_class(kinds[0]) or is_subclass(kinds[0], tuple)):
        return diesel._shaped(selected, kinds[0])
    return new(diesel.Row, __selected__=selected) if is_instance(selected, tuple) else diesel._values(selected)


@call_model("diesel.Query.{filter,or_filter,having,on}")
def query_filter(self, test):
    keys = filter_key(test)
    add_row_dependency(keys)
    return self.__with__(keys=either(self.__keys__, keys))


@call_model("diesel._whole")
def diesel_whole(tables):
    items = [item.__columns__ if item else unknown() for item in tables]
    return items[0] if size(items) == 1 else tuple(items)


@call_model("diesel.Query.{first,get_result,load,get_results}")
def query_first(self):
    if self.__rows__:
        self.execute()
    # Whichever branch it took, a query that compiles selects the same types.
    row = either(*[diesel._row(item, generics) for item in possible_values(self.__selection__())])
    if self.__is_wrapped__ is not None:
        row = either(*[diesel._doubted(item) for item in possible_values(row)])
    return row if called in ["first", "get_result"] else many(row)


# An insert of what a query selects.
@call_model("diesel._copy")
def diesel_copy(query, columns):
    listed = lambda value: (
        value.__all__ if is_instance(value, diesel.Selection) else value if is_instance(value, tuple) else (value,)
    )
    for selected in possible_values(query.__selection__()):
        for source, column in zipped(listed(selected), listed(columns)):
            column.write(source)
    write(listed(columns)[0].__place__, query.__keys__)


@call_model("diesel.{insert_into,insert_or_ignore_into,replace_into,update,delete}")
def diesel_insert_into(target):
    target = diesel._target(target)
    if target is None:
        return new(diesel.Change, __tables__=[])
    place = target.__tables__[0].__place__
    write(place, target.__keys__)
    if called == "delete":
        remove(place, target.__keys__)
    return new(diesel.Change, __tables__=target.__tables__, __deletes__=called == "delete")


@call_model("diesel.Change.filter")
def change_filter(self, test):
    keys = filter_key(test)
    for item in self.__tables__:
        write(item.__place__, keys)
        remove(item.__place__, keys) if self.__deletes__ else None
    return self


@call_model("diesel.Change.{values,set}")
def change_values(self, given):
    if is_instance(given, diesel.Query):
        self.__rows__ = given
        return self
    diesel._write(self.__tables__[0] if self.__tables__ else None, given, called == "set")
    return self


@call_model("diesel._write")
def diesel_write(target, given, is_update):
    for item in possible_values(without_null_or_err(given)):
        if is_instance(item, diesel.Assignment):
            item.__column__.write(item.__given__)
        elif is_instance(item, list):
            for inner in item:
                diesel._write(target, inner, is_update)
        elif is_repository_class(class_of(item)) and (target or diesel._table(class_of(item))):
            for name, column in diesel._written(
                class_of(item), target or diesel._table(class_of(item)).table, is_update
            ):
                if column:
                    column.write(serde._stored(get_member(item, name)))
                else:
                    diesel._write(target, get_member(item, name), is_update)
        else:
            gap("what this statement writes is not followed", item)


@call_model("derive_new.new.new")
def new_new(self, *given):
    wanted = [item.name for item in fields(self) if "new" not in item.options]
    return new(self, **dict(zipped(wanted, given)))


@call_model("diesel._written")
def diesel_written(cls, target, is_update):
    skip = "skip_update" if is_update else "skip_insertion"

    def plan():
        columns, found = {item.__label__: item for item in target.__columns__}, []
        for field in fields(cls):
            options, name = field.options.get("diesel", {}), diesel._column_name(field)
            # An update leaves the primary key alone.
            is_written = name in columns and options.get(skip) is not True and not (is_update and columns[name].key)
            if options.get("embed") is True or is_written:
                found.append((field.name, columns.get(name)))
        return found

    return memoize(cls, target, skip, plan)
