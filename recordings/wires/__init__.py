"""The APIs that an agent may speak. Each only translates, to an `Ask` and from an `Answer`."""

from collections.abc import Iterator
from typing import Protocol

from inference.shapes import Json
from recordings.shapes import Answer, Ask
from rollyard import HubError


class Wire(Protocol):
    def read(self, body: bytes) -> Ask: ...

    def whole(self, ask: Ask, answer: Answer) -> Json: ...

    def events(self, ask: Ask, answer: Answer) -> Iterator[bytes]: ...

    def error(self, error: HubError) -> Json: ...
