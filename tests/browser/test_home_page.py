from playwright.sync_api import expect


def test_first_steps_fold_by_keyboard_and_stay_folded(visit):
    page = visit(None, "/", viewport={"width": 360, "height": 700})
    expect(page.locator("#step-author")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_text("First steps").press("Enter")
    page.reload()
    expect(page.get_by_text("First steps")).to_be_visible()
    expect(page.locator("#step-author")).to_be_hidden()
