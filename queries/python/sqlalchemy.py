"""The longer models of sqlalchemy.toml."""

from prelude import (
    _rows,
    add_base,
    ancestors,
    bases,
    call_if_defined,
    call_model,
    called,
    class_attributes,
    class_of,
    compute,
    constant,
    contains_tracked,
    convert_case,
    declare_table,
    either,
    element,
    entry_or_member,
    fields,
    filter_instances,
    get_member,
    get_raw_member,
    has_value,
    inferred,
    is_fully_known,
    is_function,
    is_instance,
    is_optional,
    is_repository_class,
    is_subclass,
    joined,
    may_be_unknown,
    memoize,
    model_members,
    module_of,
    name_of,
    named_entries,
    new,
    opaque,
    parameters,
    pydantic,
    recall,
    remember,
    set_location,
    set_member,
    set_raw_member,
    shallow_copy,
    size,
    sql,
    sqlalchemy,
    subclasses,
    table,
    text,
    traces,
    type_annotations,
    type_origin,
    unknown,
    unlisted_entries,
    zipped,
)


@call_model("sqlalchemy.declarative_base")
def declarative_base(cls=None, metadata=None):
    if is_instance(metadata, sqlalchemy.MetaData):
        remember("sqlalchemy.metadata", metadata)
    mixins = element(cls) if is_instance(cls, tuple) else cls
    return either(mixins, sqlalchemy.Model) if is_repository_class(mixins) else sqlalchemy.Model


@call_model("{sqlalchemy.Registry.map_imperatively,sqlalchemy.mapper}")
def map_imperatively(cls, local_table=None, properties=None):
    add_base(cls, sqlalchemy.Model)
    if is_instance(local_table, sqlalchemy.Table):
        remember(cls, "sqlalchemy.table", local_table)
    remember(cls, "sqlalchemy.properties", named_entries(properties))
    return cls


# A class that declares columns is mapped, whatever library its base comes from.
@call_model("sqlalchemy._adopt")
def adopt(cls):
    if is_subclass(cls, sqlalchemy.Model) or is_subclass(cls, pydantic.BaseModel):
        return
    found = class_attributes(cls)
    has_columns = filter_instances(either(*found.values()), sqlalchemy.Column) is not None
    has_key = [one for one in found.values() if is_instance(one, sqlalchemy.Column) and one.said.get("primary_key")]
    if (has_columns or fields(cls)) and "__tablename__" in found or has_key and not name_of(cls).endswith("Mixin"):
        remember(cls, "sqlalchemy.adopted", True)
        add_base(cls, sqlalchemy.Model)


@call_model("sqlalchemy.Column.__init__")
def column_init(self, *parts, name=None, **more):
    self.said, self.name = named_entries(more), name or ([item for item in parts if constant(item)] + [None])[0]
    self.points, self.kind, self.is_encrypted, self.guard = None, None, False, None
    for item in parts:
        kind = type_origin(item) or class_of(item)
        if is_instance(item, sqlalchemy.ForeignKey):
            self.points = item
        elif is_instance(item, sqlalchemy.Computed):
            self.__computed__ = item
        elif is_subclass(kind, sqlalchemy.Encrypted):
            self.is_encrypted = True
        elif is_subclass(kind, sqlalchemy.Type):
            self.kind = name_of(kind)
        elif is_subclass(kind, sqlalchemy.TypeDecorator) and sqlalchemy._guards(name_of(kind).lower()):
            self.guard = item if is_instance(item, sqlalchemy.TypeDecorator) else new(kind)


@call_model("sqlalchemy._column")
def sqlalchemy_column(place, attribute, said, field=None, schema=None):
    set_location(field or said)
    target, remote = said.points.column if said.points else None, None
    if constant(target):
        parts = constant(target).split(".")
        remote = parts[-1]
        target = sqlalchemy._place(joined(".", parts[:-1]), schema if size(parts) == 2 else None)
    elif is_instance(target, _rows.Column):
        remote, target = target.name, target.__place__
    key = said.said.get("primary_key") is True
    action = constant(said.points.ondelete) if said.points else None
    usual = sqlalchemy.Attribute if said.guard is None else sqlalchemy.GuardedAttribute
    column = new(
        sqlalchemy.EncryptedAttribute if said.is_encrypted else usual,
        __said__=said,
        __place__=place,
        __label__=attribute,
        name=said.name or attribute,
        key=key,
        nullable=said.said.get("nullable", False if key else is_optional(field.type) if field else True),
        type=said.kind.lower() if said.kind else None,
        far=remote,
        references=traces(target),
        on_delete=action.lower() if action else None,
    )
    column.__seen__ = sqlalchemy._seen(column, attribute)
    return column


@call_model("sqlalchemy._place")
def sqlalchemy_place(name, schema):
    return table(text(constant(schema), ".", name) if constant(schema) else name)


