"""`rollyard import`."""

import dataclasses
import json
import sys
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

import click

from rollyard import _envscaler, _jobs, _terminal
from rollyard._commands.options import FILE
from rollyard._envscaler import BadFile, Share
from rollyard._http import Api
from rollyard.errors import UNREACHABLE, HubError

# Enough to keep a hub's workers busy, and few enough to leave its queue to others too.
BUILDS_AT_ONCE = 4


@dataclasses.dataclass
class Result:
    env_id: str
    environment: str | None = None
    version: str | None = None
    status: str = "failed"
    error: str | None = None
    # Tasks that could never be graded, each with the reason.
    left_out: list[str] = dataclasses.field(default_factory=list)


@click.command("import")
@click.argument("environments", type=FILE)
@click.argument("tasks", type=FILE)
@click.option("--prefix", default="", help="Goes before each name: acme/, es- or acme/es-.")
@click.option("--only", metavar="ENV_ID", multiple=True, help="May hold * and ?. Repeatable.")
@click.option("--version", default="", help="Defaults to 0.1.0.")
@click.option("--private", is_flag=True, help="Hide the environments from other users.")
@_terminal.json_option
def import_environments(
    environments: Path,
    tasks: Path,
    prefix: str,
    only: tuple[str, ...],
    version: str,
    private: bool,
    as_json: bool,
) -> None:
    """Publish EnvScaler's environments, each as one of its own.

    ENVIRONMENTS and TASKS are its two JSON files.
    """
    api, console = Api(), _terminal.console()
    try:
        shares = _chosen(_envscaler.read(environments, tasks), only)
    except BadFile as error:
        raise click.ClickException(_terminal.printable(str(error))) from None
    skipped = [share.env_id for share in shares if not share.tasks]
    if not (shares := [share for share in shares if share.tasks]):
        raise click.ClickException(f"{tasks} has no task for the environments that --only chose.")
    results: list[Result] = []
    with console.status("Uploading") as status:
        for result in Import(api, prefix, version, private).run(shares):
            results.append(result)
            console.print(_terminal.printable(f"[{len(results)}/{len(shares)}] {_line(result)}"))
            status.update(f"Building, with {len(shares) - len(results)} to go")
    failed = sum(result.status == "failed" for result in results)
    if as_json:
        listed = [dataclasses.asdict(result) for result in results]
        outcome = "failed" if failed else "ready"
        click.echo(json.dumps({"status": outcome, "environments": listed, "skipped": skipped}))
    else:
        idle = f", {len(skipped)} skipped for having no tasks" if skipped else ""
        click.echo(f"{len(results) - failed} ready, {failed} failed{idle}.")
    sys.exit(1 if failed else 0)


@dataclasses.dataclass
class Import:
    api: Api
    prefix: str
    version: str
    private: bool
    names: dict[str, str] = dataclasses.field(default_factory=dict)

    def run(self, shares: list[Share]) -> Iterator[Result]:
        building: deque[tuple[Result, str | None]] = deque()
        for share in shares:
            result = Result(share.env_id)
            building.append((result, self._upload(share, result)))
            if len(building) == BUILDS_AT_ONCE:
                yield self._await(*building.popleft())
        yield from (self._await(*each) for each in building)

    def _upload(self, share: Share, result: Result) -> str | None:
        """The id of its build, unless it was refused."""
        if problem := self._problem(share):
            result.error = problem
            return None
        fields = {
            "name": self.prefix + share.name,
            "version": self.version,
            "private": self.private,
        }
        file = f"{share.name}.zip", share.pack()
        try:
            release = self.api.request("POST", "releases", data=fields, files={"file": file})
        except HubError as error:
            if error.code == UNREACHABLE or error.status in (401, 403):  # As the rest would be.
                raise
            result.error = _terminal.printable(str(error))
            return None
        result.environment, result.version = release["environment"], release["version"]
        return str(release["job"])

    def _problem(self, share: Share) -> str | None:
        if share.record is None:
            return "It has tasks, but is not among the environments."
        if not share.name:
            return "Its env_id has no ASCII letter or digit to make a name of."
        if (first := self.names.setdefault(share.name, share.env_id)) != share.env_id:
            return f"It would have the same name as {first}. Import it with --only and a --prefix."
        return None

    def _await(self, result: Result, job_id: str | None) -> Result:
        if job_id is None:
            return result
        looks = list(_jobs.looks(self.api, job_id))
        job, log = looks[-1], "".join(look["log"] for look in looks)
        result.left_out = [line for line in log.splitlines() if line.startswith("Left out ")]
        if job["status"] == "succeeded":
            result.status = "ready"
        else:
            result.error = _terminal.printable(job["error"]) or f"Its build was {job['status']}."
        return result


def _chosen(shares: list[Share], patterns: tuple[str, ...]) -> list[Share]:
    for pattern in patterns:
        if not any(fnmatchcase(share.env_id, pattern) for share in shares):
            raise click.UsageError(f"No env_id is like {pattern!r}. One is {shares[0].env_id!r}.")
    return [each for each in shares if any(fnmatchcase(each.env_id, p) for p in patterns or "*")]


def _line(result: Result) -> str:
    if result.error:
        return f"{result.env_id} failed: {result.error}"
    return "\n    ".join([f"{result.environment}@{result.version} is ready.", *result.left_out])
