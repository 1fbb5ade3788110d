"""The longer models of pandas.toml."""

from prelude import (
    _files,
    _frames,
    _rows,
    aggregate,
    call_model,
    called,
    cast,
    condition,
    constant,
    define_table,
    either,
    element,
    entry_or_member,
    enumerated,
    fallback,
    file,
    filter_instances,
    filter_key,
    group_key,
    has_value,
    inferred,
    is_function,
    is_instance,
    is_sql,
    known,
    many,
    named_entries,
    new,
    pandas,
    possible_values,
    record,
    shallow_copy,
    size,
    sort_key,
    sqlalchemy,
    table,
    text,
    traces,
    unknown,
    unlisted_entries,
    values,
)


@call_model("pandas.DataFrame.{__make__,from_records,from_dict}")
def data_frame_make(data=None, index=None, columns=None):
    if is_instance(data, dict) and columns is None:
        return pandas._of(
            {
                **unlisted_entries(data),
                **{name: pandas._value(value) for name, value in named_entries(data, True).items()},
            }
        )
    row = data if is_instance(data, _frames.Frame) else element(data)
    if columns is None or known(size(columns)) is None:
        return pandas._of(
            either(
                *[
                    item
                    for item in possible_values(row)
                    if not is_instance(item, list) or is_instance(item, _rows.Tuple)
                ]
            )
            if has_value(data)
            else {}
        )
    is_placed = is_instance(row, (list, _frames.Row)) or traces(row) is not None
    return pandas._of(
        {name: row[place] if is_placed else entry_or_member({**row}, name) for place, name in enumerated(columns, 0)}
    )


@call_model("pandas.{read_csv,read_json,read_parquet,read_excel,read_table,read_feather,read_pickle,read_orc,read_fwf}")
def pandas_read_csv(source=None, usecols=None, columns=None, names=None, chunksize=None, filepath_or_buffer=None):
    rows = _files.reading(source or filepath_or_buffer)
    only = names or usecols or columns
    frame = pandas._of(
        {name: rows[name] for name in only} if is_instance(only, list) and constant(element(only)) else rows
    )
    return frame if chunksize is None else many(frame)


@call_model("pandas.{read_sql,read_sql_query,read_gbq}")
def pandas_read_sql(sql=None, con=None, params=None, chunksize=None):
    is_table = constant(sql) is not None and not is_sql(sql)
    frame = pandas._of(table(sql) if is_table else sqlalchemy._run(sql, params))
    return frame if chunksize is None else many(frame)


@call_model("pandas.DataFrame.{to_sql,to_gbq}")
def data_frame_to_sql(self, name, con=None, schema=None, if_exists="fail"):
    place = table(text(schema, ".", name) if schema else name)
    return define_table(place, self._columns, self.__keys__)


@call_model("pandas.DataFrame.{to_csv,to_json,to_parquet,to_excel,to_feather,to_pickle}")
def data_frame_to_csv(self, path=None, columns=None, path_or_buf=None):
    frame, path = self[columns] if is_instance(columns, list) else self, path or path_or_buf
    if path is None:
        return frame._columns
    return (
        path.write(frame._columns)
        if is_instance(path, _files.File)
        else define_table(file(text(path)), frame._columns, frame.__keys__)
    )


@call_model("pandas.DataFrame.{__getitem__,get}")
def data_frame_getitem(self, key):
    if is_instance(key, pandas.Series):
        return self.__with__(shallow_copy(self._columns), filter_key(key))
    if is_instance(key, list) and known(size(key)):
        return self.__with__({name: self.__column__(name) for name in key})
    if is_instance(key, list):
        return self.__with__(inferred(self._columns))
    return self if key is None else new(pandas.Series, _value=self.__column__(key), __label__=key, __frame__=self)


@call_model("pandas.DataFrame.__setitem__")
def data_frame_setitem(self, key, value):
    if not is_instance(key, list):
        self._columns[key] = pandas._value(value)
        return
    for place, name in enumerated(key, 0):
        self._columns[name] = (
            values(value._columns)[place] if is_instance(value, pandas.DataFrame) else pandas._value(value)
        )


@call_model("pandas.DataFrame.__setattr__")
def data_frame_setattr(self, name, value):
    if name != "columns":
        return self.__setitem__(name, value) if name != "index" else None
    if known(size(value)) and is_instance(value, list) and constant(element(value)):
        row = _frames.row(self._columns)
        self._columns = {new_name: row[place] for place, new_name in enumerated(value, 0)}
    else:
        self._columns = self.__unknown__("columns = …")._columns


@call_model("pandas.DataFrame.pop")
def data_frame_pop(self, name):
    found = self[name]
    self.__delitem__(name)
    return found


