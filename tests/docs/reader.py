"""Someone who follows a page, in a folder and a home of their own."""

import contextlib
import io
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

from tests.docs import unrun
from tests.hubs import ROOT


class Reader:
    """The folder is like a clone in which `make up` runs. `stand_ins` has the tests' own value for
    each that the manual gives as an example, such as a model's address."""

    def __init__(self, folder, hub, model, stand_ins):
        self.folder, self.hub, self.admin, self.model = folder / "clone", hub, hub.admin, model
        self.stand_ins = {unrun.HUB: hub.url, unrun.ENGINE: model.url, **stand_ins}
        self.names, self.output = {"__name__": "__main__"}, ""

        home, programs = folder / "home", Path(sys.executable).parent
        links = {
            home / ".local/share/rollyard": hub.data,
            self.folder / "examples": ROOT / "examples",
            self.folder / ".venv": programs.parent,
        }
        for link, target in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
        (home / ".curlrc").write_text("fail-with-body\nsilent\nshow-error\n")
        self._kept = home / "variables"
        self.variables = {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(programs), *os.get_exec_path()]),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "LANG": "C.UTF-8",
            "ROLLYARD_URL": hub.url,
            "ROLLYARD_TOKEN": hub.admin.token.strip(),
            # A request for any other host stops at the scripted model's server.
            **dict.fromkeys(["http_proxy", "https_proxy"], model.url.removesuffix("/v1")),
            "no_proxy": "127.0.0.1",
        }

    def follow(self, block):
        assert not list(unrun.hazards(block)), block
        if block.file:
            self.save(block.file, block.text)
        for code in unrun.to_run(block):
            print(f"{block}\n{code}")
            (self.shell if block.language == "sh" else self.python)(code)

    def save(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def shell(self, command):
        """Its variables and functions last, as they would in a terminal."""
        script = f'{{ {self._here(command)}\n}} || exit\nenv -0 > "{self._kept}"'
        done = subprocess.run(
            ["bash", "-auo", "pipefail", "-c", script],
            env=self.variables,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == 0, done.stdout
        self.output += done.stdout
        self.variables = dict(
            each.split("=", 1) for each in self._kept.read_text().split("\0")[:-1]
        )

    def python(self, source):
        with (
            mock.patch.dict(os.environ, self.variables, clear=True),
            contextlib.chdir(self.folder),
            contextlib.redirect_stdout(io.StringIO()) as printed,
        ):
            exec(compile(self._here(source), "<snippet>", "exec"), self.names)
        self.output += printed.getvalue()

    def _here(self, code):
        for example, ours in self.stand_ins.items():
            code = code.replace(example, ours)
        return code
