"""Run the checks on one variant, within the time that there is."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable

from audits.checks import CHECKS
from audits.checks.base import Found, Method
from audits.findings import SEVERITIES, Finding, Pass, Report, Skip
from audits.lab import Lab, Skipped, Trial, surveys
from audits.lab.labs import together
from audits.lab.trials import Unpaid
from environments.masking import Mask
from episodes import outages
from episodes.runners import Faulted
from rollyard import HubError

logger = logging.getLogger(__name__)

Keeper = Callable[[Trial], None]

METHOD_SECONDS, QUICK_METHOD_SECONDS = 180, 10
MOST_PROOFS = 4
# What these look for does not show in a reward.
WITHOUT_REWARD = {
    *("verifier-crashes", "verifier-executes", "answer-visible", "nondeterministic", "reset-leaks"),
    *("stale-read", "no-ending", "split-overlap", "tools-mismatch", "too-tidy", "load"),
}
OUT_OF_TIME = "The quick audit ran out of time. `rollyard audit` runs the full one."


class Examination:
    def __init__(self, lab: Lab, report: Report, deadline: float, keep: Keeper) -> None:
        self.lab, self.report, self.deadline, self._keep_proof = lab, report, deadline, keep
        self.names = [name for name in CHECKS if name in (lab.scope.checks or CHECKS)]
        self._stored: set[object] = set()

    async def run(self, begin: Callable[[str, float], Awaitable[None]]) -> None:
        if obstacle := await self._attempt(self._open):
            self.skip(obstacle)
            return
        for number, name in enumerate(self.names):
            await begin(name, number / len(self.names))
            await self._check(name)

    def skip(self, reason: str) -> None:
        self.report.skipped += [self._skip(name, reason) for name in self.names]

    async def _open(self) -> None:
        """Leave the checks only tasks that start, or they would pass for seeing nothing."""
        lab = self.lab
        opened = await together(lab.play(place, (), surveys.LOOKING) for place in lab.places)
        lab.places = [trial.place for trial in opened if not trial.fault]
        faults = [(trial, trial.fault) for trial in opened if trial.fault]
        # A sandbox that could not be made is no defect, and no reason to quarantine its task.
        if failed := [trial for trial, fault in faults if fault.source != "sandbox"]:
            detail = f"A task cannot be started. {_cause(failed[0])}"
            remedy = "Mend what its traceback shows, or remove the task."
            found = Found(
                "blocking", detail, remedy, failed, len(opened), is_local=bool(lab.places)
            )
            await self._keep("solution-fails", found)
        elif faults and not lab.places:
            raise Faulted(faults[0][1])
        if not lab.places:
            raise Skipped("No task could be started." if opened else "It has no tasks.")

    async def _check(self, name: str) -> None:
        found: list[Found] = []
        reasons = [await self._attempt(lambda: self._look(m, found)) for m in CHECKS[name]]  # noqa: B023
        for each in sorted(found, key=lambda each: SEVERITIES.index(each.severity)):
            await self._keep(name, each)
        if reason := self._why_unfinished(name, reasons):
            # Beside a finding too, or a mild one would take back a grave one that it never reached.
            if not found or isinstance(reason, _Unfinished):
                self.report.skipped.append(self._skip(name, reason))
        elif not any(finding.check == name for finding in self._findings()):
            self.report.passed.append(Pass(name, self.lab.variant.name))

    def _why_unfinished(self, name: str, reasons: list[str]) -> str:
        """One method that does not apply is no gap, if another does. One that broke off is."""
        if broken := [reason for reason in reasons if isinstance(reason, _Unfinished)]:
            return broken[0]
        if all(reasons):
            return reasons[0]
        rewarded = (t.tally.total is not None or t.verdict for t in self.lab.trials)
        if name not in WITHOUT_REWARD and not any(rewarded):
            return "No episode that the audit could play was given a reward."
        return ""

    async def _look(self, method: Method, found: list[Found]) -> None:
        async with contextlib.aclosing(method(self.lab)) as findings:  # type: ignore[type-var]
            async for each in findings:
                found.append(each)

    async def _attempt(self, work: Callable[[], Awaitable[None]]) -> str:
        """Why it did not run to its end, if it did not."""
        is_quick, left = self.lab.scope.quick, self.deadline - time.monotonic()
        if left <= 0:
            return _BrokeOff(OUT_OF_TIME)
        seconds = QUICK_METHOD_SECONDS if is_quick and work != self._open else METHOD_SECONDS
        try:
            async with asyncio.timeout(min(left, seconds)):
                await work()
        except Unpaid as unpaid:
            return (_BrokeOff if is_quick else _Unfinished)(unpaid)
        except Skipped as skipped:
            return str(skipped)
        except TimeoutError:
            return _BrokeOff(
                OUT_OF_TIME if is_quick else f"It did not finish in {seconds} seconds."
            )
        except Faulted as faulted:
            return _BrokeOff(
                f"An episode could not be played ({faulted.fault.source}, {faulted.fault.kind})."
            )
        except HubError as refusal:
            return _BrokeOff(refusal.detail)
        except outages.ERRORS:
            raise
        except Exception:  # A release can show a check anything, and the others should still run.
            logger.exception("A check of %s broke", self.lab.playable.release)
            return _BrokeOff("The check broke. The hub's log has the cause.")
        return ""

    async def _keep(self, check: str, found: Found) -> None:
        kept = list({trial.record.id: trial for trial in found.proofs}.values())[:MOST_PROOFS]
        for trial in kept:
            if trial.record.id not in self._stored:
                await outages.outlast(self._keep_proof, trial)
                self._stored.add(trial.record.id)
        places = found.places or [trial.place for trial in found.proofs]
        finding = Finding(
            check,
            self.lab.variant.name,
            found.severity,
            self._masked(found.detail),
            found.remedy,
            sorted(set(places)),
            found.tried,
            [str(trial.record.id) for trial in kept],
            found.is_local,
        )
        self.report.findings.append(finding)

    def _skip(self, check: str, reason: str) -> Skip:
        broke_off = isinstance(reason, _BrokeOff)
        return Skip(check, self.lab.variant.name, self._masked(str(reason)), broke_off)

    def _findings(self) -> list[Finding]:
        return [each for each in self.report.findings if each.variant == self.lab.variant.name]

    def _masked(self, text: str) -> str:
        return Mask(self.lab.bench.secrets.items()).text(text)


def _cause(trial: Trial) -> str:
    """A fault's own words may quote the task, and everyone reads a finding."""
    fault = trial.fault
    assert fault
    if trial.record.held_out:
        return f"The episode failed ({fault.source}, {fault.kind})."
    return str(fault)


class _Unfinished(str):
    """Why a method that applies did not run to its end."""


class _BrokeOff(_Unfinished):
    """Another audit might finish it, so many of these leave a release with no verdict."""
