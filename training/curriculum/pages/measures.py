"""The figures that a curriculum's pages plot."""

from charts.measures import Measure

VARIANCE = Measure(
    "Reward variance", "Within a group, which is what teaches.", "variances", "compared"
)
FLAT = Measure(
    "Flat groups",
    "Their rewards are all equal, and teach nothing.",
    "flat",
    "compared",
    is_share=True,
    only="flat",
)
REWARD = Measure(
    "Mean reward", "Of the chosen tasks, and so not an evaluation.", "rewards", "scored"
)
FAILED = Measure(
    "Failed episodes",
    "They have no reward, and never count as zero.",
    "failed",
    "episodes",
    is_share=True,
    only="failed",
)
COVERAGE = Measure(
    "Coverage", "The pool's tasks that have been chosen.", "covered", "pool", is_share=True
)
BREADTH = Measure("Environments in a batch", "How widely a step draws.", "environments", "batches")
CHOSEN = Measure("Tasks in a batch", "How many it gave to each step.", "picks", "batches")
