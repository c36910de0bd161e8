"""A world, while the hub's processes are killed."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hubs import FIXTURES, Hub, alive, eventually
from tests.shells.using import kill_gateway
from tests.worlds.homes import Home, diary

pytestmark = pytest.mark.slow

# The save waits in `teardown`, until the test ends this process.
PAUSE = "sleep", "62"
PAUSE_THE_SAVE = f"self.at_teardown = {f'subprocess.run({PAUSE})'!r}"


@pytest.fixture(scope="module")
def own_hub(tmp_path_factory, builds, isolation):
    with Hub(tmp_path_factory.mktemp("worlds"), builds=builds) as hub:
        hub.admin.publish(FIXTURES / "homestead")
        yield hub
    assert "Traceback" not in hub.log.read_text()


@pytest.fixture
def home(own_hub):
    home = Home(own_hub.admin)
    home.play("note('one ')")
    return home


@contextlib.contextmanager
def while_saving(hub, request):
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(request)
        (pause,) = eventually(lambda: hub.running(*PAUSE))
        yield pause, reply


def test_a_new_gateway_finishes_the_save_of_one_that_was_killed(own_hub, home):
    episode = home.start()
    last = {"source": f"note('two'); {PAUSE_THE_SAVE}", "finished": True}
    with while_saving(own_hub, lambda: episode.call("python", **last)) as (pause, _):
        kill_gateway(own_hub)
        assert (home.read()["version"], episode.read()["reward"]) == (1, None)
        assert home.try_start().json()["code"] == "world_busy"
        pause.kill()
    assert episode.call("python", **last)["status"] == "finished"
    assert diary(home.play("")[0].opening) == "one two"


def test_an_episode_whose_close_was_cut_off_is_not_played_on_after_its_teardown(own_hub, home):
    episode = home.start()
    episode.say("python", source=f"{PAUSE_THE_SAVE}; self.at_teardown += '; note(\"torn down\")'")
    with while_saving(own_hub, episode.close) as (pause, _):
        kill_gateway(own_hub)
        pause.kill()
    source = "self.at_teardown = ''; result = DIARY.read_text()"
    assert episode.say("python", source=source, finished=True) == '"one "'
    assert (episode.read()["rebuilds"], home.read()["version"]) == (1, 2)


def test_a_sandbox_lost_during_the_save_is_rebuilt_from_the_same_files(own_hub, home):
    episode = home.start()
    episode.say("python", source="open('diary.txt', 'a').write('two ')")
    last = {"source": f"open('diary.txt', 'a').write('three'); {PAUSE_THE_SAVE}", "finished": True}
    with while_saving(own_hub, lambda: episode.call("python", **last)) as (pause, reply):
        pause.parent().kill()
        eventually(lambda: set(own_hub.running(*PAUSE)) - {pause}).pop().kill()
    assert (reply.result()["status"], episode.read()["rebuilds"]) == ("finished", 1)
    assert diary(home.play("")[0].opening) == "one two three"


def test_killing_the_whole_hub_during_a_save_leaves_the_world_as_it_was(own_hub, home):
    episode = home.start()
    last = {"source": f"note('two'); {PAUSE_THE_SAVE}", "finished": True}
    with while_saving(own_hub, lambda: episode.call("python", **last)):
        processes = own_hub.processes()
        own_hub.service("gateway").kill()
        own_hub.process.kill()
        eventually(lambda: not alive(processes))
    own_hub.process.wait()
    own_hub.start()
    assert (home.read()["version"], episode.read()["reward"]) == (1, None)
    assert episode.say("python", source="result = DIARY.read_text()") == '"one "'
