"""The longer models of django_queries.toml."""

from prelude import (
    _rows,
    add_row_dependency,
    aggregate,
    ancestors,
    call_as_inferred,
    call_if_defined,
    call_model,
    called,
    class_of,
    constant,
    contains_tracked,
    django,
    either,
    element,
    endpoint,
    extract,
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
    is_loading,
    is_subclass,
    known,
    many,
    may_be_unknown,
    memoize,
    model_members,
    name_of,
    named_entries,
    new,
    possible_values,
    record,
    remove,
    set_member,
    shallow_copy,
    size,
    sql,
    subclasses,
    text,
    traces,
    type_origin,
    unknown,
    unknown_origin,
    unlisted_entries,
    without_null_or_err,
    write,
    zipped,
)


# A copy to change. Query sets that differ only in their filters and annotations become one, or else each branch that
# adds a filter would double them.
@call_model("django.models.QuerySet.__one__")
def query_set_copy(self):
    each = possible_values(self)
    if size(each) == 1 or has_value(self.__shape__):
        return shallow_copy(self)
    for part in [class_of(self), self.model, self.__related__, self.__guessed__, self.__is_polymorphic__]:
        if size(possible_values(part)) != 1:
            return shallow_copy(self)
    result = shallow_copy(each[0])
    result.__keys__, result.__inexact__, result.__owner__ = self.__keys__, True, self.__owner__
    if has_value(self.__extra__):
        result.__extra__ = record(**named_entries(self.__extra__))
    if has_value(self.__fetched__):
        result.__fetched__ = named_entries(self.__fetched__)
    return result


@call_model("django.models.QuerySet.__guess__")
def query_set_guess(self):
    result = shallow_copy(self)
    result.__guessed__ = True
    return result


# A manager as one model has it. One that was made from a query set is given as both.
@call_model("django._managing")
def django_managing(given, model):
    manager = filter_instances(given, django.models.Manager)
    kinds = [class_of(one) for one in possible_values(given) if not is_instance(one, django.models.Manager)]
    if manager is not None and class_of(manager) is django.models.Manager:
        return new((kinds + [django.models.QuerySet])[0], model=model)
    result = shallow_copy(manager or given)
    result.model = model
    if manager is not None and kinds:
        result._queryset_class = kinds[0]
    return result


# A library's manager, which may be given the manager or the query set that it is to build on.
@call_model("django._wrapping_manager")
def django_wrapping_manager(given, is_guess):
    own = [one for one in possible_values(given) if is_subclass(one, django.models.QuerySet)]
    return new((own + [django.models.QuerySet])[0], __guessed__=is_guess or None)


@call_model("django.models.Manager.get_queryset")
def manager_get_queryset(self):
    cls = class_of(self)

    def inherited():
        kinds = [one for one in ancestors(cls) if is_subclass(one, django.models.QuerySet)]
        return [one for one in kinds if not is_subclass(one, django.models.Manager)][0]

    kind = get_member(self, "_queryset_class", None) or memoize(cls, "query set", inherited)
    return new(kind, model=self.model, __guessed__=self.__guessed__ or not is_fully_known(cls) or None)


# A method that neither Django nor the repository defines is taken for what its name says.
@call_model("django.models.QuerySet.__unknown__")
def query_set_unknown(self, name, placed, more):
    rows = self.__guess__()
    if not [verb for verb in ["create", "upsert", "insert", "update", "add", "save", "set"] if verb in name.split("_")]:
        is_one = "get_by" in name or "get_or" in name or django._ends_with([name], "first", "_one", "_404")
        return rows.__row__() if is_one else rows
    if placed:
        gap(
            text("traced values are handed to `", name, "`, a method of a manager that has no model"),
            [placed, self.__source__()] if contains_tracked(placed) else None,
            cause="managers have methods that have no model",
            next="add a model of the method to fieldtrace.toml",
        )
    call_as_inferred(lambda: _rows.flush(filter_instances(element(element(placed)), django.models.Model)))
    return rows.get_or_create(**more) if "_or_" in name else rows.create(**more)


