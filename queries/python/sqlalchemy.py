"""The longer models of sqlalchemy.toml."""

from prelude import (
    _rows,
    add_row_dependency,
    ancestors,
    call_model,
    called,
    class_attributes,
    class_of,
    constant,
    convert_case,
    declare_table,
    deserialize_into,
    either,
    element,
    fields,
    filter_instances,
    filter_key,
    found_by,
    gap,
    get_member,
    has_member,
    has_value,
    inferred,
    is_function,
    is_instance,
    is_optional,
    is_repository_class,
    is_subclass,
    joined,
    known,
    many,
    memoize,
    model_members,
    name_of,
    named_entries,
    new,
    possible_values,
    pydantic,
    recall,
    register_job,
    remember,
    remove,
    set_location,
    set_member,
    set_raw_member,
    shallow_copy,
    size,
    sort_key,
    sql,
    sqlalchemy,
    subclasses,
    table,
    text,
    traces,
    type_annotations,
    type_arguments,
    type_origin,
    unknown,
    unlisted_entries,
    unset_marker,
    write,
)


@call_model("sqlalchemy.Proxy.__get__")
def proxy_get(self, row):
    remote = get_member(row, self.through)
    return (
        many(get_member(element(remote), self.name))
        if is_instance(remote, sqlalchemy.Collection)
        else get_member(remote, self.name)
    )


@call_model("sqlalchemy.Column.__init__")
def column_init(self, *parts, name=None, **more):
    self.said, self.name = named_entries(more), name or ([item for item in parts if constant(item)] + [None])[0]
    self.kind = (
        [
            name_of(type_origin(item) or class_of(item))
            for item in parts
            if is_subclass(type_origin(item) or class_of(item), sqlalchemy.Type)
        ]
        + [None]
    )[0]
    self.points = ([item for item in parts if is_instance(item, sqlalchemy.ForeignKey)] + [None])[0]


@call_model("sqlalchemy._column")
def sqlalchemy_column(place, attribute, said, field=None):
    set_location(field or said)
    target = said.points[0] if said.points else None
    remote = (
        constant(target).split(".")[-1]
        if constant(target)
        else target.name
        if is_instance(target, _rows.Column)
        else None
    )
    if constant(target):
        target = table(joined(".", target.split(".")[:-1]))
    key = said.said.get("primary_key") is True
    nullable = said.said.get("nullable", False if key else is_optional(field.type) if field else True)
    action = constant(said.points.ondelete) if said.points else None
    return _rows.column(
        place,
        said.name or attribute,
        attribute,
        key=key,
        nullable=nullable,
        type=said.kind.lower() if said.kind else None,
        far=remote,
        references=target.__place__ if is_instance(target, _rows.Column) else traces(target),
        on_delete=action.lower() if action else None,
    )


@call_model("sqlalchemy.Model.__members__")
def sqlalchemy_model_members(self):
    found = class_attributes(self)
    if not is_repository_class(self) or class_attributes(self, own=True).get("__abstract__") is True:
        return None
    name, result, is_guess = self.__table_name__(), {}, False
    if is_function(name):
        name = name(self)
        # Such a function nearly always makes the name from that of the class.
        is_guess = constant(name) is None and has_value(name)
        name = convert_case(name_of(self), "snake_case") if is_guess else constant(name)
    set_location(self)
    if is_instance(found.get("__table__"), sqlalchemy.Table):
        result = {"__place__": found["__table__"].__place__, **named_entries(found["__table__"].c)}
    elif constant(name) is None:
        return None
    else:
        extra = found.get("__table_args__")
        schema = (
            constant((extra[-1] if is_instance(extra, tuple) else extra).get("schema"))
            if is_instance(extra, (tuple, dict))
            else None
        )
        place = table(text(schema, ".", name) if schema else name)
        result = {"__place__": inferred(place) if is_guess else place, "__tablename__": name}
    # What a class inherits from one with a table stays in that table.
    parent = (
        [
            item
            for item in ancestors(self)[1:]
            if is_repository_class(item)
            and has_value(_rows.place(item))
            and "__tablename__" in class_attributes(item, own=True)
        ]
        + [None]
    )[0]
    inherited = [
        name
        for name in model_members(parent).keys()
        if name not in class_attributes(self, own=True) and not name.startswith("__")
    ]
    result.update({name: model_members(parent)[name] for name in inherited})
    declared = {item.name: item for item in fields(self)}
    for attribute, options in {**{name: None for name in declared.keys()}, **found}.items():
        field = declared.get(attribute)
        if attribute in inherited or attribute.startswith("__"):
            continue
        options = options(self) if is_function(options) and recall(options, "declared") else options
        if is_instance(options, sqlalchemy.Relationship):
            result[attribute] = new(
                sqlalchemy.Related, said=options, owner=self, name=attribute, kind=field.type if field else None
            )
        elif is_instance(options, sqlalchemy.Proxy):
            result[attribute] = options
        else:
            options = self.__column__(options, field)
            if options is not None:
                result[attribute] = sqlalchemy._column(result["__place__"], attribute, options, field)
    for options in [item for item in found.values() if is_instance(item, sqlalchemy.Validator)]:
        for attribute in [
            item for item in options.names if is_instance(result.get(item), _rows.Column) and item not in inherited
        ]:
            set_raw_member(result[attribute], "__validator__", options.function)
    for owner, attribute, options, back in sqlalchemy._backrefs().get(name_of(self), []):
        result[back] = new(
            sqlalchemy.Related, said=sqlalchemy.Relationship(owner, secondary=options.secondary), owner=self, name=back
        )
    return result


