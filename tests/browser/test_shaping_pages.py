import asyncio
import threading

import pytest
from playwright.sync_api import expect

from tests.formats.manifests import package
from tests.workshop.shaped import INVENTS, NOTHING, reply

pytestmark = [pytest.mark.formats, pytest.mark.usefixtures("isolation")]

MINUTES = 240_000


def test_a_run_is_started_from_its_form_followed_and_published(visit, admin, scripted, tmp_path):
    may_go_on = threading.Event()

    async def script(body):
        if len(scripted.requests) == 1:
            return reply(INVENTS)
        await asyncio.to_thread(may_go_on.wait, 120)
        return reply(NOTHING)

    scripted.script, model = script, scripted.register(admin)
    lava = admin.publish(package(tmp_path / "lava-on-a-page", "gymnasium", "MiniGrid-LavaGapS5-v0"))
    page = visit(admin, "/workshop/shaping/")
    page.get_by_role("combobox", name="Environment").select_option(lava)
    page.get_by_label("Written by").select_option("")
    page.get_by_label("Your function").fill("def reward_fn(:")
    page.get_by_role("button", name="Start the run").click()
    expect(page.get_by_role("alert")).to_contain_text("does not parse")

    page.get_by_label("Written by").select_option(model)
    expect(page.get_by_label("Your function")).to_be_hidden()
    page.get_by_label("Only probe").check()
    page.get_by_text("Lengths, seed").click()
    page.get_by_label("Most revisions").fill("1")
    page.get_by_label("Episodes in a probe").fill("20")
    page.get_by_role("button", name="Start the run").click()

    expect(page.locator("#round-1")).to_contain_text("invented-field", timeout=MINUTES)
    expect(page.locator("#stage")).to_contain_text("Asking the model for round 2")
    may_go_on.set()

    expect(page.locator("#publish")).to_contain_text("round 2's function", timeout=MINUTES)
    second = page.locator("#round-2")
    expect(second.locator(".added")).to_contain_text("return 0.0")
    expect(second.locator(".trends")).to_contain_text("Unshaped return")
    expect(second.get_by_alt_text("An animation")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_role("button", name="Publish the release").click()
    expect(page.locator("#authorship")).to_contain_text(model)
    expect(page.locator("#shaped")).to_be_visible()
