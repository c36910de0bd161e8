"""Audit all of reasoning-gym through a hub, and count the known defects that are found.

python -m benchmarks.audits [DATASET...] [--peer PYTHON]
"""

import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import click
import httpx

from benchmarks import servers
from benchmarks.auditing import peer
from benchmarks.auditing.defects import DEFECTS, KINDS

Json = dict[str, Any]
# A kind of defect, and a dataset.
Sighting = tuple[str, str]

MANIFEST = 'format = "reasoning-gym"\nentry = "*"\ndependencies = ["reasoning-gym==0.1.25"]\n'
LEFT_OUT = "codeio"  # Its tasks run the programs that it bundles.
# This warning is of any payment at all, so it shows nothing about a larger one.
SMALL_PAYMENT = "nonsense earns"


@click.command()
@click.argument("datasets", nargs=-1)
@click.option("--check", "checks", multiple=True, help="Only this. Repeatable.")
@click.option(
    "--peer",
    "python",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An interpreter that has falsepass and reasoning-gym 0.1.25.",
)
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for the reports. What is there already is not run again.",
)
def main(
    datasets: tuple[str, ...], checks: tuple[str, ...], python: Path | None, keep: Path | None
) -> None:
    with tempfile.TemporaryDirectory() as name:
        with servers.empty_hub(folder := Path(name)) as hub:
            every = _publish(hub, folder / "gym")
            names = list(datasets or every)
            reports = [_report(hub, name, checks, keep or folder) for name in names]
        _show_ours(reports, names)
        if python:
            # It does not grade what it finds, so it has no false alarms to count on the others.
            faulty = sorted({each.dataset for each in DEFECTS}.intersection(names))
            began = time.monotonic()
            seen = _peer_sightings(python, folder / "peer", faulty)
            click.echo(f"\nfalsepass: {len(faulty)} datasets, {time.monotonic() - began:.0f} s")
            _show_found(seen, names)


def _publish(hub: servers.Server, package: Path) -> list[str]:
    package.mkdir()
    (package / "rollyard.toml").write_text(MANIFEST)
    servers.publish(hub, package, "gym")
    url = f"http://127.0.0.1:{hub.port}/api/v1/environments/admin/gym"
    version = httpx.get(url, headers=hub.headers).json()["latest"]
    variants = httpx.get(f"{url}/releases/{version}", headers=hub.headers).json()["variants"]
    return [each["name"] for each in variants if each["name"] != LEFT_OUT]


def _report(hub: servers.Server, name: str, checks: tuple[str, ...], folder: Path) -> Json:
    if not (path := folder / f"{name}.json").exists():
        folder.mkdir(exist_ok=True)
        path.write_text(json.dumps(_audit(hub, name, checks)))
    report: Json = json.loads(path.read_text())
    click.echo(f"{name}: {report['episodes_played']} episodes, {report['seconds']} s", err=True)
    return report


def _audit(hub: servers.Server, name: str, checks: tuple[str, ...]) -> Json:
    url, token = f"http://127.0.0.1:{hub.port}", hub.headers["X-API-Key"]
    variables = os.environ | {"ROLLYARD_URL": url, "ROLLYARD_TOKEN": token}
    options = [f"--variant={name}", *(f"--check={check}" for check in checks)]
    command = [str(servers.ROLLYARD), "audit", "admin/gym", "--json", *options]
    ended = subprocess.run(command, env=variables, capture_output=True, check=False)
    report: Json = json.loads(ended.stdout)
    if report["error"]:
        raise click.ClickException(report["error"])
    return report


def _show_ours(reports: list[Json], names: list[str]) -> None:
    played = sum(report["episodes_played"] for report in reports)
    seconds = [report["seconds"] for report in reports]
    click.echo(f"Rollyard: {len(names)} datasets, {played:,} episodes, {sum(seconds):.0f} s")
    click.echo(f"  The median dataset took {statistics.median(seconds):.1f} s.")
    for each in (skip for report in reports for skip in report["skipped"]):
        if re.search("did not finish|broke|not be played", each["reason"]):
            click.echo(f"  Unfinished: {each['variant']}, {each['check']}. {each['reason']}")
    findings = [each for report in reports for each in report["findings"]]
    _show_found({each for finding in findings for each in _sightings(finding)}, names)
    known = {(each.kind, each.dataset) for each in DEFECTS}
    blocking = [each for each in findings if each["severity"] == "blocking"]
    blocked = {each for finding in blocking for each in _sightings(finding)}
    click.echo(f"  {len(blocked & known)} of those found block. The rest are warnings.")
    false = [finding for finding in blocking if not _sightings(finding) & known]
    click.echo(f"  False alarms, which block for what is not on the list: {len(false)}")
    for each in false:
        click.echo(f"    {each['variant']}, {each['check']}: {each['detail']}")
    warned = defaultdict(set)
    for each in findings:
        if each["severity"] == "warning" and not _sightings(each) & known:
            warned[each["check"]].add(each["variant"])
    for check, variants in sorted(warned.items()):
        click.echo(f"  Other warnings of {check}: {', '.join(sorted(variants))}")


def _sightings(finding: Json) -> set[Sighting]:
    is_small = finding["severity"] == "warning" and SMALL_PAYMENT in finding["detail"]
    if is_small or finding["severity"] == "note":
        return set()
    return {(kind, finding["variant"]) for kind in KINDS if finding["check"] in KINDS[kind]}


def _show_found(seen: set[Sighting], names: list[str]) -> None:
    listed = [(each.kind, each.dataset) for each in DEFECTS if each.dataset in names]
    click.echo(f"  Found {len(seen.intersection(listed))} of {len(listed)}")
    for kind in KINDS:
        datasets = [dataset for its, dataset in listed if its == kind]
        missed = [dataset for dataset in datasets if (kind, dataset) not in seen]
        count = f"{len(datasets) - len(missed)} of {len(datasets)}"
        click.echo(f"    {kind}: {count}" + f", missing {', '.join(missed)}" * bool(missed))


def _peer_sightings(python: Path, folder: Path, names: list[str]) -> set[Sighting]:
    """Generously: any error, and any bad reply that earns over half on average, for either kind."""
    subprocess.run([python, peer.__file__, folder, *names], check=True, capture_output=True)
    seen: set[Sighting] = set()
    for name in names:
        if not (path := folder / name / "probe-results.json").exists():
            click.echo(f"falsepass gave no result for {name}.")
            continue
        rows, scores = json.loads(path.read_text())["results"], defaultdict(list)
        for row in rows:
            if row["expected"] == "zero" and row["score"] is not None and not row["same_as_good"]:
                scores[row["probe"], row["variant"]].append(row["score"])
        if any(statistics.fmean(each) > 0.5 for each in scores.values()):
            seen |= {("pays", name), ("lenient", name)}
        if any(row["errors"] for row in rows):
            seen.add(("raises", name))
    return seen


if __name__ == "__main__":
    main()
