"""The longer models of rows.toml."""

from prelude import (
    _rows,
    append,
    call_model,
    class_of,
    declare_table,
    either,
    filter_instances,
    get_raw_member,
    has_value,
    inferred,
    known,
    named_entries,
    new,
    possible_values,
    remove,
    set_member,
    set_raw_member,
    shallow_copy,
    traces,
    unset_marker,
    without_null_or_err,
)


@call_model("_rows.Column.__on_class__")
def column_on_class(self):
    self.__dump__()
    return self


@call_model("_rows.Column.__set__")
def column_set(self, row, value):
    self.__place__[self.name]
    set_raw_member(row, self.__label__, self.__validator__(row, self.__label__, value) if self.__validator__ else value)
    return row.__changed__()


@call_model("_rows.Row.__take__")
def row_take(self, record):
    for name in _rows.columns(class_of(self)).keys():
        # A name that the code has set in the record, or taken out of it, has no value there.
        if traces(record[name]):
            set_member(self, name, either(traces(get_raw_member(self, name)), inferred(record[name])))


@call_model("_rows.flush")
def rows_flush(rows, only=None):
    for row in possible_values(known(rows)):
        columns = _rows.columns(class_of(row))
        for name, value in named_entries(row, True).items():
            if name in columns and (only is None or name in only):
                columns[name].write(value)
                if columns[name].__twin__ is not None:
                    columns[name].__twin__.write(value)
                set_raw_member(row, name, unset_marker())


@call_model("_rows.delete")
def rows_delete(rows):
    for row in possible_values(filter_instances(rows, _rows.Row)):
        remove(row.__source__(), _rows.value(_rows.key(class_of(row))), row=row)


@call_model("_rows.declare")
def rows_declare(cls, complete=True):
    if has_value(_rows.place(cls)):
        declare_table(
            _rows.place(cls),
            [item for item in _rows.columns(cls).values() if item.__place__ is _rows.place(cls)],
            complete=complete,
        )


@call_model("_rows.tuple")
def rows_tuple(pairs):
    row = new(_rows.Tuple)
    for name, value in pairs:
        append(row, value)
        set_raw_member(row, name, value)
    return row


@call_model("_rows.Cursor.{execute,executescript,exec_driver_sql}")
def cursor_execute(self, query, vars=None, params=None, parameters=None, args=None, operation=None, sql=None):
    self._row = _rows.run(
        without_null_or_err(either(query, operation, sql)),
        without_null_or_err(either(vars, params, parameters, args)),
        self.__dialect__,
    )
    return shallow_copy(self)
