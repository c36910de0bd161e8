"""Chance follows from the episode's seed, and from nothing else."""

import random

import pytest

from tests.wire import Session

pytestmark = pytest.mark.heavy

DRAWS = """
import numpy as np
from numpy.random import Generator, MT19937, PCG64, Philox, SFC64
sources = [random, OWN, FIXED, random.Random(), np.random, np.random.RandomState()]
sources += [np.random.default_rng(), np.random.default_rng(np.random.SeedSequence())]
sources += [Generator(bits()) for bits in (MT19937, PCG64, Philox, SFC64)]
if hasattr(prelude, "GENERATORS"):
    sources += [*prelude.GENERATORS, *prelude.GENERATORS[0].spawn(1)]
    sources += map(np.random.default_rng, prelude.SEQUENCE.spawn(1))
result = [float(source.random()) for source in sources]
random.seed(), np.random.seed()
result += [random.random(), np.random.random(), str(uuid4()), tempfile.mkdtemp()[-8:]]
"""
WATCH_URANDOM = """
import os, sys
calls = []
sys.setprofile(lambda frame, event, called: called is os.urandom and calls.append(event))
"""
FORKS = """
import multiprocessing
def draw(queue):
    queue.put([random.random(), str(uuid4())])
forks = multiprocessing.get_context("fork")
queue, result = forks.SimpleQueue(), []
for _ in range(2):
    forks.Process(target=draw, args=[queue]).start()
    result += queue.get()
draw(queue)
result += queue.get()
"""
ORDERS = """
import os, pathlib, subprocess
for name in "qwertyuiop":
    pathlib.Path("/tmp", name).touch()
child = subprocess.Popen(["true"])
result = [os.getpid(), child.pid, child.wait(), list(set("qwertyuiop")), os.listdir("/tmp")]
"""


def test_one_seed_draws_the_same_and_another_draws_nothing_alike(isolation, run, either_casino):
    first, again, other = (run(either_casino, DRAWS, seed=seed) for seed in (1, 1, 1 + 2**32))
    assert first == again
    assert len({*first, *other}) == 2 * len(first)


@pytest.mark.slow
def test_an_episode_that_imports_afresh_draws_as_a_fork_does(
    isolation, run, numpy_casino, cold_casino
):
    code = DRAWS + "result.append(AT_IMPORT)"
    assert run(cold_casino, code, seed=5) == run(numpy_casino, code, seed=5)


def test_the_import_draws_the_same_in_the_build_and_in_a_template(admin, run, either_casino):
    listed = Session(admin, either_casino).post("task", split="train", index=0).json()["task"]
    assert run(either_casino, "result = AT_IMPORT") == listed["at_import"]
    assert listed["at_import"]["drawn"][2] == random.Random(42).random()


def test_no_seed_repeats_what_the_import_drew(run, casino):
    code = "result = {random.random(), str(uuid4())} & set(AT_IMPORT['drawn'])"
    assert not run(casino, code, seed=0)


def test_a_seed_given_during_the_episode_is_kept(run, numpy_casino):
    code = "result = random.Random(7).random(), float(prelude.np.random.default_rng(7).random())"
    assert run(numpy_casino, code) == (random.Random(7).random(), 0.625095466604667)


def test_the_global_generators_get_the_seed_itself(run, either_casino):
    code = "import numpy; result = random.random(), numpy.random.random()"
    assert run(either_casino, code, seed=0) == (random.Random(0).random(), 0.5488135039273248)


def test_a_task_is_the_same_whether_or_not_making_it_imports_numpy(admin, casino):
    session = Session(admin, casino)
    first, second = session.post("dealer/task_range", split="train").json()["tasks"]
    assert session.post("dealer/task", split="train", index=1).json()["task"] == second
    assert len({*first["hand"], *second["hand"]}) == 6


def test_an_episode_that_draws_replays_exactly(isolation, admin, either_casino):
    episode = admin.start(either_casino, variant="dealer")
    episode.say("run", code=DRAWS)
    verdict = admin.http.post(f"{episode.path}/replay", json={}).json()
    assert verdict == {"matches": True, "steps": 1, "difference": None, "unseeded": None}


def test_numpys_first_import_does_not_ask_the_system(run, casino):
    unloaded = "assert 'numpy' not in sys.modules\n"
    code = WATCH_URANDOM + unloaded + DRAWS + "result = [len(calls), os.urandom(1) and len(calls)]"
    assert run(casino, code) == [0, 2]


@pytest.mark.parametrize(
    "source", ["os.urandom(16)", "secrets.token_hex()", "random.SystemRandom().random()"]
)
def test_the_systems_own_randomness_stays_random(run, casino, source):
    code = f"import os, secrets; result = {source}"
    assert run(casino, code, seed=1) != run(casino, code, seed=1)


def test_forked_children_draw_their_own_and_the_same_each_time(run, casino):
    first, again = (run(casino, FORKS, seed=1) for _ in range(2))
    assert first == again
    assert len(set(first)) == 6


def test_pids_and_the_order_of_sets_and_listings_repeat(isolation, run, casino):
    assert run(casino, ORDERS, seed=1) == run(casino, ORDERS, seed=1)
