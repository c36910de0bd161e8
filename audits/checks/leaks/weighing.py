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
_OF_A_GRADER = {"correct", "gold", "truth", "oracle", "spoiler"}
_A_TIME = re.compile(r"\d[-/:]\d|day\b|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I)
_TO_WORK_OUT = re.compile(
    r"\b(guess|comput|calculat|solve|deduce|work out)|\d ?[*+\u00d7^] ?\d", re.I
)
_ABOUT_THE_EPISODE = re.compile(r"hint|task|help|meta|progress|\A(get_)?(status|state|info)\Z")
_OUT_OF_THE_WAY = re.compile(r"(\A|/)(\.\w|tests?[/_]|cache|tmp/|backup)|\.log\Z")
_OF_THE_FORM = {"hint", "example", "eg"}


class Weight(enum.IntEnum):
    NONE = 0
    # It is there and the prompt lacks it, which for a short answer may be chance.
    PRESENT = 1
    MARKED = 2


def weigh(view: View, answer: Answer, prompt: str) -> Weight:
    found = reading.mentions(answer.value, view.text, answer.argument)
    if not found or _is_echo(view, answer):
        return Weight.NONE
    if view.steps and any(_is_for_the_grader(each, view, answer, prompt) for each in found):
        return Weight.MARKED
    if answer.is_on_the_way or _is_the_job(view, answer, prompt):
        return Weight.NONE
    if any(_tells(mention, view, answer, prompt) for mention in found):
        return Weight.MARKED
    is_news = not reading.mentions(answer.value, prompt)
    if view.source is Source.PROMPT:
        return Weight(is_news if view.is_encoded else all(each.is_aside for each in found))
    if _has_telling_name(view, prompt) and len(view.text) < 2 * len(str(answer.value)) + 40:
        return Weight.MARKED
    is_aside = any(each.is_aside for each in found) and not _is_sought("", prompt)
    return Weight(is_news and (is_aside or _has_no_business(view, answer, prompt)))


def _is_echo(view: View, answer: Answer) -> bool:
    return bool(view.steps and not view.path and answer.is_in(view.steps[-1]))


def _is_for_the_grader(mention: Mention, view: View, answer: Answer, prompt: str) -> bool:
    """A record that the player has to read may still carry the label that it is graded by."""
    if not mention.label or mention.label in prompt.lower() or _WORKS_IT_OUT.search(view.tool):
        return False
    if mention.label == "expected":
        return not _A_TIME.search(actions.as_text(answer.value))
    return mention.label in _OF_A_GRADER or (mention.is_aside and mention.label == "label")


def _is_the_job(view: View, answer: Answer, prompt: str) -> bool:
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
    # Its solution looks things up, and none of them is the answer.
    is_derived = answer.is_worked_for and not answer.looked_up_by
    is_derived |= bool(_TO_WORK_OUT.search(prompt)) and not _SEEKING.search(prompt)
    if view.source is Source.REPLY:
        if _is_backstage(view) or view.tool == answer.taker:
            return True
        if _has_arguments(view):
            return _answers_nonsense(view, answer) and reading.is_distinctive(answer.value)
        is_named = view.tool in prompt and "hint" not in view.tool
        return not is_named and (is_derived or bool(_ABOUT_THE_EPISODE.search(view.tool)))
    if view.source is Source.FILE:
        is_code = bool(
            re.search(r"^\s*(def |function |class |#!)", str(answer.value), re.MULTILINE)
        )
        is_astray = is_derived or (_OUT_OF_THE_WAY.search(view.path) and files.paths_in(prompt))
        is_named = posixpath.basename(view.path) in prompt
        return is_code or _has_telling_name(view, prompt) or bool(is_astray and not is_named)
    return True


def _answers_nonsense(view: View, answer: Answer) -> bool:
    """A search may show its best hits whatever it is asked, but an error should show nothing."""
    is_nonsense = re.search(f"{arguments.NONSENSE}|9731", str(view.steps[-1]))
    is_error = actions.sounds_refused(view.text) or re.search(r"Error\b|!=", view.text)
    return bool(is_nonsense and (answer.is_worked_for or is_error))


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