@call_model("sqlalchemy.Model.__column__")
def model_column(said, field):
    if is_instance(said, sqlalchemy.Column):
        return said
    if field is not None and said is None:
        return (
            [item for item in type_annotations(field.type) if is_instance(item, sqlalchemy.Column)]
            + [sqlalchemy.Column()]
        )[0]


@call_model("sqlmodel.SQLModel.__column__")
def sqlmodel_column(said, field):
    if field is None or field.name == "model_config":
        return None
    more = said.options if is_instance(said, pydantic.FieldInfo) else {}
    points = (
        sqlalchemy.ForeignKey(more["foreign_key"], ondelete=more.get("ondelete")) if "foreign_key" in more else None
    )
    return more.get("sa_column") or sqlalchemy.Column(points, **more)


@call_model("sqlalchemy._backrefs")
def sqlalchemy_backrefs():
    def collect():
        found = {}
        for owner in subclasses(sqlalchemy.Model):
            for attribute, options in class_attributes(owner, own=True).items():
                if is_instance(options, sqlalchemy.Relationship) and options.backref is not None:
                    target = constant(options.target) or name_of(options.target)
                    found[target] = found.get(target, []) + [(owner, attribute, options, options.backref)]
        return found

    return memoize("sqlalchemy.backrefs", collect)


@call_model("sqlalchemy.Model.__init__")
def model_init(self, **given):
    self.__fresh__ = True
    for name, value in named_entries(given, True).items():
        set_member(self, name, value)
    if traces(unlisted_entries(given)):
        self.__take__(traces(unlisted_entries(given)))


@call_model("sqlmodel.SQLModel.__init__")
def sqlmodel_init(self, **given):
    self.__fresh__ = True
    deserialize_into(self, given, pydantic._by_name)
    for name, value in named_entries(given, True).items():
        if is_instance(model_members(class_of(self)).get(name), sqlalchemy.Related):
            set_member(self, name, value)


@call_model("sqlmodel.SQLModel.sqlmodel_update")
def sqlmodel_sqlmodel_update(self, obj, update=None):
    declared = [item.name for item in fields(class_of(self))]
    for name, value in named_entries({**obj, **update}, True).items():
        if name in declared:
            set_member(self, name, value)
    if traces(unlisted_entries(obj)):
        self.__take__(traces(unlisted_entries(obj)))
    return self


@call_model("sqlalchemy.Model.__store__")
def model_store(self):
    _rows.flush(self)
    return set_raw_member(self, "__fresh__", unset_marker())


@call_model("sqlalchemy.Related.target")
def related_target(self):
    def find():
        options = self.said.target() if is_function(self.said.target) else self.said.target
        declared = (
            type_arguments(self.kind)[0] if is_subclass(self.kind, list) and type_arguments(self.kind) else self.kind
        )
        for item in [options, type_origin(declared)]:
            if is_subclass(item, sqlalchemy.Model):
                return item
        name = constant(options).split(".")[-1] if constant(options) else None
        for item in subclasses(sqlalchemy.Model):
            other = class_attributes(item).get(self.said.back) if self.said.back else None
            if (
                name_of(item) == name
                or name is None
                and is_instance(other, sqlalchemy.Relationship)
                and other.back == self.name
            ):
                return item

    return memoize(self, "target", find)


