"""`rollyard shape`."""

import codecs
import json
import sys
from typing import IO, Any
from uuid import UUID

import click

from rollyard import _jobs, _shaping, _terminal
from rollyard._commands.options import count_option, given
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


@click.command()
@click.argument("environment", metavar="[ENV]", type=Reference.parse, required=False)
@click.option("--model", metavar="NAME", help="It writes the function, and revises it.")
@click.option(
    "--reward",
    type=click.File("rb"),
    metavar="FILE",
    callback=_read,
    help="Python of your own that defines reward_fn. No model is used.",
)
@click.option("--probe-only", is_flag=True, default=None, help="Leave out the final run.")
@count_option("--seed", "Of the probes. Defaults to 0.", least=0)
@count_option("--revisions", "The most that the model gets, up to the default of 3.", least=0)
@count_option("--probe-episodes", "Of each probe. Defaults to 500.")
@count_option("--final-episodes", "Of the final run. Defaults to 3,000.")
@count_option("--max-tokens", "The most that the model may write in a turn. Defaults to 8,192.")
@click.option("--variant", metavar="NAME", help="Defaults to the release's first.")
@click.option(
    "--hide-event-text",
    is_flag=True,
    default=None,
    help="Keep events' text from the model and the function.",
)
@click.option(
    "--baseline",
    "baselines",
    type=click.Choice([*BASELINES, "all"]),
    multiple=True,
    help="Compare with this one. Repeatable.",
)
@count_option("--seeds", "How often each method is tried, with baselines. Defaults to 6.")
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
    """Refine a function that shapes a Gymnasium release's reward.

    With --reward it probes one of your own. It exits with 1 if the run fails. A warning about a
    function is no failure. Ctrl-C cancels a run that it started.
    """
    if (name or version) and not publish:
        raise click.UsageError("--name and --version go with --publish.")
    wanted = _wanted(environment, run, options)
    api = Api()
    report = _follow(api, str(run), cancels=False) if run else _follow(api, _start(api, wanted))
    if publish and (run or not report["error"]):
        _publish(api, report, {"name": name or "", "version": version or ""})
    if as_json:
        click.echo(json.dumps(report))
    else:
        _shaping.show(report)
    sys.exit(1 if report["error"] else 0)


def _wanted(environment: Reference | None, run: UUID | None, options: Json) -> Json:
    if "all" in options["baselines"]:
        options["baselines"] = BASELINES if options["model"] else ["unshaped"]
    wanted = given(options)
    if run:
        if environment or wanted:
            raise click.UsageError("--run starts nothing, so it takes no ENV and no settings.")
        return {}
    if not environment:
        raise click.UsageError("Missing argument 'ENV'.")
    if ("model" in wanted) == ("reward" in wanted):
        raise click.UsageError("Give either --model NAME or --reward FILE.")
    if "seeds" in wanted and "baselines" not in wanted:
        raise click.UsageError("--seeds goes with --baseline. Did you mean --seed?")
    owner, name, version = environment
    return wanted | {"environment": f"{owner}/{name}{version and '@'}{version}"}


def _start(api: Api, wanted: Json) -> str:
    return str(_jobs.ask(api, "workshop/shaping", json=wanted)["id"])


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
