"""What the pages make of a history."""

import html
import re
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from charts import figures, spans
from episodes.doors.rest.requests import NewGroup
from jobs.models import Job
from tests import rows
from tests.training import trained
from training.curriculum import blocking, playing
from training.curriculum.models import Batch, Curriculum
from training.curriculum.pages import heatmaps, views
from training.curriculum.pages.measures import VARIANCE
from training.curriculum.scheduling import explanations

TABS = ("", "batches/", "groups/", "left-out/")
# One task in each environment, so that every batch has them all.
REWARDS = {"0-0": [0, 0], "1-0": [0, 1], "2-0": [None, None], "3-0": [1, 0.5, None]}


@pytest.fixture
def see(team):
    """A page of a curriculum, as its owner's reader gets it."""
    browser = rows.browser(team.reader)

    def see(trainer, below="", status=200):
        page = browser.get(below if below.startswith("/") else f"/curricula/{trainer.id}/{below}")
        assert page.status_code == status, page.text
        return page

    return see


@pytest.fixture
def known(make):
    """Steps 0 and 2 have `REWARDS`, and those of step 1 never came."""
    trainer = make(tasks=trained.tasks(each=1), name="<b>Known</b>")
    trainer.train([0], REWARDS.get)
    trainer.batch(1)
    trainer.train([2], REWARDS.get)
    return trainer


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


def links(page, pattern):
    found = re.findall(r'href="([^"]+)"', page.text)
    return [html.unescape(each) for each in found if re.search(pattern, html.unescape(each))]


def listed(page):
    return [(row.groups[0].result.step, row.task.id) for row in page.context["rows"]]


def test_the_list_says_how_to_begin_and_then_has_only_one_s_own(team, make):
    empty = rows.browser(team.reader).get("/curricula/")
    assert "rollyard curriculum create OWNER/NAME" in empty.text
    make(name="Ours").batch(0)
    assert "Ours ready beta 4 20 4 1 " in words(rows.browser(team.reader).get("/curricula/"))
    assert "Ours" not in rows.browser(team.outsider).get("/curricula/").text


def test_it_shows_its_preparation_and_then_its_failure(team, make, see):
    trainer, poll = make(), {"HX-Request": "true"}
    Curriculum.objects.update(pool="")
    Job.objects.update(status="queued", stage="Comparing the tasks")
    assert "Comparing the tasks" in see(trainer).text
    assert see(trainer, "groups/", 302).url == f"/curricula/{trainer.id}/"
    polled = rows.browser(team.reader).get(f"/curricula/{trainer.id}/", headers=poll)
    assert polled.text.startswith('<div class="card padded state" id="preparing"')
    Job.objects.update(status="failed", error="The model is down.")
    polled = rows.browser(team.reader).get(f"/curricula/{trainer.id}/", headers=poll)
    assert polled.headers["HX-Refresh"] == "true"
    assert "It could not be prepared The model is down." in words(see(trainer))


def test_looking_makes_no_batch(make, see):
    trainer = make()
    assert f'Client().curriculum("{trainer.id}")' in words(see(trainer))
    trainer.batch(0)
    assert "No rewards have come yet" in see(trainer, "groups/").text
    assert see(trainer, "batches/?step=1").context["batch"].step == 0
    assert Batch.objects.count() == 1


def test_the_charts_leave_a_gap_where_no_reward_came(known, see):
    drawn = {chart.measure: chart for chart in see(known).context["charts"]}
    assert {measure.label: chart.overall for measure, chart in drawn.items()} == {
        "Reward variance": "0.104",  # (0 + 1/4 + 1/16) / 3
        "Flat groups": "33%",
        "Mean reward": "0.417",  # 2.5 / 6
        "Coverage": "100%",
        "Environments in a batch": "4",
        "Failed episodes": "33%",
    }
    variance = drawn[VARIANCE]
    assert [point.text for point in variance.points] == ["0.104", "none", "0.104"]
    assert variance.path == "M16.67,30.56M83.33,30.56"
    assert see(known, "?first=1&last=1").context["charts"][0].overall == "none"


def test_the_heat_map_tells_zero_from_no_reward(known, see):
    page = see(known, "?show=variance&sort=-variance")
    cells = {str(source): own for source, own in page.context["map"].rows}
    assert {name: [cell.shade for cell in own] for name, own in cells.items()} == {
        "env-1": [6, None, 6],
        "env-3": [1, None, 1],
        "env-0": [0, None, 0],
        "env-2": [None, None, None],
    }
    assert list(cells) == ["env-1", "env-3", "env-0", "env-2"]
    assert page.text.count('<a class="unknown"') == 6
    (address,) = links(page, "environment=env-3&first=2&last=2")
    assert listed(see(known, address)) == [(2, "3-0")]


