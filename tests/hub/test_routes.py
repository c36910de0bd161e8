"""Every route, as an owner, a writer, a reader, an outsider and nobody."""

import re
from collections.abc import Iterator
from http.cookies import SimpleCookie
from uuid import uuid4

import httpx
import pytest
from allauth.socialaccount.models import SocialAccount
from asgiref.sync import async_to_sync
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from accounts import invitations
from accounts.models import Membership, Role, User
from accounts.names import RESERVED
from audits import accepting
from environments import secrets
from environments.verifiers import Part
from episodes.doors.ors.door import ROUTES
from episodes.doors.rest import door as rest
from episodes.rescoring import starting
from evaluations.leaderboards import reports, suites
from inference.models import Model
from jobs import lifecycle
from nodes.models import Node
from recordings import images
from tests import distributions, pictures, rows
from tests.audits import audited
from tests.evaluations import scored
from tests.hub import rights
from tests.hub.rights import READER, WRITER, Right, Who
from tests.packages import server, write
from tests.recordings import recorded, stored, vocabulary
from tests.settings import ON_POSTGRES
from tests.training import trained
from tests.training.runs import staged
from tests.wire import Session
from tests.workshop import drafted, shaped
from training.curriculum import batches

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
ENVIRONMENTS = ("plain", "guarded", "unlisted")
RULES = "[tasks]\nprivate = ['answer']\nheld_out = ['test']"
RANGE = "[verifier]\nrange = [0, 1]"
ANSWER, HELD_OUT, SECRET = "guarded-answer", "held-out-text", "secret-value"
ENDPOINT = "http://127.0.0.1:9/members-only/v1"


