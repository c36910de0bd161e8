import pytest
from playwright.sync_api import expect

from tests.monitoring import fleets


@pytest.fixture
def spare(hub):
    fleets.add_stopped(hub, "idle")
    yield "idle"
    hub.query("DELETE FROM nodes_node WHERE name = 'idle'")


@pytest.mark.slow
def test_the_page_follows_the_hub_and_drains_a_node(visit, hub, admin, workbench, spare):
    episode = admin.start(workbench)
    page = visit(admin, "/")
    page.get_by_role("button", name="Account: admin").click()
    page.get_by_role("link", name="Nodes").click()
    for service in ("database", "broker", "storage"):
        expect(page.locator(f"#{service} .badge")).to_have_text("up")
    page.get_by_role("button", name=f"Drain {spare}").click()
    resume = page.get_by_role("button", name=f"Resume {spare}")
    expect(resume).to_be_visible()

    templates = page.locator(".node.serving details")
    templates.locator("summary").click()
    hub.query("UPDATE nodes_node SET draining = false WHERE name = ?", spare)
    expect(resume).to_be_hidden()
    expect(templates.get_by_role("link", name=workbench).first).to_be_visible()
    expect(templates.locator("summary")).to_be_focused()
    expect(page.locator("#stale")).to_be_hidden()
    episode.close()
