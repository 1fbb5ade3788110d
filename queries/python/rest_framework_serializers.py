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
    model_members,
    named_entries,
    new,
    possible_values,
    record_validations,
    rest_framework,
    set_location,
    set_member,
    set_raw_member,
    shallow_copy,
    text,
    traces,
    unknown,
    unknown_origin,
    without_null_or_err,
    write,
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
    # Their parent is a copy, since objects that point at each other are never freed.
    fields, parent = serializer.get_fields(), shallow_copy(serializer)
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


@call_model("rest_framework._field_names")
def rest_framework_field_names(cls):
    meta = get_member(cls, "Meta")
    model, names = get_member(meta, "model"), filter_instances(get_member(meta, "fields"), list)
    if names is not None:
        return list(names)
    own = django._all_fields(model).keys() if is_subclass(model, django.models.Model) else []
    if is_subclass(cls, rest_framework.HyperlinkedModelSerializer):
        own = ["url", *[name for name in own if name != "id"]]
    left_out = get_member(meta, "exclude") or []
    return [name for name in [*own, *rest_framework._declared(cls).keys()] if (name in left_out) is not True]


@call_model("rest_framework._extra_options")
def rest_framework_extra_options(cls):
    meta = get_member(cls, "Meta")
    result = {name: {**options} for name, options in named_entries(get_member(meta, "extra_kwargs")).items()}
    for name in filter_instances(get_member(meta, "read_only_fields"), list) or []:
        if constant(name):
            result[name] = {**result.get(name), "read_only": True}
    return result


@call_model("rest_framework.ModelSerializer.__usual_fields__")
def model_serializer_usual_fields(self):
    cls, model = class_of(self), self.__model__()

    def build(names, extra):
        depth = self.__depth__ if self.__nested_model__ else get_member(get_member(cls, "Meta"), "depth")
        declared, result = rest_framework._declared(cls), {}
        for name in names:
            for one in possible_values(constant(name)):
                if one is not None:
                    set_location(cls)
                    set_location(one if is_instance(get_member(get_member(cls, "Meta"), "fields"), list) else cls)
                    result[one] = declared.get(one) or rest_framework._model_field(
                        cls, model, one, {**extra.get(one)}, depth
                    )
        return result

    if self.__nested_model__:
        return build(django._all_fields(model).keys(), {})
    if memoize(
        cls,
        "own names",
        lambda: [one for one in ["get_field_names", "get_extra_kwargs"] if one in class_attributes(cls)],
    ):
        return build(self.get_field_names(rest_framework._declared(cls), unknown()), self.get_extra_kwargs())
    return memoize(
        cls, "serializer", lambda: build(rest_framework._field_names(cls), rest_framework._extra_options(cls))
    )


# The field that a model serializer makes for a name that it does not declare.
@call_model("rest_framework._model_field")
def rest_framework_model_field(cls, model, name, options, depth):
    source = constant(options.get("source")) or name
    if not is_subclass(model, django.models.Model):
        return rest_framework.GuessedField(**options)
    member, field = model_members(model).get(source), django._all_fields(model).get(source)
    is_linked = is_subclass(cls, rest_framework.HyperlinkedModelSerializer)
    if member is None and name == "url" and is_linked and not has_member(model, name):
        return rest_framework.HyperlinkedIdentityField(**options)
    if field is not None and (is_instance(field, django.models.AutoField) or not django._is_editable(field)):
        options["read_only"] = True
    if is_instance(member, django.models.Relation):
        is_many = member.many is True
        if depth and member.target():
            child = rest_framework.ModelSerializer(read_only=True)
            child.__nested_model__, child.__depth__ = member.target(), depth - 1
            return rest_framework.ListSerializer(child=child, read_only=True) if is_many else child
        if is_instance(member.field, django.models.ManyToManyField) and member.field.__keywords__.get("through"):
            options["read_only"] = True
        to_field = constant(field.__keywords__.get("to_field")) if field else None
        kind = (
            rest_framework.SlugRelatedField
            if to_field
            else rest_framework.HyperlinkedRelatedField
            if is_linked
            else rest_framework.PrimaryKeyRelatedField
        )
        rows = new(django.models.QuerySet, model=member.target())
        return kind(**{"many": is_many, "queryset": rows, "slug_field": to_field, **options})
    # What is no field of the model is only read, unless it may be a field of a base that is not known.
    if field is None and (has_member(model, source) or not is_subclass(model, django.models.Open)):
        options["read_only"] = True
    result = rest_framework.Field(**options)
    result.__plain__ = field is not None and source == name
    return result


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


