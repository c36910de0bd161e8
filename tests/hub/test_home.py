import html
import re

from audits.models import Audit
from environments.models import Release
from inference.models import Model
from recordings.models import Tokenizer
from tests import rows
from tests.evaluations import scored
from tests.training import trained

EXPORT = "export ROLLYARD_URL=http://testserver"
PUBLISH = ["rollyard init my-environment", "rollyard publish my-environment"]


def guides(user, query=""):
    """Each guide's link, and the lines of its command."""
    page = html.unescape(rows.browser(user).get(f"/{query}").text)
    found = re.findall(r'id="step-(\w+)" href="(\S+)".*?<code>(.*?)</code>', page, re.DOTALL)
    return {who: (link, code.replace("\\\n  ", "").splitlines()) for who, link, code in found}


def is_open(browser):
    return 'id="first-steps" open' in browser.get("/").text


def test_an_empty_hub_leads_each_person_to_a_step_that_needs_nothing_else(team):
    create = "rollyard curriculum create writer/my-environment --batch-size 2"
    assert guides(team.writer) == {
        "author": ("/publish/", [EXPORT, *PUBLISH]),
        "trainer": ("/curricula/", [EXPORT, *PUBLISH, create]),
        "researcher": ("/models/new/", [EXPORT, "rollyard model add MODEL --url URL"]),
    }


def test_a_visitor_is_asked_to_log_in_and_is_told_of_nothing_private(team):
    rows.release(team.writer, "acme/merger", private=True)
    page = rows.browser().get("/").text
    assert "to take these steps" in page
    assert "merger" not in page
    assert "acme/merger" in guides(team.reader)["trainer"][1][-1]


def test_the_examples_are_there_to_try_and_are_not_the_first_users_work(db, django_user_model):
    admin = django_user_model.objects.create_user("admin")
    for name in ("admin/bug-hunt", "admin/small-sums"):
        rows.release(admin, name)
    create = "rollyard curriculum create admin/small-sums --batch-size 2"
    for user in (admin, None):
        assert guides(user)["author"][0] == "/publish/"
        assert guides(user)["trainer"][1] == [EXPORT, create]


def test_nobody_is_led_to_train_on_what_an_audit_has_blocked(team):
    rows.release(team.outsider, "outsider/sound")
    own = rows.release(team.writer)
    assert "acme/quiz" in guides(team.writer)["trainer"][1][-1]
    Release.objects.filter(id=own.id).update(verdict="blocked")
    assert "outsider/sound" in guides(team.writer)["trainer"][1][-1]


def test_an_author_goes_on_to_the_audit_and_is_then_done(team):
    release = rows.release(team.writer)
    audit = ("/envs/acme/quiz/audit/", [EXPORT, "rollyard audit acme/quiz"])
    Audit.objects.create(release=release, job=release.job, follows_publish=True, scope_data={})
    assert guides(team.writer)["author"] == audit
    Audit.objects.update(follows_publish=False)
    assert set(guides(team.writer)) == {"trainer", "researcher"}
    assert guides(team.reader)["author"][0] == "/publish/"


def test_a_researcher_is_offered_the_teams_model_until_they_have_evaluated_one(team):
    scored.evaluation(team.writer, scored.benchmark(scored.release(team.writer)), "small", [1])
    command = "rollyard eval acme/quiz --model acme/small"
    assert guides(team.owner)["researcher"] == ("/envs/acme/quiz/evaluate/", [EXPORT, command])
    assert "researcher" not in guides(team.writer)
    assert is_open(rows.browser(team.owner))
    assert not is_open(rows.browser(team.writer))


def test_the_steps_stay_out_of_a_search_and_stay_folded_once_closed(team):
    assert guides(team.writer, "?q=chess") == {}
    browser = rows.browser(team.writer)
    browser.cookies["first_steps"] = "closed"
    assert not is_open(browser)


def test_a_trainer_goes_on_to_record_and_is_then_done(team):
    trained.curriculum(team.writer, batch_size=4, tasks=trained.tasks())
    add = "rollyard model add MODEL --url URL --api tokens"
    assert guides(team.writer)["trainer"][1][:2] == [EXPORT, add]
    model = Model.objects.create(
        owner=team.organisation, name="small", api="tokens", created_by=team.writer
    )
    record = "rollyard record acme/small -- python agent.py"
    assert guides(team.writer)["trainer"] == ("/recordings/", [EXPORT, record])
    tokenizer = Tokenizer.objects.create(special_tokens={})
    model.recordings.create(created_by=team.writer, tokenizer=tokenizer, sampling={})
    assert "trainer" not in guides(team.writer)
