"""A report by check, so that a page stays short for a release with a hundred variants."""

from collections import defaultdict
from typing import NamedTuple

from audits.catalogue import DEFECTS
from audits.documents import AuditFinding, Outcomes


class Found(NamedTuple):
    check: str
    title: str
    severity: str
    is_accepted: bool
    findings: list[AuditFinding]


class Tried(NamedTuple):
    check: str
    title: str
    # The variants for each reason. A pass has none.
    reasons: list[tuple[str, list[str]]]
    variant_count: int


class Grouped(NamedTuple):
    found: list[Found]
    passed: list[Tried]
    skipped: list[Tried]
    # How many variants any check ran on.
    covered: int


def by_check(report: Outcomes, variant: str = "") -> Grouped:
    """With a variant, only what bears on that one."""
    findings = [each for each in report.findings if _bears_on(each.variant, variant)]
    passed = [(each.check, "", each.variant) for each in report.passed]
    skipped = [(each.check, each.reason, each.variant) for each in report.skipped]
    covered = {each.variant for each in report.findings} | {each.variant for each in report.passed}
    return Grouped(
        _found(findings), _tried(passed, variant), _tried(skipped, variant), len(covered - {""})
    )


def _bears_on(own: str, wanted: str) -> bool:
    return not wanted or own in (wanted, "")


def _found(findings: list[AuditFinding]) -> list[Found]:
    groups = defaultdict(list)
    for each in sorted(findings, key=lambda each: bool(each.accepted)):
        groups[each.check, each.title, each.severity, bool(each.accepted)].append(each)
    return [Found(*key, members) for key, members in groups.items()]


def _tried(outcomes: list[tuple[str, str, str]], wanted: str) -> list[Tried]:
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for check, reason, variant in outcomes:
        if _bears_on(variant, wanted):
            groups[check][reason].append(variant)
    return [
        Tried(check, title, list(groups[check].items()), sum(map(len, groups[check].values())))
        for check, title in DEFECTS.items()
        if check in groups
    ]
