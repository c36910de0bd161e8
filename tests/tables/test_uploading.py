"""The upload routes, in the test's own process. The preview's reader is a real child."""

import io
import zipfile

import pyarrow.parquet
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from environments import manifest
from environments.models import Release
from environments.tables import drafts, reading
from environments.uploads import formats
from environments.views.publish import VERIFIERS
from rollyard._commands import publish as command
from sandboxes.runner.formats.table.verifiers import KINDS
from tests import rows
from tests.packages import zipped

TABLE = b"Question;Answer;Split;Why\n2+2?;4;train;It is 4\n3+3?;6;test;It is 6\n"


def post(client, route, content=TABLE, file_name="Small Süms (1).csv", **fields):
    file = {"file": SimpleUploadedFile(file_name, content)} if content else {}
    return client.post(f"/api/v1/{route}", file | fields)


def test_a_preview_says_what_it_found_and_its_upload_can_be_published(team):
    client = rows.program(team.writer)
    found = post(client, "tables/preview").json()
    assert (found["problem"], found["complete"]) == (None, True)
    assert (found["splits"], found["suggested_verifier"]) == ({"train": 1, "test": 1}, "numeric")
    assert found["manifest"]["tasks"]["private"] == ["answer", "why"]
    assert found["rows"][0] == ["2+2?", "4", "train", "It is 4"]

    again = post(client, "tables/preview", None, upload=found["upload"], answer="result").json()
    assert (again["problem"]["option"], again["columns"]) == ("answer", found["columns"])

    theirs = post(rows.program(team.owner), "releases", None, upload=found["upload"])
    assert (theirs.status_code, theirs.json()["code"]) == (404, "unknown_upload")
    release = post(client, "releases", None, upload=found["upload"], owner="acme").json()
    assert release["environment"] == "acme/small-sums"
    assert not Release.objects.get().is_open_to(team.reader)


@pytest.mark.parametrize("route", ["tables/preview", "releases"])
def test_it_needs_the_write_scope(team, route):
    assert post(rows.program(team.writer, ["read"]), route).status_code == 403
    assert post(Client(), route).status_code == 401


def test_the_same_table_and_options_are_the_same_release(team):
    client = rows.program(team.writer)
    options = {"name": "sums", "held_out": ["test"], "system_prompt": 'Say "é"\n\x7f'}
    first = post(client, "releases", **options).json()
    same = post(client, "releases", file_name="copy.CSV", case_sensitive="0", **options).json()
    assert post(client, "releases", verifier="exact", **options).json()["job"] == first["job"]
    assert (same["digest"], same["job"]) == (first["digest"], first["job"])
    assert post(client, "releases", verifier="numeric", **options).status_code == 409

    with Release.objects.get().archive.open("rb") as file, zipfile.ZipFile(file) as archive:
        pulled = {name: archive.read(name) for name in archive.namelist()}
    assert pulled["tasks.csv"] == TABLE
    assert manifest.read(pulled).harness.system_prompt == options["system_prompt"]
    assert post(client, "releases", zipped(pulled), "sums.zip").json()["job"] == first["job"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"content": None}, "Choose a table"),
        ({"verifier": "guess"}, "must be 'exact' or"),
        ({"verifier": "judge"}, "needs `model`"),
        ({"encoding": "klingon"}, "no encoding"),
        ({"header_row": "9" * 30}, "`header_row`"),
        ({"held_out": ["a\0"]}, "Null characters"),
        ({"skip_incomplete": "perhaps"}, "`skip_incomplete`: Must be true or false"),
        ({"tolerance": "nan"}, "`tolerance`"),
        ({"content": zipped({"a.csv": TABLE}), "file_name": "a.zip", "prompt": "q"}, "lone table"),
    ],
)
def test_a_bad_option_is_refused_at_once(team, fields, message):
    response = post(rows.program(team.writer), "releases", **fields)
    assert response.status_code == 422 and message in response.json()["detail"]
    assert not Release.objects.exists()


def test_parquet_is_read_within_the_readers_limits(team):
    table = pyarrow.table({"question": ["2+2?"], "answer": [4]})
    pyarrow.parquet.write_table(table, saved := io.BytesIO())
    found = post(rows.program(team.writer), "tables/preview", saved.getvalue(), "a.parquet").json()
    assert (found["problem"], found["rows"]) == (None, [["2+2?", "4"]])


def test_a_user_keeps_only_a_few_uploads(team):
    kept = [drafts.keep(team.writer, SimpleUploadedFile("a.csv", TABLE)) for _ in range(5)]
    assert sum(draft.file.exists() for draft in kept) == drafts.MOST_FOR_A_USER
    assert kept[-1].file.exists()


def test_a_file_that_exhausts_the_reader_is_a_problem_and_no_more(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MEMORY_MB", 64)
    with zipfile.ZipFile(book := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip:
        zip.writestr("xl/workbook.xml", b" " * 80_000_000)
    (path := tmp_path / "a.xlsx").write_bytes(book.getvalue())
    report = reading.preview(path, formats.complete(manifest.read({}), [path.name]))
    assert "64 MB" in report.problem.detail


def test_the_command_offers_every_verifier():
    listed = [*KINDS, "code", "judge"] == [*VERIFIERS, "judge"] == command.VERIFIERS
    assert listed, "Mend VERIFIERS in sdk/rollyard/_commands/publish.py"
