"""The longer models of django_web.toml."""

from prelude import (
    _http,
    call_model,
    called,
    class_attributes,
    class_of,
    django,
    gap,
    get_member,
    has_member,
    import_path,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    known,
    mount,
    name_of,
    new,
    path_from_regex,
    recall,
    record,
    remember,
    route,
    set_location,
    set_member,
    text,
    unknown,
)


@call_model("django.{path,re_path,url}")
def django_path(pattern, view):
    router = mount(new(_http.Router), django._router(view), pattern if called == "path" else path_from_regex(pattern))
    return router


@call_model("django.include")
def django_include(target):
    target = target[0] if is_instance(target, tuple) else target
    return django._router(get_member(import_path(target), "urlpatterns") if not is_instance(target, list) else target)


@call_model("django._router")
def django_router(view):
    if is_instance(view, _http.Router):
        return view
    router = new(_http.Router)
    if is_function(view):
        return route(router, recall(view, "methods") or ["GET", "POST?"], "", view, django._serve)
    if is_repository_class(class_of(view)):
        set_location(view)
        gap(
            text(
                "the view ",
                name_of(class_of(view)),
                " is of a kind that has no model, so what it takes and sends is not seen",
            ),
            cause="views are of a kind that has no model",
        )
    for item in view if is_instance(view, list) else []:
        mount(router, item, "")
    return router


@call_model("django._only")
def django_only(methods, view):
    remember(view, "methods", methods)
    return view


@call_model("django.View.as_view")
def view_as_view(self):
    router = new(_http.Router)
    for method in ["get", "post", "put", "patch", "delete"]:
        if has_member(self, method):
            django._route(router, self, method, method, "", django.HttpRequest)
    return router


@call_model("django._route")
def django_route(router, cls, method, action, path, request_class):
    def serve(handler):
        view, request, given = new(cls), new(request_class), _http.path()
        view.request, view.kwargs, view.args, view.action = request, given, [], action
        view.__respond__(get_member(view, action)(request, **given))

    own_method = class_attributes(cls).get(action)
    return route(
        router,
        [method],
        path,
        own_method if is_function(own_method) and not name_of(own_method) in ["get", "post"] else cls,
        serve,
    )


@call_model("django.{DetailView,ListView}.__template__")
def detail_view_template(self):
    model = self.get_queryset().model
    return (
        text(
            django._label(model),
            "/",
            name_of(model).lower(),
            "_list.html" if is_instance(self, django.ListView) else "_detail.html",
        )
        if is_repository_class(model)
        else None
    )


@call_model("django.DetailView.get_context_data")
def detail_view_get_context_data(self, **given):
    row = self.object = self.get_object()
    return {
        "object": row,
        get_member(self, "context_object_name", None) or (name_of(class_of(known(row))) or "object").lower(): row,
        **given,
    }


@call_model("django.ListView.get_context_data")
def list_view_get_context_data(self, **given):
    rows = self.get_queryset()
    return {
        "object_list": rows,
        "page_obj": rows,
        get_member(self, "context_object_name", None) or text((name_of(rows.model) or "object").lower(), "_list"): rows,
        **given,
    }


@call_model("django.FormView.get_form")
def form_view_get_form(self, form_class=None):
    form = (form_class or self.get_form_class())(**self.get_form_kwargs())
    if class_of(form) is django.forms.ModelForm:
        form.Meta = record(model=self.get_queryset().model, fields=get_member(self, "fields", None))
        form.__init__(**self.get_form_kwargs())
    return form


@call_model("django.FormView.post")
def form_view_post(self, request):
    form = self.get_form()
    form.is_valid()
    return self.form_valid(form)


@call_model("django.forms.Form.__init__")
def form_init(self, data=None, files=None, instance=None):
    self.__given__, model = data, get_member(get_member(self, "Meta", None), "model")
    self.instance = instance or (model() if is_subclass(model, django.models.Model) else None)


@call_model("django.forms.Form.__names__")
def form_names(self):
    meta = get_member(self, "Meta", None)
    listed_names = get_member(meta, "fields")
    if is_subclass(get_member(meta, "model"), django.models.Model) and not is_instance(listed_names, list):
        listed_names = [
            name
            for name, item in django._fields(meta.model).items()
            if is_instance(item, django.models.Field) and name not in (get_member(meta, "exclude") or [])
        ]
    return (
        listed_names or [],
        [name for name, item in class_attributes(class_of(self)).items() if is_instance(item, django.forms.Field)],
    )


@call_model("django.forms.Form.is_valid")
def form_is_valid(self):
    of_model, declared = self.__names__()
    self.cleaned_data = {name: (self.__given__ or unknown())[name] for name in [*of_model, *declared]}
    for name in self.cleaned_data.keys():
        if has_member(self, text("clean_", name)):
            self.cleaned_data[name] = get_member(self, text("clean_", name))()
    self.cleaned_data = known(self.clean()) or self.cleaned_data
    for name in of_model:
        set_member(self.instance, name, self.cleaned_data.get(name))
    return unknown()


@call_model("django.forms.ModelForm.save")
def model_form_save(self, commit=True):
    if commit is not False:
        self.instance.save()
    return self.instance


@call_model("django.auth.UserCreationForm.save")
def user_creation_form_save(self, commit=True):
    self.instance.set_password(self.__given__["password1"])
    if commit is not False:
        self.instance.save()
    return self.instance
