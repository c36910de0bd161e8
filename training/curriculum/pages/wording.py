"""Each code in a batch, in words: the scheduler's own, and those of the service."""

from training.curriculum.scheduling import explanations

MEANINGS = {
    "reason": explanations.REASONS,
    "figure": explanations.FIGURES,
    "relaxation": explanations.RELAXATIONS,
    "exclusion": {
        "hidden": "The environment has become private, and the curriculum's owner cannot see it.",
        "yanked": "The release was withdrawn.",
        "unhealthy": "The release is marked unhealthy. Its tasks return when the mark clears.",
        "flagged_task": "The task is flagged. It returns when the flag is removed.",
        "blocked": "The task is out of this curriculum for good.",
    },
}
