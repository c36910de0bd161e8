"""Keep an audit's report."""

import msgspec
from django.db import transaction

from audits.findings import Report
from audits.models import Audit
from jobs.leases import Lease, LeaseLost


@transaction.atomic
def store(lease: Lease, audit: Audit, report: Report) -> None:
    if not lease.held.select_for_update().exists():
        raise LeaseLost
    audit.report_data = msgspec.to_builtins(report)
    audit.save(update_fields=["report_data"])
