"""The longer models of utilities.toml."""

from prelude import (
    _helpers,
    append,
    call_model,
    called,
    constant,
    either,
    element,
    funcy,
    get_member,
    inferred,
    is_function,
    is_instance,
    items,
    known,
    many,
    new,
    opaque,
    parameters,
    possible_values,
    size,
    unknown,
    update,
    wraps,
)


# It runs once it has every argument that it needs.
@call_model("_helpers.curried")
def helpers_curried(function, first, options):
    def call(*placed, **more):
        placed, more = [*first, *placed], {**options, **more}
        if known(size(placed)) is not None:
            for parameter in parameters(function)[size(placed) :]:
                if parameter.is_required and parameter.name not in more:
                    return _helpers.curried(function, placed, more)
        return function(*placed, **more)

    return call if first or options else wraps(call, function)


@call_model("_helpers.composed")
def helpers_composed(functions):
    def call(*placed, **more):
        value = functions[0](*placed, **more)
        for function in functions[1:]:
            value = function(value)
        return value

    return call


@call_model("toolz.{thread_first,thread_last}")
def toolz_thread_first(value, *forms):
    for form in forms:
        if not is_instance(form, tuple):
            value = form(value)
        elif called == "thread_first":
            value = form[0](value, *form[1:])
        else:
            value = form[0](*form[1:], value)
    return value


@call_model("funcy.decorator")
def funcy_decorator(around):
    def decorate(function, *options, **named):
        def call(*placed, **more):
            one = new(funcy.Call, _func=function, _args=placed, _kwargs=more)
            return around(one, *options, **named)

        return wraps(call, function)

    if size(parameters(around)) == 1:
        return decorate
    return lambda *options, **named: lambda function: decorate(function, *options, **named)


@call_model("funcy.Call.__call__")
def call_call(self, *placed, **more):
    return self._func(*self._args, *placed, **{**self._kwargs, **more})


@call_model("_helpers.merged")
def helpers_merged(target, maps):
    for one in maps:
        update(target, one)
    return target


@call_model("_helpers.omit")
def helpers_omit(mapping, names):
    rest = {**mapping}
    for name in names:
        if constant(name) is None:
            return inferred(rest)
        del rest[name]
    return rest


# A key, a position or an attribute.
@call_model("_helpers.part")
def helpers_part(holder, name):
    parts = []
    for one in possible_values(holder):
        is_data = known(one) is None or is_instance(one, (dict, list))
        append(parts, one[name] if is_data else get_member(one, name))
    return either(*parts)


# A path is a list of keys, or is written as in `a.b[0]`.
@call_model("_helpers.steps")
def helpers_steps(path):
    if is_instance(path, list):
        return path
    if constant(path) is None:
        return [path]
    positions = {"0": 0, "1": 1, "2": 2, "3": 3, "-1": -1}
    names = path.replace("]", "").replace("[", ".").split(".")
    return [positions.get(name, name) for name in names if name]


@call_model("_helpers.at")
def helpers_at(value, path):
    for step in _helpers.steps(path):
        value = _helpers.part(value, step)
    return value


@call_model("_helpers.put")
def helpers_put(mapping, path, value):
    steps = _helpers.steps(path)
    if not is_instance(mapping, dict):
        mapping = {**mapping}
    if size(steps) == 1:
        mapping[steps[0]] = value
    elif known(size(steps)):
        mapping[steps[0]] = _helpers.put(mapping.get(steps[0], {}), steps[1:], value)
    else:
        mapping[unknown()] = inferred(value)
    return mapping


# These libraries take a path where a function is wanted.
@call_model("_helpers.getter")
def helpers_getter(given):
    if given is None:
        return lambda value: value
    if constant(given) is not None or is_instance(given, list) or given in [0, 1, 2, 3, -1]:
        return lambda value: _helpers.at(value, given)
    return given


@call_model("_helpers.glom")
def helpers_glom(target, spec):
    if constant(spec):
        return _helpers.at(target, spec)
    if is_instance(spec, dict):
        return {name: _helpers.glom(target, inner) for name, inner in items(spec)}
    if is_instance(spec, tuple):
        for inner in spec:
            target = _helpers.glom(target, inner)
        return target
    if is_instance(spec, list):
        return many(_helpers.glom(element(target), spec[0]))
    return spec(target) if is_function(spec) else opaque(target)
