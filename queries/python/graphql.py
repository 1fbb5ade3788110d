"""The longer models of graphql.toml."""

from prelude import (
    _graphql,
    _http,
    _rows,
    call_model,
    called,
    class_attributes,
    class_of,
    constant,
    dataclasses,
    deserialize_as,
    either,
    element,
    entry_or_member,
    fields,
    filter_instances,
    get_member,
    graphene,
    has_member,
    has_value,
    import_path,
    is_function,
    is_instance,
    is_subclass,
    known,
    many,
    memoize,
    model_members,
    name_of,
    named_entries,
    new,
    parameters,
    possible_values,
    promise,
    recall,
    record,
    return_type,
    serialize_value,
    set_location,
    set_member,
    set_raw_member,
    shallow_copy,
    strawberry,
    strawberry_django,
    text,
    type_origin,
    unknown,
    unknown_instance,
    value_model,
)


@value_model("graphene.Field.{type,of_type}")
def field_type(self):
    kind = (
        self
        if called == "type" and is_instance(self, (graphene.List, graphene.NonNull))
        else class_of(self)
        if is_instance(self, graphene.Scalar)
        else self.__kind__
    )
    return kind() if is_function(kind) else kind


@call_model("graphene._kind")
def graphene_kind(field):
    kind = (
        field.__kind__
        if is_instance(field, graphene.Field)
        else class_of(field)
        if is_instance(field, graphene.InputObjectType)
        else field
    )
    kind = kind() if is_function(kind) else import_path(kind) if constant(kind) else kind
    return graphene._kind(kind) if is_instance(kind, graphene.Field) else kind


@call_model("graphene._arguments")
def graphene_arguments(declared, data, depth=0):
    result = new(graphene.Input)
    for name, field in declared.items():
        if graphene._is_field(field):
            set_location(field)
            value, kind = data[constant(field.__keywords__.get("name")) or _graphql.wire(name)], graphene._kind(field)
            if is_subclass(kind, graphene.InputObjectType) and depth != 3:
                value = graphene._arguments(class_attributes(kind), value, depth + 1)
            result[name] = many(value) if graphene._is_list(field) else value
    return result


@call_model("graphene.ObjectType.__init__")
def object_type_init(self, **given):
    for name, value in named_entries(given, True).items():
        set_raw_member(self, name, value)


@call_model("graphene._shown")
def graphene_shown(value, depth=0):
    value = promise._settled(value)
    result = [_graphql.scalars(value)]
    for item in possible_values(
        filter_instances(either(value, element(filter_instances(value, list))), (graphene.ObjectType, dict))
    ):
        if item is not None and depth != 3:
            result.append(
                {
                    _graphql.wire(name): graphene._shown(inner, depth + 1)
                    for name, inner in named_entries(item, True).items()
                }
            )
    return either(*result)


@call_model("graphene._mutate")
def graphene_mutate(name, cls):
    method = (
        [item for item in ["perform_mutation", "mutate_and_get_payload", "mutate"] if has_member(cls, item)]
        + ["mutate"]
    )[0]

    def serve(handler):
        is_relay = method == "mutate_and_get_payload"
        given = graphene._arguments(
            class_attributes(get_member(cls, "Input" if is_relay else "Arguments")),
            _http.part("body")["input"] if is_relay else _http.part("body"),
        )
        _http.respond(graphene._shown(get_member(cls, method)(None, _graphql.info(), **given)))

    return _graphql.serve(name, cls, serve)


@call_model("graphene._resolve")
def graphene_resolve(cls, model, name, field, is_root):
    wire = constant(field.__keywords__.get("name")) or _graphql.wire(name)
    resolver = field.__keywords__.get("resolver") or get_member(cls, text("resolve_", name))

    def serve(handler):
        set_location(field)
        root = new(model) if model is not None else unknown()
        if is_function(resolver):
            first = (parameters(resolver) + [None])[0]
            given = graphene._arguments(field.__keywords__, _http.part("body") if is_root else _http.part("body")[wire])
            value = resolver(
                unknown_instance(first.type) if first and known(first.type) else root, _graphql.info(), **given
            )
        else:
            value = (
                entry_or_member(root, constant(field.__keywords__.get("source")) or name) if model is not None else None
            )
        _http.respond(graphene._shown(value) if is_root else {wire: graphene._shown(value)})

    if model is not None or is_function(resolver):
        _graphql.serve(
            text(name_of(cls), ".", wire) if is_root else name_of(cls),
            resolver if is_function(resolver) and is_root else cls,
            serve,
        )


