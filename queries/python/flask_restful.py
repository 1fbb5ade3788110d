"""The longer models of flask_restful.toml."""

from prelude import (
    _rows,
    call_model,
    constant,
    element,
    entry_or_member,
    flask,
    flask_restful,
    has_member,
    is_instance,
    mount,
    new,
    text,
)


@call_model("flask_restful.Api.__init__")
def api_init(self, app=None, description=None, prefix="", path=None):
    self.__inner__, self.__path__ = new(flask.Blueprint), path or (text("/", app) if constant(app) else "")
    mount(self, self.__inner__, prefix)
    return self.init_app(app)


@call_model("flask_restful.Api.add_resource")
def api_add_resource(self, resource, *rules):
    for rule in rules:
        self.__inner__.add_url_rule(rule, None, resource)
    return resource


@call_model("flask_restful.marshal")
def flask_restful_marshal(data, declared, envelope=None):
    data = element(data) if is_instance(data, list) or has_member(data, "__iter__") else data

    def shown(name, field):
        options = field.said if is_instance(field, flask_restful.Field) else {}
        value = entry_or_member(data, constant(options.get("attribute")) or name)
        return (
            flask_restful.marshal(value, field.inner)
            if is_instance(field, flask_restful.Field) and is_instance(field.inner, dict)
            else _rows.id(value)
        )

    result = {name: shown(name, field) for name, field in declared.items()}
    return {envelope: result} if envelope else result
