"""The longer models of axum.toml."""

# `#[derive(FromRequest)]` goes through another extractor, for the whole type or for each field.

from prelude import (
    _web,
    axum,
    call_model,
    class_options,
    fields,
    known,
    new,
    recall,
    record,
    remember,
    type_arguments,
    unwrapped,
    without_null_or_err,
)


@call_model("axum.FromRequest.__derived__")
def from_request_derived(self, kind):
    via = class_options(self).get("from_request", {}).get("via")
    if via is not None and type_arguments(kind):
        return new(self, **{fields(self)[0].name: _web.extract(via()[type_arguments(kind)[0]])})
    if via is not None:
        return _web.extract(via()[self])
    members = {}
    for item in fields(kind):
        via = item.options.get("from_request", {}).get("via")
        members[item.name] = _web.extract(item.type if via is None else via()[without_null_or_err(item.type)])
    return new(self, **members)


@call_model("utoipa.path")
def utoipa_path(path=None, method={}, **more):
    def mark(handler):
        methods = [name for name in ["get", "post", "put", "patch", "delete"] if name in more or name in method]
        remember(handler, "utoipa", record(path=path, methods=methods))
        return handler

    return mark


@call_model("utoipa_axum.routes!")
def utoipa_axum_routes(*handlers):
    router = new(axum.Methods)
    for handler in handlers:
        options = recall(known(handler), "utoipa") or recall(unwrapped(handler), "utoipa")
        if options is not None:
            _web.route(router, options.methods, "" if options.path == "/" else options.path, handler)
    return router
