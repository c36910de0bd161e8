"""The drafting job."""

from collections.abc import Sequence

import msgspec

from audits import proofs, reports
from audits.findings import Scope
from audits.models import Audit
from environments.models import Environment
from environments.uploads.publishing import DEFAULT_VERSION
from inference import lookup as models
from inference.shapes import Json
from jobs import lifecycle
from jobs.leases import Lease
from jobs.lifecycle import JobFailed
from workshop import candidates, loop, playing
from workshop.drafting import listings, packing, prompts
from workshop.drafting.judging import Judging
from workshop.drafting.requests import NewDraft
from workshop.drafting.shapes import Measured
from workshop.models import Round, Run

README = """\
The model `{model}` wrote this environment from the description below. The hub built it, played \
its solutions and audited it. That does not show that it is what the description asks for, so read \
it before you train on it.

{description}
"""


def run(lease: Lease) -> None:
    loop.require_isolation()
    brief = Drafting(lease, Run.objects.get(job=lease.job))
    rounds = loop.revise(lease, brief.run, brief, brief.wanted.budget)
    if not brief.run.result:
        raise JobFailed(f"No draft was kept. {loop.why_it_stopped(brief.wanted.budget, rounds)}")


class Drafting(loop.Brief):
    def __init__(self, lease: Lease, run: Run) -> None:
        self.lease, self.run = lease, run
        self.wanted = msgspec.convert(run.settings, NewDraft)

    def prompt(self, earlier: Sequence[Round]) -> list[Json]:
        return prompts.messages(self.wanted, earlier)

    def code(self, reply: str, earlier: Sequence[Round]) -> str:
        last = next((each.code for each in reversed(earlier) if each.code), "")
        return listings.write(listings.revised(listings.read(last), reply))

    def diff(self, before: str, after: str) -> str:
        return listings.diff(listings.read(before), listings.read(after))

    def is_done(self, rounds: Sequence[Round]) -> bool:
        return self.run.result is not None

    def measure(self, round: Round) -> Json:
        if self.run.result:  # The last worker stopped just after it had kept this one.
            return dict(round.measured)
        measured = Measured()
        try:
            self._try(round, measured)
        finally:
            round.measured = msgspec.to_builtins(measured)
        return dict(round.measured)

    def _try(self, round: Round, measured: Measured) -> None:
        quoted = "\n".join(f"> {line}" for line in self.wanted.description.splitlines())
        readme = README.format(model=self.run.model, description=quoted)
        packed = packing.pack(listings.read(round.code), self.wanted.dependencies, readme)
        with candidates.built(self.lease, candidates.zipped(packed.files)) as release:
            judging = Judging(self.lease, release, measured)
            judging.count_tasks()
            judging.play_solutions()
            judging.audit()
            if self.wanted.weak:
                self._compare(round, judging)
            self._keep(round, judging, packed.name)

    def _compare(self, round: Round, judging: Judging) -> None:
        user, wanted = self.lease.job.created_by, self.wanted
        weak, strong = models.find(user, wanted.weak), models.find(user, wanted.strong)
        with playing.spending(round, wanted.budget) as purse:
            judging.compare(weak, strong, purse)

    def _keep(self, round: Round, judging: Judging, suggested: str) -> None:
        with loop.holding(self.lease):
            environment = self._new_environment(suggested)
            candidates.keep(self.run, judging.release, environment, DEFAULT_VERSION)
            _file_audit(self.lease, judging)
            judging.measured.kept = True
            round.measured = msgspec.to_builtins(judging.measured)
            round.save(update_fields=["measured"])
        self.lease.log(f"Kept as {judging.release}.")

    def _new_environment(self, suggested: str) -> Environment:
        """A model's name has a suffix, since a private one hides its namesake in the pip index."""
        name = self.wanted.name.partition("/")[2] or f"{suggested or 'untitled'}-draft"
        return candidates.new_environment(self.run.owner, name)


def _file_audit(lease: Lease, judging: Judging) -> None:
    """The audit that it passed becomes the release's first, with its proofs."""
    job = lifecycle.record(Audit.JOB_KIND, lease.job.created_by, lease.job.owner)
    scope = msgspec.to_builtins(Scope())
    audit = Audit.objects.create(
        id=job.id, job=job, release=judging.release, scope_data=scope, depth="full"
    )
    for trial in judging.proofs:
        proofs.store(trial)
    reports.store(lease, audit, judging.report)
