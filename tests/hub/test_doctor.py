"""`rollyard doctor`, on machines that are well and on ones that are not."""

import http.server
import json
import os
import shutil
import subprocess
import threading
import time
from types import SimpleNamespace

import psycopg
import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.functions import Now

from hub.doctor import backing, exposure, isolation, machine, packages, peers
from hub.doctor.findings import masked
from nodes.models import Gateway, Node
from rollyard import __version__
from sandboxes.containers import lookup
from tests.engine import Engine
from tests.hubs import ROLLYARD, Hub, eventually, free_port

PASSWORD = "hunter2"


def doctor(data, *, prefix=(), **variables):
    """Each check's finding, with no package index of this machine's to ask."""
    settings = ("PIP_", "UV_", "ROLLYARD_", "DATABASE_URL")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(settings)}
    environ = inherited | variables | {"PIP_CONFIG_FILE": os.devnull}
    command = [*prefix, ROLLYARD, "doctor", "--data", data, "--json"]
    done = subprocess.run(command, env=environ, capture_output=True, text=True)
    assert (done.stderr, PASSWORD in done.stdout) == ("", False)
    findings = {finding["check"]: finding for finding in json.loads(done.stdout)["findings"]}
    assert done.returncode == bool(having("blocking", findings))
    return findings


def having(severity, findings):
    return {check for check, finding in findings.items() if finding["severity"] == severity}


@pytest.mark.slow
def test_before_any_hub_it_finds_nothing_blocking_and_makes_nothing(tmp_path):
    findings = doctor(tmp_path / "data", TMPDIR=str(tmp_path))
    assert not having("blocking", findings)
    assert having("skipped", findings) == {"migrations", "joining", "nodes", "gateways"}
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_it_reads_a_stopped_hub_and_leaves_its_folder_as_it_was(tmp_path):
    with Hub(tmp_path, DATABASE_URL="") as hub:
        pass
    before = sorted(hub.data.rglob("*"))
    findings = doctor(hub.data)
    assert {"data folder", "database", "migrations"} <= having("ok", findings)
    assert findings["nodes"]["detail"] == "None is running."
    assert set(hub.data.rglob("*")) <= set(before)

    assert "joining" not in findings
    assert "another secret key" in doctor(hub.data, ROLLYARD_SECRET_KEY="new")["joining"]["detail"]
    hub.environ["ROLLYARD_SECRET_KEY"] = "new"
    with hub:
        assert "last ran with another secret key" in hub.log.read_text()

    (hub.data / "hub.sqlite").write_text("Not a database. " * 100)
    shown = hub.run("doctor", "--data", hub.data, PIP_NO_INDEX="1")
    assert (shown.returncode, "Restore a backup" in shown.stdout) == (1, True)


@pytest.mark.slow
def test_with_everything_down_it_names_each_thing_and_no_password(tmp_path):
    nowhere = f"me:{PASSWORD}@127.0.0.1:{free_port()}"
    findings = doctor(
        tmp_path,
        prefix=[shutil.which("prlimit"), "--nofile=512"],
        PATH=str(tmp_path),
        DATABASE_URL=f"postgresql://{nowhere}/hub",
        REDIS_URL=f"redis://{nowhere}/0",
        PIP_INDEX_URL=f"http://{nowhere}/simple",
        AWS_STORAGE_BUCKET_NAME="hub",
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
        AWS_ACCESS_KEY_ID="me",
        AWS_SECRET_ACCESS_KEY=PASSWORD,
        ROLLYARD_DOCKER_HOST=f"unix://{tmp_path}/absent.sock",
        ROLLYARD_CGROUP=str(tmp_path),
        ROLLYARD_HOST="0.0.0.0",
    )
    blocking = {"sandbox", "memory limit", "docker", "database", "broker", "bucket"}
    assert having("blocking", findings) == blocking
    assert having("warning", findings) >= {"open files", "package index", "address"}
    assert "Connection refused" in findings["database"]["detail"]
    assert findings["sandbox"]["remedy"] == "Install the system package `bubblewrap`."


@pytest.mark.slow
@pytest.mark.parametrize(
    "variables",
    [
        {"ROLLYARD_PUBLIC_URL": "https://hub.test", "ROLLYARD_SECRET_KEY": PASSWORD},
        {"DATABASE_URL": f"mysql://me:{PASSWORD}@127.0.0.1:9/hub"},
        {"DATABASE_URL_FILE": f"postgresql://me:{PASSWORD}@127.0.0.1:9/hub"},
    ],
)
def test_settings_that_do_not_load_are_a_finding(tmp_path, variables):
    assert having("blocking", doctor(tmp_path, **variables)) == {"settings"}


