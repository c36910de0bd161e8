import json
import re

from playwright.sync_api import expect

HOSTILE = '</pre><script>document.title = "taken"</script><img src=x onerror="alert(1)">'


def test_a_trajectory_shows_its_prompt_calls_results_image_and_rewards(visit, admin, workbench):
    episode = admin.start(workbench, index=3, seed=41)
    episode.step(text="Let me look.", tool="echo", input={"text": "hello there"})
    episode.call("picture")
    episode.call("no_such_tool")
    episode.call("pay", reward="0.9999999", finished=True, metadata={"why": "nearly"})

    page = visit(admin, episode.opening["page"])
    for fact in ("finished", "workbench", "train/3", "41", "admin"):
        expect(page.locator("#summary")).to_contain_text(fact)
    expect(page.locator("main")).to_contain_text(re.compile(r"1\.0\.0.*over REST", re.DOTALL))
    expect(page.locator("#reward")).to_have_text("0.9999999")
    expect(page.locator("#prompt")).to_contain_text("Task 3, prompt 1.")
    expect(page.locator("#step-0 .turn")).to_contain_text(["Let me look.", "echo", "hello there"])
    expect(page.locator("#step-1 img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator("#step-2")).to_contain_text("The agent's own error")
    expect(page.locator("#step-3")).to_contain_text('{"why": "nearly"}')
    expect(page.locator("#step-3 .step-reward")).to_have_text("reward 0.9999999")


def test_a_fault_a_zero_and_no_reward_look_different(visit, admin, workbench):
    failed, zero, unpaid = (admin.start(workbench) for _ in range(3))
    failed.call("python", source="1 / 0")
    zero.call("pay", reward="0", finished=True)
    unpaid.call("pay", finished=True)

    page = visit(admin, failed.opening["page"])
    expect(page.locator("#reward")).to_have_text("no reward")
    for fact in ("Source: environment", "Kind: exception", "ZeroDivisionError", "server.py"):
        expect(page.locator("#fault")).to_contain_text(fact)

    page.goto(zero.opening["page"])
    expect(page.locator("#reward")).to_have_text("0")
    expect(page.locator("#fault")).to_have_count(0)

    page.goto(unpaid.opening["page"])
    expect(page.locator("main")).to_contain_text("gave no reward")


def test_hostile_html_in_a_trajectory_stays_text(visit, admin, workbench):
    episode = admin.start(workbench)
    episode.step(text=HOSTILE, tool="echo", input={"text": HOSTILE})
    episode.step(tool=HOSTILE, input={HOSTILE: HOSTILE})
    episode.call("pay", metadata={HOSTILE: HOSTILE})
    svg = "ImageBlock(data='PHN2Zy8+', mimeType='image/svg+xml')"
    episode.call("python", source=f"output = ToolOutput(blocks=[{svg}])")
    episode.call("python", source=f"raise ValueError({HOSTILE!r})")

    page = visit(admin, episode.opening["page"])
    for place in ("#step-0", "#step-1", "#fault"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    expect(page.locator("#step-3")).to_contain_text("is not shown")
    expect(page.locator("main script, main img")).to_have_count(0)


def test_a_change_of_tools_is_shown_at_its_step(visit, admin, workbench):
    episode = admin.start(workbench, variant="endless")
    episode.call("count")
    episode.close()
    page = visit(admin, episode.opening["page"])
    expect(page.locator("#step-0")).to_contain_text("Added: bonus")


def test_a_conversation_is_shown_with_its_roles(visit, admin, gallery):
    episode = admin.start(gallery, variant="chat")
    episode.step(text="yes")
    page = visit(admin, episode.opening["page"])
    expect(page.locator("#prompt .role")).to_contain_text(["system", "assistant", "user"])
    expect(page.locator("#prompt")).to_contain_text("Hm.")
    expect(page.locator("#step-0 .turn")).to_contain_text(["yes", "Noted."])


def test_a_custom_task_whose_prompt_was_never_asked_for_says_both(visit, admin, workbench):
    session = {"X-Session-ID": "pages-custom", "X-Deployment": workbench}
    admin.http.post("/create", headers=session, json={"task_spec": {"own": 1}}).raise_for_status()
    admin.http.post("/delete", headers=session).raise_for_status()
    page = visit(admin, admin.get("episodes", limit=1)["results"][0]["page"])
    expect(page.locator("#summary")).to_contain_text("custom")
    expect(page.locator("#prompt")).to_contain_text("The client never asked for the prompt.")


def test_long_outputs_are_folded(visit, admin, workbench):
    episode = admin.start(workbench)
    episode.call("python", source="result = 'x' * 1_000_000")
    episode.close()

    page = visit(admin, episode.opening["page"], viewport={"width": 375, "height": 700})
    assert len(page.content()) < 200_000
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    whole = page.locator("#step-0 .more a").get_attribute("href")
    assert "x" * 1_000_000 in page.request.get(whole).text()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download JSON").click()
    assert json.loads(download.value.path().read_text())["steps"] == episode.trajectory()


def test_links_keys_the_outline_and_the_chart_lead_to_steps(visit, admin, workbench):
    episode = admin.start(workbench)
    for seq in range(54):
        episode.call("pay", reward="0.5" if seq == 3 else None)
    episode.call("no_such_tool")
    episode.close()

    page = visit(admin, f"{episode.opening['page']}?step=20")
    expect(page.locator(".step h3")).to_have_text([f"Step {seq}" for seq in range(20, 55)])
    page.keyboard.press("j")
    expect(page.locator("#step-21")).to_be_focused()
    assert page.url.endswith("?step=21#step-21")
    page.locator("#outline a", has_text="error").click()
    expect(page.locator("#step-54")).to_be_in_viewport()
    page.keyboard.press("k")
    expect(page.locator("#outline [aria-current]")).to_have_attribute("data-step", "53")

    page.locator("#chart a").click()
    expect(page.locator("#step-3")).to_be_focused()
    page.keyboard.press("g")
    page.keyboard.type("19\n")
    expect(page.locator("#step-19")).to_be_in_viewport()


def test_a_running_episode_is_followed_without_moving_a_reader(visit, admin, workbench):
    episode = admin.start(workbench)
    tall = "line\n" * 30
    episode.call("echo", text=tall)
    page = visit(admin, episode.opening["page"])
    episode.call("echo", text=HOSTILE)
    expect(page.locator("#step-1")).to_contain_text(HOSTILE)
    assert page.evaluate("scrollY") == 0

    page.get_by_role("link", name="Follow").click()
    episode.call("echo", text=tall)
    episode.call("pay", reward="1", finished=True)
    expect(page.locator("#reward")).to_have_text("1")
    expect(page.locator("#step-3")).to_be_in_viewport()
    expect(page.locator("#end")).to_contain_text("finished")
    expect(page.locator("#outline a")).to_have_count(4)
    expect(page.locator("#chart title")).to_have_text("Step 3: 1")
    expect(page.locator("main script, main img")).to_have_count(0)


def test_an_outsider_gets_404_for_the_episode_of_another(visit, admin, outsider, workbench):
    address = admin.start(workbench).close()["page"]
    page = visit(outsider, "/episodes/")
    assert address not in page.content()
    assert page.goto(address).status == 404
    expect(page.get_by_role("heading")).to_have_text("There is nothing here for you")
