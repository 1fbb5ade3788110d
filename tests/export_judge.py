"""Holds a folder of exports against the official schemas: export_judge.py SCHEMAS FOLDER."""

import json
import sys
from pathlib import Path
from typing import Any

from jsonschema import Draft4Validator, Draft202012Validator, FormatChecker
from lxml import etree
from prov.model import ProvDerivation, ProvDocument, ProvEntity
from referencing import Registry, Resource

SCHEMAS, FOLDER = map(Path, sys.argv[1:])


def load(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def openlineage() -> None:
    schemas = {path.stem: load(path) for path in (SCHEMAS / "openlineage").glob("*.json")}
    registry: Registry = Registry().with_resources((s["$id"], Resource.from_contents(s)) for s in schemas.values())
    assert {"date-time", "uri", "uuid"} <= set(FormatChecker.checkers)
    judges = {
        name: Draft202012Validator(schema, registry=registry, format_checker=FormatChecker())
        for name, schema in schemas.items()
    }
    for line in (line for path in FOLDER.glob("*.jsonl") for line in path.read_bytes().splitlines()):
        event = json.loads(line)
        judges["OpenLineage"].validate(event)
        for dataset in event["inputs"] + event["outputs"] if "job" in event else [event["dataset"]]:
            judges["SchemaDatasetFacet"].validate(dataset["facets"])
            judges["ColumnLineageDatasetFacet"].validate(dataset["facets"])


def prov() -> None:
    written = load(FOLDER / "prov.json")
    Draft4Validator(load(SCHEMAS / "prov/prov-json.schema.json")).validate(written)
    document = ProvDocument.deserialize(str(FOLDER / "prov.json"))
    entities = {entity.identifier for entity in document.get_records(ProvEntity)}
    derivations = list(document.get_records(ProvDerivation))
    assert len(derivations) == len(written["wasDerivedFrom"])
    assert all(set(derivation.args[:2]) <= entities for derivation in derivations)


class Offline(etree.Resolver):
    def resolve(self, url: str, _public: str, context: Any) -> Any:
        return self.resolve_filename(str(SCHEMAS / "archimate" / url.rsplit("/", 1)[-1]), context)


def archimate() -> None:
    parser = etree.XMLParser(no_network=True)
    parser.resolvers.add(Offline())
    schema = etree.XMLSchema(etree.parse(str(SCHEMAS / "archimate/archimate3_Diagram.xsd"), parser))
    schema.assertValid(etree.parse(str(FOLDER / "model.xml")))


openlineage()
prov()
archimate()
