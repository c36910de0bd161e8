"""A real hub in processes of its own, and its users."""

import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil
import psycopg

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
MIGRATIONS = [*ROOT.glob("*/migrations/*.py"), *ROOT.glob("training/*/migrations/*.py")]
# .venv-engine has no command of its own, and so takes that of .venv.
COMMANDS = [Path(sys.executable).parent, ROOT / ".venv/bin", *os.get_exec_path()]
ROLLYARD = shutil.which("rollyard", path=os.pathsep.join(map(str, COMMANDS)))


def eventually(condition, seconds=30):
    """Wait until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still not true after {seconds} seconds"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def alive(processes):
    def is_alive(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(is_alive, processes))


def migrated(builds, environ):
    """An empty database, kept beside the builds, so that not every hub spends seconds migrating."""
    migrations = b"".join(map(Path.read_bytes, sorted(MIGRATIONS)))
    kept = builds.with_name(f"{builds.name}-{hashlib.sha256(migrations).hexdigest()[:12]}.sqlite")
    with kept.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=builds.parent) as data:
                plain = {k: v for k, v in environ.items() if not k.startswith("ROLLYARD_")}
                plain |= {"ROLLYARD_DATA": data, "DJANGO_SETTINGS_MODULE": "hub.settings"}
                migrate = [sys.executable, ROOT / "manage.py", "migrate", "--verbosity=0"]
                subprocess.run(migrate, env=plain, check=True)
                Path(data, "hub.sqlite").rename(kept)
    return kept


class Hub:
    """With `joins`, another node of that hub. It shares the services, and has its own folder."""

    # Gives the settings for an empty database. SQLite needs none.
    new_database = dict

    def __init__(
        self, folder, *, examples=False, builds=None, program=(ROLLYARD,), joins=None, **variables
    ):
        folder.mkdir(exist_ok=True)
        self.joins = joins
        self.folder = folder
        self.data = folder / "data"
        self.log = folder / "hub.log"
        self.program = list(program)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.options = [] if examples or joins else ["--no-examples"]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("ROLLYARD_")}
        inherited["ROLLYARD_DOWNLOADS_MB"] = "0"  # No package gets the network by accident.
        inherited["ROLLYARD_AUDIT_ON_PUBLISH"] = "false"
        # Tests break environments on purpose, and count processes. Those of health opt in.
        inherited |= {"ROLLYARD_HEALTH_THRESHOLD": "1", "ROLLYARD_REPLAYS_AN_HOUR": "0"}
        inherited = joins.environ if joins else inherited | self.new_database()
        self.environ = inherited | {"XDG_CONFIG_HOME": str(folder / "config")} | variables
        self.process = None
        if builds:
            self.data.mkdir(mode=0o700)
            (self.data / "builds").symlink_to(builds)
            if "DATABASE_URL" not in self.environ:
                shutil.copy(migrated(builds, self.environ), self.data / "hub.sqlite")

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *exc_info):
        self.stop()

    def start(self):
        verb = "node" if self.joins else "up"
        command = [*self.program, verb, "--data", self.data, "--port", str(self.port)]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command + self.options, env=self.environ, cwd=self.folder, stdout=log, stderr=log
            )
        eventually(lambda: "Ctrl-C" in self.log.read_text() or self.process.poll() is not None, 120)
        assert self.process.poll() is None, self.log.read_text()
        token, password = (
            (self.joins or self).data / name for name in ("admin-token", "admin-password")
        )
        self.admin = User(self, "admin", password.read_text(), token.read_text())
        return self

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            self.process.wait(60)

    @property
    def isolates(self):
        return "No isolation" not in self.log.read_text()

    def run(self, *arguments, **variables):
        return subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.environ | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )

    def add_user(self, name):
        added = self.run("user", "add", name, "--data", self.data, "--json")
        assert added.returncode == 0, added.stderr
        return User(self, **json.loads(added.stdout))

    def processes(self):
        return alive(psutil.Process(self.process.pid).children(recursive=True))

    def running(self, *command):
        """The hub's processes that have this command line."""
        found = []
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                found += [process] * (process.cmdline() == list(command))
        return found

    def process_of(self, episode_id):
        """The process that listens on an episode's socket, or None."""
        name = episode_id.replace("-", "")
        table = Path("/proc/net/unix").read_text().splitlines()
        ends = {f"socket:[{line.split()[6]}]" for line in table if line.endswith(name)}
        for process in reversed(self.processes()):
            with contextlib.suppress(OSError):
                if ends & {str(fd.readlink()) for fd in Path(f"/proc/{process.pid}/fd").iterdir()}:
                    return process
        return None

    def service(self, name):
        children = alive(psutil.Process(self.process.pid).children())
        return next((child for child in children if name in child.cmdline()), None)

    def query(self, sql, *parameters):
        if url := self.environ.get("DATABASE_URL"):
            with psycopg.connect(url) as db:
                cursor = db.execute(sql.replace("?", "%s"), parameters)
                return cursor.fetchall() if cursor.description else []
        with contextlib.closing(sqlite3.connect(self.data / "hub.sqlite", timeout=30)) as db, db:
            return db.execute(sql, parameters).fetchall()


