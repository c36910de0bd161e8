from typing import Annotated

from msgspec import Meta, Struct
from packaging.requirements import InvalidRequirement, Requirement

from workshop.loop import Budget

LONGEST_DESCRIPTION, MOST_ROUNDS = 20_000, 50
FEWEST_TOKENS, MOST_TOKENS = 1_000, 10**9

Name = Annotated[str, Meta(max_length=200)]
Tokens = Annotated[int, Meta(ge=FEWEST_TOKENS, le=MOST_TOKENS)]


class Wish(Struct, forbid_unknown_fields=True, kw_only=True):
    """What drafting and growing are both told."""

    model: Name
    rounds: Annotated[int, Meta(ge=1, le=MOST_ROUNDS)] = 5
    # Of all that every model of the run reads and writes, and of one reply.
    token_budget: Tokens = 500_000
    max_tokens: Tokens = 8192

    @property
    def budget(self) -> Budget:
        return Budget(self.rounds, self.token_budget, self.max_tokens)


class NewDraft(Wish, kw_only=True):
    description: Annotated[str, Meta(max_length=LONGEST_DESCRIPTION)]
    # `name`, `owner/name`, or `owner/` to let the model choose.
    name: Name = ""
    weak: Name = ""
    strong: Name = ""
    # What the code may import beside the standard library and the SDK.
    dependencies: Annotated[list[Name], Meta(max_length=20)] = []

    def __post_init__(self) -> None:
        if not self.description.strip():
            raise ValueError("The `description` is empty")
        if bool(self.weak) != bool(self.strong):
            raise ValueError("`weak` and `strong` go together")
        self.dependencies = [*map(_requirement, self.dependencies)]


def _requirement(text: str) -> str:
    try:
        return str(Requirement(text))
    except InvalidRequirement:
        raise ValueError(f"The dependency {text!r} is not a requirement") from None
