"""A client that never got its reply asks again, and is given the one that was stored.

A second sample would leave the first as a fork: tokens that nobody acted on, trained with the
episode's advantage.
"""

import msgspec

from inference.shapes import Expansion, Generation, Json, Usage
from recordings import drafting, sampling
from recordings.drafting import Draft
from recordings.shapes import Choice
from recordings.tokenizing.rendering import Renderer
from recordings.tree import Node, Tree

# OpenAI's and Anthropic's clients count their tries in this, from 0.
HEADER = b"x-stainless-retry-count"


def is_resent(header: str) -> bool:
    return header not in ("", "0")


def stored(renderer: Renderer, tree: Tree, draft: Draft, settings: Json) -> list[Choice]:
    """Those of the latest like request that nothing follows. Empty if there is none."""
    if draft.ask.top_logprobs:  # The alternatives are not stored.
        return []
    wanted = [sampling.for_choice(settings, choice) for choice in range(draft.ask.n or 1)]
    alike = [node for node in tree.children(draft.parent) if _asked_the_same(node, draft)]
    latest = alike[-len(wanted) :]
    if _plain([node.sample.sampling for node in latest]) != _plain(wanted):
        return []
    choices = [_choice(renderer, draft, node) for node in latest if not tree.children(node)]
    found = [choice for choice in choices if choice]
    return found if len(found) == len(wanted) else []


def _asked_the_same(node: Node, draft: Draft) -> bool:
    sent = node.unexpanded()[: -len(node.sample.ids)]
    return node.marks[:-1] == draft.marks and sent.tolist() == draft.prompt.ids.tolist()


def _plain(settings: list[Json]) -> object:
    """As it is once it has been stored."""
    return msgspec.json.decode(msgspec.json.encode(settings))


def _choice(renderer: Renderer, draft: Draft, node: Node) -> Choice | None:
    """Whether its last token was a stop token is not stored, but the reply's mark tells."""
    for stop_reason in None, int(node.sample.ids[-1]):
        generation = _generation(node, stop_reason)
        reply = drafting.read(renderer, draft, generation, node.sample.sampling)
        if reply.mark == node.marks[-1]:
            return reply.choice._replace(number=node.number)
    return None


def _generation(node: Node, stop_reason: int | None) -> Generation:
    sample, prompt = node.sample, node.ids()[: node.prompt_length].tolist()
    spans = [(image.start, image.end) for image in node.images()]
    return Generation(
        token_ids=sample.ids.tolist(),
        logprobs=sample.logprobs.tolist(),
        finish_reason=sample.finish_reason,
        stop_reason=stop_reason,
        alternatives=[],
        weight_versions=sample.weight_versions,
        routing=sample.routing,
        usage=Usage(len(prompt), len(sample.ids)),
        expansion=Expansion(prompt, spans) if spans else None,
    )
