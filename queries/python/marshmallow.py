"""The longer models of marshmallow.toml."""

from prelude import (
    _rows,
    call_model,
    class_attributes,
    class_of,
    constant,
    either,
    element,
    entry_or_member,
    get_member,
    has_member,
    is_function,
    is_instance,
    is_repository_class,
    marshmallow,
    name_of,
    possible_values,
    recall,
    set_member,
    subclasses,
)


@call_model("marshmallow.Schema.__fields__")
def schema_fields(self):
    meta, plain = get_member(class_of(self), "Meta"), marshmallow.Field()
    found = {
        name: plain
        for name in get_member(meta, "fields")
        or (_rows.columns(get_member(meta, "model")).keys() if is_instance(self, marshmallow.ModelSchema) else [])
    }
    found.update(
        {name: item for name, item in class_attributes(class_of(self)).items() if is_instance(item, marshmallow.Field)}
    )
    found.update(self.__declared__ or {})
    left_out = [*(get_member(meta, "exclude") or []), *(self.__exclude__ or [])]
    only = self.__only__ or get_member(meta, "fields")
    return {name: item for name, item in found.items() if name not in left_out and (only is None or name in only)}


@call_model("marshmallow._nested")
def marshmallow_nested(field):
    target = field.target() if is_function(field.target) else field.target
    target = (
        either(*[item for item in subclasses(marshmallow.Schema) if name_of(item) == target])
        if constant(target)
        else target
    )
    return (
        target(only=field.said.get("only"), exclude=field.said.get("exclude", []))
        if is_repository_class(target)
        else target
    )


@call_model("marshmallow.Schema.{dump,dumps,jsonify}")
def schema_dump(self, obj):
    result, meta = {}, get_member(class_of(self), "Meta")
    obj = either(
        *[
            element(item) if is_instance(item, list) or has_member(item, "__iter__") else item
            for item in possible_values(obj)
        ]
    )
    for name, field in self.__fields__().items():
        if field.said.get("load_only") is not True and name not in (get_member(meta, "load_only") or []):
            value = (
                get_member(self, field.target)(obj)
                if is_instance(field, marshmallow.Method)
                else field.target(obj)
                if is_instance(field, marshmallow.Function)
                else entry_or_member(obj, field.said.get("attribute", name))
            )
            result[field.said.get("data_key", name)] = (
                marshmallow._nested(field).dump(value) if is_instance(field, marshmallow.Nested) else _rows.id(value)
            )
    return result


@call_model("marshmallow.Schema.{load,loads}")
def schema_load(self, data, instance=None):
    result, meta = {}, get_member(class_of(self), "Meta")
    for name, field in self.__fields__().items():
        if (
            field.said.get("dump_only") is not True
            and name not in (get_member(meta, "dump_only") or [])
            and not is_instance(field, (marshmallow.Method, marshmallow.Function))
        ):
            value = data[field.said.get("data_key", name)]
            result[field.said.get("attribute", name)] = (
                marshmallow._nested(field).load(value) if is_instance(field, marshmallow.Nested) else value
            )
    for item in class_attributes(class_of(self)).values():
        if recall(item, "post_load"):
            result = item(self, result)
    if get_member(meta, "load_instance") is not True:
        return result
    instance = instance or meta.model()
    for name, value in result.items():
        set_member(instance, name, value)
    return instance
