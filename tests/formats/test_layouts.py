"""What is told of an OpenEnv or NeMo Gym package from its files, before anything is installed."""

import io
import zipfile
from pathlib import PurePosixPath

import pytest
from django.core.files import File

from environments.builds import checkouts
from environments.manifest import Manifest
from environments.uploads import packages
from rollyard import HubError

SERVER = "Server.run_webserver()"


def manifest_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in {"README.md": "", **files}.items():
            archive.writestr(name, text)
    return packages.read(File(packed, "package.zip")).manifest


@pytest.mark.parametrize(
    ("files", "entry", "added"),
    [
        ({"openenv.yaml": "name: a", "server/app.py": ""}, "server.app:app", ["openenv"]),
        ({"a/openenv.yaml": "app: 'envs.a.web:api' # x", "a/web.py": ""}, "a.web:api", ["openenv"]),
        ({"requirements.txt": "openenv-core[core]", "a/server/app.py": ""}, "a.server.app:app", []),
    ],
)
def test_an_openenv_app_is_found(files, entry, added):
    manifest = manifest_of(files)
    assert (manifest.format, manifest.entry, manifest.dependencies) == ("openenv", entry, added)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"a/openenv.yaml": "", "b/openenv.yaml": ""}, "holds 2 environments"),
        ({"openenv.yaml": "app: web:app"}, "has no web.py"),
        ({"a/app.py": SERVER, "b/app.py": SERVER}, "`entry` must be an app.py"),
    ],
)
def test_a_package_with_no_single_app_is_refused(files, reason):
    with pytest.raises(HubError, match=reason):
        manifest_of(files)


def test_only_requirements_above_the_package_are_dropped(tmp_path):
    kept = ["tiktoken", "-e ./vendored", "-e ../", "../../sibling"]
    (tmp_path / "server").mkdir()
    file = tmp_path / "server/requirements.txt"
    file.write_text("\n".join(["-e nemo-gym[dev] @ ../../", "-e ../..  # Gym", *kept]))
    checkouts.detach(tmp_path, PurePosixPath("server/requirements.txt"))
    assert file.read_text().splitlines() == kept


def test_nothing_is_left_out_once_the_author_asks_for_some_of_it(tmp_path):
    assert "pyarrow" in checkouts.unneeded(tmp_path, None, Manifest(format="nemo-gym"))
    asking = Manifest(format="nemo-gym", dependencies=["Datasets>=4"])
    assert not checkouts.unneeded(tmp_path, None, asking)
