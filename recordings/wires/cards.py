"""A recording's one model, with the fields of both OpenAI's and Anthropic's lists."""

from inference.models import Model
from inference.shapes import Json


def listing(model: Model) -> Json:
    page = {"has_more": False, "first_id": model.name, "last_id": model.name}
    return {"object": "list", "data": [card(model, model.name)]} | page


def card(model: Model, name: str) -> Json:
    """It answers to any name, as it does in a call."""
    openai = {"object": "model", "owned_by": "rollyard"}
    anthropic = {"type": "model", "display_name": model.name, "lifecycle": "active"}
    times = {"created": int(model.created_at.timestamp()), "created_at": model.created_at}
    return {"id": name} | openai | anthropic | times
