"""Plain child processes, for a machine with no way to isolate them. Only for a hub on loopback."""

import dataclasses
import re
from pathlib import Path

import msgspec

from sandboxes.backends.base import RUNNER_SOURCE, Launch
from sandboxes.specs import VARIABLES, Spec


class PlainProcess:
    isolates = False

    def launch(self, spec: Spec) -> Launch:
        sources = {mount.target: mount.source for mount in spec.mounts}

        def on_host(text: str) -> str:
            """With no mounts, each path has to name where its files really are."""
            if text == spec.interpreter:
                return text
            for target in sorted(sources, key=len, reverse=True):
                if re.match(f"{re.escape(target)}($|/)", text):
                    return sources[target] + text.removeprefix(target)
            return text

        command = [on_host(word) for word in spec.orders.command]
        orders = dataclasses.replace(spec.orders, isolate=False, command=command)
        boot = str(RUNNER_SOURCE / "boot.py")
        return Launch(
            [on_host(spec.python), boot, msgspec.json.encode(orders).decode()],
            {name: on_host(value) for name, value in (VARIABLES | spec.variables).items()},
            on_host(spec.directory),
        )

    def hand_over(self, folder: Path) -> None:
        """The sandbox user is the hub's own."""
