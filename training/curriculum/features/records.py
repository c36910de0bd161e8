"""A topology record: the shape of a task's solution, in a fixed vocabulary."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from msgspec import Meta, Struct

Name = Annotated[str, Meta(min_length=1, max_length=100)]
Sentence = Annotated[str, Meta(max_length=1000)]

Family = Literal[
    "lookup",
    "create",
    "update",
    "delete",
    "transition",
    "link",
    "aggregate",
    "schedule",
    "authorize",
    "validate",
    "report",
    "other",
]
GateType = Literal[
    "id_resolution",
    "generated_id",
    "actor_permission",
    "state_precondition",
    "ordering",
    "exact_argument",
    "time_conversion",
    "tool_availability",
    "capacity_or_eligibility",
    "join_across_entities",
    "episode_length",
    "other",
]
Source = Literal[
    "task_text",
    "unique_lookup",
    "broad_lookup",
    "earlier_tool_output",
    "made_up_by_agent",
    "clock",
    "inferred",
    "unavailable",
    "none",
    "unknown",
]
Coupling = Literal[
    "shared_gate", "shared_operation", "independent", "true_at_reset", "unreachable", "mixed"
]


class Operation(Struct, frozen=True):
    id: Name
    family: Family
    description: Sentence = ""
    tools: list[Name] = []
    prerequisites: list[Name] = []
    gates: list[Name] = []


class Gate(Struct, frozen=True):
    id: Name
    type: GateType
    source: Source
    reachability: Literal["direct", "indirect", "ambiguous", "unsupported", "unknown"]
    outcome: Literal["explicit_result", "state_query", "silent", "unknown"]
    recovery: Literal["retryable", "irreversible", "unknown"]
    description: Sentence = ""


class RewardGroup(Struct, frozen=True):
    label: Coupling
    checks: list[int]


class Conflict(Struct, frozen=True):
    kind: Literal["order", "destructive", "mutually_exclusive", "preservation"]
    operations: list[Name]


class Topology(Struct, frozen=True):
    operations: Annotated[list[Operation], Meta(min_length=1, max_length=30)]
    gates: Annotated[list[Gate], Meta(max_length=30)]
    reward_groups: Annotated[list[RewardGroup], Meta(max_length=30)]
    conflicts: Annotated[list[Conflict], Meta(max_length=20)]
    # Each lists operations that need none of the other branches'.
    branches: Annotated[list[list[Name]], Meta(max_length=20)]

    def tokens(self) -> Iterator[str]:
        """Its categories and counts, with no name or value of the task's."""
        for operation in self.operations:
            yield f"family_{operation.family}"
            yield f"prerequisites_{min(len(operation.prerequisites), 4)}"
            yield f"gated_{min(len(operation.gates), 5)}"
        for gate in self.gates:
            for label in ("type", "source", "reachability", "outcome", "recovery"):
                yield f"{label}_{getattr(gate, label)}"
        yield from (f"reward_{group.label}" for group in self.reward_groups)
        yield from (f"conflict_{conflict.kind}" for conflict in self.conflicts)
        for part, most in (
            ("operations", 20),
            ("gates", 25),
            ("reward_groups", 15),
            ("branches", 10),
        ):
            yield f"{part}_{min(len(getattr(self, part)), most)}"

    def flaw(self, checks: int) -> str | None:
        """What is wrong with it that the types do not show, for a task with so many checks."""
        operations, gates = ([each.id for each in part] for part in (self.operations, self.gates))
        if len(set(operations)) < len(operations) or len(set(gates)) < len(gates):
            return "Two operations, or two gates, have the same id."
        if name := _stranger((each.gates for each in self.operations), gates):
            return f"There is no gate {name!r}."
        mentions = [each.prerequisites for each in self.operations]
        mentions += [each.operations for each in self.conflicts]
        if name := _stranger(mentions + self.branches, operations):
            return f"There is no operation {name!r}."
        grouped = sorted(number for group in self.reward_groups for number in group.checks)
        if checks and grouped != list(range(checks)):
            return f"The reward groups must hold each check from 0 to {checks - 1} exactly once."
        return None


def _stranger(mentions: Iterable[list[str]], known: list[str]) -> str | None:
    return next((name for names in mentions for name in names if name not in known), None)
