"""Load a release as its episodes will, and keep what it says about itself."""

import contextlib
import functools
import secrets
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from django.conf import settings
from django.core.files import File
from msgspec import Struct

from environments import answers, outages, taskfiles
from environments.builds import hosting
from environments.copies import fetching, keeping
from environments.manifest import BadManifest, Manifest
from environments.models import Release
from environments.tables import reading
from environments.tables.reports import Report
from environments.tables.sources import BadTable
from environments.tables.vocabulary import split_type
from environments.uploads import storage
from environments.variants import Split, Variant
from jobs.leases import Lease
from sandboxes import processes
from sandboxes.processes import SandboxFailed

MOST_LOGGED = 20


class _VariantRecord(Struct, tag="variant"):
    variant: Variant


class _TaskRecord(Struct, tag="task"):
    variant: str
    split: str
    task: dict[str, Any]


class _EndRecord(Struct, tag="end"):
    unforkable: str | None


_decoder = msgspec.json.Decoder(_VariantRecord | _TaskRecord | _EndRecord)


def describe(release: Release, lease: Lease, log: Callable[[str], None]) -> None:
    """Fill in the release's variants and task file. `log` gets what the sandbox prints."""
    report = _Report(_load(release, lease, log), release.manifest)
    with _task_file(release, lease) as path:
        taskfiles.write(path, report.tasks())
        report.check()
    release.variants_data = msgspec.to_builtins(report.variants)
    release.unforkable = report.unforkable
    _summarise(report, lease)


def describe_table(release: Release, lease: Lease) -> None:
    """The hub reads the rows itself, and completes the manifest. The sandbox has the verifier."""
    with _task_file(release, lease) as path:
        table = reading.write_tasks(release.folder / "app", release.manifest, path, lease)
        for note in table.notes:
            lease.log(note)
        if problem := table.problem:
            raise BadTable(f"{problem.detail} {problem.hint}".strip())
        release.manifest, release.manifest_data = (
            table.manifest,
            msgspec.to_builtins(table.manifest),
        )
        records = [_decode(line) for line in _load(release, lease, lease.log)]
    variant = records[0].variant
    variant.splits = [
        Split(name, split_type(name) or "validation", count, listed=True, made=False)
        for name, count in table.splits.items()
    ]
    release.variants_data = msgspec.to_builtins([variant])
    _summarise_table(table, lease)


def _load(release: Release, lease: Lease, log: Callable[[str], None]) -> Iterator[bytes]:
    spec = hosting.sandbox(release, serve=False)
    return processes.run(spec, settings.LOAD_SECONDS, log, lease.check)


@contextlib.contextmanager
def _task_file(release: Release, lease: Lease) -> Iterator[Path]:
    """A path to write it to. It is kept unless the block raises."""
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH_DIR) as folder:
        yield (path := Path(folder, "tasks"))
        release.task_file_size = path.stat().st_size
        needed = release.task_file_size + release.downloads_size
        storage.require_room(release.environment.owner, needed)
        outages.outlast(functools.partial(_store, release, path), lease)
        if not fetching.in_place(release.task_file.name or ""):
            keeping.provide(fetching.task_copy(release), path.rename)


def _store(release: Release, path: Path) -> None:
    # A name of its own, or a worker that has lost the job could write over its successor's file.
    name = f"tasks/{release.id.hex}-{secrets.token_hex(4)}.sqlite"
    with path.open("rb") as file:
        release.task_file.save(name, File(file), save=False)


class _Report:
    def __init__(self, lines: Iterator[bytes], manifest: Manifest) -> None:
        self.rules = manifest.tasks
        self.verifiers_fields = manifest.verifier.fields()
        # A framework's format hides the fields that its tasks may have, as well as those they do.
        self.unseen_fields = [
            *self.verifiers_fields,
            *self.rules.private * (not manifest.framework),
        ]
        self.difficulty = manifest.config.difficulty
        self.lines = lines
        self.variants: list[Variant] = []
        self.counts: Counter[tuple[str, str]] = Counter()
        self.unforkable = ""
        self.complete = False

    def tasks(self) -> Iterator[taskfiles.Task]:
        size = 0
        for line in self.lines:
            if (size := size + len(line)) > settings.LARGEST_RELEASE_BYTES:
                raise SandboxFailed("Its tasks are too large. Serve them with get_task instead.")
            match _decode(line):
                case _VariantRecord(variant):
                    self.variants.append(variant)
                case _TaskRecord(variant, split, task):
                    yield taskfiles.Task(variant, split, self.counts[variant, split], task)
                    self.counts[variant, split] += 1
                    self.unseen_fields = [
                        path for path in self.unseen_fields if not answers.has_field(task, path)
                    ]
                case _EndRecord(unforkable):
                    self.unforkable, self.complete = unforkable or "", True

    def check(self) -> None:
        listed = {(v.name, s.name): s.browsable for v in self.variants for s in v.splits}
        if not self.complete or not self.variants or Counter(listed) != self.counts:
            raise SandboxFailed("It exited before it had listed its tasks.")
        self._check_rules()
        self._check_difficulty()

    def _check_difficulty(self) -> None:
        if self.difficulty is None:
            return
        for variant in [each for each in self.variants if each.levels] or self.variants:
            if objection := variant.objection_to(self.difficulty):
                raise BadManifest(f"config.difficulty does not fit. {objection}")

    def _check_rules(self) -> None:
        """A misspelt name would hide nothing, and nobody would notice."""
        splits = [split for variant in self.variants for split in variant.splits]
        names = dict.fromkeys(split.name for split in splits)
        for name in self.rules.held_out:
            if name not in names:
                raise BadManifest(
                    f"tasks.held_out names {name!r}. The splits are {', '.join(names)}."
                )
        if self.unseen_fields and not any(split.made for split in splits):
            name = self.unseen_fields[0]
            place = "The verifier" if name in self.verifiers_fields else "tasks.private"
            raise BadManifest(f"{place} names {name!r}, which no task has.")


def _decode(line: bytes) -> Any:
    try:
        return _decoder.decode(line)
    except (msgspec.DecodeError, RecursionError) as error:
        raise SandboxFailed(f"Its tools, splits or tasks are malformed: {error}") from None


def _summarise(report: _Report, lease: Lease) -> None:
    for variant in report.variants[:MOST_LOGGED]:
        splits = ", ".join(f"{split.name} ({split.count:,})" for split in variant.splits)
        tools = ", ".join(tool.name for tool in variant.tools.tools) or "none but the terminal one"
        lease.log(f"{variant.name}: tasks in {splits}; tools: {tools}")
    if len(report.variants) > MOST_LOGGED:
        lease.log(f"And {len(report.variants) - MOST_LOGGED} more variants.")
    if report.unforkable:
        lease.log(
            f"Each episode will import the code afresh, which is slower, because at import "
            f"{report.unforkable}. Move that into setup() to start episodes in milliseconds."
        )


def _summarise_table(table: Report, lease: Lease) -> None:
    tasks = table.manifest.tasks
    splits = ", ".join(f"{name} ({count:,})" for name, count in table.splits.items())
    answer = tasks.answer or "none"
    lease.log(f"Prompt: {', '.join(tasks.shown)}. Answer: {answer}. Tasks in {splits}.")
    lease.log(f"Private columns: {', '.join(tasks.private) or 'none'}.")
    kind, suggested = table.manifest.verifier.kind, table.suggested_verifier
    advice = (
        f" These answers may suit {suggested!r} better." if kind == "exact" != suggested else ""
    )
    lease.log(f"Verifier: {kind}.{advice}")
