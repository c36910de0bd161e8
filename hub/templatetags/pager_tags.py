from django import template
from django.template.context import Context
from django.template.defaulttags import querystring

register = template.Library()


@register.simple_tag(takes_context=True)
def page_query(context: Context, parameter: str, number: int) -> str:
    """Django's `querystring`, whose parameters cannot be named by a variable."""
    return querystring(context, None, **{parameter: number})
