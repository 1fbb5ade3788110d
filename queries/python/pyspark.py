"""The longer models of pyspark.toml."""

from prelude import (
    call_model,
    called,
    compute,
    constant,
    define_table,
    define_view,
    either,
    element,
    file,
    gap,
    get_raw_member,
    group_key,
    inferred,
    is_function,
    is_instance,
    join_key,
    keys,
    logged,
    named_entries,
    new,
    pyspark,
    shallow_copy,
    sql,
    table,
    text,
    topic,
    unknown,
    unlisted_entries,
    write,
)


@call_model("pyspark._names")
def pyspark_names(schema):
    if constant(schema) and "<" not in schema and "(" not in schema:
        return [item.split()[0].strip("`:") for item in schema.split(",")]
    return schema.names if is_instance(schema, pyspark.StructType) else schema if is_instance(schema, list) else None


@call_model("pyspark.{Reader,Writer}.{option,format,schema,options}")
def reader_option(self, key=None, value=None, **more):
    result = shallow_copy(self)
    result.__keywords__ = {
        **self.__keywords__,
        **named_entries(more),
        **({key: value} if called == "option" else {called: key}),
    }
    return result


@call_model("pyspark._place")
def pyspark_place(said, path):
    if said.get("format") == "kafka":
        return topic(said.get("subscribe") or said.get("topic"))
    return (
        table(said["dbtable"])
        if "dbtable" in said
        else file(element(path) if is_instance(path, list) else path or said.get("path"))
    )


@call_model("pyspark.Reader.{load,json,csv,parquet,orc,text}")
def reader_load(self, path=None, schema=None, **more):
    options = {**self.__keywords__, **named_entries(more)}
    rows, names = (
        sql(options["query"]) if "query" in options else pyspark._place(options, path),
        pyspark._names(schema or options.get("schema")),
    )
    return pyspark._of(
        {"value": rows, "key": rows["key"]}
        if options.get("format") == "kafka"
        else rows
        if names is None
        else {name: rows[name] for name in names}
    )


@call_model("pyspark.Writer.{save,json,csv,parquet,orc,text,start}")
def writer_save(self, path=None, **more):
    options, frame = {**self.__keywords__, **named_entries(more)}, self._frame
    if options.get("format") == "kafka":
        write(pyspark._place(options, path), [frame.__column__("value"), {"key": frame._columns.get("key")}])
    elif options.get("format") == "console":
        logged(frame)
    elif path is not None or "path" in options or "dbtable" in options:
        define_table(pyspark._place(options, path), frame._columns, frame.__keys__)
    elif "batch" not in options:
        gap("where this frame is written is not known", frame)


@call_model("pyspark.Writer.foreachBatch")
def writer_foreach_batch(self, function):
    function(self._frame, unknown())
    return self.option("batch", True)


@call_model("pyspark._in")
def pyspark_in(frame, given):
    if constant(given) is not None:
        path = given.strip("`").split(".")
        if given == "*":
            return None
        if path[0] in (frame.__aliases__ or {}):
            frame, path = frame.__aliases__[path[0]], path[1:]
        value = frame.__column__(path[0])
        for name in path[1:]:
            value = value[name]
        return value
    return pyspark._literal(frame, given)


@call_model("pyspark.DataFrame.{__getattr__,__getitem__,col}")
def data_frame_getattr(self, name):
    if is_instance(name, pyspark.Column):
        return self.filter(name)
    if is_instance(name, list):
        return self.select(name)
    return new(pyspark.Column, __of__=lambda frame: pyspark._in(self, name), __label__=name, __frame__=self)


@call_model("pyspark.DataFrame.drop")
def data_frame_drop(self, *all):
    for column in all:
        name, side = pyspark._label(column), get_raw_member(column, "__frame__")
        written = constant(column) or constant(get_raw_member(column, "__path__"))
        if not constant(column) and written and written.split(".")[0] in {**self.__aliases__}:
            side = self.__aliases__[written.split(".")[0]]
        elif written and "." in written:
            # A string is no path, and Spark drops nothing for a member of a struct.
            continue
        if name is None:
            self = self.__unknown__("drop")
        elif side is None or side is self:
            self = self.__without__([name])
        else:
            self = self.__without_side__(side, name)
    return self


