from django import template

from workshop.shaping import pages

register = template.Library()
register.simple_tag(pages.under_way)


@register.filter
def written(value: float | None, metric: str = "") -> str:
    return (pages.SUCCESS if metric == "success_rate" else pages.UNSHAPED).written(value)


@register.filter
def signed(difference: float, metric: str) -> str:
    return f"{100 * difference:+.0f} points" if metric == "success_rate" else f"{difference:+.3g}"
