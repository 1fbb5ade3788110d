"""The longer models of builtins.toml."""

from prelude import call_model, named_entries, set_member, set_raw_member


@call_model("builtins.BaseException.__init__")
def base_exception_init(self, *args, **more):
    self.args = args
    for name, value in named_entries(more).items():
        set_raw_member(self, name, value)


@call_model("builtins.Members.update")
def members_update(self, other=None, **more):
    for name, value in {**dict(other), **more}.items():
        set_member(self.__of__, name, value)