class World:
    """The organisation, with an open environment, one with answers, and a private one."""

    def __init__(self, team):
        self.users = dict(zip(list(Who)[1:], reversed(team[1:]), strict=False))
        self.programs = {who: rows.program(user) for who, user in self.users.items()}
        self.programs[Who.ANONYMOUS] = Client()
        self.browsers = {who: rows.browser(self.users.get(who)) for who in list(Who)[:-1]}
        self.cookies = {
            who: {name: cookie.value for name, cookie in client.cookies.items()}
            for who, client in self.browsers.items()
        }
        self.releases = {name: self._environment(team, name) for name in ENVIRONMENTS}
        self.episodes = {
            name: rows.episode(team.writer, release, status="running", reward=None, group=uuid4())
            for name, release in self.releases.items()
        }
        rows.episode(team.writer, self.releases["guarded"], [HELD_OUT], split="test")
        self.results = {name: self._results(team, each) for name, each in self.releases.items()}
        Model.objects.update(api="tokens", tokenizer=vocabulary.write(settings.DATA_DIR / "words"))
        for name, episode in self.episodes.items():
            self.results[name]["recordings"] = recorded.row(team.writer, "acme/small", episode)
            images.keep(self.results[name]["recordings"].id, [stored.IMAGE])
        self.benchmark = self.results["plain"]["benchmarks"].id
        suites.create(team.writer, name="acme/all", wanted=[suites.Wanted(self.benchmark, 0, 1)])
        # With a key that does not open, a check ends before it would call.
        Model.objects.update(url=ENDPOINT, ciphertext="lost")
        self.webhook = team.organisation.webhooks.create(origin=ENDPOINT, url_ciphertext="lost")
        self.rollout = rows.rollout(team.writer, "acme/guarded", ANSWER)
        self.curriculum = trained.curriculum(team.writer, **rights.CURRICULUM)
        batches.of_step(self.curriculum, 0)
        self.workshop_run = drafted.row(team.writer, "acme/small", ANSWER)
        drafted.table(team.writer, "acme/table")
        self.shaping_run = shaped.run(team.writer, shaped.release(team.writer))
        colleague = User.objects.create_user("colleague")
        Membership.objects.create(owner=team.organisation, user=colleague, role=Role.READER)
        self.invitation, link = invitations.make(team.owner, team.organisation)
        self.key = link.split("/")[-2]
        staged.add_worker()
        self.base = staged.base(settings.DATA_DIR / "base")
        self.trainings = [
            staged.run(team.writer, **rights.TRAINING | {"base": self.base})
            for _ in ("open", "ended")
        ]
        lifecycle.cancel(self.trainings[1].job)
        trainer = staged.Trainer.of(self.trainings[0])
        trainer.step(0)
        for steps in 0, 1:
            trainer.checkpoint(steps)
        self.schedule = team.organisation.training_schedules.create(
            created_by=team.writer, scopes=[], cron="0 0 * * *", timezone="UTC", request={}
        )
        self.token = team.reader.tokens.get()
        url = settings.LOGIN_PROVIDERS[0].url
        self.login = SocialAccount.objects.create(user=team.reader, provider=url, uid="1")

    def _environment(self, team, name):
        tasks = {
            "train": [{"question": "Which?", "answer": f"{name}-answer"}],
            "test": [{"question": HELD_OUT if name == "guarded" else "Why?"}],
        }
        for version in ("1.0", "1.1"):
            files = {"kit/server.py": server(tasks=tasks, top=f"# {version} {name}-answer")}
            files |= {
                "kit/figure.png": pictures.PNG,
                "kit/rollyard.toml": RULES if name == "guarded" else RANGE,
            }
            wheel = distributions.wheel(name, version, files)
            made = distributions.publish(team.writer, wheel, private=name == "unlisted")
            rows.make_ready(made, tasks)
        secrets.put(team.owner, made.environment, "KEY", SECRET)
        return made

    def _results(self, team, release):
        """By the word that comes before their ids in an address."""
        benchmark = scored.benchmark(release, split="test")
        scored.evaluation(team.writer, benchmark, "small", [0])
        plan = Part("exact", "exact", answer="answer")
        found = audited.finding("junk-pays"), audited.finding("idle-pays")
        audit = audited.audit(team.writer, release, *found, production_sample=[ANSWER])
        accepting.accept(team.owner, release, "idle-pays", [], "Meant.")
        return {
            "audits": audit,
            "benchmarks": benchmark,
            "evaluations": scored.evaluation(team.writer, benchmark, "large", [1]),
            "reports": reports.post(team.writer, benchmark, **rights.CLAIM),
            "rescorings": starting.start(team.writer, release, plan, "Again", {}, None).job,
        }

    def address(self, pattern, name, ended=False):
        named = "colleague" if "members" in pattern else "small" if "models" in pattern else name
        values = {
            **{"owner": "acme", "name": named, "suite": "all", "index": 0, "step": 0},
            **{"version": "1.1", "path": "kit/figure.png", "secret_name": "KEY", "key": self.key},
            **{"filename": f"{name}-1.1-py3-none-any.whl", "extension": "jsonl"},
            **{"steps": 0, "file": "state/optimizer.pt"},
            **{"world": "default", "node": Node.objects.get().name, "sha256": stored.IMAGE.sha256},
        }
        things = {"episodes": self.episodes.get(name), "jobs": self.releases["plain"].job}
        things |= {"tokens": self.token, "logins": self.login, **self.results.get(name, {})}
        things |= {"rollout": self.rollout, "rollouts": self.rollout, "runs": self.rollout.run}
        things |= {"webhooks": self.webhook, "curricula": self.curriculum}
        things |= {"training": self.trainings[ended], "schedules": self.schedule}
        if "workshop" in pattern:
            run = self.shaping_run if "publish" in pattern else self.workshop_run
            things |= dict.fromkeys(["workshop", "runs"], run)
        before_id = pattern.partition("/<id>")[0].rpartition("/")[2]
        values["id"] = (things.get(before_id) or self.invitation).id
        if before_id == "groups":
            values["id"] = self.episodes[name].group
        return "/" + re.sub(r"<(\w+)>", lambda match: str(values[match[1]]), pattern)

    def ask(self, who, method, address, body=None):
        """The reply, and whether the request changed anything. It is then undone."""
        is_page = not address.startswith(("/api/", "/v1/", "/pypi/"))
        client = (self.browsers if is_page else self.programs)[who]
        client.cookies = SimpleCookie(self.cookies[who] if is_page else {})
        sent = {key: self._field(value) for key, value in (body or {}).items()}
        is_form = is_page or any(isinstance(value, tuple) for value in (body or {}).values())
        options = {} if method == "GET" or is_form else {"content_type": "application/json"}
        writes = []
        with transaction.atomic(), connection.execute_wrapper(_noting(writes)):
            response = getattr(client, method.lower())(address, sent, **options)
            content = _read(response) if response.streaming else response.content
            transaction.set_rollback(True)
        is_sent_to_log_in = response.get("Location", "").startswith("/accounts/login/")
        status = 401 if is_sent_to_log_in else response.status_code
        return status, content.decode(errors="replace"), bool(writes)

    def _field(self, value):
        if isinstance(value, list):
            return list(map(self._field, value))
        if isinstance(value, dict):
            return {key: self._field(each) for key, each in value.items()}
        if isinstance(value, tuple):
            return SimpleUploadedFile(*value)
        if value == "<base>":
            return self.base
        return self.benchmark if value == "<benchmark>" else value


