"""The batch of a step: chosen once, with no transaction open, and the same ever after."""

import math
from collections import Counter, defaultdict

import msgspec
from django.db import transaction
from django.db.models import F

from nodes import connections
from rollyard import HubError
from training.curriculum import eligibility, phases, playing, standings
from training.curriculum.documents import (
    MOST_NAMED,
    BatchPhase,
    ChosenTask,
    CurriculumBatch,
    PausedTask,
    PausedTasks,
    TasksLeftOut,
)
from training.curriculum.history import Standing
from training.curriculum.models import Batch, Curriculum, Phase
from training.curriculum.requests import NewPhase
from training.curriculum.scheduling.shapes import Choice, Order, Pick


def of_step(curriculum: Curriculum, step: int) -> Batch:
    if step > curriculum.steps:
        detail = f"Step {step} would leave a gap: the next step is {curriculum.steps}."
        raise HubError(409, "wrong_step", detail, "Ask for the steps in order, from 0.")
    if step == curriculum.steps:
        playing.collect(curriculum)
        with standings.up_to_date(curriculum) as standing:
            if step == curriculum.steps and (made := _make(curriculum, standing, step)):
                standing.take(made.tasks)
                standing.save_if_due(curriculum)
                return made
    return curriculum.batches.get(step=step)


def _make(curriculum: Curriculum, standing: Standing, step: int) -> Batch | None:
    """None if another gateway stored one first."""
    phase = phases.due(curriculum, standing.phases, step)
    within, weights = standing.reach(phase)
    allowed, left_out = eligibility.judge(curriculum, standing, within)
    if not (size := min(curriculum.batch_size, int(allowed.sum()))):
        raise _nothing_to_choose(left_out)
    _seal(curriculum, step)
    standing.hear_news(curriculum)
    connections.give_back()
    choice = standing.scheduler.choose(Order(step, size, allowed, weights))
    document = _document(standing, step, phase, choice, left_out)
    document.relaxed += ["batch_size"] * (size < curriculum.batch_size)
    batch = _row(standing, [int(pick.task) for pick in choice.picks], document)
    return batch if _store(curriculum, batch, phase) else None


def _seal(curriculum: Curriculum, step: int) -> None:
    """Results that come from now on are for the next step, so whoever chooses knows the same."""
    Curriculum.objects.filter(id=curriculum.id, sealed=step).update(sealed=step + 1)


def _document(
    standing: Standing, step: int, phase: Phase | None, choice: Choice, left_out: list[TasksLeftOut]
) -> CurriculumBatch:
    rules = phase.rules if phase else NewPhase()
    slowest = sorted(choice.paused, key=choice.paused.__getitem__)[:MOST_NAMED]
    paused = [PausedTask(standing.task_id(each), _shown(choice.paused[each])) for each in slowest]
    return CurriculumBatch(
        step=step,
        tasks=[_chosen(standing, pick, rules) for pick in choice.picks],
        phase=BatchPhase(phase.position, rules.name, phase.first_step or 0) if phase else None,
        config=phases.config(rules),
        harness=msgspec.to_builtins(rules.harness),
        relaxed=list(choice.relaxed),
        paused=PausedTasks(len(choice.paused), paused),
        left_out=left_out,
    )


def _chosen(standing: Standing, pick: Pick, rules: NewPhase) -> ChosenTask:
    source = standing.sources[standing.environment[pick.task]]
    figures = {name: _shown(figure) for name, figure in pick.figures.items()}
    task = ChosenTask(standing.task_id(pick.task), source.environment, pick.reason, figures)
    if source.release_id:
        task.version, task.variant, task.split = source.version, source.variant, source.split
        task.index, task.config = int(pick.task) - source.first, phases.config(rules, source)
    return task


def _shown(figure: float) -> float | None:
    return float(f"{figure:.6g}") if math.isfinite(figure) else None


def _row(standing: Standing, tasks: list[int], document: CurriculumBatch) -> Batch:
    sources = standing.environment[tasks].tolist()
    batch = Batch(
        step=document.step,
        phase=document.phase.index if document.phase else None,
        size=len(tasks),
        environments=len(set(sources)),
        covered=int(standing.chosen.sum() + (~standing.chosen[tasks]).sum()),
        paused=document.paused.count,
        left_out=sum(each.count for each in document.left_out),
        relaxed=document.relaxed,
        tasks=tasks,
        sources=sources,
        document_data=document,
    )
    batch.document = document
    return batch


@transaction.atomic
def _store(curriculum: Curriculum, batch: Batch, phase: Phase | None) -> bool:
    curriculum.lock()
    if curriculum.steps != batch.step:
        return False
    curriculum.steps += 1
    curriculum.save(update_fields=["steps"])
    batch.curriculum = curriculum
    batch.save(force_insert=True)
    if phase and phase.first_step == batch.step:
        phase.save(update_fields=["first_step", "begun_by"])
    alike = defaultdict(list)
    for source, picks in Counter(batch.sources).items():
        alike[picks].append(source)
    for picks, positions in alike.items():
        picked = curriculum.sources.filter(position__in=positions)
        picked.update(picks=F("picks") + picks, last_step=batch.step)
    return True


def _nothing_to_choose(left_out: list[TasksLeftOut]) -> HubError:
    reasons = ", ".join(f"{each.count:,} {each.reason}" for each in left_out)
    detail = f"No task may be chosen: {reasons}, such as {left_out[0].names[0]}."
    return HubError(409, "nothing_to_choose", detail, "Mend that, and ask for this step again.")
