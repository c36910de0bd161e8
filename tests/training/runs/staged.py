"""Training runs whose trainer is the test itself, in its own process or on a real hub."""

import hashlib
import json
import uuid
from pathlib import Path

import httpx
import msgspec
from django.test import Client
from django.utils import timezone

from accounts import keys, tokens
from accounts.models import Token
from jobs import lifecycle
from jobs.leases import Lease
from jobs.models import Job
from nodes.equipment import Device, Equipment
from nodes.models import Node
from tests.hubs import eventually
from tests.monitoring import fleets
from tests.recordings import vocabulary
from training.curriculum import preparing
from training.runs import confining, creating, policies
from training.runs.requests import NewTrainingRun

EQUIPMENT = Equipment([Device("stage/cpu/0", "cpu", "0")], True, False, "127.0.0.1")
CONFIG = {"architectures": ["LlamaForCausalLM"], "model_type": "llama"}
FILES = {"adapter_model.safetensors": b"weights", "state/optimizer.pt": b"moments"}
ENGINE = "http://127.0.0.1:9009/v1"
NEVER = "2999-01-01T00:00:00Z"


def base(folder, **config):
    """All that the hub reads of a model."""
    vocabulary.write(folder)
    whole = CONFIG | {"vocab_size": vocabulary.SIZE} | config
    Path(folder, "config.json").write_text(json.dumps(whole))
    Path(folder, "model.safetensors").touch()
    return str(folder)


def add_worker():
    return Node.objects.create(
        name="stage", started_at=timezone.now(), equipment=msgspec.to_builtins(EQUIPMENT)
    )


def run(user, **wanted):
    """Really made, and its curriculum prepared."""
    usual = {"batch_size": 1, "steps": 10, "strategy": "random"}
    made = creating.create(user, msgspec.convert(usual | wanted, NewTrainingRun))
    preparing.prepare(lease := Lease.claim(made.curriculum.job_id))
    lifecycle._finish(lease, "succeeded")
    return made


class Trainer:
    """By Django's test client or a real hub's."""

    def __init__(self, http, id):
        self.http, self.id, self.path = http, str(id), f"/api/v1/training/{id}"

    @classmethod
    def of(cls, run):
        """A new attempt, with its engine and its token."""
        job = Job.objects.get(id=run.job_id)
        job.status, job.attempt = "running", job.attempt + 1
        job.save()
        Token.objects.filter(job=job.id).delete()
        own = {"internal": True, "job": job.id, "confinement": confining.of(run)}
        key = tokens.issue(job.created_by, "Trainer", ["play"], **own)
        policies.point(run, ENGINE, "engine-key")
        return cls(Client(headers={"X-API-Key": key}), run.id)

    def send(self, method, below, content):
        if isinstance(self.http, httpx.Client):
            return self.http.request(method, self.path + below, content=content)
        return self.http.generic(method, self.path + below, content, "application/json")

    def post(self, below, **body):
        return self.send("POST", below, json.dumps(body).encode())

    def get(self, below=""):
        return sure(self.http.get(self.path + below))

    def step(self, *steps, **metrics):
        for step in steps:
            report = {"groups": [], "metrics": metrics, "weights": f"step-{step + 1}"}
            sure(self.post("/steps", step=step, **report))

    def put(self, steps, name, content):
        return self.send("PUT", f"/checkpoints/{steps}/files/{name}", content)

    def checkpoint(self, steps, files=FILES):
        for name, content in files.items():
            sure(self.put(steps, name, content))
        return sure(self.post("/checkpoints", steps=steps, files=listed(files)))

    def evaluate(self, steps):
        return sure(self.post("/evaluations", steps=steps, weights=f"step-{steps}"))


def listed(files):
    return [
        {"name": name, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
        for name, content in files.items()
    ]


def sure(response):
    assert response.status_code < 300, response.text
    return response.json()


def add_stopped_worker(hub, name):
    """With it a hub takes runs, and starts none."""
    fleets.add_stopped(hub, name)
    equip(hub, name)


def equip(hub, node):
    equipment = msgspec.json.encode(EQUIPMENT).decode()
    hub.query("UPDATE nodes_node SET equipment = ? WHERE name = ?", equipment, node)


def on_hub(user, engine=None, **wanted):
    """Gives the id of a run that counts as running, and its trainer's key."""
    usual = {"batch_size": 1, "strategy": "random", "start_at": NEVER}
    made = sure(user.http.post("/api/v1/training", json=usual | wanted))
    eventually(lambda: user.get(f"curricula/{made['curriculum']}")["status"] == "ready", 90)
    job, hub = uuid.UUID(made["job"]).hex, user.hub
    key = sure(user.http.post("/api/v1/tokens", json={"name": job, "scopes": ["play"]}))["token"]
    own = "UPDATE accounts_token SET job = ?, confinement = ?, internal = TRUE WHERE digest = ?"
    hub.query(own, job, _confinement(hub, made), keys.digest(key))
    running = "status = 'running', attempt = 1, leased_until = '2999-01-01 00:00:00'"
    hub.query(f"UPDATE jobs_job SET {running} WHERE id = ?", job)
    if engine:
        name = made["model"].partition("/")[2]
        hub.query("UPDATE inference_model SET url = ? WHERE name = ?", engine, name)
    return made["id"], key


def _confinement(hub, made):
    id = uuid.UUID(made["id"]).hex
    releases = hub.query("SELECT release_id FROM training_run_releases WHERE run_id = ?", id)
    [(model,)] = hub.query("SELECT model_id FROM training_run WHERE id = ?", id)
    requests = confining.requests(made["id"], made["curriculum"])
    ids = [str(uuid.UUID(str(release))) for (release,) in releases]
    return json.dumps({"requests": requests, "splits": {"train": ids}, "model": model})