@pytest.mark.services
def test_it_follows_a_hub_on_real_services(tmp_path, postgres, redis, s3):
    variables = postgres.variables() | redis.variables() | s3.variables()
    variables |= {"ROLLYARD_PUBLIC_URL": "https://hub.test", "ROLLYARD_TRUSTED_PROXIES": "1"}
    assert doctor(tmp_path, **variables)["migrations"]["severity"] == "note"
    with psycopg.connect(variables["DATABASE_URL"]) as database:
        assert not database.execute("SELECT * FROM pg_stat_user_tables").fetchall()

    with Hub(tmp_path, **variables, ROLLYARD_GATEWAYS="2") as hub:
        eventually(lambda: len(hub.query("SELECT 1 FROM nodes_gateway WHERE address > ''")) == 2)
        findings = doctor(hub.data, **variables)
        assert "secret key" in doctor(tmp_path / "next", **variables)["joining"]["detail"]
    well = {"database", "migrations", "connections", "clock", "broker", "bucket", "production"}
    assert having("ok", findings) >= well | {"nodes", "gateways"}
    assert findings["durability"]["remedy"] == "Turn on fsync."
    assert "Contents" not in s3.client().list_objects(Bucket=variables["AWS_STORAGE_BUCKET_NAME"])


@pytest.mark.services
def test_it_tries_a_container_and_knows_the_engines_runtimes(tmp_path):
    with Engine() as engine:
        assert "ran a trial container" in doctor(tmp_path, **engine.variables())["docker"]["detail"]
        lacking = doctor(tmp_path, **engine.variables(), ROLLYARD_DOCKER_RUNTIME="absent")
    assert having("blocking", lacking) == {"docker"}


@pytest.mark.parametrize(
    ("path", "content", "remedy"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "Ubuntu 24.04"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n", "Linux 5.14"),
        ("proc/sys/user/max_user_namespaces", "0\n", "max_user_namespaces"),
        (".dockerenv", "", "systempaths=unconfined"),
    ],
)
def test_the_remedy_for_bubblewrap_fits_the_machine(tmp_path, monkeypatch, path, content, remedy):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(content)
    (tmp_path / "bwrap").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert remedy in isolation.bubblewrap_remedy(tmp_path)


def test_off_linux_the_remedy_is_not_the_docker_back_end(monkeypatch):
    monkeypatch.setattr(isolation, "sys", SimpleNamespace(platform="darwin"))
    remedy = isolation.bubblewrap_remedy()
    assert ("virtual machine" in remedy, "ROLLYARD_SANDBOX=docker" in remedy) == (True, False)


@pytest.mark.parametrize(("shared", "severity"), [(False, "warning"), (True, "blocking")])
def test_only_a_hub_on_sqlite_goes_without_a_sandbox(settings, monkeypatch, shared, severity):
    settings.SHARED_DATABASE = shared
    monkeypatch.delenv("ROLLYARD_SANDBOX", raising=False)
    monkeypatch.setattr(isolation.processes, "probe", lambda: "No user namespaces.")
    assert isolation.sandbox().severity == severity


def test_the_docker_sandbox_with_no_engine_names_the_setting(settings, monkeypatch):
    settings.SANDBOX = "docker"
    monkeypatch.setenv("ROLLYARD_SANDBOX", "docker")
    finding = isolation.sandbox()
    assert (finding.severity, "ROLLYARD_DOCKER_HOST" in finding.remedy) == ("blocking", True)


def test_an_image_that_the_hub_would_pull_blocks_nothing(settings, monkeypatch):
    settings.SANDBOX = "docker"
    monkeypatch.setattr(lookup, "find", lambda name: None)
    assert isolation.sandbox().severity == "note"


def test_a_data_folder_that_others_can_enter_or_that_cannot_be_made(tmp_path):
    tmp_path.chmod(0o755)
    assert machine.data_folder(tmp_path).remedy == f"chmod 700 {tmp_path}"
    (tmp_path / "file").touch()
    assert machine.data_folder(tmp_path / "file/data").severity == "blocking"


