"""`python family.py FILE` starts descendants that are hard to end, and lists them there."""

import os
import signal
import sys
import time
from pathlib import Path


def start(file):
    """Three generations. Each has its own session and ignores SIGTERM, and one is an orphan."""
    reader, writer = os.pipe()
    if not os.fork():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for generation in range(3):
            os.setsid()
            os.write(writer, b"%d " % os.getpid())
            if generation == 2 or os.fork():
                break
        os.close(writer)
        if generation != 1:
            time.sleep(120)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as written:
        child, _, orphan = written.read().split()
    draft = Path(f"{file}.draft")
    draft.write_text(f"{os.getpid()} {child} {orphan}")
    draft.rename(file)


if __name__ == "__main__":
    start(sys.argv[1])
    time.sleep(120)
