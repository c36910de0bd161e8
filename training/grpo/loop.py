"""A run, from its newest checkpoint to its last step."""

import contextlib
import logging
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

from msgspec import structs

from rollyard import HubError
from rollyard._client.seats import is_refusal
from rollyard.types import Batch
from training.grpo import checkpoints, choosing, wording
from training.grpo.engines import Engine
from training.grpo.hub import Hub
from training.grpo.learner import Learner
from training.grpo.playing import Played, Player
from training.grpo.rows import CannotLearn
from training.grpo.stalls import Stalls
from training.reports import Outcome, StepReport

logger = logging.getLogger(__name__)

# The job looks at its releases' health twice a second.
SECONDS_FOR_A_PAUSE = 60
SECONDS_BETWEEN_LOOKS = 0.5


class Paused(Exception):
    pass


class Training:
    def __init__(self, hub: Hub, engine: Engine, learner: Learner, folder: Path) -> None:
        self.hub, self.engine, self.learner, self.folder = hub, engine, learner, folder
        self.plan = hub.run.plan
        self.player = Player(hub, self.heed_pause)
        # How many steps the weights have had, and how many the newest checkpoint's.
        self.steps = self.stored = hub.run.checkpoint.steps if hub.run.checkpoint else 0
        self.stalls = Stalls(self.plan, is_resumed=self.steps > 0)

    def run(self) -> Outcome:
        self.resume()
        try:
            self.take_stock()
            while self.steps < self.plan.steps:
                self.step()
                self.take_stock()
        except Paused:
            self.store_checkpoint()
            return Outcome("paused")
        return Outcome("finished")

    def resume(self) -> None:
        if checkpoint := self.hub.run.checkpoint:
            logger.info("Going on from the checkpoint after %d steps.", self.steps)
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                checkpoints.download(self.hub, checkpoint, Path(folder))
                self.learner.restore(Path(folder))
            self.publish_weights()
        self.hub.begin(self.steps, self.engine.weights)

    def step(self) -> None:
        self.heed_pause()
        began = time.monotonic()
        with self.keeping_earlier_steps():
            batch = self.next_batch()
            played = self.play(batch)
            rows, metrics = choosing.choose(played, self.engine.weights)
            metrics.playing_seconds = time.monotonic() - began
            update = self.learner.update(rows)

        self.steps += 1
        self.publish_weights()
        metrics = structs.replace(metrics, **structs.asdict(update))
        metrics.updating_seconds = time.monotonic() - began - metrics.playing_seconds

        groups = [UUID(each.group.id) for each in played]
        self.hub.report(
            StepReport(step=batch.step, groups=groups, metrics=metrics, weights=self.engine.weights)
        )
        self.engine.drop_old_weights()
        logger.info(wording.step(batch.step, metrics, played))
        if reason := self.stalls.add(rows, metrics, played):
            self.give_up(reason)

    def take_stock(self) -> None:
        """The checkpoint comes first, so that whatever is on the leaderboard can be downloaded."""
        is_evaluated = self.steps % self.plan.evaluate_every == 0 or self.steps == self.plan.steps
        if is_evaluated or self.steps % self.plan.checkpoint_every == 0:
            self.store_checkpoint()
        if is_evaluated:
            self.evaluate()

    def next_batch(self) -> Batch:
        try:
            return self.player.batch(self.steps)
        except HubError as error:
            if error.code == "nothing_to_choose":
                self.give_up(error.detail)
            raise

    def play(self, batch: Batch) -> list[Played]:
        played = self.player.play(batch)
        if any(each.errors for each in played):
            self.engine.require_alive()  # Its death says nothing of these tasks.
        self.player.tell_curriculum(batch.step, played)
        return played

    @contextlib.contextmanager
    def keeping_earlier_steps(self) -> Iterator[None]:
        """A run that fails has no further attempt, so what is not stored now is lost."""
        try:
            yield
        except (CannotLearn, HubError) as error:
            if isinstance(error, CannotLearn) or is_refusal(error):
                with contextlib.suppress(HubError):  # Or it would hide why the run failed.
                    self.store_checkpoint()
            raise

    def publish_weights(self) -> None:
        self.learner.save_weights(self.engine.folder(self.steps))
        self.engine.serve(self.steps)

    def store_checkpoint(self) -> None:
        if self.stored < self.steps:
            folder = self.engine.folder(self.steps)
            self.learner.save_state(folder)
            checkpoints.upload(self.hub, self.steps, folder)
            self.stored = self.steps
            logger.info("Stored the checkpoint after %d steps.", self.steps)

    def evaluate(self) -> None:
        """Training waits, since vLLM holds only one set of full weights."""
        self.hub.evaluate(self.steps, self.engine.weights)
        while (found := self.hub.evaluation(self.steps)) and found.status == "running":
            self.rest(SECONDS_BETWEEN_LOOKS)
        if found:
            logger.info(wording.evaluation(found))

    def give_up(self, reason: str) -> None:
        """With an unhealthy release the job pauses the run instead, and it can go on later."""
        if self.hub.has_unhealthy_release():
            self.rest(SECONDS_FOR_A_PAUSE)
        self.store_checkpoint()
        raise CannotLearn(reason)

    def rest(self, seconds: float) -> None:
        for _ in range(round(seconds / SECONDS_BETWEEN_LOOKS)):
            self.heed_pause()
            time.sleep(SECONDS_BETWEEN_LOOKS)

    def heed_pause(self) -> None:
        if (self.folder / "pause").exists():
            raise Paused
