"""How a list of episodes is narrowed, in the API and on the page alike."""

from django.db.models import QuerySet
from django_filters import CharFilter, ChoiceFilter, FilterSet
from packaging.utils import canonicalize_version

from environments.lookup import Reference
from episodes.models import Episode, Status


class EpisodeFilter(FilterSet):  # type: ignore[misc]
    environment = CharFilter(method="of_environment", label="Environment")
    status = ChoiceFilter(choices=Status.choices, empty_label="Any status")

    def of_environment(self, episodes: QuerySet[Episode], _: str, name: str) -> QuerySet[Episode]:
        owner, name, version = Reference.parse(name)
        episodes = episodes.filter(release__environment__name=name)
        if owner:
            episodes = episodes.filter(release__environment__owner__name=owner)
        if version:
            episodes = episodes.filter(release__canonical_version=canonicalize_version(version))
        return episodes
