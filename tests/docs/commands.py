"""Hold what a page says of `rollyard` to the command line itself."""

import functools
import re
from importlib.metadata import entry_points

import click

from rollyard._cli import cli

FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]*")


@functools.cache
def every():
    """Each command, by the words that follow `rollyard`."""

    def under(path, command):
        yield path, command
        for name, child in getattr(command, "commands", {}).items():
            yield from under((*path, name), child)

    found = dict(under((), cli))
    for added in entry_points(group="rollyard.commands"):
        found |= dict(under(tuple(added.name.split()), added.load()))
    return found


def flags(command):
    params = command.get_params(click.Context(command))
    return {name for param in params for name in (*param.opts, *param.secondary_opts)}


def find(words):
    """The command that these words name, and the rest of them."""
    path = ()
    while isinstance(command := every()[path], click.Group) and words and words[0][0].islower():
        path, words = (*path, words[0]), words[1:]
        if path not in every():
            raise click.UsageError(f"There is no `rollyard {' '.join(path)}`.")
    return command, words


def check_mention(text):
    """In a sentence, a command may have placeholders and lack arguments."""
    command, rest = find(text.split()[1:])
    if unknown := set(FLAG.findall(" ".join(rest))) - flags(command):
        raise click.UsageError(f"`{command.name}` has no {', '.join(sorted(unknown))}.")


def check_call(words):
    """As click would, but for opening the files that it names."""
    command, rest = find(words[1:])
    context = click.Context(command)
    given, extra, _ = command.make_parser(context).parse_args(rest)
    if extra:
        raise click.UsageError(f"`{command.name}` does not take {extra}.")
    for param in command.params:
        value = given.get(param.name)
        if param.required and not isinstance(value, str | tuple | list):
            raise click.MissingParameter(ctx=context, param=param)
        if value and getattr(param, "hidden", False):
            raise click.UsageError(f"{param.opts[0]} is hidden.")
        if isinstance(value, str) and isinstance(param.type, click.Choice | click.IntRange):
            param.type.convert(value, param, context)
