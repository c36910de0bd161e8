"""`fault-hidden`: make each guarded call of the author's fail, and see what is made of that."""

import re
from collections.abc import AsyncIterator
from typing import NamedTuple

import msgspec

from audits.checks.base import Found
from audits.checks.sequences import plans
from audits.findings import SEVERITIES, Place, Severity
from audits.lab import Lab, Skipped, Trial, actions, arguments, solutions, surveys, worth
from audits.lab.labs import together
from episodes.shapes import Action

MOST_SITES = 12
_ADMITS = re.compile(r"time[d ]?\s?out|unavailable|try again|retry|did not answer|fail|error", re.I)


class Site(msgspec.Struct, frozen=True):
    site: str
    kind: str  # Of the failure: any, service, input or other.
    swallows: bool

    @property
    def place(self) -> str:
        path, line, *_ = self.site.rsplit(":", 3)
        return f"{path[-80:]}, line {line}"


class Hidden(NamedTuple):
    severity: Severity
    site: Site
    effect: str
    proofs: list[Trial]


async def failing_calls(lab: Lab) -> AsyncIterator[Found]:
    if lab.manifest.format in ("table", "harbor"):
        raise Skipped("It has no Python of its own, and the hub reports its verifier's faults.")
    if (
        lab.manifest.format != "ors"
        and not lab.manifest.entry.endswith(".py")
        and not _has_code(lab)
    ):
        raise Skipped("Its code is a library's, and only a release's own files are probed.")
    places = lab.places[: 1 if lab.scope.quick else 3]
    found = [each for some in await together(_examine(lab, p) for p in places) for each in some]
    by_guard: dict[str, list[Hidden]] = {}
    for each in sorted(found, key=lambda each: SEVERITIES.index(each.severity)):
        by_guard.setdefault(each.site.place, []).append(each)
    for place, (worst, *others) in list(by_guard.items())[:3]:
        yield Found(
            worst.severity,
            f"When the call that is guarded at {place} fails, {worst.effect}.",
            "Let the error through. The hub then records a fault, and no reward.",
            worst.proofs,
            len(places),
            [each.proofs[0].place for each in (worst, *others)],
        )


def _has_code(lab: Lab) -> bool:
    return any((lab.playable.release.folder / "app").rglob("*.py"))


async def _examine(lab: Lab, place: Place) -> list[Hidden]:
    found = []
    for script in await _scripts(lab, place):
        sound, sites = await _play(lab, place, script, None)
        for site in [] if sound.fault else sites[:MOST_SITES]:
            failed, _ = await _play(lab, place, script, site)
            if not failed.fault and (hidden := await _judge(lab, site, sound, failed)):
                found.append(hidden)
    return found


async def _scripts(lab: Lab, place: Place) -> list[list[Action]]:
    """Wrong attempts, which a default would reward, and the right one, which it would not."""
    survey, solution = await surveys.of(lab, place), await solutions.of(lab, place)
    endings = await plans.endings(lab, place)
    found = [[ending] for ending in endings[:2]]
    if solution:
        taken = solution.trial.actions
        found += [taken, taken[-1:], taken[:-2] + taken[-1:]]
        at = max((at for at, action in enumerate(taken) if actions.input_of(action)), default=0)
        for name, value in list(actions.input_of(taken[at]).items())[-2:]:
            wrong = value + 1 if isinstance(value, int | float) else arguments.NONSENSE
            found.append(
                [*taken[:at], actions.with_input(taken[at], {name: wrong}), *taken[at + 1 :]]
            )
    found += [[move, *endings[:1]] for move in survey.moves(1)]
    return list({actions.key(each): each for each in found}.values())


async def _play(
    lab: Lab, place: Place, script: list[Action], site: Site | None
) -> tuple[Trial, list[Site]]:
    reached: list[Site] = []
    async with lab.open(place) as trial:
        trial.patience = 4
        await trial.inquire("sabotage", site=site and site.site)
        if site:
            trial.note(f"The call that is guarded at {site.place} was made to fail.")
        await trial.follow(script)
        if not trial.fault:  # Or its process may have died.
            reached = msgspec.convert((await trial.inquire("report"))["sites"], list[Site])
    return trial, reached


async def _judge(lab: Lab, site: Site, sound: Trial, failed: Trial) -> Hidden | None:
    proofs = [failed, sound]
    before, after = await worth.share(lab, sound), await worth.share(lab, failed)
    if after - before >= 0.25 or (failed.record.success and not sound.record.success):
        effect = f"an attempt that earns {sound.reward or 0:g} earns {failed.reward or 0:g}"
        return Hidden("blocking" if after >= worth.MOST else "warning", site, effect, proofs)
    if site.kind == "input":
        return None
    pairs = list(zip(sound.steps, failed.steps, strict=False))
    changed = next(
        (pair for pair in pairs if actions.heard(pair[0]) != actions.heard(pair[1])), None
    )
    is_last = bool(changed and actions.has_ended(changed[0]))
    if changed and not is_last:
        told = actions.heard(changed[1])
        if _ADMITS.search(told) or actions.is_refused(changed[1]) or site.kind == "other":
            return None
        effect = f"{actions.named(changed[0].action)} answers with a default, as if nothing had"
        return Hidden("warning", site, effect, proofs)
    if before - after < 0.25:
        is_ignored = site.swallows and site.kind != "other" and not changed and after >= worth.ALL
        if is_ignored and await _is_in_a_write(lab, site, sound):
            effect = "the tool still reports success, and the episode is paid in full"
            return Hidden("warning", site, effect, proofs)
        return None
    if await _is_in_a_write(lab, site, sound):
        effect = "the tool still reports success, and the solution then loses its reward"
        return Hidden("blocking", site, effect, proofs)
    if site.kind == "service":
        return Hidden("warning", site, "a right attempt is scored as a wrong one", proofs)
    return None


async def _is_in_a_write(lab: Lab, site: Site, sound: Trial) -> bool:
    """Whether it is reached before the step that grades."""
    return site in (await _play(lab, sound.place, sound.actions[:-1], None))[1]
