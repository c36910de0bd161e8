"""Print what an author or a model wrote, without letting it control the terminal."""

import re

import click
from rich.console import Console

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON document."
)


def console(*, stderr: bool = True) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "", text)
