import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from click.testing import CliRunner

from hub.commands.engine import serve
from tests.inference.engine import parrot
from tests.inference.engine.serving import served

BASE = "birds/Parrot-1B"


@pytest.fixture
def root(tmp_path):
    for folder, logprob in ("root/one", -1), ("root/two", -2), ("outside", -3):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "logprob").write_text(str(logprob))
    (tmp_path / "root/link").symlink_to(tmp_path / "outside")
    return tmp_path / "root"


@pytest.fixture
def batch():
    return parrot.Parrot()


@pytest.fixture
def http(root, batch):
    engine = parrot.engine(batch)
    engine.versions.root = root
    with served(engine) as url, httpx.Client(base_url=url, timeout=60) as client:
        yield client


def load(http, name, path, **options):
    return http.post("load_lora_adapter", json={"lora_name": name, "lora_path": path} | options)


def sampled_by(http, model):
    """The version that a reply names, and its log-probabilities."""
    wanted = {"model": model, "prompt": "Hi", "logprobs": 0, "return_weight_versions": True}
    reply = http.post("completions", json=wanted).json()
    (choice,) = reply["choices"]
    (span,) = choice["weight_versions"]
    assert (reply["model"], span["start"], span["end"]) == (model, 0, 3)
    return span["version"], set(choice["logprobs"]["token_logprobs"])


def test_the_model_field_picks_among_the_listed_weights(http, root):
    assert load(http, "a", str(root / "one")).status_code == 200
    assert http.post("load_checkpoint", json={"name": "b", "path": "two"}).status_code == 200
    cards = [(card["id"], card["parent"]) for card in http.get("models").json()["data"]]
    assert cards == [(BASE, None), ("a", BASE), ("b", BASE)]
    found = [sampled_by(http, name) for name in (BASE, "a", "b")]
    assert found == [(BASE, {-0.5}), ("a", {-1}), ("b", {-2})]

    assert http.post("unload_lora_adapter", json={"lora_name": "a"}).status_code == 200
    assert http.post("unload_checkpoint", json={"name": "b"}).status_code == 200
    assert len(http.get("models").json()["data"]) == 1
    assert http.post("completions", json={"model": "a", "prompt": "Hi"}).status_code == 404


def test_a_request_keeps_the_weights_that_it_began_with(http, batch):
    began, replaced = threading.Event(), threading.Event()
    batch._fault = lambda rows: (began.set(), replaced.wait(60))
    load(http, "a", "one")
    with ThreadPoolExecutor(1) as pool:
        early = pool.submit(sampled_by, http, "a")
        assert began.wait(60)
        load(http, "a", "two", load_inplace=True)
        replaced.set()
    assert (early.result(), sampled_by(http, "a")) == (("a", {-1}), ("a@2", {-2}))


def test_a_refused_change_changes_nothing(http, root):
    load(http, "a", "one")
    outside = "../outside", str(root.parent / "outside"), "link", "absent", "a\0b", "x" * 4000
    for response, status, words in [
        (load(http, "a", "two"), 400, "already loaded"),
        (load(http, "a", ".", load_inplace=True), 400, "has no weights"),
        (load(http, "parrot-1b", "two", load_inplace=True), 400, "base model's name"),
        (load(http, "", "two"), 400, "lora_name"),
        *((load(http, "b", path), 404, "no folder under --load-from") for path in outside),
        (http.post("unload_lora_adapter", json={"lora_name": "b"}), 404, "does not exist"),
        (http.post("unload_lora_adapter", json={"lora_name": BASE}), 400, "cannot be unloaded"),
    ]:
        assert response.status_code == status and words in response.json()["error"]["message"]
    assert [card["id"] for card in http.get("models").json()["data"]] == [BASE, "a"]
    assert sampled_by(http, "a") == ("a", {-1})


def test_only_the_operator_changes_weights_unless_a_folder_is_named(root):
    engine = parrot.engine()
    engine.versions.preload("a", root / "one")
    with served(engine) as url, httpx.Client(base_url=url) as http:
        assert load(http, "b", str(root / "two")).status_code == 403
        assert http.post("unload_lora_adapter", json={"lora_name": "a"}).status_code == 403
        assert sampled_by(http, "a") == ("a", {-1})


@pytest.mark.parametrize(
    ("given", "words"), [("runs/a", "NAME=PATH"), ("=.", "NAME=PATH"), ("a=absent", "not exist")]
)
def test_a_mistyped_adapter_is_refused_before_the_model_loads(given, words):
    result = CliRunner().invoke(serve, ["some/model", "--lora", given])
    assert result.exit_code == 2 and words in result.output
