"""Lists find the same episodes whether the index has all of them, some or none."""

import random
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest
from django.contrib.auth.models import AnonymousUser
from hypothesis import given
from hypothesis import strategies as st

from accounts.models import Membership, User
from episodes import tasks
from episodes.finding import grams, index, search, tables, texts
from episodes.finding.index import documents, snapshots
from episodes.finding.index.postgresql import reading, statements
from episodes.finding.index.sqlite import file
from episodes.finding.selections import NEWEST
from episodes.models import Episode, Opening, Step
from episodes.showing import listing
from episodes.showing.filters import EpisodeFilter
from tests import rows
from tests.races import together
from tests.settings import ON_POSTGRES

TAB = "/envs/acme/quiz/episodes/"
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
FAILED = {"status": "failed", "reward": None, "fault_source": "hub", "fault_kind": "crash"}
OUTCOMES = [
    *({"reward": reward} for reward in (-1.0, 0.0, 0.5, 1.0, None)),
    {"status": "truncated", "reward": 0.0},
    {"status": "running", "reward": None},
    FAILED,
]
FILTERS = [
    ({}, lambda e: True),
    ({"environment": "acme/quiz"}, lambda e: e.release.environment.name == "quiz"),
    ({"environment": "quiz@2"}, lambda e: e.release.version == "2.0"),
    ({"version": "1.0.0", "index": "1"}, lambda e: e.release.version == "1.0" and e.index == 1),
    ({"variant": "Tiny", "split": "test"}, lambda e: e.split == "test"),
    ({"status": "failed"}, lambda e: e.status == "failed"),
    ({"status": "running", "text": "red"}, lambda e: e.status == "running" and "red" in e.said),
    ({"reward_min": "0", "reward_below": "1"}, lambda e: e.reward in (0, 0.5)),
    ({"reward_max": "0", "custom": "false"}, lambda e: e.reward in (-1, 0) and not e.custom),
    ({"reward_below": "0"}, lambda e: e.reward == -1),
    ({"reward": "none"}, lambda e: e.reward is None and e.status == "finished"),
    ({"model": "big", "custom": "true"}, lambda e: e.model == "big" and e.custom),
    ({"player": "Reader"}, lambda e: e.player.username == "reader"),
    ({"player": "nobody"}, lambda e: False),
    ({"text": "RED  fox"}, lambda e: "red fox" in e.said),
    ({"text": "fox", "reward_min": "1"}, lambda e: "fox" in e.said and e.reward == 1),
]


@pytest.fixture(autouse=True)
def no_index(db):
    """A flush of the tables leaves either index as it was."""
    if ON_POSTGRES:
        index.discard()
    file.path().unlink(missing_ok=True)


@pytest.fixture
def quiz(team):
    return rows.release(team.writer)


def listed(actor, size=50, **query):
    selection = EpisodeFilter(query).selection(actor)
    found, after = [], NEWEST
    while after:
        page = listing.page(selection, after, size)
        found, after = found + page.episodes, page.next
    return found


def matched(actor, **query):
    """What the search itself gives, as the figures count it, in small steps."""
    selection = EpisodeFilter(query).selection(actor)
    found, after = [], NEWEST
    while after:
        matches, after = search.newest(selection, 25, after)
        found += [match.id for match in matches]
    return found


def history(team, releases, count, chance):
    for _ in range(count):
        said = chance.choice(["a red fox", "a fox, red", "red fog or fox", "nothing"])
        split = chance.choice(["train", "test"])
        episode = rows.episode(
            chance.choice(team[1:]),
            chance.choice(releases),
            says=[said],
            **{"split": split, "held_out": split == "test", "index": chance.randrange(3)},
            **{"model": chance.choice(["", "big"]), "custom": chance.random() < 0.3},
            created_at=NOON + timedelta(seconds=chance.randrange(-8, 8) / 2),
            **chance.choice(OUTCOMES),
        )
        episode.said = said
        yield episode


def may_see(actor, episode):
    environment = episode.release.environment
    name = actor.username
    if environment.private and name not in ("owner", "writer", "reader"):
        return False
    since = environment.episodes_public_since
    reads = name == "reader" or (since is not None and episode.created_at >= since)
    return name == "writer" or episode.player == actor or (reads and not episode.held_out)