def _noting(writes):
    def note(execute, sql, *others):
        if re.match(r'(INSERT INTO|UPDATE|DELETE FROM) "(?!hub_cache|django_session)', sql):
            writes.append(sql)
        return execute(sql, *others)

    return note


@async_to_sync
async def _read(response):
    return b"".join([chunk async for chunk in response])


def patterns(resolver=None, prefix="") -> Iterator[str]:
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = prefix + re.sub(r"<\w+:", "<", str(entry.pattern))
        yield from patterns(entry, pattern) if isinstance(entry, URLResolver) else [pattern]


def is_about_an_environment(pattern):
    by_name = "(envs|environments)/<owner>/<name>|simple/<name>|<filename>"
    by_id = "(audit|episode|group|benchmark|evaluation|recording|report|rescoring)s/<id>"
    return bool(re.search(f"{by_name}|{by_id}", pattern))


def may(who, right, name):
    least = max(right.least, READER if name == "unlisted" else Who.ANONYMOUS)
    if right.gives_answers and name == "guarded":
        least = WRITER
    return who >= least and right.only in (None, who)


def mistakes(world, method, pattern, right) -> Iterator[str]:
    for name in ENVIRONMENTS if is_about_an_environment(pattern) else ENVIRONMENTS[:1]:
        address = world.address(pattern, name, right.ended)
        for who in world.browsers:
            status, content, wrote = world.ask(who, method, address, right.body)
            visit = f"{method} {address} as {who.name} gave {status}"
            if not (status < 400 if may(who, right, name) else status in (401, 403, 404)):
                yield visit
            if wrote and (method == "GET" or not may(who, right, name)):
                yield f"{visit}, and wrote to the database"
            hidden = [SECRET, *([ANSWER, HELD_OUT] if who < WRITER else [])]
            hidden += [ENDPOINT] * (who < READER)
            hidden += ["unlisted"] * (who < READER and "unlisted" not in address)
            yield from (f"{visit}, and showed {text!r}" for text in hidden if text in content)
            if name == "unlisted" and who < READER and "<id>" not in pattern:
                absent = world.address(pattern, "absent")
                if status != world.ask(who, method, absent, right.body)[0]:
                    yield f"{visit}, which tells it from a name that does not exist"


