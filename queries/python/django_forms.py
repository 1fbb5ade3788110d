"""The longer models of django_forms.toml."""

from prelude import (
    _rows,
    add_base,
    call_if_defined,
    call_model,
    class_attributes,
    class_of,
    compute,
    constant,
    contains_tracked,
    django,
    either,
    element,
    entry_or_member,
    filter_instances,
    get_member,
    get_raw_member,
    has_member,
    has_value,
    inferred,
    is_fully_known,
    is_instance,
    is_subclass,
    known,
    many,
    memoize,
    model_members,
    name_of,
    named_entries,
    new,
    record,
    set_member,
    shallow_copy,
    text,
    traces,
    type_origin,
    unknown,
    unknown_origin,
    without_null_or_err,
)


# The row that a request names by its key.
@call_model("django._found")
def django_found(rows, key):
    row = filter_instances(call_if_defined(rows, "__row__"), django.models.Model)
    if row is None:
        return key
    row.__found__ = traces(key)
    return row


@call_model("django.forms.ModelMultipleChoiceField.to_python")
def multiple_choice_to_python(self, value):
    rows = filter_instances(get_member(self, "queryset", None), django.models.QuerySet)
    if rows is None or not is_subclass(rows.model, django.models.Model):
        return many(value)
    return new(django.forms.Chosen, model=rows.model, __guessed__=rows.__guessed__, __chosen__=value)


# To a template, a field that a form declares is the bound field.
@call_model("django.forms.Field.__get__")
def field_get(self, form):
    if is_instance(form, django.forms.Form) and get_raw_member(form, "fields") is not None:
        for name, one in class_attributes(class_of(form)).items():
            if one is self:
                return form[name]
    return self


@call_model("django._form_fields")
def django_form_fields(cls, meta):
    model, names, result = get_member(meta, "model"), get_member(meta, "fields"), {}
    if is_subclass(model, django.models.Model):
        left_out = get_member(meta, "exclude") or []
        for name, item in django._all_fields(model).items():
            is_wanted = name in names if is_instance(names, list) else not is_instance(item, django.models.AutoField)
            if is_wanted and name not in left_out and django._is_editable(item):
                kind, rows = django.forms.Field, None
                if is_instance(item, django.models.RelatedField):
                    is_many = is_instance(item, django.models.ManyToManyField)
                    kind = django.forms.ModelMultipleChoiceField if is_many else django.forms.ModelChoiceField
                    rows = new(django.models.QuerySet, model=model_members(model)[name].target())
                result[name] = new(kind, queryset=rows, __of_model__=True)
    for name in get_member(cls, "__declared__") or []:
        result[name] = new(django.forms.Field)
    for name, item in class_attributes(cls).items():
        if is_instance(item, django.forms.Field):
            is_stored = name in result and result[name].__of_model__
            result[name] = shallow_copy(item)
            result[name].__of_model__ = is_stored
    return result


@call_model("django.forms.Form.__set_up__")
def form_set_up(self, data=None, prefix=None, initial=None, instance=None):
    cls = class_of(self)
    meta = self.__meta__ or get_member(cls, "Meta")
    fields = (
        django._form_fields(cls, meta)
        if self.__meta__
        else memoize(cls, "form", lambda: django._form_fields(cls, meta))
    )
    self.fields = {name: shallow_copy(item) for name, item in fields.items()}
    self.__given__, self.prefix, self.initial = data, prefix or get_member(cls, "prefix"), {**initial}
    self.__stored__ = [name for name, item in fields.items() if item.__of_model__]
    self.__existing__, model = instance, get_member(meta, "model")
    if is_instance(self, django.forms.ModelForm):
        self.instance = without_null_or_err(instance) or (
            model() if is_subclass(model, django.models.Model) else unknown()
        )
        if known(self.instance) is None and is_subclass(model, django.models.Model):
            self.instance, self.__guessed__ = model(), True


# A form whose Meta is given to a factory.
@call_model("django._model_form")
def django_model_form(cls, meta, placed, more):
    own = get_member(cls, "Meta")
    form = new(cls or django.forms.ModelForm)
    form.__meta__ = record(
        model=meta.model,
        fields=meta.fields or get_member(own, "fields"),
        exclude=meta.exclude or get_member(own, "exclude"),
    )
    form.__init__(*placed, **more)
    return form


# The names of a form set's fields have a prefix and a number, which are left out.
@call_model("django._form_set")
def django_form_set(make_form, model):
    def make(data=None, files=None, form_kwargs=None):
        given = {"instance": new(model)} if model else {}
        return new(django.forms.BaseFormSet, __form__=make_form(inferred(data), **given, **form_kwargs))

    return make


@call_model("django.forms.Form.__getitem__")
def form_getitem(self, name):
    if constant(name) is None:
        return element(self.__iter__())
    stored = None
    row = filter_instances(self.__existing__, django.models.Model)
    if name in (self.__stored__ or []) and row:
        # Validation changes the row, but the form shows what it held before.
        stored = get_member(row if row.__is_new__ is True else either(row, new(class_of(row))), name)
        stored = _rows.id(element(stored) if is_instance(stored, django.models.QuerySet) else stored)
    given = entry_or_member(self.__given__, name)
    shown, field = either(stored, self.initial.get(name), given), self.fields.get(name)
    return new(django.forms.BoundField, name=name, __shown__=shown, __field__=field)


