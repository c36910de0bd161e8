"""Curricula in the test's own process, and on a real hub."""

import io

import msgspec

from jobs import lifecycle
from jobs.leases import Lease
from tests.hubs import eventually
from training.curriculum import creating, preparing


def tasks(environments=4, each=5):
    return [
        {"id": f"{e}-{n}", "environment": f"env-{e}", "text": "", "concrete": [1, e, n % 3]}
        for e in range(environments)
        for n in range(each)
    ]


def curriculum(user, **wanted):
    """Really made and prepared, with no worker."""
    made = creating.create(user, io.BytesIO(msgspec.json.encode({"strategy": "beta"} | wanted)))
    lease = Lease.claim(made.job_id)
    preparing.prepare(lease)
    lifecycle._finish(lease, "succeeded")
    made.refresh_from_db()
    return made


class Trainer:
    """One curriculum through the API, by Django's test client or a real hub's."""

    def __init__(self, http, id):
        self.http, self.id, self.path = http, str(id), f"/api/v1/curricula/{id}"

    @classmethod
    def on_hub(cls, user, **wanted):
        response = user.http.post("/api/v1/curricula", json=wanted)
        assert response.status_code == 201, response.text
        made = cls(user.http, response.json()["id"])
        eventually(lambda: made.get()["status"] != "preparing", 120)
        assert made.get()["status"] == "ready", made.get()["error"]
        return made

    def get(self, below=""):
        return self._read(self.http.get(self.path + below))

    def post(self, below, **body):
        if hasattr(self.http, "base_url"):
            return self.http.post(f"{self.path}/{below}", json=body)
        return self.http.post(f"{self.path}/{below}", body, content_type="application/json")

    def batch(self, step):
        return self._read(self.post("batches", step=step))

    def ids(self, step):
        return [task["id"] for task in self.batch(step)["tasks"]]

    def report(self, step, *groups):
        return self._read(self.post("results", step=step, groups=groups))

    def train(self, steps, rewards=lambda id: [0, sum(id.encode()) % 3 / 2, None]):
        """The ids of each batch."""
        chosen = []
        for step in steps:
            chosen.append(ids := self.ids(step))
            self.report(step, *({"task": id, "rewards": rewards(id)} for id in ids))
        return chosen

    def _read(self, response):
        assert response.status_code == 200, response.text
        return response.json()