@call_model("sqlalchemy._parent")
def sqlalchemy_parent(cls):
    for item in ancestors(cls)[1:]:
        if is_repository_class(item) and is_subclass(item, sqlalchemy.Model) and has_value(_rows.place(item)):
            return item


@call_model("sqlalchemy._schema")
def sqlalchemy_schema(cls):
    extra = get_member(cls, "__table_args__")
    extra = extra(cls) if is_function(extra) else extra
    options = filter_instances(extra[-1] if is_instance(extra, tuple) else extra, dict)
    return constant(options.get("schema")) if options else None


# The table of a class that names it, or makes its name. None if it has no table of its own.
@call_model("sqlalchemy._own_table")
def own_table(cls, parent, usual_schema):
    name = cls.__table_name__(parent)
    name = name(cls) if is_function(name) else name
    is_adopted = [item for item in ancestors(cls) if recall(item, "sqlalchemy.adopted")]
    is_sure = not is_adopted and not may_be_unknown(name)
    if constant(name) is None:
        if not has_value(name) and not (is_adopted and parent is None and not subclasses(cls)):
            return None
        # What cannot be worked out is nearly always made from the name of the class.
        name, is_sure = convert_case(name_of(cls), "snake_case"), False
    set_location(cls)
    schema = sqlalchemy._schema(cls) or usual_schema
    place = sqlalchemy._place(constant(name), schema)
    return {"__place__": place if is_sure else inferred(place), "__tablename__": constant(name), "__schema__": schema}


@call_model("sqlalchemy.Model.__members__")
def model_members_of(self):
    own = class_attributes(self, own=True)
    if not is_repository_class(self) or own.get("__abstract__") is True or recall(self, "sqlalchemy.base"):
        return None
    if [item for item in bases(self) if item is sqlalchemy.DeclarativeBase]:
        return None
    found = {**self.__lent__(), **class_attributes(self), **(recall(self, "sqlalchemy.properties") or {})}
    parent = sqlalchemy._parent(self)
    metadata = filter_instances(get_member(self, "metadata"), sqlalchemy.MetaData)
    schema = metadata.schema if metadata else None
    given = recall(self, "sqlalchemy.table") or own.get("__table__")
    if is_instance(given, sqlalchemy.Table):
        result = {"__place__": given.__place__, "__tablename__": given.name, **given.__columns__}
    else:
        result = sqlalchemy._own_table(self, parent, schema) or {}
    # What a class inherits from one with a table stays in that table.
    inherited = {name: item for name, item in model_members(parent).items() if name not in own}
    result.update(inherited)
    if "__place__" not in result:
        if parent is None:
            return None
        for name in ["__place__", "__tablename__", "__schema__"]:
            result[name] = model_members(parent).get(name)
    declared = {item.name: item for item in fields(self)}
    for attribute, said in {**{name: None for name in declared.keys()}, **found}.items():
        if attribute in inherited or attribute in result and said is None:
            continue
        field = declared.get(attribute)
        said = said(self) if is_function(said) and recall(said, "declared") else said
        column = self.__column__(said, field)
        if is_instance(said, sqlalchemy.Relationship):
            kind = field.type if field else None
            result[attribute] = new(sqlalchemy.Related, said=said, owner=self, name=attribute, kind=kind)
        elif is_instance(
            said, (sqlalchemy.Proxy, sqlalchemy.Synonym, sqlalchemy.QueryProperty, sqlalchemy.index_property)
        ):
            result[attribute] = said
        elif is_instance(said, sqlalchemy.TableColumn):
            result[attribute] = shallow_copy(said.__column__)
            result[attribute].__label__ = attribute
        elif column is not None:
            result[attribute] = sqlalchemy._column(result["__place__"], attribute, column, field, schema)
        elif is_instance(said, sqlalchemy.Formula):
            result[attribute] = new(sqlalchemy.Derived, formula=said, name=attribute)
    for check in [item for item in found.values() if is_instance(item, sqlalchemy.Validator)]:
        for attribute in check.names:
            if is_instance(result.get(attribute), _rows.Column) and attribute not in inherited:
                result[attribute].__validator__ = check.function
    if recall("sqlalchemy.versioning") and "__versioned__" in class_attributes(self):
        recall("sqlalchemy.versioning")(result, get_member(self, "__versioned__"), inherited)
    return result


@call_model("sqlalchemy.Model.__column__")
def model_column(said, field):
    if is_instance(said, sqlalchemy.Column):
        return said
    if field is not None and said is None:
        noted = [item for item in type_annotations(field.type) if is_instance(item, sqlalchemy.Column)]
        return noted[0] if noted else sqlalchemy.Column()


