import io
import json
import signal
import subprocess

import pytest
from rich.console import Console

from rollyard._asking import Asker, Unclear
from tests.hubs import ROLLYARD
from tests.schemas import Trip

TOOLS = [{"name": "plan", "input_schema": Trip.model_json_schema()}]


def start(user, *arguments):
    variables = user.hub.environ | {"ROLLYARD_URL": user.hub.url, "ROLLYARD_TOKEN": user.token}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A shell's background job ignores SIGINT, and its children would inherit that.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen([ROLLYARD, "play", *arguments], env=variables, text=True, **pipes)
    finally:
        signal.signal(signal.SIGINT, usual)


def play(user, *arguments, typed):
    process = start(user, *arguments)
    stdout, stderr = process.communicate("".join(f"{line}\n" for line in typed))
    return process.returncode, stdout, stderr


@pytest.fixture
def asker():
    return Asker(Console(file=io.StringIO()))


def test_an_input_is_asked_for_field_by_field(asker, monkeypatch):
    typed = ['"""', "Two", "  lines", '"""', "nan", "12.5", "1.5", str(2**60 + 1), "yes"]
    typed += ["quick", "fast", "", "null", "a", "007", "", "y", "Oslo", "", "n", "n", '{"k": 1}']
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    assert asker.action("plan", TOOLS, takes_text=False)["input"] == {
        **{"title": "Two\n  lines", "budget": 12.5, "ticket": 2**60 + 1, "insured": True},
        **{"pace": "fast", "note": None, "tags": ["a", "007"], "stops": [{"town": "Oslo"}]},
        "extra": {"k": 1},
    }


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("plan {", "not JSON"),
        ('plan {"budget": 1e999}', "not JSON"),
        ('plan {"title": "\\ud800"}', "not JSON"),
        ("plan a trip", "alone"),
        ("plna", "Did you mean plan"),
    ],
)
def test_a_line_that_means_nothing_is_no_step(asker, line, named):
    with pytest.raises(Unclear, match=named):
        asker.action(line, TOOLS, takes_text=False)


@pytest.mark.parametrize(("line", "text"), [("plan B", "plan B"), ("/say plan", "plan")])
def test_other_lines_are_the_answer_where_text_is_taken(asker, line, text):
    assert asker.action(line, TOOLS, takes_text=True) == {"text": text}


def test_an_episode_is_played_from_piped_lines(admin, workbench):
    typed = ['echo {"text": "\\u001b[2Jclean"}', "nonsense", "picture", "pay", "0.5", "y", ""]
    task = ["--index", "3", "--seed", "9"]
    status, stdout, stderr = play(admin, workbench, *task, "--json", typed=typed)
    episode = json.loads(stdout)
    facts = [episode[key] for key in ("status", "reward", "steps", "model", "index", "seed")]
    assert (status, facts) == (0, ["finished", 0.5, 3, "human", 3, 9])
    for text in ("Task 3", "echo(text)", "\n[2Jclean", "An image", admin.hub.url + episode["page"]):
        assert text in stderr
    assert "\x1b" not in stderr


def test_text_is_the_answer_where_there_is_a_terminal_tool(admin, gallery):
    status, stdout, _ = play(admin, gallery, "--variant", "chat", typed=["yes"])
    assert (status, "Finished after 1 step. Reward: 1.0" in stdout) == (0, True)


def test_a_failed_episode_exits_with_1(admin, workbench):
    status, stdout, _ = play(admin, workbench, typed=['python {"source": "1 / 0"}'])
    assert (status, "Reward: none" in stdout, "ZeroDivisionError" in stdout) == (1, True, True)


@pytest.mark.parametrize("interrupted", [False, True])
def test_leaving_closes_the_episode(admin, workbench, interrupted):
    with start(admin, workbench, "--json") as process:
        assert any("/quit" in line for line in process.stderr)
        if interrupted:
            process.send_signal(signal.SIGINT)
            process.wait(30)
        episode = json.loads(process.communicate()[0])
    assert admin.get(f"episodes/{episode['id']}")["status"] == "abandoned"
