"""What an audit is asked, and what it answers."""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from environments.variants import Tool

Severity = Literal["blocking", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("blocking", "warning", "note")


class Scope(Struct, forbid_unknown_fields=True):
    # The pass that follows a publish: fewer tasks, under a minute, and no call to a model.
    quick: bool = False
    # Empty means all.
    checks: list[str] = []
    variants: list[str] = []
    # What production is like. A check that needs one of these is skipped without it.
    production_tools: list[Tool] | None = None
    production_sample: list[str | dict[str, Any]] | None = None
    rate: Annotated[float, Meta(gt=0, le=1000)] | None = None  # Requests a second.


class Place(NamedTuple):
    """A task, within its variant."""

    split: str
    position: int

    def __str__(self) -> str:
        return f"{self.split}/{self.position}"


class Finding(Struct):
    """Everyone who sees the release reads it, so it quotes no answer. Its episodes may."""

    check: str
    variant: str
    severity: Severity
    detail: str
    remedy: str
    # The tasks that it was seen on, of how many that were tried.
    tasks: list[Place]
    tried: int
    episodes: list[str]
    # Whether the defect lies in those tasks, and not in the environment as a whole.
    is_local: bool = False


class Skip(Struct):
    check: str
    variant: str
    reason: str
    # It ran out of time, or broke. Otherwise it had nothing to try.
    broke_off: bool = False


class Pass(Struct):
    check: str
    variant: str


class Report(Struct):
    findings: list[Finding] = []
    skipped: list[Skip] = []
    passed: list[Pass] = []
    episodes_played: int = 0
    seconds: float = 0

    @property
    def is_cut_short(self) -> bool:
        """Whether more checks broke off than ran to their end."""
        broken = {(each.check, each.variant) for each in self.skipped if each.broke_off}
        ran = {(each.check, each.variant) for each in self.findings}
        ran |= {(each.check, each.variant) for each in self.passed}
        return len(broken) > len(ran - broken)
