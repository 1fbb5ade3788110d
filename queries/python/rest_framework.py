"""The longer models of rest_framework.toml."""

from prelude import (
    _http,
    _rows,
    call_model,
    class_attributes,
    class_of,
    constant,
    django,
    element,
    entry_or_member,
    get_member,
    has_member,
    has_value,
    is_function,
    is_instance,
    is_repository_class,
    many,
    model_members,
    named_entries,
    new,
    path_from_regex,
    recall,
    record,
    record_validations,
    remember,
    rest_framework,
    set_location,
    set_member,
    shallow_copy,
    text,
    unknown,
    value_model,
)


@value_model("rest_framework.Serializer.data")
def serializer_data(self):
    shown = self.instance if has_value(self.instance) else get_member(self, "validated_data", None)
    return (
        many(self.to_representation(element(shown)))
        if self.__keywords__.get("many") is True
        else self.to_representation(shown)
    )


@call_model("rest_framework._model_fields")
def rest_framework_model_fields(cls):
    meta, result = get_member(cls, "Meta"), {}
    model, names = get_member(meta, "model"), get_member(meta, "fields")
    declared = {name: item for name, item in class_attributes(cls).items() if is_instance(item, rest_framework.Field)}
    if not is_instance(names, list):
        own_names = [name for name, item in django._fields(model).items() if is_instance(item, django.models.Field)]
        names = [
            name
            for name in [_rows.key(model).__label__, *declared.keys(), *own_names]
            if name not in (get_member(meta, "exclude") or [])
        ]
    for name in names:
        set_location(
            name if name not in django._fields(model) or is_instance(get_member(meta, "fields"), list) else cls
        )
        member = model_members(model).get(name)
        options = {**(get_member(meta, "extra_kwargs") or {}).get(name, {})}
        is_fixed = is_instance(django._fields(model).get(name), django.models.Field) and [
            item for item in ["auto_now", "auto_now_add"] if django._fields(model)[name].__keywords__.get(item) is True
        ]
        if (
            name in (get_member(meta, "read_only_fields") or [])
            or member is None
            or is_instance(member, _rows.Column)
            and member.key is True
            and name == "id"
            or is_fixed
        ):
            options["read_only"] = True
        if is_instance(member, django.models.Relation):
            result[name] = declared.get(name) or rest_framework.RelatedField(many=member.many is True, **options)
        else:
            result[name] = declared.get(name) or rest_framework.Field(**options)
    return result


@call_model("rest_framework.Serializer.__bound__")
def serializer_bound(self, field):
    if not is_repository_class(class_of(field)) and not is_instance(field, rest_framework.HiddenField):
        return field
    result = shallow_copy(field)
    result.__context__, result.parent = self.context, self
    return result


@call_model("rest_framework.Serializer.to_representation")
def serializer_to_representation(self, instance):
    result = {}
    for name, field in named_entries(self.fields, True).items():
        options = field.__keywords__ or {}
        if options.get("write_only") is True:
            continue
        set_location(field)
        value = instance
        for part in [] if options.get("source") == "*" else (constant(options.get("source")) or name).split("."):
            value = entry_or_member(value, part)
            value = value() if is_function(value) else value
        if is_instance(field, rest_framework.SerializerMethodField):
            result[name] = get_member(self, options["method_name"] or text("get_", name))(value)
        elif has_value(value):
            result[name] = self.__bound__(field).to_representation(
                element(value) if options.get("many") is True else value
            )
    return result


@call_model("rest_framework.Serializer.to_internal_value")
def serializer_to_internal_value(self, data):
    result = {}
    for name, field in named_entries(self.fields, True).items():
        options = field.__keywords__ or {}
        set_location(field)
        value = (
            None
            if options.get("read_only") is True
            else unknown()
            if is_instance(field, rest_framework.HiddenField)
            else entry_or_member(data, name)
        )
        if not has_value(value):
            continue
        record_validations(
            value,
            [
                text(item, "=", options[item])
                for item in ["min_length", "max_length", "min_value", "max_value"]
                if item in options
            ]
            + ([text("validate_", name)] if has_member(self, text("validate_", name)) else []),
        )
        field = self.__bound__(field)
        value = field.run_validation(element(value) if options.get("many") is True else value)
        value = many(value) if options.get("many") is True else value
        if has_member(self, text("validate_", name)):
            value = get_member(self, text("validate_", name))(value)
        path, inner = (constant(options.get("source")) or name).split("."), result
        for part in path[:-1]:
            inner[part] = inner.get(part) or {}
            inner = inner[part]
        inner.update(value if path[-1] == "*" else {path[-1]: value})
    return result


