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
    new,
    possible_values,
    recall,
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
            path = either(*[one.replace(setting, "") if constant(one) else one for one in possible_values(path)])
    return path
