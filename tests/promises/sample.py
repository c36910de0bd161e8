"""`python -m tests.promises.sample RELEASE` keeps a data folder for every later release to open.

A sample holds `data.zip`, the folder without what a hub makes again; `backup.zip`, from
`rollyard backup`; and `said.json`, what the API answered. Its keys and passwords open nothing else.
"""

import contextlib
import datetime
import gzip
import io
import json
import os
import re
import shutil
import socket
import sqlite3
import sys
import zipfile
from pathlib import Path

import click
import django

from tests.hubs import ROOT, Hub
from tests.scripted import ScriptedModel

SAMPLES = Path(__file__).with_name("samples")
# A model's row names its tokenizer's folder, so that has a name which says nothing of the machine.
PLACE = Path("/tmp/rollyard-sample")
KEPT = "hub.sqlite", "files", "secret-key", "node-identity", "admin-token", "admin-password"
NOWHERE = {"127.0.0.1", "engine.invalid"}
_HOST = re.compile(rb"https?://([a-z0-9-]+(?:\.[a-z0-9-]+)+)")


@click.command()
@click.argument("release")
@click.option(
    "--code", default=ROOT, type=Path, help="A checkout of that release, if not this one."
)
def main(release, code):
    if (target := SAMPLES / release).exists():
        raise click.ClickException(f"{target} exists, and a released sample is never made again.")
    PLACE.mkdir()
    try:
        make(code.resolve(), sample := PLACE / "sample")
        if found := traces(sample, ROOT, code, Path.home(), sys.prefix, socket.gethostname()):
            raise click.ClickException(f"The sample would give away {', '.join(found)}.")
        shutil.copytree(sample, target)
    finally:
        shutil.rmtree(PLACE)


def make(code, sample):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.promises.filling import Filler

    # An index may not have passed its newest files on to its mirrors yet.
    settled = datetime.date.today() - datetime.timedelta(days=30)
    variables = {
        "PYTHONPATH": f"{code}{os.pathsep}{code / 'sdk'}",
        "UV_EXCLUDE_NEWER": f"{settled}",
    }
    sample.mkdir()
    with (
        Hub(PLACE / "hub", ROLLYARD_NODE_NAME="sample", **variables) as hub,
        ScriptedModel() as model,
    ):
        said = Filler(hub.admin, model, PLACE).fill()
        backup = hub.run("backup", sample / "backup.zip", "--data", hub.data)
        assert backup.returncode == 0, backup.stderr
    assert "Traceback" not in hub.log.read_text(), hub.log.read_text()
    (sample / "backup.zip").chmod(0o644)
    (sample / "said.json").write_text(_a_line_for_each_answer(said), "utf-8")
    _pack(hub.data, sample / "data.zip")


def _a_line_for_each_answer(said):
    def lines(entries):
        return ",\n".join(f"{json.dumps(key)}: {json.dumps(entries[key])}" for key in entries)

    answers = said.pop("answers")
    return f'{{\n{lines(said)},\n"answers": {{\n{lines(answers)}\n}}\n}}\n'


def _pack(data, path):
    with contextlib.closing(sqlite3.connect(data / "hub.sqlite")) as database:
        database.execute("VACUUM")
    files = (each for name in KEPT for each in (data / name, *(data / name).rglob("*")))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for file in sorted(filter(Path.is_file, files)):
            archive.write(file, file.relative_to(data))


def traces(sample, *names):
    """Those of the names that a sample holds, at any depth, and any real host."""
    content = b"\n".join(each for file in sample.iterdir() for each in _opened(file.read_bytes()))
    hosts = {host.decode() for host in _HOST.findall(content)} - NOWHERE
    words = (rb"(?<![\w/])%s\b" % re.escape(os.fsencode(name)) for name in names)
    return sorted(
        hosts | {str(n) for n, w in zip(names, words, strict=True) if re.search(w, content)}
    )


def _opened(content):
    if content.startswith(b"\x1f\x8b"):
        yield gzip.decompress(content)
    elif content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from _opened(archive.read(name))
    else:
        yield content


if __name__ == "__main__":
    main()
