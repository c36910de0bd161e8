import asyncio
import threading

import pytest
from playwright.sync_api import expect

from tests.workshop import drafted

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("isolation")]

MINUTES = 240_000


def test_a_draft_is_started_from_its_form_and_its_rounds_appear_as_they_end(visit, admin, scripted):
    may_go_on, name = threading.Event(), drafted.fresh_name()

    async def script(body):
        if len(scripted.requests) == 1:
            return drafted.changed("def solution(self):", "def solution(self)")
        await asyncio.to_thread(may_go_on.wait, 120)
        return drafted.reply()

    scripted.script, model = script, scripted.register(admin)
    page = visit(admin, "/workshop/drafting/")
    page.get_by_label("Description").fill("Double a number.")
    page.get_by_label("Model", exact=True).select_option(model)
    page.get_by_label("Name", exact=True).fill("no/such/owner")
    page.get_by_role("button", name="Start drafting").click()
    expect(page.get_by_role("alert")).to_contain_text("no owner")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_role("button", name="Start drafting").click()

    expect(page.locator("#round-1")).to_contain_text("does not parse", timeout=MINUTES)
    expect(page.locator("#stage")).to_contain_text("Asking the model for round 2")
    may_go_on.set()

    expect(page.locator("#result")).to_contain_text(f"admin/{name}@0.1.0", timeout=MINUTES)
    expect(page.locator("#round-2 .added")).to_contain_text("def solution(self):")
    expect(page.locator("#stage")).to_have_count(0)
    page.get_by_role("link", name="Open it").click()
    expect(page.locator(".model-written")).to_be_visible()
