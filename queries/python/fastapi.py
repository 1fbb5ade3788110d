"""The longer models of fastapi.toml."""

from prelude import (
    _http,
    _rows,
    call_if_defined,
    call_keeping_globals,
    call_model,
    called,
    deserialize_as,
    either,
    element,
    endpoint,
    entry_context,
    entry_or_member,
    fastapi,
    fastapi_pagination,
    filter_instances,
    gap,
    get_member,
    get_raw_member,
    has_member,
    has_value,
    inferred,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    known,
    many,
    memoize,
    mount,
    name_of,
    new,
    possible_values,
    pydantic,
    recall,
    record,
    remember,
    return_type,
    reverse,
    route,
    serialize_value,
    set_location,
    sqlalchemy,
    text,
    type_arguments,
    type_origin,
    unknown,
    unknown_origin,
    without_null_or_err,
)


@call_model("fastapi.APIRouter.__init__")
def apirouter_init(self, prefix="", dependencies=None, routes=None, middleware=None, exception_handlers=None):
    self.__inner__, self.__needs__ = new(_http.Router), dependencies
    self.state, self.prefix, self.router = new(fastapi.State), prefix, self
    mount(self, self.__inner__, _http.without_blank_settings(prefix))
    remember("fastapi.app", self)
    for item in routes or []:
        if is_instance(item, fastapi.APIRouter):
            self.include_router(item)
    for item in middleware or []:
        self.add_middleware(item.kind, *item.placed, **item.options)
    for kind, handler in (exception_handlers or {}).items():
        self.add_exception_handler(kind, handler)


@call_model("fastapi.APIRouter.include_router")
def apirouter_include_router(self, router, prefix="", dependencies=None):
    if unknown_origin(router) and not filter_instances(router, fastapi.APIRouter):
        gap(
            text("the routes that `", unknown_origin(router), "` adds are not known"),
            cause="routes come from a library that has no model",
            next="add a model of the router to fieldtrace.toml",
        )
    for item in possible_values(known(router)):
        if item is not None:
            remember(item, "fastapi.outer", (self, dependencies))
    mount(self.__inner__, router, _http.without_blank_settings(prefix))


@call_model("fastapi.APIRouter.{api_route,route}")
def apirouter_api_route(self, path, methods=None, **more):
    def register(handler):
        if called == "route":
            self.add_route(path, handler, methods)
        else:
            self.add_api_route(path, handler, methods=methods, **more)
        return handler

    return register


@call_model("fastapi.Route")
def starlette_route(path, endpoint, methods=None):
    router = new(fastapi.APIRouter)
    serve = lambda handler: fastapi._serve(router, None, lambda: _http.respond(handler(new(fastapi.Request))))
    if not is_subclass(endpoint, fastapi.HTTPEndpoint):
        return route(router, methods or ["GET"], path, endpoint, serve)
    for method in ["get", "post", "put", "patch", "delete"]:
        if has_member(endpoint, method):
            route(router, [method], path, get_member(new(endpoint), method), serve)
    return router


@call_model("fastapi.Mount")
def starlette_mount(path, app=None, routes=None, middleware=None):
    router = fastapi.APIRouter(middleware=middleware)
    router.mount(path, app or fastapi.APIRouter(routes=routes))
    return router


@call_model("fastapi.APIRouter.add_middleware")
def apirouter_add_middleware(self, kind, *placed, **more):
    if is_function(more.get("dispatch")):
        remember(self, "fastapi.middleware", (more["dispatch"], more["dispatch"]))
    elif is_subclass(kind, fastapi.AuthenticationMiddleware):
        remember("fastapi.backend", more.get("backend"))
    elif is_repository_class(kind) and has_member(kind, "dispatch"):
        remember(self, "fastapi.middleware", (kind, kind(unknown(), *placed, **more).dispatch))
    elif is_repository_class(kind) and has_member(kind, "__call__"):
        made = kind(lambda *given: None, *placed, **more)
        run = lambda request: made(request.scope, request.receive, lambda *sent: None)
        remember(self, "fastapi.middleware", (kind, run))


# The routers that a request passes, outermost first, each with the dependencies that it adds.
@call_model("fastapi._chain")
def fastapi_chain(router):
    routers, needs = [], []
    for pair in possible_values(recall(router, "fastapi.outer")):
        if pair is not None:
            outer = fastapi._chain(pair[0])
            routers += [item for item in outer[0] if item not in routers]
            needs += [item for item in [*outer[1], *pair[1]] if item not in needs]
    return [*routers, router], [*needs, *router.__needs__]


# What a router's requests pass. Applications that are made alike add each function once.
@call_model("fastapi._surroundings")
def fastapi_surroundings(router):
    routers, needs = fastapi._chain(router)
    middleware, errors, seen = [], [], record()
    for outer in routers:
        for pair in reverse(possible_values(recall(outer, "fastapi.middleware"))):
            if pair is not None and _http.is_new_hook(seen, "middleware", pair[0]):
                middleware.append(pair[1])
        for pair in possible_values(recall(outer, "fastapi.errors")):
            if pair is not None and is_function(pair[1]) and _http.is_new_hook(seen, name_of(pair[0]) or "", pair[1]):
                errors.append(pair)
    return record(middleware=middleware, errors=errors, needs=needs)


