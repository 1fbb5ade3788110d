"""The longer models of rest_framework.toml."""

from prelude import (
    _http,
    add_base,
    call_model,
    class_attributes,
    constant,
    django,
    either,
    element,
    filter_instances,
    gap,
    get_member,
    has_member,
    has_value,
    import_path,
    inferred,
    is_fully_known,
    is_function,
    is_instance,
    is_optional,
    is_repository_class,
    is_subclass,
    known,
    many,
    memoize,
    name_of,
    named_entries,
    new,
    path_from_regex,
    possible_values,
    recall,
    record,
    remember,
    render_template,
    rest_framework,
    text,
    type_origin,
    unknown,
    unknown_origin,
    unwrapped,
    without_null_or_err,
    wraps,
)


# The classes that a setting names, as a list or alone.
@call_model("rest_framework._classes")
def rest_framework_classes(name):
    def find():
        paths = rest_framework._setting(name)
        if filter_instances(paths, list):
            return [import_path(path) for path in filter_instances(paths, list)]
        return without_null_or_err(import_path(paths))

    return memoize("rest_framework.classes", name, find)


@call_model("rest_framework._credentials")
def rest_framework_credentials(request):
    found = unknown()
    for cls in request.__checks__ or rest_framework._classes("DEFAULT_AUTHENTICATION_CLASSES") or []:
        if has_member(cls, "authenticate") is True:
            found = either(found, filter_instances(cls().authenticate(request), tuple)[1])
    return found


@call_model("rest_framework.api_view")
def rest_framework_api_view(http_method_names=None):
    def decorate(view):
        def wrapper(request, *placed, **more):
            own = new(rest_framework.Request, **named_entries(request))
            return rest_framework._rendered(view(own, *placed, **more), None)

        return django._only(http_method_names or ["GET"], wraps(wrapper, view))

    return decorate


@call_model("rest_framework.APIView.dispatch")
def api_view_dispatch(self, request, *args, **kwargs):
    self.action = self.__action__ or unknown()
    self.request = request = self.initialize_request(request, *args, **kwargs)
    self.initial(request, *args, **kwargs)
    response = self.finalize_response(request, self.__handler__()(request, *args, **self.kwargs), *args, **kwargs)
    return rest_framework._rendered(response, self)


# The first renderer is the one that a client gets unless it asks for another.
@call_model("rest_framework._rendered")
def rest_framework_rendered(result, view):
    classes = view.renderer_classes if view else rest_framework._classes("DEFAULT_RENDERER_CLASSES")
    renderer = classes[0] if is_instance(classes, list) is True and classes else None
    responses = filter_instances(result, rest_framework.Response)
    if renderer is None or responses is None or renderer is rest_framework.JSONRenderer:
        return result
    for response in possible_values(responses):
        template = response.template_name or get_member(view, "template_name", None)
        if renderer is rest_framework.TemplateHTMLRenderer and template:
            response.data = render_template(template, response.data)
        elif has_member(renderer, "render") is True:
            context = {"view": view, "response": response, "request": get_member(view, "request", None)}
            response.data = new(renderer).render(response.data, unknown(), context)
        else:
            response.data = inferred(response.data)
    return result


@call_model("rest_framework.action")
def rest_framework_action(methods=None, detail=False, url_path=None, url_name=None, **options):
    def mark(function):
        handlers = {}
        for method in methods or ["get"]:
            handlers[method.lower()] = None
        action = record(methods=handlers, detail=detail, path=url_path, options=options)
        remember(unwrapped(function), "action", action)
        remember(function, "attribute", "mapping", new(rest_framework.MethodMapper, __methods__=handlers))
        return function

    return mark


@call_model("rest_framework._usual_routes")
def rest_framework_usual_routes():
    one = {"get": "retrieve", "put": "update", "patch": "partial_update", "delete": "destroy"}
    return [
        record(url="^{prefix}{trailing_slash}$", mapping={"get": "list", "post": "create"}, detail=False),
        record(url="^{prefix}/{url_path}{trailing_slash}$", detail=False),
        record(url="^{prefix}/{lookup}{trailing_slash}$", mapping=one, detail=True),
        record(url="^{prefix}/{lookup}/{url_path}{trailing_slash}$", detail=True),
    ]


