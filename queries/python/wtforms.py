"""The longer models of wtforms.toml."""

from prelude import (
    _rows,
    add_base,
    call_model,
    class_attributes,
    class_of,
    contains_tracked,
    either,
    element,
    entry_or_member,
    filter_instances,
    flask_wtf,
    get_member,
    has_member,
    has_value,
    inferred,
    is_function,
    is_instance,
    is_subclass,
    known,
    many,
    model_members,
    new,
    record_validations,
    shallow_copy,
    text,
    unknown,
    unknown_origin,
    wtforms,
    wtforms_alchemy,
)


# A class that declares fields is a form, whatever library its base comes from.
@call_model("wtforms._adopt")
def adopt(cls):
    if not is_subclass(cls, wtforms.Form) and filter_instances(either(*class_attributes(cls).values()), wtforms.Field):
        add_base(cls, flask_wtf.FlaskForm)


@call_model("wtforms.Form.__members__")
def form_members(self):
    attributes, found = class_attributes(self), {}
    if is_subclass(self, wtforms_alchemy.ModelForm):
        meta = class_attributes(attributes.get("Meta"))
        for name, column in _rows.columns(meta.get("model")).items():
            is_wanted = name in meta["only"] if "only" in meta else not column.key and column.references is None
            if is_wanted and name not in (meta.get("exclude") or []) or name in (meta.get("include") or []):
                found[name] = wtforms.Field()
    for name, item in attributes.items():
        if is_instance(item, wtforms.Field):
            found[name] = item
        elif (unknown_origin(item) or "").endswith("Field"):
            found[name] = wtforms.Field(is_guess=True)
    return {name: new(wtforms.Unbound, name=name, field=field) for name, field in found.items()}


@call_model("wtforms.Form.process")
def form_process(self, formdata=None, obj=None, data=None, **more):
    self.__sent__ = formdata if contains_tracked(formdata) else None
    self.__held__ = either(known(obj), {**data, **more})


# A field holds what was sent, or else what the form was made from.
@call_model("wtforms._bind")
def wtforms_bind(unbound, name, sent, held, prefix):
    field = shallow_copy(unbound() if is_subclass(unbound, wtforms.Field) else unbound)
    said = field.__said__ or {}
    key = said.get("name") or name
    key = text(prefix.rstrip("-"), "-", key) if prefix else key
    field.name, field.short_name, old = key, name, entry_or_member(held, name)
    if is_instance(field, wtforms.FormField):
        field.form = new(field.__first__, __sent__=sent, __held__=old, __prefix__=key)
    elif is_instance(field, wtforms.FieldList):
        field.entries = many(wtforms._bind(field.__first__, name, sent, {name: element(old)}, prefix))
    elif is_instance(field, wtforms.Choice):
        rows = said["query_factory"]() if is_function(said.get("query_factory")) else None
        field.data = either(element(rows), old, unknown())
    elif not has_value(sent):
        field.data = either(old, unknown())
    else:
        value = record_validations(entry_or_member(sent, key), field.__checks__)
        field.data = inferred(value) if said.get("is_guess") else value
        if "process_formdata" in class_attributes(class_of(field)):
            field.process_formdata([field.data])
        for function in said.get("filters") or []:
            field.data = function(field.data)
    return field


@call_model("wtforms.Form.validate")
def form_validate(self):
    for name in model_members(class_of(self)).keys():
        if has_member(self, text("validate_", name)):
            get_member(self, text("validate_", name))(get_member(self, name))
    return unknown()


@call_model("wtforms.Form.populate_obj")
def form_populate_obj(self, target):
    for name, field in self._fields.items():
        field.populate_obj(target, name)
