"""Which sequences an export holds, what they carry, and who gets them."""

import io
import tracemalloc
import uuid
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from django.utils import timezone

from accounts.models import Membership
from environments.models import Environment
from episodes.exports import parquet
from episodes.models import Episode, Ungraded
from episodes.quarantine import flags
from inference import registry
from recordings.exports import choosing, streaming
from recordings.models import Recording
from tests import rows
from tests.evaluations import scored
from tests.recordings import stored
from tests.recordings.stored import download, export

FORKED = ("Hi", "hello"), ("Then?", "Oslo"), ("Or?", "city", (0, 3))
GRADING = {"status": "grading", "reward": None}
EVERYTHING = {f"include_{what}": "true" for what in ("held_out", "quarantined", "pending")}


@pytest.fixture
def quiz(team):
    return rows.release(team.writer, files={"rollyard.toml": "[tasks]\nheld_out = ['test']"})


def ids(exported):
    return {row["recording"] for row in exported[0]}


def named(*recordings):
    return {str(each.id) for each in recordings}


def sequences(user, recording):
    return rows.program(user).get(f"/api/v1/recordings/{recording.id}/sequences")


def test_sequences_come_in_pages_of_a_limit(team):
    recording, program = stored.recording(team.writer, None, FORKED), rows.program(team.writer)
    first = program.get(f"/api/v1/recordings/{recording.id}/sequences?limit=1").json()
    second = program.get(first["next"]).json()
    assert (len(first["results"]), second["next"]) == (1, None)
    whole = sequences(team.writer, recording).json()
    assert first["results"] + second["results"] == whole["results"]


def test_both_formats_hold_what_the_route_gives_newest_first(team, quiz):
    won, _ = rows.group(team.writer, quiz, 1, 0)
    made = [stored.recording(team.writer, episode, FORKED) for episode in (None, won)]
    stored.recording(team.writer, turns=())
    expected = [
        row for each in made[::-1] for row in sequences(team.writer, each).json()["results"]
    ]

    assert [row["reward"] for row in expected] == [1, 1, None, None]
    assert expected[1]["fork"]["at"] == 3
    assert (expected[0]["environment"], expected[0]["split"]) == ("acme/quiz", "train")
    assert export(team.writer) == export(team.writer, "parquet") == (expected, {})
    assert export(team.outsider, "parquet") == ([], {})


def test_what_must_not_be_trained_on_is_named_left_out_and_counted(team, quiz):
    def group(*members):
        return rows.group(team.writer, quiz, *members)

    def alone(**fields):
        return rows.episode(team.writer, quiz, **fields)

    won, lost, failed, provoked, flagged = group(1, 0, rows.FAILED, rows.PROVOKED, 5)
    flags.flag(team.writer, flagged, "Cheated.")
    flags.flag(team.writer, flags.Task.of(of_flagged_task := alone(index=2)), "Broken.")
    unscored = group(1, 0)[0]
    Ungraded.objects.create(episode=unscored, group=unscored.group, created_at=timezone.now())
    expected = {
        won: (1, 1, None),
        lost: (0, -1, None),
        provoked: (None, -2, None),
        alone(reward=0.5): (0.5, None, None),
        failed: (None, None, "failed"),
        alone(**rows.PROVOKED): (None, None, "failed"),
        flagged: (None, None, "flagged"),
        of_flagged_task: (None, None, "flagged_task"),
        alone(**GRADING): (None, None, "pending"),
        alone(**rows.RUNNING): (None, None, "pending"),
        group(1, GRADING)[0]: (1, None, "pending"),
        group(1, rows.FAILED | {"fault_recurrence": "pending"})[0]: (1, 0, "pending"),
        unscored: (1, 1, "pending"),
        alone(split="test"): (1, None, "held_out"),
    }
    for episode in expected:
        stored.recording(team.writer, episode)
    reasons = Counter(why for _, _, why in expected.values())

    found, left_out = export(team.writer, **EVERYTHING)
    told = {row["episode"]: (row["reward"], row["advantage"], row["left_out"]) for row in found}
    assert told == {str(each.id): pytest.approx(it, abs=1e-5) for each, it in expected.items()}
    assert left_out == {}
    for option, added in {
        "receipt": [],
        "include_held_out": ["held_out"],
        "include_pending": ["pending"],
        "include_quarantined": ["failed", "flagged", "flagged_task"],
    }.items():
        found, left_out = export(team.writer, **{option: bool(added)})
        kept = Counter({why: reasons[why] for why in (None, *added)})
        assert (Counter(row["left_out"] for row in found), left_out) == (kept, reasons - kept)


def test_no_other_option_lets_a_held_out_episode_in(team, quiz):
    for fields in (rows.FAILED, rows.RUNNING, {}):
        stored.recording(team.writer, rows.episode(team.writer, quiz, split="test", **fields))
    options = EVERYTHING | {"include_held_out": "false", "split": "test"}
    assert export(team.writer, **options) == ([], {"held_out": 3})


def test_a_flag_that_comes_during_an_export_is_heeded(team, quiz):
    made = stored.recording(team.writer, rows.episode(team.writer, quiz))
    choice = choosing.choose(team.writer)
    assert not any(choice.left_out().values())
    flags.flag(team.writer, made.episode, "Cheated.")
    assert b"".join(streaming.pieces(streaming.FORMATS["jsonl"], choice)) == b""


