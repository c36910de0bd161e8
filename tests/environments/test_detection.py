"""Which format an upload is taken for. Nothing is built."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from environments.manifest import FORMATS
from environments.uploads import packages
from rollyard import HubError, _manifests
from tests.distributions import wheel
from tests.packages import server, zipped

LOADER = "def load_environment():\n    pass\n"
HARBOR_TASK = {"tasks/a/task.toml": "", "tasks/a/instruction.md": "Go."}


def read(files, name="package.zip"):
    content = files if isinstance(files, bytes) else zipped(files | {"README.md": ""})
    return packages.read(SimpleUploadedFile(name, content))


@pytest.mark.parametrize(
    ("files", "format"),
    [
        ({"quiz.py": LOADER, "requirements.txt": "Verifiers>=0.1.8  # old"}, "verifiers"),
        ({"openenv.yaml": "app: server.app:app", "server/app.py": ""}, "openenv"),
        ({"quiz.py": f"import verifiers\n{LOADER}"}, "verifiers"),
        (HARBOR_TASK, "harbor"),
        ({"rollyard.toml": 'format = "gymnasium"\nentry = "Taxi-v3"'}, "gymnasium"),
        ({"server.py": server(), "quiz.py": LOADER, "requirements.txt": "verifiers"}, "ors"),
        ({"env/server.py": server(), "env/requirements.txt": "ors-sdk", **HARBOR_TASK}, "ors"),
        ({"rows.jsonl": '{"question": "?", "answer": "!", "env_class_code": ""}'}, "table"),
    ],
)
def test_a_folder_is_told_by_its_files(files, format):
    assert read(files).manifest.format == format


@pytest.mark.parametrize(
    ("files", "requires", "is_library"),
    [
        ({"kit/__init__.py": LOADER}, "verifiers", False),
        ({"kit/__init__.py": "from .quiz import load_environment"}, "verifiers", False),
        (
            {"kit/__init__.py": "import verifiers as vf\nvf.load_environment('a')"},
            "verifiers",
            True,
        ),
        ({"kit/__init__.py": LOADER}, "numpy", True),
        ({"kit/templates/openenv.yaml": ""}, "numpy", True),
        ({f"kit/{path}": text for path, text in HARBOR_TASK.items()}, "numpy", True),
    ],
)
def test_a_wheel_that_only_uses_a_framework_stays_a_library(files, requires, is_library):
    built = wheel(files=files, more=f"Requires-Dist: {requires}\n")
    package = read(built.content, built.filename)
    assert (package.is_library, package.refusal) == (is_library, None)


def test_a_format_fills_only_what_the_author_left_open():
    lines = ['format = "reasoning-gym"', 'entry = "ab"', 'tasks = { public = ["metadata"] }']
    manifest = read({"rollyard.toml": "\n".join([*lines, "verifier.range = [0, 2]"])}).manifest
    assert (manifest.tasks.private, manifest.verifier.range) == (["answer", "seed"], (0, 2))
    assert manifest.dependencies == ["reasoning-gym"]


@pytest.mark.parametrize("line", ["arguments = { size = 1 }", "config.difficulty = 1"])
def test_ors_refuses_the_keys_of_other_formats(line):
    with pytest.raises(HubError, match="has no use for"):
        read({"server.py": server(), "rollyard.toml": line})


def test_init_knows_every_format():
    assert {"ors", "table", *_manifests.LIBRARIES} == set(FORMATS)
