"""Any gateway takes any call of a recording."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.clusters import BENCH
from tests.recordings import vocabulary
from tests.recordings.recorded import Recording, TokenModel, user
from tests.recordings.vocabulary import END, letter_by_letter
from tests.scripted import refusal

pytestmark = pytest.mark.services


@pytest.fixture
def model(scripted):
    return TokenModel(scripted, lambda body: [*letter_by_letter("hello"), END])


@pytest.fixture
def record(cluster, model, tmp_path):
    def opened(**options):
        recording = Recording(cluster.admin, name, **options)
        recording.base_url = f"{cluster.nginx.url}/recordings/{recording.id}/v1"
        return recording

    name = model.register(cluster.admin, vocabulary.write(tmp_path))
    return opened


def test_agents_that_share_a_recording_through_round_robin_each_leave_a_sequence(record, model):
    def talk(agent):
        messages = []
        for turn in range(6):
            messages.append(user(f"Agent {agent}, turn {turn}"))
            messages.append(recording.chat(*messages))

    recording = record()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, range(4)))

    sequences, seen = recording.sequences(), [each.prompt + each.ids for each in model.exchanges]
    assert [len(each["calls"]) for each in sequences] == [6] * 4
    assert all(each["token_ids"] in seen for each in sequences)


def test_a_fault_fails_the_episode_wherever_the_call_came_in(cluster, record, model):
    episode = cluster.start_on("b", lambda: cluster.admin.start(BENCH))
    recording = record(episode=episode.id)
    recording.base_url = recording.base_url.replace(cluster.nginx.url, cluster.a.url)
    model.says(refusal(500))
    assert recording.post(user("Hi")).status_code == 502
    assert episode.read()["fault"]["source"] == "model"