@call_model("django.models.Foreign.__answer__")
def foreign_answer(self, name, more):
    place = self.__place__
    if "create" in name or "update" in name:
        for key, value in {**more, **more.get("defaults")}.items():
            if constant(key) and key != "defaults" and "__" not in key:
                is_row = is_instance(value, django.models.Model)
                write(place[text(key, "_id") if is_row is True else key], _rows.id(value))
        return (place, unknown()) if "_or_" in name else place
    if name == "delete":
        return remove(place, exact=False)
    if name in ["count", "exists", "values", "values_list", "aggregate", "add", "set", "remove", "clear"]:
        return unknown()
    return place if name in ["get", "first", "last", "latest", "earliest"] else self


@call_model("django.models.Children.{add,aadd}")
def children_add(self, *objs, through_defaults=None):
    relation, rows = self.__related__, element(objs)
    if not is_instance(relation.field, django.models.ManyToManyField):
        self.__adopt__(rows)
        return _rows.flush(rows)
    through = memoize(relation, "through", relation.through)
    if through is not None:
        write(through[0][through[2 if relation.back else 1]], _rows.id(self.__owner__))
        keys = either(_rows.id(filter_instances(rows, _rows.Row)), traces(rows))
        write(through[0][through[1 if relation.back else 2]], keys)
        for name, value in named_entries(through_defaults, True).items():
            write(through[0][text(name, "_id") if is_instance(value, _rows.Row) is True else name], _rows.id(value))


@call_model("django.models.Children.__adopt__")
def children_adopt(self, rows):
    relation = self.__related__
    set_member(rows, relation.name, _rows.id(self.__owner__) if relation.is_generic else self.__owner__)


@call_model("django.models.Children.{remove,clear,aremove,aclear}")
def children_remove(self):
    if is_instance(self.__related__.field, django.models.ManyToManyField):
        through = memoize(self.__related__, "through", self.__related__.through)
        return remove(through[0]) if through else None


@call_model("django.models.Children.{create,acreate}")
def children_create(self, through_defaults=None, **given):
    row, is_linked = self.model(**given), is_instance(self.__related__.field, django.models.ManyToManyField)
    if not is_linked:
        self.__adopt__(row)
    row.save()
    if is_linked:
        self.add(row, through_defaults=through_defaults)
    return row


# The column that `author__user__email__iexact` means, and whether the path goes on into it.
@call_model("django._column")
def django_column(model, path):
    def find():
        found, owner = None, model
        for name in path.removeprefix("-").split("__"):
            if owner is None or not is_subclass(owner, django.models.Model):
                return (found or unknown(), True)
            member = _rows.key(owner) if name == "pk" else model_members(owner).get(name)
            if member is None:
                named = [one for _, own, one in django._reverse_relations(owner) if own == name]
                member = (named + [None])[0]
            if is_instance(member, _rows.Column):
                found, owner = member, None
            elif is_instance(member, django.models.Relation):
                target = member.target()
                found, owner = model_members(owner).get(text(name, "_id")) or _rows.key(target), target
            elif is_subclass(owner, django.models.Open) and found is None:
                found, owner = _rows.column(inferred(_rows.place(owner)), name), None
            else:
                return (found or unknown(), True)
        return (found, False)

    return memoize(model, path, "column", find)


# What a name or an expression gives when it is selected.
@call_model("django.models.QuerySet.__selected__")
def query_set_selected(self, name):
    if constant(name) is None:
        return django._value(self, name)

    def named(path):
        added = get_raw_member(self.__extra__, path)
        if added is not None:
            return added
        column, is_part = django._column(self.model, path)
        return extract(_rows.value(column)) if is_part else _rows.value(column)

    return either(*[named(path) for path in possible_values(constant(name))])


@call_model("django.models.Aggregate.__value__")
def aggregate_value(self, query):
    value = query.__selected__(self._more.get("expression") or self._parts[0])
    if is_instance(value, dict) is True:
        return many({name: aggregate(item) for name, item in value.items()})
    return aggregate(value)


# In another query, a query set stands for its one column, or else for its key.
@call_model("django.models.QuerySet.__value__")
def query_set_value(self):
    row = self.__row__()
    if is_instance(row, dict) is True:
        return element(row.values())
    return element(row) if is_instance(row, tuple) is True else _rows.id(row)


