"""A tokenizer with its chat template, as much like transformers' as `Prompter` needs."""

import contextlib
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from typing import Any

import msgspec

from inference.shapes import Json

_SCRIPT = Path(__file__).with_name("template_process.py")


class TemplateFailed(Exception):
    pass


class Template:
    """It renders in a child process, which starts when it is needed and ends with this object."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def render(self, variables: Json) -> str:
        with self._lock:
            line = self._ask(msgspec.json.encode(variables))
        if not line:
            raise TemplateFailed("It ran out of time.")
        answer = msgspec.json.decode(line, type=dict[str, str])
        if "error" in answer:
            raise TemplateFailed(answer["error"])
        return answer["text"]

    def _ask(self, line: bytes) -> bytes:
        if not self._process or self._process.poll() is not None:
            self._process, line = self._start(), msgspec.json.encode(self._source) + b"\n" + line
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(line + b"\n")
            self._process.stdin.flush()
        if not (answer := self._process.stdout.readline()):
            _end(self._process)
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-I", "-X", "utf8", str(_SCRIPT)]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={})
        weakref.finalize(self, _end, process)
        return process


class ChatTokenizer:
    def __init__(self, definition: bytes, template: str, special_tokens: dict[str, str]) -> None:
        import tokenizers  # Or every process of the hub would load it.

        self.backend_tokenizer = tokenizers.Tokenizer.from_buffer(definition)
        # As in transformers, a token that the settings name is special, whatever its entry says.
        added = self.backend_tokenizer.get_added_tokens_decoder().values()
        named = [each for each in added if each.content in special_tokens.values()]
        self.backend_tokenizer.add_special_tokens([each for each in named if not each.special])
        self.chat_template = template
        self._template = Template(template)
        self._special_tokens = special_tokens

    def apply_chat_template(
        self,
        messages: list[Json],
        tools: list[Json] | None,
        add_generation_prompt: bool,
        tokenize: bool,
        **options: Any,
    ) -> str:
        given = {"messages": messages, "tools": tools, "documents": None}
        asked = {"add_generation_prompt": add_generation_prompt}
        return self._template.render(self._special_tokens | options | given | asked)


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with contextlib.suppress(BrokenPipeError), process:
        pass
