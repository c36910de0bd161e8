"""Who may use each route. A route that is missing here fails the walk in `test_routes.py`."""

from enum import IntEnum
from typing import NamedTuple

from tests import distributions
from tests.packages import server, zipped


class Who(IntEnum):
    """Each may do all that those before it may. The last three are members of `acme`."""

    ANONYMOUS = 0
    OUTSIDER = 1
    READER = 2
    WRITER = 3
    OWNER = 4
    NONE_OF_THEM = 5


ANYONE, USER, READER, WRITER, OWNER, NOBODY = Who


class Right(NamedTuple):
    """The least of those who may. A private environment asks for a reader besides."""

    least: Who
    body: dict | None = None
    # Where the release has answers, only writers may.
    gives_answers: bool = False
    # For a route about one user's own thing. Others may not, whatever their role.
    only: Who | None = None
    # For a route that needs a training run to be over.
    ended: bool = False


FILES = Right(ANYONE, gives_answers=True)
THEIR_OWN = Right(READER, only=READER)

ARCHIVE = {"file": ("new.zip", zipped({"server.py": server()})), "name": "acme/new"}
TABLE = {"file": ("tasks.csv", b"question,answer\nTwo and two?,4\n")}
WHEEL = {":action": "file_upload", "content": tuple(distributions.wheel("new"))}
PASSWORD = {"password1": "unguessable", "password2": "unguessable"}

ENV = "envs/<owner>/<name>"
API = "api/v1/environments/<owner>/<name>"
PLATFORM = "v1/environments/<owner>/<name>"
ORG = "orgs/<owner>"
HOOKS = "api/v1/owners/<owner>/webhooks"
MODEL = "models/<owner>/<name>"
SUITE = "suites/<owner>/<suite>"

# No test calls it. `<benchmark>` stands for the id of the open environment's.
ENDPOINT = {"url": "http://127.0.0.1:9/v1"}
PAIR = {"first": "acme/small", "second": "acme/large"}
EVALUATION = {"environment": "acme/plain", "model": "acme/small"}
CLAIM = {"model": "Theirs", "harness": "Another", "score": 0.5}
ACCEPTANCE = {"check": "junk-pays", "reason": "Meant."}
FLAG = {"index": 0, "reason": "Broken."}
CURRICULUM = {"owner": "acme", "batch_size": 1, "environments": ["acme/plain"]}
OF_A_CURRICULUM = ("", "/batches", "/batches/<step>", "/environments", "/blocked", "/screenings")
TRAINING = {**CURRICULUM, "environments": ["acme/plain@1.0"], "base": "<base>"}
CHECKPOINT = "api/v1/training/<id>/checkpoints/<steps>"
OF_A_TRAINING_RUN = ("", "/steps", "/evaluations", "/checkpoints")
OF_ITS_TRAINER = ("steps", "weights", "evaluations", "checkpoints")
SHOP = "api/v1/workshop"
DRAFT = {"description": "Sums.", "model": "acme/small", "name": "acme/drafted"}
FACTS = "facts.csv", b"subject,relation,object\nEmma,author,Jane Austen\n"
GROWTH = {"environment": "acme/table", "model": "acme/small", "facts": FACTS, "hops": 1}
SHAPE = {"environment": "acme/lake", "model": "acme/small"}
RESCORING = {"environment": "acme/plain", "verifier": {"kind": "exact", "answer": "answer"}}

