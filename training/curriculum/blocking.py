"""Take a hosted task out of one curriculum, for the rest of its run."""

from django.db import transaction

from episodes.models import Episode
from jobs.models import storable
from training.curriculum.models import Block, Curriculum


@transaction.atomic
def block(curriculum: Curriculum, task: int, reason: str, episode: Episode | None = None) -> Block:
    """The task is its position in the pool, as a `Result` has it. Its first reason stays."""
    curriculum.lock()
    source = curriculum.sources.filter(release__isnull=False, first__lte=task).latest("first")
    facts = {
        "task_id": source.task_id(task - source.first),
        "reason": storable(reason),
        "episode": episode,
        "step": curriculum.steps,
    }
    return curriculum.blocks.get_or_create(task=task, defaults=facts)[0]
