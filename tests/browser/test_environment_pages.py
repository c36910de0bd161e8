import base64
import io
import os
import subprocess
import sys
import zipfile

import pytest
from playwright.sync_api import expect

from tests import programs
from tests.hubs import FIXTURES

SERVER = (FIXTURES / "workbench" / "server.py").read_text()
BUILD = 90_000
HOSTILE = '<script>document.title = "taken"</script><img src=x onerror="alert(1)">'
TALKATIVE = """\
import sys, time
for number in range({lines}):
    print("warming", number, file=sys.stderr, flush=True)
    time.sleep(0.25)
"""
DROP = """([name, content]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    return transfer;
}"""


def zipped(server, readme=""):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("server.py", server)
        archive.write(FIXTURES / "workbench" / "requirements.txt", "requirements.txt")
        archive.writestr("README.md", readme)
    return content.getvalue()


def drop(page, name, content):
    transfer = page.evaluate_handle(DROP, [name, base64.b64encode(content).decode()])
    page.dispatch_event(".drop", "drop", {"dataTransfer": transfer})


def publish(page, name, content):
    drop(page, name, content)
    page.get_by_role("button", name="Publish").click()


@pytest.fixture(scope="module")
def secret(admin, tmp_path_factory):
    """A private environment that cannot be forked, with a hostile README."""
    readme = (
        f"# Notes\n\n{HOSTILE}\n\n[run](javascript:alert(1)) ![logo](logo.png)\n\na|b\n-|-:\n1|2"
    )
    thread = (
        "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"
    )
    path = tmp_path_factory.mktemp("pages") / "pages-secret.zip"
    path.write_bytes(zipped(f"{thread}\n{SERVER}", readme))
    return admin.publish(path, "--private")


def test_a_dropped_zip_shows_its_log_growing_before_the_build_ends(visit, admin):
    page = visit(admin, "/publish/")
    page.get_by_label("Version").fill("2.0")
    publish(page, "pages-dropped.zip", zipped(TALKATIVE.format(lines=16) + SERVER))
    expect(page).to_have_url("/envs/admin/pages-dropped/releases/2.0/")

    log = page.locator("#log")
    expect(log).to_contain_text("warming 0", timeout=BUILD)
    assert "warming 15" not in log.inner_text()
    expect(page.locator("#state")).to_contain_text("Loading server.py")

    expect(page.locator("#state")).to_contain_text("ready to play", timeout=BUILD)
    expect(page.locator("[hx-get]")).to_have_count(0)
    followed = log.text_content()
    page.reload()
    assert log.text_content() == followed

    page.get_by_role("link", name="Play it").click()
    expect(page.locator("#snippet-openreward")).to_contain_text("admin/pages-dropped")


def test_a_failed_build_shows_the_authors_traceback(visit, admin):
    page = visit(admin, "/publish/")
    publish(page, "pages-broken.zip", zipped("import no_such_module\n"))
    expect(page.locator("#failure")).to_contain_text("ModuleNotFoundError", timeout=BUILD)
    expect(page.locator("#failure")).to_contain_text('server.py", line 1')

    page.goto("/")
    expect(page.get_by_role("listitem").filter(has_text="pages-broken")).to_contain_text("failed")


def test_a_build_can_be_cancelled_and_the_home_page_follows_it(visit, admin):
    page = visit(admin, "/publish/")
    publish(page, "pages-slow.zip", zipped(TALKATIVE.format(lines=400) + SERVER))
    expect(page.locator("#log")).to_contain_text("warming 0", timeout=BUILD)
    listed = visit(admin, "/").get_by_role("listitem").filter(has_text="pages-slow")
    expect(listed).to_contain_text("building")

    page.get_by_role("button", name="Cancel the build").click()
    expect(page.locator("#state")).to_contain_text("The build was cancelled")
    expect(listed).to_contain_text("Cancelled")


