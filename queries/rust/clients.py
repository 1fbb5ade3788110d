"""The longer models of clients.toml."""

from prelude import cache, call_model, called, compute, get_member, new, redis, topic, unknown, write


@call_model("rdkafka.{FutureProducer,StreamConsumer}.{send,send_result}")
def future_producer_send(message):
    place = topic(message.__topic__)
    write(place, message._payload)
    write(place["key"], message._key)
    return unknown()


@call_model("redis._put")
def redis_put(name, value, ttl=None):
    place = cache(name, ttl=ttl)
    write(place, value)
    write(place["key"], compute(name))
    return unknown()


@call_model("redis.Command.{query,query_async,exec,exec_async}")
def command_query(self):
    given, connection = self._given, new(redis.Connection)
    if self.__name_of__ == "setex":
        return redis._put(given[0], given[2], given[1])
    return (
        redis._put(given[0], given[1], given[3])
        if self.__name_of__ == "set"
        else get_member(connection, self.__name_of__)(*given)
    )


@call_model("lettre.Message.*")
def message_any(self, value=None):
    self._parts["body" if called.endswith("part") else called] = value
    return self
