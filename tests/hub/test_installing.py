"""The main job, from the built wheel, outside the checkout."""

import os
import re
import subprocess
import sys

import pytest
import uv

from environments.builds.indexes import operator_settings
from tests.hubs import ROOT, Hub, eventually

pytestmark = pytest.mark.thorough

NAMES = "bug-hunt", "day-counts", "minefield", "seating-plan", "small-sums", "support-desk"
EXAMPLES = [f"admin/{name}" for name in NAMES]
PLAY = """
from rollyard import Client

with Client() as client, client.start("admin/workbench", "train", 0) as episode:
    episode.call("pay", {"reward": "0.5", "finished": True})
print(episode.status, episode.reward)
"""


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(project, folder):
    """Build the project's wheel, by way of its sdist, and install it in a new environment."""
    index = operator_settings()
    files = {mount.target: mount.source for mount in index.mounts}
    environ = os.environ | {name: files.get(v, v) for name, v in index.variables.items()}
    options = {"env": environ, "cwd": folder}
    run(uv.find_uv_bin(), "build", project, "--out-dir", "dist", **options)
    run(uv.find_uv_bin(), "venv", "--python", sys.executable, "venv", **options)
    (wheel,) = folder.glob("dist/*.whl")
    run(uv.find_uv_bin(), "pip", "install", "--python", "venv", wheel, **options)
    return folder / "venv/bin"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (folder / "jobs.py").write_text("raise SystemExit('A file of the user has shadowed ours.')")
    with Hub(folder, examples=True, program=[install(ROOT, folder) / "rollyard"]) as hub:
        yield hub


def test_the_data_folder_is_private(installed):
    assert installed.data.stat().st_mode & 0o777 == 0o700


def test_the_examples_are_published_without_holding_up_the_start(installed):
    assert "building now" in installed.log.read_text()
    eventually(lambda: installed.admin.http.get("/list_environments").json() == EXAMPLES, 240)
    # The ors-sdk examples share one, bug-hunt has openreward's, and the tables an empty one.
    assert installed.query("SELECT count(*) FROM environments_build") == [(3,)]
    for example in EXAMPLES:
        assert installed.admin.start(example, "test").opening["status"] == "running"


def test_the_readme_leads_to_a_reward_and_its_page(installed):
    admin = installed.admin
    eventually(lambda: "admin/seating-plan" in admin.http.get("/list_environments").json(), 240)
    snippet = re.search(r"<<'EOF'\n(.*?)\nEOF", (ROOT / "README.md").read_text(), re.S)[1]
    variables = {"ORS_API_KEY": admin.token}
    source = snippet.replace("http://127.0.0.1:8000", installed.url)
    assert run(sys.executable, "-c", source, env=os.environ | variables).endswith("reward: 1.0\n")

    page = admin.page(admin.get("episodes")["results"][0]["page"])
    assert "Vera sits directly left of Ines" in page
    assert admin.http.get(re.search(r'href="(/static/[^"]+\.css)', page)[1]).status_code == 200


def test_the_sdk_installs_alone_and_publishes_and_plays(installed, tmp_path):
    programs = install(ROOT / "sdk", tmp_path)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/django"))
    variables = {"ROLLYARD_URL": installed.url, "ROLLYARD_TOKEN": installed.admin.token}
    package = ROOT / "tests/fixtures/workbench"
    assert "is ready" in run(programs / "rollyard", "publish", package, env=os.environ | variables)
    assert installed.admin.start("admin/workbench").call("pay", reward="1")["reward"] == 1
    alone = {"env": os.environ | variables | {"PYTHONPATH": ""}, "cwd": tmp_path}
    assert run(programs / "python", "-W", "error", "-c", PLAY, **alone) == "finished 0.5\n"
    assert list(tmp_path.glob("venv/lib/*/site-packages/rollyard/py.typed"))
