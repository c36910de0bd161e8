"""A request that succeeds, for each operation of the OpenAPI document."""

import functools
import itertools
import re
import time
import uuid
from types import SimpleNamespace
from typing import NamedTuple

from tests import distributions, events
from tests.audits import audited
from tests.hubs import FIXTURES, User, eventually
from tests.monitoring import fleets
from tests.openapi import training
from tests.packages import write
from tests.recordings import vocabulary
from tests.recordings.recorded import Recording, TokenModel
from tests.recordings.vision import CAT, VisionModel, sha256, shows
from tests.wire import Session
from tests.workshop import shaped

TABLE = "sums.csv", b"question,answer\nTwo and two?,4\nThree and one?,4\n"
WALKS = {"facts": ("facts.csv", b"subject,relation,object\nTwo,doubled,4\n"), "hops": 1}
DIARY = "--name", "diary", "--private"
TASK = {"split": "train", "index": 0}
CANDIDATE = {"messages": [{"role": "assistant", "blocks": [{"type": "text", "text": "1"}]}]}
CLIENT = {"capabilities": {}, "clientInfo": {"name": "sample", "version": "1"}}
OF_THE_OPERATOR = "list_nodes", "drain_node", "resume_node", "get_metrics"
MODELS = {"first": "small", "second": "large"}
CLAIM = {"model": "Theirs", "harness": "Another", "score": 0.5}
FINDING = {"check": "reward-range"}
OUTSIDE = {"id": "sum", "environment": "sums", "text": "Two and two?"}
MCP_VERSION = "2025-11-25"
MCP_PARAMS = {
    "initialize": {"protocolVersion": MCP_VERSION, **CLIENT},
    "tools/call": {"name": "look", "arguments": {}},
    "tools/list": {},
    "prompts/get": {"name": "task"},
}


class Sample(NamedTuple):
    path: dict
    query: dict
    headers: dict
    body: dict | None


def prepare(user, colleague, folder, model):
    """Give the user environments to play, a library to change, models and an organisation."""
    user.publish(write(folder, {"rollyard.toml": "[state]\npersist = true"}), *DIARY)
    user.publish(FIXTURES / "gallery", "--name", "quiz", "--version", "1.0", "--private")
    user.publish(audited.overpaying(folder.with_name("overpaid")), "--private")
    for version in ("0.9", "1.0"):
        files = {"file": tuple(distributions.wheel("kit", version))}
        user.http.post("/api/v1/releases", files=files, data={"private": "true"}).raise_for_status()
    (table := folder.with_name(TABLE[0])).write_bytes(TABLE[1])
    user.publish(table, "--private")
    (lake := folder.with_name("lake")).mkdir()
    (lake / "rollyard.toml").write_text(shaped.MANIFEST)
    user.publish(lake, "--private")
    for name in MODELS.values():
        model.register(user, name, concurrency=1)
    words = vocabulary.write(folder.with_name("words"), vocabulary.template("vision"))
    VisionModel(TokenModel(model)).text.register(user, words, "recorded")
    user.http.post("/api/v1/orgs", json={"name": f"{user.name}-team"}).raise_for_status()
    known = {"url": user.hub.url, "name": user.name, "token": user.token, "colleague": colleague}
    fleets.add_stopped(user.hub, "spare")
    known["run"] = training.prepare(user, folder.with_name("base"), "spare")
    return known | {"operator": user.hub.admin.token, "node": "spare", "model_url": model.url}


