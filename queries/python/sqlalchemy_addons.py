"""The longer models of sqlalchemy_addons.toml."""

from prelude import (
    call_model,
    class_attributes,
    class_of,
    constant,
    convert_case,
    deserialize_into,
    either,
    element,
    fields,
    filter_instances,
    flask_sqlalchemy,
    get_member,
    inferred,
    is_function,
    is_instance,
    is_repository_class,
    model_members,
    name_of,
    named_entries,
    pydantic,
    remember,
    set_member,
    shallow_copy,
    size,
    sqlalchemy,
    sqlalchemy_serializer,
    text,
    traces,
    type_annotations,
    unlisted_entries,
)


@call_model("flask_sqlalchemy.SQLAlchemy.__make__")
def sqlalchemy_make(app=None, model_class=None, metadata=None, query_class=None):
    if is_repository_class(model_class):
        remember(model_class, "sqlalchemy.base", True)
        remember("flask_sqlalchemy.base", model_class)
    if is_instance(metadata, sqlalchemy.MetaData):
        remember("sqlalchemy.metadata", metadata)
    if query_class is not None:
        remember("sqlalchemy.query", query_class)
    return flask_sqlalchemy.db


# A class is given a table of its own name, unless it only adds to the table of its parent.
@call_model("flask_sqlalchemy.Declarative.__table_name__")
def declarative_table_name(self, parent):
    own, name = class_attributes(self, own=True), get_member(self, "__tablename__")
    if "__tablename__" in own or is_function(name) or name is not None and parent is None:
        return name
    has_key = [one for one in own.values() if is_instance(one, sqlalchemy.Column) and one.said.get("primary_key")]
    return convert_case(name_of(self), "snake_case") if parent is None or has_key else None


@call_model("sqlmodel.SQLModel.__column__")
def sqlmodel_column(said, field):
    if field is None or field.name == "model_config" or field.name.startswith("_"):
        return None
    info = filter_instances(either(said, *type_annotations(field.type)), pydantic.FieldInfo)
    more = info.options if info else {}
    if is_instance(more.get("sa_column"), sqlalchemy.Column):
        return more["sa_column"]
    points = sqlalchemy.ForeignKey(more["foreign_key"], more.get("ondelete")) if "foreign_key" in more else None
    return sqlalchemy.Column(points, more.get("sa_type"), **more, **more.get("sa_column_kwargs"))


@call_model("sqlmodel.SQLModel.__init__")
def sqlmodel_init(self, **given):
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


# It follows relationships too, each as far as the first class that it has been in.
@call_model("sqlalchemy_serializer.SerializerMixin.to_dict")
def serializer_to_dict(self, only=None, rules=None):
    only = only or get_member(self, "serialize_only", None)
    rules = [*(rules or []), *(get_member(self, "serialize_rules", None) or [])]
    return sqlalchemy_serializer._dump(self, only, rules, [])


@call_model("sqlalchemy_serializer._dump")
def serializer_dump(row, only, rules, outer):
    def below(paths, name):
        return [path.replace(text(name, "."), "") for path in paths if path.lstrip("-").startswith(text(name, "."))]

    result, cls = {}, class_of(row)
    names = only or [*sqlalchemy._members(cls, "all").keys(), *[rule for rule in rules if not rule.startswith("-")]]
    for name in [path.split(".")[0] for path in names]:
        if text("-", name) in rules or name in result:
            continue
        value = get_member(row, name)
        value = value() if is_function(value) else element(value) if is_instance(value, sqlalchemy.Statement) else value
        if not is_instance(value, sqlalchemy.Model):
            result[name] = value
        elif class_of(value) not in outer and size(outer) != 3:
            own = get_member(value, "serialize_rules", None) or []
            picked = below(only or [], name) or get_member(value, "serialize_only", None)
            result[name] = sqlalchemy_serializer._dump(value, picked, [*below(rules, name), *own], [*outer, cls])
    return result


# What is written to a column is also written to the table of its versions.
@call_model("sqlalchemy_continuum._version")
def continuum_version(members, options, inherited):
    if options.get("versioning") is False:
        return
    name = (constant(options.get("table_name")) or "%s_version").replace("%s", members["__tablename__"])
    place = inferred(sqlalchemy._place(name, members.get("__schema__")))
    for label, column in members.items():
        is_wanted = label not in options.get("exclude", []) or label in options.get("include", [])
        if is_instance(column, sqlalchemy.Attribute) and label not in inherited and is_wanted:
            column.__twin__ = shallow_copy(column)
            column.__twin__.__place__ = place
