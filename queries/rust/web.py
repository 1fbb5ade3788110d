"""The longer models of web.toml."""

# The value that a handler's parameter of this type is given.

from prelude import (
    _http,
    _web,
    anyhow,
    call_model,
    class_attributes,
    class_of,
    coerce,
    contains_tracked,
    convert_case,
    either,
    element,
    endpoint,
    entry_context,
    error_payloads,
    extract,
    fields,
    filter_instances,
    gap,
    get_member,
    has_member,
    http,
    inferred,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    items,
    known,
    mount,
    name_of,
    new,
    parameters,
    possible_values,
    recall,
    remember,
    return_type,
    reverse,
    route,
    serde,
    set_location,
    set_raw_member,
    text,
    traces,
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
    if is_repository_class(kind):
        return _web.own_extractor(kind, wrapper, inner)
    if wrapper is _web.Json or wrapper is _web.Form:
        return serde._parse(_http.part("body"), [inner])
    if wrapper is _web.Query:
        return serde._parse(_http.part("query"), [inner])
    if wrapper is _web.Path:
        return _web.path(inner)
    if wrapper is _web.State:
        return unknown_instance(inner)
    if wrapper is _web.Extension:
        return _web.extension(inner)
    if wrapper is http.HeaderMap:
        return _http.part("header")
    if wrapper is _web.TypedHeader:
        return extract(_http.part("header")[convert_case(name_of(type_origin(inner)) or "value", "kebab-case")])
    if wrapper is _web.RawQuery:
        return _http.part("query")
    if wrapper is http.Uri or wrapper is _web.Request:
        return new(wrapper)
    if wrapper is tuple:
        return tuple([_web.extract(item) for item in type_arguments(kind)])
    if wrapper in [str, list, _web.Body]:
        return _http.part("body")
    # A library's extractor around another one most likely checks what that gives, and passes it on.
    if is_subclass(inner, _web.Extractor):
        return inferred(_web.extract(inner))
    if is_subclass(inner, serde.Deserialize) or is_repository_class(inner) and "Multipart" in name_of(wrapper):
        return _web.guessed(wrapper, inner)
    return unknown_instance(kind)


@call_model("_web.path")
def web_path(kind):
    given = _http.path()
    if is_subclass(kind, tuple):
        return tuple([coerce(value, item) for value, item in zipped(values(given), type_arguments(kind))])
    is_struct = is_repository_class(kind) and fields(kind) and fields(kind)[0].name != "0"
    return serde._build(kind, given if is_struct or is_subclass(kind, dict) else element(values(given)))


@call_model("_web.guessed")
def web_guessed(wrapper, inner):
    name = name_of(wrapper)
    if "Path" in name:
        return inferred(_web.path(inner))
    return inferred(serde._build(inner, _http.part("query" if "Query" in name or "Qs" in name else "body")))


@call_model("_web.own_extractor")
def web_own_extractor(kind, wrapper, inner):
    for method in ["from_request_parts", "from_request", "from_data"]:
        if has_member(wrapper, method):
            result = known(
                without_null_or_err(get_member(without_null_or_err(kind), method)(new(_web.Request), unknown()))
            )
            if inner is None:
                return result or unknown_instance(kind)
            # One that wraps another extractor is generic over what that one gives.
            for item in fields(kind)[:1]:
                if not contains_tracked(result) and is_subclass(inner, serde.Deserialize):
                    return new(wrapper, **{item.name: _web.guessed(wrapper, inner)})
                set_raw_member(result, item.name, coerce(get_member(result, item.name), item.type))
            return result or unknown_instance(kind)
    return wrapper.__derived__(kind) if has_member(wrapper, "__derived__") else unknown_instance(kind)


# What middleware has left in the request under this type.
@call_model("_web.extension")
def web_extension(kind):
    left = entry_context().extensions
    if is_repository_class(kind):
        return filter_instances(left, type_origin(kind)) or unknown_instance(kind)
    return either(inferred(traces(left)), unknown_instance(kind))


@call_model("_web.mount")
def web_mount(outer, inner, prefix):
    for item in possible_values(inner):
        remember(item, "outer router", outer)
    return mount(outer, inner, prefix)


@call_model("_web.route")
def web_route(router, methods, path, handler, arguments=None):
    # `handler::<T>` is a function with type arguments.
    handler = handler if is_function(handler) else unwrapped(handler) or handler
    return route(router, methods, path, handler, lambda handler: _web.serve(handler, router, arguments))


@call_model("_web.add_layer")
def web_add_layer(routers, layer):
    for item in possible_values(routers):
        remember(item, "layers", layer)
    return routers


# The middleware around a router, outermost first.
@call_model("_web.layers")
def web_layers(router):
    found, level = [], router
    for _ in [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]:
        if level is None:
            break
        outer = None
        for item in possible_values(level):
            found = [*reverse(possible_values(known(recall(item, "layers")))), *found]
            outer = either(outer, recall(item, "outer router"))
        level = without_null_or_err(outer)
    return found


@call_model("_web.run_layer")
def web_run_layer(layers):
    for layer in possible_values(layers):
        if is_instance(layer, _web.Layer):
            layer.__run__()
        elif is_instance(layer, _web.Stack) or is_instance(layer, tuple):
            for inner in layer.__layers__ or layer:
                _web.run_layer(inner)
        elif is_repository_class(class_of(layer)):
            own = class_attributes(class_of(layer))
            for method in ["layer", "new_transform"]:
                if method in own:
                    service = without_null_or_err(get_member(layer, method)(new(_web.Next)))
                    _web.respond_early(service.call(new(_web.Request)))
            if "on_request" in own:
                layer.on_request(new(_web.Request), _http.body())
            if "on_response" in own:
                layer.on_response(new(_web.Request), new(_web.Passed))


# Its parameters are extractors, but for the last.
@call_model("_web.run_middleware")
def web_run_middleware(function, last):
    given = [_web.extract(set_location(item).type or _web.Request) for item in parameters(function)[:-1]]
    _web.respond_early(function(*given, last))


@call_model("_web.show_request")
def web_show_request(work):
    if is_function(work):
        work(new(_web.Request), unknown())
    for method in ["make_span", "on_request"]:
        if is_repository_class(class_of(work)) and has_member(work, method):
            get_member(work, method)(new(_web.Request), unknown())


@call_model("_web.serve")
def web_serve(handler, router, arguments):
    if not is_function(handler):
        gap("this endpoint's handler is not known, so what it reads and sends is not followed", endpoint())
        return
    for layer in [*_web.layers(router), recall(handler, "layers") if handler is not router else None]:
        _web.run_layer(layer)
    set_location(handler)
    given = [(arguments or _web.argument)(set_location(item)) for item in parameters(handler)]
    result = handler(*given)
    set_location(handler)
    # A function that returns `()` or a status sends no body, whatever it is thought to give.
    if name_of(handler) is None or return_type(handler) not in [None, http.StatusCode]:
        _web.respond(without_null_or_err(result))
    for error in possible_values(error_payloads(result)):
        if contains_tracked(error):
            _web.respond(error)
    for lock in possible_values(entry_context().locked):
        message = "a traced value is kept in memory after the request, where any later one may read it"
        gap(message, set_location(lock).held, next="check its readers by hand", escapes=True)


@call_model("_web.argument")
def web_argument(parameter):
    return _web.extract(parameter.type)


@call_model("_web.respond")
def web_respond(result):
    for item in possible_values(result):
        cls = class_of(item)
        if known(item) is None and traces(item) is None and contains_tracked(result):
            continue
        if is_instance(item, tuple) and not is_instance(item, _web.Array):
            for part in item[:-1]:
                _web.set_headers(part)
            _web.respond(item[-1])
        elif is_instance(item, anyhow.Error):
            # It is converted to the handler's own error on the way, which may not show it.
            _http.respond(inferred(item._text))
        elif is_instance(item, _web.Passed) or is_instance(item, _web.Request):
            continue
        elif not is_repository_class(cls):
            _http.respond(serde._dump(item))
        elif has_member(item, "error_response"):
            _web.respond(item.error_response())
        elif has_member(item, "respond_to"):
            _web.respond(without_null_or_err(item.respond_to(new(_web.Request))))
        elif has_member(item, "into_response"):
            _web.respond(item.into_response())
        elif is_subclass(cls, serde.Serialize):
            _http.respond(serde._dump(item))
        else:
            _http.respond(inferred(serde._dump(item)))


@call_model("_web.set_headers")
def web_set_headers(headers):
    for item in possible_values(headers):
        if is_instance(item, list) or is_instance(item, dict):
            for name, value in items(item) if is_instance(item, dict) else item:
                _web.set_header(name, value)
        else:
            _web.set_header(None, inferred(item))


@call_model("_web.unknown_router_method")
def web_unknown_router_method(router, name, given):
    for item in given:
        if is_function(item) and name_of(item):
            gap(text("`", name, "` is given a function, which may be a handler, and has no model"))
    return router
