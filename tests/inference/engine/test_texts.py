import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.engine.prefixes import Prefixes
from inference.engine.shapes import Token
from tests.inference.engine.parrot import END, Speaker

TEXT = st.text("abé猫🙂", max_size=12)


def speak(ids, **sampling):
    speaker = Speaker(0, "prompt", **sampling)
    for token in ids:
        if not speaker.ended:
            speaker.add(Token(token, -1))
    return speaker


@given(TEXT, TEXT.filter(bool).map(lambda text: text[:3]))
def test_text_ends_before_the_stop_and_no_character_is_split(text, stop):
    speaker = speak([*text.encode(), END], stop=(stop,))
    assert speaker.said == text.partition(stop)[0]
    assert speaker.heard[-1].stop_reason == (stop if stop in text else None)


@pytest.mark.parametrize(
    ("sampling", "said", "sampled", "reasons"),
    [
        ({}, "one two", 8, ("stop", None)),
        ({"max_tokens": 8}, "one two", 8, ("stop", None)),
        ({"max_tokens": 5}, "one t", 5, ("length", None)),
        ({"max_tokens": 5, "stop": ("two",)}, "one t", 5, ("length", None)),
        ({"stop": ("wo", "e t")}, "on", 5, ("stop", "e t")),
        ({"stop_ids": frozenset(b" ")}, "one", 4, ("stop", 32)),
    ],
)
def test_the_token_that_stops_is_kept_and_not_shown(sampling, said, sampled, reasons):
    speaker = speak([*b"one two", END], **sampling)
    last = speaker.heard[-1]
    assert (speaker.said, len(speaker.sampled)) == (said, sampled)
    assert (last.finish_reason, last.stop_reason) == reasons


def test_a_reply_that_is_cut_inside_a_character_shows_that():
    assert speak("a猫".encode(), max_tokens=2).said == "a\ufffd"


def test_the_prompt_that_shares_the_most_is_found():
    prefixes = Prefixes(100)
    prefixes.add(0, [1, 2, 3, 4], "first")
    prefixes.add(0, [1, 2, 9], "second")
    assert prefixes.find(0, [1, 2, 3, 7, 8]) == (3, "first")
    assert prefixes.find(0, [1, 2, 9, 9]) == (3, "second")
    assert prefixes.find(0, [2]) == (0, None)
    assert prefixes.find(1, [1, 2, 9]) == (0, None)


def test_the_prompt_that_was_used_longest_ago_makes_room():
    prefixes = Prefixes(6)
    prefixes.add(0, [1, 1, 1], "used")
    prefixes.add(0, [2, 2, 2], "unused")
    prefixes.find(0, [1])
    prefixes.add(0, [3, 3, 3], "new")
    prefixes.add(0, [4] * 7, "too long")
    assert [prefixes.find(0, [first])[1] for first in (1, 2, 3, 4)] == ["used", None, "new", None]
