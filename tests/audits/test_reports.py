"""From reports to a verdict, quarantine and the gate, and who may read and change them."""

import pytest
from django.utils import timezone
from msgspec.structs import replace

from accounts.models import Event
from audits import accepting, starting
from audits.findings import Pass, Scope, Skip
from audits.models import Audit
from environments import lookup, yanking
from environments.lookup import Reference
from environments.models import Environment, Release, TaskFlag
from jobs import lifecycle
from jobs.leases import Lease
from jobs.models import Job
from rollyard import HubError
from tests import rows
from tests.audits.audited import PASS, audit, end, finding

API = "/api/v1/environments/acme/quiz"
NO_JUNK = Pass("junk-pays", "tiny")


@pytest.fixture
def release(team):
    return rows.release(team.writer)


def read(user, version=""):
    return rows.program(user).get(f"{API}/audit", {"version": version}).json()


def verdict(release):
    return Release.objects.values_list("verdict", "verdict_basis").get(id=release.id)


def flagged():
    return sorted(TaskFlag.objects.values_list("check_name", "index"))


def built(team, version):
    """A release whose build ends as a worker would end it."""
    before = Environment.objects.get().latest_id
    made = rows.release(team.writer, version=version)
    Environment.objects.update(latest=before)
    Release.objects.filter(id=made.id).update(status="building")
    Job.objects.filter(id=made.job_id).update(status="queued")
    lifecycle._finish(Lease.claim(made.job_id), Job.Status.SUCCEEDED)
    return Release.objects.get(id=made.id)


def default(team):
    return lookup.find_ready_release(team.reader, Reference("acme", "quiz")).version


def test_a_release_without_an_audit_says_so(team, release):
    report = read(team.outsider)
    assert (report["status"], report["verdict"], report["findings"]) == ("none", None, [])


def test_an_authors_quick_audit_does_not_wait_behind_an_examples(team, release):
    example = rows.release(team.writer, "acme/bug-hunt")
    jobs = [starting.start(team.writer, each, Scope(quick=True)).job for each in (example, release)]
    assert len({job.whole for job in jobs} - {None}) == 2


@pytest.mark.parametrize("follows", [True, False])
def test_a_quick_audit_follows_a_build_unless_the_operator_says_otherwise(
    team, release, settings, follows
):
    settings.AUDIT_ON_PUBLISH = follows
    started = built(team, "1.1").audits.values_list("depth", "job__status")
    assert list(started) == [("quick", "queued")] * follows


def test_a_failed_build_gets_no_audit(team, release):
    Job.objects.update(status="queued")
    lifecycle.cancel(release.job)
    assert not Audit.objects.exists()
    assert rows.program(team.writer).post(f"{API}/audit").json()["code"] == "not_ready"


