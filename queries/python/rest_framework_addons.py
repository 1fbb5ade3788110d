"""The longer models of rest_framework_addons.toml."""

from prelude import (
    call_model,
    called,
    constant,
    convert_case,
    django,
    djangorestframework_camel_case,
    either,
    element,
    get_member,
    has_value,
    import_path,
    is_instance,
    is_subclass,
    joined,
    many,
    may_be_unknown,
    named_entries,
    new,
    path_from_regex,
    possible_values,
    rest_framework,
    shallow_copy,
    subclasses,
    text,
    type_origin,
    without_null_or_err,
)


@call_model("rest_framework_nested.NestedSimpleRouter.__init__")
def nested_router_init(self, parent_router, parent_prefix, lookup=None, trailing_slash=None):
    own = rest_framework.Router(trailing_slash)
    self.__inner__, self.registry = own.__inner__, new(rest_framework.Registry, __owner__=self)
    self.trailing_slash = parent_router.trailing_slash if trailing_slash is None else own.trailing_slash
    self.__depth__ = (parent_router.__depth__ or 0) + 1
    keys = [rest_framework._lookup(viewset) for prefix, viewset, _ in parent_router.registry if prefix == parent_prefix]
    key = text(lookup or text("nested_", self.__depth__), "_", (keys + ["pk"])[0])
    self.__prefix__ = text(parent_router.__prefix__ or "", path_from_regex(parent_prefix), "/{", key, "}/")


# `register` returns the router for the view sets below the one that it was given.
@call_model("rest_framework_extensions.ExtendedSimpleRouter.register")
def extended_router_register(self, prefix, viewset, basename=None, parents_query_lookups=None):
    router = new(
        rest_framework.Router, __inner__=self.__inner__, trailing_slash=self.trailing_slash, registry=self.registry
    )
    if self.__above__ is not None:
        router.__prefix__ = text(self.__above__, "/{parent_lookup_", (parents_query_lookups or ["pk"])[-1], "}/")
    router.register(prefix, viewset)
    below = shallow_copy(self)
    below.__above__ = text(router.__prefix__ or "", path_from_regex(prefix))
    return below


# A request may ask for any of the expandable fields, each to one level here.
@call_model("rest_flex_fields.FlexFieldsSerializerMixin.to_representation")
def flex_fields_to_representation(self, instance):
    result = self.__represent__(instance)
    if self.__is_expanded__:
        return result
    meta = get_member(self, "Meta", None)
    expandable = get_member(meta, "expandable_fields") or get_member(self, "expandable_fields", None)
    for name, said in named_entries(expandable).items():
        kind, options = (said[0], {**said[1]}) if is_instance(said, tuple) else (said, {})
        kind = (
            import_path(kind)
            if not constant(kind) or is_subclass(import_path(kind), rest_framework.Field)
            else import_path(text(joined(".", kind.split(".")[:-1]), ".serializers.", kind.split(".")[-1]))
        )
        value = django._at(rest_framework._row(self, instance), constant(options.get("source")) or name)
        if is_subclass(kind, rest_framework.Field) and has_value(value):
            field = rest_framework._bound(type_origin(kind)(), self, name)
            field.__is_expanded__ = True
            shown = field.to_representation(element(value) if options.get("many") is True else value)
            for key in named_entries(shown).keys():
                if "fields" in options and key not in options["fields"] or key in options.get("omit", []):
                    del shown[key]
            result[name] = either(result.get(name), shown)
    return result


@call_model("rest_polymorphic.PolymorphicSerializer.__choices__")
def polymorphic_choices(self):
    said = element(self.model_serializer_mapping.values())
    kinds = [kind for kind in possible_values(said) if is_subclass(kind, rest_framework.ModelSerializer)]
    # A mapping that is not all known is usually made from `__subclasses__()`.
    if may_be_unknown(said):
        kinds = kinds + [one for kind in kinds for one in subclasses(kind)]
    return [kind(context=self.context) for kind in kinds]


@call_model("rest_polymorphic.PolymorphicSerializer.to_representation")
def polymorphic_to_representation(self, instance):
    return either(None, *[one.to_representation(new(one.__model__())) for one in self.__choices__()])


@call_model("rest_polymorphic.PolymorphicSerializer.run_validation")
def polymorphic_run_validation(self, data=None):
    self.__checked__ = [(one, one.run_validation(data)) for one in self.__choices__()]
    return {name: value for _, checked in self.__checked__ for name, value in named_entries(checked).items()}


@call_model("rest_polymorphic.PolymorphicSerializer.{create,update}")
def polymorphic_create(self, first, second=None):
    rows, given = None, named_entries(first if called == "create" else second, True)
    every = {name: True for _, checked in self.__checked__ or [] for name in named_entries(checked).keys()}
    for one, checked in self.__checked__ or []:
        data = {**checked, **{name: value for name, value in given.items() if name not in every}}
        rows = either(rows, one.create(data) if called == "create" else one.update(new(one.__model__()), data))
    return without_null_or_err(rows)


# The serializer that holds the field is used again, for one more level.
@call_model("rest_framework_recursive.RecursiveField.to_representation")
def recursive_field_to_representation(self, value):
    holder = self.__owner__
    holder = holder if is_instance(holder, rest_framework.Serializer) else holder.__owner__
    if holder.__is_repeated__:
        return None
    inner = shallow_copy(holder)
    inner.__is_repeated__ = True
    return inner.to_representation(element(value) if is_instance(value, django.models.QuerySet) else value)


@call_model("djangorestframework_camel_case.camelize")
def camelize(data):
    def changed(value):
        if is_instance(value, dict):
            return {
                convert_case(name, "camelCase"): djangorestframework_camel_case.camelize(item)
                for name, item in named_entries(value, True).items()
            }
        if is_instance(value, (list, django.models.QuerySet)):
            return many(*[changed(item) for item in possible_values(element(value))])
        return value

    return either(*[changed(value) for value in possible_values(data)])
