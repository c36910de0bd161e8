"""What is measured of a draft. A stage that it did not reach is null."""

from msgspec import Struct

from audits.findings import Severity


class Solutions(Struct):
    tried: int
    succeeded: int


class Found(Struct):
    check: str
    severity: Severity
    detail: str
    remedy: str
    # An episode that shows it, in words.
    proof: str


class Audited(Struct):
    findings: list[Found]
    passed: int
    # Why each check had nothing to try, or broke off.
    skipped: dict[str, str]


class Contest(Struct):
    """The two models' mean rewards, on the same tasks and seeds."""

    tasks: int
    weak: float
    strong: float


class Measured(Struct):
    tasks: dict[str, int] | None = None  # By split, once it is built.
    solutions: Solutions | None = None
    audit: Audited | None = None
    contest: Contest | None = None
    kept: bool = False
