"""`rollyard audit`."""

import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from rich.markup import escape
from rich.progress import Progress

from rollyard import _credentials, _findings, _production, _terminal
from rollyard._environments import Reference
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]

SECONDS_BETWEEN_LINES = 10


def _file(flag: str, read: Callable[[Path], object], help: str) -> Callable[[Any], Any]:
    def callback(context: click.Context, option: object, path: Path | None) -> object:
        try:
            return path and read(path)
        except _production.Unreadable as error:
            raise click.BadParameter(f"{path} {error}.") from None

    kind = click.Path(exists=True, dir_okay=False, path_type=Path)
    return click.option(flag, type=kind, callback=callback, help=help)


@click.command()
@click.argument("environment", metavar="ENV", type=Reference.parse)
@click.option("--quick", is_flag=True, default=None, help="The short pass that follows a publish.")
@click.option("--check", "checks", metavar="NAME", multiple=True, help="Only this. Repeatable.")
@click.option("--variant", "variants", metavar="NAME", multiple=True, help="Likewise.")
@_file("--production-tools", _production.tools, "JSON: an ORS, MCP or OpenAI list of tools.")
@_file("--production-sample", _production.sample, "Real inputs: .jsonl, .json, .csv or lines.")
@click.option(
    "--rate", type=click.FloatRange(0, 1000, min_open=True), help="Requests a second to hold."
)
@click.option("--last", is_flag=True, help="Show what its audits have found, and run none.")
@click.option("--accept", metavar="CHECK", help="Accept that check's findings, and run no audit.")
@click.option("--reason", help="Why they are accepted. Whoever sees the release reads it.")
@click.option("--withdraw", metavar="CHECK", help="Take an acceptance back.")
@_terminal.json_option
def audit(
    environment: Reference,
    last: bool,
    accept: str | None,
    reason: str | None,
    withdraw: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find what a release would teach wrongly, by playing it.

    It exits with 1 for a blocking finding that is not accepted, or an audit that failed. Ctrl-C
    cancels.
    """
    scope = {name: value for name, value in options.items() if value not in (None, ())}
    _require_one_purpose(scope, last, accept, reason, withdraw)
    api = Api(_credentials.find())
    route, report = _find(api, environment)
    try:
        if accept is not None:
            wanted = scope | {"check": accept, "reason": reason}
            report = api.request("POST", f"{route}/accept", json=wanted)
        elif withdraw is not None:
            wanted = scope | {"check": withdraw}
            report = api.request("POST", f"{route}/withdraw", json=wanted)
        elif not last:
            report = _run(api, route, scope)
    except HubError as error:
        if error.status != 422:
            raise
        raise click.UsageError(_terminal.printable(str(error))) from None
    _print(report, api.url, as_json)
    if accept is None and withdraw is None and _fails(report, scope):
        sys.exit(1)


def _require_one_purpose(
    scope: Json, last: bool, accept: str | None, reason: str | None, withdraw: str | None
) -> None:
    purposes = last + (accept is not None) + (withdraw is not None)
    if purposes > 1:
        raise click.UsageError("Give only one of --last, --accept and --withdraw.")
    if (accept is None) != (reason is None):
        raise click.UsageError("--accept and --reason go together.")
    if last and scope:
        raise click.UsageError("--last runs no audit, so it takes no other option but --json.")
    if purposes and scope.keys() - {"variants"}:
        raise click.UsageError("--accept and --withdraw run no audit. Only --variant narrows them.")
    if math.isnan(scope.get("rate", 0)):
        raise click.UsageError("--rate takes a number.")


def _find(api: Api, environment: Reference) -> tuple[str, Json]:
    """A name alone means the newest release here, even while the gate holds that back."""
    report = api.request("GET", f"{environment.route}/audit")
    if not environment.version and report["waiting"]:
        return _find(api, environment._replace(version=report["waiting"]))
    return f"{environment._replace(version=report['version']).route}/audit", report


def _run(api: Api, route: str, scope: Json) -> Json:
    started = api.request("POST", route, json=scope)
    id = started["audit"]["id"]
    try:
        _follow(api, id, f"{started['environment']}@{started['version']}")
    except KeyboardInterrupt:
        api.request("POST", f"jobs/{id}/cancel")
    own, standing = api.patiently(f"audits/{id}"), api.patiently(route)
    asked = own.pop("scope")
    earlier = [each for each in standing["findings"] if _is_missed(each, own, asked)]
    shared = {key: standing[key] for key in ("page", "held_back")}
    return {**own, **shared, "earlier_findings": earlier}


def _is_missed(finding: Json, report: Json, scope: Json) -> bool:
    """Whether it stands from another audit, and this one was asked for it and did not see it."""
    keys = "check", "variant", "severity"
    is_asked = all(finding[key] in (scope[f"{key}s"] or [finding[key]]) for key in keys[:2])
    is_seen = any(all(each[key] == finding[key] for key in keys) for each in report["findings"])
    return is_asked and not is_seen


def _follow(api: Api, id: str, name: str) -> None:
    console, cursor, said = _terminal.console(), 0, time.monotonic()
    console.print(f"Auditing {name}")
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("", total=1)
        while True:
            job = api.patiently(f"jobs/{id}?after={cursor}")
            cursor = job["cursor"]
            if job["log"]:
                console.print(_terminal.printable(job["log"]).rstrip("\n"), style="dim")
            if job["status"] not in ("queued", "running"):
                return
            stage = _terminal.printable(job["stage"]) or "Waiting for its turn"
            progress.update(bar, completed=job["progress"], description=escape(stage))
            if not console.is_terminal and time.monotonic() > said + SECONDS_BETWEEN_LINES:
                said = time.monotonic()
                console.print(f"{job['progress']:.0%} {stage}")
            time.sleep(0.2)


def _print(report: Json, url: str, as_json: bool) -> None:
    error = report["audit"] and report["audit"]["error"]
    if as_json:
        click.echo(json.dumps(report | {"error": error or None}))
    else:
        _findings.show(report, url)
    if error:
        click.secho(
            _terminal.printable(f"The last audit did not succeed. {error}"), fg="red", err=True
        )


def _fails(report: Json, scope: Json) -> bool:
    if "earlier_findings" not in report:  # The release's, and not one audit's.
        return report["verdict"] not in ("clean", "warnings")
    findings = *report["findings"], *report["earlier_findings"]
    is_cut_short = not (report["verdict"] or scope.keys() & {"checks", "variants"})
    return report["status"] != "succeeded" or is_cut_short or any(map(_findings.blocks, findings))
