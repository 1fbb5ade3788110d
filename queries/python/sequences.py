"""The longer models of sequences.toml."""

from prelude import (
    call_if_defined,
    call_model,
    class_attributes,
    class_of,
    constant,
    copy_to_list,
    either,
    element,
    extend,
    filter_instances,
    has_member,
    in_any_order,
    is_function,
    is_instance,
    is_repository_class,
    known,
    new,
    possible_values,
    size,
    sorted_by_name,
    take_at,
    traces,
    unknown,
    update,
)


@call_model("builtins.sorted")
def builtins_sorted(values, key=None, reverse=False):
    if key is not None:
        key(element(values))
        return in_any_order(values)
    named = sorted_by_name(values)
    if named is None or (reverse is not False and reverse is not True):
        return in_any_order(values)
    return named[::-1] if reverse else named


@call_model("builtins.{min,max}")
def builtins_min(first, *others, key=None, default=None):
    found = either(first, *others) if others else element(first)
    if key is not None:
        key(found)
    return found if others or (known(size(first)) and size(first)) else either(found, default)


@call_model("builtins.{next,anext}")
def builtins_next(values, default=None):
    if is_instance(values, list) is True:
        is_filled = known(size(values)) and size(values)
        return take_at(values, 0) if is_filled else either(take_at(values, 0), default)
    if is_repository_class(class_of(values)) and has_member(values, "__next__"):
        return either(call_if_defined(values, "__next__"), default)
    return either(element(values), default)


@call_model("builtins._intersection")
def builtins_intersection(values, other):
    def are_names(names):
        return not [one for one in possible_values(element(names)) if constant(one) is None]

    if are_names(values) and are_names(other):
        return [one for one in values if one in list(other)]
    return in_any_order(other if are_names(other) else values)


# A subclass with methods of its own needs an instance. Any other, such as a TypedDict, is a plain map.
@call_model("builtins.dict.__make__")
def dict_make(self, *placed, **more):
    if not is_repository_class(self) or not [one for one in class_attributes(self).values() if is_function(one)]:
        return {**(placed[0] if placed else None), **more}
    made = new(self)
    made.__init__(*placed, **more)
    return made


@call_model("builtins.dict.__init__")
def dict_init(self, other=None, **more):
    update(self, other)
    update(self, more)


@call_model("builtins.dict.setdefault")
def dict_setdefault(self, key, default=None):
    if constant(key) and size(possible_values(key)) == 1:
        self[key] = self.get(key, default)
    elif key not in self:
        self[key] = default
    return self[key]


@call_model("builtins.dict.popitem")
def dict_popitem(self, last=True):
    pair = take_at(self.items(), -1 if last else 0)
    if constant(pair[0]):
        del self[pair[0]]
    return pair


# What a pattern's `**rest` takes, or None if a key that the pattern names is not there.
@call_model("builtins.__others__")
def builtins_others(value, names):
    is_sure = is_instance(value, dict) is True and known(size(value))
    if not is_sure:
        value = either(filter_instances(value, dict), traces(value), unknown())
    rest = {**value}
    for name in names:
        if name not in value:
            return None
        del rest[name]
    return rest if is_sure else either(rest, None)


# A subclass with a constructor of its own, such as a page of results, needs an instance.
@call_model("builtins.list.__make__")
def list_make(self, *placed, **more):
    if not is_repository_class(self) or "__init__" not in class_attributes(self):
        return copy_to_list(placed[0] if placed else [], self)
    made = new(self)
    made.__init__(*placed, **more)
    return made


@call_model("builtins.list.__init__")
def list_init(self, values=None):
    extend(self, values)
