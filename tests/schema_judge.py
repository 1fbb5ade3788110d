"""Holds the ledgers (.json) and settings (.toml) of a folder against our schemas. No key may be missing from them."""

import json
import sys
import tomllib
from pathlib import Path
from typing import Any

from jsonschema.validators import validator_for


def closed(schema: dict[str, Any]) -> dict[str, Any]:
    return (
        {"additionalProperties": False} | schema
        if schema.get("type") == "object" and "properties" in schema
        else schema
    )


def judge(name: str) -> Any:
    schema = json.loads((Path(__file__).parent.parent / f"docs/{name}.schema.json").read_text(), object_hook=closed)
    validator_for(schema).check_schema(schema)
    return validator_for(schema)(schema)


LEDGER, CONFIG = judge("ledger"), judge("config")
for path in Path(sys.argv[1]).iterdir():
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".json":
        LEDGER.validate(json.loads(text))
    else:
        CONFIG.validate(json.loads(json.dumps(tomllib.loads(text), default=str)))
assert not CONFIG.is_valid({"rules": {"no-such-rule": "error"}})
