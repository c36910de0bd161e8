"""A gateway's grader in this process, with real rows and a scripted judge."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.db import connection
from django.utils import timezone

from episodes.gateway import new_id
from episodes.models import Episode, Step, Ungraded
from episodes.rewards.grader import Grader
from episodes.starting.caches import Playables
from inference.calling import Caller
from inference.models import Model
from sandboxes.forks import Forks
from tests import rows

ALONE = '[[verifier.parts]]\nkind = "environment"\nweight = 0\n'


class Court:
    def __init__(self, team, model, *parts, verifier="", tasks=rows.TASKS):
        """The release's reward is the sum of these parts."""
        self.team, self.model, self.judge = team, model, model.script
        self.register("judge", "Qwen3-8B")
        listed = "".join(f"[[verifier.parts]]\n{part}\n" for part in parts)
        manifest = f'[verifier]\nmodel = "judge"\n{verifier}\n{ALONE}{listed}'
        self.release = rows.release(team.writer, files={"rollyard.toml": manifest}, tasks=tasks)

    def register(self, name, served_as):
        whose = {"owner": self.team.organisation, "created_by": self.team.writer}
        served = {"url": self.model.url, "served_as": served_as, "retries": 0}
        return Model.objects.create(name=name, **whose, **served)

    def ended(self, answer, gateway=None, player=None, **fields):
        """An episode as the journal leaves it."""
        waiting = {"status": "grading", "reward": None}
        made = rows.episode(player or self.team.writer, self.release, **waiting | fields)
        Step.objects.filter(episode=made).update(action={"text": answer, "calls": []})
        if made.status == "grading":
            Ungraded.objects.create(
                episode=made,
                group=made.group,
                ending="finished",
                gateway=gateway or settings.GATEWAY_NAME,
                created_at=timezone.now(),
            )
        return made

    def group(self, *members, **fields):
        """Each member is an answer, or the fields of an episode that has none."""
        group, ids = new_id(), sorted(new_id() for _ in members)
        return [
            self.ended(each, id=id, group=group, **fields)
            if isinstance(each, str)
            else self.ended("", id=id, group=group, **each | fields)
            for id, each in zip(ids, members, strict=True)
        ]

    def sit(self, *episodes, graders=1):
        """Grade all that is due, and return these episodes as they are then."""
        with ThreadPoolExecutor(1) as pool:  # Playwright may have left a loop on this thread.
            pool.submit(asyncio.run, _sit(graders)).result()
        return [Episode.objects.get(id=each.id) for each in episodes]

    def rewards(self, *members, **fields):
        return [each.reward for each in self.sit(*self.group(*members, **fields))]


class _Threads(ThreadPoolExecutor):
    def submit(self, work, /, *args, **kwargs):
        def run():
            try:
                return work(*args, **kwargs)
            finally:
                connection.close()

        return super().submit(run)


async def _sit(graders):
    asyncio.get_running_loop().set_default_executor(_Threads(4))
    async with Caller() as caller, asyncio.TaskGroup() as tasks:
        for _ in range(graders):
            tasks.create_task(Grader(Playables(Forks()), caller, tasks.create_task).resume())


def components(episode):
    (whole,) = episode.scores.get().components
    return whole["parts"]
