"""Call a model: within its concurrency limit, and again where that may help."""

from __future__ import annotations

import asyncio
import random
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Self

from django import db

from accounts import encryption, outbound
from inference import hosted, multimodal, refusals, sending, tokens
from inference.engine.images import Image
from inference.gates import Gate
from inference.models import Model
from inference.refusals import Refusal
from inference.sending import Answer, Call
from inference.shapes import (
    BadTokens,
    Completion,
    ContextFull,
    Generation,
    Json,
    ModelFailed,
    NoImages,
    NoTokens,
    Rejected,
)

if TYPE_CHECKING:
    import aiohttp

FIRST_REST = 0.5
LONGEST_REST = 30
# An endpoint that asks for more is not called early. The call fails instead.
LONGEST_RETRY_AFTER = 120
MOST_QUOTED = 500

_FAILURES = {"bad_tokens": BadTokens, "no_tokens": NoTokens, "no_images": NoImages}
_jitter = random.SystemRandom()


class Caller:
    """One for each event loop. It holds the connections, and its shares of models' limits."""

    def __init__(self) -> None:
        # By whether the outbound guard applies.
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        self._thread = ThreadPoolExecutor(1, "models")
        self._gates: dict[int, Gate] = {}
        # What each endpoint has said that it calls a field. None leaves the field out.
        self._wordings: defaultdict[tuple[str, str], dict[str, str | None]] = defaultdict(dict)
        self._is_closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Calls that are under way are cancelled, since their models have not failed."""
        was_closed, self._is_closed = self._is_closed, True
        if self._sessions and not was_closed:
            sessions = [session.close() for session in self._sessions.values()]
            await asyncio.gather(*sessions, *(gate.close() for gate in self._gates.values()))
            self._thread.submit(db.connections.close_all)
            self._thread.shutdown(wait=False)

    async def chat(self, model: Model, request: Json) -> Completion:
        """`request` is a chat completion's body, without `model`. Raises `ModelFailed`."""
        return await self._call(model, sending.chat(model, request))

    async def generate(
        self, model: Model, prompt: Sequence[int], settings: Json, images: Sequence[Image] = ()
    ) -> Generation:
        """`settings` are vLLM's sampling fields, sent as they are. Raises `ModelFailed`."""
        if images:
            return await self._call(model, multimodal.call(model, prompt, images, settings))
        return await self._call(model, tokens.call(model, prompt, settings))

    async def context(self, model: Model) -> int | None:
        """Tokens of prompt and reply, where the endpoint lists that. Raises `ModelFailed`."""
        return await self._call(model, tokens.context_call(model))

    async def _call(self, model: Model, call: Call[Answer]) -> Answer:
        key, tries = _key(model), 0
        while True:
            try:
                return await self._try(model, key, call)
            except Refusal as refusal:
                self._require_open()
                tries += 1
                if tries > model.retries or (rest := rest_after(refusal, tries)) is None:
                    raise _failure(model, key, refusal, tries) from None
            await asyncio.sleep(rest)

    async def _try(self, model: Model, key: str, call: Call[Answer]) -> Answer:
        self._require_open()
        session = self._session(guarded=not hosted.is_permit(key, model.url))
        if not (gate := self._gates.get(model.id)):
            gate = self._gates[model.id] = Gate(model, self._thread)
        async with gate.place():
            try:
                return await self._send(session, model, key, call)
            except Refusal as refusal:
                if refusal.outlook == "passing" and refusal.retry_after and _is_soon(refusal):
                    gate.pause(refusal.retry_after)
                raise

    async def _send(
        self, session: aiohttp.ClientSession, model: Model, key: str, call: Call[Answer]
    ) -> Answer:
        wording = self._wordings[model.url, model.served_as]
        while True:
            self._require_open()
            body = _body(model, call, wording)
            try:
                return await sending.send(session, model, key, call, body)
            except Refusal as refusal:
                pliable = call.pliable.intersection(body or ())
                if not (learnt := refusals.rewording(refusal, pliable)):
                    raise
                wording |= learnt

    def _session(self, *, guarded: bool) -> aiohttp.ClientSession:
        if guarded not in self._sessions:
            self._sessions[guarded] = outbound.new_session(guarded=guarded)
        return self._sessions[guarded]

    def _require_open(self) -> None:
        if self._is_closed:
            raise asyncio.CancelledError


def rest_after(refusal: Refusal, tries: int) -> float | None:
    """None means give up. The jitter keeps calls that failed together from returning together."""
    if refusal.outlook != "passing" or not _is_soon(refusal):
        return None
    if refusal.retry_after:
        return refusal.retry_after + _jitter.uniform(0, FIRST_REST)
    return min(FIRST_REST * 2.0 ** (tries - 1), LONGEST_REST) * _jitter.uniform(0.5, 1)


def _is_soon(refusal: Refusal) -> bool:
    return (refusal.retry_after or 0) <= LONGEST_RETRY_AFTER


def _key(model: Model) -> str:
    try:
        return model.ciphertext and encryption.decrypt(model.ciphertext)
    except encryption.Undecryptable:
        detail = (
            f"The key of {model.name} was stored under another ROLLYARD_SECRET_KEY. "
            "The operator has to restore that one, or a writer has to set the key again."
        )
        raise ModelFailed(detail, lasting=True) from None


def _body(model: Model, call: Call[object], wording: dict[str, str | None]) -> Json | None:
    if (request := call.body) is None:
        return None
    names: dict[str, str | None] = {"stream": None, "stream_options": None}
    names |= {field: name for field, name in wording.items() if field in call.pliable}
    body = {name: value for field, value in request.items() if (name := names.get(field, field))}
    return body | {"model": model.served_as}


def _failure(model: Model, key: str, refusal: Refusal, tries: int) -> ModelFailed:
    said = refusal.said.replace(key, sending.HIDDEN) if key else refusal.said
    said = "".join(filter(str.isprintable, " ".join(said[:MOST_QUOTED].split()))).rstrip(".")
    sentences = [
        f"{model.name} {refusal.what}{said and ': '}{said}.",
        "" if _is_soon(refusal) else f"It asks for a wait of {refusal.retry_after:,.0f} s.",
        f"It was tried {tries} times." if tries > 1 else "",
        refusal.advice,
    ]
    detail = " ".join(filter(None, sentences))
    if refusal.outlook == "context":
        return ContextFull(detail)
    otherwise = Rejected if refusal.status in (400, 413, 422) else ModelFailed
    return _FAILURES.get(refusal.outlook, otherwise)(
        detail,
        "timeout" if refusal.is_timeout else "exception",
        lasting=refusal.outlook in ("lasting", "no_tokens") or not _is_soon(refusal),
        gist=f"{model.name} {refusal.what}.",
        status=refusal.status,
    )
