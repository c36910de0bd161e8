"""The manual as data: each page's blocks, code spans, links and anchors."""

import functools
import re
import shlex
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.hubs import ROOT

SAVED_AS = re.compile(r"[Ss]ave (?:this|it) as `([^`]+)`:$")
HERE_DOCUMENT = re.compile(r"<<'(\w+)'\n(.*\n)\1$", re.DOTALL)


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str
    # Where the paragraph before it says to save it.
    file: str | None

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def commands(self):
        return list(_commands(self.text)) if self.language == "sh" else []


class Page:
    def __init__(self, name, source=None):
        self.name, self.path = name, ROOT / name
        self.source = source or self.path.read_text()
        self.tokens = MarkdownIt("commonmark").enable("table").parse(self.source)
        inline = [child for token in self.tokens for child in token.children or []]
        self.spans = [each.content for each in inline if each.type == "code_inline"]
        self.links = [to for each in inline if (to := each.attrGet("href") or each.attrGet("src"))]
        self.blocks = list(self._blocks())

    def __repr__(self):
        return self.name

    @property
    def anchors(self):
        """As GitHub makes them."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        titles = [text.children for start, text in pairs if start.type == "heading_open"]
        plain = ["".join(part.content for part in title).lower() for title in titles]
        return {re.sub(r"[^\w\- ]", "", title).replace(" ", "-") for title in plain}

    def _blocks(self):
        said = ""
        for token in self.tokens:
            if token.type == "inline":
                said = " ".join(token.content.split())
            elif token.type in ("fence", "code_block"):
                saved, said = SAVED_AS.search(said), ""
                # A block that names no language is a command, unless it is drawn with arrows.
                language = token.info or ("text" if "─>" in token.content else "sh")
                yield Block(
                    self.name, token.map[0] + 1, language, token.content, saved and saved[1]
                )


@functools.cache
def every():
    paths = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
    names = [str(path.relative_to(ROOT)) for path in paths]
    return {name: Page(name) for name in names}


def blocks(*languages):
    found = [block for page in every().values() for block in page.blocks]
    return [block for block in found if not languages or block.language in languages]


def calls(command):
    """The words of each program that a command starts, in pipes and substitutions too."""
    line = HERE_DOCUMENT.sub("", command).replace("\\\n", " ")
    lexer = shlex.shlex(line, posix=True, punctuation_chars="();|&")
    lexer.whitespace_split = True
    found = [[]]
    for word in lexer:
        if word.strip("();|&{}") == "":
            found.append([])
        elif found[-1] or not re.match(r"\w+=", word):
            found[-1].append(word)
    return [words for words in found if words]


def _commands(script):
    """A command goes on after a backslash, within quotes, and to the end of a here-document."""
    command = ""
    for line in script.splitlines():
        command += line
        if _is_whole(command):
            yield from [command] * bool(shlex.split(command.partition("<<")[0], comments=True))
            command = ""
        else:
            command += "\n"
    assert not command, f"This command has no end: {command}"


def _is_whole(command):
    if "<<'" in command:
        return bool(HERE_DOCUMENT.search(command))
    try:
        shlex.split(command, comments=True)
    except ValueError:
        return False
    return True
