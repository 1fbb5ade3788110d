"""The longer models of pandas.toml."""

from prelude import (
    _frames,
    _rows,
    aggregate,
    append,
    call_model,
    called,
    cast,
    compute,
    condition,
    constant,
    either,
    element,
    entry_or_member,
    enumerated,
    fallback,
    filter_instances,
    filter_key,
    gap,
    has_value,
    inferred,
    is_function,
    is_instance,
    items,
    joined,
    keys,
    known,
    lookup,
    named_entries,
    opaque,
    pandas,
    possible_values,
    shallow_copy,
    size,
    sort_key,
    text,
    text_pattern,
    traces,
    unknown,
    unlisted_entries,
    unnamed_entries,
    values,
    zipped,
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


# A query's columns may be known by another case than the one that it writes.
@call_model("pandas.DataFrame.__column__")
def data_frame_column(self, name):
    if constant(name) is None or name in named_entries(self._columns):
        return lookup(self._columns, name, unknown())
    if name in {**self.__index__}:
        return self.__index__[name]
    for suffix, side in self.__sides__:
        if unlisted_entries(self._columns) is not None and suffix and name.endswith(suffix):
            return inferred(side.__column__(name.removesuffix(suffix)))
    if unlisted_entries(self._columns) is None:
        for other, value in named_entries(self._columns).items():
            if other.lower() == name.lower():
                return value
    return lookup(self._columns, name, unknown())


# Columns that are not known by name keep their own, and no more is known of them.
@call_model("pandas.DataFrame.__each__")
def data_frame_each(self, change):
    changed = {name: change(value, name) for name, value in named_entries(self._columns, True).items()}
    return self.__with__({**self._columns, **changed})


@call_model("pandas.DataFrame.{__getitem__,get}")
def data_frame_getitem(self, key):
    if is_function(key):
        key = key(self)
    if is_instance(key, (pandas.Series, pandas.DataFrame)):
        return self.__rows__(filter_key(key))
    if is_instance(key, list) and known(size(key)) and constant(element(key)):
        return self.__with__({name: self.__column__(name) for name in key})
    if is_instance(key, list):
        return self.__with__(inferred(self._columns))
    if key is None:
        return self
    series = self.__series__(self.__column__(key), key)
    if known(self.__doubted__):
        series._value = inferred(series._value)
    series.__frame__ = self
    return series


# A change under a name that is chosen at run time may have replaced any column. Copying the columns here would
# be slow, so the frame is marked, and `__cells__` lowers what leaves it.
@call_model("pandas.DataFrame.__changed_at__")
def data_frame_changed_at(self, names):
    for name in names:
        if not _frames.is_sure(name):
            self.__doubted__ = True
    return self


@call_model("pandas.DataFrame.__setitem__")
def data_frame_setitem(self, key, value):
    if not is_instance(key, list):
        self._columns[key] = pandas._value(value)
        self.__changed_at__([key])
        return
    given = (
        [_frames.row(value._columns)[place] for place, name in enumerated(key, 0)]
        if is_instance(value, pandas.DataFrame)
        else None
    )
    for place, name in enumerated(key, 0):
        self._columns[name] = given[place] if given else pandas._value(value)
    self.__changed_at__(key)


@call_model("pandas.DataFrame.insert")
def data_frame_insert(self, loc, column, value):
    if known(loc) is None or unlisted_entries(self._columns) is not None:
        return self.__setitem__(column, value)
    pairs = items(self._columns)
    self._columns = dict([*pairs[:loc], (column, pandas._value(value)), *pairs[loc:]])


@call_model("pandas.DataFrame.__titled__")
def data_frame_titled(self, names):
    if not (is_instance(names, list) and known(size(names)) and constant(element(names))):
        return self.__unknown__("columns = …")
    row = _frames.row(self._columns)
    return self.__with__({name: row[place] for place, name in enumerated(names, 0)})


@call_model("pandas.DataFrame.__setattr__")
def data_frame_setattr(self, name, value):
    if name == "columns":
        self._columns = self.__titled__(value)._columns
    elif name == "index":
        self.__index__ = {value.__label__ or "index": value._value} if is_instance(value, pandas.Series) else None
    else:
        self[name] = value


@call_model("pandas.DataFrame.pop")
def data_frame_pop(self, name):
    found = self[name]
    self.__delitem__(name)
    return found


@call_model("pandas.Indexer.__getitem__")
def indexer_getitem(self, key):
    frame = self.__frame__
    rows = key[0] if is_instance(key, tuple) else key
    if is_function(rows) or is_instance(rows, pandas.Series):
        frame = frame[rows]
    elif not is_instance(key, tuple):
        if constant(key) and key in named_entries(frame._columns):
            return frame[key]
        if is_instance(key, list):
            return frame[key] if self.__placed__ and constant(element(key)) else frame
        return _frames.row(frame.__cells__())
    if not is_instance(key, tuple):
        return frame
    columns = key[1]
    if self.__placed__ and known(columns) is not None and unlisted_entries(frame._columns) is None:
        names = keys(frame._columns)
        return frame[[names[place] for place in columns] if is_instance(columns, list) else names[columns]]
    if not self.__placed__ and (constant(columns) or is_instance(columns, list)):
        return frame[columns]
    return frame.__with__(inferred(frame._columns))


@call_model("pandas.Indexer.__setitem__")
def indexer_setitem(self, key, value):
    for name in pandas._names(key[1]) if is_instance(key, tuple) else []:
        self.__frame__._columns[name] = either(
            self.__frame__.__column__(name) if key[0] is not None else None,
            pandas._value(value),
            condition(filter_instances(key[0], pandas.Series)),
        )
        self.__frame__.__changed_at__([name])


@call_model("pandas.DataFrame.__given__")
def data_frame_given(self, made, inplace):
    if inplace is True:
        self._columns, self.__keys__, self.__index__ = made._columns, made.__keys__, made.__index__
        self.__doubted__ = made.__doubted__
    return made


@call_model("pandas.DataFrame.rename")
def data_frame_rename(self, mapper=None, *, columns=None, axis=0, inplace=False):
    if columns is None and pandas._is_across(axis):
        columns = mapper
    if known(columns) and not is_instance(columns, dict) and unlisted_entries(self._columns) is None:
        columns = {name: columns(name) for name in keys(self._columns)}
    if columns is None:
        made = self.__rows__(None)
    elif (
        is_instance(columns, dict)
        and size([new_name for new_name in values(columns) if constant(new_name) is None]) == 0
    ):
        is_open = unlisted_entries(self._columns) is not None
        made = self.__renamed__({old: new_name for old, new_name in items(columns) if is_open or old in self._columns})
        made.__changed_at__([*keys(columns), *values(columns)] if known(size(columns)) is not None else [unknown()])
    else:
        made = self.__unknown__("rename")
    return self.__given__(made, inplace)


@call_model("pandas.DataFrame.reindex")
def data_frame_reindex(self, labels=None, *, columns=None, axis=0):
    if columns is None and pandas._is_across(axis):
        columns = labels
    if columns is None:
        return self.__rows__(None)
    return self[columns] if is_instance(columns, list) else self.__with__(inferred(self._columns))


@call_model("pandas.DataFrame.filter")
def data_frame_filter(self, items=None, like=None, regex=None, axis=1):
    if not pandas._is_across(axis):
        return self.__rows__(None)
    if is_instance(items, list):
        return self[items]
    if constant(like) and unlisted_entries(self._columns) is None:
        return self[[name for name in keys(self._columns) if like in name]]
    return self.__with__({**inferred(self._columns), **unknown()})


@call_model("pandas.DataFrame.set_index")
def data_frame_set_index(self, keys, drop=True, append=False, inplace=False):
    names = pandas._names(keys)
    made = self.__rows__(None) if drop is False else self.__without__(names)
    made.__index__ = {**(self.__index__ if append is True else None)}
    for name in names:
        if is_instance(name, pandas.Series):
            made.__index__[name.__label__ or "index"] = name._value
        elif constant(name):
            made.__index__[name] = self.__column__(name)
        else:
            made = made.__unknown__("set_index")
    return self.__given__(made, inplace)


@call_model("pandas.DataFrame.reset_index")
def data_frame_reset_index(self, level=None, drop=False, inplace=False, names=None):
    levels, moved = {**self.__index__}, {}
    for place, name in enumerated(keys(levels), 0):
        if level is None or name in pandas._names(level) or place in pandas._names(level):
            moved[pandas._names(names)[place] if names else name] = levels[name]
            del levels[name]
    made = self.__with__({**(None if drop is True else moved), **self._columns, **(None if drop is True else moved)})
    made.__index__ = levels
    return self.__given__(made, inplace)


@call_model("pandas.DataFrame.rename_axis")
def data_frame_rename_axis(self, mapper=None, *, index=None, axis=0, inplace=False):
    made, names = self.__rows__(None), pandas._names(mapper or index)
    if self.__index__ and constant(element(names)) and not pandas._is_across(axis):
        made.__index__ = dict(zipped(names, values(self.__index__)))
    return self.__given__(made, inplace)


@call_model("pandas.DataFrame.assign")
def data_frame_assign(self, **more):
    result = self.copy()
    for name, value in named_entries(more, True).items():
        result[name] = value(result) if is_function(value) else value
    if known(size(more)) is None:
        result[unknown()] = pandas._value(unnamed_entries(more))
    return result


@call_model("pandas.DataFrame.{astype,fillna}")
def data_frame_astype(self, value=None, dtype=None, inplace=False):
    result, given = self.copy(), dtype if value is None else value
    for name in named_entries(given if is_instance(given, dict) else self._columns, True).keys():
        if called == "astype":
            result._columns[name] = cast(self.__column__(name))
        else:
            other = given[name] if is_instance(given, (dict, pandas.DataFrame, _frames.Row)) else given
            result._columns[name] = fallback(self.__column__(name), pandas._value(other))
    return self.__given__(result, inplace)


@call_model("pandas.DataFrame.update")
def data_frame_update(self, other):
    if not is_instance(other, pandas.DataFrame) or unlisted_entries(other._columns) is not None:
        return self.__given__(self.__stacked__(pandas._of(inferred(other))), True)
    for name, value in items(other.__cells__()):
        if name in self._columns or unlisted_entries(self._columns) is not None:
            self._columns[name] = either(self.__column__(name), value)


@call_model("pandas.DataFrame.{dropna,drop_duplicates,sort_values}")
def data_frame_dropna(self, by=None, *, subset=None, inplace=False):
    keys = self.__named__(subset or (None if called == "dropna" else by))
    return self.__given__(self.__rows__(sort_key(keys) if called == "sort_values" else filter_key(keys)), inplace)


@call_model("pandas.DataFrame.apply")
def data_frame_apply(self, func, axis=0, *, args=[], result_type=None):
    if not pandas._is_across(axis):
        if unlisted_entries(self._columns) is not None:
            return self.__unknown__("apply")
        return self.__each__(lambda value, name: compute(func(self.__series__(value, name), *args)))
    made = func(_frames.row(shallow_copy(self.__cells__())), *args)
    if is_instance(made, _frames.Row) or result_type == "expand" and is_instance(made, dict):
        return self.__with__({**made})
    if result_type == "expand" and is_instance(made, list):
        return self.__with__({text(place): value for place, value in enumerated(made, 0)})
    return self.__series__(compute(made))


@call_model("pandas.DataFrame.{sum,mean,min,max,median,prod,std,var,count,nunique,any,all}")
def data_frame_sum(self, axis=0):
    if not pandas._is_across(axis):
        return _frames.row(self.__each__(lambda value, name: aggregate(value))._columns)
    return self.__series__(either(compute(named_entries(self._columns)), opaque(unlisted_entries(self._columns))))


# The columns that the text of `query` or `eval` names.
@call_model("pandas.DataFrame.__mentioned__")
def data_frame_mentioned(self, expression):
    code, names = text_pattern(expression), []
    if code is None:
        gap("the expression that this frame is given is only known at run time", self)
        return []
    for quote in ["`", "'", '"']:
        outside, is_inside = [], False
        for part in code.split(quote):
            if not is_inside:
                append(outside, part)
            elif quote == "`":
                append(names, part)
            is_inside = not is_inside
        code = text_pattern(joined(" ", outside))
    for sign in ["<", ">", "=", "!", "&", "|", "~", "+", "-", "*", "/", "%", ",", ")", "[", "]"]:
        code = text_pattern(code.replace(sign, " "))
    for word in text_pattern(code.replace("(", "( ")).split():
        name = word.split(".")[0]
        is_keyword = name in ["", "and", "or", "not", "in", "is", "True", "False", "None", "index"]
        if not (is_keyword or name.endswith("(") or name[0:1] in "@0123456789"):
            append(names, name)
    return self.__named__(names)


@call_model("pandas.DataFrame.eval")
def data_frame_eval(self, expr, *, inplace=False):
    if constant(expr) is None or "\n" in expr:
        return self.__given__(self.__unknown__("eval"), inplace)
    parts = expr.split("=")
    if size(parts) == 1 or parts[1] == "" or parts[0][-1:] in "<>!":
        return self.__series__(compute(self.__mentioned__(expr)))
    made = self.copy()
    made[parts[0].strip().strip("`")] = compute(self.__mentioned__(joined(" ", parts[1:])))
    return self.__given__(made, inplace)
