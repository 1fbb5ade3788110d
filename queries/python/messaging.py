"""The longer models of messaging.toml."""

from prelude import (
    cache,
    call_model,
    called,
    compute,
    either,
    element,
    index,
    is_function,
    is_instance,
    items,
    record,
    redis,
    topic,
    unknown,
    without_null_or_err,
    write,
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
