"""The longer models of builtins.toml."""

from prelude import (
    call_model,
    clear_entries,
    element,
    extend,
    lookup,
    many,
    update,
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


@call_model("builtins._shuffle")
def builtins_shuffle(all):
    held = element(all)
    clear_entries(all)
    return extend(all, many(held)) if held is not None else None
