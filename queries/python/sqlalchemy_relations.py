"""The longer models of sqlalchemy_relations.toml."""

from prelude import (
    _rows,
    ancestors,
    call_if_defined,
    call_model,
    class_attributes,
    class_of,
    constant,
    copy_to_list,
    either,
    element,
    filter_instances,
    gap,
    get_member,
    has_value,
    inferred,
    is_function,
    is_instance,
    is_repository_class,
    is_subclass,
    major_version,
    many,
    memoize,
    model_members,
    name_of,
    named_entries,
    new,
    possible_values,
    remove,
    set_member,
    set_raw_member,
    size,
    sqlalchemy,
    subclasses,
    text,
    type_arguments,
    type_origin,
    unknown,
)


@call_model("sqlalchemy.Relationship.__init__")
def relationship_init(self, argument=None, secondary=None, link_model=None, sa_relationship_kwargs=None, **more):
    self.options = named_entries({**more, **sa_relationship_kwargs})
    self.target = argument or self.options.get("argument")
    self.secondary = secondary or link_model or self.options.get("secondary")


@call_model("sqlalchemy._by_name")
def sqlalchemy_by_name():
    def collect():
        found = {}
        for item in subclasses(sqlalchemy.Model):
            found[name_of(item)] = found.get(name_of(item), []) + [item]
        return found

    return memoize("sqlalchemy.classes", collect)


@call_model("sqlalchemy.Related.target")
def related_target(self):
    def find():
        said = self.said.target() if is_function(self.said.target) else self.said.target
        declared = type_arguments(self.kind)[-1] if type_arguments(self.kind) else self.kind
        for item in [said, type_origin(declared)]:
            if is_subclass(item, sqlalchemy.Model):
                return item
        name = constant(said) or constant(declared)
        if name:
            fitting = sqlalchemy._by_name().get(name.split(".")[-1], [])
            return ([item for item in fitting if has_value(_rows.place(item))] + [None])[0]
        # The annotation names a class that is not imported, so look for the other side.
        back = constant(self.said.options.get("back_populates"))
        sides = []
        for item in subclasses(sqlalchemy.Model) if back else []:
            other = model_members(item).get(back)
            is_own = is_instance(other, sqlalchemy.Related) and other.owner is item
            if is_own and other.said.options.get("back_populates") == self.name:
                sides.append(item)
        linked = [item for item in sides if self.foreign_key(item, self.owner) or self.foreign_key(self.owner, item)]
        return (linked + sides + [None])[0]

    return memoize(self, "target", find)


@call_model("sqlalchemy.Related.add_backref")
def related_add_backref(self):
    back = self.said.options.get("backref")
    if back is None or self.target() is None:
        return
    name, options = (back, {}) if constant(back) else (constant(back.name), back.options)
    said = sqlalchemy.Relationship(
        self.owner, self.said.secondary, foreign_keys=self.said.options.get("foreign_keys"), back_populates=self.name
    )
    said.options.update(options)
    related = new(sqlalchemy.Related, said=said, owner=self.target(), name=name, forward=self)
    for item in [self.target(), *subclasses(self.target())] if name else []:
        model_members(item)[name] = related


# The columns of a class that the option `foreign_keys` names.
@call_model("sqlalchemy.Related.named_keys")
def related_named_keys(self, cls):
    said, columns = self.said.options.get("foreign_keys"), _rows.columns(cls).values()
    said = said() if is_function(said) else said
    said = said[0] if is_instance(said, list) else said
    if constant(said):
        parts = said.split(",")[0].strip("[] ").split(".")
        is_its = size(parts) == 1 or parts[0] in [name_of(item) for item in ancestors(cls)]
        return [item for item in columns if is_its and parts[-1] == item.__label__]
    if is_instance(said, sqlalchemy.TableColumn):
        return [item for item in columns if item.name == said.name and item.__place__ is said.__place__]
    declared = class_attributes(cls)
    return [item for item in columns if said and said is declared.get(item.__label__)]


# The columns of `child` that point at `parent`.
@call_model("sqlalchemy.Related.foreign_keys")
def related_foreign_keys(self, child, parent):
    if self.said.options.get("foreign_keys") is not None and (self.named_keys(child) or self.named_keys(parent)):
        return self.named_keys(child)
    places = [_rows.place(item) for item in ancestors(parent) if is_repository_class(item)]
    return [item for item in _rows.columns(child).values() if item.references and item.references in places]


@call_model("sqlalchemy.Related.foreign_key")
def related_foreign_key(self, child, parent):
    return memoize(self, child, parent, lambda: (self.foreign_keys(child, parent) + [None])[0])


@call_model("sqlalchemy.Related.find_direction")
def related_find_direction(self):
    if self.said.secondary is not None:
        return "MANYTOMANY"
    if self.forward is not None:
        return "ONETOMANY" if self.forward.direction == "MANYTOONE" else "MANYTOONE"
    if _rows.place(self.owner) is _rows.place(self.target()):
        return "MANYTOONE" if "remote_side" in self.said.options else "ONETOMANY"
    if self.said.options.get("uselist", is_subclass(self.kind, list)) is True:
        return "ONETOMANY"
    if self.foreign_key(self.owner, self.target()) is not None:
        return "MANYTOONE"
    if self.foreign_key(self.target(), self.owner) is not None:
        return "ONETOMANY"
    # Only a join condition relates the two.
    return "ONETOMANY" if self.name.endswith("s") and not is_subclass(self.kind, sqlalchemy.Model) else "MANYTOONE"


