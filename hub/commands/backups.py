"""`rollyard backup` and `rollyard restore`."""

from __future__ import annotations

import contextlib
import json
import signal
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from rich.filesize import decimal
from rich.text import Text

from hub import places
from hub.commands.base import WHERE_IT_IS, data_option, holds_a_hub, load_django
from rollyard import HubError, _terminal

if TYPE_CHECKING:
    from hub.backups.archive import Manifest

# How often progress is written where there is no terminal to show it.
LOG_SECONDS = 10

HAS_KEYS = (
    "The archive holds the hub's secret key, and the first admin login if the data folder has it. "
    "Whoever reads it can read every secret and every model's key. --no-keys leaves them out."
)
LACKS_KEYS = (
    "The archive lacks the hub's secret key. Keep that too: secrets do not open without it."
)


@click.command()
@click.argument("file", type=click.Path(), default=".")
@click.option("--no-keys", is_flag=True, help="Leave out the secret key and the first admin login.")
@click.option("--allow-missing", is_flag=True, help="Go on if the storage has lost files.")
@data_option
@_terminal.json_option
def backup(file: str, no_keys: bool, allow_missing: bool, data: Path | None, as_json: bool) -> None:
    """Save the whole hub in one archive, while it runs.

    Where FILE is a folder, or is not given, the archive is named for the time.
    """
    if file == "-":
        raise click.UsageError("Name a file. A backup that failed in a pipe could look whole.")
    if (path := Path(file).resolve()).is_dir() or file.endswith("/"):
        path /= f"rollyard-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"
    if not path.parent.is_dir():
        raise click.UsageError(f"There is no folder {path.parent}.")
    with _working(data, on_a_hub=True) as report:
        from hub.backups import saving

        made = saving.back_up(path, report, with_keys=not no_keys, allow_missing=allow_missing)
    _conclude("saved", path, made, [LACKS_KEYS if no_keys else HAS_KEYS], as_json)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Only verify the archive.")
@click.option("--new-key", is_flag=True, help="Go on without the secret key that the hub had.")
@data_option
@_terminal.json_option
def restore(file: Path, check: bool, new_key: bool, data: Path | None, as_json: bool) -> None:
    """Make a hub from an archive.

    The data folder, the database and the bucket must be empty.
    """
    with _working(data, on_a_hub=False) as report:
        from hub.backups import restoring

        if check:
            manifest, advice = restoring.check(file, report), list[str]()
        else:
            manifest, advice = restoring.restore(file, report, new_key=new_key)
    _conclude("verified" if check else "restored", file, manifest, advice, as_json)


@contextlib.contextmanager
def _working(data: Path | None, *, on_a_hub: bool) -> Iterator[Callable[[str], None]]:
    """With Django loaded, progress shown, and every refusal fit for `--json`."""
    folder = data or places.data_folder()
    if on_a_hub and not holds_a_hub(folder):
        raise HubError(404, "not_found", f"{folder} holds no hub.", WHERE_IT_IS)
    for number in (signal.SIGTERM, signal.SIGHUP):  # So that it clears up, as after Ctrl-C.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        load_django(data=data)
        from hub import schema
        from hub.backups import history

        history.install_optional_apps()
        with schema.reaching_the_database(), _progress() as report:
            yield report
    except click.ClickException as error:
        raise HubError(409, "refused", error.message) from None


@contextlib.contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    console, logged = _terminal.console(), time.monotonic()

    def report(doing: str) -> None:
        nonlocal logged
        if console.is_terminal:
            status.update(Text(_terminal.printable(doing)))
        elif time.monotonic() - logged > LOG_SECONDS:
            logged = time.monotonic()
            console.print(_terminal.printable(doing))

    with console.status("Starting") as status:
        yield report


def _conclude(
    status: str, file: Path, manifest: Manifest, warnings: list[str], as_json: bool
) -> None:
    if missing := manifest.missing_files:
        warnings = [*warnings, f"The archive lacks {len(missing):,} files that the hub had lost."]
    for warning in warnings:
        click.secho(warning, fg="yellow", bold=True, err=True)
    rows, size = sum(table.rows for table in manifest.tables.values()), file.stat().st_size
    facts = {
        **{"status": status, "path": str(file), "bytes": size, "format": manifest.format},
        **{"created_at": manifest.created_at.isoformat(), "version": manifest.version},
        **{"rows": rows, "files": len(manifest.files), "missing_files": missing},
        **{"has_keys": manifest.keys is not None, "warnings": warnings},
    }
    summary = (
        f"{status.capitalize()} {file} ({decimal(size)}): {rows:,} rows and "
        f"{len(manifest.files):,} files, as of {manifest.created_at:%Y-%m-%d %H:%M:%S} UTC."
    )
    click.echo(json.dumps(facts) if as_json else summary)
