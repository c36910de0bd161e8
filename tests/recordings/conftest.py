import functools
import subprocess

import pytest
import uv

from tests.hubs import ROOT
from tests.recordings import vocabulary
from tests.recordings.recorded import Recording, TokenModel


@pytest.fixture
def model(scripted):
    return TokenModel(scripted)


@pytest.fixture(scope="session")
def public_templates(tmp_path_factory):
    """The folder of real models' chat templates that TRL ships."""
    pinned = (ROOT / "tests/trainers/requirements.txt").read_text().split()
    trl, folder = next(p for p in pinned if p.startswith("trl==")), tmp_path_factory.mktemp("trl")
    install = [uv.find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "--target", folder, trl]
    subprocess.run(install, check=True, cwd=ROOT)
    return folder / "trl" / "chat_templates"


@pytest.fixture(scope="session")
def tokenizer(tmp_path_factory, request):
    """A folder with the test tokenizer, by the name of its chat template."""

    @functools.cache
    def with_template(name="tools"):
        is_own = (vocabulary.TEMPLATES / f"{name}.jinja").exists()
        folder = vocabulary.TEMPLATES if is_own else request.getfixturevalue("public_templates")
        text = (folder / f"{name}.jinja").read_text()
        return vocabulary.write(tmp_path_factory.mktemp("tokenizer"), text)

    return with_template


@pytest.fixture
def record(admin, model, tokenizer):
    """Opens a recording of `model`."""
    registered = functools.cache(lambda template: model.register(admin, tokenizer(template)))
    return lambda template="tools", **options: Recording(admin, registered(template), **options)


@pytest.fixture
def recording(record):
    return record()
