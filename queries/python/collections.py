"""The longer models of collections.toml."""

from prelude import append, call_model, collections, constant, new, set_raw_member, zipped


@call_model("collections.namedtuple")
def collections_namedtuple(name, names):
    listing = list(names.replace(",", " ").split() if constant(names) else names)
    return new(collections.NamedType, _fields=listing)


@call_model("collections.NamedType.__call__")
def named_type_call(self, *placed, **more):
    given = {**dict(zipped(self._fields, placed)), **more}
    return collections._named([(name, given.get(name)) for name in self._fields])


@call_model("collections._named")
def collections_named(pairs):
    row = new(collections.Named)
    for name, value in pairs:
        append(row, value)
        set_raw_member(row, name, value)
    return row
