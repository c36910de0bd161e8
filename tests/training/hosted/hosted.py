"""A training run on a real hub."""

import contextlib
import io
import json
import time
import zipfile

import psutil

from tests.hubs import eventually

ENDED = "succeeded", "failed", "cancelled"


class Run:
    def __init__(self, user, **wanted):
        response = user.http.post("/api/v1/training", json=wanted)
        assert response.status_code == 201, response.text
        self.user, self.id = user, response.json()["id"]

    def read(self):
        return self.user.get(f"training/{self.id}")

    def listed(self, what):
        return self.user.get(f"training/{self.id}/{what}")["results"]

    def ask(self, what):
        self.user.http.post(f"/api/v1/training/{self.id}/{what}").raise_for_status()

    def log(self):
        return self.user.get(f"jobs/{self.read()['job']}")["log"]

    def until(self, condition):
        """Of its document. It must not end in another way."""

        def look():
            time.sleep(0.25)
            if condition(found := self.read()):
                return found
            assert found["status"] not in ENDED, f"{found['error']}\n{self.log()}"
            return None

        return eventually(look, 600)

    def until_it_is(self, status):
        return self.until(lambda found: found["status"] == status)

    def groups(self):
        """Those of each step."""
        steps = self.listed("steps")
        return [[self.user.get(f"groups/{id}") for id in step["groups"]] for step in steps]

    def sequences(self, **filters):
        export = self.user.http.get("/api/v1/recordings/export.jsonl", params=filters)
        return list(map(json.loads, export.raise_for_status().content.splitlines()))

    def history(self):
        """For each step, the tasks that its curriculum chose and the rewards that it heard of."""
        path = f"curricula/{self.read()['curriculum']}"
        steps = range(self.user.get(path)["steps"])
        batches = (self.user.get(f"{path}/batches/{step}") for step in steps)
        return [
            sorted((one["task"], one["rewards"]) for one in each["results"]) for each in batches
        ]

    def live_episodes(self):
        return self.user.get("episodes", model=self.read()["model"], status="running")["results"]

    def hold_in_mid_play(self):
        """Its suspended trainer, and the episodes that it is playing."""
        (trainer,) = self.trainers()

        def playing():
            trainer.suspend()
            time.sleep(0.5)  # For the requests that it has sent.
            return self.live_episodes() or trainer.resume()

        return trainer, eventually(playing, 120)

    def download(self, folder):
        archive = self.user.http.get(self.read()["checkpoint"]["url"]).raise_for_status()
        zipfile.ZipFile(io.BytesIO(archive.content)).extractall(folder)
        return next(folder.rglob("*.safetensors")).parent

    def trainers(self):
        """Its trainer's processes, without their keeper and torchrun."""
        found = []
        for process in self.user.hub.processes():
            with contextlib.suppress(psutil.Error):
                found += [process] * (self.id in process.cmdline() and not process.children())
        return found
