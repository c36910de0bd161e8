import html
import json
import re
from typing import Any

import msgspec
from django import template
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from environments import verifiers
from environments.browsing import parameters, snippets
from environments.contents import comparing, diffs, readmes
from environments.index.installing import install_command
from environments.models import Release
from environments.views.frame import version_query

register = template.Library()
register.filter("parameters", parameters.table)
register.filter("dependencies", comparing.dependencies)
register.filter("reference", snippets.reference)
register.filter("outline", verifiers.outline)
register.simple_tag(install_command)


@register.simple_tag
def readme(release: Release, is_open: bool) -> SafeString:
    page = release.environment.get_absolute_url()
    addresses = readmes.Addresses(f"{page}files/", f"{page}images/", version_query(release))
    return mark_safe(readmes.for_page(release.readme, addresses if is_open else None))


@register.simple_tag
def environment_url(route: str, release: Release, *more: str) -> str:
    return reverse(route, args=[release.environment.owner.name, release.environment.name, *more])


@register.simple_tag
def api_url(route: str, release: Release) -> str:
    environment = release.environment
    return reverse(route, args=[environment.owner.name, f"{environment.name}@{release.version}"])


# A template's loop over thousands of lines would hold up live episodes.
@register.simple_tag
def numbered_lines(lines: list[str]) -> SafeString:
    """The lines are HTML already."""
    row = '<div id="L{0}"><a href="#L{0}" tabindex="-1">{0}</a><span>{1}\n</span></div>'
    return mark_safe("".join(row.format(*numbered) for numbered in enumerate(lines, 1)))


@register.simple_tag
def diff_lines(diff: str) -> SafeString:
    row = '<div class="{}"><i>{}</i><i>{}</i><span>{}</span></div>'
    return mark_safe(
        "".join(
            row.format(kind, before or "", after or "", html.escape(text))
            for kind, before, after, text in diffs.numbered(diff)
        )
    )


@register.filter
def with_code(text: str) -> SafeString:
    """For a message that is also printed in terminals, and so marks its code with backticks."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text)))


@register.filter
def exact(number: float) -> str:
    """The shortest text that reads back as this very number: 0.9999999 is not 1."""
    return repr(number).removesuffix(".0")


@register.filter
def literal(value: Any) -> str:
    return value if value and isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@register.filter
def indented(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()
