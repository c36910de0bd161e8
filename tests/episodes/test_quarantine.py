"""Failed and flagged episodes, and those of flagged tasks, are left out and counted."""

import csv
import io
import json

import pytest
from asgiref.sync import async_to_sync
from django.db import connection

from environments.models import TaskFlag
from episodes import tasks
from episodes.finding import index
from episodes.finding.selections import Selection
from episodes.models import Episode
from episodes.quarantine import counts, flags
from tests import rows
from tests.episodes.work import counting_work

ENV = "/api/v1/environments/acme/quiz"
REASON = "It pays for `nan`."


@pytest.fixture
def quiz(team):
    return rows.release(team.writer)


@pytest.fixture
def played(team, quiz):
    """One of each kind, by its reason. The last is of the same index in another release."""
    index.discard()
    other = rows.release(team.writer, version="0.9")
    found = {
        None: rows.episode(team.reader, quiz, ["a fox"]),
        "failed": rows.episode(team.reader, quiz, ["a fox"], **rows.FAILED),
        "flagged": rows.episode(team.reader, quiz, index=1, **rows.FAILED),
        "flagged_task": rows.episode(team.reader, quiz, ["a fox"], index=1),
    }
    found["elsewhere"] = rows.episode(team.reader, other, index=1)
    tasks.sweep()  # Before the flags, which the index must not need.
    flags.flag_by_check(found["flagged"], "replay", REASON)
    flags.flag(team.writer, flags.Task.of(found["flagged_task"]), REASON)
    return {why: str(episode.id) for why, episode in found.items()}


def post(user, path, **body):
    return rows.program(user).post(path, body, "application/json")


def export(user, extension="jsonl", **query):
    response = rows.program(user).get(f"/api/v1/episodes/export.{extension}", query)

    async def read():
        return b"".join([chunk async for chunk in response]).decode("utf-8-sig")

    text = async_to_sync(read)()
    lines = (
        csv.DictReader(io.StringIO(text))
        if extension == "csv"
        else map(json.loads, text.splitlines())
    )
    return {line["id"]: line["quarantine"] for line in lines}, response["Rollyard-Left-Out"]


def test_an_export_leaves_them_out_and_counts_each_once(team, played):
    sound = {played[None]: None, played["elsewhere"]: None}
    assert export(team.reader) == (sound, "flagged=1, flagged_task=1, failed=1")
    assert {str(each.id) for each in Episode.objects.outside_quarantine()} == set(sound)
    assert export(team.reader, text="fox") == (
        {played[None]: None},
        "flagged=0, flagged_task=1, failed=1",
    )
    assert export(team.outsider) == ({}, "flagged=0, flagged_task=0, failed=0")


@pytest.mark.parametrize(
    ("query", "reasons"),
    [
        ({"include_quarantined": "true"}, [None, "failed", "flagged", "flagged_task"]),
        ({"status": "failed"}, ["failed", "flagged"]),
        ({"quarantine": "any"}, ["failed", "flagged", "flagged_task"]),
        ({"quarantine": "any", "text": "fox"}, ["failed", "flagged_task"]),
        *(({"quarantine": why}, [why]) for why in ("failed", "flagged", "flagged_task")),
    ],
)
def test_asking_for_them_gets_them_with_their_reasons(team, played, query, reasons):
    records, left_out = export(team.reader, version="1.0", **query)
    assert records == {played[why]: why for why in reasons}
    assert left_out == "flagged=0, flagged_task=0, failed=0"


def test_a_flagged_task_takes_its_episodes_in_any_status_and_no_others(team, quiz):
    states = [{}, {"status": "truncated"}, rows.FAILED, rows.RUNNING]
    flagged = [rows.episode(team.reader, quiz, index=1, **state) for state in states]
    flagged.append(rows.episode(team.reader, quiz, split="dev", index=2))
    for state in states:  # The split of one flag, with the index of the other.
        rows.episode(team.reader, quiz, index=2, **state)
    for episode in (flagged[0], flagged[-1]):
        TaskFlag.objects.create(
            release=quiz, variant="tiny", split=episode.split, index=episode.index, reason=REASON
        )
    for query in ({}, {"environment": "acme/quiz"}):
        listed, _ = export(team.reader, "csv", quarantine="flagged_task", **query)
        assert set(listed) == {str(each.id) for each in flagged}
        assert export(team.reader, **query)[1] == "flagged=0, flagged_task=4, failed=1"


@pytest.mark.parametrize("text", ["", "fox"])
def test_pages_of_every_reason_come_newest_first_and_miss_none(team, quiz, text):
    kinds = [rows.FAILED] * 5 + [{"index": 1}, {"index": 2}, rows.FAILED] * 3
    made = [rows.episode(team.reader, quiz, ["a fox"], **kind) for kind in kinds]
    flags.flag(team.writer, flags.Task.of(made[5]), REASON)
    for episode in made[6::3]:
        flags.flag(team.writer, episode, REASON)
    rows.episode(team.reader, quiz, ["a fox"])
    address, seen = f"/api/v1/episodes?quarantine=any&limit=2&text={text}", []
    while address:
        page = rows.program(team.reader).get(address).json()
        address, seen = page["next"], seen + [each["id"] for each in page["results"]]
    assert seen == [str(each.id) for each in reversed(made)]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL reads a small table whole.")
