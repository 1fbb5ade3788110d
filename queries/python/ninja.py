"""The longer models of ninja.toml."""

from prelude import (
    _http,
    _rows,
    call_model,
    class_attributes,
    class_of,
    constant,
    django,
    either,
    element,
    entry_or_member,
    fields,
    filter_instances,
    get_member,
    get_raw_member,
    has_value,
    import_path,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    known,
    many,
    may_be_unknown,
    mount,
    name_of,
    new,
    ninja,
    parameters,
    path_parameters,
    possible_values,
    pydantic,
    recall,
    record,
    remember,
    route,
    set_location,
    set_raw_member,
    size,
    text,
    type_annotations,
    type_arguments,
    type_origin,
    unknown,
    unknown_origin,
    unwrapped,
    without_null_or_err,
)


@call_model("ninja.Router.add_router")
def router_add_router(self, prefix, router, auth=None):
    inner = filter_instances(import_path(router), ninja.Router)
    if inner is not None:
        inner.__auth__, inner.__owner__ = inner.__auth__ or auth, self
        mount(self, inner, ninja._path(prefix))
    elif unknown_origin(import_path(router)):
        inner = django._report_routes(unknown_origin(import_path(router)), new(_http.Router), "/*")
        mount(self, inner, ninja._path(prefix))


@call_model("ninja.Router.add_api_operation")
def router_add_api_operation(self, path, methods, view_func, **options):
    inner = new(_http.Router)
    mount(self, inner, ninja._path(path))
    route(inner, methods, "", view_func, lambda handler: ninja._serve(self, handler, options))
    return view_func


@call_model("ninja.paginate")
def ninja_paginate(given=None):
    def mark(handler):
        remember(unwrapped(handler), "page", constant(get_member(type_origin(given), "items_attribute")) or "items")
        return handler

    return mark(given) if is_function(given) else mark


@call_model("ninja._serve")
def ninja_serve(router, handler, options):
    request = django._request(handler, _http.path())
    auth = options.get("auth", router.__auth__ or get_member(router.__owner__, "__auth__"))
    for check in auth if is_instance(auth, list) else [auth]:
        if known(check):
            request.auth = either(get_raw_member(request, "auth"), check(request))
    first = new(router.__controller__, context=record(request=request)) if router.__controller__ else request
    result = handler(first, **ninja._arguments(handler, request))
    set_location(handler)
    kinds, page = options.get("response"), recall(unwrapped(handler), "page")
    for item in possible_values(result):
        kind = kinds
        if is_instance(item, tuple) and size(item) == 2:
            kind = kinds[item[0]] if is_instance(kinds, dict) else kinds
            item = item[1]
        elif is_instance(kinds, dict):
            kind = kinds.get(200) or element(kinds.values())
        if is_instance(item, _http.Response) or kinds is None:
            django._respond(item)
        elif item is not None:
            shown = ninja._shown(kind, item, options.get("by_alias") is True, [])
            _http.respond({page: shown} if page else shown)


@call_model("ninja._arguments")
def ninja_arguments(handler, request):
    result, bodies = {}, []
    for item in parameters(handler)[1:]:
        set_location(item)
        kind, marks = (
            item.type,
            [one for one in [item.default, *type_annotations(item.type)] if is_instance(one, ninja.Parameter)],
        )
        where = name_of(class_of(marks[0])) if marks else None
        if is_subclass(kind, ninja.Parameter):
            where, kind = name_of(type_origin(kind)), type_arguments(kind)[0]
        name = (marks[0].alias if marks else None) or item.name
        if item.name == "request" or is_subclass(kind, django.HttpResponse):
            result[item.name] = request if item.name == "request" else django.HttpResponse()
            continue
        is_record = is_subclass(kind, pydantic.BaseModel) or is_subclass(kind, ninja.PatchDict)
        if where is None and item.name in path_parameters():
            where = "Path"
        elif where is None:
            is_file = is_subclass(either(kind, element(type_arguments(kind))), ninja.UploadedFile)
            where = "File" if is_file else "Body" if is_record or is_subclass(kind, list) else "Query"
        if where == "Body":
            bodies.append((item, kind, name))
        else:
            part = _http.part("body" if where in ["Form", "File"] else where.lower())
            result[item.name] = ninja._parsed(
                kind, part if is_record else part[name.replace("_", "-") if where == "Header" else name]
            )
    for item, kind, name in bodies:
        set_location(item)
        result[item.name] = ninja._parsed(kind, _http.part("body") if size(bodies) == 1 else _http.part("body")[name])
    return result


