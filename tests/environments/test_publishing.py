"""`rollyard publish`, against a real hub, worker and sandbox."""

import io
import random
import tarfile

import pytest

from tests.hubs import eventually
from tests.packages import server, write, zipped

pytestmark = pytest.mark.heavy

FILES = {"server.py": server(), "requirements.txt": "ors-sdk==0.1.0"}


def upload(user, content, **fields):
    return user.http.post("/api/v1/releases", data=fields, files={"file": ("upload.zip", content)})


def releases(user, environment):
    return {r["version"]: r for r in user.get(f"environments/{environment}")["releases"]}


@pytest.fixture(scope="module")
def sturdy(admin, tmp_path_factory):
    return admin.publish(write(tmp_path_factory.mktemp("sturdy")), "--name", "sturdy")


def test_a_folder_is_named_after_itself_and_its_log_is_shown(admin, tmp_path):
    result = admin.cli("publish", write(tmp_path / "My_Env"))
    assert result.returncode == 0
    assert result.stdout.startswith("admin/my-env@0.1.0 is ready: http://")
    assert "Locking dependencies" in result.stderr
    assert "tiny: tasks in train (1); tools: go" in result.stderr


def test_a_zip_as_a_person_makes_it_is_accepted(admin, tmp_path):
    files = {
        "thing-main\\server.py": server(answer="os.listdir()", top="import os"),
        "thing-main\\requirements.txt": "ors-sdk==0.1.0\r\n".encode("utf-16"),
        "thing-main/.env": "KEY=mine",
        "__MACOSX/thing-main/._server.py": b"\0",
    }
    (archive := tmp_path / "thing (1).zip").write_bytes(zipped(files))
    assert admin.publish(archive) == "admin/thing"
    assert sorted(eval(admin.start("admin/thing").say("go"))) == ["requirements.txt", "server.py"]


def test_a_tarball_with_a_pyproject_gives_its_own_name_and_dependencies(admin, tmp_path):
    project = '[project]\nname = "Packed.Up"\nversion = "2.0"\ndependencies = ["ors-sdk==0.1.0"]\n'
    project += '[tool.rollyard]\ndependencies = ["six==1.16.0"]\nentry = "app/main.py"'
    source = server(top="import six, neighbour", answer="six.__version__")
    files = {"pyproject.toml": project, "app/main.py": source, "app/neighbour.py": ""}
    with tarfile.open(archive := tmp_path / "x.tar.gz", "w:gz") as tar:
        for name, text in files.items():
            info = tarfile.TarInfo(f"./{name}")
            info.size = len(text)
            tar.addfile(info, io.BytesIO(text.encode()))
    outcome = admin.try_publish(archive)
    assert (outcome["environment"], outcome["version"]) == ("admin/packed-up", "2.0")
    assert admin.start("admin/packed-up").say("go") == "1.16.0"


@pytest.mark.parametrize("requirement", ["", ".", "-e ."])
def test_a_src_layout_works_as_python_dash_m_would_run_it(admin, tmp_path, requirement):
    top = "from . import NAME\nimport subprocess"
    answer = "NAME + subprocess.getoutput('cd / && python -c \"import kit; print(kit.NAME)\"')"
    files = {
        "server.py": None,
        "requirements.txt": f"ors-sdk==0.1.0\n{requirement}",
        "pyproject.toml": '[project]\nname = "kit"\nversion = "1"',
        "src/kit/__init__.py": "NAME = 'ha'",
        "src/kit/server.py": server(top=top, answer=answer),
    }
    name = admin.publish(write(tmp_path, files), f"--name=kit-{len(requirement)}")
    assert admin.start(name).say("go") == "haha"


def test_a_lone_server_file_gets_the_sdk_that_it_imports(admin, tmp_path):
    ending = "import uvicorn\nuvicorn.run(Server([Tiny]).app, host='127.0.0.1')"
    package = write(tmp_path, {"requirements.txt": None}, ending=ending)
    assert admin.start(admin.publish(package, "--name", "lone")).say("go") == "1"


def test_releases_with_the_same_lock_share_one_build(admin, outsider, sturdy, tmp_path):
    package = write(
        tmp_path, {"requirements.txt": "# Spelled otherwise.\nORS_SDK == 0.1"}, answer=2
    )
    outcome = outsider.try_publish(package, "--name", "twin")
    assert "Sharing build" in outcome["log"]
    digest = releases(admin, sturdy)["0.1.0"]["build"]
    assert releases(outsider, "outsider/twin")["0.1.0"]["build"] == digest
    ((lock,),) = admin.hub.query("SELECT lock FROM environments_build WHERE digest = ?", digest)
    assert "pydantic==" in lock
    assert "--hash=sha256:" in lock


def test_a_release_never_changes_and_a_new_one_serves_at_once(admin, tmp_path):
    def publish(answer, version):
        return admin.try_publish(
            write(tmp_path, answer=answer), "--name=grow", "--version", version
        )

    assert publish(1, "1.0")["status"] == publish(1, "1.0.0")["status"] == "ready"
    running = admin.start("admin/grow")
    assert "Publish these as version 1.0.1" in publish(2, "1")["error"]
    publish(2, "1.1")
    assert admin.start("admin/grow").say("go") == "2"
    publish(3, "2rc1")
    assert admin.start("admin/grow").say("go") == "2"
    assert admin.start("admin/grow@1.0").say("go") == running.say("go") == "1"