@call_model("django.models.QuerySet.{filter,exclude,complex_filter}")
def query_set_filter(self, *conditions, **more):
    named = named_entries(more, True)
    keys = filter_key(new(django.models.Q, _parts=conditions, _more=named).__value__(self))
    add_row_dependency(keys)
    result = self.__one__()
    result.__keys__ = either(self.__keys__, keys)
    if (
        called != "filter"
        or conditions
        or [name for name in named.keys() if "__" in name.removesuffix("__iexact").removesuffix("__exact")]
    ):
        result.__inexact__ = True
    return result


@call_model("django.models.QuerySet.{delete,adelete,_raw_delete}")
def query_set_delete(self):
    keys = self.__keys__
    if is_instance(self, django.models.Children) and is_instance(self.__related__.field, django.models.ForeignKey):
        keys = either(keys, self.__column__(self.__related__.name), _rows.id(self.__owner__))
    # A base class that cannot be read may override `delete` too.
    is_exact = self.__inexact__ is None and self.__guessed__ is None and is_fully_known(class_of(self))
    return remove(_rows.place(self.model), keys, exact=is_exact)


@call_model("django.models.QuerySet.{order_by,only,defer,distinct,select_related}")
def query_set_order_by(self, *names):
    columns = [self.__column__(name) for name in names]
    if called == "order_by":
        add_row_dependency(columns)
    return self


# Only a prefetch that has a name or annotations of its own changes what a row gives.
@call_model("django.models.QuerySet.prefetch_related")
def query_set_prefetch_related(self, *lookups):
    fetched = {}
    for item in lookups:
        if is_instance(item, django.models.Prefetch) is True:
            path, name = constant(item._more.get("lookup") or item._parts[0]), constant(item._more.get("to_attr"))
            rows = filter_instances(item._more.get("queryset") or item._parts[1], django.models.QuerySet)
            if path and "__" not in path and (name or rows and rows.__extra__):
                fetched[name or path] = rows or get_member(new(self.model), path)
    if not fetched:
        return self
    result = shallow_copy(self)
    result.__fetched__ = {**self.__fetched__, **fetched}
    return result


@call_model("django._annotations")
def django_annotations(query, parts, more):
    result = {}
    for item in parts:
        if is_instance(item, django.models.Aggregate) is True and constant(item._parts[0]):
            result[text(item._parts[0], "__", name_of(class_of(item)).lower())] = django._value(query, item)
    for name, item in named_entries(more, True).items():
        result[name] = django._value(query, item)
    return result


@call_model("django.models.QuerySet.{aggregate,aaggregate}")
def query_set_aggregate(self, *parts, **more):
    return django._annotations(self, parts, more)


@call_model("django.models.QuerySet.{annotate,alias}")
def query_set_annotate(self, *parts, **more):
    result, added = self.__one__(), django._annotations(self, parts, more)
    result.__extra__ = record(**named_entries(self.__extra__), **added)
    if called == "annotate" and is_instance(self.__shape__, dict):
        result.__shape__ = {**self.__shape__, **added}
    elif called == "annotate" and is_instance(self.__shape__, tuple):
        result.__shape__ = tuple([*self.__shape__, *added.values()])
    return result


@call_model("django.models.QuerySet.{values,values_list}")
def query_set_values(self, *names, flat=False, named=False, **more):
    result = self.annotate(**more) if more else self.__one__()
    wanted = [*names, *named_entries(more).keys()]
    if size(names) == 0 and not more and not may_be_unknown(size(names)):
        wanted = [*_rows.columns(self.model).keys(), *named_entries(self.__extra__).keys()]
    pairs = []
    for name in wanted:
        if may_be_unknown(name) or traces(name):
            gap(
                "some of the columns that are selected here are only named at run time",
                [self.__source__(), endpoint()],
                next="name the columns in the code",
            )
        if called == "values":
            pairs.extend([(one, result.__selected__(one)) for one in possible_values(constant(name)) if one])
        else:
            value = result.__selected__(known(name)) or unknown()
            pairs.append((constant(name) or "value", value if known(size(names)) else inferred(value)))
    if called == "values":
        result.__shape__ = dict(pairs)
    elif flat is True:
        result.__shape__ = element([value for _, value in pairs]) or unknown()
    else:
        result.__shape__ = _rows.tuple(pairs) if named is True else tuple([value for _, value in pairs])
    return result


