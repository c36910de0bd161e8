"""An environment's calls to models. The hub makes and keeps them, so that a replay needs none."""

from collections.abc import Iterable
from functools import partial

from environments.masking import Mask
from environments.models import Release
from episodes import choking, outages
from episodes.runners import Faulted
from episodes.shapes import Fault, Json, ModelCall
from inference import lookup
from inference.calling import Caller
from inference.shapes import ContextFull, ModelFailed
from rollyard import HubError
from sandboxes.runner.model_api import CHAT

MOST_FOR_A_STEP = 100

UNRECORDED = Fault("hub", "exception", "It asked a model what the recorded episode did not.")
# The environment's fault and not the endpoint's, since the agent may have provoked it.
TOO_LONG = Fault("environment", "exception", "It sent a model more than that can read.")


class Broker:
    def __init__(self, release: Release, caller: Caller | None) -> None:
        self._release, self._caller = release, caller
        self._recorded: list[ModelCall] | None = None
        self.made: list[ModelCall] = []

    def take(self) -> list[ModelCall]:
        """The calls since the last time."""
        made, self.made = self.made, []
        return made

    def replay(self, calls: Iterable[ModelCall]) -> None:
        """Answer from these too, and from no model until `go_live`."""
        self._recorded = [*(self._recorded or ()), *calls]

    def go_live(self) -> None:
        self._recorded = None

    async def call(self, errand: Json, mask: Mask) -> ModelCall:
        """Raises `Faulted`."""
        name, request = self._read(errand)
        request = mask.json(request, free=True)
        if self._caller and self._recorded is None:
            call = await self._ask(self._caller, name, request)
        else:
            call = self._recall(name, request)
        self.made.append(call)
        if call.fault:
            raise Faulted(call.fault)
        return call

    def _read(self, errand: Json) -> tuple[str, Json]:
        declared = self._release.manifest.harness.models
        match errand:
            case _ if len(self.made) >= MOST_FOR_A_STEP:
                detail = f"It called models over {MOST_FOR_A_STEP} times in one step."
            case {"path": path} if path != CHAT:
                detail = f"It asked for {str(path)[:100]}, and the hub brokers only {CHAT}."
            case {"body": {"model": str(name), "messages": list()}} if name in declared:
                request = {key: value for key, value in errand["body"].items() if key != "model"}
                return declared[name], request
            case {"body": {"model": str(name), "messages": list()}}:
                detail = f"It called the model {name[:100]!r}, which harness.models does not name."
            case _:
                detail = "Its call to a model is not JSON with `model` and `messages`."
        raise Faulted(Fault("environment", "exception", detail))

    def _recall(self, name: str, request: Json) -> ModelCall:
        """By what was asked, since calls from several threads come in any order."""
        recorded = self._recorded or []
        for number, call in enumerate(recorded):
            if (call.model, call.request) == (name, request):
                return recorded.pop(number)
        raise Faulted(UNRECORDED)

    async def _ask(self, caller: Caller, name: str, request: Json) -> ModelCall:
        try:
            model = await outages.outlast(
                lambda: lookup.find_owned(self._release.environment.owner, name)
            )
            completion = await choking.complete(partial(caller.chat, model), request)
        except HubError as unknown:
            return ModelCall(name, request, fault=Fault("model", "exception", unknown.detail))
        except ContextFull:
            return ModelCall(name, request, fault=TOO_LONG)
        except choking.Choked as failure:  # Or an agent could escape a penalty by a content filter.
            detail = f"ModelFailed: {model} fails on this request, and answers others."
            fault = Fault("environment", "exception", detail, traceback=str(failure))
            return ModelCall(name, request, fault=fault)
        except ModelFailed as failure:
            # The endpoint's own words may quote the request, and so an answer.
            detail = f"ModelFailed: the environment's model {model} gave no answer."
            detail = choking.with_outlook(detail, failure)
            fault = Fault("model", failure.kind, detail, traceback=str(failure))
            return ModelCall(name, request, fault=fault)
        return ModelCall(name, request, completion.document, completion.text, completion.usage)
