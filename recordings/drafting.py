"""One call with no database and no engine: its prompt, its reply as a message, and its node."""

import dataclasses
from typing import NamedTuple

import numpy as np

from inference import multimodal
from inference.engine import images, prompts
from inference.engine.images import Image
from inference.engine.requests import Call, CalledFunction, Message
from inference.engine.turns import Turn
from inference.shapes import Generation, Json
from recordings import forks, marks, sampling
from recordings.marks import Mark
from recordings.shapes import Ask, Choice
from recordings.tokenizing.rendering import Prompt, Renderer
from recordings.tree import ID, LOGPROB, Ids, Node, Sample, Sent, Shown, Tree, shared_ids


class Draft(NamedTuple):
    """A request, placed in the tree and rendered."""

    ask: Ask
    parent: Node | None
    marks: list[Mark]
    setting: str
    prompt: Prompt
    # How many of the prompt's ids are the parent's.
    reused: int
    # What the agent wrote as the beginning of the reply.
    words: str
    images: list[Image]


class Reply(NamedTuple):
    choice: Choice
    mark: Mark
    is_whole: bool
    sample: Sample


def draft(renderer: Renderer, tree: Tree, ask: Ask, *, reuse: bool) -> Draft:
    if shown := images.of(ask.messages):
        renderer.placeholders.require_support()
    messages = prompts.plain(ask.messages, shown)
    words = messages.pop()["content"] if ask.continue_final_message else ""
    asked = marks.of(messages)
    setting = marks.digest([ask.tools or [], ask.chat_template_kwargs or {}]).hex()
    parent, known = tree.match(asked)
    messages, bridged = renderer.placeholders.written_in(messages), None
    if reuse and parent and parent.is_whole and parent.setting == setting:
        bridged = renderer.bridge(parent.unexpanded(), messages, known, ask, words)
    if bridged and not renderer.placeholders.fit(bridged.ids, len(shown)):
        bridged = None  # The model may have sampled a placeholder.
    prompt = bridged or renderer.afresh(messages, ask, words)
    renderer.placeholders.require_fit(prompt.ids, len(shown))
    reused = parent.length if parent and bridged else 0
    return Draft(ask, parent, asked[known:], setting, prompt, reused, words, shown)


def read(renderer: Renderer, draft: Draft, generation: Generation, settings: Json) -> Reply:
    text, stopped_by = _text(renderer, generation, sampling.stops(draft.ask))
    turn = Turn.answering(draft.ask, draft.prompt.opening)
    said: Json = {"content": "", "reasoning_content": "", "tool_calls": []}
    said |= turn.add(text, last=True)
    if generation.expansion:
        generation.alternatives = [_spelt(renderer, each) for each in generation.alternatives]
    spelt = generation.token_ids if draft.ask.logprobs else []
    choice = Choice(
        number=0,
        content=said["content"].removeprefix(draft.words),
        reasoning=said["reasoning_content"] if draft.ask.include_reasoning else "",
        calls=said["tool_calls"],
        stopped_by=stopped_by,
        generation=generation,
        spellings=[renderer.prompter.spell(token) for token in spelt],
    )
    return Reply(choice, _mark(said), not turn.withheld_calls, _sample(generation, settings))


def node(tree: Tree, draft: Draft, reply: Reply) -> Node:
    """As the tree's next. Other calls may have joined it since the draft was made."""
    prompt, shown = _as_read(draft, reply.choice.generation)
    base, kept = tree.best_base(draft.parent, prompt, shown)
    made = Node(
        number=len(tree.nodes),
        parent=draft.parent,
        marks=[*draft.marks, reply.mark],
        setting=draft.setting,
        is_whole=reply.is_whole,
        fork=None,
        base=base,
        kept=kept,
        added=prompt[kept:].copy(),
        sample=reply.sample,
        shown=tuple(image for image in shown if image.start >= kept),
        sent=_as_sent(draft) if shown else None,
    )
    return dataclasses.replace(made, fork=forks.why(tree, made)) if tree.is_fork(made) else made


def _as_read(draft: Draft, generation: Generation) -> tuple[Ids, list[Shown]]:
    if not (expansion := generation.expansion):
        return draft.prompt.ids, []
    placed = zip(draft.images, expansion.spans, strict=True)
    return np.array(expansion.ids, ID), [Shown(image.sha256, *span) for image, span in placed]


def _as_sent(draft: Draft) -> Sent:
    kept = shared_ids(draft.parent.unexpanded(), draft.prompt.ids) if draft.parent else 0
    return Sent(kept, draft.prompt.ids[kept:].copy())


def _spelt(renderer: Renderer, alternatives: dict[str, float]) -> dict[str, float]:
    def spelt(name: str) -> str:
        named = multimodal.BY_ID.fullmatch(name)
        return renderer.prompter.spell(int(named[1])) if named else name

    return {spelt(name): logprob for name, logprob in alternatives.items()}


def _text(renderer: Renderer, generation: Generation, stops: list[str]) -> tuple[str, str | None]:
    """What the agent is shown, and the stop string at which that was cut."""
    by_token = isinstance(generation.stop_reason, int)
    text = renderer.prompter.decode(generation.token_ids[: -1 if by_token else None])
    found = [(text.find(stop), stop) for stop in stops if stop in text]
    end, stop = min(found, default=(len(text), None))
    return text[:end], stop


def _mark(said: Json) -> Mark:
    """Of the reply as an agent would send it back."""
    calls = [Call(CalledFunction(**call["function"])) for call in said["tool_calls"]]
    message = Message("assistant", said["content"], said["reasoning_content"], calls)
    return marks.of(prompts.plain([message]))[0]


def _sample(generation: Generation, settings: Json) -> Sample:
    return Sample(
        ids=np.array(generation.token_ids, ID),
        logprobs=np.array(generation.logprobs, LOGPROB),
        sampling=settings,
        weight_versions=generation.weight_versions,
        finish_reason="length" if generation.finish_reason == "length" else "stop",
        routing=generation.routing,
    )
