"""The processes of a hub. The supervisor runs each as `python -m hub.services NAME`."""

import os
import signal
import socket
import sys
import threading
import time
import warnings

import django
import uvicorn
from celery.exceptions import SecurityWarning
from django.conf import settings

from hub.protocols import JoinedHeadProtocol

GRACE_SECONDS = 3


def gateway() -> None:
    # The supervisor holds the socket, so that connections wait out a restart.
    listener = socket.socket(fileno=int(sys.argv[2]))
    listener.set_inheritable(False)
    config = uvicorn.Config(
        "hub.asgi:application",
        loop="uvloop",
        http=JoinedHeadProtocol,
        ws="none",
        lifespan="on",
        access_log=False,
        log_config=None,
        proxy_headers=False,
        server_header=False,
        backlog=4096,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def worker(queue: str, threads: int) -> None:
    """Threads will do: the work itself happens in sandboxes."""
    from hub.celery import app

    # As root it warns of its tasks' rights. No author's code runs with them.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    options = ["--pool=threads", f"--concurrency={threads}", f"--queues={queue}"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", *options, *alone, f"--hostname={queue}@%h"])


def sandbox_worker() -> None:
    from sandboxes import warming

    warming.retry_unfinished()
    worker("sandboxes", 16)


def scheduler() -> None:
    from hub.celery import app

    app.start(["--quiet", "beat", "--scheduler=celery.beat:Scheduler"])


SERVICES = {
    "gateway": gateway,
    "jobs": lambda: worker("jobs", settings.JOBS_AT_ONCE),
    "sandboxes": sandbox_worker,
    "scheduler": scheduler,
}


def _follow_supervisor() -> None:
    """Standard input closes when the supervisor goes, even by `kill -9`."""
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS + 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_follow_supervisor, daemon=True).start()
    django.setup()
    SERVICES[sys.argv[1]]()
