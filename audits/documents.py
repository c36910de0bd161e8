"""Reports as the API sends them and the pages show them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, cast
from uuid import UUID

from msgspec import Meta, Struct
from msgspec.structs import asdict

from accounts.models import Actor
from audits import verdicts
from audits.catalogue import DEFECTS
from audits.findings import SEVERITIES, Report, Scope, Severity
from audits.models import Audit, Dossier
from audits.standing import Depth, Entry, Source
from environments import yanking
from environments.models import Release
from episodes.models import Episode
from jobs.models import Job

Moment = Annotated[datetime, Meta(tz=True)]
Status = Literal["none", "queued", "running", "succeeded", "failed", "cancelled"]
Verdict = Literal["clean", "warnings", "blocked"]

IDS_A_QUERY = 500


class AffectedTask(Struct):
    split: str
    index: int


class Accepted(Struct):
    by: str
    at: Moment
    reason: str


class AuditFinding(Struct):
    check: str
    title: str
    variant: str
    severity: Severity
    detail: str
    remedy: str
    tasks: list[AffectedTask]
    tried: int
    # Whether the defect lies in those tasks, which are in quarantine unless it is accepted.
    is_local: bool
    episodes: list[str]
    # Those of them whose steps retention has removed.
    expired_episodes: list[str]
    accepted: Accepted | None
    audit: UUID


class SkippedCheck(Struct):
    check: str
    variant: str
    reason: str


class PassedCheck(Struct):
    check: str
    variant: str


class ListedAudit(Struct):
    id: UUID
    status: Status
    stage: str
    progress: float
    error: str
    depth: Depth
    follows_publish: bool
    counts: dict[str, int] | None
    page: str
    created_by: str
    created_at: Moment
    ended_at: Moment | None


class Outcomes(Struct):
    environment: str
    version: str
    # The release's.
    verdict: Verdict | None
    verdict_basis: Depth | None
    findings: list[AuditFinding]
    skipped: list[SkippedCheck]
    passed: list[PassedCheck]


class AuditReport(Outcomes):
    """One audit's own findings."""

    status: Status
    audit: ListedAudit
    scope: Scope
    episodes_played: int
    seconds: float


class ReleaseReport(Outcomes):
    """What a release's audits found together."""

    # Of an audit that has yet to end, or else of the last.
    status: Status
    audit: ListedAudit | None
    page: str
    # Why the gate keeps it from being the default.
    held_back: str | None
    # The highest version, where that is held back.
    waiting: str | None


def of_release(actor: Actor, release: Release) -> ReleaseReport:
    audits = release.audits.for_lists()
    # Read first, so that an audit that has ended never comes without its findings.
    last = audits.filter(job__status__in=Job.OPEN).first() or audits.first()
    standing = Dossier.standing_of(release)
    release.refresh_from_db(fields=["verdict", "verdict_basis"])
    report = Report([], standing.skipped, standing.passed)
    waiting = yanking.waiting(release.environment)
    return ReleaseReport(
        **asdict(_outcomes(release, standing.entries, report)),
        status=cast(Status, last.job.status) if last else "none",
        audit=listed(last, release.is_open_to(actor)) if last else None,
        page=release.get_audit_url(),
        held_back=yanking.why_held_back(release),
        waiting=waiting.version if waiting else None,
    )


def of_audit(actor: Actor, audit: Audit) -> AuditReport:
    release, scope, report = audit.release, audit.scope, audit.report or Report()
    source = Source.of(audit.id, scope)
    if not release.environment.is_writable_by(actor):
        scope = Scope(scope.quick, scope.checks, scope.variants, rate=scope.rate)
    return AuditReport(
        **asdict(_outcomes(release, [Entry(each, source) for each in report.findings], report)),
        status=cast(Status, audit.job.status),
        audit=listed(audit, release.is_open_to(actor)),
        scope=scope,
        episodes_played=report.episodes_played,
        seconds=report.seconds,
    )


def listed(audit: Audit, sees_code: bool) -> ListedAudit:
    job, error = audit.job, audit.job.error
    if job.status == Job.Status.FAILED and not sees_code:
        error = "Only its writers can read why."  # It may hold a traceback.
    return ListedAudit(
        id=audit.id,
        status=cast(Status, job.status),
        stage=job.stage,
        progress=job.progress,
        error=error,
        depth=cast(Depth, audit.depth),
        follows_publish=audit.follows_publish,
        counts=audit.counts,
        page=audit.get_absolute_url(),
        created_by=str(job.created_by),
        created_at=audit.created_at,
        ended_at=job.ended_at,
    )


def _outcomes(release: Release, entries: Sequence[Entry], report: Report) -> Outcomes:
    accepted, expired = verdicts.Acceptances(release), _expired(entries)
    findings = [_finding(entry, accepted, expired) for entry in entries]
    return Outcomes(
        str(release.environment),
        release.version,
        cast(Verdict | None, release.verdict or None),
        cast(Depth | None, release.verdict_basis or None),
        sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), f.check, f.variant)),
        [SkippedCheck(each.check, each.variant, each.reason) for each in report.skipped],
        [PassedCheck(each.check, each.variant) for each in report.passed],
    )


def _finding(entry: Entry, accepted: verdicts.Acceptances, expired: set[UUID]) -> AuditFinding:
    finding, given = entry.finding, accepted.of(entry.finding)
    return AuditFinding(
        check=finding.check,
        title=DEFECTS.get(finding.check, finding.check),
        variant=finding.variant,
        severity=finding.severity,
        detail=finding.detail,
        remedy=finding.remedy,
        tasks=[AffectedTask(*task) for task in finding.tasks],
        tried=finding.tried,
        is_local=finding.is_local,
        episodes=finding.episodes,
        expired_episodes=[id for id in finding.episodes if UUID(id) in expired],
        accepted=Accepted(str(given.accepted_by), given.accepted_at, given.reason)
        if given
        else None,
        audit=entry.source.audit,
    )


def _expired(entries: Sequence[Entry]) -> set[UUID]:
    ids = [id for entry in entries for id in entry.finding.episodes]
    expired = Episode.objects.exclude(expired_at=None).values_list("id", flat=True)
    batches = (ids[start : start + IDS_A_QUERY] for start in range(0, len(ids), IDS_A_QUERY))
    return {id for some in batches for id in expired.filter(id__in=some)}
