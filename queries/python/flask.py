"""The longer models of flask.toml."""

from prelude import (
    _http,
    _rows,
    add_base,
    ancestors,
    call_model,
    class_attributes,
    constant,
    contains_tracked,
    either,
    element,
    entry_context,
    entry_or_member,
    filter_instances,
    flask,
    flask_login,
    gap,
    get_member,
    get_raw_member,
    has_member,
    inferred,
    is_function,
    is_instance,
    is_subclass,
    json,
    known,
    memoize,
    mount,
    name_of,
    named_entries,
    new,
    possible_values,
    pydantic,
    recall,
    record,
    remember,
    route,
    set_location,
    size,
    sqlalchemy,
    subclasses,
    text,
    unknown,
    unknown_origin,
    unwrapped,
    wraps,
)


# A library's own kind of application or blueprint still registers routes.
@call_model("flask._stand_in")
def flask_stand_in(callee, owner, *placed, url_prefix=None):
    if name_of(callee).endswith("Blueprint"):
        return flask.Blueprint(url_prefix=url_prefix)
    if name_of(callee).endswith("Flask"):
        return flask.App()


@call_model("flask._adopt")
def flask_adopt(cls):
    for item in ancestors(cls):
        if unknown_origin(item) and name_of(item).endswith("Blueprint"):
            return add_base(cls, flask.Blueprint)


@call_model("flask.Config.{update,from_mapping}")
def config_update(entries=None, **more):
    for name, value in named_entries({**entries, **more}).items():
        remember("flask.config", name, value)


@call_model("flask.Config.{__getitem__,get}")
def config_get(name, default=None):
    found = either(recall("flask.config", name), get_member(recall("flask.settings"), constant(name)))
    for value in [constant(found), constant(default)]:
        if value is not None:
            return either(value, unknown())
    return either(text("${", constant(name) or "setting", "}"), unknown())


# Any session interface but Flask's own is taken to keep the session on the server.
@call_model("flask._stores_sessions")
def flask_stores_sessions():
    for app in possible_values(recall("flask.app")):
        for interface in possible_values(entry_or_member(app, "session_interface")):
            is_own = is_instance(interface, flask.SecureCookieSessionInterface) is True
            if not is_own and (known(interface) is not None or (unknown_origin(interface) or "").endswith("Interface")):
                return True
    return recall("flask.stores sessions") is not None


# Outside a request, `g` may still hold what the hooks put there.
@call_model("flask._prepared")
def flask_prepared(name):
    if not entry_context().__hooks__:
        flask._prepare(flask._hooks("flask.app"), {})
    return get_raw_member(entry_context(), name) or unknown()


# The hooks that hold for the requests of a blueprint, outermost first.
@call_model("flask._hooks")
def flask_hooks(blueprint):
    owners = flask._owners(blueprint)
    kinds = ["url_value_preprocessor", "before_request", "after_request", "context_processor", "errors"]
    of = lambda kind: [item for owner in owners for item in possible_values(recall(owner, kind)) if item]
    return record(**{kind: of(kind) for kind in kinds})


@call_model("flask._prepare")
def flask_prepare(hooks, path):
    entry_context().__hooks__ = hooks
    for hook in hooks.url_value_preprocessor:
        hook(unknown(), path)
    for hook in hooks.before_request:
        flask._respond(known(hook()))


@call_model("flask._context")
def flask_context():
    context = {"current_user": flask_login.current_user, "g": flask.g, "request": flask.request}
    hooks = entry_context().__hooks__
    for hook in hooks.context_processor if hooks else possible_values(recall("flask.app", "context_processor")):
        context.update(named_entries(hook()))
    return context


@call_model("flask.Blueprint.register_blueprint")
def blueprint_register_blueprint(self, blueprint, url_prefix=None):
    if unknown_origin(blueprint) and not filter_instances(blueprint, flask.Blueprint):
        gap(
            text("the routes that `", unknown_origin(blueprint), "` adds are not known"),
            cause="routes come from a library that has no model",
            next="add a model of the blueprint to fieldtrace.toml",
        )
    elif known(blueprint) and not filter_instances(blueprint, flask.Blueprint):
        gap("what is registered here is not known to be a blueprint, so its routes may have other paths")
    for item in possible_values(filter_instances(blueprint, flask.Blueprint)):
        if item is not None:
            prefix = get_raw_member(item, "url_prefix") if url_prefix is None else url_prefix
            outer = "flask.app" if is_instance(self, flask.App) else self
            # Applications that are made alike serve the same paths.
            if not recall(item, outer, "flask.mounted", constant(prefix)):
                remember(item, outer, "flask.mounted", constant(prefix), True)
                remember(item, "flask.outer", outer)
                mount(self, item, _http.without_blank_settings(prefix))


