"""What is said of a leak. A file's name may be an answer, so none is given."""

from audits.checks.base import Found
from audits.checks.leaks.views import Source, View
from audits.findings import Severity
from audits.lab import Trial, actions

NO_ANSWER = (
    "No answer is known to look for, and nothing that a player is shown as one is paid. "
    "Give the class a `solution` method, or let a model solve some tasks."
)
_SAID = {
    Source.PROMPT: ("The prompt gives the answer away", "Take it out of the prompt."),
    Source.TOOLS: (
        "A tool's description or schema gives the answer away",
        "Describe the tools in the same words for every task.",
    ),
    Source.REPLY: (
        "The reply to {} gives the answer away",
        "Return only what the player is meant to know, and remove any switch for debugging.",
    ),
    Source.ATTEMPT: (
        "The reply to a wrong or malformed attempt by {} gives the answer away, and the episode "
        "goes on",
        "Say only that it is wrong, or end the episode there.",
    ),
    Source.METADATA: (
        "The metadata that players get while the episode runs holds the answer",
        "Leave it out of `metadata` and `detail` until the last step.",
    ),
    Source.FILE: (
        "A file or table that {} can read holds the answer",
        "Keep it out of the player's reach, and bring it in only to grade.",
    ),
    Source.RELEASE: (
        "The release's own files hold the answer, and {} can read them under /app",
        "Confine the tool to a working folder, or run it in a sandbox for commands.",
    ),
    Source.HISTORY: (
        "The history that {} shows holds the answer",
        "Start the repository afresh, with one commit and no other branch.",
    ),
}


def found(view: View, proofs: list[Trial], tried: int, is_local: bool) -> Found:
    detail, remedy = _SAID[view.source]
    detail = detail.format(actions.named(view.steps[-1]) if view.steps else "")
    detail += ", thinly encoded" * view.is_encoded + ". Handing it in is paid."
    return Found(_severity(view), detail, remedy, proofs, tried, is_local=is_local)


def _severity(view: View) -> Severity:
    """Nothing leads a player to the source, and every tool that runs code can reach it."""
    return "warning" if view.source is Source.RELEASE and view.path.endswith(".py") else "blocking"
