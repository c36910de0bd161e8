"""Runs one chat template, as a script: a line of JSON in for each render, and a line out.

A template is somebody's program. Jinja's sandbox keeps it from Python, and this process keeps
a loop or a hoard from the gateway.
"""

import contextlib
import importlib
import json
import resource
import signal
import sys
from datetime import datetime
from typing import Any, NoReturn

import jinja2.ext
import jinja2.nodes
import jinja2.parser
import jinja2.sandbox

SECONDS = 5
MEMORY = 2**30
LONGEST = 32 * 2**20
# Jinja would load these when no file can be opened any more.
LATE_IMPORTS = "encodings.unicode_escape", "jinja2.debug", "pprint", "textwrap"


class GenerationTag(jinja2.ext.Extension):
    """It marks the assistant's text for transformers, and renders as what it holds."""

    tags = {"generation"}

    def parse(self, parser: jinja2.parser.Parser) -> jinja2.nodes.Node:
        next(parser.stream)
        return jinja2.nodes.Scope(parser.parse_statements(("name:endgeneration",), True))


def compiled(source: str) -> jinja2.Template:
    """With the settings and helpers that transformers gives a template."""
    environment = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[GenerationTag, jinja2.ext.loopcontrols]
    )
    environment.filters["tojson"] = _as_json
    environment.globals.update(raise_exception=_refuse, strftime_now=_now)
    return environment.from_string(source)


def _as_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _now(format: str) -> str:
    return datetime.now().strftime(format)


def _confine() -> None:
    for name in LATE_IMPORTS:
        importlib.import_module(name)
    for limit, most in (resource.RLIMIT_AS, MEMORY), (resource.RLIMIT_NOFILE, 3):
        with contextlib.suppress(ValueError, OSError):  # macOS has no limit on memory.
            resource.setrlimit(limit, (most, most))


def main() -> None:
    _confine()
    source, template = json.loads(sys.stdin.readline()), None
    for line in sys.stdin:
        # Of CPU, so that a busy machine fails no template. The signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        try:
            template = template or compiled(source)
            if len(text := template.render(json.loads(line))) > LONGEST:
                _refuse("It wrote too much.")
            answer = {"text": text}
        except Exception as error:
            answer = {"error": str(error)[:1000] or type(error).__name__}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
