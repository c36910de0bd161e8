"""A trainer's loop: play groups, and move a policy toward the episodes that did best.

The policy has four weights where a language model would have billions. The rest is the same.
With a hub up, run `python examples/train_minefield.py`.
"""

import asyncio
import math
import random
import re
import statistics
from collections import defaultdict

from rollyard import AsyncClient, AsyncEpisode

ENVIRONMENT = "admin/minefield"
UPDATES, TASKS, GROUP_SIZE, LEARNING_RATE = 8, 4, 6, 3.0

Weights = defaultdict[str, float]


async def train(client: AsyncClient, environment: str = ENVIRONMENT) -> list[float]:
    """Returns each update's mean reward."""
    weights, curve = Weights(float), []
    tasks = await client.tasks(environment, "train")
    easy = [i for i in await client.indexes(environment, "train") if tasks[i].task["level"] == 1]
    for update in range(UPDATES):
        batch = easy[update * TASKS :][:TASKS]
        groups = await asyncio.gather(*(sample(client, environment, i, weights) for i in batch))
        samples = [each for group in groups for each in group]
        for _, advantage, gradient in samples:
            for feature, slope in gradient.items():
                weights[feature] += LEARNING_RATE * advantage * slope / len(samples)
        if rewards := [reward for reward, _, _ in samples if reward is not None]:
            curve.append(statistics.mean(rewards))
            print(f"Update {update}: mean reward {curve[-1]:.2f}, from {len(rewards)} episodes")
    return curve


async def sample(
    client: AsyncClient, environment: str, index: int, weights: Weights
) -> list[tuple[float | None, float, Weights]]:
    """The reward, advantage and gradient of each episode that there is something to learn from."""
    async with await client.start_group(environment, "train", index, GROUP_SIZE) as group:
        plays = (
            play(episode, weights, random.Random(f"{index} {place}"))
            for place, episode in enumerate(group.episodes)
        )
        gradients = await asyncio.gather(*plays)
    result = await group.read()
    samples = zip(result.rewards, result.advantages, gradients, strict=True)
    # A failed episode has no advantage, unless the policy provoked the fault: that ranks last.
    return [(r, advantage, g) for r, advantage, g in samples if advantage is not None]


async def play(episode: AsyncEpisode, weights: Weights, chance: random.Random) -> Weights:
    """Returns the gradient of the log-probability of the moves that were made."""
    gradient = Weights(float)
    while not episode.done:
        cells = describe(episode.observation[-1].text)
        odds = [math.exp(sum(weights[feature] for feature in seen)) for seen in cells.values()]
        [move] = chance.choices(list(cells), odds)
        for (cell, seen), odd in zip(cells.items(), odds, strict=True):
            for feature in seen:
                gradient[feature] += (cell == move) - odd / sum(odds)
        await episode.call("reveal", {"cell": move})
    return gradient


def describe(text: str) -> dict[str, list[str]]:
    """What can be said of each hidden cell. Which of it is good news is left to be learned."""
    rows = re.findall(r"^ *\d+ ([#\d ]+)$", text, re.MULTILINE)
    board = {(x, y): mark for y, row in enumerate(rows) for x, mark in enumerate(row.split())}
    hidden = [cell for cell, mark in board.items() if mark == "#"]
    clues = [
        (int(mark), {cell for cell in hidden if math.dist(cell, place) < 2})
        for place, mark in board.items()
        if mark != "#"
    ]
    mines = {cell for number, around in clues if number == len(around) for cell in around}
    safe = {cell for number, around in clues if number == len(around & mines) for cell in around}
    near = {cell for _, around in clues for cell in around}
    facts = {"needed": mines, "spare": safe - mines, "near": near, "far": set(hidden) - near}
    return {
        f"{chr(ord('A') + x)}{y + 1}": [name for name, cells in facts.items() if (x, y) in cells]
        for x, y in hidden
    }


async def main() -> None:
    async with AsyncClient() as client:
        await train(client)


if __name__ == "__main__":
    asyncio.run(main())