@call_model("ninja._parsed")
def ninja_parsed(kind, data):
    if is_subclass(kind, ninja.PatchDict):
        return ninja._parsed(type_arguments(kind)[0], data).dict()
    if is_subclass(kind, list):
        return many(ninja._parsed(element(type_arguments(kind)), data))
    if not is_subclass(kind, pydantic.BaseModel):
        return data
    result = pydantic._parse(kind, data)
    for name, source in ninja._model_fields(type_origin(kind)).items():
        set_raw_member(result, name, data[source])
    return result


# The fields that a schema takes from its model, each with the attribute that holds it.
@call_model("ninja._model_fields")
def ninja_model_fields(kind):
    meta = get_member(kind, "Meta") or get_member(kind, "Config") if is_repository_class(kind) else kind
    model, result = get_member(meta, "model"), {}
    names = get_member(meta, "fields") or get_member(meta, "model_fields")
    left_out = get_member(meta, "exclude") or get_member(meta, "model_exclude") or []
    declared = [one.name for one in fields(kind)]
    for name, field in django._all_fields(model).items() if is_subclass(model, django.models.Model) else []:
        if (name in names if is_instance(names, list) else name not in left_out) and name not in declared:
            result[name] = text(name, "_id") if is_instance(field, django.models.ForeignKey) else name
    return result


# What a response of this type sends of a value. A schema that holds itself is followed twice.
@call_model("ninja._shown")
def ninja_shown(kinds, value, by_alias, above):
    def of_schema(cls):
        result, model = {}, get_member(get_member(cls, "Meta"), "model")
        row = new(model, __doubted__=True) if known(value) is None and may_be_unknown(value) and model else value
        for name, source in ninja._model_fields(cls).items():
            found = ninja._member(cls, row, name, source)
            result[source if by_alias else name] = (
                many(_rows.id(element(found))) if is_instance(found, django.models.QuerySet) else found
            )
        for field in fields(cls):
            set_location(field)
            alias = (
                constant(get_member(field.default, "options", {}).get("alias"))
                if is_instance(field.default, pydantic.FieldInfo)
                else None
            )
            found = ninja._member(cls, row, field.name, alias or field.name)
            if has_value(found):
                result[alias if by_alias and alias else field.name] = ninja._shown(
                    field.type, found, by_alias, [*above, cls]
                )
        return result

    def shown(kind):
        if is_subclass(kind, list):
            return many(ninja._shown(element(type_arguments(kind)), element(value), by_alias, above))
        if is_subclass(kind, pydantic.BaseModel) or is_instance(kind, record):
            cls = type_origin(kind) or kind
            return of_schema(cls) if size([one for one in above if one is cls]) != 2 else None
        return _rows.id(value)

    return either(None, *[shown(kind) for kind in possible_values(without_null_or_err(kinds) or unknown())])


@call_model("ninja._member")
def ninja_member(cls, row, name, source):
    resolver = class_attributes(cls).get(text("resolve_", name))
    if is_instance(row, pydantic.BaseModel) is True:
        return entry_or_member(row, name)
    return resolver(row) if is_function(resolver) else django._at(row, source)


@call_model("ninja_extra.api_controller")
def api_controller(prefix_or_class="", auth=None):
    def register(cls):
        inner = new(ninja.Router, __auth__=auth, __controller__=cls)
        for handler in class_attributes(cls).values():
            operation = recall(unwrapped(handler), "operation") if is_function(handler) else None
            if operation is not None:
                inner.add_api_operation(operation[1], [operation[0]], handler, **operation[2])
        remember(cls, "router", mount(new(ninja.Router), inner, constant(prefix_or_class) or ""))
        return cls

    return register(prefix_or_class) if is_repository_class(prefix_or_class) else register


# A parameter may name its converter first, as in `{int:key}`.
@call_model("ninja._path")
def ninja_path(path):
    for converter in ["int", "str", "slug", "uuid", "path"]:
        path = path.replace(text("{", converter, ":"), "{")
    return _http.without_blank_settings(path)
