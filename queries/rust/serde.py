"""The longer models of serde.toml."""

# `way` is `serialize` or `deserialize`, for which an option may have a value each.

from prelude import (
    append,
    call_model,
    class_attributes,
    class_of,
    coerce,
    constant,
    contains_tracked,
    convert_case,
    either,
    fields,
    get_member,
    get_raw_member,
    has_member,
    inferred,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    is_variant,
    keys,
    name_of,
    new,
    opaque,
    record,
    serde,
    set_raw_member,
    size,
    text,
    type_origin,
    unlisted_entries,
    update,
    without_null_or_err,
)


@call_model("serde._name")
def serde_name(name, said, style, way):
    pick_way = lambda value: constant(value.get(way) if is_instance(value, dict) else value)
    style = pick_way(style)
    first = pick_way(said.get("rename")) or (convert_case(name, style) if style else name)
    return without_null_or_err(either(first, constant(said.get("alias")))) if way == "deserialize" else first


@call_model("serde._fields")
def serde_fields(cls, way):
    own_fields, outer = fields(cls), serde._options(cls)
    style = outer.get("rename_all") or serde._options(serde._owner(cls)).get("rename_all_fields")
    result = []
    for item in own_fields:
        if not item.options and not outer and not style and item.name != "0":
            append(result, record(name=item.name, read=item.name, write=item.name))
            continue
        options = item.options.get("serde") or {"rename": serde._form_name(item.options.get("field", {}).get("name"))}
        is_skipped = (
            options.get("skip") is True
            or options.get("skip_serializing" if way == "serialize" else "skip_deserializing") is True
        )
        is_flat = (
            options.get("flatten") is True
            or item.name == "0"
            and size(own_fields) == 1
            or outer.get("transparent") is True
        )
        name = None if is_skipped else serde._name(item.name, options, style, way)
        checks = item.options.get("validate")
        adapt = serde._adapter(options, way)
        append(
            result,
            record(
                name=item.name,
                flat=is_flat and not is_skipped,
                checks=keys(checks) if is_instance(checks, dict) else [],
                read=name,
                write=name,
                shown=adapt,
                after=[adapt] if adapt else None,
            ),
        )
    return result or None


# A function that does what a field's `with`, `serialize_with` or `deserialize_with` does, or None.
@call_model("serde._adapter")
def serde_adapter(options, way):
    named = options.get(text(way, "_with")) or options.get("with")
    if named is None:
        return None
    target = named()
    if is_repository_class(target) and "remote" in serde._options(target) and way == "serialize":
        return lambda value: new(target, **{item.name: get_member(value, item.name) for item in fields(target)})
    function = target if is_function(target) else get_member(target, way)
    if is_function(function) and way == "serialize":
        return lambda value, _: function(value, new(serde.Serializer))
    if is_function(function):
        return lambda value: function(new(serde.Deserializer, _data=serde._dump(value)))
    # These only choose how a time or an absent value is written.
    formats = ["rfc3339", "iso8601", "timestamp", "ts_seconds", "ts_milliseconds", "option", "double_option"]
    return None if name_of(target) in formats else lambda value: inferred(value)


# The key under which a variant's contents stand, or None if they stand in its place.
@call_model("serde._variant_key")
def serde_variant_key(variant, way):
    own, outer = serde._options(variant), serde._options(serde._owner(variant))
    if outer.get("untagged") is True or own.get("untagged") is True:
        return None
    if "tag" in outer:
        return constant(outer.get("content"))
    return serde._name(name_of(variant), own, outer.get("rename_all"), way)


@call_model("serde._written")
def serde_written(cls):
    if serde._is_by_hand(cls, serde.Serialize, "serialize"):
        return serde._whole(lambda value: value.serialize(new(serde.Serializer)))
    return serde._derived(cls)


@call_model("serde._derived")
def serde_derived(cls):
    other = serde._options(serde._owner(cls)).get("into")
    if other is not None:
        return serde._whole(lambda value: serde._converted(value, other()))
    plan = serde._fields(cls, "serialize")
    is_tagged = plan and is_variant(cls) and is_subclass(cls, serde.Serialize)
    key = serde._variant_key(cls, "serialize") if is_tagged else None
    return plan if key is None else serde._whole(lambda value: {key: serde._members(value, plan)})


@call_model("serde._converted")
def serde_converted(value, kind):
    if "into" in class_attributes(class_of(value)):
        return value.into()
    result = coerce(value, kind)
    # With no conversion in sight, any member may be anywhere.
    return opaque(value) if class_of(result) is class_of(value) else result


@call_model("serde._members")
def serde_members(value, plan):
    result = {}
    for item in plan:
        member = get_member(value, item.name)
        member = item.shown(member, value) if item.shown else member
        if item.flat and size(plan) == 1:
            return member
        if item.flat:
            update(result, serde._dump(member))
        elif item.write:
            result[item.write] = member
    return result


@call_model("serde._read")
def serde_read(cls):
    options = serde._options(cls)
    if serde._is_by_hand(cls, serde.Deserialize, "deserialize") or "from" in options or "try_from" in options:
        return None
    return serde._fields(cls, "deserialize")


# For the types that are not read field by field.
@call_model("serde.Deserialize.__deserialize__")
def deserialize_deserialize(self, data):
    cls = type_origin(self)
    options = serde._options(cls)
    method = "from" if "from" in options else "try_from"
    if serde._is_by_hand(cls, serde.Deserialize, "deserialize"):
        result = get_member(self, "deserialize")(new(serde.Deserializer, _data=data))
    elif method in options and has_member(cls, method):
        result = get_member(cls, method)(serde._build(options[method](), data))
    elif method in options:
        result = None
    else:
        result = coerce(data, self)
        set_raw_member(result, "__is_tagged__", True)
        return result
    result = without_null_or_err(result)
    return result if contains_tracked(result) else inferred(coerce(data, self))


# An enum is read as one of its variants only when a pattern asks for that one.
@call_model("serde.Deserialize.__variant__")
def deserialize_variant(self, variant):
    data = unlisted_entries(self)
    if get_raw_member(self, "__is_tagged__") is None:
        return data
    key = serde._variant_key(variant, "deserialize")
    return serde._build(variant, data if key is None else data[key])


@call_model("serde.Deserializer.*")
def deserializer_any(self, *given):
    visitor = given[-1] if given else None
    for method in ["visit_str", "visit_string", "visit_i64", "visit_u64", "visit_bytes"]:
        if has_member(visitor, method):
            return get_member(visitor, method)(self._data)
    return opaque(self._data)
