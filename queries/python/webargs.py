"""The longer models of webargs.toml."""

from prelude import (
    _http,
    call_model,
    constant,
    entry_context,
    filter_instances,
    flask,
    inferred,
    is_function,
    is_subclass,
    marshmallow,
    parameters,
    pydantic,
    request_method,
    set_raw_member,
    text,
    webargs,
)


@call_model("webargs._given")
def webargs_given(schema, location):
    parts = {"query": "query", "querystring": "query", "headers": "header", "cookies": "cookie"}
    if location in ["view_args", "path"]:
        data = _http.path()
    elif constant(location) and location in parts:
        data = _http.part(parts[location])
    else:
        data = _http.part("query") if request_method() == "GET" else _http.body()
    if is_subclass(schema, pydantic.BaseModel):
        return pydantic._parse(schema, data)
    schema = marshmallow._schema(schema(flask.request) if is_function(schema) else schema)
    if not filter_instances(schema, marshmallow.Schema):
        return inferred(data)
    return marshmallow._load(schema, data, None, None, None, None, [])


@call_model("webargs._sent")
def webargs_sent(schema, result):
    if is_subclass(schema, pydantic.BaseModel):
        return pydantic._parse(schema, marshmallow._each(result))
    schema = filter_instances(marshmallow._schema(schema), marshmallow.Schema)
    return marshmallow._dump(schema, result, None, None, []) if schema else result


@call_model("flask_pydantic.validate")
def flask_pydantic_validate(body=None, query=None, form=None):
    def call(function, placed, more):
        declared = {item.name: item.type for item in parameters(function)}
        for name, said in [("body", body), ("query", query), ("form", form)]:
            kind = said or declared.get(name)
            if is_subclass(kind, pydantic.BaseModel):
                value = set_raw_member(entry_context(), text("request.", name, "_params"), webargs._given(kind, name))
                if name in declared:
                    more[name] = value
        return function(*placed, **more)

    return flask._changing(call)
