from datetime import timedelta

import pytest
from django.contrib.auth.models import AnonymousUser

from accounts import access, tokens
from accounts.models import Membership, Role
from episodes.models import Episode
from tests import rows


def roles(actor, team):
    return [role for role in Role if access.has_role(actor, team.organisation.id, role)]


@pytest.mark.parametrize(
    ("scopes", "most"), [(["read"], 1), (["play"], 1), (["write"], 2), (["admin"], 3)]
)
def test_a_right_needs_both_the_scope_and_the_role(team, scopes, most):
    for user, role in [(team.owner, 3), (team.writer, 2), (team.reader, 1), (team.outsider, 0)]:
        holder = tokens.holder(tokens.issue(user, "Test", scopes))
        assert roles(holder, team) == list(Role)[: min(role, most)]
    assert roles(AnonymousUser(), team) == []


def test_an_expired_token_has_no_holder(team):
    assert tokens.holder(tokens.issue(team.owner, "Old", lifetime=timedelta(seconds=-1))) is None
    assert tokens.holder(tokens.issue(team.owner, "New", lifetime=timedelta(days=1))) == team.owner


def test_nothing_survives_removal_from_an_organisation(team):
    release = rows.release(team.writer, private=True)
    rows.episode(team.writer, release)
    client = rows.program(team.writer)
    assert client.get("/api/v1/environments/acme/quiz/tasks").status_code == 200
    Membership.objects.filter(owner=team.organisation, user=team.writer).delete()
    assert client.get("/api/v1/environments/acme/quiz/tasks").status_code == 404
    assert not Episode.objects.visible_to(team.writer).exists()
