"""Download an export, and prove that it is whole."""

import contextlib
import os
import re
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import click
import httpx
from rich.filesize import decimal

from rollyard import _terminal
from rollyard._http import Api
from rollyard.errors import HubError

# What the hub sends after the last byte of a whole export.
RECEIPT = re.compile(rb"\nrollyard-export-complete (\d{20})\n")
RECEIPT_BYTES = 47

output_option = click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The file to write. Defaults to standard output.",
)


def target(
    output: Path | None, format: str | None, formats: tuple[str, ...], *, as_json: bool
) -> tuple[Path | None, str]:
    """The file, which is None for standard output, and its format."""
    path = None if output == Path("-") else output
    format = format or _format_of(path, formats)
    if path is None and (as_json or (format == "parquet" and sys.stdout.isatty())):
        raise click.UsageError("Name a file with --output.")
    return path, format


def _format_of(path: Path | None, formats: tuple[str, ...]) -> str:
    extension = path.suffix[1:].lower() if path else ""
    if extension not in formats and extension in ("csv", "xlsx", "xls", "tsv", "gz", "zip"):
        raise click.UsageError(f"An export is {', '.join(formats)}, and not {extension}.")
    return extension if extension in formats else "jsonl"


def download(
    api: Api, route: str, query: dict[str, Any], path: Path | None
) -> tuple[int, dict[str, int]]:
    """How many records it has, and how many were left out for each reason."""
    wanted = query | {"receipt": True}
    with (
        _destination(path) as file,
        api.stream("GET", route, params=wanted) as response,
        _progress(shown=path is not None) as report,
    ):
        held, size = b"", 0
        with contextlib.suppress(httpx.TransportError):
            for chunk in response.iter_bytes():
                held += chunk
                size += file.write(held[:-RECEIPT_BYTES])
                held = held[-RECEIPT_BYTES:]
                report(size)
        if receipt := RECEIPT.fullmatch(held):
            counts = re.findall(r"(\w+)=(\d+)", response.headers.get("Rollyard-Left-Out", ""))
            return int(receipt[1]), {why: int(count) for why, count in counts}
        detail = f"The export was cut off after {decimal(size)}."
        raise HubError(0, "incomplete", detail, "Try again. The hub's log may have the cause.")


@contextlib.contextmanager
def _progress(*, shown: bool) -> Iterator[Callable[[int], None]]:
    """Not beside standard output, which it would write over."""
    status = _terminal.console().status("Exporting")
    with status if shown else contextlib.nullcontext():
        yield lambda size: status.update(f"Exporting: {decimal(size)}")


@contextlib.contextmanager
def _destination(path: Path | None) -> Iterator[IO[bytes]]:
    """A file gets its name only once it is whole. A pipe or a device is written as it is."""
    if path is None or (path.exists() and not path.is_file()):
        with click.open_file(path or "-", "wb") as stream:
            yield stream
            stream.flush()
        return
    path = path.resolve()
    draft = path.with_name(f".rollyard-{uuid.uuid4().hex[:8]}.partial")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
