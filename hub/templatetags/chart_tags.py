from django import template

from charts import figures

register = template.Library()
register.filter("brief", figures.brief)
register.filter("figure", figures.score)
register.filter("percent", figures.percent)
register.filter("rate", figures.rate)
register.filter("dollars", figures.dollars)
register.filter("compact", figures.count)
register.filter("p_value", figures.p_value)


@register.filter
def svg(percentage: float) -> str:
    return f"{percentage:.2f}%"
