"""The longer models of re.toml."""

from prelude import (
    call_model,
    compute,
    constant,
    enumerated,
    extract,
    is_function,
    many,
    re,
    size,
    text,
    zipped,
)


@call_model("re.sub")
def re_sub(pattern, repl, string, *rest, **more):
    pieces = re._pieces(pattern, string, [*rest, *more.values()])
    if pieces is None:
        return compute(repl(re._match(many(extract(string)))) if is_function(repl) else repl, string)
    made = pieces[0][0]
    for groups, after in zipped(pieces[1], pieces[0][1:]):
        part = repl(re._match(groups)) if is_function(repl) else repl
        for number, group in enumerated(groups, 0) if constant(repl) else []:
            part = part.replace(text("\\g<", number, ">"), group or "").replace(text("\\", number), group or "")
        made = text(made, part, after)
    return made


@call_model("re.findall")
def re_findall(pattern, string, *rest, **more):
    pieces = re._pieces(pattern, string, [*rest, *more.values()])
    if pieces is None:
        return many(extract(string))
    return [groups[-1] if size(groups) in [1, 2] else groups[1:] for groups in pieces[1]]


@call_model("re.split")
def re_split(pattern, string, *rest, **more):
    pieces = re._pieces(pattern, string, [*rest, *more.values()])
    if pieces is None:
        return many(extract(string))
    made = pieces[0][:1]
    for groups, after in zipped(pieces[1], pieces[0][1:]):
        made.extend([*groups[1:], after])
    return made
