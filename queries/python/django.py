"""The longer models of django.toml."""

from prelude import (
    _rows,
    ancestors,
    call_as_inferred,
    call_if_defined,
    call_model,
    called,
    class_attributes,
    class_of,
    compute,
    constant,
    contains_tracked,
    django,
    either,
    element,
    filter_instances,
    gap,
    get_member,
    get_raw_member,
    has_member,
    has_value,
    inferred,
    is_fully_known,
    is_function,
    is_instance,
    is_loading,
    is_repository_class,
    is_subclass,
    known,
    many,
    may_be_unknown,
    memoize,
    model_members,
    name_of,
    named_entries,
    new,
    opaque,
    possible_values,
    recall,
    record,
    reverse,
    set_location,
    set_member,
    set_raw_member,
    shallow_copy,
    size,
    subclasses,
    table,
    text,
    traces,
    unknown,
    unknown_origin,
    unlisted_entries,
    unset_marker,
    value_model,
    without_null_or_err,
    write,
)


# Its own fields and those of its abstract bases. What no model explains may be a field too.
@call_model("django._fields")
def django_fields(cls):
    def collect():
        found = {}
        parents = [item for item in ancestors(cls)[1:] if django._is_concrete(item)]
        for item in reverse(ancestors(cls)):
            if not [parent for parent in parents if is_subclass(parent, item)]:
                found.update(
                    class_attributes(item, own=True)
                    if is_repository_class(item)
                    else get_member(item, "__fields__", {})
                )
        for added in possible_values(recall(cls, "added")):
            if added is not None and constant(added[0]):
                found[added[0]] = new(django.models.Method, function=added[1]) if is_function(added[1]) else added[1]
        return found

    return memoize(cls, "fields", collect)


# Every field of a model, with those of its parents and the key that Django adds.
@call_model("django._all_fields")
def django_all_fields(cls):
    def collect():
        found = {}
        for item in reverse(ancestors(cls)):
            if item is cls or django._is_concrete(item):
                found.update(
                    {name: one for name, one in django._fields(item).items() if is_instance(one, django.models.Field)}
                )
        if [one for one in found.values() if one.__keywords__.get("primary_key") is True]:
            return found
        return {"id": django.models.AutoField(primary_key=True), **found}

    return memoize(cls, "all fields", collect)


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


@call_model("django.models.Model.__members__")
def model_members_of(self):
    if not django._is_concrete(self):
        return None
    result, own_name = {}, django._table_name(self)
    parents = [item for item in ancestors(self)[1:] if django._is_concrete(item)]
    if parents:
        result.update(model_members(parents[0]))
    set_location(self)
    place = inferred(table(own_name)) if is_subclass(self, django.models.Guessed) else table(own_name)
    result["__place__"] = place
    declared = {**class_attributes(self), **django._fields(self)}
    managers = {
        name: one
        for name, one in declared.items()
        if is_instance(one, django.models.QuerySet) and get_raw_member(one, "model") is None
    }
    for name, manager in reverse(managers.items()):
        result[name] = result["__manager__"] = django._managing(manager, self)
    for name, field in django._fields(self).items():
        django._add_member(result, self, name, field)
    set_location(self)
    if parents and django._meta(self, "proxy") is not True:
        link = text(name_of(parents[0]).lower(), "_ptr_id")
        if not [
            one
            for one in django._fields(self).values()
            if is_instance(one, django.models.Field) and one.__keywords__.get("parent_link") is True
        ]:
            result[link] = _rows.column(place, link, link, key=True, nullable=False)
    if not [item for item in result.values() if is_instance(item, _rows.Column) and item.key is True]:
        result["id"] = _rows.column(place, "id", "id", key=True, nullable=False)
    # Which models point at this one is only known when all are loaded.
    if not is_loading():
        for child in subclasses(self):
            if django._is_concrete(child) and django._meta(child, "proxy") is not True:
                result[name_of(child).lower()] = new(django.models.Relation, owner=child, name="", back=True)
        for accessor, _, relation in django._reverse_relations(self):
            if accessor not in declared:
                result[accessor] = relation
    return result


