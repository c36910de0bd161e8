from django import template
from django.utils.safestring import SafeString, mark_safe

from environments import parameters, readmes

register = template.Library()
register.filter("parameters", parameters.table)


@register.filter
def readme(source: str) -> SafeString:
    return mark_safe(readmes.render(source))


@register.filter
def exact(number: float) -> str:
    """The shortest text that reads back as this very number: 0.9999999 is not 1."""
    return repr(number).removesuffix(".0")
