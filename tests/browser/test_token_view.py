import pytest
from playwright.sync_api import expect

from tests.recordings import vocabulary
from tests.recordings.recorded import Recording, TokenModel, user
from tests.recordings.vocabulary import END, encode, letter_by_letter

PHONE = {"width": 360, "height": 740}


@pytest.mark.slow
def test_an_episode_s_tokens_are_read_by_pointer_and_by_keys(
    visit, admin, workbench, scripted, tmp_path
):
    episode, model = admin.start(workbench), TokenModel(scripted)
    recording = Recording(
        admin, model.register(admin, vocabulary.write(tmp_path)), episode=episode.id
    )
    model.says([*letter_by_letter("hello"), END], "Oslo", "city")
    reply = recording.chat(user("Hi"))
    for question in ("Where?", "And?"):
        recording.chat(user("Hi"), reply, user(question))
    episode.call("pay", reward="1", finished=True)
    at = len(model.exchanges[0].prompt)

    page = visit(admin, f"/episodes/{episode.id}/", viewport=PHONE)
    page.get_by_role("link", name="Tokens", exact=True).click()
    inspector = page.locator("#inspector")
    expect(page.locator(".run.trained .tokens")).to_have_text(["hello<|im_end|>", "Oslo<|im_end|>"])
    page.locator(".run.trained").last.get_by_text("Oslo").hover()
    expect(inspector).to_contain_text("log-probability -1.0001 (36.8%)")

    expect(page.locator("#drift")).to_contain_text("other ids in 1 place.")
    page.locator("#drift").get_by_role("link").press("Enter")
    page.keyboard.press("ArrowRight")
    expect(inspector).to_contain_text(f"token {at + 1}id {encode('e')[0]}")
    expect(inspector).to_contain_text(f"encoded again: hello ({encode('hello')[0]})")
    page.keyboard.press("ArrowUp")
    expect(inspector).to_contain_text("<|im_start|>token 0")

    page.locator(".leaving").get_by_role("link", name="Sequence 1").click()
    expect(page.locator("#fork")).to_contain_text("Message 2 is not that of call 1.")
    expect(page.locator(".current")).to_have_text("A")
    expect(page.locator(".run.elsewhere")).to_contain_text("trained in sequence 0")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
