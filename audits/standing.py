"""What a release's audits say together.

A release never changes, so a defect that one audit saw is still there when another misses it.
Only an audit that looked at least as hard can take a finding back.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, Self
from uuid import UUID

from msgspec import Struct

from audits.findings import SEVERITIES, Finding, Pass, Report, Scope, Severity, Skip

Depth = Literal["quick", "partial", "full"]
DEPTHS: tuple[Depth, ...] = ("quick", "partial", "full")


def depth_of(scope: Scope) -> Depth:
    return "quick" if scope.quick else "partial" if scope.checks or scope.variants else "full"


def is_graver(severity: Severity, other: Severity) -> bool:
    return SEVERITIES.index(severity) < SEVERITIES.index(other)


def subject(outcome: Finding | Skip | Pass) -> tuple[str, str]:
    return outcome.check, outcome.variant


class Source(Struct):
    """An audit, and how hard it looked."""

    audit: UUID
    depth: Depth
    # For each check that takes something of production's, how much it was given.
    given: dict[str, float]

    @classmethod
    def of(cls, audit: UUID, scope: Scope) -> Self:
        given = {
            "tools-mismatch": float(scope.production_tools is not None),
            "too-tidy": float(scope.production_sample is not None),
            "load": scope.rate or 0,
        }
        return cls(audit, depth_of(scope), given)

    def overrules(self, other: "Source", check: str) -> bool:
        is_as_deep = DEPTHS.index(self.depth) >= DEPTHS.index(other.depth)
        has_as_much = self.given.get(check, 0) >= other.given.get(check, 0)
        return self.depth != "quick" and is_as_deep and has_as_much


class Entry(Struct):
    finding: Finding
    source: Source


class Standing(Struct):
    entries: list[Entry] = []
    # Only those that no audit has run.
    skipped: list[Skip] = []
    passed: list[Pass] = []
    # The deepest audit of every check and variant. "partial" while there was none.
    basis: Depth | None = None

    def after(self, audit: UUID, scope: Scope, report: Report) -> "Standing":
        entries = self._entries_after(Source.of(audit, scope), report)
        found = {subject(entry.finding) for entry in entries}
        passed = {subject(each): each for each in (*self.passed, *report.passed)}
        skipped = {subject(each): each for each in (*self.skipped, *report.skipped)}
        return Standing(
            entries,
            [each for key, each in skipped.items() if key not in found and key not in passed],
            [each for key, each in passed.items() if key not in found],
            self._basis_after(scope, report) if report.findings or report.passed else self.basis,
        )

    def _entries_after(self, source: Source, report: Report) -> list[Entry]:
        ran = {*map(subject, report.findings), *map(subject, report.passed)}
        ran -= set(map(subject, report.skipped))
        kept = [
            entry
            for entry in self.entries
            if subject(entry.finding) not in ran
            or not source.overrules(entry.source, entry.finding.check)
        ]
        known = defaultdict(list)
        for entry in kept:
            known[subject(entry.finding)].append(entry.finding)
        news = (each for each in report.findings if _adds_to(known[subject(each)], each))
        return kept + [Entry(each, source) for each in news]

    def _basis_after(self, scope: Scope, report: Report) -> Depth:
        if scope.checks or scope.variants or report.is_cut_short:
            return self.basis or "partial"
        return "quick" if scope.quick and self.basis != "full" else "full"


def _adds_to(known: Iterable[Finding], new: Finding) -> bool:
    as_grave = [each for each in known if not is_graver(new.severity, each.severity)]
    flagged = {task for each in as_grave if each.is_local for task in each.tasks}
    return not as_grave or (new.is_local and not flagged.issuperset(new.tasks))
