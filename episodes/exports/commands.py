"""How to export what a list shows."""

import shlex
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.urls import reverse


class Ways(NamedTuple):
    command: str
    summary_url: str


def for_filters(filters: dict[str, Any]) -> Ways:
    options = [f"--{name.replace('_', '-')}={value}" for name, value in filters.items()]
    command = shlex.join(["rollyard", "export", *options, "--output=episodes.jsonl"])
    return Ways(command, f"{reverse('export', args=['csv'])}?{urlencode(filters)}")
