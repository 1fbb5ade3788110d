"""The longer models of contextlib.toml."""

from prelude import call_model, is_instance, named_entries, set_raw_member, splice, update


@call_model("contextlib._absorb")
def contextlib_absorb(fresh, earlier):
    if is_instance(fresh, list):
        splice(fresh, None, None, earlier)
    elif is_instance(fresh, dict):
        update(fresh, earlier)
    else:
        for name, value in named_entries(earlier).items():
            set_raw_member(fresh, name, value)
