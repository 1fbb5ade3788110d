"""Columns, routes and request bodies by the reflection of Django and Django REST framework."""

import json
import re
import uuid
from collections.abc import Iterator
from copy import deepcopy
from datetime import UTC, datetime, timedelta
from typing import Any

from django.apps import apps
from django.db import connection, models
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import URLResolver, get_resolver

from .database import ANY_KEY, Column
from .run import Call, Send

UNMARKED = {"django_session", "auth_user.password", "auth_permission.codename"}
THEN = datetime(2024, 1, 1, 12, tzinfo=UTC)
SAMPLES = {
    "BinaryField": b"",
    "BooleanField": False,
    "DateField": THEN.date(),
    "DateTimeField": THEN,
    "DurationField": timedelta(minutes=1),
    "GenericIPAddressField": "127.0.0.1",
    "JSONField": {ANY_KEY: "text"},
    "TimeField": THEN.time(),
    "UUIDField": uuid.UUID(int=1),
}
# By the name of a serializer field's class; any other takes "text".
INPUTS = {
    "BooleanField": False,
    "DateField": "2024-02-01",
    "DateTimeField": "2024-02-01T12:00:00Z",
    "DecimalField": 1,
    "DictField": {ANY_KEY: "text"},
    "DurationField": 60,
    "EmailField": "text@example.com",
    "FloatField": 1,
    "IntegerField": 1,
    "JSONField": {ANY_KEY: "text"},
    "TimeField": "12:00",
    "URLField": "https://example.com/",
    "UUIDField": str(uuid.UUID(int=2, version=4)),
}


def columns() -> Iterator[Column]:
    """Every model's columns. Those that keep a client logged in are left unmarked."""
    for model in apps.get_models(include_auto_created=True):
        for field in model._meta.local_concrete_fields:
            table = model._meta.db_table
            if field.is_relation:
                target = field.target_field
                yield Column(table, field.column, "other", refers=(target.model._meta.db_table, target.column))
                continue
            text = isinstance(field, models.CharField | models.TextField | models.FileField)
            kind = "text" if text else "json" if isinstance(field, models.JSONField) else "other"
            if table in UNMARKED or f"{table}.{field.column}" in UNMARKED:
                kind = "other"
            sample = field.get_default() if field.has_default() and kind != "json" else None
            if sample is None:
                sample = SAMPLES.get(field.get_internal_type(), "text" if text else 1)
                sample = field.flatchoices[0][0] if field.choices else sample
            stored = field.get_db_prep_save(sample, connection)
            yield Column(table, field.column, kind, stored, fragile=bool(field.choices) or field.primary_key)


def routes(patterns: Any = None, prefix: str = "/") -> Iterator[tuple[str, Any]]:
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        part = re.sub(r"\(\?P<(\w+)>(?:[^()]|\([^()]*\))*\)", r"{\1}", str(pattern.pattern))
        part = re.sub(r"/\?|[\^$\\]", "", re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", part))
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + part)
        elif "{format}" not in part:
            yield prefix + part, pattern.callback


def example(field: Any) -> Any:
    """A value that a serializer, or a field of one, is likely to accept."""
    kinds = [kind.__name__ for kind in type(field).__mro__]
    if "FileField" in kinds:
        return None
    if "Serializer" in kinds:
        values = {name: example(inner) for name, inner in field.fields.items() if not inner.read_only}
        return {name: value for name, value in values.items() if value is not None}
    if "ListSerializer" in kinds or "ListField" in kinds or "ManyRelatedField" in kinds:
        item = example(field.child_relation if "ManyRelatedField" in kinds else field.child)
        return [] if item is None else [item]
    if "RelatedField" in kinds:
        key = getattr(field.get_queryset().order_by("pk").first(), getattr(field, "slug_field", "pk"), None)
        return str(key) if isinstance(key, uuid.UUID) else key
    if "ChoiceField" in kinds:
        return next(iter(field.choices), None)
    # Two fields that shared one dict would get each other's markers.
    sample = deepcopy(next((INPUTS[kind] for kind in kinds if kind in INPUTS), "text"))
    return getattr(field, "min_value", None) or sample


def calls(prefix: str = "/") -> Iterator[Call]:
    """A call for each GET, POST, PUT and PATCH of the class-based views under a prefix."""
    for route, callback in routes():
        view = getattr(callback, "cls", None) or getattr(callback, "view_class", None)
        if view is None or not route.startswith(prefix):
            continue
        actions, options = getattr(callback, "actions", None), getattr(callback, "initkwargs", {})
        serializer = options.get("serializer_class") or getattr(view, "serializer_class", None)
        for method in ("get", "post", "put", "patch"):
            if method in view.http_method_names and (method in actions if actions else hasattr(view, method)):
                body = None if method == "get" else example(serializer()) if serializer else {}
                yield Call(method.upper(), route, body=body)


def sender(client: Any) -> Send:
    """Send through a `django.test.Client`, with the cookies that it has now."""
    cookies = deepcopy(client.cookies)

    def send(method: str, url: str, body: Any, form: bool) -> tuple[int, str]:
        client.cookies = deepcopy(cookies)
        if form:
            data, media = encode_multipart(BOUNDARY, body), MULTIPART_CONTENT
        else:
            data, media = "" if body is None else json.dumps(body, default=str), "application/json"
        response = client.generic(method, url, data, media, HTTP_ACCEPT="application/json")
        return response.status_code, response.getvalue().decode(errors="replace")

    return send
