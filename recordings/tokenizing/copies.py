"""The hub's own copies of tokenizers: stored once, and loaded once in each process."""

import functools
import hashlib
import threading

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from recordings.models import Tokenizer
from recordings.tokenizing import sources
from recordings.tokenizing.rendering import Renderer, Unusable
from recordings.tokenizing.templates import ChatTokenizer

MOST_LOADED = 8

_loading = threading.Lock()


def of(source: str) -> Tokenizer:
    stamp = sources.stamp(source)
    if found := Tokenizer.objects.filter(source=source, stamp=stamp).first():
        return found
    parts = sources.read(source)
    _try_out(source, parts)
    sha256 = hashlib.sha256(parts.definition).hexdigest()
    twin = Tokenizer.objects.filter(sha256=sha256).values_list("file", flat=True).first()
    fields = {
        "file": twin or default_storage.save(f"tokenizers/{sha256}", ContentFile(parts.definition)),
        "sha256": sha256,
        "template": parts.template,
        "template_sha256": hashlib.sha256(parts.template.encode()).hexdigest(),
        "special_tokens": parts.special_tokens,
        "vocabulary": parts.vocabulary,
    }
    return Tokenizer.objects.get_or_create(source=source, stamp=stamp, defaults=fields)[0]


def renderer(tokenizer: Tokenizer) -> Renderer:
    with _loading:  # Or a group's first calls would each load their own.
        return _renderer(tokenizer)


@functools.lru_cache(MOST_LOADED)
def _renderer(tokenizer: Tokenizer) -> Renderer:
    with default_storage.open(tokenizer.file.name or "") as file:
        return Renderer(ChatTokenizer(file.read(), tokenizer.template, tokenizer.special_tokens))


def _try_out(source: str, parts: sources.Parts) -> None:
    try:
        tokenizer = ChatTokenizer(parts.definition, parts.template, parts.special_tokens)
    except ValueError as error:
        why = f"Its {sources.DEFINITION} cannot be read: {str(error)[:200]}."
        raise sources.unusable(source, why) from None
    try:
        Renderer(tokenizer)
    except Unusable as flaw:
        raise sources.unusable(source, f"Its chat template {str(flaw).rstrip('.')}.") from None
