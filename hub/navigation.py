"""The site's sections, and where in them a request is."""

from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse


class Page(NamedTuple):
    label: str
    route: str
    is_public: bool = False


class Section(NamedTuple):
    label: str
    pages: tuple[Page, ...]
    # The first part of every address that is in it.
    roots: tuple[str, ...]


SECTIONS = (
    Section(
        "Environments",
        (Page("Catalogue", "home", is_public=True), Page("Workshop", "workshop")),
        ("", "envs", "audits", "benchmarks", "workshop"),
    ),
    Section(
        "Episodes",
        (
            Page("All episodes", "episodes", is_public=True),
            Page("Recordings", "recordings"),
            Page("Logged rollouts", "logged-runs"),
        ),
        ("episodes", "groups", "recordings", "rollout"),
    ),
    Section(
        "Evaluation",
        (
            Page("Leaderboards", "leaderboards", is_public=True),
            Page("Evaluations", "evaluations", is_public=True),
            Page("Models", "models"),
        ),
        ("leaderboards", "evaluations", "models"),
    ),
    Section(
        "Training",
        (Page("Runs", "training"), Page("Curricula", "curricula")),
        ("training", "curricula"),
    ),
)


class Link(NamedTuple):
    label: str
    url: str
    is_current: bool


class Navigation(NamedTuple):
    sections: list[Link]
    # A section's lists link to each other. Any other page of it has tabs of its own, or none.
    siblings: list[Link]


def of(request: HttpRequest) -> Navigation:
    root, sections, siblings = request.path_info.split("/")[1], [], []
    for section in SECTIONS:
        if pages := _pages(section, request):
            sections.append(Link(section.label, pages[0].url, root in section.roots))
        if len(pages) > 1 and any(page.is_current for page in pages):
            siblings = pages
    return Navigation(sections, siblings)


def _pages(section: Section, request: HttpRequest) -> list[Link]:
    # A request that was refused early has no user.
    is_known = hasattr(request, "user") and request.user.is_authenticated
    urls = {page.label: reverse(page.route) for page in section.pages if page.is_public or is_known}
    return [Link(label, url, url == request.path) for label, url in urls.items()]
