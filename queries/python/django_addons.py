"""The longer models of django_addons.toml."""

from prelude import (
    _rows,
    auditlog,
    call_model,
    constant,
    django,
    element,
    get_member,
    has_value,
    inferred,
    masked,
    memoize,
    model_members,
    name_of,
    new,
    set_location,
    shallow_copy,
    simple_history,
    table,
    taggit,
    text,
    traces,
    unknown,
    write,
)


@call_model("model_utils.{InheritanceManager,InheritanceQuerySet}.select_subclasses")
def select_subclasses(self):
    result = shallow_copy(self)
    result.__is_polymorphic__ = True
    return result


@call_model("taggit.TaggableManager.__init__")
def taggable_manager_init(self, through=None, to=None):
    self.__to__, self.__link__ = to or (None if has_value(through) else taggit.Tag), through
    self.__keywords__ = {"related_name": "+"}


# The model of the tags is the one that the link table points at.
@call_model("taggit.Relation.target")
def taggit_relation_target(self):
    def find():
        link = django._model(self.field.__link__, self.owner)
        key = django._all_fields(link).get("tag") if link else None
        return django._model(self.field.__to__ or (key.__to__ if key else None), link or self.owner)

    return memoize(self, "target", find)


@call_model("taggit.Relation.__get__")
def taggit_relation_get(self, row):
    if self.target() is None:
        return unknown("taggit.TaggableManager")
    return new(taggit.Tags, model=self.target(), __related__=self, __owner__=row)


# A tag that is given by its name is made if it does not exist.
@call_model("taggit.Tags.add")
def tags_add(self, *tags):
    names = traces(element(tags))
    if names is not None:
        self.model(name=names).save()


# Each save copies the row to the table of its history.
@call_model("simple_history.HistoricalRecords.__contribute__")
def historical_records_contribute(self, members, cls, name):
    set_location(self)
    place = table(constant(self.__table__) or text(django._label(cls), "_historical", name_of(cls).lower()))
    members[name] = new(simple_history.HistoricalRecords, __place__=place)

    def copy(row):
        for label, column in _rows.columns(cls).items():
            if label not in self.__left_out__ and label.removesuffix("_id") not in self.__left_out__:
                write(place[column.name], get_member(row, label))

    members["__after_save__"] = [*members.get("__after_save__", []), copy]


# Each save adds an entry with the row's text and the fields that have changed.
@call_model("auditlog._register")
def auditlog_watch(cls, wanted, left_out, hidden):
    def log(instance, **more):
        place, changes = inferred(table("auditlog_logentry")), {}
        for label in _rows.columns(cls).keys():
            name = label.removesuffix("_id") if label.removesuffix("_id") in model_members(cls) else label
            if name not in left_out and (not wanted or name in wanted):
                value = get_member(instance, label)
                changes[name] = masked(value) if name in hidden else value
        write(place, {"changes": changes, "object_pk": _rows.id(instance), "object_repr": str(instance)})

    django.models.post_save.connect(log, sender=cls)
    return cls


@call_model("auditlog.register")
def auditlog_register(model=None, include_fields=None, exclude_fields=None, mapping_fields=None, mask_fields=None):
    def register(cls):
        return auditlog._register(cls, include_fields, exclude_fields or [], mask_fields or [])

    return register if model is None else register(model)
