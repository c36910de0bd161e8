"""One episode as an export holds it. docs/exporting.md describes each field."""

from collections.abc import Sequence

import msgspec

from episodes.exports import chat
from episodes.models import Episode, Step
from episodes.shapes import Json, Message
from episodes.showing import representations, scores, spending, trajectories
from episodes.showing.scores import Sight

FORMAT_VERSION = 1
# Null once it has expired, where an empty list would say that nothing happened.
EXPIRING = (
    "task tools messages step_rewards settlement step_messages tool_changes injected turns usage"
    " model_calls"
)


def assemble(episode: Episode, steps: Sequence[Step], sight: Sight) -> Json:
    head = {"format_version": FORMAT_VERSION, **summary(episode, is_open=sight >= Sight.OPEN)}
    head["scores"] = scores.shown(episode, sight)
    if episode.expired_at:
        return head | dict.fromkeys(EXPIRING.split())
    turns = [step.action.get("turn") for step in steps]
    told = zip(turns, (step.model_calls for step in steps), strict=True)
    return head | {
        "task": episode.opening.shown_task,
        "tools": chat.tools(trajectories.opening_tools(episode).tools),
        **_trajectory(episode, steps),
        "turns": [turn and _without_reasoning(turn) for turn in turns],
        "usage": msgspec.to_builtins(spending.add_up(episode, told, head["scores"])),
        "model_calls": _model_calls(episode, steps) if sight == Sight.WRITER else None,
    }


def summary(episode: Episode, *, is_open: bool = False) -> Json:
    shown = representations.episode(episode, for_writer=is_open)
    return shown | {"player": episode.player.username, "quarantine": episode.quarantine}


def _without_reasoning(turn: Json) -> Json:
    """That is in the step's message, as `reasoning_content`."""
    return {"finish_reason": "", "asides": []} | {k: v for k, v in turn.items() if k != "reasoning"}


def _model_calls(episode: Episode, steps: Sequence[Step]) -> list[Json]:
    made = [(None, episode.opening.model_calls), *((step.seq, step.model_calls) for step in steps)]
    return [{"step": seq, **call} for seq, calls in made for call in calls or ()]


def _trajectory(episode: Episode, steps: Sequence[Step]) -> Json:
    conversation = chat.Chat()
    prompt = msgspec.convert(episode.opening.messages or [], list[Message])
    rewards, starts, changes, injected = [], [], [], []
    for step in steps:
        done = step.transition
        if done.seq == (episode.opening.prompted_at or 0):  # An ORS client may ask for it late.
            conversation.add_prompt(prompt)
            prompt = []
        starts.append(len(conversation.messages))
        rewards.append(done.reward)
        conversation.add_step(done.seq, done.action, done.messages)
        injected += [{"step": done.seq, **msgspec.structs.asdict(each)} for each in done.injected]
        if done.tools:
            changes.append({"after_step": done.seq, "tools": chat.tools(done.tools.tools)})
    conversation.add_prompt(prompt)
    return {
        "steps": len(rewards),
        "messages": conversation.messages,
        "step_rewards": rewards,
        "settlement": next((verdict.reward for verdict in episode.opening.settling), None),
        "step_messages": starts,
        "tool_changes": changes,
        "injected": injected,
    }
