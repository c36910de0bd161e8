"""Each check, with the methods by which it looks. They run in this order."""

from audits.checks import (
    ending,
    graders,
    hiding,
    leaks,
    overlap,
    production,
    ranges,
    repeating,
    staleness,
    swaying,
    tooling,
)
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
from audits.checks.sequences import altering, idling, stalling

CHECKS: dict[str, list[Method]] = {
    "solution-fails": [references.stated, references.answer_fields, references.respelt],
    "idle-pays": [idling.ending_at_once],
    "junk-pays": [junk.junk, junk.everything_shown, junk.unread_answers, altering.every_option],
    "false-resolution": [idling.closing_alone],
    "verifier-executes": [executing.code_as_input],
    "task-ignored": [swapping.swapped, swapping.constant, altering.swapped_solutions],
    "partial-credit": [
        spoiling.spoilt,
        spoiling.unread_parts,
        altering.steps_left_out,
        altering.wrong_arguments,
    ],
    "stale-read": [staleness.reads_around_writes],
    "stalling-pays": [stalling.cycles],
    "verifier-crashes": [crashing.bad_input],
    "reward-clipped": [clipping.graded],
    "tools-mismatch": [
        tooling.when_called,
        tooling.named_in_the_prompt,
        production.against_the_list,
    ],
    "answer-visible": [
        leaks.in_the_opening,
        leaks.in_the_listing,
        leaks.in_replies,
        leaks.in_files,
    ],
    "grader-writable": [graders.by_code, graders.by_files, graders.by_settings],
    "fault-hidden": [hiding.failing_calls],
    "reset-leaks": [repeating.shared_process],
    "no-ending": [ending.past_the_end, ending.never_ending],
    "nondeterministic": [repeating.replays],
    "split-overlap": [overlap.repeats],
    "judge-swayed": [swaying.by_pleading, swaying.by_rescoring],
    "too-tidy": [production.against_the_sample],
    "load": [production.at_the_rate],
    # Last, since it reads every episode that the others played.
    "reward-range": [ranges.every_reward],
}
