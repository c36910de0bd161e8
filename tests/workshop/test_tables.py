"""A table that has grown is written as another file, which must give the same tasks."""

import json
from types import SimpleNamespace

import pytest

from environments import manifest as manifests
from environments.tables.table import Table
from environments.uploads import formats
from workshop.growing import tables

NESTED = {"question": "Which?", "answer": ["a", "b"], "meta": {"level": 1, "tags": ["x"]}}
TABLES = {
    "choices": ({"t.csv": "question,A,B,answer\nWhich?,one,two,B\n"}, 'verifier.kind = "choice"'),
    "commas": (
        {"t.csv": "Frage;Antwort\nHalb?;0,5\nLeer?;\n"},
        'tasks = {prompt = "Frage", answer = "Antwort", skip_incomplete = true}\n'
        'verifier = {kind = "numeric", decimal = ",", tolerance = 0.1}',
    ),
    "nested": ({"t.jsonl": json.dumps(NESTED)}, 'tasks.answer_form = "any"'),
    "a file for each split": (
        {
            f"{s}.csv": f"context,question,answer,solution\nIt is 1.,{s}?,1,Read.\n"
            for s in ("train", "test")
        },
        'tasks.held_out = ["test"]\nharness.system_prompt = "Be brief."\nstate.clock = 2020-01-01',
    ),
    "split is a plain column": (
        {"t.csv": "question,answer,split\nQ?,1,60/40\n"},
        'tasks.split = ""',
    ),
}


def read(folder, files):
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    manifest = manifests.read({"rollyard.toml": (folder / "rollyard.toml").read_bytes()})
    table, splits = Table(folder, formats.complete(manifest, list(files))), {}
    table.detect()
    for task in table.tasks():
        splits.setdefault(task.split, []).append(task.spec)
    table.finish()
    manifest.tasks.private = table.private()
    return manifest, splits


@pytest.mark.parametrize(("files", "rules"), TABLES.values(), ids=TABLES)
def test_its_tasks_rules_and_other_files_stay_as_they_were(tmp_path, files, rules):
    folder = tmp_path / "old"
    old, splits = read(folder / "app", files | {"rollyard.toml": rules, "LICENSE": "Free."})
    new_row = {old.tasks.prompt: "New?", tables.WRITTEN_BY: "our/model"}
    splits["train"].append(splits["train"][0] | new_row)

    written = tables.files(SimpleNamespace(manifest=old, folder=folder), splits)
    new, read_again = read(tmp_path / "new", written)

    assert read_again == splits
    assert set(written) == {"LICENSE", "rollyard.toml", "tasks.jsonl"}
    assert new.table_rules() == old.table_rules()
    assert (new.tasks.private, new.tasks.held_out) == (old.tasks.private, old.tasks.held_out)
    assert (new.verifier, new.harness, new.state) == (old.verifier, old.harness, old.state)
