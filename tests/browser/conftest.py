import pytest
from playwright.sync_api import expect, sync_playwright

from tests import programs

# The flag takes the place of Playwright's own, so this begins with what that turns off.
FEATURES_OFF = [
    *("AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync"),
    *("DestroyProfileOnBrowserClose", "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades"),
    *("LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    *("PaintHolding", "PreconnectToSearch", "ThirdPartyStoragePartitioning", "Translate"),
    # Each window would start renderers for an address bar that nobody sees.
    *("InitialWebUI", "PreloadTopChromeWebUI", "WebUIOmniboxAimPopup", "WebUIOmniboxPopup"),
    *("SpareRendererForSitePerProcess", "WebUIReloadButton"),
]
QUIET = [
    f"--disable-features={','.join(FEATURES_OFF)}",
    "--disable-background-networking",
    "--disable-quic",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run: Playwright's event loop would break asyncio.run and the ORM."""
    chromium = programs.require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def logins():
    """Each user's cookies, since checking a password is slow by design."""
    return {}


@pytest.fixture
def visit(browser, hub, logins):
    """Open a page as a user, or as nobody. Any error in its console fails the test."""
    contexts, errors = [], []

    def note(message):
        # Chromium logs a page's own 4xx too. Tests that expect one check its status.
        is_status = "status of 4" in message.text and message.location["url"].endswith("/")
        if message.type == "error" and not is_status:
            errors.append(message.text)

    def open_page(user, path, **options):
        context = browser.new_context(base_url=hub.url, storage_state=logins.get(user), **options)
        contexts.append(context)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(str(error)))
        if user and user not in logins:
            page.goto("/accounts/login/")
            page.get_by_label("Name").fill(user.name)
            page.get_by_label("Password").fill(user.password)
            page.get_by_role("button", name="Log in").click()
            page.wait_for_url("/")
            logins[user] = context.storage_state()
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
