from celery import shared_task


@shared_task
def sweep() -> None:
    """Work on stored episodes that the step path leaves for later."""