@pytest.mark.parametrize("indexed", [0, 60])
def test_every_viewer_and_filter_gets_exactly_its_episodes(team, quiz, indexed, monkeypatch):
    for module, name in product((snapshots, tables), ("FIRST_BATCH", "LARGEST_BATCH")):
        monkeypatch.setattr(module, name, 6)
    monkeypatch.setattr(snapshots, "DOCUMENTS_AN_EPISODE", 1)
    monkeypatch.setattr(reading, "FIRST_COHORTS", 1)
    monkeypatch.setattr(reading, "MOST_CANDIDATES", 5)
    monkeypatch.setattr(search, "SECONDS", 0)
    private = rows.release(team.writer, "acme/secret", private=True)
    opened = rows.release(team.writer, "acme/open")
    for release in (private, opened):
        release.environment.episodes_public_since = NOON
        release.environment.save()
    releases = [quiz, rows.release(team.writer, version="2.0"), private, opened]
    chance = random.Random(0)
    episodes = list(history(team, releases, indexed, chance))
    if indexed:
        tasks.sweep()
    episodes += history(team, releases, 80 - indexed, chance)
    episodes.sort(key=lambda episode: (episode.created_at, episode.id), reverse=True)

    viewers = (team.writer, team.reader, team.outsider, AnonymousUser())
    for actor, (query, meets) in product(viewers, FILTERS):
        expected = [each.id.bytes for each in episodes if may_see(actor, each) and meets(each)]
        assert matched(actor, **query) == expected, (actor, query)
    assert listed(team.writer, size=7) == episodes


@pytest.mark.parametrize("indexed", [False, True])
def test_an_audits_episodes_are_in_no_list(team, quiz, indexed):
    audits = {"door": "audit", "custom": True}
    rows.episode(team.writer, quiz, ["a red fox"], **audits)
    played = rows.episode(team.writer, quiz, ["a red fox"], custom=True)
    last = rows.group(team.writer, quiz, audits)[0]
    if indexed:
        tasks.sweep()
    for query in ({}, {"text": "fox"}, {"custom": "true"}, {"index": "0"}):
        assert matched(team.writer, **query) == [played.id.bytes]
    assert matched(team.writer, group=str(last.group)) == []


def test_rights_are_those_of_today_and_of_the_token(team, quiz):
    episode = rows.episode(team.owner, quiz, held_out=True)
    tasks.sweep()
    assert matched(team.writer) == [episode.id.bytes]
    reading_only = User.objects.get(id=team.writer.id)
    reading_only.scopes = frozenset({"read"})
    assert matched(reading_only) == []
    Membership.objects.filter(user=team.writer, owner=team.organisation).delete()
    assert matched(team.writer) == []


@pytest.mark.parametrize(
    ("said", "sought", "missed"),
    [
        ("주문이 취소되었습니다", "취소", "소취"),
        ("订单已经取消了", "取", "取订"),
        ("ZeroDivisionError", "division", "divisor"),
        ("Straße im\n  ＡＢＣ", "STRASSE IM abc", "strasse abc"),  # noqa: RUF001
        ('say "hi" OR NEAR(a b)*', '"hi" or near(', '"hi"*'),
        ("100% of a_b", "%", "a%b"),
        ("p->next", "->", "p_>"),
        ("C:\\new\0table", "\\new", "newtable"),
        ("is it 42", "42", "24"),
    ],
)
def test_text_is_found_as_typed_before_and_after_indexing(team, quiz, said, sought, missed):
    episode = rows.episode(team.writer, quiz, says=[said])
    for _ in range(2):
        assert listed(team.writer, text=sought) == [episode]
        assert listed(team.writer, text=missed) == []
        tasks.sweep()


@given(st.text("ab 가%\n\0é", min_size=12), st.integers(0, 8), st.integers(1, 12))
def test_a_part_of_a_text_has_no_term_that_the_text_lacks(text, start, length):
    whole = texts.fold(text)
    assert grams.of_part(whole[start : start + length].strip()) <= {*grams.of_text(whole).split()}


