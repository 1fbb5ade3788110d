"""The longer models of collections.toml."""

from prelude import (
    builtins,
    call_model,
    called,
    coerce,
    copy_to_list,
    either,
    element,
    error_payloads,
    generics,
    inferred,
    lookup,
    many,
    without_null_or_err,
)


@call_model("builtins.list.insert")
def list_insert(self, first, *second):
    if second and builtins._is_short(self) and builtins._is_small(first):
        return builtins._refill(self, [*self[:first], *second, *self[first:]])
    # A set has no positions.
    return builtins._refill(self, many(element(self), second[0] if second else first))


@call_model("builtins.list.{remove,swap_remove}")
def list_remove(self, place):
    if not (builtins._is_short(self) and builtins._is_small(place)):
        return either(self[place], None)
    found, rest = self[place], self[place + 1 :]
    builtins._refill(self, [*self[:place], *(rest if called == "remove" else [*rest[-1:], *rest[:-1]])])
    return either(found, None)


# One round of a loop may stand for many, so the other elements may be given too, and this one may still be there.
@call_model("builtins.list.{pop,pop_back,pop_front}")
def list_pop(self):
    if not builtins._is_short(self):
        return either(element(self), None)
    found, doubted = self[0 if called == "pop_front" else -1], inferred(element(self))
    builtins._refill(self, many(doubted))
    return either(found, doubted, None)


@call_model("builtins.list.swap")
def list_swap(self, first, second):
    if builtins._is_short(self) and builtins._is_small(first) and builtins._is_small(second):
        self[first], self[second] = self[second], self[first]
    else:
        builtins._shuffle(self)


@call_model("builtins.list.drain")
def list_drain(self):
    found = self.iter()
    builtins._refill(self, many(inferred(element(self))))
    return found


@call_model("builtins.Iter.{filter,inspect,take_while,skip_while}")
def iter_filter(self, test):
    test(element(self))
    return self if called == "inspect" else builtins._iter(element(self))


@call_model("builtins.Iter.{fold,try_fold}")
def iter_fold(self, result, step):
    if not builtins._is_short(self):
        return either(result, step(either(result, step(result, element(self))), element(self)))
    for item in self:
        result = step(result, item)
    return result


@call_model("builtins.Iter.{collect,try_collect,collect_vec}")
def iter_collect(self):
    result = copy_to_list(self) if error_payloads(element(self)) is None else many(without_null_or_err(element(self)))
    return coerce(result, generics[0]) if generics else result


@call_model("builtins.Entry.{or_insert,or_insert_with,or_default}")
def entry_or_insert(self, first=None):
    made = [] if first is None else first() if called == "or_insert_with" else first
    result = lookup(self.__map__, self.__key__, made)
    self.__map__[self.__key__] = result
    return result
