"""Audits whose reports are given, for tests of what follows from one."""

from audits import reports, starting
from audits.findings import Finding, Pass, Place, Report, Scope, Skip
from jobs import lifecycle
from jobs.leases import Lease
from jobs.models import Job
from tests.packages import server, write

PASS = Pass("reward-range", "tiny")


def finding(check="junk-pays", severity="blocking", variant="tiny", tasks=(0,), **more):
    places = [Place("train", index) for index in tasks]
    fields = {"detail": "Any text earns 1.", "remedy": "Compare it.", "episodes": [], **more}
    return Finding(check, variant, severity, tasks=places, tried=3, **fields)


def report(*outcomes):
    kinds = Finding, Skip, Pass
    return Report(*([each for each in outcomes if isinstance(each, kind)] for kind in kinds))


def audit(user, release, *outcomes, **scope):
    return end(starting.start(user, release, Scope(**scope)), *outcomes)


def end(started, *outcomes):
    """As its job would, once it has played."""
    lease, status, error = Lease.claim(started.job_id), Job.Status.SUCCEEDED, ""
    try:
        reports.store(lease, started, report(*outcomes))
    except lifecycle.JobFailed as failure:
        status, error = Job.Status.FAILED, str(failure)
    lifecycle._finish(lease, status, error)
    return started


def overpaying(folder):
    """A package in which a real audit finds `reward-range`."""
    code = server().replace(")])", ")], reward=5, finished=True)")
    return write(folder, {"server.py": code, "rollyard.toml": "[verifier]\nrange = [0, 1]"})