@call_model("rest_framework.Router.register")
def router_register(self, prefix, viewset):
    start = text(self.__prefix__ or "", path_from_regex(_http.without_blank_settings(prefix)))
    if unknown_origin(viewset):
        return django._report_routes(unknown_origin(viewset), self.__inner__, text(start, "/*").removeprefix("/"))
    if not is_subclass(viewset, django.View):
        return None
    self.registry.__all__ = [*self.registry, (prefix, viewset, unknown())]
    key, end = text("{", rest_framework._lookup(viewset), "}"), "" if self.trailing_slash == "" else "/"

    def add(url, actions, options):
        path = url.removeprefix("^").removesuffix("$").replace("{trailing_slash}", end)
        path = path.replace("{lookup}", key).replace("{prefix}", start)
        new(django.Routes, __view__=viewset, __options__=options).__route__(
            self.__inner__, path.removeprefix("/"), actions
        )

    marked = [
        (name, recall(unwrapped(one), "action")) for name, one in class_attributes(viewset).items() if is_function(one)
    ]
    marked = [pair for pair in marked if pair[1]]
    routes = self.routes if is_instance(self.routes, list) is True else rest_framework._usual_routes()
    for item in routes:
        if item.mapping is not None:
            add(item.url, item.mapping, {"detail": item.detail})
            continue
        for name, action in marked:
            if (action.detail is True) is (item.detail is True):
                actions = {method: other or name for method, other in action.methods.items()}
                url = item.url.replace("{url_path}", path_from_regex(constant(action.path) or name))
                add(url, actions, {"detail": item.detail, **action.options})


@call_model("rest_framework.GenericAPIView.get_serializer")
def generic_api_view_get_serializer(self, *placed, **more):
    kind = self.get_serializer_class()
    if type_origin(kind) is None or unknown_origin(type_origin(kind)):
        return rest_framework._unknown_serializer(unknown_origin(kind) or "get_serializer_class", placed, more)
    return type_origin(kind)(*placed, **{"context": self.get_serializer_context(), **more})


@call_model("rest_framework.GenericAPIView.filter_queryset")
def generic_api_view_filter_queryset(self, queryset):
    for backend in self.filter_backends:
        if is_repository_class(backend) and has_member(backend, "filter_queryset"):
            queryset = known(new(backend).filter_queryset(self.request, queryset, self)) or queryset
    return queryset


@call_model("rest_framework._paginator")
def rest_framework_paginator(cls):
    if not has_value(cls):
        return None
    if has_member(type_origin(cls), "paginate_queryset") is True:
        return type_origin(cls)()
    return new(rest_framework.BasePagination, __guessed__=True)


@call_model("rest_framework.BasePagination.paginate_queryset")
def pagination_paginate_queryset(self, queryset, request=None):
    self.request, self.page = request, django.Paginator(queryset).page()
    length = self.get_page_size(request)
    if not has_value(length):
        return None
    return either(many(element(queryset)), None) if is_optional(length) else many(element(queryset))


@call_model("rest_framework.ListModelMixin.list")
def list_model_mixin_list(self, request):
    rows = self.filter_queryset(self.get_queryset())
    page = self.paginate_queryset(rows)
    data = self.get_serializer(without_null_or_err(page) if has_value(page) else rows, many=True).data
    if not has_value(page):
        return rest_framework.Response(data)
    paged = self.get_paginated_response(data)
    return either(paged, rest_framework.Response(data)) if is_optional(page) else paged


@call_model("rest_framework.CreateModelMixin.create")
def create_model_mixin_create(self, request):
    serializer = self.get_serializer(data=request.data)
    serializer.is_valid(raise_exception=True)
    self.perform_create(serializer)
    return rest_framework.Response(serializer.data)


@call_model("rest_framework.UpdateModelMixin.update")
def update_model_mixin_update(self, request, partial=False):
    serializer = self.get_serializer(self.get_object(), data=request.data, partial=partial)
    serializer.is_valid(raise_exception=True)
    self.perform_update(serializer)
    return rest_framework.Response(serializer.data)


