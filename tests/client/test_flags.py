"""What a trainer is given once a writer has flagged something, and what it is told."""

import json
from types import SimpleNamespace

import pytest

from rollyard import trl

SUMS = "question,answer\n" + "".join(f"{n} and {n}?,{2 * n}\n" for n in range(4))


@pytest.fixture(scope="module")
def sums(admin, tmp_path_factory):
    """Its task 1 is flagged."""
    (table := tmp_path_factory.mktemp("flags") / "flagged-sums.csv").write_text(SUMS)
    name = admin.publish(table)
    flag(admin, f"environments/{name}/tasks", index=1)
    return name


def flag(admin, path, **place):
    admin.http.post(f"/api/v1/{path}/flag", json={"reason": "Wrong.", **place}).raise_for_status()


def test_a_listing_marks_flagged_tasks_and_indexes_leave_them_out(client, sums, caplog):
    listed = client.tasks(sums, "train", start=1, limit=2)
    assert [(task.index, task.flagged) for task in listed] == [(1, True), (2, False)]
    assert client.indexes(sums, "train") == [0, 2, 3]
    assert caplog.messages == [f"Left out 1 flagged task of {sums}, split 'train'."]


def test_a_split_with_no_end_needs_a_limit(client, workbench):
    assert client.indexes(workbench, "train", variant="endless", limit=2) == [0, 1]
    with pytest.raises(ValueError, match="Give a `limit`"):
        client.indexes(workbench, "train", variant="endless")


def test_a_flagged_member_stays_out_when_this_side_compares_anew(client, admin, sums, caplog):
    with client.start_group(sums, "train", 2, 4) as group:
        hack, right, wrong, left = group.episodes
        for episode, answer in ((hack, "4"), (right, "4"), (wrong, "5")):
            episode.step(answer)
        admin.http.post(f"/api/v1/episodes/{left.id}/close")
    flag(admin, f"episodes/{hack.id}")
    result = group.read()
    assert result.rewards == [None, 1, 0, None]
    assert result.advantages == pytest.approx([None, 1, -1, None], abs=1e-4)
    assert result.left_out == {"flagged": 1, "flagged_task": 0, "failed": 1}
    assert "1 flagged" in caplog.text
    assert group.read(include_flagged=True).rewards == [1, 1, 0, None]


def test_trl_gets_no_reward_for_a_flagged_task(openreward, sums, caplog):
    environment = openreward.environments.get(sums)
    with (
        environment.session(split="train", index=0) as sound,
        environment.session(split="train", index=1) as flagged,
    ):
        for session, answer in ((sound, "0"), (flagged, "2")):
            session.call_tool("submit", {"answer": answer})
        # All that `rollyard.trl` reads of TRL's adapter, which tests/trainers runs itself.
        rollouts = [
            SimpleNamespace(_session=each, _client=openreward, rewards=[1])
            for each in (sound, flagged)
        ]
        assert trl.episode_reward(rollouts) == [1, None]
        assert trl.episode_reward(rollouts, include_flagged=True) == [1, 1]
        assert trl.unless_failed(lambda **_: [7, 7])(environments=rollouts) == [7, None]
    assert caplog.messages == ["Left out of 2 rollouts: 1 of a flagged task."]


def test_the_export_command_says_what_it_left_out(admin, sums, tmp_path):
    for index in (0, 1):
        admin.start(sums, index=index, model="counted").step(text="2")
    command = "export", sums, "--model", "counted"
    assert "Quarantine left out 1: 1 of a flagged task." in admin.cli(*command).stderr
    for more, episodes, left_out in (([], 1, 1), (["--include-quarantined"], 2, 0)):
        result = json.loads(admin.cli(*command, *more, "-o", tmp_path / "out", "--json").stdout)
        assert result["episodes"] == episodes
        assert result["left_out"] == {"flagged": 0, "flagged_task": left_out, "failed": 0}
