"""What the model is told. Methods differ only in what they say of a function that was tried."""

from collections.abc import Iterator, Sequence

from inference.shapes import Json
from workshop.models import Round
from workshop.shaping.diagnostics import WINDOW, Label
from workshop.shaping.measurements import Measurement
from workshop.shaping.plans import Method
from workshop.shaping.shapes import SIGNATURE, Description

LONGEST_ECHO = 2_000

SYSTEM = f"""\
You write reward shaping functions for reinforcement learning. A PPO agent is trained from scratch \
on the environment's own reward plus your bonus, and is then judged by the environment alone.

Reply with one fenced block of Python that defines

    def {SIGNATURE} -> float

It is called after each step, and returns the bonus only, as a finite number.

- `obs` is the observation after the step, and `action` is the action that was taken.
- `env_reward` is the environment's own reward for the step. It is added for you.
- `terminated` and `truncated` say whether the episode has just ended.
- `info` is a dict that has only the fields listed for the environment.
- `memory` is a dict for your own use. It is empty when an episode starts.

You may import the standard library and NumPy. The function runs millions of times, so keep it \
quick. It has no network, and no access to the environment object."""

VOCABULARY = f"""\
Shaping functions tend to fail in three ways.

- {Label.FLOODING}: the agent collects bonuses without solving the task, because they are paid on \
every step or for something that it can repeat. Pay for each piece of progress once.
- {Label.MISUNDERSTANDING}: the code reads a field that `info` lacks, or takes an action for \
another. Use only what is listed.
- {Label.WEAK}: the bonuses are too small or too rare to change what the agent does. Pay more, or \
for earlier progress."""

REQUEST = "Revise the function, and reply with the whole of it."


def messages(description: Description, method: Method, earlier: Sequence[Round]) -> list[Json]:
    said = [("system", SYSTEM), ("user", _task(description))]
    for round in earlier if method.metrics else ():
        parts = list(_feedback(round, method))
        if round is earlier[-1]:
            parts += [VOCABULARY, REQUEST] if method.vocabulary else [REQUEST]
        said += [("assistant", _echo(round)), ("user", "\n\n".join(parts))]
    return [{"role": role, "content": content} for role, content in said]


def _task(description: Description) -> str:
    fields = "".join(f"\n- `{name}`: {meaning}" for name, meaning in description.info.items())
    aim = "succeed more often" if description.has_success else "earn more of the reward itself"
    parts = [
        f"The environment is {description.id}.",
        description.rules,
        f"`obs`: {description.observation}",
        f"`action`: {description.action}",
        f"`info` has these fields:{fields}" if fields else "`info` is empty.",
        f"An episode has at most {description.step_limit:,} steps." * bool(description.step_limit),
        f"Write a shaping function that helps the agent {aim}.",
    ]
    return "\n\n".join(filter(None, parts))


def _echo(round: Round) -> str:
    """Its reasoning is left out. Some endpoints refuse an empty message."""
    if round.code:
        return f"```python\n{round.code}```"
    return round.reply[:LONGEST_ECHO].strip() or "(no reply)"


def _feedback(round: Round, method: Method) -> Iterator[str]:
    seen = Measurement.stored_in(round)
    if round.problem:
        yield f"That could not be used. {round.problem}"
    elif seen.episodes:
        trained = f"PPO trained on it for {seen.episodes:,} episodes."
        yield f"{trained} In the last {min(seen.episodes, WINDOW)}:{_figures(seen)}"
    else:
        yield f"It failed a dry run, so it was not trained on. In random play:{_figures(seen)}"
    if method.diagnoses and seen.label:
        warnings = "".join(f"\n- {each.name}: {each.detail}" for each in seen.diagnostics)
        yield f"Diagnosis: {seen.label}.{warnings}"


def _figures(seen: Measurement) -> str:
    success = "" if seen.success_rate is None else f"\n- success rate: {seen.success_rate:.0%}"
    return (
        f"{success}\n- mean return with the bonus: {seen.mean_reward:.4g}"
        f"\n- mean return without it: {seen.mean_unshaped:.4g}"
        f"\n- mean length: {seen.mean_length:.0f} steps"
    )
