"""One choice of one request, from its prompt to its last token."""

import random
from collections.abc import Callable

from inference.engine.shapes import Sampling, Step, Token, Version
from inference.engine.texts import Decode, Transcript
from rollyard import HubError

Listener = Callable[[Step | HubError], None]


class Sequence:
    def __init__(
        self,
        index: int,
        prompt: list[int],
        sampling: Sampling,
        listener: Listener,
        *,
        decode: Decode,
        end_ids: frozenset[int],
        continues_text: bool = False,
        choice: int = 0,
        version: Version | None = None,
    ) -> None:
        self.index = index
        self.prompt = prompt
        self.sampling = sampling
        self.weights = version and version.weights
        self.version_number = version.number if version else 0
        self.sampled: list[int] = []
        # Any thread may set this, and the engine then lets the sequence go.
        self.ended = False
        self._listener = listener
        self._end_ids = end_ids
        self._choice = choice
        self._transcript = Transcript(decode, sampling.stop, prompt if continues_text else [])

    @property
    def length(self) -> int:
        return len(self.prompt) + len(self.sampled)

    @property
    def next_seed(self) -> int:
        """Its own for each position, so that neither neighbours nor a repeated step change it."""
        place = f"{self.sampling.seed}/{self._choice}/{len(self.sampled)}"
        return random.Random(place).getrandbits(63)

    def add(self, token: Token) -> None:
        self.sampled.append(token.id)
        asked = token.id in self.sampling.stop_ids
        stops = asked or token.id in self._end_ids
        full = len(self.sampled) >= self.sampling.max_tokens
        text = self._transcript.add(None if stops else token.id, last=stops or full)
        step = Step(self.index, token, text)
        step.stop_reason = self._transcript.stopped_by or (token.id if asked else None)
        if stops or step.stop_reason or full:
            step.finish_reason = "stop" if stops or step.stop_reason else "length"
            self.ended = True
        self._listener(step)

    def fail(self, error: HubError) -> None:
        if not self.ended:
            self.ended = True
            self._listener(error)
