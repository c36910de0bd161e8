"""Compose itself, on a copy of the checkout that has no .env."""

import json
import os
import shutil
import subprocess

from tests import programs
from tests.hubs import ROOT


class Stack:
    def __init__(self, folder, engine=None):
        self.folder, self.engine = folder / "clone", engine
        listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
            if (ROOT / name).is_file():
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, self.folder / name)
        self.environ = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "DOCKER_HOST": engine.url if engine else f"unix://{folder}/no-engine.sock",
            "DOCKER_BUILDKIT": "0",  # BuildKit would ask the registry about the base image.
        }

    def try_compose(self, *arguments, stdin=subprocess.DEVNULL):
        command = [programs.require("docker-compose"), *map(str, arguments)]
        options = {"cwd": self.folder, "env": self.environ, "stdin": stdin}
        return subprocess.run(command, capture_output=True, text=True, **options)

    def compose(self, *arguments, **options):
        done = self.try_compose(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr + self.try_compose("logs").stdout
        return done.stdout

    def services(self, *options):
        return json.loads(self.compose(*options, "config", "--format", "json"))["services"]

    def on_the_host(self, *command, **variables):
        """Where the port is published, which is in the engine's own network."""
        inside = ["nsenter", f"--net=/proc/{self.engine.process.pid}/ns/net", *map(str, command)]
        done = subprocess.run(inside, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