@call_model("sqlalchemy.Model.__defined__")
def model_defined(self):
    parent = sqlalchemy._parent(self)
    is_shared = parent is not None and _rows.place(parent) is _rows.place(self)
    _rows.declare(self, is_fully_known(self) and not subclasses(self) and not is_shared)
    for item in model_members(self).values():
        if is_instance(item, sqlalchemy.Related) and item.owner is self:
            item.add_backref()
        elif is_instance(item, sqlalchemy.Attribute) and item.__said__.__computed__ is not None:
            item.__said__.__computed__.fill(item, self)


# The database fills the column from others of its row.
@call_model("sqlalchemy.Computed.fill")
def computed_fill(self, column, cls):
    members = model_members(cls)
    set_location(self)
    if constant(self.formula):
        schema = text('"', members["__schema__"], '".') if members.get("__schema__") else ""
        sql(text("update ", schema, '"', members["__tablename__"], '" set "', column.name, '" = ', self.formula))
    else:
        column.write(opaque(sqlalchemy._evaluated(self.formula, new(cls), class_attributes(cls))))


@call_model("sqlalchemy._evaluated")
def sqlalchemy_evaluated(formula, row, declared):
    if is_instance(formula, sqlalchemy.Column):
        return either(unknown(), *[get_member(row, name) for name, item in declared.items() if item is formula])
    if is_instance(formula, sqlalchemy.Formula):
        parts = [sqlalchemy._evaluated(item, row, declared) for item in formula.parts]
        return parts[0] if size(parts) == 1 else compute(parts)
    return _rows.value(formula)


# Whatever a constructor sets is only saved once the row is in a session.
@call_model("sqlalchemy.Model.__make__")
def model_make(self, *placed, **given):
    row = new(self, __fresh__=True)
    row.__init__(*placed, **given)
    return row


@call_model("sqlalchemy.Model.__init__")
def model_init(self, *placed, **given):
    if placed:
        for field, value in zipped(fields(class_of(self)), placed):
            set_member(self, field.name, value)
    if traces(unlisted_entries(given)):
        self.__take__(traces(unlisted_entries(given)))
    for name in named_entries(given, True).keys():
        set_member(self, name, given[name])


@call_model("sqlalchemy.Model.__store__")
def model_store(self):
    if self.__fresh__ is True:
        cls = class_of(self)
        for name, default in memoize(cls, "defaults", lambda: sqlalchemy._defaults(cls)):
            if not has_value(get_raw_member(self, name)):
                value = default(new(sqlalchemy.ExecutionContext, row=self)) if parameters(default) else default()
                set_raw_member(self, name, value) if contains_tracked(value) else None
    sqlalchemy._flush(self)
    set_raw_member(self, "__fresh__", False)


# The application's own functions that fill the columns of a new row.
@call_model("sqlalchemy._defaults")
def sqlalchemy_defaults(cls):
    pairs = [(name, item.__said__.said.get("default")) for name, item in _rows.columns(cls).items() if item.__said__]
    return [(name, default) for name, default in pairs if is_function(default) and module_of(default)]


@call_model("sqlalchemy.Model.__dump__")
def model_dump(self):
    entries = {name: get_member(self, name) for name in _rows.columns(class_of(self)).keys()}
    if self.__loading__ is not None:
        call_if_defined(self.__loading__, "apply", class_of(self), entries)
    return entries


# Sets whatever a record of unknown shape may name: a column, or a property with a setter.
@call_model("sqlalchemy.Model.__take__")
def model_take(self, record):
    cls = class_of(self)
    setters = lambda: [name.removesuffix("=") for name in class_attributes(cls).keys() if name.endswith("=")]
    for name in [*_rows.columns(cls).keys(), *memoize(cls, "setters", setters)]:
        value = traces(entry_or_member(record, name))
        if value is not None:
            set_member(self, name, inferred(value))


# A row that is loaded through a base class may be of any class below it.
@call_model("sqlalchemy.Model.__getattr__")
def model_getattr(self, name):
    cls = class_of(self)
    below = memoize(cls, name, "below", lambda: [item for item in subclasses(cls) if name in model_members(item)])
    return either(unknown(), *[inferred(get_member(new(item), name)) for item in below])


@call_model("sqlalchemy.{Table.__make__,table}")
def table_make(name, metadata=None, *parts, schema=None):
    usual = metadata.schema if is_instance(metadata, sqlalchemy.MetaData) else None
    place = sqlalchemy._place(name, constant(schema) or usual)
    columns = {}
    for item in [metadata, *parts]:
        if is_instance(item, sqlalchemy.Column):
            key = constant(item.said.get("key")) or item.name
            columns[key] = sqlalchemy._column(place, key, item, None, usual)
    if columns and called != "table":
        declare_table(place, columns.values())
    made = sqlalchemy._table(place, name, constant(schema) or usual, columns)
    return remember("sqlalchemy.table", name, made)
