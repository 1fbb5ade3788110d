"""The longer models of web.toml."""

from prelude import (
    _http,
    _web,
    actix_web,
    axum,
    call_model,
    called,
    class_of,
    coerce,
    contains_tracked,
    convert_case,
    either,
    element,
    error_payloads,
    extract,
    fields,
    get_member,
    has_member,
    http,
    inferred,
    is_instance,
    is_repository_class,
    is_subclass,
    known,
    mount,
    name_of,
    new,
    parameters,
    possible_values,
    recall,
    record,
    remember,
    route,
    serde,
    set_location,
    type_arguments,
    type_origin,
    unknown,
    unknown_instance,
    unwrapped,
    values,
    without_null_or_err,
    zipped,
)


@call_model("_web.extract")
def web_extract(kind):
    inner, wrapper = (type_arguments(kind) + [None])[0], type_origin(kind)
    if wrapper is axum.Json or wrapper is axum.Form:
        return serde._build(inner, _http.part("body"))
    if wrapper is axum.Query:
        return serde._build(inner, _http.part("query"))
    if wrapper is axum.Path:
        given = _http.path()
        if is_subclass(inner, tuple):
            return tuple([coerce(value, item) for value, item in zipped(values(given), type_arguments(inner))])
        return serde._build(
            inner,
            given
            if is_repository_class(inner) and fields(inner) and fields(inner)[0].name != "0" or is_subclass(inner, dict)
            else element(values(given)),
        )
    if wrapper is axum.State or wrapper is axum.Extension:
        return unknown_instance(inner)
    if wrapper is http.HeaderMap:
        return _http.part("header")
    if wrapper is axum.TypedHeader:
        return extract(_http.part("header")[convert_case(name_of(type_origin(inner)) or "value", "kebab-case")])
    if wrapper in [str, axum.Bytes, axum.Multipart]:
        return _http.part("body")
    for method in ["from_request_parts", "from_request"]:
        if is_repository_class(kind) and has_member(wrapper, method):
            result = known(get_member(wrapper, method)(new(_web.Request), unknown()))
            # One that wraps another extractor is generic over what that one gives.
            if inner is not None and not contains_tracked(result):
                return _web.wrapped(wrapper, inner)
            return without_null_or_err(result) or unknown_instance(kind)
    return unknown_instance(kind)


@call_model("_web.wrapped")
def web_wrapped(wrapper, inner):
    name = name_of(wrapper)
    part = "query" if "Query" in name else "path" if "Path" in name else "body"
    return new(wrapper, **{item.name: inferred(serde._build(inner, _http.part(part))) for item in fields(wrapper)[:1]})


@call_model("_web.serve")
def web_serve(handler):
    given = [_web.extract(set_location(item).type) for item in parameters(handler)]
    result = handler(*given)
    set_location(handler)
    _web.respond(without_null_or_err(result))
    for error in possible_values(error_payloads(result)):
        if contains_tracked(error):
            _web.respond(error.error_response() if has_member(error, "error_response") else error)


@call_model("_web.respond")
def web_respond(result):
    for item in possible_values(result):
        if is_instance(item, tuple):
            _web.respond(item[-1])
        elif is_repository_class(class_of(item)) and has_member(item, "into_response"):
            _web.respond(item.into_response())
        else:
            _http.respond(serde._dump(item))


@call_model("utoipa.path")
def utoipa_path(path=None, method={}, **more):
    def mark(handler):
        remember(
            handler,
            "utoipa",
            record(
                path=path,
                methods=[name for name in ["get", "post", "put", "patch", "delete"] if name in more or name in method],
            ),
        )
        return handler

    return mark


@call_model("utoipa_axum.routes!")
def utoipa_axum_routes(*handlers):
    router = new(axum.Router)
    for handler in handlers:
        options = recall(known(handler), "utoipa") or recall(unwrapped(handler), "utoipa")
        if options is not None:
            route(router, options.methods, "" if options.path == "/" else options.path, handler, _web.serve)
    return router


@call_model("actix_web.web.{scope,resource}")
def web_scope(path):
    result = new(actix_web.Routes, __inner__=new(_http.Router))
    return mount(result, result.__inner__, path[0] if is_instance(path, list) else path)


@call_model("actix_web.Routes.service")
def routes_service(self, inner):
    for item in inner if is_instance(inner, tuple) else [inner]:
        mount(self.__inner__, either(item, unwrapped(item)), "")
    return self


@call_model("actix_web.Routes.route")
def routes_route(self, first, second=None):
    mount(self.__inner__, second or first, "" if second is None else first)
    return self


@call_model("actix_web.Routes.configure")
def routes_configure(self, work):
    work(self)
    return self


@call_model("actix_web.{get,post,put,patch,delete}")
def actix_web_get(path=""):
    def mark(handler):
        route(unwrapped(handler), [called], path, handler, _web.serve)
        return handler

    return mark
