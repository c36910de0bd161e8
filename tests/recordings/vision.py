"""A scripted model that takes images, as vLLM's route for them does."""

import base64
import hashlib

from tests.recordings.recorded import Exchange, user
from tests.recordings.vocabulary import END, encode

ROUTE = "/inference/v1/generate"
(MARK,) = encode("<|endoftext|>")
PNG = b"\x89PNG\r\n\x1a\n"
CAT, DOG, WIDE = PNG + b"cat", PNG + b"dog", b"\xff\xd8\xff" + b"a wider picture"


class VisionModel:
    """An image becomes as many tokens as it has bytes."""

    def __init__(self, text):
        self.text, self.exchanges, self.tamper = text, [], lambda reply: None
        text.scripted.routes[ROUTE] = self._generate

    def _generate(self, body):
        urls = (part["url"].partition(",")[2] for part in body["content_parts"])
        pictures, prompt, ranges = map(base64.b64decode, urls), [], []
        for token in body["token_ids"]:
            if token == MARK and (picture := next(pictures, None)):
                ranges.append({"offset": len(prompt), "length": len(picture)})
                prompt += [MARK] * (len(picture) - 1)
            prompt.append(token)
        turn = self.text.script(body)
        ids = [*encode(turn), END] if isinstance(turn, str) else turn
        logprobs = [-len(self.exchanges) - (at + 1) / 64 for at in range(len(ids))]
        self.exchanges.append(Exchange(prompt, ids, logprobs, body))
        entries = [
            {"token": f"token_id:{token}", "logprob": logprob}
            for token, logprob in zip(ids, logprobs, strict=True)
        ]
        content = [entry | {"top_logprobs": [entry]} for entry in entries]
        choice = {"token_ids": ids, "logprobs": {"content": content}, "finish_reason": "stop"}
        reply = {"model": body["model"], "choices": [choice], "prompt_token_ids": prompt}
        self.tamper(reply := reply | {"mm_placeholders": {"image": ranges}})
        return reply


def linked(url):
    return {"type": "image_url", "image_url": {"url": url, "detail": "auto"}}


def parts(*given):
    return [
        {"type": "text", "text": each}
        if isinstance(each, str)
        else linked("data:image/png;base64," + base64.b64encode(each).decode())
        for each in given
    ]


def shows(*given):
    return user(parts(*given))


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def listed(sequence):
    return [image["sha256"] for image in sequence["images"]]