def test_only_writers_download_what_is_held_out(team, quiz):
    own, writers = (
        stored.recording(player, rows.episode(player, quiz, split="test"))
        for player in (team.reader, team.writer)
    )
    assert ids(export(team.owner, include_held_out=True)) == named(own, writers)
    assert export(team.reader) == ([], {"held_out": 1})
    assert export(team.reader, include_held_out=True)[0] == []
    assert download(team.reader, include_held_out=True, environment="acme/quiz").status_code == 403
    playing = rows.program(team.writer, ["read", "play"])
    assert playing.get("/api/v1/recordings/export.jsonl?include_held_out=1").status_code == 403
    assert sequences(team.reader, writers).status_code == 404
    assert download(team.reader, recording=writers.id).status_code == 404
    assert sequences(team.reader, own).json()["results"][0]["left_out"] == "held_out"


def test_a_recording_needs_both_its_episode_and_its_model_to_be_visible(team, quiz):
    Environment.objects.update(episodes_public_since=timezone.now())
    secret = rows.release(team.writer, "acme/secret", private=True)
    shared = stored.recording(team.writer, rows.episode(team.writer, quiz))
    private = stored.recording(team.reader, rows.episode(team.reader, secret))
    of_own_model = stored.recording(team.writer, shared.episode, model="writer/mine")
    untied = stored.recording(team.reader)

    assert ids(export(team.writer)) == named(shared, private, of_own_model)
    assert ids(export(team.reader)) == named(shared, private, untied)
    assert export(team.outsider, environment="acme/quiz") == ([], {})
    assert download(team.outsider, environment="acme/secret").status_code == 404
    Membership.objects.filter(user=team.reader).delete()
    assert ids(export(team.reader)) == named(untied)


def test_a_group_that_is_partly_hidden_gives_no_advantage(team, quiz):
    won, lost = rows.group(team.writer, quiz, 1, 0)
    Episode.objects.filter(id=lost.id).update(held_out=True)
    (row,) = sequences(team.reader, stored.recording(team.writer, won)).json()["results"]
    assert (row["reward"], row["advantage"]) == (1, None)


def test_each_filter_narrows_it(team, quiz):
    won, lost = (stored.recording(team.writer, e) for e in rows.group(team.writer, quiz, 1, 0))
    benchmark = scored.benchmark(scored.release(team.writer, "acme/exam", tasks=1), split="train")
    evaluation = scored.evaluation(team.writer, benchmark, "large", [0.5])
    tried = stored.recording(team.writer, evaluation.trials.get().episode, model="acme/large")
    untied = stored.recording(team.writer)
    registry.retire(team.writer, tried.model)

    for query, expected in [
        ({}, [won, lost, tried, untied]),
        ({"recording": untied.id}, [untied]),
        ({"episode": lost.episode_id}, [lost]),
        ({"group": won.episode.group}, [won, lost]),
        ({"group": won.episode.group, "reward_min": 1}, [won]),
        ({"evaluation": evaluation.id}, [tried]),
        ({"model": "acme/small"}, [won, lost, untied]),
        ({"model": "Acme/Large"}, [tried]),
        ({"environment": "acme/quiz@1.0"}, [won, lost]),
        ({"reward_max": 0}, [lost]),
        ({"index": 0, "custom": "false", "player": "writer"}, [won, lost, tried]),
        ({"status": "truncated"}, []),
    ]:
        assert ids(export(team.writer, **query)) == named(*expected), query


def test_a_slip_is_refused_and_never_widens_it(team, quiz):
    for name in ("recording", "episode", "group", "evaluation"):
        assert download(team.writer, **{name: uuid.uuid4()}).status_code == 404
    for query in ({"model": "acme/smal"}, {"environment": "acme/quiz@7"}, {"extension": "csv"}):
        assert download(team.writer, **query).status_code == 404
    for query in ({"enviroment": "acme/quiz"}, {"group": ""}, {"model": ""}, {"model": "a\0"}):
        assert download(team.writer, **query).status_code == 422, query


def test_batches_miss_none_that_began_at_one_moment(team, monkeypatch):
    monkeypatch.setattr(streaming, "AT_ONCE", 2)
    made = [stored.recording(team.writer) for _ in range(5)]
    Recording.objects.exclude(id=made[0].id).update(created_at=timezone.now())
    assert sorted(row["recording"] for row in export(team.writer)[0]) == sorted(named(*made))


@pytest.mark.parametrize("extension", streaming.FORMATS)
def test_memory_does_not_grow_with_the_export(team, monkeypatch, extension):
    monkeypatch.setattr(parquet, "GROUP_BYTES", 100_000)
    tokens = np.random.default_rng(0).integers(0, 200, 4000)

    def peak_after_adding(count):
        for _ in range(count):
            stored.recording(team.writer, turns=[(tokens, tokens)])
        choice = choosing.choose(team.writer)
        tracemalloc.start()
        try:
            size = sum(map(len, streaming.pieces(streaming.FORMATS[extension], choice)))
            return size, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_after_adding(1)  # Imports.
    (small, first), (large, second) = peak_after_adding(2), peak_after_adding(15)
    assert large > 4 * small
    assert second < 1.5 * first


def test_parquet_s_token_columns_are_narrow(team):
    choice = choosing.choose(team.writer)
    empty = b"".join(streaming.pieces(streaming.FORMATS["parquet"], choice))
    schema = pq.read_schema(io.BytesIO(empty))
    types = [schema.field(name).type.value_type for name in ("token_ids", "loss_mask", "logprobs")]
    assert list(map(str, types)) == ["int32", "int8", "double"]
