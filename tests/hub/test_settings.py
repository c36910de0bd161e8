"""docs/settings.md and the code agree on which settings there are."""

import re
from collections import Counter
from pathlib import Path

from django.conf import settings

ROOT = Path(settings.BASE_DIR)
VARIABLE = re.compile(r"ROLLYARD_\w*[A-Z]\b")
# One of the hub's processes sets each for another.
INTERNAL = {"GATEWAY_ADDRESS", "GATEWAY_NUMBER", "PLAN", "RESPONSES", "WORK_FOLDER"}
OF_PROVIDERS = {
    f"{provider}_{key}"
    for provider in ("OIDC", "GITHUB")
    for key in ("URL", "CLIENT_ID", "CLIENT_SECRET", "NAME", "SIGNUP")
}


def named(text):
    return [name.removeprefix("ROLLYARD_") for name in VARIABLE.findall(text)]


def in_code():
    parts = {name.partition(".")[0] for name in settings.INSTALLED_APPS} | {"sdk"}
    sources = (path for part in parts for path in (ROOT / part).rglob("*.py"))
    return {name for path in sources for name in named(path.read_text())} | OF_PROVIDERS


def test_each_public_setting_has_one_row():
    rows = re.findall(r"^\|([^|]+)\|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert Counter(named(" ".join(rows))) == Counter(in_code() - INTERNAL)


def test_the_manual_names_no_other():
    pages = ROOT / "README.md", *(ROOT / "docs").rglob("*.md")
    found = {name.removesuffix("_FILE") for page in pages for name in named(page.read_text())}
    assert found <= in_code() - INTERNAL
