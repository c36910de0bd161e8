"""Follow each page from top to bottom, against a real hub with the examples."""

import contextlib

import pytest

from tests import programs
from tests.docs import pages, premises, unrun
from tests.docs.reader import Reader
from tests.hubs import ROOT, Hub, eventually
from tests.recordings import vocabulary

pytestmark = pytest.mark.docs

PAGES = [page for page in pages.every().values() if any(map(unrun.to_run, page.blocks))]


@pytest.fixture(scope="module")
def hub(tmp_path_factory, builds):
    """With the organisation that the pages name."""
    programs.require("curl"), programs.require("jq")
    examples = len(list(ROOT.glob("examples/*/rollyard.toml")))
    with Hub(
        tmp_path_factory.mktemp("hub"), examples=True, builds=builds, HF_HUB_OFFLINE="1"
    ) as hub:
        if not hub.isolates:
            programs.missing("bubblewrap is not installed, or does not work here")
        hub.admin.http.post("/api/v1/orgs", json={"name": "acme"}).raise_for_status()
        eventually(lambda: len(hub.admin.http.get("/list_environments").json()) == examples, 240)
        yield hub
    assert "Traceback" not in hub.log.read_text()


@pytest.fixture
def reader(tmp_path, hub, scripted):
    tokenizer = vocabulary.write(tmp_path / "tokenizer")
    yield Reader(
        tmp_path, hub, scripted, dict.fromkeys([premises.SMOL, "Qwen/Qwen3-8B"], tokenizer)
    )
    # Several pages register one name.
    for model in hub.admin.get("models")["results"]:
        hub.admin.http.delete(f"/api/v1/models/{model['name']}").raise_for_status()


@pytest.mark.parametrize("page", PAGES, ids=repr)
def test_the_page_can_be_followed(page, reader):
    with premises.PREMISES.get(page.name, contextlib.nullcontext)(reader):
        for block in page.blocks:
            reader.follow(block)


@pytest.mark.parametrize(
    "command",
    [
        'curl "$ROLLYARD_URL/api/v1/nothing" | jq .',
        "rollyard pull admin/nothing && echo pulled",
        "ID=$(rollyard curriculum show nothing)",
        "echo $NEVER_SET",
    ],
)
def test_a_command_that_fails_is_noticed(reader, command):
    with pytest.raises(AssertionError):
        reader.shell(command)


def test_every_premise_is_of_a_page_that_is_followed():
    assert set(premises.PREMISES) <= {page.name for page in PAGES}
