from django import template

from charts import figures

register = template.Library()
register.filter("brief", figures.brief)


@register.filter
def svg(percentage: float) -> str:
    return f"{percentage:.2f}%"
