"""The longer models of flask_restful.toml."""

from prelude import (
    _http,
    _rows,
    add_base,
    call_if_defined,
    call_model,
    constant,
    either,
    element,
    entry_or_member,
    flask,
    flask_restful,
    gap,
    get_raw_member,
    has_member,
    has_value,
    inferred,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    many,
    marshmallow,
    module_of,
    named_entries,
    new,
    pydantic,
    request_method,
    set_raw_member,
    size,
    sqlalchemy,
)


@call_model("flask_restful.Api.__init__")
def api_init(self, app=None, second=None, prefix=None, decorators=None):
    # The second parameter is a prefix in Flask-RESTful, and a version in Flask-RESTX.
    if prefix is None and constant(second) and second.startswith("/"):
        prefix = second
    self.__inner__, self.__decorators__ = new(flask.Blueprint), decorators
    flask_restful._join(self, self.__inner__, prefix)
    return self.init_app(app)


@call_model("flask_restful.Api.add_resource")
def api_add_resource(self, resource, *rules, methods=None, resource_class_args=None, resource_class_kwargs=None):
    if not is_subclass(resource, flask.View):
        if not is_repository_class(resource):
            gap("the resource that is served here is not known", cause="routes come from a library that has no model")
            return resource
        add_base(resource, flask_restful.Resource)
    view = resource.as_view(None, *resource_class_args, **resource_class_kwargs)
    for rule in rules:
        self.__inner__.add_url_rule(rule, None, flask._decorated(view, self.__decorators__), methods=methods)
    return resource


@call_model("flask_restful.RequestParser.parse_args")
def parser_parse_args(self):
    result = new(flask_restful.Parsed)
    parts = {"args": "query", "headers": "header", "cookies": "cookie", "view_args": "path"}
    for name, said in named_entries(self.__arguments__, True).items():
        usual = "args" if request_method() in ["GET", "HEAD", "DELETE"] else "json"
        places = said.get("location") or usual
        value = None
        for place in places if is_instance(places, list) else [places]:
            place = usual if place == "values" else place
            value = either(value, (_http.part(parts[place]) if place in parts else _http.body())[name])
        if is_function(said.get("type")) and module_of(said["type"]):
            value = said["type"](value)
        set_raw_member(result, said.get("dest") or name, value)
    return result


@call_model("flask_restful.marshal")
def flask_restful_marshal(data, fields, envelope=None, outer=()):
    if is_instance(data, (list, sqlalchemy.Statement)) is True and not is_instance(data, _rows.Tuple):
        result = many(flask_restful.marshal(element(data), fields, None, outer))
        return {envelope: result} if envelope else result
    if not is_instance(fields, dict):
        gap("the fields that this is marshalled with are not known", data)
        return inferred(call_if_defined(data, "__dump__"))
    data, result = marshmallow._each(data), {}
    for name, field in named_entries(fields, True).items():
        field = field() if is_subclass(field, flask_restful.Field) else field
        if is_instance(field, dict):
            result[name] = flask_restful.marshal(data, field, None, outer)
        elif not is_instance(field, flask_restful.Field):
            result[name] = inferred(_rows.id(entry_or_member(data, name)))
        elif has_member(field, "output"):
            result[name] = field.output(name, data)
        elif not is_instance(field, (flask_restful.Url, flask_restful.FormattedString)):
            source = get_raw_member(field, "attribute") or name
            value = source(data) if is_function(source) else pydantic._at(data, source.split("."))
            result[name] = flask_restful._formatted(field, value, [*outer, fields])
    return {envelope: result} if envelope else result


@call_model("flask_restful._formatted")
def flask_restful_formatted(field, value, outer):
    field = field() if is_subclass(field, flask_restful.Field) else field
    if not has_value(value):
        return None
    if is_instance(field, flask_restful.List):
        path = constant(get_raw_member(field.__inner__, "attribute"))
        item = pydantic._at(element(value), path.split(".")) if path else element(value)
        return many(flask_restful._formatted(field.__inner__, item, outer))
    if is_instance(field, (flask_restful.Nested, dict)):
        inner = field if is_instance(field, dict) else field.__inner__
        # A model that holds itself is followed twice.
        if size([item for item in outer if item is inner]) == 2:
            return None
        return flask_restful.marshal(value, inner, None, outer)
    if not is_instance(field, flask_restful.Field):
        return inferred(_rows.id(value))
    return marshmallow._printed(field.format(value))
