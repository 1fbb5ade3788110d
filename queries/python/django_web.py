"""The longer models of django_web.toml."""

from prelude import (
    _http,
    _rows,
    call_as_inferred,
    call_if_defined,
    call_keeping_globals,
    call_model,
    called,
    class_attributes,
    class_of,
    compute,
    constant,
    django,
    either,
    element,
    endpoint,
    entry_or_member,
    extract,
    filter_instances,
    gap,
    get_member,
    has_member,
    import_path,
    inferred,
    is_fully_known,
    is_function,
    is_instance,
    is_listed,
    is_repository_class,
    is_subclass,
    known,
    memoize,
    module_of,
    mount,
    name_of,
    named_entries,
    new,
    path_from_regex,
    possible_values,
    recall,
    register_job,
    remember,
    render_template,
    request_method,
    route,
    set_location,
    tables_in_hand,
    text,
    traces,
    type_origin,
    unknown,
    unknown_origin,
    unwrapped,
    wraps,
)


@call_model("django._meta_entry")
def django_meta_entry(name):
    if constant(name) is None:
        return either(inferred(extract(_http.part("header"))), unknown())
    if name.startswith("HTTP_") or name == "CONTENT_TYPE":
        return _http.part("header")[name.removeprefix("HTTP_").replace("_", "-")]
    if name == "REMOTE_ADDR":
        return _http.part("client")["address"]
    return compute(_http.part("query")) if name == "QUERY_STRING" else unknown()


@call_model("django.{path,re_path,url}")
def django_path(route, view, kwargs=None):
    pattern = _http.without_blank_settings(route)
    inner = django._router(view, kwargs)
    if called != "path":
        pattern = path_from_regex(pattern)
    return mount(new(_http.Router), inner, pattern)


@call_model("django.include")
def django_include(arg):
    if is_instance(arg, tuple) is True and not is_instance(arg[0], _http.Router):
        arg = arg[0]
    if is_instance(arg, list) is True:
        return django._router(arg)
    module = import_path(arg)
    if constant(arg) and unknown_origin(module):
        return django._report_routes(arg, new(_http.Router), "*")
    return django._router(get_member(module, "urlpatterns") if known(module) and not unknown_origin(module) else module)


# A library's routes are one endpoint, which has their prefix for its name and a gap for its fields.
@call_model("django._report_routes")
def django_report_routes(origin, router=None, path="*"):
    def report(handler):
        words = ["auth", "account", "user", "djoser", "registration", "jwt", "knox"]
        users = _rows.place(django.auth.get_user_model()) if [word for word in words if word in origin] else None
        said = text("the routes of `", origin, "` come from a library that has no model")
        gap(
            text(said, ", so what they take and send is not seen"),
            [endpoint(), users],
            cause="routes come from a library that has no model",
            next="check these routes by hand",
        )

    if is_listed("idle-routes", origin.split(".")[0]) and ".auth." not in origin:
        return router
    if router is None:
        return register_job(lambda: report(None))
    return route(router, ["ANY"], path, origin, report)


@call_model("django._router")
def django_router(views, extra=None):
    router = new(_http.Router)
    for view in possible_values(views):
        if is_instance(view, _http.Router):
            if extra is not None:
                view.__extra__ = extra
            mount(router, view, "")
        elif is_instance(view, list):
            for item in view:
                mount(router, filter_instances(item, _http.Router), "")
                if known(item) is None and unknown_origin(item):
                    django._report_routes(unknown_origin(item), router, "*")
        elif is_function(view) or type_origin(view) is None and has_member(view, "__call__") is True:
            methods = recall(unwrapped(view) or view, "methods") or ["GET", "POST?"]
            route(router, methods, "", view, lambda handler: django._serve(handler, extra))
        elif is_subclass(view, django.View):
            continue
        elif is_repository_class(class_of(view)):
            set_location(view)
            gap(
                text(
                    "the view ",
                    name_of(class_of(view)),
                    " is of a kind that has no model, so what it takes and sends is not seen",
                ),
                cause="views are of a kind that has no model",
            )
        elif unknown_origin(view) and known(views) is None or unknown_origin(known(view)):
            origin = unknown_origin(view).removesuffix(".as_view")
            django._report_routes(origin, router, "*" if "url" in origin.split(".")[-1] else "")
    return router


