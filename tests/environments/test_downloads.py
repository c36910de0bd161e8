"""Data that a package downloads as it loads."""

import gzip
import os
import shutil

import pytest

from tests import packages, programs
from tests.hubs import Hub
from tests.sites import Site

pytestmark = pytest.mark.slow

# Only the hub's proxy, which is the site below, knows this host.
DATA = "http://data.test"
BULK = os.urandom(300_000)
PAGES = {
    **{f"{DATA}/{word}": word.encode() for word in ("plain", "cached", "beside", "curled")},
    f"{DATA}/moved": (302, {"Location": "/zipped?key=hunter2"}, b""),
    f"{DATA}/zipped?key=hunter2": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"zipped")),
    f"{DATA}/bulk": BULK,
    f"{DATA}/huge": bytes(1_100_000),
    f"{DATA}/broken": (503, {}, b""),
    f"{DATA}/short": (200, {"Content-Length": 100}, b"half"),
}
TOP = f"""
import asyncio, os, pathlib, subprocess, urllib.request
import requests

def get(name):
    return urllib.request.urlopen("{DATA}/" + name).read().decode()

def get_once(name, path):
    if not (path := pathlib.Path(path).expanduser()).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        urllib.request.urlretrieve("{DATA}/" + name, path)
    return path
"""
EVERY_WAY = f"""
import aiohttp, httpx

async def awaited():
    async with aiohttp.ClientSession() as session, httpx.AsyncClient() as client:
        first = await session.get("{DATA}/moved")
        return [await first.text(), (await client.get("{DATA}/plain")).text]

try:
    WORDS = [get("plain"), httpx.get("{DATA}/moved", follow_redirects=True).text]
except OSError:
    WORDS = ["toy"]
else:
    WORDS += [*asyncio.run(awaited()), requests.get("{DATA}/moved").text]
    WORDS += [get_once("cached", "~/.cache/kit/word").read_text()]
    WORDS += [get_once("beside", "word").read_text()]
    get_once("bulk", "~/.cache/kit/bulk")
    with open(os.path.expanduser("~/tally"), "a") as tally:
        tally.write("x")
    WORDS += [pathlib.Path("~/tally").expanduser().read_text()]
    pathlib.Path("~/.cache/kit/lock").expanduser().write_text(str(sorted(os.environ.items())))
"""
EVERY_WORD = str(["plain", "zipped", "zipped", "plain", "zipped", "cached", "beside", "x"])
TOLERANT = "try:\n    WORDS = get({!r})\nexcept Exception:\n    WORDS = 'toy'"


@pytest.fixture(scope="module")
def site():
    with Site(dict(PAGES)) as running:
        yield running


@pytest.fixture(scope="module")
def own_hub(tmp_path_factory, builds, site):
    variables = {
        **{"ROLLYARD_DOWNLOADS_MB": "1", "HF_TOKEN": "hunter2", "no_proxy": "127.0.0.1"},
        "http_proxy": site.url,
    }
    with Hub(tmp_path_factory.mktemp("downloads"), builds=builds, **variables) as hub:
        if not hub.isolates:
            programs.missing("bubblewrap is not installed, or does not work here")
        yield hub
    assert "Traceback" not in hub.log.read_text()


@pytest.fixture
def publish(own_hub, site, tmp_path):
    def publish(name, code, manifest=""):
        site.visits.clear()
        files = {"rollyard.toml": f"dependencies = ['httpx', 'requests']\n{manifest}"}
        source = packages.write(tmp_path / name, files, top=TOP + code, answer="WORDS")
        outcome = own_hub.admin.try_publish(source)
        return outcome["error"] or own_hub.admin.build_log(outcome["environment"])

    return publish


def words(hub, name):
    episode = hub.admin.start(f"admin/{name}")
    said = episode.say("go")
    episode.close()
    return said


def test_downloads_become_part_of_the_release(own_hub, site, publish):
    log = publish("every", EVERY_WAY)
    assert f"Fetched {DATA}/zipped (26 bytes)" in log
    assert "afresh" not in log
    assert site.visits.count(f"{DATA}/bulk") == 1
    (bundle,) = (own_hub.data / "files/downloads").iterdir()
    assert len(BULK) < bundle.stat().st_size < 2 * len(BULK)
    assert "hunter2" not in log
    assert b"HF_TOKEN" not in bundle.read_bytes()

    site.visits.clear()
    assert words(own_hub, "every") == EVERY_WORD

    own_hub.stop()
    for kind in ("releases", "downloads"):
        shutil.rmtree(own_hub.data / kind)
    assert words(own_hub.start(), "every") == EVERY_WORD
    assert not site.visits


def test_another_programs_files_are_kept_though_it_fails_quietly(own_hub, publish):
    programs.require("curl")
    code = f"os.path.exists('w') or subprocess.run(['curl', '-so', 'w', '{DATA}/curled'])\n"
    publish("curl", code + "WORDS = open('w').read() if os.path.exists('w') else 'toy'")
    assert words(own_hub, "curl") == "curled"


def test_its_own_server_and_its_telemetry_are_no_downloads(site, publish):
    code = f"""
import socket
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
try:
    requests.post("{DATA}/events")
except requests.ConnectionError:
    WORDS = "none"
"""
    log = publish("quiet", code)
    assert f"not POST {DATA}/events" in log
    assert ("with the network" in log, site.visits) == (False, [])


def test_a_fall_back_to_toy_data_is_refused(publish):
    code = "\n".join(map(TOLERANT.format, ("broken", "short")))
    error = publish("toy", code, "downloads = 'required'")
    assert f"went on without {DATA}/broken (status 503), {DATA}/short (it was cut short)" in error


def test_unless_its_downloads_are_optional(own_hub, publish):
    assert "Warning: It went on without" in publish("optional", TOLERANT.format("broken"))
    assert words(own_hub, "optional") == "toy"


def test_a_download_that_differs_each_time_fails_the_build(publish):
    error = publish("fickle", "WORDS = requests.get('http://data.test/' + os.urandom(8).hex())")
    assert "did not load" in error
    assert "data.test" in error


def test_too_much_is_refused(own_hub, publish):
    assert "downloads more than 1,048,576 bytes" in publish("huge", "WORDS = get('huge')")


def test_a_manifest_can_keep_the_network_away(site, publish):
    error = publish("closed", "WORDS = get('plain')", "downloads = 'none'")
    assert (f"It could not reach {DATA}/plain" in error, site.visits) == (True, [])


def test_so_can_the_operator(admin, isolation, tmp_path):
    code = f"import urllib.request; urllib.request.urlopen('{DATA}/plain')"
    source = packages.write(tmp_path / "offline", top=code)
    assert "(ROLLYARD_DOWNLOADS_MB)" in admin.try_publish(source)["error"]