@call_model("django._add_member")
def django_add_member(members, cls, name, field):
    place = members["__place__"]
    if has_member(field, "__contribute__") is True:
        field.__contribute__(members, cls, name)
    elif is_instance(field, django.models.ManyToManyField):
        members[name] = new(django.models.Relation, owner=cls, name=name, field=field, many=True)
    elif is_instance(field, django.models.Field):
        set_location(field)
        options, facts = field.__keywords__, {}
        attribute = text(name, "_id") if is_instance(field, django.models.ForeignKey) else name
        if attribute != name:
            members[name] = new(django.models.Relation, owner=cls, name=name, field=field)
            action = name_of(options.get("on_delete"))
            facts = {"on_delete": action.lower().replace("_", " ") if action in ["CASCADE", "SET_NULL"] else None}
        members[attribute] = new(
            django.models.Column,
            __place__=inferred(place) if field.__guessed__ else place,
            name=constant(options.get("db_column")) or attribute,
            __label__=attribute,
            key=options.get("primary_key") is True,
            nullable=options.get("null") is True,
            **facts,
        )
        if "populate_from" in options:
            members["__before_save__"] = [
                *members.get("__before_save__", []),
                lambda row: django._populate(row, attribute, options["populate_from"]),
            ]
        if "choices" in options and not has_member(cls, text("get_", name, "_display")):
            shown = new(django.models.Method, function=lambda row: compute(get_member(row, attribute)))
            members[text("get_", name, "_display")] = shown
    elif is_instance(field, django.models.Method):
        members[name] = field
    elif known(field) is None and field is not None and name == name.lower() and not name.startswith("_"):
        if (
            name == "objects"
            or (unknown_origin(field) or "").lower().endswith("manager")
            or "from_queryset" in (unknown_origin(field) or "")
        ):
            members[name] = new(django.models.QuerySet, model=cls, __guessed__=True)
        elif unknown_origin(field):
            members[name] = _rows.column(inferred(place), name, name)


@call_model("django.models.Model.__defined__")
def model_defined(self):
    if has_value(_rows.place(self)) and django._meta(self, "proxy") is not True:
        members = model_members(self)
        for relation in members.values():
            if (
                is_instance(relation, django.models.Relation)
                and not relation.many
                and not relation.back
                and relation.target()
            ):
                set_raw_member(members[text(relation.name, "_id")], "references", _rows.place(relation.target()))
        fields = django._fields(self).values()
        set_location(self)
        _rows.declare(
            self,
            is_fully_known(self)
            and django._meta(self, "managed") is not False
            and not [
                one
                for one in fields
                if unknown_origin(one) or is_instance(one, django.models.Field) and one.__guessed__
            ],
        )


@call_model("django.models.Model.__init__")
def model_init(self, **given):
    for name, value in named_entries(given, True).items():
        set_member(self, _rows.key(class_of(self)).__label__ if name == "pk" else name, value)
    if traces(unlisted_entries(given)):
        self.__take__(traces(unlisted_entries(given)))


@call_model("django._usual_method")
def django_usual_method(row, name):
    if name.endswith("_display"):
        return compute(get_member(row, name.removeprefix("get_").removesuffix("_display")))
    return new(class_of(row)) if "_by_" in name and name.split("_")[1] in ["next", "previous"] else None


# A method of a base that is not known.
@call_model("django.models.Open.*")
def open_method(self, *placed, **more):
    usual = django._usual_method(self, called)
    if usual is not None:
        return usual
    rows = new(django.models.QuerySet, model=class_of(self), __guessed__=True)
    if django._ends_with([called], "children", "descendants", "ancestors", "siblings", "tree", "family", "nodes"):
        return rows
    if django._ends_with([called], "parent", "root", "sibling", "child", "instance", "clone", "copy"):
        return rows.__row__()
    if called.startswith("save"):
        call_as_inferred(lambda: self.save())
    elif contains_tracked(placed, more) or called.split("_")[0] in ["to", "as"]:
        gap(
            text("`", called, "` comes from a base class that has no model, so what it reads and writes is not seen"),
            [self.__source__(), placed, more],
            cause="models inherit from classes that have no model",
            next="add a model of the method to fieldtrace.toml",
        )
    return opaque(placed, more)


@call_model("django.models.Model.{save,save_base,__store__}")
def model_save(self, force_insert=False, force_update=False, using=None, update_fields=None):
    for row in possible_values(self):
        given = {"instance": row, "created": unknown(), "update_fields": update_fields}
        django._send("pre_save", class_of(row), given)
        members = model_members(class_of(row))
        for hook in members.get("__before_save__", []):
            hook(row)
        django._flush(row, django._saved(class_of(row), update_fields))
        call_if_defined(row, "__saved__")
        for hook in members.get("__after_save__", []):
            hook(row)
        django._send("post_save", class_of(row), given)


@call_model("django._flush")
def django_flush(rows, only=None):
    for row in possible_values(filter_instances(rows, django.models.Model)):
        for name, value in named_entries(row, True).items():
            if is_instance(value, django.models.Expression) is True:
                set_raw_member(row, name, value.__value__(new(django.models.QuerySet, model=class_of(row))))
        given = {
            name: [value] if contains_tracked(value) else []
            for name, value in named_entries(row, True).items()
            if only is None or name in only
        }
        _rows.flush(row, only)
        if given:
            row.__written__ = {**row.__written__, **given}


