"""For each pair of Avro schemas: whether the new one reads the old, and the old one the new."""

import json
import sys
from pathlib import Path

from avro.compatibility import ReaderWriterCompatibilityChecker, SchemaCompatibilityType
from avro.schema import parse


def reads(reader: object, writer: object) -> bool:
    schemas = (parse(json.dumps(reader)), parse(json.dumps(writer)))
    result = ReaderWriterCompatibilityChecker().get_compatibility(*schemas)
    return result.compatibility is SchemaCompatibilityType.compatible


pairs = json.loads(Path(sys.argv[1]).read_text())
print(json.dumps([[reads(new, old), reads(old, new)] for old, new in pairs]))
