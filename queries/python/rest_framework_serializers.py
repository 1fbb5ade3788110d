"""The longer models of rest_framework_serializers.toml."""

from prelude import (
    _rows,
    call_if_defined,
    call_model,
    class_attributes,
    class_of,
    constant,
    django,
    either,
    element,
    endpoint,
    entry_or_member,
    filter_instances,
    gap,
    get_member,
    get_raw_member,
    has_member,
    has_value,
    inferred,
    is_fully_known,
    is_function,
    is_instance,
    is_subclass,
    known,
    many,
    may_be_unknown,
    memoize,
    named_entries,
    new,
    record_validations,
    replayable,
    rest_framework,
    set_location,
    set_raw_member,
    shallow_copy,
    text,
    unknown,
    without_null_or_err,
)


@call_model("rest_framework._made")
def rest_framework_made(cls, placed, more):
    field = new(cls)
    field.__init__(*placed, **more)
    return field


@call_model("rest_framework.Field.__set_up__")
def field_set_up(self, given):
    self.__keywords__, self.read_only, self.write_only, self.source = named_entries(given), False, False, None
    for name, value in self.__keywords__.items():
        if name in ["read_only", "write_only", "queryset", "child", "slug_field", "lookup_field"]:
            set_raw_member(self, name, value)
        elif name == "source":
            self.source = constant(value)
        elif name in ["min_length", "max_length", "min_value", "max_value"]:
            self.__checks__ = [*self.__checks__, text(name, "=", value)]


# A declared field is no attribute of its serializer, so it hides none.
@call_model("rest_framework.Field.__get__")
def field_get(self, owner):
    declared = rest_framework._declared(class_of(owner)) if is_instance(owner, rest_framework.Serializer) else {}
    if declared.get("data") is self:
        return owner.__shown__()
    if declared.get("context") is self:
        return owner.__context__ or {}
    return owner.__owner__ if declared.get("parent") is self else self


@call_model("rest_framework._bound")
def rest_framework_bound(field, parent, name):
    result = shallow_copy(field)
    result.__owner__, result.__context__, result.field_name = parent, parent.__context__, name
    return result


@call_model("rest_framework._bound_fields")
def rest_framework_bound_fields(serializer):
    # Their parent is a stand-in, since objects that point at each other are never freed.
    fields = serializer.get_fields()
    parent = new(class_of(serializer), __context__=serializer.__context__, instance=serializer.instance)
    for name, field in named_entries(fields, True).items():
        field.__owner__, field.__context__, field.field_name = parent, serializer.__context__, name
    return fields


# The fields are shared by all instances of a class, unless its code asks for them and so may change them.
@call_model("rest_framework.Serializer.__fields__")
def serializer_fields(self):
    cls = class_of(self)
    own = get_raw_member(self, "fields")
    if own is None and memoize(
        cls,
        "own fields",
        lambda: [one for one in ["fields", "get_fields"] if is_function(class_attributes(cls).get(one))],
    ):
        own = self.fields
    return self.__usual_fields__() if own is None else named_entries(own, True)


@call_model("rest_framework.BaseSerializer.__init__")
def serializer_init(self, instance=None, data=None, context=None, **more):
    self.__set_up__(more)
    self.instance, self.__context__ = instance, context or {}
    if has_value(data):
        self.initial_data = without_null_or_err(data)


@call_model("rest_framework.BaseSerializer.many_init")
def serializer_many_init(self, *placed, **more):
    kind = get_member(get_member(self, "Meta"), "list_serializer_class")
    kind = kind if is_subclass(kind, rest_framework.ListSerializer) else rest_framework.ListSerializer
    passed = ["instance", "data", "context", "source", "read_only", "write_only", "partial", "required"]
    child = self(*placed, **more)
    result = kind(*placed, child=child, **{name: more[name] for name in passed if name in named_entries(more, True)})
    result.read_only = either(result.read_only, child.read_only) if child.read_only is True else result.read_only
    return result


@call_model("rest_framework._unknown_serializer")
def rest_framework_unknown_serializer(origin, placed, more):
    serializer = rest_framework._made(rest_framework.UnknownSerializer, placed, more)
    serializer.__origin__ = origin
    return serializer


# A primary key is sent from the column that holds it, without reading the row that it points at.
@call_model("rest_framework.PrimaryKeyRelatedField.get_attribute")
def primary_key_get_attribute(self, instance):
    source = self.source or self.field_name
    key = django._at(instance, text(source, "_id")) if "." in source else entry_or_member(instance, text(source, "_id"))
    return key or django._at(instance, source)


