"""How a chat template marks an image, and whether a prompt has one such mark for each."""

from collections import Counter

import numpy as np

from inference.engine.prompts import Prompter
from inference.engine.requests import ChatRequest
from inference.shapes import Json
from recordings.tree import ID, Ids, shared_ids
from rollyard import HubError

_TEXT: Json = {"type": "text", "text": "Look."}
_IMAGE: Json = {"type": "image", "sha256": ""}


class Placeholders:
    def __init__(self, prompter: Prompter) -> None:
        ids = _one_more_image(prompter)
        self._text = prompter.spell(*ids)
        # Ordinary tokens, such as a line's end, also stand elsewhere.
        self._tokens = Counter(filter(prompter.is_added, ids))

    def require_support(self) -> None:
        if not self._tokens:
            detail = "The model's chat template has no place for an image."
            raise HubError(400, "images_unsupported", detail, "Use a vision model, or only text.")

    def written_in(self, messages: list[Json]) -> list[Json]:
        """Many templates know images only in a user's turn, so elsewhere the text has the mark."""
        return [
            message | {"content": "".join(p.get("text", self._text) for p in message["content"])}
            if message["role"] != "user" and isinstance(message["content"], list)
            else message
            for message in messages
        ]

    def fit(self, prompt: Ids, images: int) -> bool:
        """The engine gives images to the first marks that it finds, whoever wrote those."""
        return not images or all(
            np.count_nonzero(prompt == token) == images * each
            for token, each in self._tokens.items()
        )

    def require_fit(self, prompt: Ids, images: int) -> None:
        if not self.fit(prompt, images):
            detail = (
                f"The prompt does not have one {self._text.strip()} for each of its images: "
                "a message's text holds such a token, or the chat template leaves an image out."
            )
            raise HubError(400, "invalid_request", detail, "Remove the token from the text.")


def _one_more_image(prompter: Prompter) -> list[int]:
    """The ids that a second image adds to a prompt."""

    def ids(images: int) -> Ids:
        message = {"role": "user", "content": [_TEXT, *[_IMAGE] * images]}
        return np.array(prompter.encode_rendered(prompter.render([message], ChatRequest([]))), ID)

    try:
        one, two = ids(1), ids(2)
    except HubError:
        return []
    start = shared_ids(one, two)
    added: list[int] = two[start : start + max(len(two) - len(one), 0)].tolist()
    return added
