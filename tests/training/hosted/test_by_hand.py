"""Training as a person does it: from a terminal, and in a browser."""

import json
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import browser, logins, visit  # noqa: F401
from tests.hubs import FIXTURES

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.timeout(900)]

PATIENT = {"timeout": 600_000}


@pytest.fixture(scope="module")
def hub(owner):
    return owner.hub


@pytest.fixture(scope="module")
def vowels(owner, tmp_path_factory):
    """Without the splits that fail."""
    folder = shutil.copytree(FIXTURES / "vowels", tmp_path_factory.mktemp("sound") / "vowels")
    server = folder / "server.py"
    server.write_text(server.read_text().replace('"train", "rough", "broken"', '["train"]'))
    return owner.publish(folder, "--name", "sound-vowels")


def done(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_the_command_trains_and_its_checkpoint_is_downloaded_and_registered(
    owner, vowels, base, tmp_path
):
    config = tmp_path / "run.toml"
    config.write_text("steps = 50\n[held_out]\nlimit = 2\n[harness]\ntemperature = 0.5\n")
    options = "--steps 2 --batch-size 2 --group-size 4 --max-tokens 8 --lora-rank 2 --seed 3"
    result = owner.cli(
        "train", vowels, "--base", base, *options.split(), "--config", config, "--json"
    )
    run = done(result)
    assert (run["status"], run["steps_done"], run["checkpoint"]["steps"]) == ("succeeded", 2, 2)
    assert None not in (run["before"], run["after"])
    assert (run["plan"]["harness"]["temperature"], run["plan"]["harness"]["max_tokens"]) == (0.5, 8)
    assert "Stored the checkpoint" in result.stderr

    folder = tmp_path / "weights"
    done(owner.cli("training", "download", run["id"], folder, "--json"))
    assert (folder / "adapter_model.safetensors").is_file() and not (folder / "state").exists()
    assert "not an empty folder" in owner.cli("training", "download", run["id"], folder).stderr
    made = done(owner.cli("training", "register", run["id"], "--name", "tuned", "--json"))
    assert made["model"] == "admin/tuned"


def test_the_commands_steer_a_run_and_a_schedule(owner, vowels, base):
    train = "train", vowels, "--base", base, "--batch-size", 2, "--json"
    run = done(owner.cli(*train, "--start-at", "2999-01-01T00:00Z", "--detach"))
    assert run["status"] == "scheduled"
    assert "It starts at 2999-01-01" in owner.cli("training", "queue").stdout
    assert done(owner.cli("training", "pause", run["id"], "--json"))["status"] == "paused"
    assert re.search(f"{run['id']} .* paused", owner.cli("training", "list").stdout)
    assert done(owner.cli("training", "cancel", run["id"], "--json"))["status"] == "cancelled"
    assert owner.cli("training", "watch", run["id"]).returncode == 1

    schedule = done(owner.cli(*train, "--cron", "0 0 29 2 *"))
    assert done(owner.cli("training", "schedule", "pause", schedule["id"], "--json"))["paused"]
    refused = owner.cli(*train, "--gpus", 1000)
    assert refused.returncode == 1 and "1000 GPUs" in json.loads(refused.stdout)["error"]


def test_from_the_form_to_the_episode_behind_a_point(visit, owner, vowels, base):  # noqa: F811
    page = visit(owner, f"/envs/{vowels}/")
    page.get_by_role("link", name="Train", exact=True).click()
    expect(page.get_by_label(vowels)).to_be_checked()
    typed = {"Steps": 1000, "Tasks in a step": 2, "Episodes for each task": 4}
    for label, value in (typed | {"Base model": base, "Most tokens a turn": 8}).items():
        page.get_by_label(label, exact=True).fill(str(value))
    page.get_by_role("button", name="Start training").click()

    reward = page.locator("figure", has=page.get_by_role("heading", name="Reward"))
    expect(reward.locator("circle").nth(1)).to_be_attached(**PATIENT)
    expect(page.locator("figure")).to_have_count(9)
    page.get_by_role("button", name="Pause").press("Enter")
    expect(page.locator("#status")).to_have_text("paused", **PATIENT)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").first.press("Enter")
    names = zipfile.ZipFile(download.value.path()).namelist()
    assert any(name.endswith("/adapter_config.json") for name in names)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.locator("#status")).to_have_text("cancelled")

    reward.locator("svg a").nth(1).click()
    expect(page.get_by_role("heading", name="Step 1")).to_be_visible()
    rewards = page.locator("td .pick-rewards a")
    expect(rewards).to_have_count(8)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    rewards.first.click()
    expect(page.get_by_role("link", name="Tokens", exact=True).first).to_be_visible()
