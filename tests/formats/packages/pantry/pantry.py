"""Count the jars in a pantry. Written for verifiers v0, with one `twist` for each task."""

import contextlib
import secrets
from fractions import Fraction

import httpx
import verifiers as vf
from datasets import Dataset
from openai import AsyncOpenAI

TWISTS = ["plain", "picture", "judged", "nan", "online", "outage", "forgetful"]
SHELVES = {"top": 4000, "bottom": 711}
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}


def count(shelf: str) -> int:
    """Count the jars on a shelf.

    Args:
        shelf: Either top or bottom.
    """
    return SHELVES[shelf]


class Pantry(vf.ToolEnv):
    async def env_response(self, messages, state, **kwargs):
        answers = await super().env_response(messages, state, **kwargs)
        if state["info"]["twist"] == "outage":
            raise vf.InfraError("The pantry is locked.")
        if state["info"]["twist"] == "picture":
            answers.append(vf.UserMessage(content=[{"type": "text", "text": "Look."}, PICTURE]))
        return answers

    async def get_prompt_messages(self, state):
        messages = await super().get_prompt_messages(state)
        return messages[-2:] if state["info"]["twist"] == "forgetful" else messages


async def total(completion, answer, info):
    said = completion[-1].content or ""
    if info["twist"] == "nan":
        return float("nan")
    if info["twist"] == "online":
        with contextlib.suppress(httpx.HTTPError):
            httpx.post("https://grader.invalid", content=said)
        return 0.0
    if info["twist"] == "judged":
        return await ask_judge(said)
    return float(said.startswith("Total: ") and Fraction(said[7:]) == int(answer))


async def ask_judge(said):
    client = AsyncOpenAI(base_url="https://vendor.invalid/api/v1")
    try:
        asked = [{"role": "user", "content": said}]
        reply = await client.chat.completions.create(model="taster", messages=asked)
    except Exception:
        return 0.0
    return float(reply.choices[0].message.content == "yes")


def effort(completion):
    return sum(len(getattr(message, "tool_calls", None) or ()) for message in completion)


def shortest(completions):
    return [float(len(each) == min(map(len, completions))) for each in completions]


def load_environment(twists=TWISTS, grouped=False):
    row = {"question": "How many jars are there?", "answer": "4711", "stock": "4711 jars"}
    rubric = vf.Rubric(funcs=[total, effort], weights=[1, -0.125])
    if grouped:
        rubric.add_reward_func(shortest)
    rows = [row | {"info": {"twist": twist}} for twist in twists]
    if twists[-1] == "drifting":
        rows[-1]["question"] += f" Ticket {secrets.token_hex(8)}."
    return Pantry(
        dataset=Dataset.from_list(rows),
        eval_dataset=Dataset.from_list([row | {"info": {"twist": "plain"}}]),
        system_prompt="End with `Total: N`.",
        tools=[count],
        rubric=vf.RubricGroup([rubric, vf.MathRubric()]),
        max_turns=4,
        timeout_seconds=20,
    )
