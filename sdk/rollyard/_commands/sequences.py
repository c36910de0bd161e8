"""`rollyard sequences`."""

import json
from pathlib import Path
from typing import Any

import click

from rollyard import _exporting, _terminal
from rollyard._commands.options import episode_filters, given
from rollyard._http import Api
from rollyard._quarantine import in_words

FORMATS = ("jsonl", "parquet")
_ADDED_BY = {
    **dict.fromkeys(("flagged", "flagged_task", "failed"), "--include-quarantined"),
    "pending": "--include-pending",
    "held_out": "--include-held-out",
}


@click.command()
@click.argument("environment", metavar="[ENV]", required=False)
@_exporting.output_option
@click.option("--format", type=click.Choice(FORMATS), help="Defaults to the file's, else jsonl.")
@click.option("--recording", type=click.UUID, metavar="ID", help="Only those of this recording.")
@click.option("--episode", type=click.UUID, metavar="ID", help="Only those of this episode.")
@click.option("--evaluation", type=click.UUID, metavar="ID", help="Only those of this evaluation.")
@episode_filters
@click.option("--include-pending", is_flag=True, help="Those that await a reward too.")
@_terminal.json_option
def sequences(output: Path | None, format: str | None, as_json: bool, **filters: Any) -> None:
    """Download recorded token ids, masks and advantages."""
    path, format = _exporting.target(output, format, FORMATS, as_json=as_json)
    query = given(filters)
    api = Api()
    count, left_out = _exporting.download(api, f"recordings/export.{format}", query, path)
    if as_json:
        result = {"status": "exported", "sequences": count, "format": format, "path": str(path)}
        click.echo(json.dumps(result | {"left_out": left_out}))
        return
    exported = f"Exported {count:,} sequence{'s' * (count != 1)}"
    click.echo(f"{exported} to {path}." if path else f"{exported}.", err=True)
    if any(left_out.values()):
        flags = sorted({flag for why, flag in _ADDED_BY.items() if left_out.get(why)})
        advice = f" See {', '.join(flags)}." if flags else ""
        click.echo(f"Recordings left out: {in_words(left_out)}.{advice}", err=True)
