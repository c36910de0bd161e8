import re

import msgspec
import pytest

from environments.manifest import BadManifest, Manifest, read

TEXT = 'name = "café"\n\n[harness]\nmax_steps = 5\n'


def test_every_key_is_optional():
    manifest = read({})
    assert (manifest.harness.max_steps, manifest.harness.step_timeout) == (1000, 60)
    assert (manifest.verifier.range, manifest.verifier.total) == (None, "sum")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_it_is_read_as_editors_save_it(encoding, newline):
    manifest = read({"rollyard.toml": TEXT.replace("\n", newline).encode(encoding)})
    assert (manifest.name, manifest.harness.max_steps) == ("café", 5)


def test_the_project_table_fills_what_the_manifest_leaves_out():
    project = b'[project]\nname = "theirs"\nversion = "3"'
    manifest = read({"pyproject.toml": project, "rollyard.toml": b'name = "mine"'})
    assert (manifest.name, manifest.version) == ("mine", "3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[harness]\nmax_step = 1", "Unknown key 'harness.max_step'; the nearest is 'max_steps'"),
        ("max_steps = 1", "it belongs under [harness]"),
        ("zzz = 1", "the keys here are name, version"),
        ("python = 'new'", "python is 'new', and must be a version or a range"),
        ("python = 3.12", "Expected `str`, got `float` - at `python`"),
        ("[harness]\nmax_steps = 0", ">= 1 - at `harness.max_steps`"),
        ("[harness]\nstep_timeout = nan", "harness.step_timeout"),
        ("version = 1.0", "Expected `str`, got `float` - at `version`"),
        ("[verifier]\nrange = [1, 0]", "low below high"),
        ("[verifier]\ntotal = 'mean'", "verifier.total"),
        ("dependencies = ['--index-url x']", "is not a requirement"),
        ("[state]\npersists = true", "the nearest is 'persist'"),
        ("[state]\nclock = '01/02/2025'", "state.clock is '01/02/2025', and must be a date and"),
        ("[state]\nclock = '2025-02-30'", "such as 2025-01-31T09:00:00Z"),
        ("[state]\nclock = 09:00:00", "state.clock is '09:00:00', and must be a date and time"),
        ("[state]\nclock = 20250101", "state.clock is '20250101', and must be a date and time"),
        ("[state]\nclock = true", "must be a date and time"),
        ("[state]\nclock = 0001-01-01T00:00:00+09:00", "must be in the years 1900 to 2200"),
        ("state = 1", "Expected `object`, got `int` - at `state`"),
        ("[config]\ntool_error_rate = 5", "<= 1.0 - at `config.tool_error_rate`"),
        ("[tasks]\nprivat = ['answer']", "the nearest is 'private'"),
        ("held_out = ['test']", "it belongs under [tasks]"),
        ("format = 'csv'", "format is 'csv', and must be 'ors' or 'table'"),
        ("[verifier]\nkind = 'jury'", "verifier.kind is 'jury', and must be 'exact' or"),
        ("[verifier]\ntolerance = nan", "verifier.tolerance"),
        ("[tasks]\nencoding = 'rot13'", "There is no encoding 'rot13'"),
        ("[tasks]\ndelimiter = ';;'", "must be one character"),
        ("image = 'a'\ndockerfile = 'b'", "Both image and dockerfile are set"),
        ("image = 'https://host/python'", "must be a name such as 'python:3.12-slim'"),
        ("image = 'a/../../containers'", "must be a name such as"),
        ("Dockerfile = 'Dockerfile'", "the nearest is 'dockerfile'"),
        ("name = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(BadManifest, match=re.escape(message)):
        read({"rollyard.toml": text.encode()})


@pytest.mark.parametrize(
    "value",
    [
        "2025-01-01T00:00:00Z",
        "2025-01-01 02:00:00+02:00",
        "2025-01-01T00:00:00",
        "2025-01-01",
        "'2025-01-01t00:00:00z'",
        "'2025-01-01 00:00'",
        "'2025-01-01'",
    ],
)
def test_the_clock_is_a_moment_in_utc_that_survives_storage(value):
    manifest = read({"pyproject.toml": f"[tool.rollyard.state]\nclock = {value}".encode()})
    stored = msgspec.json.decode(msgspec.json.encode(msgspec.to_builtins(manifest)))
    assert msgspec.convert(stored, Manifest).state.clock.isoformat() == "2025-01-01T00:00:00+00:00"


def test_two_manifests_are_ambiguous():
    with pytest.raises(BadManifest, match="Keep one"):
        read({"rollyard.toml": b"", "pyproject.toml": b"[tool.rollyard]"})
