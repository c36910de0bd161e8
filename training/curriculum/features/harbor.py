"""The tests of a release's Harbor tasks, read from its files."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from accounts.models import Actor
from environments.contents import files, packs
from environments.models import Release
from episodes.shapes import Json
from training.curriculum.features import syntax
from training.curriculum.features.materials import Check

MOST_FILES = 20


class Tests:
    def __init__(self, reader: Actor, release: Release) -> None:
        self._pack = files.open_pack(reader, release)
        self._root = PurePosixPath(release.manifest.entry)
        self._by_folder: defaultdict[PurePosixPath, list[PurePosixPath]] = defaultdict(list)
        for path in sorted(map(PurePosixPath, self._pack.entries)):
            if "tests" in path.parts[:-1] and path.suffix in (".py", ".sh"):
                for folder in path.parents:
                    self._by_folder[folder].append(path)

    def of(self, spec: Json) -> list[Check]:
        """Its test functions, or with none its scripts."""
        folder = self._root / spec["name"]
        own = [p for p in self._by_folder[folder] if "tests" in p.relative_to(folder).parts]
        texts = [self._text(path) for path in own[:MOST_FILES]]
        return [check for text in texts for check in _tests_in(text)] or [
            Check(code=text) for text in texts
        ]

    def _text(self, path: PurePosixPath) -> str:
        entry = self._pack.entries[str(path)]
        return packs.head(self._pack.folder, entry, syntax.LONGEST_SOURCE).decode(errors="replace")


def _tests_in(source: str) -> Iterator[Check]:
    for name, docstring, code in syntax.functions(source):
        if name.startswith("test"):
            title = name.removeprefix("test").replace("_", " ").strip()
            yield Check(docstring or title, code)
