"""The longer models of queues.toml."""

from prelude import (
    _tasks,
    arq,
    call_model,
    constant,
    dramatiq,
    functools,
    get_member,
    is_function,
    is_instance,
    logging,
    modules_assigning,
    name_of,
    named_entries,
    new,
    recall,
    record,
    register_job,
    remember,
    unknown,
)


@call_model("rq.Queue.enqueue")
def queue_enqueue(f, *placed, **more):
    if "args" in named_entries(more) or "kwargs" in named_entries(more):
        return _tasks.pickled(f, more.get("args", []), more.get("kwargs"))
    options = "job_timeout description result_ttl ttl failure_ttl depends_on job_id at_front meta retry repeat pipeline"
    return _tasks.pickled(f, placed, _tasks.without(more, options.split()))


@call_model("dramatiq.actor")
def dramatiq_actor(fn=None, *, actor_name=None):
    def make(function):
        actor = new(dramatiq.Actor, __function__=function, actor_name=constant(actor_name) or name_of(function))
        actor.logger = new(logging.Logger)
        register_job(lambda: actor.__work__(), function)
        return remember("dramatiq.actor", actor.actor_name, actor)

    return _tasks.decorator(fn, make)


# In a pipeline, `earlier` gives the result that goes after the message's own arguments.
@call_model("dramatiq.Message.__send__")
def message_send(self, earlier):
    actor = self.__actor__
    if actor is None:
        actor = recall("dramatiq.actor", self.actor_name)
    if actor is None:
        _tasks.put(self.actor_name, [], self.args, self.kwargs)
        return lambda: unknown()
    placed = self.args if earlier is None or self.__ignores__ else [*self.args, earlier()]
    _tasks.put(actor.actor_name, _tasks.names(actor.__function__), placed, self.kwargs)
    if self.__then__ is not None:
        callback = recall("dramatiq.actor", self.__then__) if constant(self.__then__) else self.__then__
        callback.send({"args": self.args, "kwargs": self.kwargs}, actor.__work__())
    return lambda: actor.__work__()


@call_model("dramatiq.Pipeline.__send__")
def pipeline_send(self, earlier):
    for child in self.children:
        earlier = child.__send__(earlier)
    return earlier


# A result goes after the next task's own arguments. A tuple or a map is spread.
@call_model("huey.Task.__send__")
def task_send(self, placed, more):
    wrapper = self.__wrapper__
    done = _tasks.pickled(wrapper.func, [*self.args, *placed], {**more, **self.kwargs})
    for task in self.__then__:
        result = done.get()
        if is_instance(result, dict):
            done = task.__send__([], result)
        else:
            done = task.__send__(result if is_instance(result, tuple) else [] if result is None else [result], None)
    return done


@call_model("arq.ArqRedis.enqueue_job")
def arq_redis_enqueue_job(function, *placed, **more):
    more = _tasks.without(more, ["_job_id", "_queue_name", "_defer_until", "_defer_by", "_expires", "_job_try"])
    for module in modules_assigning("WorkerSettings"):
        for listed in get_member(module.WorkerSettings, "functions", []):
            job = listed if is_instance(listed, record) else arq.func(listed)
            if constant(function) and job.name == constant(function):
                start = get_member(module.WorkerSettings, "on_startup", None)
                return _tasks.pickled(job.coroutine, placed, more, job.name, functools.partial(arq._context, start))
    return _tasks.pickled(unknown(), placed, more, constant(function))


@call_model("arq._context")
def arq_context(on_startup):
    context = {"redis": new(arq.ArqRedis), **unknown()}
    if is_function(on_startup):
        on_startup(context)
    return context
