"""An author's README as HTML that is safe to show."""

import functools
import html
import posixpath
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token

from environments import offloading
from environments.contents import highlighting

LONGEST = 200_000
SECONDS = 2
ANCHOR = "readme-"  # So that a heading cannot take the id of a part of the page.

_EXTERNAL = re.compile(r"https?://|mailto:", re.IGNORECASE)
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_RASTER = re.compile(r"\.(png|jpe?g|gif|webp)$", re.IGNORECASE)
_ATTRIBUTES = {
    "a": {"href", "title"},
    "img": {"src", "alt", "title"},
    "ol": {"start"},
    "span": {"class"},
    **{f"h{level}": {"id"} for level in range(2, 7)},
}


class Addresses(NamedTuple):
    """Where a release's files and images are served, and the query that names its version."""

    files: str
    images: str
    query: str


def for_page(source: str, addresses: Addresses | None) -> str:
    """Without addresses, as for a reader who may not see the files, relative links are text."""
    if len(source) > LONGEST:
        source = source[:LONGEST] + "\n\n*The rest of this README is too long to show.*"
    try:
        return _offloaded(source, addresses)
    except offloading.Busy:
        return _plain(source)


@functools.lru_cache(maxsize=128)
def _offloaded(source: str, addresses: Addresses | None) -> str:
    return offloading.TEXTS.run(render, source, addresses)


def render(source: str, addresses: Addresses | None) -> str:
    for highlight in (_highlight, None):
        try:
            with offloading.time_limit(SECONDS):
                markdown = MarkdownIt("js-default", {"html": False, "highlight": highlight})
                return _render(markdown, source, addresses)
        except offloading.TooSlow:
            continue
    return _plain(source)


def _render(markdown: MarkdownIt, source: str, addresses: Addresses | None) -> str:
    tokens = markdown.parse(source)
    for position, token in enumerate(tokens):
        if token.type in ("heading_open", "heading_close"):  # The page has its own h1.
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        if token.type == "heading_open":
            token.attrs["id"] = ANCHOR + _slug(tokens[position + 1].content)
        if token.children:
            token.children = [_pointed(child, addresses) for child in token.children]
    rendered = markdown.renderer.render(tokens, markdown.options, {})
    return nh3.clean(rendered, attributes=_ATTRIBUTES, link_rel="nofollow noopener noreferrer")


def _highlight(code: str, language: str, _: str) -> str:
    return "\n".join(highlighting.block(code, language))


def _plain(source: str) -> str:
    return f"<pre>{html.escape(source)}</pre>"


def _slug(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _pointed(token: Token, addresses: Addresses | None) -> Token:
    if token.type == "image":
        return _image(token, addresses)
    if token.type == "link_open" and (href := _link(str(token.attrs.pop("href")), addresses)):
        token.attrs["href"] = href
    return token


def _image(token: Token, addresses: Addresses | None) -> Token:
    """A remote image would tell its host who reads the page, so its description stands in."""
    path = _path(str(token.attrs["src"]))
    if not (addresses and _RASTER.search(path)):
        return Token("text", "", 0, content=f"[{token.content or 'image'}]")
    token.attrs["src"] = f"{addresses.images}{quote(path)}/{addresses.query}"
    return token


def _link(href: str, addresses: Addresses | None) -> str:
    if _EXTERNAL.match(href):
        return href
    if href.startswith("#"):
        return f"#{ANCHOR}{href[1:].lower()}"
    if addresses and (path := _path(href)):
        _, mark, fragment = href.partition("#")
        return f"{addresses.files}{quote(path)}/{addresses.query}{mark}{fragment}"
    return ""


def _path(reference: str) -> str:
    """The path within the release that a reference means, or nothing."""
    path = posixpath.normpath(unquote(re.split("[?#]", reference)[0]).lstrip("/"))
    return "" if _ELSEWHERE.match(reference) or path.split("/")[0] in (".", "..") else path
