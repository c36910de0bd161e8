"""A model's failure as the proxy tells it, in full enough for a client to raise it again."""

from inference.shapes import BadTokens, Json, ModelFailed, NoTokens
from rollyard import HubError

CODE = "model_failed"
# A request with this header takes it on itself to fail the recording's episode.
HANDLED = "x-handles-faults"

_CAUSES = {"bad_tokens": BadTokens, "no_tokens": NoTokens, "endpoint": ModelFailed}


def of_hanging_up(model: str, timeout: float, waited: float) -> ModelFailed | None:
    """The usual clients time out before the hub has spent its tries on an engine that hangs."""
    if waited < timeout / 2:
        return None
    detail = f"{model} had not answered in {waited:,.0f} s, when the agent gave up."
    return ModelFailed(detail, "timeout")


def refusal(failure: ModelFailed) -> HubError:
    """To be raised from the failure."""
    return HubError(502, CODE, str(failure), "Nothing was recorded of this call.")


def details(error: HubError) -> Json:
    """What the error's body has beside the usual fields."""
    if error.code != CODE or not isinstance(failure := error.__cause__, ModelFailed):
        return {}
    cause = next(name for name, kind in _CAUSES.items() if isinstance(failure, kind))
    facts = {name: getattr(failure, name) for name in ("kind", "lasting", "gist", "status")}
    return {"failure": {"cause": cause} | facts}


def failure(body: Json) -> ModelFailed:
    facts = dict(body["failure"])
    return _CAUSES[facts.pop("cause")](body["detail"], **facts)
