"""The longer models of marshmallow.toml."""

from prelude import (
    _rows,
    add_base,
    ancestors,
    call_model,
    class_attributes,
    class_of,
    constant,
    copy_to_list,
    either,
    element,
    entry_or_member,
    filter_instances,
    gap,
    get_member,
    get_raw_member,
    has_value,
    inferred,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    joined,
    known,
    major_version,
    many,
    marshmallow,
    may_be_unknown,
    memoize,
    model_members,
    name_of,
    named_entries,
    new,
    possible_values,
    pydantic,
    recall,
    record,
    remember,
    set_member,
    shallow_copy,
    size,
    sqlalchemy,
    subclasses,
    text,
    traces,
    unknown,
    unknown_origin,
    without_null_or_err,
)


# A class that declares fields, or is made from a mapped class, is a schema whatever library its base comes from.
@call_model("marshmallow._adopt")
def adopt(cls):
    if is_subclass(cls, marshmallow.Schema):
        return
    found = class_attributes(cls)
    is_named_so = [one for one in ancestors(cls) if unknown_origin(one) and name_of(one).endswith("Schema")]
    if is_named_so and is_subclass(get_member(found.get("Meta"), "model"), sqlalchemy.Model):
        add_base(cls, marshmallow.SQLAlchemyAutoSchema)
    elif filter_instances(either(*found.values()), marshmallow.Field):
        add_base(cls, marshmallow.Schema)
    else:
        return
    remember(cls, "marshmallow.adopted", True)


# Version 2 gives the errors beside the data.
@call_model("marshmallow._result")
def marshmallow_result(data):
    if major_version("marshmallow") != 2:
        return data
    result = copy_to_list([data, unknown("builtins.dict")], marshmallow.Result)
    result.data, result.errors = data, result[1]
    return result


@call_model("marshmallow._from_model")
def from_model(cls, meta):
    model, is_old = meta.get("model"), is_subclass(cls, marshmallow.ModelSchema)
    if not is_old and not is_subclass(cls, marshmallow.SQLAlchemyAutoSchema):
        return {}
    found, plain = {}, marshmallow.Field()
    members = meta["table"].__columns__ if is_instance(meta.get("table"), sqlalchemy.Table) else model_members(model)
    for name, item in members.items():
        if is_instance(item, _rows.Column):
            if item.references is None or meta.get("include_fk") or item.key and is_old:
                found[name] = plain
        elif is_instance(item, sqlalchemy.Derived):
            found[name] = marshmallow.Field(dump_only=True)
        elif is_instance(item, sqlalchemy.Related) and meta.get("include_relationships", is_old):
            found[name] = marshmallow.Related()
    return found


# All that depends only on the class.
@call_model("marshmallow._describe")
def marshmallow_describe(cls):
    attributes = class_attributes(cls)
    meta = class_attributes(attributes.get("Meta"))
    found, hooks = marshmallow._from_model(cls, meta), []
    for name, item in {**attributes, **named_entries(meta.get("include"))}.items():
        if is_instance(item, marshmallow.Field):
            found[name] = item
        elif is_function(item) and recall(item, "marshmallow"):
            hooks.append((recall(item, "marshmallow"), item))
        elif unknown_origin(item) and not name.startswith("_") and name.lower() == name:
            found[name] = marshmallow.Field(is_guess=True)
    for name in [*meta.get("fields"), *meta.get("additional")]:
        if constant(name) and name not in found:
            found[name] = marshmallow.Field()
    for name in found.keys():
        if name in (meta.get("exclude") or []) or meta.get("fields") and name not in meta["fields"]:
            del found[name]
    # `on_bind_field` may rename each field.
    for name, field in found.items() if "on_bind_field" in attributes else []:
        probe = record(data_key=field.__said__.get("data_key"))
        new(cls).on_bind_field(name, probe)
        found[name] = shallow_copy(field)
        found[name].__said__ = {**field.__said__, "data_key": constant(probe.data_key)}
    return record(
        fields=found,
        meta=meta,
        options=record(**meta),
        hooks=hooks,
        is_guess=size([one for one in ancestors(cls) if recall(one, "marshmallow.adopted")]) != 0,
    )


