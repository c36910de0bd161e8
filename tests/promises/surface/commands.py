"""The command line, with the hub's own commands and whatever is hidden."""

import pkgutil
import tomllib

import click
from django.conf import settings

from rollyard import _cli
from tests.promises.surface.facts import REQUIRED, literal


def cli():
    project = tomllib.loads((settings.BASE_DIR / "pyproject.toml").read_text())["project"]
    facts = of_command("rollyard", _cli.cli)
    for name, target in project["entry-points"]["rollyard.commands"].items():
        facts |= of_command(f"rollyard {name}", pkgutil.resolve_name(target))
    return facts


def of_command(name, command):
    facts = {name: set()}
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for position, argument in enumerate(arguments, 1):
        facts[f"{name} argument-{position}"] = _traits(argument)
    for option in command.params:
        if option not in arguments:
            for flag in (*option.opts, *option.secondary_opts):
                facts[f"{name} {flag}"] = _traits(option)
    for word, below in getattr(command, "commands", {}).items():
        facts |= of_command(f"{name} {word}", below)
    return facts


def _traits(parameter):
    told = parameter.to_info_dict()
    kind, default = told["type"], told["default"]
    if told.get("is_flag"):
        return {"flag"} | ({"default=true"} if default is True else set())
    traits = set(map(literal, kind["choices"])) if "choices" in kind else {_kind(parameter.type)}
    traits |= {f"{end}={kind[end]}" for end in ("min", "max") if kind.get(end) is not None}
    if default not in (None, (), "") and not callable(default):
        traits.add(f"default={literal(default)}")
    if told["envvar"]:
        traits.add(f"variable={told['envvar']}")
    if told["multiple"] or told["nargs"] == -1:
        traits.add("many")
    return traits | ({REQUIRED} if told["required"] else set())


def _kind(given):
    if isinstance(given, click.Path | click.File):
        return "path"
    numbers = {click.types.IntParamType: "integer", click.types.FloatParamType: "number"}
    return next((name for kind, name in numbers.items() if isinstance(given, kind)), "text")
