"""The longer models of clients.toml."""

from prelude import _http, call_model, named_entries


@call_model("email.Message.__init__")
def message_init(self, *parts, **more):
    self._parts = {**named_entries(more)}
    return self.attach(parts)


@call_model("email.Message.send")
def message_send(self, to=None):
    _http.mail(**self._parts)
    return _http.mail(to=to)
