"""The ENV that a command is given."""

import re
from typing import NamedTuple, Self
from urllib.parse import quote

_FORM = re.compile(r"(\w[\w.-]*)/(\w[\w.-]*)(?:@([\w.!+-]+))?")


class Reference(NamedTuple):
    owner: str
    name: str
    version: str

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := _FORM.fullmatch(text):
            return cls(*match.groups(""))
        raise ValueError(f"{text!r} is not owner/name or owner/name@version.")

    @property
    def route(self) -> str:
        pin = self.version and f"@{self.version}"
        return quote(f"environments/{self.owner}/{self.name}{pin}")
