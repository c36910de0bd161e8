"""The file that holds a release's downloads, whose content an author's code decides."""

import os
import tarfile

import pytest

from environments.builds.downloads import bundles
from sandboxes.processes import SandboxFailed
from tests import packages


@pytest.fixture
def target(tmp_path):
    for top in bundles.TOPS:
        (tmp_path / "target" / top).mkdir(parents=True)
    return packages.write(tmp_path / "target/app").parent


def member(name, kind=tarfile.REGTYPE, leads_to=""):
    made = tarfile.TarInfo(name)
    made.type, made.linkname = kind, leads_to
    return made


def test_only_what_was_written_is_packed_and_no_link_is_followed(tmp_path, target):
    app = packages.write(tmp_path / "load/app", {"same": "old", "changed": "old"})
    outside = packages.write(tmp_path / "outside", {"key": "hunter2"})
    before = bundles.survey(app.parent)
    (app / "changed").write_text("longer")
    (app / "file").symlink_to(outside / "key")
    (app / "folder").symlink_to(outside)
    os.mkfifo(app / "pipe")

    written = bundles.written(before, bundles.survey(app.parent))
    bundles.pack(app.parent, written, bundle := tmp_path / "bundle")
    bundles.unpack(bundle, target, os.link)

    assert b"hunter2" not in bundle.read_bytes()
    assert (target / "app/changed").read_text() == "longer"
    assert (target / "app/folder").readlink() == outside
    assert not {"same", "pipe"} & {path.name for path in (target / "app").iterdir()}


@pytest.mark.parametrize(
    "members",
    [
        [member("app/../../escaped")],
        [member("escaped")],
        [member("tmp", tarfile.SYMTYPE, "..")],
        [member("app/up", tarfile.SYMTYPE, "../.."), member("app/up/escaped")],
        [member("app/up", tarfile.SYMTYPE, "../../escaped"), member("app/up")],
        [member("app/twin", tarfile.LNKTYPE, "../bundle")],
        [member("app/pipe", tarfile.FIFOTYPE)],
    ],
)
def test_nothing_is_unpacked_outside(tmp_path, target, members):
    with tarfile.open(bundle := tmp_path / "bundle", "w") as tar:
        for each in members:
            tar.addfile(each)
    with pytest.raises(SandboxFailed, match="cannot hold"):
        bundles.unpack(bundle, target, os.link)
    assert not (tmp_path / "escaped").exists()
