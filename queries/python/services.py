"""The longer models of services.toml."""

from prelude import _services, _tasks, call_model, external, new, size, write


# `names` are those of the parameters that may be given by position.
@call_model("_services.send")
def services_send(host, names, placed, more):
    place = external(host)
    write(place, _tasks.named(names, placed))
    write(place, placed[size(names) :])
    write(place, more)
    return new(_services.Reply, __host__=host)
