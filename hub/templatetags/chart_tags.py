from django import template

register = template.Library()


@register.filter
def svg(percentage: float) -> str:
    return f"{percentage:.2f}%"
