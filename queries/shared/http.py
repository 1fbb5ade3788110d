"""The longer models of http.toml."""

from prelude import (
    _http,
    call_model,
    compute,
    constant,
    contains_tracked,
    either,
    external,
    known,
    module_of,
    name_of,
    new,
    possible_values,
    recall,
    remember,
    text,
    url_host,
    write,
)


# What is sent to a third party, which is named by its host.
@call_model("_http.send")
def http_send(url, *sent):
    name = url_host(url) or "http"
    place = external(name)
    if contains_tracked(url):
        write(place["url"], compute(url))
    for value in sent:
        write(place, value)
    return new(_http.Reply, __place__=place)


@call_model("_http.mail")
def http_mail(**parts):
    for name, value in parts.items():
        write(external("mail")[name], compute(value))


# A setting whose default is empty is no part of a route.
@call_model("_http.without_blank_settings")
def http_without_blank_settings(path):
    if known("${" in path) is False:
        return path
    for setting in possible_values(recall("blank settings")):
        if setting is not None:
            path = either(
                *[_http.without_setting(one, setting) if constant(one) else one for one in possible_values(path)]
            )
    return path


# A function that makes the application may run several times, and makes the same hooks each time.
@call_model("_http.is_new_hook")
def http_is_new_hook(owner, kind, function):
    key = text(kind, " ", module_of(function) or "", ".", name_of(function) or "")
    if name_of(function) is not None and recall(owner, key):
        return False
    return remember(owner, key, True)


@call_model("_http.add_hook")
def http_add_hook(owner, kind, function):
    if _http.is_new_hook(owner, kind, function):
        remember(owner, kind, function)
    return function