@call_model("graphene.ObjectType.__defined__")
def object_type_defined(self):
    self.__settle__()
    meta = class_attributes(self, own=True).get("Meta")
    model = type_origin(get_member(meta, "model")) if is_subclass(get_member(meta, "model"), _rows.Row) else None
    is_root = has_value(
        element([item for item in ["Query", "Queries", "Mutation", "Mutations"] if name_of(self).endswith(item)])
    )
    declared = {
        name: item
        for name, item in (class_attributes(self, own=True) if is_root else class_attributes(self)).items()
        if is_instance(item, graphene.Field)
    }
    if model is not None and is_subclass(self, graphene.ModelType):
        only = get_member(meta, "fields") or get_member(meta, "only_fields")
        left_out = get_member(meta, "exclude") or get_member(meta, "exclude_fields") or []
        for name in _rows.columns(model).keys():
            if (
                name not in declared
                and not (name.endswith("_id") and name.removesuffix("_id") in model_members(model))
                and (not is_instance(only, list) or name in only)
                and name not in left_out
            ):
                declared[name] = graphene.Scalar()
    for name, field in declared.items():
        if field.__mutation__ is not None:
            graphene._mutate(text(name_of(self), ".", _graphql.wire(name)), field.__mutation__)
        else:
            graphene._resolve(self, model, name, field, is_root)


@call_model("strawberry.field")
def strawberry_field(function=None, resolver=None, name=None, field_name=None):
    make = lambda function: new(strawberry.Field, resolver=function, name=name, field_name=field_name)
    return make(function or resolver)


@call_model("strawberry._fields")
def strawberry_fields(cls):
    if not recall(cls, "dataclass"):
        return None
    shown = [
        one
        for one in fields(cls)
        if not is_subclass(one.type, strawberry.Private)
        and not (is_instance(one.default, strawberry.Field) and one.default.resolver)
    ]
    wire = lambda one: (
        (one.default.name if is_instance(one.default, strawberry.Field) else None) or _graphql.wire(one.name)
    )
    return [record(name=one.name, read=wire(one), write=wire(one)) for one in shown]


@call_model("strawberry._resolve")
def strawberry_resolve(cls, name, field):
    wire, is_root = (
        field.name or _graphql.wire(name),
        has_value(
            element(
                [
                    item
                    for item in ["Query", "Queries", "Mutation", "Mutations", "Subscription"]
                    if name_of(cls).endswith(item)
                ]
            )
        ),
    )

    def serve(handler):
        given, body = {}, _http.part("body") if is_root else _http.part("body")[wire]
        for item in parameters(handler):
            set_location(item)
            given[item.name] = (
                unknown_instance(cls)
                if item.name in ["self", "root"]
                else _graphql.info()
                if item.name == "info"
                else deserialize_as(item.type, body[_graphql.wire(item.name)], strawberry._fields)
            )
        result = handler(**given)
        result = serialize_value(
            deserialize_as(return_type(handler), result, strawberry._readable) if return_type(handler) else result,
            strawberry._fields,
        )
        _http.respond(result if is_root else {wire: result})

    return _graphql.serve(text(name_of(cls), ".", wire) if is_root else name_of(cls), field.resolver, serve)


@call_model("strawberry.type")
def strawberry_type(cls=None):
    if cls is None:
        return strawberry.type
    for name, field in class_attributes(cls, own=True).items():
        if is_instance(field, strawberry.Field) and field.resolver is not None:
            strawberry._resolve(cls, name, field)
    return dataclasses.dataclass(cls)


# A field with no resolver is the model's column of the same name.
@call_model("strawberry_django._serve")
def strawberry_django_serve(cls, model, listed, exclude):
    columns, shown = _rows.columns(model), {}
    for name in columns.keys():
        if listed == "__all__" or name in (listed or []) or exclude and name not in exclude:
            shown[_graphql.wire(name)] = name
    for one in fields(cls):
        options = one.default if is_instance(one.default, strawberry.Field) else new(strawberry.Field)
        if options.resolver is None and (options.field_name or one.name) in columns:
            shown[options.name or _graphql.wire(one.name)] = options.field_name or one.name
    _http.respond({wire: get_member(new(model), name) for wire, name in shown.items()})


@call_model("strawberry_django.type")
def strawberry_django_type(model, *, fields=None, exclude=None):
    def make(cls):
        _graphql.serve(name_of(cls), cls, lambda handler: strawberry_django._serve(cls, model, fields, exclude))
        return strawberry.type(cls)

    return make


@call_model("graphene.Type.__init_subclass_with_meta__")
def type_init_subclass_with_meta(self, _meta=None, model=None, name=None):
    result = known(_meta) or new(graphene.Options, model=model)
    result.fields = {key: item for key, item in class_attributes(self).items() if graphene._is_field(item)}
    result.name, result.arguments = name or name_of(self), {}
    return set_member(self, "_meta", result)


@call_model("graphene.Type.{__defined__,__settle__}")
def type_defined(self):
    options = class_attributes(class_attributes(self, own=True).get("Meta"))
    if options.get("abstract") is not True:
        self.__init_subclass_with_meta__(**options)


@call_model("promise.DataLoader.load")
def data_loader_load(self, key):
    # What is loaded does not depend on the key, as far as columns go.
    found = memoize(class_of(self), "loaded", lambda: element(promise._settled(self.batch_load_fn(many(unknown())))))
    return promise.Promise.resolve(shallow_copy(found))