# Middleware runs to its end before the handler, which is then sure to run once.
@call_model("fastapi._serve")
def fastapi_serve(router, dependencies, answer):
    around = memoize(router, "fastapi.surroundings", lambda: fastapi._surroundings(router))
    request = new(fastapi.Request)
    try:
        for function in around.middleware:
            sent = call_keeping_globals(lambda function=function: function(request, lambda *given: new(fastapi.Sent)))
            if not entry_context().__is_read__:
                _http.respond(filter_instances(sent, _http.Response))
        for item in [*around.needs, *dependencies]:
            if is_instance(item, fastapi.Dependency):
                fastapi._depend(item.target)
        answer()
    except BaseException as error:  # noqa: BLE001  The framework catches everything.
        fastapi._handle(around.errors, request, known(error))
    if entry_context().__has_body__:
        fastapi._handle(around.errors, request, new(fastapi.RequestValidationError, body=_http.body()))


# A socket passes the dependencies of its routers, and not their middleware.
@call_model("fastapi._converse")
def fastapi_converse(router, dependencies, handler):
    entry_context().__is_socket__ = True
    for item in [*fastapi._chain(router)[1], *dependencies]:
        if is_instance(item, fastapi.Dependency):
            fastapi._depend(item.target)
    fastapi._solve(handler)


@call_model("fastapi._handle")
def fastapi_handle(handlers, request, errors):
    if errors is None:
        return
    is_invalid = is_instance(errors, fastapi.RequestValidationError)
    for kind, handler in handlers:
        caught = filter_instances(errors, kind)
        if caught and (not is_invalid or kind is fastapi.RequestValidationError):
            _http.respond(filter_instances(handler(request, caught), _http.Response))
    refusals = filter_instances(errors, fastapi.HTTPException)
    if refusals:
        _http.respond({"detail": refusals.detail})


@call_model("fastapi._answer")
def fastapi_answer(handler, said):
    result = fastapi._solve(handler)
    set_location(handler)
    _http.respond(filter_instances(result, _http.Response))
    result = either(None, *[item for item in possible_values(result) if not is_instance(item, _http.Response)])
    result = without_null_or_err(result)
    if not has_value(result):
        return
    kind = said["response_model"] if "response_model" in said else return_type(handler)
    # The options of a response hold only where it has a model.
    if not has_value(kind):
        return _http.respond(serialize_value(result, pydantic._on_wire))
    result = fastapi._shaped(without_null_or_err(kind), result)
    has_alias = said.get("response_model_by_alias") is not False
    plain = serialize_value(result, pydantic._on_wire if has_alias else pydantic._as_json)
    include, exclude = said.get("response_model_include"), said.get("response_model_exclude")
    _http.respond(pydantic._narrowed(plain, include, exclude, result if has_alias else None))


@call_model("fastapi._shaped")
def fastapi_shaped(kind, result):
    inner = (type_arguments(kind) + [None])[0]
    if is_instance(kind, pydantic.Maker):
        return kind.model_validate(result)
    if is_instance(inner, pydantic.Maker) and is_subclass(kind, list):
        return many(inner.model_validate(element(result)))
    if is_subclass(kind, fastapi_pagination.Page):
        rows = element(
            either(get_raw_member(result, "items"), entry_or_member(filter_instances(result, dict), "items"))
        )
        if type_origin(inner) is None:
            gap("the schema of this page's items is not known", rows)
            return {"items": many(inferred(rows))}
        return {"items": many(deserialize_as(inner, rows, pydantic._by_name))}
    # A generic class of a library most likely holds what its argument describes.
    if unknown_origin(type_origin(kind)) and is_subclass(inner, pydantic.BaseModel):
        rows = filter_instances(either(result, element(result)), (_rows.Row, pydantic.BaseModel))
        if rows:
            gap(text("the fields of `", unknown_origin(type_origin(kind)), "` are not known"), [rows, endpoint()])
            return inferred(deserialize_as(inner, rows, pydantic._by_name))
    return deserialize_as(kind, result, pydantic._by_name)


@call_model("fastapi.jsonable_encoder")
def jsonable_encoder(obj, include=None, exclude=None, by_alias=True):
    plain = serialize_value(obj, pydantic._on_wire if by_alias else pydantic._as_json)
    if is_instance(plain, list) is True:
        plain = many(call_if_defined(element(plain), "__dump__"))
    return pydantic._narrowed(call_if_defined(plain, "__dump__"), include, exclude, obj if by_alias else None)


@call_model("fastapi_pagination.{paginate,apaginate}")
def pagination_paginate(*placed, query=None, stmt=None, transformer=None):
    statement = filter_instances(either(query, stmt, *placed), sqlalchemy.Statement)
    rows = statement.all() if statement else placed[0]
    return new(fastapi_pagination.Page, items=transformer(rows) if transformer else rows)
