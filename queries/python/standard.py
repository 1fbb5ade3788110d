"""The longer models of standard.toml."""

from prelude import call_if_defined, call_model, constant, extract, inferred, many, text, unknown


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
