"""On the Publish page, a table's next version starts with the options of the last."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests import rows

TABLE = "question,answer,source,split\n2+2?,4,a book,train\n3+3?,6,a book,test\n"


@pytest.fixture
def writer(team):
    return rows.browser(team.writer)


def form(content=TABLE, **fields):
    return {"file": SimpleUploadedFile("Sums.csv", content.encode()), "owner": "acme", **fields}


def publish(team, **options):
    reply = rows.program(team.writer).post("/api/v1/releases", form(**options))
    assert reply.status_code == 201, reply.content
    rows.make_ready(team.organisation.environments.get().releases.get())


def preview(browser, **fields):
    return browser.post("/publish/preview/", form(**fields)).context


def test_what_was_given_is_kept_and_what_was_detected_is_detected_again(team, writer):
    publish(team, verifier="numeric", tolerance=0.5, private_columns="source", split="-")
    shown = preview(writer, content=TABLE.replace(",", ";").replace("question", "problem"))
    manifest = shown["report"].manifest
    assert (manifest.verifier.kind, manifest.verifier.tolerance) == ("numeric", 0.5)
    assert (manifest.tasks.private, manifest.tasks.split) == (["answer", "source"], "")
    assert (manifest.tasks.prompt, shown["report"].problem) == ("problem", None)


def test_a_private_column_that_has_gone_is_no_obstacle(team, writer):
    publish(team, private_columns="source")
    shown = preview(writer, content=TABLE.replace("source", "chapter"))
    assert (shown["report"].problem, shown["chosen"]["held_out"]) == (None, [])


def test_an_option_that_the_page_cannot_set_is_named(team, writer):
    publish(team, verifier="judge", judge="sage")
    assert preview(writer)["lost_options"] == ["verifier.kind", "verifier.model"]


def test_only_a_writer_gets_them(team):
    publish(team, verifier="numeric")
    shown = preview(rows.browser(team.reader))
    assert (shown["last"], shown["report"].manifest.verifier.kind) == (None, "exact")
