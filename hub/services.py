"""The processes of a hub. The supervisor runs each as `python -m hub.services NAME`."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
import warnings

import django
from celery import Celery, signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import Error, connection
from django.utils.log import configure_logging

from nodes import logs

GRACE_SECONDS = 3


def gateway() -> None:
    import uvicorn

    from hub.protocols import JoinedHeadProtocol

    # The supervisor holds the sockets, so that connections wait out a restart.
    listeners = [socket.socket(fileno=int(fd)) for fd in sys.argv[2:]]
    for listener in listeners:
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
    uvicorn.Server(config).run(listeners)


def worker(name: str, names: list[str], threads: int) -> None:
    """Threads will do: the work itself happens in sandboxes."""
    from hub.celery import app

    # As root it warns of its tasks' rights. No author's code runs with them.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    options = ["--pool=threads", f"--concurrency={threads}", f"--queues={','.join(names)}"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", *options, *alone, f"--hostname={name}@{settings.NODE_NAME}"])


def jobs_worker() -> None:
    from jobs import lifecycle
    from nodes import queues

    with contextlib.suppress(Error):  # A sweep gets to them, later.
        lifecycle.lapse_own_shares()
        lifecycle.wake_placer()  # Its devices are new, or free again.
    connection.close()
    worker("jobs", [queues.JOBS, queues.placed_on(settings.NODE_NAME)], settings.JOBS_AT_ONCE)


def sandbox_worker() -> None:
    from nodes import queues
    from sandboxes import warming

    with contextlib.suppress(Error):  # A sweep gets to them, later.
        warming.retry_unfinished()
    connection.close()
    worker("sandboxes", [queues.of_node(settings.NODE_NAME), queues.SWEEPS], 16)


def scheduler() -> None:
    """It only sends tasks' names, so it loads none of the hub's parts."""
    signals.setup_logging.connect(lambda **options: None, weak=False)  # Or Celery sets its own up.
    app = Celery("rollyard", fixups=[])
    app.config_from_object("django.conf:settings", namespace="CELERY")
    app.start(["--quiet", "beat", "--scheduler=celery.beat:Scheduler"])


SERVICES = {
    "gateway": gateway,
    "jobs": jobs_worker,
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
    if (name := sys.argv[1]) == "gateway":
        # BLAS's threads spin as they wait. They doubled the cost of a curriculum's step.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if name == "scheduler":
        configure_logging(settings.LOGGING_CONFIG, settings.LOGGING)
    else:
        django.setup()
    logs.begin(f"gateway/{settings.GATEWAY_NUMBER}" if name == "gateway" else name)
    SERVICES[name]()
