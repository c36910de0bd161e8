"""`rollyard train` and `rollyard training`, against a server that gives set replies."""

import hashlib
import json

import pytest
from click.testing import CliRunner

from rollyard._cli import cli
from tests.sites import Site, Visit

ID = "00000000-0000-0000-0000-000000000007"
ROUTE = f"/api/v1/training/{ID}"
RUN = {
    "id": ID,
    "page": f"/training/{ID}/",
    "job": ID,
    "status": "succeeded",
    "waiting": "",
    "warnings": [],
    "checkpoint": {"steps": 3},
}


class Posting(Visit):
    def do_POST(self):
        self.server.sent.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.do_GET()


@pytest.fixture(scope="module")
def site():
    with Site({}) as site:
        site.RequestHandlerClass = Posting
        yield site


@pytest.fixture
def hub(site):
    site.pages, site.visits, site.sent = {"/api/v1/training": encoded(RUN)}, [], []
    return site


@pytest.fixture
def run(hub):
    runner = CliRunner(env={"ROLLYARD_URL": hub.url, "ROLLYARD_TOKEN": "token"})

    def run(*arguments, status=0):
        result = runner.invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def encoded(document):
    return json.dumps(document).encode()


def offer(hub, files, size=None):
    listed = [
        {"name": name, "size": size or len(content), "sha256": hashlib.sha256(content).hexdigest()}
        for name, content in files.items()
    ]
    route = f"{ROUTE}/checkpoints/3"
    hub.pages |= {ROUTE: encoded(RUN), route: encoded({"steps": 3, "files": listed})}
    hub.pages |= {f"{route}/files/{name}": content for name, content in files.items()}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--base m", "Name an environment"),
        ("a/b", "--base"),
        ("a/b --base m --group-size 1", "x>=2"),
        ("a/b --base m --start-at tonight", "Write it like"),
        ("a/b --base m --timezone UTC", "is for --cron"),
    ],
)
def test_a_usage_error_sends_nothing(hub, run, arguments, said):
    assert said in run("train", *arguments.split(), status=2)
    assert hub.visits == []


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"base: m", "cannot be read as TOML"),
        (b'{"base": "m",}', "cannot be read as JSON"),
        (b"name = '\xe9'", "Save it as UTF-8"),
        (b"start_at = 2030-01-31T22:00:00Z", "Put it in quotes"),
        (b"harness = 8", "must hold one object"),
    ],
)
def test_a_config_that_cannot_be_read_is_refused_with_the_cause(run, tmp_path, content, said):
    (config := tmp_path / "run.toml").write_bytes(content)
    assert said in run("train", "--config", config, status=2)


def test_options_override_a_config_and_leave_the_rest_of_its_harness(hub, run, tmp_path):
    text = "environments = ['a/b']\nbase = 'm'\nsteps = 5\ngpus = 2\n[harness]\nmax_turns = 4\n"
    (config := tmp_path / "run.toml").write_text(text, "utf-8-sig")
    run("train", "c/d", "--gpus", 0, "--max-tokens", 8, "--config", config, "--detach", "--json")
    (sent,) = hub.sent
    assert (sent["environments"], sent["base"], sent["steps"], sent["gpus"]) == (["c/d"], "m", 5, 0)
    assert sent["harness"] == {"max_turns": 4, "max_tokens": 8}


def test_benchmarks_join_what_a_config_holds_out(hub, run, tmp_path):
    (config := tmp_path / "run.toml").write_text("base = 'm'\n[held_out]\nlimit = 4\n")
    named = "--benchmark", "one", "--benchmark", "two"
    run("train", "a/b", *named, "--config", config, "--detach", "--json")
    assert hub.sent[0]["held_out"] == {"limit": 4, "benchmarks": ["one", "two"]}


@pytest.mark.parametrize(("ending", "status"), [("succeeded", 0), ("failed", 1), ("paused", 1)])
def test_watching_prints_the_log_and_succeeds_only_if_the_run_did(hub, run, ending, status):
    hub.pages[ROUTE] = encoded(RUN | {"status": ending})
    hub.pages[f"/api/v1/jobs/{ID}?after=0"] = encoded({"log": "Step\x1b[2J 1\n", "cursor": 1})
    assert "Step[2J 1\n" in run("training", "watch", ID, "--json", status=status)


def test_a_reader_can_watch_without_the_log(hub, run):
    refusal = encoded({"code": "not_found", "detail": "Not found.", "hint": ""})
    hub.pages |= {ROUTE: encoded(RUN), f"/api/v1/jobs/{ID}?after=0": (404, {}, refusal)}
    assert json.loads(run("training", "watch", ID, "--json")) == RUN | {
        "url": f"{hub.url}/training/{ID}/"
    }


def test_a_priority_can_be_changed(hub, run):
    hub.pages[f"{ROUTE}/priority"] = encoded({"priority": -5, "urgent": False})
    assert "Name something" in run("training", "set", ID, status=2)
    assert run("training", "set", ID, "--priority", -5, "--no-urgent") == "Its priority is -5.\n"
    assert hub.sent == [{"priority": -5, "urgent": False}]


@pytest.mark.parametrize(("code", "status"), [("invalid", 2), ("too_many_devices", 1)])
def test_an_option_that_the_hub_finds_invalid_is_a_wrong_call(hub, run, code, status):
    hub.pages["/api/v1/training"] = 422, {}, encoded({"code": code, "detail": "No.", "hint": ""})
    assert "No." in run("train", "a/b", "--base", "m", "--processes", 2, status=status)
    assert hub.sent[0]["processes"] == 2


def test_a_download_leaves_out_what_only_resuming_needs(hub, run, tmp_path):
    offer(hub, {"config.json": b"{}", "more/chat.jinja": b"Hi", "state/optimiser": b"1"})
    assert "after 3 steps" in run("training", "download", ID, tmp_path)
    found = {str(p.relative_to(tmp_path)): p.read_bytes() for p in tmp_path.rglob("*.*")}
    assert found == {"config.json": b"{}", "more/chat.jinja": b"Hi"}
    assert not (tmp_path / "state").exists()
    assert "is not an empty folder" in run("training", "download", ID, tmp_path, status=1)


def test_a_damaged_file_leaves_none(hub, run, tmp_path):
    offer(hub, {"config.json": b"{}", "model.safetensors": b"whole"})
    hub.pages[f"{ROUTE}/checkpoints/3/files/model.safetensors"] = b"wholf"
    said = run("training", "download", ID, tmp_path / "new", status=1)
    assert "model.safetensors arrived damaged" in said and not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["../up", "..\\up", "{}/whole", "C:drive", ".git/config"])
def test_a_file_cannot_be_named_out_of_its_folder(hub, run, tmp_path, name):
    offer(hub, {"config.json": b"{}", name.format(tmp_path): b"1"})
    said = run("training", "download", ID, tmp_path / "new", status=1)
    assert "no checkpoint may hold" in said and not any(tmp_path.iterdir())


def test_a_checkpoint_that_the_disk_cannot_hold_is_not_begun(hub, run, tmp_path):
    offer(hub, {"model.safetensors": b"1"}, size=2**62)
    assert "has no room" in run("training", "download", ID, tmp_path, status=1)
    assert not any("/files/" in visit for visit in hub.visits)