@call_model("django._serve")
def django_serve(handler, extra=None):
    given = {**_http.path(), **extra}
    result = handler(django._request(handler, given), **given)
    set_location(handler)
    django._respond(result)


@call_model("django._respond")
def django_respond(result):
    # A decorated view that is not known may seem to give back its argument, but a request is never a response.
    if filter_instances(result, django.HttpRequest):
        gap(
            "this view cannot be followed, so what it takes and sends is not seen",
            either(endpoint(), tables_in_hand()),
            cause="views are of a kind that has no model",
        )
        result = either(*[one for one in possible_values(result) if not filter_instances(one, django.HttpRequest)])
    responses = filter_instances(result, _http.Response)
    _http.respond(either(responses, traces(result)) if responses else result)


@call_model("django._report_response")
def django_report_response(origin, rows):
    gap(
        text("this response comes from `", origin, "`, which has no model, so what it sends is not all seen"),
        either(endpoint(), rows, tables_in_hand()),
        cause="responses come from code that has no model",
        unmodelled=origin,
    )


# Each middleware is run to its end before the view, with a stand-in for the view's response. So it runs once, however
# many of its branches call the next one, and the view sees what it left on the request, or had put in a global.
@call_model("django._request")
def django_request(view, given):
    def listed():
        found = [import_path(path) for path in django._listed("MIDDLEWARE") if not path.startswith("django.")]
        return [one for one in found if is_repository_class(one) or is_function(one) and module_of(one)]

    request = new(django.HttpRequest, __in_middleware__=True)
    for make in memoize("django.middleware", listed):
        handler = make(lambda request=None: new(django.Served, body=None))
        is_called = is_function(handler) or has_member(handler, "__call__") is True
        answers = call_keeping_globals(lambda handler=handler: handler(request)) if is_called else None
        answers = either(answers, call_if_defined(handler, "process_view", request, view, [], given))
        _http.respond(filter_instances(answers, _http.Response))
    request.__in_middleware__ = None
    return request


@call_model("django.MiddlewareMixin.__call__")
def middleware_mixin_call(self, request):
    early = call_if_defined(self, "process_request", request)
    response = new(django.Served, body=None)
    return either(early, call_if_defined(self, "process_response", request, response))


@call_model("django.View.as_view")
def view_as_view(self, actions=None, **options):
    if actions is None:
        actions = {name: name for name in ["get", "post", "put", "patch", "delete"]}
        # A form is put as it is posted, which no browser does.
        if is_subclass(self, django.ProcessFormView) and "put" not in class_attributes(self):
            del actions["put"]
    router = new(django.Routes, __view__=self, __options__=options)
    actions = router.__route__(router, "", actions)
    if not actions and not is_fully_known(self):
        django._report_routes(django._unknown_bases(self)[0], router, "")
    return router


# Adds a route for each method whose action the view has, and returns those.
@call_model("django.Routes.__route__")
def routes_route(self, router, path, actions):
    cls, self.__actions__ = self.__view__, {}
    allowed = self.__options__.get("http_method_names") or get_member(cls, "http_method_names")
    for method, action in actions.items():
        if has_member(cls, action) and (method.lower() in allowed) is not False:
            self.__actions__[method.lower()], own = action, class_attributes(cls).get(action)
            named = own if is_function(own) and name_of(own) not in ["get", "post"] else cls
            route(router, [method.lower()], path, named, self.__serve__)
    return self.__actions__


