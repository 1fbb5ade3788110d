"""The longer models of unknown.toml."""

from prelude import (
    _rows,
    builtins,
    call_model,
    class_of,
    either,
    gap,
    get_member,
    has_member,
    inferred,
    is_instance,
    is_repository_class,
    known,
    new,
    possible_values,
    text,
    unknown,
)


# The result of a call that was handed rows or queries. It may be those rows, hold them, or have their members.
@call_model("builtins._wrapped")
def builtins_wrapped(held, origin):
    # A method of a receiver whose type is not known mostly takes one row to do something with it.
    if origin is None or "." not in origin:
        held = either(*[one for one in possible_values(held) if not is_instance(one, _rows.Row)])
    return new(builtins.Wrapper, __held__=held, __origin__=origin) if known(held) else unknown(origin)


@call_model("builtins.Wrapper.__getattr__")
def wrapper_getattr(self, name):
    found = []
    for row in possible_values(self.__rows__()):
        if is_repository_class(class_of(row)) and has_member(row, name):
            found.append(get_member(row, name))
        elif is_instance(row, dict) and name in row:
            found.append(row[name])
    return inferred(either(*found)) if found else self


@call_model("builtins.Wrapper.__dump__")
def wrapper_dump(self):
    call = text("`", self.__origin__, "`") if self.__origin__ else "a call"
    gap(
        text("rows are handed to ", call, ", which cannot be followed, and its result may hold any of their fields"),
        self,
        cause="rows pass through calls that have no model",
        next="add a model of the call to fieldtrace.toml",
    )
    return unknown("builtins.Wrapper")
