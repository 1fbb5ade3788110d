"""The longer models of services.toml."""

from prelude import _services, call_model, enumerated, external, new, size, write


# `names` are those of the parameters that may be given by position.
@call_model("_services.send")
def services_send(host, names, placed, more):
    place = external(host)
    for position, name in enumerated(names, 0):
        write(place, {name: placed[position]})
    write(place, placed[size(names) :])
    write(place, more)
    return new(_services.Reply, __host__=host)
