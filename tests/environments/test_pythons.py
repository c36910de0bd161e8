"""Releases that need another Python than the hub's."""

import io
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests import distributions, packages, programs
from tests.hubs import Hub
from tests.sites import Site

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.version_info >= (3, 13), reason="3.13 has to be newer than the hub's"),
]

OWN = platform.python_version()
# The second half shows that an episode still sees its interpreter and the standard library.
SAYS_ITS_VERSION = {
    "top": "import platform, subprocess, sys",
    "answer": "[platform.python_version(), subprocess.call([sys.executable, '-c', 'import ssl'])]",
}
SHARED_LIBRARIES = ("bz2", "crypto", "expat", "ffi", "lzma", "mpdec", "python3", "ssl", "uuid", "z")


@pytest.fixture(scope="module")
def other():
    return Path(programs.require("python3.13")).resolve()


@pytest.fixture(scope="module")
def version(other):
    return subprocess.check_output([other, "--version"], text=True).split()[1]


@pytest.fixture(scope="module")
def mirror():
    with Site({}) as site:
        yield site


@pytest.fixture(scope="module")
def own_hub(tmp_path_factory, builds, other, version, mirror):
    """It knows of one other Python on its PATH, and of two downloads."""
    folder = tmp_path_factory.mktemp("pythons")
    for name in ("bin", "home", "wheels"):
        (folder / name).mkdir()
    (folder / "bin/python3.13").symlink_to(other)
    for name, needs in ("rollyard-needy", version), ("rollyard-greedy", "3.99"):
        distributions.wheel(name, more=f"Requires-Python: >={needs}").save(folder / "wheels")
    offers = dict(offer(each, mirror) for each in (version, "3.98.0"))
    (folder / "downloads.json").write_text(json.dumps(offers))
    variables = {
        "PATH": f"{folder / 'bin'}:{os.defpath}",
        "PYENV_ROOT": str(folder / "home"),
        "UV_PYTHON_INSTALL_DIR": str(folder / "home"),
        "UV_FIND_LINKS": str(folder / "wheels"),
        "UV_PYTHON_DOWNLOADS": "automatic",
        "UV_PYTHON_DOWNLOADS_JSON_URL": str(folder / "downloads.json"),
        "HOME": str(folder / "home"),
        "CONDA_PREFIX": "",
    }
    with Hub(folder, builds=builds, **variables) as hub:
        yield hub
    assert "Traceback" not in hub.log.read_text()


def offer(version, mirror):
    """An entry of uv's list of downloads."""
    major, minor, patch = map(int, version.split("."))
    return f"cpython-{version}-linux-{platform.machine()}-gnu", {
        **{"name": "cpython", "os": "linux", "libc": "gnu", "variant": None, "sha256": None},
        **{"major": major, "minor": minor, "patch": patch, "prerelease": ""},
        "arch": {"family": platform.machine(), "variant": None},
        "url": f"{mirror.url}/{version}.tar.gz",
    }


def packed(executable):
    """That Python, laid out as uv's downloads are."""
    prefix, buffer = executable.parents[1], io.BytesIO()
    libraries = [path for name in SHARED_LIBRARIES for path in prefix.glob(f"lib/lib{name}.*so*")]
    unused = {"__pycache__", "site-packages", "test", "idlelib", "ensurepip", "tkinter"}
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=0) as tar:
        for path in (executable, prefix / "lib/python3.13", *libraries):
            name = f"python/{path.relative_to(prefix)}"
            tar.add(path, name, filter=lambda m: None if Path(m.name).name in unused else m)
    return buffer.getvalue()


def table(folder, manifest):
    """It has nothing to install."""
    files = {"tasks.csv": "question,answer\n2+2?,4\n", "rollyard.toml": manifest}
    return packages.write(folder, {**files, "server.py": None, "requirements.txt": None})


def project(requires):
    return {"pyproject.toml": f"[project]\nrequires-python = '{requires}'"}


