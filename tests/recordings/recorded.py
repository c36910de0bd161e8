"""A scripted model that speaks in token ids, and recordings of it."""

import inspect
import json
from typing import NamedTuple

import openai

from recordings import lifecycle
from tests.recordings import vocabulary
from tests.recordings.vocabulary import END, encode

CONTEXT = 4096
WEATHER = {
    "type": "function",
    "function": {
        "name": "weather",
        "description": "Today's.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
    },
}


class Exchange(NamedTuple):
    """What the engine received and produced."""

    prompt: list
    ids: list
    logprobs: list
    body: dict


class TokenModel:
    """`script` takes a request's body. It gives a text, to which the end of the turn is added,
    or the very ids, or a whole response. `tamper` may then change the reply's choice."""

    def __init__(self, scripted, script=lambda body: "hello"):
        self.scripted, self.script, self.tamper = scripted, script, lambda choice: None
        self.exchanges = []
        scripted.routes["/v1/completions"] = self._complete
        scripted.routes["/v1/models"] = lambda body: {
            "data": [{"id": "small", "max_model_len": CONTEXT}]
        }

    def says(self, *turns):
        left = iter(turns)
        self.script = lambda body: next(left)

    def register(self, user, tokenizer, name=None, **fields):
        given = {"api": "tokens", "served_as": "small", "tokenizer": tokenizer, "retries": 0}
        return self.scripted.register(user, name, **given | fields)

    async def _complete(self, body):
        turn = self.script(body)
        turn = await turn if inspect.isawaitable(turn) else turn
        if not isinstance(turn, str | list):
            return turn
        ids = ([*encode(turn), END] if isinstance(turn, str) else turn)[: body["max_tokens"]]
        # No two are alike, so a log-probability tells which token it was given for.
        logprobs = [-len(self.exchanges) - (at + 1) / 8192 for at in range(len(ids))]
        self.exchanges.append(Exchange(body["prompt"], ids, logprobs, body))
        choice = {
            "token_ids": ids,
            "prompt_token_ids": body["prompt"],
            "logprobs": {"token_logprobs": list(logprobs)},
            "finish_reason": "stop" if ids[-1] == END else "length",
        }
        self.tamper(choice)
        return {"model": body["model"], "choices": [choice]}


class Recording:
    def __init__(self, user, model, **options):
        response = user.http.post("/api/v1/recordings", json={"model": model, **options})
        assert response.status_code == 201, response.text
        self.user, self.model, opened = user, model, response.json()
        self.id, self.base_url, self.api_key = opened["id"], opened["base_url"], opened["api_key"]
        self.path = f"/api/v1/recordings/{self.id}"

    def openai(self, **options):
        return openai.OpenAI(base_url=self.base_url, api_key=self.api_key, **options)

    def post(self, *messages, route="chat/completions", **body):
        headers = {"Authorization": f"Bearer {self.api_key}"}
        body = {"model": "any", "messages": messages} | body
        return self.user.http.post(f"{self.base_url}/{route}", json=body, headers=headers)

    def chat(self, *messages, **body):
        """The reply's message."""
        response = self.post(*messages, **body)
        assert response.status_code == 200, response.text
        return response.json()["choices"][0]["message"]

    def read(self):
        return self.user.get(f"recordings/{self.id}")

    def sequences(self):
        return self.user.get(f"recordings/{self.id}/sequences")["results"]


def user(text):
    return {"role": "user", "content": text}


def results(reply, *texts):
    return [
        {"role": "tool", "tool_call_id": call["id"], "content": text}
        for call, text in zip(reply["tool_calls"], texts, strict=True)
    ]


def calling(*cities):
    """As a model writes calls of the weather tool."""
    calls = (json.dumps({"name": "weather", "arguments": {"city": city}}) for city in cities)
    return "".join(f"<tool_call>\n{call}\n</tool_call>" for call in calls)


def trained(sequence):
    """The text under the mask."""
    pairs = zip(sequence["token_ids"], sequence["loss_mask"], strict=True)
    return vocabulary.spell([token for token, mask in pairs if mask])


def row(maker, model, episode=None):
    """For tests that use the database themselves."""
    return lifecycle.begin(maker, model, episode and episode.id)[0]
