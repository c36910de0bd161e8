"""The arguments and options that several commands take."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
STATUSES = ("running", "grading", "finished", "truncated", "abandoned", "failed")


class Number(click.FloatRange):
    """click's own takes NaN, which JSON cannot carry."""

    name = "number"

    def convert(self, value: Any, *where: Any) -> Any:
        if not math.isfinite(number := super().convert(value, *where)):
            self.fail(f"{value} is not a finite number.", *where)
        return number


def count_option(flag: str, help: str, least: int = 1, **more: Any) -> Decorator:
    return click.option(flag, type=click.IntRange(least), metavar="N", help=help, **more)


def together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that were left out, so that the hub's defaults hold."""
    return {name: value for name, value in options.items() if value not in (None, ())}


id_argument = click.argument("id", type=click.UUID)

episode_filters = together(
    click.option("--variant", metavar="NAME", help="Only those of this variant."),
    click.option("--split", metavar="NAME", help="Only those of this split."),
    count_option("--index", "Only those of this task in its split.", least=0),
    click.option("--group", type=click.UUID, metavar="ID", help="Only those of this group."),
    click.option("--model", metavar="NAME", help="Only those that this model played."),
    click.option("--player", metavar="NAME", help="Only those of this user."),
    click.option("--status", type=click.Choice(STATUSES), help="Defaults to all that have ended."),
    click.option("--reward-min", type=float, metavar="X", help="Only rewards of X or more."),
    click.option("--reward-max", type=float, metavar="X", help="Only rewards of X or less."),
    click.option(
        "--custom",
        type=click.Choice(["true", "false"]),
        help="Whether they are branched, reconfigured or on a task of the player's own.",
    ),
    click.option("--include-held-out", is_flag=True, help="For writers: held-out episodes too."),
    click.option("--include-quarantined", is_flag=True, help="Failed and flagged episodes too."),
)
