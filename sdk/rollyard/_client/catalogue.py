"""What an environment offers to play."""

import logging
from urllib.parse import quote

import msgspec

from rollyard._client.connection import Connection
from rollyard._environments import Reference
from rollyard.errors import HubError
from rollyard.types import Task

logger = logging.getLogger("rollyard")

LARGEST_PAGE = 1000
# A split that makes its tasks by index may have more than any memory holds.
MOST_INDEXES = 10_000_000


async def splits(connection: Connection, environment: str, variant: str | None) -> dict[str, int]:
    reference = Reference.parse(environment)
    route = reference._replace(version="").route
    version = reference.version or (await connection.get(route))["latest"]
    release = version and await connection.get(f"{route}/releases/{quote(version, safe='')}")
    if not release or release["status"] != "ready":
        raise HubError(409, "not_ready", f"{environment} is not ready.", "See its page.")
    offered = {each["name"]: each["splits"] for each in release["variants"]}
    if (name := variant.lower() if variant else next(iter(offered))) not in offered:
        detail = f"{environment} has no variant {variant!r}."
        raise HubError(404, "unknown_variant", detail, f"It has {', '.join(offered)}.")
    return {split["name"]: split["count"] for split in offered[name]}


async def tasks(
    connection: Connection,
    environment: str,
    split: str,
    variant: str | None,
    start: int,
    limit: int | None,
) -> list[Task]:
    route = f"{Reference.parse(environment).route}/tasks"
    size = min(limit or LARGEST_PAGE, LARGEST_PAGE)
    found: list[Task] = []
    async for page in connection.pages(
        route, split=split, variant=variant, start=start, limit=size
    ):
        flagged = set(page.get("flagged", ()))
        marked = [task | {"flagged": task["index"] in flagged} for task in page["results"]]
        found += msgspec.convert(marked, list[Task])
        if limit is not None and len(found) >= limit:
            break
    return found[:limit]


async def indexes(
    connection: Connection, environment: str, split: str, variant: str | None, limit: int | None
) -> list[int]:
    route = f"{Reference.parse(environment).route}/tasks/flagged"
    found = await connection.get(route, split=split, variant=variant)
    if limit is None and found["count"] > MOST_INDEXES:
        raise ValueError(f"{split!r} has {found['count']:,} tasks. Give a `limit`.")
    wanted, flagged = range(found["count"])[:limit], set(found["flagged"])
    kept = [index for index in wanted if index not in flagged]
    if count := len(wanted) - len(kept):
        left_out = f"{count:,} flagged task{'s' * (count != 1)}"
        logger.warning("Left out %s of %s, split %r.", left_out, environment, split)
    return kept
