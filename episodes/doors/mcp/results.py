"""What a request is told of its episode. Rewards go in `_meta`, which is not for the model."""

from episodes.doors.mcp import content
from episodes.doors.mcp.rpc import DetailedError
from episodes.live import Moved
from episodes.models import Episode, Status
from episodes.shapes import Json, Transition
from episodes.showing import representations
from rollyard import HubError

ENDED = "The episode has ended, and takes no more calls."


def about(record: Episode, status: str | None = None) -> Json:
    """With a step's `status` it is as of that step, so that a retry gets the same reply."""
    status = status or record.status
    is_over = status != Status.RUNNING
    episode = {
        "id": str(record.id),
        "split": record.split or None,
        "index": record.index,
        "status": status,
        "reward": record.reward if is_over else None,
        "success": record.success if is_over else None,
    }
    return {"rollyard/episode": episode}


def of_step(done: Transition, record: Episode) -> Json:
    if not done.messages:
        require_sound(record)
        detail = "The episode was closed while this call ran."
        raise HubError(409, "episode_ended", detail, "Connect again for another.")
    status = done.status
    if status == Status.GRADING:
        require_sound(record)
        status = record.status
    ending = [] if done.status == Status.RUNNING else [content.text(ENDED)]
    step = {"seq": done.seq, "reward": done.reward, "metadata": done.metadata}
    return {
        "content": [*content.blocks(done.blocks), *ending],
        "isError": done.messages[0].error is not None,
        "_meta": about(record, status) | {"rollyard/step": step},
    }


def after_the_end(record: Episode) -> Json:
    require_sound(record)
    if record.status == Status.RUNNING:
        raise Moved
    return not_run(ENDED) | {"_meta": about(record)}


def not_run(reason: str) -> Json:
    return {"content": [content.text(f"This call was not run. {reason}")], "isError": True}


def require_sound(record: Episode) -> None:
    """A fault is never a result, not even one with `isError`, which a model would learn from."""
    if record.fault:
        data = about(record) | {"fault": representations.episode(record)["fault"]}
        detail = f"{str(record.fault).removesuffix('.')}."
        hint = f"It has no reward. See {record.get_absolute_url()}."
        raise DetailedError(500, "episode_failed", detail, hint, data)