def test_every_page_is_under_a_first_segment_that_no_owner_can_take():
    assert {pattern.partition("/")[0] for pattern in patterns()} - {""} <= RESERVED


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_every_route_that_django_serves_admits_exactly_those_who_may(team, provider):
    known = {tuple(route.split(" ")): right for route, right in rights.RIGHTS.items()}
    assert set(patterns()) == {pattern for _, pattern in known}
    world, found = World(team), []
    for (method, pattern), right in known.items():
        found += mistakes(world, method, pattern, right if type(right) is Right else Right(right))
    for pattern in set(patterns()):
        for method in (method for method in METHODS if (method, pattern) not in known):
            status, _, _ = world.ask(Who.OWNER, method, world.address(pattern, "plain"))
            if status != 405:
                found.append(f"{method} /{pattern} gave {status}, and is not in the table")
    assert not found, "\n".join(found)


@pytest.mark.skipif(not ON_POSTGRES, reason="SQLite takes NUL like any other character")
def test_no_route_breaks_on_nul_in_its_address_or_its_fields(team, provider):
    world, broken = World(team), []
    for client in (*world.programs.values(), *world.browsers.values()):
        client.raise_request_exception = False
    names = ("q", "owner", "tag", "version", "split", "variant", "from", "cursor", "model", "name")
    for route, right in rights.RIGHTS.items():
        method, pattern = route.split(" ")
        body = getattr(right, "body", None) or {}
        address = world.address(pattern, "plain")
        parts = re.findall(r"<(?!id>)\w+>", pattern)
        tries = [(world.address(pattern.replace(part, "a%00"), "plain"), body) for part in parts]
        tries += [(address, body | {key: "a\0"}) for key in body]
        if method == "GET":
            tries += [(address, dict.fromkeys(names, "a\0")), (address, {"version": "1\0"})]
        for attempt in tries:
            if world.ask(Who.OWNER, method, *attempt)[0] >= 500:
                broken.append((method, *attempt))
    assert broken == []


def test_every_route_of_the_step_path_admits_exactly_those_who_may(hub, admin, outsider, tmp_path):
    of_sessions, of_environments = rights.OF_A_SESSION, rights.OF_AN_ENVIRONMENT
    assert ROUTES.keys() == {*rights.NO_ENVIRONMENT, *of_environments, *of_sessions}
    assert tuple(rights.OF_AN_EPISODE) == rest.BELOW_AN_EPISODE

    reader = hub.add_user("walker")
    admin.http.post("/api/v1/orgs", json={"name": "walkers"}).raise_for_status()
    admin.http.put("/api/v1/orgs/walkers/members/walker", json={"role": "reader"})
    name = admin.publish(write(tmp_path), "--name", "walkers/path", "--private")
    session, episode = Session(reader, name).create(), reader.start(name)

    def statuses(method, path, body, sid):
        """For nobody, the outsider, the owner and the reader."""
        headers = {"X-Deployment": name, "X-Session-ID": sid}
        with httpx.Client(base_url=hub.url) as nobody:
            clients = nobody, outsider.http, admin.http, reader.http
            return [
                c.request(method, path, json=body, headers=headers).status_code for c in clients
            ]

    wanted = {"environment": name, "split": "train", "index": 0}
    assert statuses("POST", "/api/v1/episodes", wanted, "-") == [401, 404, 201, 201]
    assert statuses("POST", "/create_session", None, "-") == [401, 200, 200, 200]
    for route, body in of_environments.items():
        assert statuses(ROUTES[route][0], f"/{route}", body, "-") == [401, 404, 200, 200], route
    for route, body in rights.OF_AN_EPISODE.items():
        # Whoever reads an episode may replay it. Only its player may go on with it.
        others, player = {"replay": (200, 200), "branch": (201, 201)}.get(route, (404, 200))
        found = statuses("POST", f"{episode.path}/{route}", body, "-")
        assert found == [401, 404, others, player], route
    for route, body in of_sessions.items():
        # Deleting what you do not have succeeds, and this environment scores no groups.
        others, player = (200 if "delete" in route else 404), (404 if "group" in route else 200)
        found = statuses(ROUTES[route][0], f"/{route}", body, session.sid)
        assert found == [401, others, others, player], route
    assert (session.read()["steps"], episode.read()["steps"]) == (1, 1)
