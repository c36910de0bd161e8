"""`rollyard rescore`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from rollyard import _documents, _jobs, _terminal
from rollyard._commands.options import FILE, given
from rollyard._http import Api
from rollyard.errors import HubError

Json = dict[str, Any]


def _read_verifier(context: click.Context, option: object, path: Path | None) -> Json | None:
    if path is None:
        return None
    found = _documents.read(path)
    # It may stand under [verifier], as in a manifest.
    verifier = found.get("verifier", found) if isinstance(found, dict) else found
    if not isinstance(verifier, dict):
        raise click.BadParameter(f'{path} must hold one object, such as {{"kind": "exact"}}.')
    if verifier is not found and (stray := {"kind", "parts", "rubrics"} & set(found)):
        raise click.BadParameter(f"{path} has `{min(stray)}` outside of [verifier].")
    return verifier


@click.command()
@click.argument("environment", metavar="ENV")
@click.option("--verifier", type=FILE, callback=_read_verifier, help="Described in TOML or JSON.")
@click.option("--from-release", metavar="VERSION", help="Or use that release's verifier.")
@click.option("--name", help="What to call the scores. Defaults to the verifier's name.")
@_terminal.json_option
@click.option("--evaluation", metavar="ID", help="Only the episodes of this evaluation.")
@click.option("--episode", "episodes", metavar="ID", multiple=True, help="Only this. Repeatable.")
@click.option("--group", metavar="ID", help="Only those of this group.")
@click.option("--model", help="Only those that this model played.")
@click.option("--player", help="Only those of this user.")
@click.option("--variant", help="Only those of this variant.")
@click.option("--split", help="Only those of this split.")
@click.option("--index", type=click.IntRange(0), help="Only those of this task.")
@click.option(
    "--status",
    type=click.Choice(["finished", "truncated", "abandoned"]),
    help="Only those that ended so.",
)
def rescore(as_json: bool, **options: Any) -> None:
    """Score stored episodes with another verifier, and compare.

    Their rewards and earlier scores stay. Ctrl-C cancels, and the same command again scores only
    what is missing.
    """
    chosen = given(options)
    if ("verifier" in chosen) == ("from_release" in chosen):
        raise click.UsageError("Give either --verifier FILE or --from-release VERSION.")
    api = Api()
    started = _start(api, chosen)
    try:
        _jobs.follow_progress(api, started["id"], _terminal.console())
    except KeyboardInterrupt:
        api.request("POST", f"jobs/{started['id']}/cancel")
    result = api.patiently(f"rescorings/{started['id']}")
    for warning in result["warnings"]:
        click.secho(_terminal.printable(warning), fg="yellow", err=True)
    lines = _lines(result, api.url)
    click.echo(json.dumps(result) if as_json else _terminal.printable("\n".join(lines)))
    if result["error"]:
        click.secho(_terminal.printable(result["error"]), fg="red", err=True)
    if result["error"] or result["failed"]:
        click.echo("The same command again scores only what is missing.", err=True)
        sys.exit(1)


def _start(api: Api, chosen: Json) -> Any:
    """A label is any text, so a bare name is tried as it stands, and then as one's own model."""
    try:
        return api.request("POST", "rescorings", json=chosen)
    except HubError as error:
        if error.code != "no_episodes" or not chosen.get("model") or "/" in chosen["model"]:
            raise
    own = f"{api.request('GET', 'me')['name']}/{chosen['model']}"
    return api.request("POST", "rescorings", json=chosen | {"model": own})


def _lines(result: Json, url: str) -> Iterator[str]:
    summary = result["summary"]
    yield (
        f"{result['verifier']} ({result['verifier_version'][:12]}) scored {result['scored']:,} of "
        f"{result['episodes'] or 0:,} episodes of {result['environment']}@{result['version']}."
    )
    if result["failed"]:
        yield f"It failed on {result['failed']:,}. They have no new score, which is not a zero."
    if new := result["scored"] - summary["compared"]:
        yield f"{new:,} had no reward to compare with."
    if summary["compared"]:
        yield "Mean: {old_mean:.4g} before, {new_mean:.4g} now".format_map(summary)
        yield "Raised: {raised:,}. Lowered: {lowered:,}. Unchanged: {unchanged:,}.".format_map(
            summary
        )
    if summary["successes_gained"] or summary["successes_lost"]:
        yield "Successes: {successes_gained:,} gained, {successes_lost:,} lost".format_map(summary)
    if summary["largest_changes"]:
        yield "The largest changes:"
    for change in summary["largest_changes"]:
        yield f"  {change['old']} to {change['new']}  {url}/episodes/{change['episode']}/"
