"""The longer models of pydantic.toml."""

from prelude import (
    _rows,
    add_base,
    ancestors,
    call_model,
    called,
    class_attributes,
    class_of,
    class_options,
    constant,
    convert_case,
    dataclasses,
    deep_copy,
    either,
    element,
    entry_or_member,
    fields,
    filter_instances,
    get_member,
    has_value,
    inferred,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    keys,
    known,
    many,
    may_be_unknown,
    name_of,
    named_entries,
    new,
    parameters,
    pydantic,
    recall,
    record,
    remember,
    reverse,
    serialize_value,
    set_location,
    set_raw_member,
    shallow_copy,
    size,
    sqlalchemy,
    text,
    traces,
    type_annotations,
    type_origin,
    unknown,
    unknown_instance,
    unknown_origin,
    unlisted_entries,
    without_null_or_err,
)


@call_model("pydantic.{model_validator,root_validator}")
def pydantic_model_validator(function=None, mode=None, pre=False):
    role = "before" if pre or mode in ["before", "wrap"] else "after" if mode else "values"
    make = lambda function: new(pydantic.Validator, role=role, names=[], function=function)
    return make(function) if function else make


# A class that is configured or validated as a model is one, whatever library its base comes from.
@call_model("pydantic._adopt")
def adopt(cls):
    if is_subclass(cls, pydantic.BaseModel) or not fields(cls):
        return
    found = class_attributes(cls)
    parts = filter_instances(either(*found.values()), (pydantic.FieldInfo, pydantic.Validator))
    is_named_so = [one for one in ancestors(cls) if unknown_origin(one) and name_of(one).endswith("Model")]
    is_plain = not [one for one in found.values() if unknown_origin(one)]
    if parts or "model_config" in found or "Config" in found or is_named_so and is_plain:
        remember(cls, "pydantic.adopted", True)
        add_base(cls, pydantic.BaseModel)


@call_model("pydantic._config")
def pydantic_config(cls):
    config = {}
    for item in reverse(ancestors(cls)):
        if is_repository_class(item):
            declared = class_attributes(item, own=True)
            config.update(class_attributes(declared.get("Config")))
            config.update(named_entries(declared.get("model_config")))
            config.update(class_options(item))
        elif unknown_origin(item) and "Camel" in name_of(item):
            config["alias_generator"] = pydantic.to_camel
    return config


# All that depends only on the class.
@call_model("pydantic._describe")
def pydantic_describe(cls):
    config, found = pydantic._config(cls), class_attributes(cls)
    checks = [one for one in found.values() if is_instance(one, pydantic.Validator)]
    is_guess = [one for one in ancestors(cls) if recall(one, "pydantic.adopted")]
    own = []
    for field in fields(cls):
        is_private = field.name.startswith("_") and field.name != "__root__" or field.name == "model_config"
        if not is_private and not is_instance(field.default, sqlalchemy.Relationship):
            own.append(pydantic._field(cls, field, config, checks, is_guess))
    computed = []
    for name, item in found.items():
        if is_function(item) and recall(item, "computed"):
            alias = recall(item, "computed").alias or pydantic._generated(config, name, "write")
            computed.append(record(name=name, alias=alias))
    return record(
        fields=own,
        infos={one.name: one.info for one in own},
        computed=computed,
        before=[one.function for one in checks if one.role == "before"],
        after=[one for one in checks if one.role in ["after", "values"]],
        whole=([one for one in checks if one.role == "whole"] + [None])[0],
        has_extras=config.get("extra") == "allow",
        has_post_init="model_post_init" in found,
        uses_alias=config.get("serialize_by_alias") is True,
    )


@call_model("pydantic._generated")
def pydantic_generated(config, name, direction):
    generator = config.get("alias_generator")
    if is_instance(generator, pydantic.AliasGenerator):
        generator = get_member(generator, direction)
    if generator is None:
        return name
    return constant(generator(name)) or convert_case(name, "camelCase")


