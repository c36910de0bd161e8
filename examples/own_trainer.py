"""Take batches from a curriculum, play them with your own agent, and keep what to train on.

    python examples/own_trainer.py admin/small-sums smol

It needs only `rollyard` and `openai`, and outlasts a restart of the hub. See docs/own-trainer.md.
"""

import argparse
import asyncio
from pathlib import Path

import msgspec
import openai

from rollyard import AsyncClient, AsyncEpisode, chat
from rollyard.types import ChosenTask, Sampling, Sequence

BATCH_SIZE, GROUP_SIZE, MOST_TURNS = 2, 4, 10
# OpenAI's client gives up after two. These last about as long as Rollyard's own, five minutes.
RETRIES = 45


async def agent(episode: AsyncEpisode, llm: openai.AsyncOpenAI) -> None:
    """Put yours here. Any agent that takes a base URL and a key will do."""
    messages = []
    while not episode.done and len(episode.steps) < MOST_TURNS:
        messages += chat.messages(episode)
        reply = await llm.chat.completions.create(
            model="policy", messages=messages, tools=chat.tools(episode)
        )
        messages.append(said := reply.choices[0].message)
        await episode.step(said.content, chat.calls(said.tool_calls))


async def train(environment: str, model: str, steps: int, max_tokens: int, output: Path) -> None:
    client = AsyncClient()
    curriculum = await client.create_curriculum(BATCH_SIZE, environments=[environment])
    sampling = Sampling(top_p=1, top_k=0, max_tokens=max_tokens)
    print(curriculum.url, flush=True)

    async def play(episode: AsyncEpisode) -> None:
        recording = await client.start_recording(model, episode=episode.id, sampling=sampling)
        llm = openai.AsyncOpenAI(
            base_url=recording.base_url, api_key=recording.api_key, max_retries=RETRIES
        )
        async with recording, llm:
            try:
                await agent(episode, llm)
            except openai.APIError as error:
                if error.code != "context_length_exceeded":  # Not the policy's doing: no reward.
                    print(f"{episode.url} failed: {error.message}")
                    await episode.fail(f"Its model call failed: {error.code}.", source="model")
        await episode.close(truncated=True)  # If a limit stopped it, it is graded as it stands.

    async def roll_out(task: ChosenTask) -> list[Sequence]:
        async with await curriculum.start_group(task, GROUP_SIZE) as group:
            await asyncio.gather(*map(play, group.episodes))
        return await group.sequences()

    for step in range(steps):
        batch = await curriculum.batch(step)
        groups = await asyncio.gather(*map(roll_out, batch.tasks))
        sequences = [each for group in groups for each in group]
        print(f"Step {step}: rewards {[each.reward for each in sequences]}", flush=True)
        with output.open("ab") as file:  # Your optimiser's step goes here.
            file.write(msgspec.json.Encoder().encode_lines(sequences))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("environment")
    parser.add_argument("model", help="A registered model with the `tokens` API.")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--max-tokens", type=int, default=256)
    parser.add_argument("--output", type=Path, default="sequences.jsonl", help="It is added to.")
    asyncio.run(train(**vars(parser.parse_args())))
