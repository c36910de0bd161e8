"""Sequences as Parquet. pyarrow is large, so only an export that needs it imports this."""

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import inspect

from episodes.exports.parquet import Parquet
from inference.shapes import Json
from recordings.representations import PARTS

_ARRAYS = {"token_ids": np.int32, "loss_mask": np.int8, "logprobs": np.float64}
_SCALARS = {
    inspect.BoolType: pa.bool_(),
    inspect.IntType: pa.int64(),
    inspect.FloatType: pa.float64(),
    # A dict's keys differ from one row to the next, so it is JSON text.
    **dict.fromkeys((inspect.StrType, inspect.UUIDType, inspect.DictType), pa.string()),
}


def _arrow(kind: inspect.Type) -> pa.DataType:
    match kind:
        case inspect.StructType(fields=fields):
            return pa.struct({field.name: _arrow(field.type) for field in fields})
        case inspect.ListType(item_type=item):
            return pa.list_(_arrow(item))
        case inspect.UnionType(types=(optional, inspect.NoneType())):
            return _arrow(optional)
    return _SCALARS[type(kind)]


SCHEMA = pa.schema(
    {field.name: field.type for part in PARTS for field in _arrow(inspect.type_info(part))}
    | {name: pa.list_(pa.from_numpy_dtype(kind)) for name, kind in _ARRAYS.items()}
)


def writer() -> Parquet:
    return Parquet(SCHEMA, _as_row)


def _as_row(record: Json) -> tuple[Json, int]:
    """With arrays, since a row group of Python's own numbers would take several times the room."""
    arrays = {name: np.array(record[name], kind) for name, kind in _ARRAYS.items()}
    rest = {name: value for name, value in record.items() if name not in arrays}
    size = sum(array.nbytes for array in arrays.values()) + len(msgspec.json.encode(rest))
    calls = [call | {"sampling": msgspec.json.encode(call["sampling"])} for call in rest["calls"]]
    return rest | arrays | {"calls": calls}, size
