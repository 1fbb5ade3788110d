"""The longer models of rest_framework_models.toml."""

from prelude import (
    _rows,
    call_model,
    class_attributes,
    class_of,
    constant,
    django,
    either,
    element,
    entry_or_member,
    filter_instances,
    get_member,
    get_raw_member,
    has_member,
    has_value,
    inferred,
    is_instance,
    is_listed,
    is_subclass,
    known,
    many,
    may_be_unknown,
    memoize,
    model_members,
    named_entries,
    new,
    possible_values,
    record,
    rest_framework,
    set_location,
    set_member,
    set_raw_member,
    traces,
    unknown,
    unknown_origin,
    write,
)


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
    hooks = memoize(cls, "builders", lambda: [one for one in class_attributes(cls) if is_listed("field-builders", one)])

    def build(names, extra):
        depth = self.__depth__ if self.__nested_model__ else get_member(get_member(cls, "Meta"), "depth")
        declared, result = rest_framework._declared(cls), {}
        for name in names:
            for one in possible_values(constant(name)):
                if one is not None:
                    set_location(cls)
                    set_location(one if is_instance(get_member(get_member(cls, "Meta"), "fields"), list) else cls)
                    result[one] = declared.get(one) or make(one, {**extra.get(one)}, depth)
        return result

    def make(name, options, depth):
        usual = rest_framework._model_field(cls, model, name, options, depth)
        if not hooks:
            return usual
        kind, own = self.build_field(name, unknown(), model, depth)
        return either(
            *[usual if one is rest_framework.Usual else one(**{**own, **options}) for one in possible_values(kind)]
        )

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


# A serializer may override any of these to make a field of another class.
@call_model("rest_framework.ModelSerializer.build_field")
def model_serializer_build_field(self, field_name, info, model_class, nested_depth):
    member, field = model_members(model_class).get(field_name), django._all_fields(model_class).get(field_name)
    if is_instance(member, django.models.Relation):
        about = record(model_field=field, related_model=member.target(), to_many=member.many is True)
        if nested_depth:
            return self.build_nested_field(field_name, about, nested_depth)
        return self.build_relational_field(field_name, about)
    if field is not None:
        return self.build_standard_field(field_name, field)
    if has_member(model_class, field_name):
        return self.build_property_field(field_name, model_class)
    return self.build_unknown_field(field_name, model_class)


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
