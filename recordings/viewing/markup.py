"""Tokens as HTML. A template's loop would take seconds over a long conversation."""

import bisect
import functools
import html
import math
from collections.abc import Iterator

from django.utils.safestring import SafeString

from recordings.viewing import spelling
from recordings.viewing.drift import Drift
from recordings.viewing.outline import Run
from recordings.viewing.spelling import Vocabulary

# A token is one shade darker for each of these probabilities that it falls below.
SHADES = [math.log(chance) for chance in (0.01, 0.1, 0.5, 0.9)]
# The browser lays out only the blocks in view. One ends with a line, if it can.
SHORTEST_BLOCK, LONGEST_BLOCK = 400, 2000
MOST_SPELT = 24


class Markup:
    def __init__(self, vocabulary: Vocabulary, ids: list[int], drifts: list[Drift]) -> None:
        self._vocabulary, self._ids = vocabulary, ids
        self._pieces = list(map(vocabulary.bytes_of, ids))
        self._as_html = functools.cache(spelling.as_html)
        self._again: dict[int, str] = {}
        for start, end, again in drifts:
            self._again |= dict.fromkeys(range(start, end), html.escape(self._in_words(again)))

    def run(self, run: Run) -> SafeString:
        blocks = (
            f'<div data-start="{span.start}">{"".join(self._token(run, at) for at in span)}</div>'
            for span in self._blocks(run)
        )
        return SafeString("".join(blocks))

    def few(self, ids: list[int]) -> SafeString:
        """Each with its id, to be compared with another spelling."""
        shown = (
            f"<span><code>{html.escape(self._text(token))}</code>{token}</span>"
            for token in ids[:MOST_SPELT]
        )
        return SafeString("".join(shown) + "…" * (len(ids) > MOST_SPELT))

    def _blocks(self, run: Run) -> Iterator[range]:
        start = run.start
        for end, piece in enumerate(self._pieces[run.start : run.end], start + 1):
            enough = SHORTEST_BLOCK if piece.endswith(b"\n") else LONGEST_BLOCK
            if end - start >= enough or end == run.end:
                yield range(start, end)
                start = end

    def _token(self, run: Run, at: int) -> str:
        token, piece = self._ids[at], self._pieces[at]
        facts, text = f'data-id="{token}"', self._as_html(piece)
        if token in self._vocabulary.controls:
            facts += " data-control"
        if at in self._again:
            facts += f' data-again="{self._again[at]}"'
        if run.call:
            logprob = run.call.sample.logprobs[at - run.call.prompt_length]
            shade = len(SHADES) - bisect.bisect(SHADES, logprob)
            facts += f' data-logprob="{logprob:.5g}" class="shade-{shade}"'
        if not piece.isascii():
            text = self._with_completed(at, text)
        if b"\n" in piece:
            text = text.replace("↵</small>", "↵</small>\n")
        return f"<span {facts}>{text}</span>"

    def _with_completed(self, at: int, text: str) -> str:
        """A character stands after the last of its bytes."""
        before, piece = b"".join(self._pieces[max(at - 3, 0) : at]), self._pieces[at]
        if not (character := spelling.completed(before, piece)):
            return text
        own = len(piece) - len(piece.lstrip(bytes(range(0x80, 0xC0))))
        parts = filter(None, (piece[:own], character, piece[own:]))
        return "".join(map(self._as_html, parts))

    def _in_words(self, ids: list[int]) -> str:
        named = (f"{self._text(token)} ({token})" for token in ids[:MOST_SPELT])
        return " ".join(named) + " …" * (len(ids) > MOST_SPELT) or "nothing"

    def _text(self, token: int) -> str:
        return spelling.as_text(self._vocabulary.bytes_of(token))
