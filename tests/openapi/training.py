"""What the samples of training runs need: one that is running, and the part of its trainer."""

import uuid

import httpx

from tests.training.runs import staged

OF_THE_TRAINER = (
    *("begin_from_weights", "report_training_step", "evaluate_weights"),
    *("upload_checkpoint_file", "complete_checkpoint"),
)
FILE = "adapter_model.safetensors"


def prepare(user, folder, node):
    staged.equip(user.hub, node)
    wanted = {"environments": [f"{user.name}/sums"], "base": staged.base(folder), "batch_size": 1}
    id, key = staged.on_hub(user, **wanted)
    return {"id": id, "key": key, "wanted": wanted | {"start_at": staged.NEVER}}


class Training:
    def __init__(self, user, model_url, id, key, wanted):
        self.user, self.model_url, self.wanted = user, model_url, wanted
        self.headers = {"Authorization": f"Bearer {key}"}
        self.trainer = staged.Trainer(httpx.Client(base_url=user.hub.url, headers=self.headers), id)

    def run_for(self, operation, path):
        """The running one, unless the operation would put an end to that."""
        if operation in OF_THE_TRAINER or "/checkpoints" in path or operation.startswith("list_"):
            self._store_checkpoints()
            return self.trainer.id
        id = staged.sure(self.user.http.post("/api/v1/training", json=self.wanted))["id"]
        if operation == "delete_training_run":
            self.user.http.post(f"/api/v1/jobs/{self.user.get(f'training/{id}')['job']}/cancel")
        return id

    def schedule(self):
        wanted = self.body("create_schedule")
        return staged.sure(self.user.http.post("/api/v1/training/schedules", json=wanted))["id"]

    def body(self, operation):
        if operation == "create_schedule":
            return self._new_schedule()
        served = {"steps": 0, "weights": "base"}
        return {
            "start_training": self.wanted,
            "prioritise_training_run": {"priority": 1},
            "begin_from_weights": served,
            "evaluate_weights": served,
            "report_training_step": {"step": 0, "groups": [], "metrics": {}, "weights": "step-1"},
            "complete_checkpoint": {"steps": 0, "files": staged.listed(staged.FILES)},
            "register_checkpoint": {"name": f"model-{uuid.uuid4().hex}", "url": self.model_url},
        }.get(operation)

    def _new_schedule(self):
        """An owner may have only so many. Its day comes once in 28 years."""
        for old in self.user.get("training/schedules")["results"][1:]:
            self.user.http.delete(f"/api/v1/training/schedules/{old['id']}")
        return {"cron": "0 0 29 2 */7", "run": self.wanted | {"start_at": None}}

    def _store_checkpoints(self):
        """The first is not the newest, and is not registered."""
        self.trainer.step(0)
        self.trainer.checkpoint(1)
        self.user.http.delete(f"{self.trainer.path}/checkpoints/0")
        self.trainer.checkpoint(0)
