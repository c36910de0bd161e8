"""An author publishes from the browser, reads the audit, mends the environment and goes again."""

import io
import os
import re
import sys
import tomllib
import zipfile

import openpyxl
import psutil
import pytest
from packaging.specifiers import SpecifierSet
from playwright.sync_api import expect

from tests.browser.conftest import browser, logins, visit  # noqa: F401 - fixtures
from tests.hubs import FIXTURES, ROOT, Hub, eventually
from tests.walks import installing
from tests.walks.installing import claimed_pythons, run

pytestmark = pytest.mark.timeout(900)

LONG = 400_000  # In milliseconds, for a build or an audit on a busy machine.
AS_SHIPPED = {"ROLLYARD_AUDIT_ON_PUBLISH": "true"}
MISTAKE, MENDED = 'strip() in self.task_spec["answer"]', 'strip() == self.task_spec["answer"]'
NAMES = "bug-hunt", "day-counts", "minefield", "seating-plan", "small-sums", "support-desk"
EXAMPLES = {f"admin/{name}" for name in NAMES}
PLAY = """
from rollyard import Client

with Client() as client, client.start("admin/workbench", "train", 0) as episode:
    episode.call("pay", {"reward": "0.5", "finished": True})
print(episode.status, episode.reward)
"""


@pytest.fixture
def from_the_checkout(tmp_path, builds):
    with Hub(tmp_path, builds=builds, **AS_SHIPPED) as hub:
        yield hub


@pytest.fixture(scope="module")
def from_the_wheel():
    """On the newest Python that the package claims, and not as root."""
    with installing.installed_hub(**AS_SHIPPED) as hub:
        yield hub


@pytest.fixture(params=["from_the_checkout", "from_the_wheel"])
def hub(request):
    return request.getfixturevalue(request.param)


def spreadsheet(hours):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Question", "Answer", "Working", "Split"])
    for n in hours:
        question = f"How many minutes are there in {n} hours?"
        book.active.append([question, n * 60, f"{n} times 60", "train" if n % 5 else "test"])
    book.save(content)
    return content.getvalue()


