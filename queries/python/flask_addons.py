"""The longer models of flask_addons.toml."""

from prelude import (
    _http,
    _rows,
    cache,
    call_model,
    class_attributes,
    convert_case,
    either,
    extract,
    flask_login,
    get_member,
    has_value,
    inferred,
    is_function,
    joined,
    known,
    module_of,
    name_of,
    new,
    parameters,
    possible_values,
    recall,
    set_raw_member,
    subclasses,
    text,
    unknown,
    wraps,
    write,
)


@call_model("flask_login._user")
def flask_login_user():
    loaded = known(recall("flask.user")()) if recall("flask.user") else None
    if loaded is not None:
        # Nobody may be signed in, whatever the class of users says.
        for name in ["is_authenticated", "is_anonymous"]:
            set_raw_member(loaded, name, unknown())
        return loaded
    # With no loader in sight, the user is of a class that is made to be one.
    classes = [item for item in subclasses(flask_login.UserMixin) if has_value(_rows.place(item))]
    return inferred(new(either(*classes))) if classes else unknown()


@call_model("flask_httpauth.Auth.current_user")
def auth_current_user(self):
    token = extract(_http.part("header")["authorization"])
    return either(*[recall(item, "verify") for item in possible_values(self.__others__ or self)])(token, token)


@call_model("flask_caching.Cache.{memoize,cached}")
def cache_memoize(timeout=None):
    def keep(function):
        def run(*placed, **more):
            result = function(*placed, **more)
            write(cache(text(module_of(function), ".", name_of(function)), ttl=timeout), result)
            return result

        return wraps(run, function)

    return keep


@call_model("flask_classful.FlaskView.register")
def flask_view_register(self, app, route_base=None, route_prefix=None):
    base = route_base or get_member(self, "route_base")
    if base is None:
        base = convert_case(name_of(self).removesuffix("View"), "kebab-case")
    parts = [(route_prefix or get_member(self, "route_prefix") or "").strip("/"), base.strip("/")]
    base = joined("", [text("/", part) for part in parts if part])
    for name, function in class_attributes(self).items():
        if not is_function(function) or name.split("_")[0] in ["", "before", "after"]:
            continue
        view = get_member(new(self), name)
        said = recall(function, "flask_classful")
        if said:
            app.add_url_rule(text(base, "/", said[0].lstrip("/")), None, view, methods=said[1])
            continue
        is_verb = name in ["get", "post", "put", "patch", "delete"]
        parts = [] if is_verb or name == "index" else [name]
        parts += [text("<", item.name, ">") for item in parameters(view)]
        app.add_url_rule(
            text(base, "/", joined("/", parts), "/" if parts else ""), None, view, [name if is_verb else "get"]
        )
