"""What each release stored is whole in this one: in a folder that has moved, and from a backup."""

import itertools
import json
import zipfile

import pytest
from packaging.version import Version

import rollyard
from tests import programs
from tests.hubs import Hub, eventually
from tests.packages import zipped
from tests.promises import answers
from tests.promises.filling import SUMS, TALLY
from tests.promises.sample import SAMPLES, traces

RELEASES = sorted((folder.name for folder in SAMPLES.iterdir()), key=Version)
QUICK = RELEASES[-1], "data"  # CI always runs the slow ones too.
SOURCES = [
    pytest.param(each, id="-".join(each), marks=() if each == QUICK else pytest.mark.slow)
    for each in itertools.product(RELEASES, ["data", "backup"])
]


@pytest.fixture(scope="module", params=SOURCES)
def opened(request, tmp_path_factory, builds):
    """The old admin on a new hub, what the old hub said, and what this one says before any use."""
    release, source = request.param
    hub = Hub(tmp_path_factory.mktemp("upgraded"))
    if source == "data":
        with zipfile.ZipFile(SAMPLES / release / "data.zip") as archive:
            archive.extractall(hub.data)
    else:
        restored = hub.run("restore", SAMPLES / release / "backup.zip", "--data", hub.data)
        assert restored.returncode == 0, restored.stderr
    (hub.data / "builds").symlink_to(builds)
    said = json.loads((SAMPLES / release / "said.json").read_text())
    with hub:
        yield hub.admin, said, {path: answers.ask(hub.admin, path) for path in said["answers"]}
    assert "Traceback" not in hub.log.read_text()


@pytest.fixture
def playable(opened):
    """A release keeps the Python that built it, and tests download none."""
    admin, said, _ = opened
    wanted = {"environment": SUMS, "split": "train", "index": 0}
    if "It was built for" in (refusal := admin.http.post("/api/v1/episodes", json=wanted).text):
        programs.missing(refusal)
    return admin, said


def test_the_old_token_gets_every_old_answer(opened):
    _, said, now = opened
    assert list(answers.losses(said["answers"], now)) == []


def test_the_old_password_opens_every_page(opened):
    admin, said, _ = opened
    for path in said["pages"]:
        assert "Log out" in admin.page(path), path


def test_old_episodes_replay(playable):
    admin, said = playable
    for id in said["replayable"]:
        replay = admin.http.post(f"/api/v1/episodes/{id}/replay", json={})
        assert replay.json().get("matches") is True, replay.text


def test_a_new_episode_has_the_old_world_and_the_old_secret(playable):
    admin, said = playable
    episode = admin.start(TALLY, index=1)
    prompt = episode.opening["messages"][0]["blocks"][0]["text"]
    assert prompt == f"Add 5 to {said['total']}. The seal is {said['seal']}."
    assert episode.say("add", amount=5) == str(said["total"] + 5)


def test_a_curriculum_repeats_its_batches_and_goes_on(playable):
    admin, said = playable
    if not (old := said.get("curriculum")):
        old = {"batches": [], "id": _new_curriculum(admin)}
    path = f"/api/v1/curricula/{old['id']}/batches"
    *repeated, following = (
        admin.http.post(path, json={"step": step}).raise_for_status().json()["tasks"]
        for step in range(len(old["batches"]) + 1)
    )
    assert list(answers.losses(old["batches"], repeated)) == []
    assert len(following) == 2
    index = following[0]["index"]
    assert admin.start(SUMS, index=index).step(text=str(index + 2))["reward"] == 1


def _new_curriculum(admin):
    """For a release that had none, whose tasks have to serve one now."""
    wanted = {"batch_size": 2, "environments": [SUMS]}
    id = admin.http.post("/api/v1/curricula", json=wanted).raise_for_status().json()["id"]
    eventually(lambda: admin.get(f"curricula/{id}")["status"] == "ready", 120)
    return id


def test_this_release_has_a_sample():
    assert rollyard.__version__ in RELEASES, "Run python -m tests.promises.sample VERSION."


@pytest.mark.parametrize("release", RELEASES)
def test_a_sample_names_no_host_and_no_home(release):
    assert traces(SAMPLES / release, "/home", "/root", "/Users") == []


def test_a_trace_is_found_in_an_archive_within_an_archive(tmp_path):
    inner = zipped({"lock": "--index-url https://index.example/simple\n/home/a"})
    (tmp_path / "data.zip").write_bytes(zipped({"release.zip": inner}))
    assert traces(tmp_path, "/home", "/root") == ["/home", "index.example"]


def test_an_answer_may_gain_fields_and_may_not_change():
    then = {"results": [{"reward": 1, "fault": None}]}
    assert not list(answers.losses(then, {"results": [{"reward": 1, "fault": None, "new": 2}]}))
    assert list(answers.losses(then, {"results": [{"reward": 0}]})) == [
        ".results[0].reward was 1, and is 0",
        ".results[0].fault is gone",
    ]
    assert list(answers.losses(then, {"results": []}))


def test_only_wording_and_last_digits_may_differ():
    then = {"interval": [0.3], "warnings": ["Few tasks."]}
    assert not list(answers.losses(then, {"interval": [0.1 + 0.2], "warnings": ["Two tasks."]}))
    assert len(list(answers.losses(then, {"interval": [0.300001]}))) == 2
