"""What authors write and what trainers read: the manifest, and exports' columns."""

import msgspec
import pyarrow as pa
from django.apps import apps

from environments import manifest as manifests
from environments import verifiers, vetting
from episodes.exports import formats, parquet
from tests.promises.surface.facts import literal
from tests.promises.surface.schemas import Schemas


def manifest():
    schema = msgspec.json.schema(manifests.Manifest)
    schemas = Schemas(schema["$defs"], inline=True)
    schemas.add("", schema, "request")
    facts = {name: traits for name, traits in schemas.facts.items() if name}
    facts |= {f"format {name}": set() for name in manifests.FORMATS}
    facts |= {f"verifier kind {kind}": set(keys) for kind, keys in verifiers.KEYS.items()}
    facts["verifier program"] = set(map(literal, vetting.PARAMETERS))
    if apps.is_installed("audits"):
        from audits.catalogue import DEFECTS

        facts |= {f"audit check {name}": set() for name in DEFECTS}
    return facts


def exports():
    """A JSON Lines file has the Parquet file's fields."""
    columns = enumerate(formats.SUMMARY_COLUMNS, 1)
    facts = {f"episodes.csv {name}": {f"position={position}"} for position, name in columns}
    facts |= _of_columns("episodes.parquet ", parquet.SCHEMA)
    if apps.is_installed("recordings"):
        from recordings.exports.parquet import SCHEMA

        facts |= _of_columns("sequences.parquet ", SCHEMA)
    return facts


def _of_columns(prefix, fields):
    facts = {}
    for field in fields:
        name, kind = prefix + field.name, field.type
        while pa.types.is_list(kind):
            name, kind = f"{name}[]", kind.value_type
        if pa.types.is_struct(kind):
            facts |= _of_columns(f"{name}.", kind)
        else:
            facts[name] = {str(kind).replace(", ", ",")}
    return facts