# The column of `child` that points at `parent`.
@call_model("sqlalchemy.Related.key")
def related_key(self, child, parent):
    found = [item for item in _rows.columns(child).values() if item.references is _rows.place(parent)]
    options = self.said.keys[0] if is_instance(self.said.keys, list) else self.said.keys
    named_so = [
        item
        for item in found
        if constant(options)
        and options.strip("[]").endswith(item.__label__)
        or options is class_attributes(child).get(item.__label__)
    ]
    return (named_so + found + [None])[0]


@call_model("sqlalchemy.Related.is_many")
def related_is_many(self):
    if self.kind is not None:
        return is_subclass(self.kind, list)
    return self.said.uselist is not False and (
        self.said.secondary is not None or self.key(self.owner, self.target()) is None
    )


@call_model("sqlalchemy.Related.__get__")
def related_get(self, row):
    if self.target() is None:
        return unknown()
    return (
        new(sqlalchemy.Collection, __items__=[self.target()], __related__=self, __owner__=row, __single__=True)
        if memoize(self, "many", self.is_many)
        else new(self.target())
    )


@call_model("sqlalchemy.Related.__set__")
def related_set(self, row, value):
    if memoize(self, "many", self.is_many):
        return self.__get__(row).extend(value)
    key = self.key(self.owner, self.target())
    if key is None:
        return self.link(row, value)
    set_member(row, key.__label__, sqlalchemy._pointed_at(key, known(value)))
    set_raw_member(row, self.name, value)
    for item in possible_values(filter_instances(value, sqlalchemy.Model)):
        item.__store__() if item.__fresh__ else None


@call_model("sqlalchemy.Related.link")
def related_link(self, parent, child):
    through = self.said.secondary
    if through is None:
        key = self.key(self.target(), self.owner)
        if key is not None:
            set_member(child, key.__label__, sqlalchemy._pointed_at(key, parent))
    else:
        through = recall("sqlalchemy.table", through) if constant(through) else through
        columns = [
            item
            for item in (
                named_entries(through.c) if is_instance(through, sqlalchemy.Table) else _rows.columns(through)
            ).values()
            if item.references is not None
        ]
        for row, cls in [(parent, self.owner), (child, self.target())]:
            fitting = [item for item in columns if item.references is _rows.place(cls)]
            for item in fitting:
                value = sqlalchemy._pointed_at(item, row)
                item.write(value if size(fitting) == 1 else inferred(value))
    for item in possible_values(filter_instances(child, sqlalchemy.Model)):
        item.__store__()


@call_model("sqlalchemy.Table.__make__")
def table_make(name, metadata=None, *parts, schema=None):
    place = table(text(schema, ".", name) if constant(schema) else name)
    columns = [
        sqlalchemy._column(place, item.name, item)
        for item in [metadata, *parts]
        if is_instance(item, sqlalchemy.Column)
    ]
    if columns:
        declare_table(place, columns)
    return remember("sqlalchemy.table", name, sqlalchemy._table(place, columns))


@call_model("sqlalchemy._table")
def sqlalchemy_table(place, columns):
    items = new(sqlalchemy.Columns, __place__=place, **{item.name: item for item in columns})
    return new(sqlalchemy.Table, __place__=place, c=items, columns=items)


@call_model("sqlalchemy.Statement.{where,filter,having,join,outerjoin}")
def statement_where(self, *conditions):
    keys = filter_key([item for item in conditions if is_instance(item, _rows.Expression)])
    add_row_dependency(keys)
    result = shallow_copy(self)
    result.__keys__ = either(self.__keys__, keys)
    return result


@call_model("sqlalchemy.Statement.{order_by,group_by}")
def statement_order_by(self, *keys):
    add_row_dependency(sort_key([item for item in keys if is_instance(item, _rows.Expression)]))
    return self


@call_model("sqlalchemy.Statement.{with_entities,with_only_columns,add_columns}")
def statement_with_entities(self, *all):
    result = shallow_copy(self)
    result.__items__ = [*self.__items__, *all] if called == "add_columns" else all
    return result


