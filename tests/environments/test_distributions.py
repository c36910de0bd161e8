"""What a wheel or an sdist must be, and what the hub reads from it."""

import gzip
import io
import struct
import tarfile
import zipfile

import pytest
from django.core.files import File
from hypothesis import given, settings
from hypothesis import strategies as st

from environments.uploads import metadata, packages, project_names
from rollyard import HubError
from tests.distributions import Built, core_metadata, record_row, sdist, tarred, wheel, wheel_files
from tests.packages import zipped

INFO = "kit-1.0.dist-info"
NAME, GOOD = wheel()
SDIST = "kit-1.0.tar.gz"
PKG_INFO = {"kit-1.0/PKG-INFO": core_metadata("kit", "1.0")}
PRIVATE = "[tasks]\nprivate = ['answer']"


def read(built):
    upload = File(io.BytesIO(built.content), built.filename)
    package = packages.read(upload, metadata.label(built.filename))
    if package.refusal:
        raise package.refusal
    return package


def overwritten(offset, layout, *values):
    """Change only the header that stands before the first member."""
    content = bytearray(GOOD)
    struct.pack_into(layout, content, offset, *values)
    return bytes(content)


def rezipped(target=io.BytesIO, comment=b"", gap=b"", large=False, **attributes):
    with zipfile.ZipFile(buffer := target(), "w") as archive:
        archive.comment = comment
        for path, text in wheel_files().items():
            info = zipfile.ZipInfo(path)
            for attribute, value in attributes.items():
                setattr(info, attribute.removeprefix("member_"), value)
            with archive.open(info, "w", force_zip64=large) as file:
                file.write(text.encode())
            archive.start_dir += buffer.write(gap)
    return buffer.getvalue()


class Pipe(io.BytesIO):
    def seek(self, *arguments):
        raise OSError


def with_files(files):
    return wheel(files=files).content


def with_script(name):
    return with_files({f"{INFO}/entry_points.txt": f"[console_scripts]\n{name} = kit:main\n"})


def with_metadata(text):
    return with_files({f"{INFO}/METADATA": text})


def recorded_with(algorithm):
    files = wheel_files(files={f"{INFO}/RECORD": None})
    rows = (record_row(path, text, algorithm) for path, text in files.items())
    return zipped(files | {f"{INFO}/RECORD": "".join(rows)})


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (GOOD + b"more", "data after its end"),
        (GOOD + GOOD, "data before its start"),
        (rezipped(comment=b"hello"), "has a comment"),
        (rezipped(member_comment=b"hello"), "has a comment"),
        (rezipped(gap=b"hidden"), "stray data"),
        (rezipped(Pipe), "data descriptor"),
        (rezipped(extra=b"\1\0\0\0" * 2), "repeats an extra field"),
        (rezipped(extra=b"\x75\x70\6\0\1\0\0\0\0x"), "a second name"),
        (overwritten(8, "<H", zipfile.ZIP_STORED), "in two ways"),
        (overwritten(14, "<L", 0), "in two ways"),
        (overwritten(22, "<L", 1), "in two ways"),
        (overwritten(30, "3s", b"kat"), "corrupt"),
        (with_files({"._a": "", "._b": ""}).replace(b"._b", b"._a"), "lists a name twice"),
        (with_files({"kit\\a.py": ""}), "backslash"),
        (with_files({"kit/./a.py": ""}), "oddly spelt"),
        (with_files({"kit/\u202eyp.txt": ""}), "oddly spelt"),
        (with_files({".git/../../up": ""}), "leads outside"),
        (with_files({"kit/a/": "data"}), "data in the folder"),
        (tarred(wheel_files()), "corrupt"),
        *(
            (with_files({f"{INFO}/{name}": None}), f"has no {INFO}/{name}")
            for name in ("WHEEL", "METADATA", "RECORD")
        ),
        (with_files({f"{INFO}/WHEEL": "Wheel-Version: 2.0"}), "Wheel-Version of 1.x"),
        (with_files({"other-1.0.dist-info/METADATA": ""}), "this has 2"),
        (wheel("other").content, "holds other-1.0.dist-info"),
        (wheel(version="2.0").content, "holds kit-2.0.dist-info"),
        *((with_script(name), "path for a name") for name in ("../up", "/bin/sh", "a\\b", "..")),
        (with_script("ok = kit:main\n  ../up"), "path for a name"),
        (zipped(wheel_files() | {"kit/extra.py": ""}), "'kit/extra.py' is in only one"),
        (zipped(wheel_files() | {"kit/__pycache__/a.pyc": ""}), "is in only one"),
        (zipped(dict(list(wheel_files().items())[1:])), "'kit/__init__.py' is in only one"),
        (zipped(wheel_files() | {"kit/__init__.py": "VERSION = '6.6'"}), "another hash or size"),
        (recorded_with("md5"), "no SHA-256 or stronger"),
        (with_files({f"{INFO}/RECORD": "one,two"}), "RECORD is not rows"),
        (with_metadata(core_metadata("other", "1.0")), "its metadata says 'other 1.0'"),
        (with_metadata(core_metadata("\u212ait", "1.0")), "its metadata says"),
        (with_metadata(core_metadata("kit", "1.1")), "its metadata says 'kit 1.1'"),
        (with_metadata("Name: kit\nVersion: 1.0"), "needs a Metadata-Version"),
        (wheel(more="Name: other").content, "name is repeated"),
        (wheel(more="\n" + "#" * 2**20).content, "METADATA is larger than"),
        (wheel(more="Requires-Dist: six @ file:///six.whl").content, "direct URL"),
        (wheel(more="Requires-Dist: six ==").content, "not a requirement"),
        (wheel(more="Requires-Python: three").content, "not a range of versions"),
        (with_files({"kit/rollyard.toml": PRIVATE}), "has no server.py"),
        (with_files({"kit/rollyard.toml": "nmae = 1"}), "the nearest is 'name'"),
        (with_files({"kit/rollyard.toml": "", "kat/rollyard.toml": ""}), "Keep one"),
        (with_files({"kit/rollyard.toml": "", "rollyard.toml": "", "kit/server.py": ""}), "Keep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_refusal_of_a_wheel_gives_its_reason(content, reason):
    with pytest.raises(HubError) as refusal:
        read(Built(NAME, content))
    assert (refusal.value.status, reason in refusal.value.detail) == (400, True), refusal.value


@pytest.mark.parametrize(
    "content",
    [rezipped(), rezipped(large=True), recorded_with("sha512"), with_script("kit-cli.v2")],
    ids=["stored", "zip64", "sha512", "script"],
)
def test_a_sound_wheel_is_accepted(content):
    assert read(Built(NAME, content)).is_library


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (tarred({"kit-1.0/setup.py": ""}), "has no kit-1.0/PKG-INFO"),
        (tarred(PKG_INFO | {"other/setup.py": ""}), "one top folder"),
        (tarred({"PKG-INFO": ""}), "one top folder"),
        (tarred(PKG_INFO, "w"), "not gzipped"),
        (zipped(PKG_INFO), "not gzipped"),
        (gzip.compress(tarred(PKG_INFO | {"kit-1.0/z": GOOD}, "w"), 0), "both a zip and a tar"),
        (tarred(PKG_INFO, type=tarfile.GNUTYPE_SPARSE), "special file"),
        (tarred(PKG_INFO | {"kit-1.0/.git/../../../up": ""}), "leads outside"),
        (sdist("other").content, "its metadata says 'other 1.0'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_refusal_of_an_sdist_gives_its_reason(content, reason):
    with pytest.raises(HubError, match=reason):
        read(Built(SDIST, content))


@pytest.mark.parametrize(
    "filename",
    [f"../{NAME}", f"a\\{NAME}", f"{NAME}\n", f"\0{NAME}", "kit.whl", "kit-1.0.zip", "kit.tar.gz"],
)
def test_a_filename_is_that_of_a_wheel_or_an_sdist(filename):
    with pytest.raises(HubError, match="not the name of a wheel or an sdist"):
        metadata.label(filename)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "standard library") for name in ("math", "random", "code")),
        *((name, "is reserved") for name in ("rollyard", "pip", "requirements-txt")),
        *((name, "like 'rollyard'") for name in ("r0llyard", "roll-yard", "roi1yard")),
        ("t00l-kit", "like 'toolkit'"),
    ],
)
def test_a_name_on_an_index_cannot_be_mistaken_for_another(name, reason):
    with pytest.raises(HubError, match=reason):
        project_names.check(name, ["toolkit"])