def test_audits_share_a_few_lanes_and_nobody_queues_them_without_end(team, release):
    writer = rows.program(team.writer)
    for quick in [True, False] * (starting.MOST_OPEN_EACH // 2):
        last = writer.post(f"{API}/audit", {"quick": quick}, "application/json").json()
    lanes = Audit.objects.values_list("depth", "job__whole").order_by("depth").distinct()
    assert [depth for depth, whole in lanes if whole] == ["full", "full", "quick"]
    assert writer.post(f"{API}/audit").status_code == 429
    writer.post(f"/api/v1/jobs/{last['audit']['id']}/cancel")
    assert writer.post(f"{API}/audit").status_code == 201


@pytest.mark.parametrize(
    ("scope", "words"),
    [
        ({"checks": ["junk_pay"]}, "Did you mean junk-pays?"),
        ({"variants": ["tinny"]}, "Did you mean tiny?"),
        ({"check": ["load"]}, "unknown field `check`"),
        ({"rate": 0}, "at `rate`"),
        ({"production_sample": []}, "is empty"),
        ([1], "Expected `object`"),
    ],
)
def test_a_wrong_scope_is_explained(team, release, scope, words):
    refusal = rows.program(team.writer).post(f"{API}/audit", scope, "application/json")
    assert refusal.status_code == 422
    assert words in "{detail} {hint}".format_map(refusal.json())


def test_a_sample_that_is_not_text_is_refused(team, release):
    scope = {"production_sample": ["\ud800"]}
    refusal = rows.program(team.writer).post(f"{API}/audit", scope, "application/json")
    assert (refusal.status_code, refusal.json()["code"]) == (400, "malformed")
    assert "surrogates" in refusal.json()["detail"]


@pytest.mark.parametrize(
    ("outcome", "scope"),
    [
        (NO_JUNK, {"quick": True}),
        (NO_JUNK, {"checks": ["junk-pays"]}),
        (Skip("junk-pays", "tiny", "No time."), {}),
        (finding(severity="note"), {"quick": True}),
    ],
)
def test_only_a_full_audit_that_ran_the_check_takes_a_finding_back(team, release, outcome, scope):
    audit(team.writer, release, finding(is_local=True))
    audit(team.writer, release, outcome, PASS, **scope)
    report = read(team.reader)
    assert [each["severity"] for each in report["findings"]] == ["blocking"]
    assert (report["skipped"], len(report["passed"])) == ([], 1)
    assert (verdict(release), flagged()) == (("blocked", "full"), [("junk-pays", 0)])

    audit(team.writer, release, NO_JUNK)
    assert (verdict(release), flagged()) == (("clean", "full"), [])


def test_an_audit_that_was_told_less_of_production_takes_nothing_back(team, release):
    audit(team.writer, release, finding("load", "warning"), rate=100)
    audit(team.writer, release, Pass("load", "tiny"), rate=10)
    assert verdict(release) == ("warnings", "full")
    audit(team.writer, release, Pass("load", "tiny"), rate=100)
    assert verdict(release) == ("clean", "full")


def test_a_quick_audit_adds_what_is_graver_or_in_other_tasks(team, release):
    audit(team.writer, release, finding(severity="warning", is_local=True))
    audit(team.writer, release, finding(severity="warning", is_local=True, tasks=[1]), quick=True)
    assert flagged() == [("junk-pays", 0), ("junk-pays", 1)]
    audit(team.writer, release, finding(), quick=True)
    assert verdict(release) == ("blocked", "full")


def test_a_few_checks_can_block_a_release_but_not_clear_it(team, release):
    audit(team.writer, release, PASS, checks=["reward-range"])
    assert verdict(release) == ("", "")
    audit(team.writer, release, finding(), checks=["junk-pays"])
    assert verdict(release) == ("blocked", "partial")


@pytest.mark.parametrize("quick", [True, False])
def test_an_audit_that_was_cut_short_opens_no_gate(team, release, quick):
    yanking.set_gate(team.owner, release.environment, True)
    new = built(team, "1.1")
    late = [Skip(check, "tiny", "No time.", broke_off=True) for check in ("load", "idle-pays")]
    audit(team.writer, new, PASS, *late, quick=quick)
    assert (verdict(new), default(team)) == (("", ""), "1.0")

    idle = Skip("too-tidy", "tiny", "It needs real inputs.")
    audit(team.writer, new, PASS, NO_JUNK, idle, *late, quick=quick)
    assert (verdict(new)[0], default(team)) == ("clean", "1.1")


def test_an_audit_in_which_no_check_ran_fails(team, release):
    audit(team.writer, release, Skip("junk-pays", "tiny", "It did not start."))
    report = read(team.reader)
    assert (report["status"], report["verdict"]) == ("failed", None)
    assert report["skipped"][0]["reason"] == "It did not start."


def test_many_tasks_are_flagged_and_a_persons_flag_stays(team, release):
    place = {"release": release, "variant": "tiny", "split": "train", "index": 0}
    TaskFlag.objects.create(**place, flagged_by=team.writer, reason="Odd.")
    audit(team.writer, release, finding(is_local=True, tasks=range(400)), finding("idle-pays"))
    assert flagged() == [("", 0), *(("junk-pays", n) for n in range(400))]
    audit(team.writer, release, NO_JUNK)
    assert flagged() == [("", 0)]


def test_an_acceptance_holds_until_the_finding_is_graver_or_it_is_withdrawn(team, release):
    warning = finding(severity="warning", is_local=True)
    audit(team.writer, release, warning)
    for reason in (" ", "x" * 501):
        with pytest.raises(HubError, match="Give a reason"):
            accepting.accept(team.owner, release, "junk-pays", [], reason)
    accepting.accept(team.owner, release, "junk-pays", [], "A format bonus.")
    audit(team.writer, release, warning)
    given = read(team.outsider)["findings"][0]["accepted"]
    assert (given["by"], given["reason"]) == ("owner", "A format bonus.")
    assert (verdict(release), flagged()) == (("clean", "full"), [])

    audit(team.writer, release, finding(is_local=True))
    assert (verdict(release), flagged()) == (("blocked", "full"), [("junk-pays", 0)])
    accepting.accept(team.owner, release, "junk-pays", [], "Still meant.")
    assert verdict(release)[0] == "clean"
    accepting.withdraw(team.owner, release, "junk-pays", [])
    assert (verdict(release), flagged()) == (("blocked", "full"), [("junk-pays", 0)])
    logged = Event.objects.filter(user=team.owner).values_list("detail", flat=True)
    assert list(logged) == ["junk-pays", "junk-pays: Still meant.", "junk-pays: A format bonus."]


def test_nothing_is_accepted_in_advance(team, release):
    audit(team.writer, release, NO_JUNK)
    with pytest.raises(HubError, match="no finding of junk-pays"):
        accepting.accept(team.owner, release, "junk-pays", [], "In case.")


def test_the_gate_holds_a_new_release_back_until_its_audit_is_clean(team, release, settings):
    settings.AUDIT_ON_PUBLISH = False
    yanking.set_gate(team.owner, release.environment, True)
    new = built(team, "1.1")
    assert (default(team), read(team.reader)["waiting"]) == ("1.0", "1.1")
    assert lookup.find_ready_release(team.reader, Reference("acme", "quiz", "1.1")) == new

    end(new.audits.get())  # It fails.
    assert "has not had one yet" in read(team.reader, "1.1")["held_back"]
    audit(team.writer, new, finding())
    page = rows.browser().get("/envs/acme/quiz/?version=1.1").text
    assert default(team) == "1.0"
    assert "1.1 has a blocking finding" in page

    accepting.accept(team.owner, new, "junk-pays", [], "Meant.")
    assert (default(team), read(team.reader)["held_back"]) == ("1.1", None)


def test_the_gate_never_unseats_the_default(team, release):
    new = built(team, "1.1")
    audit(team.writer, release, PASS)
    audit(team.writer, new, finding())
    yanking.set_gate(team.owner, release.environment, True)
    assert default(team) == "1.1"


def test_a_yank_falls_back_past_what_is_held_back(team, release):
    yanking.set_gate(team.owner, release.environment, True)
    built(team, "1.1")
    newest = built(team, "1.2")
    end(newest.audits.get(), finding(severity="warning"))
    assert default(team) == "1.2"
    yanking.yank(team.writer, newest, "Wrong.")
    assert default(team) == "1.0"

    yanking.yank(team.writer, release, "Wrong.")
    with pytest.raises(HubError, match=r"1\.1 plays only for those who name it"):
        default(team)
    assert rows.browser().get("/envs/acme/quiz/").status_code == 200
    yanking.set_gate(team.owner, release.environment, False)
    assert default(team) == "1.1"


def test_proof_and_production_are_for_writers(team, release):
    kept, old = (rows.episode(team.writer, release, door="audit") for _ in range(2))
    found = finding(episodes=[str(kept.id)]), finding("idle-pays", episodes=[str(old.id)])
    started = audit(team.writer, release, *found, production_sample=["A real ticket"])
    type(old).objects.filter(id=old.id).update(expired_at=timezone.now())
    for user, may in ((team.writer, True), (team.reader, False)):
        page = rows.browser(user).get("/envs/acme/quiz/audit/").text
        assert "Any text earns 1." in page
        assert "It has expired." in page
        assert (kept.get_absolute_url() in page, str(old.id) in page) == (may, False)
        assert (
            "A real ticket" in rows.program(user).get(f"/api/v1/audits/{started.id}").text
        ) == may


def test_a_finding_shows_an_authors_names_as_code_and_never_as_markup(team, release):
    audit(team.writer, release, replace(finding(), detail="`<b>` pays <i>."))
    page = rows.browser().get("/envs/acme/quiz/audit/").text
    assert "<code>&lt;b&gt;</code> pays &lt;i&gt;." in page


def test_the_verdict_and_its_basis_are_on_every_badge(team, release):
    audit(team.writer, release, finding(), quick=True)
    for path in ("/", "/envs/acme/quiz/tasks/", "/envs/acme/quiz/releases/"):
        assert "quick audit: blocked" in rows.browser().get(path).text
    badge = rows.browser().get("/envs/acme/quiz/audit/badge.svg")
    assert (badge["Content-Type"], "blocked (quick)" in badge.text) == ("image/svg+xml", True)


def test_the_page_follows_an_audit_and_reloads_at_its_end(team, release):
    started, browser = starting.start(team.writer, release, Scope()), rows.browser(team.writer)
    progress = f"/audits/{started.id}/progress/"
    assert progress in browser.get("/envs/acme/quiz/audit/").text
    assert "waiting for its turn" in browser.get(progress).text
    browser.post(f"/audits/{started.id}/cancel/")
    assert browser.get(progress)["HX-Refresh"] == "true"
