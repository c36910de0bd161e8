from playwright.sync_api import expect


def listed(page):
    links = page.locator("tbody td:first-child a")
    return links.evaluate_all("links => links.map((link) => link.pathname)")


def test_the_list_is_newest_first_paged_and_filtered_in_the_url(visit, hub, workbench):
    player = hub.add_user("list-player")
    page = visit(player, f"/envs/{workbench}/episodes/")
    expect(page.locator("main")).to_contain_text("No episodes yet")
    failed = player.start(workbench, split="broken").opening["page"]
    closed = [player.start(workbench).close()["page"] for _ in range(51)]

    page.reload()
    assert listed(page) == closed[:0:-1]
    page.get_by_role("link", name="Older").click()
    page.wait_for_url("**after=*")
    assert listed(page) == [closed[0], failed]

    page.get_by_label("Status").select_option("failed")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**/episodes/?status=failed")
    assert listed(page) == [failed]


def test_bars_open_their_episodes_and_the_list_downloads(visit, admin, workbench):
    model = "=<b>bars</b>"
    failed, zero, unpaid = (admin.start(workbench, model=model) for _ in range(3))
    failed.call("python", source="1 / 0")
    zero.call("pay", reward="0", finished=True)
    unpaid.call("pay", finished=True)

    page = visit(admin, f"/episodes/?model={model}", viewport={"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.locator("main b")).to_have_count(0)
    for title, episode in {"reward 0": zero, "failed": failed, "ended with no": unpaid}.items():
        with page.expect_navigation():
            page.get_by_role("link", name=f"1 episode: {title}").press("Enter")
        assert listed(page) == [episode.opening["page"]]
        page.go_back()

    with page.expect_download() as download:
        page.get_by_role("link", name="Download this list as CSV").click()
    assert download.value.path().read_text().count(f"'{model}") == 3
