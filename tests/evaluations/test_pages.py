"""Starting, steering and reading evaluations, with no worker to play them."""

import html
import re

import pytest
from django.db.models.functions import Now

from accounts.models import Scope
from evaluations import steering, tallies, trials
from evaluations.models import Evaluation
from inference.models import Model
from jobs.models import Job
from nodes.models import Node
from tests import rows
from tests.evaluations import scored
from tests.evaluations.scored import TRUNCATED
from tests.rows import FAILED, PROVOKED

FORM = "/envs/acme/quiz/evaluate/"


@pytest.fixture
def benchmark(team):
    return scored.benchmark(scored.release(team.writer, manifest='[tasks]\nheld_out = ["test"]\n'))


@pytest.fixture
def model(team):
    facts = {"name": "small", "url": "http://model.invalid/v1", "served_as": "small-1"}
    return Model.objects.create(owner=team.organisation, created_by=team.writer, **facts)


def figure(page, id):
    """Its text, and the address that it opens."""
    address, text = re.search(rf'id="{id}" href="([^"]+)">([^<]+)<', page.text).groups()
    return text, html.unescape(address)


def test_the_form_says_how_to_get_a_model_when_there_is_none(team, benchmark):
    page = rows.browser(team.reader).get(FORM)
    assert "No models yet" in page.text
    assert "rollyard model serve" in page.text


def test_the_form_starts_what_the_api_would(team, benchmark, model):
    typed = {"model": "acme/small", "benchmark": benchmark.id, "limit": "5", "rollouts": "2"}
    sent = rows.browser(team.reader).post(FORM, typed | {"system_prompt": "Think.\r\nAnswer."})
    started = Evaluation.objects.get()
    assert sent.url == started.get_absolute_url()
    wanted = {"environment": "acme/quiz", "limit": 5, "rollouts": 2}
    wanted["harness"] = {"system_prompt": "Think.\nAnswer."}
    made = rows.program(team.reader).post("/api/v1/benchmarks", wanted, "application/json")
    assert made.json()["id"] == started.benchmark_id

    page = rows.browser(team.reader).get(sent.url)
    assert "Waiting for a worker" in page.text
    assert "hx-trigger" in page.text
    assert started.benchmark_id in page.text


@pytest.mark.parametrize(("ticked", "records"), [({}, True), ({"no_record": "on"}, False)])
def test_the_form_records_a_model_that_gives_token_ids(team, benchmark, model, ticked, records):
    browser = rows.browser(team.reader)
    assert "no_record" not in browser.get(FORM).text
    Model.objects.update(api=Model.Api.TOKENS)
    assert "no_record" in browser.get(FORM).text
    browser.post(FORM, {"model": "acme/small"} | ticked)
    assert Evaluation.objects.get().record == records


@pytest.mark.parametrize(("field", "value"), [("rollouts", "0"), ("model", "acme/large")])
def test_a_mistake_in_the_form_loses_nothing_that_was_typed(team, benchmark, model, field, value):
    typed = {"model": "acme/small", "system_prompt": "A long prompt.", field: value}
    page = rows.browser(team.reader).post(FORM, typed)
    assert page.status_code in (404, 422)
    assert 'role="alert"' in page.text
    assert "A long prompt." in page.text
    assert not Evaluation.objects.exists()


def test_each_figure_opens_the_episodes_behind_it(team, benchmark):
    done = scored.evaluation(team.writer, benchmark, "m", [1, 1, 1, TRUNCATED, PROVOKED, FAILED])
    tallies.keep(benchmark)
    client = rows.browser(team.writer)
    page = client.get(done.get_absolute_url())
    assert "hx-trigger" not in page.text
    assert re.search(r"Had it been wrong.*<strong>0.500<", page.text)
    for id, text, episodes in (("score", "0.600", 5), ("failed", "2", 2), ("truncated", "1", 1)):
        shown, address = figure(page, id)
        assert shown == text
        assert client.get(address).text.count('class="mono" href="/episodes/') == episodes
    assert "0.600" in rows.browser().get("/evaluations/?environment=acme/quiz&model=acme/m").text


