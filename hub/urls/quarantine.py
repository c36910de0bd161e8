from django.urls import URLPattern, URLResolver, include, path

from episodes.api import flags, reviews
from episodes.views import flags as flag_pages
from episodes.views import reviews as review_pages

of_an_environment = [
    path("tasks/flagged", flags.flagged_tasks),
    path("tasks/flags", flags.task_flags),
    path("tasks/flag", flags.flag_task),
    path("tasks/unflag", flags.unflag_task),
    path("reviews", reviews.ReviewList.as_view()),
    path("reviews/summary", reviews.summary),
    path("reviews/queue", reviews.upcoming),
]

api: list[URLPattern | URLResolver] = [
    path("environments/<owner>/<name>/", include(of_an_environment)),
    path("episodes/<uuid:id>/quarantine", flags.quarantine),
    path("episodes/<uuid:id>/flag", flags.flag_episode),
    path("episodes/<uuid:id>/unflag", flags.unflag_episode),
    path("episodes/<uuid:id>/review", reviews.review),
]

pages: list[URLPattern | URLResolver] = [
    path("envs/<owner>/<name>/tasks/flags/", flag_pages.task, name="task-flags"),
    path("envs/<owner>/<name>/review/", review_pages.summary, name="environment-review"),
    path("envs/<owner>/<name>/review/next/", review_pages.upcoming, name="review-next"),
    path("episodes/<uuid:id>/flags/", flag_pages.episode, name="episode-flags"),
    path("episodes/<uuid:id>/review/", review_pages.review, name="review"),
    path("episodes/<uuid:id>/review/undo/", review_pages.undo, name="undo-review"),
]
