"""`rollyard audit`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from rollyard import _findings, _jobs, _production, _terminal
from rollyard._commands.options import FILE, Number, given
from rollyard._environments import Reference
from rollyard._http import Api

Json = dict[str, Any]


def _file(flag: str, read: Callable[[Path], object], help: str) -> Callable[[Any], Any]:
    def callback(context: click.Context, option: object, path: Path | None) -> object:
        try:
            return path and read(path)
        except _production.Unreadable as error:
            raise click.BadParameter(f"{path} {error}.") from None

    return click.option(flag, type=FILE, callback=callback, help=help)


@click.command()
@click.argument("environment", metavar="ENV", type=Reference.parse)
@click.option("--quick", is_flag=True, default=None, help="The short pass that follows a publish.")
@click.option("--check", "checks", metavar="NAME", multiple=True, help="Only this one. Repeatable.")
@click.option("--variant", "variants", metavar="NAME", multiple=True, help="Only this. Repeatable.")
@_file("--production-tools", _production.tools, "JSON: an ORS, MCP or OpenAI list of tools.")
@_file("--production-sample", _production.sample, "Real inputs: .jsonl, .json, .csv or lines.")
@click.option("--rate", type=Number(0, 1000, min_open=True), help="Requests a second to hold.")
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
    scope = given(options)
    _require_one_purpose(scope, last, accept, reason, withdraw)
    api = Api()
    route, report = _find(api, environment)
    if accept is not None:
        report = _jobs.ask(api, f"{route}/accept", json=scope | {"check": accept, "reason": reason})
    elif withdraw is not None:
        report = _jobs.ask(api, f"{route}/withdraw", json=scope | {"check": withdraw})
    elif not last:
        report = _run(api, route, scope)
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


def _find(api: Api, environment: Reference) -> tuple[str, Json]:
    """A name alone means the newest release here, even while the gate holds that back."""
    report = api.request("GET", f"{environment.route}/audit")
    if not environment.version and report["waiting"]:
        return _find(api, environment._replace(version=report["waiting"]))
    return f"{environment._replace(version=report['version']).route}/audit", report


def _run(api: Api, route: str, scope: Json) -> Json:
    started = _jobs.ask(api, route, json=scope)
    id, console = started["audit"]["id"], _terminal.console()
    console.print(f"Auditing {started['environment']}@{started['version']}")
    try:
        _jobs.follow_progress(api, id, console)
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


def _print(report: Json, url: str, as_json: bool) -> None:
    error = report["audit"] and report["audit"]["error"]
    if as_json:
        click.echo(json.dumps(report | {"error": error or None, "url": url + report["page"]}))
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
