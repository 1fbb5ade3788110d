"""The longer models of pydantic.toml."""

from prelude import (
    _rows,
    ancestors,
    call_model,
    class_attributes,
    class_of,
    class_options,
    constant,
    convert_case,
    dataclasses,
    either,
    fields,
    get_member,
    has_value,
    is_instance,
    is_subclass,
    keys,
    known,
    name_of,
    named_entries,
    new,
    pydantic,
    recall,
    record,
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
)


@call_model("pydantic.{model_validator,root_validator}")
def pydantic_model_validator(function=None, mode=None, pre=False):
    make = lambda function: new(
        pydantic.Validator,
        role="before" if pre or mode == "before" else "after" if mode else "values",
        names=[],
        function=function,
    )
    return make(function) if function else make


@call_model("pydantic._setting")
def pydantic_setting(cls, name):
    for item in ancestors(cls):
        declared = class_attributes(item, own=True)
        found = (
            declared.get("model_config", {}).get(name)
            or get_member(declared.get("Config"), name)
            or class_options(item).get(name)
        )
        if found is not None:
            return found


@call_model("pydantic._field")
def pydantic_field(cls, field, checks, on_wire):
    set_location(field)
    info = (
        [item for item in [field.default] + type_annotations(field.type) if is_instance(item, pydantic.FieldInfo)]
        + [record(default=field.default, options={})]
    )[0]
    options, generator = info.options, pydantic._setting(cls, "alias_generator")
    alias = (
        options.get("alias")
        or (constant(generator(field.name)) or convert_case(field.name, "camelCase") if generator else None)
        or field.name
    )
    taken = options.get("validation_alias") or alias
    own = [item for item in checks if field.name in item.names or "*" in item.names]
    limits = [
        text(name, "=", value) if name not in ["pattern", "regex"] else name
        for name, value in options.items()
        if name in ["min_length", "max_length", "gt", "ge", "lt", "le", "pattern", "regex"]
    ]
    kind = name_of(type_origin(field.type))
    shown = [item.function for item in own if item.role == "field_serializer"]
    return record(
        name=field.name,
        read=taken if on_wire else either(taken, field.name),
        write=None
        if options.get("exclude") is True
        else (options.get("serialization_alias") or alias)
        if on_wire
        else field.name,
        default=either(info.default, unknown()) if is_instance(info.default, (list, dict)) is False else unknown(),
        is_printed=options.get("repr") is not False and kind not in ["SecretStr", "SecretBytes"],
        is_left_unset=has_value(_rows.place(cls)),
        checks=limits
        + ([kind] if kind in ["EmailStr", "HttpUrl", "AnyUrl"] else [])
        + [name_of(item.function) for item in own if item.role != "field_serializer"],
        after=[pydantic._bind(item.function, cls) for item in own if item.role != "field_serializer"],
        shown=pydantic._shown(shown[0]) if shown else None,
    )


@call_model("pydantic._fields")
def pydantic_fields(cls, on_wire):
    if not is_subclass(cls, pydantic.BaseModel):
        return dataclasses._fields(cls) if recall(cls, "dataclass") or is_subclass(cls, dict) else None
    if is_subclass(cls, pydantic.RootModel):
        return [record(name="root", flat=True)]
    own = [
        item
        for item in fields(cls)
        if not item.name.startswith("_")
        and item.name != "model_config"
        and not is_instance(item.default, sqlalchemy.Relationship)
    ]
    computed = [
        record(name=name, write=name, is_left_unset=True)
        for name, item in class_attributes(cls).items()
        if recall(item, "computed")
    ]
    return [pydantic._field(cls, item, pydantic._checks(cls), on_wire) for item in own] + computed


@call_model("pydantic.BaseModel.__before__")
def base_model_before(self, data):
    for item in pydantic._checks(class_of(self)):
        if item.role == "before":
            data = either(item.function(class_of(self), data), traces(data))
    return data


@call_model("pydantic.BaseModel.__built__")
def base_model_built(self):
    for item in pydantic._checks(class_of(self)):
        if item.role == "after":
            item.function(self)


@call_model("pydantic.BaseModel.{model_validate,model_validate_json,parse_obj,parse_raw,from_orm,validate}")
def base_model_model_validate(self, obj, update=None):
    result = pydantic._parse(class_of(self), obj)
    for name, value in named_entries(update).items():
        set_raw_member(result, name, value)
    set_raw_member(result, "__fresh__", True)
    return result


@call_model("pydantic.BaseModel.{model_dump,model_dump_json,dict,json}")
def base_model_model_dump(self, include=None, exclude=None, by_alias=False):
    plain = serialize_value(self, pydantic._on_wire if by_alias is True else pydantic._by_name)
    return pydantic._narrowed(plain, include, exclude)


@call_model("pydantic._narrowed")
def pydantic_narrowed(plain, include, exclude):
    if include is not None and known(size(keys(include) if is_instance(include, dict) else include)):
        plain = {name: value for name, value in plain.items() if name in include}
    for name in keys(exclude) if is_instance(exclude, dict) else exclude or []:
        if not is_instance(exclude, dict) or exclude[name] is True or not known(exclude[name]):
            del plain[name]
        else:
            pydantic._narrowed(plain[name], None, exclude[name])
    return plain


@call_model("pydantic.BaseModel.{model_copy,copy}")
def base_model_model_copy(self, update=None):
    result = shallow_copy(self)
    for name, value in named_entries(update).items():
        set_raw_member(result, name, value)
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
