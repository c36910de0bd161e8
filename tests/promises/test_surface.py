"""A program that was written against an earlier release finds all that it used."""

import copy
import functools

import click
import pytest

from hub.openapi import document
from tests.promises import pin
from tests.promises.surface import commands, errors, facts, package, routes

current = functools.cache(pin.current)


@pytest.mark.parametrize("name", pin.SURFACES)
def test_nothing_that_was_offered_has_gone(name):
    assert pin.pinned(name)
    assert facts.breaks(pin.pinned(name), current()[name]) == []


def test_all_that_is_offered_is_pinned():
    new = {name: facts.unpinned(pin.pinned(name), surface) for name, surface in current().items()}
    advice = "To offer these for good, run python -m tests.promises.pin."
    assert new == {name: [] for name in pin.SURFACES}, advice


def test_recording_takes_additions_and_refuses_to_drop_a_line(tmp_path):
    first, second = {"rollyard up": set()}, {"rollyard pull": {"flag"}}
    assert pin.record({"cli": first}, tmp_path) == []
    assert pin.record({"cli": first | second}, tmp_path) == []
    assert pin.record({"cli": second}, tmp_path) == ["cli: rollyard up is gone"]
    assert (tmp_path / "cli.txt").read_text() == "rollyard pull: flag\nrollyard up\n"


@pytest.fixture(scope="module")
def described():
    return document.build()


NEW, OLD, TEXT = "NewBranch", "Episode", {"type": "string"}


def needs(shapes, shape, field):
    shapes[shape]["properties"].setdefault(field, TEXT)
    shapes[shape]["required"].append(field)


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        (lambda s: s[NEW]["properties"].update(note=TEXT), None),
        (lambda s: s[NEW]["required"].clear(), None),
        (lambda s: s[NEW]["properties"]["model"].update(maxLength=10**6), None),
        (lambda s: needs(s, OLD, "note"), None),
        (lambda s: needs(s, NEW, "note"), "request NewBranch.note is new and required"),
        (lambda s: needs(s, NEW, "model"), "request NewBranch.model now has required"),
        (lambda s: s[NEW]["properties"].pop("steps"), "request NewBranch.steps is gone"),
        (lambda s: s[NEW]["properties"]["model"].update(maxLength=1), "model now has max=1"),
        (lambda s: s[NEW]["properties"]["model"].update(default="a"), 'has lost default=""'),
        (lambda s: s[NEW]["properties"]["model"].update(enum=["a"]), "model has lost string"),
        (lambda s: s[OLD]["required"].remove("seed"), "reply Episode.seed has lost always"),
        (lambda s: s[OLD]["properties"]["id"].update(type=["string", "null"]), "has lost string"),
    ],
)
def test_a_change_to_a_shape_is_an_addition_or_a_break(described, change, broken):
    changed = copy.deepcopy(described)
    change(changed["components"]["schemas"])
    judge(routes.openapi(described), routes.openapi(changed), broken)


def test_a_route_may_not_go_or_change_its_status(described):
    changed = copy.deepcopy(described)
    del changed["paths"]["/health"]
    replies = changed["paths"]["/api/v1/episodes"]["post"]["responses"]
    replies["200"] = replies.pop("201")
    found = facts.breaks(routes.openapi(described), routes.openapi(changed))
    assert {"GET /health is gone", "POST /api/v1/episodes has lost 201"} <= {*found}


def command(*flags, choices=("csv", "jsonl"), default="csv", more=()):
    option = click.Option(flags or ["--format"], type=click.Choice(choices), default=default)
    return commands.of_command("export", click.Command("export", params=[option, *more]))


@pytest.mark.parametrize(
    ("changed", "broken"),
    [
        (command("--format", "--as"), None),
        (command(choices=["csv", "jsonl", "parquet"]), None),
        (command("--as"), "export --format is gone"),
        (command(choices=["csv"]), 'export --format has lost "jsonl"'),
        (command(default="jsonl"), 'export --format has lost default="csv"'),
        (command(more=[click.Argument(["path"])]), "export argument-1 is new and required"),
    ],
)
def test_a_change_to_a_command_is_an_addition_or_a_break(changed, broken):
    judge(command(), changed, broken)


@pytest.mark.parametrize(
    ("changed", "broken"),
    [
        (lambda split, index=0, seed=None: None, None),
        (lambda split, index=0, *, seed: None, "start seed is new and required"),
        (lambda split, *, index=0: None, "start index has lost position=2"),
        (lambda split, position=0: None, "start index is gone"),
    ],
)
def test_a_change_to_a_function_is_an_addition_or_a_break(changed, broken):
    before = package.of_object("start", lambda split, index=0: None)
    judge(before, package.of_object("start", changed), broken)


def test_an_error_code_is_found_however_its_error_is_made():
    source = """
FULL = "hub_full"
HubError(429, FULL, "Wait.")
super().__init__(409, "seq_used", detail)
HubError(error.status, error.code, error.detail)
divmod(7, "not_a_code")
"""
    assert set(errors.of_source(source)) == {(429, "hub_full"), (409, "seq_used")}


def judge(before, after, broken):
    before = facts.loads(facts.dumps(before))
    if broken:
        [found] = facts.breaks(before, after)
        assert found.endswith(broken)
    else:
        assert facts.breaks(before, after) == []
        assert facts.unpinned(before, after)
