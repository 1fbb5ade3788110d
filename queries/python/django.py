"""The longer models of django.toml."""

from prelude import (
    _rows,
    ancestors,
    call_as_inferred,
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
    reverse,
    set_location,
    set_member,
    set_raw_member,
    subclasses,
    table,
    text,
    traces,
    unknown,
    unknown_origin,
    unlisted_entries,
    unset_marker,
    write,
)


# Its own fields and those of its abstract bases. What no model explains may be a field too.
@call_model("django._fields")
def django_fields(cls):
    def collect():
        found = {}
        parents = django._parents(cls)
        for item in reverse(ancestors(cls)):
            if not parents or not is_subclass(either(*parents), item):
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
        for item in [*reverse(django._parents(cls)), cls]:
            found.update(
                {name: one for name, one in django._fields(item).items() if is_instance(one, django.models.Field)}
            )
        if [one for one in found.values() if one.__keywords__.get("primary_key") is True]:
            return found
        return {"id": django.models.AutoField(primary_key=True), **found}

    return memoize(cls, "all fields", collect)


@call_model("django.models.Model.__members__")
def model_members_of(self):
    if not django._is_concrete(self):
        return None
    result, own_name = {}, django._table_name(self)
    parents = django._parents(self)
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
                lambda row: django._populate(row, attribute, options),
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
        django._run_receivers_apart(self)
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
    self.__is_new__ = True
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
        cls = class_of(row)
        pre_save, before, after, post_save = django._saving(cls)
        for receiver in pre_save:
            receiver(sender=cls, instance=row, update_fields=update_fields)
        for hook in before:
            hook(row)
        # A loaded row is inserted again only if it is given another key.
        changed = named_entries(row, True)
        is_rekeyed = "pk" in changed or _rows.key(cls).__label__ in changed
        created = False if row.__is_loaded__ is True and not is_rekeyed else unknown()
        django._flush(row, None if update_fields is None else django._saved(cls, update_fields))
        for hook in after:
            hook(row)
        for receiver in post_save:
            receiver(sender=cls, instance=row, created=created, update_fields=update_fields)


# What runs around a save: receivers and the hooks of add-ons before it, and then the same after it.
@call_model("django._find_saving")
def django_find_saving(cls):
    members = model_members(cls)
    after = members.get("__after_save__", [])
    if is_subclass(cls, django.models.Open):
        after = [lambda row: row.__saved__(), *after]
    return (
        django._receivers("pre_save", cls),
        members.get("__before_save__", []),
        after,
        django._receivers("post_save", cls),
    )


@call_model("django._flush")
def django_flush(rows, only=None):
    for row in possible_values(filter_instances(rows, django.models.Model)):
        if row is None:
            continue
        columns, given = _rows.columns(class_of(row)), {}
        for name, value in named_entries(row, True).items():
            if name in columns and (only is None or name in only):
                if is_instance(value, django.models.Expression) is True:
                    value = value.__value__(new(django.models.QuerySet, model=class_of(row)))
                given[name] = [value] if contains_tracked(value) else []
                columns[name].write(value)
                set_raw_member(row, name, unset_marker())
        if given:
            row.__written__ = {**row.__written__, **given}


# A slug that its field makes from other fields.
@call_model("django._populate")
def django_populate(row, name, options):
    sources = (
        options["populate_from"] if row.__is_new__ or options.get("always_update") or options.get("overwrite") else []
    )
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
        set_raw_member(self.__owner__, self.__slot__, self)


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