# The fields in use, each with the `only` and `exclude` that reach into it.
@call_model("marshmallow._chosen")
def marshmallow_chosen(schema, only, exclude, skipped):
    said = schema.__said__ or {}
    own = [said.get(name) or get_raw_member(schema, name) for name in ["only", "exclude", skipped]]
    if only or exclude or schema.__declared__ or has_value(element(own)):
        return marshmallow._choose(schema, only, exclude, skipped)
    cls = class_of(schema)
    return memoize(cls, "marshmallow", skipped, lambda: marshmallow._choose(new(cls), None, None, skipped))


@call_model("marshmallow._choose")
def marshmallow_choose(schema, only, exclude, skipped):
    about, said = marshmallow._about(class_of(schema)), schema.__said__ or {}
    only = without_null_or_err(only or either(said.get("only"), get_raw_member(schema, "only")))
    exclude = [*exclude, *said.get("exclude"), *get_raw_member(schema, "exclude"), *about.meta.get("exclude")]
    exclude = [path for path in [*exclude, *said.get(skipped), *about.meta.get(skipped)] if constant(path)]
    is_guess, wanted = about.is_guess, None
    if only is not None and (may_be_unknown(element(only)) or traces(element(only))):
        is_guess = True
    elif only is not None:
        wanted = {}
        for path in only:
            for one in possible_values(path):
                parts = one.split(".")
                rest = [joined(".", parts[1:])] if parts[1:] else []
                wanted[parts[0]] = [*named_entries(wanted, True).get(parts[0]), *rest]
        wanted = named_entries(wanted, True)
    chosen = []
    for name, field in {**about.fields, **schema.__declared__}.items():
        if (wanted is None or name in wanted) and name not in exclude and field.__said__.get(skipped) is not True:
            start = text(name, ".")
            below = [path.removeprefix(start) for path in exclude if path.startswith(start)]
            chosen.append((name, field, wanted[name] if wanted else None, below))
    return chosen, is_guess


# Runs the hooks that take one record, or with `is_many` those that take a whole collection.
@call_model("marshmallow._run_hooks")
def run_hooks(schema, name, data, original, is_many=None):
    for hook, function in marshmallow._about(class_of(schema)).hooks:
        if hook.name == name and (hook.takes_many is True) == (is_many is not None):
            more = [original] if hook.takes_original else []
            data = {**data} if traces(data) and not is_many else data
            if major_version("marshmallow") != 2:
                result = function(schema, data, *more, many=is_many or False)
            else:
                result = function(schema, data, *([is_many] if hook.takes_many else []), *more)
            data = result if has_value(result) else data
    return data


@call_model("marshmallow._nested")
def marshmallow_nested(schema, field, only, exclude):
    target = field.__first__ or field.__said__.get("nested")
    target = target() if is_function(target) else target
    if constant(target):
        name = name_of(class_of(schema)) if target == "self" else target.split(".")[-1]
        classes = memoize(
            "marshmallow", name, lambda: [one for one in subclasses(marshmallow.Schema) if name_of(one) == name]
        )
        target = classes[0] if classes else None
    inner = filter_instances(marshmallow._schema(target), marshmallow.Schema)
    own = field.__second__ if is_instance(field, marshmallow.Pluck) else field.__said__.get("only")
    return inner, only or ([own] if constant(own) else own), [*exclude, *field.__said__.get("exclude")], constant(own)


@call_model("marshmallow._dump")
def marshmallow_dump(schema, given, only, exclude, outer, is_many=None):
    is_many = True in [is_many, (schema.__said__ or {}).get("many"), marshmallow._is_many(known(given))]
    original = marshmallow._each(marshmallow._run_hooks(schema, "pre_dump", given, given, is_many))
    obj, result = marshmallow._run_hooks(schema, "pre_dump", original, original), {}
    chosen, is_guess = marshmallow._chosen(schema, only, exclude, "load_only")
    for name, field, inner_only, inner_exclude in chosen:
        said = field.__said__
        if is_instance(field, (marshmallow.Method, marshmallow.Function)):
            function = field.__first__ or said.get("serialize") or said.get("method_name")
            if function is None:
                continue
            value = get_member(schema, function)(obj) if constant(function) else function(obj)
        elif is_instance(field, (marshmallow.Constant, marshmallow.URLFor)):
            continue
        else:
            value = pydantic._at(obj, (constant(said.get("attribute")) or name).split("."))
            value = value() if is_function(value) else value
            value = marshmallow._shown(schema, field, value, obj, name, inner_only, inner_exclude, outer)
        result[said.get("data_key") or said.get("dump_to") or name] = inferred(value) if said.get("is_guess") else value
    result = marshmallow._run_hooks(schema, "post_dump", inferred(result) if is_guess else result, original)
    return marshmallow._run_hooks(schema, "post_dump", many(result) if is_many else result, given, is_many)


