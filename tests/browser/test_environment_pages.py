import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests import programs
from tests.hubs import FIXTURES
from tests.packages import zipped
from tests.pictures import PNG

HOSTILE = '<script>document.title = "taken"</script><img src=x onerror="alert(1)">'
README = f"""\
# Notes

{HOSTILE}

[run](javascript:alert(1)) ![logo](logo.png) ![spy](http://127.0.0.1:9/spy.png)
[the code](server.py#L3)

a|b
-|-:
1|2
"""
THREAD = "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()\n"


@pytest.fixture(scope="module")
def secret(admin, tmp_path_factory):
    """A private environment that cannot be forked, with a hostile README."""
    server, requirements = (FIXTURES / "workbench" / n for n in ("server.py", "requirements.txt"))
    files = {
        "server.py": THREAD + server.read_text(),
        "requirements.txt": requirements.read_text(),
        "README.md": README,
        "logo.png": PNG,
    }
    path = tmp_path_factory.mktemp("pages") / "pages-secret.zip"
    path.write_bytes(zipped(files))
    return admin.publish(path, "--private")


def test_anyone_can_find_a_public_environment_and_read_about_it(visit, workbench):
    page = visit(None, "/")
    page.keyboard.press("/")
    page.keyboard.type("whatever a TEST asks\n")
    expect(page).to_have_url("/?q=whatever+a+TEST+asks")
    page.get_by_role("link", name=workbench, exact=True).click()
    expect(page.locator("#parts")).to_contain_text("exam (test)")

    page.get_by_role("link", name="Tools", exact=True).click()
    pay = page.locator(".tool").filter(has_text="Give the reward that is asked for.")
    expect(pay.get_by_role("row").filter(has_text="finished")).to_contain_text("boolean")
    page.get_by_role("link", name="endless").click()
    expect(page.locator("#tools")).to_contain_text("Say hello.")


def test_a_readme_shows_its_own_images_and_nothing_hostile(visit, admin, secret):
    page = visit(admin, f"/envs/{secret}/")
    readme = page.locator("#readme")
    expect(readme).to_contain_text(HOSTILE)
    expect(readme.get_by_role("heading")).to_have_text("Notes")
    expect(readme.locator("script, [style]")).to_have_count(0)
    expect(readme.locator("img")).to_have_js_property("naturalWidth", 1)

    readme.locator("[href]").click()
    expect(page.locator(":target")).to_contain_text(
        (FIXTURES / "workbench" / "server.py").read_text().splitlines()[0]
    )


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


@pytest.mark.parametrize("client", ["rollyard", "openreward", "ors-sdk", "curl"])
@pytest.mark.slow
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
