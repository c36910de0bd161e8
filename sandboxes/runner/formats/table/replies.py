"""Find the answer that a reply commits to, among whatever reasoning comes with it."""

import re
import unicodedata

LONGEST_ANSWER = 20_000
MOST_MARKS = 100

_BOX = re.compile(r"\\(?:boxed|fbox)\s{0,9}\{")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_TAGGED = re.compile(r"<answer>((?:(?!</?answer>).)*)</answer>", re.DOTALL | re.IGNORECASE)
_ANNOUNCED = re.compile(
    r"\b(?:answer|correct (?:option|choice)|정답)[*_]{0,2}(?: is\b:?| ?:)(?:\*\*(?=\s))?\s*+(.+)",
    re.IGNORECASE,
)
_CONCLUDED = re.compile(r"^[ *#]{0,9}(?:final )?answer[*_]{0,2} ?:.+", re.IGNORECASE | re.MULTILINE)
# On any line but the last, this is a Markdown heading.
_HASHED = re.compile(r"^####[ \t]*+(.+)\Z", re.MULTILINE)
_DENIED = re.compile(
    r"(?:\bnot|n't) (?:(?:think|believe|sure) (?:that )?the answer is|\$?\\boxed)", re.IGNORECASE
)
_ALTERNATIVE = re.compile(r"\}[$*, ]{0,9}or\b", re.IGNORECASE)
_WRAPPERS = (
    *(("**", "**"), ("`", "`"), ('"', '"'), ("'", "'"), ("“", "”")),
    *(("$$", "$$"), ("$", "$"), ("\\(", "\\)"), ("\\[", "\\]")),
    *((f"\\{style}{{", "}") for style in ("text", "textbf", "mathbf", "mathrm")),
)


def readings(reply: str) -> list[str]:
    """The texts that may be judged: the reply itself, and the one answer that it marks."""
    reply = reply.rpartition("</think>")[2].strip()
    if "<think>" in reply:  # It was cut off before it answered.
        return []
    texts, marked = [reply, bare(reply)], _marked(reply)
    if marked and len(marked) <= MOST_MARKS and len({bare(text) for text in marked}) == 1:
        texts += [marked[-1].strip(), bare(marked[-1])]
    return [text for text in dict.fromkeys(texts) if 0 < len(text) <= LONGEST_ANSWER]


def final(answer: str) -> str:
    """A table's worked solution stands for the answer that it marks."""
    return (readings(answer) or [answer])[-1]


def is_worked(answer: str) -> bool:
    """Whether a table's answer is a solution that ends in its result, as GSM8K's and MATH's do."""
    return bool(_HASHED.search(answer) or _BOX.search(answer))


def is_marked(text: str) -> bool:
    return any(mark.search(text) for mark in (_BOX, _TAGGED, _HASHED, _ANNOUNCED))


def bare(text: str) -> str:
    """Without a closing full stop, and the emphasis, quotes or maths delimiters around it."""
    for _ in range(4):
        text = text.strip()
        if text.endswith(".") and not text.endswith(".."):
            text = text[:-1]
        for left, right in _WRAPPERS:
            inner = text[len(left) : -len(right)]
            if inner and text.startswith(left) and text.endswith(right) and left not in inner:
                text = inner
    return text.strip()


def folded(text: str, case_sensitive: bool = False) -> str:
    """Without the differences that a reader would not see, or would not count."""
    text = " ".join(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())
    return unicodedata.normalize("NFC", text if case_sensitive else text.casefold())


def _marked(reply: str) -> list[str]:
    if _DENIED.search(reply.rpartition("\n")[2]):
        return []
    boxes, end = _boxed(reply)
    if not boxes:
        return _TAGGED.findall(reply) or _HASHED.findall(reply) or _announced(reply)
    if _ALTERNATIVE.match(reply, end):
        return []
    last_word = _CONCLUDED.search(reply, end)
    return _announced(reply[last_word.start() :]) if last_word else boxes


def _announced(reply: str) -> list[str]:
    """Of `**Answer: 5**`, without the end of the emphasis that began before it."""
    lines = (line.rstrip() for line in _ANNOUNCED.findall(reply))
    return [re.sub(r"\*\*\.?\Z", "", line) if line.count("**") % 2 else line for line in lines]


def _boxed(reply: str) -> tuple[list[str], int]:
    """What each box holds, and where the last one ends."""
    boxes: list[str] = []
    end = 0
    while box := _BOX.search(reply, end):
        depth, end = 1, len(reply)
        for brace in _BRACE.finditer(reply, box.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                end = brace.start()
                break
        boxes.append("" if depth else reply[box.end() : end])
    return boxes, end
