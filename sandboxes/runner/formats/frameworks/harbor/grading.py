"""Run a stage's tests, out of the agent's reach as far as its task allows."""

from ....faults import VerifierFault
from . import rewards
from .archives import Archive
from .rewards import Rewards
from .tasks import TEST, Stage
from .workstations import ROOT, Ran, Workstation, trouble

TESTS = "/tests"
_LOG = f"{rewards.FOLDER}/test-stdout.txt"
# As in Harbor, the tests write to a file, which some of them read back.
_TESTING = f"({TESTS}/{TEST}) > {_LOG} 2>&1; cat {_LOG}"
_KILLED = 137
DECOY, DECOY_SECONDS = "0\n", 1.2


def stop_processes(station: Workstation) -> None:
    """All but the container's first, in one system call, which no chain of forks can outrun."""
    if (ran := station.run("kill -KILL -1", ROOT)).status != _KILLED:  # Its own shell is one.
        raise trouble(
            VerifierFault, "The agent's processes could not be stopped.", "exception", ran
        )


def stop_forgers(station: Workstation) -> None:
    """Where servers have to stay, a reward of 0 is laid out, to see whether anything mends it."""
    archive = emptied(tests=False)
    archive.add_file(rewards.AS_TEXT, DECOY.encode(), 0o666)
    station.unpack(archive)
    station.pause(DECOY_SECONDS)
    if (station.read(rewards.AS_TEXT), station.read(rewards.AS_JSON)) != (DECOY, None):
        stop_processes(station)


def emptied(*, tests: bool) -> Archive:
    """It removes old rewards, and with `tests` whatever was planted where those go."""
    archive = Archive()
    archive.add_folder("/logs")
    archive.add_emptied(rewards.FOLDER, 0o777)
    if tests:
        archive.add_emptied(TESTS)
    return archive


def run_tests(station: Workstation, stage: Stage, *, afresh: bool) -> tuple[Rewards, Ran]:
    """Without `afresh`, the image's own /tests stays."""
    archive = emptied(tests=afresh)
    for folder in stage.tests:
        archive.add_tree(folder, TESTS, script=TEST)
    station.unpack(archive)
    if not stage.tests:
        station.run(f"chmod +x {TESTS}/{TEST}", ROOT)
    station.restore_folder()
    station.connect(stage.verifier.online)
    ran = station.run(_TESTING, stage.verifier)
    if ran.timed_out:
        raise trouble(VerifierFault, "The tests ran out of time.", "timeout", ran)
    try:
        return _rewards(station), ran
    except VerifierFault as fault:
        require_downloads(station, ran)  # The likelier cause.
        raise trouble(VerifierFault, str(fault), fault.kind, ran) from None


def require_downloads(station: Workstation, ran: Ran) -> None:
    """Most test scripts fetch their tools, and write a reward of 0 when they cannot."""
    if rewards.failed_download(ran.output) and not station.findings.get("works_offline"):
        detail = "The tests could not download their tools."
        if not station.is_online:
            detail += (
                " They had no network. Install the tools in the image, or ask the hub's operator "
                "for ROLLYARD_WORKSTATION_NETWORK."
            )
        raise trouble(VerifierFault, detail, "exception", ran)


def _rewards(station: Workstation) -> Rewards:
    if (text := station.read(rewards.AS_JSON)) is not None:
        return rewards.from_json(text)
    if (text := station.read(rewards.AS_TEXT)) is not None:
        return rewards.from_text(text)
    raise VerifierFault(f"The tests wrote no reward to {rewards.FOLDER}.", "bad_reward")
