"""Play over REST while the hub's processes are killed, and then check every promise.

python -m benchmarks.soak
"""

import asyncio
import contextlib
import signal
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Coroutine, Iterator
from pathlib import Path
from typing import Any

import click
import httpx
import psutil
import uvloop

from benchmarks import servers
from benchmarks.servers import Server
from benchmarks.soaking import auditing, leaks, packages, report
from benchmarks.soaking.auditing import Stored
from benchmarks.soaking.family import SERVICES, Family, adopt_orphans
from benchmarks.soaking.killing import EVERYTHING, SANDBOXES, Killer
from benchmarks.soaking.leaks import Holdings, Memory
from benchmarks.soaking.ledger import ANSWERED, Breach
from benchmarks.soaking.playing import Ledger, Player

SETTLING_SECONDS = 180
# One look may catch periodic work with a file open.
STEADY_LOOKS = 3


@click.command()
@click.option("--steps", type=click.IntRange(500, 10**7), default=100_000, show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--players", type=click.IntRange(4, 256), default=32, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder for the hub's data.")
def main(steps: int, seed: int, players: int, keep: Path | None) -> None:
    adopt_orphans()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the hub is stopped too.
    with _folder(keep) as folder:
        # Templates stop soon once they are idle, so that whatever is left has leaked.
        with servers.empty_hub(folder, ROLLYARD_TEMPLATE_IDLE_SECONDS="5") as hub:
            for name, package in packages.write(folder).items():
                servers.publish(hub, package, name)
            soak = Soak(hub, players, seed)
            breaches = soak.run(steps)
        breaches += _outlived(soak.family)
        breaches += _logged(folder / "hub.log")
    report.verdict(breaches)
    sys.exit(1 if breaches else 0)


class Soak:
    def __init__(self, hub: Server, players: int, seed: int) -> None:
        self.hub, self.family, self.ledger = hub, Family(hub), Ledger()
        self.stored = Stored(self.family.data)
        self.players = [Player(hub, self.ledger, seed) for _ in range(players)]
        self.killer = Killer(self.family, self.ledger, seed)

    def run(self, steps: int) -> list[Breach]:
        uvloop.run(self._play_until(steps // 100))  # Some descriptors are opened on first use.
        fresh, began = self._at_rest(), time.monotonic()
        memory = uvloop.run(self._play(steps))
        click.echo(f"{self.ledger.steps:,} steps in {time.monotonic() - began:,.0f} seconds")
        worn = self._at_rest()
        report.counts("Played", self.ledger.counts)
        report.counts("Killed", self.killer.kills)
        report.outcomes(auditing.outcomes(self.ledger.entries, self.stored))
        report.memory(memory.medians(), steps - steps // 2)
        report.holdings(fresh, worn)
        return [
            *self.ledger.breaches,
            *auditing.breaches(self.ledger.entries, self.stored),
            *worn.breaches(fresh, len(self.players)),
            *memory.breaches(),
        ]

    async def _play(self, steps: int) -> Memory:
        """A kill resets a process's memory, so the second half spares those that are watched."""
        click.echo(f"Killing everything, until step {steps // 2:,}.", err=True)
        await self._play_until(steps // 2, self.killer.kill_until(steps // 2, EVERYTHING))
        await asyncio.to_thread(self._await_services)
        busiest = await self._busiest_template(self.ledger.steps + max(100, steps // 100))
        watched = {"supervisor": self.family.supervisor, **self.family.services()}
        spared = [busiest, *busiest.parents()]
        memory = Memory(watched | {"template": busiest})
        click.echo("Killing only sandboxes, and watching memory.", err=True)
        killing = self.killer.kill_until(steps, SANDBOXES, spared)
        await self._play_until(steps, killing, memory.watch(self.ledger, steps))
        return memory

    async def _busiest_template(self, until: int) -> psutil.Process:
        """By the episodes that it has while playing. Any other may go idle, and stop."""
        seen: Counter[psutil.Process] = Counter()

        async def count() -> None:
            while self.ledger.steps < until:
                for template in self.family.sandboxed("template"):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        seen[template] += len(template.children())
                await asyncio.sleep(0.02)

        await self._play_until(until, count())
        return max(seen, key=seen.__getitem__)

    async def _play_until(self, steps: int, *meanwhile: Coroutine[Any, Any, None]) -> None:
        async with asyncio.TaskGroup() as group:
            beside = [group.create_task(work) for work in meanwhile]
            await asyncio.gather(*(player.play_until(steps) for player in self.players))
            if self.ledger.steps < steps:  # The players gave up.
                for task in beside:
                    task.cancel()

    def _await_services(self) -> None:
        leaks.wait_until(lambda: len(self.family.services()) == len(SERVICES))
        httpx.get(f"http://127.0.0.1:{self.hub.port}/health", timeout=120).raise_for_status()

    def _at_rest(self) -> Holdings:
        """For a while the hub replays a sample of the episodes, which starts templates again."""
        self._await_services()
        leaks.wait_until(lambda: not self.stored.running())
        looks: deque[Holdings] = deque(maxlen=STEADY_LOOKS)

        def is_steady() -> bool:
            looks.append(held := Holdings.of(self.family))
            return not held.processes and looks.count(held) == STEADY_LOOKS

        leaks.wait_until(is_steady, SETTLING_SECONDS)
        return looks[-1]


def _outlived(family: Family) -> Iterator[Breach]:
    leaks.wait_until(lambda: not family.everyone(), 10)
    for process in family.everyone():
        yield Breach(leaks.PROCESSES, f"{process} outlived the hub.")
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    for path in (*family.episode_sockets(), *family.control_groups()):
        yield Breach(leaks.HANDLES, f"{path} outlived the hub.")


def _logged(log: Path) -> Iterator[Breach]:
    for traceback in log.read_text().split("Traceback")[1:]:
        yield Breach(ANSWERED, f"The hub logged an error: Traceback{traceback[:3000]}")


@contextlib.contextmanager
def _folder(keep: Path | None) -> Iterator[Path]:
    if keep is None:
        with tempfile.TemporaryDirectory() as name:
            yield Path(name).resolve()
    elif keep.exists():
        raise click.BadParameter(f"{keep} exists already.", param_hint="--keep")
    else:
        keep.mkdir(parents=True)
        yield keep.resolve()


if __name__ == "__main__":
    main()
