"""The longer models of fastapi.toml."""

from prelude import (
    _http,
    call_model,
    called,
    coerce,
    deserialize_as,
    either,
    element,
    extract,
    fastapi,
    filter_instances,
    gap,
    get_member,
    has_member,
    is_function,
    is_generator,
    is_instance,
    is_repository_class,
    is_subclass,
    mount,
    new,
    parameters,
    path_parameters,
    possible_values,
    pydantic,
    record,
    record_validations,
    remember,
    return_type,
    serialize_value,
    set_location,
    size,
    text,
    type_annotations,
    type_origin,
    unknown,
)


@call_model("fastapi.APIRouter.__init__")
def apirouter_init(self, prefix="", dependencies=[], routes=[]):
    self.__inner__, self.__needs__, self.state = new(_http.Router), dependencies, new(fastapi.State)
    mount(self, self.__inner__, prefix)
    remember("fastapi.app", self)
    for item in routes:
        mount(self.__inner__, item, "")


@call_model("fastapi.APIRouter.{api_route,route}")
def apirouter_api_route(self, path, **more):
    def register(handler):
        self.add_api_route(path, handler, **more)
        return handler

    return register


@call_model("fastapi._serve")
def fastapi_serve(handler, dependencies, said):
    try:
        for item in dependencies:
            fastapi._depend(item.target)
        result = fastapi._solve(handler)
    except fastapi.HTTPException as error:
        _http.respond({"detail": error.detail})
        return
    set_location(handler)
    _http.respond(filter_instances(result, _http.Response))
    result = either(*[item for item in possible_values(result) if not is_instance(item, _http.Response)])
    kind = said["response_model"] if "response_model" in said else return_type(handler)
    if kind is not None:
        result = deserialize_as(kind, result, pydantic._by_name)
    plain = serialize_value(result, pydantic._on_wire)
    for item in possible_values(element(plain) if is_instance(plain, list) else plain):
        _http.respond(pydantic._narrowed(item, said.get("response_model_include"), said.get("response_model_exclude")))


@call_model("fastapi._depend")
def fastapi_depend(target):
    if is_instance(target, (fastapi.Token, fastapi.HTTPBearer, fastapi.APIKeyHeader)):
        return target.__solved__()
    if target is fastapi.OAuth2PasswordRequestForm:
        return record(username=_http.body()["username"], password=_http.body()["password"])
    if is_subclass(target, pydantic.BaseModel):
        return deserialize_as(target, _http.part("query"), pydantic._on_wire)
    if is_function(target):
        return element(fastapi._solve(target)) if is_generator(target) else fastapi._solve(target)
    if is_repository_class(target):
        return target(
            **fastapi._arguments(get_member(new(target), "__init__", None) if has_member(target, "__init__") else None)
        )
    if has_member(target, "__call__"):
        return fastapi._depend(target.__call__)
    return unknown()


@call_model("fastapi._arguments")
def fastapi_arguments(function):
    result, bodies = {}, []
    for item in parameters(function):
        set_location(item)
        mark = (
            [
                note
                for note in [item.default] + type_annotations(item.type)
                if is_instance(note, (fastapi.Parameter, fastapi.Dependency))
            ]
            + [None]
        )[0]
        if is_instance(mark, fastapi.Dependency):
            result[item.name] = coerce(fastapi._depend(mark.target or type_origin(item.type)), item.type)
        elif item.name == "self":
            gap("the instance of a class-based view is not followed", _http.part("header"))
            result[item.name] = unknown()
        elif (
            is_subclass(item.type, fastapi.Request)
            or is_subclass(item.type, fastapi.BackgroundTasks)
            or is_subclass(item.type, _http.Response)
        ):
            result[item.name] = new(item.type)
        else:
            where = (
                mark.place
                if mark
                else "path"
                if item.name in path_parameters()
                else "body"
                if fastapi._is_model(item.type)
                else "form"
                if is_subclass(item.type, fastapi.UploadFile)
                else "query"
            )
            name = (mark.alias if mark else None) or (item.name.replace("_", "-") if where == "header" else item.name)
            if where in ["body", "form"]:
                bodies.append(
                    (
                        item,
                        name,
                        where == "form" and not fastapi._is_model(item.type) or mark is not None and mark.embed is True,
                    )
                )
            elif is_subclass(item.type, pydantic.BaseModel):
                result[item.name] = deserialize_as(item.type, _http.part(where), pydantic._on_wire)
            else:
                result[item.name] = record_validations(_http.part(where)[name], mark.checks if mark else [])
    for item, name, is_embedded in bodies:
        set_location(item)
        body = _http.part("body")
        result[item.name] = deserialize_as(
            item.type, body[name] if is_embedded or size(bodies) != 1 else body, pydantic._on_wire
        )
    return result


@call_model("fastapi.{Query,Path,Header,Cookie,Body,Form,File}")
def fastapi_query(default=None, alias=None, embed=False, **more):
    checks = [
        text(name, "=", value)
        for name, value in more.items()
        if name in ["min_length", "max_length", "gt", "ge", "lt", "le"]
    ]
    return new(
        fastapi.Parameter, place="form" if called == "File" else called.lower(), alias=alias, embed=embed, checks=checks
    )


@call_model("fastapi.HTTPBearer.__solved__")
def httpbearer_solved():
    token = extract(_http.part("header")["authorization"])
    return record(credentials=token, username=token, password=token, scheme=unknown())
