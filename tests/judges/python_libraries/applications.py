"""Finds what a case is, a script or an application of some framework, and runs all of it."""

import ast
import contextlib
import importlib
import json
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from verdict import Ledger
from world import Field, World

# Sends a method and a path with the parts of a request, and gives the status and the text of the response.
Send = Callable[[str, str, dict[str, Any]], tuple[int, str]]
METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


@dataclass
class Route:
    method: str
    path: str
    send: Send
    # The fields that the framework declares, each with whether it is a number.
    declared: dict[str, bool]


def members(world: World) -> list[Any]:
    modules = (sys.modules.get(module_name(path)) for path in world.trees)
    return list({id(value): value for module in modules if module for value in vars(module).values()}.values())


def module_name(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def is_a(value: Any, package: str, name: str) -> bool:
    """Asks without touching the value, which may be a proxy."""
    return package in sys.modules and issubclass(type(value), getattr(sys.modules[package], name))


def flask_routes(app: Any) -> Iterator[Route]:
    def send(method: str, path: str, parts: dict[str, Any]) -> tuple[int, str]:
        body = {"data" if parts["is_form"] else "json": parts["body"]}
        response = app.test_client().open(
            path, method=method, query_string=parts["query"], headers=parts["header"], **body
        )
        return response.status_code, response.get_data(as_text=True) if not response.location else response.location

    app.testing, app.secret_key = True, "key"
    if "sqlalchemy" in app.extensions:
        with app.app_context():
            app.extensions["sqlalchemy"].create_all()
    for rule in app.url_map.iter_rules():
        if rule.endpoint != "static":
            declared = {f"path.{name}": True for name in re.findall(r"<int:(\w+)>", rule.rule)}
            path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", rule.rule)
            yield from (Route(method, path, send, declared) for method in METHODS if method in rule.methods)


def fastapi_routes(app: Any) -> Iterator[Route]:
    client, document = importlib.import_module("fastapi.testclient").TestClient(app), app.openapi()

    def send(method: str, path: str, parts: dict[str, Any]) -> tuple[int, str]:
        body = {"data" if parts["is_form"] else "json": parts["body"]}
        response = client.request(method, path, params=parts["query"], headers=parts["header"], **body)
        return response.status_code, response.text

    def fields(schema: dict[str, Any], path: str) -> Iterator[tuple[str, bool]]:
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        if "anyOf" in schema:
            yield from fields(schema["anyOf"][0], path)
        elif "properties" in schema and path.count(".") < 4:
            for name, inner in schema["properties"].items():
                yield from fields(inner, f"{path}.{name}")
        elif schema.get("type") in ("string", "integer", "number"):
            yield path, schema["type"] != "string"

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            schemas = [(one["schema"], f"{one['in']}.{one['name']}") for one in operation.get("parameters", [])]
            schemas += [(one["schema"], "body") for one in operation.get("requestBody", {}).get("content", {}).values()]
            yield Route(method.upper(), path, send, dict(pair for one in schemas for pair in fields(*one)))


def set_up_django(world: World) -> None:
    names = [module_name(path) for path in world.trees]
    apps = sorted({name.removesuffix(".models") for name in names if name.endswith(".models")})
    own = [vars(importlib.import_module(name)) for name in names if name.endswith("settings")]
    importlib.import_module("django.conf").settings.configure(
        **{
            "ROOT_URLCONF": min((name for name in names if name.endswith("urls")), key=len, default=None),
            **{key: value for settings in own for key, value in settings.items() if key.isupper()},
            "INSTALLED_APPS": ["django.contrib.auth", "django.contrib.contenttypes", *apps],
            "DATABASES": {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": world.database}},
            "RQ_QUEUES": {"default": {"HOST": "unused", "PORT": 0}},
            "ALLOWED_HOSTS": ["*"],
            "SECRET_KEY": "key",
        }
    )
    importlib.import_module("django").setup()
    existing = world.rows()
    with importlib.import_module("django.db").connection.schema_editor() as editor:
        for model in importlib.import_module("django.apps").apps.get_models():
            if not model.__module__.startswith("django.") and model._meta.db_table not in existing:
                editor.create_model(model)


def django_routes(patterns: list[Any], prefix: str = "/") -> Iterator[Route]:
    def send(method: str, path: str, parts: dict[str, Any]) -> tuple[int, str]:
        encode = importlib.import_module("django.utils.http").urlencode
        body = encode(parts["body"]) if parts["is_form"] else json.dumps(parts["body"])
        kind = "application/x-www-form-urlencoded" if parts["is_form"] else "application/json"
        client = importlib.import_module("django.test").Client()
        response = client.generic(method, f"{path}?{encode(parts['query'])}", body, kind, headers=parts["header"])
        return response.status_code, response.getvalue().decode()

    for entry in patterns:
        written = str(entry.pattern).strip("^$")
        path = prefix + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", written))
        if hasattr(entry, "url_patterns"):
            yield from django_routes(entry.url_patterns, path)
        elif "format}" not in path:
            declared = {f"path.{name}": True for name in re.findall(r"<int:(\w+)>", written)}
            yield from (Route(method, path, send, declared) for method in METHODS)


def request(world: World, route: Route, names: set[str], is_form: bool) -> None:
    endpoint = f"{route.method} {route.path}"
    parts: dict[str, Any] = {"query": {}, "header": {}, "path": {}, "body": {}, "is_form": is_form}
    with world.acting():
        # The longest come last, and so a record takes the place of a text.
        for name in sorted(names, key=lambda name: (name.count("."), name)):
            *holders, last = name.split(".")
            holder = parts
            for step in holders:
                if not isinstance(holder.get(step), dict):
                    holder[step] = {}
                holder = holder[step]
            if last in ("id", "pk") or last.endswith("_id"):
                holder[last] = "1"
            elif not any(other.startswith(f"{name}.") for other in names):
                marker = world.marker(Field("endpoint", endpoint, name.lower() if holders == ["header"] else name))
                suffix = "@example.com" if "email" in last else ""
                holder[last] = str(marker) if route.declared.get(name) else f"m{marker}{suffix}"
        if route.method == "GET":
            parts["body"] = {}
        status, text = route.send(route.method, route.path.format(**parts["path"]), parts)
        if status >= 400:
            raise RuntimeError(f"{endpoint} gave {status}: {text[:200]}")
        world.see("endpoint", endpoint, text, "response")


def serve(world: World, ledger: Ledger, route: Route) -> str | None:
    """Sends the fullest request that the route accepts. Returns why it accepts none."""
    listed = ledger.fields.get(("endpoint", f"{route.method} {route.path}"), [])
    asked = ("query.", "header.", "path.") if route.method == "GET" else ("query.", "header.", "path.", "body.")
    known = {name for name in [*listed, *route.declared] if name.startswith(asked)}
    known |= {f"path.{name}" for name in re.findall(r"{(\w+)}", route.path)}
    # The ledger may have missed a field, so every name in the code is sent too.
    constants = (node for tree in world.trees.values() for node in ast.walk(tree) if isinstance(node, ast.Constant))
    words = {node.value for node in constants if isinstance(node.value, str) and node.value.isidentifier()}
    guessed = {f"{part}{word}" for word in words for part in asked if part in ("query.", "body.")}
    failures = []
    for names, is_form in ((known | guessed, False), (known, False), (known | guessed, True), (known, True)):
        try:
            request(world, route, names, is_form)
        except Exception:  # noqa: BLE001  A case may raise anything.
            failures.append(traceback.format_exc(limit=-2, chain=False))
            continue
        # Without its query it may take other branches.
        with contextlib.suppress(Exception):
            request(world, route, {name for name in names if not name.startswith("query.")}, is_form)
        return None
    return failures[0]


def drive(world: World, ledger: Ledger) -> list[str]:
    """Returns what failed to run."""
    is_django = any(
        module_name(path).endswith(("urls", ".models")) and "django" in ast.dump(tree)
        for path, tree in world.trees.items()
    )
    with world.acting():
        if is_django:
            set_up_django(world)
        for path in world.trees:
            if not path.endswith("manage.py"):
                importlib.import_module(module_name(path))
    routes: list[Route] = []
    for value in members(world):
        metadata: Any = getattr(value, "metadata", None) if issubclass(type(value), type) else value
        if is_a(metadata, "sqlalchemy", "MetaData"):
            metadata.create_all(sys.modules["sqlalchemy"].create_engine(f"sqlite:///{world.database}"))
        elif is_a(value, "flask", "Flask"):
            routes += flask_routes(value)
        elif is_a(value, "fastapi", "FastAPI"):
            routes += fastapi_routes(value)
    if is_django and importlib.import_module("django.conf").settings.ROOT_URLCONF:
        # Django does not say which methods a view serves.
        every = django_routes(importlib.import_module("django.urls").get_resolver().url_patterns)
        routes += [route for route in every if ("endpoint", f"{route.method} {route.path}") in ledger.fields]
    for value in members(world):
        if type(value) is type(drive) and value.__name__ == "main":
            with world.acting():
                value()
    return [failure for route in routes if (failure := serve(world, ledger, route))]