@call_model("sqlalchemy.Related.is_many")
def related_is_many(self):
    said = self.said.options.get("uselist")
    if said is True or said is False:
        return said
    if is_subclass(self.kind, list) or is_subclass(self.kind, dict):
        return True
    return not is_subclass(self.kind, sqlalchemy.Model) and self.direction != "MANYTOONE"


@call_model("sqlalchemy.Related.__get__")
def related_get(self, row):
    target, is_many = memoize(self, "get", lambda: (self.target(), self.target() and self.uselist))
    if target is None:
        gap(text("the class of the relationship `", self.name, "` was not found"), _rows.place(self.owner))
        return unknown()
    if not is_many:
        return new(target)
    return new(sqlalchemy.Collection, __items__=[target], __related__=self, __owner__=row, __doubt__=row.__doubted__)


@call_model("sqlalchemy.Related.__set__")
def related_set(self, row, value):
    if self.target() is None:
        return gap(text("the class of the relationship `", self.name, "` was not found"), value)
    if self.uselist:
        return self.link(row, element(value))
    value = call_if_defined(value, "_get_current_object")
    if self.direction != "MANYTOONE":
        return self.link(row, value)
    others, key = filter_instances(value, sqlalchemy.Model), self.foreign_key(self.owner, self.target())
    if key is not None:
        set_member(row, key.__label__, sqlalchemy._pointed_at(key, others))
    if others is None:
        return None
    set_raw_member(row, self.name, others)
    # Before version 2, the other side's collection brings a new row into the session.
    has_back = "backref" in self.said.options or "back_populates" in self.said.options
    if has_back and others.__fresh__ is not True and major_version("sqlalchemy") == 1:
        row.__store__()
    for item in possible_values(others):
        item.__store__() if item.__fresh__ else None


@call_model("sqlalchemy.Related.link")
def related_link(self, parent, child):
    if not has_value(child):
        return
    child = filter_instances(child, sqlalchemy.Model)
    if self.said.secondary is None:
        key = self.foreign_key(self.target(), self.owner)
        if key is not None:
            set_member(child, key.__label__, sqlalchemy._pointed_at(key, parent))
    else:
        columns = memoize(self, "through", self.through)
        for row, cls in [(parent, self.owner), (child, self.target())]:
            fitting = [item for item in columns if item.references is _rows.place(cls)]
            for item in fitting:
                value = sqlalchemy._pointed_at(item, row)
                item.write(value if size(fitting) == 1 else inferred(value))
    call_if_defined(child, "__store__")


# The foreign keys of the table that links the two sides.
@call_model("sqlalchemy.Related.through")
def related_through(self):
    through = self.said.secondary() if is_function(self.said.secondary) else self.said.secondary
    if constant(through):
        through = sqlalchemy._table_named(through.split(".")[-1])
    columns = through.__columns__ if is_instance(through, sqlalchemy.Table) else _rows.columns(through)
    return [item for item in columns.values() if item.references is not None]


@call_model("sqlalchemy._pointed_at")
def sqlalchemy_pointed_at(column, rows):
    def item(row):
        names = memoize(
            column,
            class_of(row),
            lambda: [name for name, other in _rows.columns(class_of(row)).items() if other.name == column.far],
        )
        return get_member(row, names[0]) if names else _rows.id(row)

    return either(*[item(row) if is_instance(row, _rows.Row) else row for row in possible_values(rows)])


# The session itself deletes the children of a relationship that cascades.
@call_model("sqlalchemy._cascade")
def sqlalchemy_cascade(rows):
    for row in possible_values(filter_instances(rows, sqlalchemy.Model)):
        for related in model_members(class_of(row)).values():
            if not is_instance(related, sqlalchemy.Related) or related.target() is None:
                continue
            options = related.said.options
            words = [word.strip() for word in (constant(options.get("cascade")) or "").split(",")]
            if "all" in words or "delete" in words or options.get("cascade_delete") is True:
                key = related.foreign_key(related.target(), related.owner)
                if key is not None:
                    remove(_rows.place(related.target()), [_rows.value(key), sqlalchemy._pointed_at(key, row)])


@call_model("sqlalchemy.Proxy.__get__")
def proxy_get(self, row):
    remote = get_member(row, self.through)
    if not is_instance(remote, sqlalchemy.Collection):
        return get_member(remote, self.name)
    result = copy_to_list(many(get_member(element(remote), self.name)), sqlalchemy.ProxyList)
    result.__proxy__, result.__owner__ = self, row
    return result


@call_model("sqlalchemy.Proxy.__set__")
def proxy_set(self, row, value):
    related = model_members(class_of(row)).get(self.through)
    if not is_instance(related, sqlalchemy.Related) or related.target() is None:
        return gap("a write through an association proxy is not followed", value)
    if not related.uselist:
        return set_member(get_member(row, self.through), self.name, value)
    if has_value(element(value)):
        related.link(row, (self.creator or related.target())(element(value)))