@call_model("pydantic._field")
def pydantic_field(cls, field, config, checks, is_guess):
    set_location(field)
    notes, options, default = type_annotations(field.type), {}, field.default
    for info in [one for one in notes + [field.default] if is_instance(one, pydantic.FieldInfo)]:
        options.update(info.options)
        default = info.default
    extra = config.get("fields", {}).get(field.name)
    options.update({"alias": extra} if constant(extra) else named_entries(extra))
    own = [one for one in notes if is_instance(one, pydantic.Validator)]
    own += [one for one in checks if field.name in one.names or "*" in one.names]
    tests = [one for one in own if one.role == "check"]
    shown = [one for one in own if one.role == "show"]
    kind = name_of(type_origin(field.type))
    limits = [
        text(name, "=", value) if name not in ["pattern", "regex"] else name
        for name, value in options.items()
        if name in ["min_length", "max_length", "gt", "ge", "lt", "le", "pattern", "regex"]
    ]
    is_secret = kind in ["SecretStr", "SecretBytes"]
    is_revealed = [one for one in keys(config.get("json_encoders", {})) if is_subclass(one, pydantic.SecretStr)]
    alias = options.get("alias")
    return record(
        name=field.name,
        read=options.get("validation_alias") or alias or pydantic._generated(config, field.name, "read"),
        write=options.get("serialization_alias") or alias or pydantic._generated(config, field.name, "write"),
        info=new(pydantic.FieldInfo, name=field.name, annotation=field.type, type_=field.type, options=options),
        default=either(default, unknown()) if is_instance(default, (list, dict)) is False else unknown(),
        is_excluded=options.get("exclude") is True,
        is_printed=options.get("repr") is not False and not is_secret,
        is_starred=is_secret and not shown and not is_revealed,
        checks=limits
        + ([kind] if kind in ["EmailStr", "HttpUrl", "AnyUrl"] else [])
        + [name_of(one.function) for one in tests],
        before=[pydantic._check(one, cls, field.name) for one in tests if one.mode == "before"],
        after=[pydantic._check(one, cls, field.name) for one in tests if one.mode != "before"]
        + ([lambda value: inferred(value)] if is_guess else []),
        shown=pydantic._shown(shown[-1]) if shown else None,
    )


# A validator takes its class only if it is written as a method, and the earlier fields only if it asks for them.
@call_model("pydantic._check")
def pydantic_check(validator, cls, name):
    function = validator.function
    names = [one.name for one in parameters(function)]
    first = [cls] if names and names[0] in ["cls", "self", "_cls", "_"] else []
    if validator.mode == "wrap":
        return lambda value: function(*first, value, lambda inner: inner)
    if "values" in names[size(first) + 1 :]:
        return lambda value, model: function(*first, value, values=named_entries(model))
    if names[size(first) + 1 :]:
        return lambda value, model: function(*first, value, record(data=named_entries(model), field_name=name))
    return lambda value: function(*first, value)


@call_model("pydantic._shown")
def pydantic_shown(serializer):
    function, more = serializer.function, [lambda inner: inner] if serializer.mode == "wrap" else []
    names = [one.name for one in parameters(function)]
    if names and names[0] in ["self", "cls"]:
        return lambda value, model: function(model, value, *more)
    return lambda value, model: function(value, *more)


@call_model("pydantic._at")
def pydantic_at(data, path):
    for step in path:
        data = entry_or_member(data, step)
    return data


@call_model("pydantic._fields")
def pydantic_fields(cls, way):
    if not is_subclass(cls, pydantic.BaseModel):
        return dataclasses._fields(cls) if recall(cls, "dataclass") or is_subclass(cls, dict) else None
    about = pydantic._about(cls)
    if is_subclass(cls, pydantic.RootModel) or "__root__" in about.infos:
        return [record(name="__root__" if "__root__" in about.infos else "root", flat=True)]
    has_alias = way in ["wire", "alias"] or about.uses_alias and way != "printed"
    is_whole = about.whole is not None and way != "printed"
    plan, written = [], []
    for one in about.fields:
        is_hidden = one.is_excluded or one.is_starred and way in ["wire", "json"]
        if way == "printed":
            is_hidden = not one.is_printed
        entry = shallow_copy(one)
        entry.read = one.read if way == "wire" else either(one.read, one.name)
        entry.write = None if is_hidden else one.write if has_alias else one.name
        entry.is_left_unset = has_value(_rows.place(cls))
        plan.append(entry)
    for one in about.computed:
        plan.append(record(name=one.name, write=one.alias if has_alias else one.name, is_output=True))
    if about.has_extras:
        plan.append(record(name="__extra__", flat=True, is_output=True))
    if not is_whole:
        return plan
    for entry in plan:
        if entry.write:
            written.append((entry.write, entry.name))
        entry.write, entry.flat = None, None
    usual = lambda model: {key: get_member(model, name) for key, name in written}
    whole = lambda value, model: about.whole.function(model, *([usual] if about.whole.mode == "wrap" else []))
    return [*plan, record(name="__class__", flat=True, is_output=True, shown=whole)]