@call_model("sqlalchemy.Statement.__row__")
def statement_row(self):
    pairs = []
    for item in self.__items__ or []:
        if is_instance(item, sqlalchemy.Table) and not named_entries(item.c):
            return item.__place__
        elif is_instance(item, (sqlalchemy.Table, sqlalchemy.Statement)):
            pairs.extend([(name, _rows.value(column)) for name, column in named_entries(item.c).items()])
        elif is_subclass(item, sqlalchemy.Model):
            pairs.append((name_of(item), new(item)))
        else:
            pairs.append((constant(item.__label__) or "value", _rows.value(item)))
    return _rows.tuple(pairs)


@call_model("sqlalchemy.Statement.{update,delete}")
def statement_update(self, values=None):
    change = new(sqlalchemy.Change, __kind__=called, __target__=self.__items__[0], __keys__=self.__keys__, __given__={})
    change.values(values).__run__(None)
    return unknown()


@call_model("sqlalchemy.Change.{values,on_conflict_do_update,on_duplicate_key_update}")
def change_values(self, first=None, set_=None, **more):
    result, first = (
        shallow_copy(self),
        set_ if called == "on_conflict_do_update" else element(first) if is_instance(first, list) else first,
    )
    result.__given__ = sqlalchemy._merged(
        self.__given__, {**first, **(more if called != "on_conflict_do_update" else {})}
    )
    return result


@call_model("sqlalchemy.Change.__run__")
def change_run(self, given):
    target = self.__target__
    is_table = is_instance(target, sqlalchemy.Table)
    place, columns = (
        (target.__place__, named_entries(target.c)) if is_table else (_rows.place(target), _rows.columns(target))
    )
    given = {**self.__given__, **given}
    if self.__kind__ == "delete":
        remove(place, self.__keys__)
    for name, value in named_entries(given, True).items():
        write(place[columns[name].name if name in columns else name], _rows.value(value))
    write(place, [traces(unlisted_entries(given)), self.__keys__])
    return self.__row__()


@call_model("sqlalchemy._run")
def sqlalchemy_run(query, given):
    given = element(given) if is_instance(given, list) and is_instance(element(given), dict) else given
    return either(
        *[item.__run__(given) if has_member(item, "__run__") else sql(item, given) for item in possible_values(query)]
    )


@call_model("{sqlalchemy.Session.get,sqlalchemy.Session.get_one,flask_sqlalchemy.db.get_or_404}")
def session_get(entity, ident=None):
    key = _rows.value(_rows.key(entity))
    add_row_dependency(key)
    if not is_subclass(entity, sqlalchemy.Model):
        return either(unknown(), None)
    return either(found_by(_rows.place(entity), either(key, ident), new(entity)), None)


# The session itself deletes the children of a relationship that cascades.
@call_model("sqlalchemy._cascade")
def sqlalchemy_cascade(rows):
    for row in possible_values(filter_instances(rows, sqlalchemy.Model)):
        for related in model_members(class_of(row)).values():
            if is_instance(related, sqlalchemy.Related) and constant(related.said.cascade) and related.target():
                words = [word.strip() for word in related.said.cascade.split(",")]
                key = related.key(related.target(), related.owner)
                if key is not None and ("all" in words or "delete" in words):
                    remove(_rows.place(related.target()), [_rows.value(key), sqlalchemy._pointed_at(key, row)])


@call_model("sqlalchemy.Session.{add,merge}")
def session_add(row):
    for item in possible_values(filter_instances(row, sqlalchemy.Model)):
        item.__store__()
    gap("what is added to the session is not known to be a row", traces(row))
    return row


# Listeners on a session run in turn, and find rows of every model in it.
@call_model("sqlalchemy.event.listen")
def event_listen(target, name, function):
    if is_subclass(target, sqlalchemy.Model):
        return register_job(lambda: function(unknown(), new(sqlalchemy.Session), new(target)), function)
    earlier = recall("sqlalchemy.listeners")
    remember("sqlalchemy.listeners", function)

    def run():
        session = new(sqlalchemy.Session)
        for item in [*possible_values(earlier), function]:
            item(session)

    return register_job(run, function)


@call_model("sqlalchemy._pointed_at")
def sqlalchemy_pointed_at(column, rows):
    def item(row):
        names = memoize(
            column,
            class_of(row),
            lambda: [name for name, other in _rows.columns(class_of(row)).items() if other.name == column.far],
        )
        return get_member(row, names[0]) if names else _rows.id(row)

    return either(*[item(row) if is_instance(row, _rows.Row) else row for row in possible_values(rows)])
