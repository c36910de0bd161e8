"""An author's README as HTML that is safe to show."""

import re

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token

LONGEST = 200_000

_markdown = MarkdownIt("js-default", {"html": False})
# A relative link would point into the release's files, which have no pages.
_ABSOLUTE = re.compile(r"https?://|mailto:", re.IGNORECASE)


def render(source: str) -> str:
    if len(source) > LONGEST:
        source = source[:LONGEST] + "\n\n*The rest of this README is too long to show.*"
    tokens = _markdown.parse(source)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):  # The page has its own h1.
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        if token.children:
            token.children = [_without_image(child) for child in token.children]
    html = _markdown.renderer.render(tokens, _markdown.options, {})
    return nh3.clean(html, attribute_filter=_attribute, link_rel="nofollow noopener noreferrer")


def _without_image(token: Token) -> Token:
    """Loading an image would tell its host who reads the page, so its description stands in."""
    if token.type != "image":
        return token
    return Token("text", "", 0, content=f"[{token.content or 'image'}]")


def _attribute(tag: str, name: str, value: str) -> str | None:
    return None if name == "href" and not _ABSOLUTE.match(value) else value
