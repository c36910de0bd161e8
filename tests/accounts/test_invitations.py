import re

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from accounts import invitations, memberships, users
from accounts.models import Invitation, Role, User
from rollyard import HubError
from tests import rows
from tests.accounts.visitors import PASSWORD, log_in, log_of, name_of, sign_up

API = "/api/v1/orgs/acme/invitations"


@pytest.fixture
def operator(db):
    return User.objects.create_user("operator", is_superuser=True)


def guest(link, user=None):
    (client := rows.browser(user)).get(link)
    return client


def works(link):
    return rows.browser().get(link).status_code == 302


def role_of(name):
    return User.objects.get(username=name).memberships.get(owner__name="acme").role


def test_a_link_is_shown_once_stored_hashed_and_admits_one_person(operator):
    client = rows.browser(operator)
    page = client.post("/accounts/invitations/", {"days": 7, "note": "for the intern"})
    link, key = re.search(r"(/accounts/join/([\w-]+)/)", page.text).group(1, 2)
    listed = client.get("/accounts/invitations/").text
    assert ("for the intern" in listed, key in listed) == (True, False)

    first, second = guest(link), guest(link)
    stored = [*Invitation.objects.values(), *(s.get_decoded() for s in Session.objects.all())]
    assert key not in str(stored)
    assert "is taken" in sign_up(first, "operator").text  # A mistake does not use it up.
    sign_up(first, "first")
    assert (name_of(first), sign_up(second, "second").status_code) == ("first", 403)
    assert "has been used" in rows.browser().get(link).text
    assert [line.split()[:2] for line in log_of(operator.owner)] == [
        ["operator", "made"],
        ["first", "accepted"],
    ]


def test_of_two_who_accept_at_once_one_is_refused(team):
    invitation, _ = invitations.make(team.owner, team.organisation, Role.OWNER)
    invitations.accept(invitation, team.reader)
    with pytest.raises(HubError, match="has been used"):
        invitations.accept(invitation, team.writer)
    assert (role_of("reader"), role_of("writer")) == (Role.OWNER, Role.WRITER)


def test_an_existing_user_logs_in_and_accepts(team):
    team.outsider.set_password(PASSWORD)
    team.outsider.save()
    made = rows.program(team.owner).post(API, {"role": "writer"}).json()
    page = (client := rows.browser()).get(made["link"], follow=True)
    assert "owner invites you to join <strong>acme</strong> as writer" in page.text
    assert "Join acme" in log_in(client, "outsider", follow=True).text
    assert client.post(f"/accounts/join/{made['id'] + 1}/accept/").status_code == 404
    assert client.post(f"/accounts/join/{made['id']}/accept/").url == "/orgs/acme/"
    assert (role_of("outsider"), works(made["link"])) == (Role.WRITER, False)


def test_a_link_lowers_nobodys_role_and_is_not_wasted_on_them(team):
    invitation, link = invitations.make(team.owner, team.organisation, Role.READER)
    guest(link, team.owner).post(f"/accounts/join/{invitation.id}/accept/")
    assert (role_of("owner"), works(link)) == (Role.OWNER, True)


def test_an_owner_brings_newcomers_only_with_the_operators_leave(team, settings):
    client = guest(invitations.make(team.owner, team.organisation, Role.WRITER)[1])
    assert sign_up(client).status_code == 403
    settings.OWNERS_INVITE_NEWCOMERS = True
    sign_up(client)
    assert role_of("newcomer") == Role.WRITER


@pytest.mark.parametrize(
    "end",
    [
        lambda team: memberships.set_role(team.writer, team.organisation, "owner", Role.WRITER),
        lambda team: memberships.remove(team.writer, team.organisation, "owner"),
        lambda team: users.set_active(team.owner, False),
        lambda team: Invitation.objects.update(expires_at=timezone.now()),
        lambda team: rows.program(team.writer).delete(f"{API}/{Invitation.objects.get().id}"),
    ],
    ids=["demoted", "removed", "deactivated", "expired", "revoked"],
)
def test_a_link_dies_for_good(team, end):
    memberships.set_role(team.owner, team.organisation, "writer", Role.OWNER)
    invitation, link = invitations.make(team.owner, team.organisation)
    waiting = guest(link, team.outsider)
    end(team)
    users.set_active(team.owner, True)
    memberships.set_role(team.writer, team.organisation, "owner", Role.OWNER)
    assert not works(link)
    assert waiting.post(f"/accounts/join/{invitation.id}/accept/").status_code == 404
    assert rows.program(team.writer).get(API).json()["results"] == []


def test_a_right_that_is_lost_in_the_database_alone_ends_a_link_too(team, operator):
    links = [invitations.make(operator)[1], invitations.make(team.owner, team.organisation)[1]]
    assert all(map(works, links))
    User.objects.update(is_superuser=False)
    team.organisation.memberships.update(role=Role.WRITER)
    assert not any(map(works, links))


def test_only_those_who_may_invite_see_or_revoke_links(team, operator):
    into_hub, into_acme = (invitations.make(None, into)[0] for into in (None, team.organisation))
    owner, writer = rows.browser(team.owner), rows.browser(team.writer)
    assert owner.get("/accounts/invitations/").status_code == 403
    assert owner.post("/accounts/invitations/", {"days": 7}).status_code == 403
    assert owner.post(f"/accounts/invitations/{into_hub.id}/revoke/").status_code == 403
    assert owner.post(f"/orgs/acme/invitations/{into_hub.id}/revoke/").status_code == 404
    assert owner.post("/orgs/owner/invitations/", {"days": 7, "role": "owner"}).status_code == 409
    assert writer.get("/orgs/acme/invitations/").status_code == 403
    assert writer.post(f"/orgs/acme/invitations/{into_acme.id}/revoke/").status_code == 403
    assert rows.program(team.owner, ["write"]).post(API, {"role": "reader"}).status_code == 403
    assert Invitation.objects.count() == 2

    owner.post(f"/orgs/acme/invitations/{into_acme.id}/revoke/")
    rows.browser(operator).post(f"/accounts/invitations/{into_hub.id}/revoke/")
    assert not Invitation.objects.exists()
