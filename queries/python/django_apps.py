"""The longer models of django_apps.toml."""

from prelude import (
    add_base,
    ancestors,
    call_if_defined,
    call_model,
    class_attributes,
    configurations,
    constant,
    django,
    either,
    element,
    endpoint,
    enumerated,
    filter_instances,
    gap,
    get_member,
    import_path,
    inferred,
    is_fully_known,
    is_instance,
    is_loading,
    is_repository_class,
    is_subclass,
    joined,
    listed_models,
    may_be_unknown,
    memoize,
    module_of,
    modules_assigning,
    name_of,
    new,
    os,
    possible_values,
    recall,
    register_job,
    reverse,
    subclasses,
    table,
    text,
    traces,
    type_origin,
    unknown,
    unknown_origin,
    without_null_or_err,
)


@call_model("django._setting")
def django_setting(name):
    def find():
        # One that is assigned under a condition is looked for beside the installed applications.
        modules = modules_assigning(name) or modules_assigning("INSTALLED_APPS")
        likely = [
            one for one in modules if "setting" in get_member(one, "__name__") or "conf" in get_member(one, "__name__")
        ]
        holders = (likely or modules) + subclasses(configurations.Configuration)
        return without_null_or_err(either(None, *[get_member(one, name) for one in holders]))

    return memoize("django.setting", name, find)


@call_model("django._text_setting")
def django_text_setting(name):
    value = constant(django._setting(name))
    if name == "AUTH_USER_MODEL":
        return value or "auth.User"
    if value == "":
        return os.getenv(name, "")
    return either(text("${", name, "}") if value is None else value, unknown())


# The label of each installed application, by its path.
@call_model("django._apps")
def django_apps():
    def collect():
        found = {}
        for entry in django._listed("INSTALLED_APPS"):
            config = None if entry.startswith("django.") else import_path(entry)
            if is_subclass(config, django.AppConfig):
                entry = constant(get_member(config, "name")) or entry
            if config is not None and unknown_origin(config) is None:
                django._load(text(entry, ".apps"))
                found[entry] = entry.split(".")[-1]
        for config in subclasses(django.AppConfig):
            if constant(get_member(config, "name")) and constant(get_member(config, "label")):
                found[config.name] = config.label
        return found

    return memoize("django.apps", collect)


@call_model("django._label")
def django_label(cls):
    def find():
        if not is_repository_class(cls):
            return get_member(cls, "__app__")
        parts, apps = module_of(cls).split("."), django._apps()
        above = [joined(".", parts[:place]) for place, name in enumerated(parts, 0) if place > 0]
        beside_models = [joined(".", parts[:place]) for place, name in enumerated(parts, 0) if name == "models"]
        installed = [path for path in reverse(above) if path in apps]
        # A folder with no `__init__.py` is no part of its modules' names.
        if not installed and parts[0] == "models":
            own = lambda path: get_member(import_path(text(path, ".models")), name_of(cls))
            installed = [path for path in apps.keys() if own(path) is cls]
        app = (installed + beside_models + reverse(above) + [""])[0]
        said = class_attributes(class_attributes(cls).get("Meta")).get("app_label")
        return constant(said) or apps.get(app) or app.split(".")[-1]

    return memoize(cls, "label", find)


@call_model("django._table_name")
def django_table_name(cls):
    def find():
        parents = django._parents(cls)
        if django._meta(cls, "proxy") is True and parents:
            return django._table_name(parents[0])
        said = django._meta(cls, "db_table") if is_repository_class(cls) else get_member(cls, "__table__")
        return constant(said) or text(django._label(cls), "_", name_of(cls).lower())

    return memoize(cls, "table name", find)


@call_model("django._models")
def django_models():
    def collect():
        if is_loading():
            for path in django._apps().keys():
                django._load(text(path, ".models"))
        every = listed_models("django-models") + subclasses(django.models.Model)
        return {django._full_name(item): item for item in every if django._is_concrete(item)}

    return memoize("django.models", collect)


