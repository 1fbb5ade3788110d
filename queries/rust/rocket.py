"""The longer models of rocket.toml."""

# The attribute names the parameters that come from the path, the query and the body. The others are guards.

from prelude import (
    _http,
    _web,
    call_model,
    called,
    coerce,
    has_member,
    inferred,
    is_repository_class,
    replace,
    serde,
    split,
    text,
    type_origin,
    unwrapped,
)


@call_model("rocket.{get,post,put,patch,delete,head,options}")
def rocket_get(pattern, data=""):
    path, query = (split(pattern, "?") + [""])[:2]
    path = replace(path, "..>", ">")

    def argument(parameter):
        name, kind = parameter.name, parameter.type
        segment = text("<", name, ">")
        if segment in path:
            return coerce(_http.part("path")[name], kind)
        if segment in query:
            return serde._build(kind, _http.part("query")[name])
        if text("<", name, "..>") in query:
            return serde._build(kind, _http.part("query"))
        if segment == data and is_repository_class(kind) and not has_member(type_origin(kind), "from_data"):
            return inferred(serde._build(kind, _http.part("body")))
        return _web.extract(kind)

    def mark(handler):
        _web.route(unwrapped(handler), [called], path, handler, argument)
        return handler

    return mark
