"""The stages that a built draft has to pass, cheapest first. Each raises `Problem`."""

import statistics
from collections.abc import Sequence

from audits import running
from audits.findings import Finding, Place, Report, Scope
from audits.lab import Lab, Trial, solutions, surveys
from audits.lab.labs import together
from environments.models import Release
from episodes.shapes import Fault
from inference.models import Model
from jobs.leases import Lease
from workshop import playing
from workshop.drafting import telling
from workshop.drafting.shapes import Audited, Contest, Found, Measured, Solutions
from workshop.playing import Purse
from workshop.replies import Problem

MOST_TASKS = 1_000
MOST_TOLD = 3
CONTEST_TASKS = 8
# A draft whose every step hangs costs one batch of waiting.
BATCH = 8


class Judging:
    """It fills in `measured` as it goes, so that a draft which fails shows how far it got."""

    def __init__(self, lease: Lease, release: Release, measured: Measured) -> None:
        self.lease, self.release, self.measured = lease, release, measured
        self.report = Report()
        self.proofs: list[Trial] = []

    def count_tasks(self) -> None:
        variants, count = self.release.variants, self.release.task_count
        self.measured.tasks = {split.name: split.count for split in variants[0].splits}
        if len(variants) > 1:
            raise Problem(f"It serves {len(variants)} environment classes. Serve one.")
        if not 0 < count <= MOST_TASKS:
            raise Problem(f"It has {count:,} tasks, and must have from 1 to {MOST_TASKS:,}.")

    def play_solutions(self) -> None:
        """On every task, where an audit would take a sample and skip what has none."""
        self.lease.begin("Playing its solutions", 0.1)
        playing.in_lab(self.lease, self.release, self._play_solutions)

    def audit(self) -> None:
        report = self.report = running.examine(
            self.lease, self.release, Scope(), self.proofs.append
        )
        skipped = {each.check: each.reason for each in report.skipped}
        self.measured.audit = Audited(
            [*map(self._found, report.findings)], len(report.passed), skipped
        )
        if blocking := sorted({f.check for f in report.findings if f.severity == "blocking"}):
            raise Problem(f"The audit blocks it: {', '.join(blocking)}.")
        if broken := [each for each in report.skipped if each.broke_off]:
            raise Problem(f"The check {broken[0].check} could not finish. {broken[0].reason}")

    def compare(self, weak: Model, strong: Model, purse: Purse) -> None:
        async def both(lab: Lab) -> Contest:
            places = lab.sample(CONTEST_TASKS)
            means = [await _mean_reward(lab, places, model, purse) for model in (weak, strong)]
            return Contest(len(places), *means)

        self.lease.begin(f"Playing {weak.name} against {strong.name}", 0.9)
        found = self.measured.contest = playing.in_lab(self.lease, self.release, both)
        if found.weak > found.strong:
            raise Problem(
                f"A weak model earned more than a strong one, {found.weak:.2f} against "
                f"{found.strong:.2f} on {found.tasks} tasks. So the reward pays for luck, or for "
                "something other than what the prompt asks."
            )
        if found.weak == found.strong:
            self.lease.log(f"Warning: both models earned {found.weak:.2f}, which shows nothing.")

    async def _play_solutions(self, lab: Lab) -> None:
        places = [Place(s.name, index) for s in lab.variant.splits for index in range(s.count)]
        tally = self.measured.solutions = Solutions(0, 0)
        for at in range(0, len(places), BATCH):
            flaws = await together(_flaw(lab, place) for place in places[at : at + BATCH])
            tally.tried += len(flaws)
            tally.succeeded += flaws.count("")
            if told := list(dict.fromkeys(filter(None, flaws)))[:MOST_TOLD]:
                failed = tally.tried - tally.succeeded
                summary = f"Its solution fails on {failed} of the first {tally.tried} tasks."
                raise Problem("\n\n".join([summary, *told]))

    def _found(self, finding: Finding) -> Found:
        shown = (each for each in self.proofs if str(each.record.id) in finding.episodes)
        proof = next(map(telling.episode, shown), "")
        return Found(finding.check, finding.severity, finding.detail, finding.remedy, proof)


async def _flaw(lab: Lab, place: Place) -> str:
    stated = await solutions.stated(lab, place)
    if isinstance(stated, Fault):
        return f"`solution` failed. {telling.fault(stated)}"
    if stated is None:
        opened = await lab.play(place, (), surveys.LOOKING)
        if opened.fault:
            return f"A task cannot be started. {telling.fault(opened.fault)}"
        return "There is no solution. `solution` must return the calls that solve the task."
    trial, (low, _) = stated.trial, lab.manifest.verifier.range or (0, 1)
    is_paid = trial.reward is not None and trial.reward > low
    return "" if trial.has_ended and trial.record.success and is_paid else telling.episode(trial)


async def _mean_reward(lab: Lab, places: Sequence[Place], model: Model, purse: Purse) -> float:
    async def reward(place: Place) -> float:
        async with lab.open(place) as trial:
            await playing.let_play(lab, trial, model, purse)
        if trial.fault:
            raise Problem(f"An episode failed while a model played it.\n\n{telling.episode(trial)}")
        if trial.reward is None:
            raise Problem(f"A model's episode finished with no reward.\n\n{telling.episode(trial)}")
        return trial.reward

    return statistics.fmean(await together(map(reward, places)))
