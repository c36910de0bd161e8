"""The REST door. Its own table gives each route's request and status."""

from collections.abc import Mapping
from uuid import UUID

from episodes.doors.rest.door import ROUTES
from episodes.replaying.replays import Verdict
from hub.openapi.operations import Operation, Record, Section, Shape
from hub.openapi.routes import replies
from hub.openapi.routes.environments import NOT_READY

TASK = {"environment": "admin/seating-plan", "split": "train", "index": 0}
STOPPING = {503: "The hub or one of its services is away. Send the same request again."}
FULL = {429: "The hub is full, or you have as many live episodes as you may."}
STARTING = {
    404: "There is no such environment, release or variant.",
    409: f"{NOT_READY[409]} Or the `id` was used for another request, or the world is busy.",
    **replies.EXPIRED,
    500: "`tasks_failed`: the environment's own code could not make the task.",
    **FULL,
}
REPLAYING = {409: "It is `not_replayable`, or a branch `diverged` from the steps it keeps.", **FULL}
REPLAYING |= replies.EXPIRED


def _route(
    path: str,
    id: str,
    summary: str,
    description: str,
    reply: Shape,
    others: Mapping[int, str] = {},
    example: object = None,
) -> Operation:
    return Operation(
        *(f"POST /api/v1/{path}", id, summary, description),
        body=ROUTES[path].body,
        is_on_step_path=True,
        example=example,
        status=ROUTES[path].status,
        reply=reply,
        others={**others, **STOPPING},
    )


SECTION = Section(
    "Playing",
    "Start episodes and step them. These need the `play` scope.",
    [
        _route(
            "episodes",
            "start_episode",
            "Start an episode",
            "Check its `status`: a failed reset is a failed episode. With an `id` of your own, "
            "the same request again gives the same episode.",
            replies.StartedEpisode,
            STARTING,
            example=TASK,
        ),
        _route(
            "groups",
            "start_group",
            "Start episodes on the same task and seed",
            "All are admitted, or none. `id` is the group's.",
            Record("StartedGroup", id=UUID, page=str, episodes=list[replies.StartedEpisode]),
            STARTING,
            example=TASK | {"size": 8},
        ),
        _route(
            "episodes/{id}/steps",
            "take_step",
            "Take a step",
            "`seq` counts from 0. Give `text`, `calls` or both; `tool` with `input` is short for "
            "one call. The same request again gets the stored reply, and is never run twice. "
            "A step that faults is a 200 with the status `failed`.",
            replies.Step,
            {409: "`wrong_seq` (a gap), `seq_used` (by another action) or `episode_ended`."}
            | replies.EXPIRED,
            example={"seq": 0, "tool": "submit", "input": {"order": ["Vera", "Ines", "Rosa"]}},
        ),
        _route(
            "episodes/{id}/ping",
            "ping_episode",
            "Keep an episode alive",
            "One that gets no request for `idle_timeout` seconds is abandoned.",
            Record("Pulse", status=replies.Status),
        ),
        _route(
            "episodes/{id}/close",
            "close_episode",
            "Close an episode",
            "One that was running is `abandoned`.",
            replies.Episode,
        ),
        _route(
            "episodes/{id}/replay",
            "replay_episode",
            "Run an episode again, and find the first difference",
            "A replay is not stored. A difference with a null `seq` is in the opening.",
            Verdict,
            REPLAYING,
        ),
        _route(
            "episodes/{id}/branch",
            "branch_episode",
            "Start an episode from a step of another",
            "`steps` is how many to keep, and so the next `seq`.",
            replies.Branch,
            REPLAYING,
            example={"steps": 1},
        ),
    ],
)
