"""The longer models of tasks.toml."""

from prelude import (
    _rows,
    _tasks,
    append,
    call_as_inferred,
    call_if_defined,
    call_model,
    class_of,
    constant,
    contains_tracked,
    either,
    element,
    enumerated,
    extend,
    fields,
    gap,
    get_member,
    import_path,
    inferred,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    keys,
    known,
    many,
    memoize,
    name_of,
    named_entries,
    new,
    opaque,
    parameters,
    possible_values,
    recall,
    register_job,
    remember,
    size,
    topic,
    traces,
    unknown_instance,
    unlisted_entries,
    unwrapped,
    write,
    zipped,
)


# Positional arguments by the names of their parameters.
@call_model("_tasks.named")
def tasks_named(names, placed):
    if known(size(placed)) is not None:
        return dict(zipped(names, placed))
    return {name: inferred(placed[place]) for place, name in enumerated(names, 0)}


@call_model("_tasks.put")
def tasks_put(name, names, placed, more):
    write(topic(name), _tasks.named(names, placed))
    write(topic(name), {"args": placed[size(names) :] if known(size(placed)) is not None or not names else None})
    write(topic(name), {**more})


# Runs a task as a worker does, which has only the message. What has no parameter of its own is in `args`.
@call_model("_tasks.work")
def tasks_work(function, name, names):
    message = topic(name)
    named = {parameter: message[parameter] for parameter in names}
    rest = {**message}
    del rest["args"]
    return function(*many(inferred(message["args"])), **{**rest, **named})


# What a message cannot say of an argument: the class of an object, or the very class or function that is passed.
@call_model("_tasks.kinds")
def tasks_kinds(value):
    kinds = []
    for one in possible_values(known(value)):
        if is_function(one) or is_repository_class(class_of(one)):
            append(kinds, one if is_function(one) else class_of(one))
    return either(*kinds) if kinds else None


# An object goes member by member. A row is not copied: the job reads it from its table.
@call_model("_tasks.members")
def tasks_members(objects):
    members = {}
    for one in possible_values(objects):
        if is_repository_class(class_of(one)) and not is_instance(one, _rows.Row):
            for name in [*[field.name for field in fields(class_of(one))], *named_entries(one, True).keys()]:
                members[name] = either(members.get(name), get_member(one, name))
    return members


@call_model("_tasks.unpickled")
def tasks_unpickled(data, kinds, form, members):
    made = []
    for kind in possible_values(kinds):
        if form == "itself" or is_function(kind):
            append(made, kind)
        elif is_subclass(kind, _rows.Row):
            append(made, unknown_instance(kind))
        else:
            append(made, new(kind, **{name: data[name] for name in members}))
    return many(*made) if form == "list" else either(*made)


# These queues pickle the arguments, so objects keep their classes. A job runs once for each set of those.
# `start` gives the arguments that the worker puts first.
@call_model("_tasks.pickled")
def tasks_pickled(target, placed, more, name=None, start=None):
    function = call_if_defined(import_path(target), "__plain__")
    if not is_function(function):
        if constant(name or target):
            _tasks.put(name or target, [], placed, more)
        gap("the function that this job runs is not known", [placed, more], next="name the function in the code")
        return _tasks.result(lambda: opaque(placed, more))
    if name_of(function) is None:
        result = function(*placed, **more)
        return _tasks.result(lambda: result)
    name, names = name or _tasks.name(function), _tasks.names(function, 1 if start else 0)
    given, shapes, key = {**_tasks.named(names, placed), **more}, {}, [name, unwrapped(function)]
    for parameter, value in named_entries(given, True).items():
        is_list = is_instance(value, list) is True
        objects = element(value) if is_list else value
        kinds = _tasks.kinds(objects)
        form = "list" if is_list else "itself" if kinds and kinds is known(value) else "one"
        members = {} if kinds is None or form == "itself" else _tasks.members(known(objects))
        shapes[parameter] = (kinds, form, keys(members))
        extend(key, [parameter, kinds, form, *keys(members)])
        if kinds is not None:
            given[parameter] = [members, traces(objects)]
    rest = placed[size(names) :] if known(size(placed)) is not None or not names else None
    write(topic(name), [given, {"args": rest}])
    is_open = contains_tracked(rest, unlisted_entries(given))

    def work():
        message, named = topic(name), {}
        for parameter, (kinds, form, members) in shapes.items():
            data = message[parameter]
            named[parameter] = data if kinds is None else _tasks.unpickled(data, kinds, form, members)
        if start:
            named[parameters(function)[0].name] = start()
        if is_open:
            return _tasks.work(lambda *placed, **more: function(*placed, **{**more, **named}), name, names)
        return function(**named)

    if size(parameters(function)) == size(parameters(unwrapped(function))):
        memoize(*key, "open" if is_open else "closed", lambda: register_job(work, function))
    elif _tasks.is_new(key, function):
        register_job(work, function)
    return _tasks.result(work)


# A bound method cannot be a key, but a set of values tells two of them apart.
@call_model("_tasks.is_new")
def tasks_is_new(key, method):
    before = recall(*key)
    remember(*key, method)
    return before is None or size(possible_values(recall(*key))) != size(possible_values(before))


@call_model("_tasks.guessed")
def tasks_guessed(task, placed, more):
    if is_function(task):
        return call_as_inferred(lambda: _tasks.pickled(task, placed, more))
    gap(
        "a traced value is handed to a task that cannot be followed",
        [placed, more],
        cause="the type of a receiver is not known",
        next="declare the type of the receiver",
    )
    return opaque(placed, more)


# The named arguments that are for the task, and not for its queue.
@call_model("_tasks.without")
def tasks_without(more, options):
    rest = {**more}
    for name in options:
        del rest[name]
    return rest