def test_only_prompts_actions_and_observations_are_searched(team, quiz):
    episode = rows.episode(team.writer, quiz, fault_traceback="traceback", **FAILED)
    image = {"type": "image", "data": "pixels", "mimeType": "image/png"}
    prompt = [{"role": "user", "blocks": [image, {"type": "text", "text": "prompted"}]}]
    Opening.objects.update(task={"answer": "answered"}, messages=prompt)
    call = {"tool": "hammer", "input": {"nail": [{"code": 'print("a")\nend'}, 1234]}}
    Step.objects.update(action={"text": "thought", "calls": [call]})
    for _ in range(2):
        for text in ("prompted", "thought", "hammer", "nail", '("a") end', "1234", "done."):
            assert listed(team.writer, text=text) == [episode], text
        for text in ("answered", "traceback", "pixels", "blocks", "thought hammer"):
            assert listed(team.writer, text=text) == [], text
        tasks.sweep()


def test_an_episode_that_ends_after_a_sweep_is_found_once_with_all_its_text(team, quiz):
    episode = rows.episode(team.writer, quiz, status="running", reward=None)
    tasks.sweep()
    Step.objects.update(messages=[{"role": "tool", "blocks": [{"type": "text", "text": "late"}]}])
    Episode.objects.update(status="finished", reward=0.5)
    for lacking in ([episode], []):
        assert matched(team.writer, text="late", reward_min="0.5") == [episode.id.bytes]
        with index.snapshot() as snapshot:
            assert list(snapshot.lacking) == lacking
        tasks.sweep()


def test_a_long_episode_is_found_once_by_any_of_its_steps(team, quiz, monkeypatch):
    monkeypatch.setattr(documents, "DOCUMENT_CHARACTERS", 20)
    episode = rows.episode(team.writer, quiz, says=[f"line {n}." for n in range(200)])
    tasks.sweep()
    for text in ("line", "line 0.", "line 199."):
        assert matched(team.writer, text=text) == [episode.id.bytes]


def test_a_backlog_is_worked_off_over_several_sweeps(team, quiz, monkeypatch):
    monkeypatch.setattr(documents, "BATCH", 2)
    episodes = [rows.episode(team.writer, quiz) for _ in range(5)]
    for is_done in (False, False, False, True):
        assert index.catch_up(0) is is_done
        assert listed(team.writer, text="done") == episodes[::-1]


def lacking():
    with index.snapshot() as snapshot:
        return list(snapshot.lacking)


@pytest.mark.parametrize("step", [timedelta(seconds=0.3), timedelta(hours=1), timedelta(days=400)])
def test_a_rare_text_is_found_however_episodes_are_spread(team, quiz, step, monkeypatch):
    for name in ("FIRST_BATCH", "LARGEST_BATCH"):
        monkeypatch.setattr(snapshots, name, 1)
    episodes = [
        rows.episode(team.writer, quiz, ["hay" if n % 7 else "needle"], created_at=NOON - n * step)
        for n in range(36)
    ]
    tasks.sweep()
    if ON_POSTGRES:  # So that it knows which terms are common.
        statements.run("ANALYZE episode_index_documents")
    assert listed(team.writer, size=2, text="needle") == episodes[::7]


def test_text_that_the_tables_have_lost_is_forgotten(team, quiz, monkeypatch):
    monkeypatch.setattr(documents, "DOCUMENT_CHARACTERS", 5)
    old, kept = (rows.episode(team.writer, quiz, ["first", "second"]) for _ in range(2))
    tasks.sweep()
    unindexed = rows.episode(team.writer, quiz, ["first", "second"])
    Step.objects.exclude(episode=kept).delete()
    for _ in range(2):
        index.forget_text([old.id, unindexed.id])
        assert listed(team.writer, text="second") == [kept]
        assert listed(team.writer) == listed(team.writer, text="go.") == [unindexed, kept, old]
        tasks.sweep()


def test_a_discarded_index_is_made_again(team, quiz):
    episode = rows.episode(team.writer, quiz, says=["before the restore"])
    tasks.sweep()
    Step.objects.update(messages=[{"role": "tool", "blocks": [{"type": "text", "text": "after"}]}])
    index.discard()
    for _ in range(2):
        assert matched(team.writer, text="after") == [episode.id.bytes]
        assert matched(team.writer, text="before") == []
        tasks.sweep()
    assert lacking() == []


@pytest.mark.django_db(transaction=True)
def test_sweeps_that_overlap_index_each_episode_once(team, quiz, monkeypatch):
    monkeypatch.setattr(documents, "BATCH", 3)
    episodes = [rows.episode(team.writer, quiz, model=f"model {n % 4}") for n in range(30)]
    newest_first = [each.id.bytes for each in reversed(episodes)]

    def read():
        return [matched(team.writer, text="done") for _ in range(3)]

    *_, seen = together(lambda: index.catch_up(30), lambda: index.catch_up(30), read)
    assert seen == [newest_first] * 3
    assert (lacking(), matched(team.writer)) == ([], newest_first)


