"""A base model's id, against a stand-in for Hugging Face on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_api

from rollyard import HubError
from training.runs import bases

pytestmark = pytest.mark.slow

COMMIT = "c0ffee" + "0" * 34


class Repositories(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, code, content = self._answer(self.path.split("/"))
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content * (self.command == "GET"))

    do_HEAD = do_GET

    def _answer(self, path):
        files = {each.name: each for each in self.server.folder.iterdir()}
        match path[1:]:
            case ["api", "models", "maker", "open" | "gated" as name]:
                listed = [{"rfilename": file} for file in files]
                found = {"id": f"maker/{name}", "sha": COMMIT, "siblings": listed}
                return 200, "", json.dumps(found).encode()
            case ["api", "models", "maker", "open", "revision", _]:
                return 404, "RevisionNotFound", b""
            case ["api", "models", "maker", "broken"]:
                return 400, "", b""
            case ["maker", "gated", *_]:
                return 403, "GatedRepo", b""
            case ["maker", "open", "resolve", _, name] if name in files:
                return 200, "", files[name].read_bytes()
            case ["maker", "open", *_]:
                return 404, "EntryNotFound", b""
        return 404, "RepoNotFound", b""

    def log_message(self, *arguments):
        pass


@pytest.fixture
def asked(db, base, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Repositories) as server:
        server.folder, server.asked = Path(base), []
        url = f"http://127.0.0.1:{server.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.asked
        server.shutdown()


def test_the_commit_is_pinned_and_no_weights_are_fetched(asked):
    base, config = bases.inspect("maker/open")
    assert (base, config["model_type"]) == (("maker/open", COMMIT), "llama")
    fetched = [path for path in asked if "/resolve/" in path]
    assert fetched and all(COMMIT in path and "safetensors" not in path for path in fetched)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("maker/absent", "has no model"),
        ("maker/gated", "HF_TOKEN"),
        ("maker/open@v9", "no such revision"),
        ("maker/broken", "could not be asked"),
    ],
)
def test_one_that_cannot_be_had_is_refused(asked, source, said):
    with pytest.raises(HubError, match=said):
        bases.inspect(source)
