"""`rollyard retention`."""

import json

import click
from rich.filesize import decimal

from hub.commands.base import on_a_hub


@click.command()
@click.option(
    "--days",
    type=click.IntRange(1, 36_500),
    help="The setting to try.  [default: ROLLYARD_RETENTION_DAYS]",
)
@on_a_hub
def retention(days: int | None, as_json: bool) -> None:
    """Show what ROLLYARD_RETENTION_DAYS would remove. This removes nothing."""
    from django.conf import settings

    from episodes.retention import choosing
    from recordings import retention as recordings

    if not (days := days or settings.RETENTION_DAYS):
        raise click.UsageError("ROLLYARD_RETENTION_DAYS is not set here. Try a number with --days.")
    due = choosing.forecast(days)
    tokens = recordings.forecast(due.before)
    if as_json:
        counts = due._asdict() | tokens._asdict()
        click.echo(json.dumps(counts | {"days": days, "before": due.before.isoformat()}))
        return
    click.echo(
        f"ROLLYARD_RETENTION_DAYS={days} would remove about {decimal(due.characters)} of text "
        f"from before {due.before:%Y-%m-%d %H:%M} UTC:\n"
        f"  {due.steps:,} steps of {due.episodes:,} episodes, and their openings\n"
        f"  {due.messages:,} messages of {due.rollouts:,} logged rollouts\n"
        f"  {tokens.calls:,} calls of {tokens.recordings:,} recordings, "
        f"which are another {decimal(tokens.call_bytes)}\n"
        "Their summaries and scores would stay. Nothing was removed."
    )
