import pytest

from accounts import activity, memberships, quotas, users
from accounts.models import Role
from tests import rows
from tests.accounts.visitors import log_of

MEMBERS = "/api/v1/orgs/acme/members"
JSON = "application/json"


def put(client, name, role, members=MEMBERS):
    return client.put(f"{members}/{name}", {"role": role}, JSON)


def roles(team):
    return {m.user.username: m.get_role_display() for m in team.organisation.memberships.all()}


def test_whoever_makes_an_organisation_owns_it(team):
    client = rows.program(team.outsider)
    made = client.post("/api/v1/orgs", {"name": "lab"})
    assert made.json() == {"name": "lab", "kind": "organisation", "role": "owner"}
    assert client.get("/api/v1/orgs").json()["results"] == [made.json()]
    assert rows.browser(team.outsider).post("/orgs/", {"name": "Den"}).url == "/orgs/den/"
    assert str(rows.release(team.outsider, "lab/quiz")) == "lab/quiz@1.0"


@pytest.mark.parametrize(
    ("name", "status"),
    [("acme", 409), ("reader", 409), ("api", 422), ("a b", 422), ("a\0", 422), ("\ud800", 422)],
    ids=ascii,
)
def test_an_organisation_needs_a_free_name(team, name, status):
    assert rows.program(team.owner).post("/api/v1/orgs", {"name": name}, JSON).status_code == status


def test_organisations_do_not_multiply_a_quota_without_end(team, settings):
    settings.ORGANISATIONS_EACH = 1
    client = rows.program(team.reader)
    assert [client.post("/api/v1/orgs", {"name": n}).status_code for n in "ab"] == [201, 409]
    assert "lets a user make 1" in rows.browser(team.reader).post("/orgs/", {"name": "c"}).text


def test_an_owner_manages_members_and_each_change_is_logged(team):
    client = rows.program(team.owner)
    assert put(client, "outsider", "reader").json()["role"] == "reader"
    put(client, "outsider", "reader")
    put(client, "outsider", "writer")
    assert client.delete(f"{MEMBERS}/writer").status_code == 204
    assert rows.program(team.reader).delete(f"{MEMBERS}/reader").status_code == 204
    listed = {member["name"]: member["role"] for member in client.get(MEMBERS).json()["results"]}
    assert listed == {"owner": "owner", "outsider": "writer"}
    assert log_of(team.organisation) == [
        "owner added outsider",
        "owner changed the role of outsider",
        "owner removed writer",
        "reader left acme",
    ]


def test_a_change_needs_the_role_of_owner_and_the_admin_scope(team):
    before = roles(team)
    weak = rows.program(team.owner, ["write"])
    for client, status in [(weak, 403), (rows.program(team.writer), 403)]:
        assert put(client, "writer", "owner").status_code == status
        assert client.delete(f"{MEMBERS}/reader").status_code == status
    assert put(rows.program(team.outsider), "outsider", "owner").status_code == 404
    assert weak.post("/api/v1/orgs", {"name": "lab"}).status_code == 403
    assert rows.program(team.reader, ["play"]).delete(f"{MEMBERS}/reader").status_code == 403
    page = rows.browser(team.writer)
    assert page.post("/orgs/acme/members/", {"name": "writer", "role": "owner"}).status_code == 403
    assert page.post("/orgs/acme/members/reader/remove/").status_code == 403
    assert roles(team) == before


def test_the_last_active_owner_stays(team):
    client = rows.program(team.owner)
    put(client, "writer", "owner")
    users.set_active(team.writer, False)
    assert put(client, "owner", "writer").json()["code"] == "last_owner"
    assert client.delete(f"{MEMBERS}/owner").json()["code"] == "last_owner"
    users.set_active(team.writer, True)
    assert client.delete(f"{MEMBERS}/owner").status_code == 204
    assert not memberships.ownerless(team.writer)
    users.set_active(team.writer, False)
    assert list(memberships.ownerless(team.writer)) == [team.organisation]


def test_a_users_own_name_has_no_other_members(team):
    client, own = rows.program(team.owner), "/api/v1/orgs/owner/members"
    assert put(client, "reader", "reader", own).json()["code"] == "not_an_organisation"
    assert client.delete(f"{own}/owner").status_code == 409
    assert team.owner.owner.memberships.get().role == Role.OWNER


@pytest.mark.parametrize(
    ("name", "role"),
    [("nobody", "reader"), ("acme", "reader"), ("reader", "\ud800"), ("reader", 3)],
    ids=ascii,
)
def test_an_unknown_user_or_role_is_refused(team, name, role):
    assert put(rows.program(team.owner), name, role).status_code == 422


@pytest.mark.parametrize(
    ("tab", "statuses"),
    [
        ("", [200, 200, 200, 404]),
        ("invitations/", [200, 403, 403, 404]),
        ("activity/", [200, 200, 403, 404]),
        ("usage/", [200, 200, 200, 404]),
    ],
)
def test_each_role_opens_its_tabs(team, tab, statuses):
    assert [rows.browser(u).get(f"/orgs/acme/{tab}").status_code for u in team[1:]] == statuses


def test_the_log_is_paged_newest_first_and_escaped(team):
    for n in range(51):
        activity.record(team.writer, "yanked", f"acme/quiz@{n}", team.organisation, "<b>bad</b>")
    client = rows.program(team.writer)
    first = client.get("/api/v1/owners/acme/activity?limit=50").json()
    assert first["results"][0]["subject"] == "acme/quiz@50"
    assert [event["subject"] for event in client.get(first["next"]).json()["results"]] == [
        "acme/quiz@0"
    ]
    assert rows.program(team.reader).get("/api/v1/owners/acme/activity").status_code == 403
    assert client.get("/api/v1/owners/owner/activity").status_code == 404
    page = rows.browser(team.writer).get("/orgs/acme/activity/?page=2").text
    assert ("quiz@0" in page, "quiz@1" in page, "<b>" in page) == (True, False, False)


def test_usage_shows_each_quota_and_what_counts_against_it(team, settings):
    release = rows.release(team.writer)
    rows.episode(team.writer, release)
    rows.episode(team.writer, release, status="running", reward=None, ended_at=None)
    quotas.set_storage_mb(team.organisation, 3)
    quotas.set_live_episodes(team.writer.owner, 5)
    client = rows.program(team.writer)
    storage = client.get("/api/v1/owners/acme/usage").json()["storage_bytes"]
    assert (storage["used"] >= release.size > 0, storage["quota"]) == (True, 3 * 2**20)
    assert client.get("/api/v1/owners/writer/usage").json() == {
        "storage_bytes": {"used": 0, "quota": settings.STORAGE_QUOTA_MB * 2**20},
        "live_episodes": {"used": 1, "quota": 5},
    }
    assert log_of(team.organisation)[-1] == "The operator set the storage quota of acme"


def test_json_is_understood_when_curl_calls_it_a_form(team):
    client, form = rows.program(team.outsider), "application/x-www-form-urlencoded"
    assert client.post("/api/v1/orgs", '{"name": "curled"}', form).json()["name"] == "curled"
    assert client.post("/api/v1/orgs", "name=formed", form).json()["name"] == "formed"