@pytest.mark.parametrize("facets", [{}, {"status": ["failed", "finished"], "held_out": [False]}])
def test_counting_them_does_not_pass_the_sound_episodes(team, quiz, played, facets):
    def work():
        with counting_work() as ticks:
            left_out = counts.of_selection(Selection(team.reader, facets))
        assert left_out == {"flagged": 1, "flagged_task": 1, "failed": 1}
        return len(ticks)

    before = work()
    for _ in range(200):
        rows.episode(team.reader, quiz)
    assert work() < 1.5 * before


def test_lists_show_them_all_and_say_which(team, played):
    marks = {id: "" if why in (None, "elsewhere") else why for why, id in played.items()}
    assert export(team.reader, "csv")[0] == marks
    page = rows.browser(team.reader).get("/episodes/").text
    for words in ("3 of these 5", "1 flagged<", "1 of a flagged task", "1 failed<"):
        assert words in page


def test_only_writers_are_told_why(team, played):
    addresses = [f"/episodes/{played[why]}/" for why in ("flagged", "flagged_task")]
    for address in addresses:
        assert REASON in rows.browser(team.writer).get(address).text
    for address in [*addresses, "/envs/acme/quiz/tasks/"]:
        page = rows.browser(team.reader).get(address).text
        assert "left out of exports and training" in page
        assert REASON not in page


def test_a_writer_flags_an_episode_and_lifts_a_checks_flag_too(team, quiz):
    episode = rows.episode(team.reader, quiz)
    path = f"/api/v1/episodes/{episode.id}"
    for reason in ("Once.", "Twice."):
        flags.flag_by_check(episode, "replay", reason)
    shown = post(team.writer, f"{path}/flag", reason="Stale\n read.").json()
    assert [(each["check"], each["flagged_by"], each["reason"]) for each in shown["flags"]] == [
        ("replay", None, "Twice."),
        (None, "writer", "Stale read."),
    ]
    assert rows.program(team.reader).get(path).json()["quarantine"] == "flagged"
    for _ in range(2):
        assert post(team.owner, f"{path}/unflag", reason="Mended.").json()["quarantine"] is None
    events = team.organisation.events.filter(subject__startswith="episode").order_by("id")
    assert [(each.user, each.action, each.detail) for each in events] == [
        (team.writer, "flagged", "Stale read."),
        (team.owner, "unflagged", "Mended."),
    ]


def test_task_listings_name_the_flagged(team, quiz):
    place = {"variant": "tiny", "split": "train"}
    TaskFlag.objects.create(release=quiz, **place, index=2, check_name="junk-pays", reason=REASON)
    for number in (0, 2):
        post(team.writer, f"{ENV}/tasks/flag", split="train", index=number, reason=REASON)
    anyone = rows.program(team.outsider)
    assert anyone.get(f"{ENV}/tasks/flagged").json()["flagged"] == [0, 2]
    assert anyone.get(f"{ENV}/tasks", {"start": 1}).json()["flagged"] == [2]
    assert anyone.get(f"{ENV}/tasks", {"start": 10**30}).json()["flagged"] == []
    assert anyone.get(f"{ENV}/tasks", {"split": "test"}).json()["flagged"] == []
    assert post(team.writer, f"{ENV}/tasks/unflag", index=2).json()["flags"] == []
    assert anyone.get(f"{ENV}/tasks/flagged").json()["flagged"] == [0]


def test_flags_are_set_and_lifted_on_pages(team, quiz):
    episode, writer = rows.episode(team.reader, quiz), rows.browser(team.writer)
    forms = {
        f"/episodes/{episode.id}/flags/": {},
        "/envs/acme/quiz/tasks/flags/": {"version": "1.0", "split": "train", "index": 0},
    }
    for address, place in forms.items():
        assert REASON in writer.post(address, {"reason": REASON, **place}, follow=True).text
        assert Episode.objects.quarantined().exists()
        assert REASON not in writer.post(address, {"lift": "", **place}, follow=True).text
        assert not Episode.objects.quarantined().exists()


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"index": 0, "reason": " "}, 422),
        ({"index": 0, "reason": "x" * 501}, 422),
        ({"reason": REASON}, 422),
        ({"index": 3, "reason": REASON}, 400),
        ({"index": 0, "split": "trian", "reason": REASON}, 400),
    ],
)
def test_a_flag_needs_a_reason_and_a_real_task(team, quiz, body, status):
    assert post(team.writer, f"{ENV}/tasks/flag", **body).status_code == status
    assert not TaskFlag.objects.exists()


def test_a_flagged_member_is_in_none_of_its_groups_figures(team, quiz):
    hack, *_ = members = rows.group(team.reader, quiz, 9, 1, 0, rows.FAILED, rows.PROVOKED)

    def read(**query):
        return rows.program(team.reader).get(f"/api/v1/groups/{hack.group}", query).json()

    whole = read()
    flags.flag(team.writer, hack, REASON)
    group = read()
    assert (group["rewards"], group["mean"]) == ([None, 1, 0, None, None], 0.5)
    assert group["advantages"] == pytest.approx([None, 1, -1, None, -2], abs=1e-4)
    assert group["left_out"] == {"flagged": 1, "flagged_task": 0, "failed": 1}
    assert (group["episodes"][0]["reward"], group["episodes"][0]["quarantine"]) == (9, "flagged")
    assert read(include_flagged="true")["advantages"] == whole["advantages"]
    page = rows.browser(team.reader).get(f"/groups/{hack.group}/")
    assert page.context["best"] == members[1]

    flags.flag(team.writer, flags.Task.of(hack), REASON)
    assert (read()["advantages"], read()["mean"]) == ([None] * 5, None)
    assert (
        "5 episodes</a> are left out"
        in rows.browser(team.reader).get(page.request["PATH_INFO"]).text
    )
