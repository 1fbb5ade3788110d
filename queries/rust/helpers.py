"""The longer models of helpers.toml."""

from prelude import (
    bon,
    call_model,
    constant,
    either,
    entry_or_member,
    enumerated,
    error_payloads,
    fields,
    formatted,
    hashed,
    is_repository_class,
    logged,
    new,
    parameters,
    set_location,
    split,
    text_pattern,
    without_null_or_err,
    wraps,
    zipped,
)


@call_model("sha2.Hasher.{update,chain_update}")
def hasher_update(self, value):
    self._value = either(self._value, hashed(value))
    return self


@call_model("log.{info!,warn!,error!,debug!,trace!}")
def log_info(*parts, **more):
    first = ([place for place, item in enumerated(parts, 0) if text_pattern(item)] + [None])[0]
    return logged(
        formatted("{:?}", [parts[:first], more]), formatted(*parts[first:], **more) if first is not None else None
    )


# Every argument that is not skipped is recorded, and so is each of `fields`.
@call_model("tracing.instrument")
def tracing_instrument(*placed, skip={}, skip_all=False, fields={}, ret=None, err=None):
    def wrap(function):
        names = [item.name for item in parameters(function)]

        def run(*given):
            # A function that is called through its type is told that type first.
            given = given[1:] if given and is_repository_class(given[0]) else given
            set_location(function)
            by_name = dict(zipped(names, given))
            logged(
                [
                    formatted("{:?}", value)
                    for name, value in by_name.items()
                    if skip_all is not True and name not in skip
                ]
            )
            for name, options in fields.items():
                path = split((constant(options) or name).lstrip("%?& "), ".")
                value = by_name.get(path[0])
                for part in path[1:]:
                    value = value if part.endswith(")") else entry_or_member(value, part)
                logged(formatted("{:?}", value))
            result = function(*given)
            if ret is not None:
                logged(formatted("{:?}", without_null_or_err(result)))
            if err is not None:
                logged(error_payloads(result))
            return result

        return wraps(run, function)

    return wrap


@call_model("bon.Builder.builder")
def builder_builder(self, *first):
    names = [item.name for item in fields(self) if "start_fn" in item.options.get("builder", {})]
    return new(bon.Building, __made__=new(self, **dict(zipped(names, first))))
