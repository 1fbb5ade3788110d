"""The longer models of django_relations.toml."""

from prelude import (
    _rows,
    call_if_defined,
    call_model,
    class_attributes,
    constant,
    django,
    either,
    filter_instances,
    get_member,
    get_raw_member,
    inferred,
    is_instance,
    is_loading,
    is_subclass,
    memoize,
    model_members,
    name_of,
    new,
    record,
    set_location,
    set_member,
    set_raw_member,
    shallow_copy,
    size,
    table,
    text,
    traces,
    unknown,
    unknown_origin,
    unset_marker,
    value_model,
    without_null_or_err,
)


# The fields that point at each table.
@call_model("django._reverse")
def django_reverse():
    def collect():
        found = {}
        for owner in django._models().values():
            for name, field in django._fields(owner).items():
                if is_instance(field, django.models.RelatedField):
                    target = django._model(field.__to__, owner)
                    if target is not None:
                        key = django._table_name(target)
                        found[key] = [*found.get(key, []), (owner, name, field)]
        return found

    return memoize("django.reverse", collect)


# The relations that other models give this one: the attribute, the name in queries, and the relation.
@call_model("django._reverse_relations")
def django_reverse_relations(cls):
    def collect():
        found = []
        for owner, name, field in django._reverse().get(django._table_name(cls), []):
            is_one, lower = is_instance(field, django.models.OneToOneField), name_of(owner).lower()
            said = [constant(field.__keywords__.get(key)) for key in ["related_name", "related_query_name"]]
            said[0] = said[0] or constant(
                class_attributes(class_attributes(owner).get("Meta")).get("default_related_name")
            )
            accessor, in_queries = [
                one
                and one.replace("%(class)s", lower)
                .replace("%(model_name)s", lower)
                .replace("%(app_label)s", django._label(owner))
                for one in said
            ]
            if accessor is None or not accessor.endswith("+"):
                relation = new(django.models.Relation, owner=owner, name=name, field=field, many=not is_one, back=True)
                found.append(
                    (accessor or (lower if is_one else text(lower, "_set")), in_queries or accessor or lower, relation)
                )
        return found

    return memoize(cls, "reverse relations", collect)


@call_model("django.models.Relation.__get__")
def relation_get(self, row):
    target, slot, key = memoize(self, "plan", self.__plan__)
    if target is None:
        said = constant(self.field.__to__) or unknown_origin(self.field.__to__)
        if said is None or "." not in said or "$" in said:
            return unknown()
        rows = new(django.models.Foreign, __place__=django._foreign_table(said))
        return rows if self.many else rows.__place__
    if self.many:
        return new(django.models.Children, model=target, __related__=self, __owner__=row)
    if key:
        get_member(row, key)
    return get_raw_member(row, slot) or new(target, __owner__=row, __slot__=slot)


# The related model, the member in which a row keeps the related row, and the member that holds its key.
@call_model("django.models.Relation.__plan__")
def relation_plan(self):
    target = self.target()
    slot = text("__kept_", name_of(target) or "", self.name, "__")
    return (target, slot, None if self.back else text(self.name, "_id"))


@call_model("django.models.Relation.__set__")
def relation_set(self, row, value):
    if self.many:
        return call_if_defined(self.__get__(row), "set", value)
    rows, (target, slot, key) = filter_instances(value, _rows.Row), memoize(self, "plan", self.__plan__)
    if key:
        to_field = self.field.__keywords__.get("to_field")
        found = None if rows is None else get_member(rows, to_field) if to_field else _rows.id(rows)
        set_member(row, key, without_null_or_err(either(found, traces(inferred(traces(value))))) or unknown())
    if target is not None:
        set_raw_member(row, slot, rows or unset_marker())


# The table behind a many-to-many field, and its columns for the two sides.
@call_model("django.models.Relation.through")
def relation_through(self):
    options = self.field.__keywords__
    remote, link = django._model(self.field.__to__, self.owner), django._model(options.get("through"), self.owner)
    if remote is None or link is None and options.get("through") is not None:
        return None
    if link is not None:
        keys = [
            (name, django._model(one.__to__, link))
            for name, one in django._fields(link).items()
            if is_instance(one, django.models.ForeignKey)
        ]
        near = [name for name, target in keys if is_subclass(self.owner, target)][:1]
        far = [name for name, target in keys if is_subclass(remote, target) and name not in near][:1]
        names = [text(name, "_id") for name in options.get("through_fields") or near + far]
        return (_rows.place(link), *[model_members(link)[name].name for name in names]) if size(names) == 2 else None
    own_name, far_name = name_of(self.owner).lower(), name_of(remote).lower()
    set_location(self.field)
    place = table(constant(options.get("db_table")) or text(django._table_name(self.owner), "_", self.name))
    if remote is self.owner:
        return (place, text("from_", own_name, "_id"), text("to_", own_name, "_id"))
    return (place, text(own_name, "_id"), text(far_name, "_id"))


@value_model("django.models.Descriptor.through")
def descriptor_through(self):
    relation = self.__related__
    return django._model(relation.field.__keywords__.get("through"), relation.owner) or new(
        django.models.Link, __place__=(memoize(relation, "through", relation.through) or [None])[0]
    )


@call_model("django._options")
def django_options(cls):
    def described(name, field):
        result = shallow_copy(field)
        result.name, result.model = name, cls
        return result

    found = [described(name, item) for name, item in django._all_fields(cls).items()]
    plain, label = [item for item in found if not item.many_to_many], django._label(cls)
    return new(
        django.models.Options,
        model=cls,
        concrete_model=cls,
        fields=plain,
        local_fields=plain,
        concrete_fields=plain,
        local_concrete_fields=plain,
        private_fields=[],
        __by_name__={name: item for item in found for name in [item.name, item.attname]},
        many_to_many=[item for item in found if item.many_to_many],
        pk=([item for item in plain if item.primary_key is True] + [unknown()])[0],
        app_label=label,
        object_name=name_of(cls),
        model_name=name_of(cls).lower(),
        label=text(label, ".", name_of(cls)),
        label_lower=django._full_name(cls),
        db_table=django._table_name(cls),
    )


@call_model("django._related_objects")
def django_related_objects(cls):
    def described(accessor, name, relation):
        is_many = is_instance(relation.field, django.models.ManyToManyField)
        kind = (
            django.models.ManyToManyRel
            if is_many
            else django.models.ManyToOneRel
            if relation.many
            else django.models.OneToOneRel
        )
        return new(
            kind,
            name=name,
            field=record(name=relation.name, model=relation.owner),
            is_relation=True,
            auto_created=True,
            concrete=False,
            editable=False,
            many_to_many=is_many,
            many_to_one=False,
            one_to_many=relation.many and not is_many,
            one_to_one=not relation.many,
            __accessor__=accessor,
            __related__=relation,
        )

    return [] if is_loading() else [described(*item) for item in django._reverse_relations(cls)]
