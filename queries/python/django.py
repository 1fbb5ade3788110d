"""The longer models of django.toml."""

from prelude import (
    _rows,
    add_row_dependency,
    ancestors,
    call_if_defined,
    call_model,
    called,
    class_attributes,
    class_of,
    constant,
    django,
    either,
    element,
    enumerated,
    filter_instances,
    filter_key,
    found_by,
    gap,
    get_member,
    get_raw_member,
    has_value,
    inferred,
    is_fully_known,
    is_instance,
    is_repository_class,
    is_subclass,
    joined,
    known,
    many,
    memoize,
    model_members,
    module_of,
    name_of,
    named_entries,
    new,
    possible_values,
    recall,
    record,
    remember,
    remove,
    reverse,
    set_location,
    set_member,
    set_raw_member,
    shallow_copy,
    sql,
    subclasses,
    table,
    text,
    traces,
    type_origin,
    unknown,
    unlisted_entries,
    unset_marker,
    value_model,
    write,
    zipped,
)


@value_model("django.models.Descriptor.through")
def descriptor_through(self):
    relation = self.__related__
    return django._model(relation.field.__keywords__.get("through"), relation.owner) or new(
        django.models.Link, __place__=(memoize(relation, "through", relation.through) or [None])[0]
    )


@call_model("django._label")
def django_label(cls):
    parts = module_of(cls).split(".") if is_repository_class(cls) else ["auth"]
    inside = [place for place, name in enumerated(parts, 0) if name == "models"]
    app = joined(".", parts[: inside[0]] if inside else parts[:-1] if is_repository_class(cls) else parts)
    labels = [
        get_member(item, "label")
        for item in subclasses(django.AppConfig)
        if get_member(item, "name") == app and constant(get_member(item, "label"))
    ]
    return class_attributes(class_attributes(cls).get("Meta")).get("app_label") or (labels + [app.split(".")[-1]])[0]


@call_model("django._table_name")
def django_table_name(cls):
    if django._meta(cls, "proxy") is True:
        return django._table_name([item for item in ancestors(cls)[1:] if django._is_concrete(item)][0])
    return constant(django._meta(cls, "db_table")) or text(django._label(cls), "_", name_of(cls).lower())


@call_model("django._models")
def django_models():
    def collect():
        found = {"auth.user": django.auth.User}
        for item in subclasses(django.models.Model):
            if django._is_concrete(item):
                found[text(django._label(item), ".", name_of(item)).lower()] = item
        return found

    return memoize("django.models", collect)