# What a model serializer is given is a row of its model, even if where it came from is not known.
@call_model("rest_framework._row")
def rest_framework_row(serializer, instance):
    if known(instance) is None and may_be_unknown(instance) and is_instance(serializer, rest_framework.ModelSerializer):
        model = serializer.__model__()
        if is_subclass(model, django.models.Model):
            return new(model, __doubted__=True)
        if ".models." in (unknown_origin(model) or ""):
            return django._foreign_table(unknown_origin(model))
    return known(instance) if filter_instances(instance, django.models.Model) else instance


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
    result, row = {}, rest_framework._row(self, instance)
    for name, field in self.__fields__().items():
        if field.write_only is True:
            continue
        set_location(field)
        if field.__plain__:
            result[name] = entry_or_member(row, name)
        elif is_instance(field, rest_framework.Field):
            field = rest_framework._bound(field, self, name)
            value = field.get_attribute(row)
            if has_value(value):
                result[name] = field.to_representation(without_null_or_err(value))
    return inferred(result) if rest_framework._is_guess(class_of(self)) else result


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


@call_model("rest_framework.ModelSerializer.create")
def model_serializer_create(self, validated_data):
    model = self.__model__()
    if not is_subclass(model, django.models.Model):
        return self.update(rest_framework._row(self, unknown()), validated_data)
    data, later = rest_framework._split(self, validated_data)
    row = model._default_manager.create(**data)
    rest_framework._link(self, row, later)
    return row


@call_model("rest_framework.ModelSerializer.update")
def model_serializer_update(self, instance, validated_data):
    if known(instance) is None:
        write(traces(instance), validated_data)
        return instance
    data, later = rest_framework._split(self, validated_data)
    if instance.__doubted__:
        data = inferred(data)
    for name, value in data.items():
        set_member(instance, name, value)
    instance.save()
    rest_framework._link(self, instance, later)
    return instance


# What is stored in the row itself, and what can only be stored once the row exists.
@call_model("rest_framework._split")
def rest_framework_split(serializer, validated_data):
    data, later, members = {**validated_data}, {}, model_members(serializer.__model__())
    for name, value in named_entries(validated_data, True).items():
        relation = members.get(name)
        if is_instance(relation, django.models.Relation):
            if relation.many or relation.back:
                later[name] = value
                del data[name]
            elif filter_instances(value, dict):
                data[name] = rest_framework._save_nested(serializer, name, value, {})
    return (data, later)


@call_model("rest_framework._link")
def rest_framework_link(serializer, row, later):
    for name, value in later.items():
        relation = model_members(serializer.__model__())[name]
        owner = {relation.name: row} if is_instance(relation.field, django.models.ForeignKey) else {}
        rows = rest_framework._save_nested(serializer, name, element(value) if relation.many else value, owner)
        if relation.many and has_value(rows):
            set_member(row, name, many(rows))


# Nested data either makes a row or changes one. It is marked, so that the levels below it are saved only once.
@call_model("rest_framework._save_nested")
def rest_framework_save_nested(serializer, source, value, more):
    rows = either(filter_instances(value, _rows.Row), traces(value))
    data = filter_instances(value, dict)
    if data is None or not serializer.__writes_nested__():
        return rows
    for name, field in serializer.__fields__().items():
        if (field.source or name) == source and field.read_only is not True:
            child = field.child if is_instance(field, rest_framework.ListSerializer) else field
            if is_instance(child, rest_framework.ModelSerializer) and is_subclass(
                child.__model__(), django.models.Model
            ):
                child, row = rest_framework._bound(child, serializer, name), new(child.__model__())
                if not has_value(get_raw_member(data, "__is_saved__")):
                    set_raw_member(data, "__is_saved__", True)
                    child.initial_data = entry_or_member(get_raw_member(serializer, "initial_data"), name) or unknown()
                    child.create({**data, **more})
                    child.instance = row
                    child.update(row, {**data, **more})
                rows = either(rows, row)
    return rows
