"""The commands that the hub adds to `rollyard`.

Every run of the command line imports this module, so Django is loaded only inside a command.
"""

import functools
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hub import places
from rollyard._terminal import json_option, printable

DEFAULT = "default"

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


def user_command(function: Callable[..., None]) -> click.Command:
    """A command under `user`, which runs with Django loaded on the hub's data folder."""

    @functools.wraps(function)
    def run(data: Path | None, **options: object) -> None:
        if not ((folder := data or places.data_folder()) / "hub.sqlite").exists():
            raise click.ClickException(f"{folder} holds no hub. Name its folder with --data.")
        _load_django(data=data)
        function(**options)

    return user.command()(data_option(json_option(run)))


@user_command
@click.argument("name")
def add(name: str, as_json: bool) -> None:
    """Make a user, and print their password and a token."""
    from hub import bootstrap

    _report({"name": name, **bootstrap.add_user(name)._asdict()}, as_json)


@user_command
@click.option("--org", "organisation", help="An organisation that the guest joins.")
@click.option("--role", type=click.Choice(["reader", "writer", "owner"]), help="[default: reader]")
@click.option("--days", type=click.IntRange(1, 30), default=7, show_default=True)
@click.option("--note", default="", help="Whom it is for, to tell it from the others.")
def invite(organisation: str | None, role: str | None, days: int, note: str, as_json: bool) -> None:
    """Print a link with which one person can join."""
    from accounts import addresses, invitations, owners
    from accounts.models import Role

    if role and not organisation:
        raise click.UsageError("--role needs --org.")
    into = owners.named(organisation) if organisation else None
    note = printable(note)[:100]
    made, path = invitations.make(None, into, Role.named(role or "reader"), days, note)
    expires_at = made.expires_at.isoformat(timespec="seconds")
    _report({"link": addresses.noted_hub_url() + path, "expires_at": expires_at}, as_json)


@user_command
@click.argument("name")
@click.option("--revoke-tokens", is_flag=True, help="Revoke all of the user's tokens too.")
def reset_password(name: str, revoke_tokens: bool, as_json: bool) -> None:
    """Print a new password for a user, and log them out everywhere."""
    from accounts import users

    password = users.reset_password(users.named(name), revoke_tokens=revoke_tokens)
    _report({"name": name, "password": password}, as_json)


@user_command
@click.argument("name")
def deactivate(name: str, as_json: bool) -> None:
    """Refuse a user's logins and tokens. What they published stays."""
    from accounts import memberships, users

    users.set_active(found := users.named(name), False)
    for left in memberships.ownerless(found):
        remedy = f"rollyard user invite --org {left} --role owner"
        click.echo(f"{left} has no active owner now. To give it one: {remedy}", err=True)
    _report({"name": name, "active": False}, as_json)


@user_command
@click.argument("name")
def activate(name: str, as_json: bool) -> None:
    """Let a deactivated user in again."""
    from accounts import users

    users.set_active(users.named(name), True)
    _report({"name": name, "active": True}, as_json)


class Quota(click.IntRange):
    name = "number or 'default'"

    def convert(self, value: Any, *where: Any) -> Any:
        return value if value == DEFAULT else super().convert(value, *where)


@user_command
@click.argument("owner")
@click.option("--live-episodes", type=Quota(0, 2**31 - 1), metavar="N|default")
@click.option("--storage-mb", type=Quota(0, 2**31 - 1), metavar="N|default")
def quota(owner: str, live_episodes: Any, storage_mb: Any, as_json: bool) -> None:
    """Show or set the quotas of a user or an organisation."""
    from accounts import owners, quotas

    found = owners.named(owner)
    if live_episodes is not None:
        quotas.set_live_episodes(found, None if live_episodes == DEFAULT else live_episodes)
    if storage_mb is not None:
        quotas.set_storage_mb(found, None if storage_mb == DEFAULT else storage_mb)
    own = {"live_episodes": found.live_episode_quota, "storage_mb": found.storage_quota_mb}
    shown = {name: DEFAULT if most is None else most for name, most in own.items()}
    _report({"owner": found.name, **shown}, as_json)


def _report(facts: dict[str, object], as_json: bool) -> None:
    width = max(map(len, facts))
    lines = (f"{key:<{width}}  {value}" for key, value in facts.items())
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
