"""Store one of each thing on a new hub, and note where it can be read again."""

import hashlib
import time

import httpx
from django.conf import settings

from tests.hubs import ROOT, eventually
from tests.promises import answers
from tests.recordings import recorded, vocabulary
from tests.training.runs import staged

SUMS, TALLY = "admin/sums", "admin/tally"
SEAL = "a throwaway secret"
TABLE = "question,answer,split\n" + "".join(
    f"Größe: what is {n} + 2?,{n + 2},{'train' if n < 6 else 'test'}\n" for n in range(8)
)


class Filler:
    def __init__(self, admin, model, folder):
        self.admin, self.model, self.folder = admin, model, folder
        self.paths, self.pages, self.facts = [], [], {}

    def fill(self):
        """An earlier release gets what it has routes for."""
        routes = self.admin.get("schema/")["paths"]
        parts = {
            "releases": self.releases,
            "orgs": self.accounts,
            "episodes": self.episodes,
            "groups": self.group,
            "evaluations": self.evaluation,
            "episodes/{id}/flag": self.flags,
            "audits/{id}": self.audit,
            "recordings": self.recording,
            "curricula": self.curriculum,
            "training": self.training,
            "workshop/drafting": self.workshop,
        }
        for route, part in parts.items():
            if f"/api/v1/{route}" in routes:
                part()
        return {**self.facts, "pages": self.pages, "answers": self.settled_answers()}

    def settled_answers(self):
        """Once a sweep has come and gone, and changed none."""
        before = None
        while before != (now := {path: answers.ask(self.admin, path) for path in self.paths}):
            before = now
            time.sleep(settings.SWEEP_SECONDS + 2)
        return now

    def releases(self):
        (table := self.folder / "sums.csv").write_text(TABLE, "utf-8")
        for version in "0.9", "1.0":
            self.admin.publish(table, "--version", version)
        self.send(f"environments/{SUMS}/releases/0.9/yank", reason="Too early.")
        self.admin.publish(ROOT / "tests/promises/tally", "--private")
        self.send(f"environments/{TALLY}/secrets/SEAL", "PUT", value=SEAL)
        self.facts["seal"] = hashlib.sha256(SEAL.encode()).hexdigest()[:8]
        self.paths += ["environments", f"environments/{TALLY}/secrets"]
        for name in SUMS, TALLY:
            self.note(f"environments/{name}", "/tasks?split=train", "/archive")
            tabs = "", "files/", "tasks/", "releases/", "episodes/", "leaderboard/", "settings/"
            self.pages += [f"/envs/{name}/{tab}" for tab in tabs]

    def accounts(self):
        self.admin.hub.add_user("reader")
        self.send("orgs", name="acme")
        self.send("orgs/acme/members/reader", "PUT", role="reader")
        self.paths += ["me", "orgs", "orgs/acme/members", "owners/acme/activity"]
        self.pages += ["/", "/orgs/acme/", "/accounts/tokens/"]

    def episodes(self):
        finished = self.admin.start(TALLY, seed=7)
        finished.call("roll")
        assert finished.call("add", amount=3)["reward"] == 1
        failed = self.admin.start(TALLY, index=1)
        assert failed.call("add", amount=-1)["status"] == "failed"
        eventually(lambda: failed.read()["fault_recurrence"] != "pending", 90)
        abandoned = self.admin.start(SUMS, index=1)
        abandoned.close()
        answered = self.admin.start(SUMS)
        assert answered.step(text="2")["reward"] == 1
        self.facts |= {"replayable": [finished.id, answered.id], "total": 3}
        self.abandoned = abandoned.id
        for episode in finished, failed, abandoned, answered:
            self.note(f"episodes/{episode.id}", "/steps", "/reward", page=True)
        self.paths += ["episodes", "episodes/export.jsonl?include_quarantined=true"]
        self.paths.append(f"environments/{TALLY}/worlds/default")

    def group(self, **more):
        wanted = {"environment": SUMS, "split": "train", "index": 2, "size": 2} | more
        group = self.send("groups", **wanted)
        for episode, text in zip(group["episodes"], (f"{wanted['index'] + 2}", "0"), strict=True):
            self.send(f"episodes/{episode['id']}/steps", seq=0, text=text)
        self.note(f"groups/{group['id']}", page=True)

    def evaluation(self):
        self.model.script = lambda body: "8"
        name = self.model.register(self.admin, "scripted", key="a throwaway key")
        started = self.send("evaluations", environment=SUMS, model=name, split="test")
        self.await_status(path := f"evaluations/{started['id']}", "complete")
        self.note(path, "/trials", page=True)
        self.note(f"benchmarks/{started['benchmark']['id']}", "/leaderboard", page=True)
        self.paths.append(f"models/{name}")
        wanted = {"evaluation": started["id"], "verifier": {"kind": "numeric"}}
        path = f"rescorings/{self.send('rescorings', environment=SUMS, **wanted)['id']}"
        self.await_status(path, "succeeded")
        self.note(path, "/episodes")

    def flags(self):
        self.send(f"episodes/{self.abandoned}/flag", reason="It was left too soon.")
        self.send(f"environments/{SUMS}/tasks/flag", split="train", index=5, reason="Unclear.")
        self.paths += [
            f"episodes/{self.abandoned}/quarantine",
            f"environments/{SUMS}/tasks/flagged",
        ]

    def audit(self):
        started = self.send(f"environments/{SUMS}/audit", checks=["idle-pays", "split-overlap"])
        self.await_status(path := f"audits/{started['audit']['id']}", "succeeded")
        self.note(path, page=True)

    def recording(self):
        model = recorded.TokenModel(self.model)
        model.says("hello", [*vocabulary.encode("2"), vocabulary.END])
        name = model.register(self.admin, vocabulary.write(self.folder / "tokenizer"), "recorded")
        episode = self.admin.start(SUMS)
        recording = recorded.Recording(self.admin, name, episode=episode.id)
        reply = recording.chat(first := recorded.user("hello"))
        episode.step(text=recording.chat(first, reply, recorded.user("0 + 2?"))["content"])
        self.send(f"recordings/{recording.id}/close")
        self.note(f"recordings/{recording.id}", "/sequences", page=True)
        self.paths.append("recordings/export.jsonl")
        self.pages.append(f"/episodes/{episode.id}/tokens/")

    def curriculum(self):
        """Two steps are played and reported, and a third is chosen."""
        id = self.send("curricula", batch_size=2, environments=[SUMS], seed=1)["id"]
        self.await_status(path := f"curricula/{id}", "ready")
        batches = []
        for step in range(3):
            batches.append(self.send(f"{path}/batches", step=step)["tasks"])
            for task in batches[step] if step < 2 else ():
                self.group(index=task["index"], curriculum=id, step=step)
        self.facts["curriculum"] = {"id": id, "batches": batches}
        self.note(path, "/batches/0", "/environments", page=True)

    def training(self):
        """The maker reports as a trainer would, so that no PyTorch is needed."""
        staged.add_stopped_worker(hub := self.admin.hub, "stage")
        base = staged.base(self.folder / "base")
        id, key = staged.on_hub(self.admin, environments=[SUMS], base=base)
        with httpx.Client(base_url=hub.url, headers={"X-API-Key": key}, timeout=120) as http:
            trainer = staged.Trainer(http, id)
            trainer.step(0, loss=0.5)
            trainer.checkpoint(1)
        self.send(f"training/{id}/cancel")
        hub.query(
            "UPDATE jobs_job SET leased_until = '2000-01-01 00:00:00' WHERE kind = 'training'"
        )
        self.await_status(f"training/{id}", "cancelled")
        weights = "/checkpoints/1/files/adapter_model.safetensors"
        self.note(f"training/{id}", "/steps", "/checkpoints", weights, page=True)

    def workshop(self):
        """The model writes no code, so its one round is rejected."""
        id = self.send("workshop/drafting", description="Sums.", model="scripted", rounds=1)["id"]
        eventually(lambda: self.admin.get(f"workshop/runs/{id}")["ended_at"], 120)
        self.note(f"workshop/runs/{id}", "/rounds")
        self.pages.append(f"/workshop/{id}/")

    def send(self, path, method="POST", /, **body):
        response = self.admin.http.request(method, f"/api/v1/{path}", json=body)
        assert response.is_success, f"{path}: {response.text}"
        return response.content and answers.portable(self.admin, response)

    def await_status(self, path, status):
        eventually(lambda: self.admin.get(path)["status"] == status, 180)

    def note(self, path, *below, page=False):
        self.paths += [path + each for each in ("", *below)]
        self.pages += [f"/{path}/"] * page