@call_model("rest_framework.Serializer.is_valid")
def serializer_is_valid(self):
    is_many = self.__keywords__.get("many") is True
    checked_data = self.run_validation(element(self.initial_data) if is_many else self.initial_data)
    self.validated_data = many(checked_data) if is_many else checked_data
    return unknown()


@call_model("rest_framework.Serializer.save")
def serializer_save(self, **more):
    if self.__keywords__.get("many") is True:
        self.instance = many(self.create({**element(self.validated_data), **more}))
    elif has_value(self.instance):
        self.instance = self.update(self.instance, {**self.validated_data, **more})
    else:
        self.instance = self.create({**self.validated_data, **more})
    return self.instance


@call_model("rest_framework.ModelSerializer.update")
def model_serializer_update(instance, validated_data):
    for name, value in validated_data.items():
        set_member(instance, name, value)
    instance.save()
    return instance


@call_model("rest_framework.APIView.as_view")
def apiview_as_view(self, actions=None):
    router = new(_http.Router)
    for method, action in (
        actions or {item: item for item in ["get", "post", "put", "patch", "delete"] if has_member(self, item)}
    ).items():
        django._route(router, self, method, action, "", rest_framework.Request)
    return router


@call_model("rest_framework.APIView.__respond__")
def apiview_respond(self, result):
    renderers = [
        item
        for item in get_member(self, "renderer_classes", None) or []
        if is_repository_class(item) and has_member(item, "render")
    ]
    return _http.respond(
        new(renderers[0]).render(result.body) if renderers and is_instance(result, _http.Response) else result
    )


@call_model("rest_framework.action")
def rest_framework_action(methods=["get"], detail=False, url_path=None, serializer_class=None):
    def mark(function):
        remember(function, "action", record(methods=methods, detail=detail, path=url_path))
        return function

    return mark


@call_model("rest_framework.Router.register")
def router_register(self, prefix, viewset):
    prefix, end = path_from_regex(prefix), self.__end__
    item = text(
        prefix, "/{", get_member(viewset, "lookup_url_kwarg") or get_member(viewset, "lookup_field") or "pk", "}"
    )
    usual = [
        ("get", "list", prefix),
        ("post", "create", prefix),
        ("get", "retrieve", item),
        ("put", "update", item),
        ("patch", "partial_update", item),
        ("delete", "destroy", item),
    ]
    for name, function in class_attributes(viewset).items():
        options = recall(function, "action")
        if options is not None:
            usual.extend(
                [
                    (
                        method,
                        name,
                        text(item if options.detail is True else prefix, "/", path_from_regex(options.path or name)),
                    )
                    for method in options.methods
                ]
            )
    for method, action, path in usual:
        if has_member(viewset, action):
            django._route(self.__inner__, viewset, method, action, text(path, end), rest_framework.Request)


@call_model("rest_framework.ListModelMixin.list")
def list_model_mixin_list(self, request):
    data = self.get_serializer(self.filter_queryset(self.get_queryset()), many=True).data
    return self.get_paginated_response(data) if self.__pages__() else _http.Response(data)


@call_model("rest_framework.CreateModelMixin.create")
def create_model_mixin_create(self, request):
    serializer = self.get_serializer(data=request.data)
    serializer.is_valid()
    self.perform_create(serializer)
    return _http.Response(serializer.data)


@call_model("rest_framework.UpdateModelMixin.update")
def update_model_mixin_update(self, request):
    serializer = self.get_serializer(self.get_object(), data=request.data)
    serializer.is_valid()
    self.perform_update(serializer)
    return _http.Response(serializer.data)
