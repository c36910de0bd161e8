"""The metrics and labels that the manual lists. A test of a running node holds it to them."""

import re

from tests.hubs import ROOT

QUOTED = re.compile(r"`(\w+)`")


def metrics():
    page = (ROOT / "docs/monitoring.md").read_text()
    tables = re.findall(r"^\| Metric \|.*?\n\n", page, re.MULTILINE | re.DOTALL)
    rows = [row.split("|")[1:3] for table in tables for row in table.strip().splitlines()]
    return {
        f"rollyard_{name}": set(QUOTED.findall(labels))
        for names, labels in rows
        for name in QUOTED.findall(names)
    }
