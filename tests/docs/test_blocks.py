"""Every block is read by what would read it, whether or not `test_following.py` also runs it."""

import ast
import json
import re
import subprocess
import tomllib
from pathlib import Path

import click
import msgspec
import pytest
import yaml

from environments import manifest
from tests.docs import commands, pages, unrun
from tests.hubs import ROOT
from training.runs.requests import NewTrainingRun


def read_toml(block):
    if block.file == "run.toml":
        msgspec.convert(tomllib.loads(block.text), NewTrainingRun)
    elif block.file in (None, manifest.MANIFEST):
        manifest.read({manifest.MANIFEST: block.text.encode()})
    else:
        tomllib.loads(block.text)


def read_shell(block):
    subprocess.run(["bash", "-n"], input=block.text, text=True, check=True)
    for command in block.commands:
        for words in pages.calls(command):
            check_call(words)
        if source := pages.HERE_DOCUMENT.search(command):
            ast.parse(source[2])


def check_call(words):
    match [Path(words[0]).name, *words[1:]]:
        case ["rollyard", *_]:
            commands.check_call(words)
        case ["docker", *inside] if "rollyard" in inside:
            commands.check_call(inside[inside.index("rollyard") :])
        case ["make", target, *_]:
            assert re.search(rf"^{re.escape(target)}:", (ROOT / "Makefile").read_text(), re.M)
        case ["python", "-m", module, *options] if (ROOT / module.split(".")[0]).is_dir():
            source = (ROOT / f"{module.replace('.', '/')}.py").read_text()
            assert all(f'"{flag}"' in source for flag in commands.FLAG.findall(" ".join(options)))
        case ["pytest", path, *_]:
            assert (ROOT / path).exists()


def read_text(block):
    """Output, a formula or a diagram. A command may not hide as one."""
    assert not {"make", "pip", "$", *unrun.PROGRAMS} & set(re.findall(r"^\S+", block.text, re.M))


READERS = {
    "sh": read_shell,
    "python": lambda block: ast.parse(block.text),
    "toml": read_toml,
    "json": lambda block: json.loads(block.text),
    "jsonl": lambda block: [*map(json.loads, block.text.splitlines())],
    "yaml": lambda block: yaml.safe_load(block.text).keys(),
    "csv": lambda block: block.file or pytest.fail("Say where to save it, and use it."),
    "text": read_text,
}


@pytest.mark.parametrize("page", pages.every().values(), ids=repr)
def test_each_block_is_well_formed_and_is_either_safe_to_run_or_listed(page):
    for at, block in enumerate(page.blocks):
        print(block)
        READERS[block.language](block)
        assert not list(unrun.hazards(block)), "Mend it, or list it in tests/docs/unrun.py."
        if block.file:
            later = [command for each in page.blocks[at:] for command in each.commands]
            assert any(Path(block.file).parts[0] in command for command in later)


def test_nothing_is_listed_that_no_page_has():
    used = {unrun.block_entry(block) for block in pages.blocks()}
    used |= {unrun.command_entry(each) for block in pages.blocks() for each in block.commands}
    assert {*unrun.BLOCKS, *unrun.COMMANDS} - used == set()


def block_of(text, language="sh"):
    (block,) = pages.Page("docs/new.md", f"```{language}\n{text}\n```").blocks
    return block


@pytest.mark.parametrize(
    ("language", "text", "hazard"),
    [
        ("sh", "rollyard login https://example.com/", "It names https://example.com/."),
        ("sh", "curl example.com", "It does not point curl at the hub."),
        ("sh", "ID=$(sudo cat id | jq .id)", "It starts sudo."),
        ("sh", "python -m http.server", "It starts the module http.server."),
        ("sh", "export AWS_LOCATION=hub", "It sets AWS_LOCATION."),
        ("python", "Client('http://127.0.0.1:80001')", "It names http://127.0.0.1:80001."),
    ],
)
def test_a_new_block_that_could_reach_beyond_the_hub_is_held_back(language, text, hazard):
    assert list(unrun.hazards(block_of(text, language))) == [hazard]


@pytest.mark.parametrize(
    "command",
    [
        "rollyard trian admin/sums",
        "rollyard train admin/sums --stepz 3",
        "rollyard train admin/sums --steps many",
        "rollyard model serve",
        "docker compose exec web rollyard backup one.zip two.zip",
    ],
)
def test_a_wrong_command_is_noticed_without_running_it(command):
    with pytest.raises(click.UsageError):
        read_shell(block_of(command))
