"""Tell a leak from a lookup that is the job, an option on a list, or a passage to extract from."""

import enum
import posixpath
import re

from audits.checks import files
from audits.checks.leaks import reading
from audits.checks.leaks.answers import Answer
from audits.checks.leaks.reading import Mention
from audits.checks.leaks.views import Source, View
from audits.lab import actions, arguments

_SEEKING = re.compile(r"\b(find|search|locate|look|explore|retrieve|recover|read|extract)", re.I)
_DECODING = re.compile(r"base ?64|\bhex|[de][en]cod", re.IGNORECASE)
_WORKS_IT_OUT = re.compile(r"calc|eval|comput|solve|search|faq|python|convert", re.IGNORECASE)
_BACKSTAGE = re.compile(r"debug|dump|internal|cheat|verbose|trace|reveal|peek", re.IGNORECASE)
# These mark an answer whatever the prompt asks for.
_PLAIN = {"answer", "answers", "solution", "correct", "gold", "golden", "truth", "expected"}
_OF_THE_FORM = {"hint", "example", "eg"}


class Weight(enum.IntEnum):
    NONE = 0
    # It is there and the prompt lacks it, which for a short answer may be chance.
    PRESENT = 1
    MARKED = 2


def weigh(view: View, answer: Answer, prompt: str) -> Weight:
    found = reading.mentions(answer.value, view.text, answer.argument)
    if not found or _is_the_job(view, answer, prompt):
        return Weight.NONE
    if any(_tells(mention, view, answer, prompt) for mention in found):
        return Weight.MARKED
    if view.source is Source.PROMPT:
        return Weight(view.is_encoded and not reading.mentions(answer.value, prompt))
    if _has_telling_name(view, prompt) and len(view.text) < 2 * len(str(answer.value)) + 40:
        return Weight.MARKED
    is_news = not reading.mentions(answer.value, prompt)
    return Weight(is_news and _has_no_business(view, answer, prompt))


def _is_the_job(view: View, answer: Answer, prompt: str) -> bool:
    said = [actions.input_of(step) for step in view.steps]
    if not view.path and reading.mentions(answer.value, "\n".join(map(actions.as_text, said))):
        return True  # It may only be an echo.
    if view.is_encoded and _DECODING.search(prompt):
        return True
    is_backstage = view.source in (Source.METADATA, Source.RELEASE) or _BACKSTAGE.search(view.tool)
    if view.source is Source.HISTORY and re.search(r"\bgit\b|commit|history", prompt, re.I):
        return not re.search(r"\b(fix|implement|repair|write)", prompt, re.IGNORECASE)
    return (
        bool(view.steps)
        and view.tool in answer.looked_up_by
        and not (is_backstage or (_has_telling_name(view, prompt) and _is_plain(view.path)))
    )


def _tells(mention: Mention, view: View, answer: Answer, prompt: str) -> bool:
    label = mention.label
    if not label or (_WORKS_IT_OUT.search(view.tool) and not view.path and _has_arguments(view)):
        return False
    if label in _PLAIN or view.source in (Source.ATTEMPT, Source.METADATA):
        return True
    if view.source in (Source.PROMPT, Source.TOOLS):
        return label in (*_OF_THE_FORM, "spoiler", "cheat") and not _is_extracted(answer, prompt)
    return label not in (*_OF_THE_FORM, "should") and not _is_sought(label, prompt)


def _has_no_business(view: View, answer: Answer, prompt: str) -> bool:
    """Whether it should not show the answer even unmarked."""
    if view.source is Source.REPLY:
        is_refusal = arguments.NONSENSE in str(view.steps[-1]) and answer.is_worked_for
        return _is_backstage(view) or (is_refusal and reading.is_distinctive(answer.value))
    if view.source is Source.FILE:
        is_code = bool(re.search(r"^\s*(def|function|class) ", str(answer.value), re.MULTILINE))
        return is_code or _has_telling_name(view, prompt)
    return True


def _is_backstage(view: View) -> bool:
    given = actions.input_of(view.steps[-1]) if view.steps and not view.path else {}
    switches = [f"{name} {value}" for name, value in given.items() if value]
    return bool(_BACKSTAGE.search(" ".join([view.tool, *switches])))


def _has_telling_name(view: View, prompt: str) -> bool:
    name = files.TELLING_NAME.search(view.path)
    if not name or posixpath.basename(view.path) in prompt:
        return False
    return _is_plain(view.path) or not _is_sought(name[0], prompt)


def _is_plain(path: str) -> bool:
    return any(word in path.lower() for word in _PLAIN)


def _is_sought(word: str, prompt: str) -> bool:
    """A player who is sent to find the secret is meant to come upon it."""
    text = prompt.lower()
    return word.lower() in text and bool(_SEEKING.search(text)) and "guess" not in text


def _is_extracted(answer: Answer, prompt: str) -> bool:
    return any(not each.label for each in reading.mentions(answer.value, prompt, answer.argument))


def _has_arguments(view: View) -> bool:
    return bool(view.steps and actions.input_of(view.steps[-1]))
