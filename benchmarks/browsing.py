"""Lists of episodes over HTTP, with a million episodes stored against the same with a thousand.

python -m benchmarks.browsing

For PostgreSQL, set DATABASE_URL to an empty database. What it stores there stays.
"""

import contextlib
import os
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click
import django
import httpx
import uvloop

from benchmarks import loads, servers
from benchmarks.servers import Server

if TYPE_CHECKING:
    from benchmarks.history import History

FEW = 1000
EXPORT = "/api/v1/episodes/export.jsonl"
# Halfway through the history.
MIDDLE = f"1743465600000000-{0:032x}"
REQUESTS = [
    ("lead", ""),
    ("lead", f"after={MIDDLE}"),
    ("lead", "environment=lab/env-0"),
    ("lead", "environment=lab/env-19@1"),
    ("lead", "version=2"),
    ("lead", "variant=absent"),
    ("lead", "split=test"),
    ("lead", "index=17"),
    ("lead", "index=999999"),
    ("lead", "status=failed"),
    ("lead", "status=running"),
    ("lead", "reward_min=0.2&reward_max=0.3"),
    ("lead", "reward_min=2"),
    ("lead", "reward_min=0.5001&reward_max=0.5002"),
    ("lead", "reward=none"),
    ("lead", "model=policy-step-3"),
    ("lead", "model=baseline-0"),
    ("lead", "player=trainer-1"),
    ("lead", "custom=true"),
    ("lead", "environment=lab/env-0&split=train&status=finished&reward_max=0.1&custom=false"),
    ("lead", "environment=lab/env-0&player=trainer-1"),
    ("lead", "quarantine=failed"),
    ("lead", "quarantine=flagged_task"),
    ("lead", "quarantine=any"),
    ("lead", "text=refund"),
    ("lead", f"text=refund&after={MIDDLE}"),
    ("lead", "text=xylophone"),
    ("lead", "text=order 48213"),
    ("lead", "text=customer wants a refund for the kettle in order 482"),
    ("lead", "text=zeppelin"),
    ("lead", "text=배송"),
    ("lead", "text=refund&environment=lab/env-1"),
    ("lead", "text=check&model=baseline-0"),
    ("lead", "text=kettle&status=failed&reward_min=0"),
    ("lead", "text=paid by check"),
    ("lead", "text=refund for the guests"),
    ("lead", "text=zz"),
    ("reader", ""),
    ("reader", "split=test"),
    ("trainer-0", ""),
    ("trainer-0", "text=lantern&index=17"),
    ("guest", ""),
    ("guest", "text=check"),
    ("anonymous", ""),
    ("anonymous", "text=xylophone"),
]


class Timing(NamedTuple):
    page_ms: float
    api_ms: float
    is_partial: bool


@click.command()
@click.option("--episodes", type=click.IntRange(FEW, 10**7), default=10**6, show_default=True)
@click.option("--rounds", type=click.IntRange(1, 50), default=7, show_default=True)
def main(episodes: int, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with servers.hub(servers.write_counter("ors-sdk", folder), folder) as hub:
            history = _open(folder / "data")
            clients = _clients(history, hub.port)
            _grow(history, FEW)
            few = [_time(clients[viewer], query, rounds) for viewer, query in REQUESTS]
            _grow(history, episodes)
            many = [_time(clients[viewer], query, rounds) for viewer, query in REQUESTS]
            _report(few, many, episodes)
            _report_export(hub, clients["lead"])


def _open(data: Path) -> "History":
    os.environ |= {"ROLLYARD_DATA": str(data), "DJANGO_SETTINGS_MODULE": "hub.settings"}
    django.setup()
    from benchmarks.history import History

    return History()


def _clients(history: "History", port: int) -> dict[str, httpx.Client]:
    from django.test import Client

    clients = {}
    for name in dict(REQUESTS):
        session = Client()
        if name in history.users:
            session.force_login(history.users[name], "django.contrib.auth.backends.ModelBackend")
        cookies = {key: morsel.value for key, morsel in session.cookies.items()}
        url = f"http://127.0.0.1:{port}"
        clients[name] = httpx.Client(base_url=url, cookies=cookies, timeout=120)
    return clients


def _grow(history: "History", episodes: int) -> None:
    began = time.monotonic()
    history.grow_to(episodes)
    stored = time.monotonic()
    history.wait_for_index()
    spans = f"{stored - began:.0f} s, and indexed {time.monotonic() - stored:.0f} s later"
    click.echo(f"{episodes:,} episodes were stored in {spans}.", err=True)


def _time(client: httpx.Client, query: str, rounds: int) -> Timing:
    api = f"/api/v1/episodes?{query.replace('after=', 'cursor=')}"
    is_partial = client.get(api).raise_for_status().json()["partial"]
    page_ms, api_ms = (_median_ms(client, each, rounds) for each in (f"/episodes/?{query}", api))
    return Timing(page_ms, api_ms, is_partial)


def _median_ms(client: httpx.Client, address: str, rounds: int) -> float:
    replies = [client.get(address).raise_for_status() for _ in range(rounds)]
    return statistics.median(reply.elapsed.total_seconds() * 1000 for reply in replies)


def _report(few: list[Timing], many: list[Timing], episodes: int) -> None:
    sizes = (f"{kind}, {FEW:,} | {kind}, {episodes:,} | Ratio" for kind in ("Page", "API"))
    click.echo(f"| Viewer | Filter | {' | '.join(sizes)} |\n|---|---|{'--:|' * 6}")
    for (viewer, query), small, large in zip(REQUESTS, few, many, strict=True):
        pairs = (small.page_ms, large.page_ms), (small.api_ms, large.api_ms)
        cells = " | ".join(f"{a:.0f} ms | {b:.0f} ms | {b / a:.1f}" for a, b in pairs)
        label = f"`{query.replace(MIDDLE, '…')}`" if query else "None"
        click.echo(f"| {viewer} | {label}{' (partial)' * large.is_partial} | {cells} |")


def _report_export(hub: Server, client: httpx.Client) -> None:
    began = time.monotonic()
    with client.stream("GET", EXPORT) as reply:
        left_out = reply.raise_for_status().headers["Rollyard-Left-Out"]
        click.echo(f"\nAn export began in {time.monotonic() - began:.2f} s, without {left_out}.")
    click.echo("\n| 16 live episodes | Calls/s | p99 | Exported a second |\n|---|--:|--:|--:|")
    for label in ("Alone", "During an export") * 2:
        with contextlib.nullcontext([]) if label == "Alone" else _exporting(client) as counts:
            began = time.monotonic()
            run = uvloop.run(loads.calls(hub, episodes=16, seconds=5))
            rate = sum(counts) / (time.monotonic() - began)
        click.echo(f"| {label} | {run.per_second:,.0f} | {run.p99_ms:.0f} ms | {rate:,.0f} |")


@contextlib.contextmanager
def _exporting(client: httpx.Client) -> Iterator[list[int]]:
    """Gives the number of episodes in each chunk so far."""
    counts: list[int] = []
    done = threading.Event()

    def read() -> None:
        with client.stream("GET", EXPORT) as reply:
            for chunk in reply.raise_for_status().iter_bytes():
                counts.append(chunk.count(b"\n"))
                if done.is_set():
                    return

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield counts
    finally:
        done.set()
        reader.join()


if __name__ == "__main__":
    main()
