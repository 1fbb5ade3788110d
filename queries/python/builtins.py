"""The longer models of builtins.toml."""

from prelude import (
    call_model,
    either,
    element,
    is_instance,
    is_repository_class,
    is_subclass,
    named_entries,
    possible_values,
    set_member,
    set_raw_member,
    unknown,
)


@call_model("builtins.BaseException.__init__")
def base_exception_init(self, *args, **more):
    self.args = args
    for name, value in named_entries(more).items():
        set_raw_member(self, name, value)


@call_model("builtins.Members.update")
def members_update(self, other=None, **more):
    for name, value in {**dict(other), **more}.items():
        set_member(self.__of__, name, value)


# A library's class may have bases that its model leaves out, but none of them is the repository's.
@call_model("builtins.issubclass")
def builtins_issubclass(cls, bases):
    bases = element(bases) if is_instance(bases, tuple) else bases
    is_open = [base for base in possible_values(bases) if not is_repository_class(base)]

    def answer(one):
        if not is_repository_class(one):
            return unknown()
        return True if is_subclass(one, bases) else unknown() if is_open else False

    return either(*[answer(one) for one in possible_values(cls)])
