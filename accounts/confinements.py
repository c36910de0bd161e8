"""A token that may do one job's work, and nothing else that its user could."""

import re
from uuid import UUID

from msgspec import Struct

from rollyard import HubError


class Confinement(Struct, frozen=True):
    # A pattern that "METHOD /path" has to match.
    requests: str
    # All that it plays and reads: for the name of a split, the releases.
    splits: dict[str, frozenset[UUID]]
    # The one model that it calls.
    model: int | None

    def require(self, method: str, path: str) -> None:
        if not re.fullmatch(self.requests, f"{method} {path}"):
            raise refusal(f"use {method} {path[:200]}")


def refusal(wish: str) -> HubError:
    detail = f"This token is for one job's work, and may not {wish}."
    return HubError(403, "forbidden", detail, "Use a token of your own.")
