"""The job that adds tasks to a table."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from audits import starting as audits
from audits.findings import Place
from audits.lab import Lab
from audits.lab.labs import together
from environments import flagged
from inference import lookup as models
from inference.shapes import Json
from jobs.leases import Lease
from jobs.lifecycle import JobFailed
from workshop import candidates, loop, playing
from workshop.growing import leads, placing, prompts, screening, tables
from workshop.growing.facts import Fact
from workshop.growing.leads import Lead
from workshop.growing.requests import NewGrowth
from workshop.growing.shapes import Candidate, Measured
from workshop.growing.walks import Graph
from workshop.models import Round, Run
from workshop.replies import Problem

BATCH = 25


def run(lease: Lease) -> None:
    joined = "release__environment__owner", "release__build"
    found = Run.objects.select_related(*joined).get(job=lease.job)
    if found.result:  # The last worker stopped just after it had kept that.
        return
    lease.begin("Reading the table", 0)
    brief = Growing(lease, found)
    rounds = loop.revise(lease, found, brief, brief.wanted.budget)
    if not (kept := _kept(rounds)):
        why = "Every walk gave a question that is too like a held-out task."
        if not brief.is_done(rounds):
            why = loop.why_it_stopped(brief.wanted.budget, rounds)
        raise JobFailed(f"No task was kept. {why}")
    brief.publish(kept)


class Growing(loop.Brief):
    def __init__(self, lease: Lease, run: Run) -> None:
        assert run.release
        self.lease, self.run, self.base = lease, run, run.release
        self.wanted = msgspec.convert(run.settings, NewGrowth)
        self.splits = tables.read(self.base)
        self.screen = screening.Screen(self.base, self.splits)
        self.leads = dict(enumerate(self._leads(), 1))
        # Their answers are in doubt. They keep their numbers, which stored rounds refer to.
        doubted = flagged.indexes(self.base, self.base.variants[0].name, self.wanted.split)
        self.quarantined = {f"{self.wanted.split}/{position}" for position in doubted}
        if not self._due([]):
            raise JobFailed(f"No task of {self.wanted.split} is fit to start from.")
        for each in _kept(run.rounds.exclude(ended_at=None)):
            self._remember(each)

    def prompt(self, earlier: Sequence[Round]) -> list[Json]:
        problem, guidance = earlier[-1].problem if earlier else "", self.wanted.description.strip()
        return prompts.messages(self._due(earlier), _candidates(earlier), guidance, problem)

    def code(self, reply: str, earlier: Sequence[Round]) -> str:
        return msgspec.json.format(msgspec.json.encode(prompts.read(reply))).decode()

    def diff(self, before: str, after: str) -> str:
        """Each round has other items."""
        return ""

    def is_done(self, rounds: Sequence[Round]) -> bool:
        return not self._due(rounds)

    def measure(self, round: Round) -> Json:
        earlier = list(self.run.rounds.filter(number__lt=round.number))
        self.lease.begin(f"Checking {round}", len(_kept(earlier)) / self.wanted.count)
        written = {each.id: each.question for each in prompts.read(round.code)}
        found = [self._read(id, written.get(id, "").strip()) for id in self._due(earlier)]
        self._verify(round, [each for each in found if not each.dropped])
        for each in (each for each in found if not each.dropped):  # Now against each other.
            _drop(each, self.screen.novelty(self.leads[each.lead], self._row(each)))
            self._remember(each)
        self.lease.log(f"Kept {sum(not each.dropped for each in found)} of {len(found)}.")
        return dict(msgspec.to_builtins(Measured(found)))

    def publish(self, kept: list[Candidate]) -> None:
        mark, split = {tables.WRITTEN_BY: self.wanted.model}, self.wanted.split
        grown = self.splits | {split: self.splits[split] + [mark | self._row(c) for c in kept]}
        upload = candidates.zipped(tables.files(self.base, grown))
        try:
            with candidates.built(self.lease, upload) as release:
                if tables.read(release) != grown:
                    raise Problem("Some of its rows would read otherwise than they did.")
                with loop.holding(self.lease):
                    self.run.outcome = {"added": len(kept), "split": split}
                    candidates.keep(self.run, release, *placing.choose(self.base))
                    placing.carry_flags(self.base, release)
                    audits.follow_build(release.job)
        except Problem as problem:
            raise JobFailed(f"The new table could not be published. {problem}") from None
        self.lease.log(f"Added {len(kept)} of {self.wanted.count} to {split}, as {release}.")

    def _leads(self) -> Iterable[Lead]:
        manifest, wanted = self.base.manifest, self.wanted
        most = wanted.rounds * min(BATCH, wanted.count)
        if self.run.material:
            graph = Graph([Fact(*each) for each in self.run.material])
            return [leads.from_walk(manifest, graph, w) for w in graph.walks(wanted.hops, most)]
        rows = {
            f"{wanted.split}/{position}": row
            for position, row in enumerate(self.splits[wanted.split])
            if not self.screen.is_held_out_too(row)
        }
        return itertools.islice(leads.from_answers(manifest, rows), most)

    def _due(self, earlier: Sequence[Round]) -> dict[int, Lead]:
        """Those tried least. An answer may get several questions, but a walk has only one."""
        tried, kept = _candidates(earlier), _kept(earlier)
        tries = Counter(each.lead for each in tried)
        over = {each.lead for each in tried if each.dropped in (None, "held-out")}
        sound = {id: lead for id, lead in self.leads.items() if lead.source not in self.quarantined}
        left = [id for id, lead in sound.items() if not (lead.start and id in over)]
        wanted = min(BATCH, self.wanted.count - len(kept))
        return {id: self.leads[id] for id in sorted(left, key=tries.__getitem__)[:wanted]}

    def _read(self, id: int, question: str) -> Candidate:
        lead = self.leads[id]
        answer = tables.text_of(lead.cells, [self.base.manifest.tasks.answer])
        found = Candidate(id, lead.source, question, answer)
        objection = self.screen.wording(lead, question)
        _drop(found, objection or self.screen.novelty(lead, self._row(found)))
        return found

    def _verify(self, round: Round, found: list[Candidate]) -> None:
        solver = models.find(self.lease.job.created_by, self.wanted.solver)

        async def verify(lab: Lab, each: Candidate) -> None:
            place, lead = Place(self.wanted.split, each.lead), self.leads[each.lead]
            _drop(each, await screening.verify(lab, place, lead, self._row(each), solver, purse))

        with playing.spending(round, self.wanted.budget) as purse:
            playing.in_lab(
                self.lease, self.base, lambda lab: together(verify(lab, c) for c in found)
            )

    def _row(self, each: Candidate) -> Json:
        return {self.base.manifest.tasks.prompt: each.question} | self.leads[each.lead].cells

    def _remember(self, each: Candidate) -> None:
        if not each.dropped:
            self.screen.add(f"the new task from {each.source}", self._row(each))


def _candidates(rounds: Iterable[Round]) -> list[Candidate]:
    return [c for each in rounds for c in msgspec.convert(each.measured, Measured).candidates]


def _kept(rounds: Iterable[Round]) -> list[Candidate]:
    return [each for each in _candidates(rounds) if not each.dropped]


def _drop(candidate: Candidate, objection: screening.Objection) -> None:
    if objection:
        candidate.dropped, candidate.detail = objection