@call_model("django.Routes.__serve__")
def routes_serve(self, handler):
    given = {**_http.path(), **self.__extra__}
    request, view = django._request(self, given), self.__make_view__()

    def serve():
        view.setup(request, **given)
        result = view.dispatch(request, **given)
        set_location(handler)
        django._respond(result)

    return call_as_inferred(serve) if get_member(self.__view__, "__guessed__") else serve()


@call_model("django.Routes.__make_view__")
def routes_make_view(self):
    view = self.__view__(**self.__options__)
    view.__action__ = self.__actions__.get(request_method(quietly=True).lower())
    return view


# A view that another view, or a decorator of the repository, calls.
@call_model("django.Routes.__call__")
def routes_call(self, request, *args, **kwargs):
    if (request_method().lower() in self.__actions__) is False:
        return django.HttpResponse()
    view = self.__make_view__()
    view.setup(request, *args, **kwargs)
    return view.dispatch(request, *args, **kwargs)


# Only the repository's own decorators change what a method is given.
@call_model("django.method_decorator")
def django_method_decorator(decorator, name=None):
    def decorate(method):
        if name is not None or not is_function(decorator) or not module_of(decorator):
            return method

        def wrapper(view, *placed, **more):
            return decorator(lambda *placed, **more: method(view, *placed, **more))(*placed, **more)

        return wraps(wrapper, method)

    return decorate


# Follows a source such as `author.profile.get_name`.
@call_model("django._at")
def django_at(value, source):
    for name in [] if source == "*" else source.split("."):
        found = entry_or_member(value, name)
        if found is None:
            others = filter_instances(value, (django.models.Open, django.models.QuerySet, django.Page))
            found = get_member(others, name) if others else None
        value = found() if is_function(found) else found
    return value


@call_model("django.Feed.__call__")
def feed_call(self, request, **given):
    subject = self.get_object(request, **given) if has_member(self, "get_object") else None
    item, shown = element(self.items(subject)), []
    for name, method in class_attributes(class_of(self)).items():
        if is_function(method) and name.startswith("item_"):
            shown.append(text(get_member(self, name)(item)))
        elif is_function(method) and is_listed("feed-parts", name):
            shown.append(text(get_member(self, name)(subject)))
    for part in ["title", "description"]:
        template = get_member(self, text(part, "_template"), None)
        if template:
            shown.append(django.render_to_string(template, {"obj": item}, request))
        elif not has_member(self, text("item_", part)):
            shown.append(text(item))
    if not has_member(self, "item_link") and has_member(item, "get_absolute_url") is True:
        shown.append(item.get_absolute_url())
    # A link that has no host is given that of the site.
    if "django.contrib.sites" in django._listed("INSTALLED_APPS"):
        shown.append(inferred(django.sites.get_current_site().domain))
    return django.HttpResponse(compute(shown))


# What every template that is rendered for a request is given.
@call_model("django._context")
def django_context(request):
    def listed():
        options = entry_or_member(element(django._setting("TEMPLATES")), "OPTIONS")
        paths = possible_values(constant(element(entry_or_member(options, "context_processors"))))
        found = [import_path(path) for path in paths if path and not path.startswith("django.")]
        return [one for one in found if is_function(one) and module_of(one)]

    context = {"user": request.user, "request": request}
    for processor in memoize("django.context processors", listed):
        context.update(named_entries(filter_instances(processor(request), dict)))
    return context


# `@register.filter`, `@register.filter(name="x")` or `register.filter("x", function)`.
@call_model("django.Library.{filter,simple_tag,inclusion_tag,simple_block_tag}")
def library_register(self, first=None, second=None, name=None, takes_context=False):
    def add(function):
        def use(context, *placed, **more):
            result = function(context, *placed, **more) if takes_context is True else function(*placed, **more)
            return render_template(first, result) if called == "inclusion_tag" else result

        given = None if called == "inclusion_tag" else constant(first)
        remember("template function", constant(name) or given or name_of(function), use)
        return function

    given = first if is_function(first) else second
    return add(given) if is_function(given) else add
