import gzip
import io
import struct
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from environments.archives import Archive, BadArchive, members
from rollyard import _packing
from tests.distributions import tarred
from tests.packages import zipped

FILES = {"server.py": "print('hello')\n" * 20, "data/é.txt": "é"}


def inspect(content, largest=10_000):
    return Archive(io.BytesIO(content), largest).inspect()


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


class Pipe(io.BytesIO):
    def seek(self, *arguments):
        raise OSError


def test_a_zip_may_have_a_comment_data_descriptors_and_zip64():
    with zipfile.ZipFile(pipe := Pipe(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"8f6b40b"
        archive.mkdir("data")
        for name, text in FILES.items():
            with archive.open(name, "w", force_zip64=True) as file:
                file.write(text.encode())
    assert b"PK\7\x08" in pipe.getvalue()
    assert inspect(pipe.getvalue()) == inspect(zipped(FILES))


def test_a_zip64_end_is_read(monkeypatch):
    plain = zipped(FILES)
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    assert b"PK\6\6" in zipped(FILES)
    assert inspect(zipped(FILES)) == inspect(plain)


@pytest.mark.parametrize("layout", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("packing", ["w", "w:gz", "w:bz2"])
def test_every_kind_of_tar_gives_the_same_files(layout, packing):
    # It begins with a zip's two letters, has a path too long for one field, and ends with a zip.
    files = {"PKG-INFO": "x", "é" * 45 + "/" + "n" * 90: "y" * 600, "z.npz": zipped({"a": ""})}
    assert inspect(tarred(files, packing, layout)) == inspect(zipped(files))


def test_honest_data_that_compresses_like_a_bomb_is_refused_and_can_be_mended(tmp_path):
    (tmp_path / "zeros").write_bytes(bytes(size := 65 * 2**20))
    _packing.pack(tmp_path, packed := io.BytesIO())
    assert len(packed.getvalue()) < size / 49
    contents = inspect(packed.getvalue(), 2 * size)
    assert (contents.paths, contents.size) == (["zeros"], size)
    with pytest.raises(BadArchive, match="over 50 times its size") as refusal:
        inspect(zipped({"zeros": bytes(size)}), 2 * size)
    assert "without compression" in refusal.value.hint


def test_a_small_archive_may_have_any_ratio():
    assert inspect(zipped({"zeros": bytes(10**6)}), 10**6).size == 10**6


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_members_are_counted(pack, monkeypatch):
    monkeypatch.setattr(members, "MOST_MEMBERS", 2)
    with pytest.raises(BadArchive, match="too many files"):
        inspect(pack(dict.fromkeys("abc", "")))


def patched(content, signature, offset, layout, *values):
    """Overwrite fields of the last record that has this signature."""
    result = bytearray(content)
    struct.pack_into(layout, result, content.rindex(signature) + offset, *values)
    return bytes(result)


def header(name="x", size=0, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def extended(records, kind=tarfile.XHDTYPE):
    return header("h", len(records), kind) + records.ljust(512, b"\0")


def compressed_by(method):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr("a", "a")
    return buffer.getvalue()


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
        (tarred({"fifo": ""}, type=tarfile.FIFOTYPE), "special file"),
        (tarred({"holes": ""}, type=tarfile.GNUTYPE_SPARSE), "special file"),
        (tarred({"holes": ""}, pax_headers={"GNU.sparse.major": "1"}), "special file"),
        (tarred({"a\\b": ""}), "backslash"),
        (tarred({"./C:/up": ""}), "leads outside"),
        (tarred({"a": ""}, pax_headers={"path": "../up"}), "leads outside"),
        (zipped({"a.py_x": ""}).replace(b"a.py_x", b"a.py\0x"), "unprintable"),
        (zipped({"a/" * 501 + "b": ""}), "too long"),
        (zipped({"a": "", "a-b": "", "A/b/c": ""}), "both a file and a folder"),
        (zipped({"a": "", "b": ""}).replace(b"\0b", b"\0a"), "holds both"),
        (tarred({".git/pack": "0" * 30_000, "a": ""}), "more than 10,000 bytes"),
        (compressed_by(zipfile.ZIP_BZIP2), "method 12"),
        (compressed_by(zipfile.ZIP_LZMA), "method 14"),
        (patched(zipped(FILES), b"PK\1\2", 8, "<H", 1), "encrypted"),
        (patched(zipped(FILES), b"PK\1\2", 42, "<L", 0), "overlaps another"),
        (patched(zipped(FILES), b"PK\1\2", 20, "<L", 99), "overlaps its directory"),
        (patched(zipped(FILES), b"PK\5\6", 12, "<L", 2**30), "too many files"),
        (header("PK\3\4") + bytes(1024) + zipped(FILES), "both a zip and a tar"),
        (tarred(FILES, "w") + zipped(FILES), "does not end as a tar"),
        (b"#!/bin/sh\n" + zipped(FILES), "not a zip or tar"),
        (gzip.compress(header("h", 2**32, tarfile.XHDTYPE)), "extended header .* is over"),
        (gzip.compress(header("h", 2**32, tarfile.GNUTYPE_LONGNAME)), "extended header .* is over"),
        (header(size=-512) + bytes(1024), "negative size"),
        (extended(b"99 size=512\n") + header() + bytes(1024), "malformed"),
        (extended(b"13 size=-512\n") + header() + bytes(1024), "not a number"),
        (extended(b"9 path=a\n") * 2 + header() + bytes(1024), "two extended headers"),
        (extended(b"9 path=a\n", tarfile.XGLTYPE) + header() + bytes(1024), "global header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_refusal_gives_its_reason(content, reason):
    with pytest.raises(BadArchive, match=reason):
        inspect(content)


def test_a_manifest_or_readme_is_not_read_beyond_a_megabyte():
    with pytest.raises(BadArchive, match=r"README\.md is larger than 1,048,576 bytes"):
        inspect(zipped({"README.md": "#" * (2**20 + 1)}), 2**30)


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
