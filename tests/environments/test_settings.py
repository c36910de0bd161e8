"""An environment's access and secrets, through the API and the Settings tab."""

import pytest
from django.contrib.auth.models import AnonymousUser

from accounts.models import Event
from environments import secrets, sharing
from environments.models import Secret
from episodes.models import Episode
from tests import rows

API = "/api/v1/environments/acme/quiz"
JSON = "application/json"


@pytest.fixture
def release(team):
    return rows.release(team.writer, files={"rollyard.toml": "[tasks]\nheld_out = ['test']"})


def test_a_secret_is_stored_encrypted_logged_and_never_shown(team, release, settings):
    page = rows.browser(team.owner).post(
        "/envs/acme/quiz/settings/secrets/", {"name": "KEY", "value": "swordfish"}, follow=True
    )
    listed = rows.program(team.writer).get(f"{API}/secrets")
    for shown in (
        page.text,
        listed.text,
        str(Secret.objects.values()),
        str(Event.objects.values()),
    ):
        assert ("KEY" in shown, "swordfish" in shown) == (True, False)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "a new key", [settings.SECRET_KEY]
    assert secrets.decrypted({"KEY": Secret.objects.get().ciphertext}) == {"KEY": "swordfish"}


@pytest.mark.parametrize(
    ("name", "body"),
    [("A B", {"value": "long enough"}), ("A", {"value": " short  "}), ("A", {}), ("A", [])],
)
def test_a_bad_secret_is_refused(team, release, name, body):
    assert rows.program(team.owner).put(f"{API}/secrets/{name}", body, JSON).status_code == 422
    assert not Secret.objects.exists()


def test_a_writer_may_hide_an_environment_and_only_an_owner_may_show_it(team, release):
    def change(client, **wanted):
        return client.patch(f"{API}/access", wanted, JSON).status_code

    assert change(rows.program(team.writer), private=True) == 200
    assert change(rows.program(team.writer), private=False) == 403
    assert change(rows.program(team.owner, ["write"]), private=False) == 403
    assert change(rows.program(team.owner), privat=False) == 422
    assert change(rows.program(team.owner), private=False) == 200
    assert [str(event) for event in Event.objects.filter(action__startswith="made p")] == [
        "owner made public acme/quiz",
        "writer made private acme/quiz",
    ]


def test_who_reads_which_episodes(team, release):
    def read_by(actor):
        return set(Episode.objects.visible_to(actor).values_list("model", flat=True))

    rows.episode(team.outsider, release, model="before")
    sharing.change(team.owner, release.environment, public_episodes=True)
    rows.episode(team.owner, release, model="after")
    rows.episode(team.owner, release, model="held out", split="test")
    rows.episode(team.outsider, release, model="own held out", split="test")
    assert read_by(team.writer) == {"before", "after", "held out", "own held out"}
    assert read_by(team.reader) == {"before", "after"}
    assert read_by(team.outsider) == {"before", "after", "own held out"}
    assert read_by(AnonymousUser()) == {"after"}
    sharing.change(team.owner, release.environment, private=True)
    assert read_by(team.outsider) == read_by(AnonymousUser()) == set()
