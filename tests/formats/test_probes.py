import socket
from statistics import fmean

import pytest

from benchmarks.probing.functions import GOOD, ON_DOOR_KEY, function
from tests.formats import probers
from tests.formats.conformance import PACKAGES, python_of, run_peer
from tests.formats.manifests import package
from tests.hubs import ROOT
from workshop.shaping import diagnostics
from workshop.shaping.shapes import CannotProbe

LIBRARYS = "MiniGrid-DoorKey-8x8-v0 Pendulum-v1 CartPole-v1"
CLIMBING = function(
    "best, memory['best'] = memory.get('best', 0), max(memory.get('best', 0), obs[0])",
    "return 0.1 * (memory['best'] - best)",
)


@pytest.fixture(scope="module")
def ask(hub):
    with probers.prober(hub) as asking:
        yield asking


@pytest.fixture(scope="module")
def ladder(admin):
    return admin.publish(PACKAGES / "ladder")


@pytest.fixture(scope="module")
def library(admin, tmp_path_factory):
    return admin.publish(package(tmp_path_factory.mktemp("probed"), "gymnasium", LIBRARYS))


@pytest.fixture(scope="module")
def findings(ask, library):
    described = ask("describe", library)

    def of(code, **target):
        tried = ask("dry_run", library, code, **target)
        return tried, [each.name for each in diagnostics.of_dry_run(tried, described)]

    return of


def test_shaping_teaches_what_the_reward_alone_does_not(ask, ladder):
    described = ask("describe", ladder)
    unshaped, shaped = (ask("train", ladder, code, 400, 0).episodes for code in (None, CLIMBING))
    assert [each.name for each in diagnostics.of_training(unshaped, described)] == ["weak-shaping"]
    seen = diagnostics.measure(shaped, described)
    assert len(shaped) == 400 and seen.mean_unshaped == seen.success_rate > 0.6
    assert seen.mean_reward > seen.mean_unshaped + 1


def test_continuous_actions_are_learnt_and_dense_rewards_draw_no_false_alarm(ask, ladder):
    described = ask("describe", ladder, variant="Dial-v0")
    honest, misled = (
        ask("train", ladder, function(line), 1500, 0, variant="Dial-v0").episodes
        for line in ("return 0", "return 3 * action[0]")
    )
    assert (described.has_success, described.is_dense) == (False, True)
    assert fmean(honest.unshaped[-100:]) > fmean(honest.unshaped[:100]) + 15
    assert diagnostics.of_training(honest, described) == []
    assert [each.name for each in diagnostics.of_training(misled, described)] == ["return-trend"]


def test_a_task_with_success_and_a_dense_reward_draws_none_either(ask, library):
    described = ask("describe", library, variant="CartPole-v1")
    trained = ask("train", library, function("return 0.1"), 100, 0, variant="CartPole-v1")
    assert described.has_success and not any(trained.episodes.success)
    assert diagnostics.of_training(trained.episodes, described) == []
    assert (trained.animation.width, trained.animation.height) == (300, 200)


def test_the_same_seed_gives_the_same_probe(ask, library):
    noisy = "import random\n" + function("return random.random() * obs['image'].sum()")
    first, again, other = (ask("train", library, noisy, 3, n, animate=n == 1) for n in (1, 1, 2))
    assert first.episodes == again.episodes != other.episodes
    assert first.animation == again.animation
    assert (first.animation.width, other.animation) == (160, None)


def test_a_function_cannot_change_what_is_measured(ask, ladder):
    spoiling = function(
        "import gymnasium, numpy",
        "assert isinstance(info['ladder'], str) and info['task'] < 10**9",
        "obs[0] = info['height'][0] = 30",
        "info['is_success'] = True",
        "gymnasium.Wrapper.step = numpy.tanh = None",
        "return 0",
    )
    spoilt, plain = (ask("train", ladder, code, 120, 0) for code in (spoiling, None))
    assert (spoilt.problem, spoilt.episodes) == ("", plain.episodes)


def test_memory_and_globals_last_one_episode(ask, ladder):
    counting = "calls = []\n" + function(
        "calls.append(1)", "memory[len(calls)] = 1", "return len(calls) == len(memory) == 1"
    )
    episodes = ask("train", ladder, counting, 120, 0).episodes
    assert episodes.shaped == [each + 1 for each in episodes.unshaped]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("return (", "does not parse"),
        ("return 1 / 0", "raised ZeroDivisionError"),
        ("return float('nan')", "returned nan"),
        ("return 10**400", "returned 1000"),
        ("return 'much'", "returned 'much'"),
        ("return", "returned None"),
        ("sum(iter(int, 1))", "loops for ever"),
        ("while True: memory[len(memory)] = bytearray(10**7)", "ran out of memory"),
        ("while True: print('x' * 100)", "printed over"),
        ("import time; time.sleep(0.05)", "tried to sleep"),
        ("exit()", "tried to exit"),
        ("import os; os._exit(0)", "tried to exit"),
        ("import os; os.abort()", "crashed its process"),
        ("open('notes.txt', 'w')", "use the file system"),
        ("import os; os.fork()", "start or signal a process"),
    ],
)
def test_a_bad_function_gives_its_reason_and_line(ask, ladder, line, reason):
    problem = ask("dry_run", ladder, function("bonus = 0", line, "return bonus")).problem
    assert problem.startswith("Line 3 of the shaping function") and reason in problem


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("", "must define `reward_fn("),
        ("def reward_fn(obs): ...", "Line 1 of the shaping function must take the arguments"),
        ("import nowhere", "Line 1 of the shaping function raised ModuleNotFoundError"),
        ("#" * 20_001, "the limit is 20,000"),
        ("\ud800", "not valid text"),
        ("\0", "does not parse"),
    ],
    ids=range(6),
)
def test_code_that_is_no_function_is_not_trained_on(ask, ladder, code, reason):
    trained = ask("train", ladder, code, 10, 0)
    assert reason in trained.problem and not trained.episodes


