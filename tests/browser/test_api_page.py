import pytest
from playwright.sync_api import expect


@pytest.mark.slow
def test_the_api_is_browsed_and_tried_with_nothing_from_another_host(visit, hub, admin):
    page, asked = visit(None, "/"), []
    page.set_default_timeout(120_000)  # Swagger UI draws every route before it answers.
    page.on("request", lambda request: asked.append(request.url))
    page.get_by_role("link", name="API", exact=True).click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.get_by_label("auth-bearer-value").fill(admin.token)
    page.get_by_role("button", name="Apply credentials").first.click()
    page.get_by_role("button", name="Close", exact=True).first.click()
    page.get_by_placeholder("Filter by tag").fill("Accounts")
    page.get_by_text("Ask whose token this is").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"name": "admin"')
    assert all(url.startswith((hub.url, "data:")) for url in asked)
