"""Call a model once, so that a wrong URL, key or id shows before an evaluation rests on it."""

import asyncio
import copy
import time

from django.dispatch import Signal
from msgspec import Struct, structs

from accounts import access
from accounts.models import Scope, User
from inference.calling import Caller
from inference.models import Model
from inference.shapes import ModelFailed
from nodes import connections
from rollyard import HubError

PROMPT = "Say hello in one short sentence."
MOST_TOKENS = 256
MOST_SECONDS = 60
# It leaves an unlikely token as the only one to draw, so its log-probability is 0 if it is that
# of the distribution that was sampled. Every vocabulary has these ids.
PROBE = [17, 5, 63]
CERTAIN = {"max_tokens": 1, "temperature": 1.0, "top_k": 1, "logit_bias": {42: 100}}
RAW_LOGPROBS = (
    "Its log-probabilities ignore the sampling settings, so they are right only at temperature 1 "
    "with no top-k, top-p or penalty. Start vLLM with --logprobs-mode processed_logprobs."
)

# With `model`. A receiver raises `HubError` if it cannot use that model's tokenizer.
tokenizer_needed = Signal()


class Recordable(Struct):
    ok: bool
    error: str = ""
    warning: str = ""


class Check(Struct):
    ok: bool
    seconds: float
    error: str = ""
    reply: str = ""
    reasoning: str = ""
    finish_reason: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    # Only for a model with the `tokens` API that has answered.
    recordable: Recordable | None = None


def check(user: User, model: Model, prompt: str = "") -> Check:
    """With no retries, since someone is waiting. It spends the owner's key, as playing does."""
    access.require_scope(user, Scope.PLAY)
    once = copy.copy(model)
    once.retries = 0
    connections.give_back()
    outcome = asyncio.run(_check(once, prompt or PROMPT))
    if outcome.ok and model.api == Model.Api.TOKENS:
        outcome.recordable = _recordable(once)
    return outcome


async def _check(model: Model, prompt: str) -> Check:
    request = {"messages": [{"role": "user", "content": prompt}], "max_tokens": MOST_TOKENS}
    async with Caller() as caller:
        began = time.monotonic()
        try:
            answer = await asyncio.wait_for(caller.chat(model, request), MOST_SECONDS)
        except ModelFailed as failure:
            return Check(False, time.monotonic() - began, str(failure))
        except TimeoutError:
            error = f"{model.name} did not answer in {MOST_SECONDS} s. Other calls may be ahead."
            return Check(False, time.monotonic() - began, error)
        said = answer.text, answer.reasoning, answer.finish_reason
        return Check(True, time.monotonic() - began, "", *said, *structs.astuple(answer.usage))


def _recordable(model: Model) -> Recordable:
    try:
        logprob = asyncio.run(_logprob_of_a_certainty(model))
        tokenizer_needed.send(Model, model=model)
    except (ModelFailed, HubError) as failure:
        return Recordable(False, str(failure))
    except TimeoutError:
        return Recordable(False, f"{model.name} gave no token in {MOST_SECONDS} s.")
    return Recordable(True, warning=RAW_LOGPROBS if logprob < -1e-3 else "")


async def _logprob_of_a_certainty(model: Model) -> float:
    async with Caller() as caller, asyncio.timeout(MOST_SECONDS):
        return (await caller.generate(model, PROBE, CERTAIN)).logprobs[0]
