"""Episodes and steps as the REST API shows them, the same from the step path and from Django."""

from msgspec import structs

from episodes.models import GRADED, Episode, Status
from episodes.shapes import Fault, Json, Transition


def episode(record: Episode, *, for_writer: bool = False) -> Json:
    """An episode loaded with `for_display`, or a live one's record."""
    return {
        "id": str(record.id),
        "environment": str(record.release.environment),
        "version": record.release.version,
        "variant": record.variant,
        "split": record.split or None,
        "index": record.index,
        "custom": record.custom,
        "held_out": record.held_out,
        "group": record.group and str(record.group),
        "parent": record.parent_id and str(record.parent_id),
        "branched_at": record.branched_at,
        "world": _world(record),
        "rebuilds": record.rebuilds,
        "model": record.model or None,
        "seed": record.seed,
        "config": record.config,
        "status": record.status,
        "reward": record.reward,
        "success": record.success,
        "fault": fault(record.fault, record, for_writer),
        "fault_recurrence": record.fault_recurrence or None,
        "steps": getattr(record, "steps_so_far", record.step_count),
        "page": f"/episodes/{record.id}/",
        "created_at": record.created_at,
        "ended_at": record.ended_at,
        "expired_at": record.expired_at,
    }


def step(done: Transition, record: Episode) -> Json:
    """As of that step, so that a retry gets the reply that the first try would have."""
    cause = fault(record.fault, record) if done.status == Status.FAILED else None
    return {
        "seq": done.seq,
        "messages": done.messages,
        "tools": done.tools and done.tools.tools,
        "reward": done.reward,
        "status": done.status,
        "fault": cause and cause | {"provoked": False},
        "episode_reward": record.reward if done.status in GRADED else None,
    }


def fault(cause: Fault | None, record: Episode, for_writer: bool = False) -> Json | None:
    if cause is None:
        return None
    shown = structs.asdict(cause)
    if record.release.manifest.has_answers and not for_writer:
        shown["traceback"] = ""  # It quotes the source, and often the values at hand.
    return shown


def _world(record: Episode) -> Json | None:
    if record.world is None:
        return None
    writes = record.writes_world and (record.status != Status.FAILED or record.failed_in_grading)
    return {"name": record.world.name, "version": record.world_version, "writes": writes}
