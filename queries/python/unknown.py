"""The longer models of unknown.toml."""

from prelude import (
    _rows,
    builtins,
    call_as_inferred,
    call_model,
    called,
    class_of,
    either,
    gap,
    get_member,
    has_member,
    inferred,
    is_instance,
    is_listed,
    is_repository_class,
    is_subclass,
    known,
    name_of,
    new,
    possible_values,
    text,
    unknown,
    unknown_origin,
)


# The result of a call that was handed rows or queries. It may be those rows, hold them, or have their members.
@call_model("builtins._wrapped")
def builtins_wrapped(held, origin):
    queries = either(*[one for one in possible_values(held) if not is_instance(one, _rows.Row)])
    # A single row beside a query only says whose it is. A method of an unknown receiver mostly acts on one.
    if known(queries) or origin is None or "." not in origin:
        held = known(queries)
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


# The wrapper may pass a call on to what it holds.
@call_model("builtins.Wrapper.*")
def wrapper_method(self, *placed, **more):
    able = either(
        *[one for one in possible_values(self.__held__) if not is_repository_class(one) and has_member(one, called)]
    )
    if not known(able):
        return unknown(text(self.__origin__, ".", called) if self.__origin__ and "." in self.__origin__ else called)(
            self, *placed, **more
        )
    made = call_as_inferred(lambda: get_member(able, called)(*placed, **more))
    return builtins._wrapped(made, self.__origin__) if has_member(known(made), "__row__") else made


@call_model("builtins.Wrapper.__dump__")
def wrapper_dump(self):
    call = text("`", self.__origin__, "`") if self.__origin__ else "a call"
    gap(
        text("rows are handed to ", call, ", which cannot be followed, and its result may hold any of their fields"),
        self,
        cause="rows pass through calls that have no model",
        unmodelled=self.__origin__,
    )
    return unknown("builtins.Wrapper")


# A library that is given a model in this way may store a copy of each row that is saved.
@call_model("builtins._registering_role")
def registering_role(callee, caller, model=None):
    if is_repository_class(model) and is_subclass(model, _rows.Row):
        origin = unknown_origin(callee)
        if is_listed("registering-verbs", origin.split(".")[-1].split("_")[0]):
            gap(
                text(
                    "`",
                    name_of(model),
                    "` is registered with `",
                    origin,
                    "`, which has no model and may store its rows",
                ),
                _rows.place(model),
                cause="models are registered with a library that has no model",
                unmodelled=origin,
                escapes=True,
            )
