"""Records as Parquet. pyarrow is large, so only an export that needs it imports this."""

import io
from collections.abc import Callable

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from episodes.shapes import Json

GROUP_ROWS, GROUP_BYTES = 2000, 16 * 1024 * 1024

# Their shape differs from one episode to the next, so they are columns of JSON text.
AS_JSON = ("config", "task", "tools", "messages", "tool_changes", "scores", "model_calls")

_TEXT, _TIME = pa.string(), pa.timestamp("us", "UTC")
_FAULT = dict.fromkeys(("source", "kind", "detail", "traceback"), _TEXT) | {"provoked": pa.bool_()}
_INJECTION = {"step": pa.int32(), "call": pa.int32(), "kind": _TEXT, "seconds": pa.float64()}
_TOKENS = {"input_tokens": pa.int64(), "output_tokens": pa.int64(), "cost": pa.float64()}
_USAGE, _TOTAL = pa.struct(_TOKENS), pa.struct(_TOKENS | {"calls": pa.int64()})
_ASIDE = pa.struct({"purpose": _TEXT, "text": _TEXT, "usage": _USAGE})
_TURN = {"usage": _USAGE, "finish_reason": _TEXT, "asides": pa.list_(_ASIDE)}
SCHEMA = pa.schema(
    {
        "format_version": pa.int32(),
        **dict.fromkeys(("id", "environment", "version", "variant", "split"), _TEXT),
        **dict.fromkeys(("index", "seed", "steps"), pa.int64()),
        **dict.fromkeys(("model", "player", "status", "page"), _TEXT),
        "reward": pa.float64(),
        **dict.fromkeys(("success", "custom", "held_out"), pa.bool_()),
        **dict.fromkeys(("group", "parent"), _TEXT),
        **dict.fromkeys(("branched_at", "rebuilds"), pa.int64()),
        "world": pa.struct({"name": _TEXT, "version": pa.int64(), "writes": pa.bool_()}),
        "fault": pa.struct(_FAULT),
        **dict.fromkeys(("fault_recurrence", "quarantine"), _TEXT),
        **dict.fromkeys(("created_at", "ended_at", "expired_at"), _TIME),
        "step_rewards": pa.list_(pa.float64()),
        "settlement": pa.float64(),
        "step_messages": pa.list_(pa.int32()),
        "injected": pa.list_(pa.struct(_INJECTION)),
        "turns": pa.list_(pa.struct(_TURN)),
        "usage": pa.struct({"agent": _TOTAL, "environment": _TOTAL, "judges": _USAGE}),
        **dict.fromkeys(AS_JSON, pa.large_string()),
    }
)


def _as_row(record: Json) -> tuple[Json, int]:
    # What has expired is a null of Parquet's own, which a query can ask for.
    kept = ("config", "scores") if record["expired_at"] else AS_JSON
    encoded = {name: msgspec.json.encode(record[name]) for name in kept}
    return record | encoded, sum(map(len, encoded.values()))


class Parquet:
    """`as_row` gives a record as the schema takes it, and about how many bytes that holds."""

    def __init__(
        self, schema: pa.Schema = SCHEMA, as_row: Callable[[Json], tuple[Json, int]] = _as_row
    ) -> None:
        self._schema, self._as_row = schema, as_row
        self._written = io.BytesIO()
        self._file = pq.ParquetWriter(self._written, schema, compression="zstd")
        self._group: list[Json] = []
        self._size = 0

    def add(self, record: Json) -> bytes:
        row, size = self._as_row(record)
        self._group.append(row)
        self._size += size
        if len(self._group) >= GROUP_ROWS or self._size >= GROUP_BYTES:
            self._write_group()
        return self._take()

    def finish(self) -> bytes:
        if self._group:
            self._write_group()
        self._file.close()
        return self._take()

    def _write_group(self) -> None:
        self._file.write_table(pa.Table.from_pylist(self._group, self._schema))
        self._group, self._size = [], 0

    def _take(self) -> bytes:
        """pyarrow counts what it wrote by itself, so the buffer may start again."""
        written = self._written.getvalue()
        self._written.seek(0)
        self._written.truncate()
        return written