def test_a_score_by_success_says_why_there_is_none(team):
    by_success = scored.benchmark(scored.release(team.writer, range=None), metric="success")
    known = {"reward": 1, "success": True}
    for outcomes, is_warned in (([3, FAILED], True), ([3, known], False), ([FAILED], False)):
        done = scored.evaluation(team.writer, by_success, "m", outcomes)
        polled = rows.browser().get(done.get_absolute_url(), headers={"HX-Request": "true"})
        read = rows.program(team.reader).get(f"/api/v1/evaluations/{done.id}").json()
        assert ["success_at" in polled.text, bool(read["warnings"])] == [is_warned] * 2


def test_filters_may_be_left_empty_and_a_wrong_one_is_refused(team, benchmark):
    done = scored.evaluation(team.writer, benchmark, "m", [1, 0])
    client, episodes = rows.browser(team.writer), f"{done.get_absolute_url()}episodes/"
    assert "2 episodes" in client.get(f"{episodes}?outcome=&index=").text
    assert "1 episode<" in client.get(f"{episodes}?outcome=right&index=0").text
    assert "acme/m" in client.get("/evaluations/?environment=&model=&status=").text
    assert "No evaluation matches" in client.get("/evaluations/?environment=acme/quiz@x").text
    for address in (f"{episodes}?outcome=lucky", f"{episodes}?index=-1", "/evaluations/?model=%00"):
        assert client.get(address).status_code == 422


def test_a_rerun_points_to_the_evaluation_that_is_ranked(team, benchmark):
    first, rerun = (scored.evaluation(team.writer, benchmark, "m", [score]) for score in (0, 1))
    assert "This is a rerun" not in rows.browser().get(first.get_absolute_url()).text
    assert first.get_absolute_url() in rows.browser().get(rerun.get_absolute_url()).text


def test_held_out_episodes_are_counted_for_everyone_and_listed_for_writers(team, benchmark):
    done = scored.evaluation(team.writer, benchmark, "m", [1, 0])
    client = rows.browser(team.outsider)
    score, address = figure(client.get(done.get_absolute_url()), "score")
    assert score == "0.500"
    assert "2 episodes are not shown" in client.get(address).text


def test_a_private_evaluation_and_an_endpoints_error_are_for_the_models_owner(team, benchmark):
    hidden = scored.evaluation(team.writer, benchmark, "m", [1], private=True)
    broken = scored.evaluation(
        team.writer, benchmark, "m", [], status="incomplete", error="At 10.1"
    )
    for user, is_member in ((team.reader, True), (team.outsider, False)):
        client = rows.browser(user)
        assert client.get(hidden.get_absolute_url()).status_code == (200 if is_member else 404)
        assert (str(hidden.id) in rows.program(user).get("/api/v1/evaluations").text) is is_member
        assert ("At 10.1" in client.get(broken.get_absolute_url()).text) is is_member


def test_only_those_concerned_cancel_and_resume(team, benchmark, model):
    started = steering.start(team.reader, benchmark, model)

    def ask(user, verb, scopes=Scope.values):
        reply = rows.program(user, scopes).post(f"/api/v1/evaluations/{started.id}/{verb}")
        return reply.json()["status"] if reply.status_code == 200 else reply.status_code

    assert [ask(team.outsider, "cancel"), ask(team.reader, "cancel", [Scope.READ])] == [403, 403]
    assert [ask(team.writer, "cancel"), ask(team.writer, "resume")] == ["cancelled", 403]
    Model.objects.update(served_as="small-2")
    assert ask(team.reader, "resume") == 409
    Model.objects.update(served_as="small-1")
    assert [ask(team.reader, "resume"), ask(team.reader, "resume")] == ["running"] * 2
    assert started.jobs.count() == 1


def test_it_is_dealt_out_among_the_workers_and_a_lost_share_passes_on(team, benchmark, model):
    for name in "abc":
        Node.objects.create(name=name, roles=["worker"], started_at=Now(), seen_at=Now())
    started = steering.start(team.reader, benchmark, model)
    first, second = started.jobs.all()  # Thirty trials are not worth a third.
    started.jobs.update(status=Job.Status.RUNNING)
    hands = [trials.deal(started, job, 20) for job in (first, second, first)]
    assert [len(hand) for hand in hands] == [20, 10, 0]
    assert sorted(trial.index for hand in hands for trial in hand) == [*range(30)]

    assert trials.take_over(started, first, 30) == []
    started.jobs.filter(id=second.id).update(status=Job.Status.QUEUED)
    assert trials.take_over(started, first, 30) == hands[1]
    assert not trials.renew(hands[1][0], second)
