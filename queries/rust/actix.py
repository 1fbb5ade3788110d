"""The longer models of actix.toml."""

from prelude import (
    _http,
    _web,
    actix_web,
    call_model,
    called,
    either,
    element,
    is_instance,
    new,
    possible_values,
    unwrapped,
    without_null_or_err,
)


@call_model("actix_web.web.{scope,resource}")
def web_scope(path):
    result = new(actix_web.Routes, __inner__=new(_http.Router))
    return _web.mount(result, result.__inner__, element(path) if is_instance(path, list) else path)


@call_model("actix_web.Routes.service")
def routes_service(self, inner):
    for item in inner if is_instance(inner, list) else [inner]:
        _web.mount(self.__inner__, without_null_or_err(either(item, unwrapped(item))), "")
    return self


@call_model("actix_web.Routes.route")
def routes_route(self, first, second=None):
    _web.mount(self.__inner__, second or first, "" if second is None else first)
    return self


@call_model("actix_web.{get,post,put,patch,delete,head,options,route}")
def actix_web_get(path="", method=None):
    def mark(handler):
        _web.route(unwrapped(handler), possible_values(method or called), path, handler)
        return handler

    return mark
