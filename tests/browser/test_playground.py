from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.schemas import Trip, offering

HOSTILE = '"></option></textarea><img src=x onerror="alert(1)">'


def episode_id(page):
    page.wait_for_url("**episode=*")
    return parse_qs(urlsplit(page.url).query)["episode"][0]


def move(page, tool):
    page.get_by_label("Action").select_option(label=tool)
    return page.locator("[data-move]:visible")


def call(page, tool, **typed):
    form = move(page, tool)
    for name, text in typed.items():
        form.get_by_role("textbox", name=name).fill(text)
    form.get_by_role("button", name="Call").click()


def test_an_episode_is_played_resumed_and_played_again(visit, admin, workbench):
    page = visit(admin, f"/envs/{workbench}/playground/?split=exam&index=2")
    page.get_by_label("Seed").fill(str(2**63 - 1))
    page.get_by_role("button", name="Start", exact=True).click()
    first = episode_id(page)
    expect(page.locator("#prompt")).to_contain_text("Task 2, prompt 1.")
    call(page, "echo", text=f"Two\n{HOSTILE}")
    expect(page.locator("#step-0 .turn").last).to_contain_text(HOSTILE)
    call(page, "picture")
    expect(page.locator("#step-1 img")).to_have_js_property("naturalWidth", 1)

    page.reload()
    move(page, "pay").get_by_label("finished").select_option("true")
    call(page, "pay", reward="0.25")
    expect(page.locator("#reward")).to_have_text("Reward 0.25")
    stored = admin.get(f"episodes/{first}")
    facts = [stored[key] for key in ("status", "steps", "model", "split", "seed")]
    assert facts == ["finished", 3, "human", "exam", 2**63 - 1]

    page.get_by_role("button", name="Play again").click()
    page.wait_for_url(lambda url: first not in url)
    call(page, "python", source="1 / 0")
    expect(page.locator("#fault")).to_contain_text("ZeroDivisionError")
    expect(page.locator("#reward")).to_have_text("no reward")
    page.get_by_role("link", name="Open the trajectory").click()
    expect(page.locator("#summary")).to_contain_text("exam/2")


def test_forms_follow_the_schemas_of_tools_that_appear(visit, admin, workbench):
    page = visit(admin, f"/envs/{workbench}/playground/")
    page.get_by_label("Variant").select_option("endless")
    page.wait_for_url("**variant=endless")
    page.get_by_role("button", name="Start a random task").click()
    steps = f"episodes/{episode_id(page)}/steps"
    odd = {"description": HOSTILE, "properties": {HOSTILE: {"enum": [HOSTILE]}}}
    call(page, "python", source=offering(plan=Trip.model_json_schema(), **{HOSTILE: odd}))
    expect(page.locator("#step-0")).to_contain_text("Added: plan")

    form = move(page, "plan")
    form.get_by_label("insured").select_option("false")
    form.get_by_label("pace").select_option("fast")
    form.get_by_label("Send null").check()
    for town in ("Bergen", "Oslo"):
        form.get_by_role("button", name="Add to stops").click()
        page.keyboard.type(town)
    form.get_by_role("button", name="Remove this item").first.click()
    form.get_by_label("Include home").check()
    form.get_by_role("group", name="home").get_by_label("nights").fill("02")
    call(page, "plan", title="007", budget=".5", ticket="1.5", extra='{"k": [1]}')
    expect(form.get_by_label("ticket")).to_have_js_property(
        "validationMessage", "Enter a whole number."
    )
    call(page, "plan", ticket=str(2**60 + 1))
    expect(page.locator("#step-1")).to_be_visible()
    expected = {
        **{"title": "007", "budget": 0.5, "ticket": 2**60 + 1, "insured": False, "pace": "fast"},
        **{"note": None, "stops": [{"town": "Oslo"}], "home": {"town": "", "nights": 2}},
        "extra": {"k": [1]},
    }

    form = move(page, HOSTILE)
    form.get_by_role("combobox").select_option(index=1)
    form.get_by_label("Edit as JSON").check()
    form.get_by_label("Input as JSON").press("Control+Enter")
    expect(page.locator("#step-2")).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)
    inputs = [step["action"]["calls"][0]["input"] for step in admin.get(steps)["results"]]
    assert inputs[1:] == [expected, {HOSTILE: HOSTILE}]


def test_a_step_whose_reply_is_lost_runs_once_and_then_the_player_gives_up(visit, admin, workbench):
    episode = admin.start(workbench)
    page = visit(admin, f"/envs/{workbench}/playground/?episode={episode.id}")
    page.evaluate("""() => {
        const real = fetch;
        window.sent = 0;
        window.fetch = async (url, options) => {
            const response = await real(url, options);
            if (String(url).endsWith("/steps") && ++sent === 1) throw new TypeError("Lost");
            return response;
        };
    }""")
    call(page, "count")
    page.wait_for_function("() => sent === 2")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Give up").click()
    expect(page.locator(".play-result")).to_contain_text("abandoned")
    expect(page.locator("#steps .step")).to_have_count(1)
    expect(page.locator("#refusal")).to_be_hidden()


def test_text_is_the_answer_where_there_is_a_terminal_tool(visit, admin, gallery):
    page = visit(admin, f"/envs/{gallery}/playground/?variant=chat")
    page.get_by_role("button", name="Start", exact=True).click()
    page.get_by_label("Your answer").fill("yes")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#reward")).to_have_text("Reward 1")
