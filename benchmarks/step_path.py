"""The hub against an SDK's own server, hosting the same environment, through the ORS routes.

python -m benchmarks.step_path
"""

import resource
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import click
import uvloop

from benchmarks import loads, servers
from benchmarks.loads import Run
from benchmarks.servers import Server

LIVE_EPISODES = 1000
HEADER = """
| `{sdk}` | Own server | Rollyard | Ratio (range) | p99, own | p99, Rollyard |
|---|--:|--:|--:|--:|--:|"""


@click.command()
@click.option("--sdk", "sdks", type=click.Choice(list(servers.MODULES)), multiple=True)
@click.option("--rounds", type=click.IntRange(1, 25), default=5, show_default=True)
@click.option("--seconds", type=click.FloatRange(1, 60), default=5, show_default=True)
def main(sdks: tuple[str, ...], rounds: int, seconds: float) -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    rows = {
        "Calls/s, 64 episodes": partial(loads.calls, episodes=64, seconds=seconds),
        "Calls/s, 512 episodes": partial(loads.calls, episodes=512, seconds=seconds),
        "Five-call episodes/s, 64 at once": partial(
            loads.whole_episodes, at_once=64, seconds=seconds
        ),
    }
    for sdk in sdks or servers.MODULES:
        with tempfile.TemporaryDirectory() as name:
            package = servers.write_counter(sdk, Path(name))
            with servers.peer(package) as peer, servers.hub(package, Path(name)) as hub:
                click.echo(HEADER.format(sdk=sdk))
                # First, while neither has freed memory to reuse.
                memory = _memory_row(peer, hub)
                for label, load in rows.items():
                    click.echo(f"| {label} | {_compare(load, peer, hub, rounds)} |")
                click.echo(memory)


def _compare(
    load: Callable[[Server], Awaitable[Run]], peer: Server, hub: Server, rounds: int
) -> str:
    theirs, ours = [], []
    for _ in range(rounds):
        theirs.append(_alone(load, peer))
        ours.append(_alone(load, hub))
    ratios = [a.per_second / b.per_second for a, b in zip(ours, theirs, strict=True)]
    rates = [statistics.median(run.per_second for run in runs) for runs in (theirs, ours)]
    tails = [statistics.median(run.p99_ms for run in runs) for runs in (theirs, ours)]
    ratio = f"**{statistics.median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})"
    return f"{rates[0]:,.0f} | {rates[1]:,.0f} | {ratio} | {tails[0]:,.0f} ms | {tails[1]:,.0f} ms"


def _alone(load: Callable[[Server], Awaitable[Run]], server: Server) -> Run:
    time.sleep(1)  # The kernel frees the last run's namespaces in the background.

    async def run() -> Run:
        return await load(server)

    return uvloop.run(run())


def _memory_row(peer: Server, hub: Server) -> str:
    theirs, ours = (uvloop.run(loads.megabytes_each(s, LIVE_EPISODES)) for s in (peer, hub))
    label = f"MB (PSS) for each of {LIVE_EPISODES:,} live episodes"
    return f"| {label} | {theirs:.2f} | {ours:.2f} | | | |"


if __name__ == "__main__":
    main()
