"""One node's part in one attempt at a run."""

import sys
from collections.abc import Callable
from functools import partial

from django.db import transaction

from environments.masking import Mask
from jobs import clients, outages
from jobs.leases import Lease, LeaseLost
from jobs.lifecycle import JobFailed, JobInterrupted, JobPaused
from nodes import addresses
from training.runs import clearing, confining, policies
from training.runs.launch import (
    endings,
    engines,
    fetching,
    leftovers,
    trainers,
    variables,
    vllm,
    workplaces,
)
from training.runs.launch.engines import Endpoint
from training.runs.launch.processes import Process, Processes, Program
from training.runs.launch.watching import Watch
from training.runs.launch.workplaces import Workplace
from training.runs.models import Hold
from training.runs.queue import attempts
from training.runs.queue.attempts import Attempt


def run(lease: Lease) -> None:
    with (
        attempts.holding(lease) as attempt,
        workplaces.opened() as place,
        clients.token(lease.job, confinement=confining.of(attempt.run)) as token,
        leftovers.failed_around(attempt, token),
        Processes(place, lease) as processes,
    ):
        launch = Launch(attempt, place, processes, token)
        launch.prepare()
        launch.take_devices()
        launch.fetch_base()
        if attempt.rank:
            launch.follow()
        else:
            launch.lead()


class Launch:
    def __init__(
        self, attempt: Attempt, place: Workplace, processes: Processes, token: str
    ) -> None:
        self.attempt, self.run, self.lease = attempt, attempt.run, attempt.lease
        self.place, self.folder, self.processes = place, place.folder, processes
        self.watch = Watch(attempt, processes)
        self.token = token
        self._mask()

    def prepare(self) -> None:
        if self.attempt.rank == 0:
            # An earlier attempt may have had no chance to.
            self._while_held(partial(clearing.after_attempt, self.run))
            if self.attempt.gpus:
                vllm.require()

    def take_devices(self) -> None:
        holds = Hold.objects.filter(placement__job=self.lease.job)
        self.place.take(holds.values_list("device", flat=True), self.watch.rest)

    def fetch_base(self) -> None:
        run = self.run
        self._begin("Fetching the base model")
        command = [sys.executable, "-P", "-m", fetching.__name__, run.base, run.revision, "base"]
        given = variables.inherited(variables.PYTHON, variables.DOWNLOADING)
        self.watch.until_ended(download := self.processes.start(Program("base", command, given)))
        if download.status:
            said = " ".join(download.lines)[-1000:]
            raise JobFailed(f"The base model {run.base} could not be fetched. {said}")

    def lead(self) -> None:
        endpoint = Endpoint.on(addresses.of_worker())
        self._mask(("engine key", endpoint.key))
        engine = self._start_engine(endpoint)
        self._while_held(partial(policies.point, self.run, endpoint.url, endpoint.key))
        self._conclude(self._train(endpoint, engine), engine, endpoint)

    def follow(self) -> None:
        """The first node's job says how the run ends. This one only says what went wrong here."""
        if (trainer := self._train(None, None)).status:
            raise self._failure(trainer)

    def _start_engine(self, endpoint: Endpoint) -> Process:
        self._begin("Starting the engine")
        (self.folder / "weights").mkdir()
        if gpus := self.attempt.gpus:
            program = vllm.program(self.run, self.folder, endpoint, gpus)
        else:
            program = engines.builtin(self.run, self.folder, endpoint)
        self.watch.until_ready(engine := self.processes.start(program), endpoint)
        return engine

    def _train(self, endpoint: Endpoint | None, engine: Process | None) -> Process:
        self._begin("Training")
        program = trainers.program(self.attempt, self.folder, endpoint, self.token)
        self.watch.until_trained(trainer := self.processes.start(program), engine)
        return trainer

    def _conclude(self, trainer: Process, engine: Process, endpoint: Endpoint) -> None:
        outcome = endings.outcome(self.folder)
        if outcome and outcome.status == "finished":
            return
        if outcome and outcome.status == "paused":
            raise self.attempt.pause or JobPaused("Its trainer was asked to stop.")
        self.watch.require_alive(engine, endpoint)
        raise self._failure(trainer)

    def _failure(self, trainer: Process) -> Exception:
        if not (outcome := endings.outcome(self.folder)):
            return self.watch.death(trainer)
        if outcome.status == "interrupted":
            return JobInterrupted(outcome.detail)
        if outcome.status == "out_of_memory" and self.attempt.gpus:
            return JobFailed(f"{outcome.detail} {endings.sharing(trainer.name)}")
        return JobFailed(outcome.detail)

    def _while_held(self, change: Callable[[], None]) -> None:
        @transaction.atomic
        def checked() -> None:
            self.run.owner.lock()
            if not self.lease.held.exists():
                raise LeaseLost
            change()

        outages.outlast(checked)

    def _begin(self, stage: str) -> None:
        self.lease.begin(stage, self.run.count_steps() / self.run.plan.steps)

    def _mask(self, *more: tuple[str, str]) -> None:
        self.lease.mask = Mask([("token", self.token), *variables.secrets(), *more]).text
