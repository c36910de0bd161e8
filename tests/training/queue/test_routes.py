import pytest

from accounts.models import User
from hub.monitoring import metrics, overview
from tests import rows
from tests.training.queue import yard

API = "/api/v1/training"


@pytest.fixture
def runs(team):
    """The outsider's first has the only slot, and the writer's is behind their second."""
    yard.worker(gpus=1, has_vllm=False)
    yard.standing(first := yard.run(team.outsider))
    made = first, yard.run(team.outsider, urgent=True), yard.run(team.writer)
    yard.standing(*made)
    return made


def test_a_user_learns_their_place_in_the_queue_and_nothing_of_others_runs(team, runs):
    client = rows.program(team.writer)
    queue, devices = (client.get(f"{API}/{listed}") for listed in ("queue", "devices"))
    (own,) = queue.json()["results"]
    assert (own["run"], own["position"]) == (str(runs[2].id), 2)
    assert queue.json()["depth"] == {"gpu": 0, "cpu": 2}
    assert [(each["kind"], each["state"], each["run"]) for each in devices.json()["results"]] == [
        ("gpu", "unavailable", None),
        ("cpu", "busy", None),
    ]
    assert "outsider" not in queue.text + devices.text


def test_the_operator_sees_the_whole_queue_and_reorders_it(team, runs):
    operator = User.objects.create_superuser("operator")
    client = rows.program(operator)

    def owners(client):
        return [each["owner"] for each in client.get(f"{API}/queue").json()["results"]]

    assert (owners(client), owners(rows.program(operator, ["read"]))) == (
        ["outsider", "writer"],
        [],
    )
    assert client.get(f"{API}/devices").json()["results"][1]["run"] == str(runs[0].id)
    reply = client.post(f"{API}/{runs[1].id}/priority", {"urgent": False}, "application/json")
    assert (reply.json(), owners(client)) == (
        {"priority": 0, "urgent": False},
        ["writer", "outsider"],
    )


def test_a_writer_changes_a_priority_but_cannot_make_a_run_urgent(team, runs):
    def send(**body):
        path = f"{API}/{runs[2].id}/priority"
        return rows.program(team.writer).post(path, body, "application/json")

    assert send(priority=9).json() == {"priority": 9, "urgent": False}
    refused = send(priority=1, urgent=True), send(priority=101), send()
    assert [each.status_code for each in refused] == [403, 422, 422]
    runs[2].refresh_from_db()
    assert runs[2].priority == 9


def test_a_run_is_paused_resumed_and_cancelled(team, runs):
    client = rows.program(team.writer)
    verbs = "pause", "pause", "resume", "cancel", "cancel", "resume"
    replies = [client.post(f"{API}/{runs[2].id}/{verb}").json() for verb in verbs]
    assert [each.get("status") or each["code"] for each in replies] == [
        *("paused", "paused", "queued", "cancelled", "cancelled", "ended")
    ]
    assert replies[0]["waiting"] == "writer paused it."


def test_the_metrics_count_waiting_runs_apart_from_the_backlog_of_jobs(runs):
    samples = [sample for family in metrics._of_the_training() for sample in family.samples]
    assert {(each.name, *each.labels.values()): each.value for each in samples if each.value} == {
        ("rollyard_training_runs_queued", "cpu"): 2,
        ("rollyard_training_devices", "cpu", "busy"): 1,
        ("rollyard_training_devices", "gpu", "unavailable"): 1,
    }
    assert overview._backlog().queued == 0
