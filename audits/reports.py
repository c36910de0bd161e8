"""Keep an audit's report, and act on it."""

from collections import Counter

import msgspec
from django.db import transaction

from audits import verdicts
from audits.findings import SEVERITIES, Report
from audits.models import Audit, Dossier
from jobs.leases import Lease, LeaseLost
from jobs.lifecycle import JobFailed


def store(lease: Lease, audit: Audit, report: Report) -> None:
    """It may be repeated. An audit in which nothing ran fails, so that it never looks clean."""
    release, scope = audit.release, audit.scope
    audit.report_data, audit.counts = msgspec.to_builtins(report), _counts(report)
    with transaction.atomic():
        release.environment.owner.lock()
        if not lease.held.select_for_update().exists():
            raise LeaseLost
        audit.save(update_fields=["report_data", "counts"])
        standing = Dossier.standing_of(release).after(audit.id, scope, report)
        Dossier(release=release, standing_data=standing).save()
        verdicts.settle(release, standing)
    verdicts.flag_tasks(release)
    if not report.findings and not report.passed:
        why = [reason for reason, _ in Counter(s.reason for s in report.skipped).most_common(1)]
        raise JobFailed(" ".join(["No check could run, so nothing was learnt.", *why]))


def _counts(report: Report) -> dict[str, int]:
    found = Counter(finding.severity for finding in report.findings)
    others = {"passed": len(report.passed), "skipped": len(report.skipped)}
    return {**{severity: found[severity] for severity in SEVERITIES}, **others}
