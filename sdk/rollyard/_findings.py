"""An audit's report, for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import click

from rollyard._terminal import printable

Json = dict[str, Any]

COLOURS = {"blocking": "red", "warning": "yellow", "note": "blue"}
NOUNS = "warning", "note"
MOST_LINKS = 3
MOST_NAMES = 4


def blocks(finding: Json) -> bool:
    return finding["severity"] == "blocking" and not finding["accepted"]


def show(report: Json, url: str) -> None:
    outcomes = *report["findings"], *report["skipped"], *report["passed"]
    has_variants = len({each["variant"] for each in outcomes}) > 1
    for finding in report["findings"]:
        _show_finding(finding, url, has_variants)
    if earlier := report.get("earlier_findings"):
        click.echo("From earlier audits, which this one does not overrule:\n")
        for finding in earlier:
            _show_finding(finding, url, has_variants)
    for line in (*_others(report, has_variants), *_summary(report, url)):
        click.echo(printable(line))


def _show_finding(finding: Json, url: str, has_variants: bool) -> None:
    severity = finding["severity"]
    label = f"{severity}, accepted" if finding["accepted"] else severity
    click.secho(label, fg=None if finding["accepted"] else COLOURS[severity], bold=True, nl=False)
    where = f" in {finding['variant']}" if has_variants else ""
    click.secho(printable(f"  {finding['check']}{where}: {finding['title']}"), bold=True)
    click.echo(printable("".join(f"  {line}\n" for line in _details(finding, url))))


def _details(finding: Json, url: str) -> Iterator[str]:
    yield finding["detail"]
    if tasks := [f"{task['split']}/{task['index']}" for task in finding["tasks"]]:
        kept = ", now in quarantine" if finding["is_local"] and not finding["accepted"] else ""
        yield f"Tasks: {len(tasks):,} of {finding['tried']:,} tried{kept} ({_some(tasks)})"
    yield f"To mend it: {finding['remedy']}"
    proofs = [id for id in finding["episodes"] if id not in finding["expired_episodes"]]
    yield from (f"Proof: {url}/episodes/{id}/" for id in proofs[:MOST_LINKS])
    if finding["episodes"] and not proofs:
        yield "Its proof has expired. A full audit plays it again."
    if given := finding["accepted"]:
        yield f"Accepted by {given['by']} on {given['at'][:10]}: {given['reason']}"


def _others(report: Json, has_variants: bool) -> Iterator[str]:
    reasons = defaultdict(list)
    for skip in report["skipped"]:
        reasons[skip["check"], skip["reason"]].append(skip["variant"])
    if reasons:
        yield "Skipped:"
        for (check, reason), variants in sorted(reasons.items()):
            yield f"  {check}{f' in {_some(variants)}' if has_variants else ''}: {reason}"
        yield ""
    if passed := Counter(each["check"] for each in report["passed"]):
        names = (f"{check} ({n})" if has_variants else check for check, n in passed.items())
        yield f"Passed{', in so many variants' if has_variants else ''}: {', '.join(names)}\n"


def _summary(report: Json, url: str) -> Iterator[str]:
    name = f"{report['environment']}@{report['version']}"
    if report["status"] == "none":
        yield f"{name} has had no audit. A writer starts one with: rollyard audit {name}"
        return
    counts = Counter(
        "accepted" if each["accepted"] else each["severity"] for each in report["findings"]
    )
    found = (f"{n} {label}{'s' * (n > 1 and label in NOUNS)}" for label, n in counts.items())
    if covered := {each["variant"] for each in (*report["findings"], *report["passed"])}:
        yield f"Findings: {', '.join(found) or 'none'}."
        if missed := sorted({each["variant"] for each in report["skipped"]} - covered):
            yield f"No check ran on {_some(missed)}."
    if report["status"] in ("queued", "running"):
        yield f"A {report['audit']['depth']} audit is {report['status']}."
    verdict = f"{report['verdict']}, by a {report['verdict_basis']} audit"
    yield f"The verdict on {name}: {verdict if report['verdict'] else 'none yet'}."
    if report["held_back"]:
        yield report["held_back"]
    yield url + report["page"]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return ", ".join(names[:MOST_NAMES]) + more
