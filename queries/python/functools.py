"""The longer models of functools.toml."""

from prelude import (
    call_model,
    either,
    element,
    is_function,
    is_instance,
    known,
    many,
    parameters,
    size,
    zipped,
)


@call_model("functools.reduce")
def functools_reduce(function, values, *start):
    values = [*start, *values]
    result = values[0]
    for one in values[1:]:
        result = function(result, one)
    return result


@call_model("itertools.accumulate")
def itertools_accumulate(values, func=None, initial=None):
    values = list(values) if initial is None else [initial, *values]
    result, made = values[0], values[:1]
    for one in values[1:]:
        result = result + one if func is None else func(result, one)
        made.append(result)
    return made


@call_model("itertools.zip_longest")
def itertools_zip_longest(*lists, fillvalue=None):
    if [values for values in lists if not known(size(values))]:
        return many(tuple([either(element(values), fillvalue) for values in lists]))
    places = {place: None for values in lists for place, _ in enumerate(values)}
    padded = [[*values, *[fillvalue for _ in places]] for values in lists]
    return list(zipped(*padded))[: size(places)]


@call_model("functools.Dispatcher.register")
def dispatcher_register(self, first, function=None):
    def add(kind, function):
        self.__cases__.append((kind, function))
        return function

    if is_function(first):
        return add(either(*[one.type for one in parameters(first)]), first)
    return (lambda function: add(first, function)) if function is None else add(first, function)


# The class of data is not known, so it may meet any of the functions.
@call_model("functools.Dispatcher._choose")
def dispatcher_choose(self, value):
    fitting = [function for kind, function in self.__cases__ if is_instance(value, kind)]
    if known(value):
        return fitting[-1] if fitting else self.__usual__
    return either(self.__usual__, *[function for _, function in self.__cases__])
