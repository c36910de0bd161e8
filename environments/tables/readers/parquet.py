"""Parquet."""

import itertools
from collections.abc import Iterator
from typing import Any

from environments.tables.readers import values
from environments.tables.sources import BadTable, Row, Source

BATCH_ROWS = 512
BUFFER_BYTES = 1024 * 1024


def rows(source: Source) -> Iterator[Row]:
    import pyarrow.parquet  # Larger than everything else that a reader needs.

    numbers = itertools.count(1)
    try:
        with pyarrow.parquet.ParquetFile(
            source.path, buffer_size=BUFFER_BYTES, pre_buffer=False
        ) as file:
            for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                for record in _records(batch):
                    place = f"Row {next(numbers):,}"
                    yield Row(place, values.cells(record, place))
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = str(error).replace(str(source.path), "the file")[:300]
        raise BadTable(f"The file is not Parquet, or is damaged: {cause}") from None


def _records(batch: Any) -> Iterator[dict[str, Any]]:
    names = batch.schema.names
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadTable(f"The file has two columns named {twice[0]!r}.")
    kept = [name for name in names if not name.startswith("__index_level_")]
    for record in zip(*(_listed(batch[name]) for name in kept), strict=True):
        yield dict(zip(kept, record, strict=True))


def _listed(column: Any) -> list[Any]:
    if str(column.type) in ("float", "double"):  # In Python, a 32-bit 0.1 gains ten more digits.
        return [None if text == "nan" else text for text in column.cast("string").to_pylist()]
    if "[ns" in str(column.type) and not column.type.num_fields:  # Finer than Python's times.
        column = column.cast("string")
    return list(column.to_pylist())
