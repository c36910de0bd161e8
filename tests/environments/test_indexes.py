"""The operator's package index and certificates are honoured."""

import base64
import http.server
import itertools
import ssl
import threading
from pathlib import Path

import pytest
import trustme

from environments.builds.indexes import CERTIFICATES, operator_settings
from tests.hubs import Hub
from tests.packages import write, zipped

WHEEL = "house_blend-1.0-py3-none-any.whl"
INFO = "house_blend-1.0.dist-info"
PAGES = {
    "/simple/house-blend/": f'<a href="/{WHEEL}">{WHEEL}</a>'.encode(),
    f"/{WHEEL}": zipped(
        {
            "house_blend.py": "FLAVOUR = 'roasted here'",
            f"{INFO}/METADATA": "Metadata-Version: 2.1\nName: house-blend\nVersion: 1.0\n",
            f"{INFO}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{INFO}/RECORD": "",
        }
    ),
}


class Index(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = (
            self.headers["Authorization"] == "Basic " + base64.b64encode(b"me:hunter2").decode()
        )
        body = PAGES.get(self.path, b"") if allowed else b""
        if body and self.path.startswith("/simple/") and next(self.server.listings) == 1:
            body = body.replace(b"-1.0-", b"-0.9-")  # As a mirror's older copy would.
        self.send_response(200 if body else 404 if allowed else 401)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def private_index(tmp_path):
    """An index with a password and a certificate authority of its own, set up for pip alone."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    usual = operator_settings()
    (system,) = [mount.source for mount in usual.mounts if mount.target == CERTIFICATES]
    bundle = tmp_path / "bundle.pem"
    bundle.write_bytes(Path(system).read_bytes() + authority.cert_pem.bytes())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Index) as server:
        server.listings = itertools.count()
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"https://me:hunter2@127.0.0.1:{server.server_port}/simple"
        yield {"PIP_EXTRA_INDEX_URL": address, "PIP_CERT": str(bundle)}
        server.shutdown()


@pytest.mark.slow
def test_a_build_installs_from_the_operators_index_even_if_that_lags(private_index, tmp_path):
    files = {"requirements.txt": "ors-sdk==0.1.0\nhouse-blend"}
    package = write(
        tmp_path / "blend", files, top="import house_blend", answer="house_blend.FLAVOUR"
    )
    with Hub(tmp_path, **private_index) as hub:
        outcome = hub.admin.try_publish(package)
        assert outcome["error"] is None
        assert "Asking again." in outcome["log"]
        assert hub.admin.start("admin/blend").say("go") == "roasted here"
        assert "hunter2" not in outcome["log"] + str(hub.query("SELECT * FROM environments_build"))


def settings_from(tmp_path, config, **variables):
    (path := tmp_path / "pip.conf").write_text(config)
    environ = {
        "HOME": str(tmp_path),
        "XDG_CONFIG_DIRS": str(tmp_path),
        "PIP_CONFIG_FILE": str(path),
    }
    return operator_settings(environ | variables)


def test_pips_file_is_translated_and_its_variables_win(tmp_path):
    config = "[global]\nindex-url = https://a.test/\ntrusted-host = a.test\ntimeout = 9.5\n"
    config += "[install]\nextra_index_url =\n  https://b.test/\n  https://c.test/"
    variables = settings_from(tmp_path, config, PIP_INDEX_URL="https://d.test/").variables
    assert variables.items() >= {
        "UV_INDEX_URL": "https://d.test/",
        "UV_EXTRA_INDEX_URL": "https://b.test/ https://c.test/",
        "UV_INDEX_STRATEGY": "unsafe-best-match",
        "UV_INSECURE_HOST": "a.test",
        "UV_HTTP_TIMEOUT": "9",
    }.items()  # fmt: skip


def test_uvs_own_settings_win_and_nothing_else_is_passed_on(tmp_path):
    own = {"UV_DEFAULT_INDEX": "https://uv.test/", "https_proxy": "http://proxy.test"}
    secret = {"AWS_SECRET_ACCESS_KEY": "x", "UV_PUBLISH_TOKEN": "x"}
    found = settings_from(tmp_path, "[global]\nindex-url = https://a.test/", **own, **secret)
    assert found.variables.items() >= own.items()
    assert not found.variables.keys() & {"UV_INDEX_URL", *secret}


def test_local_folders_are_mounted_and_absent_ones_skipped(tmp_path):
    (wheels := tmp_path / "wheels").mkdir()
    found = settings_from(tmp_path, f"[global]\nno-index = yes\nfind-links = {wheels} /absent")
    assert (found.variables["UV_FIND_LINKS"], found.arguments) == (str(wheels), ["--no-index"])
    assert str(wheels) in [mount.target for mount in found.mounts]


def test_an_absent_index_or_constraints_file_is_not_skipped(tmp_path):
    config = "[global]\nindex-url = file:///absent/simple\nconstraint = /absent/pins.txt"
    variables = settings_from(tmp_path, config).variables
    assert variables["UV_INDEX_URL"] == "file:///absent/simple"
    assert variables["UV_CONSTRAINT"] == "/absent/pins.txt"


def test_passwords_are_masked(tmp_path):
    found = settings_from(tmp_path, "", UV_INDEX_OURS_PASSWORD="hunter2")
    assert found.mask("hunter2 at https://me:pw@a.test/x") == "**** at https://****@a.test/x"