# For a name that is given alone, as if it were Right(name).
RIGHTS = {
    "GET ": ANYONE,
    "GET favicon.ico": ANYONE,
    "GET docs/api/": ANYONE,
    "GET api/v1/schema/": ANYONE,
    # Logging in and joining.
    "GET accounts/login/": ANYONE,
    "POST accounts/login/": Right(ANYONE, {"username": "reader", "password": "wrong"}),
    "POST accounts/logout/": ANYONE,
    "GET accounts/signup/": USER,  # It is closed, and sends users home.
    "POST accounts/signup/": Right(USER, {"username": "intruder", **PASSWORD}),
    "GET accounts/password/": USER,
    "POST accounts/password/": USER,
    "GET accounts/password/set/": USER,
    "POST accounts/password/set/": Right(USER, PASSWORD),
    "GET accounts/join/": USER,
    "GET accounts/join/<key>/": ANYONE,
    "POST accounts/join/<id>/accept/": NOBODY,  # None of them has opened its link.
    "GET accounts/invitations/": NOBODY,  # None of them is the operator.
    "POST accounts/invitations/": Right(NOBODY, {"days": 1}),
    "POST accounts/invitations/<id>/revoke/": NOBODY,
    "POST accounts/oidc/login/": ANYONE,
    "POST accounts/github/login/": ANYONE,
    "GET accounts/oidc/callback/": NOBODY,  # None of them comes from a provider.
    "GET accounts/github/callback/": NOBODY,
    "GET accounts/signup/name/": NOBODY,
    "POST accounts/signup/name/": Right(NOBODY, {"username": "intruder"}),
    "GET accounts/logins/": USER,
    "POST accounts/logins/<id>/disconnect/": THEIR_OWN,
    # Tokens.
    "GET api/v1/me": USER,
    "GET accounts/tokens/": USER,
    "POST accounts/tokens/": Right(USER, {"name": "New", "lifetime": 7, "scopes": ["read"]}),
    "POST accounts/tokens/<id>/revoke/": THEIR_OWN,
    "GET api/v1/tokens": USER,
    "POST api/v1/tokens": Right(USER, {"name": "New", "scopes": ["read"]}),
    "DELETE api/v1/tokens/<id>": THEIR_OWN,
    # Organisations.
    "GET orgs/": USER,
    "POST orgs/": Right(USER, {"name": "another"}),
    f"GET {ORG}/": READER,
    f"GET {ORG}/usage/": READER,
    f"GET {ORG}/activity/": WRITER,
    f"POST {ORG}/members/": Right(OWNER, {"name": "outsider", "role": "owner"}),
    f"POST {ORG}/members/<name>/remove/": OWNER,
    f"GET {ORG}/invitations/": OWNER,
    f"POST {ORG}/invitations/": Right(OWNER, {"role": "owner", "days": 1}),
    f"POST {ORG}/invitations/<id>/revoke/": OWNER,
    "GET api/v1/orgs": USER,
    "POST api/v1/orgs": Right(USER, {"name": "another"}),
    f"GET api/v1/{ORG}/members": READER,
    f"PUT api/v1/{ORG}/members/<name>": Right(OWNER, {"role": "owner"}),
    f"DELETE api/v1/{ORG}/members/<name>": OWNER,
    f"GET api/v1/{ORG}/invitations": OWNER,
    f"POST api/v1/{ORG}/invitations": Right(OWNER, {"role": "owner"}),
    f"DELETE api/v1/{ORG}/invitations/<id>": OWNER,
    "GET api/v1/owners/<owner>/usage": READER,
    "GET api/v1/owners/<owner>/activity": WRITER,
    # Nodes. None of them is the operator.
    **{f"GET {route}": NOBODY for route in ("nodes/", "api/v1/nodes")},
    **{f"POST nodes/<node>/{verb}/": NOBODY for verb in ("drain", "resume")},
    **{f"POST api/v1/nodes/<node>/{verb}": NOBODY for verb in ("drain", "resume")},
    # Publishing.
    "GET publish/": USER,
    "POST publish/": Right(WRITER, ARCHIVE),
    "POST publish/preview/": Right(USER, TABLE),
    "POST api/v1/releases": Right(WRITER, ARCHIVE),
    "POST api/v1/tables/preview": Right(USER, TABLE),
    "GET api/v1/jobs/<id>": WRITER,
    "POST api/v1/jobs/<id>/cancel": WRITER,
    # The pip index.
    **{f"POST pypi/<owner>{end}": Right(WRITER, WHEEL) for end in ("", "/", "/legacy", "/legacy/")},
    "GET pypi/<owner>/simple/": ANYONE,
    "GET pypi/<owner>/simple/<name>/": FILES,
    "GET pypi/<owner>/files/<filename>": FILES,
    "GET pypi/<owner>/files/<filename>.metadata": FILES,
    # An environment's pages.
    **{f"GET {ENV}/{tab}": ANYONE for tab in ("", "tasks/", "tools/", "releases/", "diff/")},
    f"GET {ENV}/episodes/": ANYONE,
    f"GET {ENV}/playground/": ANYONE,
    f"GET {ENV}/files/": FILES,
    **{f"GET {ENV}/{kind}/<path>/": FILES for kind in ("files", "raw", "images")},
    f"GET {ENV}/releases/<version>/": ANYONE,
    f"GET {ENV}/releases/<version>/log/": WRITER,
    f"POST {ENV}/releases/<version>/cancel/": WRITER,
    f"POST {ENV}/releases/<version>/yank/": Right(WRITER, {"reason": "Broken."}),
    f"POST {ENV}/releases/<version>/unyank/": WRITER,
    f"GET {ENV}/settings/": WRITER,
    f"POST {ENV}/settings/access/": Right(OWNER, {"public_episodes": "true"}),
    f"POST {ENV}/settings/secrets/": Right(OWNER, {"name": "NEW", "value": "long enough"}),
    f"POST {ENV}/settings/secrets/<secret_name>/remove/": OWNER,
    # An environment's REST routes.
    "GET api/v1/environments": ANYONE,
    **{f"GET {API}{below}": ANYONE for below in ("", "/tasks", "/diff", "/releases/<version>")},
    f"GET {API}/archive": FILES,
    f"POST {API}/releases/<version>/yank": Right(WRITER, {"reason": "Broken."}),
    f"DELETE {API}/releases/<version>/yank": WRITER,
    f"GET {API}/access": WRITER,
    f"PATCH {API}/access": Right(OWNER, {"public_episodes": True}),
    f"GET {API}/secrets": WRITER,
    f"PUT {API}/secrets/<secret_name>": Right(OWNER, {"value": "long enough"}),
    f"DELETE {API}/secrets/<secret_name>": OWNER,
    **{f"GET {API}/worlds{below}": USER for below in ("", "/<world>")},
    f"POST {API}/worlds/<world>/reset": USER,
    # Audits. Each release has a finding of `junk-pays`, and an accepted one of `idle-pays`.
    **{f"GET {ENV}/audit/{below}": ANYONE for below in ("", "badge.svg")},
    **{f"GET {route}": ANYONE for route in (f"{API}/audit", f"{API}/audits", "api/v1/audits/<id>")},
    **{f"GET audits/<id>/{below}": ANYONE for below in ("", "progress/")},
    **{f"POST {route}": WRITER for route in (f"{API}/audit", f"{ENV}/audit/start/")},
    "POST audits/<id>/cancel/": WRITER,
    f"POST {ENV}/audit/accept/": Right(OWNER, {**ACCEPTANCE, "variant": "tiny"}),
    f"POST {ENV}/audit/withdraw/": Right(OWNER, {"check": "idle-pays", "variant": "tiny"}),
    f"POST {API}/audit/accept": Right(OWNER, ACCEPTANCE),
    f"POST {API}/audit/withdraw": Right(OWNER, {"check": "idle-pays"}),
    f"GET {API}/gate": WRITER,
    f"PUT {API}/gate": Right(OWNER, {"requires_clean_audit": True}),
    f"POST {ENV}/settings/gate/": Right(OWNER, {"requires_clean_audit": "true"}),
    # Episodes. The writer played each.
    "GET episodes/": ANYONE,
    "POST episodes/token/": USER,
    **{f"GET episodes/<id>/{below}": READER for below in ("", "steps/", "chart/", "usage/")},
    "GET api/v1/episodes": ANYONE,
    "GET api/v1/episodes/export.<extension>": USER,
    **{f"GET api/v1/episodes/<id>{below}": READER for below in ("", "/steps", "/download")},
    **{f"GET api/v1/episodes/<id>/{below}": READER for below in ("reward", "usage")},
    "GET groups/<id>/": READER,
    "GET api/v1/groups/<id>": READER,
    "PATCH api/v1/episodes/<id>": Right(WRITER, {"model": "mine"}, only=WRITER),
    # Health, notifications and webhooks.
    **{f"GET {ENV}/health/{below}": ANYONE for below in ("", "episodes/")},
    f"GET {API}/health": ANYONE,
    **{f"POST {route}": WRITER for route in (f"{ENV}/health/clear/", f"{API}/health/clear")},
    f"POST {ENV}/health/threshold/": Right(OWNER, {"percent": 10}),
    f"PATCH {API}/health": Right(OWNER, {"threshold": 0.1}),
    **{f"{method} accounts/notifications/": USER for method in ("GET", "POST")},
    "GET api/v1/notifications": USER,
    "POST api/v1/notifications/read": USER,
    **{f"GET {route}": OWNER for route in (f"{ORG}/webhooks/", HOOKS, f"{HOOKS}/<id>/deliveries")},
    **{f"POST {route}": Right(OWNER, ENDPOINT) for route in (f"{ORG}/webhooks/", HOOKS)},
    **{f"POST {ORG}/webhooks/<id>/{verb}/": OWNER for verb in ("test", "remove")},
    f"POST {HOOKS}/<id>/test": OWNER,
    f"DELETE {HOOKS}/<id>": OWNER,
    # Quarantine.
    f"GET {API}/tasks/flagged": ANYONE,
    **{
        f"GET {route}": Right(WRITER, FLAG)
        for route in (f"{API}/tasks/flags", f"{ENV}/tasks/flags/")
    },
    f"POST {ENV}/tasks/flags/": Right(WRITER, FLAG),
    **{f"POST {API}/tasks/{verb}": Right(WRITER, FLAG) for verb in ("flag", "unflag")},
    **{f"POST api/v1/episodes/<id>/{verb}": Right(WRITER, FLAG) for verb in ("flag", "unflag")},
    "POST episodes/<id>/flags/": Right(WRITER, FLAG),
    "GET api/v1/episodes/<id>/quarantine": WRITER,
    **{f"GET {ENV}/review/{below}": WRITER for below in ("", "next/")},
    **{f"GET {API}/reviews{below}": WRITER for below in ("", "/summary", "/queue")},
    "GET episodes/<id>/review/": WRITER,
    "POST episodes/<id>/review/": Right(WRITER, {"blame": "environment"}),
    "POST episodes/<id>/review/undo/": WRITER,
    "PUT api/v1/episodes/<id>/review": Right(WRITER, {"blame": "environment"}),
    "DELETE api/v1/episodes/<id>/review": WRITER,
    # Rubrics and rescoring.
    **{f"GET {route}": FILES for route in (f"{ENV}/rubrics/", f"{API}/rubrics")},
    "GET api/v1/rescorings": USER,
    "POST api/v1/rescorings": Right(WRITER, RESCORING),
    **{f"GET api/v1/rescorings/<id>{below}": WRITER for below in ("", "/episodes")},
    # Models.
    **{f"GET {route}": USER for route in ("models/", "models/new/", "api/v1/models")},
    "POST models/new/": USER,
    "POST api/v1/models": Right(WRITER, {"name": "acme/new", **ENDPOINT}),
    **{f"GET {route}": READER for route in (f"{MODEL}/", f"api/v1/{MODEL}")},
    **{f"POST {route}": READER for route in (f"{MODEL}/", f"api/v1/{MODEL}/check")},
    **{f"{method} {MODEL}/edit/": WRITER for method in ("GET", "POST")},
    f"POST {MODEL}/remove/": WRITER,
    f"PATCH api/v1/{MODEL}": Right(WRITER, {"family": "mine"}),
    f"DELETE api/v1/{MODEL}": WRITER,
    # Benchmarks and evaluations. The writer started each.
    "GET api/v1/benchmarks": Right(ANYONE, {"environment": "acme/plain"}),
    "POST api/v1/benchmarks": Right(USER, {"environment": "acme/plain", "limit": 2}),
    "GET api/v1/benchmarks/<id>": ANYONE,
    "PATCH api/v1/benchmarks/<id>": Right(WRITER, {"name": "Main"}),
    "POST benchmarks/<id>/name/": Right(WRITER, {"name": "Main"}),
    f"GET {ENV}/evaluate/": USER,
    f"POST {ENV}/evaluate/": Right(READER, EVALUATION),
    "POST api/v1/evaluations": Right(READER, EVALUATION),
    **{f"GET evaluations/{below}": ANYONE for below in ("", "<id>/", "<id>/episodes/")},
    **{f"GET api/v1/evaluations{below}": ANYONE for below in ("", "/<id>", "/<id>/trials")},
    "POST evaluations/<id>/cancel/": WRITER,
    "POST api/v1/evaluations/<id>/cancel": WRITER,
    "POST evaluations/<id>/resume/": Right(WRITER, only=WRITER),
    "POST api/v1/evaluations/<id>/resume": Right(WRITER, only=WRITER),
    # Recordings. The writer made one of each episode.
    "GET recordings/": USER,
    **{f"GET {page}": READER for page in ("recordings/<id>/", "episodes/<id>/tokens/")},
    "GET api/v1/recordings": USER,
    "GET api/v1/recordings/export.<extension>": USER,
    "POST api/v1/recordings": Right(READER, {"model": "acme/small"}),
    **{f"GET api/v1/recordings/<id>{below}": READER for below in ("", "/sequences")},
    "GET api/v1/recordings/<id>/images/<sha256>": READER,
    "POST api/v1/recordings/<id>/close": Right(WRITER, only=WRITER),
    "DELETE api/v1/recordings/<id>": Right(WRITER, only=WRITER),
    # Leaderboards. The writer made each report.
    **{f"GET {route}": ANYONE for route in (f"{ENV}/leaderboard/", f"{API}/leaderboard")},
    **{f"GET benchmarks/<id>/{below}": ANYONE for below in ("", "tasks/", "tasks/<index>/")},
    "GET benchmarks/<id>/comparison/": ANYONE,
    **{f"GET api/v1/benchmarks/<id>/{end}": ANYONE for end in ("leaderboard", "tasks", "reports")},
    "GET api/v1/benchmarks/<id>/comparison": Right(ANYONE, PAIR),
    "POST benchmarks/<id>/reports/": Right(USER, CLAIM),
    "POST api/v1/benchmarks/<id>/reports": Right(USER, CLAIM),
    "POST leaderboards/reports/<id>/withdraw/": WRITER,
    "DELETE api/v1/reports/<id>": WRITER,
    **{f"GET leaderboards/{below}": ANYONE for below in ("", f"{SUITE}/")},
    **{f"GET api/v1/{route}": ANYONE for route in ("suites", SUITE, f"{SUITE}/leaderboard")},
    "GET leaderboards/suites/new/": USER,
    "POST leaderboards/suites/new/": Right(
        WRITER, {"owner": "acme", "name": "new", "benchmark": "<benchmark>"}
    ),
    "POST api/v1/suites": Right(WRITER, {"name": "acme/new", "benchmarks": ["<benchmark>"]}),
    f"GET leaderboards/{SUITE}/edit/": WRITER,
    f"POST leaderboards/{SUITE}/edit/": Right(WRITER, {"benchmark": "<benchmark>"}),
    f"POST leaderboards/{SUITE}/delete/": WRITER,
    f"PATCH api/v1/{SUITE}": Right(WRITER, {"description": "New."}),
    f"DELETE api/v1/{SUITE}": WRITER,
    # Curricula.
    **{f"GET {route}": USER for route in ("curricula/", "api/v1/curricula")},
    **{f"GET curricula/<id>/{tab}": READER for tab in ("", "batches/", "groups/", "left-out/")},
    "POST api/v1/curricula": Right(WRITER, CURRICULUM),
    **{f"GET api/v1/curricula/<id>{below}": READER for below in OF_A_CURRICULUM},
    "DELETE api/v1/curricula/<id>": WRITER,
    "POST api/v1/curricula/<id>/batches": Right(WRITER, {"step": 1}),
    "POST api/v1/curricula/<id>/results": Right(WRITER, {"step": 0, "groups": []}),
    # Training runs.
    "GET api/v1/training": USER,
    "POST api/v1/training": Right(WRITER, TRAINING),
    **{f"GET api/v1/training/<id>{below}": READER for below in OF_A_TRAINING_RUN},
    "DELETE api/v1/training/<id>": Right(WRITER, ended=True),
    **{f"POST api/v1/training/<id>/{below}": NOBODY for below in OF_ITS_TRAINER},
    **{f"GET {CHECKPOINT}{below}": READER for below in ("", "/archive", "/files/<file>")},
    f"PUT {CHECKPOINT}/files/<file>": NOBODY,
    f"POST {CHECKPOINT}/model": Right(WRITER, ENDPOINT),
    f"DELETE {CHECKPOINT}": WRITER,
    **{f"POST api/v1/training/<id>/{verb}": WRITER for verb in ("pause", "resume", "cancel")},
    "POST api/v1/training/<id>/priority": Right(WRITER, {"priority": 1}),
    **{f"GET api/v1/training/{listed}": USER for listed in ("queue", "devices", "schedules")},
    "POST api/v1/training/schedules": Right(WRITER, {"cron": "0 0 * * *", "run": TRAINING}),
    "GET api/v1/training/schedules/<id>": READER,
    "DELETE api/v1/training/schedules/<id>": WRITER,
    **{f"POST api/v1/training/schedules/<id>/{verb}": WRITER for verb in ("pause", "resume")},
    **{f"GET training/{page}": USER for page in ("", "new/")},
    "POST training/new/": Right(WRITER, TRAINING),
    **{f"GET training/<id>/{page}": READER for page in ("", "steps/<step>/")},
    **{f"POST training/<id>/{verb}/": WRITER for verb in ("pause", "resume", "cancel")},
    "POST training/<id>/delete/": Right(WRITER, ended=True),
    "GET training/<id>/checkpoints/<steps>/model/": WRITER,
    "POST training/<id>/checkpoints/<steps>/model/": Right(WRITER, ENDPOINT),
    **{f"POST training/schedules/<id>/{verb}/": WRITER for verb in ("pause", "resume", "delete")},
    # The workshop.
    **{f"GET workshop/{below}": USER for below in ("", "drafting/", "growing/", "shaping/")},
    **{f"POST {at}": Right(WRITER, DRAFT) for at in ("workshop/drafting/", f"{SHOP}/drafting")},
    **{f"POST {at}": Right(WRITER, GROWTH) for at in ("workshop/growing/", f"{SHOP}/growing")},
    **{f"POST {at}": Right(WRITER, SHAPE) for at in ("workshop/shaping/", f"{SHOP}/shaping")},
    **{f"POST {at}": WRITER for at in ("workshop/<id>/publish/", f"{SHOP}/runs/<id>/publish")},
    f"GET {SHOP}/runs": USER,
    **{f"GET {SHOP}/runs/<id>{below}": WRITER for below in ("", "/rounds")},
    "GET workshop/<id>/": WRITER,
    "POST workshop/<id>/cancel/": WRITER,
    # What `openreward` asks of its platform, and logged rollouts. The writer logged each.
    **{f"GET {PLATFORM}{below}": ANYONE for below in ("", "/variants", "/required-secrets")},
    f"GET {PLATFORM}/task-difficulty": USER,
    "POST v1/rollouts": Right(USER, {"events": []}),
    **{f"GET {route}": USER for route in ("rollout/", "api/v1/rollouts")},
    **{f"GET {route}": WRITER for route in ("rollout/runs/<id>/", "rollout/<id>/")},
    **{f"GET {route}": WRITER for route in ("v1/rollouts/<id>", "api/v1/rollouts/<id>")},
}

# The step path. Each of these is about a private environment, or a session that a reader began.
NO_ENVIRONMENT = {"create_session"}
OF_AN_ENVIRONMENT = {
    **dict.fromkeys(["version", "list_environments", "tools", "splits"]),
    **{route: {"split": "train"} for route in ("tasks", "num_tasks", "task_range")},
    **{route: {"split": "train", "index": 0} for route in ("task", "create")},
}
OF_A_SESSION = {
    **dict.fromkeys(["prompt", "messages", "task_tools", "ping"]),
    "call": {"name": "go", "input": {}},
    "score_group": {"candidates": []},
    **dict.fromkeys(["delete", "delete_session"]),
}
OF_AN_EPISODE = {
    "steps": {"seq": 0, "tool": "go"},
    **dict.fromkeys(["ping", "close", "replay"]),
    "branch": {"steps": 0},
}
