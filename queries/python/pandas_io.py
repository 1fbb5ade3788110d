"""The models of pandas_io.toml."""

from prelude import (
    _files,
    _rows,
    call_model,
    called,
    constant,
    define_table,
    either,
    element,
    file,
    filter_instances,
    get_raw_member,
    inferred,
    is_instance,
    is_sql,
    items,
    many,
    named_entries,
    opaque,
    pandas,
    possible_values,
    selected_names,
    sqlalchemy,
    table,
    text,
    unknown,
    unlisted_entries,
    values,
)


@call_model("pandas._read")
def pandas_read(rows, names, index_col, chunksize):
    is_listed = is_instance(names, list) and constant(element(names))
    frame = pandas._of({name: rows[name] for name in names} if is_listed else inferred(rows) if names else rows)
    if constant(index_col) or is_instance(index_col, list) and constant(element(index_col)):
        frame = frame.set_index(index_col)
    return frame if chunksize is None else many(frame)


@call_model("pandas.{read_csv,read_json,read_parquet,read_excel,read_table,read_feather,read_pickle,read_orc,read_fwf}")
def pandas_read_csv(source=None, *, usecols=None, columns=None, names=None, index_col=None, chunksize=None, **more):
    source = source or more.get("filepath_or_buffer") or more.get("path") or more.get("io") or more.get("path_or_buf")
    only = usecols if constant(element(usecols)) else names or usecols or columns
    return pandas._read(_files.reading(source), only, index_col, chunksize)


@call_model("pandas.{read_sql,read_sql_query,read_gbq}")
def pandas_read_sql(sql=None, con=None, index_col=None, *, params=None, columns=None, chunksize=None):
    if constant(sql) is not None and not is_sql(sql):
        return pandas._read(table(sql), columns, index_col, chunksize)
    return pandas._read(sqlalchemy._run(sql, params), selected_names(sql), index_col, chunksize)


@call_model("pandas.DataFrame.__written__")
def data_frame_written(self, columns, index, labels=None):
    frame = self[columns] if is_instance(columns, list) else self
    frame = frame if index is False else frame.reset_index(names=labels)
    printed = {}
    for name, value in named_entries(frame._columns, True).items():
        if pandas._holds_rows(value):
            printed[name] = pandas._printed(value)
    columns = {**frame._columns, **printed} if printed else frame._columns
    return frame.__with__(frame.__with__(columns).__cells__())


@call_model("pandas._holds_rows")
def pandas_holds_rows(cell):
    return filter_instances(either(cell, element(filter_instances(cell, list))), _rows.Row) is not None


# A model object in a cell is written as its text, and not as its columns.
@call_model("pandas._printed")
def pandas_printed(cell):
    return either(
        *[opaque(text(pandas._value(one))) if pandas._holds_rows(one) else one for one in possible_values(cell)]
    )


@call_model("pandas.DataFrame.{to_sql,to_gbq}")
def data_frame_to_sql(self, name, con=None, schema=None, if_exists="fail", index=True, index_label=None):
    frame = self.__written__(None, called == "to_sql" and index, index_label)
    return define_table(table(text(schema, ".", name) if schema else name), frame._columns, frame.__keys__)


@call_model("pandas.DataFrame.{to_csv,to_json,to_parquet,to_excel,to_feather,to_pickle}")
def data_frame_to_csv(self, path=None, *, columns=None, header=True, index=True, index_label=None, **more):
    if is_instance(columns, list):
        self = self[columns]
    if is_instance(header, list):
        self = self.__titled__(header)
    frame = self.__written__(None, False if more.get("orient") in ["records", "values"] else index, index_label)
    path = path or more.get("path_or_buf") or more.get("excel_writer")
    if path is None:
        return frame._columns
    if is_instance(path, _files.File):
        return path.write(frame._columns)
    return define_table(file(text(path)), frame._columns, frame.__keys__)


@call_model("pandas.DataFrame.__merged__")
def data_frame_merged(self, right, shared, keys, suffixes, how):
    suffixes = [suffixes[0] or "", suffixes[1] or ""]
    made = self.__joined__(right, shared, keys, suffixes)
    made.__doubted__ = either(self.__doubted__, right.__doubted__)
    made.__sides__ = [(suffixes[0], self), (suffixes[1], right), *self.__sides__]
    # A key that is on one side alone is not filled from the other.
    for name in shared if how in ["left", "right"] else []:
        made._columns[name] = (self if how == "left" else right).__column__(name)
    return made


@call_model("pandas.DataFrame.merge")
def data_frame_merge(
    self,
    right,
    how="inner",
    on=None,
    left_on=None,
    right_on=None,
    left_index=False,
    right_index=False,
    sort=False,
    suffixes=("_x", "_y"),
):
    if is_instance(right, pandas.Series):
        right = right.to_frame()
    if not is_instance(right, pandas.DataFrame):
        return self.__unknown__("merge")
    ours, theirs = pandas._names(left_on), pandas._names(right_on)
    shared = pandas._names(on) + [name for name in ours if name in theirs]
    if not shared and not ours and not theirs and left_index is False and how != "cross":
        shared = [name for name in named_entries(self._columns).keys() if name in named_entries(right._columns)]
    keys = [
        self.index if left_index is True else self.__named__(ours),
        right.index if right_index is True else right.__named__(theirs),
    ]
    made = self.__merged__(right, shared, keys, suffixes, how)
    made.__index__ = self.__index__ if right_index is True else right.__index__ if left_index is True else None
    return made


@call_model("pandas.DataFrame.join")
def data_frame_join(self, other, on=None, how="left", lsuffix="", rsuffix=""):
    for right in pandas._names(other):
        if is_instance(right, pandas.Series):
            right = right.to_frame()
        if not is_instance(right, pandas.DataFrame):
            return self.__unknown__("join")
        self = self.__merged__(
            right, [], [self.__named__(on) if on else self.index, right.index], (lsuffix, rsuffix), how
        )
    return self


@call_model("pandas.concat")
def pandas_concat(objs, axis=0, *, ignore_index=False):
    result, levels = pandas._of({}), {}
    frames = possible_values(element(values(objs) if is_instance(objs, dict) else objs))
    if not pandas._is_across(axis) and is_instance(element(frames), pandas.Series) is True:
        return pandas._series(pandas._value(element(frames)), frames[0].__label__)
    for frame in frames:
        frame = frame.to_frame() if is_instance(frame, pandas.Series) else frame
        result = result.append(frame)
        for name, value in items({**get_raw_member(frame, "__index__")}):
            levels[name] = either(levels.get(name), value)
    result.__index__ = None if ignore_index is True else levels
    return result


@call_model("pandas.DataFrame.melt")
def data_frame_melt(self, id_vars=None, value_vars=None, var_name="variable", value_name="value"):
    kept = pandas._names(id_vars)
    melted = self[pandas._names(value_vars)] if value_vars else self.__without__(kept)
    value = either(element(values(named_entries(melted._columns))), opaque(unlisted_entries(melted._columns)))
    made = self.__with__(
        {**self[kept]._columns, var_name: unknown(), value_name: value}
        if kept
        else {var_name: unknown(), value_name: value}
    )
    made.__index__ = None
    return made
