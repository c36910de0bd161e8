"""Take particular values out of text, so that tasks are compared by what they ask."""

import re

# Letters are ASCII here: Chinese has no spaces, and one digit would mask a whole sentence.
_PLACEHOLDERS = {
    " _uuid_ ": re.compile(r"(?<![a-z\d])[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}(?![a-z\d])"),
    " _date_ ": re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)"),
    " _id_ ": re.compile(r"(?<![a-z\d_-])(?=[a-z_-]*+\d)(?=[\d_-]*+[a-z])[a-z\d_-]{3,}"),
    " _number_ ": re.compile(r"(?<![a-z\d_])\d++(?:\.\d++)?(?![a-z_])"),
}
_DIGIT = re.compile(r"\d")


def mask(text: str) -> str:
    text = text.lower()
    for placeholder, pattern in _PLACEHOLDERS.items():
        if not _DIGIT.search(text):
            break
        text = pattern.sub(placeholder, text)
    return text
