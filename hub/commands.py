"""The commands that the hub adds to `rollyard`.

Every run of the command line imports this module, so Django is loaded only inside a command.
"""

import json
import os
from pathlib import Path

import click

from hub import places

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The hub's data folder.  [default: ~/.local/share/rollyard]",
)


@click.command()
@data_option
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(1, 65535), help="[default: 8000]")
@click.option("--no-examples", is_flag=True, help="Do not publish the example environments.")
def up(data: Path | None, host: str | None, port: int | None, no_examples: bool) -> None:
    """Migrate and run the hub, until SIGINT or SIGTERM."""
    _load_django(data=data, host=host, port=port)
    from hub.running import run_hub

    run_hub(examples=not no_examples)


@click.group()
def user() -> None:
    """Manage the users of the hub on this machine."""


@user.command()
@click.argument("name")
@data_option
@click.option("--json", "as_json", is_flag=True, help="Print the login as one JSON document.")
def add(name: str, data: Path | None, as_json: bool) -> None:
    """Make a user, and print their password and a token."""
    if not ((folder := data or places.data_folder()) / "hub.sqlite").exists():
        raise click.ClickException(f"{folder} holds no hub. Name its folder with --data.")
    _load_django(data=data)
    from django.core.exceptions import ValidationError
    from django.db import IntegrityError

    from hub import bootstrap

    try:
        login = bootstrap.add_user(name)
    except ValidationError as error:
        raise click.ClickException(error.messages[0]) from None
    except IntegrityError:
        raise click.ClickException(f"The name {name!r} is taken.") from None
    facts = {"name": name, **login._asdict()}
    lines = (f"{key:<9} {value}" for key, value in facts.items())
    click.echo(json.dumps(facts) if as_json else "\n".join(lines))


def _load_django(**options: object) -> None:
    """Options become environment variables, which is how the hub's other processes get them."""
    import django

    os.environ.update({f"ROLLYARD_{k.upper()}": str(v) for k, v in options.items() if v})
    os.environ["ROLLYARD_DATA"] = str(places.data_folder())
    os.environ["DJANGO_SETTINGS_MODULE"] = "hub.settings"
    os.umask(0o022)  # The data folder is private. Within it, a sandbox's user has to read.
    try:
        django.setup()
    except (OSError, ValueError) as error:
        raise click.ClickException(f"The hub's settings could not be loaded: {error}") from None