@call_model("pydantic.BaseModel.__before__")
def base_model_before(self, data):
    for function in pydantic._about(class_of(self)).before:
        data = function(class_of(self), data, lambda inner: inner) or data
    return data


@call_model("pydantic.BaseModel.__built__")
def base_model_built(self, data):
    about = pydantic._about(class_of(self))
    if about.has_extras and not is_instance(data, _rows.Row):
        extras = {**data}
        for one in about.fields:
            del extras[constant(one.read) or one.name]
            del extras[one.name]
        self.__extra__ = extras
        for name, value in named_entries(extras).items():
            set_raw_member(self, name, value)
    if about.has_post_init:
        self.model_post_init(None)
    for check in about.after:
        if check.role == "after":
            check.function(self)
        else:
            for name, value in named_entries(check.function(class_of(self), named_entries(self)), True).items():
                set_raw_member(self, name, value)


@call_model(
    "pydantic.BaseModel.{model_validate,model_validate_json,model_validate_strings,parse_obj,parse_raw,from_orm,validate}"
)
def base_model_model_validate(self, obj=None, update=None, json_data=None):
    result = pydantic._parse(class_of(self), obj if json_data is None else json_data)
    for name, value in named_entries(update).items():
        set_raw_member(result, name, value)
    if is_subclass(class_of(self), _rows.Row):
        set_raw_member(result, "__fresh__", True)
    return result


@call_model("pydantic.BaseModel.{model_dump,model_dump_json,dict,json}")
def base_model_model_dump(self, include=None, exclude=None, by_alias=False, mode=None):
    if called.endswith("json") or mode == "json":
        naming = pydantic._on_wire if by_alias is True else pydantic._as_json
    else:
        naming = pydantic._by_alias if by_alias is True else pydantic._by_name
    return pydantic._narrowed(serialize_value(self, naming), include, exclude, self if by_alias is True else None)


# `include` and `exclude` go by the names of fields, also where `model` was written under their aliases.
@call_model("pydantic._narrowed")
def pydantic_narrowed(plain, include, exclude, model=None):
    if not has_value(include) and not has_value(exclude):
        return plain
    if is_instance(plain, list) is True:
        specs = [one.get("__all__", one) if is_instance(one, dict) else one for one in [include, exclude]]
        return many(pydantic._narrowed(element(plain), *specs, element(model)))
    aliases = {}
    if filter_instances(model, pydantic.BaseModel):
        aliases = {one.name: one.write for one in pydantic._about(class_of(known(model))).fields}
    if has_value(include):
        names = keys(include) if is_instance(include, dict) else without_null_or_err(include)
        if may_be_unknown(element(names)) or traces(element(names)):
            plain = inferred(plain)
        else:
            kept = {}
            for name in names:
                inner = include[name] if is_instance(include, dict) else None
                key = aliases.get(name, name)
                kept[key] = pydantic._narrowed(plain[key], filter_instances(inner, (list, dict)), None)
            plain = either(kept, plain) if include is None else kept
    for name in keys(exclude) if is_instance(exclude, dict) else without_null_or_err(exclude) or []:
        inner = filter_instances(exclude[name], (list, dict)) if is_instance(exclude, dict) else None
        key = aliases.get(name, name) if constant(name) else None
        if key is None:
            plain = inferred(plain)
        elif inner is None:
            del plain[key]
        else:
            plain[key] = pydantic._narrowed(plain[key], None, inner)
    return plain


@call_model("pydantic.BaseModel.{model_copy,copy}")
def base_model_model_copy(self, update=None, deep=False):
    result = deep_copy(self) if deep is True else shallow_copy(self)
    for name, value in named_entries(update).items():
        set_raw_member(result, name, value)
    if traces(unlisted_entries(update)):
        for name in self.model_fields.keys():
            set_raw_member(result, name, either(get_member(result, name), inferred(update[name])))
    return result


@call_model("pydantic.BaseSettings.__init__")
def base_settings_init(self):
    for field in fields(class_of(self)):
        default = field.default.default if is_instance(field.default, pydantic.FieldInfo) else field.default
        if is_instance(default, pydantic.BaseModel):
            set_raw_member(self, field.name, default)
        elif is_subclass(field.type, pydantic.BaseModel):
            set_raw_member(self, field.name, unknown_instance(field.type))
        else:
            set_raw_member(
                self, field.name, either(text("${", field.name, "}") if default is None else default, unknown())
            )