@pytest.mark.parametrize(
    ("parts", "causes"),
    [
        ({"top": "import nowhere"}, ['server.py", line 2', "No module named 'nowhere'"]),
        ({"top": "def broken(:"}, ["def broken(:", "SyntaxError"]),
        ({"decorator": ""}, ["'tiny' has no tools", "Server([Tiny])"]),
        ({"ending": ""}, ["without making a Server"]),
        ({"top": "import os; os._exit(7)"}, ["exited with status 7"]),
        ({"top": "import os; os._exit(0)"}, ["before it had listed its tasks"]),
        ({"tasks": "open('absent.csv')"}, ["in list_tasks", "FileNotFoundError"]),
        ({"tasks": "[{'x': object()}]"}, ["Task 0 of 'train' is not valid JSON"]),
        ({"tasks": "['text']"}, ["Task 0 of 'train' is a str"]),
        (
            {"files": {"requirements.txt": "ors-sdk>9000"}},
            ["could not be resolved", "ors-sdk>9000"],
        ),
    ],
    ids=str,
)
def test_a_broken_release_fails_with_its_cause_and_the_last_one_serves(
    admin, sturdy, tmp_path, parts, causes
):
    outcome = admin.try_publish(write(tmp_path, **parts), "--name", "sturdy", "--version", "0.2")
    assert (outcome["status"], outcome["environment"], outcome["version"]) == (
        "failed",
        sturdy,
        "0.2",
    )
    assert [cause for cause in causes if cause not in outcome["error"]] == []
    assert "rollyard/runner" not in outcome["error"]
    assert admin.start(sturdy).opening["version"] == "0.1.0"
    refusal = admin.http.get(f"/{sturdy}@0.2/tools")
    assert (refusal.status_code, refusal.json()["code"]) == (409, "not_ready")


def test_a_corrupt_archive_fails_with_its_cause(admin, sturdy, tmp_path):
    (archive := tmp_path / "sturdy.zip").write_bytes(zipped(FILES)[:-30])
    outcome = admin.try_publish(archive, "--version", "0.3")
    assert (outcome["status"], "corrupt" in outcome["error"]) == ("failed", True)
    assert admin.start(sturdy).say("go") == "1"


@pytest.mark.parametrize(
    ("files", "fields", "status", "named"),
    [
        ({"main.py": ""}, {}, 400, "no server.py"),
        (FILES | {"rollyard.toml": "nmae = 'x'"}, {}, 400, "the nearest is 'name'"),
        (FILES | {"rollyard.toml": "data = '../..'"}, {}, 400, "holds no files"),
        (FILES | {"rollyard.toml": "entry = '/etc/hosts'"}, {}, 400, "no /etc/hosts"),
        (FILES, {"name": "né"}, 400, "not a valid name"),
        (FILES, {"name": "outsider/theirs"}, 403, "role of writer in outsider"),
        (FILES, {"version": "newest"}, 400, "not a valid version"),
        (FILES, {"private": "perhaps"}, 422, "private"),
        (FILES | {"noise": random.Random(0).randbytes(4_300_000)}, {}, 413, "4,194,304"),
    ],
    ids=lambda value: str(value)[-30:] if not isinstance(value, dict) else "-".join(value),
)
@pytest.mark.usefixtures("outsider")
def test_a_bad_upload_is_refused_before_anything_is_made(admin, files, fields, status, named):
    response = upload(admin, zipped(files), **fields)
    assert (response.status_code, named in response.json()["detail"]) == (status, True)
    assert admin.http.get("/api/v1/environments/admin/upload").status_code == 404


def test_cancelling_a_build_stops_its_sandbox(hub, admin):
    top = "import os; print('Stuck.'); os.execv('/bin/sleep', ['sleep', '62'])"
    job = upload(admin, zipped(FILES | {"server.py": server(top=top)}), name="stuck").json()["job"]
    eventually(lambda: hub.running("sleep", "62"))
    eventually(lambda: "Stuck." in admin.get(f"jobs/{job}")["log"])
    assert admin.http.post(f"/api/v1/jobs/{job}/cancel").json()["status"] == "cancelled"
    eventually(lambda: not hub.running("sleep", "62"))
    assert releases(admin, "admin/stuck")["0.1.0"]["status"] == "failed"


def test_tasks_are_paged(admin, workbench):
    page = admin.get(f"environments/{workbench}/tasks", split="exam", limit=3)
    last = admin.http.get(page["next"]).json()
    assert [task["index"] for task in page["results"] + last["results"]] == [0, 1, 2, 3, 4]
    assert (last["results"][0]["task"], last["next"]) == ({"split": "exam", "number": 3}, None)
    assert admin.get(f"environments/{workbench}/tasks", start=99)["results"] == []


def test_tasks_that_a_small_upload_makes_count_toward_the_quota(hub, tmp_path):
    user = hub.add_user("hoarder")
    hub.query("UPDATE accounts_owner SET storage_quota_mb = 1 WHERE name = 'hoarder'")
    package = write(tmp_path, tasks="[{'text': 'x' * 1000}] * 600")
    user.publish(package, "--name=hoard", "--version=1")
    assert "has used" in user.try_publish(package, "--name=hoard", "--version=2")["error"]