def till(mistake=MISTAKE):
    """Its folder, zipped. An empty answer is `in` every other."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in (FIXTURES / "till").glob("*.*"):
            archive.writestr(f"till/{file.name}", file.read_text().replace(MISTAKE, mistake))
    return content.getvalue()


def choose(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("[type=file]").set_input_files(file)


def publish(page):
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.locator("#state .badge").first).to_have_text(
        re.compile("ready|failed"), timeout=LONG
    )
    expect(page.locator("#state")).to_contain_text("ready to play")


def read_the_audit(page):
    page.locator("#audit-summary").get_by_role("link").click(timeout=LONG)
    expect(page.locator("#history")).to_contain_text("Quick audit")
    if page.get_by_text("ran out of time").count():  # As it may on a busy machine.
        page.get_by_role("button", name="Run the full audit").click()
        expect(page.locator("#verdict")).to_contain_text("full audit:", timeout=LONG)


def test_an_author_publishes_reads_the_audit_mends_and_publishes_again(hub, visit):  # noqa: F811
    author = hub.admin
    page = visit(author, "/")
    page.set_default_timeout(60_000)

    # A spreadsheet. The preview finds its columns, and suggests a verifier.
    page.get_by_role("link", name="Publish", exact=True).first.click()
    choose(page, "Minutes.xlsx", spreadsheet(range(2, 12)))
    expect(page.get_by_role("status")).to_contain_text("10 tasks, all checked", timeout=LONG)
    expect(page.get_by_role("checkbox", name="test")).to_be_checked()
    page.get_by_role("checkbox", name="working").check()
    page.get_by_role("radio", name="numeric suggested").check()
    expect(page.get_by_label("Tolerance")).to_be_attached(timeout=LONG)
    publish(page)
    read_the_audit(page)
    expect(page.locator("#verdict")).to_contain_text("audit: clean")
    assert author.start("admin/minutes").step(text="It is 120.")["reward"] == 1

    # It grows. The next version starts with the options of the last.
    page.get_by_role("link", name="Publish", exact=True).first.click()
    choose(page, "Minutes (1).xlsx", spreadsheet(range(2, 22)))
    expect(page.locator("#successor")).to_contain_text("options of 0.1.0", timeout=LONG)
    expect(page.get_by_label("Version")).to_have_value("0.1.1")
    publish(page)
    read_the_audit(page)
    manifest = author.get("environments/admin/minutes")["releases"][0]["manifest"]
    assert (manifest["verifier"]["kind"], manifest["tasks"]["held_out"]) == ("numeric", ["test"])
    assert manifest["tasks"]["private"] == ["answer", "working"]
    assert author.start("admin/minutes", index=15).step(text="1260")["reward"] == 1

    # A coded environment. Its audit finds that an empty answer pays, and proves it.
    page.get_by_role("link", name="Publish", exact=True).first.click()
    choose(page, "till.zip", till())
    publish(page)
    read_the_audit(page)
    expect(page.locator("#verdict")).to_contain_text("would teach the wrong thing")
    page.locator(".finding.severity-blocking .proof").first.click()
    expect(page.get_by_role("main")).to_contain_text("What is the change?")
    assert author.start("admin/till").call("submit", answer="")["reward"] == 1
    page.go_back()

    # The author mends it, and forgets to raise its version. The page offers the next.
    expect(page.locator("#next-step")).to_contain_text("version 0.1.1")
    page.get_by_role("link", name="Publish a new version").click()
    choose(page, "till.zip", till(MENDED))
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("a release never changes", timeout=LONG)
    expect(page.get_by_label("Version")).to_have_value("0.1.1")
    publish(page)
    read_the_audit(page)
    expect(page.locator("#verdict")).to_contain_text("audit: clean")
    expect(page.locator("#passed")).to_contain_text("junk-pays")

    assert author.start("admin/till").call("submit", answer="")["reward"] == 0
    assert author.start("admin/till").call("submit", answer="1155")["reward"] == 1
    page.goto("/envs/admin/till/releases/0.1.1/")
    page.get_by_role("link", name="Compare with 0.1.0").click()
    expect(page.get_by_role("main")).to_contain_text(MENDED)
    assert "Traceback" not in hub.log.read_text()


def test_the_package_allows_the_pythons_that_it_claims_and_no_others():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    allowed = SpecifierSet(project["requires-python"]).filter(f"3.{n}" for n in range(30))
    assert list(allowed) == claimed_pythons(ROOT) == claimed_pythons(ROOT / "sdk")


def test_the_installed_hub_is_not_root_and_keeps_its_data_private(from_the_wheel):
    hub = from_the_wheel
    process = psutil.Process(hub.process.pid)
    assert process.uids().effective == hub.data.stat().st_uid != 0
    assert process.exe().endswith(f"python{claimed_pythons(ROOT)[-1]}")
    assert hub.data.stat().st_mode & 0o777 == 0o700


def test_the_examples_are_published_without_holding_up_the_start(from_the_wheel):
    admin = from_the_wheel.admin
    assert "building now" in from_the_wheel.log.read_text()
    eventually(lambda: EXAMPLES.issubset(admin.http.get("/list_environments").json()), 400)
    # The ors-sdk packages share one, bug-hunt has openreward's, and the tables an empty one.
    assert from_the_wheel.query("SELECT count(*) FROM environments_build") == [(3,)]
    for example in EXAMPLES:
        episode = admin.start(example, "test")
        assert episode.opening["status"] == "running"
        episode.close()


def test_the_readme_leads_to_a_reward_and_its_page(from_the_wheel):
    admin = from_the_wheel.admin
    eventually(lambda: "admin/seating-plan" in admin.http.get("/list_environments").json(), 400)
    snippet = re.search(r"<<'EOF'\n(.*?)\nEOF", (ROOT / "README.md").read_text(), re.S)[1]
    variables = {"ORS_API_KEY": admin.token}
    source = snippet.replace("http://127.0.0.1:8000", from_the_wheel.url)
    assert run(sys.executable, "-c", source, env=os.environ | variables).endswith("reward: 1.0\n")

    page = admin.page(admin.get("episodes")["results"][0]["page"])
    assert "Vera sits directly left of Ines" in page
    assert admin.http.get(re.search(r'href="(/static/[^"]+\.css)', page)[1]).status_code == 200


def test_the_sdk_installs_alone_and_publishes_and_plays(from_the_wheel, tmp_path):
    admin = from_the_wheel.admin
    programs = installing.install(ROOT / "sdk", installing.newest_python(), tmp_path)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/django"))
    variables = {"ROLLYARD_URL": admin.hub.url, "ROLLYARD_TOKEN": admin.token, "PYTHONPATH": ""}
    alone = {"env": os.environ | variables, "cwd": tmp_path}
    assert "is ready" in run(programs / "rollyard", "publish", FIXTURES / "workbench", **alone)
    assert run(programs / "python", "-W", "error", "-c", PLAY, **alone) == "finished 0.5\n"
    assert list(tmp_path.glob("venv/lib/*/site-packages/rollyard/py.typed"))
