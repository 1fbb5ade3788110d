"""The longer models of tasks.toml."""

from prelude import (
    _tasks,
    call_as_inferred,
    call_if_defined,
    call_model,
    constant,
    enumerated,
    gap,
    import_path,
    inferred,
    is_function,
    known,
    many,
    opaque,
    size,
    topic,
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


# These queues pickle the arguments, so the function gets the very objects that the caller had. The queue is a
# topic only if the function is elsewhere.
@call_model("_tasks.pickled")
def tasks_pickled(target, placed, more, name=None):
    function = call_if_defined(import_path(target), "__plain__")
    if not is_function(function):
        if constant(name or target):
            _tasks.put(name or target, [], placed, more)
        gap("the function that this job runs is not known", [placed, more], next="name the function in the code")
        return _tasks.result(lambda: opaque(placed, more))
    result = function(*placed, **more)
    return _tasks.result(lambda: result)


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