@call_model("django._model")
def django_model(said, owner=None):
    name = constant(said)
    if name is None:
        return type_origin(said) if is_subclass(said, django.models.Model) else None
    return (
        owner
        if name == "self"
        else django._models().get(
            (name if "." in name or owner is None else text(django._label(owner), ".", name)).lower()
        )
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
        return found

    return memoize(cls, "fields", collect)


@call_model("django._reverse")
def django_reverse():
    def collect():
        found = {}
        for owner in django._models().values():
            for name, field in django._fields(owner).items():
                if is_instance(field, (django.models.ForeignKey, django.models.ManyToManyField)):
                    target = django._model(field.__to__ or field.__keywords__.get("to"), owner)
                    if target is not None:
                        key = django._table_name(target)
                        found[key] = [*found.get(key, []), (owner, name, field)]
        return found

    return memoize("django.reverse", collect)


@call_model("django.models.Model.__members__")
def models_model_members(self):
    if not django._is_concrete(self):
        return None
    result, own_name = {}, django._table_name(self)
    parents = [item for item in ancestors(self)[1:] if django._is_concrete(item)]
    if parents:
        result.update(model_members(parents[0]))
    set_location(self)
    place = result["__place__"] = table(own_name)
    result["__name_of_table__"] = own_name
    for name, field in class_attributes(self).items():
        if is_instance(field, django.models.QuerySet):
            result[name] = django._managing(field, self)
    for name, field in django._fields(self).items():
        if is_instance(field, django.models.ManyToManyField):
            result[name] = new(django.models.Relation, owner=self, name=name, field=field, many=True)
        elif is_instance(field, django.models.Field):
            set_location(field)
            options, facts = field.__keywords__, {}
            attribute = text(name, "_id") if is_instance(field, django.models.ForeignKey) else name
            if attribute != name:
                result[name] = new(django.models.Relation, owner=self, name=name, field=field)
                action = name_of(options.get("on_delete"))
                facts = {"on_delete": action.lower().replace("_", " ") if action in ["CASCADE", "SET_NULL"] else None}
            result[attribute] = _rows.column(
                place,
                constant(options.get("db_column")) or attribute,
                attribute,
                key=options.get("primary_key") is True,
                nullable=options.get("null") is True,
                **facts,
            )
        elif (
            known(field) is None
            and field is not None
            and name == name.lower()
            and not name.startswith("_")
            and name != "objects"
        ):
            result[name] = _rows.column(inferred(place), name, name)
    if not [item for item in result.values() if is_instance(item, _rows.Column) and item.key is True]:
        result["id"] = _rows.column(place, "id", "id", key=True, nullable=False)
    for owner, name, field in django._reverse().get(own_name, []):
        is_one, lower = is_instance(field, django.models.OneToOneField), name_of(owner).lower()
        options = constant(field.__keywords__.get("related_name"))
        relation = new(django.models.Relation, owner=owner, name=name, field=field, many=not is_one, back=True)
        result[options.replace("%(class)s", lower) if options else lower if is_one else text(lower, "_set")] = relation
        result[text("__", constant(field.__keywords__.get("related_query_name")) or options or lower, "__")] = relation
    return result


@call_model("django._managing")
def django_managing(manager, model):
    result = shallow_copy(manager)
    result.model = model
    return result


@call_model("django.models.Model.__defined__")
def model_defined(self):
    if has_value(_rows.place(self)) and django._meta(self, "proxy") is not True:
        for relation in model_members(self).values():
            if (
                is_instance(relation, django.models.Relation)
                and relation.field
                and not relation.many
                and not relation.back
                and relation.target()
            ):
                set_raw_member(
                    model_members(self)[text(relation.name, "_id")], "references", _rows.place(relation.target())
                )
        set_location(self)
        _rows.declare(
            self,
            is_fully_known(self)
            and django._meta(self, "managed") is not False
            and not [item for item in django._fields(self).values() if known(item) is None and item is not None],
        )


@call_model("django.models.Model.__init__")
def model_init(self, **given):
    for name, value in named_entries(given, True).items():
        set_member(self, _rows.key(class_of(self)).__label__ if name == "pk" else name, value)
    if traces(unlisted_entries(given)):
        self.__take__(traces(unlisted_entries(given)))


# A row that was reached from another is that one's from the moment that it changes.
@call_model("django.models.Model.__changed__")
def model_changed(self):
    if self.__owner__ is not None:
        set_raw_member(self.__owner__[0], self.__owner__[1], self)


@call_model("django.models.Model.{save,asave,__store__}")
def model_save(self, update_fields=None):
    for row in possible_values(self):
        django._signal(django.models.pre_save, row)
        _rows.flush(row, django._saved(class_of(row), update_fields))
        django._signal(django.models.post_save, row)


@call_model("django.models.Model.{delete,adelete}")
def model_delete(self):
    for row in possible_values(self):
        django._signal(django.models.pre_delete, row)
        _rows.delete(row)
        django._signal(django.models.post_delete, row)


@call_model("django._saved")
def django_saved(cls, names):
    if names is None or [item for item in possible_values(element(names)) if constant(item) is None]:
        return None
    return [
        text(name, "_id") if is_instance(model_members(cls).get(name), django.models.Relation) else name
        for name in possible_values(element(names))
    ]


@call_model("django._signal")
def django_signal(signal, row):
    for receiver in possible_values(recall(signal, class_of(row))):
        if receiver is not None:
            receiver(sender=class_of(row), instance=row, created=unknown())


@call_model("django.receiver")
def django_receiver(signal, sender=None):
    def connect(receiver):
        for item in signal if is_instance(signal, list) else [signal]:
            remember(item, django._model(sender), receiver)
        return receiver

    return connect


@call_model("django.models.Relation.__get__")
def relation_get(self, row):
    target = self.target()
    if target is None:
        return unknown()
    if self.many:
        return new(django.models.Children, model=target, __related__=self, __owner__=row)
    if not self.back:
        get_member(row, text(self.name, "_id"))
    kept = text("__kept_", name_of(target), self.name, "__")
    return get_raw_member(row, kept) or new(target, __owner__=(row, kept))


@call_model("django.models.Relation.__set__")
def relation_set(self, row, value):
    if self.many:
        return self.__get__(row).set(value)
    if not self.back:
        set_member(row, text(self.name, "_id"), _rows.id(value))
    if self.target() is not None:
        set_raw_member(
            row,
            text("__kept_", name_of(self.target()), self.name, "__"),
            filter_instances(value, _rows.Row) or unset_marker(),
        )


# The table behind a many-to-many field, and its columns for the two sides.
@call_model("django.models.Relation.through")
def relation_through(self):
    options = self.field.__keywords__
    remote = django._model(self.field.__to__ or options.get("to"), self.owner)
    if options.get("through") is not None or remote is None:
        return None
    own_name, far_name = name_of(self.owner).lower(), name_of(remote).lower()
    set_location(self.field)
    place = table(constant(options.get("db_table")) or text(django._table_name(self.owner), "_", self.name))
    return (
        (place, text("from_", own_name, "_id"), text("to_", own_name, "_id"))
        if remote is self.owner
        else (place, text(own_name, "_id"), text(far_name, "_id"))
    )


@call_model("django.models.Children.{add,aadd}")
def children_add(self, *rows):
    relation, rows = self.__related__, element(rows)
    if not is_instance(relation.field, django.models.ManyToManyField):
        set_member(rows, relation.name, self.__owner__)
        return _rows.flush(rows)
    through = memoize(relation, "through", relation.through)
    if through is not None:
        write(through[0][through[2 if relation.back else 1]], _rows.id(self.__owner__))
        write(through[0][through[1 if relation.back else 2]], _rows.id(rows))


@call_model("django.models.Children.{remove,clear}")
def children_remove(self):
    through = (
        memoize(self.__related__, "through", self.__related__.through)
        if is_instance(self.__related__.field, django.models.ManyToManyField)
        else None
    )
    return remove(through[0]) if through else None


@call_model("django.models.Children.create")
def children_create(self, **given):
    row = self.model(**given)
    self.add(row)
    row.save()
    return row


# The column that `author__user__email__iexact` means.
@call_model("django._column")
def django_column(model, path):
    def find():
        found, owner = None, model
        for name in path.removeprefix("-").split("__"):
            member = (
                _rows.key(owner)
                if name == "pk"
                else model_members(owner).get(name) or model_members(owner).get(text("__", name, "__"))
            )
            if is_instance(member, _rows.Column):
                return member
            if not is_instance(member, django.models.Relation) or member.target() is None:
                return found or unknown()
            found, owner = model_members(owner).get(text(name, "_id")) or _rows.key(member.target()), member.target()
        return found

    return call_if_defined(memoize(model, path, "column", find), "__datum__")


@call_model("django.models.QuerySet.{filter,exclude}")
def query_set_filter(self, *conditions, **more):
    keys = filter_key(new(django.models.Q, _parts=conditions, _more=named_entries(more, True)).__value__(self))
    add_row_dependency(keys)
    result = shallow_copy(self)
    result.__keys__ = either(self.__keys__, keys)
    names = [name.removesuffix("__iexact").removesuffix("__exact") for name in named_entries(more, True).keys()]
    if called == "exclude" or conditions or [name for name in names if "__" in name]:
        result.__inexact__ = True
    return result


# A manager leaves the work to the query set that it makes, whose own `delete` may keep the rows.
@call_model("django.models.QuerySet.{delete,adelete}")
def query_set_delete(self):
    rows = self.get_queryset() if is_repository_class(class_of(self)) else self
    keys = either(self.__keys__, rows.__keys__)
    if is_instance(self, django.models.Children) and is_instance(self.__related__.field, django.models.ForeignKey):
        keys = either(keys, django._column(self.model, self.__related__.name), _rows.id(self.__owner__))
    # A base class that cannot be read may override `delete` too.
    is_exact = self.__inexact__ is None and rows.__inexact__ is None and is_fully_known(class_of(self))
    if class_of(rows) is class_of(self):
        return remove(_rows.place(self.model), keys, exact=is_exact)
    result = django._managing(rows, self.model)
    result.__keys__, result.__inexact__ = keys, None if is_exact else True
    return result.delete()


@call_model("django.models.QuerySet.{order_by,only,defer,distinct,select_related}")
def query_set_order_by(self, *names):
    columns = [self.__column__(name) for name in names]
    add_row_dependency(columns) if called == "order_by" else None
    return self


@call_model("django.models.QuerySet.{annotate,alias}")
def query_set_annotate(self, **more):
    result = shallow_copy(self)
    added = {name: django._value(self, item) for name, item in named_entries(more, True).items()}
    result.__extra__ = record(**named_entries(self.__extra__), **added)
    if called == "annotate" and self.__shape__ is not None:
        result.__shape__ = (
            {**self.__shape__, **added}
            if is_instance(self.__shape__, dict)
            else tuple([*self.__shape__, *added.values()])
            if is_instance(self.__shape__, tuple)
            else self.__shape__
        )
    return result


@call_model("django.models.QuerySet.{values,values_list}")
def query_set_values(self, *names, flat=False, **more):
    result = self.annotate(**more)
    pairs = [
        (constant(name) or "value", result.__column__(name))
        for name in [*names, *named_entries(more).keys()] or _rows.columns(self.model).keys()
    ]
    result.__shape__ = (
        dict(pairs) if called == "values" else pairs[0][1] if flat is True else tuple([value for name, value in pairs])
    )
    return result


@call_model("django.models.QuerySet.__row__")
def query_set_row(self):
    if self.__shape__ is not None:
        return shallow_copy(self.__shape__)
    if not is_subclass(self.model, django.models.Model):
        return unknown()
    row = new(self.model, **named_entries(self.__extra__))
    return found_by(_rows.place(self.model), self.__keys__, row) if self.__inexact__ is None else row


# Columns are paired by their position, and take the names of the first.
@call_model("django.models.QuerySet.{__operate__,union}")
def query_set_operate(self, *others):
    result = shallow_copy(self)
    for other in others:
        if is_instance(other, django.models.QuerySet):
            result.__keys__, result.__inexact__ = either(result.__keys__, other.__keys__), True
            ours, theirs = result.__row__(), other.__row__()
            if is_instance(ours, dict) and is_instance(theirs, dict):
                result.__shape__ = {name: either(a, b) for (name, a), b in zipped(ours.items(), theirs.values())}
            elif result.__shape__ is not None or other.model is not self.model:
                result.__shape__ = either(ours, theirs)
    return result


@call_model("django.models.QuerySet.raw")
def query_set_raw(self, query, params=None):
    row = sql(query, params)
    return many(new(self.model, **{name: row[item.name] for name, item in _rows.columns(self.model).items()}))


@call_model("django.models.QuerySet.{create,acreate}")
def query_set_create(self, **given):
    row = self.model(**given)
    row.save()
    return row


@call_model("django.models.QuerySet.{get_or_create,update_or_create,aget_or_create}")
def query_set_get_or_create(self, defaults=None, **given):
    self.filter(**given)
    return (
        self.create(
            **{name: value for name, value in named_entries(given, True).items() if "__" not in name}, **defaults
        ),
        unknown(),
    )


@call_model("django.models.QuerySet.bulk_create")
def query_set_bulk_create(rows):
    _rows.flush(element(rows))
    return rows


@call_model("django.models.QuerySet.{update,aupdate}")
def query_set_update(self, **given):
    if is_subclass(self.model, django.models.Model):
        _rows.flush(
            self.model(
                **{**given, **{name: django._value(self, item) for name, item in named_entries(given, True).items()}}
            )
        )
        write(_rows.place(self.model), self.__keys__)
    else:
        gap("the model of this query set is not known", given)
    return unknown()


@call_model("django.{get_object_or_404,get_list_or_404}")
def django_get_object_or_404(source, *conditions, **more):
    query = (
        source if is_instance(source, django.models.QuerySet) else new(django.models.QuerySet, model=source)
    ).filter(*conditions, **more)
    return query.__row__() if called == "get_object_or_404" else query


@call_model("django._options")
def django_options(cls):
    def described(name, field):
        result = shallow_copy(field)
        result.name, result.attname = name, text(name, "_id") if is_instance(field, django.models.ForeignKey) else name
        result.editable, result.null = field.__keywords__.get("editable", True), field.__keywords__.get("null", False)
        return result

    found = [
        described(name, item) for name, item in django._fields(cls).items() if is_instance(item, django.models.Field)
    ]
    plain = [item for item in found if not is_instance(item, django.models.ManyToManyField)]
    return new(
        django.models.Options,
        model=cls,
        fields=plain,
        concrete_fields=plain,
        private_fields=[],
        app_label=django._label(cls),
        many_to_many=[item for item in found if is_instance(item, django.models.ManyToManyField)],
        model_name=name_of(cls).lower(),
        db_table=model_members(cls).get("__name_of_table__", unknown()),
    )


@call_model("django.models.Link.{__call__,create,get_or_create}")
def link_call(self, **given):
    for name, value in named_entries(given, True).items():
        write(self.__place__[name if name.endswith("_id") else text(name, "_id")], _rows.id(value))
    return unknown()
