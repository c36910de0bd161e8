from playwright.sync_api import expect

from tests.evaluations import sums

PHONE = {"width": 360, "height": 740}


def test_evaluate_leads_to_a_ranked_row_and_that_to_a_trajectory(visit, admin, scripted, tmp_path):
    environment = admin.publish(sums.write(tmp_path), "--name", "ranked-sums")
    skills = {"able": 30, "poor": 4}
    scripted.script = lambda body: (
        sums.right(body) if sums.task(body) < skills[body["model"]] else "I cannot say."
    )
    able, poor = (
        scripted.register(admin, served_as=name, input_price=price, output_price=price)
        for name, price in (("able", 10), ("poor", 1))
    )
    rival = sums.Evaluation(admin, environment, poor)

    page = visit(admin, f"/envs/{environment}/")
    page.get_by_role("link", name="Evaluate", exact=True).click()
    page.get_by_label("Model", exact=True).select_option(able)
    page.get_by_role("button", name="Start the evaluation").click()
    expect(page.locator("#status")).to_have_text("complete", timeout=180_000)
    assert rival.ended()["status"] == "complete"

    page.get_by_role("link", name="See the leaderboard").click()
    expect(page.locator("#ranking .board-rank")).to_have_text(["1", "2"])
    expect(page.locator("#ranking .name")).to_have_text([able, poor])
    expect(page.locator("#plot .point")).to_have_count(2)
    page.get_by_role("link", name="0.750", exact=True).click()
    expect(page.locator("#episode-rows tr")).to_have_count(sums.TASKS)
    page.locator("#episode-rows tr").nth(7).get_by_role("link").first.click()
    expect(page.locator("main")).to_contain_text("7 + 1000?")
    expect(page.locator("#step-0")).to_contain_text("1007")

    page.set_viewport_size(PHONE)
    page.goto(f"/envs/{environment}/leaderboard/")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.get_by_role("link", name="Compare").press("Enter")
    expect(page.locator("#verdict")).to_contain_text(f"{able} is better.")
    page.get_by_role("link", name="Pass rates").click()
    page.get_by_role("link", name="10 Too hard").click()
    page.get_by_role("link", name="30 + 1000?").click()
    page.locator("#attempts .badge").first.click()
    expect(page.locator("#step-0")).to_contain_text("I cannot say.")