# A slug that its field makes from other fields.
@call_model("django._populate")
def django_populate(row, name, sources):
    for source in sources if is_instance(sources, list) else [sources]:
        value = source(row) if is_function(source) else django._at(row, (constant(source) or "pk").replace("__", "."))
        set_member(row, name, either(get_raw_member(row, name), compute(value)))


# What was set and is no known member may be a column of the base that is not known.
@call_model("django.models.Open.__saved__")
def open_saved(self):
    for name, value in named_entries(self, True).items():
        if not name.startswith("_") and name not in model_members(class_of(self)) and traces(value):
            write(inferred(self.__source__())[name], traces(value))


@call_model("django.models.Model.delete")
def model_delete(self):
    for row in possible_values(self):
        django._send("pre_delete", class_of(row), {"instance": row})
        _rows.delete(row)
        django._send("post_delete", class_of(row), {"instance": row})


# A row that was reached from another is that one's from the moment that it changes.
@call_model("django.models.Model.__changed__")
def model_changed(self):
    if self.__owner__ is not None:
        set_raw_member(self.__owner__[0], self.__owner__[1], self)


@call_model("django._saved")
def django_saved(cls, names):
    if names is None or [item for item in possible_values(element(names)) if constant(item) is None]:
        return None
    return [
        text(name, "_id") if is_instance(model_members(cls).get(name), django.models.Relation) else name
        for name in possible_values(element(names))
    ]


@call_model("django.model_to_dict")
def django_model_to_dict(instance, fields=None, exclude=None):
    result = {}
    for row in possible_values(filter_instances(instance, django.models.Model)):
        for name, field in django._all_fields(class_of(row)).items() if row else []:
            is_wanted = True if fields is None else name in fields
            if is_wanted is not False and name not in (exclude or []) and django._is_editable(field):
                value = get_member(row, text(name, "_id") if is_instance(field, django.models.ForeignKey) else name)
                value = many(_rows.id(element(value))) if is_instance(value, django.models.QuerySet) else value
                # Names that are only known at run time may not include this one.
                result[name] = either(
                    result.get(name), value if known(is_wanted) and not may_be_unknown(is_wanted) else inferred(value)
                )
    return result or unknown()


@call_model("django._is_editable")
def django_is_editable(field):
    options = field.__keywords__
    if is_instance(field, django.models.GeneratedField) or options.get("editable") is False:
        return False
    return options.get("auto_now") is not True and options.get("auto_now_add") is not True


@call_model("django.models.Relation.__get__")
def relation_get(self, row):
    target = self.target()
    if target is None:
        said = constant(self.field.__to__) or unknown_origin(self.field.__to__)
        if said is None or "." not in said or "$" in said:
            return unknown()
        rows = new(django.models.Foreign, __place__=django._foreign_table(said))
        return rows if self.many else rows.__place__
    if self.many:
        return new(django.models.Children, model=target, __related__=self, __owner__=row)
    if not self.back:
        get_member(row, text(self.name, "_id"))
    kept = text("__kept_", name_of(target), self.name, "__")
    return get_raw_member(row, kept) or new(target, __owner__=(row, kept))


@call_model("django.models.Relation.__set__")
def relation_set(self, row, value):
    if self.many:
        return call_if_defined(self.__get__(row), "set", value)
    rows = filter_instances(value, _rows.Row)
    if not self.back:
        to_field = constant(self.field.__keywords__.get("to_field"))
        key = get_member(rows, to_field) if rows and to_field else _rows.id(rows)
        set_member(row, text(self.name, "_id"), without_null_or_err(either(key, traces(value))) or unknown())
    if self.target() is not None:
        set_raw_member(row, text("__kept_", name_of(self.target()), self.name, "__"), rows or unset_marker())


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
        result, options = shallow_copy(field), field.__keywords__
        is_key, is_many = (
            is_instance(field, django.models.ForeignKey),
            is_instance(field, django.models.ManyToManyField),
        )
        result.name, result.attname, result.model = name, text(name, "_id") if is_key else name, cls
        result.column = constant(options.get("db_column")) or result.attname
        result.editable, result.concrete = django._is_editable(field), True
        result.auto_created = name == "id" and is_instance(field, django.models.AutoField)
        for option in ["null", "blank", "unique", "primary_key"]:
            set_raw_member(result, option, options.get(option, False))
        result.is_relation, result.many_to_many, result.one_to_many = is_key or is_many, is_many, False
        result.one_to_one = is_instance(field, django.models.OneToOneField)
        result.many_to_one = is_key and not result.one_to_one
        result.remote_field = new(django.models.ForeignObjectRel) if result.is_relation else None
        result.__related__ = model_members(cls).get(name) if result.is_relation else None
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