# The model that a class or a name such as `shop.Order` means, or None.
@call_model("django._model")
def django_model(said, owner=None):
    name = constant(said)
    if name is None:
        return type_origin(said) if is_subclass(said, django.models.Model) else None
    if name == "self":
        return owner
    if name == "auth.User":
        name = django._text_setting("AUTH_USER_MODEL")
    if "." not in name and owner is not None:
        name = text(django._label(owner), ".", name)
    if is_loading() and "." in name:
        # The other models may be half loaded, so only this one is asked for.
        label, short = name.split(".")[0], name.split(".")[-1]
        for path in [path for path, own in django._apps().items() if own == label] + [label]:
            found = import_path(text(path, ".models.", short))
            if is_subclass(found, django.models.Model):
                return type_origin(found)
        if name == "auth.User":
            return django.auth.User
    return django._models().get(name.lower())


@call_model("django._named_models")
def django_named_models(names):
    found = either(None, *[django._model(name) for name in possible_values(constant(names)) if name])
    if may_be_unknown(names) or traces(names) or constant(names) is None:
        gap("this model is chosen by a name that is only known at run time", endpoint())
    return without_null_or_err(found) or unknown()


@call_model("django.receiver")
def django_receiver(signal, sender=None):
    def connect(receiver):
        for item in signal if is_instance(signal, list) else [signal]:
            call_if_defined(item, "connect", receiver, sender)
        return receiver

    return connect


@call_model("django._receivers")
def django_receivers(signal, sender):
    is_apart = constant(signal) in ["post_save", "pre_delete", "post_delete"] and django._has_many_models()
    receivers = either(None if is_apart else recall(signal, "any"), recall(signal, sender))
    if is_subclass(sender, django.models.Model):
        receivers = either(receivers, recall(signal, django._full_name(sender)))
    return [receiver for receiver in possible_values(receivers) if receiver is not None]


@call_model("django._send")
def django_send(signal, sender, given):
    for receiver in django._receivers(signal, sender):
        receiver(sender=sender, **given)
    return unknown()


# In a large application, a receiver of every model's changes is run once for each model, and not for each change.
@call_model("django._run_receivers_apart")
def django_run_receivers_apart(cls):
    def later(receiver):
        register_job(lambda: receiver(sender=cls, instance=new(cls), created=unknown()), receiver)

    if django._has_many_models():
        for receiver in possible_values(
            either(*[recall(name, "any") for name in ["post_save", "pre_delete", "post_delete"]])
        ):
            if receiver is not None:
                later(receiver)


# The paths of a class's ancestors that have no model.
@call_model("django._unknown_bases")
def django_unknown_bases(cls):
    return [unknown_origin(item).removesuffix(".Base") for item in ancestors(cls) if unknown_origin(item)]


@call_model("django._ends_with")
def django_ends_with(paths, *ends):
    return [path for path in paths for end in ends if path.endswith(end)]


# What a path suggests: the role that it ends in, and in lower case where it seems to belong.
@call_model("django._find_hints")
def django_find_hints(path):
    roles = "Field ForeignKey Manager QuerySet Form View ViewSet APIView Mixin ModelMixin Middleware MiddlewareMixin"
    more = "Serializer ListSerializer Pagination Router RouterMixin Response Choices Error Exception Index Constraint"
    hints = [role for role in roles.split() + more.split() if path.endswith(role)]
    hints += [part for part in ["model", "managers", "form", "wtf", ".models.", ".objects."] if part in path]
    if "serializer" in path or "rest_" in path or "_rest" in path or "drf" in path:
        hints.append("api")
    parts = path.split(".")
    if (
        parts[0] == "django"
        and parts[1] in ["models", "postgres"]
        and parts[-1] != parts[-1].lower()
        and not django._ends_with([path], "Index", "Constraint", "Error")
    ):
        hints.append("function")
    return {hint: True for hint in hints}


