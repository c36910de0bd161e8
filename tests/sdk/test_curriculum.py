import json

import pytest
from click.testing import CliRunner

from rollyard._cli import cli
from rollyard._commands.curriculum import Objects
from tests.training.trained import tasks

LINES = "\n".join(map(json.dumps, tasks()))


@pytest.fixture
def run(admin):
    hub = {"ROLLYARD_URL": admin.hub.url, "ROLLYARD_TOKEN": admin.token}
    runner = CliRunner(env=hub | {"COLUMNS": "300"})

    def run(*arguments, status=0, input=None):
        result = runner.invoke(cli, ["curriculum", *map(str, arguments)], input=input)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


def test_a_curriculum_from_its_making_to_its_deletion(run):
    options = "--batch-size", 2, "--strategy", "beta", "--range", -1, 1, "--name", "Typed\x1b[2J"
    made = run("create", "--tasks", "-", *options, "--json", input=LINES)
    assert (made["status"], made["task_count"]) == ("ready", 20)
    id = made["id"]
    first = run("batch", id, "--json")["tasks"][0]["id"]
    group = json.dumps({"task": first, "rewards": [0, None]})
    assert "accepted: 1" in run("report", id, "-", "--step", 0, input=group)
    assert run("report", id, "-", "--step", 0, "--json", input=group)["repeated"] == 1
    refusal = run("report", id, "-", "--step", 0, input=group.replace("null", "NaN"), status=1)
    assert "must be a finite number" in refusal
    assert f"{first} near_half 0 null" in " ".join(run("show", id, "--step", 0).split())
    assert run("batch", id).startswith("Step 1.")
    assert "Next step     2\n" in run("show", id)
    assert f"{id} Typed[2J" in " ".join(run("list").split())
    assert run("delete", id, "--json") == {"id": id, "deleted": True}
    assert id not in [each["id"] for each in run("list", "--json")["results"]]
    assert "There is no curriculum" in run("show", id, "--json", status=1)["error"]


def test_making_one_shows_its_jobs_log(run):
    options = "--batch-size", 2, "--strategy", "beta"
    assert "==> Listing the environments" in run("create", "--tasks", "-", *options, input=LINES)


def test_one_of_hosted_tasks_with_phases(run, workbench):
    part = "--variant", "workbench", "--split", "train", "--limit", 2, "--strategy", "random"
    phases = '[{"name": "Easy", "steps": 1}, {}]'
    made = run(
        "create", workbench, *part, "--batch-size", 1, "--phases", "-", "--json", input=phases
    )
    assert made["task_count"] == 2
    run("batch", made["id"])
    assert "Phase         1 of 2 Easy\n" in run("show", made["id"])


@pytest.mark.parametrize(
    ("arguments", "input", "said"),
    [
        ([], "", "Name environments"),
        (["a/b", "--tasks", "-"], LINES, "Not both"),
        (["--tasks", "-", "--split", "train"], LINES, "--split is for environments"),
        (["--tasks", "-"], LINES + "\n{'id': 1}", "line 21 column 2"),
        (["--tasks", "-"], b'{"id": "\xe9"}', "Save it as UTF-8"),
        (["--tasks", "-"], "[1]", "must have JSON objects"),
        (["--tasks", "-"], "", "must have JSON objects"),
    ],
    ids=range(7),
)
def test_a_mistake_is_named(run, arguments, input, said):
    assert said in run("create", "--batch-size", 1, *arguments, input=input, status=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ['{"é": 1}\r\n\r\n{}\r\n', '[\n {"é": 1},\n {}\n]'])
def test_files_are_read_as_they_are_saved(tmp_path, text, encoding):
    (path := tmp_path / "tasks").write_bytes(text.encode(encoding))
    assert Objects().convert(str(path), None, None) == [{"é": 1}, {}]
