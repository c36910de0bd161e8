"""What the workshop makes of a model's reply, before anything is run."""

import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workshop.drafted import MANIFEST, SERVER
from workshop import replies
from workshop.drafting import listings, packing
from workshop.growing import prompts
from workshop.replies import Problem

FILES = {"server.py": SERVER, "rollyard.toml": MANIFEST}


@pytest.mark.parametrize(
    "opening",
    [
        "### rules.py\n```python\n",
        "**`rules.py`**\n\n```py\n",
        "2. File: ./rules.py (new)\r\n```python\r\n",
        "Here it is.\n```python rules.py\n",
        '```python title="rules.py"\n',
        "<think>\n### other.py\n```\ny = 2\n```\n</think>\n## rules.py:\n```\n",
    ],
)
def test_a_file_is_found_however_a_model_names_it(opening):
    reply = f"{opening}x = 1\n```\nThen run server.py like this:\n```sh\npython server.py\n```"
    assert listings.read(reply) == {"rules.py": "x = 1\n"}


def test_the_two_usual_files_need_no_name():
    assert listings.read(f"```python\n{SERVER}```\n```toml\n{MANIFEST}") == FILES


@given(st.text("`~#a \n").map(lambda text: f"x{text}".rstrip() + "\n"))
def test_stored_files_read_back_as_they_were(text):
    files = {"a.py": text, "b.json": text}
    assert listings.read(listings.write(files)) == files


def test_a_repair_replaces_adds_and_removes_files_and_its_diff_shows_each():
    before = {"a.py": "diff = 1\n", "b.py": "b = 1\n", "c.py": "c = 1\n"}
    after = listings.revised(before, "a.py\n```\ndiff = 2\n```\nb.py\n```\n```\nd.py\n```\nd\n```")
    assert after == {"a.py": "diff = 2\n", "c.py": "c = 1\n", "d.py": "d\n"}
    assert dict(listings.by_file(listings.diff(before, after))) == {
        "a.py": "@@ -1 +1 @@\n-diff = 1\n+diff = 2\n",
        "b.py": "@@ -1 +0,0 @@\n-b = 1\n",
        "d.py": "@@ -0,0 +1 @@\n+d\n",
    }


def test_the_hub_writes_the_requirements_and_keeps_the_network_from_the_load():
    manifest = MANIFEST.replace('"doubling"', '"Other/My Env!"').replace("= 10", "= 9000")
    files = FILES | {"requirements.txt": "--index-url x\nanything\n", "rollyard.toml": manifest}
    packed = packing.pack(files, ["numpy"], "Read me.")
    written = tomllib.loads(packed.files["rollyard.toml"])
    assert packed.files["requirements.txt"].split() == [packing.SDK, "numpy"]
    assert (written["downloads"], written["harness"]["step_timeout"]) == ("none", 10)
    assert packed.name == "my-env" and "name" not in written


@pytest.mark.parametrize(
    "name",
    [
        "setup.py",
        "pyproject.toml",
        "uv.toml",
        "Dockerfile",
        "../a.py",
        "a/b.py",
        "site.py",
        "a.pth",
    ],
)
def test_no_file_is_taken_that_an_installer_or_the_interpreter_would_read(name):
    with pytest.raises(Problem, match="is not allowed"):
        packing.pack(FILES | {name: "x = 1\n"}, [], "")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('dependencies = ["anything"]', "may not set dependencies"),
        ('image = "python"', "may not set image"),
        ('downloads = "required"', "may not set downloads"),
        ("model_written = false", "may not set model_written"),
        ('harness.models = {judge = "big"}', "may not set harness.models"),
        ('verifier.parts = [{kind = "judge"}]', "may not set verifier.parts"),
        ("image = {}", "Expected `str`"),
        ("tasks = 1", "may not set tasks"),
        ("name = 1", "Expected `str`"),
        ("name = ", "not valid TOML"),
        ("", "must declare verifier.range"),
    ],
)
def test_a_manifest_can_ask_for_nothing_beyond_the_sandbox(line, said):
    with pytest.raises(Problem, match=said):
        packing.pack(FILES | {"rollyard.toml": line}, [], "")


@pytest.mark.parametrize("code", ["def f(:", "x = " + "-" * 100_000 + "1", "(" * 1000, "\0"])
def test_code_that_breaks_the_parser_is_only_a_problem(code):
    with pytest.raises(Problem, match="does not parse"):
        replies.require_python(code, "a.py")


def test_the_last_block_that_defines_a_function_is_its_code():
    reply = "```python\ndef f(): 1\n```\nBetter:\n```python\ndef f(): 2\n```\n```\nf()\n```"
    assert replies.function(reply, "f") == "def f(): 2\n"


@pytest.mark.parametrize("form", ["{}", "Sure: {} Done.", "See [1].\n```json\n{}\n```"])
def test_questions_are_read_with_or_without_a_fence(form):
    (only,) = prompts.read(form.format('[{"id": "3", "question": "Why?", "answer": "So."}]'))
    assert (only.id, only.question) == (3, "Why?")


@pytest.mark.parametrize("reply", ["", "{}", '[{"id": 1}]', "[" * 100_000 + "]"])
def test_anything_else_is_a_problem(reply):
    with pytest.raises(Problem):
        prompts.read(reply)
