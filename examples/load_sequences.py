"""Read what `rollyard sequences` wrote, in padded batches.

    python examples/load_sequences.py run.parquet

It needs NumPy, and pyarrow for Parquet. `torch.from_numpy` takes each array as it is.
"""

import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Row = dict[str, Any]


def rows(path: Path) -> Iterator[Row]:
    if path.suffix == ".parquet":
        import pyarrow.parquet as pq

        for some in pq.ParquetFile(path).iter_batches(batch_size=64):
            yield from some.to_pylist()
    else:
        with path.open(encoding="utf-8") as lines:
            yield from map(json.loads, lines)


def is_trainable(row: Row) -> bool:
    """A null advantage is not a zero: such a row has no place in the loss."""
    return row["left_out"] is None and row["advantage"] is not None


def padded(batch: list[Row], pad_id: int = 0) -> dict[str, NDArray[Any]]:
    """Padded on the right. `logprobs[b, t]` is that of `input_ids[b, t]`, so it lines up with a
    model's logits at `t - 1`."""
    lengths = np.array([len(row["token_ids"]) for row in batch])
    is_token = np.arange(lengths.max()) < lengths[:, None]

    def column(name: str, kind: type, padding: int = 0) -> NDArray[Any]:
        array: NDArray[Any] = np.full(is_token.shape, padding, kind)
        array[is_token] = np.concatenate([row[name] for row in batch])
        return array

    return {
        "input_ids": column("token_ids", np.int64, pad_id),
        "attention_mask": is_token.astype(np.int64),
        "loss_mask": column("loss_mask", np.float32),
        "logprobs": column("logprobs", np.float32),
        "advantages": np.array([row["advantage"] for row in batch], np.float32),
    }


def batches(path: Path, size: int = 8, pad_id: int = 0) -> Iterator[dict[str, NDArray[Any]]]:
    trainable = filter(is_trainable, rows(path))
    while batch := list(itertools.islice(trainable, size)):
        yield padded(batch, pad_id)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    if skipped := sum(not is_trainable(row) for row in rows(path)):
        print(f"Skipping {skipped} that are left out, or in no group and so without an advantage")
    for each in batches(path):
        count, width = each["input_ids"].shape
        print(f"{count} sequences of up to {width} tokens, {each['loss_mask'].sum():.0f} trained")
