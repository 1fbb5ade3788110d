"""The longer models of libraries.toml."""

from prelude import call_model, gap


@call_model(
    "jackson.ObjectMapper.{setFieldNamingPolicy,setFieldNamingStrategy,setPropertyNamingStrategy,propertyNamingStrategy}"
)
def object_mapper_set_field_naming_policy(self):
    gap(
        "a naming policy gives fields other names in JSON than their classes show",
        next="name the fields with annotations",
    )
    return self


@call_model("builtins.dict.putObject")
def dict_put_object(self, key):
    self[key] = {}
    return self[key]
