import base64
import json
from urllib.parse import quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from environments.masking import Mask, could_be
from episodes.shapes import Message, TextBlock

SECRET = 'pa"ss\nwörd/+='


@pytest.mark.parametrize(
    "spell", [str, repr, json.dumps, quote_plus, lambda text: base64.b64encode(text.encode())]
)
def test_a_secret_is_found_however_code_prints_it(spell):
    assert Mask([("KEY", SECRET)]).text(str(spell(SECRET))).strip("b'\"=") == "[secret KEY]"


def test_a_secret_that_holds_another_is_masked_whole():
    mask = Mask([("SHORT", "abcdefgh"), ("LONG", "abcdefgh-ijkl")])
    assert mask.text("abcdefgh-ijkl abcdefgh") == "[secret LONG] [secret SHORT]"


def test_a_secret_cannot_break_the_shape_of_a_message():
    mask = Mask([("A", "assistant"), ("B", "metadata"), ("SHORT", "text")])
    masked = mask.struct(Message("assistant", [TextBlock("text")], metadata={"role": "assistant"}))
    assert masked == Message("assistant", [TextBlock("text")], metadata={"role": "[secret A]"})


@given(st.lists(st.text(), min_size=1, max_size=4))
def test_a_text_could_be_what_its_masked_form_was(parts):
    text = SECRET.join(parts)
    masked = Mask([("KEY", SECRET)]).text(f"<{text}>")
    assert could_be(masked, f"<{text}>")
    assert not could_be(masked, f"<{text}!")


def test_a_mark_is_not_masked_in_its_turn():
    assert Mask([("b" * 16, "a" * 9), ("C", "b" * 8)]).text("a" * 9) == f"[secret {'b' * 16}]"
