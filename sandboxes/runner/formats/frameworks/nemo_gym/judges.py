"""Send a server's calls of model servers to the hub's broker, which speaks chat completions."""

import importlib
import json
import types
from typing import Any, NoReturn

from .... import model_api
from ....wire import Json
from ..base import Unfit

_RESPONSES = "/v1/responses"


class Answer:
    """As much of aiohttp's response as servers use. A call that fails ends the episode instead."""

    ok, status = True, 200

    def __init__(self, body: bytes) -> None:
        self._body = body
        self.cookies: Json = {}
        self.headers = {"Content-Type": "application/json"}
        self.content = types.SimpleNamespace(read=self.read)

    async def read(self) -> bytes:
        return self._body

    async def text(self) -> str:
        return self._body.decode()

    async def json(self, **options: Any) -> Any:
        return json.loads(self._body)

    def raise_for_status(self) -> None:
        pass


def client(config: Json, head: Json) -> Any:
    kind = importlib.import_module("nemo_gym.server_utils").ServerClient
    kind.request = _request
    kind.poll_for_status = _refuse_to_poll
    whole = importlib.import_module("omegaconf").OmegaConf.create(config)
    return kind(head_server_config=head, global_config_dict=whole)


def _refuse_to_poll(client: Any, server_name: str, **options: Any) -> NoReturn:
    """Or it would wait for ever."""
    raise Unfit(f"It waits for {server_name} to listen on a port. The hub only brokers calls.")


async def _request(
    client: Any, server_name: str, url_path: str, method: str, **sent: Any
) -> Answer:
    body = sent.get("json") or {}
    if not isinstance(body, dict):
        body = body.model_dump(mode="json", exclude_unset=True)
    body = body | {"model": server_name}
    return Answer(_respond(body) if url_path.endswith(_RESPONSES) else _relay(url_path, body))


def _respond(body: Json) -> bytes:
    """With the converter that NeMo Gym's own model servers use."""
    shapes = importlib.import_module("nemo_gym.openai_utils")
    kind = importlib.import_module("nemo_gym.responses_converter").ResponsesConverter
    converter = kind(return_token_id_information=False)
    asked = shapes.NeMoGymResponseCreateParamsNonStreaming.model_validate(body)
    chat = converter.responses_to_chat_completion_create_params(asked)
    reply = json.loads(_relay(model_api.CHAT, chat.model_dump(mode="json", exclude_unset=True)))
    completion = shapes.NeMoGymChatCompletion.model_validate(reply)
    return str(converter.chat_completion_to_response(asked, completion).model_dump_json()).encode()


def _relay(path: str, body: Json) -> bytes:
    return json.dumps(model_api.ask(path, body)).encode()
