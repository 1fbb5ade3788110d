"""The longer models of builtins.toml."""

from prelude import (
    bases,
    builtins,
    call_by_arity,
    call_if_defined,
    call_model,
    called,
    class_of,
    class_options,
    coerce,
    constant,
    convert_case,
    either,
    element,
    fields,
    gap,
    get_member,
    get_raw_member,
    has_member,
    is_instance,
    is_repository_class,
    is_subclass,
    items,
    many,
    new,
    possible_values,
    record,
    set_member,
    shallow_copy,
    text,
    type_origin,
    unknown,
    without_null_or_err,
)


@call_model("builtins.__anonymous__")
def builtins_anonymous(cls, given):
    result = cls()
    base = type_origin(bases(cls)[0])
    get_member(base, "__init__")(result, *given) if given and is_repository_class(base) else None
    return result


@call_model("builtins.__inherited__")
def builtins_inherited(holder, name, imported):
    is_field = [item for item in fields(class_of(holder)) if item.name == name]
    return get_member(holder, name) if is_field or has_member(holder, name) is True else imported


@call_model("builtins.__replaced__")
def builtins_replaced(original, name, value):
    result = shallow_copy(original)
    set_member(result, name, value)
    return result


# The fields of a class, under the names that Jackson and Gson give them.
@call_model("builtins._fields")
def builtins_fields(cls):
    if not fields(cls) or is_subclass(cls, builtins.Enum):
        return None
    naming = constant(class_options(cls).get("JsonNaming")) or ""
    style = (
        "snake_case"
        if "SnakeCase" in naming
        else "kebab-case"
        if "KebabCase" in naming
        else "PascalCase"
        if "UpperCamelCase" in naming
        else None
    )
    ignored = class_options(cls).get("JsonIgnoreProperties")
    ignored = ignored if is_instance(ignored, list) is True else [constant(ignored)]
    result = []
    for item in fields(cls):
        options = item.options
        name = (
            constant(options.get("JsonProperty"))
            or constant(options.get("SerializedName"))
            or (convert_case(item.name, style) if style else item.name)
        )
        name = (
            None
            if "JsonIgnore" in options or "transient" in options or name in ignored or item.name in ignored
            else name
        )
        result.append(
            record(
                name=item.name,
                read=None if "READ_ONLY" in options else name,
                write=None if "WRITE_ONLY" in options else name,
                after=[builtins._nullable] if is_repository_class(item.type) else None,
            )
        )
    return result


@call_model("builtins.__builder__")
def builtins_builder(cls, original):
    source = (
        either(
            *[
                item.__made__ if is_instance(item, builtins.Builder) else item
                for item in possible_values(without_null_or_err(original))
            ]
        )
        if original is not None
        else None
    )
    result = shallow_copy(without_null_or_err(coerce(source, cls))) if source is not None else new(cls)
    if source is None:
        cls.__empty__(result)
        cls.__initialise__(result)
    return new(builtins.Builder, __made__=result, __names__=class_options(cls)["built"])


@call_model("builtins.Builder.*")
def builder_any(self, *given):
    verb = (
        [
            item
            for item in ["addAll", "add", "set", "clear", "get", "has"]
            if called.startswith(item) and called.removeprefix(item) in self.__names__
        ]
        + [""]
    )[0]
    name = self.__names__.get(called.removeprefix(verb))
    value = call_if_defined(given[-1], "build") if given else None
    if name is None:
        gap("a traced value is given to a method of a builder that cannot be followed", given)
    elif verb in ["get", "has"]:
        return get_member(self.__made__, name) if verb == "get" else unknown()
    elif verb in ["add", "addAll"]:
        set_member(
            self.__made__,
            name,
            many(element(get_raw_member(self.__made__, name)), value if verb == "add" else element(value)),
        )
    else:
        set_member(self.__made__, name, value)
    return self


@call_model("builtins.StringBuilder.append")
def string_builder_append(self, more):
    self._text = text(self._text, more)
    return self


@call_model("builtins.list.forEach")
def list_for_each(self, function):
    for item in self:
        call_by_arity(function, (item,))


@call_model("builtins.dict.{put,putIfAbsent,set,setProperty,putPOJO,addProperty,add}")
def dict_put(self, key, value):
    self[key] = value
    return self


@call_model("builtins.dict.computeIfAbsent")
def dict_compute_if_absent(self, key, function):
    self[key] = either(self.get(key), call_by_arity(function, (key,)))
    return self[key]


@call_model("builtins.dict.forEach")
def dict_for_each(self, function):
    for key, value in items(self):
        call_by_arity(function, (key, value))
