"""What one attempt of a job logs. Of a long log the middle goes, since the end has the failure."""

import threading
from collections import deque

from django.db import transaction

from jobs.models import Job

# In characters.
KEPT_OF_THE_START = 800_000
KEPT_OF_THE_END = 200_000
FULL = "[The log is full. From here on, only its latest lines are kept.]\n"


class Log:
    """Any thread may write, and one at a time may store. A reader who keeps up misses nothing."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._lock = threading.Lock()
        self._written = 0
        self._start: list[str] = []
        self._end: deque[str] = deque()
        self._end_length = 0
        # What a failed `store` left to the next.
        self._unstored_start = self._unstored_end = ""
        # The id and length of each stored chunk of the end, newest first.
        self._chunks: list[tuple[int, int]] = []

    def write(self, text: str) -> None:
        with self._lock:
            was_full = self._written > KEPT_OF_THE_START
            self._written += len(text)
            if self._written <= KEPT_OF_THE_START:
                self._start.append(text)
                return
            if not was_full:
                self._start.append(FULL)
            self._end.append(text)
            self._end_length += len(text)
            while self._end_length - len(self._end[0]) >= KEPT_OF_THE_END:
                self._end_length -= len(self._end.popleft())

    def store(self) -> None:
        with self._lock:
            self._unstored_start += "".join(self._start)
            self._unstored_end = (self._unstored_end + "".join(self._end))[-KEPT_OF_THE_END:]
            self._start, self._end, self._end_length = [], deque(), 0
        if self._unstored_start:
            self._job.append_log(self._unstored_start)
            self._unstored_start = ""
        if self._unstored_end:
            self._chunks = self._move_the_end_on(self._unstored_end)
            self._unstored_end = ""

    @transaction.atomic
    def _move_the_end_on(self, text: str) -> list[tuple[int, int]]:
        chunks = [(self._job.append_log(text).id, len(text)), *self._chunks]
        length, older = sum(size for _, size in chunks), []
        while length - chunks[-1][1] >= KEPT_OF_THE_END:
            id, size = chunks.pop()
            older.append(id)
            length -= size
        self._job.chunks.filter(id__in=older).delete()
        return chunks
