"""The settings that a call is sampled with."""

from inference.engine.requests import check_length
from inference.shapes import Json
from recordings.shapes import Ask

# Always sent, or vLLM would put the model's own in their place, and nobody would know them.
NEUTRAL: Json = {
    "temperature": 1.0,
    "top_p": 1.0,
    "top_k": 0,
    "min_p": 0.0,
    "repetition_penalty": 1.0,
    "frequency_penalty": 0.0,
    "presence_penalty": 0.0,
}
OPTIONAL = (
    *("seed", "logit_bias", "stop_token_ids", "ignore_eos", "min_tokens"),
    *("response_format", "structured_outputs"),
)
# For a request that names no limit, to an engine that does not state its context.
MAX_TOKENS = 4096


def settings(ask: Ask, overrides: Json, prompt: int, context: int | None) -> Json:
    """Agents ask for as much as a frontier model can write, so the limit shrinks to fit."""
    asked = {name: getattr(ask, name) for name in (*NEUTRAL, *OPTIONAL)}
    asked["stop"] = stops(ask) or None
    given = {name: value for name, value in asked.items() if value is not None}
    if context:
        check_length(prompt, None, context)
    limits = ask.max_completion_tokens or ask.max_tokens, overrides.get("max_tokens")
    most = min(filter(None, [*limits, context and context - prompt]), default=MAX_TOKENS)
    return NEUTRAL | given | overrides | {"max_tokens": most}


def for_choice(settings: Json, choice: int) -> Json:
    """Under one seed, every choice would be the same."""
    return settings | {"seed": settings["seed"] + choice} if "seed" in settings else settings


def stops(ask: Ask) -> list[str]:
    return list(filter(None, [ask.stop] if isinstance(ask.stop, str) else ask.stop or []))
