from django import template

from episodes.health import behind, marking

register = template.Library()
register.filter("percent", marking.percent)
register.simple_tag(behind.address, name="episodes_behind")
