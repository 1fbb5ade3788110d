"""The longer models of pandas_series.toml."""

from prelude import (
    aggregate,
    call_model,
    called,
    constant,
    either,
    fallback,
    gap,
    group_key,
    inferred,
    is_instance,
    name_of,
    named_entries,
    new,
    pandas,
    partition_key,
    record,
    unknown,
    unlisted_entries,
    update,
    window,
)


@call_model("pandas.Series.{fillna,combine_first}")
def series_fillna(self, value=None, inplace=False):
    filled = fallback(self._value, pandas._value(value))
    if inplace is True and self.__frame__ is not None:
        self.__frame__._columns[self.__label__] = filled
    return self.__with__(filled)


@call_model("pandas.DataFrame.groupby")
def data_frame_groupby(self, by=None, *, level=None, as_index=True):
    levels = {}
    for key in pandas._names(level if by is None else by):
        if is_instance(key, pandas.Series):
            levels[key.__label__ or "index"] = key._value
        elif constant(key) or is_instance(key, record):
            name = constant(key) or key.column
            levels[name] = self.__column__(name)
        elif by is None:
            update(levels, self.__index__)
        else:
            gap("what this frame is grouped by is only known at run time", self)
    return new(pandas.Groups, _frame=self, __by__=levels, __indexed__=as_index is not False)


@call_model("pandas.Groups.transform")
def groups_transform(self):
    keys = partition_key(self.__by__)
    frame = self.__rest__().__each__(lambda value, name: either(window(value), keys))
    return frame[self.__only__] if constant(self.__only__) else frame


# The columns that an aggregation gives, without the keys.
@call_model("pandas.Groups.__aggregated__")
def groups_aggregated(self, method, spec, named):
    frame, only = self._frame, constant(self.__only__)
    if method == "size":
        return {"size": unknown()}
    if is_instance(spec, dict):
        return {name: aggregate(frame.__column__(name)) for name in named_entries(spec).keys()}
    if is_instance(spec, list) and only:
        return {constant(how) or name_of(how): aggregate(frame.__column__(only)) for how in spec}
    if spec is None and method in ["agg", "aggregate"]:
        result = {}
        for name, how in named_entries(named, True).items():
            column = how[0] if is_instance(how, tuple) else how.column if is_instance(how, record) else only
            result[name] = aggregate(frame.__column__(column))
        return result
    rest = self.__rest__()
    result = {name: aggregate(value) for name, value in named_entries(rest._columns).items()}
    return {**inferred(unlisted_entries(rest._columns)), **result}


@call_model("pandas.Groups.*")
def groups_any(self, spec=None, **more):
    columns = self.__aggregated__(called, spec, more)
    keys = either(self._frame.__keys__, group_key(self.__by__))
    frame = new(pandas.DataFrame, _columns=columns, __keys__=keys, __index__=self.__by__)
    frame.__doubted__ = self._frame.__doubted__
    if not self.__indexed__:
        return frame.reset_index()
    if called == "size":
        return frame.__series__(unknown())
    is_one = constant(self.__only__) and not is_instance(spec, list) and not (spec is None and called == "agg")
    return frame[self.__only__] if is_one else frame
