"""Which of a release's tasks are in quarantine. Whatever chooses tasks to train on asks here."""

from environments.models import Release


def indexes(release: Release, variant: str, split: str, among: range | None = None) -> list[int]:
    """In order, and each once, however many flags it has."""
    flags = release.task_flags.filter(variant=variant, split=split)
    if among is not None:
        flags = flags.filter(index__gte=among.start, index__lt=among.stop)
    return list(flags.order_by("index").values_list("index", flat=True).distinct())
