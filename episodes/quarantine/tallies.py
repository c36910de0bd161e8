"""What a release's reviews add up to, and the reviews behind each number."""

from django.db.models import Count, Q, QuerySet

from environments.models import Release
from episodes.models import Review
from episodes.quarantine import queue
from episodes.quarantine.reviews import QUESTIONS
from episodes.shapes import Json

ANSWERS = {"yes": True, "no": False, "unknown": None}


def behind(release: Release, **wanted: str) -> QuerySet[Review]:
    """By `blame`, by `outcome`, and by the answer to any question."""
    conditions = {
        name: ANSWERS[value] if name in QUESTIONS else value for name, value in wanted.items()
    }
    found = release.reviews.annotate(outcome=queue.outcome("episode__")).filter(**conditions)
    return found.select_related("episode", "reviewer").order_by("-reviewed_at", "-id")


def summary(release: Release) -> Json:
    reviews = release.reviews.all()
    blames = {blame: Count("id", filter=Q(blame=blame)) for blame in Review.Blame.values}
    return {
        "reviews": reviews.count(),
        "blame": reviews.aggregate(**blames),
        "outcomes": {
            name: behind(release, outcome=name).aggregate(**blames) for name in queue.OUTCOMES
        },
        "questions": {name: _answers(reviews, name) for name in QUESTIONS},
    }


def _answers(reviews: QuerySet[Review], question: str) -> dict[str, int]:
    counts = {word: Count("id", filter=Q((question, value))) for word, value in ANSWERS.items()}
    return reviews.aggregate(**counts)
