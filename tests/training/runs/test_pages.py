"""A run's pages, and the form that starts one."""

import html
import re
from datetime import UTC, datetime

import pytest

from charts.spans import Span
from jobs.models import Job
from tests import rows
from tests.evaluations import scored
from tests.training.runs import staged
from training.runs.models import Run, Schedule
from training.runs.pages import curves


@pytest.fixture
def send(team, quiz, base):
    usual = {"environments": ["acme/quiz"], "base": base, "owner": "acme", "batch_size": 1}
    return lambda **more: rows.browser(team.writer).post("/training/new/", usual | more)


def drawn(run, span):
    return {chart.measure.label: chart for chart in curves.of_steps(run, span)}


def test_every_curve_has_its_definition_and_a_point_opens_its_step(team, run, trainer):
    trainer.step(0, reward=0.25, success=0.5, flat_share=0, length=12, entropy=1.5)
    trainer.step(1, fault_rate=1)
    trainer.step(2, reward=0.75, logprob_gap=2e-5)

    charts = drawn(run, Span(0, 2))
    assert [point.text for point in charts["Reward"].points] == ["0.25", "none", "0.75"]
    assert [point.text for point in charts["Flat groups"].points] == ["0%", "none", "none"]
    assert (charts["Reward"].overall, charts["Log-probability gap"].overall) == ("0.75", "2e-05")
    assert charts["Fault rate"].points[1].reading.url == f"/training/{run.id}/steps/1/"
    page = html.unescape(rows.browser(team.reader).get(run.get_absolute_url()).text)
    assert all(chart.measure.meaning in page for chart in charts.values())


def test_a_point_of_a_long_run_is_the_mean_of_the_steps_that_have_the_figure(start):
    run = start(steps=100)
    run.updates.bulk_create(
        run.updates.model(run=run, step=n, groups=[], metrics={"reward": n if n != 3 else None})
        for n in range(100)
    )
    points = drawn(run, Span(0, 99))["Reward"].points
    assert [point.text for point in points[:3]] == ["0.5", "2", "4.5"]
    assert points[2].reading.url == f"{run.get_absolute_url()}?first=4&last=5"


def test_a_step_shows_a_failed_episode_apart_from_a_zero(team, quiz, run, trainer):
    failed = {"status": "failed", "reward": None, "fault_source": "sandbox", "fault_kind": "crash"}
    members = rows.group(team.writer, quiz, {"reward": 0.0}, {"reward": 1.0}, failed)
    metrics = {"episodes": 3, "left_out": {"failed": 1}}
    report = {"groups": [str(members[0].group)], "metrics": metrics, "weights": "step-1"}
    staged.sure(trainer.post("/steps", step=0, **report))

    reader = rows.browser(team.reader)
    page = reader.get(f"/training/{run.id}/steps/0/").text
    chips = re.findall(r'href="/episodes/([\w-]+)/" tabindex="-1">(\w+)<', page)
    assert dict(chips) == {str(e.id): t for e, t in zip(members, ("0", "1", "null"), strict=True)}
    assert "did not reach the gradient: failed (1)" in page
    assert reader.get(f"/training/{run.id}/steps/1/").status_code == 404


@pytest.mark.parametrize(("norm", "is_warned"), [(None, True), (0.0, True), (0.4, False)])
def test_a_run_that_succeeded_without_a_gradient_says_so(team, run, trainer, norm, is_warned):
    trainer.step(0, gradient_norm=0.0)
    trainer.step(1, gradient_norm=norm)
    assert trainer.get()["warnings"] == []
    Job.objects.filter(id=run.job_id).update(status="succeeded")
    page = rows.browser(team.reader).get(run.get_absolute_url()).text
    assert ("No step had a gradient" in page) == is_warned


def test_only_writers_read_the_log(team, run):
    run.job.append_log("The answer was 42.\n")
    pages = (rows.browser(who).get(run.get_absolute_url()) for who in (team.writer, team.reader))
    assert ["The answer was" in page.text for page in pages] == [True, False]


def test_the_form_makes_the_run_that_it_describes(send):
    reply = send(lora_rank=0, max_tokens=32, system_prompt="A\r\nB", start_at="2999-01-31T22:00")
    run = Run.objects.get()
    assert reply.url == run.get_absolute_url()
    assert (run.plan.lora_rank, run.plan.harness.max_tokens, run.plan.steps) == (0, 32, 100)
    assert run.plan.harness.system_prompt == "A\nB"
    assert run.start_at == datetime(2999, 1, 31, 22, tzinfo=UTC)


def test_the_form_offers_the_leaderboard_that_most_models_stand_on(team, quiz, send):
    busy, quiet, hidden = (scored.benchmark(quiz, seed=seed) for seed in range(3))
    of_training = scored.benchmark(quiz, split="train")
    for benchmark, names in (busy, "ab"), (quiet, "a"), (of_training, "abc"), (hidden, "abc"):
        for name in names:
            scored.evaluation(team.writer, benchmark, name, [1] * 3, private=benchmark == hidden)

    def offered(**query):
        page = rows.browser(team.writer).get("/training/new/", query).text
        return re.findall(r'<option value="(\w{64})"( selected)?', page)

    assert offered() == [(busy.id, ""), (quiet.id, "")]
    assert offered(environment="acme/quiz") == [(busy.id, " selected"), (quiet.id, "")]
    assert offered(environment="acme/quiz", benchmark=hidden.id)[-1] == (hidden.id, " selected")
    send(benchmark=quiet.id)
    assert Run.objects.get().benchmarks.get() == quiet


def test_the_form_refuses_a_reader(team, quiz, base):
    wanted = {"environments": ["acme/quiz"], "base": base, "owner": "acme"}
    assert rows.browser(team.reader).post("/training/new/", wanted).status_code == 403


def test_the_form_makes_a_schedule_and_no_run(team, send):
    assert send(cron="0 2 * * *", timezone="Europe/Paris").url == "/training/#schedules"
    assert (Schedule.objects.get().timezone, Run.objects.count()) == ("Europe/Paris", 0)
    assert "0 2 * * *" in rows.browser(team.reader).get("/training/").text


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"gpus": 9}, "This needs 9 GPUs"),
        ({"environments": []}, "Choose at least one."),
        ({"steps": 10**30}, "steps"),
        ({"timezone": "UTC"}, "cron"),
        ({"start_at": "9999-12-31T23:59-10:00"}, "start_at"),
        ({"environments": ["acme/qu\0iz"]}, "environments"),
    ],
)
def test_a_refused_form_says_why_and_keeps_what_was_typed(send, wrong, said):
    reply = send(name="Mine", **wrong)
    assert reply.status_code == 422 and 'value="Mine"' in reply.text
    assert said in re.search(r'role="alert">(.*?)</(div|span)>', reply.text, re.DOTALL)[1]
    assert not Run.objects.exists()
