"""`rollyard up` and `rollyard node`, from checking the machine to clearing up."""

import contextlib
import fcntl
import os
import resource
import shlex
import shutil
import signal
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import click
import httpx
from django.conf import settings
from django.db import Error, connection

from accounts import addresses, tokens
from hub import announcing, bootstrap, listening, places, schema
from hub.backing import storage
from hub.doctor.machine import FILES_FOR_AN_EPISODE
from hub.supervisor import Supervisor, services
from jobs import lifecycle
from nodes import joining, logs, presence
from nodes.models import Role
from rollyard import HubError, _credentials
from sandboxes import backends, cgroups, images, processes, warming

STARTUP_SECONDS = 120
UNISOLATED = (
    "Environments run as plain processes, with your user's files and network, and with no "
    "/orwd_data. Publish only code that you trust."
)


def run_hub(*, examples: bool) -> None:
    with _node(schema.migrate) as node:
        storage.adopt()  # In case a restore ended before it could.
        login = bootstrap.ensure_admin()
        kept = _save_credentials()
        with node.supervisor:
            building = examples and _publish_examples()
            _wait_until_serving(node)
            _greet(f"Rollyard is up at {settings.HUB_URL}", _first_steps(login, kept, building))
            _supervise(node)


def run_node() -> None:
    _require_services()
    with _node(schema.require_current) as node, node.supervisor:
        _wait_until_serving(node)
        serves = {"Listening": _url()} if Role.WEB in settings.NODE_ROLES else {}
        _greet(f"The node {settings.NODE_NAME} has joined the hub", serves)
        _supervise(node)


class _Node(NamedTuple):
    supervisor: Supervisor
    stop: list[int]


@contextlib.contextmanager
def _node(prepare_database: Callable[[], None]) -> Iterator[_Node]:
    logs.begin("supervisor")
    stop = _stop_on_signals()
    _check_roles()
    with only_hub_in_folder(), listening.for_gateways() as listeners:
        _raise_file_limit()
        _choose_sandbox()
        if problem := storage.problem():
            raise click.ClickException(problem)
        prepare_database()
        has_new_key = joining.lacks_last_key()
        with presence.joined():
            if has_new_key:  # No refusal, since the old one may be lost.
                announcing.warn(f"{joining.NEW_KEY} {joining.HOW_TO_KEEP_IT}", bold=True)
            _clear_up()
            addresses.note_hub_url()
            with warming.lifeline():
                try:
                    yield _Node(Supervisor(services(listeners)), stop)
                finally:
                    connection.close()  # The database may have restarted since it was last used.
                    with contextlib.suppress(Error):  # The next start clears up too.
                        _clear_up()
                        lifecycle.excuse_placed()


def _supervise(node: _Node) -> None:
    connection.close()
    while not node.stop:
        node.supervisor.restart_the_dead()
        time.sleep(0.1)
    announcing.say("Stopping.")


def _require_services() -> None:
    needed = ("DATABASE_URL", "REDIS_URL", "AWS_STORAGE_BUCKET_NAME", "ROLLYARD_SECRET_KEY")
    if missing := [name for name in needed if not os.environ.get(name)]:
        raise click.ClickException(
            "Nodes share a database, a broker, a bucket and a secret key. "
            f"Set {', '.join(missing)} as the hub has them, or run a plain `rollyard up`."
        )


def _check_roles() -> None:
    if not settings.NODE_ROLES or set(settings.NODE_ROLES) - set(Role.values):
        raise click.ClickException(f"ROLLYARD_ROLES takes some of {', '.join(Role.values)}.")
    if set(settings.NODE_ROLES) != set(Role.values):
        _require_services()
    if not 0 < settings.GATEWAYS <= min(256, settings.MOST_LIVE_EPISODES):
        raise click.ClickException("A node runs 1 to 256 gateways, and no more than episodes.")


def _stop_on_signals() -> list[int]:
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda number, _: received.append(number))
    return received


@contextlib.contextmanager
def only_hub_in_folder() -> Iterator[None]:
    with (settings.RUN_DIR / "hub.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise click.ClickException(
                f"A hub is already running on {settings.DATA_DIR}."
            ) from None
        yield


def _raise_file_limit() -> None:
    """A live episode takes two sockets, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(soft, FILES_FOR_AN_EPISODE * settings.MOST_LIVE_EPISODES)
    with contextlib.suppress(ValueError, OSError):
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def may_fall_back() -> bool:
    """To plain processes. On a shared database they would run the code of a whole hub's authors."""
    return "ROLLYARD_SANDBOX" not in os.environ and not settings.SHARED_DATABASE