@call_model("marshmallow._shown")
def marshmallow_shown(schema, field, value, obj, name, only, exclude, outer):
    field = field() if is_subclass(field, marshmallow.Field) else field
    if not is_instance(field, marshmallow.Field):
        return inferred(marshmallow._printed(value))
    if "_serialize" in class_attributes(class_of(field)) and not is_instance(field, marshmallow.Nested):
        return field._serialize(value if has_value(value) else unknown(), name, obj)
    if not has_value(value):
        return None
    if is_instance(field, marshmallow.List):
        return many(marshmallow._shown(schema, field.__first__, element(value), obj, name, only, exclude, outer))
    if is_instance(field, marshmallow.Related):
        return _rows.id(marshmallow._each(value))
    if not is_instance(field, marshmallow.Nested):
        return marshmallow._printed(value)
    inner, only, exclude, plucked = marshmallow._nested(schema, field, only, exclude)
    if inner is None:
        return gap("the schema of a nested field is not known", marshmallow._each(value))
    # A field that leads back to itself is followed once.
    if field in outer or size(outer) == 6:
        return None
    result = marshmallow._dump(inner, without_null_or_err(value), only, exclude, [*outer, field])
    return marshmallow._each(result)[plucked] if plucked else result


@call_model("marshmallow._load")
def marshmallow_load(schema, given, is_many, instance, only, exclude, outer):
    meta, options = marshmallow._about(class_of(schema)).meta, schema.__said__ or {}
    is_many = True in [is_many, options.get("many")]
    original = marshmallow._each(marshmallow._run_hooks(schema, "pre_load", given, given, is_many))
    data, result = marshmallow._run_hooks(schema, "pre_load", original, original), {}
    chosen, is_guess = marshmallow._chosen(schema, only, exclude, "dump_only")
    if (options.get("unknown") or meta.get("unknown")) == "INCLUDE":
        result = {**data}
    for name, field, inner_only, inner_exclude in chosen:
        said = field.__said__
        value = entry_or_member(data, said.get("data_key") or said.get("load_from") or name)
        if not has_value(value) or is_instance(field, (marshmallow.Constant, marshmallow.URLFor)):
            continue
        if is_instance(field, (marshmallow.Method, marshmallow.Function)):
            function = field.__second__ or said.get("deserialize")
            if function is None:
                continue
            value = get_member(schema, function)(value) if constant(function) else function(value)
        else:
            value = marshmallow._taken(schema, field, value, data, name, inner_only, inner_exclude, outer)
        result[constant(said.get("attribute")) or name] = inferred(value) if said.get("is_guess") else value
    result = inferred(result) if is_guess else result
    if options.get("load_instance", meta.get("load_instance", is_instance(schema, marshmallow.ModelSchema))) is True:
        result = marshmallow._instance(
            meta.get("model"), known(either(instance, get_raw_member(schema, "instance"))), result
        )
    result = marshmallow._run_hooks(schema, "post_load", result, original)
    return marshmallow._run_hooks(schema, "post_load", many(result) if is_many else result, given, is_many)


@call_model("marshmallow._instance")
def marshmallow_instance(model, instance, values):
    if instance is None:
        return model(**values) if is_repository_class(model) else values
    for name, value in named_entries(values, True).items():
        set_member(instance, name, value)
    return instance


@call_model("marshmallow._taken")
def marshmallow_taken(schema, field, value, data, name, only, exclude, outer):
    field = field() if is_subclass(field, marshmallow.Field) else field
    if not is_instance(field, marshmallow.Field):
        return inferred(value)
    if is_instance(field, marshmallow.List):
        return many(marshmallow._taken(schema, field.__first__, element(value), data, name, only, exclude, outer))
    if not is_instance(field, marshmallow.Nested):
        return field._deserialize(value, name, data)
    inner, only, exclude, plucked = marshmallow._nested(schema, field, only, exclude)
    if inner is None or field in outer or size(outer) == 6:
        return inferred(value)
    value = {plucked: value} if plucked else value
    return marshmallow._load(inner, value, field.__said__.get("many"), None, only, exclude, [*outer, field])
