"""Work out a text file's encoding from all of it, since its first odd byte may be its last."""

import codecs
import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from environments.tables.sources import LARGEST_ROW, BadTable, Source

CHUNK = 1024 * 1024
SAMPLE_LINES = 2000

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_NAMES = {"cp1252": "Western European (cp1252)", "cp949": "Korean (cp949)"}
_RUN = re.compile(r"([A-Za-z]?)([^\x00-\x7f]+)(?=([A-Za-z]?))")
_PUNCTUATION = re.compile("[\xa0«»¿¡…€\u2013\u2014\u2018-\u201e]")


@contextlib.contextmanager
def open_text(source: Source) -> Iterator[TextIO]:
    """The file past its byte-order mark, with every kind of line ending read as `\\n`."""
    encoding = source.tasks.encoding or _detect(source)
    with source.path.open(encoding=encoding) as file:
        try:
            if file.read(1) != "\N{ZERO WIDTH NO-BREAK SPACE}":
                file.seek(0)
            yield file
        except UnicodeError:
            line = _first_bad_line(source.path, encoding) or 1
            raise BadTable(f"Line {line:,} is not {encoding} text.", "encoding") from None


def _detect(source: Source) -> str:
    with source.path.open("rb") as file:
        head = file.read(4096)
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 50 and max(even, odd) > 2 * min(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    line = _first_bad_line(source.path, "utf-8")
    return "utf-8" if line is None else _code_page(source, line)


def _first_bad_line(path: Path, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with path.open("rb") as file:
        try:
            while chunk := file.read(CHUNK):
                line += decoder.decode(chunk).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].decode(encoding, "ignore").count("\n")
        except UnicodeError:
            return line
    return None


def _code_page(source: Source, line: int) -> str:
    with source.path.open("rb") as file:
        lines = iter(lambda: file.readline(LARGEST_ROW), b"")
        odd = (text[:20_000] for text in lines if not text.isascii())
        sample = list(itertools.islice(odd, SAMPLE_LINES))
    if sum(_decoded(text, "utf-8") is not None for text in sample) >= len(sample) / 4:
        raise BadTable(f"Line {line:,} is not UTF-8, though other lines are.", "encoding")
    content = b"".join(sample)
    fitting = ["cp949"] * _is_korean(content) + ["cp1252"] * _is_western(content)
    if len(fitting) != 1:
        likely = " or ".join(fitting) or _guess(content)
        cause = f"Line {line:,} is not UTF-8, and its encoding is unclear. It may be {likely}."
        raise BadTable(cause, "encoding")
    text = content.decode(fitting[0], "ignore")
    example = re.search(r"\w{0,20}[^\x00-\x7f]\w{0,20}", text)
    shown = f", so that line {line:,} has {example[0]!r}" if example else ""
    source.notes.add(f"The file is not UTF-8. It was read as {_NAMES[fitting[0]]}{shown}.")
    return fitting[0]


def _is_korean(content: bytes) -> bool:
    """Other code pages often decode as cp949 too, but to rare syllables and Hanja."""
    text = content.decode("cp949", "replace")
    letters = [c for c in text if not c.isascii() and (c.isalpha() or c == "\ufffd")]
    common = sum("가" <= c <= "힣" and len(c.encode("euc_kr")) == 2 for c in letters)
    inside_words = len(re.findall("[A-Za-z][가-힣][A-Za-z]", text))
    return common > 0.85 * len(letters) and inside_words < common / 2


def _is_western(content: bytes) -> bool:
    """Every byte decodes as cp1252, so this asks whether accents and signs fall as they should."""
    if (text := _decoded(content, "cp1252")) is None:
        return False
    runs = _RUN.findall(text)
    return sum(not _is_western_run(*run) for run in runs) <= len(runs) / 20


def _is_western_run(before: str, run: str, after: str) -> bool:
    rest = _PUNCTUATION.sub("", run)
    if rest.isalpha():
        return len(rest) == 1 or (len(rest) <= 3 and bool(before or after))
    return not rest or (len(rest) == 1 and not (before and after and rest in "³¹£¥¼¾¶±"))


def _decoded(content: bytes, encoding: str) -> str | None:
    try:
        return content.decode(encoding)
    except UnicodeError:
        return None


def _guess(content: bytes) -> str:
    import charset_normalizer  # Slow to import, and seldom needed.

    best = charset_normalizer.from_bytes(content[:CHUNK]).best()
    return best.encoding if best else "damaged, or not text at all"
