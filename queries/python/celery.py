"""The longer models of celery.toml."""

from prelude import (
    _tasks,
    call_model,
    celery,
    constant,
    gap,
    is_instance,
    is_subclass,
    many,
    new,
    recall,
    register_job,
    remember,
    unknown,
)


@call_model("{celery.shared_task,celery.Celery.task}")
def celery_shared_task(function=None, bind=False, name=None, base=None):
    def make(function):
        task = new(
            base if is_subclass(base, celery.Task) else celery.Task,
            __function__=function,
            __bind__=bind is True,
            name=constant(name) or _tasks.name(function),
        )
        register_job(lambda: task.__work__(), function)
        return remember("celery.task", task.name, task)

    return _tasks.decorator(function, make)


@call_model("{celery,celery.Celery}.signature")
def celery_signature(name, args=[], kwargs=None, *, immutable=False):
    if is_instance(name, celery.Canvas):
        return name
    task = recall("celery.task", constant(name))
    if task is None:
        gap("this task is not in the application, so its positional arguments have no names", args)
        task = new(celery.Task, __function__=lambda: unknown(), name=constant(name) or unknown())
    return task.signature(args, kwargs, immutable=immutable)


@call_model("celery.Canvas.{apply_async,apply}")
def canvas_apply_async(self, args=[], kwargs=None, *, link=None, link_error=None):
    results = self.__linked__(lambda: args, kwargs)
    for callback in celery._listed([link]):
        callback.__linked__(results, None)
    for errback in celery._listed([link_error]):
        errback.delay(unknown())
    return _tasks.result(lambda: results()[0])


@call_model("celery.Canvas.__linked__")
def canvas_linked(self, earlier, more):
    results = self.__send__(earlier, more)
    for callback in self.__link__:
        callback.__linked__(results, None)
    return results


@call_model("celery.Call.__send__")
def call_send(self, earlier, more):
    task = self.__task__
    placed = self.args if self.__immutable__ else [*earlier(), *self.args]
    _tasks.put(task.__topic__(), task.__parameters__(), placed, {**self.kwargs, **more})
    return lambda: [task.__work__()]


@call_model("celery.Chain.__send__")
def chain_send(self, earlier, more):
    for step in self.tasks:
        earlier = step.__linked__(earlier, more)
        more = None
    return earlier


@call_model("celery.Group.__send__")
def group_send(self, earlier, more):
    results = [member.__linked__(earlier, more) for member in self.tasks]
    return lambda: [many(*[result()[0] for result in results])]


@call_model("celery.chord")
def celery_chord(header, body=None):
    if body is None:
        return lambda body: celery.chord(header, body).delay()
    return celery.chain(header if is_instance(header, celery.Canvas) else celery.group(header), body)
