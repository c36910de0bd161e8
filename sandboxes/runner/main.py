"""Run a command, test the host, or describe, fetch for, serve or shape a release."""

import json
import os
import sys
from typing import BinaryIO, NoReturn

from . import (
    container,
    downloads,
    forking,
    formats,
    isolation,
    linux,
    seccomp,
    seeding,
    warden,
    wire,
)
from .faults import author_traceback
from .orders import Orders
from .template import Template


def main(argument: str) -> NoReturn:
    orders = Orders(**json.loads(argument))
    if orders.contained:
        container.enter(orders)
    else:
        _enter(orders)
    if orders.isolate:
        seccomp.install()
    if orders.has_downloads and orders.mode in ("serve", "shape"):
        downloads.replay()
    status = 0
    try:
        (MODES | container.MODES if orders.contained else MODES)[orders.mode](orders)
    except BaseException as error:
        print(author_traceback(error), file=sys.stderr)
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # An author's threads must not keep the sandbox alive.


def _enter(orders: Orders) -> None:
    nested = orders.isolate and orders.mode not in ("command", "fetch")  # Whose files are kept.
    if nested:
        isolation.unshare_for_template()
    warden.stand_guard()
    isolation.limit_memory(orders.group_fd, orders.memory_mb)
    if nested:
        isolation.enter_template(orders)


def run_command(orders: Orders) -> None:
    os.execvp(orders.command[0], orders.command)


def describe(orders: Orders) -> None:
    """Write the release's variants and tasks to standard output, one JSON document a line."""
    report = _begin_report(orders)
    with downloads.recorded(orders) if orders.mode == "fetch" else downloads.noticed(orders):
        before = forking.open_descriptors()
        seeding.install(orders)
        for record in formats.load(orders.format, orders.entry, orders.options).describe():
            report.write(wire.encode(record) + b"\n")
    report.write(wire.encode({"type": "end", "unforkable": forking.obstacle(before)}) + b"\n")
    report.flush()


def shape(orders: Orders) -> None:
    """Write the records of a shaping function's probe to standard output, in the same way."""
    report = _begin_report(orders)
    if orders.isolate:
        linux.keep_private()
    seeding.install(orders)
    from .shaping import requests

    for record in requests.answer(orders):
        report.write(wire.encode(record) + b"\n")
        report.flush()


def _begin_report(orders: Orders) -> BinaryIO:
    """What an author's code prints goes to the log instead."""
    report = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if orders.isolate:
        linux.drop_capabilities()
    return report


def serve(orders: Orders) -> None:
    Template(orders).serve()


def probe(orders: Orders) -> None:
    """Fail unless this host lets a template isolate an episode."""
    cell = isolation.Cells(orders)
    if pid := cell.fork():
        if os.waitpid(pid, 0)[1]:
            raise OSError("an episode could not be isolated")
    else:
        cell.enter(None)


MODES = {
    "command": run_command,
    "describe": describe,
    "fetch": describe,
    "serve": serve,
    "shape": shape,
    "probe": probe,
}
