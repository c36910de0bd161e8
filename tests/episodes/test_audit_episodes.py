"""The episodes that an audit keeps as proof are for writers, by link, and count for nothing."""

import pytest
from django.utils import timezone

from accounts.models import Membership, Role
from episodes.models import Episode
from episodes.replaying import provocation
from episodes.rescoring import starting
from tests import rows


@pytest.fixture
def proof(team):
    quiz = rows.release(team.writer)
    quiz.environment.episodes_public_since = timezone.now()
    quiz.environment.save()
    probe = {"probe": "Under hash seed 1."}
    return rows.episode(team.writer, quiz, door="audit", custom=True, config=probe)


def statuses(user, episode):
    page, api = episode.get_absolute_url(), f"/api/v1/episodes/{episode.id}"
    paths = (page, f"{page}steps/", api, f"{api}/steps", f"{api}/reward", f"{api}/download")
    client = rows.browser(user)
    return {client.get(path, headers={"Accept": "*/*"}).status_code for path in paths}


def test_only_those_who_write_today_may_open_one(team, proof):
    assert statuses(team.owner, proof) == statuses(team.writer, proof) == {200}
    Membership.objects.filter(user=team.writer, owner=team.organisation).update(role=Role.READER)
    for user in (team.writer, team.reader, team.outsider, None):
        assert statuses(user, proof) == {404}


def test_its_page_says_whose_it_is_and_how_it_was_played(team, proof):
    page = rows.browser(team.owner).get(proof.get_absolute_url()).text
    assert "An audit played this episode" in page
    assert "Under hash seed 1." in page


def test_it_is_not_rescored(proof):
    assert not starting.scorable(proof.release).exists()


def test_finishing_a_task_does_not_make_a_fault_provoked(team, proof):
    failed = rows.episode(team.reader, proof.release, **rows.FAILED, fault_recurrence="recurs")
    provocation.settle_recent()
    assert not Episode.objects.get(id=failed.id).fault_provoked
    rows.episode(team.reader, proof.release)
    provocation.settle_recent()
    assert Episode.objects.get(id=failed.id).fault_provoked