def test_an_episode_that_is_indexed_during_a_search_is_found_once(team, quiz, monkeypatch):
    tasks.sweep()
    episode = rows.episode(team.writer, quiz)
    look = tables.newest

    def look_and_sweep(*arguments):
        found = look(*arguments)
        tasks.sweep()
        return found

    monkeypatch.setattr(tables, "newest", look_and_sweep)
    assert matched(team.writer) == [episode.id.bytes]


@pytest.mark.skipif(ON_POSTGRES, reason="Only a file can be parted from its tables")
def test_an_index_of_other_tables_is_ignored_and_made_again(team, quiz):
    rows.episode(team.writer, quiz, says=["before the restore"])
    tasks.sweep()
    Episode.objects.all().delete()
    episode = rows.episode(team.writer, quiz, says=["after the restore"])
    for is_used in (False, True):
        assert matched(team.writer, text="restore") == [episode.id.bytes]
        with index.snapshot() as snapshot:
            assert bool(snapshot) is is_used
        tasks.sweep()


@pytest.mark.skipif(ON_POSTGRES, reason="Only SQLite's index is a file")
def test_lists_outlive_a_damaged_index(team, quiz, caplog):
    episode = rows.episode(team.writer, quiz)
    file.path().write_bytes(b"not a database" * 100)
    assert listed(team.writer) == [episode]
    assert "Delete it" in caplog.text


def test_a_search_that_runs_out_of_time_says_so_and_can_go_on(team, quiz, monkeypatch):
    monkeypatch.setattr(search, "SECONDS", 0)
    monkeypatch.setattr(tables, "FIRST_BATCH", 2)
    oldest, *_ = (rows.episode(team.writer, quiz, says=[said]) for said in ("needle", "a", "b"))
    program = rows.program(team.writer)
    first = program.get("/api/v1/episodes?text=needle").json()
    assert (first["results"], first["partial"]) == ([], True)
    rest = program.get(first["next"]).json()
    assert [each["id"] for each in rest["results"]] == [str(oldest.id)]
    assert (rest["next"], rest["partial"]) == (None, False)
    page = rows.browser(team.writer).get("/episodes/?text=needle").text
    assert "Search older episodes" in page
    assert "No episode matches" not in page


@pytest.mark.parametrize(
    "query",
    ["index=-1", f"index={2**63}", "reward_min=nan", "reward_max=1e999", "text=%00", "custom=1"],
)
def test_a_bad_filter_is_named(team, query):
    refusal = rows.program(team.writer).get(f"/api/v1/episodes?{query}")
    assert refusal.status_code == 422
    assert query.partition("=")[0] in refusal.json()["detail"]
    assert 'role="alert"' in rows.browser().get(f"/episodes/?{query}").text


@pytest.mark.parametrize("after", ["x", "1-2", f"{10**30}-{0:032x}", f"-1-{0:032x}"])
def test_a_bad_position_is_refused(team, after):
    assert rows.browser().get("/episodes/", {"after": after}).status_code == 400
    assert rows.program(team.reader).get("/api/v1/episodes", {"cursor": after}).status_code == 404


def test_an_empty_list_says_what_to_do_next(team, quiz):
    assert "rollyard play acme/quiz" in rows.browser(team.reader).get(TAB).text
    assert "No public episodes" in rows.browser().get(TAB).text
    rows.release(team.writer, "acme/secret", private=True)
    assert rows.browser(team.outsider).get("/envs/acme/secret/episodes/").status_code == 404


def test_a_group_is_found_with_the_other_filters_and_only_by_those_who_may(team, quiz):
    won, lost, failed = rows.group(team.reader, quiz, 1, {"reward": 0, "says": ["fox"]}, FAILED)
    rows.group(team.reader, quiz, 1, 0)
    tasks.sweep()
    assert listed(team.reader, size=2, group=str(won.group)) == [failed, lost, won]
    assert listed(team.reader, group=str(won.group), reward_min="1") == [won]
    assert listed(team.reader, group=str(won.group), text="fox") == [lost]
    assert matched(team.outsider, group=str(won.group)) == []
    assert rows.program(team.reader).get("/api/v1/episodes?group=first").status_code == 422
