from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django import template
from django.urls import reverse
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from charts.figures import reward as written_reward
from charts.figures import short
from charts.measures import Measure
from training.curriculum.documents import ChosenTask
from training.curriculum.models import Curriculum
from training.curriculum.pages import measures, wording
from training.curriculum.pages.heatmaps import Cell
from training.curriculum.pages.picks import Played

register = template.Library()
register.filter("short", short)


@register.filter
def label(code: str) -> str:
    return code.replace("_", " ")


@register.filter
def meaning(code: str, kind: str) -> str:
    """Empty for a code that only an earlier version of a strategy gave."""
    return wording.MEANINGS[kind].get(code, "")


@register.filter
def figures_in(task: ChosenTask, columns: dict[str, bool]) -> Iterator[tuple[str, str]]:
    for name, is_whole in columns.items():
        value = task.figures.get(name)
        yield (
            label(name).capitalize(),
            "" if value is None else f"{value:z,.{0 if is_whole else 3}f}",
        )


@register.simple_tag
def groups_of(curriculum: Curriculum, **filters: Any) -> str:
    given = {name: value for name, value in filters.items() if value not in ("", None)}
    return f"{reverse('curriculum-groups', args=[curriculum.id])}?{urlencode(given, safe='/:@')}"


@register.simple_tag
def task_url(task: ChosenTask) -> str:
    place = {name: getattr(task, name) for name in ("version", "variant", "split", "index")}
    return f"{reverse('environment-tasks', args=task.environment.split('/'))}?{urlencode(place)}"


@register.simple_tag
def release_health_url(source: str) -> str:
    environment, _, rest = source.partition("@")
    version = urlencode({"version": rest.partition(":")[0]})
    return f"{reverse('environment-health', args=environment.split('/'))}?{version}"


@register.simple_tag
def heat_cells(cells: list[Cell], measure: Measure, address: str) -> SafeString:
    """Not a template's loop, which would take most of the page's time."""
    address = escape(address)
    return mark_safe("".join(_heat_cell(cell, measure, address) for cell in cells))


@register.simple_tag
def reward_chips(played: Played) -> SafeString:
    bar = played.bar
    return mark_safe(" ".join(_chip(reward, episode, bar) for reward, episode in played.rewards))


def _chip(reward: float | None, episode: UUID | None, bar: float) -> str:
    if reward is None:
        look, text = 'class="no-reward"', "null"
    else:
        look = 'class="ahead" ' * (reward > bar) + f'title="{reward}"'
        text = written_reward(reward)
    if episode is None:
        return f"<span {look}>{text}</span>"
    return f'<a {look} href="{reverse("episode", args=[episode])}" tabindex="-1">{text}</a>'


def _heat_cell(cell: Cell, measure: Measure, address: str) -> str:
    if not cell.picks:
        return "<i></i>"
    title = f"{str(cell.steps).capitalize()}: {cell.picks:,} chosen"
    if measure != measures.CHOSEN:
        title += f", {measure.label.lower()} {escape(measure.written(cell.value))}"
    shade = "unknown" if cell.shade is None else f"heat-{cell.shade}"
    steps = f"first={cell.steps.first}&amp;last={cell.steps.last}"
    return f'<a class="{shade}" href="{address}&amp;{steps}" title="{title}" tabindex="-1"></a>'
