"""The longer models of fastapi_requests.toml."""

from prelude import (
    _http,
    call_model,
    called,
    coerce,
    constant,
    defining_class,
    deserialize_as,
    either,
    element,
    entry_context,
    extract,
    fastapi,
    fields,
    has_member,
    is_function,
    is_generator,
    is_instance,
    is_repository_class,
    is_subclass,
    new,
    parameters,
    path_parameters,
    pydantic,
    recall,
    record,
    record_validations,
    reverse,
    set_location,
    set_raw_member,
    size,
    text,
    type_annotations,
    type_arguments,
    type_origin,
    unknown,
    unknown_origin,
)


# A dependency is solved once for each request.
@call_model("fastapi._depend")
def fastapi_depend(target):
    context = entry_context()
    for pair in context.__solved__ or []:
        if pair[0] is target:
            return pair[1]
    result = fastapi._run(target)
    context.__solved__ = [*(context.__solved__ or []), (target, result)]
    return result


@call_model("fastapi._run")
def fastapi_run(target):
    if target is fastapi.OAuth2PasswordRequestForm:
        return record(username=_http.body()["username"], password=_http.body()["password"])
    if is_subclass(target, pydantic.BaseModel):
        return deserialize_as(target, _http.part("query"), pydantic._on_wire)
    if is_function(target):
        return element(fastapi._solve(target)) if is_generator(target) else fastapi._solve(target)
    if is_repository_class(target):
        return fastapi._instance(type_origin(target), False)
    if has_member(target, "__call__"):
        return fastapi._run(target.__call__)
    return target() if unknown_origin(target) else unknown()


# The annotated attributes of a dataclass or a controller are filled as parameters are.
@call_model("fastapi._instance")
def fastapi_instance(cls, is_controller):
    if recall(cls, "dataclass"):
        return cls(**fastapi._given(fields(cls)))
    instance = new(cls)
    if is_controller:
        for name, value in fastapi._given([item for item in fields(cls) if fastapi._mark(item)]).items():
            set_raw_member(instance, name, value)
    if has_member(cls, "__init__"):
        fastapi._solve(instance.__init__)
    return instance


@call_model("fastapi._mark")
def fastapi_mark(item):
    notes = [item.default] + reverse(type_annotations(item.type))
    return ([note for note in notes if is_instance(note, (fastapi.Parameter, fastapi.Dependency))] + [None])[0]


@call_model("fastapi._arguments")
def fastapi_arguments(function):
    items = parameters(function)
    # A method is only served if something, such as a `cbv` decorator, makes its instance a dependency.
    if items and items[0].name == "self" and defining_class(function):
        return {"self": fastapi._instance(defining_class(function), True), **fastapi._given(items[1:])}
    return fastapi._given(items)


@call_model("fastapi._place")
def fastapi_place(item, mark):
    if mark:
        return mark.place
    if item.name in path_parameters():
        return "path"
    if is_subclass(either(item.type, *type_arguments(item.type)), fastapi.UploadFile):
        return "form"
    return "body" if fastapi._is_model(item.type) else "query"


@call_model("fastapi._given")
def fastapi_given(items):
    result, bodies = {}, []
    for item in items:
        set_location(item)
        mark = fastapi._mark(item)
        if is_instance(mark, fastapi.Dependency):
            result[item.name] = coerce(fastapi._depend(mark.target or type_origin(item.type)), item.type)
            continue
        special = either(fastapi.Request, fastapi.BackgroundTasks, fastapi.SecurityScopes, _http.Response)
        if is_subclass(item.type, special):
            result[item.name] = new(item.type)
            continue
        where = fastapi._place(item, mark)
        is_dashed = where == "header" and mark.is_dashed
        name = (mark.alias if mark else None) or (item.name.replace("_", "-") if is_dashed else item.name)
        is_model = is_subclass(item.type, pydantic.BaseModel)
        if where in ["body", "form"]:
            bodies.append((item, name, where == "form" and not is_model or mark is not None and mark.embed is True))
        elif is_model:
            result[item.name] = deserialize_as(item.type, _http.part(where), pydantic._on_wire)
        else:
            result[item.name] = record_validations(_http.part(where)[name], mark.checks if mark else [])
    for item, name, is_embedded in bodies:
        set_location(item)
        entry_context().__has_body__ = True
        body = _http.part("body")
        result[item.name] = deserialize_as(
            item.type, body[name] if is_embedded or size(bodies) != 1 else body, pydantic._on_wire
        )
    return result


@call_model("fastapi.{Query,Path,Header,Cookie,Body,Form,File}")
def fastapi_query(default=None, alias=None, validation_alias=None, embed=False, convert_underscores=True, **more):
    checks = [
        text(name, "=", value)
        for name, value in more.items()
        if name in ["min_length", "max_length", "gt", "ge", "lt", "le"]
    ]
    return new(
        fastapi.Parameter,
        place="form" if called == "File" else called.lower(),
        alias=constant(validation_alias) or alias,
        embed=embed,
        is_dashed=convert_underscores is not False,
        checks=checks,
    )


@call_model("fastapi.HTTPBearer.__call__")
def httpbearer_call():
    token = extract(_http.part("header")["authorization"])
    return record(credentials=token, username=token, password=token, scheme=unknown())
