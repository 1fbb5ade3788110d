"""The longer models of clients.toml."""

from prelude import _http, call_model, get_member, named_entries, text, url_host


@call_model("{requests,httpx,requests.Client}.{get,post,put,patch,delete,head}")
def requests_get(self, url, data=None, json=None, params=None, headers=None, files=None, content=None, cookies=None):
    base = get_member(self, "__base__", None)
    return _http.send(
        url if url_host(url) or base is None else text(base, "/", url),
        data,
        json,
        params,
        files,
        content,
        {"header": headers, "cookie": cookies},
    )


@call_model("email.Message.__init__")
def message_init(self, *parts, **more):
    self._parts = {**named_entries(more)}
    return self.attach(parts)


@call_model("email.Message.send")
def message_send(self, to=None):
    _http.mail(**self._parts)
    return _http.mail(to=to)
