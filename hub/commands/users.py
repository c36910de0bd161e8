"""`rollyard user`: the operator's hand in accounts."""

from collections.abc import Callable
from typing import Any

import click

from hub.commands.base import on_a_hub, report
from rollyard._terminal import printable

DEFAULT = "default"


@click.group()
def user() -> None:
    """Manage the hub's users."""


def user_command(function: Callable[..., None]) -> click.Command:
    return user.command()(on_a_hub(function))


@user_command
@click.argument("name")
def add(name: str, as_json: bool) -> None:
    """Make a user, and print their password and a token."""
    from hub import bootstrap

    report({"name": name, **bootstrap.add_user(name)._asdict()}, as_json)


@user_command
@click.option("--org", "organisation", help="An organisation that the guest joins.")
@click.option(
    "--role",
    type=click.Choice(["reader", "writer", "owner"]),
    help="Their role in it.  [default: reader]",
)
@click.option(
    "--days",
    type=click.IntRange(1, 30),
    default=7,
    show_default=True,
    help="How long the link works.",
)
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
    report({"link": addresses.noted_hub_url() + path, "expires_at": expires_at}, as_json)


@user_command
@click.argument("name")
@click.option("--revoke-tokens", is_flag=True, help="Revoke all of the user's tokens too.")
def reset_password(name: str, revoke_tokens: bool, as_json: bool) -> None:
    """Print a new password for a user, and log them out everywhere."""
    from accounts import users

    password = users.reset_password(users.named(name), revoke_tokens=revoke_tokens)
    report({"name": name, "password": password}, as_json)


@user_command
@click.argument("name")
def deactivate(name: str, as_json: bool) -> None:
    """Refuse a user's logins and tokens. What they published stays."""
    from accounts import memberships, users

    users.set_active(found := users.named(name), False)
    for left in memberships.ownerless(found):
        remedy = f"rollyard user invite --org {left} --role owner"
        click.echo(f"{left} has no active owner now. To give it one: {remedy}", err=True)
    report({"name": name, "active": False}, as_json)


@user_command
@click.argument("name")
def activate(name: str, as_json: bool) -> None:
    """Let a deactivated user in again."""
    from accounts import users

    users.set_active(users.named(name), True)
    report({"name": name, "active": True}, as_json)


class Quota(click.IntRange):
    name = "number or 'default'"

    def convert(self, value: Any, *where: Any) -> Any:
        return value if value == DEFAULT else super().convert(value, *where)


def _quota_option(flag: str, help: str) -> Callable[[Any], Any]:
    return click.option(flag, type=Quota(0, 2**31 - 1), metavar="N|default", help=help)


@user_command
@click.argument("owner")
@_quota_option("--live-episodes", "Episodes that may be live at once.")
@_quota_option("--storage-mb", "Megabytes that it may store.")
@_quota_option("--devices", "GPUs and CPU slots that its training runs may hold.")
def quota(owner: str, live_episodes: Any, storage_mb: Any, devices: Any, as_json: bool) -> None:
    """Show or set the quotas of a user or an organisation."""
    from accounts import owners, quotas

    found = owners.named(owner)
    if live_episodes is not None:
        quotas.set_live_episodes(found, None if live_episodes == DEFAULT else live_episodes)
    if storage_mb is not None:
        quotas.set_storage_mb(found, None if storage_mb == DEFAULT else storage_mb)
    if devices is not None:
        quotas.set_devices(found, None if devices == DEFAULT else devices)
    own = {
        "live_episodes": found.live_episode_quota,
        "storage_mb": found.storage_quota_mb,
        "devices": found.device_quota,
    }
    shown = {name: DEFAULT if most is None else most for name, most in own.items()}
    report({"owner": found.name, **shown}, as_json)
