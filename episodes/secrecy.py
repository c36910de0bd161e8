"""Which secrets an episode knows, and who is kept from seeing which."""

import re
from functools import cached_property

from msgspec import Struct, structs

from environments.manifest import Manifest
from environments.masking import Mask
from episodes.shapes import Fault
from sandboxes.runner.faults import EVIDENCE

_EXCEPTION = re.compile(r"[\w.]+(?=:|\Z)")


class Secrecy(Struct, dict=True):
    """The episode's process keeps a copy, so that the next gateway masks the same values."""

    environment: dict[str, str] = {}
    player: dict[str, str] = {}

    @cached_property
    def from_player(self) -> Mask:
        return Mask(self.environment.items())

    @cached_property
    def from_storage(self) -> Mask:
        """Others read a trajectory, so it holds not even the player's own."""
        return Mask([*self.player.items(), *self.environment.items()])


def discreet(fault: Fault, manifest: Manifest) -> Fault:
    """An exception's message may quote an answer. Writers still find it in the traceback."""
    if not (manifest.has_answers and fault.traceback) or fault.traceback.startswith(EVIDENCE):
        return fault
    named = _EXCEPTION.match(fault.detail)
    detail = f"{named[0] if named else 'An error'}. Its message is in the traceback, for writers."
    return structs.replace(fault, detail=detail)
