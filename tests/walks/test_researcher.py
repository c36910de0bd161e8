"""A researcher evaluates two models, finds why they differ, and trains one to stand beside them.

The hub, the browser, the engines and the trainer are real. The models are tiny and random.
"""

import re
import shlex
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import browser, logins, visit  # noqa: F401
from tests.hubs import FIXTURES, Hub, eventually

pytest.importorskip("trl")
pytestmark = pytest.mark.timeout(900)

ROLLYARD = sys.executable, "-m", "rollyard"
MINUTES = 600_000


@pytest.fixture(scope="module")
def hub(tmp_path_factory, builds):
    variables = {"ROLLYARD_TRAINING_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with Hub(tmp_path_factory.mktemp("hub"), builds=builds, program=ROLLYARD, **variables) as hub:
        yield hub


@pytest.fixture
def serve(hub, tmp_path):
    """Saves a model and serves it. Gives its folder, and the file that its engine prints to."""
    from tests.training.learning import tiny

    engines = []

    def serve(name, layers):
        folder = tiny.save_talker(tmp_path / name, num_hidden_layers=layers)
        with (log := tmp_path / f"{name}.log").open("w") as output:
            command = [*ROLLYARD, "model", "serve", folder, "--port", "0"]
            engines.append(subprocess.Popen(command, env=hub.environ, stdout=output, stderr=output))
        return folder, log

    yield serve
    for engine in engines:
        engine.terminate()
    for engine in engines:
        engine.wait(60)


def type_in(user, command):
    """Gives all that it printed."""
    ran = user.cli(*shlex.split(command)[1:])
    assert ran.returncode == 0, ran.stderr
    return ran.stdout + ran.stderr


def offered(start, printed):
    """The line's end, from where a command or an address begins."""
    found = re.search(rf"{start}.*", printed)
    return found and found[0]


def command_to_add(log):
    return eventually(lambda: offered("rollyard model add", log.read_text()), 300)


def test_from_two_evaluations_to_a_checkpoint_beside_them(hub, serve, visit):  # noqa: F811
    researcher = hub.admin
    (base, small), (_, tall) = serve("small", layers=1), serve("tall", layers=2)
    environment = researcher.publish(FIXTURES / "vowels")

    # Each engine prints the command that registers it.
    for log in small, tall:
        type_in(researcher, command_to_add(log))

    # They evaluate one in a terminal, on few tasks, and it says where the result stands.
    said = type_in(
        researcher, f"rollyard eval {environment} --model small --limit 6 --max-tokens 8"
    )
    leaderboard = offered(f"{hub.url}/benchmarks/", said)

    # In the browser, Evaluate has already chosen that benchmark, and the other model.
    page = visit(researcher, f"/envs/{environment}/")
    page.get_by_role("link", name="Evaluate", exact=True).click()
    page.get_by_role("button", name="Start the evaluation").click()
    expect(page.locator("#status")).to_have_text("complete", timeout=MINUTES)
    page.get_by_role("link", name="See the leaderboard").click()
    ranked = page.locator("#ranking .name")
    expect(ranked).to_have_count(2)

    # The comparison begins with the widest gap, and its better side opens the episode.
    page.get_by_role("link", name="Compare").click()
    widest = page.locator("#compared tbody tr").first
    scores = [float(text) for text in widest.locator(".board-side .mono").all_inner_texts()]
    widest.locator(".board-better .mono").click()
    page.wait_for_url("/episodes/*/")
    episode = researcher.get(f"episodes/{page.url.split('/')[-2]}")
    assert min(scores) < episode["reward"] == pytest.approx(max(scores), abs=0.001)
    expect(page.locator("#step-2")).to_contain_text("Done.")

    # Train, on the environment's page, has already chosen the leaderboard of those two.
    page.goto(f"/envs/{environment}/")
    page.get_by_role("link", name="Train", exact=True).click()
    chosen = page.get_by_label("Rank its weights on").locator(":checked")
    expect(chosen).to_contain_text("beside 2 models")
    command = offered("rollyard train", said)
    assert offered("--benchmark", command) in page.locator("main").inner_text()
    wanted = {"Base model": base, "Name": "mine", "Steps": 2, "Tasks in a step": 2}
    for label, value in (wanted | {"Episodes for each task": 4, "Most tokens a turn": 4}).items():
        page.get_by_label(label, exact=True).fill(str(value))
    page.get_by_role("button", name="Start training").click()
    expect(page.locator("#status")).to_have_text(re.compile("succeeded|failed"), timeout=MINUTES)
    expect(page.locator("#status")).to_have_text("succeeded")

    # The base model and the checkpoint stand there too, and lead back to their run.
    page.locator("#after-2").get_by_role("link", name="Leaderboard").click()
    expect(page).to_have_url(leaderboard)
    expect(ranked).to_have_count(4)
    ranked.filter(has_text="step-2").click()
    page.get_by_role("link", name="mine", exact=True).click()

    # Registered, the checkpoint keeps its row under a name of their choosing.
    page.get_by_role("link", name="Register as a model").click()
    page.get_by_label("Name", exact=True).fill("trained")
    page.get_by_role("button", name="Register").click()
    expect(page.locator("main")).to_contain_text("rollyard model serve")
    page.goto(leaderboard)
    names = {re.sub(r"-\w{6}-", "-", name) for name in ranked.all_inner_texts()}
    assert names == {"admin/small", "admin/tall", "admin/mine-step-0", "admin/trained"}

    # The command that the first evaluation offered asks for the same.
    later = "--batch-size 2 --start-at 2999-01-01 --detach"
    assert leaderboard in type_in(researcher, f"{command.replace('ID', base)} {later}")