@pytest.mark.parametrize(("wanted", "severity"), [("AMPLE", "warning"), ("LEAST", "blocking")])
def test_too_little_disk(tmp_path, monkeypatch, wanted, severity):
    monkeypatch.setattr(machine, "LEAST_BYTES", 0)
    for name in ("AMPLE", wanted):
        monkeypatch.setattr(machine, f"{name}_BYTES", shutil.disk_usage(tmp_path).total + 1)
    assert machine.disk(tmp_path).severity == severity


def test_a_database_that_is_behind_or_ahead(db):
    recorder = MigrationRecorder(connection)
    assert backing.migrations().severity == "ok"
    recorder.migration_qs.filter(app="nodes").delete()
    assert backing.migrations().severity == "warning"
    recorder.record_applied("nodes", "9999_of_a_later_version")
    assert backing.migrations().severity == "blocking"


@pytest.mark.services
def test_a_clock_that_is_off_and_a_server_that_is_nearly_full(postgres, monkeypatch):
    with psycopg.connect(postgres.url("postgres")) as database:
        monkeypatch.setattr(backing, "connection", database)
        monkeypatch.setattr(backing, "POOL_SIZE", 300)
        assert backing.connections().severity == "warning"
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() - 3600)
        assert backing.clock().severity == "warning"


def test_nodes_that_are_lost_or_lacking_or_out_of_reach(db):
    facts = {"version": __version__, "started_at": Now(), "seen_at": Now()}
    node = Node.objects.create(name="one", roles=["web", "scheduler"], **facts)
    assert peers.nodes().detail == "No node serves as worker."
    Node.objects.create(name="two", roles=["worker"], **facts | {"version": "0.0.1"})
    assert "two has 0.0.1" in peers.nodes().detail
    Node.objects.filter(name="two").update(seen_at="2020-01-01T00:00Z")
    assert peers.nodes().detail == "Went silent without stopping: two."

    address = f"127.0.0.1:{free_port()}"
    Gateway.objects.create(name="one/0", node=node, address=address, capacity=1, seen_at=Now())
    assert peers.gateways()[:2] == ("blocking", f"This machine cannot reach one/0 at {address}.")


def test_production_settings_that_fall_short(settings):
    settings.PRODUCTION = True
    assert "ROLLYARD_TRUSTED_PROXIES" in exposure.production().remedy
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    assert "SECURE_HSTS_SECONDS" in exposure.production().detail
    settings.ALLOWED_HOSTS = ["*"]
    assert "any name" in exposure.production().detail


class Index(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(404 if "Authorization" in self.headers else 401)
        self.end_headers()


def test_a_package_index_is_asked_with_its_password(monkeypatch, tmp_path):
    def finding(**variables):
        given = {"PIP_CONFIG_FILE": os.devnull, **variables}
        found = read(given)
        monkeypatch.setattr(packages.indexes, "operator_settings", lambda: found)
        return packages.package_index()

    read = packages.indexes.operator_settings
    with http.server.HTTPServer(("127.0.0.1", 0), Index) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        index = f"127.0.0.1:{server.server_port}/simple"
        admitted = finding(PIP_INDEX_URL=f"http://me:{PASSWORD}@{index}")
        refused = finding(UV_INDEX=f"ours=http://{index}")
        server.shutdown()
    assert admitted[:2] == ("ok", f"Builds use http://****@{index}.")
    assert refused[:2] == ("warning", f"http://{index} answers 401.")
    assert "does not exist" in finding(PIP_CONSTRAINT=str(tmp_path / "absent")).detail
    assert "nowhere" in finding(PIP_NO_INDEX="1").detail


@pytest.mark.parametrize(
    ("url", "quoted"),
    [
        ("redis://:abc/def@cache", "Port could not be cast to integer value as 'abc'"),
        ("postgresql://me:x@abc@db/hub", 'failed to resolve host "abc@db"'),
        ("postgresql://me:%61bc@db/hub", "abc is wrong"),
        ("postgresql://db/hub?password=abc&user=me", "password=abc"),
    ],
)
def test_no_piece_of_a_password_is_printed(url, quoted):
    assert masked(quoted, {"SOME_URL": url}) == quoted.replace("abc", "****")


def test_a_python_that_sandboxes_would_cover_is_named(monkeypatch):
    monkeypatch.setattr(machine, "BASE_PYTHON", "/tmp/conda/bin/python3.13")
    assert "under /tmp" in machine.python().detail
