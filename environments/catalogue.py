"""What the home page lists, and how a search narrows it."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, When

from accounts import access
from accounts.models import Actor, Role
from environments.models import Environment, Release

MOST_WORDS = 8
MOST_CHOICES = 12

_COLUMNS = {"owner": "owner__name", "format": "latest__format", "task_type": "latest__task_type"}
_SEARCHED = ("name", "owner__name", "latest__description", "latest__tags", "latest__task_type")


@dataclass(frozen=True)
class Search:
    """An environment matches when its latest release has all that is asked for."""

    q: str = ""
    owner: str = ""
    format: str = ""
    task_type: str = ""
    tag: tuple[str, ...] = ()

    @property
    def words(self) -> list[str]:
        return self.q.replace("/", " ").replace("_", " ").split()[:MOST_WORDS]


class Choice(NamedTuple):
    value: str
    matches: int
    chosen: bool


def listed(actor: Actor) -> QuerySet[Environment]:
    """One whose every release was yanked stays for its writers, who may want it back."""
    own = Q(has_been_ready=True, owner__in=access.owners(actor, Role.WRITER))
    return Environment.objects.visible_to(actor).filter(Q(latest__isnull=False) | own)


def matching(environments: QuerySet[Environment], search: Search) -> QuerySet[Environment]:
    wanted = [Q((column, v)) for name, column in _COLUMNS.items() if (v := getattr(search, name))]
    wanted += [Q(latest__tags__contains=f" {tag} ") for tag in search.tag]
    for word in search.words:
        wanted.append(Q(*((f"{column}__icontains", word) for column in _SEARCHED), _connector=Q.OR))
    return environments.filter(*wanted)


def ordered(
    environments: QuerySet[Environment], search: Search, sort: str
) -> QuerySet[Environment]:
    joined = environments.select_related("owner", "latest").defer("latest__readme")
    if sort == "name":
        return joined.order_by("name", "owner__name")
    newest = F("latest__created_at").desc(nulls_last=True)
    if sort == "newest" or not search.words:
        return joined.order_by(newest, "id")
    name = "-".join(search.words).lower()
    rank = Case(When(name=name, then=0), When(name__contains=name, then=1), default=2)
    return joined.order_by(rank, newest, "id")


def facets(environments: QuerySet[Environment], search: Search) -> dict[str, list[Choice]]:
    """For each filter, its commonest values and what choosing one would leave."""
    found = {}
    for name, column in _COLUMNS.items():
        unset: dict[str, Any] = {name: ""}
        counts = _counts(matching(environments, replace(search, **unset)), column)
        found[name] = _choices(counts, getattr(search, name).split())
    tags: Counter[str] = Counter()
    for text, count in _counts(matching(environments, search), "latest__tags").items():
        for tag in set(text.split()):
            tags[tag] += count
    return found | {"tag": _choices(tags, list(search.tag))}


def unfinished(actor: Actor) -> list[Release]:
    """Builds in progress, then the failures that no later release has put right."""
    visible = Release.objects.visible_to(actor).select_related("environment__owner", "job")
    releases = visible.defer("readme", "variants_data")
    later = Release.objects.filter(
        environment=OuterRef("environment"), created_at__gt=OuterRef("created_at")
    )
    failed = releases.filter(~Exists(later), status=Release.Status.FAILED)
    return [*releases.filter(status=Release.Status.BUILDING)[:20], *failed[:5]]


def _counts(environments: QuerySet[Environment], column: str) -> Counter[str]:
    rows = environments.values_list(column).annotate(count=Count("id")).order_by(column)
    return Counter({value: count for value, count in rows if value})


def _choices(counts: Counter[str], chosen: list[str]) -> list[Choice]:
    """What is chosen is always among them, so that it can be taken away again."""
    commonest = [value for value, _ in counts.most_common(MOST_CHOICES)]
    return [Choice(v, counts[v], v in chosen) for v in dict.fromkeys(commonest + chosen)]
