"""The longer models of serde.toml."""

from prelude import call_model, class_options, constant, convert_case, fields, is_instance, keys, record, serde, size


@call_model("serde._name")
def serde_name(name, said, outer, way):
    pick_way = lambda value: constant(value.get(way) if is_instance(value, dict) else value)
    style = pick_way(outer.get("rename_all"))
    return pick_way(said.get("rename")) or (convert_case(name, style) if style else name)


@call_model("serde._fields")
def serde_fields(cls):
    own_fields, outer = fields(cls), class_options(cls).get("serde", {})
    if not own_fields:
        return None
    result = []
    for item in own_fields:
        if not item.options and not outer and item.name != "0":
            result.append(record(name=item.name, read=item.name, write=item.name))
            continue
        options = item.options.get("serde", {})
        is_flat = (
            options.get("flatten") is True
            or item.name == "0"
            and size(own_fields) == 1
            or outer.get("transparent") is True
        )
        is_read, is_written = [
            options.get("skip") is not True and options.get(skip) is not True
            for skip in ["skip_deserializing", "skip_serializing"]
        ]
        checks = [
            name
            for name in keys(
                item.options.get("validate", {}) if is_instance(item.options.get("validate"), dict) else {}
            )
        ]
        result.append(
            record(
                name=item.name,
                flat=is_flat and is_written,
                checks=checks,
                read=serde._name(item.name, options, outer, "deserialize") if is_read else None,
                write=serde._name(item.name, options, outer, "serialize") if is_written else None,
            )
        )
    return result
