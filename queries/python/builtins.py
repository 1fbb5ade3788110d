"""The longer models of builtins.toml."""

from prelude import call_model, element, many, named_entries, set_raw_member


@call_model("builtins.filter")
def builtins_filter(function, values):
    if function is not None:
        function(element(values))
    return many(element(values))


@call_model("builtins.BaseException.__init__")
def base_exception_init(self, *args, **more):
    self.args = args
    for name, value in named_entries(more).items():
        set_raw_member(self, name, value)


@call_model("builtins.dict.setdefault")
def dict_setdefault(self, key, default=None):
    if key not in self:
        self[key] = default
    return self[key]
