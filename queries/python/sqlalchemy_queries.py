"""The longer models of sqlalchemy_queries.toml."""

from prelude import (
    _rows,
    add_base,
    add_row_dependency,
    call_as_inferred,
    call_if_defined,
    call_model,
    called,
    class_of,
    compute,
    condition,
    constant,
    contains_tracked,
    either,
    element,
    enumerated,
    filter_instances,
    filter_key,
    found_by,
    gap,
    get_member,
    get_raw_member,
    has_member,
    has_value,
    inferred,
    is_function,
    is_instance,
    is_listed,
    is_repository_class,
    is_subclass,
    keys,
    known,
    may_be_unknown,
    model_members,
    name_of,
    named_entries,
    new,
    possible_values,
    recall,
    register_job,
    remember,
    remove,
    shallow_copy,
    size,
    sort_key,
    sql,
    sqlalchemy,
    text,
    text_pattern,
    traces,
    unknown,
    unlisted_entries,
    unnamed_entries,
    without_null_or_err,
    write,
)


@call_model("sqlalchemy._query")
def sqlalchemy_query(cls, kind):
    if is_subclass(kind, sqlalchemy.Statement):
        return new(kind, __items__=[cls])
    # A query class from a library without a model still gives the rows of its model.
    if is_repository_class(kind):
        return new(add_base(kind, sqlalchemy.Statement), __items__=[cls], __doubt__=True)
    return new(sqlalchemy.Statement, __items__=[cls], __doubt__=has_value(kind))


@call_model("sqlalchemy.case")
def sqlalchemy_case(*whens, value=None, else_=None):
    pairs = whens
    if is_instance(whens[0], dict):
        pairs = whens[0].items()
    elif is_instance(whens[0], list) and not is_instance(whens[0], tuple):
        pairs = whens[0]
    tests, results = [value, *[pair[0] for pair in pairs]], [else_, *[pair[1] for pair in pairs]]
    if filter_instances(element(tests + results), sqlalchemy.Formula):
        return new(sqlalchemy.Formula, parts=tests + results)
    return _rows.expression(either(condition(tests), compute(results)))


@call_model("sqlalchemy.Statement.{where,filter,having}")
def statement_where(self, *conditions, joined=None):
    conditions = filter_instances(element(conditions), _rows.Expression)
    if conditions is None and joined is None:
        return self
    keys = None if conditions is None else filter_key(conditions)
    add_row_dependency(keys)
    # Each optional filter would double the statements that a variable may hold, so those of one origin become one.
    is_alike = size(possible_values(self.__items__)) == 1 and self.__target__ is None
    result = shallow_copy(possible_values(self)[0] if is_alike else self)
    result.__keys__, result.__others__ = either(self.__keys__, keys), self.__others__
    result.__joined__ = joined or self.__joined__
    return result


@call_model("sqlalchemy.Statement.filter_by")
def statement_filter_by(self, **given):
    first, given = self.__target__ or self.__items__[0], named_entries(given)
    holder = first.c if is_instance(first, sqlalchemy.Table) else first
    if self.__joined__ is not None:
        holder = either(*[sqlalchemy._holder(item, given, holder) for item in possible_values(self.__joined__)])
    if not is_subclass(holder, sqlalchemy.Model) and not is_instance(holder, sqlalchemy.Named):
        return self
    return self.where(*[_rows.expression(compute(get_member(holder, name), value)) for name, value in given.items()])


# `filter_by` names the columns of what was joined last, if that has them.
@call_model("sqlalchemy._holder")
def sqlalchemy_holder(joined, given, first):
    joined = joined.target() if is_instance(joined, sqlalchemy.Related) else joined
    is_table = is_instance(joined, sqlalchemy.Table)
    names = joined.c if is_table else model_members(joined) if is_subclass(joined, sqlalchemy.Model) else {}
    return first if [name for name in given.keys() if name not in names] else names if is_table else joined


@call_model("sqlalchemy.Statement.options")
def statement_options(self, *options):
    loadings = filter_instances(element(options), sqlalchemy.Loading)
    if loadings is None:
        return self
    result = shallow_copy(self)
    result.__loading__ = without_null_or_err(either(self.__loading__, loadings))
    return result


# A column that a query leaves out is only among a row's attributes once something has read it.
@call_model("sqlalchemy.Loading.apply")
def loading_apply(self, cls, entries):
    columns = _rows.columns(cls)
    own = [item for item in self.columns if constant(item) or item.__place__ is _rows.place(cls)]
    names = [constant(item) or item.__label__ for item in own]
    for name, column in columns.items() if names else []:
        if (name in names) != self.is_only and column.key is not True:
            entries[name] = inferred(entries[name])