@pytest.mark.parametrize("build", [wheel, sdist])
def test_the_manifest_is_filled_in_from_the_metadata(build):
    more = (
        "Summary: Sums.\nRequires-Dist: ors-sdk==0.1.0\nRequires-Dist: six; os_name == 'posix'\n"
        "Requires-Dist: pytest; extra == 'test'\n\n# Sums\n"
    )
    package = read(build("My.Kit", "1.0", {"my_kit/server.py": "", "tests/server.py": ""}, more))
    manifest = package.manifest
    assert (manifest.name, manifest.version, manifest.description) == ("my-kit", "1.0", "Sums.")
    assert manifest.dependencies == ["ors-sdk==0.1.0", 'six; os_name == "posix"']
    assert (manifest.entry, package.readme) == ("my_kit/server.py", "# Sums\n")


@pytest.mark.parametrize("entry", ["main.py", "kit/main.py", "src/kit/main.py"])
def test_a_manifest_inside_the_package_is_honoured(entry):
    manifest = f"entry = '{entry}'\ndata = 'sums'\n{PRIVATE}"
    files = {"kit/main.py": "", "kit/sums/a.csv": "", "kit/rollyard.toml": manifest}
    found = read(wheel(files=files)).manifest
    assert (found.entry, found.data, found.tasks.private) == ("kit/main.py", "kit/sums", ["answer"])


def test_a_manifest_inside_the_package_is_honoured_in_a_folder_too():
    content = zipped({"README.md": "", "src/kit/server.py": "", "src/kit/rollyard.toml": PRIVATE})
    assert packages.read(File(io.BytesIO(content), "kit.zip")).manifest.has_answers


def test_code_that_runs_when_python_starts_is_flagged():
    files = dict.fromkeys(["hook.pth", "kit-1.0.data/purelib/deep.pth", "kit/weights.pth"], "")
    warnings = read(wheel(files=files)).metadata.warnings
    assert [line.split()[0] for line in warnings] == ["hook.pth", "kit-1.0.data/purelib/deep.pth"]


@settings(max_examples=200)
@given(st.integers(0, len(GOOD) - 1), st.integers(1, 255))
def test_a_damaged_wheel_is_refused_or_has_the_same_files(position, bits):
    damaged = bytearray(GOOD)
    damaged[position] ^= bits
    try:
        package = read(Built(NAME, bytes(damaged)))
    except HubError:
        return
    assert package.contents.hashes == read(Built(NAME, GOOD)).contents.hashes
