"""`rollyard export`."""

import contextlib
import json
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

from rollyard import _credentials, _terminal
from rollyard._http import Api
from rollyard._quarantine import in_words
from rollyard.errors import HubError

FORMATS = ("jsonl", "parquet", "csv")
STATUSES = ("running", "grading", "finished", "truncated", "abandoned", "failed")
# What the hub sends after the last byte of a whole export.
RECEIPT = re.compile(rb"\nrollyard-export-complete (\d{20})\n")
RECEIPT_BYTES = 47


@click.command()
@click.argument("env", required=False)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The file to write. Defaults to standard output.",
)
@click.option("--format", type=click.Choice(FORMATS), help="Defaults to the file's, else jsonl.")
@click.option("--environment", help="The same as ENV: owner/name or owner/name@version.")
@click.option("--version")
@click.option("--variant")
@click.option("--split")
@click.option("--index", type=click.IntRange(0), help="The task's index in its split.")
@click.option("--status", type=click.Choice(STATUSES), help="Defaults to all that have ended.")
@click.option("--reward-min", type=float)
@click.option("--reward-max", type=float)
@click.option("--reward-below", type=float)
@click.option("--reward", type=click.Choice(["none"]), help="Graded, with no reward given.")
@click.option("--model")
@click.option("--player")
@click.option("--group", type=click.UUID, help="A group's id.")
@click.option("--custom", type=click.Choice(["true", "false"]))
@click.option(
    "--quarantine",
    type=click.Choice(["any", "flagged", "flagged_task", "failed"]),
    help="Only those in quarantine, for this reason.",
)
@click.option("--text", help="Text in a prompt, an action or an observation.")
@click.option("--include-held-out", is_flag=True, help="For writers: held-out episodes too.")
@click.option("--include-quarantined", is_flag=True, help="Failed and flagged episodes too.")
@click.option("--skip-expired", is_flag=True, help="Leave out those whose steps have expired.")
@_terminal.json_option
def export(
    env: str | None, output: Path | None, format: str | None, as_json: bool, **filters: Any
) -> None:
    """Download trajectories as JSON Lines or Parquet, or a summary as CSV."""
    path = None if output == Path("-") else output
    format = format or _format_of(path)
    if env and filters["environment"]:
        raise click.UsageError("Give ENV or --environment, but not both.")
    if path is None and (as_json or (format == "parquet" and sys.stdout.isatty())):
        raise click.UsageError("Name a file with --output.")
    filters["environment"] = env or filters["environment"]
    query = {name: value for name, value in filters.items() if value is not None}
    count, left_out = _download(Api(_credentials.find()), format, query, path)
    if as_json:
        result = {"status": "exported", "episodes": count, "format": format, "path": str(path)}
        click.echo(json.dumps(result | {"left_out": left_out}))
    else:
        episodes = f"{count:,} episode{'s' * (count != 1)}"
        click.echo(f"Exported {episodes}{f' to {path}' if path else ''}.", err=True)
        click.echo(_left_out_in_words(left_out), err=True)
        if not (count or filters["include_held_out"] or format == "csv"):
            click.echo("Held-out ones are left out without --include-held-out.", err=True)


def _left_out_in_words(left_out: dict[str, int]) -> str:
    if not (total := sum(left_out.values())):
        return "Quarantine left out none."
    return f"Quarantine left out {total:,}: {in_words(left_out)}. --include-quarantined adds them."


def _format_of(path: Path | None) -> str:
    extension = path.suffix[1:].lower() if path else ""
    if extension in ("xlsx", "xls", "tsv", "gz", "zip"):
        raise click.UsageError(f"An export is {', '.join(FORMATS)}, and not {extension}.")
    return extension if extension in FORMATS else "jsonl"


def _download(
    api: Api, format: str, query: dict[str, Any], path: Path | None
) -> tuple[int, dict[str, int]]:
    """How many episodes it has, and how many were left out for each reason."""
    wanted = query | {"receipt": True}
    with (
        _destination(path) as file,
        api.stream("GET", f"episodes/export.{format}", params=wanted) as response,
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