@call_model("_rest.class_role")
def rest_class_role(cls):
    if is_subclass(cls, django.models.Model):
        return
    hints, attributes = django._class_hints(cls), class_attributes(cls)
    model = get_member(attributes.get("Meta"), "model")
    is_named_so = "Serializer" in hints or name_of(cls).endswith("Serializer")
    if (
        is_subclass(cls, rest_framework.BaseSerializer)
        or filter_instances(element(attributes.values()), rest_framework.Field)
        or (is_named_so and (is_subclass(model, django.models.Model) or "api" in hints))
    ):
        if "ListSerializer" in hints:
            add_base(cls, rest_framework.ListSerializer)
        elif not is_subclass(cls, rest_framework.ListSerializer):
            add_base(cls, rest_framework.ModelSerializer if model else rest_framework.Serializer)
    elif "Field" in hints and ("api" in hints or "to_representation" in attributes):
        is_related = "Related" in django._unknown_bases(cls)[0]
        add_base(cls, rest_framework.RelatedField if is_related else rest_framework.GuessedField)
    elif "Pagination" in hints:
        add_base(cls, rest_framework.BasePagination)
    elif ("Router" in hints or "RouterMixin" in hints) and "allow_migrate" not in attributes:
        add_base(cls, rest_framework.Router)
    elif (
        "ViewSet" in hints
        or "APIView" in hints
        or "serializer_class" in attributes
        or ("api" in hints and ("View" in hints or "ModelMixin" in hints))
    ):
        rest_framework._adopt_view(cls, django._unknown_bases(cls))


# A view whose base is not known has the actions that the names of its bases suggest.
@call_model("rest_framework._adopt_view")
def rest_framework_adopt_view(cls, paths):
    words = [
        "ViewSet",
        "ModelViewSet",
        "View",
        "Generic",
        "ReadOnly",
        "List",
        "Create",
        "Retrieve",
        "Update",
        "Destroy",
    ]
    names, attributes = [word for word in words for path in paths if word in path.split(".")[-1]], class_attributes(cls)
    is_set, added = "ViewSet" in names or is_subclass(cls, rest_framework.ViewSetMixin), []
    actions = [name for name in ["List", "Create", "Retrieve", "Update", "Destroy"] if name in names]
    if "ReadOnly" in names:
        actions = ["List", "Retrieve"]
    elif (
        "ModelViewSet" in names
        or "ViewSet" in names
        and not actions
        and "queryset" in attributes
        and "Generic" not in names
    ):
        actions = ["List", "Create", "Retrieve", "Update", "Destroy"]
    for name in actions:
        added.append(
            get_member(rest_framework, text(name, "APIView" if "View" in names and not is_set else "ModelMixin"))
        )
    added.append(rest_framework.GenericViewSet if is_set else rest_framework.GenericAPIView)
    for base in added:
        if not is_subclass(cls, base):
            add_base(add_base(cls, django.GuessedView), base)


@call_model("_rest.call_role")
def rest_call_role(callee, caller, *placed, **more):
    path = unknown_origin(callee)
    hints = django._hints(path)
    if not hints:
        return None
    if "Field" in hints and ("api" in hints or rest_framework._may_be_serializer(caller)):
        return rest_framework.GuessedField(**more)
    if "Serializer" in hints and "api" in hints and not path.startswith("django."):
        return rest_framework._unknown_serializer(path, placed, more)
    if "Pagination" in hints:
        return new(rest_framework.BasePagination, __guessed__=True)
    if "Router" in hints and ("api" in hints or ".routers." in path):
        gap(
            text("`", path, "` has no model, so it is taken to give each view set the usual routes"),
            cause="routes come from a library that has no model",
            next="check these routes by hand",
        )
        return rest_framework.Router(trailing_slash=more.get("trailing_slash"))
    return None


@call_model("rest_framework._may_be_serializer")
def rest_framework_may_be_serializer(cls):
    if is_subclass(cls, rest_framework.Field):
        return True
    return is_repository_class(cls) and not is_fully_known(cls) and "Serializer" in name_of(cls)
