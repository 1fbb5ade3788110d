"""The longer models of kafka_streams.toml."""

from prelude import (
    call_by_arity,
    call_if_defined,
    call_model,
    called,
    class_of,
    constant,
    either,
    element,
    entry_context,
    filter_instances,
    gap,
    generics,
    get_member,
    get_raw_member,
    has_member,
    is_function,
    is_instance,
    is_repository_class,
    join_key,
    kafka,
    known,
    may_be_unknown,
    method_reference,
    new,
    opaque,
    record_dataset_flow,
    set_raw_member,
    shallow_copy,
    text,
    traces,
    unknown,
    unknown_instance,
    write,
)


@call_model("kafka.StreamsBuilder.{stream,table,globalTable}")
def streams_builder_stream(*all):
    place = kafka._read(([item for item in all if is_instance(item, kafka.Serde) is not True] + [unknown()])[0])
    result = new(kafka.Stream, _key=place["key"], _value=place, _from=place)
    kinds = [item._kinds for item in all[1:] if is_instance(item, kafka.Options) is True and item._kinds] + [generics]
    return result.__typed__(*kinds[0])


@call_model("kafka.Stream._pairs")
def stream_pairs(self, made):
    pairs, rest = (
        filter_instances(made, kafka.KeyValue),
        either(opaque(traces(made)), unknown()) if may_be_unknown(made) else None,
    )
    return self._with(either(pairs.key if pairs else None, rest), either(pairs.value if pairs else None, rest))


@call_model("kafka.Stream.to")
def stream_to(self, *all):
    name = ([item for item in all if is_instance(item, kafka.Serde) is not True] + [unknown()])[0]
    name = (
        call_by_arity(name, (self._key, self._value, unknown()))
        if is_function(name) or is_repository_class(class_of(name))
        else name
    )
    place = kafka._send(name, self._key, self._value)
    write(place, self._chosen)
    if may_be_unknown(self._value) and traces(self._from):
        record_dataset_flow(self._from, place)
    elif may_be_unknown(self._value):
        gap("it is not known which stream is written to this topic")


# With a global table, or by a foreign key, a function that gives the other side's key comes first.
@call_model("kafka.Stream.{join,leftJoin,outerJoin}")
def stream_join(self, other, first, second=None):
    other = either(
        filter_instances(other, kafka.Stream), unknown_instance(kafka.Stream) if may_be_unknown(other) else None
    )
    is_chosen = is_function(second) or is_repository_class(second) or is_repository_class(class_of(second))
    key = self._call_on_value(first) if is_chosen else self._key
    ours, theirs = (
        either(self._value, None) if called == "outerJoin" else self._value,
        either(other._value, None) if called != "join" else other._value,
    )
    value = call_by_arity(second if is_chosen else first, (ours, theirs), (self._key, ours, theirs))
    return self._with(
        either(self._key, other._key) if called == "outerJoin" else self._key,
        value,
        join_key(traces(key), traces(other._key)),
        other,
    )


@call_model("kafka.Stream.groupBy")
def stream_group_by(self, function):
    result = self._call(function)
    return (
        self._pairs(result) if filter_instances(result, kafka.KeyValue) else self._with(result, self._value)
    ).groupByKey()


@call_model("kafka.Stream.windowedBy")
def stream_windowed_by(self):
    result = shallow_copy(self)
    result._key = new(kafka.Windowed, _key=self._key)
    return result


@call_model("kafka.Stream.cogroup")
def stream_cogroup(self, first, second=None):
    result = self._with(self._key, self._value, None, first if second else None)
    result._parts = [*(self._parts or []), (first, second) if second else (self, first)]
    return result


# Twice, so that what one record has left is seen by the next.
@call_model("kafka.Stream.aggregate")
def stream_aggregate(self, start, function=None):
    total, key = (
        call_by_arity(start, ()),
        call_if_defined(self._key, "__dump__") if is_instance(self._key, kafka.Windowed) is True else self._key,
    )
    for again in [False, True]:
        for stream, step in self._parts or [(self, function)]:
            total = either(total, call_by_arity(step, (key, stream._value, total)))
    return self._with(self._key, total)


@call_model("kafka.Branches._add")
def branches_add(self, stream, options, number):
    function = get_member(options, "_function", None)
    result = call_by_arity(function, (stream,)) if function else stream
    self._all[text(self._start, get_member(options, "_name", None) or number)] = result


@call_model("kafka.Branches.branch")
def branches_branch(self, test, options=None):
    self._count = self._count + 1
    self._add(self._stream.filter(test), options, self._count)
    return self


# A processor runs twice too, and then whatever it has scheduled.
@call_model("kafka.Stream.{process,processValues,transform,flatTransform,transformValues,flatTransformValues}")
def stream_process(self, supplier):
    worker, sent = call_by_arity(supplier, ()), new(kafka.Context, _later=[], _key=None, _value=None)
    if not is_repository_class(class_of(known(worker))) and not is_function(worker):
        return self._with(either(opaque(self._key), unknown()), either(opaque(self._value), unknown()))
    worker.init(sent) if has_member(worker, "init") is True else None
    received = new(kafka.Record, _key=self._key, _value=self._value)
    for again in [False, True]:
        if "rocess" in called:
            call_by_arity(
                worker if is_function(worker) else method_reference(worker, "process", None),
                (shallow_copy(received),),
                (self._key, self._value),
            )
            continue
        result = self._call_on_value(method_reference(worker, "transform", None))
        result = element(result) if called.startswith("flat") else result
        pair = self._with(self._key, result) if called.endswith("Values") else self._pairs(result)
        sent._keep(pair._key, pair._value)
    for later in sent._later:
        call_by_arity(later, (unknown(),))
    return self._with(sent._key, sent._value)


@call_model("kafka.Context.forward")
def context_forward(self, first, second=None):
    record_sent = filter_instances(first, kafka.Record)
    return (
        self._keep(record_sent._key, record_sent._value)
        if record_sent
        else self._keep(first, either(second, first if second is None else None))
    )


@call_model("kafka.Context.getStateStore")
def context_get_state_store(name):
    key = text("store ", constant(name) or "")
    return get_raw_member(entry_context(), key) or set_raw_member(
        entry_context(), key, new(kafka.Store, _key=None, _value=None)
    )


@call_model("kafka.Topology._parents")
def topology_parents(self, names):
    items = [self._nodes[name] for name in names if constant(name) and name in self._nodes]
    result = items[0] if items else unknown_instance(kafka.Stream)
    for other in items[1:]:
        result = result.merge(other)
    return result


@call_model("kafka.Topology.addSource")
def topology_add_source(self, *all):
    name, *topics = [item for item in all if constant(item)] or [unknown()]
    self._nodes[name] = new(kafka.StreamsBuilder).stream(topics or unknown())
    return self


@call_model("kafka.Topology.addProcessor")
def topology_add_processor(self, name, supplier, *parents):
    self._nodes[name] = self._parents(parents).process(supplier)
    return self
