"""Columns by SQLAlchemy's reflection, and routes from Flask or FastAPI."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sqlalchemy import types

from .database import ANY_KEY, Column
from .run import Call, Send

METHODS = ("GET", "POST", "PUT", "PATCH")
SAMPLES = [
    (types.Boolean, False),
    (types.Date, "2024-01-01"),
    (types.DateTime, "2024-01-01 12:00:00.000000"),
    (types.JSON, json.dumps({ANY_KEY: "text"})),
    (types.String, "text"),
    (types.Time, "12:00:00.000000"),
]
INPUTS = {
    "boolean": False,
    "date": "2024-02-01",
    "date-time": "2024-02-01T12:00:00Z",
    "email": "text@example.com",
    "integer": 1,
    "number": 1,
    "uri": "https://example.com/",
}


def columns(base: Any) -> Iterator[Column]:
    """The columns of a declarative base's tables."""
    identities = {m.polymorphic_on: m.base_mapper.polymorphic_identity for m in base.registry.mappers}
    for table in base.metadata.tables.values():
        for column in table.columns:
            held = column.type.impl if isinstance(column.type, types.TypeDecorator) else column.type
            kind = "text" if isinstance(held, types.String) else "json" if isinstance(held, types.JSON) else "other"
            choices = getattr(held, "enums", None)
            default = column.default.arg if column.default is not None and column.default.is_scalar else None
            sample = choices[0] if choices else identities.get(column) or default
            if not isinstance(sample, str | int | float):
                sample = next((value for sort, value in SAMPLES if isinstance(held, sort)), 1)
            refers = next(((key.column.table.name, key.column.name) for key in column.foreign_keys), None)
            fragile = bool(choices or default) or column.primary_key or column in identities
            yield Column(table.name, column.name, kind, sample, refers, fragile)


def example(schema: dict[str, Any], named: dict[str, Any], within: tuple[str, ...] = ()) -> Any:
    """A value that fits a JSON schema, with every optional member."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return None if name in within else example(named[name], named, (*within, name))
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return example(options[0], named, within)
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        values = {key: example(inner, named, within) for key, inner in schema["properties"].items()}
        return {key: value for key, value in values.items() if value is not None}
    if schema.get("type") == "object":
        return {ANY_KEY: "text"}
    if schema.get("type") == "array":
        item = example(schema.get("items", {}), named, within)
        return [] if item is None else [item]
    return INPUTS.get(schema.get("format") or schema.get("type", ""), "text")


def calls(app: Any, mounted_at: str = "") -> Iterator[Call]:
    """A call for each GET, POST, PUT and PATCH. Flask does not know its bodies, so they are left empty."""
    if hasattr(app, "url_map"):
        for rule in app.url_map.iter_rules():
            route = mounted_at + re.sub(r"<(?:[^<>]*:)?(\w+)>", r"{\1}", rule.rule)
            yield from (Call(m, route, body=None if m == "GET" else {}) for m in METHODS if m in rule.methods)
        return
    contract = app.openapi()
    named = contract.get("components", {}).get("schemas", {})
    for route, operations in contract["paths"].items():
        for method in METHODS:
            if operation := operations.get(method.lower()):
                call = Call(method, mounted_at + route)
                for parameter in operation.get("parameters", []):
                    if parameter.get("required") and parameter["in"] in ("path", "query"):
                        getattr(call, parameter["in"])[parameter["name"]] = example(parameter["schema"], named)
                for media, content in operation.get("requestBody", {}).get("content", {}).items():
                    call.body, call.form = example(content["schema"], named), "json" not in media
                yield call


def sender(client: Any) -> Send:
    """Send through Flask's or FastAPI's test client."""

    def send(method: str, url: str, body: Any, form: bool) -> tuple[int, str]:
        content = {"data" if form else "json": body}
        if hasattr(client, "open"):
            response = client.open(url, method=method, **content)
            return response.status_code, response.get_data().decode(errors="replace")
        response = client.request(method, url, **content)
        return response.status_code, response.text

    return send
