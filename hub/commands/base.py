"""What the operator's commands share."""

import functools
import gc
import json
import os
from collections.abc import Callable
from pathlib import Path

import click

from hub import places
from rollyard._terminal import json_option

WHERE_IT_IS = "Name its folder with --data, or set its DATABASE_URL."

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The hub's data folder.  [default: ~/.local/share/rollyard]",
)


def on_a_hub(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--data` and `--json`, and run it with Django loaded on a hub that exists."""

    @functools.wraps(function)
    def run(data: Path | None, **options: object) -> None:
        folder = data or places.data_folder()
        if not holds_a_hub(folder):
            raise click.ClickException(f"{folder} holds no hub. {WHERE_IT_IS}")
        load_django(data=data)
        from hub import schema

        schema.require_current()
        function(**options)

    return data_option(json_option(run))


def holds_a_hub(folder: Path) -> bool:
    elsewhere = os.environ.get("DATABASE_URL") or os.environ.get("DATABASE_URL_FILE")
    return bool(elsewhere) or (folder / "hub.sqlite").exists()


def report(facts: dict[str, object], as_json: bool) -> None:
    width = max(map(len, facts))
    lines = (f"{key:<{width}}  {value}" for key, value in facts.items())
    click.echo(json.dumps(facts) if as_json else "\n".join(lines))


def load_django(**options: object) -> None:
    """Options become environment variables, which is how the hub's other processes get them."""
    import django

    os.environ.update({f"ROLLYARD_{k.upper()}": str(v) for k, v in options.items() if v})
    os.environ["ROLLYARD_DATA"] = str(places.data_folder())
    os.environ["DJANGO_SETTINGS_MODULE"] = "hub.settings"
    os.umask(0o022)  # The data folder is private. Within it, a sandbox's user has to read.
    # Rare collections, of every generation: migrations drop many models, each an old cycle.
    gc.set_threshold(20_000, 0, 0)
    try:
        django.setup()
    except (OSError, ValueError) as error:
        raise click.ClickException(f"The hub's settings could not be loaded: {error}") from None
    gc.freeze()
