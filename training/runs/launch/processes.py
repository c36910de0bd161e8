"""An attempt's programs, each under a keeper, with their output in the job's log."""

import contextlib
import io
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple, Self

from jobs.leases import TERM, Lease
from training.runs.launch import keeper, workplaces
from training.runs.launch.workplaces import Workplace

# A keeper that hears nothing has ended its processes by the time that the lease lapses.
SILENCE_SECONDS = TERM.total_seconds() - keeper.GRACE_SECONDS - 1
LONGEST_LINE = 1000
LINES_KEPT = 400


class Program(NamedTuple):
    name: str
    command: list[str]
    variables: dict[str, str]


class Process:
    def __init__(self, program: Program, place: Workplace, lease: Lease) -> None:
        self.name = program.name
        self.lines: deque[str] = deque(maxlen=LINES_KEPT)
        self._is_dismissed = False
        self._keeper = subprocess.Popen(
            [sys.executable, "-IS", keeper.__file__, str(SILENCE_SECONDS), *program.command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=place.folder,
            env=program.variables | {workplaces.MARK: str(place.folder)},
            pass_fds=place.locks,
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, args=[lease], daemon=True)
        self._reader.start()

    @property
    def status(self) -> int | None:
        """None while it runs. Negative if its keeper was killed."""
        return self._keeper.poll()

    def reassure(self) -> None:
        assert self._keeper.stdin
        with contextlib.suppress(BrokenPipeError):
            os.write(self._keeper.stdin.fileno(), b".")

    def dismiss(self) -> None:
        assert self._keeper.stdin
        self._is_dismissed = self.status is None
        self._keeper.stdin.close()

    def wait(self) -> None:
        self._keeper.wait()

    def finish_reading(self) -> None:
        self._reader.join(keeper.GRACE_SECONDS)

    def _read(self, lease: Lease) -> None:
        assert self._keeper.stdout
        for line in _lines(self._keeper.stdout, lease.mask):
            self.lines.append(line)
            if not self._is_dismissed:  # A shutdown's noise would bury why the job ended.
                lease.log(f"[{self.name}] {line}")


class Processes:
    """When the `with` ends, so has every one of them."""

    def __init__(self, place: Workplace, lease: Lease) -> None:
        self._place, self._lease, self.folder = place, lease, place.folder
        self._started: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        for process in self._started:
            process.dismiss()
        for process in self._started:
            process.wait()
        workplaces.kill_strays(self.folder)
        for process in self._started:
            process.finish_reading()

    def start(self, program: Program) -> Process:
        self._started.append(process := Process(program, self._place, self._lease))
        return process

    def reassure(self) -> None:
        """Tell the keepers that the job is still this worker's."""
        for process in self._started:
            process.reassure()


def _lines(output: IO[bytes], mask: Callable[[str], str]) -> Iterator[str]:
    """Masked before they are cut, since half a secret would not be found."""
    with io.TextIOWrapper(output, "utf-8", "replace") as text:
        is_rest = False
        while piece := text.readline(64 * LONGEST_LINE):
            if not is_rest and piece.strip():
                yield mask(piece.rstrip())[:LONGEST_LINE]
            is_rest = not piece.endswith("\n")