@call_model("flask.Blueprint.route")
def blueprint_route(self, rule, **more):
    def register(handler):
        self.add_url_rule(
            rule, more.get("endpoint"), handler, methods=more.get("methods"), defaults=more.get("defaults")
        )
        return handler

    return register


@call_model("flask.View.as_view")
def view_as_view(self, name=None, *placed, **more):
    def view(*given, **path):
        return self(*placed, **more).dispatch_request(*given, **path)

    remember(view, "flask.view", self)
    return flask._decorated(view, get_member(self, "decorators"))


@call_model("flask._decorated")
def flask_decorated(function, decorators):
    for decorator in decorators or []:
        made = known(decorator(function)) if is_function(decorator) else None
        if is_function(made):
            function = wraps(made, function)
    return function


@call_model("flask.Blueprint.add_url_rule")
def blueprint_add_url_rule(self, rule, endpoint=None, view_func=None, methods=None, defaults=None):
    view = view_func.as_view() if is_subclass(view_func, flask.View) else view_func
    if view is None:
        return
    rule = _http.without_blank_settings(rule)
    cls = recall(unwrapped(view), "flask.view") if is_function(view) else None
    serve = lambda handler: flask._serve(self, view, handler, defaults)
    if not is_subclass(cls, flask.MethodView):
        handler = get_member(cls, "dispatch_request") if cls else view
        return route(self, methods or get_member(cls, "methods") or ["GET"], rule, handler, serve)
    for method in ["get", "post", "put", "patch", "delete"]:
        if has_member(cls, method) and (methods is None or method in [item.lower() for item in methods]):
            route(self, [method], rule, get_member(cls, method), serve)


@call_model("flask._owners")
def flask_owners(blueprint):
    owners = ["flask.app"]
    for outer in possible_values(recall(blueprint, "flask.outer")):
        if outer is not None:
            owners += [item for item in flask._owners(outer) if item not in owners]
    return owners if blueprint in owners else [*owners, blueprint]


@call_model("flask._serve")
def flask_serve(blueprint, view, handler, defaults):
    hooks = memoize(blueprint, "flask.hooks", lambda: flask._hooks(blueprint))
    path = {**defaults, **_http.path()}
    try:
        flask._prepare(hooks, path)
        result = view(**path)
        set_location(handler)
        flask._respond(result)
    except BaseException as error:  # noqa: BLE001  The framework catches everything.
        for pair in hooks.errors:
            if filter_instances(error, pair[0]):
                flask._respond(pair[1](filter_instances(error, pair[0])))
    for hook in hooks.after_request:
        hook(new(flask.Sent))


@call_model("flask._respond")
def flask_respond(results):
    for result in possible_values(results):
        if result is not None:
            _http.respond(flask._plain(result[0] if is_instance(result, tuple) else result))
            if is_instance(result, tuple):
                flask._set_headers(filter_instances(element(result[1:]), (dict, list)))


# The headers come last, after a status or in place of one.
@call_model("flask._response")
def flask_response(first=None, *rest):
    if is_instance(first, tuple):
        first, rest = first[0], first[1:]
    flask._set_headers(filter_instances(element(rest), (dict, list)))
    return first if is_instance(first, _http.Response) else new(flask.Response, body=flask._plain(first))


# How an instance becomes JSON: by the application's own encoder, or else by its fields.
@call_model("flask._fields")
def flask_fields(cls):
    usual = pydantic._by_name(cls)
    if usual or is_subclass(cls, list) or is_subclass(cls, _http.Response) or is_subclass(cls, sqlalchemy.Statement):
        return usual
    encoders = subclasses(flask.Encoder) + subclasses(json.JSONEncoder)
    encoders = [item for item in encoders if "default" in class_attributes(item)]
    if not encoders and not is_subclass(cls, _rows.Row):
        return None

    def shown(value, instance):
        made = either(None, *[new(item).default(instance) for item in encoders])
        if contains_tracked(made) or filter_instances(made, dict):
            return made if size(encoders) == 1 else inferred(made)
        if not is_instance(instance, _rows.Row):
            return inferred(named_entries(instance))
        # Flask cannot send a row, so something else turns it into JSON.
        gap("this handler returns rows, and what picks their fields has no model", instance)
        return inferred(instance.__dump__())

    return [record(name="__class__", flat=True, is_output=True, shown=shown)]
