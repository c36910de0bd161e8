"""The packages that a build locked."""

import re

_PINNED = re.compile(r"^([A-Za-z0-9][\w.-]*)(?:\[.*?\])? *(?:==([^\s;\\]+)|@)", re.MULTILINE)


def packages(lock: str) -> dict[str, str]:
    """Each one's version. Addresses are left out, since they may hold a password."""
    return {name: version or "from a URL" for name, version in _PINNED.findall(lock)}
