from django import template

from episodes.health import behind

register = template.Library()
register.simple_tag(behind.address, name="episodes_behind")
