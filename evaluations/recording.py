"""Record a job's episodes where that can be done, and play the others all the same."""

import asyncio
import functools
from collections.abc import Callable

from evaluations.harness import Chat, RecordedChat
from inference.calling import Caller
from inference.models import Model
from inference.shapes import BadTokens, Completion, Json, ModelFailed, NoTokens
from rollyard import AsyncClient, HubError
from rollyard._client.seats import is_refusal

MOST_REASONS = 10
# With these an endpoint may refuse the route of token ids, and still chat.
_NO_ROUTE = 401, 403, 404, 405, 410, 501
_UNFIT_MODEL = "bad_tokenizer", "no_token_ids"


class Chats:
    """Gives each episode of one job its way to the model."""

    def __init__(self, client: AsyncClient, log: Callable[[str], None], *, records: bool) -> None:
        self._client = client
        self._log = log
        self._records = records
        self._caller = Caller()
        self._has_opened = self._has_recorded = False
        self._first_opening = asyncio.Lock()
        self._reasons: set[str] = set()

    def of(self, episode: str, model: Model) -> Chat:
        """Its recording is left open, for the job to close once the episode has ended."""
        direct = functools.partial(self._caller.chat, model)
        if not (self._records and model.api == Model.Api.TOKENS):
            return direct
        wanted = {"model": str(model), "episode": episode}
        prices = model.input_price, model.output_price
        recorded = RecordedChat(self._client, wanted, prices, keeps_reasoning=False)
        is_recorded = True

        async def chat(request: Json) -> Completion:
            nonlocal is_recorded
            pinned = request | {"served_as": model.served_as}  # A score is of one model.
            if is_recorded and (reply := await self._through(recorded, pinned)):
                return reply
            is_recorded = False
            await recorded.discard()
            return await direct(request)

        return chat

    async def close(self) -> None:
        await self._caller.close()

    async def _through(self, recorded: RecordedChat, request: Json) -> Completion | None:
        """None if it cannot be recorded."""
        try:
            if not await self._may_record(recorded):
                return None
            reply = await recorded(request)
        except HubError as error:
            if not is_refusal(error):
                raise
            self._note(str(error), of_all=error.code in _UNFIT_MODEL)
        except ModelFailed as failure:
            # From an endpoint that has given ids, the same is a fault.
            if self._has_recorded or not _lacks_ids(failure):
                raise
            self._note(str(failure), of_all=True)
        else:
            self._has_recorded = True
            return reply
        return None

    async def _may_record(self, recorded: RecordedChat) -> bool:
        """One episode goes first, or each would have the hub download the same tokenizer."""
        async with self._first_opening:
            if self._records and not self._has_opened:
                await recorded.open()
                self._has_opened = True
        return self._records

    def _note(self, reason: str, *, of_all: bool) -> None:
        if of_all and self._records:
            self._records = False
            self._log(f"Episodes are not recorded. {reason}")
        elif not of_all and reason not in self._reasons and len(self._reasons) < MOST_REASONS:
            self._reasons.add(reason)
            self._log(f"Some episodes are not recorded. {reason}")


def _lacks_ids(failure: ModelFailed) -> bool:
    return isinstance(failure, NoTokens | BadTokens) or failure.status in _NO_ROUTE