def test_a_corrupt_zip_chosen_by_keyboard_shows_the_cause_in_place(visit, admin):
    page = visit(admin, "/publish/")
    page.get_by_label("Name").fill("pages-corrupt")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Space")
    cut = {"name": "cut.zip", "mimeType": "application/zip", "buffer": zipped(SERVER)[:300]}
    chooser.value.set_files(cut)
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_role("alert")).to_contain_text("Publish the folder that holds server.py")
    expect(page.get_by_role("alert").locator("strong")).to_contain_text("corrupt")
    expect(page.get_by_label("Name")).to_have_value("pages-corrupt")


@pytest.mark.parametrize("excess", [1, 0], ids=["the file", "the file with its form"])
def test_an_oversized_upload_names_the_limit_in_place(visit, admin, excess):
    page = visit(admin, "/publish/")
    content = bytes(int(page.locator("#publish").get_attribute("data-largest")) + excess)
    large = {"name": "large.zip", "mimeType": "application/zip", "buffer": content}
    page.locator("[type=file]").set_input_files(large)
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_role("alert")).to_contain_text("larger than this hub's limit of 4.0")


def test_anyone_can_read_about_a_public_environment(visit, workbench):
    page = visit(None, "/")
    page.get_by_role("link", name=workbench, exact=True).click()
    expect(page.locator("#variants")).to_contain_text("exam (test)")
    pay = page.locator(".tool").filter(has_text="Give the reward that is asked for.")
    expect(pay.get_by_role("row").filter(has_text="finished")).to_contain_text("boolean")

    page.get_by_role("link", name="endless").click()
    expect(page.locator("#tools")).to_contain_text("Say hello.")


def test_hostile_html_in_a_readme_stays_text(visit, admin, secret):
    readme = visit(admin, f"/envs/{secret}/").locator("#readme")
    expect(readme).to_contain_text(HOSTILE)
    expect(readme.get_by_role("heading")).to_have_text("Notes")
    expect(readme.locator("script, img, [href], [style]")).to_have_count(0)


def test_the_page_says_why_episodes_start_slowly(visit, admin, secret):
    expect(visit(admin, f"/envs/{secret}/").locator("main")).to_contain_text("it starts a thread")


def test_private_environments_and_build_logs_are_hidden_from_others(
    visit, admin, outsider, secret, workbench
):
    public = f"/envs/{workbench}/releases/1.0.0/"
    hidden = [f"/envs/{secret}/", f"/envs/{secret}/releases/0.1.0/", f"{public}log/?after=0"]
    for user, status in ((admin, 200), (outsider, 404), (None, 404)):
        page = visit(user, "/")
        assert (secret in page.inner_text("main")) == (user is admin)
        assert [page.request.get(path).status for path in hidden] == [status] * len(hidden)
        page.goto(public)
        assert ("Locking dependencies" in page.content()) == (user is admin)


@pytest.mark.parametrize("client", ["openreward", "ors-sdk", "curl"])
def test_each_snippet_really_plays_an_episode(visit, admin, workbench, client):
    page = visit(admin, f"/envs/{workbench}/?variant=endless")
    page.locator(".tabs").get_by_text(client, exact=True).click()
    code = page.locator(f"#snippet-{client} pre").inner_text()
    if client == "curl":
        programs.require("curl")
    before = admin.get("episodes", limit=1)["results"]

    program = ["sh", "-ec"] if client == "curl" else [sys.executable, "-c"]
    variables = os.environ | {"ROLLYARD_TOKEN": admin.token}
    ran = subprocess.run([*program, code], env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "Task 0" in ran.stdout

    [played] = admin.get("episodes", limit=1)["results"]
    assert played["id"] not in [episode["id"] for episode in before]
    assert (played["variant"], played["steps"], played["status"]) == ("endless", 1, "abandoned")
    [step] = admin.get(f"episodes/{played['id']}/steps")["results"]
    assert "error" not in step["messages"][0]
    page.reload()
    expect(page.locator(f"#episodes [href='{played['page']}']")).to_be_visible()
