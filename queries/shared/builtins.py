"""The longer models of builtins.toml."""

from prelude import (
    call_model,
    clear_entries,
    either,
    element,
    extend,
    get_member,
    is_function,
    is_instance,
    known,
    lookup,
    many,
    possible_values,
    traces,
    update,
    without_null_or_err,
)


@call_model("builtins.dict.update")
def dict_update(self, other=None, **more):
    update(self, other)
    return update(self, more)


@call_model("builtins.dict.pop")
def dict_pop(self, key, default=None):
    found = lookup(self, key, default)
    del self[key]
    return found


# A template reads an entry or an attribute by the same dot, and calls what it finds.
@call_model("builtins.__part__")
def builtins_part(holder, name):
    def part(one):
        if is_instance(one, dict) and name not in ["items", "keys", "values"]:
            return one.get(name)
        found = one if name == "all" else get_member(one, name) if known(one) or not traces(one) else one[name]
        return found() if is_function(found) else found

    return either(*[part(one) for one in possible_values(without_null_or_err(holder)) if one is not None], None)


@call_model("builtins._shuffle")
def builtins_shuffle(all):
    held = element(all)
    clear_entries(all)
    return extend(all, many(held)) if held is not None else None