@call_model("rest_framework.BaseSerializer.__shown__")
def serializer_shown(self):
    if self.__data__ is None:
        shown = self.instance if has_value(self.instance) else get_raw_member(self, "_validated_data")
        self.__data__ = self.to_representation(without_null_or_err(shown))
    return shallow_copy(self.__data__)


@call_model("rest_framework._is_guess")
def rest_framework_is_guess(cls):
    def find():
        meta = get_member(cls, "Meta")
        names, left_out = get_member(meta, "fields"), get_member(meta, "exclude")
        return (
            not is_fully_known(cls)
            or may_be_unknown(names)
            and known(names) is None
            or may_be_unknown(either(left_out, element(left_out)))
        )

    return memoize(cls, "is a guess", find)


@call_model("rest_framework.Serializer.{to_representation,__represent__}")
def serializer_to_representation(self, instance):
    return replayable(lambda: rest_framework._represent(self, instance))


@call_model("rest_framework._represent")
def rest_framework_represent(serializer, instance):
    result, row = {}, rest_framework._row(serializer, instance)
    for name, field in serializer.__fields__().items():
        if field.write_only is True:
            continue
        set_location(field)
        if field.__plain__:
            result[name] = entry_or_member(row, name)
        elif is_instance(field, rest_framework.Field):
            field = rest_framework._bound(field, serializer, name)
            value = field.get_attribute(row)
            if has_value(value):
                result[name] = field.to_representation(without_null_or_err(value))
    return inferred(result) if rest_framework._is_guess(class_of(serializer)) else result


@call_model("rest_framework.GuessedField.to_representation")
def guessed_field_to_representation(self, value):
    rows = filter_instances(value, (_rows.Row, django.models.QuerySet))
    if rows is None:
        return inferred(value)
    gap(
        "this serializer field has no model, so what it sends of a related row is not seen",
        [endpoint(), call_if_defined(rows, "__source__")],
        cause="serializers come from a library that has no model",
    )
    return inferred(django._value(None, rows))


@call_model("rest_framework.Serializer.to_internal_value")
def serializer_to_internal_value(self, data):
    result, is_camel_case = {}, rest_framework._is_camel_case()
    if rest_framework._is_guess(class_of(self)):
        data = inferred(data)
    for name, field in self.__fields__().items():
        if field.read_only is True or not is_instance(field, rest_framework.Field):
            continue
        set_location(field)
        if field.__plain__ and not is_camel_case:
            value = entry_or_member(data, name)
        else:
            field = rest_framework._bound(field, self, name)
            value = field.get_value(data)
        check = text("validate_", name) if has_member(self, text("validate_", name)) else None
        if has_value(value):
            if field.__checks__ or check:
                record_validations(value, [*field.__checks__, check] if check else field.__checks__)
            value = value if field.__plain__ else field.run_validation(without_null_or_err(value))
        if "default" in (field.__keywords__ or {}):
            value = either(value, rest_framework._default(field))
        elif not has_value(value):
            continue
        if check:
            value = get_member(self, check)(value)
        if field.source is None:
            result[name] = value
        else:
            rest_framework._put(result, field.source.split("."), value)
    return result


@call_model("rest_framework._default")
def rest_framework_default(field):
    default = field.__keywords__["default"]
    if is_function(default):
        return default()
    return default(field) if has_member(default, "__call__") is True else unknown()


@call_model("rest_framework._put")
def rest_framework_put(data, path, value):
    for name in path[:-1]:
        if name not in data:
            data[name] = {}
        data = data[name]
    data.update(value if path[-1] == "*" else {path[-1]: value})


@call_model("rest_framework.BaseSerializer.is_valid")
def serializer_is_valid(self):
    if get_raw_member(self, "_validated_data") is None:
        self._validated_data = self.run_validation(get_raw_member(self, "initial_data") or unknown())
    return unknown()


@call_model("rest_framework.BaseSerializer.save")
def serializer_save(self, **more):
    given = self.validated_data
    data = many({**element(given), **more}) if is_instance(self, rest_framework.ListSerializer) else {**given, **more}
    if not has_value(self.instance):
        self.instance = self.create(data)
    else:
        self.instance = self.update(rest_framework._row(self, without_null_or_err(self.instance)), data)
    return self.instance
