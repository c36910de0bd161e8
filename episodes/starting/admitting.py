"""Who may start which episode, and who may go on with one."""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from accounts import confinements
from accounts.models import Membership, User
from environments import secrets
from environments.models import Environment, Release
from episodes.rewards import rubrics
from episodes.starting.tickets import Ticket
from rollyard import HubError

LONGEST_SENT = 65_536


class Permit(NamedTuple):
    player_id: int
    environment_id: int


async def check(ticket: Ticket) -> None:
    check_size([*ticket.secrets.items(), *ticket.variables.items()])
    release, split = ticket.playable.release, ticket.task.split
    if (confinement := ticket.player.confinement) and release.id not in confinement.splits.get(
        split, ()
    ):
        raise confinements.refusal(f"play the split {split!r} of {release}")
    if ticket.variables:
        wish = "override its variables"
    elif ticket.player.token_job:  # Its seeds are a benchmark's, and its user never has its key.
        return
    # With either of these, a player could retry the very same episode.
    elif ticket.is_held_out and ticket.seed is not None:
        wish = "choose the seed of a held-out task"
    elif ticket.is_held_out and ticket.group:
        wish = "start a group on a held-out task"
    else:
        return
    await asyncio.to_thread(require_writer, release, ticket.player, wish)


async def check_gradable(ticket: Ticket, size: int) -> None:
    """Before it is played, since afterwards its steps would have been for nothing."""
    release, plan = ticket.playable.release, ticket.playable.plan
    if plan and size < 2 and plan.uses("pairwise"):
        detail = f"{release} ranks episodes against each other, so one alone can have no reward."
        raise HubError(422, "needs_group", detail, "Start two or more with `POST /api/v1/groups`.")
    if pinned := ticket.config.rubric_version:
        newest = await asyncio.to_thread(rubrics.current_version, release)
        if pinned > newest:
            detail = f"The rubrics of {release} are at version {newest}, and have no {pinned}."
            raise HubError(422, "invalid", detail, "Give an earlier `rubric_version`.")


def check_size(sent: Collection[tuple[str, str]]) -> None:
    """Each secret is looked for in every step."""
    if len(sent) > secrets.MOST or sum(len(name + value) for name, value in sent) > LONGEST_SENT:
        detail = (
            f"An episode takes {secrets.MOST} secrets and variables at most, "
            f"of {LONGEST_SENT:,} characters in all."
        )
        raise HubError(422, "invalid", detail, "Send only those that the environment reads.")


def require_writer(release: Release, user: User, wish: str) -> None:
    if not release.environment.is_writable_by(user):
        detail = f"Only an environment's writers may {wish}, with a token that may write."
        raise HubError(403, "forbidden", detail, "Ask its owner for the writer's role.")


def forfeited(permits: Collection[Permit]) -> set[Permit]:
    """Those whose player has left the team, or whose environment has been made private."""
    private = Environment.objects.filter(
        id__in={permit.environment_id for permit in permits}, private=True
    )
    if not (owners := dict(private.values_list("id", "owner"))):
        return set()
    members = set(Membership.objects.filter(owner__in=owners.values()).values_list("user", "owner"))
    return {
        permit
        for permit in permits
        if permit.environment_id in owners
        and (permit.player_id, owners[permit.environment_id]) not in members
    }