@call_model("django.models.QuerySet.__row__")
def query_set_row(self):
    if self.__shape__ is not None:
        return inferred(shallow_copy(self.__shape__)) if self.__guessed__ else shallow_copy(self.__shape__)
    if not is_subclass(self.model, django.models.Model):
        return unknown()
    kinds = self.model
    if (self.__is_polymorphic__ or is_subclass(kinds, django.models.Polymorphic)) and not is_loading():
        kinds = either(kinds, *[one for one in subclasses(kinds) if django._is_concrete(one)])
    row = new(kinds, __is_loaded__=True, **named_entries(self.__extra__), **self.__fetched__)
    if self.__guessed__:
        row.__doubted__ = True
    return found_by(_rows.place(self.model), self.__keys__, row) if self.__inexact__ is None else row


# Columns are paired by their position, and take the names of the first.
@call_model("django.models.QuerySet.{__operate__,union}")
def query_set_operate(self, *others):
    result = self.__one__()
    for other in others:
        other = filter_instances(other, django.models.QuerySet)
        if other is not None:
            result.__keys__, result.__inexact__ = either(result.__keys__, other.__keys__), True
            if not has_value(result.__shape__) and size(possible_values(either(self.model, other.model))) == 1:
                continue
            ours, theirs = result.__row__(), other.__row__()
            if is_instance(ours, dict) and is_instance(theirs, dict):
                result.__shape__ = {name: either(a, b) for (name, a), b in zipped(ours.items(), theirs.values())}
            elif result.__shape__ is not None or other.model is not self.model:
                result.__shape__ = either(ours, theirs)
    return result


@call_model("django.models.QuerySet.raw")
def query_set_raw(self, raw_query, params=None):
    row = sql(raw_query, params)
    return many(new(self.model, **{name: row[item.name] for name, item in _rows.columns(self.model).items()}))


@call_model("django.models.QuerySet.{create,acreate}")
def query_set_create(self, **given):
    if not is_subclass(self.model, django.models.Model):
        gap("the model of this query set is not known", given)
        return unknown()
    row = self.model(**(inferred(given) if self.__guessed__ else given))
    row.save()
    return row


@call_model("django.models.QuerySet.{get_or_create,update_or_create,aget_or_create,aupdate_or_create}")
def query_set_get_or_create(self, defaults=None, create_defaults=None, **given):
    self.filter(**given)
    if create_defaults is not None and defaults is not None:
        self.create(**defaults)
    exact = {name: value for name, value in named_entries(given, True).items() if "__" not in name}
    return (
        self.create(**{**unlisted_entries(given), **exact, **(without_null_or_err(create_defaults) or defaults)}),
        unknown(),
    )


@call_model("django.models.QuerySet.{update,aupdate}")
def query_set_update(self, **given):
    if is_subclass(self.model, django.models.Model):
        values = {**given, **{name: self.__computed__(item) for name, item in named_entries(given, True).items()}}
        _rows.flush(self.model(**(inferred(values) if self.__guessed__ else values)))
        write(_rows.place(self.model), self.__keys__)
    else:
        gap("the model of this query set is not known", given)
    return unknown()


@call_model("django.models.QuerySet.__computed__")
def query_set_computed(self, value):
    return value if is_instance(value, django.models.Model) is True else django._value(self, value)


@call_model("django.{get_object_or_404,get_list_or_404,aget_object_or_404,aget_list_or_404}")
def django_get_object_or_404(klass, *conditions, **more):
    if is_subclass(klass, django.models.Model):
        klass = type_origin(klass)._default_manager
    elif unknown_origin(klass) and ".models." in unknown_origin(klass):
        return django._foreign_table(unknown_origin(klass))
    rows = klass.filter(*conditions, **more)
    return call_if_defined(rows, "__row__") if "object" in called else rows


@call_model("django.models.Link.{__call__,create,get_or_create}")
def link_call(self, **given):
    for name, value in named_entries(given, True).items():
        write(self.__place__[name if name.endswith("_id") else text(name, "_id")], _rows.id(value))
    return unknown()
