import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from episodes.rewards.advantages import Outcome, compare
from rollyard._client import advantages


def finish(episode, reward):
    episode.call("pay", {"reward": reward, "finished": True})


def test_a_group_is_compared_and_a_provoked_fault_ranks_last(client, workbench):
    with client.start_group(workbench, "train", 1, 3, seed=5) as group:
        assert {episode.seed for episode in group.episodes} == {5}
        assert (group.read().status, group.read().advantages) == ("running", [None] * 3)
        for episode, reward in zip(group.episodes, ["1", "nan", "0"], strict=True):
            finish(episode, reward)
    result = group.read()
    assert (result.status, result.rewards) == ("done", [1, None, 0])
    assert (result.mean, result.variance) == (0.5, 0.25)
    assert result.advantages == pytest.approx([1, -2, -1], abs=1e-4)
    assert client.read_group(group.id) == result


def test_a_group_that_fails_at_its_reset_teaches_nothing(client, workbench):
    with client.start_group(workbench, "broken", 0, 2) as group:
        assert all(episode.done for episode in group.episodes)
    result = group.read()
    assert (result.rewards, result.advantages, result.mean) == ([None] * 2, [None] * 2, None)


@pytest.mark.parametrize("closes_get_through", [True, False])
def test_what_failed_on_this_side_is_left_out(impatient, proxy, workbench, closes_get_through):
    with impatient.start_group(workbench, "train", 0, 5) as group:
        won, stopped, crashed, _forgotten, closed_elsewhere = group.episodes
        finish(won, "1")
        with stopped:
            stopped.call("pay", {"reward": "0.5"})
        proxy.hub.admin.http.post(f"/api/v1/episodes/{closed_elsewhere.id}/close")
        proxy.fail("/close", [] if closes_get_through else itertools.repeat("request"))
        crashed.fail("The model's server is down.")
    result = group.read()
    assert result.rewards == [e.reward for e in group.episodes] == [1, 0.5, None, None, None]
    assert result.advantages == pytest.approx([1, -1, None, None, None], abs=1e-4)
    assert (result.status, result.mean, result.variance) == ("done", 0.75, 0.0625)
    assert result.episodes[2].fault.detail == "The model's server is down."


faults = st.builds(Outcome, st.none(), st.booleans())
scores = st.builds(
    Outcome, st.integers(-1000, 1000).map(lambda tenths: tenths / 10), st.just(False)
)


@given(st.lists(faults | scores, min_size=1, max_size=8))
def test_the_client_s_formula_is_the_hub_s(outcomes):
    expected = compare(outcomes)
    found = advantages.compare([o.reward for o in outcomes], [o.provoked for o in outcomes])
    assert found[0] == pytest.approx(expected.advantages, abs=1e-9)
    assert found[1:] == pytest.approx((expected.mean, expected.variance))
