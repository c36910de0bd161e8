import http.server
import json
import threading

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from rollyard import HubError
from rollyard._commands.export import export


def test_played_episodes_are_exported_to_a_file_or_a_pipe(admin, workbench, tmp_path):
    episode = admin.start(workbench, model="exported")
    episode.step(text="Look.", tool="picture", input={})
    episode.call("pay", reward="0.25", finished=True)

    piped = admin.cli("export", workbench, "--model", "exported", "--text", "look.")
    [record] = map(json.loads, piped.stdout.splitlines())
    assert (record["id"], record["step_rewards"][-1]) == (episode.id, 0.25)
    roles = [message["role"] for message in record["messages"]]
    assert roles == ["user", "assistant", "tool", "user", "assistant", "tool"]

    path = tmp_path / "episodes.parquet"
    saved = admin.cli("export", "--model", "exported", "-o", path, "--json")
    assert json.loads(saved.stdout)["episodes"] == 1
    assert json.loads(pq.read_table(path)["messages"][0].as_py()) == record["messages"]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("length", [None, 10_000])
def test_a_cut_export_fails_and_leaves_the_earlier_file(tmp_path, length):
    """Without a length, the reply looks whole, as it does through some proxies."""

    class Cutting(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            if length:
                self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(b'{"id": 1}\n' * 20)

    path = tmp_path / "episodes.jsonl"
    path.write_text("earlier")
    with http.server.HTTPServer(("127.0.0.1", 0), Cutting) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        hub = {"ROLLYARD_URL": f"http://127.0.0.1:{server.server_port}", "ROLLYARD_TOKEN": "t"}
        result = CliRunner().invoke(export, ["-o", str(path)], env=hub)
    assert isinstance(result.exception, HubError)
    assert result.exception.code == "incomplete"
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "earlier")]


@pytest.mark.parametrize("arguments", [["--json"], ["a/b", "--environment", "c/d"]])
def test_a_wrong_call_has_the_status_2(arguments):
    assert CliRunner().invoke(export, arguments).exit_code == 2