# Names that occur again are numbered: `id`, `id_1`.
@call_model("sqlalchemy._numbered")
def sqlalchemy_numbered(pairs):
    if known(size(pairs)) is None or size(keys(dict(pairs))) == size(pairs):
        return pairs
    result, counts = [], {}
    for name, value in pairs:
        earlier = counts.get(name, [])
        result.append((text(name, "_", size(earlier)) if earlier else name, value))
        counts[name] = [*earlier, name]
    return result


@call_model("sqlalchemy.Statement.{order_by,group_by}")
def statement_order_by(self, *keys):
    add_row_dependency(sort_key(filter_instances(element(keys), _rows.Expression)))
    return self


@call_model("sqlalchemy.Statement.{with_entities,with_only_columns,add_columns,add_column,add_entity}")
def statement_with_entities(self, *all):
    result, all = shallow_copy(self), all[0] if is_instance(all[0], list) else all
    if [item for item in all if may_be_unknown(item)]:
        gap("a column of this query is only chosen at run time", self.__source__(), cause="SQL is built at run time")
    result.__items__ = [*self.__items__, *all] if called.startswith("add") else all
    return result


@call_model("sqlalchemy.Statement.{union,union_all}")
def statement_union(self, *others):
    result = shallow_copy(self)
    result.__others__ = either(self.__others__, filter_instances(element(others), sqlalchemy.Statement))
    return result


@call_model("sqlalchemy.Statement.__pairs__")
def statement_pairs(self):
    pairs = []
    for item in self.__items__:
        if is_subclass(item, sqlalchemy.Model):
            pairs.append((name_of(item), self.__load__(item)))
        elif is_instance(item, (sqlalchemy.Table, sqlalchemy.Statement)):
            pairs.extend([(name, _rows.value(column)) for name, column in item.c.items()])
        elif is_instance(item, sqlalchemy.Named):
            pairs.extend([(name, _rows.value(column)) for name, column in item.items()])
        elif is_instance(item, sqlalchemy.Inspected):
            pairs.append((name_of(item.class_), new(item.class_)))
        elif is_instance(item, (sqlalchemy.Formula, sqlalchemy.TextClause)):
            gap("a column of this query is given as text, and is not followed", cause="SQL is built at run time")
            pairs.append((constant(item.name) or "value", unknown()))
        elif is_function(item):
            gap("a column of this query is not known", self.__source__(), cause="SQL is built at run time")
            pairs.append((name_of(item), unknown()))
        else:
            pairs.append((constant(item.__label__) or "value", _rows.value(item)))
    # A union takes its names from the first query, and its values from all by position.
    for other in possible_values(known(self.__others__)):
        if other is not None:
            more = other.__row__()
            pairs = [(pair[0], either(pair[1], more[place])) for place, pair in enumerated(pairs, 0)]
    return pairs


@call_model("sqlalchemy.Statement.__row__")
def statement_row(self):
    if self.__items__ is None:
        return unknown()
    first = self.__items__[0]
    if is_instance(first, sqlalchemy.Table) and not first.__columns__:
        return first.__place__
    pairs = self.__pairs__()
    if self.__is_core__ and size(pairs) != 1:
        pairs = sqlalchemy._numbered(pairs)
    return _rows.tuple([(name, inferred(value)) for name, value in pairs] if self.__doubt__ else pairs)


# The columns that a statement has as a subquery.
@call_model("sqlalchemy.Statement.__columns__")
def statement_columns(self):
    pairs = []
    for name, value in self.__pairs__() if self.__items__ else []:
        if is_instance(value, sqlalchemy.Model):
            pairs.extend([(item.name, get_member(value, key)) for key, item in _rows.columns(class_of(value)).items()])
        else:
            pairs.append((name, value))
    columns = dict(sqlalchemy._numbered(pairs))
    return inferred(columns) if self.__doubt__ else columns


# A method without a model may give a query, a page, a list or a row.
@call_model("sqlalchemy.Statement.*")
def statement_any(self, *placed, **more):
    if called.startswith("_"):
        return unknown()
    if is_listed("storing-verbs", called.split("_")[0]) or called.startswith("update"):
        message = text("a traced value is handed to `", called, "`, which cannot be followed and may store it")
        if contains_tracked(placed, more):
            gap(message, [placed, more, self.__source__()], next="add a model of the call to fieldtrace.toml")
    self.where(*placed)
    if self.__items__ is None or "count" in called or "exists" in called:
        return unknown()
    if is_instance(self, sqlalchemy.Wrapped) is True:
        return self
    items, others = self.__items__, self.__others__
    return new(sqlalchemy.Wrapped, __items__=items, __others__=others, __doubt__=True, __origin__=called)


@call_model("sqlalchemy.Statement.__source__")
def statement_source(self):
    first = self.__target__ or self.__items__[0]
    return _rows.place(first) if is_subclass(first, sqlalchemy.Model) else traces(first.__place__)


