"""Whether to receive a checkpoint's file at all. It may have gigabytes."""

import re
from uuid import UUID

from accounts import tokens
from training.runs import rights
from training.runs.checkpoints import storing

_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
FILE_PATH = re.compile(rf"/api/v1/training/({_UUID})/checkpoints/([0-9]{{1,9}})/files/([^\0]+)")


def largest_file(path: re.Match[str], key: str, size: int) -> int:
    if not (user := tokens.holder(key)):
        raise tokens.unauthenticated(key)
    run = rights.find_as_trainer(user, UUID(path[1]))
    return storing.room_for(run, int(path[2]), path[3], size)
