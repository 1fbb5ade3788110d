"""The longer models of messaging.toml."""

from prelude import (
    cache,
    call_model,
    called,
    celery,
    compute,
    constant,
    either,
    element,
    gap,
    import_path,
    index,
    is_function,
    is_instance,
    items,
    module_of,
    name_of,
    new,
    parameters,
    record,
    redis,
    register_job,
    remember,
    text,
    topic,
    unknown,
    without_null_or_err,
    write,
    zipped,
)


@call_model("kafka.Producer.{send,send_and_wait,produce}")
def producer_send(self, topic_name=None, value=None, key=None, headers=None, **more):
    place = topic(topic_name or more.get("topic"))
    write(place, self.__encode__(value) if self.__encode__ else value)
    write(place["key"], key)
    write(place["headers"], {**headers})
    return unknown()


@call_model("kafka.Consumer.__init__")
def consumer_init(self, *topics, value_deserializer=None):
    self.__topics__ = without_null_or_err(either(*[item for item in topics if not is_instance(item, dict)]))
    self.__decode__ = value_deserializer if is_function(value_deserializer) else None


@call_model("kafka.Consumer.{getone,__next__}")
def consumer_getone(self):
    place = topic(self.__topics__)
    return record(
        value=self.__decode__(place) if self.__decode__ else place,
        key=place["key"],
        headers=items(place["headers"]),
        topic=self.__topics__,
        partition=unknown(),
        offset=unknown(),
        timestamp=unknown(),
    )


# A task's arguments wait in a queue, which is a topic of the task's name.
@call_model("{celery.shared_task,celery.Celery.task}")
def celery_shared_task(function=None, bind=False, name=None):
    def make(function):
        names = [item.name for item in parameters(function)][1 if bind is True else 0 :]
        task = new(
            celery.Task,
            __function__=function,
            __names__=names,
            __bind__=bind is True,
            name=constant(name) or text(module_of(function), ".", name_of(function)),
        )
        register_job(lambda: task(**{item: topic(task.name)[item] for item in names}), function)
        return remember("celery.task", task.name, task)

    return make(function) if is_function(function) else make


@call_model("celery.Task.{delay,delay_on_commit,s,si}")
def task_delay(self, *placed, **more):
    write(topic(self.name), {**dict(zipped(self.__names__, placed)), **more})
    return unknown()


@call_model("rq.Queue.enqueue")
def queue_enqueue(function, *placed, **more):
    target = import_path(function)
    target(*placed, **more) if is_function(target) else gap(
        "the function that this job runs is only known at run time", [placed, more]
    )
    return unknown()


@call_model("redis._put")
def redis_put(name, value, ttl=None):
    place = cache(name, ttl=ttl)
    write(place, value)
    write(place["key"], compute(name))
    return unknown()


@call_model("redis.Redis.get_or_set")
def redis_get_or_set(name, default, timeout=None):
    redis._put(name, default() if is_function(default) else default, timeout)
    return cache(name)


@call_model("elasticsearch.Elasticsearch.{index,create,update}")
def elasticsearch_index(index_name=None, document=None, body=None, doc=None, id=None, **more):
    place = index(index_name or more.get("index"))
    write(place, [document, doc, body.get("doc") if called == "update" else body])
    write(place["_id"], id)
    return unknown()


@call_model("elasticsearch.{bulk,async_bulk,streaming_bulk}")
def elasticsearch_bulk(client, actions, **more):
    action = element(actions)
    return write(index(action.get("_index") or more.get("index")), action.get("_source") or action)
