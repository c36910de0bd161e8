"""Shares of work that is spread over workers. They wait on others for hours, so each has a
thread of its own, and Celery's stay free for builds."""

import contextvars
import threading
from collections.abc import Callable
from uuid import UUID

from django.conf import settings
from django.db import connection

FOR_EACH_THREAD = 4

_lock = threading.Lock()
_wholes: set[UUID] = set()


def run_apart(whole: UUID, work: Callable[[], None], then: Callable[[], None]) -> None:
    """Unless this worker is full, or has a share of that whole: then it stays for another."""
    with _lock:
        if whole in _wholes or len(_wholes) >= FOR_EACH_THREAD * settings.JOBS_AT_ONCE:
            return
        _wholes.add(whole)

    def run() -> None:
        try:
            work()
        finally:
            _wholes.remove(whole)

    start_thread(whole, run, then)


def start_thread(whole: UUID | None, work: Callable[[], None], then: Callable[[], None]) -> None:
    def run() -> None:
        try:
            work()
            then()
        finally:
            connection.close()

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[run], name=f"share {whole}", daemon=True).start()
