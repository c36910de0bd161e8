import io
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from environments.archives import Archive, BadArchive
from tests.packages import zipped

FILES = {"server.py": "print('hello')\n" * 20, "data/é.txt": "é"}


def inspect(content, largest=10_000):
    return Archive(io.BytesIO(content), largest).inspect()


def tarred(files, packing="w:gz", **attributes):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=packing) as tar:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text.encode())
            for attribute, value in attributes.items():
                setattr(info, attribute, value)
            tar.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


def test_the_digest_depends_on_the_files_and_not_on_their_packing():
    wrapped = {f"repo-main/{name}": text for name, text in reversed(FILES.items())}
    cluttered = wrapped | {"repo-main/.git/HEAD": "x", "__MACOSX/._a": "x", ".DS_Store": "x"}
    decomposed = {name.replace("é", "e\u0301"): text for name, text in FILES.items()}
    same = zipped(FILES), zipped(cluttered), tarred(wrapped), zipped(decomposed)
    assert len({inspect(content).digest for content in same}) == 1
    assert inspect(zipped(FILES | {"server.py": ""})).digest != inspect(same[0]).digest


def test_unpacking_keeps_the_executable_bit_and_no_other(tmp_path):
    Archive(io.BytesIO(tarred(FILES, "w:xz")), 10_000).unpack(tmp_path / "plain")
    Archive(io.BytesIO(tarred({"run": ""}, mode=0o6777)), 10_000).unpack(tmp_path)
    assert (tmp_path / "plain/data/é.txt").read_text() == "é"
    modes = [(tmp_path / name).stat().st_mode & 0o7777 for name in ("plain/server.py", "run")]
    assert modes == [0o644, 0o755]


def linked():
    link = zipfile.ZipInfo("passwd")
    link.external_attr = 0o120777 << 16
    return zipped({link: "/etc/passwd"})


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not a zip or tar"),
        (b"question,answer\n" * 99, "not a zip or tar"),
        (zipped({}), "no files"),
        (zipped({"../up": ""}), "leads outside"),
        (zipped({"a\\..\\..\\up": ""}), "leads outside"),
        (zipped({"C:/up": ""}), "leads outside"),
        (tarred({"/etc/up": ""}), "leads outside"),
        (zipped({"a\nb": ""}), "unprintable"),
        (zipped({"x" * 300: ""}), "too long"),
        (zipped({"a.py": "", "A.py": ""}), "holds both"),
        (zipped({"a": "", "a/b": ""}), "both a file and a folder"),
        (zipped({"bomb": "0" * 10_001}), "more than 10,000 bytes"),
        (linked(), "is a link"),
        (tarred({"link": ""}, type=tarfile.LNKTYPE, linkname="/etc/passwd"), "is a link"),
        (tarred({"device": ""}, type=tarfile.CHRTYPE), "special file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_refusal_gives_its_reason(content, reason):
    with pytest.raises(BadArchive, match=reason):
        inspect(content)


@settings(max_examples=400)
@given(st.sampled_from([zipped(FILES), tarred(FILES), tarred(FILES, "w:xz")]), st.data())
def test_damage_is_refused_or_leaves_the_contents_whole(content, data):
    position = data.draw(st.integers(0, len(content) - 1))
    damaged = bytearray(content)
    damaged[position] ^= data.draw(st.integers(1, 255))
    try:
        contents = inspect(bytes(damaged))
    except BadArchive:
        return
    assert contents.size == inspect(content).size
