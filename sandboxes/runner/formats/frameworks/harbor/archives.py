"""The tar archives in which files go into a container, all of them root's."""

import fnmatch
import io
import posixpath
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from ..base import Unfit

IGNORE = ".harborignore"
_STAMP = 946_684_800  # The year 2000, since a zip file can hold nothing from before 1980.


class Archive:
    def __init__(self) -> None:
        self._buffer = io.BytesIO()
        self._tar = tarfile.open(fileobj=self._buffer, mode="w")  # noqa: SIM115

    def finish(self) -> bytes:
        self._tar.close()
        return self._buffer.getvalue()

    def add_file(self, path: str, data: bytes, mode: int = 0o644) -> None:
        self._tar.addfile(_entry(path, mode, size=len(data)), io.BytesIO(data))

    def add_folder(self, path: str, mode: int = 0o755) -> None:
        self._tar.addfile(_entry(path, mode, type=tarfile.DIRTYPE))

    def add_emptied(self, path: str, mode: int = 0o755) -> None:
        """The engine itself removes what a file replaces, whatever has become of `rm`."""
        self.add_file(path, b"")
        self.add_folder(path, mode)

    def add_tree(self, source: Path, target: str, script: str = "") -> None:
        """With a script, which is made executable, it is a folder of tests or a solution."""
        for path in _kept(source, []) if script else sorted(source.rglob("*")):
            name = path.relative_to(source).as_posix()
            if path.is_dir():
                self.add_folder(posixpath.join(target, name))
            else:
                mode = 0o755 if name == script or path.stat().st_mode & 0o100 else 0o644
                self.add_file(posixpath.join(target, name), path.read_bytes(), mode)

    def add_artifact(self, packed: bytes, path: str, excluded: list[str]) -> None:
        """It is the agent's, so only plain files, folders and links within it are passed on."""
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:") as tar:
            for member in tar:
                inner = PurePosixPath(*PurePosixPath(member.name).parts[1:])
                if ".." not in inner.parts and not _matches(inner, excluded):
                    self._pass_on(tar, member, PurePosixPath(path), inner)

    def _pass_on(
        self,
        tar: tarfile.TarFile,
        member: tarfile.TarInfo,
        top: PurePosixPath,
        inner: PurePosixPath,
    ) -> None:
        name, mode = str(top / inner), member.mode & 0o755
        if member.isdir():
            self.add_folder(name) if inner.parts else self.add_emptied(name, 0o777)
        elif member.issym():
            target = PurePosixPath(member.linkname)
            if inner.parts and not target.is_absolute() and ".." not in target.parts:
                self._tar.addfile(_entry(name, 0o777, type=tarfile.SYMTYPE, linkname=str(target)))
        elif (member.isfile() or member.islnk()) and (file := tar.extractfile(member)):
            self.add_file(name, file.read(), mode | 0o644)


def require_plain_ignores(folder: Path) -> None:
    for path in folder.rglob(IGNORE):
        if odd := [line for line in _patterns(path) if line.startswith("!") or "**" in line]:
            raise Unfit(f"Its {IGNORE} has {odd[0]!r}, and the hub reads neither ! nor **.")


def kept_files(folder: Path) -> list[Path]:
    return [path for path in _kept(folder, []) if not path.is_dir()]


def _patterns(path: Path) -> list[str]:
    lines = path.read_text(errors="replace").splitlines() if path.is_file() else []
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]


def _kept(folder: Path, rules: list[tuple[Path, str]]) -> Iterator[Path]:
    rules = [*rules, *((folder, pattern) for pattern in _patterns(folder / IGNORE))]
    for path in sorted(folder.iterdir()):
        if path.name != IGNORE and not any(_is_ignored(path, *rule) for rule in rules):
            yield path
            if path.is_dir():
                yield from _kept(path, rules)


def _is_ignored(path: Path, base: Path, pattern: str) -> bool:
    """As Git has it: a slash at the end means a folder, and one elsewhere anchors the pattern."""
    if pattern.endswith("/") and not path.is_dir():
        return False
    wanted = pattern.strip("/").split("/")
    parts = path.relative_to(base).parts if "/" in pattern.rstrip("/") else (path.name,)
    return len(parts) == len(wanted) and all(map(fnmatch.fnmatchcase, parts, wanted))


def _matches(path: PurePosixPath, patterns: Iterable[str]) -> bool:
    """As `tar --exclude` has it: a pattern may match any run of a path's parts."""
    parts, count = path.parts, len(path.parts)
    runs = ["/".join(parts[start:stop]) for stop in range(count + 1) for start in range(stop)]
    return any(fnmatch.filter(runs, pattern.removeprefix("./").rstrip("/")) for pattern in patterns)


def _entry(path: str, mode: int, **fields: object) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(path.lstrip("/"))
    for name, value in {"mode": mode, "mtime": _STAMP, **fields}.items():
        setattr(entry, name, value)
    return entry