# Both sides of a join may have a column of one name.
@call_model("pyspark.DataFrame.__without_side__")
def data_frame_without_side(self, side, name):
    if self.__sides__ is None:
        if self.__is_joined__:
            return self.__with__({**self._columns, name: inferred(self.__column__(name))})
        return self.__without__([name])
    left, right, shared = self.__sides__
    if side is self.__right__:
        right = right.__without__([name])
    else:
        left = left.__without_side__(side, name) if left.__is_joined__ else left.__without__([name])
    result = self.__with__(left.__joined__(right, [one for one in shared if one != name], None)._columns)
    result.__sides__, result.__right__ = (left, right, shared), self.__right__
    return result


@call_model("pyspark.DataFrame.select")
def data_frame_select(self, *all):
    result = {}
    for item in pyspark._flat(all):
        options = constant(item) or constant(item.__star__)
        if options == "*":
            result.update(self._columns)
        elif options is None and item.__label__ == "*":
            result.update(item.__frame__._columns)
        elif options is not None and options.endswith(".*"):
            holder = options.removesuffix(".*")
            result.update(
                self.__aliases__[holder]._columns if holder in (self.__aliases__ or {}) else pyspark._in(self, holder)
            )
        elif pyspark._label(item) is None:
            gap(
                "a column of this frame has no known name",
                [self, pyspark._in(self, item)],
                next="give the column an alias",
            )
            result.update(unknown())
        else:
            result[pyspark._label(item)] = pyspark._in(self, item)
    return self.__with__(result)


@call_model("pyspark.DataFrame.__sql__")
def data_frame_sql(self, before, after=""):
    define_view("frame", self._columns, self.__keys__)
    return sql(text(before, " from frame ", after), None, "spark")


@call_model("pyspark.DataFrame.{union,unionAll}")
def data_frame_union(self, other):
    if unlisted_entries(self._columns) is not None or unlisted_entries(other._columns) is not None:
        return self.__stacked__(other.__with__(inferred(other._columns)))
    return self.__stacked__(other.toDF(*keys(self._columns)))


@call_model("pyspark.DataFrame.{join,crossJoin}")
def data_frame_join(self, other, on=None, how="inner"):
    if not is_instance(other, pyspark.DataFrame):
        return self.__unknown__("join")
    shared = [item for item in pyspark._flat([on]) if constant(item)]
    result = self.__joined__(other, shared, None)
    result.__aliases__ = {**self.__aliases__, **other.__aliases__}
    keys = either(
        result.__keys__,
        join_key([pyspark._literal(result, item) for item in pyspark._flat([on]) if not constant(item)]),
    )
    if constant(how) and ("semi" in how or "anti" in how):
        return self.__with__(self._columns, keys)
    # A key that is on one side alone is not filled from the other.
    for name in shared if constant(how) and ("left" in how or "right" in how) else []:
        result._columns[name] = (self if how.startswith("left") else other).__column__(name)
    result.__keys__, result.__is_joined__ = keys, True
    result.__sides__, result.__right__ = (self, other, shared), other
    return result


@call_model("pyspark.Groups.agg")
def groups_agg(self, *all):
    if is_instance(all[0], dict):
        all = [pyspark._column(pyspark._aggregate(name), text(how, "(", name, ")")) for name, how in all[0].items()]
    result = self._frame.select(*self.__by__, *all)
    return result.__with__(result._columns, group_key([pyspark._in(self._frame, item) for item in self.__by__]))


@call_model("pyspark.functions.{udf,pandas_udf}")
def functions_udf(function=None, f=None):
    function = function if is_function(function) else f
    if function is None:
        return pyspark.functions.udf
    return lambda *all: pyspark._column(lambda frame: compute(function(*[pyspark._in(frame, item) for item in all])))
