"""From a table's files to its tasks, each checked as its episode will read it."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from environments import answers
from environments.manifest import Manifest
from environments.tables import choosing, entries, readers, verifying, vocabulary
from environments.tables.columns import Columns
from environments.tables.sources import LARGEST_ROW, MOST_COLUMNS, BadTable, Notes, Row, Source
from environments.taskfiles import Task
from environments.verifiers import HIDDEN_FIELDS
from sandboxes.runner.formats.table import questions, verifiers
from sandboxes.runner.formats.table.package import VARIANT
from sandboxes.runner.formats.table.rules import MATCHING, BadTask, Rules, quoted

SAMPLE_ROWS = 500
MOST_SPLITS = 100
DEFAULT_SPLIT = "train"

_THOUSANDS_OR_NOT = re.compile(r"-?[1-9]\d{0,2},\d{3}")


class Table:
    """Reading it completes the manifest that it is given."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.manifest = manifest
        self.notes = Notes()
        self.source = Source(folder, manifest.tasks, self.notes)
        self.columns = Columns([], self.notes)
        self.counts: Counter[str] = Counter()
        self.giveaways: list[str] = []
        self._rest = self._rows(folder)
        self._left_out = 0
        _normalise_names(manifest)

    def detect(self) -> None:
        sample = list(itertools.islice(self._rest, SAMPLE_ROWS))
        if not sample:
            raise BadTable("The table has no rows of tasks.")
        self.columns = Columns(sample, self.notes)
        verifying.choose_columns(self.manifest, self.columns)
        try:
            choosing.settle_options(self.manifest, self.columns)
        finally:
            self.giveaways = self._giveaways_among(self.columns)

    def tasks(self) -> Iterator[Task]:
        rules, known = self.manifest.table_rules(), set(self.columns.names)
        self._admit(known)
        check_parts = verifying.row_check(self.manifest)
        for row in itertools.chain(self.columns.sample, self._rest):
            if not known.issuperset(row.cells):
                self._meet(row, known)
            if self._is_playable(row, rules, check_parts):
                split, cells = self._split(row), row.cells
                if column := self.manifest.tasks.split:
                    cells = {name: cell for name, cell in cells.items() if name != column}
                yield Task(VARIANT, split, self.counts[split], cells)
                self.counts[split] += 1

    def finish(self) -> None:
        """Check what only the whole table can tell."""
        tasks = self.manifest.tasks
        if not self.counts:
            raise BadTable("No row has both a prompt and an answer.")
        if self._left_out:
            self.notes.append(f"Incomplete rows left out: {self._left_out:,}.")
        read = self.manifest.verifier.fields()
        self.columns.require([name for name in tasks.private if name not in read], "private")
        self.columns.require([name for name in tasks.public if name not in self.counts], "public")
        for name in tasks.held_out:
            if name not in self.counts:
                cause = f"There is no split {name!r} to hold out. It has {', '.join(self.counts)}."
                raise BadTable(cause, "held_out")

    def private(self) -> list[str]:
        tasks = self.manifest.tasks
        hidden = [name for name in self.giveaways if name not in tasks.public]
        read = self.manifest.verifier.fields(HIDDEN_FIELDS)
        spread = [c for name in read for c in self.columns.names if c.startswith(f"{name}.")]
        names = dict.fromkeys([tasks.answer, *tasks.private, *read, *spread, *hidden])
        return [name for name in names if name]

    def _rows(self, folder: Path) -> Iterator[Row]:
        paths = [
            path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
        ]
        files = entries.files(self.manifest.entry, paths)
        for file in files:
            self.source.path = folder / file
            if len(files) == 1:
                yield from readers.rows(self.source)
                continue
            split = vocabulary.split_in(file)
            try:
                for row in readers.rows(self.source):
                    yield Row(f"{row.place} in {file}", row.cells, row.split or split)
            except BadTable as error:
                raise BadTable(f"{file}: {error}", error.option) from None

    def _meet(self, row: Row, known: set[str]) -> None:
        """In JSON, a column may first appear long after the sample."""
        new = [name for name in row.cells if name not in known]
        known.update(new)
        self._admit(known)
        self.columns.names += new
        late = self._giveaways_among(Columns([row], self.notes))
        self.giveaways += [name for name in late if name in new]

    def _giveaways_among(self, columns: Columns) -> list[str]:
        found = columns.giveaways(self.manifest.tasks)
        return found + verifying.giveaways(self.manifest, columns, found)

    def _admit(self, known: set[str]) -> None:
        if answers.HANDLE in known:
            raise BadTable(f"The hub keeps the name {answers.HANDLE!r}. Rename that column.")
        if len(known) > MOST_COLUMNS:
            raise BadTable(f"The table has more than {MOST_COLUMNS:,} columns.")

    def _is_playable(self, row: Row, rules: Rules, check_parts: verifying.RowCheck) -> bool:
        try:
            question = questions.read(row.cells, rules)
            if not question.turns:
                return self._leave_out("prompt", self.manifest.tasks.prompt)
            if not question.answers and rules.kind in MATCHING:
                return self._leave_out("answer", rules.answer)
            if missing := check_parts(row.cells):
                return self._leave_out(*missing)
            if len(question.turns[-1].text) > LARGEST_ROW:
                raise BadTask(f"its prompt is longer than {LARGEST_ROW:,} characters.")
            if rules.kind == "numeric" and self.source.has_semicolons and not rules.decimal:
                _refuse_unclear_commas(question.answers)
            verifiers.checks(question, rules)
        except BadTask as error:
            raise BadTable(f"{row.place}: {error}", error.option) from None
        return True

    def _leave_out(self, missing: str, column: str) -> bool:
        if not self.manifest.tasks.skip_incomplete:
            raise BadTask(f"its {missing}, in the column {column!r}, is empty.", "skip_incomplete")
        self._left_out += 1
        return False

    def _split(self, row: Row) -> str:
        column = self.manifest.tasks.split
        cell = row.cells.get(column, "") if column else row.split or DEFAULT_SPLIT
        name = vocabulary.split_name(cell) if isinstance(cell, str) else ""
        if not 0 < len(name) <= 200:
            found = f"{quoted(cell)}, not a name" if cell else "empty"
            raise BadTable(f"{row.place}: its split, in {column!r}, is {found}.", "split")
        if name not in self.counts and len(self.counts) == MOST_SPLITS:
            raise BadTable(f"{row.place}: {column!r} names over {MOST_SPLITS} splits.", "split")
        return name


def _normalise_names(manifest: Manifest) -> None:
    tasks = manifest.tasks
    tasks.held_out = list(dict.fromkeys(map(vocabulary.split_name, tasks.held_out)))
    for key in ("prompt", "answer", "split", "context", "choices", "private", "public"):
        if isinstance(value := getattr(tasks, key), str):
            setattr(tasks, key, vocabulary.column_name(value))
        elif value:
            setattr(tasks, key, list(dict.fromkeys(map(vocabulary.column_name, value))))


def _refuse_unclear_commas(numbers: list[str]) -> None:
    """Where cells are divided by semicolons, a comma is usually the decimal mark."""
    for number in filter(_THOUSANDS_OR_NOT.fullmatch, numbers):
        readings = f"{number.replace(',', '')} or {number.replace(',', '.')}"
        raise BadTask(f"its answer, {number!r}, could be {readings}.", "decimal")
