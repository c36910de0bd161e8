"""What follows from a release's findings: its verdict, and the tasks that are in quarantine."""

from collections.abc import Iterable

from audits.findings import Finding
from audits.models import Acceptance, Dossier
from audits.standing import Standing, subject
from environments import yanking
from environments.models import Release, TaskFlag
from jobs.models import storable

ROWS_A_WRITE = 150


class Acceptances:
    def __init__(self, release: Release) -> None:
        given = release.acceptances.select_related("accepted_by")
        self._given = {(each.check_name, each.variant): each for each in given}

    def of(self, finding: Finding) -> Acceptance | None:
        given = self._given.get(subject(finding))
        return given if given and given.covers(finding) else None


def settle(release: Release, standing: Standing) -> None:
    """Call it with the owner locked."""
    release.verdict = _verdict(_open_findings(release, standing), standing)
    release.verdict_basis = (standing.basis or "") if release.verdict else ""
    release.save(update_fields=["verdict", "verdict_basis"])
    yanking.choose_latest(release.environment)


def flag_tasks(release: Release) -> None:
    """In short writes. It looks again after them, since the findings may have changed meanwhile."""
    while True:
        wanted, flags = _wanted_flags(release), release.task_flags.exclude(check_name="")
        rows = flags.values_list("id", "check_name", "variant", "split", "index")
        stored = {tuple(key): id for id, *key in rows}
        lifted = [id for key, id in stored.items() if key not in wanted]
        missing = [flag for key, flag in wanted.items() if key not in stored]
        if not lifted and not missing:
            return
        for start in range(0, max(len(lifted), len(missing)), ROWS_A_WRITE):
            some = slice(start, start + ROWS_A_WRITE)
            flags.filter(id__in=lifted[some]).delete()
            TaskFlag.objects.bulk_create(missing[some], ignore_conflicts=True)


def _open_findings(release: Release, standing: Standing) -> list[Finding]:
    accepted = Acceptances(release)
    return [entry.finding for entry in standing.entries if not accepted.of(entry.finding)]


def _verdict(findings: Iterable[Finding], standing: Standing) -> str:
    """A few checks can block a release, but they cannot clear it."""
    severities = {finding.severity for finding in findings}
    if "blocking" in severities:
        return Release.Verdict.BLOCKED
    if standing.basis in (None, "partial"):
        return ""
    return Release.Verdict.WARNINGS if "warning" in severities else Release.Verdict.CLEAN


def _wanted_flags(release: Release) -> dict[tuple[object, ...], TaskFlag]:
    return {
        (*subject(finding), *task): TaskFlag(
            release=release,
            variant=finding.variant,
            split=task.split,
            index=task.position,
            check_name=finding.check,
            reason=storable(finding.detail)[:500],
        )
        for finding in _open_findings(release, Dossier.standing_of(release))
        if finding.is_local
        for task in finding.tasks
    }
