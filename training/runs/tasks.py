from celery import shared_task

from training.runs import clearing
from training.runs.launch import workplaces
from training.runs.queue import firing, scheduler


@shared_task
def schedule() -> None:
    scheduler.schedule()


@shared_task
def fire_schedules() -> None:
    firing.sweep()


@shared_task
def sweep_workplaces() -> None:
    workplaces.sweep()


@shared_task
def sweep() -> None:
    clearing.sweep()