@call_model("sqlalchemy.Wrapped.__dump__")
def wrapped_dump(self):
    gap(
        text("the result of the query method `", self.__origin__, "` may hold any field of its rows"),
        self.__source__(),
        cause="rows pass through calls that have no model",
        next="add a model of the call to fieldtrace.toml",
    )
    return unknown("builtins.Wrapper")


@call_model("sqlalchemy.Wrapped.{__getattr__,__getitem__}")
def wrapped_get(self, name):
    if constant(name) is None or name in ["items", "results", "data", "objects", "rows", "records", "query", "entries"]:
        return self
    row = self.__one__()
    if is_instance(row, sqlalchemy.Model):
        return get_member(row, name) if has_member(row, name) else unknown()
    return get_raw_member(row, name) or unknown()


@call_model("sqlalchemy.Statement.{update,delete}")
def statement_update(self, values=None):
    targets = possible_values(self.__items__[0])

    def run():
        for target in targets:
            change = new(sqlalchemy.Change, __kind__=called, __target__=target, __keys__=self.__keys__, __given__={})
            change.values(values).__run__(None)

    call_as_inferred(run) if self.__doubt__ or size(targets) != 1 else run()
    return unknown("builtins.int")


@call_model("sqlalchemy.Change.{values,on_conflict_do_update,on_duplicate_key_update}")
def change_values(self, first=None, set_=None, **more):
    if called == "on_conflict_do_update":
        given = {**set_}
    elif is_instance(first, list) and not is_instance(element(first), tuple):
        given = {**element(first)}
    else:
        given = {**first, **more}
    result = shallow_copy(self)
    result.__given__ = sqlalchemy._merged(self.__given__, given)
    return result


@call_model("sqlalchemy.Change.__run__")
def change_run(self, parameters):
    target = self.__target__
    if is_instance(target, sqlalchemy.Table):
        place, columns = target.__place__, target.__columns__
    elif is_subclass(target, sqlalchemy.Model):
        place, columns = _rows.place(target), _rows.columns(target)
    else:
        gap("the table that this statement changes is not known", [self.__given__, parameters])
        return unknown()
    if self.__kind__ == "delete":
        remove(place, self.__keys__)
    given = {**self.__given__, **parameters}
    is_bound = filter_instances(element(self.__given__.values()), sqlalchemy.Parameter) is not None
    for name, value in named_entries(given, True).items():
        if is_instance(value, sqlalchemy.Parameter):
            value = either(value._value, given.get(value.__name__))
        if name in columns:
            columns[name].write(value)
        elif not is_bound and (not columns or name in [item.name for item in columns.values()]):
            write(place[name], _rows.value(value))
    write(place, [traces(unlisted_entries(given)), self.__keys__])
    gap("values are stored under names that are only known at run time", unnamed_entries(given))
    return self.__row__()


@call_model("sqlalchemy._run")
def sqlalchemy_run(query, given):
    if is_instance(given, list) and is_instance(element(given), dict):
        given = element(given)
    # What may be a statement is not SQL text as well.
    statements = filter_instances(query, (sqlalchemy.Statement, sqlalchemy.TextClause))
    texts = [item for item in possible_values(query) if text_pattern(item) or statements is None]
    return either(
        *[item.__run__(given) for item in possible_values(statements) if item is not None],
        *[sql(item, given) for item in texts],
    )


@call_model("sqlalchemy.Session.{get,get_one}")
def session_get(entity, ident=None):
    if not is_subclass(entity, sqlalchemy.Model):
        return either(unknown(), None)
    key = _rows.value(_rows.key(entity))
    add_row_dependency(key)
    return either(found_by(_rows.place(entity), either(key, ident), new(entity)), None)


@call_model("sqlalchemy.Session.{add,merge}")
def session_add(row=None, instance=None):
    row = without_null_or_err(either(row, instance))
    rows = filter_instances(row, sqlalchemy.Model)
    call_if_defined(rows, "__store__")
    if rows is None:
        gap("what is added to the session is not known to be a row", row)
    return row


@call_model("sqlalchemy.event.listen")
def event_listen(target, name, function):
    if is_subclass(target, sqlalchemy.Model):
        register_job(lambda: function(unknown(), new(sqlalchemy.Session), new(target)), function)
        return function
    if is_instance(target, sqlalchemy.TableColumn) and name == "set":
        owner = lambda: either(*[item for item in sqlalchemy._mapped() if _rows.place(item) is target.__place__])
        register_job(lambda: function(new(owner()), _rows.value(target), unknown(), unknown()), function)
        return function
    if not is_instance(target, sqlalchemy.Session) and not is_subclass(target, sqlalchemy.Session):
        return function
    # Listeners on a session run in turn, and find rows of every model in it.
    earlier = recall("sqlalchemy.listeners")
    remember("sqlalchemy.listeners", function)

    def run():
        session = new(sqlalchemy.Session)
        for item in [*possible_values(earlier), function]:
            item(session)

    register_job(run, function)
    return function