# A widget shows the choices too, unless it is of a kind that has none.
@call_model("django.forms.BoundField.{__str__,as_widget,as_field_group,__dump__}")
def bound_field_as_widget(self):
    field = filter_instances(self.__field__, django.forms.Field)
    if field is None or django._ends_with([unknown_origin(get_raw_member(field, "widget")) or ""], "Input"):
        return self.__shown__
    labels = get_raw_member(field, "choices")
    rows = filter_instances(get_raw_member(field, "queryset"), django.models.QuerySet)
    if rows is not None:
        row = rows.__row__()
        labels = [_rows.id(row), field.label_from_instance(row)]
    return either(self.__shown__, inferred(compute(labels))) if contains_tracked(labels) else self.__shown__


@call_model("django.forms.Form.full_clean")
def form_full_clean(self):
    self.cleaned_data, prefix = {}, constant(get_raw_member(self, "prefix"))
    given = without_null_or_err(self.__given__) or unknown()
    if self.__guessed__ or not is_fully_known(class_of(self)):
        given = inferred(given)
    for name, field in named_entries(self.fields, True).items():
        if get_member(field, "disabled", None) is not True:
            value = entry_or_member(given, text(prefix, "-", name) if prefix else name)
            self.cleaned_data[name] = field.clean(value) if is_instance(field, django.forms.Field) else inferred(value)
            if has_member(self, text("clean_", name)):
                self.cleaned_data[name] = get_member(self, text("clean_", name))()
    self.cleaned_data = known(self.clean()) or self.cleaned_data
    if is_instance(self, django.forms.ModelForm):
        self.__fill__(False)
        call_if_defined(self.instance, "clean")


@call_model("django.forms.ModelForm.__fill__")
def model_form_fill(self, wants_many):
    cleaned = named_entries(self.cleaned_data, True)
    for name in self.__stored__ or []:
        member = model_members(class_of(known(self.instance))).get(name)
        is_many = is_instance(member, django.models.Relation) and member.many is True
        if name in cleaned and is_many is wants_many:
            set_member(self.instance, name, cleaned[name])


@call_model("django.forms.ModelForm.{save_m2m,_save_m2m}")
def model_form_save_m2m(self):
    self.__fill__(True)


@call_model("django.forms.ModelForm.save")
def model_form_save(self, commit=True):
    self.is_valid()
    if commit is not False:
        self.instance.save()
        self._save_m2m()
    return self.instance


@call_model("django._view_rows")
def django_view_rows(view):
    rows, model = get_member(view, "queryset", None), get_member(view, "model", None)
    if has_value(rows):
        return without_null_or_err(rows)
    model = type_origin(model) or get_member(get_member(get_member(view, "form_class", None), "Meta"), "model")
    return model._default_manager.all() if is_subclass(model, django.models.Model) else unknown()


@call_model("django.TemplateResponseMixin.get_template_names")
def get_template_names(self):
    name, model = get_member(self, "template_name", None), get_member(self.__rows__(), "model")
    if has_value(name) or not is_subclass(model, django.models.Model):
        return [name] if has_value(name) else None
    suffix = get_member(self, "template_name_suffix", "")
    return [text(django._label(model), "/", name_of(model).lower(), suffix, ".html")]


@call_model("django.ContextMixin.get_context_data")
def get_context_data(self, **given):
    context, name = {"view": self}, constant(get_member(self, "context_object_name", None))
    if is_instance(self, django.SingleObjectMixin) and has_value(get_raw_member(self, "object")):
        context["object"] = self.object
        context[name or (name_of(class_of(known(self.object))) or "object").lower()] = self.object
    if is_instance(self, django.MultipleObjectMixin):
        rows = given.get("object_list") or get_raw_member(self, "object_list") or self.get_queryset()
        model = type_origin(get_member(known(rows), "model"))
        context.update({"object_list": rows, "page_obj": django.Paginator(rows).page()})
        context[name or text((name_of(model) or "object").lower(), "_list")] = rows
    if is_instance(self, django.FormMixin) and "form" not in given:
        context["form"] = self.get_form()
    return {**context, **given, **get_member(self, "extra_context", None)}


@call_model("django.ProcessFormView.{post,put}")
def process_form_view_post(self, request):
    self.__find__()
    form = self.get_form()
    if form.is_valid():
        return self.form_valid(form)
    return self.form_invalid(form)


# A view whose base is not known is taken for the generic view that its name and its attributes suggest.
@call_model("django._adopt_view")
def django_adopt_view(cls, path):
    attributes = class_attributes(cls)
    has_rows = "model" in attributes or "queryset" in attributes or "get_queryset" in attributes
    kind = django.TemplateView if "template_name" in attributes else django.View
    if "form_class" in attributes:
        kind = django.FormView
    if has_rows:
        kind = django.ListView if "List" in path or "Table" in path or "Filter" in path else kind
        for name in ["Detail", "Create", "Update", "Delete"]:
            kind = get_member(django, text(name, "View")) if name in path else kind
    if has_rows or kind is not django.View or django._listed("INSTALLED_APPS"):
        add_base(add_base(cls, django.GuessedView), kind)