@call_model("pandas.Indexer.__getitem__")
def indexer_getitem(self, key):
    frame = self.__frame__
    if not is_instance(key, tuple):
        return frame[key] if is_instance(key, pandas.Series) else _frames.row(frame._columns)
    rows = frame[key[0]] if is_instance(key[0], pandas.Series) else frame
    return rows[key[1]] if constant(key[1]) or is_instance(key[1], list) else rows.__with__(inferred(rows._columns))


@call_model("pandas.Indexer.__setitem__")
def indexer_setitem(self, key, value):
    for name in pandas._names(key[1]) if is_instance(key, tuple) else []:
        self.__frame__._columns[name] = either(
            self.__frame__.__column__(name) if key[0] is not None else None,
            pandas._value(value),
            condition(filter_instances(key[0], pandas.Series)),
        )


@call_model("pandas.DataFrame.__given__")
def data_frame_given(self, made, inplace):
    if inplace is True:
        self._columns, self.__keys__ = made._columns, made.__keys__
    return made


@call_model("pandas.DataFrame.rename")
def data_frame_rename(self, mapper=None, columns=None, inplace=False):
    columns = columns or mapper
    return self.__given__(
        self.__renamed__(columns) if is_instance(columns, dict) else self.__unknown__("rename"), inplace
    )


@call_model("pandas.DataFrame.assign")
def data_frame_assign(self, **more):
    result = self.copy()
    for name, value in named_entries(more, True).items():
        result[name] = value(result) if is_function(value) else value
    return result


@call_model("pandas.DataFrame.{astype,fillna}")
def data_frame_astype(self, given=None, inplace=False):
    result = self.copy()
    for name in named_entries(given, True).keys() if is_instance(given, dict) else named_entries(self._columns).keys():
        result._columns[name] = cast(self.__column__(name)) if called == "astype" else fallback(self.__column__(name))
    return self.__given__(result, inplace)


@call_model("pandas.DataFrame.{dropna,drop_duplicates,sort_values}")
def data_frame_dropna(self, by=None, subset=None, inplace=False):
    keys = [self.__column__(name) for name in pandas._names(by or subset) if constant(name)]
    return self.__given__(
        self.__with__(shallow_copy(self._columns), sort_key(keys) if called == "sort_values" else filter_key(keys)),
        inplace,
    )


@call_model("pandas.DataFrame.{merge,join}")
def data_frame_merge(self, right, how="inner", on=None, left_on=None, right_on=None, suffixes=("_x", "_y")):
    if not is_instance(right, pandas.DataFrame):
        return self.__unknown__(called)
    ours, theirs = pandas._names(left_on), pandas._names(right_on)
    shared = pandas._names(on) + [name for name in ours if name in theirs]
    if not shared and not ours and called == "merge":
        shared = [name for name in named_entries(self._columns).keys() if name in named_entries(right._columns)]
    return self.__joined__(
        right, shared, [[self.__column__(name) for name in ours], [right.__column__(name) for name in theirs]], suffixes
    )


@call_model("pandas.concat")
def pandas_concat(objs, axis=0):
    result = pandas._of({})
    for item in possible_values(element(objs)):
        result = result.append({item.__label__: item._value} if is_instance(item, pandas.Series) else item)
    return result


@call_model("pandas.Groups.*")
def groups_any(self, spec=None, **more):
    frame = self._frame
    result = {name: frame.__column__(name) for name in self.__by__ if constant(name)}
    keys = group_key(result)
    for name, options in named_entries(more, True).items():
        if called in ["agg", "aggregate"]:
            result[name] = aggregate(
                frame.__column__(
                    options[0]
                    if is_instance(options, tuple)
                    else options.column
                    if is_instance(options, record)
                    else self.__only__
                )
            )
    names = (
        named_entries(spec).keys()
        if is_instance(spec, dict)
        else []
        if called == "size" or called in ["agg", "aggregate"] and named_entries(more)
        else pandas._names(self.__only__) or named_entries(frame._columns).keys()
    )
    for name in names:
        if name not in self.__by__:
            result[name] = aggregate(frame.__column__(name))
    return new(pandas.Grouped, _columns=result, __keys__=either(frame.__keys__, keys), __only__=constant(self.__only__))


@call_model("pandas.Grouped.{reset_index,to_frame,rename}")
def grouped_reset_index(self, first=None, name=None, columns=None):
    frame, name = pandas.DataFrame(self).__with__(shallow_copy(self._columns), self.__keys__), name or constant(first)
    return (
        frame.__renamed__(columns)
        if is_instance(columns, dict)
        else frame.__renamed__({self.__only__: name})
        if name and self.__only__
        else frame.assign(**{name: unknown()})
        if name
        else frame
    )


@call_model("pandas.Series.{fillna,combine_first}")
def series_fillna(self, value=None, inplace=False):
    filled = fallback(self._value, pandas._value(value))
    if inplace is True and self.__frame__ is not None:
        self.__frame__._columns[self.__label__] = filled
    return pandas._series(filled, self.__label__)
