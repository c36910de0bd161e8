"""A real Docker engine for tests, with a socket, folders and an empty network of its own."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import docker
import docker.errors
import uv

from tests import programs
from tests.services import Service

# Laid out as the official Python images are, with the interpreter under /usr/local.
IMAGE = "rollyard-test/python:base"
WITHOUT_PYTHON = "rollyard-test/shell:base"
PROGRAMS = """
    [ awk base64 basename bash cat chmod chown cmp cp cut date dd df diff dirname du echo env
    false find grep gzip head id kill ln ls md5sum mkdir mkfifo mktemp mv nl printf pwd readlink
    realpath rm rmdir sed seq sh sha256sum sleep sort stat tail tar tee test timeout touch tr true
    uname uniq wc whoami xargs yes
"""
ACCOUNTS = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n",
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
}
# The path of another runtime to run everything under, such as gVisor's.
RUNTIME = os.environ.get("TEST_DOCKER_RUNTIME", "")
UNUSED = {"site-packages", "test", "idlelib", "tkinter", "turtledemo", "lib2to3"}


class Engine(Service):
    """It holds `IMAGE`. Its containers have no way out, even with the engine's own network."""

    def __init__(self, *options):
        if os.geteuid() != 0:
            programs.missing("a Docker engine needs root")
        self.program = programs.require("dockerd")
        super().__init__()
        self.options = options
        self.url = f"unix://{self.folder}/docker.sock"

    def __enter__(self):
        super().__enter__()
        try:
            self.import_image(IMAGE, with_python=True)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info):
        with contextlib.suppress(docker.errors.DockerException, OSError), self.client() as client:
            for container in client.containers.list(all=True, ignore_removed=True):
                with contextlib.suppress(docker.errors.APIError):
                    container.remove(force=True, v=True)
        if self.process and self.process.poll() is None:
            self.stop()
        super().__exit__()
        groups = Path("/sys/fs/cgroup")
        for group in (groups / self.folder.name, *groups.glob(f"*/{self.folder.name}")):
            with contextlib.suppress(OSError):
                group.rmdir()

    def command(self):
        private = "mount -t tmpfs tmpfs /run && mount -t tmpfs tmpfs /etc/docker"
        return [
            *("unshare", "--net", "--mount", "sh", "-c", f'{private} && exec "$@"', "sh"),
            *(self.program, "-H", self.url, "--pidfile", self.folder / "pid"),
            *("--data-root", self.folder / "data", "--exec-root", self.folder / "exec"),
            *("--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"),
            *("--bridge=none", f"--cgroup-parent=/{self.folder.name}", "--shutdown-timeout=1"),
            *([f"--add-runtime=chosen={RUNTIME}", "--default-runtime=chosen"] if RUNTIME else []),
            *self.options,
        ]

    def client(self):
        """For a `with`."""
        return contextlib.closing(docker.DockerClient(self.url, timeout=120))

    def answers(self):
        with contextlib.suppress(docker.errors.DockerException, OSError), self.client() as client:
            return client.ping()
        return False

    def variables(self):
        """A hub's settings for this engine. Add `ROLLYARD_SANDBOX="docker"` to use it for all."""
        runtime = {"ROLLYARD_DOCKER_RUNTIME": "chosen"} if RUNTIME else {}
        return {"ROLLYARD_DOCKER_HOST": self.url, "ROLLYARD_DOCKER_IMAGE": IMAGE, **runtime}

    def containers(self, hub, **labels):
        """One node's, running or not."""
        labels["node"] = (hub.data / "node-identity").read_text().strip()
        wanted = [f"rollyard.{name}={value}" for name, value in labels.items()]
        with self.client() as client:
            return client.api.containers(all=True, filters={"label": wanted})

    def container_of(self, episode):
        found = self.containers(episode.user.hub, episode=episode.id.replace("-", ""))
        return next((container for container in found if container["State"] == "running"), None)

    def kill_container_of(self, episode):
        with self.client() as client:
            client.api.kill(self.container_of(episode))

    def import_image(self, name, *, with_python):
        repository, tag = name.split(":")
        changes = ["ENV PATH=/usr/local/bin:/usr/bin:/bin", 'CMD ["python3"]']
        write_root_file_system(archive := self.folder / "root.tar", with_python)
        with self.client() as client:
            said = client.api.import_image_from_file(str(archive), repository, tag, changes)
        assert "error" not in said, said
        archive.unlink()


def write_root_file_system(archive, with_python=True):
    """This interpreter and the usual commands, with the libraries that they and uv load."""
    version = f"python{sysconfig.get_python_version()}"
    python, library = Path(sys._base_executable).resolve(), Path(sysconfig.get_path("stdlib"))
    found = filter(None, (shutil.which(name, path="/usr/bin:/bin") for name in PROGRAMS.split()))
    files = {f"usr/bin/{Path(path).name}": path for path in found}
    links = {name: f"usr/{name}" for name in ("bin", "sbin", "lib", "lib64")}
    files |= shared_libraries(files.values())
    if with_python:
        files[f"usr/local/bin/{version}"] = python
        extensions = [p for p in library.glob("lib-dynload/*.so") if "tkinter" not in p.name]
        files |= shared_libraries([python, *extensions, uv.find_uv_bin()])
        links |= {"usr/local/bin/python3": version, "usr/local/bin/python": version}
    files["etc/ssl/certs/ca-certificates.crt"] = "/etc/ssl/certs/ca-certificates.crt"

    folders = {str(parent) for name in (*files, *ACCOUNTS) for parent in Path(name).parents}
    folders |= {"usr/sbin", "usr/lib64", "usr/local/lib", "root", "home", "var", "tmp"}
    with tarfile.open(archive, "w", dereference=True) as tar:
        for name in sorted(folders - {"."}):
            tar.addfile(_entry(name, type=tarfile.DIRTYPE, mode=0o1777 if name == "tmp" else 0o755))
        for name, target in links.items():
            tar.addfile(_entry(name, type=tarfile.SYMTYPE, linkname=target))
        for name, text in ACCOUNTS.items():
            tar.addfile(_entry(name, size=len(text)), io.BytesIO(text.encode()))
        for name, path in files.items():
            if Path(path).exists():
                tar.add(path, name, filter=_for_everyone)
        if with_python:
            tar.add(library, f"usr/local/lib/{version}", filter=_for_everyone)


def shared_libraries(binaries):
    """Each goes where the loader looks with no cache to tell it."""
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    by_name = re.findall(r"^\s+(\S+) => (/\S+)", listing, re.M)
    loaders = re.findall(r"^\s+/(?:usr/)?(\S+) \(", listing, re.M)
    return {f"usr/lib/{name}": path for name, path in by_name} | {
        f"usr/{path}": f"/{path}" for path in loaders
    }


def _entry(name, **fields):
    entry = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(entry, field, value)
    return entry


def _for_everyone(entry):
    name = Path(entry.name).name
    if name in UNUSED or name.startswith("config-") or ".opt-" in name:
        return None
    entry.mode = 0o755 if entry.mode & 0o100 else 0o644
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry
