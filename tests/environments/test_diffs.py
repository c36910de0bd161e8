import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from environments.contents import diffs, packs
from environments.models import Build
from tests import rows
from tests.packages import zipped

DIFF = "/api/v1/environments/acme/quiz/diff"
PAGE = "/envs/acme/quiz/diff/"

texts = st.lists(st.sampled_from(["a", "+b", "-- c", "", "@@ -1 +1 @@", "\f"])).map("\n".join)


@pytest.fixture
def changes(tmp_path):
    def between(*releases):
        folders = [tmp_path / "before", tmp_path / "after"]
        for folder, files in zip(folders, releases, strict=True):
            folder.mkdir()
            (folder / "upload").write_bytes(zipped({"same": "Same.", **files}))
            packs.write(folder / "upload", 10**8, folder)
        return diffs.between(*folders)

    return between


@given(texts, texts)
def test_a_diff_numbers_its_lines_and_turns_one_text_into_the_other(before, after):
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    diff = diffs.unified(before, after)
    lines = list(diffs.numbered(diff))
    assert bool(diff) is (before != after)
    assert all(old[line.before - 1] == line.text[1:] for line in lines if line.before)
    removed = {line.before for line in lines if line.kind == "removed"}
    patched = [text for number, text in enumerate(old, 1) if number not in removed]
    for line in lines:
        if line.kind == "added":
            patched.insert(line.after - 1, line.text[1:])
    assert patched == new


def test_a_change_with_no_diff_says_why(changes):
    (script := zipfile.ZipInfo("run")).external_attr = 0o755 << 16
    big = "x" * diffs.LARGEST_FILE
    before = {"bin": b"\0", "big": big, "crlf": "a\n", "run": "go", "many": ""}
    after = {"bin": b"\0\0", "big": big + "x", "crlf": "a\r\n", script: "go", "many": "\n" * 9999}
    assert {change.path: change.note for change in changes(before, after).listed} == {
        "big": "It is too large to compare.",
        "bin": "It is binary.",
        "crlf": "Its encoding or line endings changed.",
        "many": "Too much of it changed to show.",
        "run": "Now executable.",
    }


def test_a_file_that_is_slow_to_compare_does_not_keep_the_others_out(changes, monkeypatch):
    monkeypatch.setattr(diffs, "SECONDS_A_FILE", 0.05)
    lines = [f"{n % 150}\n" for n in range(90_000)]
    slow, quick = changes({"a": "".join(lines)}, {"a": "".join(lines[::-1]), "b": "new\n"}).listed
    assert (slow.note, quick.diff) == ("Comparing it took too long.", "@@ -0,0 +1 @@\n+new\n")


def test_a_diff_of_very_many_files_is_bounded(changes):
    listed, left_out = changes({}, {f"file{n:03}": "line\n" * 100 for n in range(520)})
    assert (len(listed), left_out) == (diffs.MOST_FILES, 20)
    assert 0 < sum(len(change.diff) for change in listed) < diffs.LONGEST_IN_ALL
    assert listed[-1].note == "Too much else changed to show this too."


def test_two_releases_are_compared_in_every_part(team):
    first = rows.release(team.writer, files={"gone": "old\n", "a.txt": "one\ntwo\n"})
    files = {"rollyard.toml": "harness.max_steps = 5\n", "a.txt": "one\n<b>\n"}
    second = rows.release(team.writer, version="1.10", files=files, tasks={"train": [{}]})
    second.variants_data[0]["tools"]["tools"][0]["description"] = "Stop."
    for release, lock in ((first, "a==1\nb==1\n"), (second, "a==2\nb==1\nc==1\n")):
        release.build = Build.objects.create(digest=release.digest, lock=lock)
        release.save()

    found = rows.program(team.outsider).get(DIFF).json()

    def part(name):
        return [tuple(change.values()) for change in found[name]]

    assert (found["from"], found["to"]) == ("1.0", "1.10")
    assert part("manifest") == [("harness.max_steps", "changed", 1000, 5)]
    assert part("splits") == [("train", "changed", 3, 1), ("test", "removed", 3, None)]
    assert part("dependencies") == [("a", "changed", "1", "2"), ("c", "added", None, "1")]
    assert [tool["after"]["description"] for tool in found["tools"]] == ["Stop."]
    assert part("files") == [
        ("a.txt", "changed", "@@ -1,2 +1,2 @@\n one\n-two\n+<b>\n", 1, 1, ""),
        ("gone", "removed", "@@ -1 +0,0 @@\n-old\n", 0, 1, ""),
        ("rollyard.toml", "added", "@@ -0,0 +1 @@\n+harness.max_steps = 5\n", 1, 0, ""),
    ]
    page = rows.browser().get(PAGE).text
    assert ("+&lt;b&gt;" in page, "harness.max_steps</td>" in page, "Stop." in page) == (True,) * 3


def test_files_are_compared_only_if_both_releases_are_open(team):
    rows.release(team.writer)
    files = {"rollyard.toml": "tasks.private = ['answer']", "keys.txt": "the-answer"}
    rows.release(team.writer, version="2.0", files=files)
    for query in ("?from=1.0&to=2.0", "?from=2.0&to=1.0"):
        assert "the-answer" in rows.program(team.writer).get(DIFF + query).text
        found = rows.program(team.reader).get(DIFF + query).json()
        assert (found["files"], found["manifest"][0]["name"]) == (None, "tasks.private")
        page = rows.browser(team.reader).get(PAGE + query).text
        assert ("Only writers see" in page, "keys.txt" in page) == (True, False)


def test_a_version_that_is_missing_or_odd_is_not_found(team):
    rows.release(team.writer)
    program = rows.program(team.reader)
    assert program.get(DIFF).json()["code"] == "no_earlier_release"
    for version in ("3", "x%00", "9" * 5000, "../1.0"):
        assert program.get(f"{DIFF}?from={version}").json()["code"] == "unknown_release"
    assert program.get(f"{DIFF}?from=1").json()["files"] == []
