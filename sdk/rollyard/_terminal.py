"""Print what an author or a model wrote, without letting it control the terminal."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import click
from rich.console import Console
from rich.progress import DownloadColumn, Progress
from rich.table import Table

# A width at which each row is one line, for whatever reads a pipe.
UNWRAPPED = 10_000

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON document."
)


def console(*, stderr: bool = True) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "", text)


def print_result(document: object, facts: Mapping[str, object], as_json: bool) -> None:
    """The document for a program, or else the facts that are not empty."""
    lines = (f"{label:<14}{value}".rstrip() for label, value in facts.items() if value)
    click.echo(json.dumps(document) if as_json else printable("\n".join(lines)))


def print_table(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for place, name in enumerate(columns):  # The first is an id, which has to be copied whole.
        heading = "URL" if name == "url" else name.replace("_", " ").capitalize()
        table.add_column(heading, overflow="fold", no_wrap=not place)
    for row in rows:
        table.add_row(*("" if cell is None else printable(str(cell)) for cell in row))
    if not (shown := console(stderr=False)).is_terminal:
        shown.width = UNWRAPPED
    shown.print(table)


def print_list(found: list[Any], columns: Sequence[str], if_empty: str, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({"results": found, "next": None}))
    elif found:
        print_table(columns, ([each[name] for name in columns] for each in found))
    else:
        click.echo(if_empty)


def print_deleted(id: object, as_json: bool) -> None:
    click.echo(json.dumps({"id": str(id), "deleted": True}) if as_json else f"Deleted {id}.")


@contextlib.contextmanager
def downloading(size: int) -> Iterator[Callable[[int], None]]:
    """Gives what to call with each count of bytes."""
    columns, shown = (*Progress.get_default_columns(), DownloadColumn()), console()
    with Progress(*columns, console=shown, transient=True, disable=not shown.is_terminal) as bar:
        yield partial(bar.advance, bar.add_task("Downloading", total=size or None))
