"""Notifications, and their delivery to a receiver on loopback."""

from django.utils import timezone

from accounts import notifications
from accounts.models import Delivery, Membership, Webhook
from accounts.webhooks import delivering, registry
from tests import rows

HOOKS = "/api/v1/owners/acme/webhooks"


def tell(team):
    notifications.tell(team.organisation, "thing.broke", "It broke.", "/there/", {"part": 7})


def deliver_without_rests():
    delivering.deliver_due()
    Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())


def test_a_delivery_is_signed_and_tried_until_it_is_accepted(team, receiver):
    owner = rows.program(team.owner)
    added = owner.post(HOOKS, {"url": receiver.url}).json()
    receiver.statuses = [500, 307]
    tell(team)
    delivering.deliver_due()
    delivering.deliver_due()
    assert len(receiver.requests) == 1
    for _ in range(5):
        deliver_without_rests()
    first, *others = receiver.events(added["secret"])
    assert others == [first, first]
    assert (first["type"], first["text"], first["data"]) == (
        "thing.broke",
        "It broke.",
        {"part": 7},
    )
    [record] = owner.get(f"{HOOKS}/{added['id']}/deliveries").json()["results"]
    assert (record["status"], record["tries"]) == ("delivered", 3)
    assert {headers["webhook-id"] for headers, _ in receiver.requests} == {record["id"]}


def test_the_tries_run_out(team, receiver):
    registry.add(team.owner, team.organisation, receiver.url)
    receiver.statuses = [503] * 20
    tell(team)
    for _ in range(12):
        deliver_without_rests()
    delivery = Delivery.objects.get()
    assert (delivery.status, delivery.answer) == ("failed", "It answered 503.")
    assert len(receiver.requests) == 8


def test_the_page_adds_one_tests_it_and_keeps_its_keys(team, receiver):
    browser = rows.browser(team.owner)
    secret = browser.post("/orgs/acme/webhooks/", {"url": receiver.url}).context["secret"]
    page = browser.post(f"/orgs/acme/webhooks/{Webhook.objects.get().id}/test/", follow=True).text
    assert "The test was delivered" in page
    assert [event["type"] for event in receiver.events(secret)] == ["test"]
    kept = page + str(list(Webhook.objects.values())) + browser.get("/orgs/acme/activity/").text
    assert not any(key in kept for key in (secret, "path-key", "query-key"))


def test_an_address_that_is_not_allowed_is_neither_added_nor_called(team, receiver, settings):
    owner = rows.program(team.owner)
    added = owner.post(HOOKS, {"url": receiver.url}).json()
    settings.MODEL_NETWORKS = []
    assert owner.post(HOOKS, {"url": receiver.url}).json()["code"] == "address_refused"
    sent = owner.post(f"{HOOKS}/{added['id']}/test").json()
    assert (sent["status"], receiver.requests) == ("failed", [])
    assert "not a public address" in sent["answer"]


def test_the_page_shows_a_refusal_beside_what_was_typed(team):
    page = rows.browser(team.owner).post("/orgs/acme/webhooks/", {"url": "words"})
    assert page.status_code == 422
    assert "<code>url</code>: This is not an http" in page.text and 'value="words"' in page.text


def test_a_wrong_url_and_one_too_many_are_refused(team, receiver):
    owner = rows.program(team.owner)
    for wrong in ("", "words", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:99999/"):
        assert owner.post(HOOKS, {"url": wrong}).status_code == 422
    statuses = [owner.post(HOOKS, {"url": receiver.url}).status_code for _ in range(11)]
    assert statuses == [201] * 10 + [409]


def test_each_writer_reads_their_own_news_while_they_belong(team):
    tell(team)
    owner, writer = rows.browser(team.owner), rows.browser(team.writer)
    assert "1 new" in writer.get("/").text
    page = writer.post("/accounts/notifications/", follow=True).text
    assert "It broke." in page and "1 new" not in page
    assert "1 new" in owner.get("/").text
    Membership.objects.filter(owner=team.organisation, user=team.writer).delete()
    assert rows.program(team.writer).get("/api/v1/notifications").json()["results"] == []
