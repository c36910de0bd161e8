"""`rollyard export`."""

import json
from pathlib import Path
from typing import Any

import click

from rollyard import _exporting, _terminal
from rollyard._commands.options import episode_filters, given
from rollyard._http import Api
from rollyard._quarantine import in_words

FORMATS = ("jsonl", "parquet", "csv")


@click.command()
@click.argument("env", required=False)
@_exporting.output_option
@click.option("--format", type=click.Choice(FORMATS), help="Defaults to the file's, else jsonl.")
@click.option("--environment", hidden=True)  # ENV says both of these.
@click.option("--version", hidden=True)
@episode_filters
@click.option("--reward-below", type=float, metavar="X", help="Only rewards of less than X.")
@click.option("--reward", type=click.Choice(["none"]), help="Graded, with no reward given.")
@click.option(
    "--quarantine",
    type=click.Choice(["any", "flagged", "flagged_task", "failed"]),
    help="Only those in quarantine, for this reason.",
)
@click.option("--text", help="Text in a prompt, an action or an observation.")
@click.option("--skip-expired", is_flag=True, help="Leave out those whose steps have expired.")
@_terminal.json_option
def export(
    env: str | None, output: Path | None, format: str | None, as_json: bool, **filters: Any
) -> None:
    """Download trajectories.

    JSON Lines and Parquet have every step. CSV has a row for each episode.
    """
    path, format = _exporting.target(output, format, FORMATS, as_json=as_json)
    if env and filters["environment"]:
        raise click.UsageError("Give ENV or --environment, but not both.")
    filters["environment"] = env or filters["environment"]
    query = given(filters)
    api = Api()
    count, left_out = _exporting.download(api, f"episodes/export.{format}", query, path)
    if as_json:
        result = {"status": "exported", "episodes": count, "format": format, "path": str(path)}
        click.echo(json.dumps(result | {"left_out": left_out}))
    else:
        episodes = f"{count:,} episode{'s' * (count != 1)}"
        click.echo(f"Exported {episodes}{f' to {path}' if path else ''}.", err=True)
        click.echo(_left_out_in_words(left_out), err=True)
        if not (count or filters["include_held_out"] or format == "csv"):
            click.echo("Held-out ones are left out without --include-held-out.", err=True)


def _left_out_in_words(left_out: dict[str, int]) -> str:
    if not (total := sum(left_out.values())):
        return "Quarantine left out none."
    return f"Quarantine left out {total:,}: {in_words(left_out)}. --include-quarantined adds them."
