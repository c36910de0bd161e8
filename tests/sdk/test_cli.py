import json
import zipfile

import pytest

from rollyard import _packing
from tests.hubs import free_port
from tests.packages import write


def test_the_login_that_up_saved_is_used(hub, tmp_path):
    assert hub.run("publish", write(tmp_path / "saved")).returncode == 0
    assert (hub.folder / "config/rollyard/credentials.json").stat().st_mode & 0o777 == 0o600


def test_a_saved_token_is_never_sent_to_another_hub(hub, tmp_path):
    result = hub.run("publish", write(tmp_path), ROLLYARD_URL=f"http://127.0.0.1:{free_port()}")
    assert (result.returncode, "Set ROLLYARD_TOKEN" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("url", "named"), [(None, "token is not valid"), ("http://127.0.0.1:9", "not be reached")]
)
def test_json_output_is_one_document_on_failure_too(hub, tmp_path, url, named):
    variables = {"ROLLYARD_URL": url or hub.url, "ROLLYARD_TOKEN": "wrong"}
    result = hub.run("publish", write(tmp_path), "--json", **variables)
    outcome = json.loads(result.stdout)
    assert (result.returncode, outcome["status"], named in outcome["error"]) == (1, "failed", True)


@pytest.mark.parametrize("call", [["publish"], ["publish", "absent"], ["up", "--port", "0"]])
def test_a_wrong_call_exits_with_2(hub, call):
    assert hub.run(*call).returncode == 2


@pytest.mark.parametrize(("name", "named"), [("admin", "is taken"), ("api", "is reserved")])
def test_a_user_needs_a_free_name(hub, name, named):
    result = hub.run("user", "add", name, "--data", hub.data)
    assert (result.returncode, named in result.stderr) == (1, True)


def test_packing_leaves_out_keys_and_virtual_environments(tmp_path):
    package = write(tmp_path / "p", {".env": "KEY=1", "env/pyvenv.cfg": "", ".git/HEAD": ""})
    with (tmp_path / "p.zip").open("w+b") as file:
        _packing.pack(package, file)
        assert zipfile.ZipFile(file).namelist() == ["package/requirements.txt", "package/server.py"]


def test_packing_refuses_a_link_out_of_the_folder(tmp_path):
    (tmp_path / "private").write_text("mine")
    (write(tmp_path / "p") / "link").symlink_to(tmp_path / "private")
    with (
        (tmp_path / "p.zip").open("wb") as file,
        pytest.raises(OSError, match="out of the package"),
    ):
        _packing.pack(tmp_path / "p", file)
