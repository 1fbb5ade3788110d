"""The longer models of flask.toml."""

from prelude import (
    _http,
    _rows,
    cache,
    call_model,
    class_attributes,
    element,
    entry_context,
    extract,
    filter_instances,
    flask,
    gap,
    get_member,
    get_raw_member,
    has_member,
    import_path,
    inferred,
    is_instance,
    is_subclass,
    module_of,
    mount,
    name_of,
    new,
    possible_values,
    pydantic,
    recall,
    remember,
    route,
    serialize_value,
    set_location,
    set_member,
    set_raw_member,
    text,
    unknown,
    wraps,
    write,
)


@call_model("flask.App.__init__")
def app_init(self):
    self.config = new(flask.Config)
    return remember("flask.app", self)


@call_model("flask.Config.from_object")
def config_from_object(source):
    for name, value in class_attributes(import_path(source)).items():
        remember("flask.config", name, value)


@call_model("flask._prepared")
def flask_prepared(name):
    if not entry_context().__prepared__:
        set_raw_member(entry_context(), "__prepared__", True)
        for item in possible_values(recall("flask.before")):
            item()
    return get_raw_member(entry_context(), name) or unknown()


@call_model("flask.Blueprint.register_blueprint")
def blueprint_register_blueprint(self, blueprint, url_prefix=None):
    for item in possible_values(blueprint):
        mount(self, item, url_prefix or item.__prefix__ or "")


@call_model("flask.Blueprint.route")
def blueprint_route(self, rule, methods=None):
    def register(handler):
        self.add_url_rule(rule, None, handler, methods=methods)
        return handler

    return register


@call_model("flask.Blueprint.add_url_rule")
def blueprint_add_url_rule(self, rule, endpoint=None, view_func=None, methods=None):
    if not is_subclass(view_func, flask.MethodView):
        return route(self, methods or ["GET"], rule, view_func, flask._serve)
    for method in ["get", "post", "put", "patch", "delete"]:
        if has_member(view_func, method) and (methods is None or method.upper() in methods):
            route(self, [method], rule, get_member(new(view_func), method), flask._serve)


@call_model("flask._serve")
def flask_serve(handler):
    for result in possible_values(handler(**_http.path())):
        set_location(handler)
        result = result[0] if is_instance(result, tuple) else result
        rows = filter_instances(element(result) if is_instance(result, list) else result, _rows.Row)
        # Flask cannot send a row, so something else turns it into JSON.
        gap("this handler returns rows, and what picks their fields has no model", rows)
        _http.respond(inferred(rows.__dump__()) if rows else serialize_value(result, pydantic._by_name))


@call_model("flask_httpauth.Auth.current_user")
def auth_current_user(self):
    token = extract(_http.part("header")["authorization"])
    return recall(self, "verify")(token, token)


@call_model("wtforms.Form.populate_obj")
def form_populate_obj(self, target):
    for name, value in self.data.items():
        set_member(target, name, value)


@call_model("flask_caching.Cache.{memoize,cached}")
def cache_memoize(timeout=None):
    def keep(function):
        def run(*placed, **more):
            result = function(*placed, **more)
            write(cache(text(module_of(function), ".", name_of(function)), ttl=timeout), result)
            return result

        return wraps(run, function)

    return keep
