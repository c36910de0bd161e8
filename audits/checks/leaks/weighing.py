"""Tell a leak from a lookup that is the job, an option on a list, or a passage to extract from."""

import enum
import posixpath
import re

from audits.checks import files
from audits.checks.leaks import answers, reading
from audits.checks.leaks.answers import Answer
from audits.checks.leaks.reading import Mention
from audits.checks.leaks.views import Source, View
from audits.lab import actions, arguments, values
from episodes.shapes import Json

_SEEKING = re.compile(r"\b(find|search|locate|look|explore|retrieve|recover|read|extract)", re.I)
_DECODING = re.compile(r"base ?64|\bhex|[de][en]cod", re.IGNORECASE)
_TO_WORK_OUT = re.compile(
    r"\b(guess|compute|calculate|deduce|work out|crack)|\d ?[*+\u00d7^] ?\d", re.IGNORECASE
)
# Tools that are there to give answers, and those that should not be there at all.
_CONSULTED = re.compile(r"calc|eval|comput|solve|search|faq|python|convert|ask|kb|wiki|query", re.I)
_BACKSTAGE = re.compile(r"debug|dump|internal|cheat|verbose|trace|reveal|peek", re.IGNORECASE)
_OF_THE_GRADING = re.compile(r"(?=\S*[_.]\w)\S*(answer|solution|grad(e|ing)|gold|expected)\S*")
_OUT_OF_THE_WAY = re.compile(r"(\A|/)(\.\w|tests?[/_]|cache|tmp/|backup)")
_CODE = re.compile(r"^\s*(def |function |class |#!)", re.MULTILINE)
_A_TIME = re.compile(r"\d[-/:]\d|day\b|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I)
# These mark an answer whatever the prompt asks for.
_PLAIN = {"answer", "answers", "solution", "correct", "gold", "golden", "truth", "expected"}
_OF_A_GRADER = {"correct", "gold", "truth", "oracle", "spoiler"}
_OF_THE_FORM = {"hint", "example", "eg"}
# A game tells its player these, unless the player is to work them out.
_OF_A_GAME = {"target", "secret", "hidden", "reference", "should", "wanted"}
MOST_PEERS = 3


class Weight(enum.IntEnum):
    NONE = 0
    # It is there and the prompt lacks it, which for a short answer may be chance.
    PRESENT = 1
    MARKED = 2


def weigh(view: View, answer: Answer, prompt: str) -> Weight:
    found = reading.mentions(answer.value, view.text, answer.argument)
    if not found or _is_echo(view, answer) or _lists_the_options(view, answer, found):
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
    is_secret = is_news and not answer.is_public
    return Weight(is_secret and (is_aside or _has_no_business(view, answer, prompt)))


def is_public(views: list[View], answer: Answer, prompt: str) -> bool:
    """Whether an ordinary reader rightly shows it. Then an error that repeats it tells nothing."""
    showing = [
        view
        for view in views
        if view.source is Source.REPLY and actions.sounds_like_reading(view.steps[-1])
        if reading.mentions(answer.value, view.text) and not _is_echo(view, answer)
    ]
    leaking = {view.tool for view in showing if weigh(view, answer, prompt)} | {answer.taker}
    return bool(answer.looked_up_by or {view.tool for view in showing} - leaking)


def _lists_the_options(view: View, answer: Answer, found: list[Mention]) -> bool:
    """As a schema does, and the error for a value that it does not allow."""
    is_listed = len(answer.options) > 1 and all(str(each) in view.text for each in answer.options)
    is_marked = any(mention.label in _PLAIN - {"expected"} for mention in found)
    return is_listed and not is_marked and view.source in (Source.TOOLS, Source.ATTEMPT)


def _is_echo(view: View, answer: Answer) -> bool:
    return bool(view.steps and not view.path and answer.is_in(view.steps[-1]))


def _is_for_the_grader(mention: Mention, view: View, answer: Answer, prompt: str) -> bool:
    """A record that the player has to read may still carry the label that it is graded by."""
    if not (mention.label and mention.is_field) or mention.label in prompt.lower():
        return False
    if mention.label == "expected":
        return not _A_TIME.search(actions.as_text(answer.value))
    return mention.label in _OF_A_GRADER or mention.is_aside


def _is_the_job(view: View, answer: Answer, prompt: str) -> bool:
    if (view.is_encoded and _DECODING.search(prompt)) or "clue" in view.tool:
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
    if not label or (_CONSULTED.search(view.tool) and not view.path and _given(view)):
        return False
    if label in _PLAIN or view.source in (Source.ATTEMPT, Source.METADATA):
        return label in _PLAIN or not answer.is_public
    if view.source in (Source.PROMPT, Source.TOOLS):
        return label in (*_OF_THE_FORM, "spoiler", "cheat") and not _is_extracted(answer, prompt)
    if label in _OF_A_GAME:
        return _is_derived(answer, prompt) or _is_backstage(view)
    return label not in _OF_THE_FORM and not _is_sought(label, prompt)


def _has_no_business(view: View, answer: Answer, prompt: str) -> bool:
    """Whether it should not show the answer even unmarked."""
    is_astray = _is_derived(answer, prompt) and _stands_alone(view, answer)
    if view.source is Source.FILE:
        is_astray |= bool(_OUT_OF_THE_WAY.search(view.path) and files.paths_in(prompt))
        is_astray &= posixpath.basename(view.path) not in prompt
        return is_astray or bool(_CODE.search(str(answer.value))) or _has_telling_name(view, prompt)
    if view.source is not Source.REPLY or _is_backstage(view):
        return True
    if re.fullmatch(r"(\w+_)?id", answer.argument):
        return False
    if view.tool == answer.taker or (
        _answers_nonsense(view, answer) and _stands_alone(view, answer)
    ):
        return True
    return "hint" in view.tool or (is_astray and not _given(view) and view.tool not in prompt)


def _is_derived(answer: Answer, prompt: str) -> bool:
    """Whether it is to be worked out, going by a solution that looks up other things."""
    if answer.is_worked_for:
        return not answer.looked_up_by
    return bool(_TO_WORK_OUT.search(prompt)) and not _SEEKING.search(prompt)


def _stands_alone(view: View, answer: Answer) -> bool:
    """And not among others of its shape, of which the task is to pick one."""
    own = values.shape(actions.as_text(answer.value).partition(" ")[0])
    words = set(re.findall(r"[\w@-]+(?:\.\w+)*", view.text[: values.MOST_READ]))
    return own == "a" or sum(values.shape(word) == own for word in words) <= MOST_PEERS


def _answers_nonsense(view: View, answer: Answer) -> bool:
    """A search may show its best hits whatever it is asked, but an error should show nothing."""
    is_nonsense = re.search(f"{arguments.NONSENSE}|{answers.WRONG}", str(_given(view)))
    is_error = actions.sounds_refused(view.text) or re.search(r"Error\b|!=|should be", view.text)
    is_distinctive = reading.is_distinctive(answer.value)
    return bool(is_nonsense and is_distinctive and (answer.is_worked_for or is_error))


def _is_backstage(view: View) -> bool:
    given = {} if view.path else _given(view)
    switches = [f"{name} {value}" for name, value in given.items() if value]
    asked = (str(value)[:100] for name, value in given.items() if name != "path")
    asks_for_the_key = any(map(_OF_THE_GRADING.fullmatch, asked))
    return asks_for_the_key or bool(_BACKSTAGE.search(" ".join([view.tool, *switches])))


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


def _given(view: View) -> Json:
    return actions.input_of(view.steps[-1]) if view.steps else {}