class Samples:
    """Each makes afresh whatever it uses up, so they work in any order and any number of times."""

    def __init__(self, url, name, token, colleague, operator, node, model_url, run):
        self.user = User(SimpleNamespace(url=url), name, None, token)
        self.colleague, self.team, self.quiz = colleague, f"{name}-team", f"{name}/quiz"
        self.operator, self.node, self.model_url = operator, node, model_url
        self.sums = f"{name}/sums"
        self.kit = f"environments/{name}/kit"
        self.episode = self.session = self.mcp = self.curriculum = None
        self.training = training.Training(self.user, model_url, **run)
        self.mcp_methods = itertools.cycle(MCP_PARAMS)

    def of(self, id, path):
        names = re.findall(r"{(\w+)}", path)
        if path.startswith("/api/v1/training/{id}"):
            known = {"id": self.training.run_for(id, path), "steps": 0, "file": training.FILE}
            values = {name: known[name] for name in names}
        else:
            values = {name: self._in_the_path(name, path) for name in names}
        query = {
            "compare_releases": {"from": "0.9", "to": "1.0"},
            "compare_models": {side: f"{self.user.name}/{name}" for side, name in MODELS.items()},
            "get_task_flags": TASK,
            "list_benchmarks": {"environment": self.sums},
        }.get(id, {})
        if id == "export_sequences":
            query = {"recording": self._id("recordings"), "include_pending": "true"}
        return Sample(values, query, self._headers(id), self.training.body(id) or self._body(id))

    def _in_the_path(self, name, path):
        match name, path.partition(f"/{{{name}}}")[0].rpartition("/")[2]:
            case "id", "runs" if "/workshop/" in path:
                return self._shaping_run if "publish" in path else self._workshop_run
            case "id", things:
                return self._id(things)
            case "owner", _ if "webhooks" in path:
                return self._team_without_webhooks()
            case "owner", "orgs":
                return self.team
            case "name", "members":
                self._send("PUT", f"orgs/{self.team}/members/{self.colleague}", role="reader")
                return self.colleague
            case "name", _ if "/models/" in path:
                return self._send("POST", "models", **self._body("add_model"))["name"].split("/")[1]
            case "suite", _:
                made = self._send("POST", "suites", **self._body("create_suite"))
                return made["name"].split("/")[1]
            case "name", _ if "leaderboard" in path:
                return "sums"
            case "name", _ if "/audit" in path:
                return self._overpaid(path.rpartition("/")[2])
            case "name", _ if "worlds" in path:
                return self._diary
            case "name", _:
                return (
                    "quiz"
                    if re.search("tasks|reviews|archive|rubrics|^/v1/|^/mcp/", path)
                    else "kit"
                )
            case "secret_name", _:
                self._send("PUT", f"{self.kit}/secrets/KEY", value="long enough")
                return "KEY"
        fixed = {"version": "1.0", "extension": "jsonl", "filename": "kit-1.0-py3-none-any.whl"}
        fixed |= {"step": 0, "sha256": sha256(CAT)}
        return {"owner": self.user.name, "world": "default", "node": self.node, **fixed}[name]

    def _id(self, things):
        match things:
            case "episodes":
                return self._live().id
            case "rollouts":
                batch = self._batch()
                self.user.http.post("/v1/rollouts", json=batch).raise_for_status()
                return batch["events"][0]["eventId"]
            case "recordings":
                recording = Recording(self.user, "recorded", episode=self._live().id)
                for text in "Hello.", "Again.":
                    recording.chat(shows(text, CAT))
                return recording.id
            case "groups":
                return self._group
            case "benchmarks":
                return self._evaluation["benchmark"]["id"]
            case "evaluations":
                return self._evaluation["id"]
            case "reports":
                benchmark = self._id("benchmarks")
                return self._send("POST", f"benchmarks/{benchmark}/reports", **CLAIM)["id"]
            case "curricula":
                return self._curriculum()
            case "schedules":
                return self.training.schedule()
            case "rescorings":
                return self._rescoring
            case "audits":
                return self._audit
            case "jobs":
                return self.user.get(f"{self.kit}/releases/1.0")["job"]
            case "webhooks":
                return self._send("POST", f"owners/{self.team}/webhooks", url=self.model_url)["id"]
            case "tokens":
                return self._send("POST", "tokens", name="Spare", scopes=["read"])["id"]
            case "invitations":
                return self._send("POST", f"orgs/{self.team}/invitations", role="reader")["id"]

    def _headers(self, id):
        if id in OF_THE_OPERATOR:  # It counts before the user's own `X-API-Key`.
            return {"Authorization": f"Bearer {self.operator}"}
        if id in training.OF_THE_TRAINER:
            return self.training.headers
        if id.startswith("mcp_"):
            return self._mcp_headers(id)
        return self._ors_headers(id) if id.startswith("ors_") else {}

    def _mcp_headers(self, id):
        def send(method, headers):
            response = self.user.http.post(f"/mcp/{self.quiz}", json=rpc(method), headers=headers)
            return response.raise_for_status()

        if self.mcp is None:
            self.mcp = send("initialize", {}).headers["Mcp-Session-Id"]
        headers = {"Mcp-Session-Id": self.mcp, "MCP-Protocol-Version": MCP_VERSION}
        if id == "mcp_resume":
            stream = send("prompts/get", headers | {"Accept": "text/event-stream"})
            headers["Last-Event-ID"] = stream.text.split()[1]
        if id == "mcp_close":
            self.mcp = None
        return headers

    def _ors_headers(self, id):
        if id == "ors_create":
            return Session(self.user, self.quiz).headers
        is_open = self.session and self.session.post("ping").is_success
        if not (is_open and self.session.read()["status"] == "running"):
            self.session = Session(self.user, self.quiz)
            self.session.post("create", env_name="chat", **TASK).raise_for_status()
        return self.session.headers

    def _body(self, id):
        match id:
            case "take_step":
                return {"seq": self.episode.read()["steps"], "tool": "look", "input": {}}
            case "platform_log_rollouts":
                return self._batch()
            case "mcp_send":
                return rpc(next(self.mcp_methods))
            case "publish":
                return {"file": _new_wheel()}
            case "index_upload":
                return {":action": "file_upload", "content": _new_wheel()}
            case "create_organisation":
                return {"name": f"team-{uuid.uuid4().hex}"}
            case "add_model":
                return {"name": f"model-{uuid.uuid4().hex}", "url": self.model_url}
            case "create_suite":
                return {"name": f"suite-{uuid.uuid4().hex}", "benchmarks": [self._id("benchmarks")]}
            case "start_rescoring":
                chosen = {"environment": self.sums, "evaluation": self._id("evaluations")}
                return chosen | {"verifier": {"kind": "exact"}}
        return {
            "start_episode": {"environment": self.quiz, **TASK},
            "start_group": {"environment": self.quiz, **TASK, "size": 2},
            "start_evaluation": {"environment": self.sums, "model": "small", "limit": 1},
            "create_benchmark": {"environment": self.sums, "rollouts": 2},
            "create_curriculum": {"batch_size": 1, "strategy": "random", "tasks": [OUTSIDE]},
            "start_drafting": {"description": "Sums.", "model": "small", "rounds": 1},
            "start_shaping": {"environment": "lake", "model": "small", "revisions": 0},
            "publish_shaped_release": {"name": "shaped-lake"},
            "start_growing": {"environment": self.sums, "model": "small", "rounds": 1, **WALKS},
            "choose_batch": {"step": 0},
            "report_rewards": {"step": 0, "groups": [{"task": "sum", "rewards": [0, 1, None]}]},
            "name_benchmark": {"name": "Main"},
            "open_recording": {"model": "recorded"},
            "change_model": {"family": "mine"},
            "change_suite": {"description": "New."},
            "report_result": CLAIM,
            **{name: {} for name in ("replay_episode", "check_model")},
            "start_audit": {"checks": [FINDING["check"]]},
            "accept_finding": FINDING | {"reason": "Meant."},
            "withdraw_acceptance": FINDING,
            "set_gate": {"requires_clean_audit": False},
            "branch_episode": {"steps": 1},
            "label_episode": {"model": "mine"},
            "preview_table": {"file": TABLE},
            **{f"{verb}_episode": {"reason": "Broken."} for verb in ("flag", "unflag")},
            **{f"{verb}_task": {**TASK, "reason": "Broken."} for verb in ("flag", "unflag")},
            "review_episode": {"blame": "environment", "clean_start": False},
            "yank_release": {"reason": "Broken."},
            "change_access": {"public_episodes": False},
            "set_fault_threshold": {"threshold": 1},
            "add_webhook": {"url": self.model_url},
            "set_secret": {"value": "long enough"},
            "create_token": {"name": "New", "scopes": ["read"]},
            **{name: {"role": "reader"} for name in ("set_member", "create_invitation")},
            **{f"ors_{name}": {"split": "train"} for name in ("tasks", "num_tasks", "task_range")},
            **dict.fromkeys(["ors_task", "ors_create"], TASK),
            "ors_create_session": {},
            "ors_call": {"name": "look", "input": {}},
            "ors_score_group": {"candidates": [CANDIDATE]},
        }.get(id)

    @functools.cached_property
    def _group(self):
        group = self._send("POST", "groups", **self._body("start_group"))
        for episode in group["episodes"]:
            self._send("POST", f"episodes/{episode['id']}/close")
        return group["id"]

    @functools.cached_property
    def _evaluation(self):
        """The last of one for each model, once they are complete."""
        for model in MODELS.values():
            started = self._send("POST", "evaluations", environment=self.sums, model=model)
            path = f"evaluations/{started['id']}"
            eventually(lambda path=path: self.user.get(path)["status"] == "complete", 90)
        return self.user.get(path)

    @functools.cached_property
    def _workshop_run(self):
        id = self._send("POST", "workshop/drafting", **self._body("start_drafting"))["id"]
        eventually(lambda: self.user.get(f"workshop/runs/{id}")["ended_at"], 90)
        return id

    @functools.cached_property
    def _shaping_run(self):
        wanted = {"reward": shaped.NOTHING, "probe_only": True, "probe_episodes": 20}
        id = self._send("POST", "workshop/shaping", environment="lake", **wanted)["id"]
        eventually(lambda: self.user.get(f"workshop/runs/{id}")["ended_at"], 90)
        return id

    @functools.cached_property
    def _rescoring(self):
        return self._send("POST", "rescorings", **self._body("start_rescoring"))["id"]

    @functools.cached_property
    def _audit(self):
        path = f"environments/{self.user.name}/overpaid/audit"
        id = self._send("POST", path, **self._body("start_audit"))["audit"]["id"]
        eventually(lambda: self.user.get(f"audits/{id}")["status"] == "succeeded", 90)
        return id

    def _curriculum(self):
        """The same one, until it is deleted."""
        if not (
            self.curriculum
            and self.user.http.get(f"/api/v1/curricula/{self.curriculum}").is_success
        ):
            self.curriculum = self._send("POST", "curricula", **self._body("create_curriculum"))[
                "id"
            ]
            path = f"curricula/{self.curriculum}"
            eventually(lambda: self.user.get(path)["status"] == "ready", 90)
            self._send("POST", f"{path}/batches", step=0)
        return self.curriculum

    def _overpaid(self, verb):
        """With a finding that is accepted, if that is to be withdrawn, and open otherwise."""
        path = f"/api/v1/environments/{self.user.name}/overpaid/audit"
        assert self._audit
        self.user.http.post(f"{path}/withdraw", json=FINDING)
        if verb == "withdraw":
            self.user.http.post(f"{path}/accept", json=self._body("accept_finding"))
        return "overpaid"

    @functools.cached_property
    def _diary(self):
        episode = self.user.start(f"{self.user.name}/diary")
        episode.call("go")
        episode.close()
        return "diary"

    def _team_without_webhooks(self):
        for webhook in self.user.get(path := f"owners/{self.team}/webhooks")["results"]:
            self.user.http.delete(f"/api/v1/{path}/{webhook['id']}")
        return self.team

    def _batch(self):
        start = events.started(environment=self.quiz, split="train")
        return {
            "events": [start, events.said(start, 0, reward=1), events.updated(start, task_index=0)]
        }

    def _live(self):
        if not (self.episode and self.episode.read()["status"] == "running"):
            self.episode = self.user.start(self.quiz)
            self.episode.step(text="Hello.")
        return self.episode

    def _send(self, method, path, **body):
        response = self.user.http.request(method, f"/api/v1/{path}", json=body)
        return response.raise_for_status().json()


def rpc(method):
    return {"jsonrpc": "2.0", "id": time.time_ns(), "method": method, "params": MCP_PARAMS[method]}


def _new_wheel():
    return tuple(distributions.wheel("kit", f"0.0.{time.time_ns()}"))
