from playwright.sync_api import expect


def test_a_writer_works_through_the_queue_by_keyboard_alone(visit, admin, tmp_path):
    (table := tmp_path / "reviewed-sums.csv").write_text("question,answer\n2+2?,4\n1+1?,2\n")
    name = admin.publish(table)
    won, lost = admin.start(name, index=0), admin.start(name, index=1)
    for episode in (won, lost):
        episode.step(text="4")

    page = visit(admin, f"/envs/{name}/review/")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def leave_by(key, episode=None):
        with page.expect_navigation():
            press(key)
        if episode:
            expect(page.locator("#episode")).to_have_text(episode.id)

    def stored(episode):
        return admin.get(f"episodes/{episode.id}/quarantine")

    expect(page.get_by_role("link", name="Start reviewing")).to_be_focused()
    leave_by("Enter", won)
    leave_by("s", lost)
    leave_by("p", won)
    press("j")
    expect(page.locator("#step-0")).to_be_focused()
    press("m", "t", "1", "2", "2", "3", "3", "3", "c")
    page.keyboard.type("it pays, just 1 sum")  # Each of these would be a key outside the note.
    press("Escape")
    leave_by("Enter", lost)
    review = stored(won)["review"]
    assert (
        review.items()
        >= {
            **{"blame": "environment", "flag_task": True, "note": "it pays, just 1 sum"},
            **{"fresh_observation": True, "reward_follows_goal": False, "clean_start": None},
        }.items()
    )
    assert stored(won)["quarantine"] == "flagged"

    leave_by("p", won)
    expect(page.get_by_role("checkbox", name="Its task too")).to_be_checked()
    leave_by("u", won)
    assert stored(won) == {"quarantine": None, "flags": [], "task_flags": [], "review": None}
    press("t", "n")
    leave_by("Enter", lost)
    press("m")
    leave_by("Enter")

    expect(page.get_by_role("alert")).to_contain_text("No episode is left to review")
    expect(page.locator("#blames tr").last.locator("td")).to_have_text(["All", "1", "0", "1"])
    page.locator("#blames a").first.focus()
    leave_by("Enter")
    expect(page.locator("#reviews li")).to_contain_text([won.id[-8:]])
    expect(page.locator("#reviews li")).to_have_count(1)
