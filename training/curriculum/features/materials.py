"""All that is known of a task before anyone has played it."""

from collections.abc import Sequence

from msgspec import Struct

from training.curriculum.features.records import Topology

LONGEST_INSTRUCTION = 20_000


class Check(Struct, frozen=True, omit_defaults=True):
    description: str = ""
    code: str = ""
    holds_at_reset: bool | None = None


class Tool(Struct, frozen=True, omit_defaults=True):
    name: str
    description: str = ""
    source: str = ""


class Material(Struct, frozen=True, omit_defaults=True):
    instruction: str
    checks: Sequence[Check] = ()
    # The initial state's digest. A state may be megabytes, and a pool holds every task's material.
    state: str = ""
    tools: Sequence[Tool] = ()
    # The kind that the manifest names.
    verifier: str = ""
    topology: Topology | None = None