def test_a_long_run_is_added_up_in_columns(make, see, monkeypatch):
    monkeypatch.setattr(spans, "MOST_COLUMNS", 2)
    trainer = make(strategy="random")
    chosen = trainer.train(range(6), lambda id: [0, int(id[0])])
    page = see(trainer, "?first=1&show=reward&sort=name")
    columns = [[int(id[0]) for ids in part for id in ids] for part in (chosen[1:4], chosen[4:])]
    for number, (_, cells) in enumerate(page.context["map"].rows):
        assert [cell.picks for cell in cells] == [each.count(number) for each in columns]
        assert [cell.value for cell in cells] == [
            number / 2 if number in each else None for each in columns
        ]
    means = [figures.short(sum(each) / 2 / len(each)) for each in columns]
    assert [point.text for point in page.context["charts"][2].points] == means
    monkeypatch.setattr(heatmaps, "MOST_PICKS", 8)
    assert see(trainer).context["map"].span == (4, 5)


def test_many_environments_are_paged_and_searched_with_no_more_queries(make, see):
    counts = []
    for environments in (4, 200):
        trainer = make(tasks=trained.tasks(environments, 1), strategy="random")
        trainer.train(range(2))
        with CaptureQueriesContext(connection) as queries:
            page = see(trainer, "?show=flat")
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert len(page.context["map"].rows) == views.ENVIRONMENTS_A_PAGE
    assert len(see(trainer, "?q=ENV-19").context["map"].rows) == 11
    assert "No environment matches" in see(trainer, "?q=%25").text


def test_a_batch_gives_each_task_s_reason_figures_and_rewards(known, see):
    page = see(known, "batches/?step=0")
    assert explanations.REASONS["near_half"] in words(page)
    for task in known.batch(0)["tasks"]:
        assert all(explanations.FIGURES[name] in words(page) for name in task["figures"])
        figures = " ".join(f"{value:.3f}" for value in task["figures"].values())
        rewards = {"0-0": "0 0 Flat", "1-0": "0 1", "2-0": "null null", "3-0": "1 0.50 null"}
        row = f"{task['id']} {task['environment']} Near half {figures} {rewards[task['id']]} "
        assert row in words(page)
    assert words(see(known, "batches/?step=1")).count("none yet") == 4
    assert see(known, "batches/").context["batch"].step == 2
    assert see(known, "batches/?reason=random").context["rows"] == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("only=flat", [(2, "0-0"), (0, "0-0")]),
        ("only=failed&last=0", [(0, "3-0"), (0, "2-0")]),
        ("task=1-0&first=1", [(2, "1-0")]),
        ("task=1-0&environment=env-2", []),
        ("task=absent", []),
    ],
)
def test_groups_are_filtered(known, see, query, expected):
    assert listed(see(known, f"groups/?{query}")) == expected


def test_a_bad_address_names_what_is_wrong(known, see):
    wrong = {"?sort=id": "sort", "?first=2&last=1": "last", "?q=%00": "q", "groups/?only=x": "only"}
    wrong |= {"batches/?step=-1": "step", f"left-out/?step={10**30}": "step"}
    for below, name in wrong.items():
        assert re.search(rf"(`|<code>){name}(`|</code>)", see(known, below, 422).text)
    assert see(known, "?first=90&last=99&page=x").context["span"] == (2, 2)


def test_names_are_escaped_and_survive_a_link_and_any_reward_is_drawn(make, see):
    name = ' <i>"a&b@c:d/é '
    tasks = [{"id": f"{name}{n}", "environment": name} for n in range(2)]
    trainer = make(tasks=tasks, batch_size=2, name=name, phases=[{"name": name}])
    trainer.train([0], lambda id: [-1e100, 1e100, 5e-324] if id[-1] == "0" else [-3] * 40)
    assert not any("<i>&quot;" in (text := see(trainer, tab).text) or name in text for tab in TABS)
    assert len(listed(see(trainer, links(see(trainer, "?show=reward"), "environment=")[1]))) == 2
    page = see(trainer, links(see(trainer, "batches/"), "task=.*1$")[0])
    assert listed(page) == [(0, f"{name}1")]
    assert "-3 +8 Flat" in words(page)


