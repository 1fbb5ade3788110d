"""The longer models of standard.toml."""

from prelude import (
    _rows,
    call_if_defined,
    call_model,
    constant,
    extract,
    inferred,
    many,
    named_entries,
    set_raw_member,
    shallow_copy,
    text,
    unknown,
    zipped,
)


@call_model("dataclasses.{replace,evolve}")
def dataclasses_replace(value, **changes):
    result = shallow_copy(value)
    for name, item in named_entries(changes).items():
        set_raw_member(result, name, item)
    return result


@call_model("collections.namedtuple")
def collections_namedtuple(name, names):
    listing = names.replace(",", " ").split() if constant(names) else names
    return lambda *placed, **more: _rows.tuple(list(zipped(listing, placed)) + list(more.items()))


@call_model("collections.defaultdict")
def collections_defaultdict(make=None, first=None):
    result = {**first}
    if make is not None:
        result[unknown()] = make()
    return result


@call_model("os.path.join")
def path_join(first, *rest):
    for part in rest:
        first = text(first.removesuffix("/") if constant(first) else first, "/", part)
    return first


@call_model("html.HTMLParser.feed")
def htmlparser_feed(self, data):
    part = inferred(extract(data))
    call_if_defined(self, "handle_starttag", unknown(), many((unknown(), part)))
    call_if_defined(self, "handle_data", part)
    return call_if_defined(self, "handle_endtag", unknown())
