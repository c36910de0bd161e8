"""A large table, published through a real hub while an episode is being played.

python -m benchmarks.tables
"""

import contextlib
import csv
import os
import sqlite3
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import httpx
import psutil

from benchmarks import servers
from benchmarks.servers import Server

PAGE = 100


class Run(NamedTuple):
    seconds: float
    reader_mb: float
    hub_growth_mb: float
    step_ms: list[float]


@click.command()
@click.option("--rows", type=click.IntRange(1000, 10_000_000), default=1_000_000, show_default=True)
def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with servers.hub(servers.write_counter("ors-sdk", folder), folder) as hub:
            client = httpx.Client(base_url=f"http://127.0.0.1:{hub.port}", headers=hub.headers)
            _publish(hub, _write(folder, 10))  # Makes the build that every table shares.
            with _stepping(client) as before:
                time.sleep(5)
            click.echo("| Rows | Publish | CSV to SQLite | Ratio | Reader's peak | Hub's growth |")
            click.echo("|--:|--:|--:|--:|--:|--:|")
            for count in (10, rows // 10, rows):
                file = _write(folder, count, "timed")
                peer, run = _timed(partial(_to_sqlite, file)), _measure(hub, client, file)
                times = f"{run.seconds:.1f} s | {peer:.2f} s | {run.seconds / peer:.1f}"
                memory = f"{run.reader_mb:.0f} MB | {run.hub_growth_mb:.0f} MB"
                click.echo(f"| {count:,} | {times} | {memory} |")
            _report_steps(before, run.step_ms)
            _report_pages(client, file.stem, rows)


def _write(folder: Path, rows: int, name: str = "first") -> Path:
    with (path := folder / f"{name}-{rows}.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "question", "answer", "topic"])
        for n in range(rows):
            question = f"A shop has {n:,} nails, and gets {n % 97} more. How many has it now?"
            writer.writerow([f"{n:07}", question, n + n % 97, "sums"])
    return path


def _to_sqlite(file: Path) -> None:
    """The peer: the same rows into an indexed file, with no upload, no checks and no digests."""
    with contextlib.closing(sqlite3.connect(file.with_suffix(".db"))) as db, file.open() as lines:
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("CREATE TABLE task (id, question, answer, topic)")
        db.executemany("INSERT INTO task VALUES (?, ?, ?, ?)", csv.reader(lines))
        db.execute("CREATE INDEX by_question ON task (question)")
        db.commit()


def _publish(hub: Server, file: Path) -> None:
    url, token = f"http://127.0.0.1:{hub.port}", hub.headers["X-API-Key"]
    variables = os.environ | {"ROLLYARD_URL": url, "ROLLYARD_TOKEN": token}
    command = [str(servers.ROLLYARD), "publish", str(file), "--verifier", "numeric"]
    subprocess.run(command, env=variables, check=True, capture_output=True)


def _measure(hub: Server, client: httpx.Client, file: Path) -> Run:
    samples = [_resident_mb(hub)]
    with _repeating(lambda: samples.append(_resident_mb(hub)), 0.1), _stepping(client) as steps:
        seconds = _timed(partial(_publish, hub, file))
    readers, others = zip(*samples, strict=True)
    return Run(seconds, max(readers), max(others) - others[0], steps)


def _resident_mb(hub: Server) -> tuple[float, float]:
    """Of the table's reader, and of the hub's gateway and workers."""
    reader = services = 0
    for process in hub.process.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "environments.tables.reader" in process.cmdline():
                reader += process.memory_info().rss
            elif process.ppid() == hub.process.pid:
                services += process.memory_info().rss
    return reader / 2**20, services / 2**20


@contextlib.contextmanager
def _stepping(client: httpx.Client) -> Iterator[list[float]]:
    """The milliseconds of each step of one episode, played for as long as the block runs."""
    wanted = {"environment": "admin/counter", "split": "train", "index": 1}
    opening = client.post("/api/v1/episodes", json=wanted, timeout=60).raise_for_status().json()
    path, times = f"/api/v1/episodes/{opening['id']}", []

    def step() -> None:
        action = {"seq": len(times), "tool": "add", "input": {"amount": 1}}
        times.append(1000 * _timed(lambda: client.post(f"{path}/steps", json=action)))

    with _repeating(step, 0.02):
        yield times
    ended = client.post(f"{path}/close").raise_for_status().json()
    if (ended["steps"], ended["fault"]) != (len(times), None):
        raise RuntimeError(f"Not every step was played: {ended}")


@contextlib.contextmanager
def _repeating(action: Callable[[], object], pause: float) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(pause):
            action()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _report_steps(before: list[float], during: list[float]) -> None:
    click.echo("\n| A live episode's step | Before | During | Ratio |\n|---|--:|--:|--:|")
    measures = {"Median": statistics.median, "p99": _p99, "Longest": max}
    for label, measure in measures.items():
        quiet, busy = measure(before), measure(during)
        click.echo(f"| {label} | {quiet:.1f} ms | {busy:.1f} ms | {busy / quiet:.1f} |")


def _report_pages(client: httpx.Client, name: str, rows: int) -> None:
    def fetch(start: int) -> None:
        wanted = {"split": "train", "start": start, "limit": PAGE}
        page = client.get(f"/api/v1/environments/admin/{name}/tasks", params=wanted).json()
        if f"{start + PAGE - 1:07}" not in str(page["results"][-1]):
            raise RuntimeError(f"That is not the page from {start}.")

    pairs = [[1000 * _timed(partial(fetch, at)) for at in (0, rows - PAGE)] for _ in range(30)]
    first, last = map(statistics.median, zip(*pairs, strict=True))
    click.echo(f"\nA page of {PAGE}: first {first:.1f} ms, last {last:.1f} ms, {last / first:.2f}x")


def _p99(times: list[float]) -> float:
    return statistics.quantiles(times, n=100, method="inclusive")[-1]


def _timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


if __name__ == "__main__":
    main()
