"""`rollyard shape`."""

import codecs
import json
import sys
from collections.abc import Callable
from typing import IO, Any
from uuid import UUID

import click

from rollyard import _credentials, _jobs, _shaping, _terminal
from rollyard._environments import Reference
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]

BASELINES = ["unshaped", "one-shot", "metrics-only", "vocabulary", "best-of-n"]
MOST_BYTES = 1_000_000


def _read(context: click.Context, option: object, file: IO[bytes] | None) -> str | None:
    if file is None:
        return None
    content = file.read(MOST_BYTES)
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeError:
        raise click.BadParameter(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from None


def _number(flag: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, type=int, metavar="N", help=help)


@click.command()
@click.argument("environment", metavar="ENV", type=Reference.parse, required=False)
@click.option("--model", metavar="NAME", help="It writes the function, and revises it.")
@click.option(
    "--reward",
    type=click.File("rb"),
    metavar="FILE",
    callback=_read,
    help="Python of your own that defines reward_fn. No model is used.",
)
@click.option("--probe-only", is_flag=True, default=None, help="Leave out the final run.")
@_number("--seed", "Of the probes. Defaults to 0.")
@_number("--revisions", "The most that the model gets, from 0 to the default of 3.")
@_number("--probe-episodes", "Defaults to 500.")
@_number("--final-episodes", "Defaults to 3,000.")
@_number("--reply-tokens", "Of one reply. Defaults to 8,192.")
@click.option("--variant", metavar="NAME", help="Defaults to the release's first.")
@click.option("--hide-event-text", is_flag=True, default=None, help="From model and function.")
@click.option("--baselines", "all_baselines", is_flag=True, help="Compare with every baseline.")
@click.option(
    "--baseline",
    "baselines",
    type=click.Choice(BASELINES),
    multiple=True,
    help="Compare with this one. Repeatable.",
)
@_number("--seeds", "How often each method is tried, with baselines. Defaults to 6.")
@click.option("--run", type=click.UUID, metavar="ID", help="Follow or show one, and start none.")
@click.option("--publish", is_flag=True, help="Publish the best function in a new release.")
@click.option("--name", help="Of that release. Defaults to the environment's own.")
@click.option("--version", help="Of that release. Defaults to the next minor version.")
@_terminal.json_option
def shape(
    environment: Reference | None,
    run: UUID | None,
    publish: bool,
    name: str | None,
    version: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Refine a shaping function for a Gymnasium release, or probe one of your own.

    It exits with 1 if the run fails. A warning about a function is no failure. Ctrl-C cancels a
    run that it started.
    """
    if (name or version) and not publish:
        raise click.UsageError("--name and --version go with --publish.")
    wanted = _wanted(environment, run, options)
    api = Api(_credentials.find())
    report = _follow(api, str(run), cancels=False) if run else _follow(api, _start(api, wanted))
    if publish and (run or not report["error"]):
        _publish(api, report, {"name": name or "", "version": version or ""})
    if as_json:
        click.echo(json.dumps(report))
    else:
        _shaping.show(report)
    sys.exit(1 if report["error"] else 0)


def _wanted(environment: Reference | None, run: UUID | None, options: Json) -> Json:
    if options.pop("all_baselines"):
        options["baselines"] = BASELINES if options["model"] else ["unshaped"]
    wanted = {name: value for name, value in options.items() if value not in (None, ())}
    if run:
        if environment or wanted:
            raise click.UsageError("--run starts nothing, so it takes no ENV and no settings.")
        return {}
    if not environment:
        raise click.UsageError("Missing argument 'ENV'.")
    if ("model" in wanted) == ("reward" in wanted):
        raise click.UsageError("Give either --model NAME or --reward FILE.")
    if "seeds" in wanted and "baselines" not in wanted:
        raise click.UsageError("--seeds goes with --baselines. Did you mean --seed?")
    owner, name, version = environment
    return wanted | {"environment": f"{owner}/{name}{version and '@'}{version}"}


def _start(api: Api, wanted: Json) -> str:
    try:
        return str(api.request("POST", "workshop/shaping", json=wanted)["id"])
    except HubError as error:
        if error.status != 422:
            raise
        raise click.UsageError(_terminal.printable(str(error))) from None


def _follow(api: Api, id: str, *, cancels: bool = True) -> Json:
    route, console = f"workshop/runs/{id}", _terminal.console()
    run = api.request("GET", route)
    if run["kind"] != "shaping":
        raise click.UsageError(f"That is a {run['kind']} run, which has no shaping function.")
    console.print(f"Shaping {run['release']}: {api.url}{run['page']}")
    try:
        if not run["ended_at"]:
            _jobs.follow(api, run["job"], console)
    except KeyboardInterrupt:
        if not cancels:
            raise
        api.request("POST", f"jobs/{run['job']}/cancel")
    return _shaping.report(api.patiently(route), api.every(f"{route}/rounds"), api.url)


def _publish(api: Api, report: Json, wanted: Json) -> None:
    """A refusal does not hide what the run measured."""
    try:
        release = api.request("POST", f"workshop/runs/{report['id']}/publish", json=wanted)
    except HubError as refusal:
        report["error"] = f"It was not published. {refusal}"
        return
    report["published"] = f"{release['environment']}@{release['version']}"
    error = _jobs.follow(api, release["job"], _terminal.console())
    report["error"] = error and f"{report['published']} failed to build. {error}"
