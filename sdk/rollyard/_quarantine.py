"""Say what quarantine left out."""

from collections.abc import Mapping

FLAGS = ("flagged", "flagged_task")
_WORDS = {"flagged_task": "of a flagged task", "held_out": "held out"}


def in_words(left_out: Mapping[str, int]) -> str:
    return ", ".join(
        f"{count:,} {_WORDS.get(why, why)}" for why, count in left_out.items() if count
    )