def built_for(hub, name):
    (python,) = hub.query(
        "SELECT python FROM environments_build b JOIN environments_release r ON r.build_id = b.id "
        "JOIN environments_environment e ON e.latest_id = r.id WHERE e.name = ?",
        name,
    )[0]
    return python.split("-")[1]


def test_requires_python_brings_one_from_the_machine(own_hub, version, mirror, tmp_path):
    source = packages.write(tmp_path / "newer", project(f">={version}"), **SAYS_ITS_VERSION)
    name = own_hub.admin.publish(source)

    assert own_hub.admin.start(name).say("go") == str([version, 0])
    page = own_hub.admin.get(f"environments/{name}")["releases"][0]["page"]
    assert f"Built for cpython-{version}" in own_hub.admin.http.get(page).text
    assert not mirror.visits


def test_so_does_a_wheels_metadata(own_hub, version, tmp_path):
    files = {"kit/server.py": packages.server()}
    more = f"Requires-Python: >={version}\nRequires-Dist: ors-sdk==0.1.0"
    own_hub.admin.publish(distributions.wheel(files=files, more=more).save(tmp_path))
    assert built_for(own_hub, "kit") == version


def test_the_hubs_own_stays_while_it_fits(own_hub, tmp_path):
    own_hub.admin.publish(table(tmp_path / "any", "python = '>=3.9'"))
    assert built_for(own_hub, "any") == OWN


def test_a_dependency_can_be_what_needs_it(own_hub, version, tmp_path):
    files = {"rollyard.toml": "dependencies = ['rollyard-needy==1.0']"}
    name = own_hub.admin.publish(
        packages.write(tmp_path / "pulled", files, top="import rollyard_needy")
    )
    assert f"(for a dependency). Using {version}" in own_hub.admin.build_log(name)


@pytest.mark.parametrize(
    ("manifest", "needs", "reason"),
    [
        ("python = '3.97'", "==3.97.* (for the release)", "uv knows of none to download"),
        ("python = '3.98'", "==3.98.* (for the release)", "3.98.0 could not be downloaded"),
        ("dependencies = ['rollyard-greedy==1.0']", ">=3.99 (for a dependency)", "greedy"),
    ],
)
def test_a_build_says_which_is_missing(own_hub, version, tmp_path, manifest, needs, reason):
    source = packages.write(tmp_path / "lacking", {"rollyard.toml": manifest})
    error = own_hub.admin.try_publish(source)["error"]
    assert f"It needs Python {needs}, and this machine has" in error
    assert version in error
    assert reason in error


def test_an_ors_package_that_asks_for_too_much_is_tried_anyway(own_hub, tmp_path):
    source = packages.write(tmp_path / "bold", project(">=3.99"))
    assert "Warning: It needs Python >=3.99" in own_hub.admin.build_log(
        own_hub.admin.publish(source)
    )
    assert built_for(own_hub, "bold") == OWN

    source = packages.write(tmp_path / "honest", project(">=3.99"), top="import from_the_future")
    assert "It needs Python >=3.99" in own_hub.admin.try_publish(source)["error"]


def test_a_node_that_lacks_it_downloads_an_equal_one(own_hub, other, version, mirror, tmp_path):
    name = own_hub.admin.publish(table(tmp_path / "moved", f"python = '{version}'"))
    for running in own_hub.admin.get("episodes?status=running")["results"]:  # Or it is rebuilt.
        own_hub.admin.http.post(f"/api/v1/episodes/{running['id']}/close").raise_for_status()
    own_hub.stop()
    (own_hub.folder / "bin/python3.13").unlink()
    (own_hub.data / "builds").unlink()
    shutil.rmtree(own_hub.data / "pythons")
    own_hub.start()

    wanted = {"environment": name, "split": "train", "index": 0}
    refusal = own_hub.admin.http.post("/api/v1/episodes", json=wanted)
    assert (refusal.status_code, f"built for cpython-{version}" in refusal.text) == (503, True)

    mirror.pages[f"/{version}.tar.gz"] = packed(other)
    assert own_hub.admin.start(name).step(text="4")["reward"] == 1
    assert list((own_hub.data / "pythons").glob(f"cpython-{version}-*/bin/python3.13"))
