import base64
import io
import zipfile

import pytest
from playwright.sync_api import expect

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


@pytest.mark.slow
def test_a_build_can_be_cancelled_and_the_home_page_follows_it(visit, admin):
    page = visit(admin, "/publish/")
    publish(page, "pages-slow.zip", zipped(TALKATIVE.format(lines=400) + SERVER))
    expect(page.locator("#log")).to_contain_text("warming 0", timeout=BUILD)
    listed = visit(admin, "/").get_by_role("listitem").filter(has_text="pages-slow")
    expect(listed).to_contain_text("building")

    page.get_by_role("button", name="Cancel the build").click()
    expect(page.locator("#state")).to_contain_text("The build was cancelled")
    expect(listed).to_contain_text("Cancelled")


def test_a_corrupt_zip_chosen_by_keyboard_shows_the_cause_in_place(visit, hub):
    # A member of an organisation has one more field between the name and the file.
    page = visit(hub.add_user("typist"), "/publish/")
    page.get_by_label("Name").fill("pages-corrupt")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("Space")
    cut = {"name": "cut.zip", "mimeType": "application/zip", "buffer": zipped(SERVER)[:300]}
    chooser.value.set_files(cut)
    page.get_by_role("button", name="Publish").click()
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


TABLE = f"""\
Capitals, first edition;;;;
Land;City;Split;Explanation;Region
Peru;Lima;train;On the coast.;{HOSTILE.replace('"', "'")}
Norway;Oslo;train;On a fjord.;Europe
Togo;Lomé;test;On the border.;Africa
"""


def test_a_table_is_previewed_adjusted_published_and_played(visit, admin, outsider):
    page = visit(admin, "/publish/")
    drop(page, "Pages capitals.csv", TABLE.encode("cp1252"))
    expect(page.locator("#table-problem")).to_contain_text("No column is named like the prompt")
    expect(page.locator(".table-rows")).to_contain_text("Lomé")
    expect(page.locator(".table-rows")).to_contain_text("<script>")

    page.get_by_label("Prompt", exact=True).select_option("land")
    expect(page.locator("#table-problem")).to_contain_text("No column is named like the answer")
    page.get_by_label("Answer", exact=True).select_option("city")
    expect(page.locator("#first-prompt")).to_have_text("Peru")
    expect(page.get_by_role("checkbox", name="explanation")).to_be_checked()
    page.get_by_role("checkbox", name="test").check()
    page.get_by_role("checkbox", name="region").check()
    expect(page.get_by_role("columnheader", name="region")).to_contain_text("private")

    page.get_by_role("button", name="Publish").click()
    expect(page).to_have_url("/envs/admin/pages-capitals/releases/0.1.0/")
    expect(page.locator("#state")).to_contain_text("ready to play", timeout=BUILD)

    listed = outsider.get("environments/admin/pages-capitals/tasks", split="train")
    assert "Norway" in str(listed)
    assert not any(word in str(listed) for word in ("Oslo", "fjord", "Europe"))
    assert "Togo" not in str(outsider.get("environments/admin/pages-capitals/tasks", split="test"))
    assert outsider.start("admin/pages-capitals", "test").step(text="Lomé")["reward"] == 1


def test_a_clean_table_offers_its_test_split_and_a_better_verifier(visit, admin):
    page = visit(admin, "/publish/")
    drop(page, "sums.jsonl", b'{"q":"1+1","a":2,"split":"train"}\n{"q":"2+2","a":4,"split":"test"}')
    expect(page.get_by_role("status")).to_contain_text("2 tasks")
    expect(page.get_by_role("checkbox", name="test")).to_be_checked()
    expect(page.get_by_role("radio", name="exact")).to_be_checked()
    page.get_by_role("radio", name="numeric suggested").check()
    expect(page.get_by_label("Tolerance")).to_be_attached()
    expect(page.get_by_role("radio", name="numeric")).to_be_focused()
