"""Which of a step's episodes reach the gradient, and the figures of how they went."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

from msgspec import structs

from inference.shapes import Json
from rollyard.types import Record, Sequence
from training.grpo.playing import Played
from training.grpo.rows import Row
from training.reports import StepMetrics


def choose(played: list[Played], weights: str) -> tuple[list[Row], StepMetrics]:
    """An episode is taken whole or not at all. The order is the batch's, whichever ended first."""
    rows: list[Row] = []
    lengths, left_out = [], Counter[str]()
    for each in played:
        by_episode = _by_episode(each.sequences)
        for episode, advantage in zip(each.group.episodes, each.group.advantages, strict=True):
            sequences = by_episode[episode.id]
            if reason := _why_left_out(episode, advantage, sequences, weights):
                left_out[reason] += 1
                continue
            assert advantage is not None
            rows += (_row(sequence, advantage) for sequence in sequences)
            lengths.append(sum(sum(sequence.loss_mask) for sequence in sequences))
    return rows, _measured(played, lengths, left_out)


def _by_episode(sequences: list[Sequence]) -> dict[str | None, list[Sequence]]:
    found = defaultdict(list)
    for sequence in _without_lost_replies(sequences):
        if any(sequence.loss_mask):
            found[sequence.episode].append(sequence)
    return found


def _without_lost_replies(sequences: list[Sequence]) -> Iterator[Sequence]:
    """A call sent again after an outage has the same seed. Only its last reply was played."""

    def key(sequence: Sequence, call: Json) -> object:
        return sequence.episode, call["sampling"]["seed"], call["start"]

    calls = [(each, call) for each in sequences for call in each.calls]
    calls.sort(key=lambda pair: pair[1]["number"])
    last = {key(each, call): call["number"] for each, call in calls}
    for sequence in sequences:
        mask = list(sequence.loss_mask)
        for call in sequence.calls:
            if call["number"] != last[key(sequence, call)]:
                mask[call["start"] : call["end"]] = [0] * (call["end"] - call["start"])
        yield structs.replace(sequence, loss_mask=mask)


def _why_left_out(
    episode: Record, advantage: float | None, sequences: list[Sequence], weights: str
) -> str | None:
    """A provoked fault has an advantage, the lowest, and so stays in."""
    if episode.held_out:
        return "held_out"
    if advantage is None:
        return episode.quarantine or "no_reward"
    if not sequences:
        return "no_tokens"
    if any(span["version"] != weights for each in sequences for span in each.weight_versions):
        return "other_weights"
    return "images" if any(each.images for each in sequences) else None


def _row(sequence: Sequence, advantage: float) -> Row:
    """A phase may have a temperature of its own. An episode's calls all have the same."""
    temperature = sequence.calls[-1]["sampling"]["temperature"]
    return Row(sequence.token_ids, sequence.loss_mask, sequence.logprobs, advantage, temperature)


def _measured(played: list[Played], lengths: list[int], left_out: Counter[str]) -> StepMetrics:
    groups = [each.group for each in played]
    episodes = [episode for group in groups for episode in group.episodes]
    rewards = [reward for group in groups for reward in group.rewards]
    scored = [each for each, reward in zip(episodes, rewards, strict=True) if reward is not None]
    compared = [group for group in groups if len(group.rewards) - group.rewards.count(None) > 1]
    return StepMetrics(
        reward=_mean(rewards),
        success=_mean(each.success for each in scored),
        flat_share=_mean(group.variance == 0 for group in compared),
        length=_mean(lengths),
        fault_rate=_mean(each.fault is not None for each in episodes),
        episodes=len(episodes),
        left_out=dict(left_out),
        trained_tokens=sum(lengths),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    given = [value for value in values if value is not None]
    return fmean(given) if given else None
