"""Steps that change nothing, taken in as many episodes as a limit makes necessary."""

from contextlib import AsyncExitStack
from typing import Any, Self

from audits.findings import Place
from audits.lab import Lab, Trial, actions, surveys
from episodes.shapes import Action

MOST_EPISODES = 12


class Tour:
    def __init__(self, lab: Lab, place: Place) -> None:
        self.lab, self.place = lab, place
        self._trials: list[Trial] = []
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *raised: Any) -> None:
        await self._stack.__aexit__(*raised)

    async def hear(self, action: Action) -> str:
        """Nothing, if the action itself ends an episode."""
        while trial := await self._running():
            step = await trial.step(action)
            if trial.is_running:
                return actions.heard(step)
            if step.seq == 0:
                break
        return ""

    async def _running(self) -> Trial | None:
        is_needed = not (self._trials and self._trials[-1].is_running)
        if is_needed and len(self._trials) < MOST_EPISODES:
            await self._stack.aclose()
            opening = self.lab.open(self.place, surveys.LOOKING)
            self._trials.append(await self._stack.enter_async_context(opening))
        return self._trials[-1] if self._trials[-1].is_running else None