def test_the_phases_say_where_it_stands(make, see):
    first = {"name": "Easy", "steps": 2, "environments": ["env-0"], "config": {"max_steps": 7}}
    second = {"success_rate": 0.9, "window": 2, "weights": {"env-1": 100}}
    trainer = make(phases=[first, second, {}], batch_size=5)
    assert "Easy It ends after 2 steps. Environments env-0 Max steps 7" in words(see(trainer))
    trainer.train(range(3), lambda id: [1, 0, 0, 0, None])
    assert "Too few steps have results" in see(trainer).text
    trainer.train([3], lambda id: [1, 1, 0, 0])
    page = see(trainer)
    assert "Easy done Steps 0 to 1 . It had all of its steps." in words(page)
    assert "now Steps 2 to 3 . It ends at 90% success over 2 steps. 38% success" in words(page)
    assert [mark.x for mark in page.context["marks"]] == [50]


def test_quotas_that_gave_way_and_paused_tasks_are_explained(make, see):
    trainer = make(strategy="envsched", tasks=trained.tasks(2, 12), batch_size=16)
    for step in range(20):
        trainer.train([step], lambda id, step=step: [0, 1 - step**2 / 400])
    steps = trainer.get("/batches")["results"]
    relaxed = [step["step"] for step in steps if "scaled_caps" in step["relaxed"]]
    meaning = explanations.RELAXATIONS["scaled_caps"]
    assert f"{meaning} In {len(relaxed)} steps, the latest {relaxed[-1]}" in words(see(trainer))
    assert meaning in words(see(trainer, f"batches/?step={relaxed[-1]}"))
    step = max(steps, key=lambda each: each["paused"])["step"]
    paused = [task["id"] for task in trainer.batch(step)["paused"]["tasks"]]
    assert paused
    page = see(trainer, f"left-out/?step={step}")
    assert [link.partition("task=")[2] for link in links(page, "task=")] == paused


def test_hosted_rewards_open_their_episodes_for_those_who_may_see_them(team, make, see):
    release = rows.release(team.outsider, "outsider/quiz")
    trainer = make(environments=["outsider/quiz"], batch_size=1)
    (pick,) = trainer.batch(0)["tasks"]
    place = {"split": pick["split"], "index": pick["index"]}
    episodes = rows.group(team.writer, release, *({"reward": r, **place} for r in (0.0, 1.0)))
    wanted = {"environment": "outsider/quiz", "size": 2, "curriculum": trainer.id, "step": 0}
    playing.enrol(team.writer, NewGroup(id=(group := uuid4()), **wanted, **place))
    release.episodes.update(group=group)
    address = f"/curricula/{trainer.id}/batches/"
    assert f'href="/groups/{group}/">started' in rows.browser(team.writer).get(address).text
    playing.sweep()
    own = rows.browser(team.writer).get(address)
    assert re.findall(r'href="/episodes/([^/]+)/" tabindex="-1">(\d)<', own.text) == [
        (str(episode.id), f"{episode.reward:.0f}") for episode in episodes
    ]
    page = see(trainer, "batches/")
    assert len(page.context["rows"][0].groups) == 1
    assert not links(page, "^/(episodes|groups)/.")
    see(trainer, links(page, "/tasks/")[0])
    for address in links(page, "task=") + links(see(trainer), "environment=.*=0$"):
        assert listed(see(trainer, address)) == [(0, pick["id"])]


def test_what_was_excluded_or_blocked_is_named_with_its_reason(team, make, see):
    tasks = {"train": [{"n": n} for n in range(4)]}
    sound, sick = (rows.release(team.writer, f"acme/{n}", tasks=tasks) for n in ("sound", "sick"))
    trainer = make(environments=["acme/sound", "acme/sick"])
    proof = rows.episode(team.writer, sound)
    blocking.block(Curriculum.objects.get(), 2, "It needs an id that nothing shows.", proof)
    sound.task_flags.create(variant="tiny", split="train", index=1, reason="Broken.")
    sick.unhealthy_since = timezone.now()
    sick.save()
    for outcome in ("passed", "blocked", "passed"):
        told = {"task_id": "second", "outcome": outcome, "note": f"Why it was {outcome}."}
        Curriculum.objects.get().screenings.create(group=uuid4(), step=0, task=2, **told)
    trainer.batch(0)
    page = see(trainer, "left-out/")
    assert "1 blocked, 2 passed." in words(page)
    assert "second 0 blocked Why it was blocked." in words(page)
    assert re.search(r"unhealthy 4 tasks\. [^@]+ acme/sick@1.0:tiny/train ", words(page))
    assert re.search(r"flagged 1 task\. [^@]+ acme/sound@1.0:tiny/train/1 ", words(page))
    assert "acme/sound@1.0:tiny/train/2 It needs an id that nothing shows. 0" in words(page)
    assert links(page, "^/episodes/.") == [proof.get_absolute_url()]
    see(trainer, links(page, "/health/")[0])
    assert explanations.RELAXATIONS["batch_size"] in see(trainer, "batches/").text
