import pytest
from playwright.sync_api import expect

from rollyard import Client

PHONE = {"width": 360, "height": 700}


@pytest.mark.slow
def test_from_the_list_to_the_episode_behind_a_cell(visit, admin, workbench):
    pool = {"environment": workbench, "variant": "workbench", "split": "train"}
    with Client(admin.hub.url, admin.token) as client:
        made = client.create_curriculum(2, environments=[pool], strategy="beta", name="Browsed")
        group = made.start_group(made.batch(0).tasks[0], 3)
        for episode, reward in zip(group.episodes, ("0", "1", "nan"), strict=True):
            episode.call("pay", {"reward": reward, "finished": True})
        made.batch(1)

    page = visit(admin, "/", viewport=PHONE, color_scheme="dark")
    page.get_by_role("link", name="Training", exact=True).click()
    page.get_by_role("link", name="Curricula", exact=True).click()
    page.get_by_role("link", name="Browsed").click()
    expect(page.get_by_role("img", name="Reward variance, from 0.25 to none")).to_be_visible()
    page.get_by_label("What the colour shows").get_by_text("Variance").click()
    expect(page).to_have_url(f"{made.url}?show=variance#environments")
    expect(page.locator("td .unknown")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.get_by_title("Step 0: 2 chosen, reward variance 0.25").click()
    page.get_by_role("link", name="0", exact=True).first.press("Enter")
    expect(page.get_by_role("heading", name="Step 0")).to_be_visible()
    rewards = page.locator("td .pick-rewards a")
    expect(rewards).to_have_text(["0", "1", "null"])
    colours = rewards.evaluate_all("all => all.map(a => getComputedStyle(a).backgroundColor)")
    assert len(set(colours)) == 3
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    rewards.last.click()
    expect(page).to_have_url(group.episodes[2].url)
