"""The longer models of dataclasses.toml."""

from prelude import (
    call_if_defined,
    call_model,
    class_attributes,
    class_of,
    dataclasses,
    either,
    has_member,
    is_instance,
    is_subclass,
    named_entries,
    new,
    remember,
    set_member,
    set_raw_member,
    shallow_copy,
    unknown,
    zipped,
)


@call_model("dataclasses._define")
def dataclasses_define(cls, is_shown):
    is_special = (
        has_member(cls, "__post_init__")
        or has_member(cls, "__attrs_post_init__")
        or [one for one in class_attributes(cls).values() if is_instance(one, dataclasses.Field)]
    )
    # Any other class does well with the constructor that every class has.
    if is_special and not has_member(cls, "__init__"):
        set_member(cls, "__init__", dataclasses._init)
    if is_shown is not False and not has_member(cls, "__repr__"):
        set_member(cls, "__repr__", dataclasses._repr)
    return remember(cls, "dataclass", cls)


@call_model("dataclasses.{field,ib}")
def dataclasses_field(default=None, default_factory=None, factory=None, init=True, repr=True, kw_only=False):
    factory = default_factory or factory
    if factory is None and init is True and repr is True and kw_only is False:
        return either(default, unknown())
    return new(dataclasses.Field, default=default, factory=factory, init=init, repr=repr, kw_only=kw_only)


@call_model("dataclasses._init")
def dataclasses_init(self, *placed, **named):
    declared = dataclasses._declared(class_of(self))
    in_order = [
        one.name
        for one in declared
        if dataclasses._option(one, "init") is not False and dataclasses._option(one, "kw_only") is not True
    ]
    given, passed = {**dict(zipped(in_order, placed)), **named}, []
    for name, value in named_entries(named).items():
        set_raw_member(self, name, value)
    for one in declared:
        factory = dataclasses._option(one, "factory")
        value = given.get(one.name, call_if_defined(one.default, "__get__") if factory is None else factory())
        if is_subclass(one.type, dataclasses.InitVar):
            passed.append(value)
        else:
            set_member(self, one.name, value)
    call_if_defined(self, "__post_init__", *passed)
    call_if_defined(self, "__attrs_post_init__")


@call_model("dataclasses.{replace,evolve}")
def dataclasses_replace(value, **changes):
    result = shallow_copy(value)
    for name, item in named_entries(changes).items():
        set_raw_member(result, name, item)
    call_if_defined(result, "__post_init__")
    return result