def _choose_sandbox() -> None:
    if set(settings.NODE_ROLES) == {Role.SCHEDULER}:  # It starts none.
        return
    if settings.SANDBOX not in backends.BACKENDS:
        raise click.ClickException(f"ROLLYARD_SANDBOX must be {' or '.join(backends.BACKENDS)}.")
    if settings.CGROUP not in ("auto", "off") and not cgroups.available():
        raise click.ClickException(f"ROLLYARD_CGROUP: cannot limit memory in {settings.CGROUP}.")
    if problem := images.default_problem(announcing.say) or processes.probe():
        if not may_fall_back():
            raise click.ClickException(f"The {settings.SANDBOX} sandbox does not work: {problem}")
        announcing.warn(f"bubblewrap does not work here. {problem}")
        settings.SANDBOX = os.environ["ROLLYARD_SANDBOX"] = "process"
    if not backends.current().isolates:
        if not places.is_loopback(settings.HOST):
            raise click.ClickException(
                f"With no sandbox, the hub listens only on loopback, not on {settings.HOST}."
            )
        if not places.is_private(settings.HOST, settings.PUBLIC_URL):
            raise click.ClickException(
                f"With no sandbox, the hub serves only this machine, not {settings.PUBLIC_URL}."
            )
        announcing.warn(f"No isolation. {UNISOLATED}", bold=True)


def _clear_up() -> None:
    """With no process running: end what the last ones left, however they stopped."""
    warming.stop_all()
    lifecycle.release_leases()
    for folder in (settings.SCRATCH_DIR, settings.BROKER_DIR):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)


def _save_credentials() -> str:
    """Point the command line here, unless `rollyard login` chose its hub. Return that hub's URL."""
    chosen = _credentials.chosen()
    if chosen and (chosen.url != _url() or tokens.holder(chosen.token)):
        return chosen.url
    with contextlib.suppress(OSError):  # A service's user may have no home.
        token = (settings.DATA_DIR / "admin-token").read_text().strip()
        _credentials.save(_credentials.Credentials(_url(), token))
    return ""


def _publish_examples() -> bool:
    try:
        return bool(bootstrap.publish_examples())
    except HubError as error:
        announcing.warn(f"An example was not published: {error}")
        return False


def _wait_until_serving(node: _Node) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    with httpx.Client(timeout=1, trust_env=False) as client:
        while Role.WEB in settings.NODE_ROLES and not node.stop:
            with contextlib.suppress(httpx.HTTPError):
                client.get(f"{_url()}/health").raise_for_status()
                return
            if time.monotonic() > deadline:
                raise click.ClickException("The gateway did not start. Its errors are above.")
            node.supervisor.restart_the_dead()
            time.sleep(0.05)


def _first_steps(login: bootstrap.Login | None, kept: str, building: bool) -> dict[str, str]:
    token, password = settings.DATA_DIR / "admin-token", settings.DATA_DIR / "admin-password"
    facts = {}
    if token.exists():  # It is with the node that started the hub.
        known = f", first password in {password}"
        if login and not announcing.is_collected():
            known = f" / {login.password}"
        facts = {"Log in": bootstrap.ADMIN + known, "Token": str(token)}
    if kept:
        switch = f"rollyard login {_url()} < {shlex.quote(str(token))}"
        facts["CLI"] = f"keeps your login to {kept}. To switch: {switch}"
    if building:
        facts["Examples"] = "building now; the catalogue shows each once it is ready"
    return facts


def _greet(headline: str, facts: dict[str, str]) -> None:
    is_whole = backends.default_image() or cgroups.available()
    memory = "each episode" if is_whole else "each process, with no control groups"
    facts["Sandbox"] = f"{settings.SANDBOX}; {settings.EPISODE_MEMORY_MB} MB for {memory}"
    if settings.HAS_PEERS:
        facts["Node"] = f"{settings.NODE_NAME}: {', '.join(settings.NODE_ROLES)}"
    if presence.is_draining():
        facts["Draining"] = f"it takes no work until `rollyard node resume {settings.NODE_NAME}`"
    announcing.greet(headline, facts)


def _url() -> str:
    return places.local_url(settings.HOST, settings.PORT)
