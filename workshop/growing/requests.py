from typing import Annotated

from msgspec import Meta

from workshop.drafting.requests import LONGEST_DESCRIPTION, MOST_ROUNDS, Name, Wish

MOST_TASKS, MOST_HOPS = 1_000, 5


class NewGrowth(Wish, kw_only=True):
    environment: Annotated[str, Meta(max_length=300)]
    count: Annotated[int, Meta(ge=1, le=MOST_TASKS)] = 20
    rounds: Annotated[int, Meta(ge=1, le=MOST_ROUNDS)] = 10
    # By default, the first that is not held out.
    split: Name = ""
    # What the new questions should be like.
    description: Annotated[str, Meta(max_length=LONGEST_DESCRIPTION)] = ""
    # It answers each new question, without seeing the answer. By default, the same model.
    solver: Name = ""
    # Of each walk, where there is a table of facts.
    hops: Annotated[int, Meta(ge=1, le=MOST_HOPS)] = 2