def test_a_try_at_the_network_cannot_be_hidden(ask, ladder):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"try: socket.create_connection({server.getsockname()})"
        code = function("import socket", connect, "except BaseException: return 0")
        problem = ask("dry_run", ladder, code).problem
    assert problem.startswith("Line 3 of the shaping function tried to use the network")


def test_a_function_may_import_print_and_warn(ask, ladder):
    code = "\ufeffimport dataclasses, fractions, numpy\r\n" + function(
        "print(obs, action)", "numpy.log(obs * 0)", "return numpy.float32(1)"
    )
    tried = ask("dry_run", ladder, code)
    assert (tried.problem, tried.episodes.shaped[0]) == ("", 40)


def test_a_late_failure_keeps_the_episodes_before_it(ask, ladder):
    late = CLIMBING.replace("return", "return info['summit'] if terminated else")
    trained = ask("train", ladder, late, 5000, 0)
    assert "raised KeyError: 'summit'" in trained.problem and trained.episodes


def test_a_probe_can_be_stopped(ask, ladder):
    with pytest.raises(InterruptedError):
        ask("train", ladder, CLIMBING, 100_000, 0, progress=probers.interrupt)


def test_the_dry_run_tells_flooding_from_progress(findings):
    flooding = [bool(findings(code)[1]) for code in ON_DOOR_KEY.values() if code]
    assert flooding == [False, True, True, False, False]
    assert findings(GOOD.replace("0.2", "20"))[1] == []
    potential = function(
        "now = 5.0 * sum(info['agent_pos'])",
        "last, memory['last'] = memory.get('last', now), now",
        "return now - last",
    )
    assert findings(potential)[1] == []


def test_the_dry_run_finds_invented_fields_however_they_are_read(findings):
    tried, names = findings(
        function(
            "info['mine'] = seen = info.get('has_key') or 'door_open' in info",
            "seen = [info.get(name) for name in ('carrying', 'near_' + 'goal', 'mine')]",
            "if action in (2, 7, 'pickup'): seen = env_reward > 5 and info['lap']",
            "return info['distance']",
        )
    )
    lines = {each.name: each.line for each in tried.invented_fields}
    assert lines == {"has_key": 2, "door_open": 2, "near_goal": 3, "lap": 4, "distance": 5}
    assert [each.name for each in tried.invented_actions] == ["7", "'pickup'"]
    assert tried.problem == "Line 5 of the shaping function raised KeyError: 'distance'"
    assert set(names) == {"invented-field", "invented-action"}


def test_a_field_that_comes_only_with_success_is_not_called_invented(ask, ladder):
    assert "view" not in ask("describe", ladder).info
    tried = ask("dry_run", ladder, function("return bool(info.get('view') or info.get('vue'))"))
    assert [each.name for each in tried.invented_fields] == ["vue"]


def test_event_text_can_be_hidden(ask, library, findings):
    assert list(ask("describe", library, hide=True).info) == ["agent_pos", "carrying"]
    assert findings(GOOD, hide=True)[1] == ["invented-field"]
    assert "KeyError: 'event_text'" in ask("train", library, GOOD, 1, 0, hide=True).problem


def test_what_no_function_could_mend_is_not_blamed_on_one(admin, ask, ladder, tmp_path):
    more = '[tasks]\nheld_out = ["train"]'
    secret = admin.publish(package(tmp_path / "unprobed", "gymnasium", "CartPole-v1", more))
    for environment, variant, reason in [
        (ladder, "Rotten-v0", "RuntimeError: A rung broke"),
        (ladder, "Levers-v0", "these are in a MultiBinary"),
        (ladder, "Stairs-v0", "It has no variant"),
        (secret, "", "which this release holds out"),
    ]:
        with pytest.raises(CannotProbe, match=reason):
            ask("dry_run", environment, CLIMBING, variant=variant)


@pytest.fixture
def parts(admin, ladder):
    return lambda name: run_peer(python_of(admin, ladder), "on_probe_parts.py", name, PACKAGES)


def test_the_fast_view_equals_minigrids_own(parts):
    held = parts("compare_views")
    assert held["environments"] > 50 and held["fast"] == 300 * held["environments"]
    assert min(held[key] for key in ("carrying", "hidden", "door 0", "door 1", "door 2")) > 200


def test_minigrids_info_names_each_event(parts):
    assert set(parts("list_events")) >= {
        *("picked up yellow key", "dropped yellow key", "opened yellow door", "closed yellow door"),
        *("opened box", "reached goal", "stepped in lava", ""),
    }


def test_the_gradients_are_those_of_the_loss(parts):
    assert max(parts("gradient_errors")) < 2e-4


@pytest.mark.thorough
def test_the_minigrid_examples_can_be_probed(admin, ask):
    examples = {each.name: admin.publish(each) for each in (ROOT / "examples/minigrid").iterdir()}
    assert all(ask("describe", each).is_sparse for each in examples.values()) and len(examples) == 3
    code = (ROOT / "examples/minigrid/door-key/milestones.py").read_text()
    assert fmean(ask("train", examples["door-key"], code, 500, 0).episodes.success[-100:]) > 0.8
