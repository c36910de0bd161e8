"""Replaying an episode, and branching from one. It may be anyone's that the caller can read."""

import asyncio

from environments import lookup, secrets
from episodes.configuration import Overrides
from episodes.doors.rest import starting
from episodes.doors.rest.requests import NewBranch, NewReplay
from episodes.doors.rest.visits import Visit
from episodes.gateway import new_id
from episodes.models import Episode, Status
from episodes.peers.routing import wish_for
from episodes.replaying.replays import Script, Verdict
from episodes.secrecy import Secrecy
from episodes.shapes import Json
from episodes.showing import representations, trajectories
from episodes.starting import admitting, setups
from episodes.starting.caches import Found
from episodes.starting.setups import Setup
from episodes.starting.tickets import Ticket
from rollyard import HubError


async def replay(visit: Visit) -> Verdict:
    wanted = await visit.exchange.read(NewReplay)
    script = await asyncio.to_thread(_script, visit, None)
    await visit.place(wish_for(str(script.record.release), visit.user))
    found, setup = await _recall(visit, script, wanted.secrets)
    return await visit.gateway.replay(visit.user, found.playable, script, setup)


async def branch(visit: Visit) -> Json:
    wanted = await visit.exchange.read(NewBranch)
    script = await asyncio.to_thread(_script, visit, wanted.steps)
    await visit.place(wish_for(str(script.record.release), visit.user), wanted.id)
    found, setup = await _recall(visit, script, wanted.secrets)
    parent = script.record
    ticket = Ticket(
        id=wanted.id or new_id(),
        player=visit.user,
        key=visit.exchange.key,
        door=Episode.Door.REST,
        playable=found.playable,
        ciphertexts=found.ciphertexts,
        variant=lookup.find_variant(found.playable.release, parent.variant),
        task=setup.task,
        seed=parent.seed,
        model=wanted.model,
        secrets={name: wanted.secrets[name] for name in parent.config.get("secrets", ())},
        variables=setup.variables,
        toolset=parent.config.get("toolset"),
        config=Overrides.of(parent.config),
        parent=script,
    )
    (started,) = await starting.start(visit, [ticket], repeatable=bool(wanted.id))
    history = [
        representations.step(step.transition, parent) | {"action": step.action}
        async for step in script.steps()
    ]
    return started | {"history": history}


def _script(visit: Visit, keep: int | None) -> Script:
    readable = Episode.objects.visible_to(visit.user).for_display().select_related("opening")
    if (record := readable.filter(id=visit.id).first()) is None:
        raise visit.not_found()
    # With these, a player could search a held-out task for its answer.
    if record.held_out:
        admitting.require_writer(record.release, visit.user, "replay or branch a held-out task")
    if record.config.get("variables"):
        admitting.require_writer(record.release, visit.user, "override its variables")
    if record.world and record.world_version and record.world.player_id != visit.user.id:
        admitting.require_writer(record.release, visit.user, "open another player's world")
    length = record.steps_so_far  # type: ignore[attr-defined]
    if keep is None:
        return Script(record, trajectories.opening(record), length, to_the_end=True)
    script = Script(record, trajectories.opening(record), keep)
    _require_open_after(script)
    return script


def _require_open_after(script: Script) -> None:
    most = script.record.steps.filter(status=Status.RUNNING).count()
    if script.length > most:
        detail = f"A branch can keep {most:,} of its steps at most, and not {script.length:,}."
        raise HubError(422, "invalid", detail, "A step that ended the episode cannot be kept.")
    if script.failed_to_open:
        raise setups.NotReplayable("It failed to start, so there is nothing to branch from.")


async def _recall(visit: Visit, script: Script, sent: dict[str, str]) -> tuple[Found, Setup]:
    admitting.check_size(sent.items())
    found = await visit.gateway.playables.find(visit.user, str(script.record.release))
    secrecy = Secrecy(secrets.decrypted(found.ciphertexts), sent)
    key = visit.exchange.key
    return found, setups.recall(script.record, script.opening, found.playable, secrecy, key)
