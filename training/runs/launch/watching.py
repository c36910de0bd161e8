"""Wait for an attempt's programs, and meanwhile stay in touch with its job."""

import time

from django.db import connection

from evaluations.models import Evaluation
from jobs import outages
from jobs.lifecycle import JobInterrupted
from training.runs.launch import endings, keeper
from training.runs.launch.engines import Endpoint
from training.runs.launch.processes import Process, Processes
from training.runs.queue.attempts import Attempt

ROUND_SECONDS = 0.1
REPORT_SECONDS = 1
# vLLM compiles a large model for several minutes.
STARTING_SECONDS = 1800
DYING_SECONDS = 20


class Watch:
    def __init__(self, attempt: Attempt, processes: Processes) -> None:
        self._attempt, self._processes = attempt, processes
        self._lease = attempt.lease
        self._expires_at = self._lease.expires_at
        self._kernel_kills = endings.kernel_kills()
        self._report_at = 0.0

    def rest(self) -> None:
        """Before there is a trainer, so a pause has nothing to save."""
        self._round()
        if self._attempt.pause:
            raise self._attempt.pause

    def until_ended(self, process: Process) -> None:
        while process.status is None:
            self.rest()
        self._require_keeper(process)

    def until_ready(self, engine: Process, endpoint: Endpoint) -> None:
        deadline = time.monotonic() + STARTING_SECONDS
        while not endpoint.is_ready():
            self._require_running(engine)
            if time.monotonic() > deadline:
                what = f"was still not ready after {STARTING_SECONDS / 60:g} minutes"
                raise endings.with_last_lines(engine, what)
            self.rest()

    def until_trained(self, trainer: Process, engine: Process | None) -> None:
        while trainer.status is None:
            if engine:
                self._require_running(engine)
                self._report()
            self._round()
            if self._attempt.pause:
                (self._processes.folder / "pause").touch()
        self._require_keeper(trainer)

    def require_alive(self, engine: Process, endpoint: Endpoint) -> None:
        """A trainer can fail of its engine's death before the engine's last process has ended."""
        deadline = time.monotonic() + DYING_SECONDS
        while not endpoint.is_ready() and time.monotonic() < deadline:
            self._require_running(engine)
            self._round()

    def death(self, process: Process) -> Exception:
        self._require_keeper(process)
        has_kernel_killed = endings.kernel_kills() > self._kernel_kills
        return endings.of_death(self._attempt.run, process, has_kernel_killed=has_kernel_killed)

    def _round(self) -> None:
        self._attempt.check()
        if self._expires_at != self._lease.expires_at:
            self._expires_at = self._lease.expires_at
            self._processes.reassure()
        time.sleep(ROUND_SECONDS)

    def _require_running(self, engine: Process) -> None:
        if engine.status is not None:
            raise self.death(engine)

    def _require_keeper(self, process: Process) -> None:
        """Its node is shutting down, or this worker stood still for as long as a lease lasts."""
        if process.status == keeper.INTERRUPTED or (process.status or 0) < 0:
            raise JobInterrupted(f"The {process.name} was stopped from outside the job.")
        process.finish_reading()

    def _report(self) -> None:
        if time.monotonic() < self._report_at:
            return
        self._report_at = time.monotonic() + REPORT_SECONDS
        run = self._attempt.run
        try:
            stage = self._stage(done := run.count_steps())
            progress = done / run.plan.steps
            self._lease.held.exclude(stage=stage).update(stage=stage, progress=progress)
        except outages.ERRORS:
            connection.close()

    def _stage(self, done: int) -> str:
        run = self._attempt.run
        if self._attempt.pause:
            return "Pausing after this step"
        if run.held_out.filter(evaluation__status=Evaluation.Status.RUNNING).exists():
            return "Evaluating the newest weights" if done else "Evaluating the base model"
        return f"On step {done}" if done < run.plan.steps else "Finishing"
