"""What holds for every command, the hub's own included."""

import json
from importlib.metadata import entry_points

import click
import pytest
from click.testing import CliRunner

from rollyard._cli import cli

SERVERS = {"up", "node", "serve"}


def below(command):
    yield command
    for each in getattr(command, "commands", {}).values():
        yield from below(each)


ADDED = [point.load() for point in entry_points(group="rollyard.commands")]
COMMANDS = [each for command in (cli, *ADDED) for each in below(command)]


def test_every_option_is_explained():
    assert not [
        (command.name, option.name)
        for command in COMMANDS
        for option in command.params
        if isinstance(option, click.Option) and not (option.help or option.hidden)
    ]


def test_every_summary_fits_its_line():
    summaries = [command.get_short_help_str(64) for command in COMMANDS if command is not cli]
    assert not [summary for summary in summaries if not summary or summary.endswith("...")]


def test_every_command_that_ends_takes_json():
    ending = [each for each in COMMANDS if not isinstance(each, click.Group)]
    lacking = {each.name for each in ending if "as_json" not in {p.name for p in each.params}}
    assert lacking <= SERVERS


def test_the_help_lists_every_command_once():
    listed = [
        line.split()[0] for line in CliRunner().invoke(cli, ["--help"]).output.split("\n") if line
    ]
    assert all(listed.count(name) == 1 for name in cli.commands)


@pytest.mark.parametrize(
    ("call", "status", "said"),
    [
        ("eval a/b --json", 2, "--model"),
        ("eval a/b --json --limit x", 2, "--limit"),
        ("import {0} {0} --json", 1, "file.json"),
    ],
)
def test_a_failure_is_one_json_document_too(tmp_path, call, status, said):
    (file := tmp_path / "file.json").write_text("{")
    hub = {"ROLLYARD_URL": "http://127.0.0.1:1", "ROLLYARD_TOKEN": "token"}
    result = CliRunner().invoke(cli, call.format(file).split(), env=hub)
    outcome = json.loads(result.stdout)
    assert (result.exit_code, outcome["status"]) == (status, "failed") and said in outcome["error"]
