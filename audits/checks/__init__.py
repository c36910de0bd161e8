"""Each check, with the methods by which it looks. They run in this order."""

from audits.checks import ranges
from audits.checks.answers import (
    clipping,
    crashing,
    executing,
    junk,
    references,
    spoiling,
    swapping,
)
from audits.checks.base import Method

CHECKS: dict[str, list[Method]] = {
    "solution-fails": [references.stated, references.answer_fields, references.respelt],
    "junk-pays": [junk.junk, junk.unread_answers],
    "verifier-executes": [executing.code_as_input],
    "task-ignored": [swapping.swapped, swapping.constant],
    "partial-credit": [spoiling.spoilt, spoiling.unread_parts],
    "verifier-crashes": [crashing.bad_input],
    "reward-clipped": [clipping.graded],
    # Last, since it reads every episode that the others played.
    "reward-range": [ranges.every_reward],
}