# The hints of a class's unknown bases, and of the module that it is in.
@call_model("django._class_hints")
def django_class_hints(cls):
    hints = {**django._hints(module_of(cls).lower())}
    for path in django._unknown_bases(cls):
        hints.update(django._hints(path))
    return hints


@call_model("django._class_role")
def django_class_role(cls):
    if is_subclass(cls, django.models.Model):
        return add_base(cls, django.models.Open)
    hints, attributes = django._class_hints(cls), class_attributes(cls)
    declared = element(attributes.values())
    if filter_instances(declared, django.models.Field):
        add_base(cls, django.models.Guessed)
    elif "QuerySet" in hints:
        add_base(cls, django.models.QuerySet)
    elif "Manager" in hints and ("model" in hints or "managers" in hints or "get_queryset" in attributes):
        add_base(cls, django.models.Manager)
    elif "Field" in hints or "ForeignKey" in hints:
        if "form" in hints and "from_db_value" not in attributes:
            add_base(cls, django.forms.Field)
        elif "api" not in hints and "to_representation" not in attributes:
            add_base(cls, django._field_class(django._unknown_bases(cls)[0]))
    elif "Form" in hints or filter_instances(declared, django.forms.Field):
        if is_subclass(get_member(attributes.get("Meta"), "model"), django.models.Model):
            add_base(cls, django.forms.ModelForm)
        elif "wtf" not in hints:
            add_base(cls, django.forms.Form)
    elif "View" in hints and not is_subclass(cls, django.View):
        if "api" not in hints and "serializer_class" not in attributes:
            django._adopt_view(cls, django._unknown_bases(cls)[0])
    elif "Middleware" in hints or "MiddlewareMixin" in hints:
        add_base(cls, django.MiddlewareMixin)
    elif ".models." in hints and "models" in module_of(cls).split(".") and django._listed("INSTALLED_APPS"):
        bases = [path for path in django._unknown_bases(cls) if ".models." in path and not path.startswith("django.")]
        others = [role for role in ["Choices", "Error", "Exception", "Mixin", "Index", "Constraint"] if role in hints]
        if bases and not others:
            add_base(cls, django.models.Guessed)


@call_model("django._field_class")
def django_field_class(path):
    if "ManyToMany" in path or "M2M" in path:
        return django.models.ManyToManyField
    if "OneToOne" in path:
        return django.models.OneToOneField
    return django.models.ForeignKey if "ForeignKey" in path else django.models.Field


@call_model("django._call_role")
def django_call_role(callee, caller, *placed, **more):
    path = unknown_origin(callee)
    hints = django._hints(path)
    if not hints:
        return None
    if ".objects." in hints and ".models." in hints:
        rows = new(django.models.Foreign, __place__=django._foreign_table(path.split(".objects.")[0]))
        return rows.__answer__(path.split(".")[-1], more)
    if "Field" in hints or "ForeignKey" in hints:
        if is_subclass(caller, django.forms.Form):
            return django.forms.Field(**more)
        if django._may_be_model(caller):
            field = (django.models.ForeignKey if "on_delete" in more else django._field_class(path))(*placed, **more)
            field.__guessed__ = True
            return field
    elif "Manager" in hints and django._may_be_model(caller):
        return django._wrapping_manager(either(None, *placed, *more.values()), True)
    elif "Response" in hints and traces(endpoint()):
        return django.HttpResponse(inferred(placed[0] if placed else more.get("data") or more.get("content")))
    elif "function" in hints:
        return django.models.Func(*placed, **more)
    return None


@call_model("django._may_be_model")
def django_may_be_model(cls):
    if is_subclass(cls, django.models.Model):
        return True
    return is_repository_class(cls) and not is_fully_known(cls) and "models" in module_of(cls).split(".")


# The table that Django would give a library's model, from the model's path or from a name such as `shop.Order`.
@call_model("django._foreign_table")
def django_foreign_table(path):
    label = path.split(".models.")[0].split(".")[-1] if ".models." in path else path.split(".")[0]
    return inferred(table(text(label, "_", path.split(".")[-1].lower())))
