"""The longer models of kafka.toml."""

from prelude import (
    call_by_arity,
    call_if_defined,
    call_model,
    coerce,
    constant,
    element,
    filter_instances,
    gap,
    interpolate_settings,
    is_instance,
    is_repository_class,
    is_subclass,
    items,
    kafka,
    known,
    many,
    may_be_unknown,
    name_of,
    new,
    parameters,
    possible_values,
    register_job,
    return_type,
    set_place_property,
    size,
    text,
    topic,
    traces,
    type_arguments,
    unknown,
    unknown_instance,
    write,
    zipped,
)


@call_model("kafka._send")
def kafka_send(name, key, value):
    place = topic(name)
    write(place, value)
    write(place["key"], key)
    call_if_defined(value, "__sent__", place)
    return place


@call_model("kafka.Record.__typed__")
def record_typed(self, key=None, value=None):
    self._key, self._value = coerce(self._key, key), coerce(self._value, value)
    return self


# A producer's record starts with its topic, and may have a partition and a time before its key.
@call_model("kafka.Producer.send")
def producer_send(record, callback=None):
    if may_be_unknown(record):
        gap("a record that cannot be followed is sent", traces(record))
    for item in possible_values(filter_instances(record, kafka.Record)):
        items = item._given if item else None
        if items:
            at = 4 if size(items) == 6 else -1
            kafka._send(items[0], items[at - 1] if size(items) != 2 else None, items[at])
    return unknown()


@call_model("kafka.Consumer.poll")
def consumer_poll(self):
    place = kafka._read(self._topics or unknown())
    return many(new(kafka.Record, _key=place["key"], _value=place))


@call_model("kafka.KafkaListener.__annotating__")
def kafka_listener_annotating(said):
    def listen(function):
        def run():
            names = said().get("topics") or unknown()
            place = kafka._read(interpolate_settings(element(names) if is_instance(names, list) is True else names))
            own, *rest = parameters(function)
            received = new(kafka.Record, _key=place["key"], _value=place)
            data = [one for one in rest if is_repository_class(one.type) or is_subclass(one.type, kafka.Record)] + rest
            passed = lambda one: (
                unknown() if one.name != data[0].name else received if is_subclass(one.type, kafka.Record) else place
            )
            function(unknown_instance(own.type), *[passed(one) for one in rest])

        register_job(run, function)
        return function

    return listen


# Spring Cloud Stream binds the function that a bean gives to topics, by the bean's name.
@call_model("kafka.Bean.__annotating__")
def bean_annotating(said):
    def bind(function):
        def bound(end):
            return constant(
                interpolate_settings(text("${spring.cloud.stream.bindings.", name_of(function), end, ".destination}"))
            )

        def received(name, kind):
            return coerce(
                new(kafka.StreamsBuilder).stream(name) if is_subclass(kind, kafka.Stream) else kafka._read(name), kind
            )

        def run():
            names = [item for item in [bound("-in-0"), bound("-in-1")] if item]
            if names and not type_arguments(return_type(function)):
                return gap(
                    "the type of a function that is bound to a topic is not known", next="import its interface by name"
                )
            worker = function(*[unknown_instance(item.type) for item in parameters(function)])
            result = call_by_arity(
                worker, [received(name, kind) for name, kind in zipped(names, type_arguments(return_type(function)))]
            )
            if bound("-out-0"):
                result.to(bound("-out-0")) if filter_instances(result, kafka.Stream) else kafka._send(
                    bound("-out-0"), None, result
                )

        register_job(run, function) if bound("-in-0") or bound("-out-0") else None
        return function

    return bind


@call_model("kafka.NewTopic.config")
def new_topic_config(self, key, value):
    set_place_property(self.__place__, key, value) if key in [
        "retention.ms",
        "retention.bytes",
        "cleanup.policy",
    ] and known(value) else None
    return self


@call_model("kafka.NewTopic.configs")
def new_topic_configs(self, all):
    for key, value in items(all):
        self.config(constant(key) or "", value)
    return self