class User:
    def __init__(self, hub, name, password, token):
        self.hub, self.name, self.password, self.token = hub, name, password, token
        self.http = httpx.Client(base_url=hub.url, headers={"X-API-Key": token}, timeout=120)

    def cli(self, *arguments):
        return self.hub.run(*arguments, ROLLYARD_URL=self.hub.url, ROLLYARD_TOKEN=self.token)

    def try_publish(self, path, *options):
        result = self.cli("publish", path, "--json", *options)
        outcome = json.loads(result.stdout)
        assert result.returncode == (0 if outcome["status"] == "ready" else 1), result.stderr
        return outcome | {"log": result.stderr}

    def publish(self, path, *options):
        outcome = self.try_publish(path, *options)
        assert outcome["status"] == "ready", outcome["error"]
        return outcome["environment"]

    def build_log(self, environment):
        newest = self.get(f"environments/{environment}")["releases"][0]
        return self.get(f"jobs/{newest['job']}")["log"]

    def get(self, path, **params):
        return self.http.get(f"/api/v1/{path}", params=params or None).raise_for_status().json()

    def page(self, path):
        """As this user sees it, once logged in."""
        return self._browser.get(path).raise_for_status().text

    @functools.cached_property
    def _browser(self):
        """Kept, since checking a password is slow by design."""
        browser = httpx.Client(base_url=self.hub.url, timeout=120)
        browser.get("/accounts/login/")
        form = {"username": self.name, "password": self.password}
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        browser.post("/accounts/login/", data=form)
        return browser

    def start(self, environment, split="train", index=0, **more):
        wanted = {"environment": environment, "split": split, "index": index, **more}
        response = self.http.post("/api/v1/episodes", json=wanted)
        assert response.status_code == 201, response.text
        return Episode(self, response.json())


class Episode:
    """An episode played over REST."""

    def __init__(self, user, opening):
        self.user, self.opening, self.id, self.seq = user, opening, opening["id"], 0
        self.path = f"/api/v1/episodes/{self.id}"

    def post(self, **body):
        return self.user.http.post(f"{self.path}/steps", json=body)

    def step(self, **action):
        response = self.post(seq=self.seq, **action)
        assert response.status_code == 200, response.text
        self.seq += 1
        return response.json()

    def call(self, tool, /, **input):
        return self.step(tool=tool, input=input)

    def say(self, tool, /, **input):
        """The text that a call answers with."""
        reply = self.call(tool, **input)
        assert reply["fault"] is None, reply["fault"]
        return reply["messages"][0]["blocks"][0]["text"]

    def close(self):
        return self.user.http.post(f"{self.path}/close").raise_for_status().json()

    def process(self):
        return eventually(lambda: self.user.hub.process_of(self.id))

    def replay(self, **body):
        return self.user.http.post(f"{self.path}/replay", json=body).raise_for_status().json()

    def branch(self, steps, **more):
        response = self.user.http.post(f"{self.path}/branch", json={"steps": steps, **more})
        assert response.status_code == 201, response.text
        branch = Episode(self.user, response.json())
        branch.seq = steps
        return branch

    def read(self):
        return self.user.get(f"episodes/{self.id}")

    def trajectory(self):
        return self.user.get(f"episodes/{self.id}/steps")["results"]
