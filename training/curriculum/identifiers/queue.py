"""The groups that await the filter. A curriculum has one job at a time that works through them."""

from collections.abc import Sequence

from django.db import transaction

from jobs import lifecycle
from jobs.models import Job
from training.curriculum import labs
from training.curriculum.models import Curriculum, Result, Screening

WAITING = Screening.Outcome.WAITING


def add(curriculum: Curriculum, results: Sequence[Result]) -> None:
    """Those in which some episode did better than another. The curriculum must be locked."""
    varied = [result for result in results if result.compared and not result.flat]
    with_state = curriculum.sources.filter(
        position__in={result.source for result in varied}, release__format__in=labs.WITH_STATE
    )
    sources = {source.position: source for source in with_state}
    waiting = [
        Screening(
            curriculum=curriculum,
            group=result.group,
            step=result.step,
            task=result.task,
            task_id=source.task_id(result.task - source.first),
        )
        for result in varied
        if (source := sources.get(result.source))
    ]
    if Screening.objects.bulk_create(waiting):
        _start(curriculum)


def sweep() -> None:
    """For the groups that came while a job ran, and those that it could not finish."""
    waiting = Screening.objects.filter(outcome=WAITING).values("curriculum")
    idle = Curriculum.objects.filter(id__in=waiting).exclude(screening_job__status__in=Job.OPEN)
    for id in idle.values_list("id", flat=True):
        with transaction.atomic():
            own = Curriculum.objects.filter(id=id, deleted_at=None).select_for_update(no_key=True)
            if curriculum := own.first():
                _start(curriculum)


def _start(curriculum: Curriculum) -> None:
    own = Curriculum.objects.filter(id=curriculum.id)
    if not own.filter(screening_job__status__in=Job.OPEN).exists():
        job = lifecycle.submit(Screening.JOB_KIND, curriculum.created_by, curriculum.owner)
        own.update(screening_job=job)
