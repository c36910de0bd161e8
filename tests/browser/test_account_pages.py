import httpx
from playwright.sync_api import expect


def test_logging_in_leads_back_to_the_page_that_was_wanted(visit, admin):
    page = visit(None, "/publish/")
    page.get_by_label("Name").fill("admin")
    page.get_by_label("Password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("do not match")

    page.get_by_label("Password").fill(admin.password)
    page.keyboard.press("Enter")
    expect(page).to_have_url("/publish/")

    page.get_by_role("button", name="Account: admin").click()
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_role("banner").get_by_role("link", name="Log in")).to_be_visible()


def test_a_token_is_shown_once_and_works_until_it_is_revoked(visit, hub, admin):
    page = visit(admin, "/accounts/tokens/", permissions=["clipboard-read", "clipboard-write"])
    page.get_by_label("Name of a new token").fill("notebook")
    page.get_by_role("button", name="Make a token").click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    key = page.evaluate("navigator.clipboard.readText()")

    def status():
        return httpx.get(f"{hub.url}/api/v1/episodes", headers={"X-API-Key": key}).status_code

    assert status() == 200
    page.reload()
    assert key not in page.content()
    expect(page.get_by_role("button", name="Revoke notebook")).to_have_count(1)

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Revoke notebook").click()
    expect(page.get_by_role("button", name="Revoke notebook")).to_have_count(0)
    assert status() == 401


def test_nobody_revokes_the_token_of_another(visit, admin, outsider):
    action = visit(admin, "/accounts/tokens/").locator("td form").first.get_attribute("action")
    page = visit(outsider, "/accounts/tokens/")
    csrf = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    assert page.request.post(action, form={"csrfmiddlewaretoken": csrf}).status == 404


def test_a_form_without_its_cookie_says_what_to_do(visit, admin):
    page = visit(admin, "/accounts/tokens/")
    page.context.clear_cookies(name="csrftoken")
    page.get_by_role("button", name="Account: admin").click()
    page.get_by_role("button", name="Log out").click()
    expect(page.get_by_role("heading")).to_have_text("The form has expired")


def test_an_owner_makes_an_organisation_and_invites_a_newcomer(visit, admin):
    page = visit(admin, "/")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Account: admin").click()
    page.get_by_role("link", name="Organisations").click()
    page.get_by_label("Name of a new organisation").fill("guild")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Leave").click()
    expect(page.get_by_role("alert")).to_contain_text("last owner of guild")
    page.get_by_role("link", name="Invitations").click()
    page.get_by_label("Role", exact=True).select_option("writer")
    page.get_by_role("button", name="Make a link").click()

    guest = visit(None, page.locator("#new-invitation code").inner_text())
    expect(guest.get_by_role("main")).to_contain_text("admin invites you to join guild as writer")
    guest.get_by_label("Name").fill("apprentice")
    for label in ("Password", "Password again"):
        guest.get_by_label(label, exact=True).fill("seven quiet lanterns")
    guest.keyboard.press("Enter")
    expect(guest.get_by_role("button", name="Account: apprentice")).to_be_visible()

    page.get_by_role("link", name="Members").click()
    page.get_by_label("Role of apprentice").select_option("reader")
    page.get_by_role("button", name="Save the role: apprentice").click()
    page.get_by_role("link", name="Activity").click()
    expect(page.get_by_role("listitem").first).to_contain_text("from writer to reader")
